//! Parses a plan in any supported dialect into a `Plan`, with errors and warnings.

pub mod commands;
pub mod commit;
mod criteria;
mod edits;
mod expectation;
mod files;
pub mod frame;
mod front_matter;
pub mod marks;
mod order;
mod outline;
mod paths;
mod progress;
mod sentences;
pub mod shell;
mod slice;
mod source;
mod steps;
pub mod template;
mod topics;
pub mod unused;

use std::collections::{HashMap, HashSet};

use planproof_model::text::one_line;
use planproof_model::{Criterion, Plan};

use self::source::Source;
use self::topics::Topic;
use self::unused::Unused;
use crate::blocks::{Block, Shape};
use crate::lines::{Line, LineKind};
use crate::{Problem, ProblemKind, inline};

/// The maximum size of a plan, in bytes.
pub const SIZE_LIMIT: usize = 8 << 20;
/// The maximum number of lines in a plan.
pub const LINE_LIMIT: usize = 100_000;
const SLICE_LIMIT: usize = 1000;

/// A parsed plan and its diagnostics.
#[derive(Clone, Debug, Default)]
pub struct ParsedPlan {
    pub plan: Plan,
    /// The paths that each slice mentions but does not list among its files, by slice id.
    pub mentions: HashMap<String, Vec<String>>,
    /// The paths of the specifications and designs that the plan refers to, as written.
    pub references: Vec<String>,
    /// Problems that prevent the plan from running.
    pub errors: Vec<Problem>,
    pub warnings: Vec<Problem>,
    /// The commands, paths and criteria that the reader passed over. `warnings` sums them up.
    pub unused: Vec<Unused>,
}

/// Parses a plan.
///
/// Fails if the text has no slices, repeats a slice id or exceeds a limit. Other errors go in [`ParsedPlan::errors`].
pub fn read_plan(text: &str) -> Result<ParsedPlan, Problem> {
    let source = Source::read(text)?;
    check_outline(&source)?;
    let mut reading = ParsedPlan {
        warnings: source.parse_warnings.iter().map(|warning| warning.clone().of_kind(ProblemKind::Structure)).collect(),
        references: references(&source),
        ..ParsedPlan::default()
    };
    let outside = source.outside();
    let mut plan_wide = criteria::collect_plan_wide(&source, &outside);
    reading.plan = Plan {
        title: title(&source),
        context: context(&source),
        risks: risks(&source),
        files: files::listed(&source, outside.iter().copied(), &mut Vec::new()),
        ..Plan::default()
    };
    let mut taken = Vec::new();
    for (region, markers) in source.regions.iter().zip(source.markers()) {
        let (mut slice, expected_failures) = slice::read(&source, region, &markers, &mut reading.warnings, &mut taken);
        if slice.title.is_empty() {
            slice.title.clone_from(&reading.plan.title);
        }

        if !slice.optional {
            plan_wide.criteria.extend(expected_failures);
        }
        reading.plan.slices.push(slice);
    }
    edits::widen_scopes(&source, &mut reading.plan);
    for (region, slice) in source.regions.iter().zip(&reading.plan.slices) {
        let listed: HashSet<_> = slice.files.iter().map(|file| &file.path).collect();
        let mut mentions = paths::mentioned(&source, region.blocks.clone());
        mentions.retain(|path| !listed.contains(path));
        reading.mentions.insert(slice.id.clone(), mentions);
    }
    reading.warnings.append(&mut plan_wide.warnings);
    let mut commands = HashSet::new();
    plan_wide.criteria.retain(|criterion| !criterion.inferred || commands.insert(criterion.command.clone()));
    plan_wide.criteria.retain(|criterion| criterion.standing != planproof_model::CriterionStatus::Ticked);
    for (criterion, number) in plan_wide.criteria.iter_mut().zip(1_usize..) {
        criterion.id = format!("{}{number}", Criterion::PLAN_WIDE);
    }
    let due: HashSet<_> = plan_wide
        .criteria
        .iter()
        .filter(|criterion| criterion.standing == planproof_model::CriterionStatus::Due)
        .filter_map(|criterion| criterion.command.as_ref())
        .collect();
    let mut seen = HashSet::new();
    plan_wide.validation.retain(|command| due.contains(command) && seen.insert(command.clone()));
    reading.plan.checks = plan_wide.validation;
    reading.plan.criteria = plan_wide.criteria;
    reading.errors = order::link(&source, &mut reading.plan, &mut reading.warnings);
    if reading.plan.due().next().is_some() {
        let ignored = unused::ignored_work_warnings(&source, &outside);
        reading.warnings.extend(ignored.into_iter().map(|warning| warning.of_kind(ProblemKind::Structure)));
        reading.unused = unused::find(&source, &reading.plan, &taken, &plan_wide.taken);
        reading.warnings.extend(unused::warnings(&reading.unused, &reading.warnings));
        reading.warnings.extend(source.overlong_command_warnings());
    }
    reading.warnings.sort_by_key(|warning| warning.line);
    Ok(reading)
}

/// Returns whether the text is well-formed markdown that contains no slices.
pub fn lacks_slices(text: &str) -> bool {
    Source::read(text).is_ok_and(|source| source.regions.is_empty() && source.parse_warnings.is_empty())
}

/// Fails if the plan has no slices, too many slices, or two slices with the same id.
fn check_outline(source: &Source<'_>) -> Result<(), Problem> {
    let line = |region: &outline::SliceRegion| source.lines_of(region).start + 1;
    if source.regions.is_empty() {
        let message =
            if source.lines.iter().all(Line::is_blank) { "the plan is empty" } else { "the plan has no slices" };
        let problem = Problem::new(1, message, "start each slice with a heading such as \"### Slice 1: Add sub\"");
        return Err(source.parse_warnings.first().cloned().unwrap_or(problem));
    }
    if let Some(extra) = source.regions.get(SLICE_LIMIT) {
        return Err(Problem::new(line(extra), format!("a plan has at most {SLICE_LIMIT} slices"), "split the plan"));
    }
    let mut ids = HashSet::new();
    match source.regions.iter().find(|region| !ids.insert(region.id.to_lowercase())) {
        Some(duplicate) => {
            Err(Problem::new(line(duplicate), format!("a second slice has the id {}", duplicate.id), "renumber it"))
        }
        None => Ok(()),
    }
}

fn title(source: &Source<'_>) -> String {
    let heading =
        source.title.filter(|title| !source.is_head(*title)).map(|title| inline::plain(&source.blocks[title].text));
    let task = || {
        source
            .blocks
            .iter()
            .take(5)
            .find_map(|block| block.label.as_ref().filter(|label| label.name == "task"))
            .map(|label| label.rest.clone())
    };
    let named = ["name", "title"].map(|key| source.front_matter.fields.value(key).to_owned());
    let generic = pattern!(r"(?i)^((implementation |execution )?(plan|tasks))(: | - |$)|[ —-]+implementation plan$");
    let titles = heading.into_iter().chain(task()).chain(named).map(|title| {
        let is_labelled = title.split_once(": ").filter(|(label, _)| label.to_lowercase().ends_with("plan"));
        one_line(&is_labelled.map_or_else(|| generic.replace(&title, ""), |(_, rest)| rest.into()), 200)
    });
    titles.into_iter().find(|title| !title.is_empty()).unwrap_or_default()
}

/// Returns the plan's text without its title and its slices.
fn context(source: &Source<'_>) -> String {
    let mut is_taken = vec![false; source.lines.len()];
    let title = source.title.map(|title| source.blocks[title].lines.clone());
    for lines in source.regions.iter().map(|region| source.lines_of(region)).chain(title) {
        is_taken[lines].fill(true);
    }
    let rest = source
        .lines
        .iter()
        .zip(is_taken)
        .filter(|(line, is_taken)| !is_taken && (line.kind != LineKind::FrontMatter || line.text != "---"));
    let mut lines: Vec<_> = rest.map(|(line, _)| line).collect();
    // Removing the slices leaves runs of blank lines and horizontal rules behind.
    lines.dedup_by(|next, kept| {
        kept.is_blank() && kept.kind != LineKind::Code && (next.is_blank() || next.text == "---")
    });
    verbatim(lines.into_iter())
}

/// Joins the original text of the lines with `\n`, and trims the result.
fn verbatim<'a>(lines: impl Iterator<Item = &'a Line<'a>>) -> String {
    lines.map(|line| line.raw).collect::<Vec<_>>().join("\n").trim().to_owned()
}

/// Returns the top-level bullets, and the first cell of each table row, under a heading about risks.
fn risks(source: &Source<'_>) -> Vec<String> {
    let is_plan_wide = |index: usize| source.region_of[index].is_none_or(|owner| source.regions[owner].head.is_none());
    let risk = |index: usize| match source.blocks[index].shape {
        Shape::Row(Some(_)) => source.cells(index).first().copied(),
        Shape::Item(_) if source.ancestors(index).all(|outer| !source.blocks[outer].is_item()) => {
            Some(source.blocks[index].text.as_str())
        }
        _ => None,
    };
    let listed =
        (0..source.blocks.len()).filter(|index| source.topics[*index] == Some(Topic::Risks) && is_plan_wide(*index));
    listed
        .filter_map(risk)
        .filter(|risk| !inline::is_none(risk))
        .map(|risk| one_line(&inline::plain(risk), 200))
        .collect()
}

/// Returns the markdown files that the plan's context names after a word such as "Spec" or "Design".
fn references(source: &Source<'_>) -> Vec<String> {
    let is_context = |index: &usize| {
        source.region_of[*index].is_none_or(|owner| source.regions[owner].head.is_none())
            && !matches!(source.topics[*index], Some(Topic::Files(_)))
    };
    let blocks = (0..source.blocks.len()).filter(is_context).map(|index| &source.blocks[index]);
    let pointing = blocks.filter(|block| is_reference(block));
    let paths = pointing.flat_map(|block| pattern!(r"[\w./:-]+\.md\b").find_iter(&block.text));
    paths.map(|path| path.as_str().to_owned()).filter(|path| !path.contains("://")).take(50).collect()
}

/// Returns whether the block points to a document, as "Spec: `docs/a.md`" does.
fn is_reference(block: &Block) -> bool {
    let form =
        pattern!(r"\b(specs?|specification|design|requirements|prd|proposal|research|rfc|adr)\b[^.:]{0,20}[:\]]");
    !block.is_code() && form.is_match(&block.text.to_lowercase())
}
