//! Loads a plan from its file, which can be inside or outside the user's checkout.

mod documents;
mod locate;
mod paths;
mod request;

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use planproof_backlog::tickets;
use planproof_markdown::{Problem, SIZE_LIMIT, Unused, read_plan, without_marks};
use planproof_model::run::{Ending, Run, SliceState};
use planproof_model::{Choices, CommitId, Encoding, Plan};
use planproof_project::files::read_encoded;
use planproof_project::{Code, Error, History, Project, Result, digest, shell_quote};

pub use self::locate::{key, locate, name};
pub use self::request::{REQUEST_LIMIT, clean_request, store_request};
use crate::pin::{Pin, Strictness};

/// A parsed plan, with its file, its text and the problems found in it.
#[derive(Clone, Debug)]
pub struct PlanFile {
    pub file: PathBuf,
    /// The path from the repository's root, or the absolute path if the file is outside the repository.
    pub path: String,
    /// The path as the user would type it.
    pub shown: String,
    pub text: String,
    pub encoding: Encoding,
    /// The plan as it is written in the file.
    pub written: Plan,
    /// The plan as it is run: `written`, with `choices` applied.
    pub plan: Plan,
    pub choices: Choices,
    /// Maps each slice's id to the paths that the slice mentions but does not list.
    pub mentions: HashMap<String, Vec<String>>,
    /// The problems that prevent a run.
    pub errors: Vec<Problem>,
    pub warnings: Vec<Problem>,
    /// The commands, paths and criteria that the reader passed over.
    pub unused: Vec<Unused>,
    /// The pin that was applied to `written`. `None` for a plan from the journal, which is stored with its pin applied.
    pub pin: Option<Pin>,
    /// The plan comes from the journal, and its file was not read.
    pub is_stored: bool,
}

impl PlanFile {
    /// Reads the plan at `given` for a run, and applies the choices of its unfinished run. Fails if it has errors.
    ///
    /// While that run has an open follow-up or sync, this returns the run's own plan. The file may be gone by then.
    pub fn load(project: &Project, given: &Path) -> Result<Self> {
        let missing = || project.cwd.join(tickets::resolve_plan_argument(project, given)).components().collect();
        let path = key(project, &find(project, given).unwrap_or_else(|_| missing()));
        let unfinished = History::of_plan(project, &path)?.map(|latest| latest.run).filter(|run| run.ending.is_none());
        match unfinished {
            Some(run) if run.open_request().is_some() => Ok(Self::of_run(project, &run)),
            _ => {
                Ok(Self::load_anew(project, given)?
                    .arranged(unfinished.map(|run| run.config.choices).unwrap_or_default()))
            }
        }
    }

    /// Reads the plan at `given` for a new run. Fails if it has errors.
    pub fn load_anew(project: &Project, given: &Path) -> Result<Self> {
        Self::read(project, given)?.runnable()?.without_run_status(project)
    }

    /// Returns the plan as the run last read it.
    pub fn of_run(project: &Project, run: &Run) -> Self {
        let (path, config) = (&run.metadata.plan, &run.config);
        Self {
            choices: config.choices.clone(),
            is_stored: true,
            ..Self::new(
                project.repo.top.join(path),
                project.shown(path),
                path.clone(),
                (config.text.clone(), config.encoding),
                config.plan.clone(),
            )
        }
    }

    fn new(file: PathBuf, shown: String, path: String, (text, encoding): (String, Encoding), plan: Plan) -> Self {
        Self {
            file,
            path,
            shown,
            text,
            encoding,
            written: plan.clone(),
            plan,
            choices: Choices::default(),
            mentions: HashMap::new(),
            errors: Vec::new(),
            warnings: Vec::new(),
            unused: Vec::new(),
            pin: None,
            is_stored: false,
        }
    }

    /// Reads the plan at `given`, which is resolved by [`find`], and its pin. The result may have `errors`.
    pub fn read(project: &Project, given: &Path) -> Result<Self> {
        let plan = Self::read_unpinned(project, given)?;
        let pin = Pin::beside(&plan.file, &plan.shown)?;
        plan.with_pin(Some(project), pin, Strictness::MustFit)
    }

    /// Reads the plan at `given` in order to rewrite it. Its pin counts only where it fits.
    pub fn read_to_revise(project: &Project, given: &Path) -> Result<Self> {
        Ok(Self::read_unpinned(project, given)?.with_fitting_part_of_pin(project))
    }

    pub(crate) fn read_unpinned(project: &Project, given: &Path) -> Result<Self> {
        let file = find(project, given)?;
        planproof_project::files::require_utf8(file.strip_prefix(&project.repo.top).unwrap_or(&file))?;
        let path = key(project, &file);
        let (text, encoding) = read_encoded(&file, &project.shown(&path), SIZE_LIMIT as u64, Code::Plan)?;
        Self::parse_unpinned(project, file, (text, encoding), None)
    }

    /// Reads a plan without a project, such as outside a git repository.
    pub fn read_without_project(cwd: &Path, given: &Path) -> Result<Self> {
        let file = locate(&[cwd], given)?;
        let shown = planproof_project::project::relative(cwd, &file);
        let content = read_encoded(&file, &shown, SIZE_LIMIT as u64, Code::Plan)?;
        let pin = Pin::beside(&file, &shown)?;
        Self::from_text(file, shown.clone(), shown, content)?.0.with_pin(None, pin, Strictness::MustFit)
    }

    /// Parses `content` as the plan in `file`.
    ///
    /// If `commit` is given, the pin and the documents are read from it. Otherwise `content` is a draft, for which the
    /// pin counts only where it fits.
    pub fn parse(
        project: &Project,
        file: PathBuf,
        content: (String, Encoding),
        commit: Option<&CommitId>,
    ) -> Result<Self> {
        let plan = Self::parse_unpinned(project, file, content, commit)?;
        let Some(commit) = commit else { return Ok(plan.with_fitting_part_of_pin(project)) };
        let pin = Pin::in_commit(project, commit, &plan.path)?;
        plan.with_pin(Some(project), pin, Strictness::MustFit)
    }

    fn with_fitting_part_of_pin(self, project: &Project) -> Self {
        let pin = Pin::beside(&self.file, &self.shown).ok().flatten();
        self.clone().with_pin(Some(project), pin, Strictness::WhereItFits).unwrap_or(self)
    }

    fn with_pin(mut self, project: Option<&Project>, pin: Option<Pin>, strictness: Strictness) -> Result<Self> {
        let Some(pin) = pin else { return Ok(self) };
        pin.apply(&mut self, strictness)?;
        self.pin = Some(pin);
        if let Some(project) = project {
            paths::settle(project, &mut self);
        }
        Ok(self.arranged(Choices::default()))
    }

    fn parse_unpinned(
        project: &Project,
        file: PathBuf,
        content: (String, Encoding),
        commit: Option<&CommitId>,
    ) -> Result<Self> {
        let path = key(project, &file);
        if file.starts_with(project.requests()) {
            let mut request = Plan::for_request(&content.0);
            let has_landed = |latest: History| matches!(latest.run.ending, Some(Ending::Landed { .. }));
            let is_done = History::of_plan(project, &path)?.is_some_and(has_landed);
            request.slices.iter_mut().for_each(|slice| slice.done = is_done);
            return Ok(Self::new(file, project.shown(&path), path, content, request));
        }
        let (mut plan, references) = Self::from_text(file, project.shown(&path), path, content)?;
        paths::settle(project, &mut plan);
        plan.written.documents = documents::find(project, &plan.file, &references, commit)?;
        if let Some(latest) = History::of_plan(project, &plan.path)?.filter(|latest| !latest.run.metadata.commits_plan)
        {
            restore_progress(&latest.run, &mut plan.written);
        }
        Ok(plan.arranged(Choices::default()))
    }

    /// Parses the text alone. Also returns the paths of the documents that it refers to.
    fn from_text(
        file: PathBuf,
        shown: String,
        path: String,
        (text, encoding): (String, Encoding),
    ) -> Result<(Self, Vec<String>)> {
        let mut reading = read_plan(&text).map_err(|problem| plan_error(&shown, &problem))?;
        reading.plan = reading.plan.with_default_titles(&locate::name(&file));
        let plan_file = Self {
            mentions: reading.mentions,
            errors: reading.errors,
            warnings: reading.warnings,
            unused: reading.unused,
            ..Self::new(file, shown, path, (text, encoding), reading.plan)
        };
        Ok((plan_file, reading.references))
    }

    /// Returns the plan, or its first error if it has any.
    pub fn runnable(self) -> Result<Self> {
        match self.errors.iter().min_by_key(|problem| problem.line) {
            Some(first) => Err(plan_error(&self.shown, first)),
            None => Ok(self),
        }
    }

    /// Resets the status in the front matter of a backlog item's plan. Runs write it, so it must not count as an edit.
    fn without_run_status(self, project: &Project) -> Result<Self> {
        if self.plan.due().next().is_none() || tickets::item_of_plan(project, &self.path)?.is_none() {
            return Ok(self);
        }
        let text = tickets::with_status(&self.text, "planned", &[]);
        let plan = Self::parse_unpinned(project, self.file, (text, self.encoding), None)?;
        // The warnings are about the lines of the file, which the status may have moved.
        Ok(Self { warnings: self.warnings, ..plan.with_pin(Some(project), self.pin, Strictness::MustFit)? })
    }

    fn arranged(self, choices: Choices) -> Self {
        if self.is_stored {
            return self;
        }
        let plan = if self.errors.is_empty() { self.written.arranged(&choices) } else { self.written.clone() };
        Self { plan, choices, ..self }
    }

    /// Validates and applies more choices. With `restart`, they replace the choices of the unfinished run.
    pub fn choose(self, mut more: Choices, restart: bool) -> Result<Self> {
        let ids: Vec<_> = self.written.slices.iter().map(|slice| slice.id.as_str()).collect();
        let is_known = |id: &&String| ids.contains(&id.as_str()) || self.plan.slice(id).is_some();
        if let Some(id) = more.wanted.iter().chain(more.joins.iter().flatten()).find(|id| !is_known(id)) {
            return Err(Error::input(Code::Usage, format!("the plan has no slice {id}"))
                .hint(format!("its slices are {}", ids.join(", "))));
        }
        if more.joins.iter().any(|group| group.len() < 2) {
            return Err(Error::input(Code::Usage, "a join needs at least two slices")
                .hint("name the first and the last, as in --join 3,5"));
        }
        more.wanted.retain(|id| self.written.slice(id).is_some_and(|slice| slice.optional));
        let choices = if restart { more } else { self.choices.clone().and(more) };
        Ok(self.arranged(choices))
    }

    /// Returns whether the file is outside the repository.
    pub fn is_outside_repository(&self) -> bool {
        self.path.starts_with('/')
    }

    /// Returns a hash of the text without its progress marks, and of the pin. Any other edit to either changes it.
    pub fn digest(&self) -> String {
        let text = without_marks(&self.text);
        let pin = &self.written.pin;
        if pin.is_empty() { digest([text.as_bytes()]) } else { digest([text.as_bytes(), pin.as_bytes()]) }
    }

    /// Returns whether the run follows this very text and pin.
    pub fn is_followed_by(&self, run: &Run) -> bool {
        run.config.has_version(&self.text, &self.plan)
    }

    /// Returns whether both have the same text and pin.
    pub fn is_same_version(&self, other: &Self) -> bool {
        self.text == other.text && self.plan.pin == other.plan.pin
    }

    /// Returns the ids of the slices that are done.
    pub fn done(&self) -> Vec<String> {
        self.written.slices.iter().filter(|slice| slice.done).map(|slice| slice.id.clone()).collect()
    }

    /// Returns the plan's path, quoted for a shell command that the user can copy.
    pub fn argument(&self) -> String {
        shell_quote(&self.shown)
    }

    /// Formats a problem as one line, with its location and hint.
    pub fn describe(&self, problem: &Problem) -> String {
        format!("{}:{}: {}; {}", self.shown, problem.line, problem.message, problem.hint)
    }
}

/// Finds the plan's file.
///
/// `given` is a path from the current folder or the project's root, or the id of a backlog item or of a plan's latest run.
pub fn find(project: &Project, given: &Path) -> Result<PathBuf> {
    if given.extension().is_none()
        && let Some(History { run, .. }) = History::load(project, &given.to_string_lossy())?
        && project.journal.latest_run_of(&run.metadata.plan)?.as_ref() == Some(&run.metadata.id)
    {
        return Ok(project.repo.top.join(run.metadata.plan));
    }
    let resolved = tickets::resolve_plan_argument(project, given);
    if resolved != given && !resolved.exists() {
        let id = given.display();
        return Err(Error::input(Code::Plan, format!("{id} has no plan yet"))
            .hint(format!("create one: planproof plan new {id}")));
    }
    locate(&[&project.cwd, &project.root], &resolved)
}

fn plan_error(shown: &str, problem: &Problem) -> Error {
    Error::input(Code::Plan, format!("{shown}:{}: {}", problem.line, problem.message)).hint(&problem.hint)
}

/// Marks slices as done according to the plan's latest run. This is for an uncommitted plan, which gets no done marks.
fn restore_progress(run: &Run, plan: &mut Plan) {
    let has_landed = matches!(run.ending, Some(Ending::Landed { .. }));
    let is_finished = |state: &&SliceState| (has_landed && state.commit.is_some()) || state.slice.done;
    let old_plan = read_plan(&run.config.text).map(|reading| reading.plan).unwrap_or_default();
    let old_plan = old_plan.with_default_titles(&run.config.plan.title);
    let mut done = Vec::new();
    for state in run.slices.iter().filter(is_finished) {
        for (old, new) in state.slice.written_ids().iter().filter_map(|id| old_plan.slice(id).zip(plan.slice(id))) {
            // A slice that the user marked as done follows the mark in the file. Any other skipped slice stays done
            // only while its text is unchanged.
            let is_same = if state.slice.done { old.text == new.text && !old.done } else { new.is_proven_by(old) };
            if is_same {
                done.push(new.id.clone());
            }
        }
    }
    for slice in &mut plan.slices {
        slice.done |= done.contains(&slice.id);
    }
}
