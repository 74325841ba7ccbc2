//! Reading and changing the backlog. Its file is all the state that there is.

mod store;

use planproof_model::backlog::{Backlog, Item, Placing, Ratings, State, Status, field};
use planproof_model::text::one_line;
pub use planproof_store::Move;
use serde::Serialize;

pub(crate) use self::store::Store;
use crate::scan::Gap;
use crate::{Error, ErrorKind, Project, Result};

const TITLE_LIMIT: usize = 500;

#[derive(Clone, Debug, Serialize)]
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
    /// Where one item is shown.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub history: Vec<Move>,
}

#[derive(Debug, Serialize)]
pub struct Listing {
    /// The file, as the user would type it.
    pub backlog: String,
    pub items: Vec<ItemView>,
    pub warnings: Vec<String>,
}

/// What a person may set of an item.
#[derive(Clone, Debug, Default)]
pub struct Changes {
    pub title: Option<String>,
    pub status: Option<Status>,
    /// Unlike a status, it must be one that the ticket may go to.
    pub state: Option<State>,
    /// For the ticket's history.
    pub reason: String,
    pub rank: Option<usize>,
    pub pinned: Option<bool>,
    /// An empty value takes the field out.
    pub fields: Vec<(String, String)>,
}

impl ItemView {
    fn of(item: &Item) -> Self {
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
            history: Vec::new(),
        }
    }
}

/// Best first. With no `statuses`, all items.
pub fn list(project: &Project, statuses: &[Status]) -> Result<Listing> {
    let store = Store::new(project);
    let (backlog, warnings) = store.read()?;
    let items = backlog.ranked().into_iter().filter(|item| statuses.is_empty() || statuses.contains(&item.status));
    Ok(Listing { backlog: store.shown(), items: items.map(ItemView::of).collect(), warnings })
}

/// The best item that is ready to plan, or else the best that needs scoping.
pub fn next(project: &Project) -> Result<ItemView> {
    let (backlog, _) = Store::new(project).read()?;
    let best = backlog.items.iter().filter(|item| item.status <= Status::NeedsScoping).min_by_key(|item| item.status);
    best.map(ItemView::of).ok_or_else(|| {
        Error::new(ErrorKind::NotProven, "backlog-empty", "no item is ready to plan, or needs scoping")
            .hint("`planproof triage` finds work, and `planproof backlog add TITLE` adds your own")
    })
}

pub fn show(project: &Project, id: &str) -> Result<ItemView> {
    let item = get(project, id)?;
    Ok(ItemView { history: Store::new(project).history(&item)?, ..ItemView::of(&item) })
}

pub(crate) fn get(project: &Project, id: &str) -> Result<Item> {
    let (mut backlog, _) = Store::new(project).read()?;
    Ok(backlog.items.swap_remove(position(&backlog, id)?))
}

pub fn add(project: &Project, changes: &Changes) -> Result<ItemView> {
    let id = Store::new(project).change("added", |backlog| {
        let item = backlog.add("", Status::NeedsScoping);
        apply(item, changes)?;
        item.ratings = Some(Ratings::of_item(item));
        Ok(item.id.clone())
    })?;
    show(project, &id)
}

pub fn set(project: &Project, id: &str, changes: &Changes) -> Result<ItemView> {
    let why = if changes.reason.is_empty() { "its status was set" } else { &changes.reason };
    Store::new(project).change(why, |backlog| {
        let index = position(backlog, id)?;
        if changes.status.is_some_and(Status::is_open) && backlog.items[index].id.starts_with("RETIRED-") {
            backlog.items[index].id = backlog.next_id();
        }
        apply(&mut backlog.items[index], changes)?;
        Ok(ItemView::of(&backlog.items[index]))
    })
}

/// Gives each gap an item, unless it has one. Returns the items of them all.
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

pub(crate) fn position(backlog: &Backlog, id: &str) -> Result<usize> {
    backlog.position(id).ok_or_else(|| {
        Error::input("no-item", format!("the backlog has no item {}", one_line(id, 60)))
            .hint("`planproof backlog list` shows the ids")
    })
}

fn apply(item: &mut Item, changes: &Changes) -> Result<()> {
    if let Some(title) = &changes.title {
        item.title = one_line(title, usize::MAX);
        if item.title.is_empty() || item.title.chars().count() > TITLE_LIMIT {
            return Err(Error::input("usage", format!("a title has from 1 to {TITLE_LIMIT} characters"))
                .hint("say the rest with --note"));
        }
    }
    if let Some(status) = changes.status {
        item.move_to(status);
        // From now on the status is this person's, even if triage would have given the same.
        item.unset(field::TRIAGED);
        item.unset(field::PROPOSED);
    }
    if let Some(state) = changes.state {
        item.transition(state, &changes.reason)?;
    }
    match changes.pinned {
        Some(true) => item.set(field::PINNED, "yes"),
        Some(false) => item.unset(field::PINNED),
        None => {}
    }
    item.placing = changes.rank.map_or(item.placing, Placing::At);
    for (name, value) in &changes.fields {
        if value.trim().is_empty() {
            item.unset(name);
        } else if name == field::NOTE {
            item.add_note(value);
        } else {
            item.set(name, value);
        }
    }
    Ok(())
}
