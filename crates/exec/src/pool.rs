//! Supervisors between two programs. Starting one costs more than many a check does.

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

/// When it is dropped, its program is ended and waited for.
pub(crate) struct Supervisor {
    process: Child,
    pub control_socket: UnixStream,
}

fn idle() -> MutexGuard<'static, Vec<Supervisor>> {
    static IDLE: Mutex<Vec<Supervisor>> = Mutex::new(Vec::new());
    IDLE.lock().unwrap_or_else(PoisonError::into_inner)
}

/// To be called last in `main`. They would leave anyway, but their programs' time would not be counted as ours.
pub fn dismiss_supervisors() {
    idle().clear();
}

impl Supervisor {
    /// Gives the order to one that is idle and still alive, or else to a new one.
    pub fn spawn(request: &SpawnRequest, streams: &Streams) -> io::Result<Self> {
        let instruct = |supervisor: Self| request.send(&supervisor.control_socket, streams).map(|()| supervisor);
        let known = idle().pop();
        known.and_then(|known| instruct(known).ok()).map_or_else(|| instruct(Self::start()?), Ok)
    }

    fn start() -> io::Result<Self> {
        // This name stays good even if the binary is replaced during a run.
        let program =
            if cfg!(target_os = "linux") { PathBuf::from("/proc/self/exe") } else { std::env::current_exe()? };
        let (control_socket, far_end) = UnixStream::pair()?;
        let mut command = Cmd::new(program).arg(FLAG).std_command();
        // It is given only what it may need in order to load.
        command.env_clear().envs(std::env::vars_os().filter(|(name, _)| name == "LD_LIBRARY_PATH"));
        let process = command.stdin(OwnedFd::from(far_end)).stdout(Stdio::null()).stderr(Stdio::null()).spawn()?;
        Ok(Self { process, control_socket })
    }

    /// Has it end its program, report, and leave.
    pub fn recall(&self) {
        // This fails only if it has just left, which is as good.
        let _ = self.control_socket.shutdown(Shutdown::Write);
    }

    pub fn wait(&mut self) -> io::Result<ExitStatus> {
        self.recall();
        self.process.wait()
    }

    pub fn release(self) {
        idle().push(self);
    }
}

impl Drop for Supervisor {
    fn drop(&mut self) {
        let _ = self.wait();
    }
}
