//! Performs a run's open actions concurrently.
//!
//! Each agent gets a thread and a job tree. The gates take turns on the single proof tree. Only the calling thread
//! changes the run.

use std::collections::HashSet;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::Arc;
use std::sync::mpsc::{self, Sender};
use std::thread::{self, Scope};
use std::time::{Duration, Instant};

use planproof_model::run::{Action, Event, Input, Outcome, Run};
use planproof_project::{Error, ErrorKind, Observer, Result};
use planproof_workspace::trees::{Lease, TreeKind};

use super::LocalDriver;
use crate::answers::inbox::PendingAnswer;
use crate::perform::{ActionContext, Performer, tree_kind_for};
use crate::views::activity::{self, Activity};

/// The same as a main thread's, since the gates recurse over syntax trees.
const STACK_SIZE: usize = 8 << 20;
/// How long activity is batched before it is published to other processes. This limits file writes.
const ACTIVITY_DELAY: Duration = Duration::from_millis(200);

/// How often to look for a person's answers while actions are running.
const INBOX_INTERVAL: Duration = Duration::from_millis(250);

/// A message from an action's thread to the dispatching thread.
enum Message<'a> {
    Activity(u32, String),
    Warning(String),
    Ended(Box<EndedAction<'a>>),
}

struct StartedAction<'a> {
    run: Arc<Run>,
    action: Action,
    lease: Lease<'a>,
    may_have_started: bool,
}

/// A thread that performs one action at a time. It ends when this is dropped.
///
/// Threads are reused because each new one gets its own search cache in every regular expression.
struct Worker<'a> {
    sender: Sender<StartedAction<'a>>,
    /// The action that it is performing.
    action: Option<u32>,
}

struct EndedAction<'a> {
    action: Action,
    lease: Lease<'a>,
    /// The outer error is a panic.
    outcome: thread::Result<Result<Outcome>>,
}

/// Forwards an action's activity and warnings to the dispatching thread.
struct ChannelObserver<'a> {
    action: u32,
    sender: Sender<Message<'a>>,
}

impl Observer for ChannelObserver<'_> {
    fn event(&self, _: &Run, _: &Event) {}

    fn activity(&self, text: &str) {
        let _ = self.sender.send(Message::Activity(self.action, text.to_owned()));
    }

    fn warn(&self, text: &str) {
        let _ = self.sender.send(Message::Warning(text.to_owned()));
    }
}

struct Dispatcher<'a> {
    driver: &'a LocalDriver<'a>,
    performer: &'a Performer<'a>,
    sender: Sender<Message<'a>>,
    /// The actions that an earlier session may have begun.
    inherited: HashSet<u32>,
    /// The actions that this session has started. None is started twice.
    started: HashSet<u32>,
    /// The kind of tree that each running action uses.
    running: Vec<TreeKind>,
    idle_trees: Vec<(TreeKind, Lease<'a>)>,
    /// The slice that used the proof tree last.
    proof_tree_slice: Option<String>,
    error: Option<Error>,
    /// A copy of the run for [`LocalDriver::advance_with_copy`].
    trial_run: Run,
    must_stop: &'a dyn Fn() -> bool,
}

/// Performs actions until none can be started. After an error, running actions are still finished and recorded.
///
/// Once `must_stop` returns `true`, nothing more is decided, and only a commit that was decided before is started.
pub fn drive<'a>(
    driver: &'a LocalDriver<'a>,
    run: &mut Run,
    performer: &'a Performer<'a>,
    must_stop: &'a dyn Fn() -> bool,
) -> Result<()> {
    let (sender, receiver) = mpsc::channel();
    let mut dispatcher = Dispatcher {
        driver,
        performer,
        sender,
        inherited: run.actions().iter().map(|action| action.id).collect(),
        started: HashSet::new(),
        running: Vec::new(),
        idle_trees: Vec::new(),
        proof_tree_slice: None,
        error: None,
        trial_run: run.clone(),
        must_stop,
    };
    // The run is cloned only if it changes while a thread is reading it.
    let mut shared = Arc::new(run.clone());
    let mut inbox_read_at = None;
    let mut activities = Activity::new();
    let mut unpublished_since: Option<Instant> = None;
    thread::scope(|scope| {
        let mut workers = Vec::new();
        loop {
            if inbox_read_at.is_none_or(|at: Instant| at.elapsed() >= INBOX_INTERVAL) || dispatcher.running.is_empty() {
                let read = dispatcher.read_inbox(&mut shared);
                dispatcher.record_error(read);
                inbox_read_at = Some(Instant::now());
            }
            while let Some(action) = dispatcher.next_action(&shared) {
                let started = dispatcher.start(scope, &mut workers, Arc::clone(&shared), action);
                dispatcher.record_error(started);
            }
            if dispatcher.running.is_empty() {
                break;
            }
            if unpublished_since.take_if(|since| since.elapsed() >= ACTIVITY_DELAY).is_some() && !activities.is_empty()
            {
                activity::publish(driver.project, &shared, &activities);
            }
            let timeout =
                unpublished_since.map_or(INBOX_INTERVAL, |since| ACTIVITY_DELAY.saturating_sub(since.elapsed()));
            match receiver.recv_timeout(timeout).ok() {
                None => {}
                Some(Message::Activity(action, text)) => {
                    driver.observer.activity_of(action, &text);
                    activities.insert(action, text);
                    unpublished_since.get_or_insert_with(Instant::now);
                }
                Some(Message::Warning(text)) => driver.observer.warn(&text),
                Some(Message::Ended(ended)) => {
                    let EndedAction { action, lease, outcome } = *ended;
                    activities.remove(&action.id);
                    for worker in &mut workers {
                        worker.action.take_if(|id| *id == action.id);
                    }
                    let recorded = dispatcher.finish(
                        Arc::make_mut(&mut shared),
                        &action,
                        lease,
                        outcome.unwrap_or_else(|panic| resume_unwind(panic)),
                    );
                    dispatcher.record_error(recorded);
                }
            }
        }
    });
    *run = dispatcher.trial_run;
    if driver.cancel.is_requested() && !run.actions().is_empty() {
        return Err(Error::interrupted());
    }
    dispatcher.error.map_or(Ok(()), Err)
}

impl<'a> Dispatcher<'a> {
    /// Returns the action to start next, if any can start now.
    fn next_action(&self, run: &Run) -> Option<Action> {
        // A budget or a usage limit stops only the calls that it applies to.
        if self.driver.cancel.is_requested()
            || self.error.as_ref().is_some_and(|fault| fault.kind != ErrorKind::Waiting)
            || self.running.len() >= run.jobs()
        {
            return None;
        }
        let has_tree =
            |action: &Action| tree_kind_for(&action.task) == TreeKind::Job || !self.running.contains(&TreeKind::Proof);
        let open = run.actions().iter().filter(|action| {
            let may_start = !(self.must_stop)() || matches!(action.task, planproof_model::run::Task::Commit { .. });
            may_start
                && !self.started.contains(&action.id)
                && has_tree(action)
                && !self.performer.awaits_submission(run, action)
        });
        // A slice keeps the proof tree while it needs it. Otherwise another slice's commit would outdate its results.
        open.min_by_key(|action| (action.task.slice() != self.proof_tree_slice.as_deref(), action.id)).cloned()
    }

    fn start<'s>(
        &mut self,
        scope: &'s Scope<'s, '_>,
        workers: &mut Vec<Worker<'a>>,
        run: Arc<Run>,
        action: Action,
    ) -> Result<()>
    where
        'a: 's,
    {
        let kind = tree_kind_for(&action.task);
        let project = self.driver.project;
        self.started.insert(action.id);
        let lease = match self.idle_trees.iter().position(|(other, _)| *other == kind) {
            Some(index) => self.idle_trees.remove(index).1,
            None => Lease::take(project, kind)?,
        };
        if kind == TreeKind::Proof {
            self.proof_tree_slice = action.task.slice().map(str::to_owned);
        }
        let mut worker = match workers.iter().position(|worker| worker.action.is_none()) {
            Some(index) => workers.swap_remove(index),
            None => self.spawn_worker(scope)?,
        };
        worker.action = Some(action.id);
        let may_have_started = self.inherited.contains(&action.id);
        if worker.sender.send(StartedAction { run, action, lease, may_have_started }).is_ok() {
            self.running.push(kind);
            workers.push(worker);
        }
        Ok(())
    }

    fn spawn_worker<'s>(&self, scope: &'s Scope<'s, '_>) -> Result<Worker<'a>>
    where
        'a: 's,
    {
        let (sender, receiver) = mpsc::channel();
        let (project, performer, messages) = (self.driver.project, self.performer, self.sender.clone());
        thread::Builder::new().stack_size(STACK_SIZE).spawn_scoped(scope, move || {
            for StartedAction { run, action, lease, may_have_started } in receiver {
                let observer = ChannelObserver { action: action.id, sender: messages.clone() };
                let step = ActionContext {
                    performer,
                    project,
                    observer: &observer,
                    lease: &lease,
                    run: &run,
                    action: &action,
                    may_have_started,
                };
                let outcome = catch_unwind(AssertUnwindSafe(|| step.perform()));
                drop(run);
                let _ = messages.send(Message::Ended(Box::new(EndedAction { action, lease, outcome })));
            }
        })?;
        Ok(Worker { sender, action: None })
    }

    fn finish(&mut self, run: &mut Run, action: &Action, lease: Lease<'a>, outcome: Result<Outcome>) -> Result<()> {
        let kind = tree_kind_for(&action.task);
        if let Some(index) = self.running.iter().position(|other| *other == kind) {
            self.running.remove(index);
        }
        // After an error the lease is dropped, so that the tree's edits are saved before it is used again.
        let outcome = outcome?;
        self.idle_trees.push((kind, lease));
        let is_open = run.actions().iter().any(|open| open.id == action.id);
        if !is_open {
            return Ok(());
        }
        let input = Input::Finished { action: action.id, outcome };
        // The next session decides, so that no slice is committed on an outdated plan.
        let must_stop = (self.must_stop)();
        self.driver.advance_with_copy(&mut self.trial_run, run, |run| {
            if must_stop { run.record_inputs([input]) } else { run.accept(input) }
        })
    }

    /// Gives the run the answers that other processes have left. One whose question is gone is dropped.
    fn read_inbox(&mut self, run: &mut Arc<Run>) -> Result<()> {
        for answer in PendingAnswer::all(self.driver.project, run) {
            if (self.must_stop)() {
                break;
            }
            if let Some(input) = answer.read().filter(|input| run.would_accept(input)) {
                self.driver.advance_with_copy(&mut self.trial_run, Arc::make_mut(run), |run| run.accept(input))?;
            }
            answer.remove()?;
        }
        Ok(())
    }

    /// Keeps the first error, except that any other kind of error replaces a `Waiting` one.
    fn record_error(&mut self, result: Result<()>) {
        if let Err(error) = result
            && self
                .error
                .as_ref()
                .is_none_or(|first| first.kind == ErrorKind::Waiting && error.kind != ErrorKind::Waiting)
        {
            self.error = Some(error);
        }
    }
}
