//! Checks the receipts of a branch's commits.

use planproof_gates::commands;
use planproof_git::LogEntry;
use planproof_model::run::Amendment;
use planproof_model::{CheckStatus, CommitId, Finding, Reason, Snapshot, Waiver};
use planproof_project::{Invocation, Result};
use planproof_workspace::trees::{Lease, Shell, TreeKind};
use serde::Serialize;

use crate::commits::receipt::Receipt;
use crate::proof_tree::ProofTree;

#[derive(Debug, Serialize)]
pub struct CheckedReceipt {
    pub commit: CommitId,
    pub subject: String,
    /// False if the commit message claims a proof, but the note with the receipt is missing.
    pub found: bool,
    /// Each way in which the receipt does not match the commit.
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

/// Checks each commit in `base..head` that has a receipt or a `Planproof-Tree` trailer.
pub fn check(
    invocation: &Invocation<'_>,
    base: &CommitId,
    head: &CommitId,
    rerun: bool,
) -> Result<Vec<CheckedReceipt>> {
    let repo = &invocation.project.repo;
    let mut has_fetched = false;
    let mut checked = Vec::new();
    for LogEntry { commit, message } in repo.commits_between(base, head)? {
        let claimed = message.lines().find_map(|line| line.trim().strip_prefix("Planproof-Tree: "));
        let mut note = repo.note(&commit)?;
        if note.is_none() && claimed.is_some() && !has_fetched {
            has_fetched = true;
            if repo.fetch_notes().is_ok() {
                note = repo.note(&commit)?;
            }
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
                result.faults = receipt.mismatches(invocation.project, &commit)?;
                if rerun && result.faults.is_empty() {
                    result.faults = rerun_commands(invocation, &commit, &receipt)?;
                }
                result.waivers = receipt.waivers;
                result.amendments = receipt.amendments;
            }
            // Amending or rebasing a commit keeps its message but loses its note.
            (None, Some(tree)) if repo.resolve(commit.as_str())?.is_none_or(|found| found.tree.as_str() != tree) => {
                result.faults.push("it was changed after it was proven".to_owned());
            }
            (None, Some(_)) if rerun => result.faults.push("its receipt is missing".to_owned()),
            (None, Some(_)) => {}
        }
        checked.push(result);
    }
    Ok(checked)
}

/// Runs the commands that the receipt records as passed, on `commit`. Describes each one that fails now.
fn rerun_commands(invocation: &Invocation<'_>, commit: &CommitId, receipt: &Receipt) -> Result<Vec<String>> {
    let project = invocation.project;
    let tree = ProofTree {
        invocation: *invocation,
        lease: &Lease::take(project, TreeKind::Proof)?,
        logs: project.home.logs().join(format!("verify-{}", commit.short())),
        branch: "planproof/verify",
        refs: &project.repo.branches_and_tags()?,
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
