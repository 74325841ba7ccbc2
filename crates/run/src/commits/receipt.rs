//! What proved a commit, kept with it as a git note.

use itertools::Itertools;
use planproof_gates::Candidate;
use planproof_gates::citations::GitSources;
use planproof_model::audit::{Audit, Question, read_report};
use planproof_model::paths::ProjectDir;
use planproof_model::run::{Amendment, Run, SliceState};
use planproof_model::verdict::Proof;
use planproof_model::{CheckRun, CheckStatus, CommitId, Confirmation, Role, TreeId, Waiver};
use planproof_project::{Project, Result};
use serde::{Deserialize, Serialize};
use serde_json::json;

const VERSION: u32 = 1;
pub const UNVOUCHED: &str = "the audit came through `submit`, so planproof cannot vouch for the auditor's independence";

/// Stored as JSON: add to it, and never rename or remove.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Receipt {
    pub version: u32,
    pub run: String,
    pub project: ProjectDir,
    pub plan: String,
    pub slice: String,
    pub parent: CommitId,
    pub tree: TreeId,
    pub commands: Vec<CommandResult>,
    /// What the auditor was asked.
    pub criteria: Vec<Question>,
    pub audit: Option<Audit>,
    pub grade: Option<u32>,
    pub proof: Proof,
    pub agents: Vec<(Role, String)>,
    pub amendments: Vec<Amendment>,
    pub waivers: Vec<Waiver>,
    #[serde(default)]
    pub confirmation: Option<Confirmation>,
    /// What planproof cannot vouch for.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub caveats: Vec<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct CommandResult {
    pub command: String,
    pub status: CheckStatus,
    pub failed_before: bool,
    pub flaky: bool,
}

/// Notes on the commit what has proven its slice.
pub fn attach(
    repo: &planproof_git::Repo,
    run: &Run,
    state: &SliceState,
    commit: &CommitId,
) -> planproof_project::Result<()> {
    let receipt = Receipt::of(run, state)
        .ok_or_else(|| planproof_model::run::InvalidTransition::Slice(state.slice.id.clone()))?;
    // `verify` looks these up, or runs them.
    let verbatim = [
        "run",
        "project",
        "plan",
        "slice",
        "parent",
        "tree",
        "id",
        "command",
        "status",
        "path",
        "files",
        "at",
        "dimension",
        "proof",
    ];
    Ok(repo.set_note(
        commit,
        &planproof_secrets::redact_json_except(serde_json::to_string_pretty(&receipt)?, &verbatim)?,
    )?)
}

impl Receipt {
    /// For a slice that is proven.
    pub fn of(run: &Run, state: &SliceState) -> Option<Self> {
        let facts = run.facts(state)?;
        let attempt = state.attempts.last()?;
        let result = |check: &CheckRun| CommandResult {
            command: check.command.clone(),
            status: check.status,
            failed_before: !check.passed() || facts.turned_green(&check.command),
            flaky: check.flaky,
        };
        let agents = state.calls().map(|call| (call.role, call.agent.clone())).unique().collect();
        Some(Self {
            version: VERSION,
            run: run.metadata.id.clone(),
            project: run.metadata.project.clone(),
            plan: run.metadata.plan_name().to_owned(),
            slice: state.slice.id.clone(),
            parent: attempt.parent.clone(),
            tree: attempt.candidate().tree.clone(),
            commands: facts.after.iter().map(result).collect(),
            criteria: attempt.audit().map(|_| facts.questions()).unwrap_or_default(),
            audit: attempt.audit().cloned(),
            grade: state.grade(),
            proof: state.proof()?,
            agents,
            amendments: state.amendments.clone(),
            waivers: state.waivers.clone(),
            confirmation: state.confirmation.clone(),
            caveats: Vec::from_iter(state.was_audited_inside().then(|| UNVOUCHED.to_owned())),
        })
    }

    pub fn parse(note: &str) -> std::result::Result<Self, String> {
        let receipt: Self =
            serde_json::from_str(note).map_err(|error| format!("its receipt cannot be read: {error}"))?;
        if receipt.version > VERSION { Err("its receipt is from a newer planproof".to_owned()) } else { Ok(receipt) }
    }

    /// All in which the receipt does not fit the commit, short of running its commands.
    pub fn faults(&self, project: &Project, commit: &CommitId) -> Result<Vec<String>> {
        let repo = &project.repo;
        if repo.resolve(commit.as_str())?.is_none_or(|found| found.tree != self.tree)
            || repo.parent(commit)?.as_ref() != Some(&self.parent)
        {
            return Ok(vec!["it is not the tree, or not on the parent, that was proven".to_owned()]);
        }
        let Some(audit) = &self.audit else { return Ok(Vec::new()) };
        let candidate = Candidate { repo, project: &self.project, parent: &self.parent, commit, plan: &self.plan };
        let mut sources = GitSources::new(&candidate, &project.root);
        let checks: Vec<_> = self
            .commands
            .iter()
            .map(|one| CheckRun { command: one.command.clone(), status: one.status, ..CheckRun::default() })
            .collect();
        let again = read_report(
            &json!({ "criteria": audit.answers, "deductions": audit.deductions }),
            &self.criteria,
            &checks,
            &mut sources,
        );
        sources.finish()?;
        Ok(match again {
            Ok(audit) if Some(audit.grade()) == self.grade => Vec::new(),
            Ok(_) => vec!["its grade is not what its deductions add up to".to_owned()],
            Err(problems) => problems,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn version_1_is_read_and_a_newer_one_is_not() {
        let stored = include_str!("receipt-1.json");
        let receipt = Receipt::parse(stored).unwrap();
        assert_eq!((receipt.grade, receipt.audit.unwrap().grade(), receipt.commands.len()), (Some(97), 97, 2));
        assert!(Receipt::parse(&stored.replace("\"version\": 1", "\"version\": 99")).unwrap_err().contains("newer"));
    }
}
