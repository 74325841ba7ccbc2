//! Watching a run: its events line by line and, on a terminal, a live line beneath it for each slice that is under way.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use indicatif::{MultiProgress, ProgressBar, ProgressStyle};
use planproof_model::run::{Event, Run};
use planproof_model::text::one_line;
use planproof_project::Observer;
use planproof_run::views::report::Cost;

use crate::page::{Page, dim, harmless};
use crate::render::events::{self, Detail};
use crate::render::units;
use crate::ui;

/// Stands for work that is no action of a run.
const NO_ACTION: u32 = 0;

pub struct Progress {
    screen: MultiProgress,
    started: Instant,
    /// By the id of their action.
    lines: RefCell<BTreeMap<u32, Line>>,
}

struct Line {
    live: ProgressBar,
    /// Without a terminal, an agent's actions become lines of their own, which begin so.
    margin: Option<String>,
    last_activity: String,
}

impl Progress {
    pub fn new() -> Self {
        Self { screen: MultiProgress::new(), started: Instant::now(), lines: RefCell::default() }
    }

    fn print(&self, page: &Page) {
        self.screen.suspend(|| ui::tell(page));
    }

    fn new_line(&self, margin: Option<String>) -> Line {
        let live = self.screen.add(ProgressBar::new_spinner().with_elapsed(self.started.elapsed()));
        if let Ok(style) =
            ProgressStyle::with_template("{spinner:.cyan} {elapsed_precise:.dim} {prefix:.bold} {wide_msg:.dim}")
        {
            live.set_style(style);
        }
        if !self.screen.is_hidden() {
            live.enable_steady_tick(Duration::from_millis(100));
        }
        Line { live, margin, last_activity: String::new() }
    }
}

impl Observer for Progress {
    fn event(&self, run: &Run, event: &Event) {
        let page = events::tell(run, event, if self.screen.is_hidden() { Detail::Steps } else { Detail::Results });
        if !page.is_empty() {
            self.print(&page);
        }
        let mut lines = self.lines.borrow_mut();
        lines.retain(|id, _| run.actions().iter().any(|action| action.id == *id));
        let done = run.slices.iter().filter(|state| state.is_done()).count();
        let spent = Cost::of(run).usd.filter(|usd| *usd > 0.0).map(units::dollars);
        for action in run.actions() {
            let name = action.task.slice().filter(|_| run.jobs() > 1).map(|id| format!("{id:>3}")).unwrap_or_default();
            let line = lines.entry(action.id).or_insert_with(|| self.new_line(action.task.role().map(|_| name)));
            let slice = action.task.slice().map(|id| format!("slice {id} ({}/{})", done + 1, run.slices.len()));
            let parts: Vec<_> =
                [slice, Some(events::stage(run, &action.task)), spent.clone()].into_iter().flatten().collect();
            line.live.set_prefix(harmless(&parts.join(" · ")));
        }
    }

    fn activity(&self, text: &str) {
        self.activity_of(NO_ACTION, text);
    }

    fn activity_of(&self, action: u32, text: &str) {
        let (text, mut lines) = (one_line(&planproof_secrets::redact(text), 160), self.lines.borrow_mut());
        let line = lines.entry(action).or_insert_with(|| self.new_line(None));
        if let Some(margin) = line.margin.as_ref().filter(|_| self.screen.is_hidden() && text != line.last_activity) {
            ui::tell(&Page::of([dim(format!("{margin}    {text}"))]));
        }
        line.live.set_message(harmless(&text));
        line.last_activity = text;
    }

    fn warn(&self, text: &str) {
        self.print(&ui::warning(text));
    }
}

impl Drop for Line {
    fn drop(&mut self) {
        self.live.finish_and_clear();
    }
}
