//! The view of a plan that a reviewer sees.
//!
//! Its revision id changes with the plan, a held change or a rejection, so an answer to an outdated view is refused.

use std::collections::BTreeSet;

use planproof_backlog::{backlog, tickets};
use planproof_markdown::frame::Frame;
use planproof_markdown::template::Draft;
use planproof_model::backlog::{Item, Status};
use planproof_model::run::{Answer, Event, OpenQuestion};
use planproof_model::text::one_line;
use planproof_plan::proposal::Proposal;
use planproof_plan::{PlanFile, plan_file, review};
use planproof_project::places::RecordPaths;
use planproof_project::{Code, Error, History, Invocation, Project, Result, digest, home, records};
use planproof_run::answers::question;
use planproof_run::lock::PlanLock;
use planproof_run::views::report::RunReport;
use planproof_store::Review;
use serde::Serialize;

use crate::planning;
use crate::stages::{self, PlanAction};

#[derive(Debug, Serialize)]
pub struct PlanSheet {
    /// The plan's path in the repository.
    pub plan: String,
    pub ticket: Option<String>,
    /// The plan's ticket is retired, so the plan can be neither approved nor run.
    #[serde(skip)]
    pub is_retired: bool,
    /// The revision number, plus a digest of the plan's text and of any changes that its run holds for approval.
    pub revision: String,
    pub text: String,
    /// Each decision point, with its recommendation.
    pub decisions: Vec<String>,
    /// A unified diff from the previous revision.
    pub changes: Option<String>,
    pub proposal: Proposal,
    /// The rules of the approval policy that require the user's approval for this plan.
    pub triggers: Vec<String>,
    pub last_review: Option<Review>,
    /// The feedback that no revision has acted on.
    pub feedback: Option<String>,
    /// The text of its research report.
    #[serde(skip)]
    pub research: Option<String>,
    /// Oldest first.
    pub history: Vec<PlanAction>,
    /// The slices whose changes are held for approval. If there are any, an answer applies to them and not to the plan.
    pub held: Vec<String>,
    pub questions: Vec<OpenQuestion>,
    pub run: Option<RunReport>,
    #[serde(skip)]
    pub file: PlanFile,
}

/// Returns the repository paths of the plans that are in the plans folder or have been run.
pub fn known_plans(project: &Project) -> Result<BTreeSet<String>> {
    let written = home::children(&project.root.join(RecordPaths(project).plans())).into_iter();
    let written = written.filter(|file| file.extension().is_some_and(|ending| ending == "md") && file.is_file());
    let run = project.journal.plans()?.into_iter().filter(|path| project.repo.top.join(path).is_file());
    Ok(written.map(|file| plan_file::key(project, &file)).chain(run).collect())
}

/// Returns the repository path of the item's plan, if that file exists.
pub fn plan_of_item(project: &Project, item: &Item) -> Option<String> {
    project.dir.to_repo(&tickets::plan_path(project, item)).filter(|path| project.repo.top.join(path).is_file())
}

/// Resolves a ticket id or a path to a plan's repository path.
///
/// `name` is untrusted input, so it resolves only to a known plan and never to an arbitrary file.
pub fn locate(project: &Project, name: &str) -> Result<String> {
    let path = match known_plans(project)?.take(name) {
        None if tickets::is_id(name) => plan_of_item(project, &backlog::get(project, name)?),
        path => path,
    };
    path.ok_or_else(|| {
        Error::input(Code::UnknownPlan, format!("there is no plan {}", one_line(name, 200)))
            .hint("give a ticket's id, or the path of a plan that is in the plans' folder or has been run")
    })
}

impl PlanSheet {
    pub fn new(project: &Project, path: &str) -> Result<Self> {
        let file = PlanFile::load(project, &project.repo.top.join(path))?;
        let run = History::of_plan(project, &file.path)?.map(|latest| latest.run);
        let questions = run.as_ref().map(|run| review::questions(run, &file)).unwrap_or_default();
        let held: Vec<_> = questions.iter().map(|question| question.slice.clone()).collect();
        let attempts = held.iter().filter_map(|id| run.as_ref()?.slice(id)?.attempts.last());
        let history = stages::history(project, &file.path)?;
        let rejections: Vec<_> =
            history.iter().filter(|row| row.action == "rejected").map(|row| row.at.to_string()).collect();
        let held_commits = attempts.map(|last| last.candidate().commit.as_str());
        let parts =
            [&*file.text, &file.plan.pin].into_iter().chain(held_commits).chain(rejections.iter().map(String::as_str));
        let content_hash = digest(parts.map(str::as_bytes));
        let frame = Frame::of(&file.text);
        let path = project.dir.from_repo(&file.path);
        let proposal = Proposal::new(project, &file)?.estimated(project)?;
        let item = tickets::item_of_plan(project, &file.path)?;
        Ok(Self {
            plan: file.path.clone(),
            is_retired: item.as_ref().is_some_and(|item| item.status == Status::Retired),
            // A report that cannot be read must not keep the plan from being answered.
            research: planning::plan_report(project, item.as_ref(), &path).unwrap_or_default(),
            ticket: item.map(|item| item.id),
            revision: format!("{}-{}", frame.revision, &content_hash[..12]),
            text: file.text.clone(),
            decisions: Draft::new(&frame.body).recommendations(),
            changes: planning::diff_from_previous(project, &path, &file.text),
            triggers: proposal.triggers.iter().map(ToString::to_string).collect(),
            proposal,
            last_review: project.journal.last_review(&file.path)?,
            feedback: planning::pending_feedback(project, &path),
            history,
            held,
            questions,
            run: run.map(|run| RunReport::new(project, &run)),
            file,
        })
    }

    /// Returns the slice that the run's latest input answered, unless the plan has changed or lost its approval since.
    fn just_answered(&self, History { run, entries, .. }: &History) -> Option<String> {
        let last = entries
            .iter()
            .rev()
            .find_map(|entry| if let Event::Input(input) = &entry.event { Some(input) } else { None })?;
        let is_unchanged = self.file.is_followed_by(run) && self.proposal.approval.allows_work();
        if is_unchanged { last.as_answer().map(|given| given.slice.to_owned()) } else { None }
    }

    /// Returns the sheet, or an error if it is no longer at the `revision` that the reviewer saw.
    pub fn require_revision(self, revision: &str) -> Result<Self> {
        if self.revision == revision {
            return Ok(self);
        }
        let message = format!(
            "the plan or its held change is no longer at revision {}; nothing was done",
            one_line(revision, 40)
        );
        Err(Error::input(Code::Stale, message).hint("review the current revision"))
    }

    /// Answers the question of `slice`, or else the first one that takes this answer. If there is none, approves or rejects
    /// the plan. Returns the question that was answered.
    pub fn answer(
        &self,
        invocation: &Invocation<'_>,
        slice: Option<&str>,
        answer: Answer,
        note: &str,
    ) -> Result<Option<OpenQuestion>> {
        let project = invocation.project;
        let latest = History::of_plan(project, &self.plan)?;
        let just_answered = latest.as_ref().and_then(|latest| self.just_answered(latest));
        let run = latest.map(|latest| latest.run);
        let is_for_plan =
            slice.is_none() && answer != Answer::Confirm && !self.questions.iter().any(|open| open.accepts(answer));
        match run {
            Some(run) if is_for_plan && answer == Answer::Reject && PlanLock::is_held(project, &run) => {
                Err(Error::input(Code::RunHeld, "the plan is running, and a rejection would not stop it")
                    .hint("stop its run first"))
            }
            // A second answer to that question must not be taken for one to the whole plan.
            _ if is_for_plan && let Some(slice) = just_answered => {
                Err(Error::input(Code::Stale, format!("slice {slice} has already been answered; nothing was done"))
                    .hint("`planproof run` continues the run, and `planproof clean --abandon` gives it up"))
            }
            _ if is_for_plan => record_review(project, &self.file, answer == Answer::Approve, note).map(|()| None),
            None => Err(Error::input(Code::RunState, "the plan has no run, so it has no question")
                .hint("leave out the slice to answer the plan itself")),
            Some(run) => {
                let current = question::choose(&run, slice, answer)?;
                // The answer is about the work that this sheet showed.
                let Some(shown) = self.questions.iter().find(|shown| shown.slice == current.slice) else {
                    let message = format!(
                        "the plan or slice {} has changed since the question was asked; nothing was done",
                        current.slice
                    );
                    return Err(Error::input(Code::Stale, message).hint("run the plan again, and then answer"));
                };
                planproof_remote::answer(invocation, &run, shown, answer, note)?;
                Ok(Some(shown.clone()))
            }
        }
    }
}

/// Approves or rejects the plan's current text, and moves its ticket.
pub fn record_review(project: &Project, plan: &PlanFile, approved: bool, note: &str) -> Result<()> {
    tickets::record_review(project, &plan.path, approved, note)?;
    review::record(project, plan, approved, note)
}

/// Returns a plan file's raw text, for showing a plan that does not parse.
pub fn text(project: &Project, path: &str) -> Option<String> {
    records::read(project, &project.repo.top.join(path).to_string_lossy()).ok()?
}
