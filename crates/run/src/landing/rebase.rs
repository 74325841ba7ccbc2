//! Lands a run whose base is no longer in the target's history, because the branch below it was rebased or squashed.

use planproof_git::LogEntry;
use planproof_model::CommitId;
use planproof_model::run::{CommitRange, Ending, Run};
use planproof_plan::marks::Marks;
use planproof_project::{Code, Error, ErrorKind, Project, Result};

use super::target::Target;
use super::transaction::Transaction;
use super::{commit_as_user, refuse_conflicts, with_plan};
use crate::commits::receipt::Receipt;

/// Makes each commit up to `tip` again on top of the target, and returns the last. No branch moves.
pub fn replay(project: &Project, run: &Run, tip: &CommitId, target: &Target<'_>) -> Result<CommitId> {
    let (repo, base) = (&project.repo, &run.metadata.base.commit);
    let by_hand = format!("git cherry-pick {}..{}", base.short(), tip.short());
    let refusal = || {
        let message = format!("{} lacks the changes that the run began from, up to {}", target.name, base.short());
        Error::new(ErrorKind::NotProven, Code::OtherCommits, message).hint(format!(
            "merge those first, run the plan there with `planproof run --restart`, or take the commits by hand: {by_hand}"
        ))
    };
    if adds_nothing(project, &target.head, tip)? {
        let message = format!("{} already has the run's changes, in commits of its own", target.name);
        return Err(Error::input(Code::RunState, message).hint("`planproof clean --abandon` ends the run"));
    }
    if !has_had_changes_of(project, &target.head, base)? {
        return Err(refusal());
    }
    let mut old_parent = base.clone();
    let mut new_parent = target.head.clone();
    for LogEntry { commit, message } in repo.commits_between(base, tip)? {
        if repo.parent(&commit)?.as_ref() != Some(&old_parent) {
            return Err(refusal());
        }
        let merge = repo.move_onto(&new_parent, &commit)?;
        refuse_conflicts(run, &merge.conflicts, &format!("{} has changed the same lines", target.name), &by_hand)?;
        let tree = if merge.conflicts.is_empty() {
            merge.tree
        } else {
            with_plan(project, run, &merge.tree, &new_parent, &|file| Marks::of(run, None).add_to(file))?
        };
        // A receipt is valid only for the exact trees that were proven.
        let is_same = tree == repo.tree_of(&commit)? && repo.tree_of(&new_parent)? == repo.tree_of(&old_parent)?;
        let lines = message.lines().filter(|line| is_same || !line.starts_with("Planproof-Tree: "));
        let copy = commit_as_user(project, &tree, &[&new_parent], &lines.collect::<Vec<_>>().join("\n"))?;
        if is_same && let Some(receipt) = repo.note(&commit)?.and_then(|note| Receipt::parse(&note).ok()) {
            repo.set_note(&copy, &serde_json::to_string_pretty(&Receipt { parent: new_parent, ..receipt })?)?;
        }
        (old_parent, new_parent) = (commit, copy);
    }
    if old_parent == *tip { Ok(new_parent) } else { Err(refusal()) }
}

/// Returns whether the target has all changes of `base`, or had them before later commits changed the same lines.
fn has_had_changes_of(project: &Project, target: &CommitId, base: &CommitId) -> Result<bool> {
    const SEARCH_LIMIT: usize = 500;
    let history = project.repo.commits_between(base, target)?;
    for commit in std::iter::once(target).chain(history.iter().rev().map(|entry| &entry.commit)).take(SEARCH_LIMIT) {
        if adds_nothing(project, commit, base)? {
            return Ok(true);
        }
    }
    Ok(false)
}

/// Returns whether merging `other` into `commit` would change no file.
fn adds_nothing(project: &Project, commit: &CommitId, other: &CommitId) -> Result<bool> {
    let repo = &project.repo;
    let merged = if repo.merge_base(commit, other)?.is_some() {
        let merge = repo.merge(commit, other)?;
        if !merge.conflicts.is_empty() {
            return Ok(false);
        }
        merge.tree
    } else {
        repo.tree_of(other)?
    };
    Ok(merged == repo.tree_of(commit)?)
}

/// Returns the copies of the run's commits, if an earlier or an interrupted `land` has put them on the target.
pub fn already_landed(
    project: &Project,
    run: &Run,
    unfinished: Option<&Transaction>,
    target: &Target<'_>,
) -> Result<Option<CommitRange>> {
    let range = match (&run.ending, unfinished) {
        (Some(Ending::Landed { with_additions: Some(range), .. }), _) => range.clone(),
        (_, Some(transaction)) => CommitRange { from: transaction.from.clone(), to: transaction.to.clone() },
        _ => return Ok(None),
    };
    Ok(if project.repo.is_ancestor(&range.to, &target.head)? { Some(range) } else { None })
}
