//! Performing a run's actions. Each is safe to perform again after a crash.

mod audit;
mod baseline;
mod build;
mod call;
mod commit;
mod inspect;
mod old_code;
mod owed;

use std::cell::{OnceCell, RefCell};
use std::path::PathBuf;

use planproof_exec::Cancel;
use planproof_gates::Candidate;
use planproof_gates::secrets::Redactor;
use planproof_git::Scratch;
use planproof_model::run::{Action, Misfit, Outcome, Run, SliceState, Task};
use planproof_model::{Oid, Snapshot};

pub use self::baseline::{require_guarding, require_runnable, set_up_trusted};
use crate::history::refs_of;
use crate::marks::Marks;
use crate::prompts::Prompts;
use crate::trees::{Contents, Destination, Lease, Purpose, Shell};
use crate::{Local, Observer, Project, Result, Roles};

pub struct Performer<'a> {
    project: &'a Project,
    observer: &'a dyn Observer,
    cancel: &'a Cancel,
    roles: &'a Roles,
    prompts: &'a Prompts,
    job: Lease<'a>,
    proof: Lease<'a>,
    refs: OnceCell<Vec<(String, Oid)>>,
    redactor: RefCell<Redactor>,
    /// Go on though a test suite judges nothing on the base.
    pub accepts_broken_checks: bool,
    /// Commit hooks are for commits that are yet to be made.
    pub runs_hooks: bool,
}

/// One action, with all that performing it needs.
struct Step<'a> {
    with: &'a Performer<'a>,
    project: &'a Project,
    run: &'a Run,
    action: &'a Action,
    /// An earlier session may have begun it.
    may_be_begun: bool,
}

impl<'a> Performer<'a> {
    pub fn new(driver: &Local<'a>, roles: &'a Roles, prompts: &'a Prompts) -> Result<Self> {
        let Local { project, observer, cancel } = *driver;
        let (job, proof) = (Lease::take(project, Purpose::Job)?, Lease::take(project, Purpose::Proof)?);
        Ok(Self {
            project,
            observer,
            cancel,
            roles,
            prompts,
            job,
            proof,
            refs: OnceCell::new(),
            redactor: RefCell::default(),
            accepts_broken_checks: false,
            runs_hooks: true,
        })
    }

    pub fn perform(&self, run: &Run, action: &Action, may_be_begun: bool) -> Result<Outcome> {
        let step = Step { with: self, project: self.project, run, action, may_be_begun };
        let state = |id: &String| run.slice(id).ok_or_else(|| Misfit::Slice(id.clone()));
        match &action.task {
            Task::Prepare => step.prepare(),
            Task::Probe { slice } => step.probe(state(slice)?),
            Task::Build { slice, role, from } => step.build(state(slice)?, *role, from.as_ref()),
            Task::Adopt { slice, work } => step.adopt(state(slice)?, work),
            Task::Inspect { slice, work } => step.inspect(state(slice)?, work),
            Task::Audit { slice, candidate } => step.audit(state(slice)?, candidate),
            Task::Commit { slice, tree } => step.commit(state(slice)?, tree),
        }
    }
}

impl<'a> Step<'a> {
    /// Puts `commit` in a tree whose own git folder has `head` as HEAD. Returns the submodules that cannot be had.
    fn fill(&self, lease: &Lease<'_>, commit: &Oid, head: &Oid) -> Result<Vec<String>> {
        if self.with.refs.get().is_none() {
            let _ = self.with.refs.set(self.project.repo.shared_refs()?);
        }
        let refs = self.with.refs.get().map(Vec::as_slice).unwrap_or_default();
        let slice = self.action.task.slice().and_then(|id| self.run.slice(id)).map(|state| &state.slice);
        lease.fill(Contents { commit, scratch: Scratch { branch: &self.run.origin.branch, head, refs }, slice })
    }

    /// As `fill`, for the proof tree, which first loses what a turned-down attempt left in it.
    fn fill_proof(&self, snapshot: &Snapshot, head: &Oid) -> Result<Vec<String>> {
        self.with.proof.sweep(&self.run.tip.tree, &snapshot.tree)?;
        self.fill(&self.with.proof, &snapshot.commit, head)
    }

    fn has_hook(&self, name: &str) -> bool {
        self.with.runs_hooks && self.project.repo.has_hook(name)
    }

    fn shell(&self, lease: &'a Lease<'a>, is_trusted: bool) -> Shell<'a> {
        Shell {
            lease,
            observer: self.with.observer,
            cancel: self.with.cancel,
            logs: self.logs(),
            is_trusted,
            redactor: self.with.redactor.borrow().clone(),
        }
    }

    /// The folder for this action's prompt and output.
    fn logs(&self) -> PathBuf {
        let Action { id, task, .. } = self.action;
        let name = match task {
            Task::Prepare => "base".to_owned(),
            Task::Probe { slice } => format!("slice-{slice}-before"),
            Task::Build { slice, role, .. } => format!("slice-{slice}-{role}"),
            Task::Audit { slice, .. } => format!("slice-{slice}-auditor"),
            Task::Adopt { slice, .. } | Task::Inspect { slice, .. } => format!("slice-{slice}-gates"),
            Task::Commit { slice, .. } => format!("slice-{slice}-commit"),
        };
        self.project.home.logs().join(&self.run.origin.id).join(format!("{id:03}-{name}"))
    }

    /// Where the files that this action makes are kept.
    fn destination(&self, state: &SliceState) -> Destination {
        Destination {
            reference: format!("{}attempt-{}", refs_of(&self.run.origin.id), self.action.id),
            parent: self.action.parent.clone(),
            message: format!("Unproven attempt at slice {}: {}", state.slice.id, state.slice.title),
        }
    }

    fn candidate(&self, commit: &'a Oid) -> Candidate<'a> {
        let (repo, origin) = (&self.project.repo, &self.run.origin);
        Candidate { repo, project: &origin.project, parent: &self.action.parent, commit, plan: &origin.plan }
    }

    /// The plan as this slice's commit is to hold it. The mark goes in before the gates, so that what they pass is
    /// exactly what is committed.
    fn marked_plan(&self, state: &SliceState) -> Option<Vec<u8>> {
        self.run.origin.commits_plan.then(|| Marks::of(self.run, Some(state)).marked())
    }
}
