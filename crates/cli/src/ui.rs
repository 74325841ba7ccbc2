//! Terminal input, output and signals. Results go to stdout; progress, questions and errors go to stderr.

use std::io::{self, IsTerminal, Write};
use std::sync::OnceLock;
use std::sync::atomic::Ordering;

use planproof_project::{Cancel, Code, Error, ErrorKind, Result};
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::termios::{OptionalActions, QueueSelector, tcflush, tcgetattr, tcsetattr};
use serde::Serialize;
use signal_hook::consts::{SIGINT, SIGTERM};

use crate::page::{Page, bad, bold, command, dim, plain, to_ansi, warn};

/// Prints results in the format that `--json` selects.
pub struct Ui {
    json: bool,
}

impl Ui {
    pub fn new(json: bool) -> Self {
        Self { json }
    }

    /// Prints a command's result to stdout, redacted: as JSON with `--json`, and otherwise as the page that `page`
    /// returns.
    pub fn print_result<T: Serialize>(&self, value: &T, page: impl FnOnce(&T) -> Page) -> Result<()> {
        if self.json {
            return print(
                format!("{}\n", planproof_secrets::redact_json(&serde_json::to_string_pretty(value)?)).as_bytes(),
            );
        }
        ignore_closed_pipe(anstream::stdout().write_all(to_ansi(&page(value)).as_bytes()))
    }

    pub fn is_json(&self) -> bool {
        self.json
    }

    /// Reports the error of a command that has no result. Returns its kind, which decides the exit code.
    pub fn report_error(&self, error: &Error) -> ErrorKind {
        print_stderr(&error_page(error));
        // If stdout is broken as well, the exit code is all that is left.
        let _ = self.print_result(&serde_json::json!({ "error": error }), |_| Page::default());
        error.kind
    }
}

pub fn error_page(error: &Error) -> Page {
    let (cause, detail) = error.message.split_once('\n').unwrap_or((&error.message, ""));
    let mut page = Page::of([bad("error: "), bold(cause)]);
    page.block(4, detail, dim);
    if !error.hint.is_empty() {
        page.line([command("hint: "), plain(&error.hint)]);
    }
    page
}

/// Writes bytes to stdout unchanged. The caller must redact any text from a user or an agent.
pub fn print(bytes: &[u8]) -> Result<()> {
    ignore_closed_pipe(io::stdout().write_all(bytes))
}

fn ignore_closed_pipe(result: io::Result<()>) -> Result<()> {
    Ok(result.or_else(|error| if error.kind() == io::ErrorKind::BrokenPipe { Ok(()) } else { Err(error) })?)
}

/// Writes a page to stderr. Ignores write errors, so that a run continues if stderr is closed.
pub fn print_stderr(page: &Page) {
    let _ = anstream::stderr().write_all(to_ansi(page).as_bytes());
}

pub fn warning(text: &str) -> Page {
    Page::of([warn("warning: "), plain(text)])
}

/// Returns the argument, or the text on stdin if it is `-`. At most a little more than a request's limit is read.
pub fn text_or_stdin(argument: &str) -> Result<String> {
    if argument != "-" {
        return Ok(argument.to_owned());
    }
    let mut bytes = Vec::new();
    io::Read::read_to_end(
        &mut io::Read::take(io::stdin(), planproof_plan::plan_file::REQUEST_LIMIT as u64 * 4),
        &mut bytes,
    )?;
    Ok(planproof_project::files::decoded(&bytes, "the request", Code::Usage)?.0)
}

/// Returns whether the user can be prompted, which needs a terminal on both stdin and stderr.
pub fn is_interactive() -> bool {
    io::stdin().is_terminal() && io::stderr().is_terminal()
}

/// Prompts until the answer is one of `choices` or a prefix of one. End of input selects the last choice.
pub fn ask<'a>(question: &str, choices: &[&'a str]) -> Result<&'a str> {
    loop {
        let prompt = to_ansi(&Page::of([bold(question), dim(format!(" [{}]", choices.join("/")))]));
        write!(anstream::stderr(), "{} ", prompt.trim_end())?;
        let mut answer = String::new();
        if io::stdin().read_line(&mut answer)? == 0 {
            return Ok(choices.last().copied().unwrap_or_default());
        }
        let answer = answer.trim().to_lowercase();
        if let Some(choice) = choices.iter().find(|choice| !answer.is_empty() && choice.starts_with(&answer)) {
            return Ok(choice);
        }
    }
}

/// Like [`ask`], but takes a choice's first letter without Enter. Ctrl-C, Ctrl-D and Escape give the last choice.
pub fn ask_key<'a>(question: &str, choices: &[&'a str]) -> Result<&'a str> {
    let keys: Vec<_> = choices.iter().map(|choice| format!("[{}]{}", &choice[..1], &choice[1..])).collect();
    let stdin = io::stdin();
    let normal = tcgetattr(&stdin).map_err(io::Error::from)?;
    let mut raw = normal.clone();
    raw.make_raw();
    // Flushing drops keys that were typed before the question was shown.
    tcsetattr(&stdin, OptionalActions::Flush, &raw).map_err(io::Error::from)?;
    let _ = write!(
        anstream::stderr(),
        "{} ",
        to_ansi(&Page::of([bold(question), dim(format!(" {}", keys.join(" ")))])).trim_end()
    );
    let mut key = [0];
    let choice = loop {
        if !matches!(rustix::io::read(&stdin, &mut key), Ok(1)) || [3, 4, 27].contains(&key[0]) {
            break choices.last().copied().unwrap_or_default();
        }
        if let Some(choice) = choices.iter().find(|choice| choice.as_bytes()[0] == key[0].to_ascii_lowercase()) {
            break choice;
        }
    };
    tcsetattr(&stdin, OptionalActions::Now, &normal).map_err(io::Error::from)?;
    writeln!(anstream::stderr(), "{choice}")?;
    Ok(choice)
}

/// Prompts for free text. Reads one line, and any further lines that were pasted with it.
pub fn ask_text(question: &str) -> Result<String> {
    write!(anstream::stderr(), "{} ", to_ansi(&Page::of([bold(question)])).trim_end())?;
    let stdin = io::stdin();
    let mut answer = String::new();
    let paste_timeout = Timespec { tv_sec: 0, tv_nsec: 100_000_000 };
    let has_more =
        || poll(&mut [PollFd::new(&stdin, PollFlags::IN)], Some(&paste_timeout)).is_ok_and(|ready| ready > 0);
    while stdin.read_line(&mut answer)? > 0 && has_more() {}
    Ok(answer.trim().to_owned())
}

/// Discards typed-ahead input, so that it cannot answer a question that the user has not seen.
pub fn discard_pending_input() {
    let _ = tcflush(io::stdin(), QueueSelector::IFlush);
}

/// Succeeds only if the user confirms, at the prompt or with `--yes`. The error's hint suggests running `retry_command`
/// with `--yes`.
pub fn confirm(question: &str, yes: bool, retry_command: &str) -> Result<()> {
    if yes || (is_interactive() && ask(question, &["yes", "no"])? == "yes") {
        return Ok(());
    }
    let message = if is_interactive() {
        "cancelled; nothing was changed".to_owned()
    } else {
        format!("a person must answer: {question}")
    };
    Err(Error::new(ErrorKind::Waiting, Code::Confirmation, message).hint(format!("to say yes: {retry_command} --yes")))
}

/// A guard that turns the first Ctrl-C or SIGTERM into a cancellation request; a second one exits immediately.
///
/// Dropping the guard sets the flag, so that any later signal exits immediately.
pub struct Signals {
    pub cancel: Cancel,
}

impl Signals {
    pub fn catch() -> Result<Self> {
        static CANCEL: OnceLock<Cancel> = OnceLock::new();
        let is_first = CANCEL.get().is_none();
        let cancel = CANCEL.get_or_init(Cancel::default).clone();
        if is_first {
            for signal in [SIGINT, SIGTERM] {
                signal_hook::flag::register_conditional_shutdown(signal, 130, cancel.flag())?;
                signal_hook::flag::register(signal, cancel.flag())?;
            }
        }
        cancel.flag().store(false, Ordering::SeqCst);
        Ok(Self { cancel })
    }
}

/// Ignores SIGHUP from now on, so that the process can finish or undo its work if the terminal closes.
pub fn ignore_hangup() -> Result<()> {
    signal_hook::flag::register(signal_hook::consts::SIGHUP, std::sync::Arc::default())?;
    Ok(())
}

impl Drop for Signals {
    fn drop(&mut self) {
        self.cancel.request();
    }
}

pub fn stdout_is_terminal() -> bool {
    io::stdout().is_terminal()
}
