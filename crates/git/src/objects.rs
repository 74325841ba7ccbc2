//! Reading and creating commits, trees and blobs without a checkout.

use std::io::Read;

use planproof_model::{CommitId, ObjectId, TreeId, TreeIsh, paths};

use crate::command::{literal_pathspec, path_records};
use crate::{Blob, Error, Repo, Result, TreeEntryKind};

/// The identity that a new commit gets.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Author {
    /// The user's identity. The commit is signed if `commit.gpgsign` is set.
    User,
    /// Planproof's own identity, for commits such as attempts that never reach a branch.
    Planproof,
}

/// The result of [`Repo::merge`].
#[derive(Clone, Debug)]
pub struct Merge {
    /// The merged files, with conflict markers in the paths listed in `conflicts`.
    pub tree: TreeId,
    pub conflicts: Vec<String>,
}

impl Repo {
    /// Creates a commit object. No ref moves and no hook runs.
    pub fn commit(&self, tree: &TreeId, parents: &[&CommitId], message: &str, author: Author) -> Result<CommitId> {
        let mut git = self.git("commit-tree").args(parents.iter().flat_map(|parent| ["-p", parent.as_str()]));
        let identity = match author {
            Author::Planproof => Some("planproof <planproof@localhost>"),
            Author::User => self.author.as_deref(),
        };
        if let Some((name, address)) = identity.and_then(|identity| identity.trim_end_matches('>').split_once(" <")) {
            let has_committer = author == Author::User && self.identity().is_ok();
            let roles: &[&str] = if has_committer { &["AUTHOR"] } else { &["AUTHOR", "COMMITTER"] };
            for role in roles {
                git = git.env(&format!("GIT_{role}_NAME"), name).env(&format!("GIT_{role}_EMAIL"), address);
            }
        }
        let signing = if author == Author::User && self.signs_commits() { "-S" } else { "--no-gpg-sign" };
        let message = format!("{}\n", message.replace('\0', "").trim_end());
        git.args([signing, tree.as_str()]).input(message.as_bytes()).text().map(CommitId::new)
    }

    /// Returns the commit's first parent.
    pub fn parent(&self, commit: &CommitId) -> Result<Option<CommitId>> {
        Ok(self.resolve(&format!("{commit}^"))?.map(|parent| parent.commit))
    }

    /// Returns the subjects of the latest `count` commits, without merges.
    pub fn subjects(&self, commit: &CommitId, count: usize) -> Result<Vec<String>> {
        let options = ["--no-merges", "--no-commit-header", "--format=%s", &format!("-{count}"), commit.as_str(), "--"];
        Ok(self.git("rev-list").args(options).text()?.lines().map(str::to_owned).collect())
    }

    /// Reads up to `limit` bytes of a file in a commit or tree. Returns `None` if there is no such file.
    pub fn read(&self, tree: &impl TreeIsh, path: &str, limit: usize) -> Result<Option<Vec<u8>>> {
        if path.contains('\0') {
            return Ok(None);
        }
        // `cat-file` reads one name per line, so such a path must be resolved to an id first.
        if path.contains(['\n', '\r']) {
            let found = self.entry(tree, path)?.filter(|blob| blob.kind() != TreeEntryKind::Submodule);
            return found.map(|blob| self.blob(&blob.id, limit)).transpose();
        }
        let object = self.object(&format!("{tree}:{path}"), limit)?;
        Ok(object.filter(|object| object.kind == "blob").map(|blob| blob.bytes))
    }

    /// Reads up to `limit` bytes of a blob. Fails if the blob does not exist.
    pub fn blob(&self, id: &ObjectId, limit: usize) -> Result<Vec<u8>> {
        let missing =
            || Error::Failed { command: "cat-file".to_owned(), stderr: format!("the object {id} is missing") };
        Ok(self.object(id.as_str(), limit)?.ok_or_else(missing)?.bytes)
    }

    /// Reads up to `limit` bytes of the local content for a Git LFS pointer. Returns `None` if `pointer` is not one.
    pub fn read_lfs_content(&self, pointer: &[u8], limit: usize) -> Option<std::io::Result<Vec<u8>>> {
        let fields = str::from_utf8(pointer.strip_prefix(b"version https://git-lfs.github.com/spec/v1\n")?).ok()?;
        let [id, size] = fields.lines().collect::<Vec<_>>()[..] else { return None };
        size.strip_prefix("size ")?.parse::<u64>().ok()?;
        let id = id
            .strip_prefix("oid sha256:")
            .filter(|id| id.len() == 64 && id.bytes().all(|byte| byte.is_ascii_hexdigit()))?;
        let storage = self.common_dir.join(self.config("lfs.storage").unwrap_or("lfs"));
        let file = std::fs::File::open(storage.join(format!("objects/{}/{}/{id}", &id[..2], &id[2..4])));
        let mut bytes = Vec::new();
        Some(file.and_then(|file| file.take(limit as u64).read_to_end(&mut bytes)).map(|_| bytes))
    }

    /// Returns whether the repository has this commit and its tree.
    pub fn has_commit(&self, commit: &CommitId) -> Result<bool> {
        Ok(self.object(&format!("{commit}^{{tree}}"), usize::MAX)?.is_some())
    }

    /// Returns the file, symlink or submodule at this path of a commit or tree.
    pub fn entry(&self, tree: &impl TreeIsh, path: &str) -> Result<Option<Blob>> {
        let records =
            self.git("ls-tree").args(["-z", &tree.to_string(), "--"]).args([literal_pathspec(path)]).paths()?;
        let words: Vec<_> = records.first().map(|record| record.split([' ', '\t']).collect()).unwrap_or_default();
        Ok(match words[..] {
            [mode, kind, id, ..] if kind != "tree" => Blob::parse(mode, id),
            _ => None,
        })
    }

    /// Returns the texts that occur in any file of the commit. A text must not contain a line break.
    pub fn texts_in<'a>(&self, commit: &CommitId, texts: &[&'a str]) -> Result<Vec<&'a str>> {
        if texts.is_empty() {
            return Ok(Vec::new());
        }
        // The texts may be secrets, so they go on stdin, where other processes cannot read them.
        let options =
            ["--fixed-strings", "--only-matching", "--text", "--no-color", "-h", "-f", "-", commit.as_str(), "--"];
        let input = texts.join("\n");
        let found = self.git("grep").args(options).input(input.as_bytes()).output(&[0, 1], usize::MAX)?.stdout;
        let found = String::from_utf8_lossy(&found);
        Ok(texts.iter().copied().filter(|text| found.contains(text)).collect())
    }

    /// Returns the commit's text files that contain any of the texts. A text must not contain a line break.
    pub fn files_containing(&self, commit: &CommitId, texts: &[&str]) -> Result<Vec<String>> {
        // An empty pattern would match every file.
        let texts: Vec<_> = texts.iter().copied().filter(|text| !text.is_empty()).collect();
        if texts.is_empty() {
            return Ok(Vec::new());
        }
        let options = ["--fixed-strings", "--files-with-matches", "-I", "-z", "--no-color", "--no-recurse-submodules"];
        let input = texts.join("\n");
        let git = self.git("grep").args(options).args(["-f", "-", commit.as_str(), "--"]);
        let found = git.input(input.as_bytes()).output(&[0, 1], usize::MAX)?.stdout;
        let prefix = format!("{commit}:");
        Ok(path_records(&found).filter_map(|record| record.strip_prefix(&prefix).map(str::to_owned)).collect())
    }

    /// Returns every file's path in a commit or tree.
    pub fn files(&self, tree: &impl TreeIsh) -> Result<Vec<String>> {
        self.git("ls-tree").args(["-r", "-z", "--name-only", &tree.to_string()]).paths()
    }

    /// Returns the paths of a commit's submodules, or none if the checkout has no `.gitmodules`.
    pub fn submodules(&self, commit: &CommitId) -> Result<Vec<String>> {
        if !self.top.join(".gitmodules").exists() {
            return Ok(Vec::new());
        }
        let entries = self.git("ls-tree").args(["-r", "-d", "-z", commit.as_str()]).paths()?;
        let paths = entries.iter().filter_map(|entry| entry.strip_prefix("160000 ")?.split_once('\t'));
        Ok(paths.map(|(_, path)| path.to_owned()).collect())
    }

    /// Returns a copy of `tree` with this file, stored as `git add` would store it. An existing file keeps its mode.
    pub fn with_file(&self, tree: &impl TreeIsh, path: &str, bytes: &[u8]) -> Result<TreeId> {
        let folder = tempfile::tempdir_in(&self.common_dir)?;
        let git = |name| self.git(name).env("GIT_INDEX_FILE", folder.path().join("index"));
        let name = paths::on_disk(path);
        let blob = self.git("hash-object").args(["-w", "--stdin", "--path"]).args([&name]).input(bytes).text()?;
        let old = self.entry(tree, path)?.filter(|old| old.kind() == TreeEntryKind::File);
        let mode = old.as_ref().map_or("100644", |old| &old.mode);
        git("read-tree").args(["--no-sparse-checkout", &tree.to_string()]).run()?;
        git("update-index").args(["--add", "--replace", "--cacheinfo", mode, blob.as_str()]).args([name]).run()?;
        git("write-tree").text().map(TreeId::new)
    }

    /// Returns a copy of `base` with these paths taken from `source`. A path that `source` lacks is removed.
    pub fn with_paths_from(&self, base: &impl TreeIsh, source: &CommitId, paths: &[String]) -> Result<TreeId> {
        let folder = tempfile::tempdir_in(&self.common_dir)?;
        let git = |name| self.git(name).env("GIT_INDEX_FILE", folder.path().join("index"));
        git("read-tree").args(["--no-sparse-checkout", &base.to_string()]).run()?;
        // Without paths, `git reset` would reset every path.
        if !paths.is_empty() {
            git("reset")
                .args(["-q", "--no-refresh", source.as_str(), "--"])
                .args(paths.iter().map(|path| literal_pathspec(path)))
                .run()?;
        }
        git("write-tree").text().map(TreeId::new)
    }

    /// Applies the change of one commit to `onto`, as a cherry-pick would.
    ///
    /// Git's own choice of a merge base could bring along the changes of the commit's ancestors.
    pub fn move_onto(&self, onto: &CommitId, commit: &CommitId) -> Result<Merge> {
        match self.parent(commit)? {
            // Before git 2.40, the base can be named only by making it the parent of both sides.
            Some(base) if base != *onto => {
                self.merge(&self.commit(&self.tree_of(onto)?, &[&base], "Move", Author::Planproof)?, commit)
            }
            _ => self.merge(onto, commit),
        }
    }

    /// Merges two commits into a tree object, without touching any checkout or ref.
    pub fn merge(&self, ours: &CommitId, theirs: &CommitId) -> Result<Merge> {
        let options = ["--write-tree", "--name-only", "--no-messages", "-z", ours.as_str(), theirs.as_str()];
        let output = self.git("merge-tree").args(options).output(&[0, 1], usize::MAX)?;
        let mut records = path_records(&output.stdout);
        let tree = records.next().map(TreeId::new);
        let tree = tree.ok_or(Error::Failed { command: "merge-tree".to_owned(), stderr: output.stderr })?;
        Ok(Merge { tree, conflicts: records.collect() })
    }
}
