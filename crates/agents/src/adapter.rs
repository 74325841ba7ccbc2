//! What an adapter provides, and the running of a program that all of them share.

use std::io;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use planproof_exec::{Cancel, Capture, Cmd, End, Lines, Stream, Supervision};
use planproof_model::Usage;
use planproof_secrets::{redact, redact_json, without_escapes};
use serde_json::Value;

use crate::{Agent, AgentError, Request, Response};

/// Bytes kept of an agent's stdout, half from each end. No single event may be longer either.
const OUTPUT_LIMIT: usize = 4 << 20;

pub trait Adapter {
    fn command(&self, agent: &Agent, request: &Request<'_>) -> io::Result<Cmd>;

    /// A reader for a program that prints one JSON event a line. Without one, stdout is the reply.
    fn events(&self, request: &Request<'_>) -> io::Result<Option<Box<dyn Events>>>;

    /// What can be known of its login without a paid call.
    fn check(&self, _: &Agent, _: &Path, _: &Cancel) -> Result<(), AgentError> {
        Ok(())
    }
}

pub trait Events {
    /// Takes an event, and says what the agent is now doing if the event tells.
    fn read(&mut self, event: &Value) -> Option<String>;

    fn state(&self) -> &Session;

    /// The file for the program's stdin, if that is not the prompt.
    fn input(&self) -> Option<PathBuf> {
        None
    }

    /// Takes what the end of the program says, where its events say too little.
    fn ended(&mut self, _: End, _stderr: &str) {}
}

/// What an agent's events have said so far.
#[derive(Debug, Default)]
pub struct Session {
    pub started: bool,
    /// From the event that ends the session: the reply, or why there is none.
    pub result: Option<Result<String, String>>,
    pub agent_error: Option<AgentError>,
    /// What it was retrying, if its last event was a retry.
    pub retrying: Option<AgentError>,
    pub usage: Option<Usage>,
    /// It has nothing more to say, and would not end by itself.
    pub is_over: bool,
    /// It is given up if it has not begun its work by then.
    pub due: Option<Instant>,
}

/// In millionths of a dollar.
#[expect(clippy::cast_possible_truncation, clippy::cast_sign_loss, reason = "the cast saturates")]
pub fn micro(usd: f64) -> u64 {
    (usd * 1e6).round() as u64
}

/// A tool's name, and what it is used on.
pub fn doing(tool: &str, input: &Value) -> String {
    let subject =
        ["file_path", "filePath", "command", "pattern", "description"].iter().find_map(|key| input[key].as_str());
    format!("{tool} {}", subject.unwrap_or_default())
}

pub fn call(adapter: &dyn Adapter, agent: &Agent, request: &Request<'_>) -> Result<Response, AgentError> {
    let cannot_start = |error: io::Error| AgentError::CannotStart(error.to_string());
    let cmd = (request.in_tree)(adapter.command(agent, request).map_err(cannot_start)?)
        .map_err(AgentError::CannotStart)?
        .env("PLANPROOF_ROLE", request.role.name())
        .env("PLANPROOF_SLICE", request.slice)
        .env("PLANPROOF_BRIEF", request.brief);
    let mut events = adapter.events(request).map_err(cannot_start)?;
    let input = events.as_ref().and_then(|events| events.input());
    let (mut stdout, mut stderr, mut lines) =
        (Capture::new(OUTPUT_LIMIT), Capture::new(64 << 10), Lines::new(OUTPUT_LIMIT));
    let mut read_events = |bytes: &[u8]| {
        let Some(events) = &mut events else { return true };
        lines.push(bytes, |line| {
            let event = line.starts_with(b"{").then(|| serde_json::from_slice(line).ok()).flatten();
            event.and_then(|event| events.read(&event)).inspect(|doing| (request.activity)(doing));
        });
        let Session { is_over, agent_error, due, .. } = events.state();
        !is_over
            && !matches!(agent_error, Some(AgentError::NotLoggedIn(_)))
            && due.is_none_or(|due| Instant::now() < due)
    };
    let how = Supervision {
        timeout: agent.timeout,
        cancel: request.cancel,
        input: Some(input.as_deref().unwrap_or(request.prompt)),
        merge_output: false,
    };
    let finished = cmd.supervise(how, &mut |stream, bytes| {
        if stream == Stream::Stderr {
            stderr.push(bytes);
            return true;
        }
        stdout.push(bytes);
        read_events(bytes)
    });
    let finished = finished.map_err(cannot_start)?;
    read_events(b"\n");
    let (stdout, stderr) = (stdout.into_text(), redact(&without_escapes(&stderr.into_text())).into_owned());
    for (name, text) in [("stdout.log", &stdout), ("stderr.log", &stderr)] {
        // A paid reply is worth more than its log, so a full disk must not lose it here.
        let _ = fs_err::write(request.folder.join(name), redact_log(text));
    }
    if let Some(events) = &mut events {
        events.ended(finished.end, &stderr);
    }
    let plain = Session {
        // A shell exits with 126 or 127 when it cannot start what it was given.
        started: !(matches!(finished.end, End::Exited(126 | 127)) && stdout.is_empty()),
        result: (events.is_none() && finished.end == End::Exited(0)).then_some(Ok(stdout)),
        ..Session::default()
    };
    let session = events.as_ref().map_or(&plain, |events| events.state());
    let result = conclude(session, finished.end, &stderr).inspect_err(|_| {
        if let Some(usage) = session.usage.filter(|usage| usage.micro_usd > 0 || usage.input_tokens > 0) {
            (request.lost)(usage, finished.millis);
        }
    })?;
    Ok(Response {
        result,
        usage: session.usage.unwrap_or(Usage::UNKNOWN),
        millis: finished.millis,
        agent: agent.name.clone(),
    })
}

/// A line of JSON is redacted by its strings, since an escaped quote or line break would hide a credential's context.
fn redact_log(text: &str) -> String {
    let plain = without_escapes(text);
    let lines =
        plain.split_inclusive('\n').map(|line| if line.starts_with('{') { redact_json(line) } else { line.into() });
    redact(&lines.collect::<String>()).into_owned()
}

/// Success needs both exit code 0 and an event that says so.
fn conclude(session: &Session, end: End, stderr: &str) -> Result<Result<String, String>, AgentError> {
    let last_words = &stderr[stderr.ceil_char_boundary(stderr.len().saturating_sub(2000))..].trim();
    match (end, &session.result, &session.agent_error) {
        (End::Exited(0), Some(Ok(reply)), _) => Ok(Ok(reply.clone())),
        (End::Abandoned, Some(Ok(reply)), _) if session.is_over => Ok(Ok(reply.clone())),
        (End::Cancelled, ..) => Err(AgentError::Cancelled),
        (_, _, Some(agent_error)) => Err(agent_error.clone()),
        (End::TimedOut(_), ..) if let Some(agent_error) = &session.retrying => Err(agent_error.clone()),
        (End::Exited(1..), ..) if !session.started => Err(AgentError::CannotStart(format!("it {end}: {last_words}"))),
        (_, Some(Err(why)), _) => Ok(Err(format!("failed: {why}"))),
        (End::Exited(0), None, _) => Ok(Err(format!("ended without a result\n{last_words}"))),
        _ => Ok(Err(format!("{end}\n{last_words}"))),
    }
}

/// Runs a quick question to the program, such as whether it is logged in. Gives its end and its output.
pub fn ask(cmd: Cmd, folder: &Path, cancel: &Cancel) -> Result<(End, String), AgentError> {
    let mut output = Capture::new(16 << 10);
    let how = Supervision { timeout: Duration::from_secs(30), cancel, input: None, merge_output: true };
    let finished = cmd.cwd(folder).supervise(how, &mut |_, bytes| {
        output.push(bytes);
        true
    });
    let output = output.into_text();
    match finished.map_err(|error| AgentError::CannotStart(error.to_string()))?.end {
        End::Cancelled => Err(AgentError::Cancelled),
        End::Exited(126 | 127) => Err(AgentError::CannotStart(output.trim().to_owned())),
        end => Ok((end, output)),
    }
}

pub fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

#[cfg(test)]
pub fn conclusion(mut events: impl Events, stream: &[Value], code: i32) -> Result<Result<String, String>, AgentError> {
    for event in stream {
        events.read(event);
    }
    events.ended(End::Exited(code), "");
    conclude(events.state(), End::Exited(code), "")
}
