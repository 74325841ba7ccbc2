//! Detects plans that were begun and then left, in every dialect that `read_plan` reads.

use std::collections::HashSet;

use planproof_markdown::{inline, read_plan};
use planproof_model::dead_end::{DeadEnd, DeadEndKind, Place};
use planproof_model::files::extension;
use planproof_model::paths::file_name;
use planproof_model::text::{code_span, count};
use planproof_model::{FileAction, Slice};

use crate::history::History;
use crate::page::{Page, is_settled};
use crate::survey::File;
use crate::{Scan, Survey};

/// The most open slices that are cited.
const EVIDENCE_LIMIT: usize = 5;

/// The plans that may record some progress.
pub struct BegunPlans<'s>(Vec<&'s File>);

impl<'s> BegunPlans<'s> {
    pub fn find(survey: &'s Survey<'_>) -> Self {
        // Beside a `spec.md` or a `tasks.md`, a `plan.md` is only the design. Its boxes are not the work.
        let is_design = |path: &str| {
            file_name(path) == "plan.md"
                && ["tasks.md", "spec.md"].iter().any(|name| survey.exists(&path.replace("plan.md", name)))
        };
        let is_begun = |file: &&File| file.is_plan && !is_design(&file.path) && may_record_progress(&file.text);
        Self(survey.files.iter().filter(is_begun).collect())
    }

    pub fn paths(&self) -> impl Iterator<Item = &str> {
        self.0.iter().map(|file| file.path.as_str())
    }

    pub fn report_unfinished(&self, survey: &Survey<'_>, history: &History<'_>, scan: &mut Scan) {
        let is_proposal = |found: &&DeadEnd| found.kind == DeadEndKind::StalledProposal;
        let stalled: HashSet<_> = scan.found.iter().filter(is_proposal).map(|found| found.subject.clone()).collect();
        let stale = self.0.iter().filter(|file| history.is_stale(&file.path) && !stalled.contains(&file.path));
        scan.found.extend(stale.filter_map(|file| unfinished(survey, file)));
    }
}

fn unfinished(survey: &Survey<'_>, file: &File) -> Option<DeadEnd> {
    let plan = read_plan(&file.text).ok()?.plan;
    let page = Page::new(file);
    if !plan.slices.iter().any(|slice| slice.done || box_counts(&page, slice).ticked > 0) {
        return None;
    }
    let first_line = plan.slices.iter().map(|slice| slice.line).min()?;
    if page.status_above(first_line).is_some_and(|status| is_settled(&status)) {
        return None;
    }
    // If most open slices have the files that they create, the work went on and only the marks stopped.
    let creating: Vec<_> = plan.due().filter_map(|slice| has_its_files(survey, slice)).collect();
    if creating.iter().filter(|has_files| **has_files).count() * 2 > creating.len() {
        return None;
    }
    let open: Vec<_> = plan.due().filter(|slice| is_unbuilt(survey, &page, slice)).collect();
    // A lone checklist is seldom a plan, and what is left of a nearly finished plan is usually its wrap-up.
    if plan.slices.len() < 2 || open.len() * 5 < plan.slices.len() {
        return None;
    }
    let evidence: Vec<Place> =
        open.iter().take(EVIDENCE_LIMIT).map(|slice| page.line(slice.line.saturating_sub(1))).collect();
    let first = evidence.first()?.clone();
    let title =
        format!("{} was left with {} of {} open", code_span(&file.path), open.len(), count(plan.slices.len(), "slice"));
    Some(DeadEnd { evidence, ..DeadEnd::new(DeadEndKind::UnfinishedPlan, &file.path, title, first) })
}

/// Returns whether the text is a plan with no open slice and no open box.
pub fn is_finished(text: &str) -> bool {
    !text.contains("[ ]")
        && may_record_progress(text)
        && read_plan(text).is_ok_and(|read| read.plan.due().next().is_none())
}

/// Returns whether an open slice is work that was not done, as opposed to a box that nobody ticked.
fn is_unbuilt(survey: &Survey<'_>, page: &Page<'_>, slice: &Slice) -> bool {
    // Finished plans often keep a few open boxes, for a check by hand or for a step that was dropped.
    let BoxCounts { ticked, open } = box_counts(page, slice);
    !slice.only_verifies() && has_its_files(survey, slice) != Some(true) && (ticked == 0 || open > ticked)
}

/// Returns whether all the files that the slice creates exist, or `None` if it creates none.
fn has_its_files(survey: &Survey<'_>, slice: &Slice) -> Option<bool> {
    let listed = slice.files.iter().filter(|file| file.action == FileAction::Create && !file.shared);
    let mut created: Vec<_> = listed.map(|file| file.path.as_str()).collect();
    if created.is_empty() {
        created = slice.text.lines().filter_map(created_path).collect();
    }
    if created.is_empty() { None } else { Some(created.into_iter().all(|path| survey.exists(path))) }
}

/// Returns the path in a title or a task such as "- [ ] T3 Create the model in `src/model.py`".
fn created_path(line: &str) -> Option<&str> {
    // Before the verb there can be a bullet, a box, a number and tags.
    const VERB_REACH: usize = 8;
    let mut words = line.split_whitespace().map(|word| word.trim_end_matches(['`', '*', ',', ':', '.', ')']));
    words.by_ref().take(VERB_REACH).find(|word| word.trim_start_matches('*').eq_ignore_ascii_case("create"))?;
    words
        .map(|word| word.trim_start_matches(['`', '*', '(']))
        .find(|word| word.contains('/') && !extension(word).is_empty())
}

struct BoxCounts {
    ticked: usize,
    open: usize,
}

fn box_counts(page: &Page<'_>, slice: &Slice) -> BoxCounts {
    let end = slice.line + slice.text.lines().count();
    let own = page.blocks[page.blocks.partition_point(|block| block.line() < slice.line)..].iter();
    let boxes = own.take_while(|block| block.line() < end).filter_map(|block| block.tick);
    let (ticked, open): (Vec<_>, Vec<_>) = boxes.filter(|tick| !tick.is_optional).partition(|tick| tick.is_done);
    BoxCounts { ticked: ticked.len(), open: open.len() }
}

/// Returns whether the text has a ticked box, or a heading, status or table cell that may say "done".
///
/// The first call of `read_plan` costs as much as the rest of a scan, so this cheap test rules out most pages first.
fn may_record_progress(text: &str) -> bool {
    let is_status =
        |name: &str| words!("status state done progress 状态 状態 статус estado").contains(&*inline::words(name));
    let mut status_column = None;
    let mut is_in_table = false;
    let mut is_in_code = false;
    text.split(['\n', '\r']).map(str::trim).filter(|line| !line.is_empty()).any(|line| {
        let is_header = !std::mem::replace(&mut is_in_table, line.starts_with('|'));
        if is_in_table {
            if is_header || status_column.is_none() {
                status_column = line.split('|').position(is_status);
                return false;
            }
            return status_column.and_then(|column| line.split('|').nth(column)).is_some_and(may_say_done);
        }
        is_in_code ^= line.starts_with("```");
        let item = inline::bullet(line);
        if item.as_ref().is_some_and(|item| item.tick.is_some_and(|tick| tick.is_done)) {
            return true;
        }
        let text = item.map_or(line, |item| item.text);
        if let Some(label) = inline::label(text).filter(|label| is_status(&label.name)) {
            return may_say_done(&label.rest);
        }
        let may_be_title = line.starts_with(|c: char| c == '#' || c.is_ascii_digit()) || line.starts_with("**");
        // In a code block, such a line is a comment.
        may_be_title && !is_in_code && (text.contains("~~") || text.split([' ', '（']).any(may_say_done))
    })
}

/// Returns whether the text has a check mark, or starts with one of the words that the plan reader takes for "done".
fn may_say_done(text: &str) -> bool {
    let done = words!(
        "done complete completed finished implemented shipped landed merged x 完成 已完成 完了 완료 готово выполнено сделано \
         erledigt hecho completado completada concluido concluida concluído concluída terminé"
    );
    let first = text.split(|c: char| !c.is_alphabetic()).find(|word| !word.is_empty());
    text.contains(['✅', '✓', '✔', '☑', '🟢']) || first.is_some_and(|word| done.contains(&*word.to_lowercase()))
}
