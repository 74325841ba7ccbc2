//! Receipts: the record of how a commit was proven, stored as a git note on that commit.

use itertools::Itertools;
use planproof_gates::Candidate;
use planproof_gates::citations::GitSources;
use planproof_model::audit::{Audit, Evidence, Question, read_report};
use planproof_model::paths::ProjectDir;
use planproof_model::run::{Amendment, IndependentResult, Run, SliceState};
use planproof_model::verdict::Proof;
use planproof_model::{CheckRun, CheckStatus, CommitId, Confirmation, Role, SliceKind, TreeId, Waiver};
use planproof_project::{Project, Result};
use serde::{Deserialize, Serialize};
use serde_json::json;

const VERSION: u32 = 1;
pub(crate) const INTERACTIVE_AUDIT_CAVEAT: &str =
    "the audit came through `submit`, so planproof cannot vouch for the auditor's independence";

/// The record of how one commit was proven. Stored as JSON: fields may be added, but never renamed or removed.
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
    /// The questions that the auditor was asked.
    pub criteria: Vec<Question>,
    pub audit: Option<Audit>,
    /// The commit that the audited change starts from, if that is not `parent`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub audited_from: Option<CommitId>,
    pub grade: Option<u32>,
    pub proof: Proof,
    pub agents: Vec<(Role, String)>,
    pub amendments: Vec<Amendment>,
    pub waivers: Vec<Waiver>,
    #[serde(default)]
    pub confirmation: Option<Confirmation>,
    #[serde(default)]
    pub mutants: planproof_model::mutation::Mutants,
    #[serde(default)]
    pub test_changes: Vec<planproof_model::mutation::TestChange>,
    /// The result of the independent tests, if they passed. Their files are in no commit.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub independent_tests: Option<CommandResult>,
    /// Parts of the proof that planproof could not verify.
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

/// Writes the slice's receipt as a git note on `commit`, unless that is the commit of the slice before.
pub fn attach(
    repo: &planproof_git::Repo,
    run: &Run,
    state: &SliceState,
    commit: &CommitId,
) -> planproof_project::Result<()> {
    if *commit == run.tip.commit {
        return Ok(());
    }
    let receipt = Receipt::for_slice(run, state)
        .ok_or_else(|| planproof_model::run::InvalidTransition::Slice(state.slice.id.clone()))?;
    // `verify` looks up or runs the values of these keys, so they must not be redacted.
    let verbatim = [
        "run",
        "project",
        "plan",
        "slice",
        "parent",
        "audited_from",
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
    /// Builds the receipt of the slice that is about to be committed on the tip. Returns `None` unless the slice is proven.
    pub(crate) fn for_slice(run: &Run, state: &SliceState) -> Option<Self> {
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
            plan: if run.config.plan.is_request() { String::new() } else { run.metadata.plan_name().to_owned() },
            slice: state.slice.id.clone(),
            parent: run.tip.commit.clone(),
            tree: attempt.candidate().tree.clone(),
            commands: facts.after.iter().map(result).collect(),
            criteria: attempt.audit().map(|_| facts.questions()).unwrap_or_default(),
            audit: attempt.audit().cloned(),
            audited_from: if state.slice.purpose == SliceKind::FinalReview {
                Some(run.base().commit.clone())
            } else {
                None
            },
            independent_tests: match &attempt.independent {
                Some(IndependentResult::Passed { run }) => Some(result(run)),
                _ => None,
            },
            grade: state.grade(),
            proof: state.proof()?,
            agents,
            amendments: state.amendments.clone(),
            waivers: state.waivers.clone(),
            confirmation: state.confirmation.clone(),
            mutants: facts.remarks.mutants.clone(),
            test_changes: facts.remarks.test_changes.clone(),
            caveats: if state.was_audited_interactively() {
                vec![INTERACTIVE_AUDIT_CAVEAT.to_owned()]
            } else {
                Vec::new()
            },
        })
    }

    /// Parses a git note. The error is a message about the commit that has the note.
    pub fn parse(note: &str) -> std::result::Result<Self, String> {
        let receipt: Self =
            serde_json::from_str(note).map_err(|error| format!("its receipt cannot be read: {error}"))?;
        if receipt.version > VERSION { Err("its receipt is from a newer planproof".to_owned()) } else { Ok(receipt) }
    }

    /// Describes each way in which the receipt does not match `commit`. Does not run the receipt's commands.
    pub fn mismatches(&self, project: &Project, commit: &CommitId) -> Result<Vec<String>> {
        let repo = &project.repo;
        if repo.resolve(commit.as_str())?.is_none_or(|found| found.tree != self.tree)
            || repo.parent(commit)?.as_ref() != Some(&self.parent)
        {
            return Ok(vec!["its tree or its parent differs from the one that was proven".to_owned()]);
        }
        let Some(audit) = &self.audit else { return Ok(Vec::new()) };
        let candidate = Candidate {
            repo,
            project: &self.project,
            parent: self.audited_from.as_ref().unwrap_or(&self.parent),
            commit,
            plan: &self.plan,
        };
        let mut sources = GitSources::new(&candidate, &project.root);
        let checks: Vec<_> = self
            .commands
            .iter()
            .map(|result| CheckRun {
                command: result.command.clone(),
                status: result.status,
                is_old_failure: result.failed_before,
                ..CheckRun::default()
            })
            .collect();
        // The receipt does not hold the slice's text, so a quote of the plan is not checked again.
        let evidence = audit.answers.iter().flat_map(|answer| &answer.evidence);
        let quotes = evidence
            .filter_map(|evidence| if let Evidence::Plan { plan } = evidence { Some(plan) } else { None })
            .join("\n");
        let rechecked = read_report(
            &json!({ "criteria": audit.answers, "deductions": audit.deductions }),
            &self.criteria,
            &checks,
            &quotes,
            &mut sources,
        );
        sources.finish()?;
        Ok(match rechecked {
            Ok(audit) if Some(audit.grade()) == self.grade => Vec::new(),
            Ok(_) => vec!["its grade does not match its deductions".to_owned()],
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
