//! `rollback`: reverts a landed run with one new commit.

use planproof_git::Author;
use planproof_model::CommitId;
use planproof_model::run::{CommitRange, Ending, Input, Run};
use planproof_plan::marks::Marks;
use planproof_project::{Code, Error, Invocation, Project, Result};

use super::target::Target;
use super::transaction::{self, Direction, Transaction};
use super::{
    LandingMethod, LandingResult, commit_as_user, commit_overlapping_records, refuse_conflicts, result_for,
    update_records, with_plan,
};
use crate::commits::message::sanitize;
use crate::lock::HeldRun;

/// Returns the branch that contains the run's commits. Fails if there is nothing to roll back.
pub fn rollback_target(project: &Project, run: &Run) -> Result<String> {
    let merged_by_hand =
        project.repo.current_branch()?.filter(|name| *name != run.metadata.branch && !run.passed().is_empty());
    let unfinished = Transaction::unfinished(project)
        .filter(|transaction| transaction.run == run.metadata.id && transaction.direction == Direction::RollBack);
    match (&run.ending, merged_by_hand) {
        (Some(Ending::RolledBack { .. }), _) if let Some(unfinished) = unfinished => Ok(unfinished.branch),
        (Some(Ending::Landed { onto, .. }), _) => Ok(onto.clone()),
        (Some(Ending::RolledBack { commit }), _) => {
            Err(Error::input(Code::RunState, format!("this run was rolled back already, by {}", commit.short()))
                .hint("there is nothing more to do"))
        }
        (_, Some(name)) if project.repo.is_ancestor(&run.tip.commit, &project.head()?.commit)? => Ok(name),
        _ => Err(Error::input(Code::RunState, "this run has not landed, so there is nothing to roll back")
            .hint("`planproof clean --abandon` abandons it")),
    }
}

/// Reverts the run with one new commit on `onto`.
pub fn roll_back(invocation: &Invocation<'_>, run: &Run, onto: &str) -> Result<LandingResult> {
    let project = invocation.project;
    let _lock = transaction::lock_and_recover(invocation)?;
    let mut held = HeldRun::take(project, run)?;
    rollback_target(project, &held.run)?;
    let commit = if let Some(Ending::RolledBack { commit }) = &held.run.ending {
        commit.clone()
    } else {
        let commit = revert(project, &held.run, onto)?;
        held.record(project, Input::Ended { ending: Ending::RolledBack { commit: commit.clone() } })?;
        commit
    };
    let head = update_records(invocation, &held.run, onto, commit)?;
    Transaction::close(project)?;
    Ok(result_for(&held.run, onto, head, LandingMethod::Revert))
}

/// Adds a commit that reverts the run to the branch, unless an interrupted rollback already has. Returns that commit.
fn revert(project: &Project, run: &Run, onto: &str) -> Result<CommitId> {
    commit_overlapping_records(project, run, onto)?;
    let repo = &project.repo;
    let metadata = &run.metadata;
    let target = Target::find(project, onto)?;
    let (base, tip) = match &run.ending {
        Some(Ending::Landed { with_additions: Some(CommitRange { from, to }), .. }) => (from, to),
        _ => (&run.base().commit, &run.tip.commit),
    };
    let trailer = format!("Planproof-Reverts: {}", metadata.id);
    let mut later = repo.commits_between(tip, &target.head)?.into_iter();
    if let Some(revert) = later.find(|entry| entry.message.lines().any(|line| line == trailer)) {
        return Ok(revert.commit);
    }
    if !repo.is_ancestor(tip, &target.head)? {
        return Err(Error::input(
            Code::RunState,
            format!("{onto} no longer holds the run's last commit, {}", tip.short()),
        )
        .hint(
            "if its history was rewritten, find the commits by their Planproof-Run trailer and revert them with git",
        ));
    }
    // Like `git revert`: make a commit on top of the run that undoes it, and merge that commit.
    let merge = repo.merge(&target.head, &repo.commit(&repo.tree_of(base)?, &[tip], "Undo", Author::Planproof)?)?;
    refuse_conflicts(
        run,
        &merge.conflicts,
        "later commits changed the same lines",
        &format!("git revert {}..{}", base.short(), tip.short()),
    )?;
    // Keep the plan file even if the run was the first to commit it, since the user wrote it.
    let unmarked = |file: &[u8]| Marks::of(run, None).remove_from(file);
    let tree = with_plan(project, run, &merge.tree, &target.head, &unmarked)?;
    let commits: Vec<_> = run
        .commits()
        .iter()
        .filter_map(|state| {
            Some(format!("- {} {}", state.commit.as_ref()?.short(), sanitize(project, &state.slice.title)))
        })
        .collect();
    let message = format!(
        "Revert \"{}\"\n\nThis reverts:\n{}\n\n{trailer}",
        sanitize(project, &run.config.plan.title),
        commits.join("\n")
    );
    let commit = commit_as_user(project, &tree, &[&target.head], &message)?;
    target.advance(&commit, run, Direction::RollBack)?;
    Ok(commit)
}
