//! Running a git command, and classifying its errors.

use std::ffi::OsStr;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use planproof_exec::{Cmd, Helper, Output, find_program};
use planproof_model::paths;

/// The path of `git`, cached so that `PATH` is searched only once.
static PROGRAM: LazyLock<PathBuf> = LazyLock::new(|| {
    find_program("git", Path::new("/")).filter(|path| path.is_absolute()).unwrap_or_else(|| "git".into())
});

pub type Result<T> = std::result::Result<T, Error>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("git cannot be started: {0}")]
    NotInstalled(io::Error),
    #[error("{} is not inside a git repository", .0.display())]
    NotARepository(PathBuf),
    #[error("git {command} failed: {stderr}")]
    Failed { command: String, stderr: String },
    #[error(transparent)]
    Io(#[from] io::Error),
}

/// The cause of a git error. Git reports it only as text on stderr, which [`Error::failure`] parses.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Failure {
    DiskFull,
    /// Another git process holds a lock, or has left it behind.
    Locked,
    /// A merge would overwrite uncommitted changes.
    WouldOverwrite,
    /// Git refused for another reason.
    Refused,
    /// Git gave no reason, for example because it was killed.
    Unknown,
}

impl Error {
    /// Classifies the error by its message.
    pub fn failure(&self) -> Failure {
        let stderr_has = |words: &[&str]| match self {
            Self::Failed { stderr, .. } => words.iter().any(|word| stderr.contains(word)),
            _ => false,
        };
        let is_full =
            |error: &io::Error| matches!(error.kind(), io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded);
        if stderr_has(&["No space left", "quota exceeded"]) || matches!(self, Self::Io(error) if is_full(error)) {
            Failure::DiskFull
        } else if stderr_has(&[".lock': File exists"]) {
            Failure::Locked
        } else if stderr_has(&["would be overwritten"]) {
            Failure::WouldOverwrite
        } else if stderr_has(&["fatal: ", "error: "]) {
            Failure::Refused
        } else {
            Failure::Unknown
        }
    }

    /// Returns whether a push failed because the remote branch has commits that the local one lacks.
    pub fn is_non_fast_forward(&self, branch: &str) -> bool {
        let lines = ["non-fast-forward", "fetch first"].map(|why| format!("-> {branch} ({why})"));
        matches!(self, Self::Failed { stderr, .. } if lines.iter().any(|line| stderr.contains(line)))
    }
}

/// A builder for one git command.
pub(crate) struct Git<'a> {
    cmd: Cmd,
    name: &'static str,
    input: &'a [u8],
}

impl<'a> Git<'a> {
    /// Prepares `git NAME` to run in `folder`, with `settings` as `-c` options.
    pub fn new(folder: &Path, settings: &[&OsStr], name: &'static str) -> Self {
        let options = settings.iter().flat_map(|setting| [OsStr::new("-c"), setting]);
        let cmd =
            Cmd::new(&*PROGRAM).cwd(folder).env("LC_ALL", "C").env("GIT_OPTIONAL_LOCKS", "0").args(options).arg(name);
        Self { cmd, name, input: &[] }
    }

    pub fn args(self, args: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Self {
        Self { cmd: self.cmd.args(args), ..self }
    }

    pub fn env(self, name: &str, value: impl AsRef<OsStr>) -> Self {
        Self { cmd: self.cmd.env(name, value), ..self }
    }

    pub fn input(self, input: &'a [u8]) -> Self {
        Self { input, ..self }
    }

    /// Runs the command, and fails unless its exit code is one of `codes`.
    ///
    /// Stdout is truncated at `limit` bytes. If that happens, the exit code is ignored.
    pub fn output(self, codes: &[i32], limit: usize) -> Result<Output> {
        let output = self.cmd.output(self.input, limit).map_err(Error::NotInstalled)?;
        if output.truncated || output.status.code().is_some_and(|code| codes.contains(&code)) {
            return Ok(output);
        }
        let stderr = output.stderr.trim();
        let stderr = if stderr.is_empty() { output.status.to_string() } else { stderr.to_owned() };
        Err(Error::Failed { command: self.name.to_owned(), stderr })
    }

    /// Starts the command as a long-running process that answers requests on stdin.
    pub fn spawn_helper(self) -> Result<Helper> {
        self.cmd.spawn_helper().map_err(Error::NotInstalled)
    }

    /// Runs the command and returns its stdout.
    pub fn bytes(self) -> Result<Vec<u8>> {
        Ok(self.output(&[0], usize::MAX)?.stdout)
    }

    pub fn run(self) -> Result<()> {
        self.bytes().map(drop)
    }

    /// Runs the command and returns its stdout without trailing newlines.
    pub fn text(self) -> Result<String> {
        Ok(String::from_utf8_lossy(&self.bytes()?).trim_end_matches('\n').to_owned())
    }

    /// Runs the command and splits its stdout at NUL bytes. Invalid UTF-8 is replaced.
    pub fn records(self) -> Result<Vec<String>> {
        Ok(split_records(&self.bytes()?).map(|record| String::from_utf8_lossy(record).into_owned()).collect())
    }

    /// Like [`Self::records`], but escapes invalid UTF-8, so that paths can be passed back to git.
    pub fn paths(self) -> Result<Vec<String>> {
        Ok(path_records(&self.bytes()?).collect())
    }

    /// Runs the command and returns its stdout, or `None` if git answers "no" with exit code 1.
    pub(crate) fn optional_text(self) -> Result<Option<String>> {
        let output = self.output(&[0, 1], usize::MAX)?;
        if !output.status.success() {
            return Ok(None);
        }
        Ok(Some(String::from_utf8_lossy(&output.stdout).trim_end().to_owned()))
    }
}

fn split_records(bytes: &[u8]) -> impl Iterator<Item = &[u8]> {
    bytes.split(|byte| *byte == 0).filter(|record| !record.is_empty())
}

/// Splits NUL-separated output into paths, escaping invalid UTF-8.
pub(crate) fn path_records(bytes: &[u8]) -> impl Iterator<Item = String> {
    split_records(bytes).map(paths::from_bytes)
}

/// Returns a pathspec that matches exactly this path, relative to the repository's root.
pub(crate) fn literal_pathspec(path: &str) -> PathBuf {
    paths::on_disk(&format!(":(top,literal){path}"))
}

/// Returns the input for `--pathspec-from-file=- --pathspec-file-nul`.
pub(crate) fn literal_pathspec_list(paths: &[String]) -> Vec<u8> {
    paths
        .iter()
        .flat_map(|path| literal_pathspec(path).into_os_string().into_encoded_bytes().into_iter().chain([0]))
        .collect()
}
