//! Submodules of a [`Tree`]. Each is a nested `Tree`, checked out from the user's clone of the submodule.

use planproof_model::CommitId;
use planproof_model::paths::on_disk;

use crate::{Author, Repo, Result, Scratch, Tree};

pub(crate) struct Submodule {
    path: String,
    /// The commit that the parent's index records for the submodule.
    pinned: CommitId,
    pub tree: Tree,
}

impl Tree {
    /// Checks out every submodule recursively. Returns the paths of those whose commit the user's clone lacks.
    pub(crate) fn check_out_submodules(&self) -> Result<Vec<String>> {
        let mut missing = Vec::new();
        for Submodule { path, pinned, tree: inner } in self.submodules()? {
            if inner.repo.resolve(pinned.as_str())?.is_none() {
                missing.push(path);
                continue;
            }
            missing.extend(inner.check_out(&pinned)?.into_iter().map(|nested| format!("{path}/{nested}")));
            inner.reset_scratch_repo(Scratch { branch: "pinned", head: &pinned, refs: &[] })?;
        }
        Ok(missing)
    }

    /// Commits the edits inside each submodule and stages that commit, so that the edits show in the parent's diff.
    pub(crate) fn stage_submodule_edits(&self) -> Result<()> {
        for Submodule { path, pinned, tree: inner } in self.submodules()? {
            let Some(pinned) = inner.repo.resolve(pinned.as_str())? else { continue };
            // New files without any modified file are more likely build output than an agent's work.
            if inner.dirty_files()?.modified.is_empty() {
                continue;
            }
            let tree = inner.snapshot(&[])?;
            if tree != pinned.tree {
                let commit = inner.repo.commit(&tree, &[&pinned.commit], "Unproven edits", Author::Planproof)?;
                inner.repo.set_internal_ref(&format!("refs/planproof/{}", tree.short()), &commit)?;
                self.git("update-index")
                    .args(["--cacheinfo", "160000", commit.as_str()])
                    .args([on_disk(&path)])
                    .run()?;
            }
        }
        Ok(())
    }

    /// Returns the submodules that the user has checked out. The others stay empty in this tree too.
    pub(crate) fn submodules(&self) -> Result<Vec<Submodule>> {
        let mut found = Vec::new();
        let entries = if self.root.join(".gitmodules").exists() || self.repo.has_gitlinks() {
            self.entries()?
        } else {
            Vec::new()
        };
        for (path, content) in entries {
            let pinned = content.strip_prefix("160000 ").and_then(|rest| rest.split(' ').next());
            let folder = on_disk(&path);
            if let Some(pinned) = pinned
                && self.repo.top.join(&folder).join(".git").exists()
            {
                let repo = Repo::discover(&self.repo.top.join(&folder))?;
                let inner = Self::open(repo, self.root.join(&folder), self.state.join("modules").join(&folder))?;
                found.push(Submodule { path, pinned: CommitId::new(pinned), tree: inner });
            }
        }
        Ok(found)
    }
}

impl Repo {
    /// A nested repository that was committed without `.gitmodules` is treated as a submodule too.
    fn has_gitlinks(&self) -> bool {
        let is_gitlink = |(_, entry): &(String, crate::Blob)| entry.kind() == crate::TreeEntryKind::Submodule;
        *self.has_gitlinks.get_or_init(|| self.index_entries().is_ok_and(|entries| entries.iter().any(is_gitlink)))
    }

    /// Like [`Self::read`], but also reads from the submodules that the user has checked out.
    pub fn read_through_submodules(&self, commit: &CommitId, path: &str, limit: usize) -> Result<Option<Vec<u8>>> {
        if let Some(bytes) = self.read(commit, path, limit)? {
            return Ok(Some(bytes));
        }
        for module in self.submodules(commit)?.iter().filter(|module| self.top.join(module).join(".git").exists()) {
            if let Some(inside) = path.strip_prefix(&format!("{module}/")) {
                let pinned = self.git("rev-parse").args([format!("{commit}:{module}")]).text().map(CommitId::new)?;
                return Self::discover(&self.top.join(module))?.read_through_submodules(&pinned, inside, limit);
            }
        }
        Ok(None)
    }
}
