//! The time of whole commands, each against its yardstick: `cargo bench --bench speed [WORD]`. It needs git and ripgrep.

use std::fmt::Write;
use std::path::Path;
use std::process::ExitCode;
use std::time::Instant;
use std::{fs, io};

use planproof_exec::Cmd;

/// A name, the most that the ratio may be, and what measures the two sides in an empty repository.
type Case = (&'static str, f64, fn(&Path) -> io::Result<(f64, f64)>);

const CASES: [Case; 6] = [
    ("scan, against ripgrep", 3.0, scan),
    ("backlog set, 10,000 against 1,000 items", 12.0, |top| backlog(top, "backlog set 7 --note $n")),
    ("triage, 10,000 against 1,000 items", 12.0, |top| backlog(top, "triage")),
    ("4 slices on 4 jobs, against one", 1.3, |top| jobs(top, 4)),
    ("8 slices on 8 jobs, against one", 1.3, |top| jobs(top, 8)),
    ("16 slices on 16 jobs, against one", 1.3, |top| jobs(top, 16)),
];

fn main() -> io::Result<ExitCode> {
    let mut holds = true;
    let wanted = std::env::args().skip(1).find(|word| !word.starts_with('-')).unwrap_or_default();
    for (name, limit, measure) in CASES.into_iter().filter(|(name, ..)| name.contains(&wanted)) {
        let folder = tempfile::tempdir()?;
        sh(folder.path(), "git init -q repo")?;
        let (ours, yardstick) = measure(&folder.path().join("repo"))?;
        println!("{name:<44}{ours:>7.0} ms{yardstick:>7.0} ms{:>6.1}x (limit {limit}x)", ours / yardstick);
        holds &= ours / yardstick <= limit;
    }
    Ok(if holds { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

fn scan(top: &Path) -> io::Result<(f64, f64)> {
    let code = "pub fn price(cents: u32) -> u32 { cents.saturating_add(1) } // rounds up\n".repeat(150);
    fs::create_dir(top.join("docs"))?;
    for number in 0..10_000 {
        let path = format!("src/part{}/file{number}.rs", number % 100);
        fs::create_dir_all(top.join(format!("src/part{}", number % 100)))?;
        if number % 50 == 0 {
            fs::write(
                top.join(format!("docs/{number}.md")),
                format!("## Prices\n\nThey are in `{path}`.\n\n").repeat(20),
            )?;
        }
        fs::write(
            top.join(path),
            if number % 50 == 0 { format!("{code}// TODO: test {number}\n") } else { code.clone() },
        )?;
    }
    sh(top, "git add -A && git commit -qm Start")?;
    Ok((cpu(top, "\"$PLANPROOF\" scan --json")?, cpu(top, "rg -c 'TODO|FIXME' .")?))
}

fn backlog(top: &Path, command: &str) -> io::Result<(f64, f64)> {
    fs::create_dir(top.join("docs"))?;
    let cost = |items: usize| {
        let text = (1..=items).fold("# Backlog\n\n## Ready to Plan\n\n".to_owned(), |mut text, number| {
            let _ = write!(text, "### BACKLOG-{number:03}: Idea\n- **Scope:** small\n- **Status:** ready-to-plan\n\n");
            text
        });
        fs::write(top.join("docs/BACKLOG.md"), text)?;
        cpu(top, &format!("\"$PLANPROOF\" {command}"))
    };
    Ok((cost(10_000)?, cost(1_000)?))
}

/// By the clock, with agents that wait five seconds a call. The time of the checks counts against the many slices.
fn jobs(top: &Path, count: usize) -> io::Result<(f64, f64)> {
    let agent = r#"sleep 5; [ $PLANPROOF_ROLE = auditor ] || echo made >$PLANPROOF_SLICE.txt
        echo '{"criteria": [{"id": "2", "met": true, "evidence": [{"path": "'$PLANPROOF_SLICE'.txt", "line": 1, "quote": "made"}]}]}'"#;
    let config = format!(
        "checks = ['true']\nroles.default = 'a'\nagents.a.command = {}",
        serde_json::json!(["sh", "-c", agent])
    );
    fs::write(top.join("planproof.toml"), config)?;
    sh(top, "git add -A && git commit -qm Start")?;
    let time = |slices: usize| {
        let plan = (1..=slices).fold(String::new(), |mut plan, n| {
            let _ = write!(plan, "### Slice {n}: Part\n**Depends on:** none\n**Files:**\n- Create: `{n}.txt`\n\n");
            let _ = write!(plan, "**Acceptance:**\n- `test -f {n}.txt` exits 0\n- it is made\n\n");
            plan
        });
        fs::write(top.join(format!("{slices}.md")), plan)?;
        let started = Instant::now();
        sh(top, &format!("\"$PLANPROOF\" run {slices}.md --yes --jobs {slices}"))?;
        io::Result::Ok(started.elapsed().as_secs_f64() * 1000.0)
    };
    Ok((time(count)?, time(1)?))
}

/// The mean CPU milliseconds of 20 runs, with all their children.
fn cpu(top: &Path, script: &str) -> io::Result<f64> {
    let spent = || -> io::Result<f64> {
        // The children's user and system time, in hundredths of a second.
        let stat = fs::read_to_string("/proc/self/stat")?;
        let fields = stat.rsplit(") ").next().unwrap_or_default().split(' ').skip(13).take(2);
        Ok(fields.filter_map(|ticks| ticks.parse::<f64>().ok()).sum::<f64>() * 10.0)
    };
    let before = spent()?;
    sh(top, &format!("for n in $(seq 20); do {script} >/dev/null || exit; done"))?;
    Ok((spent()? - before) / 20.0)
}

fn sh(top: &Path, script: &str) -> io::Result<()> {
    let shell = Cmd::shell(script).cwd(top).env("PLANPROOF", env!("CARGO_BIN_EXE_planproof"));
    let shell = shell.env("PLANPROOF_HOME", top.with_file_name("home")).env("EMAIL", "bench@example.invalid");
    let output = shell.env("GIT_AUTHOR_NAME", "Bench").env("GIT_COMMITTER_NAME", "Bench").output(&[], 1 << 20)?;
    if output.status.success() {
        return Ok(());
    }
    Err(io::Error::other(format!("{script}: {}", output.stderr)))
}
