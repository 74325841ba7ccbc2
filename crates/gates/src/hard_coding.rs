//! Finds new production code that is written to satisfy the tests instead of the plan.
//!
//! This gate judges from syntax, so it refuses only what honest code is very unlikely to contain. Weaker signs become
//! questions for the auditor.
//!
//! It first scans the changed files for suspects, and drops those that the old versions had. Only if some remain
//! does it search the repository, for the tests that they would satisfy and for the documents that would justify them.

mod branches;
mod equality;
mod functions;
mod likelihood;
mod occurrences;
mod production;
mod report;
mod runner_detection;
mod stubs;
mod suppressions;
mod suspect;
mod tables;
mod test_awareness;
mod test_reading;
mod test_values;
mod values;

use std::collections::HashMap;

use planproof_git::Result;
use planproof_model::audit::Question;
use planproof_model::{CommitId, Finding, encoding};

use self::production::ProductionFile;
use self::report::Report;
use self::suspect::Suspect;
use crate::syntax::{self, PARSED_FILE_LIMIT};
use crate::{Candidate, FileChange};

/// The most files of one kind that are read from the results of one search.
const SEARCHED_FILE_LIMIT: usize = 300;

/// What the gate found in a change.
#[derive(Clone, Debug, Default)]
pub struct Examination {
    pub findings: Vec<Finding>,
    /// At most one for each of the ids `test-values`, `stubs` and `suppressions`.
    pub questions: Vec<Question>,
}

/// Examines the new production code of a change.
///
/// `changes` come from [`crate::intact::load`]. `prose` is the plan's text without its commands, and `commands` are the
/// plan's commands.
pub fn examine(
    candidate: &Candidate<'_>,
    changes: &[FileChange],
    prose: &str,
    commands: &[&str],
) -> Result<Examination> {
    let suspects = new_suspects(changes);
    let mut report = Report::default();
    test_values::judge(candidate, &suspects, prose, commands, &mut report)?;
    test_awareness::judge(candidate, &suspects, prose, &mut report)?;
    equality::judge(&suspects, prose, &mut report);
    Ok(report.finish(&suspects))
}

/// Returns the suspects in the new production code that were not in the old version of any changed file.
fn new_suspects(changes: &[FileChange]) -> Vec<Suspect> {
    let changes: Vec<_> = changes.iter().filter(|change| syntax::is_production(&change.path)).collect();
    let mut suspects: Vec<_> = changes.iter().flat_map(|change| scan(&change.path, change.new.whole())).collect();
    if suspects.is_empty() {
        return suspects;
    }
    // The quoted lines of the old suspects, by fingerprint.
    let mut old: HashMap<u64, HashMap<String, usize>> = HashMap::new();
    for change in &changes {
        if change.old.is_unread() || change.old.whole().is_some_and(|text| text.len() > PARSED_FILE_LIMIT) {
            // Nothing in this file can be shown to be new.
            suspects.retain(|suspect| suspect.path != change.path);
        }
        for suspect in scan(&change.path, change.old.whole()) {
            *old.entry(suspect.fingerprint()).or_default().entry(suspect.quote).or_default() += 1;
        }
    }
    // Unchanged lines are paired first, so that the line which is reported is the one that was added.
    let (unchanged, edited): (Vec<_>, Vec<_>) = suspects.into_iter().partition(|suspect| {
        take_one(old.get_mut(&suspect.fingerprint()).and_then(|quotes| quotes.get_mut(&suspect.quote)))
    });
    let mut unpaired: HashMap<_, usize> = old.iter().map(|(key, quotes)| (*key, quotes.values().sum())).collect();
    let (moved, mut new): (Vec<_>, Vec<_>) =
        edited.into_iter().partition(|suspect| take_one(unpaired.get_mut(&suspect.fingerprint())));
    test_values::mark_extended_tables(&mut new, unchanged.iter().chain(&moved));
    new
}

/// Decrements a count. Returns `false` if it is absent or zero.
fn take_one(count: Option<&mut usize>) -> bool {
    match count {
        Some(count) if *count > 0 => {
            *count -= 1;
            true
        }
        _ => false,
    }
}

fn scan(path: &str, source: Option<&str>) -> Vec<Suspect> {
    let Some(source) = source else { return Vec::new() };
    let Some(tree) = syntax::parse(path, source) else { return Vec::new() };
    let Some(file) = ProductionFile::new(path, source, &tree) else { return Vec::new() };
    let rules = [
        branches::find,
        tables::find,
        functions::find_constant_results,
        runner_detection::find,
        test_reading::find,
        equality::find,
        stubs::find,
        suppressions::find,
    ];
    rules.iter().flat_map(|find| find(&file)).collect()
}

/// Reads the start of a file as text. The path is relative to the repository's root.
fn read(candidate: &Candidate<'_>, commit: &CommitId, path: &str) -> Result<String> {
    let bytes = candidate.repo.read(commit, path, PARSED_FILE_LIMIT)?.unwrap_or_default();
    Ok(encoding::decode(&bytes).text.into_owned())
}
