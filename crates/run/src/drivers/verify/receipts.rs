//! Checking again the receipts of a branch's commits.

use planproof_gates::commands;
use planproof_git::LogEntry;
use planproof_model::run::Amendment;
use planproof_model::{CheckStatus, CommitId, Finding, Reason, Snapshot, Waiver};
use planproof_project::{Invocation, Result};
use planproof_workspace::trees::{Lease, Purpose, Shell};
use serde::Serialize;

use crate::commits::receipt::Receipt;
use crate::proof_tree::ProofTree;

#[derive(Debug, Serialize)]
pub struct CheckedReceipt {
    pub commit: CommitId,
    pub subject: String,
    /// False if the commit claims a proof, and its note is not to be had.
    pub found: bool,
    pub faults: Vec<String>,
    pub waivers: Vec<Waiver>,
    pub amendments: Vec<Amendment>,
}

impl CheckedReceipt {
    pub(super) fn findings(&self) -> Vec<Finding> {
        let finding = |fault| {
            Finding::new(Reason::ReceiptMismatch, format!("{} ({}): {fault}", self.commit.short(), self.subject))
        };
        self.faults.iter().map(finding).collect()
    }
}

/// One result for each commit that says that planproof proved it.
pub fn check(
    invocation: &Invocation<'_>,
    base: &CommitId,
    head: &CommitId,
    rerun: bool,
) -> Result<Vec<CheckedReceipt>> {
    let (repo, mut has_fetched, mut checked) = (&invocation.project.repo, false, Vec::new());
    for LogEntry { commit, message } in repo.commits_between(base, head)? {
        let claimed = message.lines().find_map(|line| line.trim().strip_prefix("Planproof-Tree: "));
        let mut note = repo.note(&commit)?;
        if note.is_none()
            && claimed.is_some()
            && !std::mem::replace(&mut has_fetched, true)
            && repo.fetch_notes().is_ok()
        {
            note = repo.note(&commit)?;
        }
        let subject = message.lines().next().unwrap_or_default().to_owned();
        let mut result = CheckedReceipt {
            commit: commit.clone(),
            subject,
            found: note.is_some(),
            faults: Vec::new(),
            waivers: Vec::new(),
            amendments: Vec::new(),
        };
        match (note.as_deref().map(Receipt::parse), claimed) {
            (None, None) => continue,
            (Some(Err(fault)), _) => result.faults.push(fault),
            (Some(Ok(receipt)), _) => {
                result.faults = receipt.faults(invocation.project, &commit)?;
                if rerun && result.faults.is_empty() {
                    result.faults = run_again(invocation, &commit, &receipt)?;
                }
                (result.waivers, result.amendments) = (receipt.waivers, receipt.amendments);
            }
            // A note stays behind when its commit is amended or rebased. The message comes along.
            (None, Some(tree)) if repo.resolve(commit.as_str())?.is_none_or(|found| found.tree.as_str() != tree) => {
                result.faults.push("it was changed after it was proven".to_owned());
            }
            (None, Some(_)) => result.faults.extend(rerun.then(|| "its receipt is missing".to_owned())),
        }
        checked.push(result);
    }
    Ok(checked)
}

fn run_again(invocation: &Invocation<'_>, commit: &CommitId, receipt: &Receipt) -> Result<Vec<String>> {
    let project = invocation.project;
    let tree = ProofTree {
        invocation: *invocation,
        lease: &Lease::take(project, Purpose::Proof)?,
        logs: project.home.logs().join(format!("verify-{}", commit.short())),
        branch: "planproof/verify",
        refs: &project.repo.shared_refs()?,
        slice: None,
        proven: &Snapshot { commit: commit.clone(), tree: receipt.tree.clone() },
    };
    let mut shell = Shell { is_trusted: false, ..tree.load_proven()? };
    let mut faults = Vec::new();
    for claim in receipt.commands.iter().filter(|claim| claim.status == CheckStatus::Passed) {
        faults.extend(
            commands::failure_finding(&commands::run_with_retry(&mut shell, &claim.command)?)
                .map(|finding| finding.summary),
        );
    }
    Ok(faults)
}
