//! One pass over a tree's files, on all cores. It keeps what the detectors need.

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
use planproof_model::text::is_among;
use rustix::fs::{Mode, OFlags};

use crate::comments::{self, Note};
use crate::layout::{Layout, Role, is_prose};

/// The largest file that is read.
const SIZE_LIMIT: u64 = 2 << 20;

/// The files to scan.
pub struct Tree<'a> {
    pub repo: &'a Repo,
    /// The top of the checkout, or of a copy of `commit`.
    pub top: &'a Path,
    pub project: &'a ProjectDir,
    /// From the top.
    pub paths: Vec<String>,
    /// Where its history ends. Absent before the first commit.
    pub commit: Option<CommitId>,
    /// What has not been touched since then is stale.
    pub stale_before: jiff::Timestamp,
}

#[derive(Debug)]
pub struct File {
    /// From the project's root.
    pub path: String,
    pub role: Role,
    /// Kept for prose, manifests and logs.
    pub text: String,
    pub todos: Vec<Note>,
    /// The paths in it that may name a report or a feature.
    pub mentions: Vec<String>,
    state: State,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum State {
    Read,
    Gone,
    Unread,
}

pub struct Survey<'a> {
    pub(crate) tree: Tree<'a>,
    pub(crate) root: PathBuf,
    pub(crate) files: Vec<File>,
    by_name: OnceLock<HashMap<String, Vec<usize>>>,
    uncommitted: OnceLock<HashSet<String>>,
}

struct Reader<'a> {
    root: &'a Path,
    markers: [Finder<'static>; 2],
    names: Option<AhoCorasick>,
}

impl<'a> Survey<'a> {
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
            state: State::Read,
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
        let names = (!names.is_empty()).then(|| AhoCorasick::new(names).ok()).flatten();
        let reader = Reader { root: &root, markers: ["TODO", "FIXME"].map(Finder::new), names };
        reader.read_all(&mut files);
        files.retain(|file| file.state != State::Gone);
        Self { tree, root, files, by_name: OnceLock::new(), uncommitted: OnceLock::new() }
    }

    pub(crate) fn unread(&self) -> Vec<String> {
        let is_malformed = |file: &File| {
            file_name(&file.path) == "package.json"
                && !file.text.is_empty()
                && serde_json::from_str::<serde::de::IgnoredAny>(&file.text).is_err()
        };
        self.files
            .iter()
            .filter(|file| file.state == State::Unread || is_malformed(file))
            .map(|file| file.path.clone())
            .collect()
    }

    pub(crate) fn with_role(&self, role: Role) -> impl Iterator<Item = &File> {
        self.files.iter().filter(move |file| file.role == role)
    }

    pub(crate) fn file(&self, path: &str) -> Option<&File> {
        self.files.binary_search_by(|file| file.path.as_str().cmp(path)).ok().map(|index| &self.files[index])
    }

    pub(crate) fn below(&self, folder: &str) -> &[File] {
        let prefix = if folder.is_empty() { String::new() } else { format!("{folder}/") };
        let rest = &self.files[self.files.partition_point(|file| file.path < prefix)..];
        &rest[..rest.partition_point(|file| file.path.starts_with(&prefix))]
    }

    /// Whether there is such a file or folder, even one that git ignores or that lies in a submodule.
    pub(crate) fn exists(&self, path: &str) -> bool {
        let is_opaque = |outer: &str| self.file(outer).is_some();
        self.file(path).is_some()
            || self.root.join(path).symlink_metadata().is_ok()
            || path.match_indices('/').any(|(at, _)| is_opaque(&path[..at]))
    }

    /// The files whose path ends so.
    pub(crate) fn ending_in<'s>(&'s self, tail: &'s str) -> impl Iterator<Item = &'s File> {
        let index = self.by_name.get_or_init(|| {
            let mut index: HashMap<_, Vec<_>> = HashMap::new();
            self.files
                .iter()
                .enumerate()
                .for_each(|(at, file)| index.entry(file_name(&file.path).to_owned()).or_default().push(at));
            index
        });
        let named = index.get(file_name(tail)).into_iter().flatten().map(|at| &self.files[*at]);
        named
            .filter(move |file| file.path.strip_suffix(tail).is_some_and(|rest| rest.is_empty() || rest.ends_with('/')))
    }

    pub(crate) fn is_uncommitted(&self, path: &str) -> bool {
        let Tree { repo, top, project, .. } = self.tree;
        let ask = || repo.uncommitted().unwrap_or_default().iter().map(|path| project.from_repo(path)).collect();
        top == repo.top && self.uncommitted.get_or_init(ask).contains(path)
    }

    /// Those of these paths that git ignores, and that are therefore made on each machine.
    pub(crate) fn ignored<'p>(&self, paths: impl Iterator<Item = &'p str>) -> HashSet<String> {
        let paths: Vec<_> = paths.filter_map(|path| self.tree.project.to_repo(path)).collect();
        let ignored = self.tree.repo.ignored_among(&paths).unwrap_or_default();
        ignored.iter().map(|path| self.tree.project.from_repo(path)).collect()
    }

    /// Whether the path is that of a file of the repository that lies outside the project.
    pub(crate) fn exists_above(&self, path: &str) -> bool {
        let mut folders =
            std::iter::successors(Some(self.tree.project.as_str()), |inner| (!inner.is_empty()).then(|| folder(inner)))
                .skip(1);
        folders.any(|outer| self.tree.top.join(outer).join(path).symlink_metadata().is_ok())
    }
}

impl Reader<'_> {
    fn read_all(&self, files: &mut [File]) {
        let batches: Vec<_> = files.chunks_mut(64).map(std::sync::Mutex::new).collect();
        let (next, cores) = (AtomicUsize::new(0), std::thread::available_parallelism().map_or(1, usize::from));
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

    fn read(&self, file: &mut File, bytes: &mut Vec<u8>) {
        const BINARY: &str =
            "png jpg jpeg gif webp ico pdf zip gz tgz woff woff2 ttf otf mp3 mp4 wav jar so dll bin lock svg map snap";
        let path = self.root.join(planproof_model::paths::on_disk(&file.path));
        let extension = planproof_model::files::extension(&file.path);
        let is_wanted = !matches!(file.role, Role::Excluded | Role::Report) && !is_among(BINARY, extension);
        // Never through a link, which may lead anywhere, and never waiting for a pipe.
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
                return file.state = State::Gone;
            }
            _ if !is_wanted || path.is_symlink() || path.is_dir() || bytes.iter().take(8000).any(|byte| *byte == 0) => {
                return;
            }
            _ => return file.state = State::Unread,
        }
        let is_kept = file.role != Role::Code || is_prose(&file.path) || crate::detectors::is_manifest(&file.path);
        let has_marker = self.markers.iter().any(|marker| marker.find(bytes).is_some());
        let is_live = matches!(
            file.role,
            Role::Code
                | Role::Feature
                | Role::Doc
                | Role::Instructions
                | Role::KnownIssues
                | Role::Incident
                | Role::Proposal
        );
        let names = self.names.as_ref().filter(|names| is_live && names.is_match(&bytes[..]));
        if !is_kept && !has_marker && names.is_none() {
            return;
        }
        let decoded = planproof_model::encoding::decode(bytes);
        if decoded.is_binary() {
            file.state = if is_prose(&file.path) { State::Unread } else { file.state };
            return;
        }
        let text = decoded.text;
        if has_marker && matches!(file.role, Role::Code | Role::Feature | Role::Doc) {
            file.todos = comments::notes(&file.path, &text);
        }
        if let Some(names) = names {
            file.mentions = names.find_iter(&*text).filter_map(|found| word_around(&text, found.start())).collect();
        }
        if is_kept {
            file.text = text.into_owned();
        }
    }
}

/// The path or name that has this place in it.
fn word_around(text: &str, at: usize) -> Option<String> {
    let is_part = |c: &char| c.is_alphanumeric() || "/._-:".contains(*c);
    let length =
        |chars: &mut dyn Iterator<Item = char>| chars.take_while(is_part).take(300).map(char::len_utf8).sum::<usize>();
    let word = &text[at - length(&mut text[..at].chars().rev())..at + length(&mut text[at..].chars())];
    (word.len() < 300).then(|| word.trim_end_matches(['.', ':']).to_owned())
}
