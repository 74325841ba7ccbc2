//! Sorts the lines of console output by their prefix, and applies the runners' formats to each group.

use std::collections::{BTreeMap, HashMap};
use std::sync::{LazyLock, OnceLock};

use aho_corasick::AhoCorasick;
use planproof_model::TestReport;
use regex::Regex;
use serde_json::Value;

use super::formats::{FORMATS, Role};
use super::prefix;
use super::tally::{NameBudget, Tally};
use crate::output::visible_line;

/// This many lines are held back, so that short output without a report compiles no pattern.
const HELD_LINES: usize = 200;
/// The margin is what this many lines at the start have in common.
const MARGIN_LINES: usize = 20;
const STREAM_LIMIT: usize = 8192;

/// One rule of [`FORMATS`], whose pattern is compiled when a line first needs it.
struct Rule {
    format: usize,
    role: Role,
    source: &'static str,
    is_below_heading: bool,
    regex: OnceLock<Regex>,
}

struct Rules {
    all: Vec<Rule>,
    hints: AhoCorasick,
    rule_of_hint: Vec<usize>,
}

static RULES: LazyLock<Rules> = LazyLock::new(|| {
    let mut all = Vec::new();
    let mut hints = Vec::new();
    let mut rule_of_hint = Vec::new();
    for (format, rules) in FORMATS.iter().map(|format| format.rules).enumerate() {
        for &(role, rule_hints, source) in rules {
            hints.extend(rule_hints.split('|'));
            rule_of_hint.resize(hints.len(), all.len());
            all.push(Rule { format, role, source, is_below_heading: source.contains(r"\n"), regex: OnceLock::new() });
        }
    }
    #[expect(clippy::unwrap_used, reason = "the hints are fixed")]
    let hints = AhoCorasick::builder().kind(Some(aho_corasick::AhoCorasickKind::DFA)).build(hints).unwrap();
    Rules { all, hints, rule_of_hint }
});

#[derive(Default)]
pub struct Console {
    held: Vec<String>,
    /// `None` while lines are held back.
    margin: Option<String>,
    /// The lines without a prefix.
    plain: Stream,
    /// A line goes to `plain` and to each prefix that it may have. Only the right one ever sees a whole report.
    prefixed: HashMap<String, Stream>,
    is_full: bool,
    /// Nx prints each task's output in one piece, below a title.
    nx_task: Option<String>,
    budget: NameBudget,
}

#[derive(Default)]
struct Stream {
    lines: usize,
    /// The key is an index into [`FORMATS`].
    tallies: BTreeMap<usize, Tally>,
}

impl Console {
    pub fn push_line(&mut self, raw: &str) {
        // No rule matches a single character, and a flood of such lines is the slowest to read.
        if raw.len() <= 2 && self.margin.is_some() {
            return;
        }
        let mut line = visible_line(raw);
        if let Some(unwrapped) = go_event_output(&line) {
            line = visible_line(&unwrapped);
        }
        if self.margin.is_some() {
            self.read_line(line);
        } else {
            self.held.push(line);
            if self.held.len() == HELD_LINES {
                self.read_held_lines();
            }
        }
    }

    /// Returns one report for each runner under each prefix.
    pub fn finish(mut self) -> Vec<TestReport> {
        let text = self.held.join("\n");
        let summaries = FORMATS.iter().flat_map(|format| format.rules).filter(|(role, ..)| *role == Role::Summary);
        if summaries.flat_map(|(_, hints, _)| hints.split('|')).any(|hint| text.contains(hint)) {
            self.read_held_lines();
        }
        // A label on a single line is part of a message.
        let prefixed: BTreeMap<_, _> = self.prefixed.into_iter().filter(|(_, stream)| stream.lines > 1).collect();
        std::iter::once(self.plain).chain(prefixed.into_values()).flat_map(Stream::finish).collect()
    }

    fn read_held_lines(&mut self) {
        let held = std::mem::take(&mut self.held);
        // The reader ends the output with an empty line.
        let sample = held.strip_suffix(&[String::new()]).unwrap_or(&held);
        self.margin = Some(prefix::margin(&sample[..sample.len().min(MARGIN_LINES)]).to_owned());
        for line in held {
            self.read_line(line);
        }
    }

    fn read_line(&mut self, mut line: String) {
        let margin = self.margin.as_deref().filter(|margin| !margin.is_empty() && line.starts_with(margin));
        let mut offsets: Vec<_> = prefix::label_ends(&line).chain(margin.map(str::len)).collect();
        offsets.sort_unstable();
        offsets.dedup();
        if let Some(task) = line.strip_prefix("> nx run ") {
            self.nx_task = task.split_whitespace().next().map(str::to_owned);
        } else if line.starts_with(" NX ") {
            self.nx_task = None;
        }

        line.push('\n');
        let hints = RULES.hints.find_overlapping_iter(&line);
        let mut rules: Vec<_> = hints.map(|hint| RULES.rule_of_hint[hint.pattern()]).collect();
        rules.sort_unstable();
        rules.dedup();

        // A summary counts once, under the shortest prefix that fits.
        if self.plain.read(line.trim_end(), &rules, self.nx_task.as_deref(), &mut self.budget) {
            return;
        }
        for offset in offsets {
            let (prefix, rest) = line.split_at(offset);
            self.add_stream(prefix);
            if let Some(stream) = self.prefixed.get_mut(prefix)
                && stream.read(rest.trim_end(), &rules, prefix::task_name(prefix), &mut self.budget)
            {
                return;
            }
        }
    }

    /// Starts a stream for a new prefix.
    ///
    /// Most prefixes, such as `a.py:3: `, are not a task's label. At the limit, streams without a result are dropped.
    fn add_stream(&mut self, prefix: &str) {
        if self.is_full || self.prefixed.contains_key(prefix) {
            return;
        }
        if self.prefixed.len() == STREAM_LIMIT {
            self.prefixed.retain(|_, stream| stream.lines > 1 && !stream.tallies.is_empty());
            self.is_full = self.prefixed.len() > STREAM_LIMIT / 2;
        }
        self.prefixed.insert(prefix.to_owned(), Stream::default());
    }
}

impl Stream {
    /// Applies the rules to a line, and returns whether it is a summary.
    fn read(&mut self, line: &str, rules: &[usize], task: Option<&str>, budget: &mut NameBudget) -> bool {
        self.lines = self.lines.saturating_add(1);
        let mut is_summary = false;
        for rule in rules.iter().map(|index| &RULES.all[*index]) {
            let with_heading;
            let text = if rule.is_below_heading {
                let Some(heading) = self.tallies.get(&rule.format).and_then(Tally::heading) else { continue };
                with_heading = format!("{heading}\n{line}");
                &with_heading
            } else {
                line
            };
            let regex = rule.regex.get_or_init(|| crate::pattern(rule.source));
            if regex.is_match(text) {
                self.tallies.entry(rule.format).or_default().record(rule.role, regex, text, task, budget);
                is_summary |= rule.role == Role::Summary;
            }
        }
        is_summary
    }

    fn finish(self) -> Vec<TestReport> {
        let mut reports = Vec::new();
        let mut replaced = Vec::new();
        for (index, tally) in self.tallies {
            let format = &FORMATS[index];
            if !replaced.contains(&Some(format.runner))
                && let Some(report) = tally.finish(format)
            {
                reports.push(report);
                replaced.push(format.replaces);
            }
        }
        reports
    }
}

/// Returns the printed line that an event of `go test -json` carries, after the event's own prefix.
fn go_event_output(line: &str) -> Option<String> {
    if !line.ends_with('}') {
        return None;
    }
    let (prefix, event) = line.split_at(line.find("{\"Time\"")?);
    let event: Value = serde_json::from_str(event).ok()?;
    Some(format!("{prefix}{}", event["Output"].as_str()?))
}
