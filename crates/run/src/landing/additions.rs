//! Checks commits that a person has added to a run's branch.
//!
//! If they pass the gates, they land with the run. Otherwise the landing fails.

use planproof_model::CommitId;
use planproof_model::run::{Ending, Run};
use planproof_model::text::count;
use planproof_project::{Code, Error, ErrorKind, Invocation, Result};

use super::combined::{self, Combination};
use crate::drivers::verify::{self, Request, Rules};

/// Returns the last commit to land: the run's tip, or the branch's head if the added commits pass the gates.
pub fn last_commit(invocation: &Invocation<'_>, run: &Run) -> Result<CommitId> {
    let repo = &invocation.project.repo;
    let name = &run.metadata.branch;
    let tip = &run.tip;
    let Some(head) = repo.branch(name)?.map(|branch| branch.commit).filter(|head| *head != tip.commit) else {
        return Ok(tip.commit.clone());
    };
    // After a landing, the plan's next run may reuse the branch name.
    if matches!(run.ending, Some(Ending::Landed { .. })) || repo.is_ancestor(&head, &tip.commit)? {
        return Ok(tip.commit.clone());
    }
    let by_hand = format!("or merge it yourself: git merge {name}");
    if !repo.is_ancestor(&tip.commit, &head)? {
        let message = format!(
            "{name} was rewritten, and no longer has the proven commit {}; nothing was changed",
            tip.commit.short()
        );
        return Err(Error::new(ErrorKind::NotProven, Code::OtherCommits, message)
            .hint(format!("to land only what was proven, rename the branch: git branch -m {name} NAME; {by_hand}")));
    }

    let added = count(repo.commits_between(&tip.commit, &head)?.len().max(1), "commit");
    invocation.observer.warn(&format!("{name} has {added} that the run did not make; checking them"));
    let request = Request {
        head: head.as_str(),
        plan: None,
        slices: &[],
        auditor: None,
        waived: &[],
        rerun: false,
        accept_broken_checks: true,
    };
    let findings = verify::verify(invocation, &Rules::of_checkout(tip.clone()), request)?.findings;
    if !findings.is_empty() {
        let summaries: Vec<_> = findings.iter().map(|finding| finding.summary.as_str()).collect();
        let message =
            format!("the gates refuse what was added to {name}; nothing was changed\n{}", summaries.join("\n"));
        return Err(Error::new(ErrorKind::NotProven, Code::OtherCommits, message)
            .hint(format!("fix that on the branch, {by_hand}")));
    }
    let cause = format!("{name} has commits that the run did not make, and with them");
    combined::check(invocation, run, &Combination { commit: &head, branch: name, target: None, cause })?;
    Ok(head)
}
