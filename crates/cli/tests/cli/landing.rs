//! `land` and `rollback` lose no uncommitted work and rewrite no history.

use crate::support::{PLAN, World, one_slice, two_slices};

fn completed() -> World {
    let world = World::new(&two_slices());
    world.run().exits(0);
    world
}

#[test]
fn land_and_rollback_ask_first_and_keep_uncommitted_work() {
    let world = completed();
    world.sh("echo mine >> README.md; git add README.md; echo mine > notes.txt");
    let dirt = world.git("status --porcelain");
    world.cli("rollback --yes").exits(2).says("has not landed");
    world.cli("land").exits(3).says("--yes");
    assert_eq!(world.cli("land --yes --json").exits(0).json()["how"], "fast-forward");
    assert_eq!(world.cli("land --yes --json").exits(0).json()["how"], "already");
    assert_eq!(world.git("rev-parse main"), world.git("rev-parse planproof/calc"));
    world.cli("rollback").exits(3);
    world.cli("rollback --yes").exits(0);
    assert_eq!((world.git("status --porcelain"), world.git("diff main~3 main")), (dirt, String::new()));
    world.cli("rollback --yes").exits(2).says("already");
}

#[test]
fn an_uncommitted_plan_lands_and_survives_a_rollback() {
    for prepare in ["true", "git add docs"] {
        let world = World::new("");
        world.sh("git rm -qr docs; git commit -qm 'No plan'");
        world.write(PLAN, &one_slice());
        world.sh(prepare);
        world.run().exits(0);
        world.cli("land --yes").exits(0);
        assert_eq!(world.git("status --porcelain"), "");
        world.cli("rollback --yes").exits(0);
        assert_eq!((world.read(PLAN), world.git("status --porcelain")), (one_slice(), String::new()));
    }
}

#[test]
fn later_edits_to_the_plan_stay_uncommitted_and_get_their_marks() {
    let world = completed();
    world.write(PLAN, &(two_slices() + "## Notes\nMine.\n"));
    world.cli("land --yes").exits(0);
    assert_eq!(world.git("diff --numstat"), format!("2\t0\t{PLAN}"));
    assert_eq!(world.read(PLAN).matches("**Status:** done").count(), 2);
}

#[test]
fn conflicting_uncommitted_work_stops_land_and_rollback() {
    let world = completed();
    world.sh("echo '# mine' >> calc.sh");
    world.cli("land --yes").exits(2).says("uncommitted changes to calc.sh");
    world.sh("git stash -q");
    world.cli("land --yes").exits(0);
    world.sh("echo '# mine' >> calc.sh");
    world.cli("rollback --yes").exits(2);
    assert!(world.read("calc.sh").ends_with("# mine\n") && world.read("calc.sh").contains("mul"));
}

#[test]
fn an_ignored_file_is_not_overwritten_and_the_plan_is_restored() {
    let world = World::new(&one_slice());
    world.write(PLAN, &(one_slice() + "Edited.\n"));
    world
        .agent("builder.1", &[&format!("{}; mkdir tests; echo theirs > tests/sub.sh", crate::support::SUB)])
        .run()
        .exits(0);
    world.sh("mkdir tests; echo mine > tests/sub.sh; echo tests > .git/info/exclude");
    world.cli("land --yes").exits(2);
    assert_eq!((world.read("tests/sub.sh").as_str(), world.read(PLAN)), ("mine\n", one_slice() + "Edited.\n"));
    assert_eq!(world.git("status --porcelain"), format!(" M {PLAN}"));
}

#[test]
fn a_moved_branch_gets_a_merge_whose_tree_was_checked() {
    let world = completed();
    world.write(PLAN, &two_slices().replace("Add sub\n", "Add sub, first\n"));
    world.write("later.txt", "kept\n");
    world.commit();
    assert_eq!(world.cli("land --yes --json").exits(0).json()["how"], "merge");
    assert!(world.read(PLAN).contains("Add sub, first\n**Status:** done") && world.read("calc.sh").contains("mul"));
    world.cli("rollback --yes").exits(0);
    assert_eq!(world.git("diff main~2 main"), "");
}

#[test]
fn a_run_does_not_land_if_the_merge_fails_a_check_or_conflicts() {
    for (edit, cause) in [
        ("echo '! grep mul calc.sh' >> test.sh", "`sh test.sh` exited with 1"),
        ("echo '# end' >> calc.sh", "the same lines"),
    ] {
        let world = completed();
        world.sh(edit);
        world.commit();
        let head = world.git("rev-parse HEAD");
        world.cli("land --yes").exits(1).says(cause);
        assert_eq!((world.git("rev-parse HEAD"), world.git("status --porcelain")), (head, String::new()));
    }
}

#[test]
fn a_run_lands_on_its_starting_branch_whichever_branch_is_checked_out() {
    let world = completed();
    world.git("switch -qc side");
    world.cli("land --yes").exits(0);
    assert!(world.git("show main:calc.sh").contains("mul") && !world.read("calc.sh").contains("mul"));
}

#[test]
fn a_run_that_was_merged_by_hand_can_be_rolled_back() {
    let world = completed();
    world.git("merge -q --no-ff --no-edit planproof/calc");
    world.cli("rollback --yes").exits(0);
    assert_eq!(world.git("diff main~2 main"), "");
}

#[test]
fn nothing_unproven_lands_and_a_stale_lock_is_named() {
    let world = World::new(&one_slice());
    world.agent("builder.1", &["true"]).run().exits(1);
    world.cli("land --yes").exits(1).says("nothing to land");

    let world = completed();
    world.write(".git/index.lock", "");
    world.cli("land --yes").exits(4).says("index.lock").says("delete that file");
}

#[test]
fn a_check_that_was_fixed_on_the_target_branch_must_keep_passing() {
    let world = World::new(&one_slice());
    world.configure("checks = ['test -e mended && ! grep -q sub calc.sh']");
    world.run().exits(0);
    world.write("mended", "");
    world.commit();
    world.cli("land --yes").exits(1);
}

#[test]
fn landed_state_is_read_from_git_and_not_from_the_journal() {
    let world = completed();
    world.cli("land --yes").exits(0);
    world.git("reset -q --hard HEAD~2");
    assert_eq!(world.cli("land --yes --json").exits(0).json()["how"], "fast-forward");
    world.sh("git reset -q --hard HEAD~2; git rm -q README.md; git commit -q --amend -m Rewritten");
    world.cli("land --yes").exits(1).says("lacks the changes that the run began from");
}

#[test]
fn a_run_that_was_squashed_in_and_then_landed_is_really_rolled_back() {
    let world = completed();
    world.sh("git merge -q --squash planproof/calc; git commit -qm Squashed");
    world.cli("land --yes").exits(0);
    world.cli("rollback --yes").exits(0);
    assert!(!world.read("calc.sh").contains("sub"));
}

#[test]
fn landing_in_a_monorepo_runs_the_checks_of_the_runs_project() {
    let mut world = World::new(&one_slice());
    world.configure("checks = ['test ! -e ../clash || ! grep -q sub calc.sh']");
    world.sh("mkdir app; git mv calc.sh docs planproof.toml app");
    world.commit();
    world.cwd = world.path("repo/app");
    world.run().exits(0);
    world.cwd = world.path("repo");
    world.write("clash", "");
    world.commit();
    world.cli("land --yes").exits(1);
}

#[test]
fn a_run_lands_as_one_commit_also_on_a_branch_that_has_moved() {
    let world = World::new(&crate::support::two_slices());
    world.run().exits(0);
    world.write("other", "kept\n");
    world.commit();
    assert_eq!(world.cli("land --squash --yes --json").exits(0).json()["how"], "squash");
    world.snapshot("squashed_commit", &world.git("log -1 --format=%P%n%B --name-only"));
    assert_eq!(world.cli("land --squash --yes --json").exits(0).json()["how"], "already");
    assert_eq!(world.cli("clean --json").exits(0).json()["branches"][0], "planproof/calc");
    world.cli("rollback --yes").exits(0);
    assert_eq!((world.read("calc.sh").lines().count(), world.read("other").as_str()), (1, "kept\n"));
}
