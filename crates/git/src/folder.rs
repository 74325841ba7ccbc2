//! Resetting and removing folders whose content is untrusted.

use std::fs::Metadata;
use std::io::{self, Write};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::Path;

use fs_err as fs;

/// The wanted content of a file or folder.
#[derive(Debug)]
pub(crate) enum Node {
    File(Vec<u8>),
    Folder(Vec<(&'static str, Node)>),
}

impl Node {
    /// Makes `path` match this node exactly, and removes everything else under it.
    ///
    /// Regular files and folders that belong to the user id `owner` are reused, because creating and deleting files is
    /// much slower than reading them.
    pub(crate) fn sync_to(&self, path: &Path, owner: u32) -> io::Result<()> {
        let found = path.symlink_metadata().ok().filter(|meta| meta.uid() == owner && self.can_reuse(meta));
        if found.is_none() {
            remove(path)?;
        }
        match self {
            Self::File(bytes) => {
                let is_identical =
                    found.is_some_and(|meta| meta.len() == bytes.len() as u64) && fs::read(path)? == *bytes;
                if is_identical { Ok(()) } else { overwrite(path, bytes) }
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
                wanted.iter().try_for_each(|(name, node)| node.sync_to(&path.join(name), owner))
            }
        }
    }

    fn can_reuse(&self, meta: &Metadata) -> bool {
        match self {
            // Writing to a hard link would change another file too.
            Self::File(_) => meta.is_file() && meta.nlink() == 1 && meta.mode() & 0o700 == 0o600,
            Self::Folder(_) => meta.is_dir() && meta.mode() & 0o700 == 0o700,
        }
    }
}

/// Writes a file without truncating it first, because truncation makes ext4 flush the file to disk at once.
fn overwrite(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let mut file = fs::OpenOptions::new().write(true).create(true).truncate(false).open(path)?;
    file.write_all(bytes)?;
    file.set_len(bytes.len() as u64)
}

/// Gives the owner full permissions on this folder and its subfolders. Symlinks inside it are not followed.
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

/// Removes a file, symlink or folder if it exists. Read-only folders, such as Go's module cache, are removed too.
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
    fn any_change_to_a_folder_is_undone_and_nothing_outside_is_touched() {
        let changes = [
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
        for change in changes {
            let top = tempfile::tempdir().unwrap();
            let (top, owner) = (top.path(), top.path().metadata().unwrap().uid());
            sh(top, "mkdir out; echo not ours > out/b");
            wanted().sync_to(&top.join("it"), owner).unwrap();
            let before = sh(top, listing);
            assert!(before.ends_with("it/a:one\nit/in/b:two\nout/b:not ours\n"), "{before}");
            sh(top, change);
            wanted().sync_to(&top.join("it"), owner).unwrap();
            assert_eq!(sh(top, listing), before, "{change}");
        }
    }

    #[test]
    fn a_matching_file_is_reused_unless_another_user_owns_it() {
        let top = tempfile::tempdir().unwrap();
        let (it, owner) = (top.path().join("it"), top.path().metadata().unwrap().uid());
        wanted().sync_to(&it, owner).unwrap();
        std::fs::File::open(it.join("a")).unwrap().set_modified(std::time::UNIX_EPOCH).unwrap();
        let is_kept_by = |owner| wanted().sync_to(&it, owner).map(|()| it.join("a").metadata().unwrap().mtime() == 0);
        assert_eq!([is_kept_by(owner).unwrap(), is_kept_by(owner + 1).unwrap()], [true, false]);
    }
}
