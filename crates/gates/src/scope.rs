//! The gate that checks that only the slice's files changed.

use planproof_git::Blob;
use planproof_git::{Entry, Result, TreeEntryKind};
use planproof_model::paths::{self, Pattern};
use planproof_model::text::abbreviated_list;
use planproof_model::{Change, FileAction, Finding, Reason, Slice, files};

use crate::Candidate;
use crate::foreseen::Deletions;
use crate::intact::may_change_file;

/// Files beyond this many share one finding.
const NAMED_LIMIT: usize = 20;

/// Reports changes outside the slice's files, links that leave the repository, and changes to submodules.
///
/// `granted` lists the files that amendments added to the slice.
pub fn check(candidate: &Candidate<'_>, slice: &Slice, granted: &[&str], entries: &[Entry]) -> Result<Vec<Finding>> {
    let scope = Scope::new(slice);
    let unlisted: Vec<_> = entries.iter().filter(|entry| !scope.allows(&entry.change)).collect();
    let linked = if unlisted.is_empty() { Vec::new() } else { link_targets(candidate, slice)? };
    let mut outside = Vec::new();
    for entry in unlisted {
        let change = &entry.change;
        let is_granted = granted.contains(&change.path.as_str());
        let is_link_target = change.action == FileAction::Modify && linked.contains(&change.path);
        if !is_changeable_test_file(candidate, slice, entry)? && !is_granted && !is_link_target {
            outside.push(change);
        }
    }
    let (named, rest) = outside.split_at(outside.len().min(NAMED_LIMIT));
    let out_of_scope = |change: &&Change| {
        Finding::new(Reason::Scope, format!("{} was {}, outside the slice's files", change.path, change.action.past()))
            .at(&change.path, 1)
            .about(&change.path)
    };
    let mut findings: Vec<_> = named.iter().map(out_of_scope).collect();
    let rest: Vec<_> = rest.iter().map(|change| &change.path).collect();
    if !rest.is_empty() {
        findings.push(Finding::new(
            Reason::Scope,
            format!("also changed outside the slice's files: {}", abbreviated_list(&rest)),
        ));
    }
    for Entry { change, old, new } in entries {
        let path = &change.path;
        match [old, new].map(|side| side.as_ref().map(Blob::kind)) {
            [_, Some(TreeEntryKind::Link)] if link_leaves_repo(candidate, path, new.as_ref())? => {
                findings
                    .push(Finding::new(Reason::Scope, format!("{path} is a link that leads out of the repository")));
            }
            // No other clone would have the commit that it points at.
            [_, Some(TreeEntryKind::Submodule)] => findings.push(
                Finding::new(Reason::Scope, format!("{path} is a submodule, which a run cannot change")).with_detail(
                    format!("To undo the change: git -C {path} checkout --force $(git rev-parse HEAD:./{path})"),
                ),
            ),
            [Some(TreeEntryKind::Submodule), _] => findings.push(
                Finding::new(Reason::Scope, format!("{path} is a submodule, and was deleted"))
                    .about(path)
                    .with_detail("Restore it. If the deletion is intended, a person can waive this finding."),
            ),
            _ => {}
        }
    }
    Ok(findings)
}

/// Returns whether the entry is a test file that the slice's `Tests that may change` covers.
fn is_changeable_test_file(candidate: &Candidate<'_>, slice: &Slice, entry: &Entry) -> Result<bool> {
    let path = &entry.change.path;
    if slice.changeable_tests.is_empty() || !files::is_test(path) || files::is_rule_file(path) {
        return Ok(false);
    }
    let old_text = candidate.text(entry.old.as_ref())?;
    Ok(may_change_file(slice, path, old_text.whole().unwrap_or_default()))
}

/// The files that a slice may change.
///
/// A slice that lists no files may change any file, except for planproof's own rule files.
struct Scope<'a> {
    slice: &'a Slice,
    patterns: Vec<(Pattern, FileAction)>,
    deletions: Deletions,
}

impl<'a> Scope<'a> {
    fn new(slice: &'a Slice) -> Self {
        Self {
            slice,
            deletions: Deletions::of(slice),
            patterns: slice.files.iter().map(|file| (Pattern::new(&file.path), file.action)).collect(),
        }
    }

    /// Returns whether the slice lists this very path, and not just a glob or folder that covers it.
    fn lists_by_name(&self, path: &str) -> bool {
        self.patterns.iter().any(|(pattern, _)| pattern.names(path))
    }

    fn allows(&self, change: &Change) -> bool {
        let path = &change.path;
        let action = if change.is_moved_test() { &FileAction::Modify } else { &change.action };
        if files::is_rule_file(path) && !self.lists_by_name(path) {
            return false;
        }
        // Listing a file for editing does not permit deleting it.
        let covers = |(pattern, listed): &(Pattern, FileAction)| {
            pattern.matches(path)
                && (*action != FileAction::Delete || *listed == FileAction::Delete || !pattern.names(path))
        };
        let is_lock_of_listed_manifest = || self.slice.files.iter().any(|file| files::is_lock_of(path, &file.path));
        self.patterns.is_empty()
            || self.patterns.iter().any(covers)
            || (*action == FileAction::Delete && self.deletions.cover(path))
            || (*action == FileAction::Create && files::is_test(path))
            || (*action != FileAction::Delete && is_lock_of_listed_manifest())
    }
}

/// Returns the targets of the slice's files that are symlinks in the parent commit. Writing to a link edits its target.
pub(crate) fn link_targets(candidate: &Candidate<'_>, slice: &Slice) -> Result<Vec<String>> {
    const LINK_DEPTH: usize = 8;
    const FILE_LIMIT: usize = 100;
    let mut targets = Vec::new();
    for file in slice.files.iter().filter(|file| file.action == FileAction::Modify).take(FILE_LIMIT) {
        let mut path = candidate.project.to_repo(&file.path).filter(|path| !path.is_empty());
        for _ in 0..LINK_DEPTH {
            let Some(link) = path else { break };
            let Some(entry) =
                candidate.repo.entry(candidate.parent, &link)?.filter(|entry| entry.kind() == TreeEntryKind::Link)
            else {
                break;
            };
            path = paths::join(paths::folder(&link), &paths::from_bytes(&candidate.repo.blob(&entry.id, 1 << 16)?));
            targets.extend(
                path.iter().map(|path| candidate.project.from_repo(path)).filter(|path| !files::is_rule_file(path)),
            );
        }
    }
    Ok(targets)
}

fn link_leaves_repo(candidate: &Candidate<'_>, link: &str, blob: Option<&Blob>) -> Result<bool> {
    let target = paths::from_bytes(&candidate.bytes(blob, 1 << 16)?.unwrap_or_default());
    Ok(candidate.project.to_repo(link).is_none_or(|link| escapes(&link, &target)))
}

/// Returns whether a link may point outside the repository or into its git folder.
fn escapes(link: &str, target: &str) -> bool {
    // A `..` after a name may pass through another link, so the text alone does not show where it leads.
    let has_inner_parent_step =
        target.split('/').skip_while(|part| ["..", ".", ""].contains(part)).any(|part| part == "..");
    has_inner_parent_step || paths::join(paths::folder(link), target).is_none()
}

#[cfg(test)]
mod tests {
    use FileAction::{Create, Delete, Modify};
    use planproof_model::PlannedFile;

    use super::*;

    fn allows(listed: &[(FileAction, &str)], action: FileAction, path: &str) -> bool {
        let files = listed.iter().map(|(action, path)| PlannedFile::new(*action, *path, 1));
        Scope::new(&Slice { files: files.collect(), ..Slice::default() }).allows(&Change::new(action, path))
    }

    #[test]
    fn lock_files_and_new_tests_are_in_scope() {
        let listed = [(Modify, "web/package.json")];
        assert!(allows(&listed, Modify, "web/package-lock.json") && !allows(&listed, Delete, "web/package-lock.json"));
        assert!(allows(&listed, Create, "tests/new.js") && !allows(&listed, Modify, "tests/old.js"));
        assert!(!allows(&listed, Modify, "Cargo.lock"));
    }

    #[test]
    fn a_file_listed_for_editing_may_not_be_deleted() {
        assert!(!allows(&[(Modify, "a.py")], Delete, "a.py") && allows(&[(Delete, "a.py")], Delete, "a.py"));
    }

    #[test]
    fn planproofs_own_configuration_must_be_listed_by_name() {
        for path in ["planproof.toml", "tests/planproof.toml", ".planproof/prompts/auditor.md"] {
            assert!(!allows(&[], Create, path) && !allows(&[(Modify, "**")], Modify, path), "{path}");
            assert!(allows(&[(Modify, path)], Modify, path));
        }
    }

    #[test]
    fn links_may_not_leave_the_repository() {
        assert!(!escapes("docs/link", "../README.md") && !escapes("link", "./docs/a"));
        for target in ["/etc/passwd", "../../x", "up/../x", "../.git/config"] {
            assert!(escapes("docs/link", target), "{target}");
        }
    }
}
