//! Accounts for what the reader passed over, so that nothing is lost without a warning.
//!
//! The other modules decide what counts. This one lists everything that might, and subtracts what they took.

mod candidates;
mod work;

use std::collections::{HashMap, HashSet};
use std::fmt::Write;

use planproof_model::Plan;
use planproof_model::text::{code_span, one_line};

pub use self::work::ignored_work_warnings;
use super::commands::WrittenCommand;
use super::edits::Scope;
use super::shell::{self, Nature, nature_of};
use super::source::Source;
use crate::{Problem, ProblemKind};

/// A warning quotes this many items. It gives only the lines of the rest.
const QUOTED_LIMIT: usize = 8;
const LINES_LIMIT: usize = 100;

/// Something that a plan writes, and that has no effect on a run beyond being text for the agents.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Unused {
    pub kind: UnusedKind,
    pub text: String,
    pub line: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum UnusedKind {
    /// A test, build or linter that is not run.
    Check,
    /// Any other command that is not run.
    Command,
    /// A file that is not in the scope.
    Path,
    /// A checkbox or a criterion that nobody is asked about.
    Criterion,
}

impl UnusedKind {
    pub fn name(self) -> &'static str {
        match self {
            Self::Check => "check",
            Self::Command => "command",
            Self::Path => "path",
            Self::Criterion => "criterion",
        }
    }

    fn wording(self) -> Wording {
        let hint = "to run one, write \"- `command` exits 0\" under \"Acceptance\", or use `planproof plan pin`";
        match self {
            Self::Check => Wording { singular: "check is not run", plural: "checks are not run", hint },
            Self::Command => Wording { singular: "command is not run", plural: "commands are not run", hint },
            Self::Path => Wording {
                singular: "path is not read as a file to change",
                plural: "paths are not read as files to change",
                hint: "if a slice must change one, list it under \"Files\", or use `planproof plan pin`",
            },
            Self::Criterion => Wording {
                singular: "criterion is not proven",
                plural: "criteria are not proven",
                hint: "move it to \"Acceptance\", or use `planproof plan pin`",
            },
        }
    }
}

/// The text of the warning about one kind of unused item. `singular` or `plural` follows their number.
struct Wording {
    singular: &'static str,
    plural: &'static str,
    hint: &'static str,
}

/// What the reader took from one slice, or from the rest of the plan.
#[derive(Debug, Default)]
pub struct Taken {
    /// The commands that are run, as they are written.
    pub commands: HashSet<String>,
    /// The blocks that are a criterion, a part of one, or a step that every run does.
    pub blocks: HashSet<usize>,
    /// The blocks that are left to a person, together with their commands.
    pub manual_blocks: HashSet<usize>,
    /// What the reader has left of the blocks that it took.
    pub left: Vec<Unused>,
}

/// Returns what the plan writes outside its done slices, and the reader did not take.
pub fn find(source: &Source<'_>, plan: &Plan, in_slices: &[Taken], plan_wide: &Taken) -> Vec<Unused> {
    let open = in_slices.iter().zip(&plan.slices).filter(|(_, slice)| !slice.done).map(|(taken, _)| taken);
    let all: Vec<_> = open.chain([plan_wide]).collect();
    let run_anywhere: HashSet<_> = all.iter().flat_map(|taken| &taken.commands).map(String::as_str).collect();
    let shared = Scope::of(&plan.files);
    let own: Vec<_> = plan.slices.iter().map(|slice| Scope::of(&slice.files)).collect();
    let anywhere = Scope::of(plan.slices.iter().flat_map(|slice| &slice.files).chain(&plan.files));
    let mut unused: Vec<_> = all.iter().flat_map(|taken| taken.left.clone()).collect();
    for (index, commands) in source.possible_commands().into_iter().enumerate() {
        let owner = source.region_of[index];
        if owner.is_some_and(|owner| plan.slices[owner].done) {
            continue;
        }
        let taken = owner.map_or(plan_wide, |owner| &in_slices[owner]);
        // It does not help a slice that another one runs its command.
        let is_run = |command: &str| match owner {
            Some(_) => taken.commands.contains(command) || plan_wide.commands.contains(command),
            None => run_anywhere.contains(command),
        };
        let is_ticked = source.blocks[index].tick.is_some_and(|tick| tick.is_done);
        if !taken.manual_blocks.contains(&index) && !is_ticked {
            unused.extend(commands.iter().flat_map(|written| unused_commands(written, is_run)));
        }
        if !taken.blocks.contains(&index) && source.looks_like_criterion(index) {
            let block = &source.blocks[index];
            unused.push(Unused { kind: UnusedKind::Criterion, text: block.text.clone(), line: block.line() });
        }
        // A slice without a list may change any file, and the text outside the slices is background. There, only an
        // entry of a file list can be lost.
        let in_slice = owner.filter(|owner| source.regions[*owner].head.is_some());
        let (scope, is_limited) = match in_slice {
            Some(owner) if !plan.slices[owner].files.is_empty() => (&own[owner], true),
            Some(_) => (&shared, !plan.files.is_empty()),
            None => (&anywhere, false),
        };
        let is_entry = || {
            source.looks_like_file_entry(index)
                && (!taken.blocks.contains(&index) || source.is_introduced_as_files(index))
        };
        if !is_ticked && (is_limited || is_entry()) {
            let lost = source.written_paths(index).into_iter().filter(|path| !scope.covers(path) && !is_run(path));
            unused.extend(lost.map(|text| Unused {
                kind: UnusedKind::Path,
                line: source.line_with(index, &text),
                text,
            }));
        }
    }
    unused.sort_by_key(|item| item.line);
    let mut seen = HashSet::new();
    unused.retain(|item| seen.insert((item.kind, item.text.clone(), item.line)));
    unused
}

/// Returns the command if it is not run, or else the parts of it that were dropped.
fn unused_commands(written: &WrittenCommand, is_run: impl Fn(&str) -> bool) -> Vec<Unused> {
    // A run makes the commit itself.
    let is_commit = |text: &str| ["git add", "git commit"].iter().any(|start| text.starts_with(start));
    let (runnable, nature) = shell::runnable_part(&written.text);
    let parts = planproof_shell::split(&written.text);
    let unused = |kind, text: &str| Unused { kind, text: text.to_owned(), line: written.line };
    if is_run(&written.text) || parts.iter().all(|part| is_commit(part.text) || nature_of(part.text) == Nature::Glue) {
        Vec::new()
    } else if is_run(&runnable) {
        let dropped = parts.iter().map(|part| part.text).filter(|part| !runnable.contains(part) && !is_commit(part));
        dropped
            .filter(|part| !matches!(nature_of(part), Nature::Glue | Nature::Display))
            .map(|part| unused(UnusedKind::Command, part))
            .collect()
    } else {
        vec![unused(if nature == Nature::Check { UnusedKind::Check } else { UnusedKind::Command }, &written.text)]
    }
}

/// Returns one warning for each kind of unused item, leaving out the items that an `earlier` warning quotes.
pub fn warnings(unused: &[Unused], earlier: &[Problem]) -> Vec<Problem> {
    let messages: HashMap<_, _> = earlier.iter().map(|warning| (warning.line, &warning.message)).collect();
    let is_new = |item: &&Unused| messages.get(&item.line).is_none_or(|message| !message.contains(&item.text));
    let unused: Vec<_> = unused.iter().filter(is_new).collect();
    let kinds = [UnusedKind::Check, UnusedKind::Command, UnusedKind::Path, UnusedKind::Criterion];
    kinds.into_iter().filter_map(|kind| warning(kind, &unused)).collect()
}

fn warning(kind: UnusedKind, unused: &[&Unused]) -> Option<Problem> {
    let items: Vec<_> = unused.iter().filter(|item| item.kind == kind).collect();
    let mut seen = HashSet::new();
    let (mut quoted, mut other_lines) = (Vec::new(), Vec::new());
    for item in &items {
        if seen.insert(&item.text) && quoted.len() < QUOTED_LIMIT {
            let text = one_line(&item.text, 60);
            let text = if kind == UnusedKind::Criterion { format!("\"{text}\"") } else { code_span(&text) };
            quoted.push(format!("{text} (line {})", item.line));
        } else {
            other_lines.push(item.line.to_string());
        }
    }
    let Wording { singular, plural, hint } = kind.wording();
    let mut message =
        format!("{} {}: {}", seen.len(), if seen.len() == 1 { singular } else { plural }, quoted.join(", "));
    other_lines.dedup();
    if !other_lines.is_empty() {
        let noun = if other_lines.len() == 1 { "line" } else { "lines" };
        let more = if other_lines.len() > LINES_LIMIT { " and later" } else { "" };
        other_lines.truncate(LINES_LIMIT);
        let _ = write!(message, ", and on {noun} {}{more}", other_lines.join(", "));
    }
    Some(Problem::new(items.first()?.line, message, hint).of_kind(ProblemKind::Unused))
}
