//! An error is a kind, a cause and the way on.

use std::{fmt, io};

use serde::{Deserialize, Serialize};

pub type Result<T> = std::result::Result<T, Error>;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum ErrorKind {
    NotProven,
    /// Bad usage, configuration or input file.
    Input,
    Waiting,
    Environment,
    Interrupted,
}

#[derive(Clone, Debug, Serialize)]
pub struct Error {
    #[serde(skip)]
    pub kind: ErrorKind,
    /// A name that scripts can rely on.
    pub code: &'static str,
    pub message: String,
    pub hint: String,
    /// When a limit or a budget lets the work go on.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub until: Option<jiff::Timestamp>,
}

impl Error {
    pub fn new(kind: ErrorKind, code: &'static str, message: impl Into<String>) -> Self {
        Self { kind, code, message: message.into(), hint: String::new(), until: None }
    }

    pub fn input(code: &'static str, message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Input, code, message)
    }

    pub fn environment(code: &'static str, message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Environment, code, message)
    }

    pub fn interrupted() -> Self {
        Self::new(ErrorKind::Interrupted, "interrupted", "interrupted")
    }

    pub fn hint(self, hint: impl Into<String>) -> Self {
        Self { hint: hint.into(), ..self }
    }

    /// A fault of git, the journal or the file system, with the way on where its words give one away.
    fn from_below(code: &'static str, message: String, hint: &str) -> Self {
        if ["No space left", "disk is full", "quota exceeded"].iter().any(|words| message.contains(words)) {
            Self::environment("disk-full", message).hint(DISK_HINT)
        } else if message.contains(".lock': File exists") {
            Self::environment("git-lock", message).hint(LOCK_HINT)
        } else {
            Self::environment(code, message).hint(hint)
        }
    }
}

pub(crate) const DISK_HINT: &str =
    "free some space (`planproof clean` removes idle trees), then run the same command again";
pub(crate) const LOCK_HINT: &str = "if no git process is running, delete that file; then run the same command again";
pub(crate) const JOURNAL_HINT: &str = "if it is damaged, move .git/planproof away; then merge the run's branch, \
    which has its proven commits and marks (git branch --list 'planproof/*'), and run the plan again for the rest";
const AGAIN: &str = "mend the cause, then run the same command again";

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for Error {}

impl From<io::Error> for Error {
    fn from(error: io::Error) -> Self {
        Self::from_below("io", error.to_string(), AGAIN)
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
        let message = error.to_string();
        match error {
            NotARepository(_) => Self::input("no-repository", message)
                .hint("change to your project's folder, or make it a repository with `git init`"),
            NotInstalled(_) => Self::environment("no-git", message).hint("install git, and put it on PATH"),
            _ => Self::from_below("git", message, AGAIN),
        }
    }
}

impl From<planproof_store::Error> for Error {
    fn from(error: planproof_store::Error) -> Self {
        let hint = match error {
            planproof_store::Error::TooNew { .. } => "upgrade planproof",
            _ => JOURNAL_HINT,
        };
        Self::from_below("journal", error.to_string(), hint)
    }
}

impl From<planproof_model::run::Misfit> for Error {
    fn from(misfit: planproof_model::run::Misfit) -> Self {
        Self::input("run-state", misfit.to_string()).hint("`planproof status` shows where the run stands")
    }
}

impl From<planproof_model::backlog::Refused> for Error {
    fn from(refused: planproof_model::backlog::Refused) -> Self {
        let allowed: Vec<_> = refused.allowed.iter().map(ToString::to_string).collect();
        Self::input("transition", refused.to_string()).hint(format!(
            "it can go to {}; `planproof backlog set {} --status STATUS` puts it anywhere",
            allowed.join(", "),
            refused.id
        ))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_lock_that_git_could_not_take_is_to_be_deleted() {
        let code = |stderr: &str| {
            Error::from(planproof_git::Error::Failed { command: "add".into(), stderr: stderr.into() }).code
        };
        assert_eq!(code("fatal: Unable to create '/a/.git/index.lock': File exists."), "git-lock");
        assert_eq!(code("error: unable to index file 'Cargo.lock'"), "git");
    }
}
