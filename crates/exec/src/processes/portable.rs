//! Reads the process table on systems without `/proc`.

use rustix::process::Pid;
use sysinfo::{ProcessRefreshKind, ProcessesToUpdate, System, UpdateKind};

/// Returns each process with its parent.
pub fn with_parents() -> Vec<(Pid, Pid)> {
    let system = read(ProcessRefreshKind::nothing());
    system.processes().values().filter_map(|one| Some((pid(one.pid())?, pid(one.parent()?)?))).collect()
}

/// Returns the processes whose environment has `entry`, which is `NAME=value`.
pub fn with_variable(entry: &[u8]) -> Vec<Pid> {
    let system = read(ProcessRefreshKind::nothing().with_environ(UpdateKind::Always));
    let marked =
        system.processes().values().filter(|one| one.environ().iter().any(|own| own.as_encoded_bytes() == entry));
    marked.filter_map(|one| pid(one.pid())).collect()
}

fn read(fields: ProcessRefreshKind) -> System {
    let mut system = System::new();
    system.refresh_processes_specifics(ProcessesToUpdate::All, true, fields.without_tasks());
    system
}

fn pid(id: sysinfo::Pid) -> Option<Pid> {
    Pid::from_raw(id.as_u32().try_into().ok()?)
}

#[cfg(test)]
mod tests {
    use std::io::Read;
    use std::process::Stdio;

    use rustix::process::getpid;

    use super::*;
    use crate::Cmd;

    #[test]
    fn a_process_is_found_by_its_parent_and_by_its_variable() {
        let value = std::process::id().to_string();
        // Not one of the system's own programs, whose environment macOS may hide.
        let script = "import sys; print(flush=True); sys.stdin.read()";
        let mut command = Cmd::new("python3").args(["-c", script]).env("PLANPROOF_TEST_MARK", &value).std_command();
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        child.stdout.as_mut().unwrap().read_exact(&mut [0]).unwrap();
        let child_pid = Pid::from_child(&child);
        assert!(with_parents().contains(&(child_pid, getpid())));
        assert_eq!(with_variable(format!("PLANPROOF_TEST_MARK={value}").as_bytes()), [child_pid]);
        assert_eq!(with_variable(format!("PLANPROOF_TEST_MARK={value}0").as_bytes()), []);
        child.wait().unwrap();
    }
}
