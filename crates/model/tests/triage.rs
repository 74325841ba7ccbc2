//! The rules of triage.
#![cfg(test)]

use planproof_model::backlog::triage::{
    Action, Clock, Facts, Opinion, Retirement, Rule, apply_opinion, covered, triage,
};
use planproof_model::backlog::{Backlog, Placement, Ratings, Status, field};
use planproof_model::dead_end::{Audience, DeadEnd, DeadEndKind, Place};

fn found(kind: DeadEndKind, subject: &str) -> DeadEnd {
    DeadEnd { audience: Audience::Agents, ..DeadEnd::new(kind, subject, subject, Place::new("src/a/b.md", 1, "")) }
}

fn decide(backlog: &mut Backlog, facts: &Facts, has_cycle_passed: bool) -> Vec<Action> {
    let clock = Clock { today: "2020-01-01", now: "now", has_cycle_passed: &|_| has_cycle_passed };
    triage(backlog, facts, &clock).into_iter().map(|decision| decision.action).collect()
}

fn cycle(backlog: &mut Backlog, found: &[DeadEnd]) -> Vec<Action> {
    decide(backlog, &Facts { found: found.to_vec(), ..Facts::default() }, true)
}

fn triaged(found: &[DeadEnd]) -> Backlog {
    let mut backlog = Backlog::default();
    cycle(&mut backlog, found);
    backlog
}

#[test]
fn a_missing_script_that_stops_an_agent_ranks_first_and_includes_its_effects() {
    let effect =
        DeadEnd { cause: Some(DeadEndKind::MissingScript.id("format")), ..found(DeadEndKind::Incident, "style") };
    let all = [
        found(DeadEndKind::KnownIssue, "drift"),
        found(DeadEndKind::MissingPath, "a.js"),
        found(DeadEndKind::MissingScript, "format"),
        effect,
    ];
    let mut backlog = triaged(&all);
    let ranked: Vec<_> =
        backlog.ranked().iter().map(|item| (item.status, item.score(), item.findings().len())).collect();
    assert_eq!(ranked, [(Status::ReadyToPlan, 18, 2), (Status::ReadyToPlan, 10, 1), (Status::NeedsScoping, 7, 1)]);
    assert_eq!(cycle(&mut backlog, &all), []);
}

#[test]
fn an_item_closes_and_reopens_with_its_cause_and_an_unlanded_fix_stays_completed() {
    let all = [found(DeadEndKind::MissingScript, "format")];
    let mut backlog = triaged(&all);
    assert_eq!((cycle(&mut backlog, &[]), backlog.items[0].status), (vec![Action::Closed], Status::Completed));
    assert_eq!((cycle(&mut backlog, &all), backlog.items[0].status), (vec![Action::Reopened], Status::ReadyToPlan));
    backlog.items[0].move_to(Status::Completed);
    assert_eq!((cycle(&mut backlog, &all), backlog.items.len()), (vec![], 1));
}

#[test]
fn a_finding_is_merged_into_a_matching_item_that_a_person_wrote() {
    let mut backlog = Backlog::default();
    backlog.add("Add `npm run format` to package.json", Status::ReadyToPlan);
    assert_eq!(cycle(&mut backlog, &[found(DeadEndKind::MissingScript, "format")]), [Action::Merged]);
}

#[test]
fn deferrals_count_once_a_cycle_and_never_for_a_pinned_item() {
    let mut backlog = Backlog::default();
    backlog.add("A", Status::Deferred);
    backlog.add("B", Status::Deferred).set(field::PINNED, "yes");
    for _ in 0..3 {
        assert_eq!(cycle(&mut backlog, &[]), [Action::Deferred]);
        assert_eq!(decide(&mut backlog, &Facts::default(), false), []);
    }
    assert_eq!(cycle(&mut backlog, &[]), [Action::Retired]);
    assert_eq!([backlog.items[0].status, backlog.items[1].status], [Status::Retired, Status::Deferred]);
}

#[test]
fn each_rule_retires_with_a_rationale_but_only_proposes_if_a_person_set_the_status() {
    let all = ["a", "b", "c", "d"].map(|name| found(DeadEndKind::StalledProposal, name));
    let mut backlog = triaged(&all);
    backlog.items[1].set(field::DEPENDS_ON, "BACKLOG-001");
    backlog.items[2].ratings = Some(Ratings::default());
    backlog.items[3].set(field::DEPENDS_ON, "BACKLOG-001");
    backlog.items[3].move_to(Status::ReadyToPlan);
    let facts =
        Facts { found: all[1..].to_vec(), superseded: [(all[0].id.clone(), "by b".into())].into(), ..Facts::default() };
    assert_eq!(
        decide(&mut backlog, &facts, true),
        [Action::Retired, Action::Retired, Action::Retired, Action::Proposed]
    );
    for (item, words) in backlog.items.iter().zip(["superseded", "does not exist", "costs more"]) {
        assert!(item.get(field::RATIONALE).unwrap().contains(words));
    }
    assert_eq!((backlog.items[3].status, decide(&mut backlog, &facts, true)), (Status::ReadyToPlan, vec![]));
}

#[test]
fn many_todos_are_one_item_until_the_last_is_gone() {
    let all: Vec<_> = (0..30).map(|number| found(DeadEndKind::Todo, &number.to_string())).collect();
    let mut backlog = triaged(&all);
    assert_eq!((backlog.items.len(), cycle(&mut backlog, &all[..1])), (1, vec![Action::Merged]));
    assert_eq!(backlog.items[0].title, "Work through the 1 TODO in `src/a/`");
    assert_eq!(cycle(&mut backlog, &[]), [Action::Closed]);
}

#[test]
fn a_triager_may_scope_and_merge_and_never_overrules_a_person() {
    let all = ["a", "b", "c"].map(|name| found(DeadEndKind::KnownIssue, name));
    let mut backlog = triaged(&all);
    backlog.items[2].move_to(Status::Deferred);
    let of = |id: &str| Opinion { id: id.into(), ..Opinion::default() };
    let retire = Some(Retirement { rule: Rule::NotWorthIt, rationale: "rare".into() });
    for opinion in [
        Opinion { scope: Some("x".into()), acceptance: Some("y".into()), ..of("BACKLOG-001") },
        Opinion { merge_into: Some("BACKLOG-001".into()), ..of("BACKLOG-002") },
        Opinion { retire, ratings: Some(Ratings::default()), ..of("BACKLOG-003") },
    ] {
        apply_opinion(&mut backlog, &opinion, "a.md:1");
    }
    let states: Vec<_> = backlog.items.iter().map(|item| (item.status, item.findings().len(), item.score())).collect();
    assert_eq!(states, [(Status::ReadyToPlan, 2, 7), (Status::Retired, 0, 7), (Status::Deferred, 1, 7)]);
    assert_eq!(cycle(&mut backlog, &all), [Action::Deferred]);
}

#[test]
fn a_triager_keeps_a_persons_scope_and_rank() {
    let mut backlog = triaged(&[found(DeadEndKind::KnownIssue, "a"), found(DeadEndKind::Todo, "b")]);
    backlog.items.iter_mut().for_each(|item| item.placing = Placement::Stays);
    backlog.items.reverse();
    backlog.items[0].set(field::SCOPE, "Mine");
    let scope = Some("x".into());
    let acceptance = Some("y".into());
    apply_opinion(
        &mut backlog,
        &Opinion { id: "2".into(), ratings: Some(Ratings::default()), scope, acceptance, ..Opinion::default() },
        "",
    );
    assert_eq!((backlog.items[0].get(field::SCOPE), backlog.items[0].placing), (Some("Mine"), Placement::Stays));
}

#[test]
fn a_dismissal_affects_only_its_own_finding_and_can_be_undone() {
    let script = found(DeadEndKind::MissingScript, "format");
    let all = [script.clone(), DeadEnd { cause: Some(script.id.clone()), ..found(DeadEndKind::KnownIssue, "style") }];
    let mut backlog = triaged(&all);
    let facts = Facts { found: all[1..].to_vec(), dismissed: [(script.id, String::new())].into(), ..Facts::default() };
    assert_eq!(decide(&mut backlog, &facts, true), [Action::Retired, Action::Added]);
    assert_eq!((cycle(&mut backlog, &all), backlog.items[0].status), (vec![Action::Reopened], Status::ReadyToPlan));
}

#[test]
fn an_unread_file_closes_nothing_and_reopening_restores_a_persons_status() {
    let all = [found(DeadEndKind::MissingScript, "format")];
    let mut backlog = triaged(&all);
    backlog.items[0].move_to(Status::Blocked);
    backlog.items[0].set(field::SUPERSEDED_BY, "None");
    for path in ["package.json", "src/a/b.md"] {
        assert_eq!(decide(&mut backlog, &Facts { unread: vec![path.into()], ..Facts::default() }, true), []);
    }
    assert_eq!([cycle(&mut backlog, &[]), cycle(&mut backlog, &all)], [[Action::Closed], [Action::Reopened]]);
    assert_eq!(backlog.items[0].status, Status::Blocked);
}

#[test]
fn one_more_todo_in_a_group_is_new() {
    let all: Vec<_> = (0..30).map(|number| found(DeadEndKind::Todo, &number.to_string())).collect();
    let backlog = triaged(&all[..29]);
    assert!(covered(&backlog, &all[..29]).contains(&all[0].id) && !covered(&backlog, &all).contains(&all[29].id));
}
