//! Bringing the backlog into line with a scan. What a person has set stays as it is.

mod opinion;
mod todos;
mod unclaimed;

use std::collections::{HashMap, HashSet};

use serde::{Deserialize, Serialize};

pub use self::opinion::{Opinion, Retirement, heed};
use self::unclaimed::Unclaimed;
use super::{Backlog, Item, Ratings, Status, field};
use crate::dead_end::{DeadEnd, Kind};

/// An item that stays deferred for this many cycles is retired.
pub const DEFERRAL_LIMIT: u32 = 4;
const DISMISSED: &str = "Its finding was dismissed";

/// What a scan knows.
#[derive(Clone, Debug, Default)]
pub struct Facts {
    pub found: Vec<DeadEnd>,
    /// Ids that are still true, and call for no item of their own.
    pub alive: HashSet<String>,
    /// For each id that a person has silenced, why.
    pub dismissed: HashMap<String, String>,
    /// For each proposal's id, the words that say what has taken its place.
    pub superseded: HashMap<String, String>,
    /// Files that could not be read, so that what was found through them may still be true.
    pub unread: Vec<String>,
}

pub struct Clock<'a> {
    pub today: &'a str,
    /// As it is written into the backlog.
    pub now: &'a str,
    /// Whether a cycle has passed since a time that was written so.
    pub has_cycle_passed: &'a dyn Fn(&str) -> bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Action {
    Added,
    /// It has taken on further findings, or another item.
    Merged,
    Rated,
    Promoted,
    /// One more cycle is counted.
    Deferred,
    Closed,
    Reopened,
    Retired,
    /// Its retirement is left to a person.
    Proposed,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Decision {
    pub id: String,
    pub title: String,
    pub action: Action,
    pub why: String,
}

/// The retirement rules that take judgement. The fourth is [`DEFERRAL_LIMIT`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Rule {
    MissingFeature,
    Superseded,
    NotWorthIt,
}

impl Item {
    pub fn decided(&self, action: Action, why: impl Into<String>) -> Decision {
        Decision { id: self.id.clone(), title: self.title.clone(), action, why: why.into() }
    }

    pub fn retire(&mut self, rationale: &str) -> Decision {
        self.move_to(Status::Retired);
        self.unset(field::PROPOSED);
        self.set(field::RATIONALE, rationale);
        self.decided(Action::Retired, rationale)
    }

    /// Retires it, or only proposes that if a person has set its status. Nothing, if they have been asked before.
    pub fn retire_by(&mut self, rule: Rule, detail: &str) -> Option<Decision> {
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
        Some(self.decided(Action::Proposed, rationale))
    }
}

/// The ids of those dead ends that the backlog has an item for, of their own or for their group.
pub fn covered(backlog: &Backlog, found: &[DeadEnd]) -> HashSet<String> {
    let mut tracked = tracked(backlog);
    let holders = holders(backlog);
    // A group covers its TODOs until there are more of them than it has counted.
    for group in todos::grouped(found, &tracked).0.into_iter().filter(|one| one.kind == Kind::Todo) {
        let counted = holders.get(&group.id).map(|index| todos::count_in(&backlog.items[*index].title));
        if counted.is_some_and(|counted| counted.is_none_or(|counted| counted >= group.cleanup.len())) {
            tracked.extend(group.cleanup);
        }
    }
    tracked.extend(found.iter().filter(|one| is_write_up(backlog, one)).map(|one| one.id.clone()));
    tracked
}

/// Whether it is the known issue or the incident of an item's failed build, which that item stands for.
fn is_write_up(backlog: &Backlog, found: &DeadEnd) -> bool {
    matches!(found.kind, Kind::KnownIssue | Kind::Incident)
        && found.title.split_once(" is blocked: ").is_some_and(|(id, _)| backlog.position(id).is_some())
}

/// For each finding's id, the index of its item.
fn holders(backlog: &Backlog) -> HashMap<String, usize> {
    let items = backlog.items.iter().enumerate();
    items.flat_map(|(index, item)| item.findings().into_iter().map(move |id| (id.to_owned(), index))).collect()
}

fn tracked(backlog: &Backlog) -> HashSet<String> {
    backlog.items.iter().flat_map(Item::findings).map(str::to_owned).collect()
}

/// With nothing new, it decides nothing.
pub fn triage(backlog: &mut Backlog, facts: &Facts, clock: &Clock<'_>) -> Vec<Decision> {
    let (found, groups) = todos::grouped(&facts.found, &tracked(backlog));
    let present: HashSet<_> =
        facts.found.iter().map(|one| &one.id).chain(&facts.alive).chain(&groups).map(String::as_str).collect();
    let mut decisions: Vec<_> =
        backlog.items.iter_mut().filter_map(|item| follow_cause(item, &present, facts, clock)).collect();
    decisions.extend(add_new(backlog, &found));
    let retired: HashSet<_> =
        backlog.items.iter().filter(|item| item.status == Status::Retired).map(|item| item.id.clone()).collect();
    for item in backlog.items.iter_mut().filter(|item| item.status.is_open()) {
        decisions.extend(judge(item, &retired));
        decisions.extend(count_deferral(item, clock));
    }
    decisions
}

/// Closes an item whose cause is gone, and reopens it if that returns. One that is completed while its cause is still
/// there has a fix that has not landed, and is left alone.
fn follow_cause(item: &mut Item, present: &HashSet<&str>, facts: &Facts, clock: &Clock<'_>) -> Option<Decision> {
    let cause = (*item.findings().first()?).to_owned();
    if let Some(why) = facts.dismissed.get(&cause) {
        let may_retire = item.status.is_open() && item.get(field::RATIONALE).is_none();
        return may_retire.then(|| {
            item.set(field::FINDINGS, &cause);
            item.retire(&format!("{DISMISSED}: {why}"))
        });
    }
    let triaged = item.get(field::TRIAGED).and_then(Status::of);
    if item.status == Status::Retired && item.get(field::RATIONALE).is_some_and(|why| why.starts_with(DISMISSED)) {
        return present.contains(cause.as_str()).then(|| {
            item.unset(field::RATIONALE);
            item.move_to(triaged.unwrap_or_default());
            item.decided(Action::Reopened, "its finding is no longer dismissed")
        });
    }
    let bears_on_it = |path: &String| {
        item.get(field::SOURCE).is_some_and(|source| source.contains(path))
            || (cause.starts_with("missing-script") && path.ends_with("package.json"))
    };
    if facts.unread.iter().any(bears_on_it) {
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
            // Whatever has outlived the cause gets an item of its own.
            item.set(field::FINDINGS, cause);
            Some(item.decided(Action::Closed, "its cause is gone"))
        }
        (true, true, status) => {
            let before = item.get(field::CLOSED).and_then(|closed| Status::of(closed.split_once("it was ")?.1));
            item.unset(field::CLOSED);
            if status == Status::Completed {
                item.move_to(before.filter(|before| before.is_open()).or(triaged).unwrap_or(Status::ReadyToPlan));
            }
            Some(item.decided(Action::Reopened, "its cause is back"))
        }
    }
}

fn add_new(backlog: &mut Backlog, found: &[DeadEnd]) -> Vec<Decision> {
    let mut holders = holders(backlog);
    let mut effects: HashMap<&str, Vec<&DeadEnd>> = HashMap::new();
    let ids: HashSet<_> = found.iter().map(|one| one.id.as_str()).collect();
    let mut causes = Vec::new();
    for one in found.iter().filter(|one| !is_write_up(backlog, one)) {
        match one.cause.as_deref().filter(|cause| ids.contains(cause)) {
            Some(_) if holders.contains_key(&one.id) => {}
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
        if let Some(claimed) = (!holders.contains_key(&cause.id)).then(|| unclaimed.take(backlog, cause)).flatten() {
            holders.insert(cause.id.clone(), claimed);
            new.insert(0, &cause.id);
        }
        match holders.get(&cause.id).map(|index| &mut backlog.items[*index]) {
            Some(item) if new.is_empty() => decisions.extend(todos::recount(item, cause)),
            Some(item) => {
                let all = [item.findings(), new.clone()].concat().join(", ");
                item.set(field::FINDINGS, all);
                decisions.push(item.decided(Action::Merged, format!("it covers {}", new.join(", "))));
            }
            None => {
                let item = backlog.add_for(cause, effects_of(cause));
                decisions.push(item.decided(Action::Added, format!("{}, scoring {}", item.status, item.score())));
            }
        }
    }
    decisions
}

/// The rules that can be told from an item's own fields.
fn judge(item: &mut Item, retired: &HashSet<String>) -> Option<Decision> {
    if let Some(by) = item
        .get(field::SUPERSEDED_BY)
        .filter(|by| {
            !["", "-", "—", "no", "none", "nothing", "n/a", "tbd"]
                .contains(&by.trim_end_matches('.').to_lowercase().as_str())
        })
        .filter(|_| item.get(field::RATIONALE).is_none() && !item.is_pinned())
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

fn count_deferral(item: &mut Item, clock: &Clock<'_>) -> Option<Decision> {
    if item.status != Status::Deferred || item.is_pinned() {
        item.unset(field::DEFERRED);
        return None;
    }
    let so_far = item.get(field::DEFERRED).unwrap_or_default();
    let (cycles, last) = (so_far.split(' ').next()?.parse::<u32>().unwrap_or(0), so_far.rsplit(' ').next()?);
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
    Some(item.decided(Action::Deferred, format!("cycle {cycles} of {DEFERRAL_LIMIT}")))
}
