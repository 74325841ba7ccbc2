//! Copying a fleet run into this clone's journal, after which every command sees it as it would a local one.

use std::path::{Path, PathBuf};
use std::time::Duration;

use planproof_git::RefEdit;
use planproof_model::Oid;
use planproof_model::run::{Event, Input, Outcome, Run, RunStatus};
use planproof_store::Entry;
use serde::{Deserialize, Serialize};

use super::Place;
use super::pages::{Book, Chain};
use crate::Code;
use crate::history::{branch_ref, refs_of};
use crate::trees::write_whole;
use crate::{Error, ErrorKind, History, Observer, Project, Result, digest, home, receipt, shell_word, tickets};

/// How old a copy may be before a command fetches again.
const FRESH: Duration = Duration::from_secs(2);
/// The same for a command that only reads, and a run that rests but that another clone may resume.
const FRESH_AT_REST: Duration = Duration::from_secs(30);

/// What this clone knows of a plan's latest run on a fleet.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Marker {
    pub plan: String,
    pub run: String,
    pub place: Place,
    /// As far as `origin` has told, a workflow has it.
    pub is_driven: bool,
    /// The last page that has been copied.
    pub page: Option<Oid>,
}

impl Marker {
    pub fn of(project: &Project, plan: &str) -> Option<Self> {
        Self::read(&file(project, plan))
    }

    /// As `of`, with the latest news.
    pub fn fresh(project: &Project, plan: &str) -> Option<Self> {
        let _ = refresh(project, &file(project, plan), FRESH);
        Self::of(project, plan)
    }

    fn read(file: &Path) -> Option<Self> {
        serde_json::from_slice(&std::fs::read(file).ok()?).ok()
    }

    pub fn save(&self, project: &Project) -> Result<()> {
        let _turn = project.repo.lock("marker")?;
        fs_err::create_dir_all(project.state().join("fleet"))?;
        write_whole(&file(project, &self.plan), &serde_json::to_vec(self)?)
    }

    pub fn book<'a>(&'a self, project: &'a Project) -> Book<'a> {
        Book { repo: &project.repo, run: &self.run }
    }

    /// Fetches the run, and copies what is new.
    pub fn pull(&mut self, project: &Project, observer: &dyn Observer) -> Result<()> {
        let (_turn, book) = (project.repo.lock(&self.run)?, self.book(project));
        book.fetch(project.has_daily_budget())?;
        if let Some(head) = book.head()?.filter(|head| Some(head) != self.page.as_ref()) {
            let chain = book.read(&head)?;
            let is_last = chain.last().is_some_and(|page| page.is_last);
            let run = copy(project, observer, &chain)?;
            if let Some(run) = run.filter(|run| run.origin.project == project.dir && (is_last || self.page.is_none())) {
                tickets::follow(project, observer, &run);
            }
            (self.page, self.is_driven) = (Some(head), !is_last);
        }
        self.save(project)
    }
}

/// Brings the runs that a fleet has up to date. If `origin` does not answer, they stay as they were last seen.
pub fn catch_up(project: &Project) {
    let _ = home::children(&project.state().join("fleet"))
        .iter()
        .try_for_each(|file| refresh(project, file, FRESH_AT_REST));
}

fn refresh(project: &Project, file: &Path, at_rest: Duration) -> Result<()> {
    struct Unseen;
    impl Observer for Unseen {
        fn event(&self, _: &Run, _: &Event) {}
        fn activity(&self, _: &str) {}
        fn warn(&self, _: &str) {}
    }
    let Some(mut marker) = Marker::read(file) else { return Ok(()) };
    if file.metadata()?.modified()?.elapsed().unwrap_or_default() < if marker.is_driven { FRESH } else { at_rest } {
        return Ok(());
    }
    let is_over = |History { run, .. }| run.ending.is_some() || run.status() == RunStatus::Completed;
    if !marker.is_driven && History::with_id(project, &marker.run).is_ok_and(is_over) {
        return leave(project, &marker.plan);
    }
    // Saved either way, so that a silent `origin` is not asked by every command.
    marker.pull(project, &Unseen).or_else(|error| marker.save(project).and(Err(error)))
}

/// From now on the plan's run is this clone's own, and no news is copied over it.
pub fn leave(project: &Project, plan: &str) -> Result<()> {
    Ok(planproof_git::remove(&file(project, plan))?)
}

pub fn is_driving(project: &Project, run: &Run) -> bool {
    Marker::of(project, &run.origin.plan).is_some_and(|marker| marker.is_driven && marker.run == run.origin.id)
}

pub fn refuse_if_driven(project: &Project, plan: &str) -> Result<()> {
    Marker::fresh(project, plan).filter(|marker| marker.is_driven).map_or(Ok(()), |marker| Err(held(project, &marker)))
}

pub fn held(project: &Project, Marker { plan, place, .. }: &Marker) -> Error {
    let plan = shell_word(&project.shown(plan));
    Error::new(ErrorKind::Waiting, Code::RunHeld, format!("{plan} is being run by the fleet at {}", place.address))
        .hint(format!("watch it with `planproof run {plan}{}`, or end it with `planproof stop {plan}`", place.flags()))
}

pub fn file(project: &Project, plan: &str) -> PathBuf {
    project.state().join("fleet").join(&digest([plan.as_bytes()])[..16])
}

/// Gives the run, if anything was new. Where the two journals have parted, the fleet's holds, unless ours has ended.
fn copy(project: &Project, observer: &dyn Observer, chain: &Chain) -> Result<Option<Run>> {
    let theirs: Vec<Entry> = chain.entries().cloned().collect();
    let mut run = Run::replay(theirs.first().map(|entry| &entry.event))?;
    let own = project.journal.entries(&run.origin.id)?;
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
    project.journal.copy_in(&run.origin.id, known, &theirs[known..])?;
    Ok(Some(run))
}

/// Gives what only this clone has proven a branch of its own, which frees the run's.
fn set_aside(project: &Project, observer: &dyn Observer, ours: &Run, theirs: &Run) -> Result<()> {
    let (repo, tip, id) = (&project.repo, &ours.tip.commit, &ours.origin.id);
    if repo.is_ancestor(tip, &theirs.tip.commit)? {
        return Ok(());
    }
    let aside = format!("{}-{}", ours.origin.branch, tip.short());
    let (kept, own) = (branch_ref(&aside), branch_ref(&ours.origin.branch));
    let mut edits = vec![RefEdit::Set { name: &kept, to: tip }];
    if repo.branch(&ours.origin.branch)?.is_some_and(|branch| branch.commit == *tip && branch.checkout.is_none()) {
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
    let from = match repo.branch(&run.origin.branch)? {
        Some(own) if own.commit == *to || own.checkout.is_some() || !repo.is_ancestor(&own.commit, to)? => {
            return Ok(());
        }
        own => own.map(|own| own.commit),
    };
    let (branch, tip) = (branch_ref(&run.origin.branch), format!("{}tip", refs_of(&run.origin.id)));
    Ok(repo.edit_refs(
        &[RefEdit::Swap { name: &branch, from: from.as_ref(), to }, RefEdit::Set { name: &tip, to }],
        "follow the fleet",
    )?)
}
