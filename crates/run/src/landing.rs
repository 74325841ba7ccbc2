//! Bringing a run's proven commits onto the user's branch, and taking them back. History is only ever added to.

mod additions;
mod combined;
mod pull_request;
mod target;
mod transaction;

use planproof_backlog::tickets;
use planproof_git::Author;
use planproof_markdown::SIZE_LIMIT;
use planproof_model::run::{CommitRange, Ending, Input, Run};
use planproof_model::text::some_of;
use planproof_model::{CommitId, TreeId};
use planproof_plan::marks::Marks;
use planproof_plan::review;
use planproof_project::{Code, Error, ErrorKind, History, Invocation, Project, Result, crash, records};
use planproof_workspace::preflight;
use serde::Serialize;

use self::combined::Combination;
pub use self::pull_request::{Offer, Offered, offer};
use self::target::Target;
use self::transaction::{Direction, Transaction};
use crate::commits::message::as_text;
use crate::follow;
use crate::lock::HeldRun;

#[derive(Clone, Debug, Serialize)]
pub struct Moved {
    pub run: String,
    pub onto: String,
    /// The branch's head afterwards.
    pub commit: CommitId,
    pub how: How,
    pub slices: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum How {
    FastForward,
    Merge,
    Revert,
    /// It had been done before.
    Already,
}

/// The branch that the run lands on, once it is sure that there is something to land.
pub fn land_target(project: &Project, run: &Run, asked: Option<&str>) -> Result<String> {
    match &run.ending {
        Some(Ending::Landed { onto, .. }) if asked.is_none() => return Ok(onto.clone()),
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
            .hint("`planproof status` shows where it stands"));
        }
        Some(Ending::Landed { .. }) => {}
        _ => refuse_rejected(project, run)?,
    }
    if asked == Some(&run.metadata.branch) {
        return Err(Error::input(Code::Usage, format!("{} is the run's own branch", run.metadata.branch))
            .hint("name the branch that is to get its commits"));
    }
    let current = project.repo.current_branch()?.filter(|name| *name != run.metadata.branch);
    asked.map(str::to_owned).or(run.metadata.base_branch.clone()).or(current).ok_or_else(|| {
        Error::input(Code::Usage, "the run began on no branch, and none is checked out").hint("name one with --onto")
    })
}

fn refuse_rejected(project: &Project, run: &Run) -> Result<()> {
    let plan = &run.metadata.plan;
    // A rejection after the plan's next run began is about that one.
    let is_latest = History::of_plan(project, plan)?.is_some_and(|latest| latest.run.metadata.id == run.metadata.id);
    if !is_latest || !review::was_rejected(project, plan)? {
        return Ok(());
    }
    let note = project.journal.last_review(plan)?.map(|review| review.note).filter(|note| !note.is_empty());
    let why = note.map(|note| format!(": {}", planproof_model::text::one_line(&note, 300))).unwrap_or_default();
    let shown = project.shown(plan);
    Err(Error::new(ErrorKind::Waiting, Code::Rejected, format!("{shown} was rejected, so its run does not land{why}"))
        .hint(format!("to land it after all: planproof approve {}", planproof_project::shell_word(&shown))))
}

pub fn land(invocation: &Invocation<'_>, run: &Run, onto: &str) -> Result<Moved> {
    let (project, repo) = (invocation.project, &invocation.project.repo);
    let _turn = transaction::take_turn(invocation)?;
    let mut held = HeldRun::take(project, run)?;
    let run = held.run.clone();
    // Again, since the wait for the turn or for a person's yes may have been long.
    land_target(project, &run, Some(onto))?;
    clear_the_way(project, &run, onto)?;
    let target = Target::find(project, onto)?;
    let tip = &additions::last_commit(invocation, &run)?;
    if follow::asks_for_more(project, &run) {
        invocation.observer.warn("the plan has gained slices since this run; the next run builds them");
    }
    if let Some(expected_failures) = run.expected_failures() {
        invocation
            .observer
            .warn(&format!("tests that were added to fail still do: {}", some_of(&expected_failures.names)));
    }
    // A landing that was cut short may have moved the branch already.
    let unfinished =
        Transaction::unfinished(project).filter(|own| own.run == run.metadata.id && own.direction == Direction::Land);
    let fork = repo.merge_base(unfinished.as_ref().map_or(&target.head, |own| &own.from), tip)?;
    let with_additions =
        fork.filter(|from| *tip != run.tip.commit && from != tip).map(|from| CommitRange { from, to: tip.clone() });
    let (commit, how) = if repo.is_ancestor(tip, &target.head)? {
        (target.head.clone(), How::Already)
    } else if !repo.is_ancestor(&run.metadata.base.commit, &target.head)? {
        let base = run.metadata.base.commit.short();
        return Err(Error::new(ErrorKind::NotProven, Code::OtherCommits, format!("{onto} lacks the commit that the run began from, {base}, so a merge would bring in more than the run"))
            .hint(format!("run the plan there with `planproof run --restart`, or take the commits by hand: git cherry-pick {base}..{}", tip.short())));
    } else if repo.is_ancestor(&target.head, tip)? {
        (tip.clone(), How::FastForward)
    } else {
        let commit = merge_commit(project, &run, tip, &target)?;
        let cause = format!("{onto} has moved, and together with the run");
        combined::check(
            invocation,
            &run,
            &Combination { commit: &commit, branch: onto, checks_from: Some(&target.head), cause },
        )?;
        (commit, How::Merge)
    };
    if how != How::Already {
        target.advance(&commit, &run, Direction::Land)?;
    }
    if how != How::Already || !matches!(run.ending, Some(Ending::Landed { .. })) {
        held.record(
            project,
            Input::Ended { ending: Ending::Landed { onto: onto.to_owned(), commit: commit.clone(), with_additions } },
        )?;
    }
    let head = keep_records(invocation, &held.run, onto, commit)?;
    Transaction::close(project)?;
    Ok(moved(&run, onto, head, how))
}

/// Commits the records first if the run has changed one of them too, so that git can merge the two.
fn clear_the_way(project: &Project, run: &Run, onto: &str) -> Result<()> {
    let mut ours = records::uncommitted(project)?;
    ours.retain(|path| *path != run.metadata.plan);
    if ours.is_empty() || project.repo.current_branch()?.as_deref() != Some(onto) {
        return Ok(());
    }
    if project
        .repo
        .changes(&run.metadata.base.commit, &run.tip.commit)?
        .iter()
        .any(|entry| ours.contains(&entry.change.path))
    {
        Target::find(project, onto)?;
        records::commit(project, &crate::commits::message::subject_for_records(project, "Update the backlog")?)?;
    }
    Ok(())
}

/// For a run of a backlog item, moves its ticket on and commits the records. Gives the branch's head afterwards.
fn keep_records(invocation: &Invocation<'_>, run: &Run, onto: &str, head: CommitId) -> Result<CommitId> {
    let project = invocation.project;
    crash::point();
    follow::follow(project, invocation.observer, run);
    let is_checked_out = project.repo.current_branch()?.as_deref() == Some(onto);
    if !is_checked_out && matches!(run.ending, Some(Ending::Landed { .. })) {
        follow::plan_on_branch::send_off(project, run)?;
    }
    let Some(item) = tickets::item_of_plan(project, &run.metadata.plan).ok().flatten().filter(|_| is_checked_out)
    else {
        return Ok(head);
    };
    let what = if matches!(run.ending, Some(Ending::RolledBack { .. })) { "rollback" } else { "build" };
    if let Err(error) = records::commit(
        project,
        &crate::commits::message::subject_for_records(project, &format!("Record the {what} of {}", item.id))?,
    ) {
        invocation.observer.warn(&format!("the backlog and its records are left for you to commit: {error}"));
    }
    Ok(project.head()?.commit)
}

/// The branch that holds the run's commits.
pub fn rollback_target(project: &Project, run: &Run) -> Result<String> {
    let merged_by_hand =
        project.repo.current_branch()?.filter(|name| *name != run.metadata.branch && !run.passed().is_empty());
    let unfinished = Transaction::unfinished(project)
        .filter(|own| own.run == run.metadata.id && own.direction == Direction::RollBack);
    match (&run.ending, merged_by_hand) {
        (Some(Ending::RolledBack { .. }), _) if let Some(unfinished) = unfinished => Ok(unfinished.branch),
        (Some(Ending::Landed { onto, .. }), _) => Ok(onto.clone()),
        (Some(Ending::RolledBack { commit }), _) => {
            Err(Error::input(Code::RunState, format!("this run was rolled back already, by {}", commit.short()))
                .hint("there is nothing more to do"))
        }
        (_, Some(name)) if project.repo.is_ancestor(&run.tip.commit, &project.head()?.commit)? => Ok(name),
        _ => Err(Error::input(Code::RunState, "this run has not landed, so there is nothing to take back")
            .hint("`planproof clean --abandon` gives it up")),
    }
}

pub fn roll_back(invocation: &Invocation<'_>, run: &Run, onto: &str) -> Result<Moved> {
    let project = invocation.project;
    let _turn = transaction::take_turn(invocation)?;
    let mut held = HeldRun::take(project, run)?;
    rollback_target(project, &held.run)?;
    let commit = if let Some(Ending::RolledBack { commit }) = &held.run.ending {
        commit.clone()
    } else {
        let commit = revert(project, &held.run, onto)?;
        held.record(project, Input::Ended { ending: Ending::RolledBack { commit: commit.clone() } })?;
        commit
    };
    let head = keep_records(invocation, &held.run, onto, commit)?;
    Transaction::close(project)?;
    Ok(moved(&held.run, onto, head, How::Revert))
}

/// Puts the commit that reverts the run on the branch, unless a rollback that was cut short has done so.
fn revert(project: &Project, run: &Run, onto: &str) -> Result<CommitId> {
    clear_the_way(project, run, onto)?;
    let (repo, metadata, target) = (&project.repo, &run.metadata, Target::find(project, onto)?);
    let (base, tip) = match &run.ending {
        Some(Ending::Landed { with_additions: Some(CommitRange { from, to }), .. }) => (from, to),
        _ => (&metadata.base.commit, &run.tip.commit),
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
    // A commit that undoes the run, on top of it. Merging that is what `git revert` does.
    let merge = repo.merge(&target.head, &repo.commit(&repo.tree_of(base)?, &[tip], "Undo", Author::Planproof)?)?;
    refuse_conflicts(
        run,
        &merge.conflicts,
        "later commits changed the same lines",
        &format!("git revert {}..{}", base.short(), tip.short()),
    )?;
    // The plan stays, though the run may have been the first to commit it: it is the user's writing.
    let unmarked = |file: &[u8]| Marks::of(run, None).remove_from(file);
    let tree = with_plan(project, run, &merge.tree, &target.head, &unmarked)?;
    let commits: Vec<_> = run
        .passed()
        .iter()
        .filter_map(|state| Some(format!("- {} {}", state.commit.as_ref()?.short(), as_text(&state.slice.title))))
        .collect();
    let message =
        format!("Revert \"{}\"\n\nThis reverts:\n{}\n\n{trailer}", as_text(&run.config.plan.title), commits.join("\n"));
    let commit = commit_as_user(project, &tree, &[&target.head], &message)?;
    target.advance(&commit, run, Direction::RollBack)?;
    Ok(commit)
}

fn merge_commit(project: &Project, run: &Run, tip: &CommitId, target: &Target<'_>) -> Result<CommitId> {
    let (metadata, merge) = (&run.metadata, project.repo.merge(&target.head, tip)?);
    let why = format!("{} has changed the same lines since the run began", target.name);
    refuse_conflicts(run, &merge.conflicts, &why, &format!("git merge {}", metadata.branch))?;
    // A person's edit to the plan on the run's branch is more than progress, and only git can merge it.
    let in_plan = |commit: &CommitId| metadata.plan_in_repo().map_or(Ok(None), |path| project.repo.entry(commit, path));
    let is_edited_on_branch = in_plan(tip)? != in_plan(&run.tip.commit)?;
    if is_edited_on_branch && !merge.conflicts.is_empty() {
        return Err(conflict(&why, &merge.conflicts, &format!("git merge {}", metadata.branch)));
    }
    let tree = if merge.conflicts.is_empty() {
        merge.tree
    } else {
        // Only the plan is in conflict, and all that the run has to add to it is progress.
        with_plan(project, run, &merge.tree, &target.head, &|file| Marks::of(run, None).add_to(file))?
    };
    let message = format!(
        "Merge branch '{}'\n\n{}\n\nPlanproof-Run: {}",
        metadata.branch,
        as_text(&run.config.plan.title),
        metadata.id
    );
    commit_as_user(project, &tree, &[&target.head, tip], &message)
}

/// The tree with the plan as `commit` has it, after `edit`.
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

fn refuse_conflicts(run: &Run, conflicts: &[String], why: &str, by_hand: &str) -> Result<()> {
    let real: Vec<_> = conflicts.iter().filter(|path| **path != run.metadata.plan).cloned().collect();
    if real.is_empty() { Ok(()) } else { Err(conflict(why, &real, by_hand)) }
}

fn conflict(why: &str, paths: &[String], by_hand: &str) -> Error {
    Error::new(ErrorKind::NotProven, Code::Conflict, format!("{why}, in {}; nothing was changed", some_of(paths)))
        .hint(format!("resolve it by hand: {by_hand}"))
}

fn commit_as_user(project: &Project, tree: &TreeId, parents: &[&CommitId], message: &str) -> Result<CommitId> {
    project.repo.commit(tree, parents, message, Author::User).or_else(|error| {
        // These two have better words for the usual causes.
        preflight::identity(project)?;
        preflight::signing(project)?;
        Err(error.into())
    })
}

fn moved(run: &Run, onto: &str, commit: CommitId, how: How) -> Moved {
    let slices = run.passed().into_iter().map(|state| state.slice.id.clone()).collect();
    Moved { run: run.metadata.id.clone(), onto: onto.to_owned(), commit, how, slices }
}
