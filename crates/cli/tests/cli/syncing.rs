//! `sync`.

use crate::support::python::{CODE, TEST_PATH, TESTS, TRIPLE};
use crate::support::{Outcome, PLAN, PLANPROOF, World, one_slice, report, say};

pub const RESOLVE: &str = "sed -i '/^[<=>]\\{7\\}/d' calc.sh";

/// Returns a finished run, and a main branch that has changed the same lines since.
pub fn in_conflict(world: &World) {
    world.sh("echo 'neg() { echo $((-$1)); }' >>calc.sh");
    world.commit();
    world.agent("fixer.sync-1", &[RESOLVE]).agent("auditor.sync-1", &[&say(&report("neg()"))]);
}

fn finished() -> World {
    let world = World::new(&one_slice());
    world.run().exits(0);
    world
}

#[test]
fn a_conflict_is_resolved_in_a_merge_that_lands_and_rolls_back_without_the_targets_changes() {
    let world = finished();
    let tip = world.git("rev-parse planproof/calc");
    world.write(PLAN, &one_slice().replace("Add sub\n", "Add sub\n\n"));
    in_conflict(&world);
    world.cli("land --yes").exits(1).says("`planproof sync ");
    assert_eq!(world.cli("sync --json").exits(0).statuses(), "passed passed");
    assert_eq!(world.calls(), "builder.1 auditor.1 fixer.sync-1 auditor.sync-1");
    assert_eq!(world.git("log -1 --format=%P planproof/calc"), format!("{tip} {}", world.git("rev-parse main")));
    world.snapshot("merge_commit", &world.git("log -1 --format=%B planproof/calc"));
    assert!(world.prompt("auditor.sync-1.1").contains("\n-=======\n"));
    assert!(!world.cli("diff").out.contains("+neg()"));
    world.cli("sync").exits(0).says("up to date");
    world.cli("verify --base main --head planproof/calc --receipts").exits(0);

    assert_eq!(world.cli("land --yes --json").exits(0).json()["how"], "merge");
    assert_eq!(
        world.git("log --first-parent --format=%s"),
        "Merge branch 'planproof/calc'\nChange files\nChange files"
    );
    assert_eq!(world.cli("plan show PLAN --json").json()["slices"][0]["done"], true);
    world.cli("rollback --yes").exits(0);
    assert!(world.read("calc.sh").contains("neg()") && !world.read("calc.sh").contains("sub()"));
}

#[test]
fn a_clean_merge_needs_no_agent_and_the_targets_own_changes_are_not_judged() {
    let world = World::python("Add triple.");
    world.builds(1, &[("maths.py", &format!("{CODE}{TRIPLE}"))]).run().exits(0);
    // The target deletes a test, and breaks the other.
    world.write(TEST_PATH, &TESTS.split("\n    def test_sign").next().unwrap().replace("14", "15"));
    world.sh("git rm -q README.md");
    world.write("tests/test_more.py", &crate::support::python::new_test("self.assertEqual(maths.sign(2), 1)"));
    world.commit();
    assert_eq!(world.cli("sync --json").exits(0).statuses(), "passed passed");
    assert_eq!(world.calls(), "builder.1 auditor.1");
}

#[test]
fn a_merge_without_conflicts_that_breaks_a_command_goes_to_the_fixer() {
    let world = finished();
    world.write("test.sh", &(world.read("test.sh") + "! grep -q '^sub() {' calc.sh\n"));
    world.commit();
    world.cli("land --yes").exits(1).says("to have an agent fix that");
    world
        .agent("fixer.sync-1", &["sed -i 's/^sub()/sub ()/' calc.sh"])
        .agent("auditor.sync-1", &[&say(&report("sub ()"))]);
    assert_eq!(world.cli("sync --json").exits(0).reasons(1), "check-failed");
    world.cli("land --yes").exits(0);
}

#[test]
fn a_resolution_that_keeps_markers_or_drops_a_side_leaves_the_branch_as_it_was() {
    let world = finished();
    let tip = world.git("rev-parse planproof/calc");
    in_conflict(&world);
    world.agent("fixer.sync-1", &["true", "git checkout HEAD^2 -- calc.sh"]);
    let blocked = world.cli("sync --json").exits(1).says("calc.sh still has conflict markers");
    assert_eq!(blocked.reasons(1), "check-failed earlier-slice-broken stalled");
    assert_eq!(world.git("rev-parse planproof/calc"), tip);
    let calls = world.calls();
    world.cli("sync").exits(1);
    assert_eq!(world.calls(), calls);

    let tree = world.cli("mend --json").exits(0).json()["tree"].take();
    world.sh(&format!("cd {tree} && {}", crate::support::SUB));
    world.cli("run PLAN").exits(0);
    assert_eq!(world.proven("calc.sh").lines().count(), 3);
}

#[test]
fn a_test_that_a_resolution_drops_is_noticed() {
    let world = World::python("Add triple.");
    let with_test = |name: &str, call: &str| {
        format!("{TESTS}\n    def test_{name}(self):\n        self.assertEqual(maths.{call}, 6)\n")
    };
    world
        .builds(1, &[("maths.py", &format!("{CODE}{TRIPLE}")), (TEST_PATH, &with_test("triple", "triple(2)"))])
        .run()
        .exits(0);
    world.write(TEST_PATH, &with_test("six", "double(3)"));
    world.configure(&format!("checks = ['{}']", crate::support::python::SUITE));
    world.commit();
    let both =
        format!("printf '\\n    def test_six(self):\\n        self.assertEqual(maths.double(3), 6)\\n' >>{TEST_PATH}");
    world
        .agent("fixer.sync-1", &[&format!("git checkout HEAD^1 -- {TEST_PATH}"), &both])
        .agent("auditor.sync-1", &[&say(&report("add()"))]);
    let synced = world.cli("sync --json").exits(0);
    assert_eq!(synced.reasons(1), "check-failed tests-weakened");
    assert_eq!(synced.json()["slices"][1]["test_changes"][0]["path"], TEST_PATH);
}

#[test]
fn a_target_that_cannot_be_merged_is_refused() {
    let world = finished();
    world.cli("sync --onto nothing").exits(2).says("there is no branch nothing");
    world.git("commit -q --amend -m Rewritten");
    world.cli("sync").exits(2).says("the commit that the run began from");
    world.git("reset -q --hard planproof/calc");
    world.git("commit -q --allow-empty -m Later");
    world.cli("sync").exits(2).says("has been merged into main");
    world.cli("followup --text More").exits(2).says("has been merged into main");
}

#[test]
fn a_sync_that_is_killed_at_any_journal_step_resumes_without_repeating_a_call() {
    for step in 1.. {
        let world = finished();
        in_conflict(&world);
        let killed = Outcome::of(world.command(PLANPROOF).arg("sync").env("PLANPROOF_CRASH_AT", step.to_string()));
        world.cli("sync").exits(0);
        assert_eq!(world.calls(), "builder.1 auditor.1 fixer.sync-1 auditor.sync-1", "step {step}");
        assert_eq!(world.git("rev-list --count main..planproof/calc"), "2", "step {step}");
        if killed.code.is_some() {
            return assert!(step > 10, "{killed}");
        }
    }
}

#[test]
fn a_test_that_a_resolution_weakens_is_refused_although_its_file_had_a_conflict() {
    let world = World::python("Add triple.");
    let with_test =
        |name: &str| format!("{TESTS}\n    def test_{name}(self):\n        self.assertEqual(maths.double(3), 6)\n");
    world.builds(1, &[(TEST_PATH, &with_test("ours"))]).run().exits(0);
    world.write(TEST_PATH, &with_test("theirs").replace("double(3), 6", "double(4), 8"));
    world.configure(&format!("checks = ['{}']", crate::support::python::SUITE));
    world.commit();
    let resolve = RESOLVE.replace("calc.sh", TEST_PATH);
    let weaken = format!("{resolve}; sed -i 's/self.assertEqual(maths.double(4), 8)/pass/' {TEST_PATH}");
    let restore = format!("git checkout HEAD -- {TEST_PATH}; {resolve}");
    world.agent("fixer.sync-1", &[&weaken, &restore]).agent("auditor.sync-1", &[&say(&report("add()"))]);
    assert_eq!(world.cli("sync --json").exits(0).says("test_theirs").reasons(1), "check-failed tests-weakened");
}

#[test]
fn a_person_judges_a_conflict_that_no_auditor_can() {
    for (fix, auditor) in [("true", "scripted"), ("rm README.md", "scripted"), ("echo Both >README.md", "none")] {
        let world = World::new(&one_slice().replace("`calc.sh`\n", "`calc.sh`\n- Modify: `README.md`\n"));
        world.agent("builder.1", &[&format!("{}; echo Sub >>README.md", crate::support::SUB)]).run().exits(0);
        world.sh(&format!("git rm -q README.md {PLAN} && git commit -qm Tidy"));
        world.agent("fixer.sync-1", &[fix]).agent("auditor.sync-1", &[&say(&report("add()"))]);
        world.cli(&format!("sync --auditor {auditor}")).exits(3).says("README.md had a conflict, and nothing shows");
        world.cli("approve PLAN").exits(0);
        world.cli("run PLAN").exits(0);
        assert!(!world.git("ls-tree -r planproof/calc").contains(PLAN));
    }
}

#[test]
fn a_merged_commit_that_the_target_lacks_does_not_land() {
    let world = finished();
    world.write("oops", "");
    world.commit();
    world.cli("sync").exits(0);
    world.git("reset -q --hard HEAD~");
    world.cli("land --yes").exits(1).says("which the run has merged from main");
    world.cli("land --squash --yes").exits(1);
    world.git("merge -q planproof/calc^2");
    world.cli("land --yes").exits(0);
}
