//! `--jobs`.

use std::fmt::Write;

use serde_json::json;

use crate::support::{Outcome, PLAN, PLANPROOF, World, say};

/// Returns a world with one slice for each (file, dependencies) pair. Slice n appends `part{n}` to its file.
pub fn side_by_side(slices: &[(&str, &str)]) -> World {
    let mut plan = "# Plan: Parts\n".to_owned();
    for ((file, after), id) in slices.iter().zip(1..) {
        let _ =
            write!(plan, "\n### Slice {id}: Part {id}\n**Depends on:** {after}\n**Files:**\n- Modify: `{file}`\n\n");
        let _ = write!(plan, "**Acceptance:**\n- `grep -q part{id} {file}` exits 0\n- it is named\n");
    }
    let world = World::new(&plan);
    for ((file, _), id) in slices.iter().zip(1..) {
        world.write(file, "");
        world.agent(&format!("builder.{id}"), &[&format!("echo part{id} >>{file}")]);
        world.agent(&format!("auditor.{id}"), &[&cite(&[(file, &format!("part{id}"))])]);
    }
    world.commit();
    world
}

fn cite(quotes: &[(&str, &str)]) -> String {
    let evidence: Vec<_> =
        quotes.iter().map(|(path, quote)| json!({"path": path, "line": 1, "quote": quote})).collect();
    say(&json!({"criteria": [{"id": "2", "met": true, "evidence": evidence}], "deductions": []}))
}

/// Returns a script that runs `script` once the agent `other` has been called, or gives up after a minute.
/// It succeeds only if the two calls can run concurrently.
pub fn once_called(world: &World, other: &str, script: &str) -> String {
    format!(
        "for _ in $(seq 600); do grep -qx {other} {} && break; sleep 0.1; done; grep -qx {other} {0} || exit; {script}",
        world.path("agent/order").display()
    )
}

fn once_committed(world: &World, script: &str) -> String {
    let count = format!("git -C {} rev-list --count main..planproof/calc", world.cwd.display());
    format!("for _ in $(seq 600); do [ $({count}) = 0 ] || break; sleep 0.1; done; {script}")
}

fn run(world: &World) -> Outcome {
    world.cli("run PLAN --yes --json --jobs 4")
}

fn calls(world: &World, of: &str) -> usize {
    world.calls().matches(of).count()
}

#[test]
fn independent_slices_run_concurrently_with_two_calls_and_one_commit_each() {
    let world = side_by_side(&[("a", "none"), ("b", "none"), ("c", "none"), ("d", "1, 2")]);
    world.agent("builder.1", &[&once_called(&world, "builder.3", "echo part1 >a")]);
    world.agent("builder.3", &[&once_called(&world, "builder.1", "echo part3 >c")]);
    world.agent("builder.4", &["grep part1 a && grep part2 b && echo part4 >d"]);
    assert_eq!(run(&world).exits(0).json()["cost"]["calls"], 8);
    assert_eq!(world.git("rev-list --count --no-merges main..planproof/calc"), "4");
    assert_eq!(world.proven(PLAN).matches("**Status:** done").count(), 4);
    assert_eq!(world.cli("verify --base main --head planproof/calc --auditor none").out.matches(" holds\n").count(), 4);
}

#[test]
fn slices_that_share_a_file_run_sequentially() {
    let world = side_by_side(&[("a", "none"), ("a", "none")]);
    run(&world).exits(0);
    assert_eq!(world.calls(), "builder.1 auditor.1 builder.2 auditor.2");
}

#[test]
fn a_slice_is_checked_again_on_top_of_concurrent_commits() {
    let world = side_by_side(&[("a", "none"), ("b", "none")]);
    world.configure("checks = ['! { grep -q clash a && grep -q clash b; }']");
    world.agent("builder.1", &[&once_called(&world, "auditor.2", "echo part1 clash >a")]);
    world.agent("builder.2", &["echo part2 clash >b"]).agent("fixer.2", &["echo part2 >b"]);
    world.agent("auditor.2", &[&once_committed(&world, &cite(&[("b", "part2")]))]);
    assert_eq!(run(&world).exits(0).reasons(1), "check-failed");
    assert_eq!(world.proven("b"), "part2");
}

#[test]
fn an_audit_is_repeated_only_if_a_cited_file_has_changed() {
    for (cited, audits) in [("calc.sh", 1), ("a", 2)] {
        let world = side_by_side(&[("a", "none"), ("b", "none")]);
        world.write("a", "add\n");
        world.commit();
        world.agent("builder.1", &[&once_called(&world, "auditor.2", "echo part1 >>a")]);
        world.agent("auditor.2", &[&once_committed(&world, &cite(&[("b", "part2"), (cited, "add")]))]);
        run(&world).exits(0);
        assert_eq!(calls(&world, "auditor.2"), audits);
    }
}

#[test]
fn a_conflict_goes_to_the_fixer() {
    let world = side_by_side(&[("a", "none"), ("b", "none")]);
    world.agent(
        "builder.1",
        &[&once_called(&world, "builder.2", "echo part1 >a; mkdir tests; echo '# one' >tests/new.txt")],
    );
    world.agent("builder.2", &[&once_committed(&world, "echo part2 >b; mkdir tests; echo '# two' >tests/new.txt")]);
    world.agent("fixer.2", &["echo more >>b", "printf '# one\\n# two\\n' >tests/new.txt"]);
    run(&world).exits(0);
    assert!(world.prompt("fixer.2.2").contains("tests/new.txt still has conflict markers"));
    assert_eq!(world.proven("tests/new.txt"), "# one\n# two");
}

#[test]
fn a_blocked_slice_blocks_only_its_dependents() {
    let world = side_by_side(&[("a", "none"), ("b", "1"), ("c", "none"), ("d", "3")]);
    world.agent("builder.1", &[&say(&r#"{"blocked": "No."}"#)]);
    assert_eq!(run(&world).exits(1).statuses(), "blocked pending passed passed");
}

#[test]
fn a_run_killed_at_any_step_resumes_with_one_commit_per_slice() {
    for step in (1..).step_by(3) {
        let world = side_by_side(&[("a", "none"), ("b", "none"), ("c", "none")]);
        let args = ["run", PLAN, "--yes", "--jobs", "3"];
        let killed = Outcome::of(world.command(PLANPROOF).args(args).env("PLANPROOF_CRASH_AT", step.to_string()));
        run(&world).exits(0);
        assert_eq!(world.git("rev-list --count main..planproof/calc"), "3", "step {step}");
        if killed.code.is_some() {
            assert!(step > 30);
            break;
        }
    }
}
