//! Shows a run's progress on stderr: its events line by line and, on a terminal, a spinner line for each open action.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use indicatif::{MultiProgress, ProgressBar, ProgressStyle};
use planproof_model::run::{Event, Run};
use planproof_model::text::one_line;
use planproof_project::Observer;
use planproof_run::views::report::Cost;

use crate::page::{Page, dim, replace_control_chars};
use crate::render::events::{self, Detail};
use crate::render::units;
use crate::ui;

/// The key in `Progress::lines` for work that is not an action of a run. Real action ids are never 0.
const NO_ACTION: u32 = 0;

/// The [`Observer`] that prints events and keeps the spinner lines up to date.
pub struct Progress {
    screen: MultiProgress,
    started: Instant,
    /// The spinner lines, keyed by action id.
    lines: RefCell<BTreeMap<u32, SpinnerLine>>,
}

struct SpinnerLine {
    spinner: ProgressBar,
    /// The prefix for an agent's activity, which is printed as ordinary lines when there is no terminal. `None` for
    /// work that has no agent, whose activity is not printed.
    margin: Option<String>,
    last_activity: String,
}

impl Progress {
    pub fn new() -> Self {
        Self { screen: MultiProgress::new(), started: Instant::now(), lines: RefCell::default() }
    }

    fn print(&self, page: &Page) {
        self.screen.suspend(|| ui::print_stderr(page));
    }

    fn new_line(&self, margin: Option<String>) -> SpinnerLine {
        let spinner = self.screen.add(ProgressBar::new_spinner().with_elapsed(self.started.elapsed()));
        if let Ok(style) =
            ProgressStyle::with_template("{spinner:.cyan} {elapsed_precise:.dim} {prefix:.bold} {wide_msg:.dim}")
        {
            spinner.set_style(style);
        }
        if !self.screen.is_hidden() {
            spinner.enable_steady_tick(Duration::from_millis(100));
        }
        SpinnerLine { spinner, margin, last_activity: String::new() }
    }
}

impl Observer for Progress {
    fn event(&self, run: &Run, event: &Event) {
        let page =
            events::render_event(run, event, if self.screen.is_hidden() { Detail::Steps } else { Detail::Results });
        if !page.is_empty() {
            self.print(&page);
        }
        let mut lines = self.lines.borrow_mut();
        lines.retain(|id, _| run.actions().iter().any(|action| action.id == *id));
        let done = run.slices.iter().filter(|state| state.is_done()).count();
        let spent = Cost::of(run).usd.filter(|usd| *usd > 0.0).map(units::dollars);
        for action in run.actions() {
            let name = match action.task.slice() {
                Some(id) if run.jobs() > 1 => format!("{id:>3}"),
                _ => String::new(),
            };
            let line = lines.entry(action.id).or_insert_with(|| self.new_line(action.task.role().map(|_| name)));
            let slice = action.task.slice().map(|id| format!("slice {id} ({}/{})", done + 1, run.slices.len()));
            let parts: Vec<_> =
                [slice, Some(events::stage(run, &action.task)), spent.clone()].into_iter().flatten().collect();
            line.spinner.set_prefix(replace_control_chars(&parts.join(" · ")));
        }
    }

    fn activity(&self, text: &str) {
        self.activity_of(NO_ACTION, text);
    }

    fn activity_of(&self, action: u32, text: &str) {
        let text = one_line(&planproof_secrets::redact(text), 160);
        let mut lines = self.lines.borrow_mut();
        let line = lines.entry(action).or_insert_with(|| self.new_line(None));
        if let Some(margin) = &line.margin
            && self.screen.is_hidden()
            && text != line.last_activity
        {
            ui::print_stderr(&Page::of([dim(format!("{margin}    {text}"))]));
        }
        line.spinner.set_message(replace_control_chars(&text));
        line.last_activity = text;
    }

    fn warn(&self, text: &str) {
        self.print(&ui::warning(text));
    }
}

impl Drop for SpinnerLine {
    fn drop(&mut self) {
        self.spinner.finish_and_clear();
    }
}
