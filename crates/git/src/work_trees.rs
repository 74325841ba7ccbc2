//! The repository's work trees: the main one, and those that `git worktree add` has linked.

use std::path::{Path, PathBuf};

use crate::Repo;

impl Repo {
    /// Returns git's name for this work tree, which is empty for the main one.
    pub fn work_tree_name(&self) -> String {
        if self.git_dir == self.common_dir {
            return String::new();
        }
        self.git_dir.file_name().unwrap_or_default().to_string_lossy().into_owned()
    }

    /// Returns the names of all other work trees.
    pub fn other_work_tree_names(&self) -> Vec<String> {
        let linked = std::fs::read_dir(self.common_dir.join("worktrees")).into_iter().flatten().flatten();
        let own = self.work_tree_name();
        let names = linked.map(|entry| entry.file_name().to_string_lossy().into_owned());
        names.chain([String::new()]).filter(|name| *name != own).collect()
    }

    /// Returns the work tree that is rebasing or bisecting this branch.
    ///
    /// Its HEAD is detached meanwhile, so git does not list the branch as checked out there.
    pub(crate) fn work_tree_rebasing_or_bisecting(&self, branch: &str) -> Option<PathBuf> {
        let full = format!("refs/heads/{branch}");
        let uses_branch = |git_dir: &PathBuf| {
            let files =
                ["rebase-merge/head-name", "rebase-merge/update-refs", "rebase-apply/head-name", "BISECT_START"];
            let mut texts = files.iter().filter_map(|file| std::fs::read_to_string(git_dir.join(file)).ok());
            texts.any(|text| text.lines().any(|line| line == full || line == branch))
        };
        let linked = std::fs::read_dir(self.common_dir.join("worktrees")).into_iter().flatten().flatten();
        let git_dir = linked.map(|entry| entry.path()).chain([self.common_dir.clone()]).find(uses_branch)?;
        // A linked work tree's `gitdir` holds the path of its `.git` file.
        let dot_git = std::fs::read_to_string(git_dir.join("gitdir")).map_or(git_dir, |path| path.trim_end().into());
        dot_git.parent().map(Path::to_owned)
    }
}
