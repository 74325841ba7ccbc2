//! Links a plan to its backlog item, and moves the item between states.

mod claim;

use std::path::{Path, PathBuf};

use planproof_markdown::frame::{RUN_KEYS, front_matter_value, with_front_matter};
use planproof_model::backlog::{Item, State, field};
use planproof_model::paths::file_name;
use planproof_project::places::RecordPaths;
use planproof_project::{Project, Result, records};

pub use self::claim::Claim;
use crate::backlog::{self, BacklogCache, Snapshot, Store};

/// A front matter `status`: the plan must be revised to use new research.
pub const RESEARCH_NEEDED: &str = "research-needed";
/// A front matter `status`: the plan was rolled back, and must be written again.
pub const ROLLED_BACK: &str = "rolled-back";

/// Returns the item for the plan at this repository path. Only a plan named `PLAN-<id>.md` can have an item.
pub fn item_of_plan(project: &Project, plan: &str) -> Result<Option<Item>> {
    let Some(id) = id_in_name(plan) else { return Ok(None) };
    if let Some(backlog) = BacklogCache::shared().current(project) {
        return Ok(item_in(project, &backlog, plan).cloned());
    }
    Ok(Store::new(project).read()?.0.items.into_iter().find(|item| owns_plan(project, item, id, plan)))
}

/// Like [`item_of_plan`], in a backlog that has been read.
pub fn item_in<'a>(project: &Project, backlog: &'a Snapshot, plan: &str) -> Option<&'a Item> {
    let id = id_in_name(plan)?;
    backlog.get(id).ok().filter(|item| owns_plan(project, item, id, plan))
}

fn id_in_name(plan: &str) -> Option<&str> {
    let id = file_name(plan).strip_prefix("PLAN-")?.strip_suffix(".md");
    id.filter(|id| is_id(id) && !plan.starts_with('/'))
}

fn owns_plan(project: &Project, item: &Item, id: &str, plan: &str) -> bool {
    item.id == id && (item.get(field::PLAN).is_none() || plan_path(project, item) == project.dir.from_repo(plan))
}

/// Returns the path of the item's plan, relative to the project's root. The file may not exist yet.
pub fn plan_path(project: &Project, item: &Item) -> String {
    let noted = item.get(field::PLAN).and_then(|path| project.dir.normalise(path.trim_matches('`')));
    noted.unwrap_or_else(|| RecordPaths(project).in_plans(&format!("PLAN-{}.md", item.id)))
}

/// Returns the URL of the issue that the item came from, directly or through the item that it was split from.
pub fn issue_url(project: &Project, item: &Item) -> Option<String> {
    let parent = item.get(field::PART_OF).and_then(|id| backlog::get(project, id).ok());
    let sources = [Some(item), parent.as_ref()].into_iter().filter_map(|item| item?.get(field::SOURCE));
    sources.into_iter().find(|source| is_issue_address(source)).map(str::to_owned)
}

/// Returns whether the item is the last part of a split request, or is not a part at all.
pub fn is_last_part(project: &Project, item: &Item) -> bool {
    let parent = item.get(field::PART_OF).and_then(|id| backlog::get(project, id).ok());
    parent.is_none_or(|parent| parent.ids_in(field::PARTS).last() == Some(&item.id.as_str()))
}

pub fn is_issue_address(text: &str) -> bool {
    pattern!(r"^https://[\w.-]+/[\w.-]+/[\w.-]+/issues/\d+$").is_match(text)
}

pub fn is_id(word: &str) -> bool {
    pattern!(r"^[A-Za-z][\w-]*-\d+$").is_match(word)
}

/// Resolves a plan argument. An item's id becomes the path of its plan, and anything else is returned unchanged.
pub fn resolve_plan_argument(project: &Project, given: &Path) -> PathBuf {
    let id = given.to_str().filter(|word| is_id(word) && !project.cwd.join(word).exists());
    let item = id.and_then(|id| backlog::get(project, id).ok());
    item.map_or_else(|| given.to_owned(), |item| project.root.join(plan_path(project, &item)))
}

/// Applies `edit` to one item, and saves the backlog.
pub fn change<T>(project: &Project, id: &str, edit: impl FnOnce(&mut Item) -> Result<T>) -> Result<T> {
    Store::new(project).change("", |all| {
        let index = backlog::position(all, id)?;
        edit(&mut all.items[index])
    })
}

/// Moves the item to the state `to`, through any states in between.
pub fn walk(project: &Project, id: &str, to: State, why: &str) -> Result<()> {
    change(project, id, |item| Ok(item.walk_to(to, why)?))
}

/// Updates the plan's ticket after an approval or rejection.
///
/// An approval moves an unbuilt ticket to tasking, or unblocks a blocked one. A rejection moves it back to planning.
pub fn record_review(project: &Project, plan: &str, approved: bool, note: &str) -> Result<()> {
    let Some(item) = item_of_plan(project, plan)? else { return Ok(()) };
    let path = project.dir.from_repo(plan);
    let status = records::read(project, &path)?.and_then(|text| front_matter_value(&text, "status"));
    if approved && status.as_deref() == Some(RESEARCH_NEEDED) {
        // The person takes the plan as it is, so it no longer waits for research.
        write_plan_status(project, &path, "planned", &[])?;
    }
    let why = format!("its plan was {}: {note}", if approved { "approved" } else { "rejected" });
    let why = why.trim_end_matches([':', ' ']);
    let unmoved = change(project, &item.id, |item| {
        if approved && (item.stage() <= State::Tasking || item.state() == State::Failed) {
            item.walk_to(State::Tasking, "its plan was approved")?;
            item.set_plan(&path);
        } else if approved {
            item.walk_to(item.stage(), "its plan was approved")?;
        } else if item.state() == State::Tasking {
            item.transition(State::Planning, why)?;
        }
        Ok(if item.moves.is_empty() { Some(item.clone()) } else { None })
    })?;
    unmoved.map_or(Ok(()), |item| Store::new(project).note(&item, why))
}

/// Applies [`with_status`] to the plan file at `path`, unless the file is missing or empty.
pub fn write_plan_status(project: &Project, path: &str, status: &str, values: &[(&str, &str)]) -> Result<()> {
    records::edit(project, path, |text| {
        Ok(if text.is_empty() { String::new() } else { with_status(text, status, values) })
    })
}

/// Sets `status` and `values` in a plan's front matter, and removes the [`RUN_KEYS`] that are not among `values`.
pub fn with_status(text: &str, status: &str, values: &[(&str, &str)]) -> String {
    let value = |key: &'static str| (key, values.iter().find(|(own, _)| *own == key).map(|(_, value)| *value));
    with_front_matter(text, &[&[("status", Some(status))][..], &RUN_KEYS.map(value)].concat())
}
