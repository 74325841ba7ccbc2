//! The traits that an adapter implements, and the code that runs an agent's program for all adapters.

use std::io;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use planproof_exec::{Cancel, Capture, Cmd, End, Lines, Stream, Supervision};
use planproof_model::Usage;
use planproof_secrets::{redact, redact_json, without_escapes};
use serde_json::Value;

use crate::{Agent, AgentError, Request, Response};

/// The bytes kept of an agent's stdout, half from each end. This is also the size limit of a single event.
const OUTPUT_LIMIT: usize = 4 << 20;
/// How long an agent has to end its turn after [`EventReader::ask_to_stop`].
const STOP_TIMEOUT: Duration = Duration::from_secs(3);

/// Describes how to start one kind of agent and how to read its output.
pub trait Adapter {
    /// Adds the arguments and variables for one call to `cmd`, which starts the agent's program in the work tree.
    fn command(&self, cmd: Cmd, agent: &Agent, request: &Request<'_>) -> io::Result<Cmd>;

    /// Returns a reader for a program that prints one JSON event per line. With `None`, all of stdout is the reply.
    fn events(&self, agent: &Agent, request: &Request<'_>) -> io::Result<Option<Box<dyn EventReader>>>;

    /// Checks the agent's login, as far as that is possible without calling a model. Returns who is billed, if known.
    fn check(&self, _: &Agent, _: &Path, _: &Cancel) -> Result<Option<String>, AgentError> {
        Ok(None)
    }
}

/// Turns an agent's JSON events into a [`CallState`].
pub trait EventReader {
    /// Handles one event. Returns a description of the agent's current activity, if the event has one.
    fn read(&mut self, event: &Value) -> Option<String>;

    fn state(&self) -> &CallState;

    /// Returns the file to use as the program's stdin. With `None`, stdin is the prompt file.
    fn input(&self) -> Option<PathBuf> {
        None
    }

    /// Asks the agent to end its turn, after a timeout or a cancellation. Returns false if it cannot be asked.
    fn ask_to_stop(&mut self) -> bool {
        false
    }

    /// Handles the program's exit, for errors that only the exit code or stderr shows.
    fn handle_exit(&mut self, _: End, _stderr: &str) {}
}

/// The state of a call, built from the agent's events so far.
#[derive(Debug, Default)]
pub struct CallState {
    /// Whether the program is known to have started.
    pub started: bool,
    /// The reply or the failure message, set by the event that ends the session.
    pub result: Option<Result<String, String>>,
    pub agent_error: Option<AgentError>,
    /// The error that the agent is retrying, if its last event was a retry. It is reported if the call times out.
    pub retrying: Option<AgentError>,
    pub usage: Option<Usage>,
    /// How many of the input tokens came from the cache.
    pub cached_tokens: u64,
    /// Whether the conversation is over and the program must be stopped, since it would not exit by itself.
    pub is_finished: bool,
    /// The program is stopped if it has not opened a session by this time.
    pub handshake_deadline: Option<Instant>,
}

/// Converts dollars to millionths of a dollar.
#[expect(clippy::cast_possible_truncation, clippy::cast_sign_loss, reason = "the cast saturates")]
pub fn to_micro_usd(usd: f64) -> u64 {
    (usd * 1e6).round() as u64
}

/// Describes a tool call by the tool's name and its main argument.
pub fn describe_tool_use(tool: &str, input: &Value) -> String {
    let subject =
        ["file_path", "filePath", "command", "pattern", "description"].iter().find_map(|key| input[key].as_str());
    format!("{tool} {}", subject.unwrap_or_default())
}

/// Runs the agent's program once, and writes its redacted output to log files in `request.folder`.
pub fn call(adapter: &dyn Adapter, agent: &Agent, request: &Request<'_>) -> Result<Response, AgentError> {
    let folders = [request.input_folder(), request.state_folder()];
    let remove_folders = || folders.iter().for_each(|folder| drop(std::fs::remove_dir_all(folder)));
    let cmd = (request.prepare_command)(agent.base_command()).map_err(AgentError::CannotStart)?;
    remove_folders();
    for folder in &folders {
        std::fs::DirBuilder::new()
            .mode(0o700)
            .create(folder)
            .map_err(|error| AgentError::CannotStart(format!("{}: {error}", folder.display())))?;
    }
    let response = run(adapter, cmd, agent, request);
    remove_folders();
    response
}

fn run(adapter: &dyn Adapter, cmd: Cmd, agent: &Agent, request: &Request<'_>) -> Result<Response, AgentError> {
    let cannot_start = |error: io::Error| AgentError::CannotStart(error.to_string());
    let cmd = (adapter.command(cmd, agent, request).map_err(cannot_start)?)
        .env("PLANPROOF_ROLE", request.role.name())
        .env("PLANPROOF_SLICE", request.slice)
        .env("PLANPROOF_BRIEF", request.brief);
    let mut events = adapter.events(agent, request).map_err(cannot_start)?;
    let input = events.as_ref().and_then(|events| events.input());
    let mut stdout = Capture::new(OUTPUT_LIMIT);
    let mut stderr = Capture::new(64 << 10);
    let mut lines = Lines::new(OUTPUT_LIMIT);
    let started = Instant::now();
    // Why the program is being stopped, and until when it may finish by itself.
    let mut stopping: Option<(End, Instant)> = None;
    // The limits are applied below, so that the agent can first be asked to stop.
    let supervision = Supervision {
        timeout: Duration::MAX,
        cancel: &Cancel::default(),
        input: Some(input.as_deref().unwrap_or(request.prompt)),
        merge_output: false,
    };
    let finished = cmd.supervise(supervision, &mut |stream, bytes| {
        if stream == Stream::Stderr {
            stderr.push(bytes);
            return true;
        }
        stdout.push(bytes);
        let wants_more = events.as_deref_mut().is_none_or(|events| read_events(events, &mut lines, bytes, request));
        let is_cancelled = request.cancel.is_requested();
        // Output can arrive after the program has ended, so only the periodic call without bytes starts a stop.
        if wants_more && bytes.is_empty() && stopping.is_none() && (is_cancelled || started.elapsed() > agent.timeout) {
            let was_asked = events.as_mut().is_some_and(|events| events.ask_to_stop());
            let end = if is_cancelled { End::Cancelled } else { End::TimedOut(agent.timeout) };
            stopping = Some((end, Instant::now() + if was_asked { STOP_TIMEOUT } else { Duration::ZERO }));
        }
        wants_more && stopping.is_none_or(|(_, deadline)| Instant::now() < deadline)
    });
    // A system shutdown signals every process at once, so the program may die before it is stopped here.
    let mut finished = finished
        .map_err(|error| if request.cancel.is_requested() { AgentError::Cancelled } else { cannot_start(error) })?;
    finished.end = match (stopping, finished.end) {
        (None, End::Signalled(_)) if request.cancel.is_requested() => End::Cancelled,
        (Some((end, _)), _) | (None, end) => end,
    };
    if let Some(events) = events.as_deref_mut() {
        read_events(events, &mut lines, b"\n", request);
    }
    let stdout = stdout.into_text();
    let stderr = redact(&without_escapes(&stderr.into_text())).into_owned();
    for (name, text) in [("stdout.log", &stdout), ("stderr.log", &stderr)] {
        // Ignore write errors: a full disk must not lose a reply that has cost money.
        let _ = fs_err::write(request.folder.join(name), redact_log(text));
    }
    if let Some(events) = &mut events {
        events.handle_exit(finished.end, &stderr);
    }
    let plain = CallState {
        // A shell exits with 126 or 127 when it cannot start the command.
        started: !(matches!(finished.end, End::Exited(126 | 127)) && stdout.is_empty()),
        result: if events.is_none() && finished.end == End::Exited(0) { Some(Ok(stdout)) } else { None },
        ..CallState::default()
    };
    let session = events.as_ref().map_or(&plain, |events| events.state());
    let with_price = |usage| agent.price.apply(usage, session.cached_tokens);
    let result = outcome_of(session, finished.end, &stderr).inspect_err(|_| {
        if let Some(usage) = session.usage.filter(|usage| usage.micro_usd > 0 || usage.input_tokens > 0) {
            (request.on_failed_usage)(with_price(usage), finished.millis);
        }
    })?;
    let usage = with_price(session.usage.unwrap_or(Usage::UNKNOWN));
    Ok(Response { result, usage, millis: finished.millis, agent: agent.name.clone() })
}

/// Gives the events in the program's next output to `events`. Returns whether the program should keep running.
fn read_events(events: &mut dyn EventReader, lines: &mut Lines, bytes: &[u8], request: &Request<'_>) -> bool {
    lines.push(bytes, |line| {
        if line.starts_with(b"{")
            && let Ok(event) = serde_json::from_slice(line)
            && let Some(activity) = events.read(&event)
        {
            (request.on_activity)(&activity);
        }
    });
    let CallState { is_finished, agent_error, handshake_deadline, .. } = events.state();
    !is_finished
        && !matches!(agent_error, Some(AgentError::NotLoggedIn(_)))
        && handshake_deadline.is_none_or(|handshake_deadline| Instant::now() < handshake_deadline)
}

/// Removes credentials and terminal escapes from an agent's output.
///
/// JSON lines are redacted string by string, since an escaped quote or line break would hide a credential's context.
fn redact_log(text: &str) -> String {
    let plain = without_escapes(text);
    let lines =
        plain.split_inclusive('\n').map(|line| if line.starts_with('{') { redact_json(line) } else { line.into() });
    redact(&lines.collect::<String>()).into_owned()
}

/// Returns the outcome of a call. Success needs a successful result, and either exit code 0 or a finished conversation.
///
/// The outer error means that the agent was unavailable. The inner error means that it ran and failed.
fn outcome_of(session: &CallState, end: End, stderr: &str) -> Result<Result<String, String>, AgentError> {
    let stderr_tail = &stderr[stderr.ceil_char_boundary(stderr.len().saturating_sub(2000))..].trim();
    match (end, &session.result, &session.agent_error) {
        (End::Exited(0), Some(Ok(reply)), _) => Ok(Ok(reply.clone())),
        (End::Abandoned, Some(Ok(reply)), _) if session.is_finished => Ok(Ok(reply.clone())),
        (End::Cancelled, ..) => Err(AgentError::Cancelled),
        (_, _, Some(agent_error)) => Err(agent_error.clone()),
        (End::TimedOut(_), ..) if let Some(agent_error) = &session.retrying => Err(agent_error.clone()),
        (End::Exited(1..), ..) if !session.started => Err(AgentError::CannotStart(format!("it {end}: {stderr_tail}"))),
        // The agent's own message would only say that it was interrupted.
        (End::TimedOut(_), ..) => Ok(Err(format!("{end}\n{stderr_tail}"))),
        (_, Some(Err(why)), _) => Ok(Err(format!("failed: {why}"))),
        (End::Exited(0), None, _) => Ok(Err(format!("ended without a result\n{stderr_tail}"))),
        _ => Ok(Err(format!("{end}\n{stderr_tail}"))),
    }
}

/// Runs a short query, such as a login check. Returns how the program ended, and its merged stdout and stderr.
pub fn run_query(cmd: Cmd, folder: &Path, cancel: &Cancel) -> Result<(End, String), AgentError> {
    let mut output = Capture::new(16 << 10);
    let supervision = Supervision { timeout: Duration::from_secs(30), cancel, input: None, merge_output: true };
    let finished = cmd.cwd(folder).supervise(supervision, &mut |_, bytes| {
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

/// Returns the value's string, or an empty string for any other JSON type.
pub fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

/// Returns the outcome of a call that prints `stream` and exits with `code`.
#[cfg(test)]
pub fn replay_events(
    mut events: impl EventReader,
    stream: &[Value],
    code: i32,
) -> Result<Result<String, String>, AgentError> {
    for event in stream {
        events.read(event);
    }
    events.handle_exit(End::Exited(code), "");
    outcome_of(events.state(), End::Exited(code), "")
}
