//! Benchmarks runs with a trivial shell agent, so that the time measured is planproof's overhead.

use std::fmt::Write;
use std::path::Path;
use std::time::Instant;
use std::{fs, io};

use crate::Pair;
use crate::shell::{cpu, grow_to, peak_mib, sh};

const AGENT: &str = r#"cat >/dev/null; [ -z "$PAUSE" ] || sleep $PAUSE
if [ $PLANPROOF_ROLE = builder ]; then echo made >$PLANPROOF_SLICE.txt; exit; fi
echo '{"criteria": [{"id": "2", "met": true, "evidence": [{"path": "'$PLANPROOF_SLICE'.txt", "line": 1, "quote": "made"}]}]}'"#;

/// A shell loop with the same steps as planproof, which does not verify the agent's claims.
const SHELL_LOOP: &str = r#"git switch -q --detach main && for s in $(seq 20); do
    export PLANPROOF_SLICE=$s; sh -c "grep -qs made $s.txt"; PLANPROOF_ROLE=builder sh ../agent.sh </dev/null
    git add -A; git diff --cached; sh -c "grep -qs made $s.txt"; PLANPROOF_ROLE=auditor sh ../agent.sh </dev/null
    git commit -qm $s; done"#;

pub fn against_shell(top: &Path) -> Pair {
    Ok((cpu(top, 5, &run(top, 20)?)?, cpu(top, 5, SHELL_LOOP)?))
}

pub fn memory(top: &Path) -> Pair {
    Ok((peak_mib(top, &run(top, 200)?)?, 40.0))
}

pub fn more_slices(top: &Path) -> Pair {
    let few = cpu(top, 5, &run(top, 20)?)?;
    Ok((cpu(top, 1, &run(top, 200)?)?, few))
}

pub fn against_git(top: &Path) -> Pair {
    grow_to(top, 25_000)?;
    let (one, many) = (run(top, 1)?, run(top, 11)?);
    // The first run fills the trees.
    sh(top, &format!("{one} && sleep 1 && {one}"))?;
    let further = (cpu(top, 2, &many)? - cpu(top, 2, &one)?) / 10.0;
    Ok((further, cpu(top, 10, "echo made >$n.txt && git add -A && git -c gc.auto=0 commit -qm $n")?))
}

pub fn more_files(top: &Path) -> Pair {
    let cost = |files| {
        grow_to(top, files)?;
        let five = run(top, 5)?;
        sh(top, &format!("{five} && sleep 1 && {five}"))?;
        cpu(top, 2, &five)
    };
    cost(2_500).and_then(|few| Ok((cost(25_000)?, few)))
}

pub fn after_many(top: &Path) -> Pair {
    with_history(top, 5, &run(top, 1)?)
}

pub fn status_after_many(top: &Path) -> Pair {
    with_history(top, 200, "\"$PLANPROOF\" status")
}

/// Compares wall time for `count` parallel slices and for one, with agents that sleep five seconds per call.
/// The time of the checks is included, which counts against the parallel run.
pub fn jobs(top: &Path, count: usize) -> Pair {
    let time = |slices: usize| {
        let (script, started) = (format!("PAUSE=5 {} --jobs {slices}", run(top, slices)?), Instant::now());
        sh(top, &script).map(|_| started.elapsed().as_secs_f64() * 1000.0)
    };
    Ok((time(count)?, time(1)?))
}

fn with_history(top: &Path, turns: u32, script: &str) -> Pair {
    let one = run(top, 1)?;
    let past = format!("{one} && git branch -D planproof/1");
    let cost = |more_runs| cpu(top, more_runs, &past).and_then(|_| cpu(top, turns, script));
    cost(30).and_then(|few| Ok((cost(270)?, few)))
}

/// Commits a plan of independent slices, and returns the command that runs it from the start.
fn run(top: &Path, slices: usize) -> io::Result<String> {
    let agent = top.with_file_name("agent.sh");
    fs::write(&agent, AGENT)?;
    let command = serde_json::json!(["sh", agent]);
    fs::write(top.join("planproof.toml"), format!("checks = []\nroles.default = 'a'\nagents.a.command = {command}"))?;
    let plan = (1..=slices).fold(String::new(), |mut plan, n| {
        let _ = write!(plan, "### Slice {n}: Part\n**Depends on:** none\n**Files:**\n- Create: `{n}.txt`\n\n");
        let _ = write!(plan, "**Acceptance:**\n- `grep -qs made {n}.txt` exits 0\n- it is made\n\n");
        plan
    });
    fs::write(top.join(format!("{slices}.md")), plan)?;
    sh(top, "git add -A && git -c gc.auto=0 commit -q --allow-empty -m Plan")?;
    Ok(format!("\"$PLANPROOF\" run {slices}.md --yes --restart"))
}
