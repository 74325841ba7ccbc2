//! The subject lines of commits, in the style of the repository.

use itertools::Itertools;
use planproof_model::files::{is_document, is_test};
use planproof_model::text::one_line;
use planproof_model::{Change, CommitId};
use planproof_project::detect::is_dependency_file;
use planproof_project::{Project, Result};

use super::message::{WIDTH, sanitize};

/// What a subject is made from.
pub struct Topic<'a> {
    /// The value of `{slice}` in a configured subject.
    pub slice: &'a str,
    pub title: &'a str,
    /// The title is the plan's own commit message, or git's for a merge, so it is tried before any other style.
    pub is_given: bool,
    pub changes: &'a [Change],
}

/// Returns the subject lines to try, best first.
///
/// A configured subject is the only candidate, and so is a title that is already conventional. Otherwise the style of
/// the recent commits comes first, and the other style second.
pub fn subjects(project: &Project, topic: &Topic<'_>, is_style_conventional: bool) -> Vec<String> {
    let title = &sanitize(project, if topic.is_given { topic.title } else { topic.title.trim_end_matches('.') });
    if let Some(template) = &project.config.commit.subject {
        return vec![one_line(&template.replace("{slice}", topic.slice).replace("{title}", title), WIDTH)];
    }
    if is_conventional(title) {
        return vec![one_line(title, WIDTH)];
    }
    let mut subjects = vec![one_line(title, WIDTH), one_line(&to_conventional(title, topic.changes), WIDTH)];
    if is_style_conventional && !topic.is_given {
        subjects.reverse();
    }
    // The hooks were tried before any file had changed, and may have accepted only this type.
    subjects.push(one_line(&to_conventional(title, &[]), WIDTH));
    subjects.into_iter().unique().collect()
}

/// Returns the best subject for a commit on top of HEAD that no hook will see.
pub fn subject_on_head(project: &Project, topic: &Topic<'_>) -> Result<String> {
    let is_conventional = uses_conventional_commits(project, &project.head()?.commit)?;
    Ok(subjects(project, topic, is_conventional).swap_remove(0))
}

/// Returns the subject line for a commit that contains only the backlog and its records.
pub fn subject_for_records(project: &Project, title: &str) -> Result<String> {
    let changes = [Change::new(planproof_model::FileAction::Modify, "records.md")];
    subject_on_head(project, &Topic { slice: "records", title, is_given: false, changes: &changes })
}

/// Returns whether most of the 20 commits up to `commit` have a Conventional Commits subject.
pub fn uses_conventional_commits(project: &Project, commit: &CommitId) -> Result<bool> {
    let recent = project.repo.subjects(commit, 20)?;
    Ok(recent.iter().filter(|subject| is_conventional(subject)).count() * 2 > recent.len())
}

fn is_conventional(subject: &str) -> bool {
    const TYPES: [&str; 11] =
        ["feat", "fix", "docs", "test", "refactor", "chore", "build", "ci", "perf", "style", "revert"];
    subject.split_once(": ").is_some_and(|(head, _)| TYPES.contains(&head.split(['(', '!']).next().unwrap_or_default()))
}

/// Turns a title into a Conventional Commits subject. The files decide the type, and for code the first word does.
fn to_conventional(title: &str, changes: &[Change]) -> String {
    let (verb, rest) = title.split_once(' ').unwrap_or((title, ""));
    let is_plain_word = verb.chars().skip(1).all(char::is_lowercase);
    let verb = if is_plain_word { verb.to_lowercase() } else { verb.to_owned() };
    let kind = match (verb.as_str(), type_of_files(changes)) {
        (_, Some(kind)) => kind,
        ("merge" | "verify", _) if changes.is_empty() => "chore",
        ("fix" | "correct" | "repair", _) => "fix",
        ("document", _) => "docs",
        ("test", _) => "test",
        ("refactor" | "rename" | "move" | "extract" | "simplify", _) => "refactor",
        _ => "feat",
    };
    format!("{kind}: {verb} {rest}")
}

/// Returns the type of a change that leaves the product's code alone.
fn type_of_files(changes: &[Change]) -> Option<&'static str> {
    // In order of precedence, since a change to the build or the tests often comes with a word in the docs.
    const TYPES: [&str; 4] = ["build", "ci", "test", "docs"];
    let rank = |change: &Change| {
        let path = change.path.as_str();
        let is_ci = [".github/workflows/", ".github/actions/", ".circleci/", ".gitlab-ci"]
            .iter()
            .any(|start| path.starts_with(start));
        [is_dependency_file(path), is_ci, is_test(path), is_document(path)].iter().position(|is_it| *is_it)
    };
    let ranks: Vec<_> = changes.iter().map(rank).collect::<Option<_>>()?;
    Some(TYPES[ranks.into_iter().min()?])
}

#[cfg(test)]
mod tests {
    use planproof_model::FileAction;

    use super::*;

    #[test]
    fn the_files_decide_the_type_before_the_verb_does() {
        let subject = |title: &str, paths: &str| {
            let changes: Vec<_> = paths.split_whitespace().map(|path| Change::new(FileAction::Modify, path)).collect();
            to_conventional(title, &changes)
        };
        assert_eq!(subject("Add a guide", "docs/a.md README.md"), "docs: add a guide");
        assert_eq!(subject("Fix a flaky case", "tests/test_a.py README.md"), "test: fix a flaky case");
        assert_eq!(subject("Update serde", "Cargo.toml Cargo.lock"), "build: update serde");
        assert_eq!(subject("Cache builds", ".github/workflows/ci.yml"), "ci: cache builds");
        assert_eq!(subject("Add sub", "calc.py tests/test_a.py"), "feat: add sub");
        assert_eq!(subject("Fix sub", "calc.py"), "fix: fix sub");
        assert_eq!(subject("JSON output", "calc.py"), "feat: JSON output");
        assert!(is_conventional("fix(api)!: x") && !is_conventional("Slice: x"));
        assert_eq!(subject("Verify it all", ""), "chore: verify it all");
    }
}
