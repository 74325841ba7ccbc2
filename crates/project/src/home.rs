//! planproof's home: the folder outside the repository that holds work trees and logs.

use std::fs::{DirBuilder, Permissions};
use std::os::unix::fs::{DirBuilderExt, PermissionsExt};
use std::path::{Path, PathBuf};

use bytesize::ByteSize;
use planproof_git::Repo;

use crate::error::DISK_HINT;
use crate::{Code, Error, Result, digest};

/// One repository's folder under planproof's home.
#[derive(Clone, Debug)]
pub struct Home(PathBuf);

/// Returns planproof's home: `PLANPROOF_HOME`, or else `planproof` in the user's XDG state folder.
pub fn root() -> Result<PathBuf> {
    let variable = |name| std::env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
    let state = || variable("XDG_STATE_HOME").or_else(|| Some(std::env::home_dir()?.join(".local/state")));
    let root = variable("PLANPROOF_HOME").or_else(|| Some(state()?.join("planproof")));
    let root =
        root.ok_or_else(|| Error::environment(Code::Home, "there is no home folder").hint("set PLANPROOF_HOME"))?;
    Ok(real_path(&std::path::absolute(root)?))
}

/// Resolves the symlinks in the part of `path` that exists.
fn real_path(path: &Path) -> PathBuf {
    match (path.canonicalize(), path.parent(), path.file_name()) {
        (Ok(real), ..) => real,
        (_, Some(parent), Some(name)) => real_path(parent).join(name),
        _ => path.to_owned(),
    }
}

impl Home {
    /// Returns the folder for this repository and journal. Fails if the repository and planproof's home overlap.
    pub(crate) fn of(repo: &Repo, journal_id: &str) -> Result<Self> {
        let root = root()?;
        if root.starts_with(&repo.top) {
            let message = format!("planproof's home, {}, is inside the repository", root.display());
            return Err(Error::input(Code::Home, message).hint("set PLANPROOF_HOME to a folder outside it"));
        }
        if repo.top.starts_with(root.join("repos")) {
            return Err(Error::input(Code::Usage, "this folder is one of planproof's own work trees")
                .hint("run the command in your own checkout"));
        }
        let id = digest([repo.common_dir.as_os_str().as_encoded_bytes(), journal_id.as_bytes()]);
        Ok(Self(root.join("repos").join(&id[..12])))
    }

    /// Creates the parent folder of all repositories' folders with mode 0700, since trees and logs contain source code.
    pub fn make_private(&self) -> std::io::Result<()> {
        let repos = self.0.parent().unwrap_or(&self.0);
        match repos.metadata() {
            Ok(meta) if meta.permissions().mode() & 0o777 == 0o700 => Ok(()),
            Ok(_) => fs_err::set_permissions(repos, Permissions::from_mode(0o700)),
            Err(_) => DirBuilder::new().recursive(true).mode(0o700).create(repos).map_err(|error| {
                std::io::Error::new(error.kind(), format!("{} cannot be created: {error}", repos.display()))
            }),
        }
    }

    /// Returns the folders of all repositories, including this one.
    pub fn all(&self) -> Vec<Self> {
        self.0.parent().map(children).unwrap_or_default().into_iter().map(Self).collect()
    }

    pub fn path(&self) -> &Path {
        &self.0
    }

    pub fn trees(&self) -> PathBuf {
        self.0.join("trees")
    }

    pub fn logs(&self) -> PathBuf {
        self.0.join("logs")
    }
}

/// Creates a temporary folder that other users cannot read.
pub fn private_temp_dir() -> std::io::Result<tempfile::TempDir> {
    tempfile::Builder::new().permissions(Permissions::from_mode(0o700)).tempdir()
}

/// Returns the sorted paths of a folder's entries, or an empty list if the folder cannot be read.
pub fn children(folder: &Path) -> Vec<PathBuf> {
    let mut paths: Vec<_> =
        std::fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path()).collect();
    paths.sort();
    paths
}

/// Returns the disk usage of `path` and everything under it, in bytes. Symlinks are not followed.
pub fn size(path: &Path) -> u64 {
    let mut total = 0;
    let mut queue = vec![path.to_owned()];
    while let Some(path) = queue.pop() {
        if let Ok(meta) = path.symlink_metadata() {
            total += std::os::unix::fs::MetadataExt::blocks(&meta) * 512;
            if meta.is_dir() {
                queue.extend(children(&path));
            }
        }
    }
    total
}

/// Returns the free bytes on the disk that holds `path`, or fails if there are fewer than `needed`.
pub fn require_free_space(path: &Path, needed: u64) -> Result<u64> {
    let existing = path.ancestors().find(|path| path.exists()).unwrap_or(path);
    let disk = rustix::fs::statvfs(existing).map_err(std::io::Error::from)?;
    let free = disk.f_bavail.saturating_mul(disk.f_frsize);
    if free < needed {
        let [free, needed] = [free, needed].map(|bytes| ByteSize(bytes).display().si());
        let message =
            format!("the disk of {} has {free} free, but disk.min_free requires {needed}", existing.display());
        return Err(Error::environment(Code::DiskFull, message).hint(DISK_HINT));
    }
    Ok(free)
}
