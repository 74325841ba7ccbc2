//! Copying a fleet run into this clone's journal, after which every command sees it as it would a local one.

use std::time::Duration;

use planproof_git::RefEdit;
use planproof_model::run::{Event, Input, Outcome, Run, RunStatus};
use planproof_project::history::{branch_ref, refs_of};
use planproof_project::{History, Observer, Project, Result};
use planproof_run::commits::receipt;
use planproof_run::follow;
use planproof_run::marker::{self, Marker};
use planproof_store::Entry;

use super::pages::{Chain, RemoteJournal};

/// How old a copy may be before a command fetches again.
const FRESH: Duration = Duration::from_secs(2);
/// The same for a command that only reads, and a run that rests but that another clone may resume.
const FRESH_AT_REST: Duration = Duration::from_secs(30);

/// Brings the runs that a fleet has up to date, for a command that only reads. If `origin` does not answer, they stay as they
/// were last seen.
pub fn catch_up(project: &Project) {
    update_all(project, FRESH_AT_REST);
}

/// As [`catch_up`], for a command that is about to take a run's lock. The lock itself never fetches.
pub fn refresh(project: &Project) {
    update_all(project, FRESH);
}

/// The plan's marker, with the latest news.
pub fn fresh(project: &Project, plan: &str) -> Option<Marker> {
    let marker = Marker::of(project, plan)?;
    let _ = update(project, marker, FRESH);
    Marker::of(project, plan)
}

/// Fetches the marker's run, and copies what is new.
pub fn pull(project: &Project, observer: &dyn Observer, marker: &mut Marker) -> Result<()> {
    let _turn = project.repo.lock(&marker.run)?;
    let remote_journal = RemoteJournal { repo: &project.repo, run: &marker.run };
    remote_journal.fetch(project.has_daily_budget())?;
    if let Some(head) = remote_journal.head()?.filter(|head| Some(head) != marker.page.as_ref()) {
        let chain = remote_journal.read(&head)?;
        let is_last = chain.last().is_some_and(|page| page.is_last);
        let run = copy(project, observer, &chain)?;
        if let Some(run) = run.filter(|run| run.metadata.project == project.dir && (is_last || marker.page.is_none())) {
            follow::follow(project, observer, &run);
        }
        (marker.page, marker.is_driven) = (Some(head), !is_last);
    }
    marker.save(project)
}

fn update_all(project: &Project, at_rest: Duration) {
    let _ = Marker::all(project).into_iter().try_for_each(|marker| update(project, marker, at_rest));
}

fn update(project: &Project, mut marker: Marker, at_rest: Duration) -> Result<()> {
    struct Unseen;
    impl Observer for Unseen {
        fn event(&self, _: &Run, _: &Event) {}
        fn activity(&self, _: &str) {}
        fn warn(&self, _: &str) {}
    }
    let age = marker::file(project, &marker.plan).metadata()?.modified()?.elapsed().unwrap_or_default();
    if age < if marker.is_driven { FRESH } else { at_rest } {
        return Ok(());
    }
    let is_over = |History { run, .. }| run.ending.is_some() || run.status() == RunStatus::Completed;
    if !marker.is_driven && History::with_id(project, &marker.run).is_ok_and(is_over) {
        return marker::remove(project, &marker.plan);
    }
    // Saved either way, so that a silent `origin` is not asked by every command.
    pull(project, &Unseen, &mut marker).or_else(|error| marker.save(project).and(Err(error)))
}

/// Gives the run, if anything was new. Where the two journals have parted, the fleet's holds, unless ours has ended.
fn copy(project: &Project, observer: &dyn Observer, chain: &Chain) -> Result<Option<Run>> {
    let theirs: Vec<Entry> = chain.entries().cloned().collect();
    let mut run = Run::replay(theirs.first().map(|entry| &entry.event))?;
    let own = project.journal.entries(&run.metadata.id)?;
    let known = own.iter().zip(&theirs).take_while(|(own, their)| own == their).count();
    if known == theirs.len() {
        return Ok(None);
    }
    if known < own.len() {
        let ours = Run::replay(own.iter().map(|entry| &entry.event))?;
        if ours.ending.is_some() {
            return Ok(None);
        }
        set_aside(project, observer, &ours, &chain.run()?)?;
    }
    for (index, Entry { event, .. }) in theirs.iter().enumerate() {
        if let Event::Input(Input::Finished { action, outcome: Outcome::Committed { commit } }) = event
            && index >= known
            && let Some(state) =
                run.actions().iter().find(|open| open.id == *action).and_then(|open| run.slice(open.task.slice()?))
        {
            receipt::attach(&project.repo, &run, state, commit)?;
        }
        run.apply(event);
    }
    move_branch(project, &run)?;
    project.journal.replace_entries_after(&run.metadata.id, known, &theirs[known..])?;
    Ok(Some(run))
}

/// Gives what only this clone has proven a branch of its own, which frees the run's.
fn set_aside(project: &Project, observer: &dyn Observer, ours: &Run, theirs: &Run) -> Result<()> {
    let (repo, tip, id) = (&project.repo, &ours.tip.commit, &ours.metadata.id);
    if repo.is_ancestor(tip, &theirs.tip.commit)? {
        return Ok(());
    }
    let aside = format!("{}-{}", ours.metadata.branch, tip.short());
    let (kept, own) = (branch_ref(&aside), branch_ref(&ours.metadata.branch));
    let mut edits = vec![RefEdit::Set { name: &kept, to: tip }];
    if repo.branch(&ours.metadata.branch)?.is_some_and(|branch| branch.commit == *tip && branch.checkout.is_none()) {
        edits.push(RefEdit::Delete { name: &own, from: tip });
    }
    repo.edit_refs(&edits, "set parted work aside")?;
    observer.warn(&format!(
        "run {id} went on both here and on the fleet; the fleet's counts, and yours is kept as {aside}"
    ));
    Ok(())
}

/// Unless the user has taken it over.
fn move_branch(project: &Project, run: &Run) -> Result<()> {
    let (repo, to) = (&project.repo, &run.tip.commit);
    let from = match repo.branch(&run.metadata.branch)? {
        Some(own) if own.commit == *to || own.checkout.is_some() || !repo.is_ancestor(&own.commit, to)? => {
            return Ok(());
        }
        own => own.map(|own| own.commit),
    };
    let (branch, tip) = (branch_ref(&run.metadata.branch), format!("{}tip", refs_of(&run.metadata.id)));
    Ok(repo.edit_refs(
        &[RefEdit::Swap { name: &branch, from: from.as_ref(), to }, RefEdit::Set { name: &tip, to }],
        "follow the fleet",
    )?)
}
