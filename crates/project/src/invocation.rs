//! What every use case is given.

use planproof_exec::Cancel;
use planproof_model::run::{Event, Run};

use crate::Project;

/// One command or request: the project that it works on, who watches it, and how it is interrupted.
#[derive(Clone, Copy)]
pub struct Invocation<'a> {
    pub project: &'a Project,
    pub observer: &'a dyn Observer,
    pub cancel: &'a Cancel,
}

/// Whoever watches: the terminal, for one.
pub trait Observer {
    /// An event is in the journal. `run` is the state just after it.
    fn event(&self, run: &Run, event: &Event);

    /// What is going on now, which is not worth keeping.
    fn activity(&self, text: &str);

    /// The same, for one of a run's actions.
    fn activity_of(&self, _action: u32, text: &str) {
        self.activity(text);
    }

    fn warn(&self, text: &str);
}
