//! Fills a work tree with a commit's files and the ignored files that `copy` lists.

use std::path::PathBuf;

use fs_err as fs;
use planproof_git::{Scratch, ignore_rule, remove};
use planproof_model::approval::mentions;
use planproof_model::{CommitId, Slice};
use planproof_project::{Project, Result};

use super::Lease;

/// Ignore rules for files that tools generate. They apply even if the project does not ignore these files.
const TOOL_ARTIFACTS: [&str; 9] = [
    "node_modules/",
    ".venv/",
    "__pycache__/",
    "*.pyc",
    "*.egg-info/",
    ".pytest_cache/",
    ".mypy_cache/",
    ".ruff_cache/",
    ".DS_Store",
];
/// The state file that lists the paths that were last copied in.
const COPIED_FILE: &str = "copied";

/// What to put in a work tree.
#[derive(Clone, Copy, Debug)]
pub struct Contents<'a> {
    pub commit: &'a CommitId,
    /// The branch and refs of the tree's scratch `.git`.
    pub scratch: Scratch<'a>,
    /// The current slice. A path that it mentions is never ignored as a by-product, even if a tool has generated it.
    pub slice: Option<&'a Slice>,
}

impl Lease<'_> {
    /// Checks out a commit and copies in the `copy` files. Returns the submodules whose pinned commit the user lacks.
    pub fn fill(&self, contents: Contents<'_>) -> Result<Vec<String>> {
        let copies = super::copies(self.project)?;
        let mut rules: Vec<_> = TOOL_ARTIFACTS.map(String::from).into();
        let is_named = |rule: &String| {
            let path = self.project.dir.from_repo(rule.trim_start_matches('/'));
            contents.slice.is_some_and(|slice| mentions(&slice.text, &path))
        };
        rules.extend(by_products(self.project).into_iter().filter(|rule| !is_named(rule)));
        rules.push(super::hooks::HOOKS_COPY.to_owned());
        rules.extend(copies.iter().map(|path| ignore_rule(path)));
        self.tree.exclude(&rules)?;
        let earlier = std::fs::read_to_string(self.state_file(COPIED_FILE)).unwrap_or_default();
        for path in earlier.lines().map(|path| self.tree.root.join(path)) {
            // Never delete through a symlink, which an agent may have created.
            if path.parent().is_some_and(|folder| folder.canonicalize().is_ok_and(|real| real == folder)) {
                remove(&path)?;
            }
        }
        if earlier != copies.join("\n") {
            fs::write(self.state_file(COPIED_FILE), copies.join("\n"))?;
        }
        let missing = self.tree.check_out(contents.commit)?;
        self.tree.reset_scratch_repo(contents.scratch)?;
        fs::create_dir_all(self.root())?;
        for path in &copies {
            // An entry that is itself a link stands for what it points to.
            if let Ok(source) = self.project.repo.top.join(planproof_model::paths::on_disk(path)).canonicalize() {
                self.copy_in(&source, path)?;
            }
        }
        Ok(missing)
    }

    /// Like [`Lease::fill`], but with HEAD at `commit` on `branch`, as in an ordinary clone.
    pub fn fill_like_clone(&self, commit: &CommitId, branch: &str) -> Result<Vec<String>> {
        let refs = self.project.repo.branches_and_tags()?;
        self.fill(Contents { commit, scratch: Scratch { branch, head: commit, refs: &refs }, slice: None })
    }

    /// Records the tree's untracked files as by-products of tools.
    ///
    /// By-products are ignored from then on, so they stay in the tree and never become part of an attempt.
    pub(crate) fn learn_by_products(&self) -> Result<()> {
        let new = self.tree.rules_for_untracked()?;
        if new.is_empty() {
            return Ok(());
        }
        self.tree.exclude_more(&new)?;
        let rules = [by_products(self.project), new].concat();
        Ok(fs::write(by_products_file(self.project), rules.join("\n"))?)
    }
}

/// Returns the path of the file of ignore rules for by-products, which all of a repository's trees share.
pub fn by_products_file(project: &Project) -> PathBuf {
    project.home.trees().join("by-products")
}

fn by_products(project: &Project) -> Vec<String> {
    std::fs::read_to_string(by_products_file(project)).unwrap_or_default().lines().map(str::to_owned).collect()
}
