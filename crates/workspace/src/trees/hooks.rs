//! Runs the user's commit hooks in a work tree.
//!
//! Hooks are taken from the user's checkout, which no agent can write. Many hooks locate the repository from their own
//! path, so they run from a copy at the corresponding place in the work tree.

use std::path::PathBuf;

use planproof_exec::Cmd;
use planproof_git::remove;
use planproof_model::{CheckRun, CheckStatus};
use planproof_project::Result;

use super::Shell;

/// The folder name for the copy of hooks that the project keeps outside `.git`.
pub const HOOKS_COPY: &str = ".planproof-hooks";

/// Where hooks are run from.
struct HooksLocation {
    folder: PathBuf,
    /// The copy to remove afterwards, if one was made.
    copy: Option<PathBuf>,
}

impl Shell<'_> {
    /// Runs a hook as git would: from the top of the tree, and through a shell if it has no shebang line.
    ///
    /// Hooks from git's configuration run first, and the first failure ends the event.
    pub fn run_hook(&mut self, name: &str, args: &[&str]) -> Result<CheckRun> {
        let repo = &self.lease.project.repo;
        let mut run = CheckRun { command: format!("{name} hook"), status: CheckStatus::Passed, ..CheckRun::default() };
        for command in repo.configured_hooks(name) {
            run = self.execute_hook(name, Cmd::shell(&format!("{command} \"$@\"")).arg(name).args(args))?;
            if !run.passed() {
                return Ok(run);
            }
        }
        if !repo.has_hook_file(name) {
            return Ok(run);
        }
        let HooksLocation { folder, copy } = self.copy_hooks()?;
        let run = self.execute_hook(name, Cmd::shell("\"$0\" \"$@\"").arg(folder.join(name)).args(args));
        if let Some(copy) = copy {
            remove(&copy)?;
        }
        run
    }

    fn execute_hook(&self, name: &str, cmd: Cmd) -> Result<CheckRun> {
        let cmd = self.lease.with_tree_environment(cmd).cwd(&self.lease.tree.root);
        self.execute(&format!("{name} hook"), &cmd.env("GIT_INDEX_FILE", ".git/index").env("GIT_EDITOR", ":"))
    }

    /// Copies the hooks into the tree, if they are in the git folder or in a subfolder of the checkout.
    fn copy_hooks(&self) -> Result<HooksLocation> {
        let repo = &self.lease.project.repo;
        let hooks = &repo.hooks_dir;
        // Husky's hooks, in `.husky/_`, only call those in the folder above.
        let source = if hooks.ends_with("_") { hooks.parent().unwrap_or(hooks) } else { hooks };
        let place = match source.strip_prefix(&repo.top) {
            _ if source.starts_with(&repo.common_dir) => ".git/hooks".into(),
            Ok(inside) if inside.file_name().is_some() => inside.with_file_name(HOOKS_COPY),
            _ => return Ok(HooksLocation { folder: hooks.clone(), copy: None }),
        };
        for hook in planproof_project::home::children(source) {
            // A hook is often a link to a tracked script. The user's version of that script runs, not the agent's.
            let Ok(real) = hook.canonicalize() else { continue };
            self.lease.copy_in(&real, &place.join(hook.file_name().unwrap_or_default()).to_string_lossy())?;
        }
        let copy = self.lease.tree.root.join(place);
        let folder = if source == hooks { copy.clone() } else { copy.join("_") };
        Ok(HooksLocation { folder, copy: Some(copy) })
    }
}
