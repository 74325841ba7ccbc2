//! A plan's file in the user's checkout.

use std::path::{Path, PathBuf};

use planproof_markdown::{Problem, SIZE_LIMIT, read_plan, without_marks};
use planproof_model::Plan;
use planproof_model::run::{Ending, SliceState};

use crate::project::{read_text, relative};
use crate::{Error, History, Project, Result, digest, home, nearest, shell_word};

#[derive(Clone, Debug)]
pub struct PlanFile {
    pub file: PathBuf,
    /// Its path in the repository.
    pub path: String,
    pub text: String,
    pub plan: Plan,
    /// Each with its place and its hint.
    pub warnings: Vec<String>,
}

impl PlanFile {
    /// Reads the plan at `given`, which counts from the current folder or from the project's root.
    pub fn load(project: &Project, given: &Path) -> Result<Self> {
        let file = locate(project, given).ok_or_else(|| missing(project, given))?;
        if !file.starts_with(&project.repo.top) || file.starts_with(&project.repo.common_dir) {
            return Err(Error::input("plan", format!("{} lies outside the repository", given.display()))
                .hint("copy it into the repository, for example to docs/plans/"));
        }
        let text = read_text(&file, &relative(&project.cwd, &file), SIZE_LIMIT as u64, "plan")?;
        Self::parse(project, file, text)
    }

    pub(crate) fn parse(project: &Project, file: PathBuf, text: String) -> Result<Self> {
        let path = relative(&project.repo.top, &file);
        let shown = project.shown(&path);
        let refuse = |problem: Problem| {
            Error::input("plan", format!("{shown}:{}: {}", problem.line, problem.message)).hint(problem.hint)
        };
        let mut reading = read_plan(&text).map_err(refuse)?;
        for listed in reading.plan.slices.iter_mut().flat_map(|slice| &mut slice.files) {
            listed.path = project.dir.normalise(&listed.path).ok_or_else(|| {
                let message = format!("{} leads out of the repository, or into its git folder", listed.path);
                refuse(Problem {
                    line: listed.line,
                    message,
                    hint: "write paths from the project's root, and keep them inside the repository".into(),
                })
            })?;
        }
        // The plan's own file is written by planproof, so no agent can be asked to change it.
        let own = project.dir.from_repo(&path);
        for slice in reading.plan.slices.iter_mut().filter(|slice| slice.files.iter().any(|listed| listed.path != own))
        {
            slice.files.retain(|listed| listed.path != own);
        }
        recall_progress(project, &path, &mut reading.plan)?;
        if reading.plan.title.is_empty() {
            reading.plan.title = file.file_stem().unwrap_or_default().to_string_lossy().into_owned();
        }
        let warn = |problem: &Problem| format!("{shown}:{}: {}; {}", problem.line, problem.message, problem.hint);
        Ok(Self { warnings: reading.warnings.iter().map(warn).collect(), plan: reading.plan, file, path, text })
    }

    /// The same for any state of progress, and different after any edit.
    pub(crate) fn digest(&self) -> String {
        digest([without_marks(&self.text).as_bytes()])
    }

    pub(crate) fn done(&self) -> Vec<String> {
        self.plan.slices.iter().filter(|slice| slice.done).map(|slice| slice.id.clone()).collect()
    }

    /// The plan as an argument of a command that the user can copy.
    pub fn argument(&self, project: &Project) -> String {
        shell_word(&project.shown(&self.path))
    }
}

/// A plan that git ignores gets no marks, so the journal says which of its slices have landed.
fn recall_progress(project: &Project, path: &str, plan: &mut Plan) -> Result<()> {
    let Some(History { run, .. }) = History::of_plan(project, path)?.filter(|latest| !latest.run.origin.commits_plan)
    else {
        return Ok(());
    };
    let has_landed = matches!(run.ending, Some(Ending::Landed { .. }));
    for slice in &mut plan.slices {
        let same = run
            .slice(&slice.id)
            .filter(|state| state.slice.title == slice.title && state.slice.criteria == slice.criteria);
        // One that the user's own mark skipped follows the mark.
        let was_recalled = |state: &SliceState| state.slice.done && state.slice.text == slice.text;
        slice.done |= same.is_some_and(|state| (has_landed && state.commit.is_some()) || was_recalled(state));
    }
    Ok(())
}

pub fn locate(project: &Project, given: &Path) -> Option<PathBuf> {
    [&project.cwd, &project.root].into_iter().find_map(|folder| folder.join(given).canonicalize().ok())
}

fn missing(project: &Project, given: &Path) -> Error {
    let folder = given.parent().unwrap_or(Path::new(""));
    let siblings = home::children(&project.cwd.join(folder));
    let names = siblings.iter().filter_map(|path| path.file_name()?.to_str());
    let hint = match nearest(&given.file_name().unwrap_or_default().to_string_lossy(), names) {
        Some(name) => format!("did you mean {}?", folder.join(name).display()),
        None => "give the path of a markdown plan; `planproof demo` shows one".to_owned(),
    };
    Error::input("plan", format!("there is no plan at {}", given.display())).hint(hint)
}
