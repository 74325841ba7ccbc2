//! Watching a run: its story line by line and, on a terminal, one live line beneath it.

use std::cell::RefCell;
use std::time::Duration;

use indicatif::{ProgressBar, ProgressStyle};
use planproof_engine::Observer;
use planproof_engine::report::Cost;
use planproof_model::run::{Event, Run, Task};
use planproof_model::text::one_line;

use crate::page::{Page, dim, harmless};
use crate::render::story::{self, Detail};
use crate::render::units;
use crate::ui;

pub struct Progress {
    live: ProgressBar,
    state: RefCell<State>,
}

#[derive(Default)]
struct State {
    /// Without a live line, an agent's actions become lines of their own.
    is_agent_working: bool,
    last_activity: String,
}

impl Progress {
    pub fn new() -> Self {
        let live = ProgressBar::new_spinner();
        if let Ok(style) =
            ProgressStyle::with_template("{spinner:.cyan} {elapsed_precise:.dim} {prefix:.bold} {wide_msg:.dim}")
        {
            live.set_style(style);
        }
        Self { live, state: RefCell::default() }
    }

    fn print(&self, page: &Page) {
        self.live.suspend(|| ui::tell(page));
    }

    fn animate(&self) {
        if !self.live.is_hidden() {
            self.live.enable_steady_tick(Duration::from_millis(100));
        }
    }
}

impl Observer for Progress {
    fn event(&self, run: &Run, event: &Event) {
        let page = story::tell(run, event, if self.live.is_hidden() { Detail::Steps } else { Detail::Results });
        if !page.is_empty() {
            self.print(&page);
        }
        let Some(action) = run.actions().first() else { return };
        let is_agent_working = matches!(action.task, Task::Build { .. } | Task::Audit { .. });
        self.state.replace(State { is_agent_working, ..State::default() });
        let slice = action.task.slice().map(|id| {
            format!("slice {id} ({}/{})", run.slices.iter().filter(|s| s.is_done()).count() + 1, run.slices.len())
        });
        let spent = Cost::of(run).usd.filter(|usd| *usd > 0.0).map(units::dollars);
        let parts: Vec<_> = [slice, Some(story::stage(run, &action.task)), spent].into_iter().flatten().collect();
        self.live.set_prefix(harmless(&parts.join(" · ")));
        self.live.set_message("");
        self.animate();
    }

    fn activity(&self, text: &str) {
        let (text, mut state) = (one_line(text, 160), self.state.borrow_mut());
        if self.live.is_hidden() && state.is_agent_working && text != state.last_activity {
            ui::tell(&Page::of([dim(format!("    {text}"))]));
        }
        self.live.set_message(harmless(&text));
        self.animate();
        state.last_activity = text;
    }

    fn warn(&self, text: &str) {
        self.print(&ui::warning(text));
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        self.live.finish_and_clear();
    }
}
