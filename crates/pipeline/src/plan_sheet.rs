//! A plan as it is put before a reviewer, under a name that changes with anything that an answer would be about.

use std::collections::BTreeSet;

use planproof_backlog::{backlog, tickets};
use planproof_markdown::frame::Frame;
use planproof_markdown::template::Draft;
use planproof_model::backlog::{Item, Status};
use planproof_model::run::{Approval, Input, InvalidTransition};
use planproof_model::text::one_line;
use planproof_plan::proposal::Proposal;
use planproof_plan::{PlanFile, plan_file, review};
use planproof_project::places::Places;
use planproof_project::{Code, Error, History, Invocation, Project, Result, digest, home, records};
use planproof_run::drivers::Driver;
use planproof_run::drivers::local::Local;
use planproof_run::lock::{HeldRun, PlanLock};
use planproof_run::views::report::RunReport;
use planproof_store::Review;
use serde::Serialize;

use crate::planning;

#[derive(Debug, Serialize)]
pub struct PlanSheet {
    /// Its path in the repository.
    pub plan: String,
    pub ticket: Option<String>,
    /// Its ticket is, so it can be neither approved nor run.
    #[serde(skip)]
    pub is_retired: bool,
    /// Its number, and a digest of its text and of any change that its run holds for approval.
    pub revision: String,
    pub text: String,
    /// Each decision point, with what is recommended.
    pub decisions: Vec<String>,
    /// What this revision has changed, as a unified diff.
    pub changes: Option<String>,
    pub proposal: Proposal,
    /// The policy's rules that ask for a person.
    pub triggers: Vec<String>,
    pub last_review: Option<Review>,
    /// Feedback has been given that no revision has acted on.
    pub has_feedback: bool,
    /// The slices whose changes wait for a person. An answer is about those, and not about the plan.
    pub held: Vec<String>,
    pub run: Option<RunReport>,
    #[serde(skip)]
    pub file: PlanFile,
}

/// The repository paths of the plans in the plans' folder, and of those that have been run.
pub fn known(project: &Project) -> Result<BTreeSet<String>> {
    let written = home::children(&project.root.join(Places(project).plans())).into_iter();
    let written = written.filter(|file| file.extension().is_some_and(|ending| ending == "md") && file.is_file());
    let run = project.journal.plans()?.into_iter().filter(|path| project.repo.top.join(path).is_file());
    Ok(written.map(|file| plan_file::key(project, &file)).chain(run).collect())
}

/// The repository path of the item's plan, if it has one.
pub fn of_item(project: &Project, item: &Item) -> Option<String> {
    project.dir.to_repo(&tickets::plan_of(project, item)).filter(|path| project.repo.top.join(path).is_file())
}

/// The repository path for a ticket's id or a path. That comes from outside, so it leads to no file but a known plan.
pub fn locate(project: &Project, name: &str) -> Result<String> {
    let path = match known(project)?.take(name) {
        None if tickets::is_id(name) => of_item(project, &backlog::get(project, name)?),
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
        let held = run.as_ref().map(|run| review::held_slices(run, &file, false)).unwrap_or_default();
        let attempts = held.iter().filter_map(|id| run.as_ref()?.slice(id)?.attempts.last());
        let seen = digest(
            [&*file.text].into_iter().chain(attempts.map(|last| last.candidate().commit.as_str())).map(str::as_bytes),
        );
        let (frame, path) = (Frame::of(&file.text), project.dir.from_repo(&file.path));
        let proposal = Proposal::new(project, &file)?.estimated(project)?;
        let item = tickets::of_plan(project, &file.path)?;
        Ok(Self {
            plan: file.path.clone(),
            is_retired: item.as_ref().is_some_and(|item| item.status == Status::Retired),
            ticket: item.map(|item| item.id),
            revision: format!("{}-{}", frame.revision, &seen[..12]),
            text: file.text.clone(),
            decisions: Draft::new(&frame.body).recommendations(),
            changes: planning::changes_since_last(project, &path, &file.text),
            triggers: proposal.triggers.iter().map(ToString::to_string).collect(),
            proposal,
            last_review: project.journal.last_review(&file.path)?,
            has_feedback: planning::has_feedback(project, &path),
            held,
            run: run.map(|run| RunReport::new(project, &run)),
            file,
        })
    }

    /// The sheet, if it is still the one that was on the screen.
    pub fn as_seen(self, revision: &str) -> Result<Self> {
        Some(self).filter(|sheet| sheet.revision == revision).ok_or_else(|| {
            Error::input(
                Code::Stale,
                format!(
                    "the plan or its held change is no longer at revision {}; nothing was done",
                    one_line(revision, 40)
                ),
            )
            .hint("read it again")
        })
    }

    /// Records a person's answer: to one held slice if that is named, and else as `approve` and `reject` do.
    pub fn answer(&self, invocation: &Invocation<'_>, slice: Option<&str>, approved: bool, note: &str) -> Result<()> {
        let (project, run) =
            (invocation.project, History::of_plan(invocation.project, &self.plan)?.map(|latest| latest.run));
        match (run, slice) {
            (Some(run), _) if !approved && PlanLock::is_held(project, &run) => {
                Err(Error::input(Code::RunHeld, "the plan is being run, which a rejection would not end")
                    .hint("stop its run first"))
            }
            (Some(run), Some(slice))
                if review::held_slices(&run, &self.file, approved).iter().any(|id| id == slice) =>
            {
                HeldRun::take(project, &run)?
                    .record(project, Input::Reviewed { slice: slice.to_owned(), approved, note: note.to_owned() })
            }
            (_, Some(slice)) => Err(InvalidTransition::Slice(one_line(slice, 60)).into()),
            (_, None) => Local(*invocation).review(&self.file, approved, note).map(drop),
        }
    }
}

/// The text of a plan that cannot be read as one.
pub fn text(project: &Project, path: &str) -> Option<String> {
    records::read(project, &project.repo.top.join(path).to_string_lossy()).ok()?
}

/// Where the plan at this path stands with a person now, which may be news to its run.
pub fn standing(project: &Project, path: &str) -> Option<Approval> {
    let plan = PlanFile::load(project, &project.repo.top.join(path)).ok()?;
    Proposal::new(project, &plan).ok().map(|proposal| proposal.approval)
}
