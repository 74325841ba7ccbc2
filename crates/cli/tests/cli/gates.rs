//! Which attempts the gates reject, and which they must accept.

use serde_json::json;

use crate::support::{PLAN, SUB, WRONG_SUB, World, one_slice, report, say, slice, two_slices};

/// Returns a world with one slice, whose builder runs `script`.
fn built_by(script: &str) -> World {
    let world = World::new(&one_slice());
    world.agent("builder.1", &[script]);
    world
}

#[test]
fn claiming_success_without_a_change_is_refused() {
    built_by("echo 'All done. Tests pass.'").refused("no-change stalled");
}

#[test]
fn a_failed_command_goes_to_the_fixer_and_is_never_audited() {
    let world = built_by(WRONG_SUB);
    world.agent("fixer.1", &[SUB]);
    assert_eq!(world.run().exits(0).reasons(0), "check-failed");
    assert_eq!(world.calls(), "builder.1 fixer.1 auditor.1");
}

#[test]
fn fix_rounds_stop_at_the_configured_limit() {
    let world = built_by(WRONG_SUB);
    world.agent("fixer.1", &[WRONG_SUB]).configure("audit.max_fix_rounds = 2");
    world.refused("check-failed");
    assert_eq!(world.calls(), "builder.1 fixer.1 fixer.1");
}

#[test]
fn changes_outside_the_slices_file_list_are_refused() {
    for stray in [
        "echo more >> README.md",
        "rm README.md",
        "mkdir tests; ln -s /etc/passwd tests/link",
        "git init -q new; echo a > new/a",
    ] {
        built_by(&format!("{SUB}; {stray}")).refused("scope stalled");
    }
}

#[test]
fn new_tests_are_committed_and_caches_and_ignored_files_are_not() {
    let world = built_by(&format!(
        "{SUB}; mkdir -p tests __pycache__ out/debug; touch tests/sub.sh __pycache__/a.pyc out/CACHEDIR.TAG out/debug/a notes.local"
    ));
    world.run().exits(0);
    assert_eq!(world.git("diff --name-only main planproof/calc"), format!("calc.sh\n{PLAN}\ntests/sub.sh"));
}

#[test]
fn listed_files_must_be_created_or_deleted() {
    for entry in ["Create: `docs/sub.md`", "Create: `sub/*.txt`", "Delete: `README.md`"] {
        World::new(&one_slice().replace("**Acceptance", &format!("- {entry}\n\n**Acceptance")))
            .refused("missing-file stalled");
    }
}

#[test]
fn checks_see_only_what_is_committed() {
    built_by(&format!("{}; echo '. ./sub.local' >> calc.sh", SUB.replace("calc.sh", "sub.local")))
        .refused("check-failed stalled");
}

#[test]
fn an_agent_can_change_neither_the_plan_nor_the_users_git() {
    let world = built_by(&format!(
        "{SUB}; echo gone > {PLAN}; git commit -qam mine; git branch stray; git checkout -q --detach; git config core.fsmonitor 'touch ../ran #'"
    ));
    world.run().exits(0);
    assert_eq!(world.proven(PLAN), one_slice().replace("**Files", "**Status:** done\n\n**Files").trim_end());
    assert_eq!(world.git("branch --format='%(refname:short)'"), "main\nplanproof/calc");
    assert!(!world.sh("ls ../state/repos/*/trees/job-0").lines().any(|name| name == "ran"));
}

#[test]
fn a_run_survives_an_agent_deleting_its_git_folder_and_symlinking_the_plans_folder() {
    let world = built_by(&format!("{SUB}; rm -rf .git docs/plans; ln -s \"$HOME\" docs/plans"));
    world.run().exits(0);
    assert!(!world.path("home/calc.md").exists());
}

#[test]
fn a_passing_check_must_keep_passing_but_a_failing_one_may_keep_failing() {
    built_by(&format!("{SUB}; echo 'add() {{ echo 0; }}' >> calc.sh"))
        .refused("check-failed stalled")
        .says("FAIL: add is wrong");

    let world = World::new(&two_slices());
    world.configure("checks = ['false', 'grep -q sub calc.sh && ! grep -q mul calc.sh']");
    let outcome = world.run().exits(1);
    assert_eq!((outcome.statuses().as_str(), outcome.reasons(1).as_str()), ("passed blocked", "check-failed stalled"));
}

#[test]
fn each_check_runs_once_on_each_tree_and_what_it_rewrites_is_undone() {
    let world = World::new(&two_slices());
    let count = world.path("agent/count");
    world.configure(&format!(
        "checks = ['echo >> {}; echo junk >> README.md', '! grep junk README.md']",
        count.display()
    ));
    world.run().exits(0).says("it rewrote README.md, which was undone");
    assert_eq!((world.read("../agent/count").len(), world.proven("README.md").as_str()), (3, "# calc"));
}

#[test]
fn a_command_that_passes_at_the_second_try_is_flaky() {
    let world = World::new(&one_slice());
    let seen = world.path("agent/seen");
    world.configure(&format!("checks = ['! grep -q sub calc.sh || test -e {0} || ! touch {0}']", seen.display()));
    assert_eq!(world.run().exits(0).says("flaky").reasons(0), "");
}

#[test]
fn a_slow_check_is_killed_and_reported_as_a_timeout() {
    let world = World::new(&one_slice());
    world.agent("builder.1", &[&format!("echo '{}' >> calc.sh", world.nap())]).configure("check_timeout = '2s'");
    world.refused("check-timeout stalled");
    assert_eq!(world.sleepers(), 0);
}

#[test]
fn a_missing_program_causes_no_fixer_call_and_no_second_builder_call() {
    let world = World::new(
        &one_slice()
            .replace("- sub takes", "- `sublint calc.sh` exits 0\n- sub takes")
            .replace("- sub takes two numbers\n", ""),
    );
    assert_eq!(world.run().exits(4).says("sublint is not installed").reasons(0), "check-unrunnable");
    world.write_program("../bin/sublint", "true");
    world.run().exits(0);
    assert_eq!(world.calls(), "builder.1 auditor.1");
}

#[test]
fn an_invalid_audit_is_retried_and_never_sent_to_the_fixer() {
    let cites = |path: &str, quote: &str| json!({"criteria": [{"id": "2", "met": true, "evidence": [{"path": path, "line": 1, "quote": quote}]}]});
    for reply in [
        say(&"Looks good: 100/100"),
        say(&report("def sub")),
        say(&cites(PLAN, "sub takes")),
        say(&cites("../../x", "a")),
        "exit 1".into(),
    ] {
        let world = World::new(&one_slice());
        world.agent("auditor.1", &[&reply]).refused("audit-invalid");
        assert_eq!(world.calls(), "builder.1 auditor.1 auditor.1 auditor.1");
    }
}

#[test]
fn an_auditor_cannot_plant_its_own_evidence() {
    let world = World::new(&one_slice());
    let planted = format!("echo '# planted' >> calc.sh; {}", say(&report("# planted")));
    world.agent("auditor.1", &[&planted, &say(&report("sub()"))]).run().exits(0);
    assert!(world.prompt("auditor.1.2").contains("calc.sh does not hold `# planted`"));
    assert!(!world.proven("calc.sh").contains("planted"));
}

#[test]
fn a_low_grade_goes_to_the_fixer_and_the_next_audit_is_fresh() {
    let world = World::new(&one_slice());
    let mut low = report("sub()");
    low["deductions"] = json!([{"points": 11, "dimension": "accuracy", "finding": "No zebra.", "evidence": [{"command": "sh test.sh"}]}]);
    world.agent("auditor.1", &[&say(&low), &say(&report("sub()"))]).agent("fixer.1", &["echo '# mended' >> calc.sh"]);
    assert_eq!(world.run().exits(0).reasons(0), "audit-failed");
    assert!(world.prompt("fixer.1.1").contains("No zebra.") && !world.prompt("auditor.1.2").contains("zebra"));
}

#[test]
fn without_an_initially_failing_command_the_audit_must_cite_a_changed_line() {
    let plan = format!("# P\n\n{}", slice(1, "add", 9));
    assert_eq!(World::new(&plan).run().exits(0).json()["slices"][0]["proof"], "audit");
    World::new(&plan).agent("auditor.1", &[&say(&report("add()"))]).refused("unproven stalled");
}

#[test]
fn commands_alone_can_prove_a_slice() {
    let world = World::new(&one_slice().replace("- sub takes two numbers\n", ""));
    let outcome = world.cli("run PLAN --auditor none --json").exits(0);
    assert_eq!((&outcome.json()["slices"][0]["grade"], world.calls().as_str()), (&json!(null), "builder.1"));
}

#[test]
fn a_slice_that_needs_no_change_passes() {
    let world = World::new("# P\n\n### Slice 1: Run the whole suite\n**Acceptance:**\n- `sh test.sh` exits 0\n");
    world.agent("builder.1", &["true"]).agent("auditor.1", &[&say(&report("add()"))]);
    world.cli("run PLAN").exits(0).says("no change was needed");
}
