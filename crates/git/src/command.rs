//! One call of git.

use std::ffi::OsStr;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use planproof_exec::{Cmd, Helper, Output, find_program};
use planproof_model::paths;

/// Looked for once, and not along the whole of `PATH` with every call.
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

/// Why git failed. It says so only in words, and this is the one place that reads them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Failure {
    DiskFull,
    /// Another git process holds a lock, or has left it behind.
    Locked,
    /// A merge would overwrite a file that is not committed.
    WouldOverwrite,
    /// Git refused for another reason.
    Refused,
    /// It gave no reason, as when it is killed.
    Unknown,
}

impl Error {
    pub fn failure(&self) -> Failure {
        let says = |words: &[&str]| matches!(self, Self::Failed { stderr, .. } if words.iter().any(|word| stderr.contains(word)));
        let is_full =
            |error: &io::Error| matches!(error.kind(), io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded);
        if says(&["No space left", "quota exceeded"]) || matches!(self, Self::Io(error) if is_full(error)) {
            Failure::DiskFull
        } else if says(&[".lock': File exists"]) {
            Failure::Locked
        } else if says(&["would be overwritten"]) {
            Failure::WouldOverwrite
        } else if says(&["fatal: ", "error: "]) {
            Failure::Refused
        } else {
            Failure::Unknown
        }
    }

    /// Whether a push failed because the remote's branch has commits that ours lacks.
    pub fn is_behind_on(&self, branch: &str) -> bool {
        let lines = ["non-fast-forward", "fetch first"].map(|why| format!("-> {branch} ({why})"));
        matches!(self, Self::Failed { stderr, .. } if lines.iter().any(|line| stderr.contains(line)))
    }
}

pub(crate) struct Git<'a> {
    cmd: Cmd,
    name: &'static str,
    input: &'a [u8],
}

impl<'a> Git<'a> {
    /// `git NAME`, with `settings` as `-c` options.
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

    /// The output, if the exit code is one of `codes`. Stdout is cut at `limit`.
    pub fn output(self, codes: &[i32], limit: usize) -> Result<Output> {
        let output = self.cmd.output(self.input, limit).map_err(Error::NotInstalled)?;
        if output.truncated || output.status.code().is_some_and(|code| codes.contains(&code)) {
            return Ok(output);
        }
        let stderr = output.stderr.trim();
        let stderr = if stderr.is_empty() { output.status.to_string() } else { stderr.to_owned() };
        Err(Error::Failed { command: self.name.to_owned(), stderr })
    }

    pub fn spawn_helper(self) -> Result<Helper> {
        self.cmd.spawn_helper().map_err(Error::NotInstalled)
    }

    pub fn bytes(self) -> Result<Vec<u8>> {
        Ok(self.output(&[0], usize::MAX)?.stdout)
    }

    pub fn run(self) -> Result<()> {
        self.bytes().map(drop)
    }

    pub fn text(self) -> Result<String> {
        Ok(String::from_utf8_lossy(&self.bytes()?).trim_end_matches('\n').to_owned())
    }

    /// The records of output that was asked for with `-z`.
    pub fn records(self) -> Result<Vec<String>> {
        Ok(split(&self.bytes()?).map(|record| String::from_utf8_lossy(record).into_owned()).collect())
    }

    /// As `records`, where they hold paths, whose every byte counts.
    pub fn paths(self) -> Result<Vec<String>> {
        Ok(path_records(&self.bytes()?).collect())
    }

    /// The text, or `None` where git answers "no" with exit code 1.
    pub fn answer(self) -> Result<Option<String>> {
        let output = self.output(&[0, 1], usize::MAX)?;
        Ok(output.status.success().then(|| String::from_utf8_lossy(&output.stdout).trim_end().to_owned()))
    }
}

fn split(bytes: &[u8]) -> impl Iterator<Item = &[u8]> {
    bytes.split(|byte| *byte == 0).filter(|record| !record.is_empty())
}

pub(crate) fn path_records(bytes: &[u8]) -> impl Iterator<Item = String> {
    split(bytes).map(paths::from_bytes)
}

/// A pathspec for exactly this path, counted from the top.
pub(crate) fn literal(path: &str) -> PathBuf {
    paths::on_disk(&format!(":(top,literal){path}"))
}

/// The input for `--pathspec-from-file=- --pathspec-file-nul`.
pub(crate) fn literal_list(paths: &[String]) -> Vec<u8> {
    paths.iter().flat_map(|path| literal(path).into_os_string().into_encoded_bytes().into_iter().chain([0])).collect()
}
