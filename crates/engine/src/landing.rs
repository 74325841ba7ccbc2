//! Bringing a run's proven commits onto the user's branch, and taking them back. History is only ever added to.

mod combined;
mod pull_request;
mod target;

use planproof_git::Author;
use planproof_markdown::SIZE_LIMIT;
use planproof_model::Oid;
use planproof_model::run::{Ending, Input, Run};
use planproof_model::text::some_of;
use serde::Serialize;

pub use self::pull_request::{Offer, Offered, offer};
use self::target::Target;
use crate::history::HeldRun;
use crate::marks::Marks;
use crate::{Error, ErrorKind, Local, Project, Result, readiness, records, tickets};

#[derive(Clone, Debug, Serialize)]
pub struct Moved {
    pub run: String,
    pub onto: String,
    /// The branch's head afterwards.
    pub commit: Oid,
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
            return Err(Error::input("run-state", "this run was rolled back")
                .hint(format!("revert the rollback (git revert {}), or run the plan again", commit.short())));
        }
        _ if run.passed().is_empty() => {
            return Err(Error::new(
                ErrorKind::NotProven,
                "nothing-proven",
                "no slice of this run has passed, so there is nothing to land",
            )
            .hint("`planproof status` shows where it stands"));
        }
        _ => {}
    }
    let current = project.repo.current_branch()?.filter(|name| *name != run.origin.branch);
    asked.map(str::to_owned).or(run.origin.base_branch.clone()).or(current).ok_or_else(|| {
        Error::input("usage", "the run began on no branch, and none is checked out").hint("name one with --onto")
    })
}

pub fn land(driver: &Local<'_>, run: &Run, onto: &str) -> Result<Moved> {
    let (project, repo) = (driver.project, &driver.project.repo);
    let mut held = HeldRun::take(project, run)?;
    let run = held.run.clone();
    clear_the_way(project, &run, onto)?;
    let (target, tip) = (Target::find(project, onto)?, &run.tip.commit);
    if repo.branch(&run.origin.branch)?.is_some_and(|branch| branch.commit != *tip) {
        driver
            .observer
            .warn(&format!("{} has been moved; only the commits that were proven will land", run.origin.branch));
    }
    if tickets::asks_for_more(project, &run) {
        driver.observer.warn("the plan has gained slices since this run; the next run builds them");
    }
    if let Some(debt) = run.debt() {
        driver.observer.warn(&format!("tests that were added to fail still do: {}", some_of(&debt.names)));
    }
    let (commit, how) = if repo.is_ancestor(tip, &target.head)? {
        (target.head.clone(), How::Already)
    } else if !repo.is_ancestor(&run.origin.base.commit, &target.head)? {
        let base = run.origin.base.commit.short();
        return Err(Error::new(ErrorKind::NotProven, "other-commits", format!("{onto} lacks the commit that the run began from, {base}, so a merge would bring in more than the run"))
            .hint(format!("run the plan there with `planproof run --restart`, or take the commits by hand: git cherry-pick {base}..{}", tip.short())));
    } else if repo.is_ancestor(&target.head, tip)? {
        (tip.clone(), How::FastForward)
    } else {
        let commit = merge_commit(project, &run, &target)?;
        combined::check(driver, &run, &target, &commit)?;
        (commit, How::Merge)
    };
    if how != How::Already {
        target.advance(&commit, &run.origin.plan, &|file| Marks::of(&run, None).add_to(file))?;
    }
    if how != How::Already || !matches!(run.ending, Some(Ending::Landed { .. })) {
        held.record(
            project,
            Input::Ended { ending: Ending::Landed { onto: onto.to_owned(), commit: commit.clone() } },
        )?;
    }
    Ok(moved(&run, onto, keep_records(driver, &held.run, onto, commit)?, how))
}

/// Commits the records first if the run has changed one of them too, so that git can merge the two.
fn clear_the_way(project: &Project, run: &Run, onto: &str) -> Result<()> {
    let mut ours = records::uncommitted(project)?;
    ours.retain(|path| *path != run.origin.plan);
    if ours.is_empty() || project.repo.current_branch()?.as_deref() != Some(onto) {
        return Ok(());
    }
    if project
        .repo
        .changes(&run.origin.base.commit, &run.tip.commit)?
        .iter()
        .any(|entry| ours.contains(&entry.change.path))
    {
        Target::find(project, onto)?;
        records::commit(project, &crate::message::subject_for_records(project, "Update the backlog")?)?;
    }
    Ok(())
}

/// For a run of a backlog item, moves its ticket on and commits the records. Gives the branch's head afterwards.
fn keep_records(driver: &Local<'_>, run: &Run, onto: &str, head: Oid) -> Result<Oid> {
    let project = driver.project;
    tickets::follow(project, driver.observer, run);
    let is_checked_out = project.repo.current_branch()?.as_deref() == Some(onto);
    if !is_checked_out && matches!(run.ending, Some(Ending::Landed { .. })) {
        tickets::travel::send_off(project, run)?;
    }
    let Some(item) = tickets::of_plan(project, &run.origin.plan).ok().flatten().filter(|_| is_checked_out) else {
        return Ok(head);
    };
    let what = if matches!(run.ending, Some(Ending::RolledBack { .. })) { "rollback" } else { "build" };
    if let Err(error) = records::commit(
        project,
        &crate::message::subject_for_records(project, &format!("Record the {what} of {}", item.id))?,
    ) {
        driver.observer.warn(&format!("the backlog and its records are left for you to commit: {error}"));
    }
    Ok(project.head()?.commit)
}

/// The branch that holds the run's commits.
pub fn rollback_target(project: &Project, run: &Run) -> Result<String> {
    let merged_by_hand =
        project.repo.current_branch()?.filter(|name| *name != run.origin.branch && !run.passed().is_empty());
    match (&run.ending, merged_by_hand) {
        (Some(Ending::Landed { onto, .. }), _) => Ok(onto.clone()),
        (Some(Ending::RolledBack { commit }), _) => {
            Err(Error::input("run-state", format!("this run was rolled back already, by {}", commit.short()))
                .hint("there is nothing more to do"))
        }
        (_, Some(name)) if project.repo.is_ancestor(&run.tip.commit, &project.head()?.commit)? => Ok(name),
        _ => Err(Error::input("run-state", "this run has not landed, so there is nothing to take back")
            .hint("`planproof clean --abandon` gives it up")),
    }
}

pub fn roll_back(driver: &Local<'_>, run: &Run, onto: &str) -> Result<Moved> {
    let (project, repo) = (driver.project, &driver.project.repo);
    let mut held = HeldRun::take(project, run)?;
    let run = held.run.clone();
    clear_the_way(project, &run, onto)?;
    let (origin, target) = (&run.origin, Target::find(project, onto)?);
    let tip = &run.tip.commit;
    if !repo.is_ancestor(tip, &target.head)? {
        return Err(Error::input(
            "run-state",
            format!("{onto} no longer holds the run's last commit, {}", tip.short()),
        )
        .hint(
            "if its history was rewritten, find the commits by their Planproof-Run trailer and revert them with git",
        ));
    }
    // A commit that undoes the run, on top of it. Merging that is what `git revert` does.
    let merge = repo.merge(&target.head, &repo.commit(&origin.base.tree, &[tip], "Undo", Author::Planproof)?)?;
    refuse_conflicts(
        &run,
        &merge.conflicts,
        "later commits changed the same lines",
        &format!("git revert {}..{}", origin.base.commit.short(), run.tip.commit.short()),
    )?;
    // The plan stays, though the run may have been the first to commit it: it is the user's writing.
    let unmarked = |file: &[u8]| Marks::of(&run, None).take_from(file);
    let tree = with_plan(project, &run, &merge.tree, &target.head, &unmarked)?;
    let commits: Vec<_> = run
        .passed()
        .iter()
        .filter_map(|state| Some(format!("- {} {}", state.commit.as_ref()?.short(), state.slice.title)))
        .collect();
    let message = format!(
        "Revert \"{}\"\n\nThis reverts:\n{}\n\nPlanproof-Reverts: {}",
        run.terms.plan.title,
        commits.join("\n"),
        origin.id
    );
    let commit = commit_as_user(project, &tree, &[&target.head], &message)?;
    target.advance(&commit, &origin.plan, &unmarked)?;
    held.record(project, Input::Ended { ending: Ending::RolledBack { commit: commit.clone() } })?;
    Ok(moved(&run, onto, keep_records(driver, &held.run, onto, commit)?, How::Revert))
}

fn merge_commit(project: &Project, run: &Run, target: &Target<'_>) -> Result<Oid> {
    let (origin, merge) = (&run.origin, project.repo.merge(&target.head, &run.tip.commit)?);
    let why = format!("{} has changed the same lines since the run began", target.name);
    refuse_conflicts(run, &merge.conflicts, &why, &format!("git merge {}", origin.branch))?;
    let tree = if merge.conflicts.is_empty() {
        merge.tree
    } else {
        // Only the plan is in conflict, and all that the run has to add to it is progress.
        with_plan(project, run, &merge.tree, &target.head, &|file| Marks::of(run, None).add_to(file))?
    };
    let message =
        format!("Merge branch '{}'\n\n{}\n\nPlanproof-Run: {}", origin.branch, run.terms.plan.title, origin.id);
    commit_as_user(project, &tree, &[&target.head, &run.tip.commit], &message)
}

/// The tree with the plan as `commit` has it, after `edit`.
fn with_plan(project: &Project, run: &Run, tree: &Oid, commit: &Oid, edit: &dyn Fn(&[u8]) -> Vec<u8>) -> Result<Oid> {
    let file = run.origin.plan_in_repo().map_or(Ok(None), |path| project.repo.read(commit, path, SIZE_LIMIT * 2))?;
    file.map_or(Ok(tree.clone()), |file| Ok(project.repo.with_file(tree, &run.origin.plan, &edit(&file))?))
}

fn refuse_conflicts(run: &Run, conflicts: &[String], why: &str, by_hand: &str) -> Result<()> {
    let real: Vec<_> = conflicts.iter().filter(|path| **path != run.origin.plan).collect();
    if real.is_empty() {
        return Ok(());
    }
    Err(Error::new(ErrorKind::NotProven, "conflict", format!("{why}, in {}; nothing was changed", some_of(&real)))
        .hint(format!("resolve it by hand: {by_hand}")))
}

fn commit_as_user(project: &Project, tree: &Oid, parents: &[&Oid], message: &str) -> Result<Oid> {
    project.repo.commit(tree, parents, message, Author::User).or_else(|error| {
        // These two have better words for the usual causes.
        readiness::identity(project)?;
        readiness::signing(project)?;
        Err(error.into())
    })
}

fn moved(run: &Run, onto: &str, commit: Oid, how: How) -> Moved {
    let slices = run.passed().into_iter().map(|state| state.slice.id.clone()).collect();
    Moved { run: run.origin.id.clone(), onto: onto.to_owned(), commit, how, slices }
}
