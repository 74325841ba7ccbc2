//! The documents that a plan leans on.

use std::path::{Path, PathBuf};

use planproof_model::text::head;
use planproof_model::{CommitId, Document};
use planproof_project::files::{decoded, read_text};
use planproof_project::project::relative;
use planproof_project::{Code, Project, Result, home};

/// What spec-kit, `OpenSpec` and Kiro put beside the tasks.
const BESIDE: [&str; 9] = [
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
const FOLDERS: [&str; 2] = ["specs", "contracts"];
const COUNT_LIMIT: usize = 20;
/// Bytes kept of each document, and of them all.
const SIZE_LIMIT: usize = 60_000;
const TOTAL_LIMIT: usize = 200_000;

/// The set that the plan's file belongs to, and the `references` in its text. With a `commit`, as that has them.
pub fn find(project: &Project, plan: &Path, references: &[String], commit: Option<&CommitId>) -> Result<Vec<Document>> {
    let folder = plan.parent().unwrap_or(plan);
    let is_of_a_set = plan
        .file_name()
        .is_some_and(|name| ["tasks.md", "plan.md"].iter().any(|usual| name.eq_ignore_ascii_case(usual)));
    let mut files: Vec<_> = references.iter().flat_map(|path| [folder.join(path), project.root.join(path)]).collect();
    if is_of_a_set {
        files.extend(BESIDE.map(|name| folder.join(name)));
    }
    // At a project's root, such folders are the project's own.
    if is_of_a_set && folder != project.root {
        files.extend(FOLDERS.iter().flat_map(|name| below(&folder.join(name), 3)));
    }
    let (mut documents, mut seen, mut left) = (Vec::new(), vec![plan.to_owned()], TOTAL_LIMIT);
    for file in files.iter().filter_map(|file| file.canonicalize().ok()) {
        // A path or a link may lead to a file that was never meant for a model.
        let is_tracked_place = file.starts_with(&project.repo.top) && !file.starts_with(&project.repo.common_dir);
        let is_text = file.extension().is_some_and(|extension| {
            ["md", "yaml", "yml", "json", "graphql", "proto"].iter().any(|known| extension == *known)
        });
        if !(is_tracked_place || file.starts_with(folder))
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
        // It is stored with the run, and nothing is run from it.
        let text = text.map(|text| planproof_secrets::redact(head(&text, 2 * SIZE_LIMIT)).into_owned());
        let Some(text) = text.filter(|text| !text.trim().is_empty()) else { continue };
        let kept = head(&text, SIZE_LIMIT.min(left));
        left -= kept.len();
        let cut = if kept.len() < text.len() { "\n[cut here; the file has the rest]" } else { "" };
        let path = if is_tracked_place { relative(&project.root, &file) } else { file.display().to_string() };
        documents.push(Document { path, text: format!("{}{cut}", kept.trim_start_matches('\u{feff}').trim()) });
        seen.push(file);
    }
    Ok(documents)
}

fn below(folder: &Path, depth: usize) -> Vec<PathBuf> {
    let mut children = home::children(folder);
    children.sort();
    children
        .into_iter()
        .take(COUNT_LIMIT)
        .flat_map(|child| if depth > 0 && child.is_dir() { below(&child, depth - 1) } else { vec![child] })
        .collect()
}
