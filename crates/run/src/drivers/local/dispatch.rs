//! Performing a run's open actions side by side: each agent on a thread with a job tree, and the gates in turn on the
//! one proof tree. Only the calling thread touches the run.

use std::collections::HashSet;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::Arc;
use std::sync::mpsc::{self, Sender};
use std::thread::{self, Scope};
use std::time::{Duration, Instant};

use planproof_model::run::{Action, Event, Input, Outcome, Run};
use planproof_project::{Error, ErrorKind, Observer, Result};
use planproof_workspace::trees::{Lease, Purpose};

use super::Local;
use crate::perform::{Performer, Step, tree_for};
use crate::views::activity::{self, Activity};

/// That of a main thread, since the gates walk syntax trees.
const STACK_SIZE: usize = 8 << 20;
/// How long activity gathers before other processes are told, so that a talkative agent does not cost a file a word.
const NEWS_DELAY: Duration = Duration::from_millis(200);

enum Message<'a> {
    Activity(u32, String),
    Warning(String),
    Ended(Box<(Action, Lease<'a>, thread::Result<Result<Outcome>>)>),
}

/// Passes on what a thread has to say.
struct Relay<'a>(u32, Sender<Message<'a>>);

impl Observer for Relay<'_> {
    fn event(&self, _: &Run, _: &Event) {}

    fn activity(&self, text: &str) {
        let _ = self.1.send(Message::Activity(self.0, text.to_owned()));
    }

    fn warn(&self, text: &str) {
        let _ = self.1.send(Message::Warning(text.to_owned()));
    }
}

struct Dispatch<'a> {
    driver: &'a Local<'a>,
    performer: &'a Performer<'a>,
    outbox: Sender<Message<'a>>,
    /// The actions that an earlier session may have begun.
    inherited: HashSet<u32>,
    /// Each is performed once in a session at most.
    taken: HashSet<u32>,
    running: Vec<Purpose>,
    idle: Vec<(Purpose, Lease<'a>)>,
    /// The slice that had the proof tree last.
    at_the_gates: Option<String>,
    fault: Option<Error>,
    twin: Run,
}

/// Returns when nothing more can be performed. After a fault, what is under way is still finished and recorded.
pub fn drive<'a>(driver: &'a Local<'a>, run: &mut Run, performer: &'a Performer<'a>) -> Result<()> {
    let (outbox, inbox) = mpsc::channel();
    let (inherited, (taken, running, idle)) =
        (run.actions().iter().map(|action| action.id).collect(), Default::default());
    let mut dispatch = Dispatch {
        driver,
        performer,
        outbox,
        inherited,
        taken,
        running,
        idle,
        at_the_gates: None,
        fault: None,
        twin: run.clone(),
    };
    // It is copied only if it changes while a thread reads it.
    let mut shared = Arc::new(run.clone());
    let (mut doing, mut news_since) = (Activity::new(), None::<Instant>);
    thread::scope(|scope| {
        loop {
            while let Some(action) = dispatch.next(&shared) {
                let started = dispatch.start(scope, Arc::clone(&shared), action);
                dispatch.note(started);
            }
            if dispatch.running.is_empty() {
                break;
            }
            if news_since.take_if(|since| since.elapsed() >= NEWS_DELAY).is_some() && !doing.is_empty() {
                activity::publish(driver.project, &shared, &doing);
            }
            let patience = news_since.map_or(Duration::MAX, |since| NEWS_DELAY.saturating_sub(since.elapsed()));
            match inbox.recv_timeout(patience).ok() {
                None => {}
                Some(Message::Activity(action, text)) => {
                    driver.observer.activity_of(action, &text);
                    doing.insert(action, text);
                    news_since.get_or_insert_with(Instant::now);
                }
                Some(Message::Warning(text)) => driver.observer.warn(&text),
                Some(Message::Ended(ended)) => {
                    let (action, lease, outcome) = *ended;
                    doing.remove(&action.id);
                    let recorded = dispatch.finish(
                        Arc::make_mut(&mut shared),
                        &action,
                        lease,
                        outcome.unwrap_or_else(|panic| resume_unwind(panic)),
                    );
                    dispatch.note(recorded);
                }
            }
        }
    });
    *run = dispatch.twin;
    let interrupted = (driver.cancel.is_requested() && !run.actions().is_empty()).then(Error::interrupted);
    interrupted.or(dispatch.fault).map_or(Ok(()), Err)
}

impl<'a> Dispatch<'a> {
    fn next(&self, run: &Run) -> Option<Action> {
        // A budget or a usage limit stops only the calls that it is about.
        if self.driver.cancel.is_requested()
            || self.fault.as_ref().is_some_and(|fault| fault.kind != ErrorKind::Waiting)
            || self.running.len() >= run.jobs()
        {
            return None;
        }
        let has_tree =
            |action: &Action| tree_for(&action.task) == Purpose::Job || !self.running.contains(&Purpose::Proof);
        let open = run.actions().iter().filter(|action| {
            !self.taken.contains(&action.id) && has_tree(action) && !self.performer.awaits_answer(run, action)
        });
        // A slice keeps the proof tree for as long as it has use for it, or another's commit would outdate its steps.
        open.min_by_key(|action| (action.task.slice() != self.at_the_gates.as_deref(), action.id)).cloned()
    }

    fn start<'s>(&mut self, scope: &'s Scope<'s, '_>, run: Arc<Run>, action: Action) -> Result<()>
    where
        'a: 's,
    {
        let (purpose, project, with) = (tree_for(&action.task), self.driver.project, self.performer);
        self.taken.insert(action.id);
        let lease = match self.idle.iter().position(|(own, _)| *own == purpose) {
            Some(index) => self.idle.remove(index).1,
            None => Lease::take(project, purpose)?,
        };
        if purpose == Purpose::Proof {
            self.at_the_gates = action.task.slice().map(str::to_owned);
        }
        let (relay, may_be_begun) = (Relay(action.id, self.outbox.clone()), self.inherited.contains(&action.id));
        thread::Builder::new().stack_size(STACK_SIZE).spawn_scoped(scope, move || {
            let step =
                Step { with, project, observer: &relay, lease: &lease, run: &run, action: &action, may_be_begun };
            let outcome = catch_unwind(AssertUnwindSafe(|| step.perform()));
            drop(run);
            let _ = relay.1.send(Message::Ended(Box::new((action, lease, outcome))));
        })?;
        self.running.push(purpose);
        Ok(())
    }

    fn finish(&mut self, run: &mut Run, action: &Action, lease: Lease<'a>, outcome: Result<Outcome>) -> Result<()> {
        let purpose = tree_for(&action.task);
        if let Some(index) = self.running.iter().position(|own| *own == purpose) {
            self.running.remove(index);
        }
        // After a fault the tree is let go, so that its edits are kept before it is used again.
        let outcome = outcome?;
        self.idle.push((purpose, lease));
        let is_open = run.actions().iter().any(|open| open.id == action.id);
        if is_open {
            self.driver.advance_by(&mut self.twin, run, Input::Finished { action: action.id, outcome })
        } else {
            Ok(())
        }
    }

    /// Keeps the first fault, unless a later one is graver.
    fn note(&mut self, result: Result<()>) {
        if let Err(error) = result
            && self
                .fault
                .as_ref()
                .is_none_or(|first| first.kind == ErrorKind::Waiting && error.kind != ErrorKind::Waiting)
        {
            self.fault = Some(error);
        }
    }
}
