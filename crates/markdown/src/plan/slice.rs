//! Builds a `Slice` from its region of the plan.

use planproof_model::text::{code_span, one_line};
use planproof_model::{Criterion, CriterionStatus, Slice, SliceKind};

use super::criteria::{self, CollectedCriteria};
use super::outline::SliceRegion;
use super::progress::{SliceMarkers, find_title_mark};
use super::source::Source;
use super::steps::{StepKind, says_optional, starts_with_edit_verb, without_numbering};
use super::topics::Topic;
use super::unused::Taken;
use super::{files, verbatim};
use crate::{Problem, ProblemKind, inline};

/// Returns the slice, and the criteria whose commands are meant to fail after it but must pass by the end of the plan.
pub fn read(
    source: &Source<'_>,
    region: &SliceRegion,
    markers: &SliceMarkers,
    warnings: &mut Vec<Problem>,
    taken: &mut Vec<Taken>,
) -> (Slice, Vec<Criterion>) {
    let lines = source.lines_of(region);
    let line = lines.start + 1;
    let mut collected = criteria::collect_for_slice(source, region);
    let title = title(region);
    let done = source.is_done(markers, |marker| marker.is_done);
    let mut found = std::mem::take(&mut collected.warnings);
    let files = files::listed(source, region.blocks.clone(), &mut found);
    if !done {
        warnings.extend(found);
    }
    if let Some((open, _)) = markers.boxes.iter().find(|(index, marker)| {
        done && !marker.is_done
            && !source.is_optional(*index)
            && StepKind::of(&source.blocks[*index].text) != StepKind::Housekeeping
    }) {
        let message = format!("slice {} is marked done and will be skipped, though this box is open", region.id);
        let warning = Problem::new(source.blocks[*open].line(), message, "tick it, or remove the slice's done mark");
        warnings.push(warning.of_kind(ProblemKind::Structure));
    }
    let purpose = purpose(source, region, &title, &collected, files.is_empty());
    if purpose == SliceKind::FailingTests {
        collected.taken.commands.extend(collected.failing.iter().map(|failing| failing.written.clone()));
    }
    taken.push(collected.taken);
    let mut criteria = collected.criteria;
    // In a manual slice, every criterion without a command is manual too.
    if purpose == SliceKind::Person {
        for criterion in criteria.iter_mut().filter(|criterion| criterion.command.is_none()) {
            criterion.manual = true;
            criterion.judged = false;
        }
        if !criteria.iter().any(|criterion| criterion.manual) {
            criteria.push(Criterion { text: title.clone(), line, manual: true, ..Criterion::default() });
        }
    }
    let mut expected_failures = Vec::new();
    if purpose == SliceKind::FailingTests {
        expected_failures.extend(criteria.extract_if(.., |criterion| criterion.inferred));
        expected_failures.extend(collected.failing.into_iter().map(|failing| {
            let text = format!("{} exits 0", code_span(&failing.command));
            Criterion {
                text,
                line: failing.line,
                command: Some(failing.command),
                inferred: true,
                ..Criterion::default()
            }
        }));
    }
    criteria.iter_mut().zip(1_usize..).for_each(|(criterion, number)| criterion.id = number.to_string());
    let has_only_extras = collected.steps.is_empty()
        && criteria.iter().any(|criterion| criterion.standing == CriterionStatus::Optional)
        && !markers.boxes.is_empty();
    let optional = !done && (has_only_extras || is_optional(source, region));
    let text = verbatim(source.lines[lines].iter());
    (
        Slice {
            id: region.id.clone(),
            title,
            line,
            text,
            done,
            optional,
            purpose,
            files,
            criteria,
            changeable_tests: changeable_tests(source, region),
            ..Slice::default()
        },
        expected_failures,
    )
}

impl Source<'_> {
    /// Returns the indexes of the region's lines.
    pub(crate) fn lines_of(&self, region: &SliceRegion) -> std::ops::Range<usize> {
        self.blocks[region.blocks.start].lines.start..self.blocks[region.blocks.end - 1].lines.end
    }
}

/// Returns the entries under `Tests that may change`: code spans, or else the parts between commas.
fn changeable_tests(source: &Source<'_>, region: &SliceRegion) -> Vec<String> {
    let mut entries = Vec::new();
    for index in region.blocks.clone().filter(|index| source.topics[*index] == Some(Topic::ChangeableTests)) {
        let block = &source.blocks[index];
        let text = match source.own_topics[index] {
            Some(Topic::ChangeableTests) if block.level().is_some() => continue,
            Some(Topic::ChangeableTests) => block.rest(),
            _ if block.is_item() || block.is_code() => &block.text,
            // A paragraph after the list is the slice's prose again, unless it is the label's only content.
            _ if entries.is_empty() => &block.text,
            _ => continue,
        };
        if inline::is_none(text) {
            continue;
        }
        let spans = inline::code_spans(text);
        if spans.is_empty() {
            let quotes = ['"', '\'', '“', '”', '‘', '’'];
            entries.extend(
                text.split([',', ';', '\n']).map(|entry| entry.trim().trim_end_matches('.').trim_matches(quotes)),
            );
        }
        entries.extend(spans.into_iter().map(|(_, entry)| entry.trim()));
    }
    entries.into_iter().filter(|entry| !entry.is_empty()).map(|entry| entry.replace('\\', "/")).collect()
}

fn title(region: &SliceRegion) -> String {
    let mut title = pattern!(r"<!--.*?-->").replace_all(&region.title, "").into_owned();
    if let Some((mark, _)) = find_title_mark(&title) {
        title.replace_range(mark, "");
    }
    let title = one_line(title.trim_end_matches([' ', ':']), 200);
    if title.is_empty() && region.head.is_some() { format!("Slice {}", region.id) } else { title }
}

fn is_optional(source: &Source<'_>, region: &SliceRegion) -> bool {
    let is_cancelled =
        region.todo.is_some_and(|todo| source.front_matter.todos[todo].fields.value("status").starts_with("cancel"));
    let Some(head) = region.head else { return false };
    // A plan that lacks a heading between "Non-goals" and its tasks has not put them all off.
    let holds_every_slice = |section: usize| {
        let inside = section..source.blocks[section].end;
        [source.regions.first(), source.regions.last()]
            .into_iter()
            .flatten()
            .all(|region| inside.contains(&region.blocks.start))
    };
    let mut outer = std::iter::successors(source.blocks[head].parent, |inner| source.blocks[*inner].parent)
        .filter(|outer| source.title != Some(*outer));
    is_cancelled
        || says_optional(&region.title)
        || source.blocks[head].tick.is_some_and(|tick| tick.is_optional)
        || outer.any(|outer| {
            source.own_topics[outer] == Some(Topic::Later) && !region.is_native() && !holds_every_slice(outer)
                || says_optional(&source.blocks[outer].text)
        })
}

fn purpose(
    source: &Source<'_>,
    region: &SliceRegion,
    title: &str,
    collected: &CollectedCriteria,
    lists_no_files: bool,
) -> SliceKind {
    let has = |steps: &[StepKind]| collected.steps.iter().any(|step| steps.contains(step));
    if lists_no_files
        && ((StepKind::of(title) == StepKind::Manual && !region.is_native())
            || (has(&[StepKind::Manual]) && !has(&[StepKind::Work, StepKind::Verify]) && is_all_boxes(source, region)))
    {
        SliceKind::Person
    } else if adds_failing_tests(source, region, title, collected) {
        SliceKind::FailingTests
    } else if (!collected.steps.is_empty() && !has(&[StepKind::Work]) && is_all_boxes(source, region))
        || matches!(StepKind::of(title), StepKind::Verify | StepKind::Routine | StepKind::Housekeeping)
            && !region.is_native()
    {
        SliceKind::Verify
    } else {
        SliceKind::Build
    }
}

/// Returns whether the slice's checkboxes describe all of its work, unlike a list of criteria under a description.
fn is_all_boxes(source: &Source<'_>, region: &SliceRegion) -> bool {
    let is_task =
        |index: usize| source.blocks[index].tick.is_some() && !source.topics[index].is_some_and(Topic::is_about_proof);
    region.blocks.clone().any(is_task)
        && !region.blocks.clone().any(|index| source.blocks[index].is_code() && source.commands_in(index).is_empty())
}

/// Returns whether the slice's purpose is to add tests that fail until a later slice.
fn adds_failing_tests(source: &Source<'_>, region: &SliceRegion, title: &str, collected: &CollectedCriteria) -> bool {
    let title = inline::prose(title);
    let says_red = pattern!(
        r"\bfailing (\w+ ){0,2}(tests?|specs?)\b|\btests? first\b|\((tdd[ :,-]*)?red\)|^(tdd )?red( phase)?( ?[:—–]| -)|\b(red phase|tdd red)\b|\btests? (that|which) fails?\b|\b(must|should|expected to) fail\b|失败的?测试|失敗するテスト|падающ\S+ тест"
    );
    let also_builds = pattern!(r"\b(fix|make|mend|repair|implement\w*|green|pass|remove|delete|investigate|debug)\b")
        .is_match(&title);
    let mut prose = region
        .blocks
        .clone()
        .map(|index| &source.blocks[index])
        .filter(|block| !block.is_code())
        .map(|block| inline::prose(&block.text));
    let is_about_tests = pattern!(r"\b(tests?|specs?)\b|测试|テスト|тест").is_match(&title);
    let ends_red = collected.failing.last().is_some_and(|failing| {
        collected.criteria.iter().all(|criterion| criterion.command.is_none() || criterion.line < failing.line)
    });
    let says_tests_fail = |words: String| {
        pattern!(r"\b(tests?|they|it|these)\b[^.]{0,40}\b(fails?|failing|red)\b[^.]{0,30}\buntil (task|slice|phase|the next|a later)\b").is_match(&words)
            || (is_about_tests && collected.failing.len() + 1 > collected.criteria.iter().filter(|criterion| criterion.inferred).count() && pattern!(r"\b(must|should|will|expected to|ensure they|confirm they|verify they) fail\b( (before|at first|for now|initially|until|at this)|[.!)]*$)").is_match(&words))
    };
    let mut tasks = collected
        .criteria
        .iter()
        .filter(|criterion| criterion.judged && criterion.standing == CriterionStatus::Due)
        .peekable();
    let are_all_red = tasks.peek().is_some()
        && tasks.all(|task| {
            says_red.is_match(&inline::prose(&task.text)) && starts_with_edit_verb(&without_numbering(&task.text))
        })
        && (is_about_tests || region.head.is_some_and(|head| source.blocks[head].is_item()));
    let stays_red = ends_red
        && prose
            .clone()
            .any(|words| pattern!(r"^expect\w*: .*(\bstill fail|\bfail\w*[^.]{0,30}\buntil\b)").is_match(&words));
    stays_red
        || !also_builds
            && (says_red.is_match(&title) || are_all_red || (is_about_tests && ends_red) || prose.any(says_tests_fail))
}
