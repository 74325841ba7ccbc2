//! Reading and making commits, trees and blobs, without any checkout.

use planproof_model::Oid;

use crate::command::records;
use crate::{Repo, Result};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Author {
    /// The user's identity, and their signature if they sign.
    User,
    /// For attempts, which no branch will hold.
    Planproof,
}

#[derive(Clone, Debug)]
pub struct Merge {
    /// Holds conflict markers where there are conflicts.
    pub tree: Oid,
    pub conflicts: Vec<String>,
}

impl Repo {
    pub fn commit(&self, tree: &Oid, parents: &[&Oid], message: &str, author: Author) -> Result<Oid> {
        let mut git = self.git("commit-tree").args(parents.iter().flat_map(|parent| ["-p", parent.as_str()]));
        let other =
            if author == Author::Planproof { Some("planproof <planproof@localhost>") } else { self.author.as_deref() };
        if let Some((name, address)) = other.and_then(|other| other.trim_end_matches('>').split_once(" <")) {
            let has_committer = author == Author::User && self.identity().is_ok();
            for role in &["AUTHOR", "COMMITTER"][..if has_committer { 1 } else { 2 }] {
                git = git.env(&format!("GIT_{role}_NAME"), name).env(&format!("GIT_{role}_EMAIL"), address);
            }
        }
        let signing = if author == Author::User && self.signs_commits() { "-S" } else { "--no-gpg-sign" };
        let message = format!("{}\n", message.replace('\0', "").trim_end());
        git.args([signing, tree.as_str()]).input(message.as_bytes()).oid()
    }

    /// The commit's first parent.
    pub fn parent(&self, commit: &Oid) -> Result<Option<Oid>> {
        Ok(self.resolve(&format!("{commit}^"))?.map(|parent| parent.commit))
    }

    /// The subjects of the latest commits, merges left out.
    pub fn subjects(&self, commit: &Oid, count: usize) -> Result<Vec<String>> {
        let options = ["--no-merges", "--no-commit-header", "--format=%s", &format!("-{count}"), commit.as_str(), "--"];
        Ok(self.git("rev-list").args(options).text()?.lines().map(str::to_owned).collect())
    }

    /// A file's bytes in a commit or tree, up to `limit` of them. `None` if no such file is there.
    pub fn read(&self, tree: &Oid, path: &str, limit: usize) -> Result<Option<Vec<u8>>> {
        let object = self.object(&format!("{tree}:{path}"), limit)?;
        Ok(object.filter(|object| object.kind == "blob").map(|blob| blob.bytes))
    }

    /// Every path in a commit or tree.
    pub fn files(&self, tree: &Oid) -> Result<Vec<String>> {
        self.git("ls-tree").args(["-r", "-z", "--name-only", tree.as_str()]).records()
    }

    /// The paths of a commit's submodules.
    pub fn submodules(&self, commit: &Oid) -> Result<Vec<String>> {
        if !self.top.join(".gitmodules").exists() {
            return Ok(Vec::new());
        }
        let entries = self.git("ls-tree").args(["-r", "-d", "-z", commit.as_str()]).records()?;
        let paths = entries.iter().filter_map(|entry| entry.strip_prefix("160000 ")?.split_once('\t'));
        Ok(paths.map(|(_, path)| path.to_owned()).collect())
    }

    /// The tree with this file in it, stored as `git add` would store it.
    pub fn with_file(&self, tree: &Oid, path: &str, bytes: &[u8]) -> Result<Oid> {
        let folder = tempfile::tempdir_in(&self.common_dir)?;
        let git = |name| self.git(name).env("GIT_INDEX_FILE", folder.path().join("index"));
        let blob = self.git("hash-object").args(["-w", "--stdin", "--path", path]).input(bytes).oid()?;
        git("read-tree").args(["--no-sparse-checkout", tree.as_str()]).run()?;
        git("update-index").args(["--add", "--replace", "--cacheinfo", "100644", blob.as_str(), path]).run()?;
        git("write-tree").oid()
    }

    /// The tree of `base` with these paths as `source` has them, or lacks them.
    pub fn with_paths_from(&self, base: &Oid, source: &Oid, paths: &[String]) -> Result<Oid> {
        let folder = tempfile::tempdir_in(&self.common_dir)?;
        let git = |name| self.git(name).env("GIT_INDEX_FILE", folder.path().join("index"));
        git("read-tree").args(["--no-sparse-checkout", base.as_str()]).run()?;
        // Without paths, a reset would take them all.
        if !paths.is_empty() {
            git("reset")
                .args(["-q", "--no-refresh", source.as_str(), "--"])
                .args(paths.iter().map(|path| crate::command::literal(path)))
                .run()?;
        }
        git("write-tree").oid()
    }

    pub fn merge(&self, ours: &Oid, theirs: &Oid) -> Result<Merge> {
        let options = ["--write-tree", "--name-only", "--no-messages", "-z", ours.as_str(), theirs.as_str()];
        let output = self.git("merge-tree").args(options).output(&[0, 1], usize::MAX)?;
        let mut records = records(&output.stdout);
        let tree = records.next().map(Oid::new);
        let tree = tree.ok_or(crate::Error::Failed { command: "merge-tree".to_owned(), stderr: output.stderr })?;
        Ok(Merge { tree, conflicts: records.collect() })
    }
}
