//! A plan's file: in the user's checkout, or anywhere else.

mod documents;
mod locate;
mod paths;

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use planproof_backlog::tickets;
use planproof_markdown::{Problem, SIZE_LIMIT, read_plan, without_marks};
use planproof_model::run::{Ending, Run, SliceState};
use planproof_model::{Choices, CommitId, Encoding, Plan};
use planproof_project::files::read_encoded;
use planproof_project::{Code, Error, History, Project, Result, digest, shell_word};

pub use self::locate::{key, locate, name};

#[derive(Clone, Debug)]
pub struct PlanFile {
    pub file: PathBuf,
    /// Its path in the repository, or its absolute path if it lies outside.
    pub path: String,
    /// As the user would type it.
    pub shown: String,
    pub text: String,
    pub encoding: Encoding,
    pub written: Plan,
    /// As it is run: `written`, arranged by `choices`.
    pub plan: Plan,
    pub choices: Choices,
    /// For each slice's id, the paths that it speaks of without listing them.
    pub mentions: HashMap<String, Vec<String>>,
    /// What keeps it from being run.
    pub errors: Vec<Problem>,
    pub warnings: Vec<Problem>,
}

impl PlanFile {
    /// Reads the plan at `given` for a run, with the choices of its unfinished one.
    pub fn load(project: &Project, given: &Path) -> Result<Self> {
        let plan = Self::read(project, given)?.runnable()?.unstamped(project)?;
        let unfinished = History::of_plan(project, &plan.path)?.filter(|latest| latest.run.ending.is_none());
        Ok(plan.arranged(unfinished.map(|latest| latest.run.config.choices).unwrap_or_default()))
    }

    /// Reads the plan at `given`, which counts from the current folder or from the project's root, errors and all.
    pub fn read(project: &Project, given: &Path) -> Result<Self> {
        let file = find(project, given)?;
        planproof_project::files::require_utf8(file.strip_prefix(&project.repo.top).unwrap_or(&file))?;
        let path = key(project, &file);
        let (text, encoding) = read_encoded(&file, &project.shown(&path), SIZE_LIMIT as u64, Code::Plan)?;
        Self::parse(project, file, (text, encoding), None)
    }

    /// Reads a plan where there is no project.
    pub fn read_alone(cwd: &Path, given: &Path) -> Result<Self> {
        let file = locate(&[cwd], given)?;
        let shown = planproof_project::project::relative(cwd, &file);
        let content = read_encoded(&file, &shown, SIZE_LIMIT as u64, Code::Plan)?;
        Ok(Self::of_text(file, shown.clone(), shown, content)?.0)
    }

    /// With a `commit`, the documents that the plan leans on are read from there.
    pub fn parse(
        project: &Project,
        file: PathBuf,
        content: (String, Encoding),
        commit: Option<&CommitId>,
    ) -> Result<Self> {
        let path = key(project, &file);
        let (mut plan, references) = Self::of_text(file, project.shown(&path), path, content)?;
        paths::settle(project, &mut plan);
        plan.written.documents = documents::find(project, &plan.file, &references, commit)?;
        if let Some(latest) = History::of_plan(project, &plan.path)?.filter(|latest| !latest.run.metadata.commits_plan)
        {
            recall_progress(&latest.run, &mut plan.written);
        }
        Ok(plan.arranged(Choices::default()))
    }

    fn of_text(
        file: PathBuf,
        shown: String,
        path: String,
        (text, encoding): (String, Encoding),
    ) -> Result<(Self, Vec<String>)> {
        let mut reading = read_plan(&text).map_err(|problem| refusal(&shown, &problem))?;
        reading.plan = reading.plan.with_default_titles(&locate::name(&file));
        let (plan, written, choices) = (reading.plan.clone(), reading.plan, Choices::default());
        let (mentions, errors, warnings) = (reading.mentions, reading.errors, reading.warnings);
        Ok((
            Self { file, path, shown, text, encoding, written, plan, choices, mentions, errors, warnings },
            reading.references,
        ))
    }

    /// The plan, unless it has errors.
    pub fn runnable(self) -> Result<Self> {
        match self.errors.iter().min_by_key(|problem| problem.line) {
            Some(first) => Err(refusal(&self.shown, first)),
            None => Ok(self),
        }
    }

    /// A backlog item's plan without what its runs have noted in the front matter, since that is no edit.
    fn unstamped(self, project: &Project) -> Result<Self> {
        if self.plan.due().next().is_none() || tickets::item_of_plan(project, &self.path)?.is_none() {
            return Ok(self);
        }
        let text = tickets::with_status(&self.text, "planned", &[]);
        let mut plan = Self::parse(project, self.file, (text, self.encoding), None)?;
        for warning in &mut plan.warnings {
            warning.line = (warning.line + self.text.lines().count()).saturating_sub(plan.text.lines().count());
        }
        Ok(plan)
    }

    fn arranged(self, choices: Choices) -> Self {
        let plan = if self.errors.is_empty() { self.written.arranged(&choices) } else { self.written.clone() };
        Self { plan, choices, ..self }
    }

    /// The plan with further choices. With `afresh`, those of its unfinished run are dropped.
    pub fn choose(self, mut more: Choices, afresh: bool) -> Result<Self> {
        let ids: Vec<_> = self.written.slices.iter().map(|slice| slice.id.as_str()).collect();
        let is_known = |id: &&String| ids.contains(&id.as_str()) || self.plan.slice(id).is_some();
        if let Some(id) = more.wanted.iter().chain(more.joins.iter().flatten()).find(|id| !is_known(id)) {
            return Err(Error::input(Code::Usage, format!("the plan has no slice {id}"))
                .hint(format!("its slices are {}", ids.join(", "))));
        }
        if more.joins.iter().any(|group| group.len() < 2) {
            return Err(Error::input(Code::Usage, "it takes two slices to join")
                .hint("name the first and the last, as in --join 3,5"));
        }
        more.wanted.retain(|id| self.written.slice(id).is_some_and(|slice| slice.optional));
        let choices = if afresh { more } else { self.choices.clone().and(more) };
        Ok(self.arranged(choices))
    }

    pub fn lies_outside(&self) -> bool {
        self.path.starts_with('/')
    }

    /// The same for any state of progress, and different after any edit.
    pub fn digest(&self) -> String {
        digest([without_marks(&self.text).as_bytes()])
    }

    pub fn done(&self) -> Vec<String> {
        self.written.slices.iter().filter(|slice| slice.done).map(|slice| slice.id.clone()).collect()
    }

    /// The plan as an argument of a command that the user can copy.
    pub fn argument(&self) -> String {
        shell_word(&self.shown)
    }

    /// A problem on one line, with its place and its hint.
    pub fn describe(&self, problem: &Problem) -> String {
        format!("{}:{}: {}; {}", self.shown, problem.line, problem.message, problem.hint)
    }
}

/// The plan at `given`, which counts from the current folder or from the project's root, or is an item's id.
pub fn find(project: &Project, given: &Path) -> Result<PathBuf> {
    let meant = tickets::resolve_plan_argument(project, given);
    if meant != given && !meant.exists() {
        let id = given.display();
        return Err(Error::input(Code::Plan, format!("{id} has no plan yet"))
            .hint(format!("have one written: planproof plan new {id}")));
    }
    locate(&[&project.cwd, &project.root], &meant)
}

fn refusal(shown: &str, problem: &Problem) -> Error {
    Error::input(Code::Plan, format!("{shown}:{}: {}", problem.line, problem.message)).hint(&problem.hint)
}

/// A plan that is not committed gets no marks, so its latest run says which of its slices have landed.
fn recall_progress(run: &Run, plan: &mut Plan) {
    let has_landed = matches!(run.ending, Some(Ending::Landed { .. }));
    // One that the user's own mark skipped follows the mark, which is why the texts must agree.
    let is_finished = |state: &&SliceState| (has_landed && state.commit.is_some()) || state.slice.done;
    let then = read_plan(&run.config.text).map(|reading| reading.plan).unwrap_or_default();
    let then = then.with_default_titles(&run.config.plan.title);
    let mut done = Vec::new();
    for state in run.slices.iter().filter(is_finished) {
        for (old, new) in state.slice.written_ids().iter().filter_map(|id| then.slice(id).zip(plan.slice(id))) {
            let is_same = if state.slice.done { old.text == new.text && !old.done } else { new.is_proven_by(old) };
            done.extend(is_same.then(|| new.id.clone()));
        }
    }
    for slice in &mut plan.slices {
        slice.done |= done.contains(&slice.id);
    }
}
