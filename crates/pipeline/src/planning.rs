//! From an idea or a backlog item to a plan that can be proven.

mod brief;
mod draft;
mod intake;
mod research;
mod revise;
mod revisions;
mod vet;

use std::path::Path;

use jiff::Timestamp;
use planproof_backlog::backlog::{self, Store};
use planproof_backlog::tickets::{self, Claim, RESEARCH_NEEDED, ROLLED_BACK};
use planproof_calls::roles;
use planproof_markdown::backlog::as_text;
use planproof_markdown::frame::{Frame, stamp_of};
use planproof_markdown::template::Draft;
use planproof_model::Role;
use planproof_model::backlog::{Item, Ratings, State, Status, field};
use planproof_model::text::{code_span, count, one_line};
use planproof_project::places::Places;
use planproof_project::{Code, Error, ErrorKind, Invocation, Project, Result, records, time_text};
use serde::Serialize;

use self::draft::{Drafted, Job, Written};
pub use self::intake::item_for;
pub use self::revise::{Revision, research_more, revise};
pub(crate) use self::revisions::{changes_since_last, has_feedback};
use self::vet::Form;

#[derive(Clone, Copy, Debug, Default)]
pub struct Options<'a> {
    /// The researcher and planner, if not the configured ones.
    pub agent: Option<&'a str>,
    /// Take the request for a small one, whatever it says.
    pub quick: bool,
    /// A person's own report.
    pub research: Option<&'a Path>,
    /// Stop once there is a new report, for a person to read it.
    pub stops_after_research: bool,
    /// Run none of the draft's commands that an unattended cycle may not run.
    pub is_unattended: bool,
}

/// Paths are as the user would type them.
#[derive(Debug, Default, Serialize)]
pub struct Planned {
    /// Absent for a plan that has no backlog item.
    pub id: Option<String>,
    /// Absent while there is only a research report.
    pub plan: Option<String>,
    pub revision: Option<u32>,
    pub research: Option<String>,
    /// How many the planner wrote. None, if the item had its plan already.
    pub drafts: usize,
    /// If the request was split, its parts. `id` is the first.
    pub parts: Vec<String>,
    /// What this revision has changed.
    pub diff: Option<String>,
    pub record: Option<String>,
}

/// Whether the item has no plan, or only one that is to be written again.
pub(crate) fn needs_plan(project: &Project, item: &Item) -> Result<bool> {
    if item.stage() > State::Tasking || item.get(field::PARTS).is_some() {
        return Ok(false);
    }
    let Some(text) = records::read(project, &tickets::plan_of(project, item))? else { return Ok(true) };
    Ok(stamp_of(&text, "status")
        .is_some_and(|status| [RESEARCH_NEEDED, ROLLED_BACK, "completed"].contains(&status.as_str())))
}

/// Whether the item has a research report that no planner has been given yet.
pub(crate) fn has_unread_report(project: &Project, item: &Item) -> bool {
    item.state() == State::Research && project.root.join(Places(project).beside_plan(&item.id, research::FILE)).exists()
}

/// The text of the item's research report, if it has one.
pub fn report_of(project: &Project, item: &Item) -> Result<Option<String>> {
    records::read(project, &Places(project).beside_plan(&item.id, research::FILE))
}

/// Whether `plan.review_research` is on.
pub fn reviews_research(project: &Project) -> bool {
    project.config.plan.review_research
}

/// Researches and plans the item, unless it has its plan.
pub fn plan(invocation: &Invocation<'_>, id: &str, options: Options<'_>) -> Result<Planned> {
    let _claim = claim(invocation.project, id)?;
    plan_claimed(invocation, id, options)
}

fn claim(project: &Project, id: &str) -> Result<Claim> {
    Claim::take(project, id, None)?.ok_or_else(|| {
        Error::new(ErrorKind::Waiting, Code::TicketHeld, format!("another process is working on {id}"))
            .hint("give the command again when it has ended")
    })
}

pub(crate) fn plan_claimed(invocation: &Invocation<'_>, id: &str, options: Options<'_>) -> Result<Planned> {
    let project = invocation.project;
    let item = backlog::get(project, id)?;
    let path = tickets::plan_of(project, &item);
    let earlier = records::read(project, &path)?;
    if !needs_plan(project, &item)? {
        return existing(project, &item, &path, earlier);
    }
    if earlier.as_deref().and_then(|text| stamp_of(text, "status")).as_deref() == Some(RESEARCH_NEEDED) {
        let revision = Revision { agent: options.agent, is_unattended: options.is_unattended, ..Revision::default() };
        return revise::revise_claimed(invocation, &project.root.join(path), revision);
    }
    let planner = planner(project, options.agent)?;
    let mut brief = crate::planning::brief::gather(project, Some(&item))?;
    brief.is_small = options.quick || intake::is_small(&item);
    let report = Places(project).beside_plan(id, research::FILE);
    let is_new = research::provide(invocation, id, &report, &mut brief, options)?;
    let mut planned = Planned { id: Some(item.id.clone()), ..Planned::default() };
    planned.research = (!brief.research.is_empty()).then(|| project.shown_from_root(&report));
    if options.stops_after_research && is_new {
        return Ok(planned);
    }

    tickets::walk(project, id, State::Planning, "its plan is being written")?;
    brief.may_split = item.get(field::PART_OF).is_none();
    let (now, reference) = (Timestamp::now(), reference(&item, planned.research.is_some().then_some(&report)));
    let compose = |reply: &str| {
        let body = Frame::of(reply).body;
        let frame = match &earlier {
            Some(text) => {
                Frame::of(text).revised(&body, "The item was reopened, and is planned afresh.", &time_text(now))
            }
            None => Frame { body, revision: 1, ..Frame::default() },
        };
        let frame = Frame {
            title: format!("Implementation Plan: {id} — {}", item.title),
            reference: reference.clone(),
            ..frame
        };
        tickets::with_status(&frame.write(&time_text(now)), "planned", &[])
    };
    let is_wary = options.is_unattended || tickets::issue_of(project, &item).is_some();
    let job = Job { file: &project.root.join(&path), compose: &compose, form: Form::Template, is_wary, built: &[] };
    match draft::write(invocation, &planner, brief, &job)? {
        Drafted::Parts(parts) => {
            let parts = split(project, &item, &parts, now)?;
            planproof_calls::consult::forget_replies(project, Role::Planner, job.file)?;
            Ok(Planned { parts: parts.clone(), ..plan(invocation, &parts[0], Options { research: None, ..options })? })
        }
        Drafted::Plan(written) => {
            // The record first: once the plan is there, the same command has nothing more to do.
            let record = records::add_decisions(project, &rationale(&item, &path, &planner.name, &written), now)?;
            revisions::replace(project, &path, earlier.as_deref().unwrap_or_default(), &written.plan.text)?;
            planproof_calls::consult::forget_replies(project, Role::Planner, job.file)?;
            tickets::change(project, id, |own| {
                own.take_plan(&path);
                scope(own, item.status, &written);
                Ok(())
            })?;
            let (plan, revision) = (Some(written.plan.shown), Some(Frame::of(&written.plan.text).revision));
            Ok(Planned { plan, revision, drafts: written.drafts, record: Some(record), ..planned })
        }
    }
}

fn planner(project: &Project, name: Option<&str>) -> Result<planproof_agents::Agent> {
    roles::for_planning(project, Role::Planner, name)?.ok_or_else(|| {
        Error::input(Code::Config, "the planner is \"none\", so nothing can be planned")
            .hint("name an agent as roles.planner, or with --agent")
    })
}

/// For an item that is not to be planned again.
fn existing(project: &Project, item: &Item, path: &str, text: Option<String>) -> Result<Planned> {
    if let Some(parts) = item.get(field::PARTS) {
        return Err(
            Error::input(Code::Usage, format!("{} has been split into {parts}", item.id)).hint("plan one of those")
        );
    }
    let Some(text) = text.filter(|_| item.state().is_open()) else {
        return Err(item
            .clone()
            .transition(State::Planning, "")
            .err()
            .map_or_else(|| Error::input(Code::Usage, format!("{path} is gone")), Error::from));
    };
    if item.stage() < State::Tasking {
        tickets::change(project, &item.id, |item| {
            item.walk_to(State::Planning, "it has a plan already")?;
            item.take_plan(path);
            Ok(())
        })?;
    }
    let (id, plan) = (Some(item.id.clone()), Some(project.shown_from_root(path)));
    Ok(Planned { id, plan, revision: Some(Frame::of(&text).revision), ..Planned::default() })
}

fn reference(item: &Item, report: Option<&String>) -> String {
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
        .filter_map(|(name, value)| Some(format!("- **{name}:** {}", as_text(&value?))))
        .collect::<Vec<_>>()
        .join("\n")
}

/// An item that needed scoping takes its scope from the plan.
fn scope(item: &mut Item, was: Status, written: &Written) {
    let plan = &written.plan.plan;
    if was == Status::NeedsScoping && item.is_scoped_by_rule() {
        let criteria: Vec<_> =
            plan.slices.iter().filter_map(|slice| Some(slice.criteria.first()?.text.as_str())).collect();
        let titles: Vec<_> = plan.slices.iter().map(|slice| slice.title.as_str()).collect();
        item.set(field::SCOPE, one_line(&titles.join("; "), 400));
        item.set(field::ACCEPTANCE, one_line(&criteria.join("; "), 400));
    }
}

/// Gives each part an item that waits for the one before, and returns their ids.
fn split(project: &Project, whole: &Item, parts: &[(String, String)], now: Timestamp) -> Result<Vec<String>> {
    let ids = Store::new(project).change(&format!("it is a part of {}", whole.id), |backlog| {
        let mut ids: Vec<String> = Vec::new();
        for (title, scope) in parts {
            let part = backlog.add(&one_line(title, 200), Status::ReadyToPlan);
            part.set(field::SCOPE, one_line(scope, 2000));
            part.set(field::PART_OF, &whole.id);
            if let Some(before) = ids.last() {
                part.set(field::DEPENDS_ON, before);
            }
            part.ratings = whole.ratings.clone().or_else(|| Some(Ratings::of_item(part)));
            ids.push(part.id.clone());
        }
        let index = backlog::position(backlog, &whole.id)?;
        backlog.items[index].move_to(Status::Planned);
        backlog.items[index].set(field::PARTS, ids.join(", "));
        Ok(ids)
    })?;
    let listed: Vec<_> =
        ids.iter().zip(parts).map(|(id, (title, _))| format!("- {id}: {}\n", as_text(title))).collect();
    let text = format!(
        "# Splitting of {}: {}\n\nIt is too large for one plan. Its parts, in order:\n\n{}",
        whole.id,
        as_text(&whole.title),
        listed.concat()
    );
    records::add_decisions(project, &text, now)?;
    Ok(ids)
}

fn rationale(item: &Item, path: &str, planner: &str, written: &Written) -> String {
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
    let sent_back = written.mended.iter().take(10).map(|problem| ("Sent back because", one_line(problem, 300)));
    let lines = lines
        .into_iter()
        .chain(draft.recommendations().into_iter().map(|choice| ("Chosen", one_line(&choice, 400))))
        .chain(sent_back);
    let lines: Vec<_> = lines.map(|(name, value)| format!("- **{name}:** {}\n", as_text(&value))).collect();
    format!("# Planning of {}: {}\n\n{}", item.id, as_text(&item.title), lines.concat())
}
