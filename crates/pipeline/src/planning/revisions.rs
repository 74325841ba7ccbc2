//! Stores a plan's earlier revisions and pending feedback beside the journal, so that no text is lost.

use std::path::PathBuf;

use fs_err as fs;
use planproof_markdown::frame::Frame;
use planproof_project::{Code, Error, Project, Result, digest, records};

const FEEDBACK: &str = "feedback.txt";

/// Returns the folder for a plan's earlier revisions and pending feedback.
pub fn revisions_folder(project: &Project, path: &str) -> PathBuf {
    project.state().join("plans").join(&digest([project.dir.as_str(), path].map(str::as_bytes))[..16])
}

/// Appends `more` to the pending feedback unless it is already there, and returns all pending feedback.
pub fn append_feedback(project: &Project, path: &str, more: &str) -> Result<String> {
    let file = revisions_folder(project, path).join(FEEDBACK);
    let kept = std::fs::read_to_string(&file).unwrap_or_default();
    if more.trim().is_empty() || format!("\n{kept}\n").contains(&format!("\n{}\n", more.trim())) {
        return Ok(kept);
    }
    let all = format!("{kept}\n{}", more.trim()).trim().to_owned();
    records::write_durably(&file, all.as_bytes())?;
    Ok(all)
}

/// Returns the feedback that no revision has acted on yet.
pub fn pending_feedback(project: &Project, path: &str) -> Option<String> {
    std::fs::read_to_string(revisions_folder(project, path).join(FEEDBACK)).ok()
}

pub fn has_feedback(project: &Project, path: &str) -> bool {
    revisions_folder(project, path).join(FEEDBACK).exists()
}

pub fn clear_feedback(project: &Project, path: &str) -> Result<()> {
    Ok(planproof_git::remove(&revisions_folder(project, path).join(FEEDBACK))?)
}

/// Returns the diff from the plan's previous revision, if that revision was saved.
pub fn diff_from_previous(project: &Project, path: &str, text: &str) -> Option<String> {
    let file =
        revisions_folder(project, path).join(format!("revision-{}.md", Frame::of(text).revision.checked_sub(1)?));
    Some(unified_diff(&std::fs::read_to_string(file).ok()?, text))
}

/// Returns a unified diff of the two plans' bodies.
pub fn unified_diff(old: &str, new: &str) -> String {
    let [before, after] = [old, new].map(|text| Frame::of(text).body + "\n");
    similar::TextDiff::from_lines(&before, &after).unified_diff().context_radius(2).to_string()
}

/// Replaces the plan's text with `new`, and saves `old` as an earlier revision.
///
/// If the file no longer holds `old`, fails and saves `new` as a draft instead.
pub fn replace(project: &Project, path: &str, old: &str, new: &str) -> Result<()> {
    let save_copy = |name: &str, text: &str| {
        let file = revisions_folder(project, path).join(name);
        fs::create_dir_all(revisions_folder(project, path))?;
        fs::write(&file, text).map(|()| file)
    };
    records::edit(project, path, |current| {
        if current != old {
            return Err(Error::input(
                Code::PlanChanged,
                format!("{} was edited while the planner worked", project.shown_from_root(path)),
            )
            .hint(format!("the planner's draft is in {}", save_copy("draft.md", new)?.display())));
        }
        if !old.is_empty() {
            save_copy(&format!("revision-{}.md", Frame::of(old).revision), old)?;
        }
        Ok(new.to_owned())
    })
}
