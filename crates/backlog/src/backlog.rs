//! Reads and changes the backlog. The backlog file is the source of truth for every item.

mod remote;
mod requests;
mod store;
mod watch;

use planproof_model::backlog::{Backlog, Item, Ratings, State, Status, field};
use planproof_model::text::one_line;
use planproof_project::{Code, Error, ErrorKind, Project, Result};
use serde::{Deserialize, Serialize};

pub use planproof_store::Move;

pub use self::remote::Tickets;
pub use self::requests::{Request, Target, apply_all};
pub use self::store::Store;
pub use self::watch::{BacklogCache, Snapshot};
use crate::scan::Gap;

pub const TITLE_LIMIT: usize = 500;
const AGENT_VARIABLE: &str = "AGENT_ID";

/// A backlog item, as the command line and the ticket API present it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ItemView {
    pub id: String,
    pub title: String,
    pub status: Status,
    pub state: State,
    pub score: i32,
    pub ratings: Option<Ratings>,
    pub pinned: bool,
    pub findings: Vec<String>,
    /// Each field's name and value, in the order of the file.
    pub fields: Vec<(String, String)>,
    pub line: usize,
    /// Why the item might not be intended for building.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub warning: Option<String>,
    /// The item's state changes. Filled in only when a single item is shown.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub history: Vec<Move>,
}

#[derive(Debug, Serialize)]
pub struct Listing {
    /// The backlog's path formatted for display, or the ticket server's URL.
    pub backlog: String,
    pub items: Vec<ItemView>,
    pub warnings: Vec<String>,
}

/// The changes that a user can make to an item.
#[derive(Clone, Debug, Default)]
pub struct Changes {
    pub title: Option<String>,
    pub status: Option<Status>,
    /// Unlike `status`, this must be a valid transition from the ticket's current state.
    pub state: Option<State>,
    /// Recorded in the ticket's history.
    pub reason: String,
    pub rank: Option<usize>,
    pub pinned: Option<bool>,
    /// Names and values of the fields to set. An empty value removes the field.
    pub fields: Vec<(String, String)>,
}

impl ItemView {
    pub fn of(item: &Item) -> Self {
        let Item { id, title, status, ratings, fields, line, .. } = item.clone();
        let findings = item.findings().into_iter().map(str::to_owned).collect();
        Self {
            id,
            title,
            status,
            state: item.state(),
            score: item.score(),
            ratings,
            pinned: item.is_pinned(),
            findings,
            fields,
            line,
            warning: item.warning.clone(),
            history: Vec::new(),
        }
    }
}

/// Lists the items that have one of `statuses`, highest-ranked first. An empty `statuses` lists all items.
pub fn list(project: &Project, statuses: &[Status]) -> Result<Listing> {
    let store = Store::new(project);
    let (backlog, warnings) = store.read()?;
    let items = backlog.ranked().into_iter().filter(|item| statuses.is_empty() || statuses.contains(&item.status));
    Ok(Listing { backlog: store.shown(), items: items.map(ItemView::of).collect(), warnings })
}

/// Returns the highest-ranked item that is ready to plan, or else the highest-ranked item that needs scoping.
pub fn next(project: &Project, warn: &dyn Fn(&str)) -> Result<ItemView> {
    let (backlog, warnings) = Store::new(project).read()?;
    warnings.iter().map(String::as_str).for_each(warn);
    let open = backlog.items.iter().filter(|item| item.status <= Status::NeedsScoping);
    open.min_by_key(|item| item.status).map(ItemView::of).ok_or_else(nothing_to_do)
}

fn nothing_to_do() -> Error {
    Error::new(ErrorKind::NotProven, Code::BacklogEmpty, "no item is ready to plan, or needs scoping")
        .hint("`planproof triage` finds work, and `planproof backlog add TITLE` adds your own")
}

/// Returns an environment variable's value. An empty value counts as unset.
pub fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.is_empty())
}

/// Returns the item's state changes, oldest first.
pub fn history(project: &Project, item: &Item) -> Result<Vec<Move>> {
    Store::new(project).history(item)
}

pub fn show(project: &Project, id: &str) -> Result<ItemView> {
    let item = get(project, id)?;
    Ok(ItemView { history: Store::new(project).history(&item)?, ..ItemView::of(&item) })
}

pub fn get(project: &Project, id: &str) -> Result<Item> {
    let (mut backlog, _) = Store::new(project).read()?;
    Ok(backlog.items.swap_remove(position(&backlog, id)?))
}

pub fn add(project: &Project, changes: &Changes) -> Result<ItemView> {
    show(project, &requests::apply_one(project, Target::New(None), changes)?.id)
}

pub fn set(project: &Project, id: &str, changes: &Changes) -> Result<ItemView> {
    Ok(ItemView::of(&requests::apply_one(project, Target::Item(id.to_owned()), changes)?))
}

/// Adds an item for each gap that has none, and returns the items of all `gaps`.
pub fn add_gaps(project: &Project, gaps: &[&Gap]) -> Result<Vec<ItemView>> {
    Store::new(project).change("nobody looks after this area", |backlog| {
        let item = |gap: &&Gap| {
            if let Some(known) = backlog.items.iter().find(|item| item.findings().contains(&gap.id.as_str())) {
                return ItemView::of(known);
            }
            let item = backlog.add_for(&gap.dead_end(), &[]);
            item.set(field::SCOPE, format!("Write its prompt. Mission: {}", gap.mission));
            item.set(field::ACCEPTANCE, format!("`planproof gaps` no longer proposes {}", gap.agent));
            ItemView::of(item)
        };
        Ok(gaps.iter().map(item).collect())
    })
}

/// Returns the item's index in `backlog.items`, or an error if there is no such item.
pub fn position(backlog: &Backlog, id: &str) -> Result<usize> {
    backlog.position(id).ok_or_else(|| no_item(id))
}

fn no_item(id: &str) -> Error {
    Error::input(Code::NoItem, format!("the backlog has no item {}", one_line(id, 60)))
        .hint("`planproof backlog list` shows the ids")
}
