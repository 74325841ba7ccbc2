//! Reads a tree's files once, in parallel, and keeps the data that the detectors need.

use std::collections::{BTreeSet, HashSet};
use std::io::Read;
use std::os::fd::{AsFd, OwnedFd};
use std::path::Path;
use std::sync::Mutex;

use memchr::memmem::Finder;
use planproof_model::files::extension;
use planproof_model::paths::{file_name, on_disk};
use regex::bytes::{Match, Regex, RegexBuilder};
use rustix::fs::{Mode, OFlags};

use crate::comments;
use crate::layout::{Role, is_prose};
use crate::manifest::is_manifest;
use crate::skips::{self, Language};
use crate::survey::File;

/// The largest file that is read.
const SIZE_LIMIT: u64 = 2 << 20;
/// The number of files that a thread takes at a time.
const BATCH: usize = 64;
const SKIPPED_EXTENSIONS: &str =
    "png jpg jpeg gif webp ico pdf zip gz tgz woff woff2 ttf otf mp3 mp4 wav jar so dll bin lock svg map snap";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ReadState {
    /// The file was read, or its content is not needed.
    Read,
    /// The file is listed, but is not on disk.
    Missing,
    /// The file could not be read, is too large, or should be prose but is binary.
    Unreadable,
}

struct Reader<'a> {
    root: &'a Path,
    /// `root`, opened, so that the system does not look it up again for each file.
    folder: Option<OwnedFd>,
    todo_markers: [Finder<'static>; 2],
    has_rust: bool,
    names: Option<Names>,
}

/// Finds the words that may name a report or a feature.
struct Names {
    reports: HashSet<String>,
    features: Vec<String>,
    /// Matches the features' names, and the reports' extensions. So few patterns are searched for many bytes at a time.
    clues: Regex,
}

/// Fills in the fields of each file from its content. The paths are relative to `root`.
pub fn read_all(root: &Path, files: &mut [File]) {
    let reader = Reader {
        root,
        folder: rustix::fs::open(root, OFlags::RDONLY | OFlags::DIRECTORY | OFlags::CLOEXEC, Mode::empty()).ok(),
        todo_markers: ["TODO", "FIXME"].map(Finder::new),
        has_rust: files.iter().any(|file| file_name(&file.path) == "Cargo.toml"),
        names: Names::of(files),
    };
    let threads = std::thread::available_parallelism().map_or(1, usize::from).min(files.len().div_ceil(BATCH));
    let batches = Mutex::new(files.chunks_mut(BATCH));
    let work = || {
        let mut bytes = Vec::with_capacity(1 << 16);
        while let Some(batch) = batches.lock().ok().and_then(|mut batches| batches.next()) {
            for file in batch {
                reader.read(file, &mut bytes);
            }
        }
    };
    std::thread::scope(|scope| {
        for _ in 1..threads {
            scope.spawn(work);
        }
        work();
    });
}

impl Reader<'_> {
    /// Reads one file and fills in its fields. `bytes` is a reusable buffer.
    fn read(&self, file: &mut File, bytes: &mut Vec<u8>) {
        let is_wanted = !matches!(file.role, Role::Excluded | Role::Report)
            && !words!(SKIPPED_EXTENSIONS).contains(extension(&file.path));
        bytes.clear();
        let length = self.open(&file.path).and_then(|opened| {
            if is_wanted { std::fs::File::from(opened).take(SIZE_LIMIT + 1).read_to_end(bytes) } else { Ok(0) }
        });
        match length {
            Ok(_) if !is_wanted => {}
            Ok(length) if length as u64 <= SIZE_LIMIT => self.extract(file, bytes),
            Err(error) if error.kind() == std::io::ErrorKind::NotFound && !file.path.contains('\u{fffd}') => {
                file.state = ReadState::Missing;
            }
            _ => {
                let path = self.root.join(on_disk(&file.path));
                if is_wanted && !path.is_symlink() && !path.is_dir() && !bytes.iter().take(8000).any(|byte| *byte == 0)
                {
                    file.state = ReadState::Unreadable;
                }
            }
        }
    }

    fn open(&self, path: &str) -> std::io::Result<OwnedFd> {
        let folder = self.folder.as_ref().ok_or(std::io::ErrorKind::NotFound)?;
        // Do not follow a symlink, which can lead anywhere, and do not block on a named pipe.
        let flags = OFlags::RDONLY | OFlags::NOFOLLOW | OFlags::NONBLOCK | OFlags::CLOEXEC;
        Ok(rustix::fs::openat(folder.as_fd(), on_disk(path), flags, Mode::empty())?)
    }

    fn extract(&self, file: &mut File, bytes: &[u8]) {
        let keeps_text = file.role != Role::Code || is_prose(&file.path) || is_manifest(&file.path);
        let has_todos = matches!(file.role, Role::Code | Role::Feature | Role::Doc)
            && self.todo_markers.iter().any(|marker| marker.find(bytes).is_some());
        let may_mention_names = !matches!(file.role, Role::Record | Role::Roster | Role::RunLog | Role::TodoList);
        let names = self.names.as_ref().filter(|names| may_mention_names && names.clues.is_match(bytes));
        let tests =
            Language::of_tests(&file.path).filter(|language| file.role == Role::Code && language.may_skip(bytes));
        // Other Rust files, and records, do not say how these tests are run today.
        file.runs_ignored_tests = self.has_rust
            && file.role != Role::Record
            && (tests.is_some() || extension(&file.path) != "rs")
            && skips::runs_ignored_tests(bytes);
        if !keeps_text && !has_todos && names.is_none() && tests.is_none() {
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
        if has_todos {
            file.todos = comments::notes(&file.path, &text);
        }
        if let Some(names) = names {
            file.mentions = names.mentions(&text);
        }
        if let Some(language) = tests {
            file.skips = language.skips(&file.path, &text);
        }
        if keeps_text {
            file.text = text.into_owned();
        }
    }
}

impl Names {
    /// Returns `None` if there is no report and no feature.
    fn of(files: &[File]) -> Option<Self> {
        let names = |role: Role| files.iter().filter(move |file| file.role == role).map(|file| file_name(&file.path));
        let stems = names(Role::Feature).filter_map(|name| name.split('.').next()).filter(|stem| !stem.is_empty());
        let endings = names(Role::Report).map(|name| &name[name.rfind('.').unwrap_or(0)..]);
        let distinct: BTreeSet<_> = stems.clone().chain(endings).collect();
        // A name comes before those that it starts with, since the first alternative that matches is taken.
        let clues: Vec<_> = distinct.into_iter().rev().map(regex::escape).collect();
        if clues.is_empty() {
            return None;
        }
        Some(Self {
            reports: names(Role::Report).map(str::to_owned).collect(),
            features: stems.map(str::to_owned).collect(),
            clues: RegexBuilder::new(&clues.join("|")).size_limit(usize::MAX).build().ok()?,
        })
    }

    fn mentions(&self, text: &str) -> Vec<String> {
        let mention = |clue: Match<'_>| {
            let word = word_around(text, clue.start())?;
            let is_name =
                self.reports.contains(file_name(word)) || self.features.iter().any(|name| *name == text[clue.range()]);
            if is_name { Some(word.to_owned()) } else { None }
        };
        self.clues.find_iter(text.as_bytes()).filter_map(mention).collect()
    }
}

/// Returns the path or name around the byte offset `at`, unless it has 300 bytes or more.
fn word_around(text: &str, at: usize) -> Option<&str> {
    let is_part = |c: &char| c.is_alphanumeric() || matches!(c, '/' | '.' | '_' | '-' | ':');
    let before: usize = text[..at].chars().rev().take_while(is_part).take(300).map(char::len_utf8).sum();
    let after: usize = text[at..].chars().take_while(is_part).take(300).map(char::len_utf8).sum();
    let word = &text[at - before..at + after];
    if word.len() < 300 { Some(word.trim_end_matches(['.', ':'])) } else { None }
}
