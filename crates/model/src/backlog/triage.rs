//! Bringing the backlog into line with a scan. What a person has set stays as it is.

mod todos;

use std::collections::{HashMap, HashSet};

use serde::{Deserialize, Serialize};

use super::{Backlog, Item, Placing, Ratings, Status, field};
use crate::dead_end::{DeadEnd, Kind};

/// An item that stays deferred for this many cycles is retired.
pub const DEFERRAL_LIMIT: u32 = 4;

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
}

pub struct Clock<'a> {
    pub today: &'a str,
    /// As it is written into the backlog.
    pub now: &'a str,
    /// Whether a cycle has passed since a time that was written so.
    pub has_cycle_passed: &'a dyn Fn(&str) -> bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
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

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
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
    let in_groups = found.iter().filter(|one| one.kind == Kind::Todo && tracked.contains(&todos::group_id(one)));
    let in_groups: Vec<_> = in_groups.map(|one| one.id.clone()).collect();
    tracked.extend(in_groups);
    tracked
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
        return may_retire.then(|| item.retire(&format!("Its finding was dismissed: {why}")));
    }
    if let Some(by) = facts.superseded.get(&cause) {
        return item.retire_by(Rule::Superseded, by);
    }
    match (present.contains(cause.as_str()), item.get(field::CLOSED).is_some(), item.status) {
        (_, _, Status::Retired | Status::InProgress) | (true, false, _) | (false, true, _) => None,
        (false, false, _) => {
            item.move_to(Status::Completed);
            item.set(field::CLOSED, format!("{}, when its cause was gone", clock.today));
            // Whatever has outlived the cause gets an item of its own.
            item.set(field::FINDINGS, cause);
            Some(item.decided(Action::Closed, "its cause is gone"))
        }
        (true, true, status) => {
            item.unset(field::CLOSED);
            if status == Status::Completed {
                item.move_to(item.get(field::TRIAGED).and_then(Status::of).unwrap_or_default());
            }
            Some(item.decided(Action::Reopened, "its cause is back"))
        }
    }
}

fn add_new(backlog: &mut Backlog, found: &[DeadEnd]) -> Vec<Decision> {
    let mut holders: HashMap<_, _> = backlog
        .items
        .iter()
        .enumerate()
        .flat_map(|(index, item)| item.findings().into_iter().map(move |id| (id.to_owned(), index)))
        .collect();
    let mut effects: HashMap<&str, Vec<&DeadEnd>> = HashMap::new();
    let ids: HashSet<_> = found.iter().map(|one| one.id.as_str()).collect();
    let mut causes = Vec::new();
    for one in found {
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
    let mut unclaimed: Vec<_> = (0..backlog.items.len())
        .filter(|index| {
            backlog.items[*index].findings().is_empty() && backlog.items[*index].status != Status::Completed
        })
        .collect();
    let mut decisions = Vec::new();
    for cause in causes {
        let mut new: Vec<_> = effects_of(cause).iter().map(|effect| effect.id.as_str()).collect();
        let by_title = || unclaimed.iter().position(|index| is_about(&backlog.items[*index], cause));
        if let Some(claimed) = (!holders.contains_key(&cause.id)).then(by_title).flatten() {
            holders.insert(cause.id.clone(), unclaimed.remove(claimed));
            new.insert(0, &cause.id);
        }
        match holders.get(&cause.id).map(|index| &mut backlog.items[*index]) {
            Some(_) if new.is_empty() => {}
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

/// Whether an item that a person wrote is plainly the one for this dead end.
fn is_about(item: &Item, found: &DeadEnd) -> bool {
    let has = |text: &str, words: &str| {
        let is_edge = |c: Option<char>| c.is_none_or(|c| !c.is_alphanumeric() && !"-_:/".contains(c));
        text.match_indices(words).any(|(at, _)| {
            is_edge(text[..at].chars().next_back())
                && is_edge(
                    text[at + words.len()..]
                        .chars()
                        .next()
                        .filter(|c| *c != ':' || text[at + words.len()..].starts_with(":_")),
                )
        })
    };
    match found.kind {
        Kind::MissingScript => {
            [format!("`{}`", found.subject), format!(" {}`", found.subject), format!(" {} script", found.subject)]
                .iter()
                .any(|words| item.title.contains(words))
        }
        Kind::StalledProposal => has(item.get(field::SOURCE).unwrap_or_default(), &found.subject),
        Kind::KnownIssue | Kind::Incident | Kind::Todo => {
            item.title.to_lowercase().contains(&found.title.to_lowercase()) && found.title.len() > 15
        }
        Kind::StaleArtifact => false,
        _ => has(&item.title, &found.subject),
    }
}

/// The rules that can be told from an item's own fields.
fn judge(item: &mut Item, retired: &HashSet<String>) -> Option<Decision> {
    if let Some(by) = item
        .get(field::SUPERSEDED_BY)
        .filter(|by| !by.is_empty() && item.get(field::RATIONALE).is_none() && !item.is_pinned())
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

/// What a triager says of one item. Its citations have been checked.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct Opinion {
    pub id: String,
    pub ratings: Option<Ratings>,
    pub scope: Option<String>,
    pub acceptance: Option<String>,
    pub merge_into: Option<String>,
    pub retire: Option<Retirement>,
}

#[derive(Clone, Debug, Deserialize)]
pub struct Retirement {
    pub rule: Rule,
    pub rationale: String,
}

/// Takes an opinion as far as it does not overrule a person. `cited` is its evidence, as text.
pub fn heed(backlog: &mut Backlog, opinion: &Opinion, cited: &str) -> Vec<Decision> {
    let Some(index) = backlog.position(&opinion.id).filter(|index| backlog.items[*index].status.is_open()) else {
        return Vec::new();
    };
    let target = opinion
        .merge_into
        .as_ref()
        .and_then(|id| backlog.position(id))
        .filter(|target| *target != index && backlog.items[*target].status.is_open());
    let (item, mut decisions) = (&mut backlog.items[index], Vec::new());
    let is_ours = item.is_as_triaged();
    if let Some(ratings) = opinion
        .ratings
        .as_ref()
        .filter(|ratings| Some(*ratings) != item.ratings.as_ref() && (is_ours || item.ratings.is_none()))
    {
        item.ratings = Some(ratings.clone());
        item.placing = if is_ours { Placing::ByScore } else { item.placing };
        decisions.push(item.decided(Action::Rated, ratings.sum()));
    }
    if let (Some(scope), Some(acceptance)) = (&opinion.scope, &opinion.acceptance)
        && is_ours
        && item.status == Status::NeedsScoping
    {
        item.set(field::SCOPE, scope);
        item.set(field::ACCEPTANCE, acceptance);
        item.move_to(Status::ReadyToPlan);
        item.set(field::TRIAGED, Status::ReadyToPlan.to_string());
        decisions.push(item.decided(Action::Promoted, scope));
    }
    decisions.extend(opinion.retire.as_ref().and_then(|retire| item.retire_by(retire.rule, &retire.rationale)));
    if let Some(target) = target.filter(|_| is_ours && item.status.is_open()) {
        let moved = item.findings().join(", ");
        let (id, into) = (item.id.clone(), backlog.items[target].id.clone());
        backlog.items[index].unset(field::FINDINGS);
        decisions.push(backlog.items[index].retire(&format!("It is superseded: {into} has the same cause")));
        let target = &mut backlog.items[target];
        target.set(field::FINDINGS, [target.findings(), vec![&moved]].concat().join(", "));
        decisions.push(target.decided(Action::Merged, format!("it covers {id}")));
    }
    if !decisions.is_empty() {
        backlog.items[index].set(field::EVIDENCE, cited);
    }
    decisions
}
