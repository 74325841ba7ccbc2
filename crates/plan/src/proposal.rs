//! The summary of what a run would do, which the user sees before any agent call.

use planproof_model::approval::{SensitiveFileKind, Trigger};
use planproof_model::run::{Approval, Run};
use planproof_model::strength::Strength;
use planproof_model::text::{abbreviated_list, one_line};
use planproof_model::{Change, FileAction, Plan, Slice, SliceKind, commands_of};
use planproof_project::detect::Detected;
use planproof_project::{Code, Error, Project, Result};
use serde::Serialize;

use crate::estimate::{self, Estimate};
use crate::{PlanFile, plan_check, review};

/// The slices, files, commands and risks of a run, and whether it needs approval. Its fields are public JSON.
#[derive(Clone, Debug, Serialize)]
pub struct Proposal {
    pub title: String,
    /// The plan's path, as the user would type it.
    pub plan: String,
    /// The slices in build order.
    pub slices: Vec<ProposedSlice>,
    /// The criteria of the plan as a whole, which are proven with its last slice.
    pub closing: Proofs,
    pub documents: Vec<String>,
    pub strength: Option<Strength>,
    pub create: Vec<String>,
    pub modify: Vec<String>,
    pub delete: Vec<String>,
    pub complexity: &'static str,
    pub risks: Vec<String>,
    /// Effects that reverting the run's commits would not undo.
    pub irreversible: Vec<String>,
    pub setup: Vec<String>,
    pub checks: Vec<String>,
    /// The commands of the services that run beside the checks.
    pub services: Vec<String>,
    pub hooks: Vec<&'static str>,
    /// Changes in the checkout that the run will not see.
    pub uncommitted: Vec<String>,
    /// The reasons why the plan needs approval.
    pub triggers: Vec<Trigger>,
    pub approval: Approval,
    /// Set by [`Self::estimated`], if earlier runs give enough data.
    pub estimate: Option<Estimate>,
}

#[derive(Clone, Debug, Serialize)]
pub struct ProposedSlice {
    pub id: String,
    pub title: String,
    pub done: bool,
    /// Whether the slice is optional and was not requested.
    pub left_out: bool,
    pub purpose: SliceKind,
    pub depends_on: Vec<String>,
    /// The files that the slice may change. If the list is empty, it may change any file.
    pub scope: Vec<String>,
    #[serde(flatten)]
    pub proofs: Proofs,
}

/// How the criteria of a slice or plan will be verified.
#[derive(Clone, Debug, Serialize)]
pub struct Proofs {
    pub commands: Vec<String>,
    /// The number of criteria that the auditor judges.
    pub judged: usize,
    /// The criteria that a person must confirm.
    pub manual: Vec<String>,
}

impl Proofs {
    fn of(criteria: &[planproof_model::Criterion]) -> Self {
        Self {
            commands: commands_of(criteria).into_iter().map(str::to_owned).collect(),
            judged: criteria.iter().filter(|criterion| criterion.judged).count(),
            manual: criteria
                .iter()
                .filter(|criterion| criterion.manual)
                .map(|criterion| criterion.text.clone())
                .collect(),
        }
    }
}

impl Proposal {
    pub fn new(project: &Project, plan: &PlanFile) -> Result<Self> {
        let head = project.head()?;
        let files = project.repo.files(&head.commit)?;
        let changes = review::planned_changes(project, plan, &files);
        let open: Vec<_> = plan.plan.due().collect();
        let mut triggers = project.config.approval.triggers(&changes);
        // A fleet's client runs no commands. Each worker checks its own sandbox.
        if !open.is_empty()
            && project.process_role != planproof_project::project::ProcessRole::Client
            && planproof_workspace::trees::lacks_sandbox(project)
        {
            triggers.push(Trigger::NoSandbox);
        }
        let paths = |action| {
            changes.iter().filter(|change| change.action == action).map(|change| change.path.clone()).collect()
        };
        let Detected { setup, checks } = project.setup_and_checks(&head.commit)?;
        let checks = plan.plan.append_checks_to(checks);
        let mut risks = [
            plan.plan.risks.clone(),
            change_risks(&changes),
            slice_risks(&open, &plan.plan),
            submodule_risks(project, plan, &head.commit)?,
        ]
        .concat();
        risks.extend(plan_check::risks_for_a_run(project, plan, &setup));
        if checks.is_empty() {
            risks.push("the project has no checks, so nothing guards against regressions".to_owned());
        }
        let irreversible = irreversible_effects(&open, &changes);
        let propose = |slice: &Slice| ProposedSlice {
            id: slice.id.clone(),
            title: slice.title.clone(),
            done: slice.done,
            left_out: slice.optional,
            purpose: slice.purpose,
            depends_on: slice.depends_on.clone(),
            scope: if slice.files.is_empty() { &plan.plan.files } else { &slice.files }
                .iter()
                .map(|file| file.path.clone())
                .collect(),
            proofs: Proofs::of(&slice.criteria),
        };
        Ok(Self {
            title: plan.plan.title.clone(),
            plan: plan.shown.clone(),
            slices: plan.plan.in_dependency_order().into_iter().map(propose).collect(),
            closing: Proofs::of(&plan.plan.criteria),
            documents: plan.plan.documents.iter().map(|document| document.path.clone()).collect(),
            strength: plan_check::strength(plan, !checks.is_empty()),
            create: paths(FileAction::Create),
            modify: paths(FileAction::Modify),
            delete: paths(FileAction::Delete),
            complexity: complexity(open.len(), changes.len(), !triggers.is_empty(), !irreversible.is_empty()),
            risks,
            irreversible,
            setup,
            checks,
            services: project.config.services.values().map(|service| service.command.clone()).collect(),
            hooks: ["pre-commit", "prepare-commit-msg", "commit-msg"]
                .into_iter()
                .filter(|name| project.repo.has_hook(name))
                .collect(),
            uncommitted: uncommitted_changes(project, plan)?,
            approval: review::approval_status(project, plan, &triggers)?,
            triggers,
            estimate: None,
        })
    }

    /// Adds an estimate for the slices that remain to be built, based on earlier runs.
    pub fn estimated(self, project: &Project) -> Result<Self> {
        let due = self.slices.iter().filter(|slice| !slice.done && !slice.left_out).count();
        Ok(Self { estimate: estimate::of(project, due)?, ..self })
    }

    /// Drops the slices that the slice `goal` does not need, and marks those that `resumed` has committed as done.
    pub fn narrowed(mut self, plan: &PlanFile, resumed: Option<&Run>, goal: Option<&str>) -> Self {
        let needed =
            goal.and_then(|id| plan.plan.slice_containing(id)).map(|goal| plan.plan.with_dependencies_of(&goal.id));
        self.slices.retain(|slice| needed.as_ref().is_none_or(|needed| needed.contains(slice.id.as_str())));
        for slice in &mut self.slices {
            slice.done |= resumed.and_then(|run| run.slice(&slice.id)).is_some_and(|state| state.commit.is_some());
        }
        self
    }
}

fn complexity(slices: usize, files: usize, needs_approval: bool, is_irreversible: bool) -> &'static str {
    let is_large = slices > 6 || files > 12;
    match (is_large, is_irreversible) {
        (true, true) => "critical",
        (true, false) | (false, true) => "high",
        _ if needs_approval || slices > 3 => "medium",
        _ => "low",
    }
}

/// Returns a risk for each kind of sensitive file that the plan changes.
fn change_risks(changes: &[Change]) -> Vec<String> {
    let mut risks = Vec::new();
    for kind in SensitiveFileKind::ALL {
        let what = match kind {
            SensitiveFileKind::Data => "the database's schema or migrations",
            SensitiveFileKind::Dependencies => "dependencies",
            SensitiveFileKind::Configuration => "configuration",
            SensitiveFileKind::Deployment => "deployment",
            SensitiveFileKind::Instructions => "instructions for agents",
        };
        let paths = kind.matching_paths(changes);
        if !paths.is_empty() {
            risks.push(format!("it changes {what}: {}", abbreviated_list(&paths)));
        }
    }
    risks
}

/// Returns the risks of slices that list no files or have no command.
fn slice_risks(slices: &[&Slice], plan: &Plan) -> Vec<String> {
    let mut risks = Vec::new();
    let mut add_risk = |applies_to: &dyn Fn(&Slice) -> bool, what: &str| {
        let ids: Vec<_> = slices
            .iter()
            .filter(|slice| slice.purpose != SliceKind::Person && applies_to(slice))
            .map(|slice| &slice.id)
            .collect();
        let noun = if ids.len() == 1 { "slice" } else { "slices" };
        if !ids.is_empty() {
            risks.push(format!("{noun} {}: {what}", abbreviated_list(&ids)));
        }
    };
    add_risk(&|slice| slice.files.is_empty() && plan.files.is_empty(), "no files are listed, so any may change");
    add_risk(
        &|slice| slice.commands().is_empty() && !slice.only_verifies(),
        "no command is given, so the proof rests on the audit",
    );
    risks
}

/// Returns a risk for each submodule that is not checked out. Fails if a slice lists a file inside a submodule.
fn submodule_risks(project: &Project, plan: &PlanFile, head: &planproof_model::CommitId) -> Result<Vec<String>> {
    let mut risks = Vec::new();
    for module in project.repo.submodules(head)? {
        let inside = format!("{}/", project.dir.from_repo(&module));
        let mut listed = plan.plan.due().flat_map(|slice| &slice.files);
        if let Some(file) = listed.find(|file| file.path.starts_with(&inside)) {
            let message = format!("{}:{}: {} lies in the submodule {module}", plan.shown, file.line, file.path);
            return Err(Error::input(Code::Plan, message)
                .hint("a run commits to one repository: run a separate plan inside the submodule"));
        }
        if !project.repo.top.join(&module).join(".git").exists() {
            risks.push(format!("the submodule {module} is not checked out, so it is empty in the run too"));
        }
    }
    Ok(risks)
}

/// Returns a warning for each command that may act outside the repository, and one for any migrations.
fn irreversible_effects(slices: &[&Slice], changes: &[Change]) -> Vec<String> {
    const SIDE_EFFECT_WORDS: [&str; 12] = [
        "migrate", "deploy", "publish", "push", "release", "apply", "destroy", "drop", "truncate", "upgrade", "rm",
        "curl",
    ];
    let acts_outside = |command: &&str| {
        command
            .split(|c: char| c.is_whitespace() || ":;&|'\"".contains(c))
            .filter(|word| *word != "curl" || !(command.contains("localhost") || command.contains("127.0.0.1")))
            .any(|word| SIDE_EFFECT_WORDS.contains(&word.to_lowercase().as_str()))
    };
    let commands = slices.iter().flat_map(|slice| slice.commands()).filter(acts_outside);
    let mut found: Vec<_> =
        commands.map(|command| format!("`{}` may act outside the repository", one_line(command, 100))).collect();
    let migrations: Vec<_> =
        SensitiveFileKind::Data.matching_paths(changes).into_iter().filter(|path| path.contains("migrat")).collect();
    if !migrations.is_empty() {
        found.push(format!(
            "a revert does not undo a migration that a check has applied to a database: {}",
            abbreviated_list(&migrations)
        ));
    }
    found
}

/// Returns the uncommitted paths that the run will not see, except for planproof's own records.
fn uncommitted_changes(project: &Project, plan: &PlanFile) -> Result<Vec<String>> {
    // These are read from the checkout, so the run does see them.
    let patches = format!("{}/", std::path::Path::new(&plan.path).with_extension("patches").display());
    let is_read_from_checkout =
        |path: &str| path == plan.path || path.starts_with(&patches) || planproof_model::files::is_rule_file(path);
    let records = project.journal.records()?;
    let mut paths = project.repo.uncommitted()?;
    paths.retain(|path| {
        !is_read_from_checkout(path)
            && !records.contains(path)
            && plan.plan.documents.iter().all(|document| document.path != project.dir.from_repo(path))
    });
    Ok(paths.iter().map(|path| project.shown(path)).collect())
}
