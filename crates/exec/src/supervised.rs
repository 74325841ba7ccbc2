//! Runs an untrusted program, which may hang, print without limit or leave processes behind.

use std::collections::BTreeMap;
use std::fmt;
use std::fs::File;
use std::io;
use std::path::Path;
use std::time::{Duration, Instant};

use crate::control_socket::{Report, SpawnRequest};
use crate::pool::Supervisor;
use crate::pump::{Pump, Stream};
use crate::{Cancel, Cmd};

/// A program that prints more bytes than this is killed.
const OUTPUT_LIMIT: usize = 1 << 30;
/// How long to keep reading after the program ends, in case a process that is not its descendant holds the pipes open.
const DRAIN_TIMEOUT: Duration = Duration::from_millis(500);

/// Options for [`Cmd::supervise`].
#[derive(Clone, Copy, Debug)]
pub struct Supervision<'a> {
    pub timeout: Duration,
    pub cancel: &'a Cancel,
    /// A file for the program's stdin.
    pub input: Option<&'a Path>,
    /// Whether to deliver stderr as stdout, in the order in which the two were written.
    pub merge_output: bool,
}

/// How a supervised program ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum End {
    Exited(i32),
    Signalled(i32),
    TimedOut(Duration),
    /// It was killed for exceeding the output limit.
    Flooded,
    Cancelled,
    /// It was stopped because the output callback returned false.
    Abandoned,
}

#[derive(Clone, Copy, Debug)]
pub struct Finished {
    pub end: End,
    pub millis: u64,
}

impl fmt::Display for End {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Exited(code) => write!(f, "exited with {code}"),
            Self::Signalled(signal) => write!(f, "was killed by signal {signal}"),
            Self::TimedOut(limit) => write!(f, "did not end within {}s", limit.as_secs_f64()),
            Self::Flooded => write!(f, "was ended after printing 1 GiB"),
            Self::Cancelled | Self::Abandoned => write!(f, "was stopped"),
        }
    }
}

impl Cmd {
    /// Runs the command under a supervisor. When this returns, none of the program's descendants is running.
    ///
    /// `sink` receives the output, and is also called periodically with no bytes. It returns false to stop the program.
    /// An error means that the program could not start, or that its supervisor died.
    pub fn supervise(
        &self,
        options: Supervision<'_>,
        sink: &mut dyn FnMut(Stream, &[u8]) -> bool,
    ) -> io::Result<Finished> {
        self.log_start();
        let started = Instant::now();
        let (mut supervisor, mut pump) = self.start(options)?;
        let mut reports = Vec::new();
        let mut printed = 0_usize;
        let mut spawn_helper = true;
        let mut stop_reason = None;
        let mut finished_at = None;
        let mut is_idle = false;
        let has_output = |pump: &Pump<'_, _>| pump.is_open(Some(Stream::Stdout)) || pump.is_open(Some(Stream::Stderr));
        while finished_at.is_none_or(|since: Instant| has_output(&pump) && since.elapsed() < DRAIN_TIMEOUT) {
            pump.poll_once(&mut |stream, bytes| match stream {
                Some(stream) => {
                    printed = printed.saturating_add(bytes.len());
                    spawn_helper &= sink(stream, bytes);
                }
                None => reports.extend_from_slice(bytes),
            })?;
            is_idle = Report::parse_all(&reports).any(|report| report == Report::Idle);
            if is_idle || !pump.is_open(None) {
                finished_at.get_or_insert_with(Instant::now);
            } else if stop_reason.is_none() && reports.is_empty() {
                spawn_helper &= sink(Stream::Stdout, &[]);
                if options.cancel.is_requested() {
                    stop_reason = Some(End::Cancelled);
                } else if started.elapsed() > options.timeout {
                    stop_reason = Some(End::TimedOut(options.timeout));
                } else if printed > OUTPUT_LIMIT {
                    stop_reason = Some(End::Flooded);
                } else if !spawn_helper {
                    stop_reason = Some(End::Abandoned);
                }
                if stop_reason.is_some() {
                    supervisor.request_stop();
                }
            }
        }
        let end = match (stop_reason, Report::parse_all(&reports).next()) {
            (_, Some(Report::NotStarted(errno))) => return Err(io::Error::from_raw_os_error(errno)),
            (Some(end), _) => end,
            (None, Some(Report::Exited(code))) => End::Exited(code),
            // A system shutdown signals every process at once, so the program may die before we stop it.
            _ if options.cancel.is_requested() => End::Cancelled,
            (None, Some(Report::Signalled(signal))) => End::Signalled(signal),
            (None, _) => return Err(io::Error::other(format!("its supervisor was lost ({})", supervisor.wait()?))),
        };
        if is_idle && stop_reason.is_none() {
            supervisor.release();
        }
        Ok(Finished { end, millis: started.elapsed().as_millis().try_into().unwrap_or(u64::MAX) })
    }

    /// Starts the program. The returned pump tags its output with `Some(stream)`, and supervisor reports with `None`.
    fn start(&self, options: Supervision<'_>) -> io::Result<(Supervisor, Pump<'static, Option<Stream>>)> {
        let mut pump = Pump::new();
        let mut pipe = |stream| {
            let (reader, writer) = io::pipe()?;
            pump.read_from(Some(stream), Some(reader));
            io::Result::Ok(writer)
        };
        let stdin = File::open(options.input.unwrap_or(Path::new("/dev/null")))?;
        let stdout = pipe(Stream::Stdout)?;
        let stderr = if options.merge_output { stdout.try_clone()? } else { pipe(Stream::Stderr)? };
        let supervisor = Supervisor::spawn(&self.request(), &[stdin.into(), stdout.into(), stderr.into()])?;
        pump.read_from(None, Some(supervisor.control_socket.try_clone()?));
        Ok((supervisor, pump))
    }

    fn request(&self) -> SpawnRequest {
        let command = self.std_command();
        let mut env: BTreeMap<_, _> = std::env::vars_os().collect();
        for (name, value) in command.get_envs() {
            match value {
                Some(value) => env.insert(name.into(), value.into()),
                None => env.remove(name),
            };
        }
        SpawnRequest {
            program: command.get_program().into(),
            args: command.get_args().map(Into::into).collect(),
            folder: command.get_current_dir().map(Into::into),
            env: env.into_iter().collect(),
            sandbox: self.sandbox.clone(),
            interrupts_first: self.interrupts_first,
        }
    }
}
