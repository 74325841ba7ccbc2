//! Questions, disputes and the stack: examples, and seeded random orders of work and answers.

use std::collections::{HashMap, HashSet};

use planproof_model::run::{
    Answer, Decision, Event, Input, OnWait, Outcome, Run, RunConfig, RunStatus, SliceStatus, Task,
};
use planproof_model::verdict::Proof;
use planproof_model::{CommitId, FileAction, Role};
use proptest::prelude::*;
use proptest::sample::{Index, select};

use crate::fixtures::{Fault, metadata, outcome, run_config, snapshot};
use crate::properties::runner;
use crate::rules::{drive, no_fault, start};

fn chain(on_wait: OnWait) -> RunConfig {
    RunConfig { on_wait: Some(on_wait), ..run_config(&[&[], &["1"], &["2"]]) }
}

fn first_deletes(task: &Task) -> Fault {
    if matches!(task, Task::Inspect { slice, .. } if slice == "1") { Fault::Deletes } else { Fault::None }
}

fn answer_first(run: &mut Run, answer: Answer) {
    let input = run.answer_input(&run.questions()[0], answer, "", "Ada");
    run.accept(input).unwrap();
}

#[test]
fn later_slices_are_built_on_a_question_and_an_approval_commits_them_without_a_call() {
    let mut run = start(chain(OnWait::Continue));
    assert_eq!(drive(&mut run, first_deletes), "builder:1 auditor:1 builder:2 auditor:2 builder:3 auditor:3");
    assert_eq!((run.status(), &run.tip), (RunStatus::Waiting, &snapshot("base")));
    answer_first(&mut run, Answer::Approve);
    assert_eq!(drive(&mut run, no_fault), "commit:1 commit:2 commit:3");
}

#[test]
fn a_rejection_calls_a_fixer_and_moves_the_later_work() {
    let mut run = start(chain(OnWait::Continue));
    drive(&mut run, first_deletes);
    answer_first(&mut run, Answer::Reject);
    assert_eq!(drive(&mut run, no_fault), "fixer:1 auditor:1 commit:1 commit:2 commit:3");
}

#[test]
fn a_run_that_is_to_stop_or_was_stored_without_the_setting_builds_nothing_on_a_question() {
    for on_wait in [Some(OnWait::Stop), None] {
        let mut run = start(RunConfig { on_wait, ..chain(OnWait::Stop) });
        assert_eq!(drive(&mut run, first_deletes), "builder:1 auditor:1");
    }
}

#[test]
fn an_answer_counts_once_and_only_for_the_tree_that_it_names() {
    let mut run = start(chain(OnWait::Continue));
    drive(&mut run, first_deletes);
    let question = run.questions().remove(0);
    let [approval, rejection] =
        [Answer::Approve, Answer::Reject].map(|answer| run.answer_input(&question, answer, "", ""));
    run.accept(rejection).unwrap();
    assert!(!run.would_accept(&approval));
    drive(&mut run, first_deletes);
    assert_eq!(run.questions()[0].slice, "1");
    assert!(!run.would_accept(&approval), "the fixer has made another tree");
}

/// The gates object to every attempt, and each fixer disputes that.
fn stubborn(task: &Task) -> Fault {
    match task {
        Task::Inspect { .. } => Fault::GateRefuses,
        Task::Build { role: Role::Fixer, .. } => Fault::Disputes,
        _ => Fault::None,
    }
}

#[test]
fn a_dispute_uses_no_fix_round_and_its_approval_is_a_waiver() {
    let mut run = start(run_config(&[&[]]));
    assert_eq!(drive(&mut run, stubborn), "builder:1 fixer:1 auditor:1");
    assert_eq!(run.slices[0].calls_in_try(Role::Fixer), 0);
    answer_first(&mut run, Answer::Approve);
    assert_eq!(drive(&mut run, stubborn), "commit:1");
    let state = &run.slices[0];
    assert_eq!(
        (state.proof(), &*state.waivers[0].finding, &*state.waivers[0].by),
        (Some(Proof::Waived), "scope:b", "Ada")
    );
}

#[test]
fn a_dispute_that_the_auditor_or_a_person_has_rejected_is_not_heard_again() {
    let mut lost = start(run_config(&[&[]]));
    let upholds = |task: &Task| if matches!(task, Task::Audit { .. }) { Fault::UpholdsFinding } else { stubborn(task) };
    assert_eq!(drive(&mut lost, upholds), "builder:1 fixer:1 auditor:1 fixer:1 fixer:1 fixer:1");
    let mut rejected = start(run_config(&[&[]]));
    drive(&mut rejected, stubborn);
    answer_first(&mut rejected, Answer::Reject);
    assert_eq!(drive(&mut rejected, stubborn), "fixer:1 fixer:1 fixer:1");
    assert_eq!([lost.slices[0].status(), rejected.slices[0].status()], [SliceStatus::Blocked; 2]);
}

#[derive(Clone, Debug)]
enum Move {
    Perform(Index, Fault),
    Give(Index, Answer),
    Other(Box<Input>),
}

fn moves() -> impl Strategy<Value = Vec<Move>> {
    use Fault::{AgentBlocked, Conflict, Deletes, Disputes, GateRefuses, None, Unmet, UpholdsFinding};
    let fault = select(vec![
        None,
        None,
        Deletes,
        Deletes,
        Deletes,
        GateRefuses,
        Disputes,
        Disputes,
        UpholdsFinding,
        Conflict,
        Unmet,
        AgentBlocked,
    ]);
    let slice = || select(vec!["1", "2", "3", "4"]).prop_map(String::from);
    let edit = (0..2_u8, 3..=4_usize, select(vec![OnWait::Continue, OnWait::Continue, OnWait::Stop])).prop_map(
        |(text, count, on_wait)| {
            let run_config = Box::new(RunConfig { text: text.to_string(), ..plan(count, on_wait, 2) });
            Input::Revised { run_config, replaced: Vec::new() }
        },
    );
    let other = prop_oneof![
        edit,
        prop::option::of(slice()).prop_map(|goal| Input::Resumed { goal, keeps_baseline: false }),
        slice().prop_map(|slice| Input::RetryAsked { slice }),
        slice().prop_map(|slice| Input::Mended { slice, work: snapshot("mine") }),
    ];
    let one = prop_oneof![
        30 => (any::<Index>(), fault).prop_map(|(which, fault)| Move::Perform(which, fault)),
        4 => (any::<Index>(), select(vec![Answer::Approve, Answer::Reject])).prop_map(|(which, answer)| Move::Give(which, answer)),
        2 => other.prop_map(|input| Move::Other(Box::new(input))),
    ];
    prop::collection::vec(one, 0..120)
}

fn plan(count: usize, on_wait: OnWait, jobs: usize) -> RunConfig {
    RunConfig {
        on_wait: Some(on_wait),
        jobs,
        text: "0".into(),
        ..run_config(&[&[][..], &["1"], &[], &["2", "3"]][..count])
    }
}

/// Plays the moves, and then agrees to everything until the run is complete. Returns the run and its journal.
fn play(moves: Vec<Move>) -> (Run, Vec<Event>) {
    let (mut run, mut journal) = Run::start(metadata(), plan(4, OnWait::Continue, 1 + moves.len() % 3));
    for step in moves {
        let input = match (step, run.actions(), &run.questions()[..]) {
            (Move::Perform(which, fault), open @ [_, ..], _) => {
                Input::Finished { action: which.get(open).id, outcome: outcome(&run, which.get(open), fault) }
            }
            (Move::Give(which, answer), _, open @ [_, ..]) => run.answer_input(which.get(open), answer, "", ""),
            (Move::Other(input), ..) => *input,
            _ => continue,
        };
        journal.extend(run.accept(input).unwrap_or_default());
    }
    journal.extend(run.accept(Input::Resumed { goal: None, keeps_baseline: false }).unwrap());
    let limit = journal.len() + 500;
    while run.status() != RunStatus::Completed {
        assert!(journal.len() < limit, "the run goes round in circles: {:?}", &journal[journal.len() - 8..]);
        let blocked = run.slices.iter().find(|state| state.status() == SliceStatus::Blocked);
        let input = match (run.actions(), &run.questions()[..], blocked) {
            ([action, ..], ..) => Input::Finished { action: action.id, outcome: outcome(&run, action, Fault::None) },
            (_, [question, ..], _) => run.answer_input(question, Answer::Approve, "", ""),
            (.., Some(state)) => Input::RetryAsked { slice: state.slice.id.clone() },
            _ => panic!("the run is stuck"),
        };
        journal.extend(run.accept(input).unwrap());
    }
    (run, journal)
}

/// Checks each commit against the raw events. Returns how many were of work that was built above the tip.
fn assert_only_answered_work_is_committed(journal: &[Event]) -> usize {
    let mut trees = HashMap::from([(metadata().base.commit, metadata().base.tree)]);
    let mut tip = metadata().base;
    let mut actions: HashMap<_, (&CommitId, &Task)> = HashMap::new();
    let mut inspected = HashMap::new();
    let (mut approved, mut rejected) = (HashSet::new(), HashSet::new());
    let mut promoted = 0;
    for event in journal {
        match event {
            Event::Input(Input::Reviewed { slice, approved: true, .. }) => drop(approved.insert(slice)),
            Event::Input(Input::Reviewed { tree, .. }) => rejected.extend(tree),
            Event::Input(Input::Finished { action, outcome }) => match (actions[action], outcome) {
                ((parent, _), Outcome::Inspected { inspection }) => {
                    trees.insert(inspection.candidate.commit.clone(), inspection.candidate.tree.clone());
                    inspected.insert(&inspection.candidate.tree, (parent, inspection));
                }
                ((_, Task::Commit { tree, .. }), Outcome::Committed { commit }) => {
                    trees.insert(commit.clone(), tree.clone());
                    (tip.commit, tip.tree) = (commit.clone(), tree.clone());
                }
                _ => {}
            },
            Event::Decision(Decision::Issued { action }) => {
                actions.insert(action.id, (&action.parent, &action.task));
                let Task::Commit { slice, tree } = &action.task else { continue };
                let (parent, inspection) = inspected[tree];
                // So the commit holds nothing but the branch and this slice.
                assert_eq!((&action.parent, &trees[parent]), (&tip.commit, &tip.tree), "it was built on other work");
                let asks =
                    inspection.changes[0].action == FileAction::Delete || !inspection.remarks.disputed.is_empty();
                assert!(!asks || approved.contains(slice), "nobody has approved it");
                assert!(!rejected.contains(tree), "it was rejected");
                promoted += usize::from(*parent != tip.commit);
            }
            _ => {}
        }
    }
    promoted
}

#[test]
fn in_no_order_of_events_does_unanswered_or_rejected_work_reach_the_branch() {
    let promoted = std::cell::Cell::new(0);
    let result = runner(600).run(&moves(), |moves| {
        let (run, journal) = play(moves);
        promoted.set(promoted.get() + assert_only_answered_work_is_committed(&journal));
        let stored: Vec<Event> = serde_json::from_str(&serde_json::to_string(&journal).unwrap()).unwrap();
        prop_assert_eq!(Run::replay(&stored).unwrap(), run);
        Ok(())
    });
    result.unwrap();
    assert!(
        promoted.get() > 200,
        "only {} stacked slices were committed, too few to test the property",
        promoted.get()
    );
}
