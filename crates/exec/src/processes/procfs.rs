//! Reads the process table on Linux. It reads only the one file that a question needs, since each step of a run asks.

use std::fs;

use rustix::process::Pid;

/// Returns each process with its parent.
pub fn with_parents() -> Vec<(Pid, Pid)> {
    all_pids().filter_map(|pid| Some((pid, parent(pid)?))).collect()
}

/// Returns the processes whose environment has `entry`, which is `NAME=value`.
pub fn with_variable(entry: &[u8]) -> Vec<Pid> {
    let has_entry = |all: Vec<u8>| all.split(|byte| *byte == 0).any(|one| one == entry);
    all_pids().filter(|pid| read_file(*pid, "environ").is_some_and(has_entry)).collect()
}

fn all_pids() -> impl Iterator<Item = Pid> {
    let entries = fs::read_dir("/proc").into_iter().flatten().flatten();
    entries.filter_map(|entry| Pid::from_raw(entry.file_name().to_str()?.parse().ok()?))
}

fn read_file(pid: Pid, file: &str) -> Option<Vec<u8>> {
    fs::read(format!("/proc/{}/{file}", pid.as_raw_nonzero())).ok()
}

fn parent(pid: Pid) -> Option<Pid> {
    // The format is "pid (name) state ppid ...", and the name may contain any character.
    let stat = read_file(pid, "stat")?;
    let fields = stat.rsplit(|byte| *byte == b')').next()?;
    Pid::from_raw(str::from_utf8(fields).ok()?.split_whitespace().nth(1)?.parse().ok()?)
}
