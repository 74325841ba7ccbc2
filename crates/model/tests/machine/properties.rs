//! Properties that hold for every order of events.

use std::collections::HashMap;

use planproof_model::run::{Action, Approval, Decision, Event, Input, Outcome, Pause, Run, RunConfig, Task};
use planproof_model::{CommitId, TreeId};
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::RngSeed;

use crate::fixtures::{Fault, metadata, outcome, run_config, snapshot};

#[derive(Clone, Debug)]
enum Move {
    /// Finishes one of the pending actions.
    Perform(Index, Fault),
    /// Delivers the outcome of one earlier action under the id of another.
    WrongOutcome(Index, Index),
    Person(Box<Input>),
}

fn revision() -> impl Strategy<Value = RunConfig> {
    let approval = select(vec![Approval::Granted, Approval::Granted, Approval::NotNeeded, Approval::Needed]);
    (2..=3_usize, 0..8_usize, approval, 1..4_usize).prop_map(|(count, done, approval, jobs)| {
        let mut run_config = run_config(&[&[][..], &["1"], &[]][..count]);
        if let Some(slice) = run_config.plan.slices.get_mut(done) {
            slice.done = true;
        }
        RunConfig { text: format!("{count} {done}"), approval, jobs, ..run_config }
    })
}

fn moves() -> impl Strategy<Value = Vec<Move>> {
    use Fault::{
        AgentBlocked, AgentFailed, CitesOldLine, Conflict, Deduct, Deletes, GateRefuses, GreenBefore, Invalid,
        RedWithoutFinding, SameTree, Unanswered, Unmet,
    };
    let fault = select(vec![
        GreenBefore,
        SameTree,
        AgentBlocked,
        AgentFailed,
        Conflict,
        GateRefuses,
        RedWithoutFinding,
        Deletes,
        Invalid,
        Unmet,
        Unanswered,
        CitesOldLine,
        Deduct(10),
        Fault::Amends("a"),
        Fault::Amends("planproof.toml"),
        Deduct(11),
        Fault::Vacuous,
        Fault::Vacuous,
        Fault::HasMutants,
        Fault::HasMutants,
    ]);
    let slice = || select(vec!["1", "2", "3", "9"]).prop_map(String::from);
    let person = prop_oneof![
        revision().prop_map(|run_config| Input::Revised { run_config: Box::new(run_config), replaced: Vec::new() }),
        prop::option::of(slice()).prop_map(|goal| Input::Resumed { goal, keeps_baseline: false }),
        Just(Input::Paused { pause: Pause::Interrupted }),
        slice().prop_map(|slice| Input::Hinted { slice, hint: "hint".into() }),
        slice().prop_map(|slice| Input::RetryAsked { slice }),
        slice().prop_map(|slice| Input::Mended { slice, work: snapshot("mine") }),
        (slice(), any::<bool>()).prop_map(|(slice, approved)| Input::Reviewed {
            slice,
            approved,
            note: String::new(),
            tree: None,
            by: String::new()
        }),
    ];
    let one = prop_oneof![
        2 => any::<Index>().prop_map(|which| Move::Perform(which, Fault::None)),
        10 => (any::<Index>(), fault).prop_map(|(which, fault)| Move::Perform(which, fault)),
        2 => any::<(Index, Index)>().prop_map(|(from, to)| Move::WrongOutcome(from, to)),
        3 => person.prop_map(|input| Move::Person(Box::new(input))),
    ];
    prop::collection::vec(one, 0..90)
}

/// Plays the moves. Returns the journal, and the run's state after each accepted input, keyed by journal length.
fn play(moves: Vec<Move>) -> (Vec<Event>, HashMap<usize, Run>) {
    let (mut run, mut journal) =
        Run::start(metadata(), RunConfig { jobs: 1 + moves.len() % 3, ..run_config(&[&[], &["1"], &[]]) });
    let mut states = HashMap::from([(journal.len(), run.clone())]);
    let mut seen: Vec<Action> = Vec::new();
    for step in moves {
        seen.extend_from_slice(run.actions());
        let input = match (step, run.actions()) {
            (Move::Person(input), _) => *input,
            (Move::Perform(which, fault), open @ [_, ..]) => {
                let action = which.get(open);
                Input::Finished { action: action.id, outcome: outcome(&run, action, fault) }
            }
            (Move::WrongOutcome(from, to), _)
                if from.get(&seen) == to.get(&seen) || !same_kind(from.get(&seen), to.get(&seen)) =>
            {
                Input::Finished { action: to.get(&seen).id, outcome: outcome(&run, from.get(&seen), Fault::None) }
            }
            _ => continue,
        };
        let before = run.clone();
        match run.accept(input) {
            Ok(events) => journal.extend(events),
            Err(_) => assert_eq!(run, before, "an invalid input changed the run"),
        }
        states.insert(journal.len(), run.clone());
    }
    (journal, states)
}

fn same_kind(a: &Action, b: &Action) -> bool {
    std::mem::discriminant(&a.task) == std::mem::discriminant(&b.task)
}

/// Checks each commit against the raw outcomes in the journal, without using the run's state. Returns their number.
fn assert_only_passed_slices_are_committed(journal: &[Event]) -> usize {
    let mut actions = HashMap::new();
    let mut gated: HashMap<&str, (&CommitId, &CommitId, &TreeId)> = HashMap::new();
    let mut awaits_mutants = HashMap::new();
    let mut audited: HashMap<&str, &CommitId> = HashMap::new();
    let mut ever_audited = Vec::new();
    let mut committed = Vec::new();
    let mut tip = metadata().base.commit;
    let mut run_config = None;
    for event in journal {
        match event {
            Event::Input(Input::Started { run_config: new, .. } | Input::Revised { run_config: new, .. })
                if run_config.replace(new).is_some_and(|old| old.text != new.text) =>
            {
                gated.clear();
                ever_audited.clear();
            }
            Event::Input(Input::Finished { action, outcome }) => {
                let action: &&Action = &actions[action];
                match (&action.task, outcome) {
                    (Task::Inspect { slice, .. }, Outcome::Inspected { inspection: seen }) => {
                        audited.remove(slice.as_str());
                        gated.remove(slice.as_str());
                        awaits_mutants.remove(slice.as_str());
                        if seen.findings.is_empty() && seen.checks.iter().all(planproof_model::CheckRun::passed) {
                            let stage = if seen.needs_mutation { &mut awaits_mutants } else { &mut gated };
                            stage.insert(slice, (&action.parent, &seen.candidate.commit, &seen.candidate.tree));
                        }
                    }
                    (Task::Mutate { slice }, Outcome::Mutated { mutation }) => {
                        if let Some(passed) = awaits_mutants.remove(slice.as_str())
                            && mutation.findings.is_empty()
                        {
                            gated.insert(slice, passed);
                        }
                    }
                    (Task::Audit { slice, candidate }, Outcome::Audited { audit }) => {
                        let deducted = |audit: &planproof_model::audit::Audit| {
                            audit.deductions.iter().map(|d| d.points).sum::<u32>()
                        };
                        if audit
                            .result
                            .as_ref()
                            .is_ok_and(|audit| deducted(audit) <= 10 && audit.answer("2").is_some_and(|a| a.met))
                        {
                            audited.insert(slice, candidate);
                            ever_audited.push(slice);
                        }
                    }
                    (_, Outcome::Committed { commit }) => tip = commit.clone(),
                    _ => {}
                }
            }
            Event::Decision(Decision::AuditKept { slice }) => {
                assert!(ever_audited.contains(&slice), "an audit was kept that had not passed");
                audited.extend(gated.get(slice.as_str()).map(|(_, candidate, _)| (slice.as_str(), *candidate)));
            }
            Event::Decision(Decision::Issued { action }) => {
                actions.insert(action.id, action);
                let run_config = run_config.unwrap();
                assert!(run_config.approval.allows_work(), "work was issued without approval");
                if let Task::Commit { slice, tree } = &action.task {
                    let (parent, candidate, gated_tree) = *gated.get(slice.as_str()).expect("the gates did not pass");
                    assert_eq!((parent, gated_tree), (&tip, tree), "the gates saw something else");
                    assert_eq!(audited.get(slice.as_str()), Some(&candidate), "the audit did not pass");
                    assert!(!committed.contains(&slice), "a slice was committed twice");
                    for needed in &run_config.plan.slice(slice).unwrap().depends_on {
                        assert!(committed.contains(&needed) || run_config.plan.slice(needed).unwrap().done);
                    }
                    committed.push(slice);
                }
            }
            _ => {}
        }
    }
    committed.len()
}

pub fn runner(cases: u32) -> proptest::test_runner::TestRunner {
    let config =
        ProptestConfig { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() };
    proptest::test_runner::TestRunner::new(config)
}

#[test]
fn no_order_of_events_commits_a_slice_that_has_not_passed() {
    let commits = std::cell::Cell::new(0);
    let result = runner(600).run(&moves(), |moves| {
        commits.set(commits.get() + assert_only_passed_slices_are_committed(&play(moves).0));
        Ok(())
    });
    result.unwrap();
    assert!(commits.get() > 300, "only {} commits were seen, too few to test the property", commits.get());
}

#[test]
fn any_prefix_of_a_stored_journal_gives_the_same_next_actions() {
    let result = runner(100).run(&moves(), |moves| {
        let (journal, states) = play(moves);
        let stored: Vec<Event> = serde_json::from_str(&serde_json::to_string(&journal).unwrap()).unwrap();
        for length in 1..=stored.len() {
            let mut replayed = Run::replay(&stored[..length]).unwrap();
            // A prefix may end between an input and its decisions. Deciding again must give the same result.
            let decided = replayed.make_due_decisions();
            prop_assert_eq!(&decided, &journal[length..length + decided.len()]);
            let live = &states[&(length + decided.len())];
            prop_assert_eq!(replayed.actions(), live.actions());
            prop_assert_eq!(&replayed, live);
        }
        Ok(())
    });
    result.unwrap();
}
