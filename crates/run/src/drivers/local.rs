//! The local driver: performs a run's actions on this machine, and appends their outcomes to the journal.

mod continuity;
mod dispatch;

pub mod opening;

use planproof_calls::prompts::Prompts;
use planproof_git::RefEdit;
use planproof_model::run::{Event, Input, Pause, Run};
use planproof_plan::PlanFile;
use planproof_plan::proposal::Proposal;
use planproof_project::history::{branch_ref, run_ref_prefix};
use planproof_project::{Code, Error, ErrorKind, Invocation, Result, crash};
use planproof_workspace::{disk_use, expiry, preflight, trees};

pub use self::opening::abandon;
pub(crate) use self::opening::require_same_project;
use crate::drivers::plan_watch::{self, PlanWatch};
use crate::drivers::{Driver, StartOptions};
use crate::lock::PlanLock;
use crate::perform::Performer;
use crate::views::report::{RunReport, Session};
use crate::{follow, marker, notify, run_branch};

/// Drives a run on this machine.
#[derive(Clone, Copy)]
pub struct LocalDriver<'a>(pub Invocation<'a>);

impl<'a> std::ops::Deref for LocalDriver<'a> {
    type Target = Invocation<'a>;

    fn deref(&self) -> &Self::Target {
        &self.0
    }
}

impl Driver for LocalDriver<'_> {
    fn start(&self, plan: &PlanFile, proposal: &Proposal, options: &StartOptions) -> Result<Session> {
        plan_watch::run_sessions(self, plan, proposal, options, |plan, proposal, options, watch| {
            self.run_session(plan, proposal, options, watch)
        })
    }

    fn stop(&self, run: &Run) -> Result<bool> {
        PlanLock::stop_holder(self.project, run, self.cancel)
    }
}

impl LocalDriver<'_> {
    /// Starts or resumes the run, and drives it until it has to stop or the plan is edited.
    pub fn run_session(
        &self,
        plan: &PlanFile,
        proposal: &Proposal,
        options: &StartOptions,
        watch: &PlanWatch<'_>,
    ) -> Result<Session> {
        let project = self.project;
        let prompts = Prompts::load(project)?;
        let lock = PlanLock::take(project, &plan.path, "")?;
        let opening = opening::open(self, plan, proposal, options, &prompts)?;
        let run = opening.run;
        follow::require_buildable_ticket(project, &run)?;
        lock.write_holder(&run.metadata.id)?;
        if let Some(mut earlier) = opening.abandoned {
            abandon(project, &mut earlier)?;
        }
        let has_work = !run.actions().is_empty();
        if has_work {
            // Before anything is recorded, so that a failure here leaves no run behind.
            preflight::check(project, preflight::Work::Commit)?;
            run_branch::check(project, &run)?;
            options.roles.require_countable(project)?;
            for agent in options.roles.distinct() {
                planproof_calls::roles::check_ready(project, agent, self.cancel)?;
            }
        }
        let was_working = opening.known.as_ref().is_none_or(|known| known.config.approval.allows_work());
        self.record(opening.known, &run, &opening.events)?;
        follow::sync_ticket(project, self.observer, &run);
        if !has_work {
            self.check_idle_branch(&run)?;
            if was_working && !run.config.approval.allows_work() {
                notify::run_stopped(self, &RunReport::new(project, &run));
            }
            return Ok(Session { run, error: None });
        }
        let mut performer = Performer::new(self, &options.roles, &prompts);
        performer.accepts_broken_checks = run.config.flags.accept_broken_checks;
        Ok(self.drive_and_notify(lock, run, &performer, watch))
    }

    /// Recovers from an earlier crash, and deletes expired work trees and logs.
    fn recover_and_expire(&self, run: &Run) -> Result<()> {
        let project = self.project;
        marker::remove(project, &run.metadata.plan)?;
        project.repo.unlock_refs(&run_ref_prefix(&run.metadata.id))?;
        trees::recover_all(project)?;
        expiry::expire(project)?;
        disk_use::total_log_size(project, run);
        if project.repo.branch(&run.metadata.branch)?.is_none() {
            let create = RefEdit::Swap { name: &branch_ref(&run.metadata.branch), from: None, to: &run.tip.commit };
            project.repo.edit_refs(&[create], "start a run")?;
        }
        if let Some(lock) = project.repo.index_lock() {
            self.observer.warn(&format!(
                "{} exists; the run can continue, but it must be removed before `planproof land`",
                lock.display()
            ));
        }
        Ok(())
    }

    /// Checks the branch of a run that has no actions left, since the report still names it.
    ///
    /// Warns if the branch has moved. Restores it if it was deleted and HEAD does not contain its commits.
    fn check_idle_branch(&self, run: &Run) -> Result<()> {
        let (repo, name, tip) = (&self.project.repo, &run.metadata.branch, &run.tip.commit);
        if run.ending.is_some() || run.passed().is_empty() {
            return Ok(());
        }
        match repo.branch(name)? {
            Some(branch) if branch.commit != *tip => {
                self.observer.warn(&format!("{name} has been moved; the last proven commit is {}", tip.short()));
            }
            None if !repo.is_ancestor(tip, &self.project.head()?.commit)? => {
                repo.edit_refs(
                    &[RefEdit::Swap { name: &branch_ref(name), from: None, to: tip }],
                    "restore a run's branch",
                )?;
            }
            _ => {}
        }
        Ok(())
    }

    /// Drives the run until it ends or has to wait, then updates its ticket and sends notifications.
    fn drive_and_notify(
        &self,
        lock: PlanLock,
        mut run: Run,
        performer: &Performer<'_>,
        watch: &PlanWatch<'_>,
    ) -> Session {
        let outcome = lock.watch_for_stop_request(self.cancel, || {
            self.recover_and_expire(&run)?;
            dispatch::drive(self, &mut run, performer, &|| watch.is_edited())?;
            if run.actions().is_empty() || watch.is_edited() {
                Ok(())
            } else {
                self.advance(&mut run, Input::Paused { pause: Pause::HandedOver })
            }
        });
        let fault = outcome.err().map(|error| self.pause(&mut run, error));
        follow::sync_ticket(self.project, self.observer, &run);
        drop(lock);
        let session = Session { run, error: fault };
        let has_next_session = session.error.is_none() && watch.is_edited();
        if session.run.pause != Some(Pause::HandedOver) && !has_next_session {
            notify::run_stopped(self, &RunReport::of_session(self.project, &session));
        }
        session
    }

    fn advance(&self, run: &mut Run, input: Input) -> Result<()> {
        self.advance_with_copy(&mut run.clone(), run, |run| run.accept(input))
    }

    /// Applies the events of `step` to `run`, but only if the journal accepts the resulting events.
    ///
    /// The step is tried on `trial_run`, which must equal `run` before the call and equals it afterwards. Reusing that
    /// copy avoids cloning a long run for each step.
    fn advance_with_copy(
        &self,
        trial_run: &mut Run,
        run: &mut Run,
        step: impl FnOnce(&mut Run) -> std::result::Result<Vec<Event>, planproof_model::run::InvalidTransition>,
    ) -> Result<()> {
        let events = step(trial_run)?;
        crash::point();
        self.project
            .journal
            .append(&run.metadata.id, &events, jiff::Timestamp::now())
            .inspect_err(|_| trial_run.clone_from(run))?;
        crash::point();
        for event in &events {
            run.apply(event);
            self.observer.event(run, event);
        }
        notify::questions_raised(self, run, &events);
        Ok(())
    }

    /// Journals and reports the events that open a session. `known` is the run before them, or `None` for a new run.
    fn record(&self, known: Option<Run>, run: &Run, events: &[Event]) -> Result<()> {
        crash::point();
        self.project.journal.append(&run.metadata.id, events, jiff::Timestamp::now())?;
        crash::point();
        let mut state = known.map_or_else(|| Run::replay(events.first()), Ok)?;
        for event in events {
            state.apply(event);
            self.observer.event(&state, event);
        }
        Ok(())
    }

    /// Records that `error` has paused the run. Returns the error to report.
    fn pause(&self, run: &mut Run, error: Error) -> Error {
        // Ctrl-C also reaches git, so a git failure is only a symptom of the interrupt.
        let error = if self.cancel.is_requested() { Error::interrupted() } else { error };
        let pause = pause_for(&error);
        // On a full disk this fails too. The run can be resumed without the event.
        if self.advance(run, Input::Paused { pause: pause.clone() }).is_err() {
            run.pause = Some(pause);
        }
        error
    }
}

/// Returns the pause that a run records when `error` stops it.
pub fn pause_for(error: &Error) -> Pause {
    let message = error.message.clone();
    let until = error.until.map(jiff::Timestamp::as_second);
    match error.kind {
        ErrorKind::Interrupted => Pause::Interrupted,
        ErrorKind::Waiting if error.code == Code::Budget => Pause::Budget { message, until },
        ErrorKind::Waiting => Pause::RateLimit { message, until },
        _ => Pause::Environment { message },
    }
}
