//! The error type that every command returns, and conversions from the errors of lower crates.

mod code;

use std::sync::Arc;
use std::{fmt, io};

use planproof_git::Failure;
use serde::{Deserialize, Serialize};

pub use self::code::Code;

pub type Result<T> = std::result::Result<T, Error>;

/// The category of an error, which determines the exit code.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum ErrorKind {
    /// The work could not be proven.
    NotProven,
    /// Bad usage, configuration or input file.
    Input,
    /// The work is waiting for a person, a budget or the end of a usage limit.
    Waiting,
    /// A problem with the machine, a tool or a service.
    Environment,
    Interrupted,
}

/// An error as it is shown to the user, or serialized for scripts.
#[derive(Clone, Debug, Serialize)]
pub struct Error {
    #[serde(skip)]
    pub kind: ErrorKind,
    /// A stable name that scripts can rely on.
    pub code: Code,
    /// What went wrong.
    pub message: String,
    /// What the user can do about it. May be empty.
    pub hint: String,
    /// The time at which a usage limit or a budget allows the work to continue.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub until: Option<jiff::Timestamp>,
    #[serde(skip)]
    source: Option<Arc<dyn std::error::Error + Send + Sync>>,
}

impl Error {
    pub fn new(kind: ErrorKind, code: Code, message: impl Into<String>) -> Self {
        Self { kind, code, message: message.into(), hint: String::new(), until: None, source: None }
    }

    pub fn input(code: Code, message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Input, code, message)
    }

    pub fn environment(code: Code, message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Environment, code, message)
    }

    pub fn interrupted() -> Self {
        Self::new(ErrorKind::Interrupted, Code::Interrupted, "interrupted")
    }

    pub fn hint(self, hint: impl Into<String>) -> Self {
        Self { hint: hint.into(), ..self }
    }

    pub fn until(self, until: Option<jiff::Timestamp>) -> Self {
        Self { until, ..self }
    }

    /// Prepends `prefix` and a colon to the message.
    pub fn prefixed(self, prefix: &str) -> Self {
        Self { message: format!("{prefix}: {}", self.message), ..self }
    }

    /// Returns why git failed, if this error comes from git.
    pub fn git_failure(&self) -> Option<Failure> {
        self.source.as_ref()?.downcast_ref::<planproof_git::Error>().map(planproof_git::Error::failure)
    }

    /// Creates an environment error that wraps `source` and uses its message.
    fn caused_by(code: Code, hint: &str, source: impl std::error::Error + Send + Sync + 'static) -> Self {
        let error = Self::environment(code, source.to_string()).hint(hint);
        Self { source: Some(Arc::new(source)), ..error }
    }
}

pub(crate) const DISK_HINT: &str =
    "free some space (`planproof clean` removes idle trees), then run the same command again";
pub const LOCK_HINT: &str = "if no git process is running, delete that file; then run the same command again";
pub(crate) const JOURNAL_HINT: &str = "if it is damaged, move .git/planproof away; then merge the run's branch, \
    which has its proven commits and marks (git branch --list 'planproof/*'), and run the plan again for the rest";
const RETRY_HINT: &str = "fix the cause, then run the same command again";

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for Error {
    fn source(&self) -> Option<&(dyn std::error::Error + 'static)> {
        self.source.as_deref().map(|source| source as _)
    }
}

impl From<io::Error> for Error {
    fn from(error: io::Error) -> Self {
        match error.kind() {
            io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded => {
                Self::caused_by(Code::DiskFull, DISK_HINT, error)
            }
            _ => Self::caused_by(Code::Io, RETRY_HINT, error),
        }
    }
}

impl From<serde_json::Error> for Error {
    fn from(error: serde_json::Error) -> Self {
        io::Error::from(error).into()
    }
}

impl From<planproof_git::Error> for Error {
    fn from(error: planproof_git::Error) -> Self {
        use planproof_git::Error::{NotARepository, NotInstalled};
        match (&error, error.failure()) {
            (NotARepository(_), _) => {
                let hint = "change to your project's folder, or make it a repository with `git init`";
                Self { kind: ErrorKind::Input, ..Self::caused_by(Code::NoRepository, hint, error) }
            }
            (NotInstalled(_), _) => Self::caused_by(Code::NoGit, "install git, and put it on PATH", error),
            (_, Failure::DiskFull) => Self::caused_by(Code::DiskFull, DISK_HINT, error),
            (_, Failure::Locked) => Self::caused_by(Code::GitLock, LOCK_HINT, error),
            _ => Self::caused_by(Code::Git, RETRY_HINT, error),
        }
    }
}

impl From<planproof_store::Error> for Error {
    fn from(error: planproof_store::Error) -> Self {
        match error {
            planproof_store::Error::TooNew { .. } => Self::caused_by(Code::Journal, "upgrade planproof", error),
            _ if error.is_disk_full() => Self::caused_by(Code::DiskFull, DISK_HINT, error),
            _ => Self::caused_by(Code::Journal, JOURNAL_HINT, error),
        }
    }
}

impl From<planproof_model::run::InvalidTransition> for Error {
    fn from(invalid: planproof_model::run::InvalidTransition) -> Self {
        Self::input(Code::RunState, invalid.to_string()).hint("`planproof status` shows the state of the run")
    }
}

impl From<planproof_model::backlog::Refused> for Error {
    fn from(refused: planproof_model::backlog::Refused) -> Self {
        let allowed: Vec<_> = refused.allowed.iter().map(ToString::to_string).collect();
        Self::input(Code::Transition, refused.to_string()).hint(format!(
            "it can move to {}; `planproof backlog set {} --status STATUS` sets any status",
            allowed.join(", "),
            refused.id
        ))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_git_lock_failures_get_the_git_lock_code() {
        let code = |stderr: &str| {
            Error::from(planproof_git::Error::Failed { command: "add".into(), stderr: stderr.into() }).code
        };
        assert_eq!(code("fatal: Unable to create '/a/.git/index.lock': File exists."), Code::GitLock);
        assert_eq!(code("error: unable to index file 'Cargo.lock'"), Code::Git);
    }

    #[test]
    fn an_error_keeps_its_source_and_serializes_its_code() {
        let error = Error::from(io::Error::from(io::ErrorKind::StorageFull));
        assert!(std::error::Error::source(&error).is_some_and(<dyn std::error::Error>::is::<io::Error>));
        assert_eq!(serde_json::to_value(&error).unwrap()["code"], "disk-full");
    }
}
