//! Properties of a run with a tester, a final review, follow-ups and merges, for every order of events.

use planproof_model::run::{
    Answer, IndependentResult, Input, Merge, OnWait, Run, RunConfig, RunStatus, SliceStatus, Task,
};
use planproof_model::{Slice, SliceKind};
use proptest::prelude::*;
use proptest::sample::{Index, select};

use crate::fixtures::{Fault, metadata, outcome, run_config, snapshot};
use crate::properties::runner;

#[derive(Clone, Debug)]
enum Move {
    Perform(Index, Fault),
    Give(Answer),
    Edit(usize),
    FollowUp,
    Sync,
    Drop,
    Retry,
}

fn moves() -> impl Strategy<Value = Vec<Move>> {
    use Fault::{AgentBlocked, AgentFailed, Conflict, Deletes, GateRefuses, Invalid, Unmet};
    let fault = select(vec![AgentBlocked, AgentFailed, Conflict, Deletes, Deletes, GateRefuses, Invalid, Unmet]);
    let one = prop_oneof![
        30 => any::<Index>().prop_map(|which| Move::Perform(which, Fault::None)),
        8 => (any::<Index>(), fault).prop_map(|(which, fault)| Move::Perform(which, fault)),
        3 => select(vec![Answer::Approve, Answer::Reject]).prop_map(Move::Give),
        1 => (1..=3_usize).prop_map(Move::Edit),
        8 => select(vec![Move::FollowUp, Move::Sync, Move::Drop, Move::Retry]),
    ];
    prop::collection::vec(one, 0..150)
}

fn plan(count: usize) -> RunConfig {
    let config = run_config(&[&[][..], &["1"], &[]][..count]);
    RunConfig {
        on_wait: Some(OnWait::Continue),
        has_tester: true,
        final_review: true,
        jobs: 2,
        text: count.to_string(),
        ..config
    }
}

fn input(run: &Run, step: &Move) -> Option<Input> {
    let blocked = run.slices.iter().find(|state| state.status() == SliceStatus::Blocked);
    let add = |addition| Input::Added { addition: Box::new(addition) };
    Some(match step {
        Move::Perform(which, fault) => {
            let action = run.actions().get(which.index(run.actions().len().max(1)))?;
            Input::Finished { action: action.id, outcome: outcome(run, action, *fault) }
        }
        Move::Give(answer) => run.answer_input(run.questions().first()?, *answer, "", ""),
        // A run keeps its plan while a follow-up or a merge is open.
        Move::Edit(_) if run.open_request().is_some() => return None,
        Move::Edit(count) => Input::Revised { run_config: Box::new(plan(*count)), replaced: Vec::new() },
        Move::FollowUp => add(run.follow_up(Slice::for_request("More", SliceKind::FollowUp))),
        Move::Sync => {
            let merged = snapshot(&format!("merge-{}", run.slices.len()));
            add(run.sync(Merge { onto: "main".into(), target: snapshot("main"), merged, conflicts: Vec::new() }))
        }
        Move::Drop => Input::Dropped { slice: run.open_request()?.slice.id.clone() },
        Move::Retry => Input::RetryAsked { slice: blocked?.slice.id.clone() },
    })
}

/// Checks the commits that are about to be made. Returns how many are of added slices.
fn assert_commits_are_in_order(run: &Run) -> usize {
    let commits = run.actions().iter().filter(|action| matches!(action.task, Task::Commit { .. }));
    let states = commits.filter_map(|action| run.slice(action.task.slice()?));
    let check = |state: &&planproof_model::run::SliceState| {
        let last = state.attempts.last().unwrap();
        assert!(!matches!(last.independent, Some(IndependentResult::Failed { .. })), "independent tests fail");
        let has_tests = state.withheld_tests().is_some() && state.why_no_independent_tests().is_none();
        assert!(!has_tests || last.independent.is_some(), "independent tests were not run");
        assert!(last.audit().is_some(), "there is no audit");
        if let Some(merge) = state.merge() {
            assert_eq!(last.parent, merge.merged.commit, "a merge was not built on git's merge");
        }
        state.slice.purpose.is_added()
    };
    states.filter(check).count()
}

#[test]
fn every_run_can_be_finished_and_its_last_slice_of_the_plan_is_reviewed() {
    let added = std::cell::Cell::new(0);
    let result = runner(300).run(&moves(), |moves| {
        let (mut run, mut journal) = Run::start(metadata(), plan(2));
        for step in &moves {
            if let Some(input) = input(&run, step) {
                journal.extend(run.accept(input).unwrap_or_default());
            }
            added.set(added.get() + assert_commits_are_in_order(&run));
        }
        let limit = journal.len() + 500;
        while run.status() != RunStatus::Completed {
            assert!(journal.len() < limit, "the run goes round in circles: {:?}", &journal[journal.len() - 8..]);
            let finish = run
                .actions()
                .first()
                .map(|action| Input::Finished { action: action.id, outcome: outcome(&run, action, Fault::None) });
            let next =
                finish.or_else(|| input(&run, &Move::Give(Answer::Approve))).or_else(|| input(&run, &Move::Retry));
            journal.extend(run.accept(next.expect("the run is stuck")).unwrap());
            assert_commits_are_in_order(&run);
        }
        let kinds: Vec<_> = run.passed().iter().map(|state| state.slice.purpose).collect();
        let last_of = |kind| kinds.iter().rposition(|other| *other == kind);
        prop_assert!(last_of(SliceKind::FinalReview) > last_of(SliceKind::Build), "{kinds:?}");
        prop_assert_eq!(Run::replay(&journal).unwrap(), run);
        Ok(())
    });
    result.unwrap();
    assert!(added.get() > 300, "only {} commits of added slices were seen", added.get());
}
