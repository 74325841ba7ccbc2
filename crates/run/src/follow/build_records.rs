//! The records that a ticket's run writes for people and later plans: test log, known issue, incident and learnings.
//!
//! Each record replaces the item's previous one of the same kind, so they do not accumulate.

use std::fmt::Write;

use itertools::Itertools;
use planproof_markdown::backlog::escape_markdown;
use planproof_markdown::notice::Notice;
use planproof_model::backlog::{Item, field};
use planproof_model::run::{Attempt, Run, SliceState, SliceStatus};
use planproof_model::text::{abbreviated_list, code_span, one_line};
use planproof_model::{Finding, Reason};
use planproof_project::places::RecordPaths;
use planproof_project::{History, Project, Result, records, shell_quote, time_text};

const KNOWN_ISSUES: &str = "# Known issues\n";
const LEARNINGS: &str = "# Learned from fixes\n\nplanproof keeps the latest here, and gives them to the planner.\n\n";
const LEARNING_LIMIT: usize = 50;
/// The most findings that a test log lists for one slice. The journal has them all.
const FINDING_LIMIT: usize = 5;

/// Writes the test log, known issue and incident of a blocked run. Returns the cause, on one line.
pub fn record_failure(project: &Project, item: &Item, history: &History) -> Result<String> {
    let run = &history.run;
    let places = RecordPaths(project);
    let blocked = run.slices.iter().filter(|state| state.status() == SliceStatus::Blocked);
    let cause = |state: &SliceState| {
        let findings: Vec<_> = state.open_findings().into_iter().take(3).map(describe).collect();
        format!("slice {}: {}", state.slice.id, findings.join("; "))
    };
    let why = one_line(&blocked.map(cause).collect::<Vec<_>>().join("; "), 500);
    let log = write_test_log(project, item, history)?;
    let key = blocked_key(item);
    let incident = incident_path(places, item);
    let next_command =
        code_span(&format!("planproof status {}", shell_quote(&project.dir.from_repo(&run.metadata.plan))));
    records::edit(project, &places.known_issues(), |text| {
        let text = if text.is_empty() { KNOWN_ISSUES } else { text };
        Ok(known_issue(&key).upsert(text, &item.title, &["Active", &why, &code_span(&incident)]))
    })?;
    let when = history.entries.last().map(|entry| time_text(entry.at)).unwrap_or_default();
    records::edit(project, &incident, |text| {
        Ok(incident_note(&key).upsert(text, &item.title, &["Active", &when, &why, &code_span(&log), &next_command]))
    })?;
    Ok(why)
}

/// Writes the test log and learnings of a completed run, and resolves the item's known issue and incident.
pub fn record_success(project: &Project, item: &Item, history: &History) -> Result<()> {
    let places = RecordPaths(project);
    let key = blocked_key(item);
    write_test_log(project, item, history)?;
    records::edit(project, &places.known_issues(), |text| {
        let rest = known_issue(&key).settle(text);
        // An empty result deletes the file. Do that if removing the issue has left only the heading.
        Ok(if rest == KNOWN_ISSUES && rest != text { String::new() } else { rest })
    })?;
    records::edit(project, &incident_path(places, item), |text| Ok(incident_note(&key).settle(text)))?;
    let new: Vec<_> = history.run.passed().into_iter().filter_map(|state| learning(project, item, state)).collect();
    if new.is_empty() {
        return Ok(());
    }
    records::edit(project, &format!("{}/from-fixes.md", places.learnings()), |text| {
        let is_ours = |line: &str| pattern!(r"^- \S+, slice ").is_match(line);
        let mut lines: Vec<_> = if text.is_empty() { LEARNINGS } else { text }.lines().collect();
        lines.retain(|line| !line.starts_with(&format!("- {}, slice ", item.id)));
        lines.extend(new.iter().map(String::as_str));
        let mut extra = lines.iter().filter(|line| is_ours(line)).count().saturating_sub(LEARNING_LIMIT);
        // Drop the oldest learnings that exceed the limit.
        lines.retain(|line| {
            let is_dropped = extra > 0 && is_ours(line);
            if is_dropped {
                extra -= 1;
            }
            !is_dropped
        });
        Ok(lines.join("\n") + "\n")
    })
}

/// Returns the start of a record's heading. Triage recognises these words, and creates no item for the record.
fn blocked_key(item: &Item) -> String {
    format!("{} is blocked:", item.id)
}

fn known_issue(key: &str) -> Notice<'_> {
    Notice { level: 3, key, names: &["Status", "Cause", "Incident"] }
}

fn incident_note(key: &str) -> Notice<'_> {
    Notice { level: 1, key, names: &["Status", "Date", "Cause", "Test log", "Way on"] }
}

fn incident_path(places: RecordPaths<'_>, item: &Item) -> String {
    format!("{}/{}-blocked.md", places.incidents(), item.id)
}

fn describe(finding: &Finding) -> String {
    format!("{}: {}", finding.reason, one_line(&finding.summary, 200))
}

/// Returns a line that says why the slice was refused and which files the fix changed.
///
/// Returns `None` unless an attempt was refused for its code and a later attempt differs from it.
fn learning(project: &Project, item: &Item, state: &SliceState) -> Option<String> {
    let is_instructive = |finding: &&Finding| {
        finding.reason.is_about_work() && !matches!(finding.reason, Reason::NoChange | Reason::Stalled)
    };
    let (refused, finding) =
        state.attempts.iter().find_map(|attempt| Some((attempt, attempt.findings().iter().find(is_instructive)?)))?;
    let changes = project.repo.changes(&refused.candidate().commit, &state.attempts.last()?.candidate().commit).ok()?;
    let paths: Vec<_> = changes.iter().map(|entry| code_span(&project.dir.from_repo(&entry.change.path))).collect();
    let hint = state.hints.last().map(|hint| format!(" A person's hint: {}", one_line(hint, 200))).unwrap_or_default();
    let words = format!(
        "({}) was refused for {}. The fix changed {}.{hint}",
        state.slice.title,
        describe(finding),
        abbreviated_list(&paths)
    );
    if paths.is_empty() {
        return None;
    }
    Some(format!("- {}, slice {} {}", item.id, state.slice.id, escape_markdown(&words)))
}

/// Writes the item's test log, replacing its previous one. Returns the path.
fn write_test_log(project: &Project, item: &Item, history: &History) -> Result<String> {
    let places = RecordPaths(project);
    let at = history.entries.last().map(|entry| entry.at).unwrap_or_default();
    let title = format!("# Test log of {}:", item.id);
    let is_ours = |text: &str| text.starts_with(&title);
    // Another item's log may have been written in the same second.
    let names = (0..60).map(|later| {
        places.test_log(&item.id, &records::dated_name("TEST_LOG", at + jiff::SignedDuration::from_secs(later)))
    });
    let is_free = |path: &String| records::read(project, path).is_ok_and(|text| text.is_none_or(|text| is_ours(&text)));
    let path = names.into_iter().find(is_free).unwrap_or_default();
    records::write(
        project,
        &path,
        &format!(
            "{title} {}\n{}",
            escape_markdown(&item.title),
            crate::commits::local_paths::remove(project, &format_results(&history.run))
        ),
    )?;
    if let Some(old) = item.get(field::TEST_LOG).and_then(|old| project.dir.normalise(old)).filter(|old| *old != path) {
        records::edit(project, &old, |text| Ok(if is_ours(text) { "" } else { text }.to_owned()))?;
    }
    super::change(project, &item.id, |item| {
        item.set(field::TEST_LOG, &path);
        Ok(path.clone())
    })
}

fn format_results(run: &Run) -> String {
    let metadata = &run.metadata;
    let mut text = format!(
        "\nRun {} on {}, from {}. planproof itself ran each command.\n\n",
        metadata.id,
        code_span(&metadata.branch),
        metadata.base.commit.short()
    );
    for state in run.slices.iter().filter(|state| !state.attempts.is_empty()) {
        let ending =
            state.commit.as_ref().map_or("not proven".to_owned(), |commit| format!("passed as {}", commit.short()));
        let _ = write!(text, "- Slice {}, {}: {ending}", state.slice.id, escape_markdown(&state.slice.title));
        let _ = writeln!(text, "{}", state.grade().map(|grade| format!(", grade {grade}")).unwrap_or_default());
        for finding in state.attempts.iter().flat_map(Attempt::findings).map(describe).unique().take(FINDING_LIMIT) {
            let _ = writeln!(text, "  - Refused for {}", escape_markdown(&finding));
        }
    }
    let last = run.slices.iter().filter_map(|state| state.attempts.last()).max_by_key(|attempt| attempt.action);
    let checks = last.and_then(|last| last.inspection.as_ref()).map_or(&[][..], |inspection| &inspection.checks);
    if !checks.is_empty() {
        text.push_str("\nOn the last attempt:\n\n");
    }
    for check in checks {
        let _ =
            writeln!(text, "- {} {}", code_span(&check.command), if check.passed() { "passed" } else { &check.ending });
    }
    text
}
