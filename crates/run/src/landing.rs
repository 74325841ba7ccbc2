//! `land` and `rollback`: bring a run's proven commits onto the user's branch, or revert them.
//!
//! Both only add commits. History is never rewritten.

mod additions;
mod combined;
pub(crate) mod pull_request;
mod rebase;
mod rollback;
mod target;
mod transaction;

use planproof_backlog::tickets;
use planproof_git::Author;
use planproof_markdown::SIZE_LIMIT;
use planproof_model::run::{CommitRange, Ending, Input, Run};
use planproof_model::text::abbreviated_list;
use planproof_model::{CommitId, TreeId};
use planproof_plan::marks::Marks;
use planproof_plan::review;
use planproof_project::{Code, Error, ErrorKind, History, Invocation, Project, Result, crash, records};
use planproof_workspace::preflight;
use serde::Serialize;

use self::combined::Combination;
pub use self::pull_request::{Offer, PublishedPullRequest, offer};
pub use self::rollback::{roll_back, rollback_target};
use self::target::Target;
use self::transaction::{Direction, Transaction};
use crate::commits::message::{self, sanitize};
use crate::commits::subject::subject_for_records;
use crate::follow;
use crate::lock::HeldRun;

/// The result of a landing or a rollback.
#[derive(Clone, Debug, Serialize)]
pub struct LandingResult {
    pub run: String,
    pub onto: String,
    /// The branch's head afterwards.
    pub commit: CommitId,
    pub how: LandingMethod,
    pub slices: Vec<String>,
}

/// How the target branch was updated.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum LandingMethod {
    FastForward,
    Merge,
    /// The branch below the run was rebased or squashed, so the run's commits were made again on the target.
    Rebase,
    /// The run's changes were added as one new commit.
    Squash,
    Revert,
    /// The branch already contained the run.
    Already,
}

/// Returns the branch that the run lands on. Fails if the run has nothing to land or may not land.
pub fn land_target(project: &Project, run: &Run, requested: Option<&str>) -> Result<String> {
    match &run.ending {
        Some(Ending::Landed { onto, .. }) if requested.is_none() => return Ok(onto.clone()),
        Some(Ending::RolledBack { commit }) => {
            return Err(Error::input(Code::RunState, "this run was rolled back")
                .hint(format!("revert the rollback (git revert {}), or run the plan again", commit.short())));
        }
        _ if run.passed().is_empty() => {
            return Err(Error::new(
                ErrorKind::NotProven,
                Code::NothingProven,
                "no slice of this run has passed, so there is nothing to land",
            )
            .hint(if run.built().is_empty() {
                "`planproof status` shows the state of the run"
            } else {
                "its work is committed once you answer with `planproof review`, and `planproof run` it again"
            }));
        }
        Some(Ending::Landed { .. }) => {}
        _ => refuse_rejected(project, run)?,
    }
    if requested == Some(&run.metadata.branch) {
        return Err(Error::input(Code::Usage, format!("{} is the run's own branch", run.metadata.branch))
            .hint("name the branch to land it on"));
    }
    let current = project.repo.current_branch()?.filter(|name| *name != run.metadata.branch);
    requested.map(str::to_owned).or(run.metadata.base_branch.clone()).or(current).ok_or_else(|| {
        Error::input(Code::Usage, "the run began on no branch, and none is checked out").hint("name one with --onto")
    })
}

/// Fails if a person has rejected the run's plan.
fn refuse_rejected(project: &Project, run: &Run) -> Result<()> {
    let plan = &run.metadata.plan;
    // A rejection that came after the plan's next run began applies to that run.
    let is_latest = History::of_plan(project, plan)?.is_some_and(|latest| latest.run.metadata.id == run.metadata.id);
    if !is_latest || !review::was_rejected(project, plan)? {
        return Ok(());
    }
    let note = project.journal.last_review(plan)?.map(|review| review.note).filter(|note| !note.is_empty());
    let why = note.map(|note| format!(": {}", planproof_model::text::one_line(&note, 300))).unwrap_or_default();
    let shown = project.shown(plan);
    Err(Error::new(ErrorKind::Waiting, Code::Rejected, format!("{shown} was rejected, so its run does not land{why}"))
        .hint(format!("to land it after all: planproof approve {}", planproof_project::shell_quote(&shown))))
}

/// Lands the run on `onto`: by a fast-forward if possible, and otherwise by a merge that must pass the checks.
///
/// With `squash`, the same files are landed as one commit.
pub fn land(invocation: &Invocation<'_>, run: &Run, onto: &str, squash: bool) -> Result<LandingResult> {
    let project = invocation.project;
    let _lock = transaction::lock_and_recover(invocation)?;
    let mut held = HeldRun::take(project, run)?;
    let run = held.run.clone();
    // Check again, since waiting for the lock or for the user's confirmation may have taken a long time.
    land_target(project, &run, Some(onto))?;
    for state in run.slices.iter().filter(|state| run.ending.is_none() && state.is_stuck()) {
        crate::answers::mend::close(project, &run, &state.slice.id)?;
    }
    commit_overlapping_records(project, &run, onto)?;
    let target = Target::find(project, onto)?;
    require_merged_commits(project, &run, &target)?;
    let tip = &additions::last_commit(invocation, &run)?;
    if follow::has_new_work(project, &run) {
        invocation.observer.warn("the plan has gained slices since this run; the next run builds them");
    }
    if let Some(expected_failures) = run.expected_failures() {
        invocation.observer.warn(&format!(
            "tests that were added to fail are still failing: {}",
            abbreviated_list(&expected_failures.names)
        ));
    }
    let LandingCommit { mut commit, mut how, mut with_additions } = prepare_commit(invocation, &run, tip, &target)?;
    if how != LandingMethod::Already {
        if squash {
            let tree = project.repo.tree_of(&commit)?;
            commit = commit_as_user(project, &tree, &[&target.head], &message::for_squash(project, &run)?)?;
            with_additions = Some(CommitRange { from: target.head.clone(), to: commit.clone() });
            how = LandingMethod::Squash;
        }
        target.advance(&commit, &run, Direction::Land)?;
    }
    if run.ending.is_none() {
        crate::additions::drop_open_request(project, &mut held)?;
    }
    if how != LandingMethod::Already || !matches!(run.ending, Some(Ending::Landed { .. })) {
        held.record(
            project,
            Input::Ended { ending: Ending::Landed { onto: onto.to_owned(), commit: commit.clone(), with_additions } },
        )?;
    }
    let head = update_records(invocation, &held.run, onto, commit)?;
    Transaction::close(project)?;
    Ok(result_for(&run, onto, head, how))
}

/// The commit that the target is to move to.
struct LandingCommit {
    commit: CommitId,
    how: LandingMethod,
    /// The commits to revert in a rollback, if they are not exactly the run's own.
    with_additions: Option<CommitRange>,
}

/// Chooses how `tip` reaches the target, creates any commit that this needs, and checks it. No branch moves.
fn prepare_commit(
    invocation: &Invocation<'_>,
    run: &Run,
    tip: &CommitId,
    target: &Target<'_>,
) -> Result<LandingCommit> {
    let project = invocation.project;
    let repo = &project.repo;
    // An interrupted landing may have moved the branch already.
    let unfinished = Transaction::unfinished(project)
        .filter(|transaction| transaction.run == run.metadata.id && transaction.direction == Direction::Land);
    let fork = repo.merge_base(unfinished.as_ref().map_or(&target.head, |transaction| &transaction.from), tip)?;
    let mut with_additions = match fork {
        Some(from) if *tip != run.tip.commit && from != *tip => Some(CommitRange { from, to: tip.clone() }),
        _ => None,
    };
    let already = |with_additions: Option<CommitRange>| LandingCommit {
        commit: target.head.clone(),
        how: LandingMethod::Already,
        with_additions,
    };
    if repo.is_ancestor(tip, &target.head)? {
        return Ok(already(with_additions));
    }
    if let Some(range) = rebase::already_landed(project, run, unfinished.as_ref(), target)? {
        return Ok(already(Some(range)));
    }
    let has_base = repo.is_ancestor(&run.metadata.base.commit, &target.head)?;
    if has_base && repo.is_ancestor(&target.head, tip)? {
        combined::check_partial_run(invocation, run, tip)?;
        if run.merges().next().is_none() {
            return Ok(LandingCommit { commit: tip.clone(), how: LandingMethod::FastForward, with_additions });
        }
        // A fast-forward would push the target's own commits out of its first-parent history.
        let commit = merge_commit(project, run, tip, target)?;
        return Ok(LandingCommit { commit, how: LandingMethod::Merge, with_additions });
    }
    let (commit, how) = if has_base {
        (merge_commit(project, run, tip, target)?, LandingMethod::Merge)
    } else {
        let commit = rebase::replay(project, run, tip, target)?;
        with_additions = Some(CommitRange { from: target.head.clone(), to: commit.clone() });
        (commit, LandingMethod::Rebase)
    };
    let cause = format!("{} has moved, and together with the run", target.name);
    let combination = Combination { commit: &commit, branch: target.name, target: Some(&target.head), cause };
    combined::check(invocation, run, &combination)?;
    Ok(LandingCommit { commit, how, with_additions })
}

/// Fails if the target lacks a commit that `sync` has merged. It would land as if it were the run's work.
fn require_merged_commits(project: &Project, run: &Run, target: &Target<'_>) -> Result<()> {
    if matches!(run.ending, Some(Ending::Landed { .. })) {
        return Ok(());
    }
    for merge in run.merges() {
        if !project.repo.is_ancestor(&merge.target.commit, &target.head)? {
            let (name, commit) = (target.name, merge.target.commit.short());
            let message =
                format!("{name} lacks {commit}, which the run has merged from {}; nothing was changed", merge.onto);
            return Err(Error::new(ErrorKind::NotProven, Code::OtherCommits, message).hint(format!(
                "bring {name} up to date first; if that commit was dropped on purpose, run the plan again with --restart"
            )));
        }
    }
    Ok(())
}

/// Commits the uncommitted records if the run has changed one of them too, so that git can merge the two versions.
fn commit_overlapping_records(project: &Project, run: &Run, onto: &str) -> Result<()> {
    let mut uncommitted = records::uncommitted(project)?;
    uncommitted.retain(|path| *path != run.metadata.plan);
    if uncommitted.is_empty() || project.repo.current_branch()?.as_deref() != Some(onto) {
        return Ok(());
    }
    if project
        .repo
        .changes(&run.base().commit, &run.tip.commit)?
        .iter()
        .any(|entry| uncommitted.contains(&entry.change.path))
    {
        // Fails if the checkout is locked or in the middle of another git operation.
        Target::find(project, onto)?;
        records::commit(project, &subject_for_records(project, "Update the backlog")?)?;
    }
    Ok(())
}

/// If the run belongs to a backlog item, updates its ticket and commits the records. Returns the branch's new head.
fn update_records(invocation: &Invocation<'_>, run: &Run, onto: &str, head: CommitId) -> Result<CommitId> {
    let project = invocation.project;
    crash::point();
    follow::sync_ticket(project, invocation.observer, run);
    let is_checked_out = project.repo.current_branch()?.as_deref() == Some(onto);
    if !is_checked_out && matches!(run.ending, Some(Ending::Landed { .. })) {
        follow::plan_on_branch::remove_checkout_copy(project, run)?;
    }
    let item = match tickets::item_of_plan(project, &run.metadata.plan) {
        Ok(Some(item)) if is_checked_out && project.config.records => item,
        _ => return Ok(head),
    };
    let operation = if matches!(run.ending, Some(Ending::RolledBack { .. })) { "rollback" } else { "build" };
    if let Err(error) =
        records::commit(project, &subject_for_records(project, &format!("Record the {operation} of {}", item.id))?)
    {
        invocation.observer.warn(&format!("the backlog and its records are left for you to commit: {error}"));
    }
    Ok(project.head()?.commit)
}

/// Creates the commit that merges `tip` into the target. Does not move the branch.
fn merge_commit(project: &Project, run: &Run, tip: &CommitId, target: &Target<'_>) -> Result<CommitId> {
    let metadata = &run.metadata;
    let merge = project.repo.merge(&target.head, tip)?;
    let why = format!("{} has changed the same lines since the run began", target.name);
    let by_hand = format!("git merge {}", metadata.branch);
    refuse_conflicts(run, &merge.conflicts, &why, &by_hand).map_err(|error| {
        match sync_command(project, run, target.name) {
            Some(sync) => {
                error.hint(format!("run `{sync}` to have an agent resolve it, or resolve it by hand: {by_hand}"))
            }
            None => error,
        }
    })?;
    // If a person edited the plan on the run's branch, reapplying the done marks would lose that edit.
    let in_plan = |commit: &CommitId| metadata.plan_in_repo().map_or(Ok(None), |path| project.repo.entry(commit, path));
    let is_edited_on_branch = in_plan(tip)? != in_plan(&run.tip.commit)?;
    if is_edited_on_branch && !merge.conflicts.is_empty() {
        return Err(conflict(&why, &merge.conflicts, &by_hand));
    }
    let tree = if merge.conflicts.is_empty() {
        merge.tree
    } else {
        // Only the plan conflicts, and the run only adds done marks to it, so apply those to the target's version.
        with_plan(project, run, &merge.tree, &target.head, &|file| Marks::of(run, None).add_to(file))?
    };
    let message = format!(
        "Merge branch '{}'\n\n{}\n\nPlanproof-Run: {}",
        metadata.branch,
        sanitize(project, &run.config.plan.title),
        metadata.id
    );
    commit_as_user(project, &tree, &[&target.head, tip], &message)
}

/// Returns the command that merges `onto` into the run, if the run is finished and its branch has no other commits.
fn sync_command(project: &Project, run: &Run, onto: &str) -> Option<String> {
    let has_moved =
        project.repo.branch(&run.metadata.branch).ok()?.is_some_and(|branch| branch.commit != run.tip.commit);
    if has_moved || crate::additions::require_finished_state(project, run).is_err() {
        return None;
    }
    let is_default = run.metadata.base_branch.as_deref() == Some(onto);
    let flag = if is_default { String::new() } else { format!(" --onto {}", planproof_project::shell_quote(onto)) };
    Some(format!("planproof sync {}{flag}", run.metadata.id))
}

/// Returns `tree` with its plan file replaced by `edit` applied to the version in `commit`.
fn with_plan(
    project: &Project,
    run: &Run,
    tree: &TreeId,
    commit: &CommitId,
    edit: &dyn Fn(&[u8]) -> Vec<u8>,
) -> Result<TreeId> {
    let file = run.metadata.plan_in_repo().map_or(Ok(None), |path| project.repo.read(commit, path, SIZE_LIMIT * 2))?;
    file.map_or(Ok(tree.clone()), |file| Ok(project.repo.with_file(tree, &run.metadata.plan, &edit(&file))?))
}

/// Fails if any file other than the plan has a conflict.
fn refuse_conflicts(run: &Run, conflicts: &[String], why: &str, manual_command: &str) -> Result<()> {
    let other_paths: Vec<_> = conflicts.iter().filter(|path| **path != run.metadata.plan).cloned().collect();
    if other_paths.is_empty() { Ok(()) } else { Err(conflict(why, &other_paths, manual_command)) }
}

fn conflict(why: &str, paths: &[String], manual_command: &str) -> Error {
    Error::new(
        ErrorKind::NotProven,
        Code::Conflict,
        format!("{why}, in {}; nothing was changed", abbreviated_list(paths)),
    )
    .hint(format!("resolve it by hand: {manual_command}"))
}

fn commit_as_user(project: &Project, tree: &TreeId, parents: &[&CommitId], message: &str) -> Result<CommitId> {
    project.repo.commit(tree, parents, message, Author::User).or_else(|error| {
        // These checks give clearer errors for the usual causes.
        preflight::identity(project)?;
        preflight::signing(project)?;
        Err(error.into())
    })
}

fn result_for(run: &Run, onto: &str, commit: CommitId, how: LandingMethod) -> LandingResult {
    let slices = run.passed().into_iter().map(|state| state.slice.id.clone()).collect();
    LandingResult { run: run.metadata.id.clone(), onto: onto.to_owned(), commit, how, slices }
}
