//! A pool of idle supervisors. They are reused, since starting one takes longer than many checks do.

use std::io;
use std::net::Shutdown;
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::path::PathBuf;
use std::process::{Child, ExitStatus, Stdio};
use std::sync::{Mutex, MutexGuard, PoisonError};

use crate::Cmd;
use crate::control_socket::{SpawnRequest, Streams};
use crate::supervisor::FLAG;

/// A handle to a supervisor process. Dropping it stops the supervisor's program and waits for the supervisor to exit.
pub(crate) struct Supervisor {
    process: Child,
    pub control_socket: UnixStream,
}

fn idle() -> MutexGuard<'static, Vec<Supervisor>> {
    static IDLE: Mutex<Vec<Supervisor>> = Mutex::new(Vec::new());
    IDLE.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Stops all idle supervisors and waits for them. Call this last in `main`.
///
/// They would exit anyway, but without the wait their programs' CPU time would not be counted as this process's.
pub fn stop_idle_supervisors() {
    idle().clear();
}

impl Supervisor {
    /// Sends the request to an idle supervisor. Starts a new supervisor if none is idle or the idle one has died.
    pub fn spawn(request: &SpawnRequest, streams: &Streams) -> io::Result<Self> {
        let idle_supervisor = idle().pop();
        if let Some(supervisor) = idle_supervisor
            && request.send(&supervisor.control_socket, streams).is_ok()
        {
            return Ok(supervisor);
        }
        let supervisor = Self::start()?;
        request.send(&supervisor.control_socket, streams)?;
        Ok(supervisor)
    }

    fn start() -> io::Result<Self> {
        // `/proc/self/exe` stays valid even if the binary is replaced during a run.
        let program =
            if cfg!(target_os = "linux") { PathBuf::from("/proc/self/exe") } else { std::env::current_exe()? };
        let (control_socket, far_end) = UnixStream::pair()?;
        let mut command = Cmd::new(program).arg(FLAG).std_command();
        // Pass on only the variable that the dynamic loader may need.
        command.env_clear().envs(std::env::vars_os().filter(|(name, _)| name == "LD_LIBRARY_PATH"));
        let process = command.stdin(OwnedFd::from(far_end)).stdout(Stdio::null()).stderr(Stdio::null()).spawn()?;
        Ok(Self { process, control_socket })
    }

    /// Asks the supervisor to kill its program, report the result and exit.
    pub(crate) fn request_stop(&self) {
        // This fails only if the supervisor has already exited.
        let _ = self.control_socket.shutdown(Shutdown::Write);
    }

    /// Asks the supervisor to exit, and waits until it has.
    pub fn wait(&mut self) -> io::Result<ExitStatus> {
        self.request_stop();
        self.process.wait()
    }

    /// Returns the supervisor to the pool. It must have reported that it is idle.
    pub fn release(self) {
        idle().push(self);
    }
}

impl Drop for Supervisor {
    fn drop(&mut self) {
        let _ = self.wait();
    }
}
