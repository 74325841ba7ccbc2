//! A question does not stop the run, can be answered at any time, and keeps its work off the branch until then.

use serde_json::json;

use crate::support::{MUL, Outcome, PLAN, PLANPROOF, SUB, World, report, say, slice, wait_for};

pub const SUBJECTS: &str = "log --reverse --format=%s main..planproof/calc";

/// Returns a world with two slices. The builder of the first deletes a file that the plan does not mention.
pub fn with_a_question() -> World {
    let world =
        World::new(&(slice(1, "sub", 3) + &slice(2, "mul", 18)).replace("**Files:**\n- Modify: `calc.sh`\n", ""));
    world.agent("builder.1", &[&format!("{SUB}; rm README.md")]).agent("fixer.1", &["git restore -s HEAD README.md"]);
    world
}

/// Makes the builder of slice 2 wait for the file `../agent/go`.
pub fn hold_second_builder(world: &World) {
    let go = world.path("agent/go");
    world.agent("builder.2", &[&format!("while ! test -e {}; do sleep 0.1; done; {MUL}", go.display())]);
}

const ALL_CALLS: &str = "builder.1 auditor.1 builder.2 auditor.2";

#[test]
fn later_slices_are_proven_behind_a_question_and_an_approval_needs_no_agent() {
    let world = with_a_question();
    let waiting = world.run().exits(3);
    assert_eq!((waiting.statuses().as_str(), &waiting.json()["slices"][1]["behind"]), ("waiting waiting", &json!("1")));
    assert_eq!((world.calls().as_str(), world.git(SUBJECTS).as_str()), (ALL_CALLS, ""));
    world.snapshot("question", &format!("{}\n{}", world.cli("status").out, world.cli("review").exits(0).out));
    assert_ne!(world.cli("land --yes").code, Some(0));

    world.cli("approve PLAN").exits(0);
    world.run().exits(0);
    assert_eq!((world.calls().as_str(), world.git(SUBJECTS).as_str()), (ALL_CALLS, "Add sub\nAdd mul"));
    world.cli("verify --base main --head planproof/calc --auditor none").exits(0);
}

#[test]
fn a_rejection_keeps_the_later_work_and_none_of_the_rejected_change() {
    let world = with_a_question();
    world.run().exits(3);
    world.cli("reject PLAN --slice 1 --reason Keep").exits(0);
    world.run().exits(0);
    assert_eq!(world.calls(), format!("{ALL_CALLS} fixer.1 auditor.1"));
    assert_eq!(world.git("log --format=%s main..planproof/calc -- README.md"), "");
    assert!(world.proven("calc.sh").contains("mul()"));
}

#[test]
fn later_work_that_needed_the_rejected_change_is_checked_again() {
    let world = with_a_question();
    world.write(PLAN, &(world.read(PLAN) + "- `sh -c 'test ! -e READ*'` exits 0\n"));
    world.run().exits(3);
    world.cli("reject PLAN --reason Keep").exits(0);
    assert_eq!(world.run().exits(1).statuses(), "passed blocked");
}

#[test]
fn on_wait_stop_builds_nothing_on_a_question() {
    let world = with_a_question();
    world.configure("on_wait = 'stop'");
    assert_eq!(world.run().exits(3).statuses(), "waiting pending");
}

#[test]
fn an_answer_reaches_a_run_that_is_going_on_and_a_notification_asks_for_it() {
    let world = with_a_question();
    world.configure("notify.command = 'echo $PLANPROOF_EVENT >>../told'");
    hold_second_builder(&world);
    let mut child = world.start();
    wait_for("the second builder", || world.calls().contains("builder.2") && world.path("told").exists());
    assert_eq!(world.cli("review --json").exits(0).json()["questions"][0]["slice"], "1");
    world.cli("approve PLAN --slice 1").exits(0);
    assert_eq!(world.cli("review --json").exits(0).json()["questions"], json!([]));
    world.write("../agent/go", "");
    assert_eq!((child.wait().unwrap().code(), world.calls().as_str()), (Some(0), ALL_CALLS));
    assert_eq!(world.read("../told"), "question\ncompleted\n");
}

#[test]
fn of_two_contrary_answers_one_wins_and_an_answer_to_no_question_does_nothing() {
    let world = with_a_question();
    world.run().exits(3);
    world.cli("approve PLAN --slice 2").exits(2).says("slice 2 does not wait for a person");
    world.cli("approve PLAN --slice 9").exits(2).says("has no slice 9");
    world.cli("confirm PLAN --slice 1").exits(2).says("waits for an approval");
    let [approved, rejected] = std::thread::scope(|scope| {
        ["approve PLAN --slice 1", "reject PLAN --slice 1 --reason Keep"]
            .map(|args| scope.spawn(|| world.cli(args).code == Some(0)))
            .map(|thread| thread.join().unwrap())
    });
    assert_ne!(approved, rejected);
    let log = world.cli("log --json").out;
    world.cli("approve PLAN --slice 1").exits(2);
    assert_eq!(world.cli("log --json").out, log);
    world.run().exits(0);
    assert_eq!(world.git("ls-tree --name-only planproof/calc README.md").is_empty(), approved);
}

#[test]
fn a_manual_step_is_a_question_that_the_api_can_answer() {
    let world = with_a_question();
    world
        .write(PLAN, &world.read(PLAN).replacen("two numbers\n", "two numbers\n- [ ] Manually verify the output\n", 1));
    world.agent("builder.1", &[SUB]);
    assert_eq!(world.run().exits(3).json()["waiting"]["for"], "confirmation");
    let (server, plan) = (world.serve(), "/v1/plans/docs%2Fplans%2Fcalc.md");
    let seen = server.get(plan);
    assert_eq!(seen["questions"][0]["kind"], "confirmation");
    let answer = json!({"revision": seen["revision"], "slice": "1"});
    assert_eq!([0, 1].map(|_| server.post(&format!("{plan}/confirm"), &answer).0), [200, 409]);
    world.run().exits(0);
    assert_eq!(world.calls(), ALL_CALLS);
}

#[test]
fn what_a_plan_orders_in_prose_is_asked_once_at_the_start() {
    let world = with_a_question();
    world.write(PLAN, &world.read(PLAN).replacen("\n\n", "\nDelete `README.md`.\n\n", 1));
    world.cli("run PLAN").exits(3).says("README.md");
    assert_eq!(world.calls(), "");
    world.cli("approve PLAN").exits(0);
    world.cli("run PLAN").exits(0);
}

#[test]
fn tests_lock_files_and_source_in_a_config_folder_ask_nobody() {
    let world = with_a_question();
    let files = "mkdir -p config tests; echo 'a = 1' | tee config/load.py Cargo.lock tests/schema.txt";
    world.agent("builder.1", &[&format!("{SUB}; {}", files.replace("tee", "/usr/bin/tee"))]);
    world.cli("run PLAN").exits(0);
}

#[test]
fn work_that_only_the_auditor_finds_already_there_is_a_question() {
    let world = World::new("### Slice 1: Add add\n**Acceptance:**\n- add takes two numbers\n");
    world.agent("builder.1", &["true"]).agent("auditor.1", &[&say(&report("add()"))]);
    world.run().exits(3).says("only the auditor finds that the work is already there");
    world.cli("approve PLAN").exits(0);
    world.run().exits(0);
}

#[test]
fn a_kill_at_any_step_around_a_question_loses_no_work_and_commits_nothing_unanswered() {
    let killed = |world: &World, step: u32| {
        let mut run = world.command(PLANPROOF);
        Outcome::of(run.args(["run", PLAN, "--yes"]).env("PLANPROOF_CRASH_AT", step.to_string())).code.is_none()
    };
    for step in 1.. {
        let world = with_a_question();
        let before_the_answer = killed(&world, step);
        world.run().exits(3);
        assert_eq!((world.calls().as_str(), world.git(SUBJECTS).as_str()), (ALL_CALLS, ""), "step {step}");
        world.cli("reject PLAN --reason Keep").exits(0);
        let after_the_answer = killed(&world, step);
        world.run().exits(0);
        assert_eq!(world.calls(), format!("{ALL_CALLS} fixer.1 auditor.1"), "step {step}");
        assert_eq!(world.git(&format!("{SUBJECTS} -- calc.sh README.md")), "Add sub\nAdd mul", "step {step}");
        assert_eq!(world.proven("README.md"), "# calc", "step {step}");
        if !before_the_answer && !after_the_answer {
            assert!(step > 20, "the run was never killed");
            break;
        }
    }
}

#[test]
fn a_rejected_change_that_is_still_there_is_asked_again_whatever_the_policy_says() {
    let world = with_a_question();
    world.agent("fixer.1", &["echo other >other.txt"]).run().exits(3);
    world.cli("reject PLAN --reason Keep").exits(0);
    world.cli("reject PLAN --reason Keep").exits(2).says("slice 1 has already been answered");
    world.configure("approval.files_deleted = 5");
    world.run().exits(3).says("an earlier change of this slice to README.md was rejected");
    assert_eq!(world.git(SUBJECTS), "");
}

#[test]
fn rejected_work_does_not_return_through_the_conflict_of_a_later_slice() {
    let world = with_a_question();
    world.agent("builder.1", &[&format!("{SUB}; echo 'FROM bad' >Dockerfile")]).agent("fixer.1", &["rm Dockerfile"]);
    world.agent("builder.2", &[&format!("{MUL}; echo 'RUN true' >>Dockerfile")]).agent("fixer.2", &["echo x >x"]);
    world.run().exits(3);
    world.cli("approve PLAN --slice 2").exits(0);
    world.cli("reject PLAN --slice 1 --reason Unwanted").exits(0);
    world.run().exits(3).says("Dockerfile had a conflict after slice 1 was rejected");
    assert!(world.prompt("fixer.2.1").contains("a person rejected: Unwanted"));
    assert_eq!(world.git(SUBJECTS), "Add sub");
}

#[test]
fn a_request_to_delete_a_file_that_is_listed_for_editing_is_a_question() {
    let world = World::new(&slice(1, "sub", 3).replace("\n\n**Acc", "\n- Modify: `README.md`\n\n**Acc"));
    let request = say(&json!({"amend": {"files": ["README.md"], "reason": "It is empty now."}}));
    world.agent("builder.1", &[&format!("{SUB}; rm README.md")]).agent("fixer.1", &[&request]);
    world.run().exits(3).says("1 file deleted: README.md");
    world.cli("approve PLAN").exits(0);
    world.run().exits(0);
}

#[test]
fn work_that_landing_leaves_behind_is_judged_again_and_not_built_again() {
    let world = World::new(&(1..=3).map(crate::inbox::task).collect::<String>());
    world.agent("builder.1", &["echo 1 >1.txt"]).agent("builder.3", &["echo 3 >3.txt"]);
    world.agent("builder.2", &["echo 2 >2.txt; rm README.md"]);
    let run = || world.cli("run PLAN --yes --auditor none --json");
    assert_eq!(run().exits(3).statuses(), "passed waiting waiting");
    let tree = world.cli("mend --json").exits(0).json()["tree"].take();
    world.sh(&format!("touch {tree}/note"));
    world.cli("land --yes").exits(2).says("edits by hand");
    world.sh(&format!("rm {tree}/note"));
    world.cli("land --yes").exits(0);
    assert_eq!(world.git("ls-files README.md ?.txt"), "1.txt\nREADME.md");
    world.cli("status --inbox").says("a part of it has landed");

    // A run that stops before any attempt, and is replaced, passes the work on.
    let config = world.read("planproof.toml");
    world.configure("checks = ['no-such-program']");
    run().exits(4);
    world.write("planproof.toml", &config);
    world.git("commit -q --allow-empty -m Later");

    assert_eq!(run().exits(3).statuses(), "skipped waiting waiting");
    world.cli("approve PLAN").exits(0);
    run().exits(0);
    world.cli("land --yes").exits(0);
    assert_eq!(world.git("ls-files README.md ?.txt"), "1.txt\n2.txt\n3.txt");
    assert_eq!(world.calls(), "builder.1 builder.2 builder.3");
}

#[test]
fn an_answer_does_not_drop_edits_by_hand() {
    let world = with_a_question();
    world.run().exits(3);
    let tree = world.cli("mend --json").exits(0).json()["tree"].take();
    world.sh(&format!("echo '# by hand' >{tree}/note.sh"));
    world.cli("approve PLAN").exits(2).says("edits by hand");
    world.run().exits(3);
    world.cli("approve PLAN").exits(0);
    assert!(!std::path::Path::new(tree.as_str().unwrap()).exists(), "later edits there would be lost");
    world.run().exits(0);
    assert_eq!(world.proven("note.sh"), "# by hand");
}

#[test]
fn work_that_was_built_on_a_rejected_change_is_not_carried_past_a_landing() {
    let world = World::new(&(crate::inbox::task(1) + &crate::inbox::task(2).replace("**Depends on:** none", "")));
    world.agent("builder.1", &["echo 1 >1.txt; echo rejected >shared; rm README.md"]);
    world.agent("fixer.1", &["git restore -s HEAD README.md; echo fine >shared"]);
    world.agent("builder.2", &["echo 2 >2.txt; echo more >>shared"]);
    world.agent("fixer.2", &["printf 'rejected\\nmore\\n' >shared"]);
    let run = || world.cli("run PLAN --yes --auditor none --json");
    run().exits(3);
    world.cli("reject PLAN --slice 1 --reason No").exits(0);
    assert_eq!(run().exits(3).statuses(), "passed waiting");
    world.cli("land --yes").exits(0);
    run().exits(0);
    world.cli("land --yes").exits(0);
    assert_eq!(world.read("shared"), "fine\nmore\n");
}
