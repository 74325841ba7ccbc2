//! Running the user's commit hooks in a tree.
//!
//! They come from the user's checkout, where no agent writes. But many find the repository by their own path, so they
//! run from a copy that lies in the tree as the original lies in the checkout.

use std::path::PathBuf;

use planproof_exec::Cmd;
use planproof_git::remove;
use planproof_model::CheckRun;
use planproof_project::Result;

use super::Shell;

/// The name of the copy, for hooks that are kept among the project's files.
pub const COPY: &str = ".planproof-hooks";

impl Shell<'_> {
    /// Runs a hook as git would: from the top, and through a shell if it names no interpreter.
    pub fn run_hook(&mut self, name: &str, args: &[&str]) -> Result<CheckRun> {
        let (folder, copy) = self.copy_hooks()?;
        let cmd =
            self.lease.enter(Cmd::shell("\"$0\" \"$@\"").arg(folder.join(name)).args(args)).cwd(&self.lease.tree.root);
        let run =
            self.execute(&format!("{name} hook"), &cmd.env("GIT_INDEX_FILE", ".git/index").env("GIT_EDITOR", ":"));
        copy.map_or(Ok(()), |copy| remove(&copy))?;
        run
    }

    /// The folder to run hooks from, and the copy to remove afterwards.
    fn copy_hooks(&self) -> Result<(PathBuf, Option<PathBuf>)> {
        let repo = &self.lease.project.repo;
        let hooks = &repo.hooks_dir;
        // Husky's hooks, in `.husky/_`, only call those in the folder above.
        let source = hooks.parent().filter(|_| hooks.ends_with("_")).unwrap_or(hooks);
        let place = match source.strip_prefix(&repo.top) {
            _ if source.starts_with(&repo.common_dir) => ".git/hooks".into(),
            Ok(inside) if inside.file_name().is_some() => inside.with_file_name(COPY),
            _ => return Ok((hooks.clone(), None)),
        };
        self.lease.copy_in(&source.canonicalize()?, &place.to_string_lossy())?;
        let copy = self.lease.tree.root.join(place);
        Ok((if source == hooks { copy.clone() } else { copy.join("_") }, Some(copy)))
    }
}
