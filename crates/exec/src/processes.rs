//! Finds processes by their ancestry, or by a variable in their environment.

#[cfg(any(test, not(target_os = "linux")))]
mod portable;
#[cfg(target_os = "linux")]
mod procfs;

use std::ffi::OsStr;
use std::thread;
use std::time::Duration;

use rustix::process::{Pid, Signal, getpid, kill_process};

#[cfg(not(target_os = "linux"))]
use self::portable as system;
#[cfg(target_os = "linux")]
use self::procfs as system;

pub(crate) fn descendants(roots: &[Pid]) -> Vec<Pid> {
    let mut others = system::with_parents();
    let mut family = roots.to_vec();
    let mut next = 0;
    while let Some(&ancestor) = family.get(next) {
        family.extend(others.extract_if(.., |(_, parent)| *parent == ancestor).map(|(pid, _)| pid));
        next += 1;
    }
    family.split_off(roots.len())
}

/// Returns the other processes that were started with `variable=value`, and their descendants.
pub(crate) fn marked(variable: &str, value: &OsStr) -> Vec<Pid> {
    let mut found = system::with_variable(&[variable.as_bytes(), b"=", value.as_encoded_bytes()].concat());
    found.retain(|pid| *pid != getpid());
    if !found.is_empty() {
        found.extend(descendants(&found).into_iter().filter(|pid| *pid != getpid()));
    }
    found
}

/// Kills each process that was started with `variable=value`, and its descendants. Used to clean up after a crash.
pub fn kill_marked_processes(variable: &str, value: &OsStr) {
    // Repeat, since one process may fork while another is being killed.
    for _ in 0..200 {
        let pids = marked(variable, value);
        if pids.is_empty() {
            return;
        }
        for pid in pids {
            let _ = kill_process(pid, Signal::KILL);
        }
        thread::sleep(Duration::from_millis(10));
    }
}
