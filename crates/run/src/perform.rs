//! Performing a run's actions. Each is safe to perform again after a crash.

mod added_to_fail;
mod audit;
mod baseline;
mod build;
mod call;
mod commit;
mod hand_over;
pub mod handed;
mod inspect;
mod old_code;

use std::path::PathBuf;
use std::sync::OnceLock;

use planproof_calls::Roles;
use planproof_calls::prompts::Prompts;
use planproof_exec::Cancel;
use planproof_gates::{Candidate, commands};
use planproof_git::{Ref, Scratch};
use planproof_model::run::{Action, InvalidTransition, Outcome, Run, SliceState, Task};
use planproof_model::{CheckRun, CommitId, Finding, ObjectId, Slice, Subject};
use planproof_plan::marks::Marks;
use planproof_project::history::refs_of;
use planproof_project::{Code, Invocation, Observer, Project, Result};
use planproof_workspace::trees::{Contents, Destination, Lease, Purpose, Shell};

use self::call::RESPONSE_FILE;
use crate::proof_tree::ProofTree;

/// What all of a session's actions share. Several threads may use it at once.
pub struct Performer<'a> {
    project: &'a Project,
    cancel: &'a Cancel,
    roles: &'a Roles,
    prompts: &'a Prompts,
    refs: OnceLock<Vec<Ref<ObjectId>>>,
    /// Whether the latest commits have conventional subjects.
    is_conventional: OnceLock<bool>,

    /// Go on though a test suite judges nothing on the base.
    pub accepts_broken_checks: bool,
    /// Commit hooks are for commits that are yet to be made.
    pub runs_hooks: bool,
}

/// One action, with all that performing it needs.
pub struct Step<'a> {
    pub with: &'a Performer<'a>,
    pub project: &'a Project,
    pub observer: &'a dyn Observer,
    /// A job tree for an action that takes an agent, and else the proof tree.
    pub lease: &'a Lease<'a>,
    pub run: &'a Run,
    pub action: &'a Action,
    /// An earlier session may have begun it.
    pub may_be_begun: bool,
}

impl<'a> Performer<'a> {
    pub fn new(invocation: &Invocation<'a>, roles: &'a Roles, prompts: &'a Prompts) -> Self {
        let Invocation { project, cancel, .. } = *invocation;
        let (refs, is_conventional) = Default::default();
        Self { project, cancel, roles, prompts, refs, is_conventional, accepts_broken_checks: false, runs_hooks: true }
    }

    /// Whether the action is for an interactive agent that has not answered yet.
    pub fn awaits_answer(&self, run: &Run, action: &Action) -> bool {
        action.task.role().is_some_and(|role| self.roles.get(role).is_none())
            && !logs(self.project, run, action).join(RESPONSE_FILE).exists()
    }
}

fn once<T>(cell: &OnceLock<T>, find: impl FnOnce() -> Result<T>) -> Result<&T> {
    cell.get().map_or_else(|| find().map(|found| cell.get_or_init(|| found)), Ok)
}

/// Without set-up no command can run, so this finding cannot be waived.
fn set_up_finding(failed: &CheckRun) -> Option<Finding> {
    let finding = commands::failure_finding(failed)?;
    Some(Finding { summary: format!("set-up: {}", finding.summary), subject: Subject::Attempt, ..finding })
}

pub fn tree_for(task: &Task) -> Purpose {
    if task.role().is_some() { Purpose::Job } else { Purpose::Proof }
}

pub fn attempt_ref(run: &str, action: u32) -> String {
    format!("{}attempt-{action}", refs_of(run))
}

/// The folder for an action's prompt and output.
pub fn logs(project: &Project, run: &Run, action: &Action) -> PathBuf {
    project.home.logs().join(&run.metadata.id).join(name(action))
}

pub fn name(Action { id, task, .. }: &Action) -> String {
    let name = match task {
        Task::Prepare => "base".to_owned(),
        Task::Probe { slice } => format!("slice-{slice}-before"),
        Task::Build { slice, role, .. } => format!("slice-{slice}-{role}"),
        Task::Audit { slice, .. } => format!("slice-{slice}-auditor"),
        Task::Adopt { slice, .. } | Task::Inspect { slice, .. } => format!("slice-{slice}-gates"),
        Task::Commit { slice, .. } => format!("slice-{slice}-commit"),
    };
    format!("{id:03}-{name}")
}

impl<'a> Step<'a> {
    pub fn perform(&self) -> Result<Outcome> {
        self.dispatch().map_err(|error| self.explain_missing_attempt(error))
    }

    /// `git gc --prune=now` can delete an attempt while it is being stored, and no retry brings that back.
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

    /// Puts `commit` in a tree whose own git folder has `head` as HEAD. Returns the submodules that cannot be had.
    fn fill(&self, commit: &CommitId, head: &CommitId) -> Result<Vec<String>> {
        let scratch = Scratch { branch: &self.run.metadata.branch, head, refs: self.refs()? };
        self.lease.fill(Contents { commit, scratch, slice: self.slice() })
    }

    fn proof_tree(&self) -> Result<ProofTree<'a>> {
        Ok(ProofTree {
            invocation: Invocation { project: self.project, observer: self.observer, cancel: self.with.cancel },
            lease: self.lease,
            logs: self.logs(),
            branch: &self.run.metadata.branch,
            refs: self.refs()?,
            slice: self.slice(),
            proven: &self.run.tip,
        })
    }

    fn refs(&self) -> Result<&'a [Ref<ObjectId>]> {
        Ok(once(&self.with.refs, || Ok(self.project.repo.shared_refs()?))?)
    }

    fn slice(&self) -> Option<&'a Slice> {
        Some(&self.run.slice(self.action.task.slice()?)?.slice)
    }

    fn has_hook(&self, name: &str) -> bool {
        self.with.runs_hooks && self.project.repo.has_hook(name)
    }

    fn shell(&self, is_trusted: bool) -> Shell<'a> {
        Shell { lease: self.lease, observer: self.observer, cancel: self.with.cancel, logs: self.logs(), is_trusted }
    }

    fn logs(&self) -> PathBuf {
        logs(self.project, self.run, self.action)
    }

    /// Where the files that this action makes are kept.
    fn destination(&self, state: &SliceState) -> Destination {
        Destination {
            reference: attempt_ref(&self.run.metadata.id, self.action.id),
            parent: self.action.parent.clone(),
            message: format!("Unproven attempt at slice {}: {}", state.slice.id, state.slice.title),
        }
    }

    fn candidate(&self, commit: &'a CommitId) -> Candidate<'a> {
        let (repo, metadata) = (&self.project.repo, &self.run.metadata);
        Candidate { repo, project: &metadata.project, parent: &self.action.parent, commit, plan: &metadata.plan }
    }

    /// The plan as this slice's commit is to hold it. The mark goes in before the gates, so that what they pass is
    /// exactly what is committed.
    fn marked_plan(&self, state: &SliceState) -> Option<Vec<u8>> {
        self.run.metadata.commits_plan.then(|| Marks::of(self.run, Some(state)).marked())
    }
}
