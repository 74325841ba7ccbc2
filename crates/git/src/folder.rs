//! Putting right a folder in which anyone may have done anything.

use std::fs::Metadata;
use std::io::{self, Write};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::Path;

use fs_err as fs;

/// What a name in a folder is to stand for.
#[derive(Debug)]
pub(crate) enum Node {
    File(Vec<u8>),
    Folder(Vec<(&'static str, Node)>),
}

impl Node {
    /// Makes `path` this and nothing more. What is there is used again if it is plain and `owner`'s, since to make and
    /// delete files is far dearer than to read them.
    pub fn impose(&self, path: &Path, owner: u32) -> io::Result<()> {
        let found = path.symlink_metadata().ok().filter(|meta| meta.uid() == owner && self.can_reuse(meta));
        if found.is_none() {
            remove(path)?;
        }
        match self {
            Self::File(bytes) => {
                let is_right = found.is_some_and(|meta| meta.len() == bytes.len() as u64) && fs::read(path)? == *bytes;
                if is_right { Ok(()) } else { overwrite(path, bytes) }
            }
            Self::Folder(wanted) => {
                if found.is_none() {
                    fs::create_dir(path)?;
                }
                for entry in fs::read_dir(path)?.collect::<io::Result<Vec<_>>>()? {
                    if !wanted.iter().any(|(name, _)| entry.file_name() == *name) {
                        remove(&entry.path())?;
                    }
                }
                wanted.iter().try_for_each(|(name, node)| node.impose(&path.join(name), owner))
            }
        }
    }

    fn can_reuse(&self, meta: &Metadata) -> bool {
        match self {
            // Through a second name, our writing would change some other file.
            Self::File(_) => meta.is_file() && meta.nlink() == 1 && meta.mode() & 0o700 == 0o600,
            Self::Folder(_) => meta.is_dir() && meta.mode() & 0o700 == 0o700,
        }
    }
}

/// Does not empty the file first, which ext4 takes as a reason to send it to the disk at once.
fn overwrite(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let mut file = fs::OpenOptions::new().write(true).create(true).truncate(false).open(path)?;
    file.write_all(bytes)?;
    file.set_len(bytes.len() as u64)
}

/// Gives the owner all rights to this folder and to those beneath it. No link beneath it is followed.
pub(crate) fn make_writable(folder: &Path) -> io::Result<()> {
    let mode = fs::symlink_metadata(folder)?.mode();
    if mode & 0o700 != 0o700 {
        fs::set_permissions(folder, std::fs::Permissions::from_mode(mode | 0o700))?;
    }
    let entries = fs::read_dir(folder)?.flatten();
    entries
        .filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir()))
        .try_for_each(|entry| make_writable(&entry.path()))
}

/// Removes a file, a link or a folder, if it is there. Read-only folders, such as Go's module cache, go too.
pub fn remove(path: &Path) -> io::Result<()> {
    match path.symlink_metadata() {
        Ok(meta) if meta.is_dir() => {
            fs::remove_dir_all(path).or_else(|_| make_writable(path).and_then(|()| fs::remove_dir_all(path)))
        }
        Ok(_) => fs::remove_file(path),
        Err(_) => Ok(()),
    }
}

#[cfg(test)]
mod tests {
    use planproof_exec::Cmd;

    use super::*;

    fn sh(folder: &Path, script: &str) -> String {
        let output = Cmd::shell(script).cwd(folder).output(b"", usize::MAX).unwrap();
        assert!(output.status.success(), "{script}: {}", output.stderr);
        String::from_utf8(output.stdout).unwrap()
    }

    fn wanted() -> Node {
        let file = |text: &str| Node::File(text.into());
        Node::Folder(vec![("a", file("one\n")), ("in", Node::Folder(vec![("b", file("two\n"))]))])
    }

    #[test]
    fn whatever_was_done_to_a_folder_is_undone_and_nothing_outside_is_touched() {
        let deeds = [
            "echo eno > it/a",
            "echo longer than before > it/a; : > it/in/b",
            "touch it/c it/in/c; mkdir -p it/d/e; touch it/d/e/f; chmod 500 it/d/e",
            "rm -r it",
            "rm -r it; echo gitdir: elsewhere > it",
            "rm -r it; ln -s out it",
            "rm -r it/in; ln -s ../out it/in",
            "ln -sf ../out/b it/a",
            "ln -sf ../out/none it/a",
            "ln -f out/b it/a",
            "rm it/a; mkfifo it/a",
            "rm it/a; mkdir it/a; rm -r it/in; touch it/in",
            "chmod 0 it/a; chmod 700 it/in/b; chmod 0 it/in",
        ];
        let listing = "find it out | sort | xargs ls -ld | cut -c1-10; grep -r '' it out | sort";
        for deed in deeds {
            let top = tempfile::tempdir().unwrap();
            let (top, owner) = (top.path(), top.path().metadata().unwrap().uid());
            sh(top, "mkdir out; echo not ours > out/b");
            wanted().impose(&top.join("it"), owner).unwrap();
            let before = sh(top, listing);
            assert!(before.ends_with("it/a:one\nit/in/b:two\nout/b:not ours\n"), "{before}");
            sh(top, deed);
            wanted().impose(&top.join("it"), owner).unwrap();
            assert_eq!(sh(top, listing), before, "{deed}");
        }
    }

    #[test]
    fn a_file_that_is_right_is_left_alone_unless_it_is_another_users() {
        let top = tempfile::tempdir().unwrap();
        let (it, owner) = (top.path().join("it"), top.path().metadata().unwrap().uid());
        wanted().impose(&it, owner).unwrap();
        std::fs::File::open(it.join("a")).unwrap().set_modified(std::time::UNIX_EPOCH).unwrap();
        let is_kept_by = |owner| wanted().impose(&it, owner).map(|()| it.join("a").metadata().unwrap().mtime() == 0);
        assert_eq!([is_kept_by(owner).unwrap(), is_kept_by(owner + 1).unwrap()], [true, false]);
    }
}
