//! Long-running git processes that serve many requests, because starting git costs more than most requests do.

use std::collections::HashMap;
use std::sync::{MutexGuard, PoisonError};

use planproof_exec::Helper;
use planproof_model::{CommitId, ObjectId, TreeId, TreeIsh, paths};

use crate::{Error, Repo, Result};

/// The processes and the cache that all clones of a [`Repo`] share.
#[derive(Debug, Default)]
pub(crate) struct Helpers {
    /// A thread removes a helper from this map while it uses it.
    idle: HashMap<HelperKind, IdleHelper>,
    /// A cache for `tree_of`, which every step of a run calls with the same ids.
    trees: HashMap<String, TreeId>,
}

#[derive(Debug)]
struct IdleHelper {
    /// The options that the process was started with. A request with other options needs a new process.
    options: Vec<String>,
    process: Helper,
}

const TREE_CACHE_SIZE: usize = 256;

/// The type of request that a helper process serves.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum HelperKind {
    Objects,
    Changes,
    Patches,
    Refs,
}

impl HelperKind {
    fn command(self) -> &'static str {
        match self {
            Self::Objects => "cat-file",
            Self::Changes | Self::Patches => "diff-tree",
            Self::Refs => "update-ref",
        }
    }
}

/// Marks the end of a diff. `diff-tree --stdin` echoes any line that is not an id, and then flushes.
///
/// No path and no line of a patch starts with a slash, so the marker is unambiguous.
const END_MARKER: &[u8] = b"/end\n";

pub(crate) struct DiffOutput {
    pub bytes: Vec<u8>,
    pub is_cut: bool,
}

pub(crate) struct Object {
    pub id: ObjectId,
    /// The type as git names it, such as `blob` or `tree`.
    pub kind: String,
    pub bytes: Vec<u8>,
}

impl Repo {
    /// Reads up to `limit` bytes of an object. Returns `None` if it does not exist.
    ///
    /// `name` is an id or a ref, with an optional suffix such as `:PATH`. It must not contain a line break.
    pub(crate) fn object(&self, name: &str, limit: usize) -> Result<Option<Object>> {
        let is_complete = |answer: &[u8]| {
            BatchReply::parse(answer).is_some_and(|reply| reply.size.is_none_or(|size| reply.body.len() > size))
        };
        let is_enough = |answer: &[u8]| {
            is_complete(answer) || BatchReply::parse(answer).is_some_and(|reply| reply.body.len() > limit)
        };
        let mut answer = self.ask(
            HelperKind::Objects,
            &["--batch"],
            &paths::to_bytes(&format!("{name}\n")),
            is_enough,
            is_complete,
        )?;
        let Some(BatchReply { size: Some(size), header, body }) = BatchReply::parse(&answer) else { return Ok(None) };
        let mut words = header.split(' ');
        let Some((id, kind)) = words.next().map(ObjectId::new).zip(words.next().map(str::to_owned)) else {
            return Ok(None);
        };
        // Trim the buffer in place, because a blob may be large.
        let start = answer.len() - body.len();
        answer.truncate(start + size.min(limit));
        answer.drain(..start);
        Ok(Some(Object { id, kind, bytes: answer }))
    }

    /// Returns the tree of a commit. A tree is returned unchanged.
    pub fn tree_of(&self, id: &impl TreeIsh) -> Result<TreeId> {
        let id = id.to_string();
        if let Some(tree) = self.helpers().trees.get(&id) {
            return Ok(tree.clone());
        }
        let missing =
            || Error::Failed { command: "cat-file".to_owned(), stderr: format!("the object {id} is missing") };
        let tree = TreeId::new(self.object(&format!("{id}^{{tree}}"), usize::MAX)?.ok_or_else(missing)?.id.as_str());
        let trees = &mut self.helpers().trees;
        if trees.len() >= TREE_CACHE_SIZE {
            trees.clear();
        }
        trees.insert(id, tree.clone());
        Ok(tree)
    }

    /// Returns up to `limit` bytes of the output of `diff-tree -r` with these options.
    pub(crate) fn diff_tree(
        &self,
        kind: HelperKind,
        options: &[&str],
        from: &impl TreeIsh,
        to: &impl TreeIsh,
        limit: usize,
    ) -> Result<DiffOutput> {
        let options = [&["--stdin", "-r", "--ignore-submodules=none"], options].concat();
        let trees = format!("{} {}\n", self.tree_of(from)?, self.tree_of(to)?);
        let record_end = if options.contains(&"-z") { b"\0" } else { b"\n" };
        let is_complete = |answer: &[u8]| {
            answer.strip_suffix(END_MARKER).is_some_and(|rest| rest.len() <= trees.len() || rest.ends_with(record_end))
        };
        let is_enough =
            |answer: &[u8]| is_complete(answer) || answer.len() > limit.saturating_add(trees.len() + END_MARKER.len());
        let answer = self.ask(kind, &options, &[trees.as_bytes(), END_MARKER].concat(), is_enough, is_complete)?;
        let unreadable =
            || Error::Failed { command: "diff-tree".to_owned(), stderr: format!("cannot read the trees {trees}") };
        let diff = if is_complete(&answer) { &answer[..answer.len() - END_MARKER.len()] } else { &answer };
        let diff = diff.strip_prefix(trees.as_bytes()).ok_or_else(unreadable)?;
        Ok(DiffOutput { bytes: diff[..diff.len().min(limit)].to_vec(), is_cut: diff.len() > limit })
    }

    /// Points one of planproof's own refs at a commit, which protects the commit from garbage collection.
    ///
    /// Do not use this for a branch: its reflog would show the time of the helper's first request.
    pub fn set_internal_ref(&self, name: &str, commit: &CommitId) -> Result<()> {
        let is_done = |answer: &[u8]| answer.ends_with(b"commit: ok\n");
        let request = format!("start\nupdate {name} {commit}\ncommit\n");
        self.ask(HelperKind::Refs, &["--stdin"], request.as_bytes(), is_done, is_done).map(drop)
    }

    fn helpers(&self) -> MutexGuard<'_, Helpers> {
        self.helpers.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Sends a request to the helper for `kind`, starting one if needed, and reads the answer until `is_enough` holds.
    ///
    /// The helper is reused only if `is_complete` holds too. Otherwise its unread output would corrupt the next answer.
    fn ask(
        &self,
        kind: HelperKind,
        options: &[&str],
        request: &[u8],
        is_enough: impl Fn(&[u8]) -> bool,
        is_complete: impl Fn(&[u8]) -> bool,
    ) -> Result<Vec<u8>> {
        let idle = self.helpers().idle.remove(&kind);
        let ask = |mut helper: Helper| {
            let answer = helper.ask(request, &is_enough)?;
            let answer = answer.map_err(|stderr| Error::Failed { command: kind.command().to_owned(), stderr })?;
            if is_complete(&answer) {
                let options = options.iter().map(|&option| option.to_owned()).collect();
                self.helpers().idle.insert(kind, IdleHelper { options, process: helper });
            }
            Ok(answer)
        };
        // With an index, git reads a file that it once found clean from disk, even if the file has changed since.
        let start = || {
            self.git(kind.command())
                .env("GIT_INDEX_FILE", self.common_dir.join("planproof/no-index"))
                .args(options)
                .spawn_helper()
        };
        // An idle helper may have died, because Ctrl-C reaches it too. If it fails, retry with a new one.
        if let Some(idle) = idle
            && idle.options == options
            && let Ok(answer) = ask(idle.process)
        {
            return Ok(answer);
        }
        ask(start()?)
    }
}

/// A reply of `cat-file --batch`: `ID KIND SIZE\nBODY\n`, or `NAME missing\n`.
struct BatchReply<'a> {
    /// `None` if the object is missing.
    size: Option<usize>,
    header: &'a str,
    /// The bytes received after the header so far.
    body: &'a [u8],
}

impl<'a> BatchReply<'a> {
    /// Returns `None` until the whole header has arrived.
    fn parse(answer: &'a [u8]) -> Option<Self> {
        let end = answer.iter().position(|byte| *byte == b'\n')?;
        let header = str::from_utf8(&answer[..end]).unwrap_or_default();
        let size = header.rsplit(' ').next().and_then(|size| size.parse().ok());
        Some(Self { size, header, body: &answer[end + 1..] })
    }
}

#[cfg(test)]
mod tests {
    use crate::Repo;

    #[test]
    fn truncated_missing_and_new_objects_do_not_corrupt_later_answers() {
        let (_folder, repo, head) = Repo::sample(&[("big", &"x".repeat(1 << 20))]);
        assert_eq!(repo.read(&head.commit, "big", 3).unwrap().unwrap(), b"xxx");
        assert_eq!(repo.read(&head.commit, "file 7", 9).unwrap(), None);
        assert_eq!(repo.read(&head.commit, "big", usize::MAX).unwrap().unwrap().len(), 1 << 20);
        assert!(repo.changes(&head.commit, &head.tree).unwrap().is_empty());

        let later = repo.with_file(&head.tree, "a/end\n", b"").unwrap();
        assert_eq!(repo.changes(&head.commit, &later).unwrap()[0].change.path, "a/end\n");
        assert_eq!(repo.read(&later, "a", 9).unwrap(), None);
        assert!(repo.changes(&head.commit, &planproof_model::CommitId::new("1".repeat(40))).is_err());
    }

    #[test]
    fn a_patch_matches_a_one_off_git_command_at_every_limit() {
        let (_folder, repo, head) = Repo::sample(&[("a", "/end\n"), ("b", "old\n")]);
        let files = [("a", "/end\n/end"), ("b", "new\n"), ("c\n/end\n", "\0")];
        let later =
            files.iter().fold(head.tree, |tree, (path, text)| repo.with_file(&tree, path, text.as_bytes()).unwrap());
        for omitted in [&[][..], &["b"], &[], &["a", "b", "c\n"]] {
            let once = repo.git("diff-tree").args(["-p", "-M", head.commit.as_str(), later.as_str(), "--"]);
            let whole = once.args(omitted.iter().map(|path| format!(":!{path}"))).bytes().unwrap();
            let omitted: Vec<_> = omitted.iter().map(|&path| path.to_owned()).collect();
            for limit in (whole.len().saturating_sub(7)..whole.len() + 2).chain([0, usize::MAX]) {
                let crate::Patch { text: patch, is_cut } = repo.patch(&head.commit, &later, &omitted, limit).unwrap();
                assert_eq!((patch.as_bytes(), is_cut), (&whole[..limit.min(whole.len())], limit < whole.len()));
            }
        }
    }

    #[test]
    fn a_truncated_patch_does_not_leak_into_the_next() {
        let (_folder, repo, head) = Repo::sample(&[("a", "")]);
        let later = repo.with_file(&head.tree, "a", "line\n".repeat(100_000).as_bytes()).unwrap();
        assert_eq!(
            repo.patch(&head.tree, &later, &[], 4).unwrap(),
            crate::Patch { text: "diff".to_owned(), is_cut: true }
        );
        assert_eq!(repo.patch(&later, &later, &[], 4).unwrap(), crate::Patch { text: String::new(), is_cut: false });
    }

    #[test]
    fn a_diff_ignores_later_edits_in_the_checkout() {
        let (folder, repo, head) = Repo::sample(&[("a", "old\n")]);
        let file = folder.path().join("a");
        // Git never treats a file as clean if it is as recent as the index.
        std::fs::File::open(&file).unwrap().set_modified(std::time::UNIX_EPOCH).unwrap();
        repo.git("config").args(["core.fsmonitor", "printf 'token\\0' #"]).run().unwrap();
        (0..2).for_each(|_| repo.git("status").env("GIT_OPTIONAL_LOCKS", "1").run().unwrap());
        let later = repo.with_file(&head.tree, "a", b"new\n").unwrap();
        let ask = || {
            let removed = repo.changes(&head.tree, &later).unwrap()[0].change.removed;
            (repo.patch(&head.tree, &later, &[], usize::MAX).unwrap().text.ends_with("\n-old\n+new\n"), removed)
        };
        assert_eq!(ask(), (true, 1));
        std::fs::write(file, "the user's\nown\n").unwrap();
        assert_eq!(ask(), (true, 1));
    }

    #[test]
    fn ref_updates_work_after_a_failure_and_after_garbage_collection() {
        let (_folder, repo, head) = Repo::sample(&[("a", "")]);
        let commit = |message| repo.commit(&head.tree, &[], message, crate::Author::Planproof).unwrap();
        repo.set_internal_ref("refs/planproof/a", &commit("First")).unwrap();
        repo.git("gc").run().unwrap();
        let (second, third) = (commit("Second"), commit("Third"));
        repo.set_internal_ref("refs/planproof/a", &second).unwrap();
        let refusal = repo.set_internal_ref("refs/planproof/a/b", &third).unwrap_err().to_string();
        assert!(refusal.starts_with("git update-ref failed: ") && refusal.contains("refs/planproof/a/b"), "{refusal}");
        repo.set_internal_ref("refs/planproof/c", &third).unwrap();
        let kept = [("refs/planproof/a".to_owned(), second), ("refs/planproof/c".to_owned(), third)];
        assert_eq!(repo.refs("refs/planproof/").unwrap(), kept.map(|(name, target)| crate::Ref { name, target }));
    }
}
