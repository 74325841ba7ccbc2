//! Turns an idea or a backlog item into a plan that can be proven.

mod brief;
mod draft;
mod intake;
mod research;
mod revise;
mod revisions;
mod size;
mod validate;

use std::path::Path;

use jiff::Timestamp;
use planproof_backlog::backlog::{self, Store};
use planproof_backlog::tickets::{self, Claim, RESEARCH_NEEDED, ROLLED_BACK};
use planproof_calls::roles;
use planproof_markdown::backlog::escape_markdown;
use planproof_markdown::frame::{Frame, front_matter_value};
use planproof_markdown::read_plan;
use planproof_markdown::template::Draft;
use planproof_model::Role;
use planproof_model::backlog::{Item, Ratings, State, Status, field};
use planproof_model::text::{code_span, count, one_line};

use planproof_project::{Code, Error, ErrorKind, Invocation, Project, Result, records, time_text};
use serde::Serialize;

use self::draft::{AcceptedDraft, DraftJob, Drafted, Part};
pub use self::intake::item_for;
use self::research::ReportFile;
pub use self::revise::{Revision, research_more, revise};
pub(crate) use self::revisions::{diff_from_previous, has_feedback, pending_feedback};
use self::validate::RequiredSections;

#[derive(Clone, Copy, Debug, Default)]
pub struct Options<'a> {
    /// Overrides the configured researcher and planner.
    pub agent: Option<&'a str>,
    /// Treat the request as small: skip research, and accept a short plan.
    pub quick: bool,
    /// A research report that the user supplies, used instead of calling the researcher.
    pub research: Option<&'a Path>,
    /// Stop after writing a new research report, so that the user can review it.
    pub stops_after_research: bool,
    /// When validating a draft, run only the commands that an unattended cycle may run.
    pub is_unattended: bool,
}

/// The result of planning or revising. Paths are formatted for display.
#[derive(Debug, Default, Serialize)]
pub struct Planned {
    /// The backlog item's id, or `None` for a plan without an item.
    pub id: Option<String>,
    /// The plan's path, or `None` if only the research report was written.
    pub plan: Option<String>,
    pub revision: Option<u32>,
    pub research: Option<String>,
    /// The number of drafts that the planner wrote. Zero if the item already had a plan.
    pub drafts: usize,
    /// The ids of the parts, if the request was split. `id` is then the first part.
    pub parts: Vec<String>,
    /// A unified diff from the previous revision.
    pub diff: Option<String>,
    pub record: Option<String>,
}

/// Returns whether the item has no plan, or has a plan whose status calls for a rewrite.
pub fn needs_plan(project: &Project, item: &Item) -> Result<bool> {
    if item.stage() > State::Tasking || item.get(field::PARTS).is_some() {
        return Ok(false);
    }
    let Some(text) = records::read(project, &tickets::plan_path(project, item))? else { return Ok(true) };
    let status = front_matter_value(&text, "status").unwrap_or_default();
    // An open item with a completed plan has been reopened. With records off, it was never closed.
    Ok([RESEARCH_NEEDED, ROLLED_BACK].contains(&status.as_str()) || (status == "completed" && project.config.records))
}

/// Returns whether the item has a research report that no planner has been given yet.
pub(crate) fn has_unread_report(project: &Project, item: &Item) -> bool {
    item.state() == State::Research && ReportFile::of_item(project, item).is_published(project)
}

/// Returns the text of the item's research report, if it has one.
pub fn research_report(project: &Project, item: &Item) -> Result<Option<String>> {
    ReportFile::of_item(project, item).read(project)
}

/// Returns the research report of the plan at `plan`, which is relative to the project's root.
pub(crate) fn plan_report(project: &Project, item: Option<&Item>, plan: &str) -> Result<Option<String>> {
    ReportFile::of_plan(project, item, plan).read(project)
}

/// Returns whether `plan.review_research` is on.
pub fn reviews_research(project: &Project) -> bool {
    project.config.plan.review_research
}

/// Researches and plans the item, unless it already has a plan.
pub fn plan(invocation: &Invocation<'_>, id: &str, options: Options<'_>) -> Result<Planned> {
    let _claim = claim(invocation.project, id)?;
    plan_claimed(invocation, id, options)
}

fn claim(project: &Project, id: &str) -> Result<Claim> {
    Claim::take(project, id, None)?.ok_or_else(|| {
        Error::new(ErrorKind::Waiting, Code::TicketHeld, format!("another process is working on {id}"))
            .hint("run the command again when that process has finished")
    })
}

/// Like [`plan`], for a caller that already holds the item's [`Claim`].
pub(crate) fn plan_claimed(invocation: &Invocation<'_>, id: &str, options: Options<'_>) -> Result<Planned> {
    crate::stages::record_planning(invocation.project, id, write_plan(invocation, id, options))
}

fn write_plan(invocation: &Invocation<'_>, id: &str, options: Options<'_>) -> Result<Planned> {
    let project = invocation.project;
    let item = backlog::get(project, id)?;
    let path = tickets::plan_path(project, &item);
    let earlier = records::read(project, &path)?;
    if !needs_plan(project, &item)? {
        return existing_plan(project, &item, &path, earlier);
    }
    if earlier.as_deref().and_then(|text| front_matter_value(text, "status")).as_deref() == Some(RESEARCH_NEEDED) {
        let revision = Revision { agent: options.agent, is_unattended: options.is_unattended, ..Revision::default() };
        return revise::revise_claimed(invocation, &project.root.join(path), revision);
    }
    let planner = resolve_planner(project, options.agent)?;
    let mut brief = brief::for_item(project, Some(&item))?;
    brief.is_small = options.quick || intake::is_small(&item);
    let report = ReportFile::of_item(project, &item);
    research::load_or_write(invocation, id, &report, &mut brief, options)?;
    let planned = || Planned {
        id: Some(item.id.clone()),
        research: report.path(project).map(|path| project.shown_from_root(path)),
        ..Planned::default()
    };
    if options.stops_after_research && report.publish(project)? {
        return Ok(planned());
    }

    tickets::walk(project, id, State::Planning, "its plan is being written")?;
    brief.may_split = item.get(field::PART_OF).is_none();
    let now = Timestamp::now();
    let has_report = !brief.research.is_empty();
    let compose = |reply: &str| {
        let body = Frame::of(reply).body;
        let keeps_report = has_report && (report.is_published(project) || !is_small_plan(&body));
        let reference = reference_list(&item, if keeps_report { Some(&report.published) } else { None });
        let frame = match &earlier {
            Some(text) => {
                Frame::of(text).revised(&body, "The item was reopened, and is planned afresh.", &time_text(now))
            }
            None => Frame { body, revision: 1, ..Frame::default() },
        };
        let frame = Frame { title: format!("Implementation Plan: {id} — {}", item.title), reference, ..frame };
        tickets::with_status(&frame.write(&time_text(now)), "planned", &[])
    };
    let is_untrusted = options.is_unattended || tickets::issue_url(project, &item).is_some();
    let job = DraftJob {
        file: &project.root.join(&path),
        compose: &compose,
        form: RequiredSections::Template,
        is_untrusted,
        built: &[],
        code: project.head()?,
    };
    match draft::write(invocation, &planner, brief, &job)? {
        Drafted::Parts(parts) => {
            report.publish(project)?;
            let parts = split_item(project, &item, &parts, now)?;
            planproof_calls::consult::forget_replies(project, Role::Planner, job.file)?;
            let first_part = plan(invocation, &parts[0], Options { research: None, ..options })?;
            Ok(Planned { parts, ..first_part })
        }
        Drafted::Plan(written) => {
            // Write the records first: after a crash, a repeated command does nothing if the plan exists.
            let record = if size::is_small(&written.plan.written) {
                None
            } else {
                report.publish(project)?;
                write_decision(project, &decision_record(&item, &path, &planner.name, &written), now)?
            };
            revisions::replace(project, &path, earlier.as_deref().unwrap_or_default(), &written.plan.text)?;
            planproof_calls::consult::forget_replies(project, Role::Planner, job.file)?;
            tickets::change(project, id, |stored| {
                stored.set_plan(&path);
                set_scope_from_plan(stored, item.status, &written);
                Ok(())
            })?;
            let plan = Some(written.plan.shown);
            let revision = Some(Frame::of(&written.plan.text).revision);
            Ok(Planned { plan, revision, drafts: written.drafts, record, ..planned() })
        }
    }
}

fn is_small_plan(text: &str) -> bool {
    read_plan(text).is_ok_and(|reading| size::is_small(&reading.plan))
}

fn resolve_planner(project: &Project, name: Option<&str>) -> Result<planproof_agents::Agent> {
    roles::for_planning(project, Role::Planner, name)?.ok_or_else(|| {
        Error::input(Code::Config, "the planner is \"none\", so nothing can be planned")
            .hint("name an agent as roles.planner, or with --agent")
    })
}

/// Returns the plan that the item already has. Fails if the item was split or has ended, or if the plan is missing.
fn existing_plan(project: &Project, item: &Item, path: &str, text: Option<String>) -> Result<Planned> {
    if let Some(parts) = item.get(field::PARTS) {
        return Err(
            Error::input(Code::Usage, format!("{} has been split into {parts}", item.id)).hint("plan one of those")
        );
    }
    let text = match text {
        Some(text) if item.state().is_open() => text,
        _ => {
            // If the item cannot go back to planning, that error explains more than the missing file does.
            item.clone().transition(State::Planning, "")?;
            return Err(Error::input(Code::Usage, format!("{path} no longer exists")));
        }
    };
    if item.stage() < State::Tasking {
        tickets::change(project, &item.id, |item| {
            item.walk_to(State::Planning, "it has a plan already")?;
            item.set_plan(path);
            Ok(())
        })?;
    }
    let id = Some(item.id.clone());
    let plan = Some(project.shown_from_root(path));
    Ok(Planned { id, plan, revision: Some(Frame::of(&text).revision), ..Planned::default() })
}

/// Formats the list that links a plan to its item, source, priority and research report.
fn reference_list(item: &Item, report: Option<&String>) -> String {
    let priority =
        item.ratings.as_ref().map(|ratings| format!("score {} ({})", ratings.score(), ratings.unblock.reason));
    let lines = [
        ("ID", Some(item.id.clone())),
        ("Source", item.get(field::SOURCE).map(str::to_owned)),
        ("Priority", priority),
        ("Research", report.map(|path| code_span(path))),
    ];
    lines
        .into_iter()
        .filter_map(|(name, value)| Some(format!("- **{name}:** {}", escape_markdown(&value?))))
        .collect::<Vec<_>>()
        .join("\n")
}

/// Fills in the scope and acceptance criteria from the plan, if the item needed scoping.
fn set_scope_from_plan(item: &mut Item, previous_status: Status, written: &AcceptedDraft) {
    let plan = &written.plan.plan;
    if previous_status == Status::NeedsScoping && item.has_generated_scope() {
        let criteria: Vec<_> =
            plan.slices.iter().filter_map(|slice| Some(slice.criteria.first()?.text.as_str())).collect();
        let titles: Vec<_> = plan.slices.iter().map(|slice| slice.title.as_str()).collect();
        item.set(field::SCOPE, one_line(&titles.join("; "), 400));
        item.set(field::ACCEPTANCE, one_line(&criteria.join("; "), 400));
    }
}

/// Adds a backlog item for each part, depending on the previous part, and returns their ids.
fn split_item(project: &Project, parent: &Item, parts: &[Part], now: Timestamp) -> Result<Vec<String>> {
    let ids = Store::new(project).change(&format!("it is a part of {}", parent.id), |backlog| {
        let mut ids: Vec<String> = Vec::new();
        for Part { title, scope } in parts {
            let part = backlog.add(&one_line(title, 200), Status::ReadyToPlan);
            part.set(field::SCOPE, one_line(scope, 2000));
            part.set(field::PART_OF, &parent.id);
            if let Some(before) = ids.last() {
                part.set(field::DEPENDS_ON, before);
            }
            part.ratings = parent.ratings.clone().or_else(|| Some(Ratings::of_item(part)));
            ids.push(part.id.clone());
        }
        let index = backlog::position(backlog, &parent.id)?;
        backlog.items[index].move_to(Status::Planned);
        backlog.items[index].set(field::PARTS, ids.join(", "));
        Ok(ids)
    })?;
    let listed: Vec<_> =
        ids.iter().zip(parts).map(|(id, part)| format!("- {id}: {}\n", escape_markdown(&part.title))).collect();
    let text = format!(
        "# Splitting of {}: {}\n\nIt is too large for one plan. Its parts, in order:\n\n{}",
        parent.id,
        escape_markdown(&parent.title),
        listed.concat()
    );
    write_decision(project, &text, now)?;
    Ok(ids)
}

/// Writes a decision record and returns its path, unless records are turned off.
fn write_decision(project: &Project, text: &str, now: jiff::Timestamp) -> Result<Option<String>> {
    if project.config.records { records::write_decision_record(project, text, now).map(Some) } else { Ok(None) }
}

/// Formats the decision record for a new plan.
fn decision_record(item: &Item, path: &str, planner: &str, written: &AcceptedDraft) -> String {
    let body = Frame::of(&written.plan.text).body;
    let draft = Draft::new(&body);
    let score = item.ratings.as_ref().map(|ratings| format!(", scoring {}", ratings.sum())).unwrap_or_default();
    let lines = [
        ("Item", format!("{}{score}", item.status)),
        ("Goal", one_line(draft.goal().unwrap_or(&item.title), 400)),
        (
            "Plan",
            format!(
                "{}, with {}, by {planner} in {}",
                code_span(path),
                count(written.plan.plan.slices.len(), "slice"),
                count(written.drafts, "draft")
            ),
        ),
    ];
    let sent_back =
        written.earlier_problems.iter().take(10).map(|problem| ("Sent back because", one_line(problem, 300)));
    let lines = lines
        .into_iter()
        .chain(draft.recommendations().into_iter().map(|choice| ("Chosen", one_line(&choice, 400))))
        .chain(sent_back);
    let lines: Vec<_> = lines.map(|(name, value)| format!("- **{name}:** {}\n", escape_markdown(&value))).collect();
    format!("# Planning of {}: {}\n\n{}", item.id, escape_markdown(&item.title), lines.concat())
}
