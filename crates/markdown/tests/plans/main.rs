//! Tests of reading and marking plans, and their shared helpers.
#![cfg(test)]

mod accounting;
mod dialects;
mod marks;
mod native;
mod properties;
mod prose;
mod saving;

use std::fmt::Write;
use std::path::Path;

use planproof_markdown::{Progress, read_plan};
use planproof_model::{Criterion, CriterionStatus, Plan, PlannedFile, SliceKind};

fn read(text: &str) -> Plan {
    read_plan(text).unwrap_or_else(|problem| panic!("{problem:?} in {text}")).plan
}

/// Returns the name and text of each markdown file in the folder.
fn plans_in(folder: &Path) -> Vec<(String, String)> {
    let paths = folder.read_dir().unwrap().map(|entry| entry.unwrap().path());
    let plan = |path: &Path| (path.file_stem().unwrap().display().to_string(), std::fs::read_to_string(path).unwrap());
    let mut plans: Vec<_> =
        paths.filter(|path| path.extension().is_some_and(|it| it == "md")).map(|path| plan(&path)).collect();
    plans.sort();
    plans
}

/// Returns one sample plan for each dialect.
fn samples() -> Vec<(String, String)> {
    plans_in(&Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/plans/samples"))
}

fn sample(name: &str) -> String {
    samples().into_iter().find(|(own, _)| own == name).unwrap().1
}

fn progress(ids: &[&str]) -> Progress {
    Progress { slices: ids.iter().map(|id| ((*id).to_owned(), false)).collect(), ..Progress::default() }
}

/// Summarises a plan without line numbers, with one line for each slice, file and criterion.
fn digest(plan: &Plan) -> String {
    let mut text = String::new();
    for slice in &plan.slices {
        let flags = [
            (slice.done, " done"),
            (slice.optional, " optional"),
            (slice.purpose == SliceKind::FailingTests, " red"),
            (slice.purpose == SliceKind::Person, " person"),
            (slice.only_verifies(), " verifies"),
        ];
        let flags: String = flags.into_iter().filter_map(|(holds, flag)| holds.then_some(flag)).collect();
        let joins = if slice.joins.is_empty() { String::new() } else { format!(" with {}", slice.joins.join(",")) };
        writeln!(text, "{} {} [after {}{joins}]{flags}", slice.id, slice.title, slice.depends_on.join(",")).unwrap();
        text += &details(&slice.files, &slice.criteria);
    }
    let plan_wide = details(&plan.files, &plan.criteria);
    if plan_wide.is_empty() { text } else { format!("{text}plan [checks {}]\n{plan_wide}", plan.checks.len()) }
}

fn details(files: &[PlannedFile], criteria: &[Criterion]) -> String {
    let files = files
        .iter()
        .map(|file| format!("  {} {}\n", if file.implied { "change" } else { file.action.verb() }, file.path));
    let criterion = |criterion: &Criterion| {
        let what = match &criterion.command {
            Some(command) => format!("run {command}{}", if criterion.judged { " +audit" } else { "" }),
            None => {
                format!("{} {}", if criterion.manual { "person" } else { "audit" }, criterion.text.replace('\n', " "))
            }
        };
        format!(
            "  {what}{}\n",
            if criterion.standing == CriterionStatus::Due {
                String::new()
            } else {
                format!(" ({:?})", criterion.standing)
            }
        )
    };
    files.chain(criteria.iter().map(criterion)).collect()
}
