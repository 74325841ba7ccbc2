//! Git processes that stay to answer questions about objects, which never change.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError};

use planproof_exec::Helper;
use planproof_model::Oid;

use crate::{Error, Repo, Result};

/// Those that are idle, by their command. Each thread that asks takes one for itself.
pub(crate) type Readers = Arc<Mutex<HashMap<&'static str, Helper>>>;

/// `diff-tree --stdin` repeats a line that is no id, and flushes. No path can be this, since it starts with a slash.
const END: &[u8] = b"/end\n";

pub(crate) struct Object {
    pub id: Oid,
    pub kind: String,
    pub bytes: Vec<u8>,
}

impl Repo {
    /// The object that an id, or an id with a suffix such as `:PATH`, names. Up to `limit` of its bytes are read.
    pub(crate) fn object(&self, name: &str, limit: usize) -> Result<Option<Object>> {
        if name.contains(['\n', '\0']) {
            return Ok(None);
        }
        let is_whole =
            |answer: &[u8]| split(answer).is_some_and(|(size, _, body)| size.is_none_or(|size| body.len() > size));
        let is_enough = |answer: &[u8]| is_whole(answer) || split(answer).is_some_and(|(.., body)| body.len() > limit);
        let answer = self.ask("cat-file", &["--batch"], format!("{name}\n").as_bytes(), is_enough, is_whole)?;
        Ok(split(&answer).and_then(|(size, header, body)| {
            let mut words = header.split(' ');
            let bytes = body.get(..size?.min(limit))?.to_vec();
            Some(Object { id: Oid::new(words.next()?), kind: words.next()?.to_owned(), bytes })
        }))
    }

    /// The tree of a commit, or a tree itself.
    pub fn tree_of(&self, id: &Oid) -> Result<Oid> {
        let lost = || Error::Failed { command: "cat-file".to_owned(), stderr: format!("the object {id} is missing") };
        Ok(self.object(&format!("{id}^{{tree}}"), usize::MAX)?.ok_or_else(lost)?.id)
    }

    /// The output of `diff-tree --raw --numstat -z`.
    pub(crate) fn raw_difference(&self, from: &Oid, to: &Oid) -> Result<Vec<u8>> {
        let options = ["--stdin", "-r", "--ignore-submodules=none", "--raw", "--numstat", "-z", "--no-renames"];
        let trees = format!("{} {}\n", self.tree_of(from)?, self.tree_of(to)?);
        let is_whole = |answer: &[u8]| {
            answer.strip_suffix(END).is_some_and(|rest| rest.len() <= trees.len() || rest.ends_with(b"\0"))
        };
        let answer = self.ask("diff-tree", &options, &[trees.as_bytes(), END].concat(), is_whole, is_whole)?;
        let unread = || Error::Failed { command: "diff-tree".to_owned(), stderr: format!("it cannot read {trees}") };
        Ok(answer.strip_prefix(trees.as_bytes()).and_then(|rest| rest.strip_suffix(END)).ok_or_else(unread)?.to_vec())
    }

    /// A reader that has not said all is not asked again.
    fn ask(
        &self,
        command: &'static str,
        options: &[&str],
        question: &[u8],
        is_enough: impl Fn(&[u8]) -> bool,
        is_whole: impl Fn(&[u8]) -> bool,
    ) -> Result<Vec<u8>> {
        let idle = || self.readers.lock().unwrap_or_else(PoisonError::into_inner);
        let known = idle().remove(command);
        let ask = |mut reader: Helper| {
            let answer = reader.ask(question, &is_enough)?;
            let answer = answer.map_err(|stderr| Error::Failed { command: command.to_owned(), stderr })?;
            if is_whole(&answer) {
                idle().insert(command, reader);
            }
            Ok(answer)
        };
        // One that has waited may be gone, since Ctrl-C reaches it too.
        known
            .and_then(|reader| ask(reader).ok())
            .map_or_else(|| ask(self.git(command).args(options).keep_running()?), Ok)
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
        let folder = tempfile::tempdir().unwrap();
        std::fs::write(folder.path().join("big"), "x".repeat(1 << 20)).unwrap();
        let settings = [("user.name", "T"), ("user.email", "t@example.invalid"), ("commit.gpgsign", "false")];
        let repo = Repo::create(folder.path(), &settings, "Start").unwrap();
        let head = repo.resolve("HEAD").unwrap().unwrap();
        assert_eq!(repo.read(&head.commit, "big", 3).unwrap().unwrap(), b"xxx");
        assert_eq!(repo.read(&head.commit, "file 7", 9).unwrap(), None);
        assert_eq!(repo.read(&head.commit, "big", usize::MAX).unwrap().unwrap().len(), 1 << 20);
        assert!(repo.changes(&head.commit, &head.tree).unwrap().is_empty());

        let later = repo.with_file(&head.tree, "a/end\n", b"").unwrap();
        assert_eq!(repo.changes(&head.commit, &later).unwrap()[0].change.path, "a/end\n");
        assert_eq!(repo.read(&later, "a", 9).unwrap(), None);
        assert!(repo.changes(&head.commit, &planproof_model::Oid::new("1".repeat(40))).is_err());
    }
}
