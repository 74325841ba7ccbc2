//! An item's score, and the rules that rate an item without a model.

use serde::{Deserialize, Serialize};

use super::{Item, Status, field};
use crate::dead_end::{Audience, DeadEnd, DeadEndKind};
use crate::text::count;

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Rating {
    /// From 0 to [`Rating::HIGHEST`].
    pub rating: u8,
    pub reason: String,
}

impl Rating {
    pub const HIGHEST: u8 = 3;
}

/// The four ratings that make up an item's score.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Ratings {
    pub unblock: Rating,
    pub value: Rating,
    pub scope: Rating,
    pub risk: Rating,
}

impl Ratings {
    pub const NAMES: [&str; 4] = ["Unblock", "Value", "Scope", "Risk"];

    fn new(all: [(u8, &str); 4]) -> Self {
        let [unblock, value, scope, risk] = all.map(|(rating, reason)| Rating { rating, reason: reason.to_owned() });
        Self { unblock, value, scope, risk }
    }

    pub fn all(&self) -> [&Rating; 4] {
        [&self.unblock, &self.value, &self.scope, &self.risk]
    }

    pub fn all_mut(&mut self) -> [&mut Rating; 4] {
        [&mut self.unblock, &mut self.value, &mut self.scope, &mut self.risk]
    }

    pub fn score(&self) -> i32 {
        let [unblock, value, scope, risk] = self.all().map(|one| i32::from(one.rating));
        3 * unblock + 2 * value + scope - risk
    }

    /// Formats the score's calculation, as in "16 = 3 × 3 + 2 × 2 + 3 − 0".
    pub fn sum(&self) -> String {
        let [unblock, value, scope, risk] = self.all().map(|one| one.rating);
        format!("{} = 3 × {unblock} + 2 × {value} + {scope} − {risk}", self.score())
    }

    /// Rates a dead end by its kind and audience. `relied_on` says where it is relied on.
    fn of_kind(cause: &DeadEnd, relied_on: &str) -> Self {
        const NOTHING: (u8, &str) = (0, "nothing waits for it");
        const SAFE: (u8, &str) = (0, "it needs no new design");
        const UNKNOWN: (u8, &str) = (1, "the effort is not known yet");
        Self::new(match (cause.kind, cause.audience) {
            (DeadEndKind::MissingScript, Audience::Agents) => [
                (3, "an agent is told to run it, and cannot"),
                (2, relied_on),
                (3, "one script to add, or its mentions to correct"),
                SAFE,
            ],
            (DeadEndKind::MissingScript, Audience::Tools) => [
                (2, "another script or a CI job calls it"),
                (2, relied_on),
                (3, "one script to add, or its calls to correct"),
                SAFE,
            ],
            (DeadEndKind::MissingScript, Audience::Readers) => [
                (1, "anyone who follows the docs is blocked"),
                (1, relied_on),
                (3, "one script to add, or its mentions to correct"),
                SAFE,
            ],
            (DeadEndKind::MissingPath, Audience::Agents) => [
                (2, "an agent is sent to it, and has to guess"),
                (1, relied_on),
                (2, "one file to create, or its mentions to correct"),
                SAFE,
            ],
            (DeadEndKind::MissingPath, Audience::Tools) => {
                [(1, "a manifest points at it"), (2, relied_on), (3, "one entry to correct"), SAFE]
            }
            (DeadEndKind::MissingPath, Audience::Readers) => {
                [NOTHING, (1, "the docs mislead their readers"), (3, "its mentions are to be corrected"), SAFE]
            }
            (DeadEndKind::FailingAgent, _) => [
                (3, "an agent in the roster does not get its work done"),
                (2, "each of its runs may be wasted"),
                (1, "the cause has yet to be found"),
                UNKNOWN,
            ],
            (DeadEndKind::RosterMismatch, _) => [
                (2, "an agent cannot be scheduled"),
                (2, "the roster can be trusted again"),
                (3, "one entry or one file"),
                SAFE,
            ],
            (DeadEndKind::KnownIssue, _) => [
                (1, "it is worked around"),
                (2, "it is recorded as a fault"),
                (1, "the fix has yet to be found"),
                UNKNOWN,
            ],
            (DeadEndKind::Incident, _) => [
                (1, "it may happen again"),
                (1, "no resolution is recorded"),
                (1, "the fix has yet to be found"),
                UNKNOWN,
            ],
            (DeadEndKind::SkippedTest, _) => [
                NOTHING,
                (2, "a regression there would go unnoticed"),
                (2, "the tests are to be repaired or deleted"),
                (1, "they may have been skipped for a fault"),
            ],
            (DeadEndKind::UnfinishedPlan, _) => [
                NOTHING,
                (2, "a part of it is built already"),
                (2, "its open steps are written down"),
                (1, "the code may have moved on"),
            ],
            (DeadEndKind::StalledProposal, _) => [
                NOTHING,
                (2, "someone wrote a proposal for it"),
                (1, "it is a design without concrete steps"),
                (2, "it is a new part of the system"),
            ],
            (DeadEndKind::CoverageGap, _) => [
                NOTHING,
                (1, "no agent covers this area"),
                (2, "one prompt, with a stated mission"),
                (1, "a further agent has to be run"),
            ],
            (DeadEndKind::UnadoptedFeature, _) => {
                [NOTHING, (1, "unused code has to be kept working"), (2, "it is to be wired in or deleted"), SAFE]
            }
            (DeadEndKind::StaleArtifact, _) => {
                [NOTHING, (1, "old reports hide those that matter"), (3, "the files are listed"), SAFE]
            }
            (DeadEndKind::Todo, _) => {
                [NOTHING, (1, "its author meant to come back to it"), (1, "it is only a note"), UNKNOWN]
            }
        })
    }

    /// Rates the item for the dead end `cause` and its `effects`.
    pub(crate) fn of_findings(cause: &DeadEnd, effects: &[&DeadEnd]) -> Self {
        let relied_on = format!("it is relied on in {}", count(cause.files().len(), "file"));
        let mut ratings = Self::of_kind(cause, &relied_on);
        let mut raise =
            |reason: String| ratings.value = Rating { rating: (ratings.value.rating + 1).min(Rating::HIGHEST), reason };
        if let Some(effect) = effects.iter().find(|effect| effect.kind != cause.kind) {
            raise(format!("it has led to {} ({})", count(effects.len(), "further finding"), effect.kind));
        } else if cause.is_severe {
            raise("its source calls it urgent".to_owned());
        } else if cause.kind == DeadEndKind::MissingPath && cause.files().len() >= 3 {
            raise(relied_on);
        }
        ratings
    }

    /// Rates an item that a person has added, based on its fields.
    pub fn of_item(item: &Item) -> Self {
        let says = |name: &str| item.get(name).is_some_and(|value| !value.is_empty());
        let unblocks = item.get(field::IMPACT).is_some_and(|impact| impact.to_lowercase().contains("unblock"));
        let scope = match (says(field::SCOPE) || item.status == Status::ReadyToPlan, says(field::ACCEPTANCE)) {
            (true, true) => (3, "its scope and its acceptance are stated"),
            (false, false) => (1, "its scope is not stated"),
            _ => (2, "its scope is partly stated"),
        };
        let unblock = if unblocks {
            (3, "its impact says that it unblocks something")
        } else {
            (0, "nothing is said to wait for it")
        };
        Self::new([unblock, (2, "a person asked for it"), scope, (1, "the effort is not known yet")])
    }
}
