//! `land`, `rollback`, planning and triage lose nothing when they are interrupted at any step.

use std::process::Stdio;

use crate::support::planner::large_draft;
use crate::support::{Outcome, PLAN, PLANPROOF, SUB, World, one_slice, say};

const NOTES: &str = "\n## Notes\nMy own words.\n";
const OTHERS: &str = "A  staged\n?? untracked";

/// Kills the command at each crash point in turn, in a new world each time, then reruns it and calls `check`.
fn kill_at_each_step(make: impl Fn() -> World, args: &str, check: impl Fn(&World)) {
    for step in 1.. {
        let mut world = make();
        world.set_env("PLANPROOF_CRASH_AT", step.to_string());
        let first = world.cli(args);
        world.env.pop();
        println!("step {step}");
        if first.code.is_some() {
            first.exits(0);
            check(&world);
            return assert!(step > 5, "the command has too few crash points");
        }
        world.cli(args).exits(0);
        check(&world);
    }
}

/// Returns a world with a proven run that changes, adds and deletes a file, and with uncommitted work of each kind.
fn proven() -> World {
    let world = World::new(&one_slice().replace("- Modify", "- Delete: `README.md`\n- Create: `new/file`\n- Modify"));
    world.agent("builder.1", &[&format!("{SUB}; rm README.md; mkdir new; seq 9 > new/file")]);
    world.run().exits(0);
    world.sh(&format!("printf '{NOTES}' >> {PLAN}; echo a > staged; git add staged; echo b > untracked"));
    world
}

#[track_caller]
fn assert_checkout(world: &World, has_landed: bool) {
    assert_eq!(world.git("status --porcelain"), format!(" M {PLAN}\n{OTHERS}"));
    let plan = world.read(PLAN);
    assert!(plan.ends_with(NOTES), "{plan}");
    assert_eq!((plan.contains("**Status:** done"), world.read("calc.sh").contains("sub()")), (has_landed, has_landed));
}

#[test]
fn a_landing_that_is_killed_at_any_step_can_be_rerun() {
    kill_at_each_step(proven, "land --yes", |world| assert_checkout(world, true));
}

#[test]
fn a_rollback_that_is_killed_at_any_step_reverts_once() {
    let landed = || {
        let world = proven();
        world.cli("land --yes").exits(0);
        world
    };
    kill_at_each_step(landed, "rollback --yes", |world| {
        assert_checkout(world, false);
        assert_eq!(world.git("log --format=%s").matches("Revert").count(), 1);
    });
}

#[test]
fn planning_that_is_killed_at_any_step_repeats_no_agent_call() {
    kill_at_each_step(
        || World::planning(&[&large_draft()]),
        "plan new Subtraction",
        |world| {
            assert_eq!(world.calls(), "researcher. planner.");
            let items = world.cli("backlog list --json").json()["items"].clone();
            assert!(items[0]["status"] == "planned" && items[1].is_null(), "{items}");
            assert!(world.sh("cat docs/plans/PLAN-*").contains("Add sub"));
            assert_eq!(world.sh("ls -A docs/decisions | grep -c '^DECISIONS'"), "1");
            assert!(world.sh("cat docs/plans/*/research-report.md").contains("Adding is in"));
        },
    );
}

#[test]
fn a_triage_that_is_killed_at_any_step_asks_once_and_writes_one_record() {
    let make = || {
        let world = World::with_loose_ends();
        world.configure("");
        world.agent("triager.", &[&say(&r#"{"items": []}"#)]);
        world
    };

    kill_at_each_step(make, "triage", |world| {
        let items = world.read("docs/BACKLOG.md").matches("### BACKLOG-").count();
        let recorded = world.sh("cat docs/decisions/DECISIONS*").matches("- BACKLOG-").count();
        assert_eq!((world.calls().as_str(), recorded), ("triager.", items));
    });
}

#[test]
fn a_merge_that_fails_after_it_has_written_files_is_undone() {
    let world = proven();
    world.write_program(".git/hooks/reference-transaction", "! grep -q refs/heads/main");
    world.cli("land --yes").exits(4);
    assert_checkout(&world, false);
    world.sh("rm .git/hooks/reference-transaction");
    world.cli("land --yes").exits(0);
    assert_checkout(&world, true);
}

#[test]
fn the_next_landing_undoes_a_partial_merge_and_keeps_later_edits() {
    let world = proven();
    // Kills planproof, which is git's parent, and has git give up.
    let hook = "grep -q refs/heads/main && [ $1 = prepared ] || exit 0\nread -r _ _ _ parent _ < /proc/$PPID/stat; kill -9 $parent; exit 1";
    world.write_program(".git/hooks/reference-transaction", hook);
    assert_eq!(world.cli("land --yes").code, None);
    crate::support::wait_for("git", || !world.cwd.join(".git/refs/heads/main.lock").exists());
    world.sh(
        "rm .git/hooks/reference-transaction; : > new/file; echo 'add()' > mine; head -c 5 mine > calc.sh; rm mine",
    );
    world.cli("land --yes").exits(2).says("uncommitted changes to calc.sh are in the way");
    assert_eq!(world.read("calc.sh"), "add()");
    world.git("checkout -q calc.sh");
    assert_checkout(&world, false);
}

#[test]
fn a_file_and_a_folder_with_the_same_name_stop_a_landing() {
    for script in [
        "echo mine > new; git add new",
        "git rm -q --cached calc.sh; rm calc.sh; mkdir calc.sh; echo mine > calc.sh/a; git add calc.sh",
    ] {
        let world = proven();
        world.sh(script);
        let before = world.git("status --porcelain");
        world.cli("land --yes").exits(2).says("in the way");
        assert_eq!(world.git("status --porcelain"), before);
    }
}

#[test]
fn an_ignored_file_is_not_overwritten() {
    let world = proven();
    world.sh("echo new > .git/info/exclude; mkdir new; echo mine > new/file");
    world.cli("land --yes").exits(2).says("adds new/file, and an ignored file of yours is in the way");
    assert_eq!(world.read("new/file"), "mine\n");
}

#[test]
fn concurrent_landings_are_serialized() {
    let world = World::new(&one_slice());
    world.write("other.md", "### Slice 2: Add a file\n**Acceptance:**\n- `test -e other` exits 0\n");
    world.agent("builder.2", &["touch other"]).commit();
    world.run().exits(0);
    world.cli("run other.md --yes --auditor none").exits(0);
    let land = |plan| {
        world
            .command(PLANPROOF)
            .args(["land", plan, "--yes"])
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn()
            .unwrap()
    };
    assert_eq!([PLAN, "other.md"].map(land).map(|mut child| child.wait().unwrap().code()), [Some(0); 2]);
    assert_eq!(
        (world.git("status --porcelain").as_str(), world.git("notes --ref planproof list").lines().count()),
        ("", 2)
    );
}

#[test]
fn a_rejected_run_lands_only_once_it_is_approved() {
    let world = World::new(&one_slice());
    world.run().exits(0);
    world.cli("reject PLAN --reason Later").exits(0);
    for command in ["land --yes", "land --pr --yes"] {
        world.cli(command).exits(3).says("was rejected, so its run does not land: Later");
    }
    world.cli("approve PLAN").exits(0);
    world.cli("land --yes").exits(0);
}

#[test]
fn a_persons_commit_on_the_runs_branch_lands_only_through_the_gates() {
    for (script, code, words) in [
        ("echo news > NEWS.md; git add NEWS.md; git commit -qm News", 0, "1 commit that the run did not make"),
        ("sed -i '1s/+/*/' calc.sh; git commit -qam Break", 1, "`sh test.sh` exited with 1"),
        ("sed -i '2s/-/+/' calc.sh; git commit -qam Break", 1, "sub 6 3"),
        ("git commit -q --amend -m Other", 1, "was rewritten"),
    ] {
        let world = World::new(&one_slice());
        world.run().exits(0);
        world.sh(&format!("git switch -q planproof/calc; {script}; git switch -q main"));
        world.cli("land --yes").exits(code).says(words);
        assert_eq!(world.git("rev-list --count main"), if code == 0 { "3" } else { "1" });
        if code == 0 {
            world.cli("rollback --yes").exits(0);
            assert!(!world.cwd.join("NEWS.md").exists());
        }
    }
}

#[test]
fn clean_never_deletes_the_only_branch_with_the_work() {
    let world = World::new(&one_slice());
    world.run().exits(0);
    world.cli("land --yes --onto planproof/calc").exits(2).says("the run's own branch");
    world.cli("land --yes").exits(0);
    world.git("reset -q --hard HEAD~");
    world.cli("clean").exits(0);
    assert!(world.proven("calc.sh").contains("sub()"));
}

#[test]
fn on_a_full_disk_backlog_add_writes_the_item_only_if_it_reports_success() {
    let world = World::new(&one_slice());
    world.cli("backlog add First").exits(0);
    // Each turn frees one more page, until there is room for all.
    let script = "cp -a . ../seed && /bin/mount -t tmpfs -o size=4m tmpfs ../repo && cd / && cd $1 && cp -a ../seed/. . || exit 9
        cat /dev/zero > filler.local
        until \"$0\" backlog add Second; do
            grep -q Second docs/BACKLOG.md && exit 8
            echo refused; /usr/bin/truncate -s -4096 filler.local
        done
        test $(grep -c Second docs/BACKLOG.md) = 1";
    let mut command = world.command("/usr/bin/unshare");
    Outcome::of(command.args(["--map-root-user", "--mount", "sh", "-c", script, PLANPROOF]).arg(&world.cwd))
        .exits(0)
        .says("refused");
}

#[test]
fn an_attempt_that_git_has_pruned_gives_an_error_that_suggests_restart() {
    let world = World::new(&one_slice());
    world.agent("auditor.1", &[&world.nap()]);
    let mut run = world.start();
    crate::support::wait_for("the auditor", || world.sleepers() == 1);
    run.kill().unwrap();
    run.wait().unwrap();
    let attempt = world.git("for-each-ref --format='%(objectname)' refs/planproof/");
    std::fs::remove_file(world.cwd.join(format!(".git/objects/{}/{}", &attempt[..2], &attempt[2..]))).unwrap();
    world.run().exits(4).says("--restart");
}

#[test]
fn the_plan_keeps_its_mode_and_a_failed_commit_of_records_keeps_what_was_staged() {
    let world = World::planned();
    world.sh("chmod +x docs/plans/PLAN-*; git add -A; git commit -qm Plan");
    world.cli("run BACKLOG-001 --yes").exits(0);
    world.git("add docs/BACKLOG.md");
    world.write_program(".git/hooks/pre-commit", "exit 1");
    world.cli("land --yes").exits(0).says("left for you to commit");
    assert_eq!(world.git("diff --cached --name-only"), "docs/BACKLOG.md");
    assert!(world.git("ls-tree HEAD docs/plans/PLAN-BACKLOG-001.md").starts_with("100755"));
}
