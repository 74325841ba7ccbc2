//! One test for each rule of the loop.

use planproof_model::Reason;
use planproof_model::run::{Approval, Input, InvalidTransition, Run, RunConfig, RunStatus, SliceStatus, Task};
use planproof_model::verdict::Proof;

use crate::fixtures::{Fault, metadata, outcome, run_config, snapshot};

pub fn start(run_config: RunConfig) -> Run {
    Run::start(metadata(), run_config).0
}

/// Performs actions until none is left. Returns the agent calls and commits, such as "builder:1 commit:1".
pub fn drive(run: &mut Run, fault: impl Fn(&Task) -> Fault) -> String {
    let mut steps = Vec::new();
    while let Some(action) = run.actions().first().cloned() {
        match &action.task {
            Task::Build { slice, role, .. } => steps.push(format!("{role}:{slice}")),
            Task::Audit { slice, .. } => steps.push(format!("auditor:{slice}")),
            Task::Commit { slice, .. } => steps.push(format!("commit:{slice}")),
            _ => {}
        }
        let outcome = outcome(run, &action, fault(&action.task));
        run.accept(Input::Finished { action: action.id, outcome }).unwrap();
    }
    steps.join(" ")
}

pub fn no_fault(_: &Task) -> Fault {
    Fault::None
}

pub fn blocked_run() -> Run {
    let mut run = start(run_config(&[&[]]));
    drive(&mut run, |_| Fault::GateRefuses);
    run
}

#[test]
fn a_clean_slice_costs_two_calls() {
    let mut run = start(run_config(&[&[], &["1"]]));
    assert_eq!(drive(&mut run, no_fault), "builder:1 auditor:1 commit:1 builder:2 auditor:2 commit:2");
    assert_eq!(run.status(), RunStatus::Completed);
    assert_eq!((run.slices[0].proof(), run.slices[0].grade()), (Some(Proof::Commands), Some(100)));
}

#[test]
fn each_type_of_refusal_blocks_the_slice_after_the_expected_calls() {
    let rounds = "builder:1 fixer:1 fixer:1 fixer:1";
    let audited_rounds = "builder:1 auditor:1 fixer:1 auditor:1 fixer:1 auditor:1 fixer:1 auditor:1";
    for (fault, steps, reason) in [
        (Fault::GateRefuses, rounds, Reason::Scope),
        (Fault::AgentFailed, rounds, Reason::AgentFailed),
        (Fault::AgentBlocked, "builder:1", Reason::AgentBlocked),
        (Fault::Invalid, "builder:1 auditor:1 auditor:1 auditor:1", Reason::AuditInvalid),
        (Fault::Unmet, audited_rounds, Reason::AuditFailed),
        (Fault::Deduct(11), audited_rounds, Reason::AuditFailed),
    ] {
        let mut run = start(run_config(&[&[], &["1"]]));
        assert_eq!(drive(&mut run, |_| fault), steps, "{fault:?}");
        assert_eq!((run.status(), run.slices[0].reasons()), (RunStatus::Blocked, vec![reason]));
    }
}

#[test]
fn the_pass_grade_itself_passes() {
    let mut run = start(run_config(&[&[]]));
    drive(&mut run, |_| Fault::Deduct(10));
    assert_eq!((run.slices[0].proof(), run.slices[0].grade()), (Some(Proof::Commands), Some(90)));
}

#[test]
fn a_repeated_tree_stalls_the_slice() {
    let mut run = start(run_config(&[&[]]));
    let fault = |task: &Task| if matches!(task, Task::Build { .. }) { Fault::SameTree } else { Fault::GateRefuses };
    assert_eq!(drive(&mut run, fault), "builder:1 fixer:1");
    assert_eq!(run.slices[0].reasons(), [Reason::Scope, Reason::Stalled]);
}

#[test]
fn a_command_that_already_passed_needs_an_audit_that_cites_a_changed_line() {
    let mut run = start(run_config(&[&[]]));
    drive(&mut run, |_| Fault::GreenBefore);
    assert_eq!((run.slices[0].proof(), run.slices[0].grade()), (Some(Proof::Audit), Some(100)));

    let mut run = start(run_config(&[&[]]));
    drive(&mut run, |task| if matches!(task, Task::Probe { .. }) { Fault::GreenBefore } else { Fault::CitesOldLine });
    assert_eq!(run.slices[0].reasons(), [Reason::Unproven]);
}

#[test]
fn without_an_auditor_no_fixer_is_called_for_a_judged_criterion() {
    let mut run = start(RunConfig { has_auditor: false, ..run_config(&[&[]]) });
    assert_eq!(drive(&mut run, no_fault), "builder:1");
    assert_eq!(run.slices[0].reasons(), [Reason::Unproven]);
}

#[test]
fn a_blocked_slice_holds_up_only_its_dependants_and_is_proven_again_on_the_new_tip() {
    let mut run = start(run_config(&[&[], &["1"], &[]]));
    let steps = drive(&mut run, |task| if task.slice() == Some("1") { Fault::AgentBlocked } else { Fault::None });
    assert_eq!(steps, "builder:1 builder:3 auditor:3 commit:3");
    run.accept(Input::Hinted { slice: "1".into(), hint: "look again".into() }).unwrap();
    assert_eq!(drive(&mut run, no_fault), "builder:1 auditor:1 commit:1 builder:2 auditor:2 commit:2");
    assert_eq!(run.passed().iter().map(|state| state.slice.id.as_str()).collect::<Vec<_>>(), ["3", "1", "2"]);
}

#[test]
fn a_blocked_slice_stays_blocked_until_something_changes() {
    let mut run = blocked_run();
    run.accept(Input::Resumed { goal: None, keeps_baseline: false }).unwrap();
    assert_eq!(drive(&mut run, no_fault), "");
}

#[test]
fn an_edit_or_a_mended_attempt_is_judged_before_any_builder_is_called() {
    let edited = Input::Revised {
        run_config: Box::new(RunConfig { text: "second".into(), ..run_config(&[&[]]) }),
        replaced: Vec::new(),
    };
    for input in [edited, Input::Mended { slice: "1".into(), work: snapshot("mine") }] {
        let mut run = blocked_run();
        run.accept(input).unwrap();
        assert_eq!(drive(&mut run, no_fault), "auditor:1 commit:1");
    }
}

#[test]
fn an_unforeseen_deletion_waits_for_a_person() {
    for (approved, steps) in [(true, "commit:1"), (false, "fixer:1 auditor:1 commit:1")] {
        let mut run = start(run_config(&[&[]]));
        drive(&mut run, |_| Fault::Deletes);
        assert_eq!((run.status(), run.slices[0].status()), (RunStatus::Waiting, SliceStatus::Waiting));
        run.accept(Input::Reviewed { slice: "1".into(), approved, note: String::new(), tree: None, by: String::new() })
            .unwrap();
        assert_eq!(drive(&mut run, no_fault), steps);
    }
}

#[test]
fn nothing_is_done_without_approval() {
    let run = start(RunConfig { approval: Approval::Needed, ..run_config(&[&[]]) });
    assert_eq!((run.actions(), run.status()), (&[][..], RunStatus::Waiting));
}

#[test]
fn a_goal_builds_only_itself_and_its_dependencies() {
    let mut run = start(run_config(&[&[], &[], &["2"]]));
    run.accept(Input::Resumed { goal: Some("3".into()), keeps_baseline: false }).unwrap();
    assert_eq!(drive(&mut run, no_fault), "builder:2 auditor:2 commit:2 builder:3 auditor:3 commit:3");
}

#[test]
fn an_outcome_counts_once() {
    let mut run = start(run_config(&[&[]]));
    let action = run.actions()[0].clone();
    let input = Input::Finished { action: action.id, outcome: outcome(&run, &action, Fault::None) };
    run.accept(input.clone()).unwrap();
    assert_eq!(run.accept(input), Err(InvalidTransition::Action(action.id)));
}

#[test]
fn a_retry_does_not_take_the_same_work_to_another_auditor() {
    let mut run = start(run_config(&[&[]]));
    drive(&mut run, |_| Fault::Unmet);
    run.accept(Input::RetryAsked { slice: "1".into() }).unwrap();
    assert_eq!(drive(&mut run, no_fault), "builder:1 auditor:1 commit:1");
}

#[test]
fn a_granted_request_uses_no_fix_round_but_a_repeated_one_does() {
    let mut listed = run_config(&[&[]]);
    listed.plan.slices[0].files.push(planproof_model::PlannedFile::new(planproof_model::FileAction::Modify, "a", 1));
    let mut run = start(listed);
    let fault =
        |task: &Task| if matches!(task, Task::Build { .. }) { Fault::Amends("./b") } else { Fault::GateRefuses };
    assert_eq!(drive(&mut run, fault), "builder:1 builder:1 fixer:1 fixer:1 fixer:1");
    assert_eq!(run.slices[0].granted_files(), ["b"]);
}

#[test]
fn only_a_person_can_grant_the_configuration_file() {
    let mut run = start(run_config(&[&[]]));
    assert_eq!(drive(&mut run, |_| Fault::Amends("planproof.toml")), "builder:1 auditor:1");
    run.accept(Input::Reviewed {
        slice: "1".into(),
        approved: true,
        note: String::new(),
        tree: None,
        by: String::new(),
    })
    .unwrap();
    assert_eq!(drive(&mut run, no_fault), "commit:1");
    assert!(run.slices[0].amendments[0].by_person);
}
