//! Finds and reads a plan's supporting documents, such as its specification and design.

use std::path::{Path, PathBuf};

use planproof_model::text::head;
use planproof_model::{CommitId, Document};
use planproof_project::files::{decoded, read_text};
use planproof_project::project::relative;
use planproof_project::{Code, Project, Result, home};

/// The files that spec-kit, `OpenSpec` and Kiro put next to the task list.
const SIBLING_FILES: [&str; 9] = [
    "requirements.md",
    "bugfix.md",
    "spec.md",
    "proposal.md",
    "design.md",
    "plan.md",
    "data-model.md",
    "research.md",
    "quickstart.md",
];
const SIBLING_FOLDERS: [&str; 2] = ["specs", "contracts"];
const COUNT_LIMIT: usize = 20;
/// The number of bytes kept of each document.
const SIZE_LIMIT: usize = 60_000;
/// The number of bytes kept of all documents together.
const TOTAL_LIMIT: usize = 200_000;

/// Reads the documents that the plan's text `references`, and the siblings of a `tasks.md` or `plan.md`.
///
/// If `commit` is given, their text comes from that commit.
pub fn find(project: &Project, plan: &Path, references: &[String], commit: Option<&CommitId>) -> Result<Vec<Document>> {
    let folder = plan.parent().unwrap_or(plan);
    let has_siblings = plan
        .file_name()
        .is_some_and(|name| ["tasks.md", "plan.md"].iter().any(|usual| name.eq_ignore_ascii_case(usual)));
    let mut files: Vec<_> = references.iter().flat_map(|path| [folder.join(path), project.root.join(path)]).collect();
    if has_siblings {
        files.extend(SIBLING_FILES.map(|name| folder.join(name)));
    }
    // At the project's root, these folders belong to the project and not to the plan.
    if has_siblings && folder != project.root {
        files.extend(SIBLING_FOLDERS.iter().flat_map(|name| list_files(&folder.join(name), 3)));
    }
    let mut documents = Vec::new();
    let mut seen = vec![plan.to_owned()];
    let mut bytes_left = TOTAL_LIMIT;
    for file in files.iter().filter_map(|file| file.canonicalize().ok()) {
        // A path or symlink can lead to a private file, which must not be sent to a model.
        let is_in_checkout = file.starts_with(&project.repo.top) && !file.starts_with(&project.repo.common_dir);
        let is_text = file.extension().is_some_and(|extension| {
            ["md", "yaml", "yml", "json", "graphql", "proto"].iter().any(|known| extension == *known)
        });
        if !(is_in_checkout || file.starts_with(folder))
            || !is_text
            || seen.contains(&file)
            || documents.len() == COUNT_LIMIT
        {
            continue;
        }
        let shown = relative(&project.cwd, &file);
        let text = match commit {
            Some(commit) => {
                let bytes = project.repo.read(commit, &relative(&project.repo.top, &file), usize::MAX)?;
                bytes.map(|bytes| decoded(&bytes, &shown, Code::Plan)).transpose()?.map(|(text, _)| text)
            }
            None if file.is_file() => Some(read_text(&file, &shown, 64 << 20, Code::Plan)?),
            None => None,
        };
        // The text is stored with the run. Redacting it is safe, since no command is taken from it.
        let text = text.map(|text| planproof_secrets::redact(head(&text, 2 * SIZE_LIMIT)).into_owned());
        let Some(text) = text.filter(|text| !text.trim().is_empty()) else { continue };
        let kept = head(&text, SIZE_LIMIT.min(bytes_left));
        bytes_left -= kept.len();
        let cut = if kept.len() < text.len() { "\n[cut here; the file has the rest]" } else { "" };
        let path = if is_in_checkout { relative(&project.root, &file) } else { file.display().to_string() };
        documents.push(Document { path, text: format!("{}{cut}", kept.trim_start_matches('\u{feff}').trim()) });
        seen.push(file);
    }
    Ok(documents)
}

/// Lists the files under `folder` in sorted order, descending at most `depth` folders.
fn list_files(folder: &Path, depth: usize) -> Vec<PathBuf> {
    let mut children = home::children(folder);
    children.sort();
    children
        .into_iter()
        .take(COUNT_LIMIT)
        .flat_map(|child| if depth > 0 && child.is_dir() { list_files(&child, depth - 1) } else { vec![child] })
        .collect()
}
