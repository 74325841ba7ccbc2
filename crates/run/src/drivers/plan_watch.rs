//! Notices that the user has edited the plan during a run, and continues the run with the edited plan.

use std::cell::{Cell, RefCell};
use std::time::SystemTime;

use planproof_plan::proposal::Proposal;
use planproof_plan::{PlanFile, pin};
use planproof_project::{Invocation, Result};

use super::StartOptions;
use crate::views::report::Session;

/// Compares the plan's file with the plan that a session began with.
pub struct PlanWatch<'a> {
    invocation: &'a Invocation<'a>,
    plan: &'a PlanFile,
    branch: Option<String>,
    /// The time and size of the plan's file and of its pin, when they were last read.
    last_seen: Cell<[Option<(SystemTime, u64)>; 2]>,
    edited: RefCell<Option<(PlanFile, Proposal)>>,
}

/// Calls `run_session`, and calls it again for as long as a session ends with the plan edited.
pub fn run_sessions(
    invocation: &Invocation<'_>,
    plan: &PlanFile,
    proposal: &Proposal,
    options: &StartOptions,
    run_session: impl Fn(&PlanFile, &Proposal, &StartOptions, &PlanWatch<'_>) -> Result<Session>,
) -> Result<Session> {
    let branch = invocation.project.repo.current_branch()?;
    let run_once = |plan: &PlanFile, proposal: &Proposal, options: &StartOptions| -> Result<_> {
        let watch = PlanWatch {
            invocation,
            plan,
            branch: branch.clone(),
            last_seen: Cell::default(),
            edited: RefCell::new(None),
        };
        let session = run_session(plan, proposal, options, &watch)?;
        let goes_on = session.error.is_none() && !invocation.cancel.is_requested() && watch.is_edited();
        Ok((session, if goes_on { watch.edited.take() } else { None }))
    };
    let (mut session, mut edited) = run_once(plan, proposal, options)?;
    // `--yes` approved the plan as it was, and the other flags have been acted on.
    let options = StartOptions { approve: false, hint: None, retry: false, restart: false, ..options.clone() };
    while let Some((plan, proposal)) = edited {
        invocation.observer.warn(&format!("{} has been edited; the run continues with the new version", plan.shown));
        plan.warnings.iter().for_each(|warning| invocation.observer.warn(&plan.describe(warning)));
        match run_once(&plan, &proposal, &options) {
            Ok(next) => (session, edited) = next,
            Err(error) => return Ok(Session { error: Some(error), ..session }),
        }
    }
    Ok(session)
}

impl PlanWatch<'_> {
    /// Returns whether the plan or its pin has been edited. It costs two `stat` calls while they are unchanged.
    ///
    /// A plan that is missing, unreadable or changed by a switch of branch has not been edited.
    pub fn is_edited(&self) -> bool {
        if self.plan.is_stored {
            return false;
        }
        let now = [&self.plan.file, &pin::path_for(&self.plan.file)]
            .map(|file| file.metadata().ok().and_then(|meta| Some((meta.modified().ok()?, meta.len()))));
        if now[0].is_some() && self.last_seen.replace(now) != now {
            match self.read_edit() {
                // An edit that is undone still ends the session, since its driver may have stopped for it.
                Ok(Some(edited)) => *self.edited.borrow_mut() = Some(edited),
                Ok(None) => {}
                Err(error) => {
                    let message =
                        format!("{}\nthe run keeps the last version of the plan that could be read", error.message);
                    self.invocation.observer.warn(&message);
                }
            }
        }
        self.edited.borrow().is_some()
    }

    fn read_edit(&self) -> Result<Option<(PlanFile, Proposal)>> {
        let project = self.invocation.project;
        let plan = PlanFile::load(project, &self.plan.file);
        let is_same = plan.as_ref().is_ok_and(|plan| plan.is_same_version(self.plan)) && self.edited.borrow().is_none();
        if is_same || project.repo.current_branch()? != self.branch || project.repo.operation_in_progress().is_some() {
            return Ok(None);
        }
        let plan = plan?;
        let proposal = Proposal::new(project, &plan)?;
        Ok(Some((plan, proposal)))
    }
}
