//! Something changed, the files to create exist, and the files to delete are gone.

use planproof_git::Result;
use planproof_model::paths::Pattern;
use planproof_model::text::some_of;
use planproof_model::{Change, FileAction, Finding, Reason, Slice};

use crate::Candidate;

pub fn check(candidate: &Candidate<'_>, slice: &Slice, changes: &[Change], has_auditor: bool) -> Result<Vec<Finding>> {
    let listed: Vec<_> = slice.files.iter().map(|file| (file, Pattern::new(&file.path))).collect();
    let mut findings = Vec::new();
    if slice.files.is_empty() {
        // An auditor can be asked whether no change was due. Without one, only the slice's title says so.
        let may_change_nothing = slice.only_verifies() || (has_auditor && !slice.commands().is_empty());
        if changes.is_empty() && !may_change_nothing {
            findings.push(Finding::new(Reason::NoChange, "no file was changed"));
        }
    } else if !changes.iter().any(|change| listed.iter().any(|(_, pattern)| pattern.matches(&change.path))) {
        let paths: Vec<_> = slice.files.iter().map(|file| &file.path).collect();
        findings.push(Finding::new(
            Reason::NoChange,
            format!("none of the slice's files was changed: {}", some_of(&paths)),
        ));
    }

    // The diff settles most entries, and the full list of files is fetched only for the rest.
    let is_settled = |action, pattern: &Pattern| {
        action == FileAction::Modify
            || changes.iter().any(|change| change.action == action && pattern.names(&change.path))
    };
    let open: Vec<_> = listed.iter().filter(|(file, pattern)| !is_settled(file.action, pattern)).collect();
    let files = if open.is_empty() { Vec::new() } else { candidate.repo.files(candidate.commit)? };
    let files: Vec<_> = files.iter().map(|path| candidate.project.from_repo(path)).collect();
    for (file, pattern) in open {
        let present: Vec<_> = files.iter().filter(|path| pattern.matches(path)).collect();
        if file.action == FileAction::Create && present.is_empty() {
            let is_ignored = candidate
                .project
                .to_repo(&file.path)
                .is_some_and(|path| candidate.repo.ignores(&path).unwrap_or(false));
            let why = if is_ignored { "Git ignores this path, so it cannot be committed." } else { "" };
            findings.push(
                Finding::new(Reason::MissingFile, format!("{} was not created", file.path))
                    .about(&file.path)
                    .with_detail(why),
            );
        } else if file.action == FileAction::Delete && !present.is_empty() {
            findings.push(
                Finding::new(Reason::MissingFile, format!("{} was not deleted", some_of(&present))).about(&file.path),
            );
        }
    }
    Ok(findings)
}
