//! Running a program that we do not trust to end, to be quiet, or to clean up after itself.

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

/// A program that prints more than this is ended.
const OUTPUT_LIMIT: usize = 1 << 30;
/// How long pipes may stay open after the program's end, held by a process that is not its descendant.
const DRAIN: Duration = Duration::from_millis(500);

#[derive(Clone, Copy, Debug)]
pub struct Supervision<'a> {
    pub timeout: Duration,
    pub cancel: &'a Cancel,
    /// A file for the program's stdin.
    pub input: Option<&'a Path>,
    /// Deliver stderr as stdout, in the order of writing.
    pub merge_output: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum End {
    Exited(i32),
    Signalled(i32),
    TimedOut(Duration),
    Flooded,
    Cancelled,
    /// The reader of its output had seen enough.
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
    /// Runs the command under a supervisor. When this returns, none of its descendants is left.
    ///
    /// `sink` gets the output, and none now and then; it returns false to have the program ended.
    /// An error means that it could not start.
    pub fn supervise(&self, how: Supervision<'_>, sink: &mut dyn FnMut(Stream, &[u8]) -> bool) -> io::Result<Finished> {
        self.log_start();
        let started = Instant::now();
        let (mut supervisor, mut pump) = self.start(how)?;
        let (mut reports, mut printed, mut wanted) = (Vec::new(), 0_usize, true);
        let (mut ended_by_us, mut over_since, mut is_idle) = (None, None, false);
        let has_output = |pump: &Pump<'_, _>| pump.is_open(Some(Stream::Stdout)) || pump.is_open(Some(Stream::Stderr));
        while over_since.is_none_or(|since: Instant| has_output(&pump) && since.elapsed() < DRAIN) {
            pump.turn(&mut |stream, bytes| match stream {
                Some(stream) => {
                    printed = printed.saturating_add(bytes.len());
                    wanted &= sink(stream, bytes);
                }
                None => reports.extend_from_slice(bytes),
            })?;
            is_idle = Report::all_in(&reports).any(|report| report == Report::Idle);
            if is_idle || !pump.is_open(None) {
                over_since.get_or_insert_with(Instant::now);
            } else if ended_by_us.is_none() && reports.is_empty() {
                wanted &= sink(Stream::Stdout, &[]);
                let causes = [
                    (how.cancel.is_requested(), End::Cancelled),
                    (started.elapsed() > how.timeout, End::TimedOut(how.timeout)),
                    (printed > OUTPUT_LIMIT, End::Flooded),
                    (!wanted, End::Abandoned),
                ];
                ended_by_us = causes.into_iter().find_map(|(applies, end)| applies.then_some(end));
                if ended_by_us.is_some() {
                    supervisor.recall();
                }
            }
        }
        let end = match (ended_by_us, Report::all_in(&reports).next()) {
            (_, Some(Report::NotStarted(errno))) => return Err(io::Error::from_raw_os_error(errno)),
            (Some(end), _) => end,
            (None, Some(Report::Exited(code))) => End::Exited(code),
            // A shutdown signals every process at once, and the program may get its own first.
            _ if how.cancel.is_requested() => End::Cancelled,
            (None, Some(Report::Signalled(signal))) => End::Signalled(signal),
            (None, _) => return Err(io::Error::other(format!("its supervisor was lost ({})", supervisor.wait()?))),
        };
        if is_idle && ended_by_us.is_none() {
            supervisor.release();
        }
        Ok(Finished { end, millis: started.elapsed().as_millis().try_into().unwrap_or(u64::MAX) })
    }

    /// The pump reads the program's output, and without a tag the supervisor's reports.
    fn start(&self, how: Supervision<'_>) -> io::Result<(Supervisor, Pump<'static, Option<Stream>>)> {
        let mut pump = Pump::new();
        let mut pipe = |stream| {
            let (reader, writer) = io::pipe()?;
            pump.read_from(Some(stream), Some(reader));
            io::Result::Ok(writer)
        };
        let (stdin, stdout) = (File::open(how.input.unwrap_or(Path::new("/dev/null")))?, pipe(Stream::Stdout)?);
        let stderr = if how.merge_output { stdout.try_clone()? } else { pipe(Stream::Stderr)? };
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
            writable: self.writable.clone(),
        }
    }
}
