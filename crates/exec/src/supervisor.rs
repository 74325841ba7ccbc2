//! A copy of our own program that stands between us and each agent or check.
//!
//! It adopts the orphans among the program's descendants, so none can slip away by leaving its session. Its stdin is
//! a lifeline: when that closes, because we ask or because we were killed, it ends them all.

use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::io::{self, Write};
use std::os::fd::AsFd;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::ExitCode;
use std::thread;
use std::time::{Duration, Instant};

use rustix::io::Errno;
use rustix::process::{Pid, Signal, WaitOptions, getpid, kill_process, kill_process_group, wait};

use crate::{Cmd, processes, sandbox};

pub(crate) const FLAG: &str = "--internal-supervise";
/// The time between SIGTERM and SIGKILL.
const GRACE: Duration = Duration::from_secs(1);

/// What the supervisor writes to the lifeline when the program has ended.
pub(crate) enum Report {
    Exited(i32),
    Signalled(i32),
    NotStarted(i32),
}

impl Report {
    pub fn parse(bytes: &[u8]) -> Option<Self> {
        let (kind, number) = bytes.split_first()?;
        let number = i32::from_le_bytes(number.try_into().ok()?);
        [Self::Exited(number), Self::Signalled(number), Self::NotStarted(number)].into_iter().nth(usize::from(*kind))
    }

    fn send(&self) -> io::Result<()> {
        let (kind, number) = match *self {
            Self::Exited(code) => (0, code),
            Self::Signalled(signal) => (1, signal),
            Self::NotStarted(errno) => (2, errno),
        };
        File::from(io::stdin().as_fd().try_clone_to_owned()?).write_all(&[&[kind][..], &number.to_le_bytes()].concat())
    }
}

pub(crate) fn program() -> io::Result<PathBuf> {
    // This name stays good even if the binary is replaced during a run.
    if cfg!(target_os = "linux") { Ok("/proc/self/exe".into()) } else { std::env::current_exe() }
}

/// To be called first in `main`. Gives the exit code if this process was started as a supervisor.
pub fn supervise_if_asked() -> Option<ExitCode> {
    let mut args = std::env::args_os().skip(1);
    args.next().filter(|first| first == FLAG)?;
    let (input, program) = (args.next()?, args.next()?);
    let sent = match start(&input, &program, args) {
        Ok(child) => supervise(child),
        Err(error) => Report::NotStarted(error.raw_os_error().unwrap_or(Errno::INVAL.raw_os_error())).send(),
    };
    Some(if sent.is_ok() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

fn start(input: &OsStr, program: &OsStr, args: impl Iterator<Item = OsString>) -> io::Result<Pid> {
    // Without a terminal nothing can prompt, and Ctrl-C reaches planproof alone.
    rustix::process::setsid()?;
    #[cfg(target_os = "linux")]
    rustix::process::set_child_subreaper(Some(getpid()))?;
    sandbox::enter()?;
    let child = Cmd::new(program)
        .env_remove(sandbox::VARIABLE)
        .std_command(program)
        .args(args)
        .stdin(File::open(input)?)
        .process_group(0)
        .spawn()?;
    Ok(Pid::from_child(&child))
}

fn supervise(child: Pid) -> io::Result<()> {
    thread::spawn(move || {
        // Nothing is ever sent: the read ends when the lifeline closes or breaks.
        let _ = io::copy(&mut io::stdin(), &mut io::sink());
        signal_all(child, Signal::TERM);
        thread::sleep(GRACE);
        signal_all(child, Signal::KILL);
    });
    let status = loop {
        match wait(WaitOptions::empty()) {
            Ok(Some((pid, status))) if pid == child => break status,
            Ok(_) | Err(Errno::INTR) => {}
            Err(error) => return Err(error.into()),
        }
    };
    let report =
        status.exit_status().map_or(Report::Signalled(status.terminating_signal().unwrap_or(0)), Report::Exited);
    let sent = report.send();
    end_leftovers(child);
    sent
}

fn end_leftovers(child: Pid) {
    let any_left = || loop {
        match wait(WaitOptions::NOHANG) {
            Ok(Some(_)) | Err(Errno::INTR) => {}
            Ok(None) => return true,
            // Where orphans cannot be adopted, the process group is all that we can see.
            Err(_) => return rustix::process::test_kill_process_group(child).is_ok(),
        }
    };
    let started = Instant::now();
    if any_left() {
        signal_all(child, Signal::TERM);
    }
    // Give up at last: a process of another user, or one stuck in the kernel, cannot be ended.
    while any_left() && started.elapsed() < GRACE * 10 {
        if started.elapsed() > GRACE {
            signal_all(child, Signal::KILL);
        }
        thread::sleep(Duration::from_millis(5));
    }
}

/// A process that has gone in the meantime needs no signal, so errors are of no interest.
fn signal_all(child: Pid, signal: Signal) {
    let _ = kill_process_group(child, signal);
    for pid in processes::descendants(getpid()) {
        let _ = kill_process(pid, signal);
    }
}
