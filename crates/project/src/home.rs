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
pub struct Home {
    state: PathBuf,
    trees: PathBuf,
}

/// The file in the git folder that names the repository's folder in the home.
const ID_FILE: &str = "planproof/home.json";

/// The content of [`ID_FILE`]. It lets a repository keep its trees when it is moved.
#[derive(PartialEq, serde::Serialize, serde::Deserialize)]
struct Identity {
    folder: String,
    journal: String,
    git_folder: PathBuf,
}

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
    pub(crate) fn of(repo: &Repo, journal_id: &str, may_write: bool) -> Result<Self> {
        let root = root()?;
        if root.starts_with(&repo.top) {
            let message = format!("planproof's home, {}, is inside the repository", root.display());
            return Err(Error::input(Code::Home, message).hint("set PLANPROOF_HOME to a folder outside it"));
        }
        if repo.top.starts_with(root.join("repos"))
            || visible_trees_root().is_some_and(|trees| repo.top.starts_with(trees))
        {
            return Err(Error::input(Code::Usage, "this folder is one of planproof's own work trees")
                .hint("run the command in your own checkout"));
        }
        let home = Self::at(root.join("repos").join(folder_name(repo, journal_id, may_write)));
        if may_write
            && let Some(trees) = visible_trees_root()
            && !home.trees.starts_with(&trees)
        {
            // Move any trees that are beside the logs. If that fails, they stay in use there.
            let _ = make_private(&trees)
                .and_then(|()| std::fs::rename(&home.trees, trees.join(home.state.file_name().unwrap_or_default())));
            return Ok(Self::at(home.state));
        }
        Ok(home)
    }

    fn at(state: PathBuf) -> Self {
        let beside_logs = state.join("trees");
        let trees = match visible_trees_root() {
            Some(root) if !beside_logs.exists() => root.join(state.file_name().unwrap_or_default()),
            _ => beside_logs,
        };
        Self { state, trees }
    }

    /// Creates the parent folder of all repositories' folders with mode 0700, since trees and logs contain source code.
    pub fn make_private(&self) -> std::io::Result<()> {
        make_private(self.state.parent().unwrap_or(&self.state))
    }

    /// Creates the folder for the trees. If it is outside the home, it is closed to other users too.
    pub fn make_trees_folder(&self) -> std::io::Result<()> {
        if !self.trees.starts_with(&self.state) {
            make_private(self.trees.parent().unwrap_or(&self.trees))?;
        }
        fs_err::create_dir_all(&self.trees)
    }

    /// Returns the folders of all repositories, including this one.
    pub fn all(&self) -> Vec<Self> {
        self.state.parent().map(children).unwrap_or_default().into_iter().map(Self::at).collect()
    }

    pub fn path(&self) -> &Path {
        &self.state
    }

    pub fn trees(&self) -> PathBuf {
        self.trees.clone()
    }

    pub fn logs(&self) -> PathBuf {
        self.state.join("logs")
    }
}

/// Returns `~/planproof-trees` if the default home has a hidden folder in its path, as `~/.local/state` does.
///
/// File servers, globs and watchers skip such paths, so code that works in the checkout would fail there.
pub fn visible_trees_root() -> Option<PathBuf> {
    let is_chosen = std::env::var_os("PLANPROOF_HOME").is_some_and(|value| !value.is_empty());
    if is_chosen || !root().ok()?.iter().any(|part| part.as_encoded_bytes().starts_with(b".")) {
        return None;
    }
    Some(real_path(&std::env::home_dir()?.join("planproof-trees")))
}

/// Returns the name of the repository's folder in the home. A moved repository keeps it, and a copy gets its own.
fn folder_name(repo: &Repo, journal_id: &str, may_write: bool) -> String {
    let file = repo.common_dir.join(ID_FILE);
    let stored = std::fs::read(&file).ok().and_then(|bytes| serde_json::from_slice::<Identity>(&bytes).ok());
    let stored = stored
        .filter(|stored| stored.journal == journal_id && hex::decode(&stored.folder).is_ok_and(|id| id.len() == 6));
    let path = repo.common_dir.as_os_str().as_encoded_bytes();
    let folder = match &stored {
        Some(stored) if stored.git_folder == repo.common_dir || !stored.git_folder.join(ID_FILE).exists() => {
            stored.folder.clone()
        }
        Some(original) => digest([path, original.folder.as_bytes()])[..12].to_owned(),
        None => digest([path, journal_id.as_bytes()])[..12].to_owned(),
    };
    let identity = Identity { folder, journal: journal_id.to_owned(), git_folder: repo.common_dir.clone() };
    if may_write
        && stored.as_ref() != Some(&identity)
        && let Ok(bytes) = serde_json::to_vec(&identity)
    {
        // If the write fails, the trees are still found until the repository is moved.
        let _ = crate::files::write_atomically(&file, &bytes);
    }
    identity.folder
}

fn make_private(folder: &Path) -> std::io::Result<()> {
    match folder.metadata() {
        Ok(meta) if meta.permissions().mode() & 0o777 == 0o700 => Ok(()),
        Ok(_) => fs_err::set_permissions(folder, Permissions::from_mode(0o700)),
        Err(_) => DirBuilder::new().recursive(true).mode(0o700).create(folder).map_err(|error| {
            std::io::Error::new(error.kind(), format!("{} cannot be created: {error}", folder.display()))
        }),
    }
}

/// Creates a temporary folder that other users cannot read.
///
/// It is in planproof's home, because sandboxed programs may write to `/tmp`.
pub fn private_temp_dir() -> Result<tempfile::TempDir> {
    let folder = root()?.join("tmp");
    // A command that only reads must also work where the home is read-only.
    let folder = if make_private(&folder).is_ok() { folder } else { std::env::temp_dir() };
    Ok(tempfile::Builder::new().permissions(Permissions::from_mode(0o700)).tempdir_in(folder)?)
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
