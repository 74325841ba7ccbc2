//! The backlog: its items, their statuses and their scores.

mod proposed;
mod ratings;
mod ticket;
pub mod triage;

use std::fmt;

use serde::{Deserialize, Serialize};

pub use self::ratings::{Rating, Ratings};
pub use self::ticket::{Refused, State};

/// An item's status. The variants are in the order in which a backlog is listed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Status {
    ReadyToPlan,
    #[default]
    NeedsScoping,
    Deferred,
    Planned,
    InProgress,
    Blocked,
    Completed,
    Retired,
}

impl Status {
    pub const ALL: [Self; 8] = [
        Self::ReadyToPlan,
        Self::NeedsScoping,
        Self::Deferred,
        Self::Planned,
        Self::InProgress,
        Self::Blocked,
        Self::Completed,
        Self::Retired,
    ];

    /// Parses the status at the start of `words`, in any spelling: "Ready to plan", "planned (see PLAN.md)", "✅ Done".
    pub fn of(words: &str) -> Option<Self> {
        let words = words.to_lowercase();
        let mut words = words.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty());
        Some(match (words.next()?, words.next()) {
            ("ready", _) => Self::ReadyToPlan,
            ("needs", Some("scoping")) => Self::NeedsScoping,
            ("deferred", _) => Self::Deferred,
            ("planned", _) => Self::Planned,
            ("in", Some("progress")) => Self::InProgress,
            ("blocked", _) => Self::Blocked,
            ("completed" | "complete" | "done", _) => Self::Completed,
            ("retired", _) => Self::Retired,
            _ => return None,
        })
    }

    /// Returns whether the status is neither completed nor retired.
    pub fn is_open(self) -> bool {
        self < Self::Completed
    }

    /// Returns the names of all statuses, separated by commas.
    pub fn names() -> String {
        Self::ALL.map(|status| status.to_string()).join(", ")
    }
}

impl fmt::Display for Status {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

/// The names of the fields that planproof reads or writes.
pub mod field {
    pub const SOURCE: &str = "Source";
    pub const IMPACT: &str = "Impact";
    pub const SCOPE: &str = "Scope";
    pub const ACCEPTANCE: &str = "Acceptance";
    pub const RATIONALE: &str = "Rationale";
    pub const NOTE: &str = "Note";
    pub const PINNED: &str = "Pinned";
    pub const DEPENDS_ON: &str = "Depends on";
    pub const SUPERSEDED_BY: &str = "Superseded by";
    /// The ids of the item's dead ends. The first is the cause of the rest.
    pub const FINDINGS: &str = "Findings";
    /// The status that triage gave the item. If the item's status differs, a person has set it.
    pub const TRIAGED: &str = "Triaged as";
    /// Set when triage finds that the item's cause is gone.
    pub(crate) const CLOSED: &str = "Closed";
    pub(crate) const DEFERRED: &str = "Deferred for";
    pub const PROPOSED: &str = "Retirement proposed";
    pub(crate) const EVIDENCE: &str = "Evidence";
    pub const DESCRIPTION: &str = "Description";
    /// The ticket's state, where the status alone does not determine it.
    pub const STATE: &str = "State";
    /// The state that a blocked ticket goes back to.
    pub(crate) const BLOCKED_IN: &str = "Blocked in";
    pub const BLOCKED_REASON: &str = "Blocked reason";
    pub const PLAN: &str = "Plan";
    pub const TEST_LOG: &str = "Test log";
    pub const PULL_REQUEST: &str = "Pull request";
    /// The items that this item was split into.
    pub const PARTS: &str = "Parts";
    pub const PART_OF: &str = "Part of";
    pub const PRIORITY: &str = "Priority";
    pub const LABELS: &str = "Labels";
    pub const NOTION_PAGE: &str = "Notion page";
    /// Additional data from a caller of the ticket API.
    pub const METADATA: &str = "Metadata";
    /// The caller of the ticket API that added the item.
    pub const ADDED_BY: &str = "Added by";
    /// The caller of the ticket API that last moved the item.
    pub const MOVED_BY: &str = "Moved by";
    /// Digests of the idempotency key and of the request that added the item.
    pub const REQUEST_KEY: &str = "Request key";
}

/// Where to write an item among the items with the same status.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Placement {
    #[default]
    /// Keep the current position.
    Stays,
    /// After the last item whose score is at least as high.
    ByScore,
    /// At this position, counted from 1.
    At(usize),
}

/// One entry of the backlog, with any changes that are not yet written to the file.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Item {
    pub id: String,
    pub title: String,
    pub status: Status,
    pub ratings: Option<Ratings>,
    /// The name and value of each field, except the status and the score.
    pub fields: Vec<(String, String)>,
    pub placing: Placement,
    /// The states that the item has entered since it was read, each with the reason.
    pub moves: Vec<(State, String)>,
    /// Who made those moves, if it was not the user who runs this process.
    pub mover: Option<String>,
    /// A warning that the item's place in the file suggests it is not meant to be built. Cycles skip such an item.
    pub warning: Option<String>,
    /// The item's line in the file, or zero if it is not written yet.
    pub line: usize,
}

impl Item {
    /// Returns a field's value. Field names are case-insensitive.
    pub fn get(&self, name: &str) -> Option<&str> {
        self.fields.iter().find(|(own, _)| own.eq_ignore_ascii_case(name)).map(|(_, value)| value.as_str())
    }

    /// Sets a field, collapsing the value to one line.
    pub fn set(&mut self, name: &str, value: impl AsRef<str>) {
        let value = crate::text::one_line(value.as_ref(), usize::MAX);
        match self.fields.iter_mut().find(|(own, _)| own.eq_ignore_ascii_case(name)) {
            Some((_, own)) => *own = value,
            None => self.fields.push((name.to_owned(), value)),
        }
    }

    /// Adds a note under the first free name of `Note`, `Note 2` and so on. Earlier notes are unchanged.
    pub fn add_note(&mut self, note: &str) {
        let name =
            |number: usize| if number == 1 { field::NOTE.to_owned() } else { format!("{} {number}", field::NOTE) };
        let free = (1..=self.fields.len() + 1).map(name).find(|name| self.get(name).is_none());
        self.set(&free.unwrap_or_default(), note);
    }

    pub fn unset(&mut self, name: &str) {
        self.fields.retain(|(own, _)| !own.eq_ignore_ascii_case(name));
    }

    /// Sets the status, and clears the fields of the old one. Unlike [`Item::transition`], this allows any change.
    pub fn move_to(&mut self, status: Status) {
        if status == self.status {
            return;
        }
        let before = self.state();
        self.status = status;
        self.placing = Placement::ByScore;
        self.warning = None;
        for name in [field::DEFERRED, field::STATE, field::BLOCKED_IN, field::BLOCKED_REASON] {
            self.unset(name);
        }
        if status == Status::Blocked {
            self.set(field::BLOCKED_IN, before.to_string());
        }
    }

    /// Returns the item's score, or 0 if it is not rated.
    pub fn score(&self) -> i32 {
        self.ratings.as_ref().map_or(0, Ratings::score)
    }

    /// Returns the ids of the item's dead ends, with the cause first.
    pub fn findings(&self) -> Vec<&str> {
        self.ids_in(field::FINDINGS)
    }

    /// Returns the entries of a field that lists ids.
    pub fn ids_in(&self, name: &str) -> Vec<&str> {
        self.get(name).unwrap_or_default().split([',', ' ', '`']).filter(|id| !id.is_empty()).collect()
    }

    pub fn is_pinned(&self) -> bool {
        self.get(field::PINNED).is_some_and(|value| !["no", "false"].contains(&value.to_lowercase().as_str()))
    }

    /// Returns whether the item is not pinned and still has the status that triage gave it.
    pub(crate) fn is_as_triaged(&self) -> bool {
        !self.is_pinned() && self.get(field::TRIAGED).and_then(Status::of) == Some(self.status)
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Backlog {
    /// The items in file order, followed by new ones. Items are never removed.
    pub items: Vec<Item>,
    /// The highest number that an id has ever had.
    pub last_number: u64,
}

impl Backlog {
    /// Allocates the id for a new item.
    pub fn next_id(&mut self) -> String {
        self.last_number = self.last_number.saturating_add(1);
        Self::id(self.last_number)
    }

    pub fn id(number: u64) -> String {
        format!("BACKLOG-{number:03}")
    }

    pub fn add(&mut self, title: &str, status: Status) -> &mut Item {
        let id = self.next_id();
        let index = self.items.len();
        self.items.push(Item {
            id,
            title: crate::text::one_line(title, usize::MAX),
            status,
            placing: Placement::ByScore,
            ..Item::default()
        });
        &mut self.items[index]
    }

    /// Returns the index of the item with this id. The id may be in any letter case, or just the number.
    pub fn position(&self, id: &str) -> Option<usize> {
        let number = |id: &str| id.rsplit('-').next()?.parse::<u64>().ok();
        let is_short = id.parse::<u64>().is_ok() || id.to_uppercase().starts_with("BACKLOG-");
        let exact = self.items.iter().position(|item| item.id.eq_ignore_ascii_case(id));
        exact.or_else(|| {
            self.items
                .iter()
                .position(|item| is_short && item.id.starts_with("BACKLOG-") && number(&item.id) == number(id))
        })
    }

    /// Returns the items in priority order: by status, and then in file order.
    pub fn ranked(&self) -> Vec<&Item> {
        let mut items: Vec<_> = self.items.iter().collect();
        items.sort_by_key(|item| item.status);
        items
    }
}
