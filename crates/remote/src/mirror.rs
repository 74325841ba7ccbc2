//! Copies fleet runs into this clone's journal, so that every command sees them like local runs.

use std::time::Duration;

use planproof_git::RefEdit;
use planproof_model::run::{Event, Input, Outcome, Run, RunStatus};
use planproof_project::history::{branch_ref, run_ref_prefix};
use planproof_project::{History, Observer, Project, Result};
use planproof_run::commits::receipt;
use planproof_run::follow;
use planproof_run::marker::{self, Marker};
use planproof_store::Entry;

use super::journal::{JournalChain, RemoteJournal};

/// How old the local copy of a run may be before a command fetches it again.
const MAX_AGE: Duration = Duration::from_secs(2);
/// Replaces [`MAX_AGE`] for a read-only command and a paused run, which only changes if another clone resumes it.
const MAX_AGE_WHEN_PAUSED: Duration = Duration::from_secs(30);

/// Updates the local copies of all fleet runs, for a read-only command.
///
/// If `origin` is unreachable, the copies stay as they are.
pub fn catch_up(project: &Project) {
    update_all(project, MAX_AGE_WHEN_PAUSED);
}

/// Like [`catch_up`], for a command that is about to take a run's lock. Taking the lock never fetches.
pub fn refresh(project: &Project) {
    update_all(project, MAX_AGE);
}

/// Updates the local copy of the plan's fleet run, and returns its marker.
pub fn refresh_marker(project: &Project, plan: &str) -> Option<Marker> {
    let marker = Marker::of(project, plan)?;
    let _ = update(project, marker, MAX_AGE);
    Marker::of(project, plan)
}

/// Fetches the marker's run, copies its new entries into the local journal, and saves the marker.
pub fn pull(project: &Project, observer: &dyn Observer, marker: &mut Marker) -> Result<()> {
    let _lock = project.repo.lock(&marker.run)?;
    let remote_journal = RemoteJournal { repo: &project.repo, run: &marker.run };
    if project.has_daily_budget() {
        remote_journal.fetch_with_spending()?;
    } else {
        remote_journal.fetch()?;
    }
    if let Some(head) = remote_journal.head()?.filter(|head| Some(head) != marker.page.as_ref()) {
        let chain = remote_journal.read(&head)?;
        let is_last = chain.last().is_some_and(|commit| commit.is_last);
        if let Some(run) = copy_new_entries(project, observer, &chain)?
            && run.metadata.project == project.dir
            && (is_last || marker.page.is_none())
        {
            follow::sync_ticket(project, observer, &run);
        }
        marker.page = Some(head);
        marker.is_driven = !is_last;
    }
    marker.save(project)
}

fn update_all(project: &Project, max_age_when_paused: Duration) {
    let _ = Marker::all(project).into_iter().try_for_each(|marker| update(project, marker, max_age_when_paused));
}

/// Pulls the marker's run if the local copy is too old. Removes the marker of a run that is over.
fn update(project: &Project, mut marker: Marker, max_age_when_paused: Duration) -> Result<()> {
    struct SilentObserver;
    impl Observer for SilentObserver {
        fn event(&self, _: &Run, _: &Event) {}
        fn activity(&self, _: &str) {}
        fn warn(&self, _: &str) {}
    }
    let age = marker::file(project, &marker.plan).metadata()?.modified()?.elapsed().unwrap_or_default();
    let max_age = if marker.is_driven { MAX_AGE } else { max_age_when_paused };
    if age < max_age {
        return Ok(());
    }
    let is_over = |History { run, .. }| run.ending.is_some() || run.status() == RunStatus::Completed;
    if !marker.is_driven && History::with_id(project, &marker.run).is_ok_and(is_over) {
        return marker::remove(project, &marker.plan);
    }
    // Saving resets the marker's age, so that an unreachable `origin` does not delay every command.
    pull(project, &SilentObserver, &mut marker).or_else(|error| marker.save(project).and(Err(error)))
}

/// Copies the chain's new entries into the local journal. Returns the run if there were any.
///
/// If the two journals have diverged, the fleet's journal wins, unless the local run has ended.
fn copy_new_entries(project: &Project, observer: &dyn Observer, chain: &JournalChain) -> Result<Option<Run>> {
    let theirs: Vec<Entry> = chain.entries().cloned().collect();
    let mut run = Run::replay(theirs.first().map(|entry| &entry.event))?;
    let own = project.journal.entries(&run.metadata.id)?;
    let common_length = own.iter().zip(&theirs).take_while(|(own, their)| own == their).count();
    if common_length == theirs.len() {
        return Ok(None);
    }
    if common_length < own.len() {
        let ours = Run::replay(own.iter().map(|entry| &entry.event))?;
        if ours.ending.is_some() {
            return Ok(None);
        }
        preserve_diverged_commits(project, observer, &ours, &chain.replay()?)?;
    }
    for (index, Entry { event, .. }) in theirs.iter().enumerate() {
        if let Event::Input(Input::Finished { action, outcome: Outcome::Committed { commit } }) = event
            && index >= common_length
            && let Some(state) =
                run.actions().iter().find(|open| open.id == *action).and_then(|open| run.slice(open.task.slice()?))
        {
            receipt::attach(&project.repo, &run, state, commit)?;
        }
        run.apply(event);
    }
    move_branch(project, &run)?;
    project.journal.replace_entries_after(&run.metadata.id, common_length, &theirs[common_length..])?;
    Ok(Some(run))
}

/// Moves commits that only this clone has proven to a new branch, which frees the run's branch for the fleet's commits.
fn preserve_diverged_commits(project: &Project, observer: &dyn Observer, ours: &Run, theirs: &Run) -> Result<()> {
    let repo = &project.repo;
    let tip = &ours.tip.commit;
    if repo.is_ancestor(tip, &theirs.tip.commit)? {
        return Ok(());
    }
    let backup_branch = format!("{}-{}", ours.metadata.branch, tip.short());
    let backup_ref = branch_ref(&backup_branch);
    let run_ref = branch_ref(&ours.metadata.branch);
    let mut edits = vec![RefEdit::Set { name: &backup_ref, to: tip }];
    if repo.branch(&ours.metadata.branch)?.is_some_and(|branch| branch.commit == *tip && branch.checkout.is_none()) {
        edits.push(RefEdit::Delete { name: &run_ref, from: tip });
    }
    repo.edit_refs(&edits, "preserve diverged commits")?;
    observer.warn(&format!(
        "run {} continued both here and on the fleet; the fleet's work is used, and yours is kept as {backup_branch}",
        ours.metadata.id
    ));
    Ok(())
}

/// Fast-forwards the run's local branch to the run's tip, unless the user has checked it out or committed to it.
fn move_branch(project: &Project, run: &Run) -> Result<()> {
    let repo = &project.repo;
    let to = &run.tip.commit;
    let from = match repo.branch(&run.metadata.branch)? {
        Some(own) if own.commit == *to || own.checkout.is_some() || !repo.is_ancestor(&own.commit, to)? => {
            return Ok(());
        }
        own => own.map(|own| own.commit),
    };
    let branch = branch_ref(&run.metadata.branch);
    let tip = format!("{}tip", run_ref_prefix(&run.metadata.id));
    Ok(repo.edit_refs(
        &[RefEdit::Swap { name: &branch, from: from.as_ref(), to }, RefEdit::Set { name: &tip, to }],
        "follow the fleet",
    )?)
}
