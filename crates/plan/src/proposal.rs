//! What a run would do, for a person to see before anything is paid for.

use planproof_model::approval::{Sensitive, Trigger};
use planproof_model::run::{Approval, Run};
use planproof_model::strength::Strength;
use planproof_model::text::{one_line, some_of};
use planproof_model::{Change, FileAction, Purpose, Slice, commands_of};
use planproof_project::detect::Detected;
use planproof_project::{Code, Error, Project, Result};
use serde::Serialize;

use crate::estimate::{self, Estimate};
use crate::{PlanFile, plan_check, review};

#[derive(Clone, Debug, Serialize)]
pub struct Proposal {
    pub title: String,
    /// As the user would type it.
    pub plan: String,
    /// In the order in which they are built.
    pub slices: Vec<ProposedSlice>,
    /// What is proven of the whole plan, with its last slice.
    pub closing: Proofs,
    pub documents: Vec<String>,
    pub strength: Option<Strength>,
    pub create: Vec<String>,
    pub modify: Vec<String>,
    pub delete: Vec<String>,
    pub complexity: &'static str,
    pub risks: Vec<String>,
    /// What reverting the commits would not undo.
    pub irreversible: Vec<String>,
    pub setup: Vec<String>,
    pub checks: Vec<String>,
    pub hooks: Vec<&'static str>,
    /// Changes in the checkout that the run will not see.
    pub uncommitted: Vec<String>,
    pub triggers: Vec<Trigger>,
    pub approval: Approval,
    /// Where it was asked for, and earlier runs allow one.
    pub estimate: Option<Estimate>,
}

#[derive(Clone, Debug, Serialize)]
pub struct ProposedSlice {
    pub id: String,
    pub title: String,
    pub done: bool,
    /// Optional, and not asked for.
    pub left_out: bool,
    pub purpose: Purpose,
    pub depends_on: Vec<String>,
    /// The files that it may change. With none, any.
    pub scope: Vec<String>,
    #[serde(flatten)]
    pub proofs: Proofs,
}

#[derive(Clone, Debug, Serialize)]
pub struct Proofs {
    pub commands: Vec<String>,
    /// How many criteria the auditor is to answer.
    pub judged: usize,
    /// Steps that wait for a person.
    pub manual: Vec<String>,
}

impl Proofs {
    fn of(criteria: &[planproof_model::Criterion]) -> Self {
        Self {
            commands: commands_of(criteria).into_iter().map(str::to_owned).collect(),
            judged: criteria.iter().filter(|one| one.judged).count(),
            manual: criteria.iter().filter(|one| one.manual).map(|one| one.text.clone()).collect(),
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
        // A fleet's client runs nothing. Each worker asks the same of its own machine.
        if !open.is_empty()
            && project.part != planproof_project::project::Part::Client
            && planproof_workspace::trees::lacks_sandbox(project)
        {
            triggers.push(Trigger::NoSandbox);
        }
        let paths = |action| changes.iter().filter(|c| c.action == action).map(|c| c.path.clone()).collect();
        let Detected { setup, checks } = project.commands(files);
        let checks = plan.plan.checks_after(checks);
        let mut risks = [
            plan.plan.risks.clone(),
            risks(&open, &changes, plan.plan.files.is_empty()),
            submodule_risks(project, plan, &head.commit)?,
        ]
        .concat();
        risks.extend(
            checks.is_empty().then(|| "the project has no checks, so nothing guards against regressions".to_owned()),
        );
        let irreversible = irreversible(&open, &changes);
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
            slices: plan.plan.in_order().into_iter().map(propose).collect(),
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
            hooks: ["pre-commit", "prepare-commit-msg", "commit-msg"]
                .into_iter()
                .filter(|name| project.repo.has_hook(name))
                .collect(),
            uncommitted: uncommitted(project, plan)?,
            approval: review::approval_status(project, plan, &triggers)?,
            triggers,
            estimate: None,
        })
    }

    pub fn estimated(self, project: &Project) -> Result<Self> {
        let due = self.slices.iter().filter(|slice| !slice.done && !slice.left_out).count();
        Ok(Self { estimate: estimate::of(project, due)?, ..self })
    }

    /// Without the work that a resumed run has behind it, or that its one `goal` does not need.
    pub fn narrowed(mut self, plan: &PlanFile, resumed: Option<&Run>, goal: Option<&str>) -> Self {
        let needed = goal.and_then(|id| plan.plan.slice_holding(id)).map(|goal| plan.plan.needed_for(&goal.id));
        self.slices.retain(|slice| needed.as_ref().is_none_or(|needed| needed.contains(slice.id.as_str())));
        for slice in &mut self.slices {
            slice.done |= resumed.and_then(|run| run.slice(&slice.id)).is_some_and(|state| state.commit.is_some());
        }
        self
    }
}

fn complexity(slices: usize, files: usize, needs_person: bool, is_irreversible: bool) -> &'static str {
    let is_large = slices > 6 || files > 12;
    match (is_large, is_irreversible) {
        (true, true) => "critical",
        (true, false) | (false, true) => "high",
        _ if needs_person || slices > 3 => "medium",
        _ => "low",
    }
}

fn risks(slices: &[&Slice], changes: &[Change], lists_no_files: bool) -> Vec<String> {
    let mut risks = Vec::new();
    for kind in Sensitive::ALL {
        let what = match kind {
            Sensitive::Data => "the database's schema or migrations",
            Sensitive::Dependencies => "dependencies",
            Sensitive::Configuration => "configuration",
            Sensitive::Deployment => "deployment",
            Sensitive::Instructions => "what agents are told",
        };
        let paths = kind.among(changes);
        risks.extend((!paths.is_empty()).then(|| format!("it changes {what}: {}", some_of(&paths))));
    }
    let mut flag = |lacks: &dyn Fn(&Slice) -> bool, what: &str| {
        let ids: Vec<_> = slices
            .iter()
            .filter(|slice| slice.purpose != Purpose::Person && lacks(slice))
            .map(|slice| &slice.id)
            .collect();
        let noun = if ids.len() == 1 { "slice" } else { "slices" };
        risks.extend((!ids.is_empty()).then(|| format!("{noun} {}: {what}", some_of(&ids))));
    };
    flag(&|slice| slice.files.is_empty() && lists_no_files, "no files are listed, so any may change");
    flag(
        &|slice| slice.commands().is_empty() && !slice.only_verifies(),
        "no command is given, so the proof rests on the audit",
    );
    risks
}

/// A slice cannot change files inside a submodule, and one that is not checked out stays empty.
fn submodule_risks(project: &Project, plan: &PlanFile, head: &planproof_model::CommitId) -> Result<Vec<String>> {
    let mut risks = Vec::new();
    for module in project.repo.submodules(head)? {
        let inside = format!("{}/", project.dir.from_repo(&module));
        let mut listed = plan.plan.due().flat_map(|slice| &slice.files);
        if let Some(file) = listed.find(|file| file.path.starts_with(&inside)) {
            let message = format!("{}:{}: {} lies in the submodule {module}", plan.shown, file.line, file.path);
            return Err(Error::input(Code::Plan, message)
                .hint("a run commits to one repository: run a plan of its own inside the submodule"));
        }
        if !project.repo.top.join(&module).join(".git").exists() {
            risks.push(format!("the submodule {module} is not checked out, so it is empty in the run too"));
        }
    }
    Ok(risks)
}

fn irreversible(slices: &[&Slice], changes: &[Change]) -> Vec<String> {
    const WORDS: [&str; 12] = [
        "migrate", "deploy", "publish", "push", "release", "apply", "destroy", "drop", "truncate", "upgrade", "rm",
        "curl",
    ];
    let acts_outside = |command: &&str| {
        command
            .split(|c: char| c.is_whitespace() || ":;&|'\"".contains(c))
            .any(|word| WORDS.contains(&word.to_lowercase().as_str()))
    };
    let commands = slices.iter().flat_map(|slice| slice.commands()).filter(acts_outside);
    let mut found: Vec<_> =
        commands.map(|command| format!("`{}` may act outside the repository", one_line(command, 100))).collect();
    let migrations: Vec<_> =
        Sensitive::Data.among(changes).into_iter().filter(|path| path.contains("migrat")).collect();
    if !migrations.is_empty() {
        found.push(format!(
            "a revert does not undo a migration that a check has applied to a database: {}",
            some_of(&migrations)
        ));
    }
    found
}

fn uncommitted(project: &Project, plan: &PlanFile) -> Result<Vec<String>> {
    // These are read from the checkout, so the run does see them.
    let patches = format!("{}/", std::path::Path::new(&plan.path).with_extension("patches").display());
    let is_seen =
        |path: &str| path == plan.path || path.starts_with(&patches) || planproof_model::files::is_rule_file(path);
    let (records, mut paths) = (project.journal.records()?, project.repo.uncommitted()?);
    paths.retain(|path| {
        !is_seen(path)
            && !records.contains(path)
            && plan.plan.documents.iter().all(|document| document.path != project.dir.from_repo(path))
    });
    Ok(paths.iter().map(|path| project.shown(path)).collect())
}
