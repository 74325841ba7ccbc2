//! Results go to stdout; progress, questions and errors go to stderr.

use std::io::{self, IsTerminal, Write};
use std::sync::OnceLock;
use std::sync::atomic::Ordering;

use planproof_project::{Cancel, Code, Error, ErrorKind, Result};
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::termios::{QueueSelector, tcflush};
use serde::Serialize;
use signal_hook::consts::{SIGINT, SIGTERM};

use crate::page::{Page, bad, bold, command, dim, draw, plain, wary};

pub struct Ui {
    json: bool,
}

impl Ui {
    pub fn new(json: bool) -> Self {
        Self { json }
    }

    /// Gives a command's result: as JSON if that was asked for, or else as a page.
    pub fn result<T: Serialize>(&self, value: &T, page: impl FnOnce(&T) -> Page) -> Result<()> {
        if self.json {
            return print(
                format!("{}\n", planproof_secrets::redact_json(&serde_json::to_string_pretty(value)?)).as_bytes(),
            );
        }
        ignore_closed_pipe(anstream::stdout().write_all(draw(&page(value)).as_bytes()))
    }

    pub fn wants_json(&self) -> bool {
        self.json
    }

    /// Reports the error of a command that has no result.
    pub fn fail(&self, error: &Error) -> ErrorKind {
        tell(&error_page(error));
        // If stdout is broken as well, the exit code is all that is left.
        let _ = self.result(&serde_json::json!({ "error": error }), |_| Page::default());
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

/// Writes to stdout as it is. Text from a user or an agent must have been redacted.
pub fn print(bytes: &[u8]) -> Result<()> {
    ignore_closed_pipe(io::stdout().write_all(bytes))
}

fn ignore_closed_pipe(result: io::Result<()>) -> Result<()> {
    Ok(result.or_else(|error| if error.kind() == io::ErrorKind::BrokenPipe { Ok(()) } else { Err(error) })?)
}

/// Writes to stderr. A run goes on though nobody is listening.
pub fn tell(page: &Page) {
    let _ = anstream::stderr().write_all(draw(page).as_bytes());
}

pub fn warning(text: &str) -> Page {
    Page::of([wary("warning: "), plain(text)])
}

pub fn has_person() -> bool {
    io::stdin().is_terminal() && io::stderr().is_terminal()
}

/// Asks until the answer is one of the choices, or the start of one. The end of input is the last choice.
pub fn ask<'a>(question: &str, choices: &[&'a str]) -> Result<&'a str> {
    loop {
        let prompt = draw(&Page::of([bold(question), dim(format!(" [{}]", choices.join("/")))]));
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

/// Asks for text: one line, and any that were pasted with it.
pub fn ask_words(question: &str) -> Result<String> {
    write!(anstream::stderr(), "{} ", draw(&Page::of([bold(question)])).trim_end())?;
    let (stdin, mut answer) = (io::stdin(), String::new());
    let moment = Timespec { tv_sec: 0, tv_nsec: 100_000_000 };
    let has_more = || poll(&mut [PollFd::new(&stdin, PollFlags::IN)], Some(&moment)).is_ok_and(|ready| ready > 0);
    while stdin.read_line(&mut answer)? > 0 && has_more() {}
    Ok(answer.trim().to_owned())
}

/// Drops what was typed ahead, which cannot be an answer to what has not been seen.
pub fn forget_keys() {
    let _ = tcflush(io::stdin(), QueueSelector::IFlush);
}

/// Goes on only if a person says yes, here or with `--yes`. `again` is the command that needs no terminal.
pub fn confirm(question: &str, yes: bool, again: &str) -> Result<()> {
    if yes || (has_person() && ask(question, &["yes", "no"])? == "yes") {
        return Ok(());
    }
    let message = if has_person() {
        "cancelled; nothing was changed".to_owned()
    } else {
        format!("a person must answer: {question}")
    };
    Err(Error::new(ErrorKind::Waiting, Code::Confirmation, message).hint(format!("to say yes: {again} --yes")))
}

/// While this is held, Ctrl-C asks for an orderly stop, and a second one leaves at once. At other times it just leaves.
pub struct Signals {
    pub cancel: Cancel,
}

impl Signals {
    pub fn catch() -> Result<Self> {
        static CANCEL: OnceLock<Cancel> = OnceLock::new();
        let is_first = CANCEL.get().is_none();
        let cancel = CANCEL.get_or_init(Cancel::default).clone();
        for signal in [SIGINT, SIGTERM].into_iter().filter(|_| is_first) {
            signal_hook::flag::register_conditional_shutdown(signal, 130, cancel.flag())?;
            signal_hook::flag::register(signal, cancel.flag())?;
        }
        cancel.flag().store(false, Ordering::SeqCst);
        Ok(Self { cancel })
    }
}

/// From now on a closed terminal does not end the process, so that it can finish or undo what it has begun.
pub fn outlive_terminal() -> Result<()> {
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
