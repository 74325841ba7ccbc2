//! Triage: updates the backlog from a scan, and writes a record of the decisions.

mod pending;
mod triager;

use std::collections::HashSet;
use std::fmt::Write;

use jiff::{Timestamp, ZonedDateTime};
use planproof_backlog::backlog::Store;
use planproof_backlog::scan;
use planproof_markdown::backlog::escape_markdown;
use planproof_model::Role;
use planproof_model::backlog::triage::{self, Action, Clock, Decision, Facts};
use planproof_model::backlog::{Backlog, Item, Status};
use planproof_project::{Invocation, Project, Result, records, time_text};
use planproof_run::follow;
use serde::Serialize;

use self::pending::Pending;

#[derive(Clone, Copy, Debug, Default)]
pub struct Options<'a> {
    /// Overrides the configured triager.
    pub agent: Option<&'a str>,
    /// Ask the triager about every open item, and not only the new ones.
    pub all: bool,
    pub dry_run: bool,
}

#[derive(Debug, Serialize)]
pub struct Triage {
    /// The backlog's path, formatted for display.
    pub backlog: String,
    pub findings: usize,
    pub open_items: usize,
    pub decisions: Vec<Decision>,
    /// The record's file, if anything was decided.
    pub record: Option<String>,
    /// The agent that was asked.
    pub triager: Option<String>,
    pub notes: Vec<String>,
}

/// Applies the triage rules to a fresh scan, and then asks the triager, if there is one, to rate the new items.
pub fn triage(invocation: &Invocation<'_>, options: Options<'_>) -> Result<Triage> {
    let project = invocation.project;
    let store = Store::new(project);
    let agent = planproof_calls::roles::triager(project, options.agent)?;
    let (mut before, mut notes) = store.read()?;
    let facts = collect_facts(project, &before, &mut notes)?;
    let now = Timestamp::now();
    let today = ZonedDateTime::now().date().to_string();
    let has_cycle_passed = |since: &str| {
        since.parse::<Timestamp>().map_or(true, |since| {
            now.duration_since(since)
                .try_into()
                .is_ok_and(|passed: std::time::Duration| passed >= project.config.triage.cycle.0)
        })
    };
    let clock = Clock { today: &today, now: &time_text(now), has_cycle_passed: &has_cycle_passed };
    let mut result = Triage {
        backlog: store.shown(),
        findings: facts.found.len(),
        open_items: 0,
        decisions: Vec::new(),
        record: None,
        triager: None,
        notes,
    };
    if options.dry_run {
        result.decisions = triage::triage(&mut before, &facts, &clock);
        return Ok(Triage { open_items: open_items(&before), ..result });
    }
    follow::complete_merged_tickets(project)?;
    let mut pending = Pending::load(project, &before, now);
    let apply = |pending: &mut Pending, decide: &dyn Fn(&mut Backlog) -> Vec<Decision>| {
        store.change_with_summary("triage", |backlog| {
            let has_decisions = pending.add(project, decide(backlog))?;
            let summary =
                if has_decisions { Some((today.as_str(), summary_counts(backlog, &pending.decisions))) } else { None };
            Ok((backlog.clone(), summary))
        })
    };
    let mut backlog = apply(&mut pending, &|backlog| triage::triage(backlog, &facts, &clock))?;

    let new: HashSet<_> = pending
        .decisions
        .iter()
        .filter(|decision| decision.action == Action::Added)
        .map(|decision| &decision.id)
        .collect();
    let is_asked = |item: &&Item| {
        item.status <= Status::Deferred && (options.all || (pending.triager.is_none() && new.contains(&item.id)))
    };
    let asked: Vec<_> = backlog.ranked().into_iter().filter(is_asked).take(triager::ITEM_LIMIT).collect();
    // The backlog is not locked during the agent call. The rules' decisions are already saved, in case the call fails.
    if let Some(agent) = agent
        && !asked.is_empty()
    {
        match triager::ask(invocation, &agent, &backlog, &asked, &facts, &mut result.notes) {
            Ok(opinions) => {
                backlog = apply(&mut pending, &|backlog| {
                    opinions
                        .iter()
                        .flat_map(|cited| triage::apply_opinion(backlog, &cited.opinion, &cited.citations))
                        .collect()
                })?;
                pending.triager = Some(agent.name);
                pending.save(project)?;
            }
            Err(error) if invocation.cancel.is_requested() => {
                return Err(error.hint("run the same command again to resume"));
            }
            Err(error) => result
                .notes
                .push(format!("the rule-based ratings are kept, since {error}; `planproof triage --all` asks again")),
        }
        planproof_calls::consult::forget_replies(project, Role::Triager, &project.root)?;
    }
    let Pending { began, decisions, triager } = pending;
    result = Triage { open_items: open_items(&backlog), decisions, triager, ..result };
    if result.decisions.iter().any(|decision| decision.action != Action::Deferred) {
        result.record = Some(records::write_decision_record(project, &format_record(&result, began), began)?);
    }
    Pending::clear(project)?;
    crate::stages::record_cycle_stage(project, "triage", None);
    Ok(result)
}

/// Scans the checkout for the input to the triage rules, and appends the scan's notes to `notes`.
fn collect_facts(project: &Project, backlog: &Backlog, notes: &mut Vec<String>) -> Result<Facts> {
    let survey = scan::survey(project)?;
    let dismissed = scan::dismissals(project)?;
    let mut scan = survey.scan();
    scan.found.retain(|found| !dismissed.contains_key(&found.id));
    notes.append(&mut scan.notes);
    let has_gaps = backlog.items.iter().flat_map(|item| item.findings()).any(|id| id.starts_with("coverage-gap-"));
    let alive =
        if has_gaps { survey.gaps().into_iter().map(|gap| gap.id).collect() } else { std::collections::HashSet::new() };
    Ok(Facts { found: scan.found, alive, dismissed, superseded: scan.superseded, unread: scan.unread })
}

fn open_items(backlog: &Backlog) -> usize {
    backlog.items.iter().filter(|item| item.status.is_open()).count()
}

fn summary_counts(backlog: &Backlog, decisions: &[Decision]) -> [(&'static str, usize); 4] {
    let count = |action| decisions.iter().filter(|decision| decision.action == action).count();
    [
        ("Items evaluated", backlog.items.len()),
        ("New items added", count(Action::Added)),
        ("Items retired (dead end)", count(Action::Retired)),
        ("Items promoted to ready", count(Action::Promoted)),
    ]
}

fn format_record(triage: &Triage, now: Timestamp) -> String {
    let rated_by = triage
        .triager
        .as_ref()
        .map_or("rules".to_owned(), |name| format!("rules, and by {} where its citations held", escape_markdown(name)));
    let mut text = format!(
        "# Triage of {}\n\nFindings: {}. Open items: {}. Rated by {rated_by}.\n",
        now.strftime("%Y-%m-%d %H:%M UTC"),
        triage.findings,
        triage.open_items
    );
    let sections = [
        (Action::Added, "Added"),
        (Action::Merged, "Merged"),
        (Action::Rated, "Rated"),
        (Action::Promoted, "Promoted to ready"),
        (Action::Deferred, "Still deferred"),
        (Action::Closed, "Closed"),
        (Action::Reopened, "Reopened"),
        (Action::Retired, "Retired"),
        (Action::Proposed, "Proposed for retirement"),
    ];
    for (action, heading) in
        sections.into_iter().filter(|(action, _)| triage.decisions.iter().any(|decision| decision.action == *action))
    {
        let _ = write!(text, "\n## {heading}\n\n");
        for decision in triage.decisions.iter().filter(|decision| decision.action == action) {
            let _ = writeln!(
                text,
                "- {}, {}: {}",
                decision.id,
                escape_markdown(&decision.title),
                escape_markdown(&decision.why)
            );
        }
    }
    text
}
