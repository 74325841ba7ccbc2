//! Compares the time for 32 plans on one worker and on eight, with agents that only sleep.

use std::net::TcpListener;
use std::path::Path;
use std::process::{Child, Command, ExitCode, Stdio};
use std::time::{Duration, Instant};
use std::{fs, io, thread};

const PLANS: usize = 32;
const TEMPORAL: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../target/tools/temporal/bin/temporal");
/// An agent that sleeps five seconds per call, as builder and as auditor.
const AGENT: &str = r#"sleep 5; [ $PLANPROOF_ROLE = auditor ] || echo made >made.txt
    echo '{"criteria": [{"id": "2", "met": true, "evidence": [{"path": "made.txt", "line": 1, "quote": "made"}]}]}'"#;
const PLAN: &str = "### Slice 1: Make it\n**Files:**\n- Create: `made.txt`\n\n**Acceptance:**\n- `test -f made.txt` exits 0\n- it is made\n";

/// A child process that is killed on drop.
struct Process(Child);

impl Drop for Process {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

fn main() -> io::Result<ExitCode> {
    let (many, one) = (seconds(8)?, seconds(1)?);
    println!("one worker {one:.0}s, eight workers {many:.0}s: {:.1}x (at least 6x)", one / many);
    Ok(if one / many >= 6.0 { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

/// Returns the seconds from the start of the first client to the exit of the last.
fn seconds(workers: usize) -> io::Result<f64> {
    let (folder, port) = (tempfile::tempdir()?, TcpListener::bind("127.0.0.1:0")?.local_addr()?.port());
    let planproof = std::env::var("PLANPROOF").unwrap_or(env!("CARGO_BIN_EXE_planproof").into());
    let start = |place: &str, program: &str, args: &str| spawn(folder.path(), place, program, args).map(Process);
    let finish = |mut process: Process| {
        process.0.wait()?.success().then_some(()).ok_or(io::Error::other("a command has failed"))
    };
    let _server = start("", TEMPORAL, &format!("server start-dev --headless --ip 127.0.0.1 --port {port}"))?;
    finish(start("", "git", "init -q client")?)?;
    let config = format!(
        "checks = ['true']\nroles.default = 'a'\nagents.a.command = {}",
        serde_json::json!(["sh", "-c", AGENT])
    );
    fs::write(folder.path().join("client/planproof.toml"), config)?;
    (0..PLANS).try_for_each(|number| fs::write(folder.path().join(format!("client/{number}.md")), PLAN))?;
    for args in ["add -A", "commit -qm Start", "clone -q --bare . ../origin", "remote add origin ../origin"] {
        finish(start("client", "git", args)?)?;
    }
    thread::sleep(Duration::from_secs(5));
    let worker = |number| {
        finish(start("", "git", &format!("clone -q origin {number}"))?)?;
        start(&format!("{number}"), &planproof, &format!("worker --temporal 127.0.0.1:{port}"))
    };
    let _workers = (0..workers).map(worker).collect::<io::Result<Vec<_>>>()?;
    thread::sleep(Duration::from_secs(3));
    let started = Instant::now();
    let client = |number| start("client", &planproof, &format!("run {number}.md --yes --temporal 127.0.0.1:{port}"));
    (0..PLANS).map(client).collect::<io::Result<Vec<_>>>()?.into_iter().try_for_each(finish)?;
    Ok(started.elapsed().as_secs_f64())
}

fn spawn(top: &Path, place: &str, program: &str, args: &str) -> io::Result<Child> {
    #[expect(clippy::disallowed_methods, reason = "it starts programs from outside")]
    let mut command = Command::new(program);
    command.env_clear().envs(std::env::vars_os().filter(|(name, _)| name == "PATH")).env("HOME", top.join("home"));
    command.envs([
        ("GIT_AUTHOR_NAME", "Bench"),
        ("GIT_COMMITTER_NAME", "Bench"),
        ("EMAIL", "bench@example.invalid"),
        ("TEMPORAL_VERSION_CHECK_DISABLED", "1"),
    ]);
    command.args(args.split(' ')).current_dir(top.join(place)).stdout(Stdio::null()).stderr(Stdio::null()).spawn()
}
