//! Adding and changing items as people and programs ask, many in one write.

use planproof_model::backlog::{Backlog, Item, Placing, Ratings, Status, field};
use planproof_model::text::one_line;
use planproof_project::{Code, Error, Project, Result, digest};

use super::{Changes, Store, TITLE_LIMIT, position};

#[derive(Clone, Debug)]
pub struct Request {
    pub target: Target,
    pub changes: Changes,
    /// Who asks, if it is not the user.
    pub by: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Target {
    Item(String),
    /// With a key, asking again adds no second item.
    New(Option<String>),
}

pub(super) fn answer(project: &Project, target: Target, changes: &Changes) -> Result<Item> {
    Store::new(project).change("", |backlog| perform(backlog, &Request { target, changes: changes.clone(), by: None }))
}

/// A request that is refused spoils no other. No two may be about the same item, since it has one mover.
pub fn answer_all(project: &Project, requests: &[Request]) -> Result<Vec<Result<Item>>> {
    super::watch::require_same_place(project)?;
    Store::new(project).change("", |backlog| Ok(requests.iter().map(|request| perform(backlog, request)).collect()))
}

fn perform(backlog: &mut Backlog, Request { target, changes, by }: &Request) -> Result<Item> {
    let (index, mut item, why) = match target {
        Target::Item(id) => {
            let index = position(backlog, id)?;
            (index, backlog.items[index].clone(), "its status was set")
        }
        Target::New(key) => {
            let mut item = Item { placing: Placing::ByScore, ..Item::default() };
            if let Some(key) = key {
                let [key, content] =
                    [key.clone(), content(changes)].map(|text| digest([text.as_bytes()])[..16].to_owned());
                if let Some(earlier) = added_with(backlog, &key, &content)? {
                    return Ok(earlier.clone());
                }
                item.set(field::REQUEST_KEY, format!("{key} {content}"));
            }
            (backlog.items.len(), item, "added")
        }
    };
    let (is_new, before) = (index == backlog.items.len(), item.state());
    apply(&mut item, changes)?;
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
    if is_new {
        item.ratings = Some(Ratings::of_item(&item));
        backlog.items.push(item.clone());
    } else {
        backlog.items[index] = item.clone();
    }
    Ok(item)
}

fn content(changes: &Changes) -> String {
    serde_json::json!([changes.title, changes.fields]).to_string()
}

fn added_with<'a>(backlog: &'a Backlog, key: &str, content: &str) -> Result<Option<&'a Item>> {
    let earlier =
        backlog.items.iter().find(|item| item.get(field::REQUEST_KEY).is_some_and(|own| own.starts_with(key)));
    match earlier {
        Some(item) if item.ids_in(field::REQUEST_KEY) != [key, content] => Err(Error::input(
            Code::KeyReused,
            format!("this idempotency key came with another request, which made {}", item.id),
        )
        .hint("use a new key for each ticket")),
        _ => Ok(earlier),
    }
}

fn apply(item: &mut Item, changes: &Changes) -> Result<()> {
    if let Some(title) = &changes.title {
        item.title = one_line(title, usize::MAX);
        if item.title.is_empty() || item.title.chars().count() > TITLE_LIMIT {
            return Err(Error::input(Code::Usage, format!("a title has from 1 to {TITLE_LIMIT} characters"))
                .hint("say the rest in a note"));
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
