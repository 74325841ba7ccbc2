//! Reading a plan, whichever tool or person wrote it.

mod commands;
mod criteria;
mod expectation;
mod files;
pub mod frame;
mod front_matter;
pub mod marks;
mod order;
mod outline;
mod progress;
pub mod shell;
mod slice;
mod source;
mod steps;
pub mod template;
mod topics;

use std::collections::{HashMap, HashSet};

use planproof_model::text::{count, one_line};
use planproof_model::{Criterion, Plan};

use self::source::Source;
use self::topics::Topic;
use crate::blocks::Shape;
use crate::lines::{Kind, Line};
use crate::{Problem, inline};

/// The largest plan, in bytes.
pub const SIZE_LIMIT: usize = 8 << 20;
pub const LINE_LIMIT: usize = 100_000;
const SLICE_LIMIT: usize = 1000;

#[derive(Clone, Debug, Default)]
pub struct Reading {
    pub plan: Plan,
    /// For each slice's id, the paths that it speaks of without listing them.
    pub mentions: HashMap<String, Vec<String>>,
    /// The specifications and designs that it points to, as their paths are written.
    pub references: Vec<String>,
    /// What keeps the plan from being run.
    pub errors: Vec<Problem>,
    pub warnings: Vec<Problem>,
}

/// Fails only for a text in which no plan can be found.
pub fn read_plan(text: &str) -> Result<Reading, Problem> {
    let source = Source::read(text)?;
    check_outline(&source)?;
    let mut reading =
        Reading { warnings: source.guesses.clone(), references: references(&source), ..Reading::default() };
    let outside = source.outside();
    let mut wide = criteria::gather(&source, outside.iter().copied(), false);
    reading.plan = Plan {
        title: title(&source),
        context: context(&source),
        risks: risks(&source),
        files: files::listed(&source, outside.iter().copied(), &mut Vec::new()),
        ..Plan::default()
    };
    for (unit, sites) in source.units.iter().zip(source.sites()) {
        let (mut slice, owed) = slice::read(&source, unit, &sites, &mut reading.warnings);
        if slice.title.is_empty() {
            slice.title.clone_from(&reading.plan.title);
        }
        let is_listed: HashSet<_> = slice.files.iter().map(|file| &file.path).collect();
        let mut mentions = files::mentioned(&source, unit.blocks.clone());
        mentions.retain(|path| !is_listed.contains(path));
        reading.mentions.insert(slice.id.clone(), mentions);
        wide.criteria.extend(owed.into_iter().filter(|_| !slice.optional));
        reading.plan.slices.push(slice);
    }
    reading.warnings.append(&mut wide.warnings);
    let mut commands = HashSet::new();
    wide.criteria.retain(|criterion| !criterion.inferred || commands.insert(criterion.command.clone()));
    wide.criteria.retain(|criterion| criterion.standing != planproof_model::Standing::Ticked);
    for (criterion, number) in wide.criteria.iter_mut().zip(1_usize..) {
        criterion.id = format!("{}{number}", Criterion::PLAN_WIDE);
    }
    let due: HashSet<_> = wide
        .criteria
        .iter()
        .filter(|one| one.standing == planproof_model::Standing::Due)
        .filter_map(|one| one.command.as_ref())
        .collect();
    let mut seen = HashSet::new();
    wide.validation.retain(|command| due.contains(command) && seen.insert(command.clone()));
    (reading.plan.checks, reading.plan.criteria) = (wide.validation, wide.criteria);
    reading.errors = order::link(&source, &mut reading.plan, &mut reading.warnings);
    if reading.plan.due().next().is_some() {
        reading.warnings.extend(unread(&source, &outside));
    }
    reading.warnings.sort_by_key(|warning| warning.line);
    Ok(reading)
}

/// Whether the text is sound markdown in which no slice can be found.
pub fn lacks_slices(text: &str) -> bool {
    Source::read(text).is_ok_and(|source| source.units.is_empty() && source.guesses.is_empty())
}

fn check_outline(source: &Source<'_>) -> Result<(), Problem> {
    let line = |unit: &outline::Unit| source.lines_of(unit).start + 1;
    if source.units.is_empty() {
        let message =
            if source.lines.iter().all(Line::is_blank) { "the plan is empty" } else { "the plan has no slices" };
        let problem = Problem::new(1, message, "start each slice with a heading such as \"### Slice 1: Add sub\"");
        return Err(source.guesses.first().cloned().unwrap_or(problem));
    }
    if let Some(extra) = source.units.get(SLICE_LIMIT) {
        return Err(Problem::new(line(extra), format!("a plan has at most {SLICE_LIMIT} slices"), "split the plan"));
    }
    let mut ids = HashSet::new();
    match source.units.iter().find(|unit| !ids.insert(unit.id.to_lowercase())) {
        Some(twin) => Err(Problem::new(line(twin), format!("a second slice has the id {}", twin.id), "renumber it")),
        None => Ok(()),
    }
}

/// What looks like work or like progress, and is not taken for it.
fn unread(source: &Source<'_>, outside: &[usize]) -> Vec<Problem> {
    let rows: HashSet<_> =
        source.sites().into_iter().flat_map(|sites| sites.rows).map(|site| site.place.start).collect();
    let is_stray = |index: &&usize| {
        let is_open = source.box_site(**index).is_some_and(|site| !site.is_done && !rows.contains(&site.place.start));
        is_open && !source.topics[**index].is_some_and(Topic::holds_no_work) && !source.is_optional(**index)
    };
    let stray: Vec<_> = outside.iter().filter(is_stray).collect();
    let boxes = stray.first().map(|first| {
        let message = format!(
            "{}, from here on, in no slice: a run neither does nor ticks them",
            count(stray.len(), "open task")
        );
        Problem::new(
            source.blocks[**first].line(),
            message,
            "give them a numbered heading like the slices', or move them into one",
        )
    });
    let status = source.matter.fields.get("status").filter(|field| progress::says_done(&field.value)).map(|field| {
        Problem::new(
            field.line + 1,
            "the plan is marked done as a whole, but its open slices will be run",
            "mark those that are done",
        )
    });
    let is_unnumbered_work = |unit: &outline::Unit| {
        let (head, next) = (&source.blocks[unit.head?], source.blocks.get(unit.blocks.end)?);
        let says_to = pattern!(r"^(final\w*|last|then|add|update|write|create|remove|fix|implement|refactor|document|clean ?up|wire|migrate)\b").is_match(&inline::words(&next.text));
        let is_beside = next.level().is_some()
            && next.level() == head.level()
            && source.owners[unit.blocks.end].is_none()
            && source.labels[unit.blocks.end].is_none();
        (is_beside && says_to).then(|| {
            Problem::new(
                next.line(),
                "this section is no slice, so nothing is built for it",
                "number it like the slices, if it is work",
            )
        })
    };
    boxes.into_iter().chain(status).chain(source.units.iter().filter_map(is_unnumbered_work)).collect()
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
    let named = ["name", "title"].map(|key| source.matter.fields.value(key).to_owned());
    let generic = pattern!(r"(?i)^((implementation |execution )?(plan|tasks))(: | - |$)|[ —-]+implementation plan$");
    let titles = heading.into_iter().chain(task()).chain(named).map(|title| {
        let is_labelled = title.split_once(": ").filter(|(label, _)| label.to_lowercase().ends_with("plan"));
        one_line(&is_labelled.map_or_else(|| generic.replace(&title, ""), |(_, rest)| rest.into()), 200)
    });
    titles.into_iter().find(|title| !title.is_empty()).unwrap_or_default()
}

fn context(source: &Source<'_>) -> String {
    let mut is_taken = vec![false; source.lines.len()];
    let title = source.title.map(|title| source.blocks[title].lines.clone());
    for lines in source.units.iter().map(|unit| source.lines_of(unit)).chain(title) {
        is_taken[lines].fill(true);
    }
    let rest = source
        .lines
        .iter()
        .zip(is_taken)
        .filter(|(line, is_taken)| !is_taken && (line.kind != Kind::FrontMatter || line.text != "---"));
    let mut lines: Vec<_> = rest.map(|(line, _)| line).collect();
    // The gaps and rules between slices are left without their slices.
    lines.dedup_by(|next, kept| kept.is_blank() && kept.kind != Kind::Code && (next.is_blank() || next.text == "---"));
    verbatim(lines.into_iter())
}

fn verbatim<'a>(lines: impl Iterator<Item = &'a Line<'a>>) -> String {
    lines.map(|line| line.raw).collect::<Vec<_>>().join("\n").trim().to_owned()
}

/// The bullets, and the first cells of the table rows, under a heading about risks.
fn risks(source: &Source<'_>) -> Vec<String> {
    let is_plan_wide = |index: usize| source.owners[index].is_none_or(|owner| source.units[owner].head.is_none());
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

/// The markdown files that the plan's context names after a word such as "Spec" or "Design".
fn references(source: &Source<'_>) -> Vec<String> {
    let is_about_a_document =
        pattern!(r"\b(specs?|specification|design|requirements|prd|proposal|research|rfc|adr)\b[^.:]{0,20}[:\]]");
    let is_context = |index: &usize| {
        source.owners[*index].is_none_or(|owner| source.units[owner].head.is_none())
            && !matches!(source.topics[*index], Some(Topic::Files(_)))
    };
    let blocks = (0..source.blocks.len()).filter(is_context).map(|index| &source.blocks[index]);
    let pointing = blocks.filter(|block| !block.is_code() && is_about_a_document.is_match(&block.text.to_lowercase()));
    let paths = pointing.flat_map(|block| pattern!(r"[\w./:-]+\.md\b").find_iter(&block.text));
    paths.map(|path| path.as_str().to_owned()).filter(|path| !path.contains("://")).take(50).collect()
}
