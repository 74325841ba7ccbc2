//! Renders a run's events as text, for the live terminal, `log` and the dashboard.

use planproof_model::mutation::{Mutants, TestChange};
use planproof_model::run::{
    AuditorCall, Decision, Ending, Event, IndependentResult, Input, Outcome, Pause, Remarks, Run, SliceState,
    SliceStatus, Task, Verdict,
};
use planproof_model::text::{abbreviated_list, count, one_line};
use planproof_model::{CheckRun, Role, SliceKind};
use planproof_project::{History, Result};

use super::units;
use crate::page::{Page, Span, bad, bold, dim, good, plain, warn};

/// How much to show. Each level includes the ones before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Detail {
    /// Only results. Used when a spinner line shows the work in progress.
    Results,
    /// Also the start of each agent call.
    Steps,
    /// Also pauses, and the output that caused each refusal.
    All,
}

/// Renders one event. `run` must be the state just after the event.
pub fn render_event(run: &Run, event: &Event, detail: Detail) -> Page {
    let lines = match event {
        Event::Input(input) => input_lines(run, input, detail),
        Event::Decision(decision) => decision_lines(run, decision, detail),
    };
    let slice = match event {
        Event::Input(Input::Finished { .. }) => run.last_finished.as_deref(),
        Event::Decision(Decision::Issued { action }) => action.task.slice(),
        Event::Decision(
            Decision::Judged { slice, .. }
            | Decision::Amended { slice, .. }
            | Decision::Blocked { slice }
            | Decision::AuditKept { slice }
            | Decision::Disputed { slice, .. },
        ) => Some(slice.as_str()),
        _ => None,
    };
    // With parallel jobs, or after an answer, the slices' lines interleave, so prefix each with its slice's id.
    let is_revisited = |id: &str| {
        let mut rest = run.slices.iter().skip_while(|state| state.slice.id != id);
        rest.next().is_some_and(SliceState::was_built_on_rejected_work)
            || rest.any(|later| [SliceStatus::Running, SliceStatus::Waiting].contains(&later.status()))
    };
    match slice {
        Some(slice) if run.jobs() > 1 || is_revisited(slice) => {
            let mut page = Page::default();
            page.append(&bold(format!("{slice:>3}")), lines);
            page
        }
        _ => lines,
    }
}

/// Renders every event of a run, each with its time.
pub fn render_history(history: &History) -> Result<Page> {
    let mut run = Run::replay(history.entries.first().map(|entry| &entry.event))?;
    let mut page = Page::default();
    for entry in &history.entries {
        run.apply(&entry.event);
        page.append(
            &dim(units::local_time(entry.at, "%m-%d %H:%M:%S  ")),
            render_event(&run, &entry.event, Detail::All),
        );
    }
    Ok(page)
}

/// Returns a short label for a task in progress, such as "building".
pub fn stage(run: &Run, task: &Task) -> String {
    let round = |slice: &str| run.slice(slice).map_or(0, |state| state.calls_in_try(Role::Fixer)) + 1;
    match task {
        Task::Prepare => "checking the base".to_owned(),
        Task::Probe { .. } => "trying its commands first".to_owned(),
        Task::Build { role: Role::Fixer, slice, .. } => {
            format!("fixing, round {} of {}", round(slice), run.config.audit.max_fix_rounds)
        }
        Task::Build { .. } => "building".to_owned(),
        Task::Adopt { .. } | Task::Inspect { .. } => "at the gates".to_owned(),
        Task::Mutate { .. } => "trying mutants".to_owned(),
        Task::WriteTests { .. } => "writing independent tests".to_owned(),
        Task::RunTests { .. } => "running independent tests".to_owned(),
        Task::Audit { .. } => "auditing".to_owned(),
        Task::Commit { .. } => "committing".to_owned(),
    }
}

/// Returns a line with a styled, fixed-width label followed by `text`.
fn step(label: &str, style: fn(String) -> Span, text: impl Into<String>) -> [Span; 2] {
    [style(format!("  {label:<9}")), plain(text)]
}

fn input_lines(run: &Run, input: &Input, detail: Detail) -> Page {
    let has_started = run
        .slices
        .iter()
        .any(|state| ![SliceStatus::Pending, SliceStatus::Skipped, SliceStatus::LeftOut].contains(&state.status()));
    let plain_page = |text: String| Page::of([plain(text)]);
    match input {
        Input::Started { .. } if detail < Detail::All && !run.config.approval.allows_work() => Page::default(),
        Input::Started { metadata, .. } => {
            let from = metadata.base_branch.as_deref().unwrap_or("HEAD");
            plain_page(format!("Run {} starts from {from} at {}", metadata.id, metadata.base.commit.short()))
        }
        Input::Resumed { .. } if has_started && (detail == Detail::All || !run.actions().is_empty()) => {
            plain_page(format!("Run {} resumes", run.metadata.id))
        }
        Input::Revised { .. } if detail == Detail::All => {
            plain_page("The plan, its approval or the settings have changed".to_owned())
        }
        Input::Paused { pause } if detail == Detail::All => match pause {
            Pause::Interrupted => plain_page("Interrupted".to_owned()),
            Pause::HandedOver => plain_page("Handed to the interactive agent".to_owned()),
            Pause::RateLimit { message, .. } | Pause::Budget { message, .. } | Pause::Environment { message } => {
                plain_page(format!("Stopped: {}", one_line(message, 400)))
            }
        },
        Input::Finished { outcome, .. } => match run.last_finished.as_deref().and_then(|id| run.slice(id)) {
            Some(state) if only_sets_up_added_slice(state, outcome) => Page::default(),
            Some(state) if matches!(outcome, Outcome::Committed { .. }) && !state.has_own_commit() => {
                Page::of(step("passed", good, "no change was needed"))
            }
            _ => outcome_lines(outcome),
        },
        Input::Hinted { slice, hint } => plain_page(format!("A hint for slice {slice}: {}", one_line(hint, 400))),
        Input::Inherited { slice, .. } => plain_page(format!("Slice {slice} continues from the last run's work")),
        Input::Mended { slice, .. } => plain_page(format!("Slice {slice} was fixed by hand")),
        Input::Reviewed { slice, approved, .. } => {
            plain_page(format!("The change of slice {slice} was {}", if *approved { "approved" } else { "rejected" }))
        }
        Input::Waived { slice, waiver } => {
            plain_page(format!("Waived in slice {slice}: {} ({})", waiver.finding, one_line(&waiver.reason, 300)))
        }
        Input::Confirmed { slice, confirmation, .. } => plain_page(format!(
            "The steps of slice {slice} were confirmed by {} {}",
            confirmation.by,
            one_line(&confirmation.note, 300)
        )),
        Input::Ended { ending } => plain_page(describe_ending(ending)),
        Input::Dropped { slice } if detail == Detail::All => plain_page(format!("Slice {slice} was dropped")),
        Input::Added { .. }
        | Input::Dropped { .. }
        | Input::Resumed { .. }
        | Input::Revised { .. }
        | Input::Paused { .. }
        | Input::RetryAsked { .. } => Page::default(),
    }
}

pub fn describe_ending(ending: &Ending) -> String {
    match ending {
        Ending::Landed { onto, commit, .. } => format!("Landed on {onto} at {}", commit.short()),
        Ending::RolledBack { commit } => format!("Rolled back by {}", commit.short()),
        Ending::Abandoned => "Abandoned".to_owned(),
    }
}

/// Returns whether the outcome only sets up a final review or a merge, and so says nothing new.
fn only_sets_up_added_slice(state: &SliceState, outcome: &Outcome) -> bool {
    let purpose = state.slice.purpose;
    match outcome {
        Outcome::Adopted { .. } => purpose.is_added() && state.attempts.len() == 1,
        Outcome::Inspected { inspection } => {
            purpose == SliceKind::FinalReview && inspection.changes.is_empty() && inspection.findings.is_empty()
        }
        _ => false,
    }
}

fn outcome_lines(outcome: &Outcome) -> Page {
    let mut page = Page::default();
    match outcome {
        Outcome::Prepared { checks, .. } => {
            for run in checks {
                check_lines(&mut page, run);
            }
            if !checks.iter().all(CheckRun::passed) {
                page.line(step("note", warn, "a check that already fails may keep failing, but must not get worse"));
            }
        }
        Outcome::Probed { .. } => {}
        Outcome::Built { call, .. } => {
            page.line(step(if call.role == Role::Fixer { "fixed" } else { "built" }, dim, units::call(call)));
        }
        Outcome::Adopted { .. } => page.line(step("adopted", dim, "the work so far")),
        Outcome::Inspected { inspection } => {
            page.line(step("changed", dim, units::changes(&inspection.changes)));
            gate_lines(&mut page, &inspection.checks, inspection.findings.is_empty(), &inspection.remarks);
        }
        Outcome::Mutated { mutation } => {
            test_change_lines(&mut page, &mutation.dropped_tests);
            mutant_lines(&mut page, &mutation.mutants);
            for note in &mutation.notes {
                page.line(step("note", warn, note));
            }
        }
        Outcome::TestsWritten { tester } => page.line(match &tester.result {
            Ok(tests) => step(
                "tester",
                dim,
                format!("{} withheld ({})", count(tests.files.len(), "test file"), units::call(&tester.call)),
            ),
            Err(why) => step("note", warn, format!("no independent tests: {why}")),
        }),
        Outcome::TestsRun { result } => page.line(match result {
            IndependentResult::Passed { .. } => step("ok", good, "the independent tests"),
            IndependentResult::Failed { .. } => step("fails", bad, "the independent tests"),
            IndependentResult::Unusable { why } => step("note", warn, format!("no independent tests: {why}")),
        }),
        Outcome::Audited { audit: AuditorCall { call, result: Ok(audit) } } => {
            let cited: usize = audit
                .answers
                .iter()
                .map(|answer| answer.evidence.len())
                .chain(audit.deductions.iter().map(|deduction| deduction.evidence.len()))
                .sum();
            page.line(step(
                "audited",
                dim,
                format!("grade {}, {} checked ({})", audit.grade(), count(cited, "citation"), units::call(call)),
            ));
        }
        Outcome::Audited { audit: AuditorCall { result: Err(problems), .. } } => {
            page.line(step("audited", warn, format!("invalid: {}", one_line(&problems.join("; "), 300))));
        }
        Outcome::Committed { commit } => page.line(step("passed", good, commit.short())),
    }
    page
}

/// Appends the results of the checks and the gates' remarks.
///
/// `has_no_findings` means that the gates accepted the work. If nothing was waived either, a failing check must have
/// failed before the change too.
pub fn gate_lines(page: &mut Page, checks: &[CheckRun], has_no_findings: bool, remarks: &Remarks) {
    for run in checks {
        if remarks.failing_as_expected.contains(&run.command) {
            page.line(step(
                "fails",
                warn,
                format!("{}, as expected from the tests that were added to fail", run.command),
            ));
        } else if !run.passed() && has_no_findings && remarks.waived.is_empty() && remarks.disputed.is_empty() {
            page.line(step("fails", warn, format!("{}, as it did before", run.command)));
        } else {
            check_lines(page, run);
        }
    }
    for finding in &remarks.waived {
        page.line(step("waived", warn, one_line(&finding.summary, 300)));
    }
    test_change_lines(page, &remarks.test_changes);
    mutant_lines(page, &remarks.mutants);
    if !remarks.idle_tests.is_empty() {
        page.line(step(
            "note",
            warn,
            format!("new tests that pass without the change: {}", abbreviated_list(&remarks.idle_tests)),
        ));
    }
    for note in &remarks.notes {
        page.line(step("note", warn, note));
    }
}

/// The most test changes or survivors that are listed. The summary has them all.
const LISTED: usize = 5;

pub fn test_change_lines(page: &mut Page, changes: &[TestChange]) {
    for change in changes.iter().take(LISTED) {
        page.line(step("test", warn, one_line(&change.to_string(), 300)));
    }
    if changes.len() > LISTED {
        page.line(step("test", warn, format!("and {} more", changes.len() - LISTED)));
    }
}

fn mutant_lines(page: &mut Page, mutants: &Mutants) {
    if mutants.tried > 0 {
        page.line(step("mutants", if mutants.all_survived() { warn } else { dim }, mutants.to_string()));
    }
    for survivor in mutants.survivors.iter().take(LISTED) {
        page.line(step("survived", warn, one_line(&survivor.to_string(), 300)));
    }
}

fn check_lines(page: &mut Page, run: &CheckRun) {
    let tests = run
        .tests
        .as_ref()
        .filter(|report| !report.runner.contains("by package"))
        .map(|report| format!("{}, ", count(report.ran(), "test")))
        .unwrap_or_default();
    let [label, command] = if run.passed() { step("ok", good, &run.command) } else { step("fails", bad, &run.command) };
    let flaky = if run.flaky { ", flaky: it failed first" } else { "" };
    page.line([label, command, dim(format!(" ({tests}{}{flaky})", units::duration(run.millis)))]);
    if !run.rewrote.is_empty() {
        page.line(step("note", warn, format!("it rewrote {}, which was undone", abbreviated_list(&run.rewrote))));
    }
}

/// Returns whether the slice's last attempt is git's own merge, with conflicts.
fn has_merge_conflicts(state: &SliceState) -> bool {
    state.merge().is_some() && state.attempts.last().is_some_and(|last| !last.conflicts.is_empty())
}

fn decision_lines(run: &Run, decision: &Decision, detail: Detail) -> Page {
    let mut page = Page::default();
    match decision {
        Decision::Opened { slice, .. } => {
            let title = run.slice(slice).map(|state| state.slice.title.as_str()).unwrap_or_default();
            page.line([bold(format!("Slice {slice}: {title}"))]);
        }
        Decision::Issued { action } if action.task == Task::Prepare && !run.config.checks.is_empty() => {
            page.line([bold("Before any change")]);
        }
        Decision::Issued { action }
            if detail >= Detail::Steps
                && matches!(action.task, Task::Build { .. } | Task::WriteTests { .. } | Task::Audit { .. }) =>
        {
            page.line([dim(format!("  {}", stage(run, &action.task)))]);
        }
        Decision::Judged { slice, verdict: Verdict::Refused { findings } }
            if run.slice(slice).is_some_and(has_merge_conflicts) =>
        {
            for finding in findings {
                page.line(step("conflict", warn, one_line(&finding.summary, 300)));
            }
        }
        Decision::Judged { verdict: Verdict::Refused { findings }, .. } => {
            for finding in findings {
                page.line(step("refused", bad, format!("{}: {}", finding.reason, one_line(&finding.summary, 300))));
                page.block(13, if detail == Detail::All { &finding.detail } else { "" }, dim);
            }
        }
        Decision::Judged { verdict: Verdict::Held { triggers }, .. } => {
            for trigger in triggers {
                page.line(step("waits", warn, trigger.to_string()));
            }
        }
        Decision::Amended { amendment, .. } => page.line(step(
            if amendment.needs.is_empty() { "granted" } else { "asks for" },
            warn,
            format!("{}: {}", abbreviated_list(&amendment.files), one_line(&amendment.reason, 300)),
        )),
        Decision::AuditKept { .. } => page.line(step("audited", dim, "as before, since its evidence has not changed")),
        Decision::Blocked { .. } => page.line(step("blocked", bad, "nothing from this slice is committed")),
        Decision::Disputed { dispute, .. } => page.line(step(
            "disputed",
            warn,
            format!("{}: {}", abbreviated_list(&dispute.findings), one_line(&dispute.reason, 300)),
        )),
        Decision::Stacked { slice } => {
            if let Some(bottom) = run.slice(slice).and_then(|state| run.waits_behind(state)) {
                page.line(step("ready", good, format!("slice {slice} reaches the branch after slice {bottom}")));
            }
        }
        Decision::ReviewAdded { .. }
        | Decision::Issued { .. }
        | Decision::Withdrawn { .. }
        | Decision::Judged { .. }
        | Decision::Unstacked { .. } => {}
    }
    page
}
