//! Applies a triager's suggestions to the backlog.

use serde::Deserialize;

use super::{Action, Decision, Rule};
use crate::backlog::{Backlog, Item, Placement, Ratings, Status, field};

/// A triager's suggestions for one item. The caller must have checked its citations.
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

/// Applies the parts of `opinion` that do not override a person's choices. `cited` is its evidence, as text.
pub fn apply_opinion(backlog: &mut Backlog, opinion: &Opinion, cited: &str) -> Vec<Decision> {
    let Some(index) = backlog.position(&opinion.id).filter(|index| backlog.items[*index].status.is_open()) else {
        return Vec::new();
    };
    let target = opinion
        .merge_into
        .as_ref()
        .and_then(|id| backlog.position(id))
        .filter(|target| *target != index && backlog.items[*target].status.is_open());
    let may_move = is_placed_by_score(&backlog.items, index);
    let item = &mut backlog.items[index];
    let mut decisions = Vec::new();
    let is_as_triaged = item.is_as_triaged();
    if let Some(ratings) = opinion
        .ratings
        .as_ref()
        .filter(|ratings| Some(*ratings) != item.ratings.as_ref() && (is_as_triaged || item.ratings.is_none()))
    {
        item.ratings = Some(ratings.clone());
        if is_as_triaged && may_move {
            item.placing = Placement::ByScore;
        }
        decisions.push(item.decision(Action::Rated, ratings.sum()));
    }
    if let (Some(scope), Some(acceptance)) = (&opinion.scope, &opinion.acceptance)
        && is_as_triaged
        && item.has_generated_scope()
        && item.status == Status::NeedsScoping
    {
        item.set(field::SCOPE, scope);
        item.set(field::ACCEPTANCE, acceptance);
        item.move_to(Status::ReadyToPlan);
        item.set(field::TRIAGED, Status::ReadyToPlan.to_string());
        decisions.push(item.decision(Action::Promoted, scope));
    }
    decisions.extend(opinion.retire.as_ref().and_then(|retire| item.retire_by(retire.rule, &retire.rationale)));
    if let Some(target) = target
        && is_as_triaged
        && item.status.is_open()
    {
        let moved = item.findings().join(", ");
        let id = item.id.clone();
        let into = backlog.items[target].id.clone();
        backlog.items[index].unset(field::FINDINGS);
        decisions.push(backlog.items[index].retire(&format!("It is superseded: {into} has the same cause")));
        let target = &mut backlog.items[target];
        target.set(field::FINDINGS, [target.findings(), vec![&moved]].concat().join(", "));
        decisions.push(target.decision(Action::Merged, format!("it covers {id}")));
    }
    if !decisions.is_empty() {
        backlog.items[index].set(field::EVIDENCE, cited);
    }
    decisions
}

/// Returns whether the item's position agrees with its score. If not, a person has placed it.
fn is_placed_by_score(items: &[Item], index: usize) -> bool {
    let own = &items[index];
    let is_peer = |other: &&Item| other.status == own.status && other.placing == Placement::Stays;
    items[..index].iter().rfind(is_peer).is_none_or(|above| above.score() >= own.score())
        && items[index + 1..].iter().find(is_peer).is_none_or(|below| below.score() <= own.score())
}
