//! Many TODOs become one item for each folder, or they would bury the rest of the backlog.

use std::collections::{BTreeMap, HashSet};

use super::{Action, Decision};
use crate::backlog::{Item, field};
use crate::dead_end::{DeadEnd, Kind};
use crate::paths::folder;
use crate::text::{code_span, count, some_of};

/// Up to this many get an item each.
const FEW: usize = 20;

/// The dead ends with new TODOs in groups where there are many, and the id of each group that has any TODO left.
pub fn grouped(found: &[DeadEnd], tracked: &HashSet<String>) -> (Vec<DeadEnd>, Vec<String>) {
    let (todos, mut all): (Vec<_>, Vec<_>) = found.iter().cloned().partition(|one| one.kind == Kind::Todo);
    let are_many = todos.len() > FEW;
    let mut folders: BTreeMap<String, Vec<DeadEnd>> = BTreeMap::new();
    for todo in todos {
        folders.entry(part(&todo)).or_default().push(todo);
    }
    let mut ids = Vec::new();
    for (path, todos) in folders {
        let subject = subject(&path);
        let (known, new): (Vec<_>, Vec<_>) = todos.into_iter().partition(|todo| tracked.contains(&todo.id));
        all.extend(known);
        let is_tracked = tracked.contains(&Kind::Todo.id(&subject));
        ids.extend((!new.is_empty()).then(|| Kind::Todo.id(&subject)));
        match new.first().and_then(|first| first.evidence.first()).filter(|_| is_tracked || (are_many && new.len() > 1))
        {
            Some(place) => {
                let title = format!("Work through the {} in {}", count(new.len(), "TODO"), code_span(&path));
                let evidence = new.iter().filter_map(|todo| todo.evidence.first().cloned()).collect();
                let cleanup = new.iter().map(|todo| todo.id.clone()).collect();
                all.push(DeadEnd { evidence, cleanup, ..DeadEnd::new(Kind::Todo, &subject, title, place.clone()) });
            }
            None => all.extend(new),
        }
    }
    (all, ids)
}

/// The number in a group's title, unless a person has changed that.
pub fn count_in(title: &str) -> Option<usize> {
    title.strip_prefix("Work through the ")?.split(' ').next()?.parse().ok()
}

/// Keeps a group's item true to the TODOs that there are now.
pub fn recount(item: &mut Item, group: &DeadEnd) -> Option<Decision> {
    let (before, now) = (count_in(&item.title)?, count_in(&group.title)?);
    (before != now && item.status.is_open()).then(|| {
        item.title.clone_from(&group.title);
        item.set(
            field::SOURCE,
            some_of(&group.evidence.iter().map(|place| code_span(&place.to_string())).collect::<Vec<_>>()),
        );
        item.decided(Action::Merged, format!("it had {before}"))
    })
}

fn subject(part: &str) -> String {
    format!("all in {part}")
}

/// Two levels down is where a repository's parts usually lie.
fn part(todo: &DeadEnd) -> String {
    let path = todo.evidence.first().map(|place| folder(&place.path)).unwrap_or_default();
    let part = path.split('/').take(2).collect::<Vec<_>>().join("/");
    format!("{}/", if part.is_empty() { "." } else { &part })
}
