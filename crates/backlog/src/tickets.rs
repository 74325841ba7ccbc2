//! The link between a plan and its backlog item. Commands move the item along through this.

mod claim;

use std::path::{Path, PathBuf};

use planproof_markdown::frame::{RUN_KEYS, stamped};
use planproof_model::backlog::{Item, State, field};
use planproof_model::paths::file_name;
use planproof_project::places::Places;
use planproof_project::{Project, Result, records};

pub use self::claim::Claim;
use crate::backlog::{self, Store};

/// The values of `status` in the front matter that ask for the plan to be written again.
pub const RESEARCH_NEEDED: &str = "research-needed";
pub const ROLLED_BACK: &str = "rolled-back";

/// The item whose plan has this path in the repository. It is named `PLAN-<id>.md`.
pub fn of_plan(project: &Project, plan: &str) -> Result<Option<Item>> {
    let id = file_name(plan).strip_prefix("PLAN-").and_then(|rest| rest.strip_suffix(".md"));
    let Some(id) = id.filter(|id| is_id(id) && !plan.starts_with('/')) else { return Ok(None) };
    let is_its = |item: &Item| {
        item.id == id && (item.get(field::PLAN).is_none() || plan_of(project, item) == project.dir.from_repo(plan))
    };
    Ok(Store::new(project).read()?.0.items.into_iter().find(is_its))
}

/// Where the item's plan is, or is to be, from the project's root.
pub fn plan_of(project: &Project, item: &Item) -> String {
    let noted = item.get(field::PLAN).and_then(|path| project.dir.normalise(path.trim_matches('`')));
    noted.unwrap_or_else(|| Places(project).in_plans(&format!("PLAN-{}.md", item.id)))
}

/// The address of the issue that the item came from, itself or as a part of another.
pub fn issue_of(project: &Project, item: &Item) -> Option<String> {
    let whole = item.get(field::PART_OF).and_then(|id| backlog::get(project, id).ok());
    let sources = [Some(item), whole.as_ref()].into_iter().filter_map(|item| item?.get(field::SOURCE));
    sources.into_iter().find(|source| is_issue_address(source)).map(str::to_owned)
}

/// Whether nothing of the request comes after this item.
pub fn is_last_part(project: &Project, item: &Item) -> bool {
    let whole = item.get(field::PART_OF).and_then(|id| backlog::get(project, id).ok());
    whole.is_none_or(|whole| whole.ids_in(field::PARTS).last() == Some(&item.id.as_str()))
}

pub fn is_issue_address(text: &str) -> bool {
    pattern!(r"^https://[\w.-]+/[\w.-]+/[\w.-]+/issues/\d+$").is_match(text)
}

pub fn is_id(word: &str) -> bool {
    pattern!(r"^[A-Za-z][\w-]*-\d+$").is_match(word)
}

/// The path that a person has given, or the plan of the item whose id they have given in its place.
pub fn plan_meant(project: &Project, given: &Path) -> PathBuf {
    let id = given.to_str().filter(|word| is_id(word) && !project.cwd.join(word).exists());
    let item = id.and_then(|id| backlog::get(project, id).ok());
    item.map_or_else(|| given.to_owned(), |item| project.root.join(plan_of(project, &item)))
}

pub fn change<T>(project: &Project, id: &str, edit: impl FnOnce(&mut Item) -> Result<T>) -> Result<T> {
    Store::new(project).change("", |all| {
        let index = backlog::position(all, id)?;
        edit(&mut all.items[index])
    })
}

pub fn walk(project: &Project, id: &str, to: State, why: &str) -> Result<()> {
    change(project, id, |item| Ok(item.walk_to(to, why)?))
}

/// Moves the plan's ticket for a person's answer, if it has not been built yet, or is blocked and may go on now.
pub fn reviewed(project: &Project, plan: &str, approved: bool, note: &str) -> Result<()> {
    let Some(item) = of_plan(project, plan)? else { return Ok(()) };
    change(project, &item.id, |item| {
        if approved && (item.stage() <= State::Tasking || item.state() == State::Failed) {
            item.walk_to(State::Tasking, "its plan was approved")?;
            item.take_plan(&project.dir.from_repo(plan));
        } else if approved {
            item.walk_to(item.stage(), "its plan was approved")?;
        } else if item.state() == State::Tasking {
            item.transition(State::Planning, format!("its plan was rejected: {note}").trim_end_matches([':', ' ']))?;
        }
        Ok(())
    })
}

/// Sets the plan's `status`, and of the keys that follow a run just those that are given.
pub fn stamp(project: &Project, path: &str, status: &str, values: &[(&str, &str)]) -> Result<()> {
    records::edit(project, path, |text| {
        Ok(if text.is_empty() { String::new() } else { with_status(text, status, values) })
    })
}

pub fn with_status(text: &str, status: &str, values: &[(&str, &str)]) -> String {
    let value = |key: &'static str| (key, values.iter().find(|(own, _)| *own == key).map(|(_, value)| *value));
    stamped(text, &[&[("status", Some(status))][..], &RUN_KEYS.map(value)].concat())
}
