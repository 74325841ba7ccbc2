//! Performs a run's actions. Each action is safe to perform again after a crash.

pub(crate) mod assignment;
mod audit;
mod baseline;
mod build;
mod call;
mod commands;
mod commit;
mod expected_failures;
mod independent;
mod inspect;
mod interactive;
mod merge;
mod mutate;
mod old_code;
mod old_tests;
mod red_baseline;
mod services;

use std::path::PathBuf;
use std::sync::OnceLock;

use planproof_calls::Roles;
use planproof_calls::prompts::Prompts;
use planproof_exec::Cancel;
use planproof_gates::Candidate;
use planproof_gates::commands::failure_finding;
use planproof_gates::intact::Permissions;
use planproof_git::{Ref, Scratch};
use planproof_model::run::{Action, Inspection, InvalidTransition, Outcome, Run, SliceState, Task};
use planproof_model::{CheckRun, CommitId, Finding, ObjectId, Slice, Subject};
use planproof_plan::marks::Marks;
use planproof_project::history::run_ref_prefix;
use planproof_project::{Code, Invocation, Observer, Project, Result};
use planproof_workspace::trees::{Contents, Destination, Lease, Shell, TreeKind};

use self::call::RESPONSE_FILE;
use crate::proof_tree::ProofTree;

/// The state that all actions of a session share. Several threads may use it at once.
pub struct Performer<'a> {
    project: &'a Project,
    cancel: &'a Cancel,
    roles: &'a Roles,
    prompts: &'a Prompts,
    /// The user's refs that scratch repositories get, read on first use.
    refs: OnceLock<Vec<Ref<ObjectId>>>,
    /// Whether the latest commits have conventional subjects.
    is_conventional: OnceLock<bool>,

    /// Continue even if a test suite is already broken on the base commit.
    pub accepts_broken_checks: bool,
    /// Whether to run the user's commit hooks. False for `verify`, whose commits already exist.
    pub runs_hooks: bool,
}

/// One action, with everything that is needed to perform it.
pub struct ActionContext<'a> {
    pub performer: &'a Performer<'a>,
    pub project: &'a Project,
    pub observer: &'a dyn Observer,
    /// A job tree if the action calls an agent, and otherwise the proof tree.
    pub lease: &'a Lease<'a>,
    pub run: &'a Run,
    pub action: &'a Action,
    /// Whether an earlier session may have begun the action, and left edits or a saved response.
    pub may_have_started: bool,
}

impl<'a> Performer<'a> {
    pub fn new(invocation: &Invocation<'a>, roles: &'a Roles, prompts: &'a Prompts) -> Self {
        let Invocation { project, cancel, .. } = *invocation;
        Self {
            project,
            cancel,
            roles,
            prompts,
            refs: OnceLock::new(),
            is_conventional: OnceLock::new(),
            accepts_broken_checks: false,
            runs_hooks: true,
        }
    }

    /// Returns whether the action is for an interactive agent that has not submitted its reply yet.
    pub(crate) fn awaits_submission(&self, run: &Run, action: &Action) -> bool {
        action.task.role().is_some_and(|role| self.roles.get(role).is_none())
            && !logs(self.project, run, action).join(RESPONSE_FILE).exists()
    }
}

fn get_or_try_init<T>(cell: &OnceLock<T>, init: impl FnOnce() -> Result<T>) -> Result<&T> {
    if let Some(value) = cell.get() {
        return Ok(value);
    }
    let value = init()?;
    Ok(cell.get_or_init(|| value))
}

/// Returns the finding for a failed set-up command. It cannot be waived, since no command can run without set-up.
fn set_up_finding(failed: &CheckRun) -> Option<Finding> {
    let finding = failure_finding(failed)?;
    Some(Finding { summary: format!("set-up: {}", finding.summary), subject: Subject::Attempt, ..finding })
}

/// Returns the kind of work tree that the task needs.
pub fn tree_kind_for(task: &Task) -> TreeKind {
    if task.role().is_some() { TreeKind::Job } else { TreeKind::Proof }
}

/// Returns the name of the ref that stores the attempt made by an action.
pub fn attempt_ref(run: &str, action: u32) -> String {
    format!("{}attempt-{action}", run_ref_prefix(run))
}

/// Returns the folder for an action's prompt and output.
pub(crate) fn logs(project: &Project, run: &Run, action: &Action) -> PathBuf {
    project.home.logs().join(&run.metadata.id).join(log_folder_name(action))
}

/// Returns the name of an action's log folder, such as `003-slice-1-builder`.
pub fn log_folder_name(Action { id, task, .. }: &Action) -> String {
    let name = match task {
        Task::Prepare => "base".to_owned(),
        Task::Probe { slice } => format!("slice-{slice}-before"),
        Task::Build { slice, role, .. } => format!("slice-{slice}-{role}"),
        Task::Audit { slice, .. } => format!("slice-{slice}-auditor"),
        Task::Adopt { slice, .. } | Task::Inspect { slice, .. } => format!("slice-{slice}-gates"),
        Task::Mutate { slice } => format!("slice-{slice}-mutants"),
        Task::WriteTests { slice } => format!("slice-{slice}-tester"),
        Task::RunTests { slice } => format!("slice-{slice}-independent-tests"),
        Task::Commit { slice, .. } => format!("slice-{slice}-commit"),
    };
    format!("{id:03}-{name}")
}

impl<'a> ActionContext<'a> {
    pub fn perform(&self) -> Result<Outcome> {
        self.dispatch().map_err(|error| self.explain_missing_attempt(error))
    }

    /// Improves a git error whose cause is a missing attempt.
    ///
    /// `git gc --prune=now` can delete an attempt while it is being stored, and a retry cannot restore it.
    fn explain_missing_attempt(&self, error: planproof_project::Error) -> planproof_project::Error {
        let last = self.state().ok().and_then(|state| state.attempts.last()).map(|attempt| &attempt.candidate().commit);
        match last.filter(|commit| error.code == Code::Git && matches!(self.project.repo.has_commit(commit), Ok(false)))
        {
            Some(commit) => planproof_project::Error::environment(
                Code::Git,
                format!("git no longer has the attempt {}\n{error}", commit.short()),
            )
            .hint("`planproof land` keeps the slices that have passed; then run the plan with --restart"),
            None => error,
        }
    }

    fn dispatch(&self) -> Result<Outcome> {
        match &self.action.task {
            Task::Prepare => self.prepare(),
            Task::Probe { .. } => self.probe(self.state()?),
            Task::Build { role, from, .. } => self.build(self.state()?, *role, from.as_ref()),
            Task::Adopt { work, .. } => self.adopt(self.state()?, work),
            Task::Inspect { work, .. } => self.inspect(self.state()?, work),
            Task::Mutate { .. } => self.mutate(self.state()?),
            Task::WriteTests { .. } => self.write_tests(self.state()?),
            Task::RunTests { .. } => self.run_withheld_tests(self.state()?),
            Task::Audit { candidate, .. } => self.audit(self.state()?, candidate),
            Task::Commit { tree, .. } => self.commit(self.state()?, tree),
        }
    }

    fn state(&self) -> Result<&'a SliceState> {
        Ok(self
            .action
            .task
            .slice()
            .and_then(|id| self.run.slice(id))
            .ok_or(InvalidTransition::Action(self.action.id))?)
    }

    /// Checks out `commit` in the leased tree, with `head` as the scratch repository's HEAD.
    ///
    /// Returns the submodules whose pinned commit is missing.
    fn fill(&self, commit: &CommitId, head: &CommitId) -> Result<Vec<String>> {
        let scratch = Scratch { branch: &self.run.metadata.branch, head, refs: self.refs()? };
        self.lease.fill(Contents { commit, scratch, slice: self.slice() })
    }

    fn proof_tree(&self) -> Result<ProofTree<'a>> {
        Ok(ProofTree {
            invocation: Invocation { project: self.project, observer: self.observer, cancel: self.performer.cancel },
            lease: self.lease,
            logs: self.logs(),
            branch: match &self.run.metadata.base_branch {
                Some(base_branch) if self.run.hooks_need_base_branch => base_branch,
                _ => &self.run.metadata.branch,
            },
            refs: self.refs()?,
            slice: self.slice(),
            proven: self.run.last_proven(),
        })
    }

    fn refs(&self) -> Result<&'a [Ref<ObjectId>]> {
        Ok(get_or_try_init(&self.performer.refs, || Ok(self.project.repo.branches_and_tags()?))?)
    }

    fn slice(&self) -> Option<&'a Slice> {
        Some(&self.run.slice(self.action.task.slice()?)?.slice)
    }

    fn has_hook(&self, name: &str) -> bool {
        self.performer.runs_hooks && self.project.repo.has_hook(name)
    }

    fn shell(&self, is_trusted: bool) -> Shell<'a> {
        Shell {
            lease: self.lease,
            observer: self.observer,
            cancel: self.performer.cancel,
            logs: self.logs(),
            is_trusted,
        }
    }

    fn logs(&self) -> PathBuf {
        logs(self.project, self.run, self.action)
    }

    /// Returns the ref, parent and message under which this action's attempt is stored.
    fn destination(&self, state: &SliceState) -> Destination {
        Destination {
            reference: attempt_ref(&self.run.metadata.id, self.action.id),
            parent: self.action.parent.clone(),
            message: format!("Unproven attempt at slice {}: {}", state.slice.id, state.slice.title),
        }
    }

    /// Reads a source file or a manifest of the project. Returns `None` if it is missing or cannot be read.
    fn read_text(&self, commit: &CommitId, path: &str) -> Option<String> {
        let limit = planproof_gates::syntax::PARSED_FILE_LIMIT * 2;
        let bytes = self.project.repo.read(commit, &self.project.dir.to_repo(path)?, limit).ok()??;
        Some(planproof_model::encoding::decode(&bytes).text.into_owned())
    }

    /// Returns the last attempt's inspection, for an action that follows the gates.
    fn require_inspection<'s>(&self, state: &'s SliceState) -> Result<&'s Inspection> {
        Ok(state.last_inspection().ok_or(InvalidTransition::Action(self.action.id))?)
    }

    /// Returns the changes to tests that the slice permits.
    fn permissions<'s>(&self, state: &'s SliceState) -> Permissions<'s> {
        let files = state.addition.iter().flat_map(|addition| &addition.run_tests);
        let with_old_text =
            |path: &'s String| (path.as_str(), self.read_text(&self.run.base().commit, path).unwrap_or_default());
        Permissions::new(&state.slice, state.granted_files()).with_files_of_run(files.map(with_old_text).collect())
    }

    fn candidate<'c>(&'c self, commit: &'c CommitId) -> Candidate<'c> {
        let repo = &self.project.repo;
        let metadata = &self.run.metadata;
        Candidate { repo, project: &metadata.project, parent: &self.action.parent, commit, plan: &metadata.plan }
    }

    /// Returns the plan file with this slice marked as done, or `None` if the run does not commit its plan.
    ///
    /// The mark is added before the gates, so that the tree they pass is exactly the tree that is committed.
    fn marked_plan(&self, state: &SliceState) -> Result<Option<Vec<u8>>> {
        if !self.run.metadata.commits_plan {
            return Ok(None);
        }
        // An added slice has no mark, and a merge may have brought a later version of the plan.
        if state.slice.purpose.is_added() {
            return Ok(self.project.repo.read(
                &self.action.parent,
                &self.run.metadata.plan,
                planproof_markdown::SIZE_LIMIT * 2,
            )?);
        }
        Ok(Some(Marks::of(self.run, Some(state)).marked()))
    }
}
