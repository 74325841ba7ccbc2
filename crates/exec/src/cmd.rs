//! The command builder, and two ways to run a trusted program: with captured output, or on the user's terminal.

use std::ffi::{OsStr, OsString};
use std::io;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus, Stdio};

use crate::Capture;
use crate::pump::{Pump, Stream};
use crate::sandbox::Rules;

/// Variables that are removed from every command. If inherited from a git hook or alias, they would point git at the
/// wrong repository or change how paths are matched.
const GIT_VARIABLES: [&str; 13] = [
    "GIT_DIR",
    "GIT_WORK_TREE",
    "GIT_INDEX_FILE",
    "GIT_COMMON_DIR",
    "GIT_OBJECT_DIRECTORY",
    "GIT_ALTERNATE_OBJECT_DIRECTORIES",
    "GIT_NAMESPACE",
    "GIT_PREFIX",
    "GIT_DIFF_OPTS",
    "GIT_LITERAL_PATHSPECS",
    "GIT_GLOB_PATHSPECS",
    "GIT_NOGLOB_PATHSPECS",
    "GIT_ICASE_PATHSPECS",
];

/// A command to run, with its arguments, working folder and environment.
#[derive(Clone, Debug)]
pub struct Cmd {
    program: OsString,
    args: Vec<OsString>,
    cwd: Option<PathBuf>,
    /// Changes to the environment, applied in order. `None` removes the variable.
    env: Vec<(OsString, Option<OsString>)>,
    pub(crate) sandbox: Option<Rules>,
    pub(crate) interrupts_first: bool,
}

/// The result of [`Cmd::output`].
#[derive(Debug)]
pub struct Output {
    pub status: ExitStatus,
    pub stdout: Vec<u8>,
    pub stderr: String,
    /// Whether stdout exceeded its limit, in which case the program was killed.
    pub truncated: bool,
}

impl Cmd {
    pub fn new(program: impl AsRef<OsStr>) -> Self {
        let env = GIT_VARIABLES.iter().map(|name| (name.into(), None)).collect();
        Self {
            program: program.as_ref().into(),
            args: Vec::new(),
            cwd: None,
            env,
            sandbox: None,
            interrupts_first: false,
        }
    }

    pub fn shell(script: &str) -> Self {
        Self::new("/bin/sh").args(["-c", script])
    }

    /// Runs a command that a user wrote, with Bash if it is installed. Users try their commands in Bash or zsh.
    pub fn user_command(script: &str) -> Self {
        static BASH: std::sync::LazyLock<Option<PathBuf>> = std::sync::LazyLock::new(|| {
            let system = Some(PathBuf::from("/bin/bash")).filter(|bash| bash.exists());
            let on_path = || find_program("bash", Path::new("/"));
            // The Bash of macOS is version 3.2, so users install a newer one.
            if cfg!(target_os = "macos") { on_path().or(system) } else { system.or_else(on_path) }
        });
        match &*BASH {
            // Some builds of Bash read `~/.bashrc` even for `-c`, if stdin is a socket.
            Some(bash) => Self::new(bash).args(["--norc", "-c", script]),
            None => Self::shell(script),
        }
    }

    pub fn arg(self, arg: impl AsRef<OsStr>) -> Self {
        self.args([arg])
    }

    pub fn args(mut self, args: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Self {
        self.args.extend(args.into_iter().map(|arg| arg.as_ref().into()));
        self
    }

    pub fn cwd(mut self, folder: impl Into<PathBuf>) -> Self {
        self.cwd = Some(folder.into());
        self
    }

    pub fn env(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.env.push((name.into(), Some(value.as_ref().into())));
        self
    }

    pub fn env_remove(mut self, name: &str) -> Self {
        self.env.push((name.into(), None));
        self
    }

    /// Makes a supervisor stop the program with SIGINT, and give it a few seconds before the usual signals.
    pub fn interrupt_before_stopping(mut self) -> Self {
        self.interrupts_first = true;
        self
    }

    /// Returns a shell script that runs this command with its folder and variables, and with the script's arguments.
    pub fn to_script(&self) -> String {
        let quoted = |word: &OsStr| format!("'{}'", word.to_string_lossy().replace('\'', r"'\''"));
        let mut lines = vec!["#!/bin/sh".to_owned()];
        lines.extend(self.cwd.iter().map(|folder| format!("cd {} || exit", quoted(folder.as_os_str()))));
        lines.extend(self.env.iter().map(|(name, value)| match value {
            Some(value) => format!("export {}={}", name.display(), quoted(value)),
            None => format!("unset {}", name.display()),
        }));
        let words: Vec<_> = std::iter::once(&self.program).chain(&self.args).map(|word| quoted(word)).collect();
        format!("{}\nexec {} \"$@\"\n", lines.join("\n"), words.join(" "))
    }

    /// Runs a trusted program such as git to completion, with `input` as its stdin, and captures its output.
    ///
    /// The program keeps the controlling terminal, so it can ask for a passphrase.
    pub fn output(&self, input: &[u8], stdout_limit: usize) -> io::Result<Output> {
        self.log_start();
        let mut command = self.std_command();
        command.stdin(if input.is_empty() { Stdio::null() } else { Stdio::piped() });
        let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn()?;
        let mut pump = Pump::new();
        pump.read_from(Stream::Stdout, child.stdout.take());
        pump.read_from(Stream::Stderr, child.stderr.take());
        if let Some(stdin) = child.stdin.take() {
            pump.write_to(stdin, input)?;
        }
        let mut stdout = Vec::new();
        let mut stderr = Capture::new(16 * 1024);
        let mut has_exited = false;
        while !pump.is_drained() && stdout.len() <= stdout_limit {
            let was_ready = pump.poll_once(&mut |stream, bytes| match stream {
                Stream::Stdout => stdout.extend_from_slice(bytes),
                Stream::Stderr => stderr.push(bytes),
            })?;
            // A daemon that the program started may keep the pipes open forever.
            if !was_ready && has_exited {
                break;
            }
            has_exited = has_exited || (!was_ready && child.try_wait()?.is_some());
        }
        let truncated = stdout.len() > stdout_limit;
        if truncated {
            stdout.truncate(stdout_limit);
            child.kill()?;
        }
        Ok(Output { status: child.wait()?, stdout, stderr: stderr.into_text(), truncated })
    }

    /// Runs an interactive program, such as an editor, on the user's terminal.
    pub fn interact(&self) -> io::Result<ExitStatus> {
        self.log_start();
        self.std_command().status()
    }

    /// Logs the command line. The environment is omitted, since it holds API keys.
    pub(crate) fn log_start(&self) {
        let words = || std::iter::once(&self.program).chain(&self.args).map(|word| word.to_string_lossy());
        let quoted = || {
            words()
                .map(|word| shlex::try_quote(&word).map_or_else(|_| word.to_string(), Into::into))
                .collect::<Vec<_>>()
        };
        tracing::debug!(folder = ?self.cwd.as_deref().unwrap_or(".".as_ref()), sandboxed = self.sandbox.is_some(), "starting {}", quoted().join(" "));
    }

    pub(crate) fn std_command(&self) -> Command {
        #[expect(clippy::disallowed_methods, reason = "this is the only place that may create a process")]
        let mut command = Command::new(&self.program);
        command.args(&self.args);
        if let Some(folder) = &self.cwd {
            command.current_dir(folder).env("PWD", folder);
        }
        for (name, value) in &self.env {
            match value {
                Some(value) => command.env(name, value),
                None => command.env_remove(name),
            };
        }
        command
    }
}

/// Returns the program's full path. Searches `PATH`, or resolves from `folder` if the name contains a slash.
pub fn find_program(name: &str, folder: &Path) -> Option<PathBuf> {
    which::which_in(name, std::env::var_os("PATH"), folder).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn input_larger_than_a_pipe_does_not_deadlock() {
        let input = vec![b'x'; 1 << 20];
        assert_eq!(Cmd::new("cat").output(&input, usize::MAX).unwrap().stdout, input);
    }

    #[test]
    fn endless_output_is_cut_at_the_limit() {
        let output = Cmd::new("yes").output(b"", 4).unwrap();
        assert_eq!((output.stdout.as_slice(), output.truncated), (&b"y\ny\n"[..], true));
    }
}
