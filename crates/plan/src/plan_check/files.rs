//! Checks that each file in a plan exists, or does not exist yet, when its slice starts.

use std::cell::Cell;
use std::collections::BTreeSet;

use planproof_model::paths::{Pattern, file_name};
use planproof_model::{FileAction, PlannedFile};
use planproof_project::{History, Project};

use super::{Diagnostic, PlanCheck};
use crate::PlanFile;

/// Each check of whether a path is ignored starts git, so their number is limited.
const MAX_IGNORE_CHECKS: usize = 100;

/// The files of the run's starting commit, with the planned changes of the slices so far applied.
struct Files<'a> {
    project: &'a Project,
    present: BTreeSet<String>,
    /// Folders and globs that earlier slices create. Any path that they match may exist.
    created: Vec<Pattern>,
    /// Paths that are mentioned by slices without a file list, which may have created them.
    mentioned: BTreeSet<&'a str>,
    /// The number of files to create so far. Git is asked about only the first [`MAX_IGNORE_CHECKS`].
    ignore_checks: Cell<usize>,
}

/// Adds the diagnostics for the plan's file lists to `check`. `tracked` is the files of the starting commit.
pub fn check(project: &Project, file: &PlanFile, tracked: &[String], check: &mut PlanCheck) {
    let present = tracked.iter().map(|path| project.dir.from_repo(path)).collect();
    let mut files =
        Files { project, present, created: Vec::new(), mentioned: BTreeSet::new(), ignore_checks: Cell::new(0) };
    // Slices that are done may already have created some files of the plan-wide list.
    let is_begun = file.written.slices.iter().any(|slice| slice.done);
    let is_landed =
        History::of_plan(project, &file.path).ok().flatten().is_some_and(|latest| latest.run.ending.is_some());
    if file.plan.due().next().is_some() {
        let own = |listed: &&PlannedFile| listed.action == FileAction::Modify || !(is_begun || is_landed);
        let is_created = |listed: &PlannedFile| {
            file.plan
                .due()
                .flat_map(|slice| &slice.files)
                .chain(&file.plan.files)
                .any(|other| other.action == FileAction::Create && other.path == listed.path)
        };
        let mut listed: Vec<_> = file.plan.files.iter().filter(own).collect();
        listed.retain(|listed| listed.action == FileAction::Create || files.has(&listed.path) || !is_created(listed));
        for listed in listed {
            files.check_file(listed, check);
        }
    }
    for slice in file.plan.in_dependency_order().into_iter().filter(|slice| slice.is_due()) {
        for listed in &slice.files {
            files.check_file(listed, check);
            files.apply(listed);
        }
        if slice.files.is_empty() {
            files.mentioned.extend(
                slice.written_ids().iter().filter_map(|id| file.mentions.get(id)).flatten().map(String::as_str),
            );
            file.plan
                .files
                .iter()
                .filter(|listed| listed.action == FileAction::Create)
                .for_each(|listed| files.mentioned.extend([listed.path.as_str()]));
        }
    }
}

impl Files<'_> {
    /// Returns whether the file, folder or glob matches an existing file.
    fn has(&self, path: &str) -> bool {
        let folder = format!("{path}/");
        let is_glob = path.contains(['*', '?', '{']);
        self.present.contains(path)
            || path.is_empty()
            || self.present.range(folder.clone()..).next().is_some_and(|next| next.starts_with(&folder))
            || (is_glob
                && self.present.iter().any({
                    let pattern = Pattern::new(path);
                    move |present| pattern.matches(present)
                }))
    }

    fn apply(&mut self, listed: &PlannedFile) {
        if listed.action == FileAction::Delete {
            self.present.remove(&listed.path);
        } else if listed.action == FileAction::Create || listed.implied {
            self.present.insert(listed.path.clone());
            if !file_name(&listed.path).contains('.') || listed.path.contains('*') {
                self.created.push(Pattern::new(&listed.path));
            }
        }
    }

    /// Reports a listed file whose action is not possible at this point of the plan.
    fn check_file(&self, listed: &PlannedFile, check: &mut PlanCheck) {
        let path = &listed.path;
        let diagnostic = |code, message, hint: String| Diagnostic::new(code, listed.line, message, hint).about(path);
        if self.project.dir.to_repo(path).is_none() {
            return;
        }
        if listed.action == FileAction::Create {
            let hint = "write \"Modify\", or mark the slice done if it has been built";
            if self.present.contains(path) {
                check.errors.push(diagnostic(
                    "exists",
                    format!("{path} is to be created, and exists already"),
                    hint.into(),
                ));
            }
            let is_ignored = self.ignore_checks.replace(self.ignore_checks.get() + 1) < MAX_IGNORE_CHECKS
                && self.project.dir.to_repo(path).is_some_and(|path| self.project.repo.ignores(&path).unwrap_or(false));
            if is_ignored {
                let message = format!("git ignores {path}, so no commit can create it");
                check.errors.push(diagnostic("ignored", message, "remove it from the list, or from .gitignore".into()));
            }
            return;
        }
        if self.has(path)
            || self.mentioned.contains(path.as_str())
            || self.created.iter().any(|made| made.matches(path))
        {
            return;
        }
        // The search for a similar path is slow, so skip it once there are too many diagnostics to read.
        let near = if check.errors.len() + check.warnings.len() < 200 { self.nearest(path) } else { None };
        if self.project.root.join(path).exists() {
            let message = format!("{path} is not committed, so the run will not have it");
            check.warnings.push(diagnostic("uncommitted", message, "commit it first".into()));
        } else if !listed.implied {
            let hint = near.map_or("write \"Create\" if it is new".to_owned(), |near| format!("did you mean {near}?"));
            check.errors.push(diagnostic(
                "missing",
                format!("{path} does not exist, and no earlier slice creates it"),
                hint,
            ));
        } else if let Some(near) =
            near.filter(|near| strsim::damerau_levenshtein(near, path) == 1 || near.ends_with(&format!("/{path}")))
        {
            check.warnings.push(diagnostic(
                "missing",
                format!("{path} does not exist, so it is taken to be new"),
                format!("did you mean {near}?"),
            ));
        }
    }

    /// Returns the existing path that `path` most likely means: one that differs by a typo, or only by its folder.
    fn nearest(&self, path: &str) -> Option<&str> {
        let alike = self.present.iter().filter(|other| {
            other.len().abs_diff(path.len()) <= 3 || file_name(other).eq_ignore_ascii_case(file_name(path))
        });
        let scored = alike
            .map(|other| (strsim::damerau_levenshtein(&other.to_lowercase(), &path.to_lowercase()), other.as_str()));
        let is_near = |(distance, other): &(usize, &str)| {
            *distance <= (file_name(path).len() / 4).clamp(1, 3)
                || file_name(other).eq_ignore_ascii_case(file_name(path))
        };
        scored.filter(is_near).min().map(|(_, other)| other)
    }
}
