//! Git processes that stay to take one request after another, since starting git costs more than most requests do.

use std::collections::HashMap;
use std::sync::{MutexGuard, PoisonError};

use planproof_exec::Helper;
use planproof_model::{CommitId, ObjectId, TreeId, TreeIsh, paths};

use crate::{Error, Repo, Result};

#[derive(Debug, Default)]
pub(crate) struct Helpers {
    /// Each with the options that it was started with. A thread that asks takes one for itself.
    idle: HashMap<Job, (Vec<String>, Helper)>,
    /// The latest answers of `tree_of`, which every step asks again.
    trees: HashMap<String, TreeId>,
}

const TREES_REMEMBERED: usize = 256;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Job {
    Objects,
    Changes,
    Patches,
    Refs,
}

impl Job {
    fn command(self) -> &'static str {
        match self {
            Self::Objects => "cat-file",
            Self::Changes | Self::Patches => "diff-tree",
            Self::Refs => "update-ref",
        }
    }
}

/// `diff-tree --stdin` repeats a line that is no id, and flushes. No path and no line of a patch starts with a slash.
const END: &[u8] = b"/end\n";

pub(crate) struct DiffOutput {
    pub bytes: Vec<u8>,
    pub is_cut: bool,
}

pub(crate) struct Object {
    pub id: ObjectId,
    pub kind: String,
    pub bytes: Vec<u8>,
}

impl Repo {
    /// The object that an id, or an id with a suffix such as `:PATH`, names. Up to `limit` of its bytes are read.
    /// The name must fit on a line.
    pub(crate) fn object(&self, name: &str, limit: usize) -> Result<Option<Object>> {
        let is_whole =
            |answer: &[u8]| split(answer).is_some_and(|(size, _, body)| size.is_none_or(|size| body.len() > size));
        let is_enough = |answer: &[u8]| is_whole(answer) || split(answer).is_some_and(|(.., body)| body.len() > limit);
        let mut answer =
            self.ask(Job::Objects, &["--batch"], &paths::to_bytes(&format!("{name}\n")), is_enough, is_whole)?;
        let Some((Some(size), header, body)) = split(&answer) else { return Ok(None) };
        let mut words = header.split(' ');
        let Some((id, kind)) = words.next().map(ObjectId::new).zip(words.next().map(str::to_owned)) else {
            return Ok(None);
        };
        // In place, since a blob may be large.
        let start = answer.len() - body.len();
        answer.truncate(start + size.min(limit));
        answer.drain(..start);
        Ok(Some(Object { id, kind, bytes: answer }))
    }

    /// The tree of a commit, or a tree itself.
    pub fn tree_of(&self, id: &impl TreeIsh) -> Result<TreeId> {
        let id = id.to_string();
        if let Some(tree) = self.helpers().trees.get(&id) {
            return Ok(tree.clone());
        }
        let lost = || Error::Failed { command: "cat-file".to_owned(), stderr: format!("the object {id} is missing") };
        let tree = TreeId::new(self.object(&format!("{id}^{{tree}}"), usize::MAX)?.ok_or_else(lost)?.id.as_str());
        let trees = &mut self.helpers().trees;
        if trees.len() >= TREES_REMEMBERED {
            trees.clear();
        }
        trees.insert(id, tree.clone());
        Ok(tree)
    }

    /// What `diff-tree -r` prints with these options, up to `limit` bytes, and whether there was more.
    pub(crate) fn difference(
        &self,
        job: Job,
        options: &[&str],
        from: &impl TreeIsh,
        to: &impl TreeIsh,
        limit: usize,
    ) -> Result<DiffOutput> {
        let options = [&["--stdin", "-r", "--ignore-submodules=none"], options].concat();
        let trees = format!("{} {}\n", self.tree_of(from)?, self.tree_of(to)?);
        let record_end = if options.contains(&"-z") { b"\0" } else { b"\n" };
        let is_whole = |answer: &[u8]| {
            answer.strip_suffix(END).is_some_and(|rest| rest.len() <= trees.len() || rest.ends_with(record_end))
        };
        let is_enough =
            |answer: &[u8]| is_whole(answer) || answer.len() > limit.saturating_add(trees.len() + END.len());
        let answer = self.ask(job, &options, &[trees.as_bytes(), END].concat(), is_enough, is_whole)?;
        let unread = || Error::Failed { command: "diff-tree".to_owned(), stderr: format!("it cannot read {trees}") };
        let said = if is_whole(&answer) { &answer[..answer.len() - END.len()] } else { &answer };
        let said = said.strip_prefix(trees.as_bytes()).ok_or_else(unread)?;
        Ok(DiffOutput { bytes: said[..said.len().min(limit)].to_vec(), is_cut: said.len() > limit })
    }

    /// Points a ref of our own at a commit. Not for a branch, whose reflog would show the time of the first request.
    pub fn keep(&self, name: &str, commit: &CommitId) -> Result<()> {
        let is_done = |answer: &[u8]| answer.ends_with(b"commit: ok\n");
        let request = format!("start\nupdate {name} {commit}\ncommit\n");
        self.ask(Job::Refs, &["--stdin"], request.as_bytes(), is_done, is_done).map(drop)
    }

    fn helpers(&self) -> MutexGuard<'_, Helpers> {
        self.helpers.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// A helper that has not said all is not asked again.
    fn ask(
        &self,
        job: Job,
        options: &[&str],
        request: &[u8],
        is_enough: impl Fn(&[u8]) -> bool,
        is_whole: impl Fn(&[u8]) -> bool,
    ) -> Result<Vec<u8>> {
        let known = self.helpers().idle.remove(&job);
        let ask = |mut helper: Helper| {
            let answer = helper.ask(request, &is_enough)?;
            let answer = answer.map_err(|stderr| Error::Failed { command: job.command().to_owned(), stderr })?;
            if is_whole(&answer) {
                self.helpers().idle.insert(job, (options.iter().map(|&option| option.to_owned()).collect(), helper));
            }
            Ok(answer)
        };
        // Given an index, git reads a file that it once found clean in place of its object, whatever is in it by now.
        let start = || {
            self.git(job.command())
                .env("GIT_INDEX_FILE", self.common_dir.join("planproof/no-index"))
                .args(options)
                .spawn_helper()
        };
        // One that has waited may be gone, since Ctrl-C reaches it too.
        known
            .filter(|(own, _)| own == options)
            .and_then(|(_, helper)| ask(helper).ok())
            .map_or_else(|| ask(start()?), Ok)
    }
}

/// The size, header and body of "ID KIND SIZE\nBODY\n". "NAME missing\n" has no size.
fn split(answer: &[u8]) -> Option<(Option<usize>, &str, &[u8])> {
    let end = answer.iter().position(|byte| *byte == b'\n')?;
    let header = str::from_utf8(&answer[..end]).unwrap_or_default();
    Some((header.rsplit(' ').next().and_then(|size| size.parse().ok()), header, &answer[end + 1..]))
}

#[cfg(test)]
mod tests {
    use crate::Repo;

    #[test]
    fn answers_stay_apart_through_cut_missing_and_new_objects() {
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
    fn a_patch_is_what_git_prints_when_asked_once_at_every_limit() {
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
    fn a_patch_that_is_cut_early_leaves_nothing_for_the_next() {
        let (_folder, repo, head) = Repo::sample(&[("a", "")]);
        let later = repo.with_file(&head.tree, "a", "line\n".repeat(100_000).as_bytes()).unwrap();
        assert_eq!(
            repo.patch(&head.tree, &later, &[], 4).unwrap(),
            crate::Patch { text: "diff".to_owned(), is_cut: true }
        );
        assert_eq!(repo.patch(&later, &later, &[], 4).unwrap(), crate::Patch { text: String::new(), is_cut: false });
    }

    #[test]
    fn a_difference_never_shows_what_the_user_has_edited_since_the_first() {
        let (folder, repo, head) = Repo::sample(&[("a", "old\n")]);
        let file = folder.path().join("a");
        // A file as young as the index is never taken for clean.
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
    fn refs_are_kept_through_a_refusal_and_a_collection_of_garbage() {
        let (_folder, repo, head) = Repo::sample(&[("a", "")]);
        let commit = |message| repo.commit(&head.tree, &[], message, crate::Author::Planproof).unwrap();
        repo.keep("refs/planproof/a", &commit("First")).unwrap();
        repo.git("gc").run().unwrap();
        let (second, third) = (commit("Second"), commit("Third"));
        repo.keep("refs/planproof/a", &second).unwrap();
        let refusal = repo.keep("refs/planproof/a/b", &third).unwrap_err().to_string();
        assert!(refusal.starts_with("git update-ref failed: ") && refusal.contains("refs/planproof/a/b"), "{refusal}");
        repo.keep("refs/planproof/c", &third).unwrap();
        let kept = [("refs/planproof/a".to_owned(), second), ("refs/planproof/c".to_owned(), third)];
        assert_eq!(repo.refs("refs/planproof/").unwrap(), kept.map(|(name, target)| crate::Ref { name, target }));
    }
}
