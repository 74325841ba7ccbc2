//! Filling a tree: a commit's files, and the user's ignored files.

use std::path::{Path, PathBuf};

use fs_err as fs;
use planproof_git::{Scratch, ignore_rule, remove};
use planproof_model::approval::mentions;
use planproof_model::paths::from_bytes;
use planproof_model::{CommitId, Slice};
use planproof_project::{Code, Error, Project, Result, home};

use super::Lease;

/// What tools leave behind, whether or not the project ignores it.
const LITTER: [&str; 9] = [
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
/// Lists the files that were last copied in.
const COPIED: &str = "copied";

#[derive(Clone, Copy, Debug)]
pub struct Contents<'a> {
    pub commit: &'a CommitId,
    pub scratch: Scratch<'a>,
    /// What it names is someone's work, even if a tool has been seen to make the same path.
    pub slice: Option<&'a Slice>,
}

impl Lease<'_> {
    /// Makes the tree hold a commit. Returns the submodules whose pinned commit the user does not have.
    pub fn fill(&self, contents: Contents<'_>) -> Result<Vec<String>> {
        let copies = copies(self.project)?;
        let mut rules: Vec<_> = LITTER.map(String::from).into();
        let is_named = |rule: &String| {
            let path = self.project.dir.from_repo(rule.trim_start_matches('/'));
            contents.slice.is_some_and(|slice| mentions(&slice.text, &path))
        };
        rules.extend(by_products(self.project).into_iter().filter(|rule| !is_named(rule)));
        rules.push(super::hooks::COPY.to_owned());
        rules.extend(copies.iter().map(|path| ignore_rule(path)));
        self.tree.exclude(&rules)?;
        let earlier = std::fs::read_to_string(self.note(COPIED)).unwrap_or_default();
        for path in earlier.lines().map(|path| self.tree.root.join(path)) {
            // Not through a link that an agent has put in the way.
            if path.parent().is_some_and(|folder| folder.canonicalize().is_ok_and(|real| real == folder)) {
                remove(&path)?;
            }
        }
        if earlier != copies.join("\n") {
            fs::write(self.note(COPIED), copies.join("\n"))?;
        }
        let missing = self.tree.check_out(contents.commit)?;
        self.tree.renew_scratch(contents.scratch)?;
        fs::create_dir_all(self.root())?;
        for path in &copies {
            self.copy_in(&self.project.repo.top.join(path), path)?;
        }
        Ok(missing)
    }

    /// Makes the tree hold a commit as any clone would.
    pub fn fill_plain(&self, commit: &CommitId, branch: &str) -> Result<Vec<String>> {
        let refs = self.project.repo.shared_refs()?;
        self.fill(Contents { commit, scratch: Scratch { branch, head: commit, refs: &refs }, slice: None })
    }

    /// Takes the tree's untracked files for what tools make, so that they are kept here and never taken for work.
    pub fn learn_by_products(&self) -> Result<()> {
        let new = self.tree.rules_for_untracked()?;
        if new.is_empty() {
            return Ok(());
        }
        self.tree.exclude_more(&new)?;
        let rules = [by_products(self.project), new].concat();
        Ok(fs::write(by_products_file(self.project), rules.join("\n"))?)
    }

    /// Copies a file or folder of the user's to a repository path in the tree.
    pub(super) fn copy_in(&self, source: &Path, path: &str) -> Result<()> {
        if source.is_dir() && !source.is_symlink() {
            let inner = |child: PathBuf| {
                self.copy_in(
                    &child,
                    &format!("{path}/{}", from_bytes(child.file_name().unwrap_or_default().as_encoded_bytes())),
                )
            };
            return home::children(source).into_iter().try_for_each(inner);
        }
        if source.is_file() {
            fs::copy(source, self.tree.place(path, b"")?)?;
        }
        Ok(())
    }
}

pub fn by_products_file(project: &Project) -> PathBuf {
    project.home.trees().join("by-products")
}

fn by_products(project: &Project) -> Vec<String> {
    std::fs::read_to_string(by_products_file(project)).unwrap_or_default().lines().map(str::to_owned).collect()
}

/// The repository paths of `copy`. Each must be ignored, or it would stand in for a file of the commit.
pub fn copies(project: &Project) -> Result<Vec<String>> {
    let check = |path: &String| {
        let refuse = |why: &str| Error::input(Code::Config, format!("planproof.toml: copy names {path}, which {why}"));
        let inside = project.dir.to_repo(path).filter(|path| !path.is_empty());
        let inside = inside
            .ok_or_else(|| refuse("is not inside the repository").hint("write its path from the project's root"))?;
        if project.repo.top.join(&inside).exists() && !project.repo.ignores(&inside)? {
            return Err(
                refuse("git does not ignore").hint("commit it and take it out of `copy`, or add it to .gitignore")
            );
        }
        Ok(inside)
    };
    project.config.copy.iter().map(check).collect()
}
