//! A proven run's last commit passes its checks and every command of the plan in a new clone.

use crate::support::{MUL, PLAN, SUB, World, one_slice, report, say, slice, two_slices};

const SPOIL_SUB: &str = "sed -i 's/$1 - $2/$2 - $1/' calc.sh";
const SUB_COMMAND: &str = "sh -c '. ./calc.sh; test $(sub 6 3) = 3'";

/// Returns a slice that creates a file of this name.
fn file_slice(id: u32, name: &str) -> String {
    format!(
        "### Slice {id}: Add {name}\n**Files:**\n- Create: `{name}`\n\n**Acceptance:**\n- `test -f {name}` exits 0\n\n"
    )
}

fn approve_all(world: &World, slices: u32) {
    for id in 1..=slices {
        let cited =
            serde_json::json!({"id": "shown", "met": true, "evidence": [{"path": "calc.sh", "quote": "add()"}]});
        let mut audit = report("add()");
        audit["criteria"].as_array_mut().unwrap().push(cited);
        world.agent(&format!("auditor.{id}"), &[&say(&audit)]);
    }
}

#[test]
fn a_slice_that_breaks_an_earlier_command_is_refused_at_once() {
    let world = World::new(&(two_slices() + &file_slice(3, "notes")));
    world.agent("builder.2", &[&format!("{SPOIL_SUB}; {MUL}")]);
    let outcome = world.run().exits(1).says("slice 1 no longer holds");
    assert_eq!(outcome.reasons(1), "earlier-slice-broken stalled");
}

#[test]
fn the_last_slice_runs_all_earlier_commands_and_its_fixer_may_change_their_files() {
    let plan = one_slice().replace(SUB_COMMAND, "sh -c '. ./calc.sh; test ! -e off && sub 6 3 | grep -qx 3'");
    let world = World::new(&(plan + &file_slice(2, "off")));
    approve_all(&world, 2);
    world.agent("builder.2", &["touch off"]).agent("fixer.2", &["echo 'test() { :; }' >> calc.sh"]);
    assert_eq!(world.run().exits(0).reasons(1), "earlier-slice-broken");
}

#[test]
fn a_waiver_retires_an_earlier_command_and_is_disclosed() {
    let world = World::new(&two_slices());
    world.agent("builder.2", &[&format!("{SPOIL_SUB}; {MUL}")]);
    world.run().exits(1);
    world.cli("waive PLAN earlier-slice-broken --reason intended").exits(0);
    let edits = &world.run().exits(0).json()["plan_edits"];
    assert_eq!(edits[0]["slice"], "1");
    assert!(edits[0]["what"].as_str().unwrap().contains("retired by a waiver"), "{edits}");
    world.cli("land --yes").exits(0);
}

#[test]
fn a_command_of_a_slice_that_an_earlier_run_landed_must_keep_passing() {
    let world = World::new(&two_slices().replace(SUB_COMMAND, "grep -q '1 - ' calc.sh"));
    world.cli("run PLAN --yes --slice 1").exits(0);
    world.cli("land --yes").exits(0);
    world.agent("builder.2", &[&format!("{SPOIL_SUB}; {MUL}")]);
    assert_eq!(world.run().exits(1).reasons(1), "earlier-slice-broken stalled");
}

#[test]
fn a_check_that_a_slice_brings_guards_the_later_slices() {
    let plan = format!("# Plan: Start\n\n{}{}", file_slice(1, "package.json"), slice(2, "mul", 18));
    let world = World::new(&plan);
    world.write("planproof.toml", &world.read("planproof.toml").replace("checks = [\"sh test.sh\"]", ""));
    world.commit();
    approve_all(&world, 1);
    world.agent("builder.1", &[r#"echo '{"scripts": {"test": "sh test.sh"}}' > package.json"#]);
    world.agent("builder.2", &[&format!("sed -i 's/$1 + $2/0/' calc.sh; {MUL}")]);
    assert_eq!(world.run().exits(1).says("`npm test` exited").statuses(), "passed blocked");
}

#[test]
fn a_second_try_does_not_see_what_the_first_left() {
    let world =
        World::new(&one_slice().replace(SUB_COMMAND, "sh warm.sh").replace("Modify: `calc.sh`", "Create: `warm.sh`"));
    world.agent(
        "builder.1",
        &["echo 'test -e a.local && test -d data && exit; touch a.local; mkdir data; exit 1' > warm.sh"],
    );
    world.refused("check-failed stalled");
}

#[test]
fn stale_build_output_does_not_stand_in_for_a_deleted_source() {
    let world = World::new(
        "### Slice 1: Rename\n**Files:**\n- Delete: `a.src`\n- Create: `b.src`\n\n**Acceptance:**\n- `test -f b.src` exits 0\n",
    );
    world.write("a.src", "a\n");
    world.configure("checks = ['mkdir -p out.local && cp *.src out.local && cat out.local/a.src']");
    world.commit();
    world.agent("builder.1", &["mv a.src b.src"]);
    world.refused("check-failed stalled");
}

#[test]
fn a_slices_command_runs_on_what_the_checks_have_built_from_its_code() {
    let world = World::new(&two_slices().replace(". ./calc.sh", ". ./out.local/calc.sh"));
    world.configure("checks = ['mkdir -p out.local && cp calc.sh out.local']");
    world.commit();
    let summary = world.run().exits(0).json();
    assert_eq!(world.calls(), "builder.1 auditor.1 builder.2 auditor.2", "{summary}");
    assert!(!world.cli("summary").out.contains("flaky"));
}

#[test]
fn set_up_runs_again_for_the_last_slice_and_a_second_try_but_not_in_between() {
    let plan = format!("# Plan: Files\n\n{}{}{}", file_slice(1, "a"), file_slice(2, "b"), file_slice(3, "c"));
    let world = World::new(&plan.replace("`test -f b`", "`grep -qx b listing.local`"));
    let log = world.path("agent/set-ups");
    world.configure(&format!("setup = ['ls > listing.local; echo $PLANPROOF_SLOT >> {}']", log.display()));
    world.commit();
    approve_all(&world, 3);
    world.agent("builder.1", &["touch a"]).agent("builder.2", &["touch b"]).agent("builder.3", &["touch c"]);
    world.run().exits(0);
    // In the proof tree: the baseline, slice 2's stale listing, and the last slice. Once in the job tree.
    assert_eq!(std::fs::read_to_string(log).unwrap(), "0\n1\n0\n0\n");
}

#[test]
fn a_partial_run_is_proven_in_a_fresh_tree_when_it_lands() {
    let world = World::new(&two_slices());
    world.write("old.txt", "old\n");
    world.write(PLAN, &two_slices().replacen("- Modify: `calc.sh`", "- Modify: `calc.sh`\n- Delete: `old.txt`", 1));
    world.configure("checks = ['cp old.txt copy.local; cat copy.local']");
    world.commit();
    world.agent("builder.1", &[&format!("{SUB}; rm old.txt")]);
    world.cli("run PLAN --yes --slice 1").exits(0);
    world.cli("land --yes").exits(1).says("in a fresh clone");
    assert!(!world.read("calc.sh").contains("sub"));
}

#[test]
fn a_slice_whose_work_an_earlier_one_did_passes_only_with_a_command_that_failed_on_the_base() {
    for (plan, code) in [(two_slices(), 0), (two_slices().replace("test $(mul 6 3) = 18", "true"), 3)] {
        let world = World::new(&plan);
        world.agent("builder.1", &[&format!("{SUB}; {MUL}")]).agent("builder.2", &["true"]);
        assert_eq!(world.run().exits(code).statuses(), if code == 0 { "passed passed" } else { "passed waiting" });
    }
}

#[test]
fn a_command_that_failed_on_the_base_only_for_its_test_file_shows_no_work() {
    let plan = one_slice()
        + "### Slice 2: Check add\n**Files:**\n- Modify: `calc.sh`\n\n**Acceptance:**\n- `sh tests/add.sh` exits 0\n";
    let world = World::new(&plan);
    world.agent("builder.1", &[&format!("{SUB}; mkdir tests; cp test.sh tests/add.sh")]).agent("builder.2", &["true"]);
    world.agent("auditor.2", &[&crate::support::say(&crate::support::report("add()"))]);
    world.run().exits(3).says("only the auditor finds");
}

#[test]
fn a_run_lands_after_the_branch_below_it_was_squashed_in() {
    for has_moved_on in [false, true] {
        let world = World::new(&two_slices());
        world.git("switch -qc feature");
        world.write("README.md", "# calc\n\nIt adds.\n");
        world.commit();
        world.run().exits(0);
        world.git("switch -q main");
        world.cli("land --onto main --yes").exits(1).says("lacks the changes");
        world.sh("git merge -q --squash feature && git commit -qm Describe");
        if has_moved_on {
            world.write("other.txt", "more\n");
            world.commit();
        }
        let before = world.git("rev-parse HEAD");
        assert_eq!(world.cli("land --onto main --yes --json").exits(0).json()["how"], "rebase");
        assert_eq!(world.git(&format!("log --format=%s {before}..")), "Add mul\nAdd sub");
        let receipts = world.cli(&format!("verify --base {before} --json")).exits(0).json()["receipts"].clone();
        assert_eq!(receipts.as_array().unwrap().len(), if has_moved_on { 0 } else { 2 });
        assert_eq!(world.cli("land --yes --json").exits(0).json()["how"], "already");
        world.cli("rollback --yes").exits(0);
        assert_eq!(world.git(&format!("diff --stat {before}")), "");
    }
}

#[test]
fn a_target_that_changed_one_line_of_the_branch_below_the_run_does_not_have_that_branch() {
    let world = World::new(&one_slice());
    world.git("switch -qc feature");
    world.write("README.md", "# adder\n");
    world.commit();
    world.run().exits(0);
    world.git("switch -q main");
    world.write("README.md", "# other\n");
    world.commit();
    world.cli("land --onto main --yes").exits(1).says("lacks the changes");
}

#[test]
fn a_check_may_not_depend_on_what_a_slices_command_leaves() {
    let world = World::new(&one_slice().replace(SUB_COMMAND, "touch made.local"));
    world.configure("checks = ['! grep -q sub calc.sh || test -e made.local']");
    world.refused("check-failed stalled");
}

#[test]
fn a_command_may_need_what_an_earlier_slices_command_builds() {
    let plan = format!("# Plan: Files\n\n{}{}{}", file_slice(1, "a"), file_slice(2, "b"), file_slice(3, "c"));
    let plan = plan
        .replace("test -f a", "cp a a.local")
        .replace("test -f b", "cat b a.local")
        .replace("test -f c", "cat c a.local");
    let world = World::new(&plan);
    approve_all(&world, 3);
    world.agent("builder.1", &["touch a"]).agent("builder.2", &["touch b"]).agent("builder.3", &["touch c"]);
    world.run().exits(0);
    assert!(!world.calls().contains("fixer"));
}

#[test]
fn a_command_may_not_depend_on_what_the_suite_leaves_behind() {
    let world = World::python("**Acceptance:**\n- `python3 -c 'import maths; assert maths.WARM'` exits 0");
    let start = "import os\n\nWARM = os.path.exists('build')\nopen('build', 'w').close()\n";
    world.builds(1, &[("maths.py", &format!("{start}{}", crate::support::python::CODE))]);
    world.refused("check-failed").says("unless the test suite has run before it");
}
