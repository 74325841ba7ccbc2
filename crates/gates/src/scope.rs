//! Only the slice's files changed.

use planproof_git::Blob;
use planproof_git::{Entry, Kind, Result};
use planproof_model::paths::{self, Pattern};
use planproof_model::text::some_of;
use planproof_model::{Change, FileAction, Finding, Reason, Slice, files};

use crate::Candidate;

/// Files beyond this many are named together, in one finding.
const NAMED_LIMIT: usize = 20;

/// `granted` are the files that amendments have added.
pub fn check(candidate: &Candidate<'_>, slice: &Slice, granted: &[&str], entries: &[Entry]) -> Result<Vec<Finding>> {
    let scope = Scope::new(slice);
    let changes = entries.iter().map(|entry| &entry.change);
    let outside: Vec<_> =
        changes.filter(|change| !scope.allows(change) && !granted.contains(&change.path.as_str())).collect();
    let (named, rest) = outside.split_at(outside.len().min(NAMED_LIMIT));
    let stray = |change: &&Change| {
        Finding::new(Reason::Scope, format!("{} was {}, outside the slice's files", change.path, change.action.past()))
            .at(&change.path, 1)
            .about(&change.path)
    };
    let mut findings: Vec<_> = named.iter().map(stray).collect();
    let rest: Vec<_> = rest.iter().map(|change| &change.path).collect();
    findings.extend((!rest.is_empty()).then(|| Finding::new(Reason::Scope, format!("so were {}", some_of(&rest)))));
    for Entry { change, old, new } in entries {
        let path = &change.path;
        match [old, new].map(|side| side.as_ref().map(Blob::kind)) {
            [_, Some(Kind::Link)] if leads_out(candidate, path, new.as_ref())? => {
                findings
                    .push(Finding::new(Reason::Scope, format!("{path} is a link that leads out of the repository")));
            }
            // No other clone would have the commit that it points at.
            [_, Some(Kind::Submodule)] => findings.push(
                Finding::new(Reason::Scope, format!("{path} is a submodule, which a run cannot change")).with_detail(
                    format!("To take the change back: git -C {path} checkout --force $(git rev-parse HEAD:./{path})"),
                ),
            ),
            [Some(Kind::Submodule), _] => findings.push(
                Finding::new(Reason::Scope, format!("{path} is a submodule, and was deleted"))
                    .about(path)
                    .with_detail("Put it back. If it is to go, a person can waive this."),
            ),
            _ => {}
        }
    }
    Ok(findings)
}

struct Scope<'a> {
    slice: &'a Slice,
    patterns: Vec<(Pattern, FileAction)>,
}

impl<'a> Scope<'a> {
    fn new(slice: &'a Slice) -> Self {
        Self { slice, patterns: slice.files.iter().map(|file| (Pattern::new(&file.path), file.action)).collect() }
    }

    fn names(&self, path: &str) -> bool {
        self.patterns.iter().any(|(pattern, _)| pattern.names(path))
    }

    fn allows(&self, change: &Change) -> bool {
        let (path, action) = (&change.path, if change.is_moved_test() { &FileAction::Modify } else { &change.action });
        if files::is_rule_file(path) && !self.names(path) {
            return false;
        }
        // To name a file for editing gives no permission to delete it.
        let covers = |(pattern, listed): &(Pattern, FileAction)| {
            pattern.matches(path)
                && (*action != FileAction::Delete || *listed == FileAction::Delete || !pattern.names(path))
        };
        let follows_manifest = || self.slice.files.iter().any(|file| files::is_lock_of(path, &file.path));
        self.patterns.is_empty()
            || self.patterns.iter().any(covers)
            || (*action == FileAction::Create && files::is_test(path))
            || (*action != FileAction::Delete && follows_manifest())
    }
}

fn leads_out(candidate: &Candidate<'_>, link: &str, blob: Option<&Blob>) -> Result<bool> {
    let target = paths::from_bytes(&candidate.bytes(blob, 1 << 16)?.unwrap_or_default());
    Ok(candidate.project.to_repo(link).is_none_or(|link| escapes(&link, &target)))
}

fn escapes(link: &str, target: &str) -> bool {
    // A `..` after a name may pass through another link, so where it ends cannot be told from the text.
    let climbs_late = target.split('/').skip_while(|part| ["..", ".", ""].contains(part)).any(|part| part == "..");
    climbs_late || paths::join(paths::folder(link), target).is_none()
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
    fn lock_files_and_new_tests_come_along() {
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
    fn the_rules_of_a_run_change_only_where_they_are_named() {
        for path in ["planproof.toml", "tests/planproof.toml", ".planproof/prompts/auditor.md"] {
            assert!(!allows(&[], Create, path) && !allows(&[(Modify, "**")], Modify, path), "{path}");
            assert!(allows(&[(Modify, path)], Modify, path));
        }
    }

    #[test]
    fn links_stay_inside() {
        assert!(!escapes("docs/link", "../README.md") && !escapes("link", "./docs/a"));
        for target in ["/etc/passwd", "../../x", "up/../x", "../.git/config"] {
            assert!(escapes("docs/link", target), "{target}");
        }
    }
}
