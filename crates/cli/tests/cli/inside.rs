//! `next` and `submit`.

use std::fs::File;

use serde_json::Value;

use crate::support::{Outcome, PLAN, PLANPROOF, SUB, WRONG_SUB, World, one_slice, report, say, two_slices, wait_for};

fn submit(world: &World, flags: &str, reply: &impl ToString) -> Outcome {
    world.write("../reply", &reply.to_string());
    let stdin = File::open(world.path("reply")).unwrap();
    Outcome::of(world.command(PLANPROOF).args(["submit", PLAN, "--json"]).args(flags.split_whitespace()).stdin(stdin))
}

/// Takes the next step, which must be for this role, and runs the script in its tree.
#[track_caller]
fn work(world: &World, role: &str, script: &str) -> Value {
    let task = world.cli("next PLAN --json").exits(0).json();
    assert_eq!(task["role"], role, "{task}");
    world.sh(&format!("cd {} && {script}", task["tree"]));
    task
}

#[test]
fn an_interactive_agent_faces_the_same_gates_and_the_receipt_notes_a_self_audit() {
    let world = World::new(&one_slice());
    work(&world, "builder", WRONG_SUB);
    assert_eq!(submit(&world, "", &"All pass.").exits(0).reasons(0), "check-failed");
    assert!(work(&world, "fixer", SUB)["prompt"].as_str().unwrap().contains("fix round 1 of 3"));
    assert_eq!(submit(&world, "", &"").exits(0).json()["waiting"]["for"], "agent");
    work(&world, "auditor", "echo broken >calc.sh");
    assert_eq!(submit(&world, "", &report("broken")).exits(0).statuses(), "waiting");
    assert_eq!(work(&world, "auditor", "grep sub calc.sh")["brief"]["criteria"][0]["id"], "2");
    assert_eq!(submit(&world, "", &report("sub()")).exits(0).json()["status"], "completed");
    assert_eq!(world.cli("next PLAN --json").exits(0).json()["status"], "completed");
    assert!(world.git("notes --ref planproof show planproof/calc").contains("cannot vouch for the auditor's"));
    assert_eq!((world.calls().as_str(), world.git("status --short").as_str()), ("", ""));
}

#[test]
fn an_interactive_agent_is_held_to_the_pin() {
    let world = World::with_pinned_command();
    work(&world, "builder", WRONG_SUB);
    assert_eq!(submit(&world, "", &"").exits(0).reasons(0), "check-failed");
}

#[test]
fn the_receipt_has_no_caveat_when_a_separate_agent_audits() {
    let world = World::new(&one_slice());
    world.configure("roles.auditor = 'scripted'");
    work(&world, "builder", SUB);
    assert_eq!(submit(&world, "", &"").exits(0).json()["status"], "completed");
    assert_eq!(world.calls(), "auditor.1");
    assert!(!world.git("notes --ref planproof show planproof/calc").contains("cannot vouch"));
}

#[test]
fn an_unexpected_submit_changes_nothing() {
    let world = World::new(&two_slices());
    submit(&world, "", &"").exits(2).says("no run");
    let first = work(&world, "builder", SUB)["action"].take();
    assert_eq!(work(&world, "builder", "grep sub calc.sh")["action"], first);
    submit(&world, "--action 99", &"").exits(2).says("not 99");
    submit(&world, &format!("--action {first}"), &"").exits(0);
    let log = world.cli("log --json").out;
    submit(&world, "", &"").exits(2).says("answered already");
    assert_eq!(world.cli("log --json").out, log);
    work(&world, "auditor", "true");
    submit(&world, &format!("--action {first}"), &report("sub()")).exits(2).says("nothing was changed");
}

#[test]
fn next_waits_for_approval_and_run_takes_over_the_interactive_edits() {
    let world = World::new(&one_slice());
    world.configure("approval.files_modified = 1");
    assert_eq!(world.cli("next PLAN --json").exits(3).json()["waiting"]["for"], "approval");
    world.cli("approve PLAN").exits(0);
    work(&world, "builder", SUB);
    world.agent("builder.1", &["true"]).run().exits(0);
    assert_eq!(world.calls(), "builder.1 auditor.1");
}

#[test]
fn an_edit_of_the_plan_reaches_the_prompt_and_the_gates() {
    let world = World::new(&one_slice());
    work(&world, "builder", SUB);
    world.write(PLAN, &one_slice().replace("two numbers", "two whole numbers"));
    assert!(work(&world, "builder", "grep sub calc.sh")["prompt"].as_str().unwrap().contains("two whole numbers"));
    submit(&world, "", &"").exits(0);
    work(&world, "auditor", "true");
    world.write(PLAN, &(one_slice().trim_end().to_owned() + "\n- `grep -q never calc.sh` exits 0\n"));
    assert_eq!(submit(&world, "", &report("sub()")).exits(0).reasons(0), "check-failed");
}

#[test]
fn next_does_not_repeat_a_failed_audit_and_a_hint_goes_to_a_builder() {
    let world = World::new(&one_slice());
    world.configure("audit.max_fix_rounds = 0");
    world.agent("auditor.1", &[&say(&r#"{"criteria": [{"id": "2", "met": false}]}"#)]).refused("audit-failed");
    assert_eq!(world.cli("next PLAN --json").exits(1).statuses(), "blocked");
    assert_eq!(world.cli("next PLAN --hint Again --json").exits(0).json()["role"], "builder");
    submit(&world, "", &r#"{"blocked": "Which?"}"#).exits(1).says("planproof next docs/plans/calc.md --hint");
}

#[test]
fn next_keeps_the_edits_of_an_agent_interrupted_during_run() {
    let world = World::new(&one_slice());
    work(&world, "builder", "echo '# mine' >>calc.sh");
    let mut child = world.agent("builder.1", &[&format!("{SUB}; {}", world.nap())]).start();
    wait_for("the builder", || world.sleepers() == 1);
    world.cli("stop").exits(0);
    child.wait().unwrap();
    submit(&world, "", &"").exits(2);
    work(&world, "builder", "grep mine calc.sh && grep sub calc.sh");
}

#[test]
fn the_printed_command_works_from_the_tree_and_only_for_its_own_run_and_project() {
    let mut world = World::new(&one_slice());
    let old = work(&world, "builder", "true");
    world.cli("clean --abandon --yes").exits(0);
    let task = work(&world, "builder", SUB);
    std::os::unix::fs::symlink(PLANPROOF, world.path("bin/planproof")).unwrap();
    let give = |world: &World, task: &Value| {
        Outcome::of(world.command("/bin/sh").args(["-c", task["submit"].as_str().unwrap()]))
    };
    give(&world, &old).exits(2);
    world.write("other/planproof.toml", "");
    world.cwd = world.path("repo/other");
    world.cli(&format!("submit ../{PLAN}")).exits(2).says("belongs to the project in");
    world.cwd = task["tree"].as_str().unwrap().into();
    give(&world, &task).exits(0);
}

#[test]
fn next_goes_on_behind_a_question() {
    let world = crate::questions::with_a_question();
    world.configure("roles.auditor = 'scripted'");
    work(&world, "builder", &format!("{SUB}; rm README.md"));
    submit(&world, "", &"");
    work(&world, "builder", &format!("test ! -e README.md && {}", crate::support::MUL));
    assert_eq!(submit(&world, "", &"").json()["waiting"]["for"], "approval");
    assert_eq!(world.git(crate::questions::SUBJECTS), "");
    world.cli("approve PLAN").exits(0);
    assert_eq!(world.cli("next PLAN --json").exits(0).json()["status"], "completed");
}

#[test]
fn a_kill_of_submit_at_any_step_that_raises_a_question_loses_no_work() {
    for step in 1.. {
        let world = crate::questions::with_a_question();
        world.configure("roles.auditor = 'scripted'");
        work(&world, "builder", &format!("{SUB}; rm README.md"));
        let mut command = world.command(PLANPROOF);
        let killed = Outcome::of(command.args(["submit", PLAN]).env("PLANPROOF_CRASH_AT", step.to_string()));
        if world.cli("next PLAN --json").exits(0).json()["brief"]["slice"]["id"] == "1" {
            submit(&world, "", &"").exits(0);
        }
        work(&world, "builder", &format!("test ! -e README.md && {}", crate::support::MUL));
        assert_eq!(submit(&world, "", &"").json()["waiting"]["for"], "approval", "step {step}");
        assert_eq!(world.git(crate::questions::SUBJECTS), "", "step {step}");
        assert_eq!(world.calls(), "auditor.1 auditor.2", "step {step}");
        if killed.code.is_some() {
            assert!(step > 4, "`submit` was never killed");
            break;
        }
    }
}

#[test]
fn next_says_how_to_run_the_trees_tools_and_does_not_repeat_the_prompt() {
    let world = World::new(&one_slice());
    world.write(".gitignore", ".venv\n");
    world.configure(r"setup = ['mkdir -p .venv/bin; echo pwd >.venv/bin/where; chmod +x .venv/bin/where']");
    world.commit();
    let task = work(&world, "builder", "true");
    let [exec, prompt, file] = ["exec", "prompt", "brief_file"].map(|key| task[key].as_str().unwrap());
    assert!(prompt.contains(exec));
    assert_eq!(world.sh(&format!("{exec} 'true && where'")), task["tree"]);
    assert!(prompt.contains("Teach calc") && !task["brief"].to_string().contains("Teach calc"));
    assert!(world.read(file).contains("Teach calc"));
}
