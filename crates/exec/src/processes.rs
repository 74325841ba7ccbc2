//! Finds processes through `/proc`. On a system without `/proc`, no process is found.

use std::ffi::OsStr;
use std::fs;
use std::thread;
use std::time::Duration;

use rustix::process::{Pid, Signal, getpid, kill_process};

fn all_pids() -> impl Iterator<Item = Pid> {
    let entries = fs::read_dir("/proc").into_iter().flatten().flatten();
    entries.filter_map(|entry| Pid::from_raw(entry.file_name().to_str()?.parse().ok()?))
}

fn read_proc_file(pid: Pid, file: &str) -> Option<Vec<u8>> {
    fs::read(format!("/proc/{}/{file}", pid.as_raw_nonzero())).ok()
}

fn parent(pid: Pid) -> Option<Pid> {
    // The format is "pid (name) state ppid ...", and the name may contain any character.
    let stat = read_proc_file(pid, "stat")?;
    let fields = stat.rsplit(|byte| *byte == b')').next()?;
    Pid::from_raw(str::from_utf8(fields).ok()?.split_whitespace().nth(1)?.parse().ok()?)
}

pub(crate) fn descendants(root: Pid) -> Vec<Pid> {
    let mut others: Vec<_> = all_pids().filter_map(|pid| Some((pid, parent(pid)?))).collect();
    let mut family = vec![root];
    let mut next = 0;
    while let Some(&ancestor) = family.get(next) {
        family.extend(others.extract_if(.., |(_, parent)| *parent == ancestor).map(|(pid, _)| pid));
        next += 1;
    }
    family.split_off(1)
}

/// Kills each process that was started with `variable=value`, and its descendants. Used to clean up after a crash.
pub fn kill_marked_processes(variable: &str, value: &OsStr) {
    let mark = [variable.as_bytes(), b"=", value.as_encoded_bytes()].concat();
    let is_marked = |pid: &Pid| {
        read_proc_file(*pid, "environ").is_some_and(|all| all.split(|byte| *byte == 0).any(|one| one == mark))
    };
    // Repeat, since one process may fork while another is being killed.
    for _ in 0..200 {
        let marked: Vec<_> = all_pids().filter(|pid| *pid != getpid()).filter(is_marked).collect();
        if marked.is_empty() {
            return;
        }
        let pids: Vec<_> = marked.iter().flat_map(|pid| descendants(*pid)).chain(marked.clone()).collect();
        for pid in pids.into_iter().filter(|pid| *pid != getpid()) {
            let _ = kill_process(pid, Signal::KILL);
        }
        thread::sleep(Duration::from_millis(10));
    }
}
