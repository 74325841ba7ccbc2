//! What is kept of a plan beside the journal, so that no text is lost.

use std::path::PathBuf;

use fs_err as fs;
use planproof_markdown::frame::Frame;
use planproof_project::{Code, Error, Project, Result, digest, records};

const FEEDBACK: &str = "feedback.txt";

/// The folder for a plan's earlier revisions, and for feedback that is yet to be acted on.
fn revisions(project: &Project, path: &str) -> PathBuf {
    project.state().join("plans").join(&digest([project.dir.as_str(), path].map(str::as_bytes))[..16])
}

/// Adds to the feedback that waits, and gives all of it.
pub fn keep_feedback(project: &Project, path: &str, more: &str) -> Result<String> {
    let file = revisions(project, path).join(FEEDBACK);
    let kept = std::fs::read_to_string(&file).unwrap_or_default();
    if kept.contains(more.trim()) {
        return Ok(kept);
    }
    let all = format!("{kept}\n{}", more.trim()).trim().to_owned();
    records::write_durably(&file, all.as_bytes())?;
    Ok(all)
}

pub fn has_feedback(project: &Project, path: &str) -> bool {
    revisions(project, path).join(FEEDBACK).exists()
}

pub fn drop_feedback(project: &Project, path: &str) -> Result<()> {
    Ok(planproof_git::remove(&revisions(project, path).join(FEEDBACK))?)
}

/// What the plan's present revision has changed, if the one before is on the shelf.
pub fn changes_since_last(project: &Project, path: &str, text: &str) -> Option<String> {
    let file = revisions(project, path).join(format!("revision-{}.md", Frame::of(text).revision.checked_sub(1)?));
    Some(changes(&std::fs::read_to_string(file).ok()?, text))
}

/// As a unified diff.
pub fn changes(old: &str, new: &str) -> String {
    let [before, after] = [old, new].map(|text| Frame::of(text).body + "\n");
    similar::TextDiff::from_lines(&before, &after).unified_diff().context_radius(2).to_string()
}

/// Writes the plan, unless someone has changed it since it read `old`. Either way no text is lost.
pub fn replace(project: &Project, path: &str, old: &str, new: &str) -> Result<()> {
    let shelve = |name: &str, text: &str| {
        let file = revisions(project, path).join(name);
        fs::create_dir_all(revisions(project, path))?;
        fs::write(&file, text).map(|()| file)
    };
    records::edit(project, path, |now| {
        if now != old {
            return Err(Error::input(
                Code::PlanChanged,
                format!("{} was edited while the planner worked", project.shown_from_root(path)),
            )
            .hint(format!("the planner's draft is in {}", shelve("draft.md", new)?.display())));
        }
        if !old.is_empty() {
            shelve(&format!("revision-{}.md", Frame::of(old).revision), old)?;
        }
        Ok(new.to_owned())
    })
}
