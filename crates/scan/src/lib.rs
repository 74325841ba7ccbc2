//! Finds a repository's dead ends: missing scripts and paths, stalled proposals, open issues, TODO comments and more.
//!
//! [`Survey::take`] reads the files of a [`Tree`] once, with a [`Layout`] that gives each file its role.
//! [`Survey::scan`] then runs the detectors, and [`Survey::gaps`] finds the areas that no agent is responsible for.
//! Each detector is one file, and reads only the [`Survey`].
//!
//! Precision comes first: a detector that is in doubt reports nothing.
//!
//! Internal to planproof: this crate has no stable API.

#[macro_use]
extern crate planproof_markdown;

/// Turns a space-separated list into a set, once. It is for long lists that every file or word is looked up in.
macro_rules! words {
    ($list:expr) => {{
        static WORDS: std::sync::LazyLock<std::collections::HashSet<&str>> =
            std::sync::LazyLock::new(|| $list.split_ascii_whitespace().collect());
        &*WORDS
    }};
}

#[macro_use]
mod byte_pattern;
mod causes;
mod comments;
mod detectors;
mod gaps;
mod history;
mod layout;
mod manifest;
mod page;
mod reader;
mod skips;
mod survey;

use std::collections::HashMap;
use std::collections::hash_map::Entry;

use planproof_model::dead_end::DeadEnd;
use planproof_model::text::abbreviated_list;

pub use self::gaps::Gap;
pub use self::layout::{Layout, Locations};
pub use self::survey::{Survey, Tree};

#[derive(Clone, Debug, Default)]
pub struct Scan {
    /// One finding for each kind and subject, the most urgent kind first.
    pub found: Vec<DeadEnd>,
    /// Maps the finding id of each superseded proposal to the text that says it is superseded.
    pub superseded: HashMap<String, String>,
    /// Files that could not be read or parsed.
    pub unread: Vec<String>,
    /// Messages about anything that could not be examined.
    pub notes: Vec<String>,
}

impl Survey<'_> {
    /// Runs all detectors, merges duplicate findings, and links findings to their causes.
    pub fn scan(&self) -> Scan {
        let mut scan = Scan { unread: self.unreadable_paths(), ..Scan::default() };
        if !scan.unread.is_empty() {
            scan.notes.push(format!(
                "skipped files that are unreadable, malformed or over 2 MiB: {}",
                abbreviated_list(&scan.unread)
            ));
        }
        for detect in detectors::ALL {
            detect(self, &mut scan);
        }
        scan.found = merge_duplicates(scan.found);
        causes::link(self, &mut scan.found);
        scan.notes.sort();
        scan.notes.dedup();
        scan
    }
}

/// Merges findings that have the same id, and sorts the result by urgency.
fn merge_duplicates(all: Vec<DeadEnd>) -> Vec<DeadEnd> {
    let mut found: Vec<DeadEnd> = Vec::new();
    let mut index_by_id: HashMap<String, usize> = HashMap::new();
    for finding in all {
        match index_by_id.entry(finding.id.clone()) {
            Entry::Vacant(free) => {
                free.insert(found.len());
                found.push(finding);
            }
            Entry::Occupied(taken) => {
                let first = &mut found[*taken.get()];
                first.is_severe |= finding.is_severe;
                // The most urgent evidence comes first.
                let at = if finding.audience > first.audience { 0 } else { first.evidence.len() };
                first.audience = first.audience.max(finding.audience);
                first.evidence.splice(at..at, finding.evidence);
            }
        }
    }
    for finding in &mut found {
        finding.evidence.dedup_by(|a, b| (&a.path, a.line) == (&b.path, b.line));
    }
    found.sort_by_key(|finding| {
        (finding.kind, std::cmp::Reverse((finding.audience, finding.is_severe, finding.evidence.len())))
    });
    found
}
