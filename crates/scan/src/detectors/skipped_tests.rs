//! Detects files with tests that are skipped on every machine.

use planproof_model::dead_end::{DeadEnd, DeadEndKind};
use planproof_model::files::extension;
use planproof_model::text::code_span;

use crate::{Scan, Survey};

pub fn detect(survey: &Survey<'_>, scan: &mut Scan) {
    let runs_ignored_tests = survey.files.iter().any(|file| file.runs_ignored_tests);
    for file in survey.files.iter().filter(|file| !runs_ignored_tests || extension(&file.path) != "rs") {
        let Some(first) = file.skips.first().cloned() else { continue };
        let title = format!("{} has tests that are always skipped", code_span(&file.path));
        let found = DeadEnd::new(DeadEndKind::SkippedTest, &file.path, title, first);
        scan.found.push(DeadEnd { evidence: file.skips.clone(), ..found });
    }
}
