//! Running a program that we do not trust to end, to be quiet, or to clean up after itself.

use std::fmt;
use std::io;
use std::net::Shutdown;
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::path::Path;
use std::process::Stdio;
use std::time::{Duration, Instant};

use crate::pump::{Pump, Stream};
use crate::supervisor::{self, Report};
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
        let started = Instant::now();
        let (lifeline, far_end) = UnixStream::pair()?;
        let (stdout, writer) = io::pipe()?;
        let mut child = self
            .std_command(supervisor::program()?.as_os_str())
            .arg(supervisor::FLAG)
            .arg(how.input.unwrap_or(Path::new("/dev/null")))
            .arg(&self.program)
            .args(&self.args)
            .stdin(OwnedFd::from(far_end))
            .stderr(if how.merge_output { writer.try_clone()?.into() } else { Stdio::piped() })
            .stdout(writer)
            .spawn()?;
        let mut pump = Pump::new();
        pump.read_from(Some(Stream::Stdout), Some(stdout));
        pump.read_from(Some(Stream::Stderr), child.stderr.take());
        pump.read_from(None, Some(lifeline.try_clone()?));

        let (mut report, mut printed, mut wanted) = (Vec::new(), 0_usize, true);
        let (mut ended_by_us, mut gone_since) = (None, None);
        while !pump.is_drained() && gone_since.is_none_or(|since: Instant| since.elapsed() < DRAIN) {
            pump.turn(&mut |stream, bytes| match stream {
                Some(stream) => {
                    printed = printed.saturating_add(bytes.len());
                    wanted &= sink(stream, bytes);
                }
                None => report.extend_from_slice(bytes),
            })?;
            if !pump.is_open(None) {
                gone_since.get_or_insert_with(Instant::now);
            } else if ended_by_us.is_none() && report.is_empty() {
                wanted &= sink(Stream::Stdout, &[]);
                let causes = [
                    (how.cancel.is_requested(), End::Cancelled),
                    (started.elapsed() > how.timeout, End::TimedOut(how.timeout)),
                    (printed > OUTPUT_LIMIT, End::Flooded),
                    (!wanted, End::Abandoned),
                ];
                ended_by_us = causes.into_iter().find_map(|(applies, end)| applies.then_some(end));
                if ended_by_us.is_some() {
                    // This fails only if the supervisor has just left, which is as good.
                    let _ = lifeline.shutdown(Shutdown::Write);
                }
            }
        }
        let status = child.wait()?;
        let end = match (ended_by_us, Report::parse(&report)) {
            (_, Some(Report::NotStarted(errno))) => return Err(io::Error::from_raw_os_error(errno)),
            (Some(end), _) => end,
            (None, Some(Report::Exited(code))) => End::Exited(code),
            // A shutdown signals every process at once, and the program may get its own first.
            _ if how.cancel.is_requested() => End::Cancelled,
            (None, Some(Report::Signalled(signal))) => End::Signalled(signal),
            (None, None) => return Err(io::Error::other(format!("its supervisor was lost ({status})"))),
        };
        Ok(Finished { end, millis: started.elapsed().as_millis().try_into().unwrap_or(u64::MAX) })
    }
}
