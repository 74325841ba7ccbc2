//! The context that is passed to every command.

use planproof_exec::Cancel;
use planproof_model::run::{Event, Run};

use crate::Project;

/// The context of one command or request: its project, its progress observer and its cancellation token.
#[derive(Clone, Copy)]
pub struct Invocation<'a> {
    pub project: &'a Project,
    pub observer: &'a dyn Observer,
    pub cancel: &'a Cancel,
}

/// Receives the progress of a command, for example to show it in the terminal.
pub trait Observer {
    /// Reports an event that was appended to the journal. `run` is the state just after the event.
    fn event(&self, run: &Run, event: &Event);

    /// Reports what is happening now. This text is not journalled.
    fn activity(&self, text: &str);

    /// Like [`Observer::activity`], for one of a run's actions.
    fn activity_of(&self, _action: u32, text: &str) {
        self.activity(text);
    }

    /// Reports a problem that does not stop the command.
    fn warn(&self, text: &str);
}
