//! Asks git which files are stale, and which files a commit had.

use std::collections::{HashMap, HashSet};

use planproof_git::{Addition, Result};
use planproof_model::CommitId;

use crate::survey::Tree;
use crate::{Scan, Survey};

pub struct History<'s> {
    tree: &'s Tree<'s>,
    /// The files with a recent or uncommitted change. `None` if nothing can count as stale.
    fresh: Option<HashSet<String>>,
}

impl<'s> History<'s> {
    /// Reads the recent history of these files and folders. Problems are added to the scan's notes.
    pub fn of<'p>(survey: &'s Survey<'s>, paths: impl Iterator<Item = &'p str>, scan: &mut Scan) -> Self {
        let tree = &survey.tree;
        let paths: Vec<_> = paths.filter_map(|path| tree.project.to_repo(path)).collect();
        if paths.is_empty() {
            return Self { tree, fresh: None };
        }
        if tree.repo.common_dir.join("shallow").exists() {
            scan.notes
                .push("this clone is shallow, so files older than its first commit may not count as stale".to_owned());
        }
        let fresh = match tree.fresh_files(&paths) {
            Ok(fresh) => Some(fresh.iter().map(|path| tree.project.from_repo(path)).collect()),
            // A repository without commits has no history to read.
            Err(_) if tree.repo.resolve("HEAD").is_ok_and(|head| head.is_none()) => None,
            Err(error) => {
                scan.notes.push(format!("the history could not be read, so nothing counts as stale: {error}"));
                None
            }
        };
        Self { tree, fresh }
    }

    /// Returns whether a file among those that were asked about has no recent commit and no local changes.
    pub fn is_stale(&self, path: &str) -> bool {
        // Git's list of paths cannot hold a line break.
        !path.contains('\n') && self.fresh.as_ref().is_some_and(|fresh| !fresh.contains(path))
    }

    /// Returns the commit that added each of these files.
    pub fn additions<'p>(&self, paths: impl Iterator<Item = &'p str>) -> HashMap<String, Addition> {
        let Tree { repo, project, .. } = self.tree;
        let paths: Vec<_> = paths.filter_map(|path| project.to_repo(path)).collect();
        let found = repo.additions(self.tree.revision(), &paths).unwrap_or_default();
        found.into_iter().map(|(path, addition)| (project.from_repo(&path), addition)).collect()
    }

    /// Returns those of the files that the commit has.
    pub fn files_in<'p>(&self, commit: &CommitId, paths: impl Iterator<Item = &'p str>) -> HashSet<String> {
        let Tree { repo, project, .. } = self.tree;
        let paths: Vec<_> = paths.filter_map(|path| project.to_repo(path)).collect();
        repo.files_among(commit, &paths).unwrap_or_default().iter().map(|path| project.from_repo(path)).collect()
    }
}

impl Tree<'_> {
    fn revision(&self) -> &str {
        self.commit.as_ref().map_or("HEAD", CommitId::as_str)
    }

    fn fresh_files(&self, paths: &[String]) -> Result<Vec<String>> {
        let mut fresh = self.repo.changed_since(self.revision(), self.stale_before.as_second(), paths)?;
        if self.commit.is_none() {
            fresh.extend(self.repo.uncommitted_among(paths)?);
        }
        Ok(fresh)
    }
}
