//! A copy of our own program that stands between us and each agent or check, one after another.
//!
//! It adopts the orphans among a program's descendants, so none can slip away by leaving its session. Its stdin is
//! a lifeline: when that closes, because we ask or because we were killed, it ends them all.

use std::io;
use std::net::Shutdown;
use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::process::ExitCode;
use std::sync::mpsc;
use std::thread;
use std::time::{Duration, Instant};

use rustix::io::Errno;
use rustix::process::{Pid, Signal, WaitOptions, getpid, kill_process, kill_process_group, wait};

use crate::control_socket::{Report, SpawnRequest, Streams};
use crate::{Cmd, processes, sandbox};

pub(crate) const FLAG: &str = "--internal-supervise";
/// The time between SIGTERM and SIGKILL.
const GRACE: Duration = Duration::from_secs(1);

/// To be called first in `main`. Gives the exit code if this process was started as a supervisor.
pub fn supervise_if_asked() -> Option<ExitCode> {
    std::env::args_os().nth(1).filter(|first| first == FLAG)?;
    Some(if serve().is_ok() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

fn serve() -> io::Result<()> {
    // Without a terminal nothing can prompt, and Ctrl-C reaches planproof alone.
    rustix::process::setsid()?;
    #[cfg(target_os = "linux")]
    {
        rustix::process::set_child_subreaper(Some(getpid()))?;
        // Or a program could reach our memory through the thread that shares its sandbox.
        rustix::process::set_dumpable_behavior(rustix::process::DumpableBehavior::NotDumpable)?;
    }
    let control_socket = &UnixStream::from(io::stdin().as_fd().try_clone_to_owned()?);
    thread::scope(|scope| {
        let mut latest = None;
        while let Some((request, streams)) = SpawnRequest::receive(control_socket) {
            let (announce, announced) = mpsc::channel();
            // A thread for each program, since a thread that has entered a sandbox cannot leave it.
            let attendant = scope.spawn(move || {
                let started = start(request, streams);
                let _ = announce.send(started.as_ref().ok().copied());
                if attend(started, control_socket).is_err() {
                    let _ = control_socket.shutdown(Shutdown::Both);
                }
            });
            latest = announced.recv().ok().flatten().map(|child| (child, attendant));
        }
        if let Some((child, _)) = latest.filter(|(_, attendant)| !attendant.is_finished()) {
            thread::spawn(move || {
                signal_all(child, Signal::TERM);
                thread::sleep(GRACE);
                signal_all(child, Signal::KILL);
            });
        }
    });
    Ok(())
}

fn start(request: SpawnRequest, [stdin, stdout, stderr]: Streams) -> io::Result<Pid> {
    request.writable.as_deref().map(sandbox::enter).transpose()?;
    let mut command = Cmd::new(request.program).args(request.args).std_command();
    if let Some(folder) = request.folder {
        command.current_dir(folder);
    }
    let child = command.envs(request.env).stdin(stdin).stdout(stdout).stderr(stderr).process_group(0).spawn()?;
    Ok(Pid::from_child(&child))
}

/// After an error this supervisor is not fit for another program.
fn attend(started: io::Result<Pid>, control_socket: &UnixStream) -> io::Result<()> {
    match started {
        Ok(child) => {
            let sent = end_of(child)?.send(control_socket);
            end_leftovers(child).then_some(sent).ok_or(Errno::BUSY)??;
        }
        Err(error) => {
            Report::NotStarted(error.raw_os_error().unwrap_or(Errno::INVAL.raw_os_error())).send(control_socket)?;
        }
    }
    Report::Idle.send(control_socket)
}

fn end_of(child: Pid) -> io::Result<Report> {
    loop {
        match wait(WaitOptions::empty()) {
            Ok(Some((pid, status))) if pid == child => {
                let signalled = Report::Signalled(status.terminating_signal().unwrap_or(0));
                return Ok(status.exit_status().map_or(signalled, Report::Exited));
            }
            Ok(_) | Err(Errno::INTR) => {}
            Err(error) => return Err(error.into()),
        }
    }
}

/// Says whether all of them are gone.
fn end_leftovers(child: Pid) -> bool {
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
    !any_left()
}

/// A process that has gone in the meantime needs no signal, so errors are of no interest.
fn signal_all(child: Pid, signal: Signal) {
    let _ = kill_process_group(child, signal);
    for pid in processes::descendants(getpid()) {
        let _ = kill_process(pid, signal);
    }
}
