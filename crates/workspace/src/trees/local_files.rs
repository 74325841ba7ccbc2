//! What a tree needs besides the commit's files: the ignored files that `copy` lists, and the checkout's sibling folders.

use std::os::unix::fs::symlink;
use std::path::Path;

use fs_err as fs;
use planproof_git::remove;
use planproof_model::paths::{Pattern, from_bytes, on_disk};
use planproof_project::{Code, Error, Project, Result, home};

use super::Lease;
use super::leftovers::is_cache;

/// With more entries than this beside the checkout, as in `/tmp`, none is linked.
const NEIGHBOUR_LIMIT: usize = 1000;
/// The limits of [`small_ignored_files`], for each ignored file or folder and for their number.
const SMALL_BYTES: u64 = 1 << 20;
const SMALL_COUNT: usize = 200;

impl Lease<'_> {
    /// Copies a file or folder of the user's to a repository path in the tree. A link stays a link.
    pub fn copy_in(&self, source: &Path, path: &str) -> Result<()> {
        if source.is_symlink() {
            let target = fs::read_link(source)?;
            let real = source.canonicalize().unwrap_or_default();
            // A link into the checkout must lead into the tree. Any other keeps its destination.
            let target = match self.in_tree(&real) {
                Some(_) if target.is_relative() => target,
                Some(counterpart) => counterpart,
                None if real.as_os_str().is_empty() => target,
                None => real,
            };
            let link = self.tree.place(path, b"")?;
            remove(&link)?;
            symlink(target, link)?;
        } else if source.is_dir() {
            for child in home::children(source) {
                self.copy_in(&child, &child_path(path, &child))?;
            }
        } else if source.is_file() {
            fs::copy(source, self.tree.place(path, b"")?)?;
        }
        Ok(())
    }

    /// Links each folder beside the checkout beside this tree too, so that a path such as `../lib` works in both.
    pub(super) fn link_neighbours(&self) -> Result<()> {
        let top = &self.project.repo.top;
        let (Some(parent), Some(tree_parent)) = (top.parent(), self.tree.root.parent()) else { return Ok(()) };
        for link in home::children(tree_parent).iter().filter(|path| path.is_symlink()) {
            remove(link)?;
        }
        let neighbours = home::children(parent);
        if neighbours.len() > NEIGHBOUR_LIMIT {
            return Ok(());
        }
        for neighbour in neighbours.iter().filter(|path| *path != top && path.is_dir()) {
            let name = neighbour.file_name().unwrap_or_default();
            // Tools look for these in every parent folder, and a clone would not have them.
            let is_searched = name.as_encoded_bytes().starts_with(b".") || name == "node_modules";
            if !is_searched && !tree_parent.join(name).exists() {
                // A neighbour may itself be a link into the checkout.
                symlink(self.in_tree(neighbour).as_ref().unwrap_or(neighbour), tree_parent.join(name))?;
            }
        }
        Ok(())
    }
}

/// Returns the checkout's ignored files and folders, without trailing slashes.
fn ignored_paths(project: &Project) -> Result<Vec<String>> {
    Ok(project.repo.ignored_paths()?.iter().map(|path| path.trim_end_matches('/').to_owned()).collect())
}

fn child_path(folder: &str, child: &Path) -> String {
    format!("{folder}/{}", from_bytes(child.file_name().unwrap_or_default().as_encoded_bytes()))
}

/// Returns the repository paths that `copy` names. A pattern gives the ignored files and folders that it matches.
///
/// Git must ignore each path, or the copy would replace a file of the commit.
pub fn copies(project: &Project) -> Result<Vec<String>> {
    let mut paths = Vec::new();
    for entry in &project.config.copy {
        let refuse = |why: &str| Error::input(Code::Config, format!("planproof.toml: copy names {entry}, which {why}"));
        let path = project.dir.to_repo(entry).filter(|path| !path.is_empty()).ok_or_else(|| {
            refuse("is not inside the repository").hint("write its path relative to the project's root")
        })?;
        let exists = project.repo.top.join(&path).exists();
        if exists && !project.repo.ignores(&path)? {
            return Err(
                refuse("git does not ignore").hint("commit it and remove it from `copy`, or add it to .gitignore")
            );
        }
        if exists || !path.contains(['*', '?', '{']) {
            paths.push(path);
            continue;
        }
        let pattern = Pattern::new(&path);
        let mut queue = ignored_paths(project)?;
        while let Some(ignored) = queue.pop() {
            let source = project.repo.top.join(on_disk(&ignored));
            // A dependency's own `.env` is not what `**/.env` means.
            let may_hold_match = path.starts_with(&format!("{ignored}/")) || (path.contains('/') && !is_cache(&source));
            if pattern.matches(&ignored) {
                paths.push(ignored);
            } else if may_hold_match && !source.is_symlink() {
                queue.extend(home::children(&source).iter().map(|child| child_path(&ignored, child)));
            }
        }
    }
    paths.sort();
    paths.dedup();
    Ok(paths)
}

/// Returns the repository paths of the checkout's small ignored files and folders, without those of tools.
pub fn small_ignored_files(project: &Project) -> Result<Vec<String>> {
    let mut paths = ignored_paths(project)?;
    paths.retain(|path| {
        let source = project.repo.top.join(on_disk(path));
        !is_cache(&source) && !source.join(".git").exists() && home::size(&source) <= SMALL_BYTES
    });
    paths.sort_by_key(|path| path.matches('/').count());
    paths.truncate(SMALL_COUNT);
    Ok(paths)
}
