//! Changing a plan that is there: for feedback, for more research, or into slices.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use planproof_backlog::tickets::{self, RESEARCH_NEEDED};
use planproof_calls::prompts::Brief;
use planproof_calls::roles;
use planproof_markdown::frame::{Frame, stamp_of, stamped};
use planproof_markdown::template::{Draft, is_of_slices};
use planproof_markdown::{SIZE_LIMIT, sections};
use planproof_model::backlog::{Item, State};
use planproof_model::text::{fenced, head};
use planproof_model::{Role, Slice};
use planproof_plan::{PlanFile, plan_file, review};
use planproof_project::files::read_text;
use planproof_project::places::Places;
use planproof_project::{Code, Error, History, Invocation, Project, Result, records, shell_word, time_text};
use planproof_run::follow;
use planproof_run::lock::PlanLock;

use super::brief::TEXT_LIMIT;
use super::draft::{self, Drafted, Job};
use super::revisions::{changes, drop_feedback, keep_feedback, replace};
use super::vet::Form;
use super::{Planned, claim, planner, research};

#[derive(Clone, Copy, Debug, Default)]
pub struct Revision<'a> {
    pub feedback: &'a str,
    /// Write only the slices, and keep all else.
    pub only_slices: bool,
    pub agent: Option<&'a str>,
    pub is_unattended: bool,
}

/// A plan that no run is building, and that none can start on while this is held.
struct Open {
    file: PathBuf,
    /// As the journal knows it.
    key: String,
    /// From the project's root, unless it lies outside.
    path: String,
    text: String,
    item: Option<Item>,
    report: String,
    _lock: PlanLock,
}

impl Open {
    fn new(project: &Project, given: &Path) -> Result<Self> {
        let file = plan_file::find(project, given)?;
        let key = plan_file::key(project, &file);
        let lock = PlanLock::take(project, &key, "")?;
        let path = if key.starts_with('/') { key.clone() } else { project.dir.from_repo(&key) };
        let (text, item) =
            (read_text(&file, &project.shown(&key), SIZE_LIMIT as u64, Code::Plan)?, tickets::of_plan(project, &key)?);
        if let Some(mut ended) = item.clone().filter(|item| !item.state().is_open()) {
            ended.transition(State::Planning, "")?;
        }
        let report = match &item {
            Some(item) => Places(project).beside_plan(&item.id, research::FILE),
            None => Path::new(&path).with_extension("").join(research::FILE).display().to_string(),
        };
        Ok(Self { file, key, path, text, item, report, _lock: lock })
    }

    fn brief(&self, project: &Project, frame: &Frame) -> Result<Brief> {
        let mut brief = crate::planning::brief::gather(project, self.item.as_ref())?;
        if self.item.is_none() {
            brief.request.clone_from(&frame.title);
        }
        head(&records::read(project, &self.report)?.unwrap_or_default(), TEXT_LIMIT).clone_into(&mut brief.research);
        brief.previous.clone_from(&frame.body);
        Ok(brief)
    }

    /// The plan taken apart. Another tool's todos become plain text, or they would be read in place of the slices.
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

    /// Those in planproof's own form that are marked done, or have passed in a run that goes on.
    fn built(&self, project: &Project) -> Result<Vec<Slice>> {
        let mut slices = PlanFile::read(project, &self.file).map(|plan| plan.written.slices).unwrap_or_default();
        let run = History::of_plan(project, &self.key)?.map(|latest| latest.run).filter(|run| run.ending.is_none());
        let has_passed =
            |id: &String| run.iter().flat_map(|run| run.passed()).any(|state| state.slice.written_ids().contains(id));
        slices.retain(|slice| {
            (slice.done || has_passed(&slice.id)) && sections::of(&slice.text).first().is_some_and(is_of_slices)
        });
        Ok(slices)
    }

    /// Moves its ticket back, if that has not been built yet.
    fn go_back(&self, project: &Project, why: &str) -> Result<()> {
        self.item
            .iter()
            .filter(|item| item.stage() <= State::Tasking)
            .try_for_each(|item| tickets::walk(project, &item.id, State::Planning, why))
    }

    fn planned(&self, project: &Project) -> Planned {
        let research = project.root.join(&self.report).exists().then(|| project.shown_from_root(&self.report));
        Planned {
            id: self.item.as_ref().map(|item| item.id.clone()),
            plan: Some(project.shown(&self.key)),
            research,
            ..Planned::default()
        }
    }
}

/// Writes the next revision. Feedback that an earlier try could not act on is taken up again.
pub fn revise(invocation: &Invocation<'_>, given: &Path, revision: Revision<'_>) -> Result<Planned> {
    let project = invocation.project;
    follow::plan_on_branch::bring_back(project, given)?;
    let item = tickets::of_plan(project, &plan_file::key(project, &plan_file::find(project, given)?))?;
    let _claim = item.map(|item| claim(project, &item.id)).transpose()?;
    revise_claimed(invocation, given, revision)
}

pub(super) fn revise_claimed(invocation: &Invocation<'_>, given: &Path, revision: Revision<'_>) -> Result<Planned> {
    let (project, open) = (invocation.project, Open::new(invocation.project, given)?);
    let feedback = keep_feedback(project, &open.path, revision.feedback)?;
    let awaits_research = stamp_of(&open.text, "status").as_deref() == Some(RESEARCH_NEEDED);
    if feedback.is_empty() && !revision.only_slices && !awaits_research {
        return Err(
            Error::input(Code::Usage, "the feedback is empty").hint("say what is to change, with --feedback TEXT")
        );
    }
    // First, since the old text must not be built against the feedback even if the planner fails.
    if review::was_approved(project, &open.key)? {
        review::void(project, &open.key, "a revision was asked for")?;
        open.go_back(project, "a revision was asked for")?;
    }
    let again = format!(
        "planproof plan {} {}",
        if revision.only_slices { "tasks" } else { "revise" },
        shell_word(&project.shown(&open.key))
    );
    let planned = rewrite(invocation, &open, &feedback, revision).map_err(|error| {
        let kept = format!("the plan is as it was, and any feedback is kept for `{again}`");
        let hint = if error.hint.is_empty() { kept } else { format!("{}; {kept}", error.hint) };
        error.hint(hint)
    })?;
    drop_feedback(project, &open.path)?;
    Ok(planned)
}

fn rewrite(invocation: &Invocation<'_>, open: &Open, feedback: &str, revision: Revision<'_>) -> Result<Planned> {
    let (project, old, now) = (invocation.project, open.frame(), time_text(jiff::Timestamp::now()));
    let mut brief = open.brief(project, &old)?;
    (brief.task, brief.feedback) = (if revision.only_slices { "tasks" } else { "revise" }, feedback.to_owned());
    brief.is_small = Draft::new(&old.body).is_short();
    let form =
        if !revision.only_slices && Draft::new(&old.body).gaps().is_empty() { Form::Template } else { Form::Free };
    let reason = match feedback {
        "" if revision.only_slices => "Turn the plan into slices.",
        "" => "Take the new research into account.",
        given => given,
    };
    let compose = |reply: &str| {
        let body = if revision.only_slices { with_slices(&old.body, reply) } else { Frame::of(reply).body };
        let text = old.revised(&body, reason, &now).write(&now);
        match stamp_of(&text, "status") {
            _ if open.item.as_ref().is_some_and(|item| item.stage() <= State::Tasking) => {
                tickets::with_status(&text, "planned", &[])
            }
            Some(status) if status == RESEARCH_NEEDED || status == "completed" => {
                stamped(&text, &[("status", Some("planned"))])
            }
            _ => text,
        }
    };
    let is_wary =
        revision.is_unattended || open.item.as_ref().is_some_and(|item| tickets::issue_of(project, item).is_some());
    let job = Job { file: &open.file, compose: &compose, form, is_wary, built: &open.built(project)? };
    let Drafted::Plan(written) = draft::write(invocation, &planner(project, revision.agent)?, brief, &job)? else {
        return Err(Error::input(Code::NoPlan, "a plan that is there cannot be split"));
    };
    let text = if open.text.contains("\r\n") { written.plan.text.replace('\n', "\r\n") } else { written.plan.text };
    replace(project, &open.path, &open.text, &text)?;
    planproof_calls::consult::forget_replies(project, Role::Planner, &open.file)?;
    let number = old.revision.saturating_add(1);
    let why = format!("its plan is at revision {number}");
    open.go_back(project, &why)?;
    if let Some(item) = open.item.as_ref().filter(|item| item.stage() >= State::Review) {
        tickets::change(project, &item.id, |item| Ok(item.rework(&why)?))?;
    }
    let diff = changes(&open.text, &text);
    Ok(Planned { revision: Some(number), drafts: written.drafts, diff: Some(diff), ..open.planned(project) })
}

/// The plan with the reply's slices in place of any of its own. If those say more, they stay as a quotation.
fn with_slices(body: &str, reply: &str) -> String {
    let slices_in = |text: &str| {
        let all = sections::of(text).into_iter().filter(|one| is_of_slices(one) && one.name != "slices");
        all.map(|one| text[one.place].trim().to_owned()).collect::<Vec<_>>().join("\n\n")
    };
    let (slices, mut rest) = (slices_in(reply), sections::without(body, is_of_slices).trim_end().to_owned());
    let replaced = sections::only(body, is_of_slices);
    let said: HashSet<_> = slices.lines().chain(["## Slices", ""]).map(str::trim).collect();
    if !replaced.lines().all(|line| said.contains(line.trim())) {
        rest = format!("{rest}\n\n## Earlier notes\n\n{}", fenced(replaced.trim(), "text"));
    }
    format!("{rest}\n\n## Slices\n\n{slices}")
}

/// Sends the plan back a stage, and has its report written again with `focus` in it.
pub fn research_more(invocation: &Invocation<'_>, given: &Path, focus: &str, agent: Option<&str>) -> Result<Planned> {
    let (project, open) = (invocation.project, Open::new(invocation.project, given)?);
    let _claim = open.item.as_ref().map(|item| claim(project, &item.id)).transpose()?;
    let researcher = roles::for_planning(project, Role::Researcher, agent)?.ok_or_else(|| {
        Error::input(Code::Config, "the researcher is \"none\"")
            .hint(format!("name one with --agent, or write {} yourself", open.report))
    })?;
    if let Some(item) = &open.item {
        tickets::walk(
            project,
            &item.id,
            State::Research,
            format!("more research was asked for: {focus}").trim_end_matches([':', ' ']),
        )?;
    }
    review::void(project, &open.key, "more research was asked for")?;
    records::edit(project, &open.path, |text| Ok(stamped(text, &[("status", Some(RESEARCH_NEEDED))])))?;
    let mut brief = open.brief(project, &open.frame())?;
    brief.feedback = keep_feedback(project, &open.path, focus)?;
    research::write(invocation, &researcher, &mut brief, &open.report)?;
    Ok(Planned { revision: Some(Frame::of(&open.text).revision), ..open.planned(project) })
}
