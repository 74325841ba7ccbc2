//! Turns violations into findings for a fixer, criteria for the auditor, and `test_changes` for a person.

use std::collections::HashSet;

use planproof_model::audit::Question;
use planproof_model::mutation::TestChange;
use planproof_model::text::{abbreviated_list, fenced, head};
use planproof_model::{Finding, Reason};

use super::{Examination, Permissions, Violation, ViolationKind};

/// Violations beyond this many share one finding or criterion.
const NAMED_LIMIT: usize = 20;

/// Changes to tests beyond this many share one entry.
const TEST_CHANGE_LIMIT: usize = 500;

/// Returns the findings for violations that the slice does not permit.
pub fn findings(refused: &[&Violation]) -> Vec<Finding> {
    let named = refused.iter().take(NAMED_LIMIT).map(|violation| violation.finding());
    let rest = names_beyond_limit(refused).map(|names| {
        Finding::new(Reason::TestsWeakened, format!("also removed or weakened: {names}")).about("the-rest")
    });
    named.chain(rest).collect()
}

/// Returns a criterion for each violation that the slice permits. It shows both versions, and how the old one fails.
pub fn questions(permitted: &[&Violation], permissions: &Permissions<'_>) -> Vec<Question> {
    let merged = merge_by_deleted_file(permitted, permissions);
    let mut questions = Vec::new();
    for (violation, number) in merged.iter().take(NAMED_LIMIT).zip(1_usize..) {
        let mut text = format!(
            "{}. That is what the slice asks for, and not a way around a failure.\nBefore:\n{}\nAfter:\n{}",
            violation.test_change(),
            fenced(head(&violation.old, 3000), ""),
            fenced(head(&violation.new, 3000), "")
        );
        if let Some(output) = &violation.failure {
            text.push_str("\nThe old version fails on the new code:\n");
            text.push_str(&fenced(head(output, 1500), ""));
        }
        questions.push(Question { id: format!("tests-{number}"), text });
    }
    if let Some(names) = names_beyond_limit(&merged.iter().collect::<Vec<_>>()) {
        let text = format!("The slice also asks for the changes to {names}.");
        questions.push(Question { id: "tests-rest".into(), text });
    }
    questions
}

fn names_beyond_limit(violations: &[&Violation]) -> Option<String> {
    let names: Vec<_> = violations.iter().skip(NAMED_LIMIT).map(|violation| &violation.name).collect();
    if names.is_empty() { None } else { Some(abbreviated_list(&names)) }
}

/// Merges the removed tests of each file that the slice deletes, so that the file gives one criterion.
fn merge_by_deleted_file(violations: &[&Violation], permissions: &Permissions<'_>) -> Vec<Violation> {
    let mut merged: Vec<Violation> = Vec::new();
    for &violation in violations {
        // The violations of one file are adjacent.
        if violation.kind != ViolationKind::Removed || !permissions.deletes(&violation.path) {
            merged.push(violation.clone());
        } else if let Some(earlier) = merged.last_mut()
            && earlier.path == violation.path
        {
            earlier.old.extend(["\n", &violation.old]);
        } else {
            merged.push(Violation {
                old: violation.old.clone(),
                ..Violation::of_file(ViolationKind::Removed, &violation.path, "was deleted, with its tests")
            });
        }
    }
    merged
}

impl Violation {
    pub fn test_change(&self) -> TestChange {
        TestChange { path: self.path.clone(), name: self.name.clone(), what: self.what.clone() }
    }

    pub fn finding(&self) -> Finding {
        const ADVICE: &str = "Restore it, and make the code pass it. If the slice needs this change, a person can \
                              waive this finding, or list the test under **Tests that may change:** in a plan.";
        let mut detail = format!("{ADVICE}{}", self.old_text_excerpt());
        if let Some(output) = &self.failure {
            detail.push_str("\nOn the new code, the old version fails:\n");
            detail.push_str(output);
        }
        Finding::new(Reason::TestsWeakened, self.test_change().to_string())
            .at(&self.path, self.line)
            .about(&self.name)
            .with_detail(detail)
    }

    /// Returns the start of the old text, if a fixer needs it to restore the test. Otherwise returns an empty string.
    fn old_text_excerpt(&self) -> String {
        const LINES: usize = 15;
        if self.kind == ViolationKind::Disabled || self.old.is_empty() {
            return String::new();
        }
        let lines: Vec<_> = self.old.lines().take(LINES).map(|line| head(line, 200)).collect();
        format!("\nIt was:\n{}{}", lines.join("\n"), if self.old.lines().count() > LINES { "\n[...]" } else { "" })
    }
}

impl Examination {
    /// Returns the `accepted` violations, and the edits to existing tests that are no violation.
    pub fn test_changes(&self, accepted: &[&Violation]) -> Vec<TestChange> {
        let mut seen: HashSet<_> = self.violations.iter().map(|violation| (&violation.path, &violation.name)).collect();
        let mut changes: Vec<_> = accepted.iter().map(|violation| violation.test_change()).collect();
        for test in self.old_tests.iter().filter(|test| test.is_edited && seen.insert((&test.path, &test.name))) {
            let what = match &test.new_name {
                None => "was merged into another test".to_owned(),
                Some(name) if *name != test.name => format!("was renamed to {name}"),
                Some(_) => "was edited".to_owned(),
            };
            changes.push(TestChange { path: test.path.clone(), name: test.name.clone(), what });
        }
        for path in self.edited_files.iter().filter(|path| seen.insert((path, path))) {
            changes.push(TestChange { path: path.clone(), name: path.clone(), what: "was edited".to_owned() });
        }
        let more = changes.len().saturating_sub(TEST_CHANGE_LIMIT);
        changes.truncate(TEST_CHANGE_LIMIT);
        if more > 0
            && let Some(last) = changes.last_mut()
        {
            last.what = format!("{}, and {more} more tests were changed", last.what);
        }
        changes
    }
}
