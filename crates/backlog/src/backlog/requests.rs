//! Applies requests to add or change items. A batch of requests shares one write of the backlog file.

use planproof_model::backlog::{Backlog, Item, Placement, Ratings, Status, field};
use planproof_model::text::one_line;
use planproof_project::{Code, Error, Project, Result, digest};

use super::{Changes, Store, TITLE_LIMIT, position};

#[derive(Clone, Debug)]
pub struct Request {
    pub target: Target,
    pub changes: Changes,
    /// The name of the requester, if it is not the user.
    pub by: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Target {
    Item(String),
    /// A new item, with an optional idempotency key. Repeating a request with the same key adds no second item.
    New(Option<String>),
}

pub(super) fn apply_one(project: &Project, target: Target, changes: &Changes) -> Result<Item> {
    Store::new(project)
        .change("", |backlog| apply_request(backlog, &Request { target, changes: changes.clone(), by: None }))
}

/// Applies all requests in one write, and returns a result for each. A refused request does not affect the others.
///
/// No two requests may target the same item, because a write records only one author for an item's state changes.
pub fn apply_all(project: &Project, requests: &[Request]) -> Result<Vec<Result<Item>>> {
    super::watch::ensure_path_unchanged(project)?;
    Store::new(project)
        .change("", |backlog| Ok(requests.iter().map(|request| apply_request(backlog, request)).collect()))
}

fn apply_request(backlog: &mut Backlog, Request { target, changes, by }: &Request) -> Result<Item> {
    let (index, mut item, why) = match target {
        Target::Item(id) => {
            let index = position(backlog, id)?;
            (index, backlog.items[index].clone(), "its status was set")
        }
        Target::New(key) => {
            let mut item = Item { placing: Placement::ByScore, ..Item::default() };
            if let Some(key) = key {
                let [key, content] =
                    [key.clone(), request_content(changes)].map(|text| digest([text.as_bytes()])[..16].to_owned());
                if let Some(earlier) = find_by_idempotency_key(backlog, &key, &content)? {
                    return Ok(earlier.clone());
                }
                item.set(field::REQUEST_KEY, format!("{key} {content}"));
            }
            (backlog.items.len(), item, "added")
        }
    };
    let is_new = index == backlog.items.len();
    let before = item.state();
    apply_changes(&mut item, changes)?;
    if is_new || (changes.status.is_some_and(Status::is_open) && item.id.starts_with("RETIRED-")) {
        item.id = backlog.next_id();
    }
    if is_new || item.state() != before {
        if item.moves.is_empty() {
            item.moves.push((item.state(), if changes.reason.is_empty() { why } else { &changes.reason }.to_owned()));
        }
        item.mover.clone_from(by);
        if let Some(name) = by {
            item.set(if is_new { field::ADDED_BY } else { field::MOVED_BY }, name);
        }
    }
    if !is_new && item.moves.is_empty() && item != backlog.items[index] {
        item.moves.push((before, describe_edit(changes)));
        item.mover.clone_from(by);
    }
    if is_new {
        item.ratings = Some(Ratings::of_item(&item));
        backlog.items.push(item.clone());
    } else {
        backlog.items[index] = item.clone();
    }
    Ok(item)
}

/// Names what a request changes, for the history of an item whose state stays the same.
fn describe_edit(changes: &Changes) -> String {
    let mut parts = Vec::new();
    parts.extend(changes.title.as_ref().map(|_| "its title".to_owned()));
    parts.extend(changes.status.map(|status| format!("its status, to {status}")));
    parts.extend(changes.rank.map(|rank| format!("its rank, to {rank}")));
    parts.extend(changes.pinned.map(|_| "its pin".to_owned()));
    parts.extend(changes.fields.iter().map(|(name, _)| format!("its {}", name.to_lowercase())));
    format!("changed {}", parts.join("; "))
}

/// Returns the part of a request that must be the same when its idempotency key is reused.
fn request_content(changes: &Changes) -> String {
    serde_json::json!([changes.title, changes.fields]).to_string()
}

/// Returns the item that was added with this idempotency key. Fails if that request had different content.
fn find_by_idempotency_key<'a>(backlog: &'a Backlog, key: &str, content: &str) -> Result<Option<&'a Item>> {
    let earlier =
        backlog.items.iter().find(|item| item.get(field::REQUEST_KEY).is_some_and(|own| own.starts_with(key)));
    match earlier {
        Some(item) if item.ids_in(field::REQUEST_KEY) != [key, content] => Err(Error::input(
            Code::KeyReused,
            format!("this idempotency key was used by a different request, which created {}", item.id),
        )
        .hint("use a new key for each ticket")),
        _ => Ok(earlier),
    }
}

fn apply_changes(item: &mut Item, changes: &Changes) -> Result<()> {
    if let Some(title) = &changes.title {
        item.title = one_line(title, usize::MAX);
        if item.title.is_empty() || item.title.chars().count() > TITLE_LIMIT {
            return Err(Error::input(Code::Usage, format!("a title must have from 1 to {TITLE_LIMIT} characters"))
                .hint("put the details in a note"));
        }
    }
    if let Some(status) = changes.status {
        item.move_to(status);
        // The status now counts as set by the user, even if triage would have chosen the same one.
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
    item.placing = changes.rank.map_or(item.placing, Placement::At);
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
