//! Where a repository stands, and what to do next. Finding that out writes nothing to the repository.

use std::path::Path;

use planproof_backlog::backlog::{BacklogCache, Snapshot};
use planproof_calls::{RoleChoice, Roles};
use planproof_model::Role;
use planproof_model::backlog::Status;
use planproof_model::run::RunStatus;
use planproof_plan::PlanFile;
use planproof_project::places::RecordPaths;
use planproof_project::{History, Project, Result, home, shell_quote};
use planproof_run::views::report::RunReport;
use serde::Serialize;

use crate::inbox::{self, Need};

/// How many of the newest files in the plans' folder are read to find a plan to suggest.
const PLANS_READ: usize = 5;

#[derive(Debug, Default, Serialize)]
pub struct Standing {
    /// The project's root. `None` outside a repository.
    pub project: Option<String>,
    /// The agent that would build.
    pub agent: Option<String>,
    pub checks: Vec<String>,
    pub running: Vec<RunReport>,
    pub needs: Vec<Need>,
    pub next: Vec<Suggestion>,
}

#[derive(Debug, Serialize)]
pub struct Suggestion {
    pub command: String,
    pub why: &'static str,
}

fn suggest(command: impl Into<String>, why: &'static str) -> Suggestion {
    Suggestion { command: command.into(), why }
}

fn demo() -> Suggestion {
    suggest("planproof demo", "see a whole run, with no agent or key")
}

impl Standing {
    pub fn outside_a_repository() -> Self {
        Self { next: vec![demo()], ..Self::default() }
    }

    pub fn of(project: &Project) -> Result<Self> {
        let roles = Roles::resolve(project, &RoleChoice::default(), Path::new("")).ok();
        let mut standing = Self {
            project: Some(project.root.display().to_string()),
            agent: roles.and_then(|roles| Some(roles.get(Role::Builder)?.name.clone())),
            ..Self::default()
        };
        let Ok(head) = project.head() else {
            standing.next = vec![suggest("git add -A && git commit", "a run starts from a commit"), demo()];
            return Ok(standing);
        };
        standing.checks = project.setup_and_checks(&head.commit)?.checks;
        for id in project.journal.unsettled_runs()? {
            let report = RunReport::new(project, &History::with_id(project, &id)?.run);
            if report.status == RunStatus::Running {
                standing.running.push(report);
            }
        }
        let backlog = BacklogCache::shared().read(project)?;
        standing.needs = inbox::all(project, &backlog)?;
        standing.next = standing.suggestions(project, &backlog)?;
        Ok(standing)
    }

    /// Suggests new work only if nothing runs or waits. Each entry of the inbox has its own command.
    fn suggestions(&self, project: &Project, backlog: &Snapshot) -> Result<Vec<Suggestion>> {
        if let Some(report) = self.running.first() {
            let status = suggest(format!("planproof status {}", report.run), "see how far it is");
            return Ok(vec![status, suggest("planproof serve", "watch it in a browser")]);
        }
        if !self.needs.is_empty() {
            return Ok(Vec::new());
        }
        let mut next = Vec::new();
        if self.agent.is_none() {
            next.extend([demo(), suggest("planproof doctor", "see why there is no agent")]);
        } else {
            if project.journal.latest_run()?.is_none() {
                next.push(suggest("planproof doctor", "try the agent's login and the checks before a first run"));
            }
            if let Some(plan) = open_plan(project) {
                next.push(suggest(format!("planproof run {}", shell_quote(&plan)), "build this plan"));
            }
            next.push(suggest("planproof do \"REQUEST\"", "make one small change"));
            if backlog.items.iter().any(|item| matches!(item.status, Status::ReadyToPlan | Status::NeedsScoping)) {
                next.push(suggest("planproof plan new", "have the backlog's top item planned"));
            } else {
                next.push(suggest("planproof plan new \"IDEA\"", "have a larger change planned"));
            }
        }
        next.push(suggest("planproof scan", "find dead ends, with no agent"));
        Ok(next)
    }
}

/// Returns the newest plan in the plans' folder that has slices left to build, and that has never been run.
fn open_plan(project: &Project) -> Option<String> {
    let mut files = home::children(&project.root.join(RecordPaths(project).plans()));
    files.retain(|file| file.extension().is_some_and(|ending| ending == "md"));
    files.sort_by_cached_key(|file| file.metadata().and_then(|meta| meta.modified()).ok());
    let mut plans = files.iter().rev().take(PLANS_READ).filter_map(|file| PlanFile::load(project, file).ok());
    let is_new = |plan: &PlanFile| matches!(project.journal.latest_run_of(&plan.path), Ok(None));
    plans.find(|plan| plan.plan.due().next().is_some() && is_new(plan)).map(|plan| plan.shown)
}
