//! Whether a plan's files are there, or not yet, when their slice comes.

use std::cell::Cell;
use std::collections::BTreeSet;

use planproof_model::paths::{Pattern, file_name};
use planproof_model::{FileAction, PlannedFile};
use planproof_project::{History, Project};

use super::{Diagnostic, PlanCheck};
use crate::PlanFile;

/// The files of the commit that a run starts from, as the slices so far have left them.
struct Files<'a> {
    project: &'a Project,
    present: BTreeSet<String>,
    /// Folders and globs that were created, which may hold anything.
    made: Vec<Pattern>,
    /// What slices without a list speak of, and so may have made.
    mentioned: BTreeSet<&'a str>,
    asked: Cell<usize>,
}

pub fn check(project: &Project, file: &PlanFile, tracked: &[String], check: &mut PlanCheck) {
    let present = tracked.iter().map(|path| project.dir.from_repo(path)).collect();
    let mut files = Files { project, present, made: Vec::new(), mentioned: BTreeSet::new(), asked: Cell::new(0) };
    // Of the plan's own list, some may have been made by slices that are done.
    let is_begun = file.written.slices.iter().any(|slice| slice.done);
    let is_landed =
        History::of_plan(project, &file.path).ok().flatten().is_some_and(|latest| latest.run.ending.is_some());
    if file.plan.due().next().is_some() {
        let own = |listed: &&PlannedFile| listed.action == FileAction::Modify || !(is_begun || is_landed);
        let is_made = |listed: &PlannedFile| {
            file.plan
                .due()
                .flat_map(|slice| &slice.files)
                .chain(&file.plan.files)
                .any(|other| other.action == FileAction::Create && other.path == listed.path)
        };
        let mut listed: Vec<_> = file.plan.files.iter().filter(own).collect();
        listed.retain(|listed| listed.action == FileAction::Create || files.has(&listed.path) || !is_made(listed));
        for listed in listed {
            files.judge(listed, check);
        }
    }
    for slice in file.plan.in_order().into_iter().filter(|slice| slice.is_due()) {
        for listed in &slice.files {
            files.judge(listed, check);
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
            self.made.extend(
                (!file_name(&listed.path).contains('.') || listed.path.contains('*'))
                    .then(|| Pattern::new(&listed.path)),
            );
        }
    }

    fn judge(&self, listed: &PlannedFile, check: &mut PlanCheck) {
        let path = &listed.path;
        let found = |code, message, hint: String| Diagnostic::new(code, listed.line, message, hint).about(path);
        if self.project.dir.to_repo(path).is_none() {
            return;
        }
        if listed.action == FileAction::Create {
            let hint = "write \"Modify\", or mark the slice done if it has been built";
            check.errors.extend(
                self.present
                    .contains(path)
                    .then(|| found("exists", format!("{path} is to be created, and exists already"), hint.into())),
            );
            // Each answer takes a call of git.
            let is_ignored = self.asked.replace(self.asked.get() + 1) < 100
                && self.project.dir.to_repo(path).is_some_and(|path| self.project.repo.ignores(&path).unwrap_or(false));
            check.errors.extend(is_ignored.then(|| {
                found(
                    "ignored",
                    format!("git ignores {path}, so no commit can create it"),
                    "take it off the list, or out of .gitignore".into(),
                )
            }));
            return;
        }
        if self.has(path) || self.mentioned.contains(path.as_str()) || self.made.iter().any(|made| made.matches(path)) {
            return;
        }
        // Looking for a name is slow, and nobody reads that many.
        let near = (check.errors.len() + check.warnings.len() < 200).then(|| self.nearest(path)).flatten();
        if self.project.root.join(path).exists() {
            let message = format!("{path} is not committed, so the run will not have it");
            check.warnings.push(found("uncommitted", message, "commit it first".into()));
        } else if !listed.implied {
            let hint = near.map_or("write \"Create\" if it is new".to_owned(), |near| format!("did you mean {near}?"));
            check.errors.push(found(
                "missing",
                format!("{path} does not exist, and no earlier slice creates it"),
                hint,
            ));
        } else if let Some(near) =
            near.filter(|near| strsim::damerau_levenshtein(near, path) == 1 || near.ends_with(&format!("/{path}")))
        {
            check.warnings.push(found(
                "missing",
                format!("{path} does not exist, so it is taken to be new"),
                format!("did you mean {near}?"),
            ));
        }
    }

    /// A slip of the hand in the path, or else the same name in another folder.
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
