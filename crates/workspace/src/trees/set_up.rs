//! Runs a project's set-up commands in a work tree, unless they are up to date.

use std::sync::PoisonError;

use planproof_git::remove;
use planproof_model::CheckRun;
use planproof_project::detect::{self, Survey};
use planproof_project::files::write_atomically;
use planproof_project::{Result, digest};

use super::{Lease, Shell};

/// The state file for the last successful set-up: a digest of its inputs, then the folders that it created.
const SETUP_RECORD_FILE: &str = "set-up";

impl Lease<'_> {
    /// Makes the next [`Self::set_up`] run its commands.
    pub(super) fn forget_set_up(&self) -> Result<()> {
        *self.setup_valid_for.lock().unwrap_or_else(PoisonError::into_inner) = None;
        Ok(remove(&self.state_file(SETUP_RECORD_FILE))?)
    }

    /// Runs set-up, unless it has already succeeded with the same commands, manifests and lock files.
    ///
    /// Returns the result of the command that failed, if any.
    pub fn set_up(&self, shell: &mut Shell<'_>) -> Result<Option<CheckRun>> {
        if self.project.config.setup.as_ref().is_some_and(Vec::is_empty) {
            return Ok(None);
        }
        let record = std::fs::read_to_string(self.state_file(SETUP_RECORD_FILE)).unwrap_or_default();
        // An agent may have deleted a folder that set-up created.
        let is_intact = record.lines().skip(1).all(|name| self.root().join(name).exists());
        let mut valid_for = self.setup_valid_for.lock().unwrap_or_else(PoisonError::into_inner);
        let is_up_to_date = match valid_for.take().zip(self.tree.staged()) {
            Some((old, new)) if is_intact => {
                !self.project.repo.changes(&old, &new)?.iter().any(|entry| detect::affects_setup(&entry.change.path))
            }
            _ => false,
        };
        let last_digest = if is_intact { record.lines().next() } else { None };
        let failed = if is_up_to_date { None } else { self.set_up_if_inputs_changed(last_digest, shell)? };
        if failed.is_none() {
            *valid_for = self.tree.staged();
        }
        Ok(failed)
    }

    /// Runs the set-up commands, unless the digest of their inputs equals `last_digest`.
    fn set_up_if_inputs_changed(&self, last_digest: Option<&str>, shell: &mut Shell<'_>) -> Result<Option<CheckRun>> {
        let entries = self.tree.entries()?;
        // Detect in the work tree, not the checkout: a slice may add the project's first manifest.
        let survey = || Survey::new(&self.tree.root, &self.project.dir, entries.iter().map(|(path, _)| path.clone()));
        let commands = self.project.config.setup.clone().unwrap_or_else(|| detect::detect(&survey()).setup);
        let manifests =
            entries.iter().filter(|(path, _)| detect::is_dependency_file(path)).flat_map(|(path, id)| [path, id]);
        // A virtual environment holds its own path, so a tree that has moved is set up again.
        let root = self.root().to_string_lossy().into_owned();
        let inputs = commands.iter().chain(manifests).chain([&root]);
        let inputs_digest = digest(inputs.map(String::as_bytes));
        if commands.is_empty() || last_digest == Some(&inputs_digest) {
            return Ok(None);
        }
        remove(&self.state_file(SETUP_RECORD_FILE))?;
        for command in &commands {
            let run = shell.run_setup(command)?;
            if !run.passed() {
                self.tree.undo(&self.tree.dirty_files()?)?;
                return Ok(Some(run));
            }
        }
        self.learn_by_products()?;
        self.tree.undo(&self.tree.dirty_files()?)?;
        self.trust_ignored()?;
        let created = ["node_modules", ".venv"].into_iter().filter(|name| self.root().join(name).exists());
        let record: Vec<_> = [inputs_digest.as_str()].into_iter().chain(created).collect();
        write_atomically(&self.state_file(SETUP_RECORD_FILE), record.join("\n").as_bytes()).map(|()| None)
    }
}
