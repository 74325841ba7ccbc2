//! No credential in the added lines.

mod patterns;

use planproof_model::paths::Pattern;
use planproof_model::{Finding, Reason, files};

pub use self::patterns::Redactor;
use self::patterns::find;
use crate::{FileChange, Text};

#[derive(Debug, Default)]
pub struct Search {
    pub findings: Vec<Finding>,
    /// What was caught, to be kept out of all that is written or shown.
    pub values: Vec<String>,
    pub unexamined: Vec<String>,
}

/// `allowed` holds paths and globs, and the names of single findings.
pub fn check(changes: &[FileChange], allowed: &[String]) -> Search {
    let patterns: Vec<_> = allowed.iter().map(|entry| Pattern::new(entry)).collect();
    let mut search = Search::default();
    for change in changes {
        if patterns.iter().any(|pattern| pattern.matches(&change.path)) {
            continue;
        }
        let text = match &change.new {
            Text::Whole(text) => text,
            Text::Absent => continue,
            unread => {
                search.unexamined.push(format!(
                    "{} was not searched for credentials: it is {}",
                    change.path,
                    unread.fault()
                ));
                continue;
            }
        };
        // Tests and documents are full of made-up passwords, so there only a provider's own format counts.
        let is_prose =
            files::is_test(&change.path) || files::is_lock_file(&change.path) || files::is_document(&change.path);
        for found in find(text, !is_prose).into_iter().take(20) {
            let value = &text[found.range.clone()];
            let line = text[..found.range.start].matches('\n').count() + 1;
            let finding =
                Finding::new(Reason::Secret, format!("{}:{line} adds what looks like {}", change.path, found.kind))
                    .at(&change.path, line)
                    .about(format!("{}#{:04x}", change.path, fingerprint(value)));
            if allowed.contains(&finding.name()) || is_old(changes, value) {
                continue;
            }
            let advice = "Take it out, and read the value from the environment. If it is only a sample, a person can list its path under secrets.allow in planproof.toml.";
            search.findings.push(finding.with_detail(advice));
            search.values.extend(value.lines().map(str::trim).filter(|line| line.len() >= 8).map(str::to_owned));
        }
    }
    search
}

/// Whether the value was there before, in this file or in another that changed.
fn is_old(changes: &[FileChange], value: &str) -> bool {
    let squeezed = |text: &str| text.split_whitespace().collect::<String>();
    changes.iter().filter_map(|change| change.old.whole()).any(|old| squeezed(old).contains(&squeezed(value)))
}

/// Tells two values apart, and is far too short to give one away.
fn fingerprint(value: &str) -> u16 {
    value.bytes().fold(0, |sum: u16, byte| sum.wrapping_mul(31).wrapping_add(byte.into()))
}
