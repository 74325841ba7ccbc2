//! Finds the changes that a slice orders in its prose, and does not list.

use planproof_model::files::{dependency_files, extension, is_lock_file};
use planproof_model::paths::{Pattern, file_name};
use planproof_model::{Change, FileAction, Slice};

use crate::orders::{Verb, sentences};

/// The files and folders that a slice orders to delete or move.
pub struct Deletions(Vec<Pattern>);

impl Deletions {
    pub fn of(slice: &Slice) -> Self {
        let mut names = Vec::new();
        for order in sentences(&slice.prose()).into_iter().flat_map(|sentence| sentence.orders) {
            if matches!(order.verb, Verb::Remove | Verb::Move) {
                names.extend(order.objects);
            }
        }
        // A bare word is more often a function than a folder.
        let paths = names
            .iter()
            .map(|name| name.trim_start_matches("./"))
            .filter(|name| name.contains(['/', '.']) && name.contains(char::is_alphanumeric));
        Self(paths.map(Pattern::new).collect())
    }

    pub fn cover(&self, path: &str) -> bool {
        self.0.iter().any(|pattern| pattern.matches(path) || pattern.names(file_name(path)))
    }
}

/// Returns the changes that the slice's prose orders. `files` are the project's files.
///
/// `is_open` means that no file list limits the slice. Then every file that the prose names counts as changed, except
/// those that it asks to read or to keep.
pub fn changes(slice: &Slice, is_open: bool, files: &[String]) -> Vec<Change> {
    let deletions = Deletions::of(slice);
    let deleted = files.iter().filter(|path| deletions.cover(path));
    let mut changes: Vec<_> = deleted.map(|path| Change::new(FileAction::Delete, path)).collect();
    if !is_open {
        return changes;
    }
    for name in
        sentences(&slice.prose()).iter().filter(|sentence| !sentence.is_protective).flat_map(|sentence| &sentence.names)
    {
        let name = name.trim_start_matches("./");
        let mut existing = files
            .iter()
            .filter(|path| path.strip_suffix(name).is_some_and(|start| start.is_empty() || start.ends_with('/')));
        match (existing.next(), existing.next()) {
            _ if files.iter().any(|path| path == name) => changes.push(Change::new(FileAction::Modify, name)),
            (Some(only), None) => changes.push(Change::new(FileAction::Modify, only)),
            (None, _) if is_new_file(name, files) => changes.push(Change::new(FileAction::Create, name)),
            _ => {}
        }
    }
    if slice.orders_a_dependency() {
        let is_manifest =
            |path: &&String| !is_lock_file(path) && dependency_files().any(|name| Pattern::new(name).matches(path));
        changes.extend(files.iter().filter(is_manifest).map(|path| Change::new(FileAction::Modify, path)));
    }
    changes
}

/// Tells a file's name from an expression such as `user.name` by its folder, or by an extension that the project uses.
fn is_new_file(name: &str, files: &[String]) -> bool {
    let is_plain = name.chars().all(|c| c.is_alphanumeric() || "._-/".contains(c)) && !name.starts_with(['/', '.']);
    let ending = extension(name);
    is_plain && !ending.is_empty() && (name.contains('/') || files.iter().any(|path| extension(path) == ending))
}
