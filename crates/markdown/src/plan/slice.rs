//! Reading one slice.

use planproof_model::text::{code_span, one_line};
use planproof_model::{Criterion, Purpose, Slice, Standing};

use super::criteria::{self, Gathered};
use super::outline::Unit;
use super::progress::{Sites, mark_in};
use super::source::Source;
use super::steps::{Step, says_optional};
use super::topics::Topic;
use super::{files, verbatim};
use crate::{Problem, inline};

/// The slice, and the commands that fail after it on purpose and must pass by the plan's end.
pub fn read(source: &Source<'_>, unit: &Unit, sites: &Sites, warnings: &mut Vec<Problem>) -> (Slice, Vec<Criterion>) {
    let lines = source.lines_of(unit);
    let line = lines.start + 1;
    let mut gathered = criteria::gather(source, unit.blocks.clone(), unit.is_native());
    let (title, done) = (title(unit), source.is_done(sites, |site| site.is_done));
    let mut found = std::mem::take(&mut gathered.warnings);
    let files = files::listed(source, unit.blocks.clone(), &mut found);
    warnings.extend(found.into_iter().filter(|_| !done));
    if let Some((open, _)) = sites.boxes.iter().find(|(index, site)| {
        done && !site.is_done
            && !source.is_optional(*index)
            && Step::of(&source.blocks[*index].text) != Step::Housekeeping
    }) {
        let message = format!("slice {} is marked done and will be skipped, though this box is open", unit.id);
        warnings.push(Problem::new(source.blocks[*open].line(), message, "tick it, or take the slice's mark out"));
    }
    let purpose = purpose(source, unit, &title, &gathered, files.is_empty());
    let mut criteria = gathered.criteria;
    // Where the slice as a whole is for a person, so is each of its steps.
    if purpose == Purpose::Person {
        for criterion in criteria.iter_mut().filter(|criterion| criterion.command.is_none()) {
            (criterion.manual, criterion.judged) = (true, false);
        }
        if !criteria.iter().any(|criterion| criterion.manual) {
            criteria.push(Criterion { text: title.clone(), line, manual: true, ..Criterion::default() });
        }
    }
    let mut owed = Vec::new();
    if purpose == Purpose::FailingTests {
        owed.extend(criteria.extract_if(.., |criterion| criterion.inferred));
        owed.extend(gathered.red.into_iter().map(|red| {
            let text = format!("{} exits 0", code_span(&red.command));
            Criterion { text, line: red.line, command: Some(red.command), inferred: true, ..Criterion::default() }
        }));
    }
    criteria.iter_mut().zip(1_usize..).for_each(|(criterion, number)| criterion.id = number.to_string());
    let has_only_extras = gathered.steps.is_empty()
        && criteria.iter().any(|criterion| criterion.standing == Standing::Optional)
        && !sites.boxes.is_empty();
    let optional = !done && (has_only_extras || is_optional(source, unit));
    let text = verbatim(source.lines[lines].iter());
    (
        Slice { id: unit.id.clone(), title, line, text, done, optional, purpose, files, criteria, ..Slice::default() },
        owed,
    )
}

impl Source<'_> {
    /// The indexes of the unit's lines.
    pub fn lines_of(&self, unit: &Unit) -> std::ops::Range<usize> {
        self.blocks[unit.blocks.start].lines.start..self.blocks[unit.blocks.end - 1].lines.end
    }
}

fn title(unit: &Unit) -> String {
    let mut title = pattern!(r"<!--.*?-->").replace_all(&unit.title, "").into_owned();
    if let Some((mark, _)) = mark_in(&title) {
        title.replace_range(mark, "");
    }
    let title = one_line(title.trim_end_matches([' ', ':']), 200);
    if title.is_empty() && unit.head.is_some() { format!("Slice {}", unit.id) } else { title }
}

fn is_optional(source: &Source<'_>, unit: &Unit) -> bool {
    let is_cancelled =
        unit.todo.is_some_and(|todo| source.matter.todos[todo].fields.value("status").starts_with("cancel"));
    let Some(head) = unit.head else { return false };
    let mut outer = std::iter::successors(source.blocks[head].parent, |inner| source.blocks[*inner].parent)
        .filter(|outer| source.title != Some(*outer));
    is_cancelled
        || says_optional(&unit.title)
        || source.blocks[head].tick.is_some_and(|tick| tick.is_optional)
        || outer.any(|outer| {
            source.labels[outer] == Some(Topic::Later) && !unit.is_native() || says_optional(&source.blocks[outer].text)
        })
}

fn purpose(source: &Source<'_>, unit: &Unit, title: &str, gathered: &Gathered, lists_no_files: bool) -> Purpose {
    let has = |steps: &[Step]| gathered.steps.iter().any(|step| steps.contains(step));
    if lists_no_files
        && ((Step::of(title) == Step::Manual && !unit.is_native())
            || (has(&[Step::Manual]) && !has(&[Step::Work, Step::Look]) && is_all_boxes(source, unit)))
    {
        Purpose::Person
    } else if adds_failing_tests(source, unit, title, gathered) {
        Purpose::FailingTests
    } else if (!gathered.steps.is_empty() && !has(&[Step::Work]) && is_all_boxes(source, unit))
        || matches!(Step::of(title), Step::Look | Step::Routine | Step::Housekeeping) && !unit.is_native()
    {
        Purpose::Verify
    } else {
        Purpose::Build
    }
}

/// Whether the slice's boxes say all that there is to do in it, unlike a list of criteria under a description.
fn is_all_boxes(source: &Source<'_>, unit: &Unit) -> bool {
    let is_task =
        |index: usize| source.blocks[index].tick.is_some() && !source.topics[index].is_some_and(Topic::proves);
    unit.blocks.clone().any(is_task)
        && !unit.blocks.clone().any(|index| source.blocks[index].is_code() && source.commands_in(index).is_empty())
}

fn adds_failing_tests(source: &Source<'_>, unit: &Unit, title: &str, gathered: &Gathered) -> bool {
    let title = inline::prose(title);
    let says_red = pattern!(
        r"\bfailing (\w+ ){0,2}(tests?|specs?)\b|\btests? first\b|\((tdd[ :,-]*)?red\)|^(tdd )?red( phase)? ?[:—–-]|\b(red phase|tdd red)\b|\btests? (that|which) fails?\b|\b(must|should|expected to) fail\b|失败的?测试|失敗するテスト|падающ\S+ тест"
    );
    let also_builds = pattern!(r"\b(fix|make|mend|repair|implement\w*|green|pass|remove|delete|investigate|debug)\b")
        .is_match(&title);
    let mut prose = unit
        .blocks
        .clone()
        .map(|index| &source.blocks[index])
        .filter(|block| !block.is_code())
        .map(|block| inline::prose(&block.text));
    let is_about_tests = pattern!(r"\b(tests?|specs?)\b|测试|テスト|тест").is_match(&title);
    let ends_red = gathered
        .red
        .last()
        .is_some_and(|red| gathered.criteria.iter().all(|one| one.command.is_none() || one.line < red.line));
    let says_so = |words: String| {
        pattern!(r"\b(tests?|they|it|these)\b[^.]{0,40}\b(fails?|failing|red)\b[^.]{0,30}\buntil (task|slice|phase|the next|a later)\b").is_match(&words)
            || (is_about_tests && gathered.red.len() + 1 > gathered.criteria.iter().filter(|criterion| criterion.inferred).count() && pattern!(r"\b(must|should|will|expected to|ensure they|confirm they|verify they) fail\b( (before|at first|for now|initially|until|at this)|[.!)]*$)").is_match(&words))
    };
    let mut tasks = gathered.criteria.iter().filter(|one| one.judged && one.standing == Standing::Due).peekable();
    let are_all_red = tasks.peek().is_some()
        && tasks.all(|task| {
            says_red.is_match(&inline::prose(&task.text))
                && pattern!(r"^(write|add|create)\b").is_match(&super::steps::gist(&task.text))
        })
        && (is_about_tests || unit.head.is_some_and(|head| source.blocks[head].is_item()));
    let stays_red = ends_red
        && prose
            .clone()
            .any(|words| pattern!(r"^expect\w*: .*(\bstill fail|\bfail\w*[^.]{0,30}\buntil\b)").is_match(&words));
    stays_red
        || !also_builds
            && (says_red.is_match(&title) || are_all_red || (is_about_tests && ends_red) || prose.any(says_so))
}
