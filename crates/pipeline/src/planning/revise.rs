//! Revises an existing plan: applies feedback, adds research, or breaks the plan into slices.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use planproof_backlog::tickets::{self, RESEARCH_NEEDED};
use planproof_calls::prompts::Brief;
use planproof_calls::roles;
use planproof_markdown::frame::{Frame, front_matter_value, with_front_matter};
use planproof_markdown::template::{Draft, is_slice_section};
use planproof_markdown::{SIZE_LIMIT, sections};
use planproof_model::backlog::{Item, State};
use planproof_model::text::{fenced, head};
use planproof_model::{Role, Slice, Snapshot};
use planproof_plan::{PlanFile, plan_file, review};
use planproof_project::files::read_text;

use planproof_project::{Code, Error, History, Invocation, Project, Result, records, shell_quote, time_text};
use planproof_run::follow;
use planproof_run::lock::PlanLock;

use super::brief::TEXT_LIMIT;
use super::draft::{self, DraftJob, Drafted};
use super::research::ReportFile;
use super::revisions::{append_feedback, clear_feedback, replace, unified_diff};
use super::validate::RequiredSections;
use super::{Planned, claim, research, resolve_planner};
use crate::stages::{self, RESEARCH, REVISION};

#[derive(Clone, Copy, Debug, Default)]
pub struct Revision<'a> {
    pub feedback: &'a str,
    /// Rewrite only the slices, and keep the rest of the plan.
    pub only_slices: bool,
    pub agent: Option<&'a str>,
    pub is_unattended: bool,
}

/// A plan that is locked for revision. No run is building it, and none can start until this is dropped.
struct LockedPlan {
    file: PathBuf,
    /// The path that identifies the plan in the journal.
    key: String,
    /// Relative to the project's root, or absolute for a plan outside the repository.
    path: String,
    text: String,
    item: Option<Item>,
    report: ReportFile,
    _lock: PlanLock,
}

impl LockedPlan {
    fn new(project: &Project, given: &Path) -> Result<Self> {
        let file = plan_file::find(project, given)?;
        let key = plan_file::key(project, &file);
        let lock = PlanLock::take(project, &key, "")?;
        let path = if key.starts_with('/') { key.clone() } else { project.dir.from_repo(&key) };
        let text = read_text(&file, &project.shown(&key), SIZE_LIMIT as u64, Code::Plan)?;
        let item = tickets::item_of_plan(project, &key)?;
        // An item that has ended cannot go back to planning. Try that on a copy, to get its error.
        if let Some(mut ended) = item.clone().filter(|item| !item.state().is_open()) {
            ended.transition(State::Planning, "")?;
        }
        let report = ReportFile::of_plan(project, item.as_ref(), &path);
        Ok(Self { file, key, path, text, item, report, _lock: lock })
    }

    fn brief(&self, project: &Project, frame: &Frame) -> Result<Brief> {
        let mut brief = super::brief::for_item(project, self.item.as_ref())?;
        if self.item.is_none() {
            brief.request.clone_from(&frame.title);
        }
        head(&self.report.read(project)?.unwrap_or_default(), TEXT_LIMIT).clone_into(&mut brief.research);
        brief.previous.clone_from(&frame.body);
        Ok(brief)
    }

    /// Parses the plan's frame. Another tool's todos become notes, or they would be parsed instead of the slices.
    fn frame(&self) -> Frame {
        let mut frame = Frame::of(&self.text);
        if frame.matter.contains("\ntodos:") {
            frame.body = format!(
                "{}\n\n## Notes\n\n{}",
                frame.body,
                fenced(std::mem::take(&mut frame.matter).trim_matches(['-', '\n']), "yaml")
            );
        }
        frame.body = pattern!(r"(?im)^(#+) to-dos *$").replace(&frame.body, "$1 Notes").into_owned();
        if frame.title.is_empty() {
            frame.title = plan_file::name(&self.file);
        }
        frame
    }

    /// Returns the slices in planproof's own format that are marked done, or have passed in a run that has not ended.
    fn built_slices(&self, project: &Project) -> Result<Vec<Slice>> {
        let mut slices =
            PlanFile::read_to_revise(project, &self.file).map(|plan| plan.written.slices).unwrap_or_default();
        let run = History::of_plan(project, &self.key)?.map(|latest| latest.run).filter(|run| run.ending.is_none());
        let has_passed =
            |id: &String| run.iter().flat_map(|run| run.passed()).any(|state| state.slice.written_ids().contains(id));
        slices.retain(|slice| {
            (slice.done || has_passed(&slice.id)) && sections::of(&slice.text).first().is_some_and(is_slice_section)
        });
        Ok(slices)
    }

    /// Returns the code that new slices will be built on: the tip of the plan's run, or HEAD once that has the run's work.
    fn code(&self, project: &Project) -> Result<Snapshot> {
        let head = project.head()?;
        match History::of_plan(project, &self.key)?.map(|latest| latest.run) {
            Some(run) if run.ending.is_none() && !project.repo.is_ancestor(&run.tip.commit, &head.commit)? => {
                Ok(run.tip)
            }
            _ => Ok(head),
        }
    }

    /// Moves the plan's ticket back to planning, unless its build has started.
    fn move_ticket_back(&self, project: &Project, why: &str) -> Result<()> {
        self.item
            .iter()
            .filter(|item| item.stage() <= State::Tasking)
            .try_for_each(|item| tickets::walk(project, &item.id, State::Planning, why))
    }

    fn planned(&self, project: &Project) -> Planned {
        let research = self.report.path(project).map(|path| project.shown_from_root(path));
        Planned {
            id: self.item.as_ref().map(|item| item.id.clone()),
            plan: Some(project.shown(&self.key)),
            research,
            ..Planned::default()
        }
    }
}

/// Writes the plan's next revision. Feedback that was saved by an earlier revision that failed is included.
pub fn revise(invocation: &Invocation<'_>, given: &Path, revision: Revision<'_>) -> Result<Planned> {
    let project = invocation.project;
    follow::plan_on_branch::restore_checkout_copy(project, given)?;
    let key = plan_file::key(project, &plan_file::find(project, given)?);
    let item = tickets::item_of_plan(project, &key)?;
    let _claim = item.map(|item| claim(project, &item.id)).transpose()?;
    stages::record_rework(project, REVISION, &key, revision.feedback, revise_claimed(invocation, given, revision))
}

/// Like [`revise`], for a caller that already holds the claim on the plan's item.
pub(super) fn revise_claimed(invocation: &Invocation<'_>, given: &Path, revision: Revision<'_>) -> Result<Planned> {
    let project = invocation.project;
    let locked = LockedPlan::new(project, given)?;
    let feedback = append_feedback(project, &locked.path, revision.feedback)?;
    let awaits_research = front_matter_value(&locked.text, "status").as_deref() == Some(RESEARCH_NEEDED);
    if feedback.is_empty() && !revision.only_slices && !awaits_research {
        return Err(Error::input(Code::Usage, "the feedback is empty").hint("describe the change with --feedback TEXT"));
    }
    // Void the approval first, so that the old plan is not built even if the planner fails.
    if review::was_approved(project, &locked.key)? {
        review::require_approval(project, &locked.key, "a revision was asked for")?;
        locked.move_ticket_back(project, "a revision was asked for")?;
    }
    let retry_command = format!(
        "planproof plan {} {}",
        if revision.only_slices { "tasks" } else { "revise" },
        shell_quote(&project.shown(&locked.key))
    );
    let planned = rewrite(invocation, &locked, &feedback, revision).map_err(|error| {
        let kept = format!("the plan is unchanged, and any feedback is kept for `{retry_command}`");
        let hint = if error.hint.is_empty() { kept } else { format!("{}; {kept}", error.hint) };
        error.hint(hint)
    })?;
    clear_feedback(project, &locked.path)?;
    Ok(planned)
}

fn rewrite(
    invocation: &Invocation<'_>,
    locked: &LockedPlan,
    feedback: &str,
    revision: Revision<'_>,
) -> Result<Planned> {
    let project = invocation.project;
    let old = locked.frame();
    let now = time_text(jiff::Timestamp::now());
    let mut brief = locked.brief(project, &old)?;
    brief.task = if revision.only_slices { "tasks" } else { "revise" };
    feedback.clone_into(&mut brief.feedback);
    brief.is_small = Draft::new(&old.body).is_short();
    let form = if !revision.only_slices && Draft::new(&old.body).missing_parts().is_empty() {
        RequiredSections::Template
    } else {
        RequiredSections::Free
    };
    let reason = match feedback {
        "" if revision.only_slices => "Turn the plan into slices.",
        "" => "Take the new research into account.",
        given => given,
    };
    let compose = |reply: &str| {
        let body = if revision.only_slices { with_slices(&old.body, reply) } else { Frame::of(reply).body };
        let text = old.revised(&body, reason, &now).write(&now);
        match front_matter_value(&text, "status") {
            _ if locked.item.as_ref().is_some_and(|item| item.stage() <= State::Tasking) => {
                tickets::with_status(&text, "planned", &[])
            }
            Some(status) if status == RESEARCH_NEEDED || status == "completed" => {
                with_front_matter(&text, &[("status", Some("planned"))])
            }
            _ => text,
        }
    };
    let is_untrusted =
        revision.is_unattended || locked.item.as_ref().is_some_and(|item| tickets::issue_url(project, item).is_some());
    let built = &locked.built_slices(project)?;
    let job =
        DraftJob { file: &locked.file, compose: &compose, form, is_untrusted, built, code: locked.code(project)? };
    let Drafted::Plan(written) = draft::write(invocation, &resolve_planner(project, revision.agent)?, brief, &job)?
    else {
        return Err(Error::input(Code::NoPlan, "an existing plan cannot be split"));
    };
    let text = if locked.text.contains("\r\n") { written.plan.text.replace('\n', "\r\n") } else { written.plan.text };
    replace(project, &locked.path, &locked.text, &text)?;
    planproof_calls::consult::forget_replies(project, Role::Planner, &locked.file)?;
    let number = old.revision.saturating_add(1);
    let why = format!("its plan is at revision {number}");
    locked.move_ticket_back(project, &why)?;
    if let Some(item) = locked.item.as_ref().filter(|item| item.stage() >= State::Review) {
        tickets::change(project, &item.id, |item| Ok(item.rework(&why)?))?;
    }
    let diff = unified_diff(&locked.text, &text);
    Ok(Planned { revision: Some(number), drafts: written.drafts, diff: Some(diff), ..locked.planned(project) })
}

/// Replaces the plan's slices with the reply's. If the old slices have lines that the new lack, they are kept as notes.
fn with_slices(body: &str, reply: &str) -> String {
    let slices_in = |text: &str| {
        let all =
            sections::of(text).into_iter().filter(|section| is_slice_section(section) && section.name != "slices");
        all.map(|section| text[section.place].trim().to_owned()).collect::<Vec<_>>().join("\n\n")
    };
    let slices = slices_in(reply);
    let mut rest = sections::without(body, is_slice_section).trim_end().to_owned();
    let replaced = sections::only(body, is_slice_section);
    let new_lines: HashSet<_> = slices.lines().chain(["## Slices", ""]).map(str::trim).collect();
    if !replaced.lines().all(|line| new_lines.contains(line.trim())) {
        rest = format!("{rest}\n\n## Earlier notes\n\n{}", fenced(replaced.trim(), "text"));
    }
    format!("{rest}\n\n## Slices\n\n{slices}")
}

/// Moves the plan back to research, voids its approval, and has its report rewritten to cover `focus`.
pub fn research_more(invocation: &Invocation<'_>, given: &Path, focus: &str, agent: Option<&str>) -> Result<Planned> {
    let project = invocation.project;
    let locked = LockedPlan::new(project, given)?;
    let _claim = locked.item.as_ref().map(|item| claim(project, &item.id)).transpose()?;
    let researcher = roles::for_planning(project, Role::Researcher, agent)?.ok_or_else(|| {
        Error::input(Code::Config, "the researcher is \"none\"")
            .hint(format!("name one with --agent, or write {} yourself", locked.report.published))
    })?;
    if let Some(item) = &locked.item {
        tickets::walk(
            project,
            &item.id,
            State::Research,
            format!("more research was asked for: {focus}").trim_end_matches([':', ' ']),
        )?;
    }
    review::require_approval(project, &locked.key, "more research was asked for")?;
    records::edit(project, &locked.path, |text| Ok(with_front_matter(text, &[("status", Some(RESEARCH_NEEDED))])))?;
    let mut brief = locked.brief(project, &locked.frame())?;
    brief.feedback = append_feedback(project, &locked.path, focus)?;
    let written = research::write(invocation, &researcher, &mut brief, &locked.report.published, locked.code(project)?);
    let planned =
        written.map(|()| Planned { revision: Some(Frame::of(&locked.text).revision), ..locked.planned(project) });
    stages::record_rework(project, RESEARCH, &locked.key, focus, planned)
}
