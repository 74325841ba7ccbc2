//! Reads a tree's files once, in parallel, and keeps the data that the detectors need.

use std::collections::{HashMap, HashSet};
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering};

use aho_corasick::AhoCorasick;
use memchr::memmem::Finder;
use planproof_git::Repo;
use planproof_model::CommitId;
use planproof_model::paths::{ProjectDir, file_name, folder};
use planproof_model::text::is_in_word_list;
use rustix::fs::{Mode, OFlags};

use crate::comments::{self, Note};
use crate::layout::{Layout, Role, is_prose};

/// The largest file that is read.
const SIZE_LIMIT: u64 = 2 << 20;

/// The files to scan.
pub struct Tree<'a> {
    pub repo: &'a Repo,
    /// The root of the checkout, or of a copy of `commit`.
    pub top: &'a Path,
    pub project: &'a ProjectDir,
    /// The paths of the files, relative to `top`.
    pub paths: Vec<String>,
    /// The commit whose history is examined, or `None` if the repository has no commits.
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
    /// The text of prose, manifests and logs. Empty for other files.
    pub text: String,
    pub todos: Vec<Note>,
    /// The paths and words in the file that may name a report or a feature.
    pub mentions: Vec<String>,
    state: ReadState,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum ReadState {
    /// The file was read, or its content is not needed.
    Read,
    /// The file is listed, but is not on disk.
    Missing,
    /// The file could not be read, is too large, or should be prose but is binary.
    Unreadable,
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
    uncommitted: OnceLock<HashSet<String>>,
}

struct Reader<'a> {
    root: &'a Path,
    todo_markers: [Finder<'static>; 2],
    /// Matches the names of reports and features, if there are any.
    names: Option<AhoCorasick>,
}

impl<'a> Survey<'a> {
    /// Reads the project's files in `tree`. `layout` gives each file its role.
    pub fn take(mut tree: Tree<'a>, layout: &Layout) -> Self {
        let root = tree.top.join(tree.project.as_str());
        let prefix =
            if tree.project.as_str().is_empty() { String::new() } else { format!("{}/", tree.project.as_str()) };
        tree.paths.sort_unstable();
        tree.paths.dedup();
        let file = |path: &str| File {
            role: layout.role(path),
            path: path.to_owned(),
            text: String::new(),
            todos: Vec::new(),
            mentions: Vec::new(),
            state: ReadState::Read,
        };
        let mut files: Vec<_> = tree.paths.iter().filter_map(|path| path.strip_prefix(&prefix)).map(file).collect();
        let names: HashSet<_> = files
            .iter()
            .filter_map(|file| match file.role {
                Role::Report => Some(file_name(&file.path)),
                Role::Feature => file_name(&file.path).split('.').next(),
                _ => None,
            })
            .filter(|name| !name.is_empty())
            .collect();
        let names = if names.is_empty() { None } else { AhoCorasick::new(names).ok() };
        let reader = Reader { root: &root, todo_markers: ["TODO", "FIXME"].map(Finder::new), names };
        reader.read_all(&mut files);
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
        Self { tree, root, files, by_name: OnceLock::new(), uncommitted: OnceLock::new() }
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
        let prefix = if folder.is_empty() { String::new() } else { format!("{folder}/") };
        let rest = &self.files[self.files.partition_point(|file| file.path < prefix)..];
        &rest[..rest.partition_point(|file| file.path.starts_with(&prefix))]
    }

    /// Returns whether the file or folder exists, even if git ignores it.
    ///
    /// Any path inside a submodule or behind a symlink is assumed to exist.
    pub(crate) fn exists(&self, path: &str) -> bool {
        let is_opaque = |outer: &str| self.file(outer).is_some();
        self.file(path).is_some()
            || self.root.join(path).symlink_metadata().is_ok()
            || path.match_indices('/').any(|(at, _)| is_opaque(&path[..at]))
    }

    /// Returns the files whose path ends with the components of `tail`.
    pub(crate) fn files_ending_in<'s>(&'s self, tail: &'s str) -> impl Iterator<Item = &'s File> {
        let index = self.by_name.get_or_init(|| {
            let mut index: HashMap<_, Vec<_>> = HashMap::new();
            for (at, file) in self.files.iter().enumerate() {
                index.entry(file_name(&file.path).to_owned()).or_default().push(at);
            }
            index
        });
        let named = index.get(file_name(tail)).into_iter().flatten().map(|at| &self.files[*at]);
        named
            .filter(move |file| file.path.strip_suffix(tail).is_some_and(|rest| rest.is_empty() || rest.ends_with('/')))
    }

    /// Returns whether the file has uncommitted changes. This is never true in a copy of a commit.
    pub(crate) fn is_uncommitted(&self, path: &str) -> bool {
        let Tree { repo, top, project, .. } = self.tree;
        let load = || repo.uncommitted().unwrap_or_default().iter().map(|path| project.from_repo(path)).collect();
        top == repo.top && self.uncommitted.get_or_init(load).contains(path)
    }

    /// Returns the `paths` that git ignores. Such files are generated on each machine.
    pub(crate) fn ignored<'p>(&self, paths: impl Iterator<Item = &'p str>) -> HashSet<String> {
        let paths: Vec<_> = paths.filter_map(|path| self.tree.project.to_repo(path)).collect();
        let ignored = self.tree.repo.ignored_among(&paths).unwrap_or_default();
        ignored.iter().map(|path| self.tree.project.from_repo(path)).collect()
    }

    /// Returns whether `path` exists relative to a folder of the repository above the project's root.
    pub(crate) fn exists_above(&self, path: &str) -> bool {
        let mut folders = folder_and_ancestors(self.tree.project.as_str()).skip(1);
        folders.any(|outer| self.tree.top.join(outer).join(path).symlink_metadata().is_ok())
    }
}

impl Reader<'_> {
    fn read_all(&self, files: &mut [File]) {
        let batches: Vec<_> = files.chunks_mut(64).map(std::sync::Mutex::new).collect();
        let next = AtomicUsize::new(0);
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        std::thread::scope(|scope| {
            for _ in 0..cores.min(batches.len()) {
                scope.spawn(|| {
                    let mut bytes = Vec::with_capacity(1 << 16);
                    while let Some(Ok(mut batch)) =
                        batches.get(next.fetch_add(1, Ordering::Relaxed)).map(std::sync::Mutex::lock)
                    {
                        batch.iter_mut().for_each(|file| self.read(file, &mut bytes));
                    }
                });
            }
        });
    }

    /// Reads one file and fills in its fields. `bytes` is a reusable buffer.
    fn read(&self, file: &mut File, bytes: &mut Vec<u8>) {
        const SKIPPED_EXTENSIONS: &str =
            "png jpg jpeg gif webp ico pdf zip gz tgz woff woff2 ttf otf mp3 mp4 wav jar so dll bin lock svg map snap";
        let path = self.root.join(planproof_model::paths::on_disk(&file.path));
        let extension = planproof_model::files::extension(&file.path);
        let is_wanted =
            !matches!(file.role, Role::Excluded | Role::Report) && !is_in_word_list(SKIPPED_EXTENSIONS, extension);
        // Do not follow a symlink, which can lead anywhere, and do not block on a named pipe.
        let opened = rustix::fs::open(
            &path,
            OFlags::RDONLY | OFlags::NOFOLLOW | OFlags::NONBLOCK | OFlags::CLOEXEC,
            Mode::empty(),
        );
        bytes.clear();
        match opened.map_err(std::io::Error::from).and_then(|opened| {
            if is_wanted { std::fs::File::from(opened).take(SIZE_LIMIT + 1).read_to_end(bytes) } else { Ok(0) }
        }) {
            Ok(length) if length as u64 <= SIZE_LIMIT => {}
            Err(error) if error.kind() == std::io::ErrorKind::NotFound && !file.path.contains('\u{fffd}') => {
                file.state = ReadState::Missing;
                return;
            }
            _ if !is_wanted || path.is_symlink() || path.is_dir() || bytes.iter().take(8000).any(|byte| *byte == 0) => {
                return;
            }
            _ => {
                file.state = ReadState::Unreadable;
                return;
            }
        }
        let keeps_text = file.role != Role::Code || is_prose(&file.path) || crate::detectors::is_manifest(&file.path);
        let has_marker = self.todo_markers.iter().any(|marker| marker.find(bytes).is_some());
        let may_mention_names = matches!(
            file.role,
            Role::Code
                | Role::Feature
                | Role::Doc
                | Role::Instructions
                | Role::KnownIssues
                | Role::Incident
                | Role::Proposal
        );
        let names = self.names.as_ref().filter(|names| may_mention_names && names.is_match(&bytes[..]));
        if !keeps_text && !has_marker && names.is_none() {
            return;
        }
        let decoded = planproof_model::encoding::decode(bytes);
        if decoded.is_binary() {
            if is_prose(&file.path) {
                file.state = ReadState::Unreadable;
            }
            return;
        }
        let text = decoded.text;
        if has_marker && matches!(file.role, Role::Code | Role::Feature | Role::Doc) {
            file.todos = comments::notes(&file.path, &text);
        }
        if let Some(names) = names {
            file.mentions = names.find_iter(&*text).filter_map(|found| word_around(&text, found.start())).collect();
        }
        if keeps_text {
            file.text = text.into_owned();
        }
    }
}

/// Returns `path` and each folder above it, ending with the root as an empty string.
pub(crate) fn folder_and_ancestors(path: &str) -> impl Iterator<Item = &str> {
    std::iter::successors(Some(path), |inner| if inner.is_empty() { None } else { Some(folder(inner)) })
}

/// Returns the path or name around the byte offset `at`, unless it has 300 bytes or more.
fn word_around(text: &str, at: usize) -> Option<String> {
    let is_part = |c: &char| c.is_alphanumeric() || "/._-:".contains(*c);
    let length =
        |chars: &mut dyn Iterator<Item = char>| chars.take_while(is_part).take(300).map(char::len_utf8).sum::<usize>();
    let word = &text[at - length(&mut text[..at].chars().rev())..at + length(&mut text[at..].chars())];
    if word.len() < 300 { Some(word.trim_end_matches(['.', ':']).to_owned()) } else { None }
}
