//! A tree's files, with the data and the lookups that the detectors need.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, OnceLock, PoisonError};

use planproof_git::Repo;
use planproof_model::CommitId;
use planproof_model::dead_end::Place;
use planproof_model::paths::{ProjectDir, file_name, folder};

use crate::comments::Note;
use crate::layout::{Layout, Role, names_file};
use crate::reader::{self, ReadState};

/// The files to scan.
pub struct Tree<'a> {
    pub repo: &'a Repo,
    /// The root of the checkout, or of a copy of `commit`.
    pub top: &'a Path,
    pub project: &'a ProjectDir,
    /// The paths of the files, relative to `top`.
    pub paths: Vec<String>,
    /// The commit that `top` is a copy of, or `None` for the checkout.
    pub commit: Option<CommitId>,
    /// Anything that was last changed before this time is stale.
    pub stale_before: jiff::Timestamp,
}

/// The data that is kept of one file.
#[derive(Debug)]
pub struct File {
    /// The path from the project's root.
    pub path: String,
    pub role: Role,
    /// The file is where plans are kept, or is named like one.
    pub is_plan: bool,
    /// The text of prose, manifests and logs. Empty for other files.
    pub text: String,
    pub todos: Vec<Note>,
    /// The paths and words in the file that may name a report or a feature.
    pub mentions: Vec<String>,
    /// The lines that always skip a test.
    pub skips: Vec<Place>,
    /// The file has a command that runs Rust's ignored tests.
    pub runs_ignored_tests: bool,
    pub(crate) state: ReadState,
}

/// The files of a [`Tree`], with the lookups that the detectors share.
pub struct Survey<'a> {
    pub(crate) tree: Tree<'a>,
    /// The project's root on disk.
    pub(crate) root: PathBuf,
    /// The project's files, sorted by path.
    pub(crate) files: Vec<File>,
    /// Maps each file name to indices into `files`.
    by_name: OnceLock<HashMap<String, Vec<usize>>>,
    /// Whether each unlisted path that has been asked about is on disk.
    unlisted: Mutex<HashMap<String, bool>>,
    /// The extension that stands for each language of the files.
    pub(crate) languages: OnceLock<HashSet<String>>,
}

impl<'a> Survey<'a> {
    /// Reads the project's files in `tree`. `layout` gives each file its role.
    pub fn take(mut tree: Tree<'a>, layout: &Layout) -> Self {
        let root = tree.top.join(tree.project.as_str());
        let prefix =
            if tree.project.as_str().is_empty() { String::new() } else { format!("{}/", tree.project.as_str()) };
        tree.paths.sort_unstable();
        tree.paths.dedup();
        let file = |(path, role): (&str, Role)| File {
            role,
            is_plan: layout.is_plan(path, role),
            skips: Vec::new(),
            runs_ignored_tests: false,
            path: path.to_owned(),
            text: String::new(),
            todos: Vec::new(),
            mentions: Vec::new(),
            state: ReadState::Read,
        };
        let own_paths = tree.paths.iter().filter_map(|path| path.strip_prefix(&prefix));
        let mut files: Vec<_> = own_paths.map(|path| (path, layout.role(path))).map(file).collect();
        reader::read_all(&root, &mut files);
        if files.iter().any(|file| file.state == ReadState::Missing) {
            // A file outside a sparse checkout is not on disk, but it has not been deleted.
            let hidden: HashSet<_> = tree.repo.sparse_paths().unwrap_or_default().into_iter().collect();
            for file in files.iter_mut().filter(|file| file.state == ReadState::Missing) {
                if hidden.contains(&format!("{prefix}{}", file.path)) {
                    file.state = ReadState::Unreadable;
                }
            }
        }
        files.retain(|file| file.state != ReadState::Missing);
        Self { tree, root, files, by_name: OnceLock::new(), unlisted: Mutex::default(), languages: OnceLock::new() }
    }

    /// Returns the paths of the files that could not be read or parsed.
    pub(crate) fn unreadable_paths(&self) -> Vec<String> {
        let is_malformed = |file: &File| {
            file_name(&file.path) == "package.json"
                && !file.text.is_empty()
                && serde_json::from_str::<serde::de::IgnoredAny>(&file.text).is_err()
        };
        self.files
            .iter()
            .filter(|file| file.state == ReadState::Unreadable || is_malformed(file))
            .map(|file| file.path.clone())
            .collect()
    }

    pub(crate) fn with_role(&self, role: Role) -> impl Iterator<Item = &File> {
        self.files.iter().filter(move |file| file.role == role)
    }

    pub(crate) fn file(&self, path: &str) -> Option<&File> {
        self.files.binary_search_by(|file| file.path.as_str().cmp(path)).ok().map(|index| &self.files[index])
    }

    /// Returns the files under `folder`, at any depth.
    pub(crate) fn files_under(&self, folder: &str) -> &[File] {
        let prefix = if folder.is_empty() { String::new() } else { [folder, "/"].concat() };
        let rest = &self.files[self.files.partition_point(|file| file.path < prefix)..];
        &rest[..rest.partition_point(|file| file.path.starts_with(&prefix))]
    }

    /// Returns whether the file or folder exists, even if git ignores it.
    ///
    /// Any path inside a submodule or behind a symlink is assumed to exist.
    pub(crate) fn exists(&self, path: &str) -> bool {
        if self.file(path).is_some() {
            return true;
        }
        let mut unlisted = self.unlisted.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(exists) = unlisted.get(path) {
            return *exists;
        }
        let is_opaque = |outer: &str| self.file(outer).is_some();
        let exists = self.root.join(path).symlink_metadata().is_ok()
            || path.match_indices('/').any(|(at, _)| is_opaque(&path[..at]));
        unlisted.insert(path.to_owned(), exists);
        exists
    }

    /// Returns the files whose path ends with the components of `tail`.
    pub(crate) fn files_ending_in<'s>(&'s self, tail: &'s str) -> impl Iterator<Item = &'s File> {
        let is_tail = move |rest: &str| rest.is_empty() || rest.ends_with('/');
        self.files_named(file_name(tail)).filter(move |file| file.path.strip_suffix(tail).is_some_and(is_tail))
    }

    fn files_named<'s>(&'s self, name: &str) -> impl Iterator<Item = &'s File> + use<'s> {
        let index = self.by_name.get_or_init(|| {
            let mut index: HashMap<_, Vec<_>> = HashMap::with_capacity(self.files.len());
            for (at, file) in self.files.iter().enumerate() {
                index.entry(file_name(&file.path).to_owned()).or_default().push(at);
            }
            index
        });
        let files = &self.files[..];
        index.get(name).into_iter().flatten().map(move |at| &files[*at])
    }

    /// Returns the `paths` that git ignores. Such files are generated on each machine.
    pub(crate) fn ignored<'p>(&self, paths: impl Iterator<Item = &'p str>) -> HashSet<String> {
        let mut paths: Vec<_> = paths.filter_map(|path| self.tree.project.to_repo(path)).collect();
        paths.sort_unstable();
        paths.dedup();
        // Some rules apply only to folders.
        let folders: Vec<_> = paths.iter().filter(|path| !names_file(path)).map(|path| format!("{path}/")).collect();
        let ignored = self.tree.repo.ignored_among(&[paths, folders].concat()).unwrap_or_default();
        ignored.iter().map(|path| self.tree.project.from_repo(path)).collect()
    }

    /// Returns whether `path` exists relative to a folder of the repository above the project's root.
    pub(crate) fn exists_above(&self, path: &str) -> bool {
        let mut folders = folder_and_ancestors(self.tree.project.as_str()).skip(1);
        folders.any(|outer| self.tree.top.join(outer).join(path).symlink_metadata().is_ok())
    }
}

/// Returns `path` and each folder above it, ending with the root as an empty string.
pub(crate) fn folder_and_ancestors(path: &str) -> impl Iterator<Item = &str> {
    std::iter::successors(Some(path), |inner| if inner.is_empty() { None } else { Some(folder(inner)) })
}
