//! The supervisor process: a copy of planproof's binary that runs agents and checks, one at a time.
//!
//! It keeps track of a program's descendants, so none can escape by starting a new session. On Linux it adopts the
//! orphans. Elsewhere it finds them by a variable that they inherit. Its stdin is the control socket. When that closes,
//! on request or because planproof was killed, the supervisor kills them all.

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
use crate::{Cmd, processes};

pub(crate) const FLAG: &str = "--internal-supervise";
const ADOPTS_ORPHANS: bool = cfg!(target_os = "linux");
/// The time between SIGTERM and SIGKILL.
const GRACE: Duration = Duration::from_secs(1);
/// The time between SIGINT and SIGTERM, for a program that gets both.
const INTERRUPT_GRACE: Duration = Duration::from_secs(3);

/// Runs the supervisor and returns its exit code, if this process was started as one. Call this first in `main`.
pub fn supervise_if_asked() -> Option<ExitCode> {
    if std::env::args_os().nth(1)? != FLAG {
        return None;
    }
    Some(if serve().is_ok() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

fn serve() -> io::Result<()> {
    // A new session has no terminal, so no program can prompt, and Ctrl-C reaches only planproof.
    rustix::process::setsid()?;
    #[cfg(target_os = "linux")]
    {
        rustix::process::set_child_subreaper(Some(getpid()))?;
        // Otherwise a program could access our memory through the thread that shares its sandbox.
        rustix::process::set_dumpable_behavior(rustix::process::DumpableBehavior::NotDumpable)?;
    }
    let control_socket = &UnixStream::from(io::stdin().as_fd().try_clone_to_owned()?);
    thread::scope(|scope| {
        let mut latest = None;
        let mut interrupts_first = false;
        while let Some((request, streams)) = SpawnRequest::receive(control_socket) {
            interrupts_first = request.interrupts_first;
            let (pid_sender, pid_receiver) = mpsc::channel();
            // Each program gets its own thread, since a thread that has entered a sandbox cannot leave it.
            let monitor_thread = scope.spawn(move || {
                let started = start(request, streams);
                let _ = pid_sender.send(started.as_ref().ok().copied());
                if monitor(started, control_socket).is_err() {
                    let _ = control_socket.shutdown(Shutdown::Both);
                }
            });
            latest = pid_receiver.recv().ok().flatten().map(|child| (child, monitor_thread));
        }
        if let Some((child, _)) = latest.filter(|(_, monitor_thread)| !monitor_thread.is_finished()) {
            thread::spawn(move || {
                if interrupts_first && kill_process(child, Signal::INT).is_ok() {
                    thread::sleep(INTERRUPT_GRACE);
                }
                signal_all(child, Signal::TERM);
                thread::sleep(GRACE);
                signal_all(child, Signal::KILL);
            });
        }
    });
    Ok(())
}

fn start(request: SpawnRequest, [stdin, stdout, stderr]: Streams) -> io::Result<Pid> {
    let cmd = match &request.sandbox {
        Some(rules) => {
            // `sandbox-exec` would report a missing program as an exit code.
            let path = request.env.iter().find(|(name, _)| name == "PATH").map(|(_, path)| path);
            if cfg!(target_os = "macos") {
                which::which_in(&request.program, path, request.folder.clone().unwrap_or(".".into()))
                    .or(Err(Errno::NOENT))?;
            }
            rules.enter(&request.program)?
        }
        None => Cmd::new(request.program),
    };
    let mut command = cmd.args(request.args).std_command();
    if !ADOPTS_ORPHANS {
        command.env(mark_variable(), "1");
    }
    if let Some(folder) = request.folder {
        command.current_dir(folder);
    }
    let child = command.envs(request.env).stdin(stdin).stdout(stdout).stderr(stderr).process_group(0).spawn()?;
    Ok(Pid::from_child(&child))
}

/// Waits for the program, reports how it ended and kills its remaining descendants.
///
/// After an error, this supervisor must not run another program.
fn monitor(started: io::Result<Pid>, control_socket: &UnixStream) -> io::Result<()> {
    match started {
        Ok(child) => {
            let sent = wait_for_exit(child)?.send(control_socket);
            if !kill_remaining_descendants(child) {
                return Err(Errno::BUSY.into());
            }
            sent?;
        }
        Err(error) => {
            Report::NotStarted(error.raw_os_error().unwrap_or(Errno::INVAL.raw_os_error())).send(control_socket)?;
        }
    }
    Report::Idle.send(control_socket)
}

/// Waits until `child` ends, and reaps any adopted orphans in the meantime.
fn wait_for_exit(child: Pid) -> io::Result<Report> {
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

/// Kills the descendants that outlived `child`. Returns whether all of them are gone.
fn kill_remaining_descendants(child: Pid) -> bool {
    let any_left = || loop {
        match wait(WaitOptions::NOHANG) {
            Ok(Some(_)) | Err(Errno::INTR) => {}
            Ok(None) => return true,
            Err(_) => {
                return rustix::process::test_kill_process_group(child).is_ok() || !unadopted_orphans().is_empty();
            }
        }
    };
    let started = Instant::now();
    if any_left() {
        signal_all(child, Signal::TERM);
    }
    // Give up eventually: another user's process, or one stuck in the kernel, cannot be killed.
    while any_left() && started.elapsed() < GRACE * 10 {
        if started.elapsed() > GRACE {
            signal_all(child, Signal::KILL);
        }
        thread::sleep(Duration::from_millis(5));
    }
    !any_left()
}

/// Signals the child's process group and all of our descendants. Errors are ignored: a process may have just exited.
fn signal_all(child: Pid, signal: Signal) {
    let _ = kill_process_group(child, signal);
    for pid in processes::descendants(&[getpid()]).into_iter().chain(unadopted_orphans()) {
        let _ = kill_process(pid, signal);
    }
}

/// Has this process's id in its name, so that a planproof inside a check adds a mark and does not replace this one.
fn mark_variable() -> String {
    format!("PLANPROOF_SUPERVISOR_{}", std::process::id())
}

fn unadopted_orphans() -> Vec<Pid> {
    if ADOPTS_ORPHANS { Vec::new() } else { processes::marked(&mark_variable(), "1".as_ref()) }
}
