//! The gate that checks that something changed, the files to create exist, and the files to delete are gone.

use planproof_git::Result;
use planproof_git::{Blob, Entry};
use planproof_model::paths::Pattern;
use planproof_model::text::abbreviated_list;
use planproof_model::{Change, FileAction, Finding, Reason, Slice};

use crate::Candidate;

/// Compares the changes with the slice's list of files.
///
/// Files that are shared with other slices are checked only by the slice that closes the plan.
pub fn check(candidate: &Candidate<'_>, slice: &Slice, changes: &[Change], has_auditor: bool) -> Result<Vec<Finding>> {
    let listed: Vec<_> = slice.files.iter().map(|file| (file, Pattern::new(&file.path))).collect();
    let mut findings = Vec::new();
    let own: Vec<_> = listed.iter().filter(|(file, _)| !file.shared).collect();
    if own.is_empty() {
        // An auditor can judge whether the slice needed no change. Without an auditor, only the title can say so.
        let has_commands = slice
            .criteria
            .iter()
            .any(|criterion| criterion.command.is_some() && !criterion.inferred && !criterion.is_plan_wide());
        if changes.is_empty() && !(slice.only_verifies() || (has_auditor && has_commands)) {
            findings.push(Finding::new(Reason::NoChange, "no file was changed"));
        }
    } else if !changes.iter().any(|change| own.iter().any(|(_, pattern)| pattern.matches(&change.path)))
        && !crate::scope::link_targets(candidate, slice)?
            .iter()
            .any(|path| changes.iter().any(|change| change.path == *path))
    {
        let paths: Vec<_> = own.iter().map(|(file, _)| &file.path).collect();
        let summary = format!("none of the slice's files was changed: {}", abbreviated_list(&paths));
        let finding = Finding::new(Reason::NoChange, summary);
        // The work may rightly be in other files, which a person can decide.
        findings.push(if changes.is_empty() { finding } else { finding.about("listed-files") });
    }

    // The diff confirms most entries. The full file list is fetched only for the rest.
    let is_confirmed_by_diff = |action, pattern: &Pattern| {
        action == FileAction::Modify
            || changes.iter().any(|change| change.action == action && pattern.names(&change.path))
    };
    let unconfirmed: Vec<_> = listed
        .iter()
        .filter(|(file, pattern)| (!file.shared || slice.closes) && !is_confirmed_by_diff(file.action, pattern))
        .collect();
    let files = if unconfirmed.is_empty() { Vec::new() } else { candidate.repo.files(candidate.commit)? };
    let files: Vec<_> = files.iter().map(|path| candidate.project.from_repo(path)).collect();
    for (file, pattern) in unconfirmed {
        let present: Vec<_> = files.iter().filter(|path| pattern.matches(path)).collect();
        if file.action == FileAction::Create && present.is_empty() {
            let is_ignored = candidate
                .project
                .to_repo(&file.path)
                .is_some_and(|path| candidate.repo.ignores(&path).unwrap_or(false));
            let detail = if is_ignored { "Git ignores this path, so it cannot be committed." } else { "" };
            findings.push(
                Finding::new(Reason::MissingFile, format!("{} was not created", file.path))
                    .about(&file.path)
                    .with_detail(detail),
            );
        } else if file.action == FileAction::Delete && !present.is_empty() {
            findings.push(
                Finding::new(Reason::MissingFile, format!("{} was not deleted", abbreviated_list(&present)))
                    .about(&file.path),
            );
        }
    }
    Ok(findings)
}

/// Returns a finding if the file has more conflict markers than before. Call it for files in which planproof left some.
pub fn check_conflict_markers(candidate: &Candidate<'_>, entry: &Entry) -> Result<Option<Finding>> {
    let count_markers = |blob: &Option<Blob>| {
        let bytes = candidate.bytes(blob.as_ref(), crate::secrets::FILE_LIMIT)?.unwrap_or_default();
        let is_marker = |line: &&[u8]| line.starts_with(b"<<<<<<< ") || line.starts_with(b">>>>>>> ");
        Result::Ok(bytes.split(|byte| *byte == b'\n').filter(is_marker).count())
    };
    if count_markers(&entry.new)? <= count_markers(&entry.old)? {
        return Ok(None);
    }
    let path = &entry.change.path;
    Ok(Some(Finding::new(Reason::CheckFailed, format!("{path} still has conflict markers")).at(path, 1)))
}
