//! Groups TODOs into one item per folder when there are many, so that they do not swamp the backlog.

use std::collections::{BTreeMap, HashSet};

use super::{Action, Decision};
use crate::backlog::{Item, field};
use crate::dead_end::{DeadEnd, DeadEndKind};
use crate::paths::folder;
use crate::text::{abbreviated_list, code_span, count};

/// Up to this many TODOs get an item each.
const MAX_UNGROUPED: usize = 20;

/// The result of [`grouped`].
pub struct Grouped {
    /// The dead ends, with each group of TODOs replaced by a single dead end.
    pub dead_ends: Vec<DeadEnd>,
    /// The group id of each folder that has a TODO without an item of its own.
    pub group_ids: Vec<String>,
}

/// Groups the TODOs that are not `tracked` by folder, if there are many or the folder's group already has an item.
pub fn grouped(found: &[DeadEnd], tracked: &HashSet<String>) -> Grouped {
    let (todos, mut all): (Vec<_>, Vec<_>) = found.iter().cloned().partition(|one| one.kind == DeadEndKind::Todo);
    let are_many = todos.len() > MAX_UNGROUPED;
    let mut folders: BTreeMap<String, Vec<DeadEnd>> = BTreeMap::new();
    for todo in todos {
        folders.entry(group_folder(&todo)).or_default().push(todo);
    }
    let mut ids = Vec::new();
    for (path, todos) in folders {
        let subject = subject(&path);
        let (known, new): (Vec<_>, Vec<_>) = todos.into_iter().partition(|todo| tracked.contains(&todo.id));
        all.extend(known);
        let is_tracked = tracked.contains(&DeadEndKind::Todo.id(&subject));
        if !new.is_empty() {
            ids.push(DeadEndKind::Todo.id(&subject));
        }
        let should_group = is_tracked || (are_many && new.len() > 1);
        match new.first().and_then(|first| first.evidence.first()) {
            Some(place) if should_group => {
                let title = format!("Work through the {} in {}", count(new.len(), "TODO"), code_span(&path));
                let evidence = new.iter().filter_map(|todo| todo.evidence.first().cloned()).collect();
                let cleanup = new.iter().map(|todo| todo.id.clone()).collect();
                all.push(DeadEnd {
                    evidence,
                    cleanup,
                    ..DeadEnd::new(DeadEndKind::Todo, &subject, title, place.clone())
                });
            }
            _ => all.extend(new),
        }
    }
    Grouped { dead_ends: all, group_ids: ids }
}

/// Parses the number of TODOs from a group's title. Returns `None` if a person has reworded the title.
pub fn count_in_title(title: &str) -> Option<usize> {
    title.strip_prefix("Work through the ")?.split(' ').next()?.parse().ok()
}

/// Updates the title and source of a group's open item if the number of TODOs has changed.
pub fn recount(item: &mut Item, group: &DeadEnd) -> Option<Decision> {
    let before = count_in_title(&item.title)?;
    let now = count_in_title(&group.title)?;
    if before == now || !item.status.is_open() {
        return None;
    }
    item.title.clone_from(&group.title);
    let places: Vec<_> = group.evidence.iter().map(|place| code_span(&place.to_string())).collect();
    item.set(field::SOURCE, abbreviated_list(&places));
    Some(item.decision(Action::Merged, format!("it had {before}")))
}

/// Returns the subject of a folder's group. It is hashed into the group's id, so it must not change.
fn subject(part: &str) -> String {
    format!("all in {part}")
}

/// Returns the folder to group a TODO under: at most two levels deep, where a repository's components usually are.
fn group_folder(todo: &DeadEnd) -> String {
    let path = todo.evidence.first().map(|place| folder(&place.path)).unwrap_or_default();
    let part = path.split('/').take(2).collect::<Vec<_>>().join("/");
    format!("{}/", if part.is_empty() { "." } else { &part })
}
