//! The decisions that are made before a run resumes.

use planproof_model::run::{
    Approval, CheckoutState, Continuation, EditConflict, Ending, Input, Pause, ResumeRequest, Run, RunConfig, Task,
    WaitCause,
};
use planproof_model::{Call, CheckRun, FileAction, Plan, PlannedFile};

use crate::fixtures::{Fault, run_config, snapshot};
use crate::rules::{blocked_run, drive, no_fault, start};

/// Slice 1 has passed, and slice 2 is blocked.
fn half_built() -> Run {
    let mut run = start(run_config(&[&[], &["1"]]));
    drive(&mut run, |task| if task.slice() == Some("2") { Fault::GateRefuses } else { Fault::None });
    run
}

fn checkout_at(name: &str) -> CheckoutState {
    CheckoutState {
        head: snapshot(name),
        branch: Some("main".into()),
        contains_run: false,
        committed_plan: Plan::default(),
    }
}

fn with_other_work(plan: &Plan, index: usize) -> Plan {
    let mut plan = plan.clone();
    plan.slices[index].title = "Remove the cache".into();
    plan.slices[index].criteria[0].command = Some("other".into());
    plan
}

#[test]
fn a_run_with_work_is_resumed_unless_it_is_restarted_or_has_ended() {
    let mut run = half_built();
    let plan = run.config.plan.clone();
    assert_eq!(run.continuation(&plan, &checkout_at("later"), false), Continuation::Resume);
    assert_eq!(run.continuation(&plan, &checkout_at("base"), true), Continuation::Restart);
    run.accept(Input::Ended { ending: Ending::Abandoned }).unwrap();
    assert_eq!(run.continuation(&plan, &checkout_at("base"), false), Continuation::StartNew);
}

#[test]
fn a_run_restarts_from_a_new_head_if_nothing_is_lost() {
    let untouched = start(run_config(&[&[]]));
    assert_eq!(untouched.continuation(&untouched.config.plan, &checkout_at("base"), false), Continuation::Resume);
    assert_eq!(untouched.continuation(&untouched.config.plan, &checkout_at("later"), false), Continuation::Restart);

    let run = half_built();
    let mut squashed = CheckoutState { committed_plan: run.config.plan.clone(), ..checkout_at("later") };
    squashed.committed_plan.slices[0].done = true;
    assert_eq!(run.continuation(&run.config.plan, &squashed, false), Continuation::Restart);
}

#[test]
fn a_finished_run_is_only_reported() {
    let mut run = start(run_config(&[&[]]));
    drive(&mut run, no_fault);
    let mut plan = run.config.plan.clone();
    plan.slices[0].done = true;
    assert_eq!(run.continuation(&plan, &checkout_at("later"), false), Continuation::Finished);
}

#[test]
fn other_work_under_a_passed_id_is_a_conflict_or_another_plan() {
    let run = half_built();
    let edited = with_other_work(&run.config.plan, 0);
    assert_eq!(run.continuation(&edited, &checkout_at("base"), false), Continuation::Resume);
    assert!(matches!(run.edit_conflict(&edited), Some(EditConflict::Changed { passed, .. }) if passed.id == "1"));
    assert_eq!(run.continuation(&with_other_work(&edited, 1), &checkout_at("base"), false), Continuation::OtherPlan);
}

#[test]
fn other_work_under_an_open_id_replaces_that_slice() {
    let run = half_built();
    let edited = with_other_work(&run.config.plan, 1);
    assert_eq!(run.edit_conflict(&edited), None);
    assert_eq!(run.replaced_slices(&edited), ["2"]);
    assert!(run.replaced_slices(&run.config.plan).is_empty());
}

#[test]
fn a_blocked_slice_is_retried_only_on_request_or_if_its_agent_failed() {
    let retry = [Input::RetryAsked { slice: "1".into() }];
    assert_eq!(blocked_run().resume_inputs(ResumeRequest::default()), []);
    assert_eq!(blocked_run().resume_inputs(ResumeRequest { retry: true, ..ResumeRequest::default() }), retry);

    let mut run = start(run_config(&[&[]]));
    drive(&mut run, |task| if matches!(task, Task::Build { .. }) { Fault::AgentFailed } else { Fault::None });
    assert_eq!(run.resume_inputs(ResumeRequest::default()), retry);
}

#[test]
fn a_hint_and_a_hand_edit_go_to_the_stuck_slice() {
    let request =
        ResumeRequest { retry: true, hint: Some("use a map".into()), hand_edits: vec![("2".into(), snapshot("edit"))] };
    let expected = [
        Input::Mended { slice: "2".into(), work: snapshot("edit") },
        Input::Hinted { slice: "2".into(), hint: "use a map".into() },
    ];
    assert_eq!(half_built().resume_inputs(request), expected);
}

#[test]
fn switching_to_the_interactive_agent_is_not_a_change_of_agents() {
    let run = start(RunConfig { agents: "codex".into(), ..run_config(&[&[]]) });
    assert_eq!(run.agents_after_switch(Call::INTERACTIVE_AGENT.into()), "codex");
    assert_eq!(run.agents_after_switch("claude".into()), "claude");
}

#[test]
fn a_missing_approval_comes_before_any_other_reason_to_wait() {
    for (approval, cause) in [(Approval::Needed, WaitCause::Approval), (Approval::Granted, WaitCause::Agent)] {
        let mut run = start(RunConfig { approval, ..run_config(&[&[]]) });
        run.accept(Input::Paused { pause: Pause::HandedOver }).unwrap();
        assert_eq!(run.wait_cause().0, cause);
    }
}

#[test]
fn a_broken_suite_is_accepted_if_the_plan_names_it_or_creates_the_first_tests() {
    let suite = CheckRun { command: "make test".into(), crashed: true, ..CheckRun::default() };
    let mut config = run_config(&[&[]]);
    assert!(!start(config.clone()).will_fix_suite(&suite, false));

    config.plan.slices[0].files.push(PlannedFile::new(FileAction::Create, "tests/test_a.py", 1));
    assert!(start(config.clone()).will_fix_suite(&suite, false));
    assert!(!start(config.clone()).will_fix_suite(&suite, true));
    assert!(start(config.clone()).will_create_file_of("pytest tests/test_a.py"));

    config.plan.slices[0].text = "Make `make test` pass again.".into();
    assert!(start(config).will_fix_suite(&suite, true));
}
