//! Recovers the edits that an interrupted agent had stashed in its scratch repository.
//!
//! Only objects are read from there. Git never runs with that repository's configuration.

use std::io::Read;

use planproof_model::{CommitId, TreeId};

use crate::{Author, Result, Tree};

const LOG_LIMIT: u64 = 64 << 10;

impl Tree {
    /// Returns `tree` with the scratch repository's stashes applied, oldest first.
    ///
    /// A file that conflicts stays as it is. The agent has edited it since, most likely after applying the stash.
    ///
    /// `head` is the commit that the scratch repository started from. The agent may have added commits to it.
    pub fn with_stashes(&self, mut tree: TreeId, head: &CommitId) -> Result<TreeId> {
        let repo = &self.repo;
        for stash in self.stashes() {
            self.git("pack-objects")
                .env("GIT_ALTERNATE_OBJECT_DIRECTORIES", self.root.join(".git/objects"))
                .args(["-q", "--revs"])
                .args([repo.common_dir.join("objects/pack/pack")])
                .input(format!("{stash}\n^{head}\n").as_bytes())
                .run()?;
            let Some(base) = repo.parent(&stash)? else { continue };
            let ours = repo.commit(&tree, &[&base], "Stash", Author::Planproof)?;
            let theirs = repo.commit(&repo.tree_of(&stash)?, &[&base], "Stash", Author::Planproof)?;
            let merge = repo.merge(&ours, &theirs)?;
            tree = repo.with_paths_from(&merge.tree, &ours, &merge.conflicts)?;
            if let Some(untracked) = repo.resolve(&format!("{stash}^3"))? {
                let mut paths = repo.files(&untracked.commit)?;
                let present: std::collections::HashSet<_> = repo.files(&tree)?.into_iter().collect();
                paths.retain(|path| !present.contains(path));
                tree = repo.with_paths_from(&tree, &untracked.commit, &paths)?;
            }
        }
        Ok(tree)
    }

    /// Returns the ids in the stash's reflog, whose lines start with `OLD NEW`.
    fn stashes(&self) -> Vec<CommitId> {
        let path = self.root.join(".git/logs/refs/stash");
        let mut log = Vec::new();
        if path.symlink_metadata().is_ok_and(|meta| meta.is_file()) {
            let _ = std::fs::File::open(path).and_then(|file| file.take(LOG_LIMIT).read_to_end(&mut log));
        }
        let log = String::from_utf8_lossy(&log);
        let ids = log.lines().filter_map(|line| line.split(' ').nth(1));
        ids.filter(|id| id.len() >= 40 && id.bytes().all(|byte| byte.is_ascii_hexdigit())).map(CommitId::new).collect()
    }
}
