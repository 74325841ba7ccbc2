//! Running a project's set-up in a tree, and knowing when that is not needed.

use std::sync::PoisonError;

use planproof_git::remove;
use planproof_model::CheckRun;
use planproof_project::detect::{self, Survey};
use planproof_project::files::write_whole;
use planproof_project::{Result, digest};

use super::{Lease, Shell};

/// Holds a digest of what the last successful set-up saw, and then the folders that it made.
const RECORD: &str = "set-up";

impl Lease<'_> {
    /// Runs set-up unless it has seen these manifests and lock files. Gives the command that failed, if one did.
    pub fn set_up(&self, shell: &mut Shell<'_>) -> Result<Option<CheckRun>> {
        if self.project.config.setup.as_ref().is_some_and(Vec::is_empty) {
            return Ok(None);
        }
        let record = std::fs::read_to_string(self.note(RECORD)).unwrap_or_default();
        // An agent may have deleted what set-up made.
        let is_intact = record.lines().skip(1).all(|name| self.root().join(name).exists());
        let mut checked = self.set_up_for.lock().unwrap_or_else(PoisonError::into_inner);
        let is_as_before = match checked.take().zip(self.tree.staged()) {
            Some((then, now)) if is_intact => {
                !self.project.repo.changes(&then, &now)?.iter().any(|entry| detect::bears_on_set_up(&entry.change.path))
            }
            _ => false,
        };
        let failed =
            if is_as_before { None } else { self.set_up_unless(record.lines().next().filter(|_| is_intact), shell)? };
        *checked = self.tree.staged().filter(|_| failed.is_none());
        Ok(failed)
    }

    fn set_up_unless(&self, seen_before: Option<&str>, shell: &mut Shell<'_>) -> Result<Option<CheckRun>> {
        let entries = self.tree.entries()?;
        // Detected in the tree itself, since a slice may bring the project's first manifest.
        let survey = || Survey::new(&self.tree.root, &self.project.dir, entries.iter().map(|(path, _)| path.clone()));
        let commands = self.project.config.setup.clone().unwrap_or_else(|| detect::detect(&survey()).setup);
        let manifests =
            entries.iter().filter(|(path, _)| detect::lists_dependencies(path)).flat_map(|(path, id)| [path, id]);
        let seen = digest(
            commands.iter().chain(manifests).map(String::as_bytes).chain([self.project.dir.as_str().as_bytes()]),
        );
        if commands.is_empty() || seen_before == Some(&seen) {
            return Ok(None);
        }
        remove(&self.note(RECORD))?;
        for command in &commands {
            let run = shell.run_setup(command)?;
            if !run.passed() {
                self.tree.undo(&self.tree.strays()?)?;
                return Ok(Some(run));
            }
        }
        self.learn_by_products()?;
        self.tree.undo(&self.tree.strays()?)?;
        self.trust_ignored()?;
        let made = ["node_modules", ".venv"].into_iter().filter(|name| self.root().join(name).exists());
        let record: Vec<_> = [seen.as_str()].into_iter().chain(made).collect();
        write_whole(&self.note(RECORD), record.join("\n").as_bytes()).map(|()| None)
    }
}
