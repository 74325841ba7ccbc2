//! Finding a repository's dead ends. Each detector is one file, and reads only the [`Survey`].
//!
//! Precision comes first: where a detector is in doubt, it says nothing.
//!
//! Internal to planproof: this crate has no stable API.

#[macro_use]
extern crate planproof_markdown;

mod causes;
mod comments;
mod detectors;
mod gaps;
mod history;
mod layout;
mod page;
mod survey;

use std::collections::HashMap;
use std::collections::hash_map::Entry;

use planproof_model::dead_end::DeadEnd;
use planproof_model::text::some_of;

pub use self::gaps::Gap;
pub use self::layout::{Layout, Locations};
pub use self::survey::{Survey, Tree};

#[derive(Clone, Debug, Default)]
pub struct Scan {
    /// One for each kind and subject, the most pressing kind first.
    pub found: Vec<DeadEnd>,
    /// For the id that each superseded proposal would have, the words that say so.
    pub superseded: HashMap<String, String>,
    /// Files that could not be read or parsed.
    pub unread: Vec<String>,
    /// What could not be examined.
    pub notes: Vec<String>,
}

impl Survey<'_> {
    pub fn scan(&self) -> Scan {
        let mut scan = Scan { unread: self.unread(), ..Scan::default() };
        if !scan.unread.is_empty() {
            scan.notes.push(format!("not read, being unreadable, malformed or over 2 MiB: {}", some_of(&scan.unread)));
        }
        for detect in detectors::ALL {
            detect(self, &mut scan);
        }
        scan.found = merged(scan.found);
        causes::link(self, &mut scan.found);
        scan.notes.sort();
        scan.notes.dedup();
        scan
    }
}

fn merged(all: Vec<DeadEnd>) -> Vec<DeadEnd> {
    let (mut found, mut places): (Vec<DeadEnd>, HashMap<String, usize>) = Default::default();
    for one in all {
        match places.entry(one.id.clone()) {
            Entry::Vacant(free) => {
                free.insert(found.len());
                found.push(one);
            }
            Entry::Occupied(taken) => {
                let first = &mut found[*taken.get()];
                first.is_severe |= one.is_severe;
                // The most pressing evidence comes first.
                let at = if one.audience > first.audience { 0 } else { first.evidence.len() };
                first.audience = first.audience.max(one.audience);
                first.evidence.splice(at..at, one.evidence);
            }
        }
    }
    for one in &mut found {
        one.evidence.dedup_by(|a, b| (&a.path, a.line) == (&b.path, b.line));
    }
    found.sort_by_key(|one| (one.kind, std::cmp::Reverse((one.audience, one.is_severe, one.evidence.len()))));
    found
}
