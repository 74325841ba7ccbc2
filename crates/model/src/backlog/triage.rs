//! Updates the backlog to match a scan. Values that a person has set are preserved.

mod opinion;
mod todos;
mod unclaimed;

use std::collections::{HashMap, HashSet};

use serde::{Deserialize, Serialize};

pub use self::opinion::{Opinion, Retirement, apply_opinion};
use self::unclaimed::Unclaimed;
use super::{Backlog, Item, Ratings, Status, field};
use crate::dead_end::{DeadEnd, DeadEndKind};

/// An item that stays deferred for this many cycles is retired.
pub(crate) const DEFERRAL_LIMIT: u32 = 4;
/// The start of the rationale of an item that was retired by a dismissal. It is stored, and matched again later.
const DISMISSED_PREFIX: &str = "Its finding was dismissed";

/// The results of a scan.
#[derive(Clone, Debug, Default)]
pub struct Facts {
    pub found: Vec<DeadEnd>,
    /// The ids of dead ends that still exist but need no item of their own.
    pub alive: HashSet<String>,
    /// The reason for each id that a person has dismissed.
    pub dismissed: HashMap<String, String>,
    /// For each superseded proposal's id, the text that names its replacement.
    pub superseded: HashMap<String, String>,
    /// Files that could not be read. Dead ends that were found through them earlier may still exist.
    pub unread: Vec<String>,
}

/// The current time, passed in because this crate does not read the clock.
pub struct Clock<'a> {
    pub today: &'a str,
    /// The current time, in the format that is written into the backlog.
    pub now: &'a str,
    /// Returns whether a cycle has passed since a time that is in the format of `now`.
    pub has_cycle_passed: &'a dyn Fn(&str) -> bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Action {
    Added,
    /// More findings, or another item, were merged into the item.
    Merged,
    Rated,
    Promoted,
    /// The item was deferred for one more cycle.
    Deferred,
    Closed,
    Reopened,
    Retired,
    /// Retirement was proposed, and a person must decide.
    Proposed,
}

/// One change that triage made to an item.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Decision {
    pub id: String,
    pub title: String,
    pub action: Action,
    pub why: String,
}

/// The retirement rules that need judgement. The fourth rule is `DEFERRAL_LIMIT`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Rule {
    MissingFeature,
    Superseded,
    NotWorthIt,
}

impl Item {
    pub(crate) fn decision(&self, action: Action, why: impl Into<String>) -> Decision {
        Decision { id: self.id.clone(), title: self.title.clone(), action, why: why.into() }
    }

    pub fn retire(&mut self, rationale: &str) -> Decision {
        self.move_to(Status::Retired);
        self.unset(field::PROPOSED);
        self.set(field::RATIONALE, rationale);
        self.decision(Action::Retired, rationale)
    }

    /// Retires the item under `rule`, or only proposes that if a person has set its status.
    ///
    /// Returns `None` if the item is not open, or if it was retired or proposed for retirement before.
    pub(crate) fn retire_by(&mut self, rule: Rule, detail: &str) -> Option<Decision> {
        let rationale = match rule {
            Rule::MissingFeature => format!("It needs something that does not exist and is not planned: {detail}"),
            Rule::Superseded => format!("It is superseded: {detail}"),
            Rule::NotWorthIt => format!("It costs more than it is worth: {detail}"),
        };
        if !self.status.is_open() || self.get(field::RATIONALE).or(self.get(field::PROPOSED)).is_some() {
            return None;
        }
        if self.is_as_triaged() {
            return Some(self.retire(&rationale));
        }
        self.set(field::PROPOSED, &rationale);
        Some(self.decision(Action::Proposed, rationale))
    }
}

/// Returns the ids of the dead ends that a backlog item covers, either individually or as part of a group.
pub fn covered(backlog: &Backlog, found: &[DeadEnd]) -> HashSet<String> {
    let mut tracked = tracked(backlog);
    let item_by_finding = item_by_finding(backlog);
    // A group's item covers its TODOs until there are more of them than its title counts.
    for group in todos::grouped(found, &tracked).dead_ends.into_iter().filter(|one| one.kind == DeadEndKind::Todo) {
        let counted = item_by_finding.get(&group.id).map(|index| todos::count_in_title(&backlog.items[*index].title));
        if counted.is_some_and(|counted| counted.is_none_or(|counted| counted >= group.cleanup.len())) {
            tracked.extend(group.cleanup);
        }
    }
    tracked.extend(found.iter().filter(|one| is_failed_build_record(backlog, one)).map(|one| one.id.clone()));
    tracked
}

/// Returns whether `found` is the known issue or incident written for an item's failed build. That item covers it.
fn is_failed_build_record(backlog: &Backlog, found: &DeadEnd) -> bool {
    matches!(found.kind, DeadEndKind::KnownIssue | DeadEndKind::Incident)
        && found.title.split_once(" is blocked: ").is_some_and(|(id, _)| backlog.position(id).is_some())
}

/// Maps each finding's id to the index of its item.
fn item_by_finding(backlog: &Backlog) -> HashMap<String, usize> {
    let items = backlog.items.iter().enumerate();
    items.flat_map(|(index, item)| item.findings().into_iter().map(move |id| (id.to_owned(), index))).collect()
}

fn tracked(backlog: &Backlog) -> HashSet<String> {
    backlog.items.iter().flat_map(Item::findings).map(str::to_owned).collect()
}

/// Updates the backlog from a scan, and returns the changes. Returns none if nothing is new since the last triage.
pub fn triage(backlog: &mut Backlog, facts: &Facts, clock: &Clock<'_>) -> Vec<Decision> {
    let todos::Grouped { dead_ends: found, group_ids: groups } = todos::grouped(&facts.found, &tracked(backlog));
    let present: HashSet<_> =
        facts.found.iter().map(|one| &one.id).chain(&facts.alive).chain(&groups).map(String::as_str).collect();
    let mut decisions: Vec<_> =
        backlog.items.iter_mut().filter_map(|item| sync_with_cause(item, &present, facts, clock)).collect();
    decisions.extend(add_new(backlog, &found));
    let retired: HashSet<_> =
        backlog.items.iter().filter(|item| item.status == Status::Retired).map(|item| item.id.clone()).collect();
    for item in backlog.items.iter_mut().filter(|item| item.status.is_open()) {
        decisions.extend(apply_retirement_rules(item, &retired));
        decisions.extend(count_deferral(item, clock));
    }
    decisions
}

/// Closes an item whose cause is gone, and reopens it if the cause returns. Also applies dismissals and supersessions.
///
/// An item that is completed while its cause still exists has a fix that has not landed, so it is not changed.
fn sync_with_cause(item: &mut Item, present: &HashSet<&str>, facts: &Facts, clock: &Clock<'_>) -> Option<Decision> {
    let cause = (*item.findings().first()?).to_owned();
    if let Some(why) = facts.dismissed.get(&cause) {
        if !item.status.is_open() || item.get(field::RATIONALE).is_some() {
            return None;
        }
        item.set(field::FINDINGS, &cause);
        return Some(item.retire(&format!("{DISMISSED_PREFIX}: {why}")));
    }
    let triaged = item.get(field::TRIAGED).and_then(Status::of);
    if item.status == Status::Retired && item.get(field::RATIONALE).is_some_and(|why| why.starts_with(DISMISSED_PREFIX))
    {
        if !present.contains(cause.as_str()) {
            return None;
        }
        item.unset(field::RATIONALE);
        item.move_to(triaged.unwrap_or_default());
        return Some(item.decision(Action::Reopened, "its finding is no longer dismissed"));
    }
    let is_source_of_item = |path: &String| {
        item.get(field::SOURCE).is_some_and(|source| source.contains(path))
            || (cause.starts_with("missing-script") && path.ends_with("package.json"))
    };
    if facts.unread.iter().any(is_source_of_item) {
        return None;
    }
    if let Some(by) = facts.superseded.get(&cause) {
        return item.retire_by(Rule::Superseded, by);
    }
    match (present.contains(cause.as_str()), item.get(field::CLOSED).is_some(), item.status) {
        (_, _, Status::Retired | Status::InProgress) | (true, false, _) | (false, true, _) => None,
        (false, false, status) => {
            item.move_to(Status::Completed);
            item.set(field::CLOSED, format!("{}, when its cause was gone; it was {status}", clock.today));
            // Drop the effects, so that any that outlives the cause gets an item of its own.
            item.set(field::FINDINGS, cause);
            Some(item.decision(Action::Closed, "its cause is gone"))
        }
        (true, true, status) => {
            let before = item.get(field::CLOSED).and_then(|closed| Status::of(closed.split_once("it was ")?.1));
            item.unset(field::CLOSED);
            if status == Status::Completed {
                item.move_to(before.filter(|before| before.is_open()).or(triaged).unwrap_or(Status::ReadyToPlan));
            }
            Some(item.decision(Action::Reopened, "its cause is back"))
        }
    }
}

/// Adds each untracked dead end to the item for its cause, to a matching item that a person wrote, or to a new item.
fn add_new(backlog: &mut Backlog, found: &[DeadEnd]) -> Vec<Decision> {
    let mut item_by_finding = item_by_finding(backlog);
    let mut effects: HashMap<&str, Vec<&DeadEnd>> = HashMap::new();
    let ids: HashSet<_> = found.iter().map(|one| one.id.as_str()).collect();
    let mut causes = Vec::new();
    for one in found.iter().filter(|one| !is_failed_build_record(backlog, one)) {
        match one.cause.as_deref().filter(|cause| ids.contains(cause)) {
            Some(_) if item_by_finding.contains_key(&one.id) => {}
            Some(cause) => effects.entry(cause).or_default().push(one),
            None => causes.push(one),
        }
    }
    let effects_of = |cause: &DeadEnd| effects.get(cause.id.as_str()).map(Vec::as_slice).unwrap_or_default();
    causes.sort_by_cached_key(|cause| {
        std::cmp::Reverse((Ratings::of_findings(cause, effects_of(cause)).score(), cause.evidence.len()))
    });
    let mut unclaimed = Unclaimed::of(backlog);
    let mut decisions = Vec::new();
    for cause in causes {
        let mut new: Vec<_> = effects_of(cause).iter().map(|effect| effect.id.as_str()).collect();
        if !item_by_finding.contains_key(&cause.id)
            && let Some(claimed) = unclaimed.take(backlog, cause)
        {
            item_by_finding.insert(cause.id.clone(), claimed);
            new.insert(0, &cause.id);
        }
        match item_by_finding.get(&cause.id).map(|index| &mut backlog.items[*index]) {
            Some(item) if new.is_empty() => decisions.extend(todos::recount(item, cause)),
            Some(item) => {
                let all = [item.findings(), new.clone()].concat().join(", ");
                item.set(field::FINDINGS, all);
                decisions.push(item.decision(Action::Merged, format!("it covers {}", new.join(", "))));
            }
            None => {
                let item = backlog.add_for(cause, effects_of(cause));
                decisions.push(item.decision(Action::Added, format!("{}, scoring {}", item.status, item.score())));
            }
        }
    }
    decisions
}

/// Applies the retirement rules that depend only on the item's own fields and on the ids of `retired` items.
fn apply_retirement_rules(item: &mut Item, retired: &HashSet<String>) -> Option<Decision> {
    let is_placeholder = |value: &str| {
        ["", "-", "—", "no", "none", "nothing", "n/a", "tbd"]
            .contains(&value.trim_end_matches('.').to_lowercase().as_str())
    };
    if let Some(by) = item.get(field::SUPERSEDED_BY)
        && !is_placeholder(by)
        && item.get(field::RATIONALE).is_none()
        && !item.is_pinned()
    {
        return Some(item.retire(&format!("It is superseded: by {by}")));
    }
    let needs = [field::DEPENDS_ON, "Blockers"].into_iter().filter_map(|name| item.get(name));
    let gone = needs
        .flat_map(|ids| ids.split(|c: char| !c.is_alphanumeric() && c != '-'))
        .find(|id| retired.contains(*id))
        .map(str::to_owned);
    if let Some(id) = gone {
        return item.retire_by(Rule::MissingFeature, &format!("{id}, which is retired"));
    }
    let sum = item.ratings.as_ref().filter(|ratings| ratings.score() <= 0)?.sum();
    item.retire_by(Rule::NotWorthIt, &format!("its score is {sum}"))
}

/// Counts one more cycle for a deferred item, and retires the item at [`DEFERRAL_LIMIT`].
fn count_deferral(item: &mut Item, clock: &Clock<'_>) -> Option<Decision> {
    if item.status != Status::Deferred || item.is_pinned() {
        item.unset(field::DEFERRED);
        return None;
    }
    let so_far = item.get(field::DEFERRED).unwrap_or_default();
    let cycles = so_far.split(' ').next()?.parse::<u32>().unwrap_or(0);
    let last = so_far.rsplit(' ').next()?;
    if cycles > 0 && !(clock.has_cycle_passed)(last) {
        return None;
    }
    let cycles = cycles.saturating_add(1);
    if cycles >= DEFERRAL_LIMIT {
        return Some(
            item.retire(&format!("It was deferred for {DEFERRAL_LIMIT} triage cycles in a row, with no progress")),
        );
    }
    item.set(field::DEFERRED, format!("{cycles} of {DEFERRAL_LIMIT} cycles, counted {}", clock.now));
    Some(item.decision(Action::Deferred, format!("cycle {cycles} of {DEFERRAL_LIMIT}")))
}
