//! Copying a fleet run into this clone's journal, after which every command sees it as it would a local one.

use std::path::{Path, PathBuf};
use std::time::Duration;

use planproof_git::RefEdit;
use planproof_model::Oid;
use planproof_model::run::{Event, Input, Outcome, Run};
use planproof_store::Entry;
use serde::{Deserialize, Serialize};

use super::Place;
use super::pages::{Book, Chain, turn};
use crate::history::{branch_ref, refs_of};
use crate::trees::write_whole;
use crate::{Error, ErrorKind, Observer, Project, Result, digest, home, receipt, shell_word, tickets};

/// How old a copy may be before a command fetches again.
const FRESH: Duration = Duration::from_secs(2);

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

    fn read(file: &Path) -> Option<Self> {
        serde_json::from_slice(&std::fs::read(file).ok()?).ok()
    }

    pub fn save(&self, project: &Project) -> Result<()> {
        let _turn = turn(&project.repo, "marker")?;
        fs_err::create_dir_all(project.state().join("fleet"))?;
        write_whole(&file(project, &self.plan), &serde_json::to_vec(self)?)
    }

    pub fn book<'a>(&'a self, project: &'a Project) -> Book<'a> {
        Book { repo: &project.repo, run: &self.run }
    }

    /// Fetches the run, and copies what is new.
    pub fn pull(&mut self, project: &Project, observer: &dyn Observer) -> Result<()> {
        let (_turn, book) = (turn(&project.repo, &self.run)?, self.book(project));
        book.fetch(project.has_daily_budget())?;
        if let Some(head) = book.head()?.filter(|head| Some(head) != self.page.as_ref()) {
            let chain = book.read(&head)?;
            let is_last = chain.last().is_some_and(|page| page.is_last);
            let run = copy(project, &chain)?;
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
    struct Unseen;
    impl Observer for Unseen {
        fn event(&self, _: &Run, _: &Event) {}
        fn activity(&self, _: &str) {}
        fn warn(&self, _: &str) {}
    }
    let is_stale = |file: &PathBuf| {
        file.metadata().and_then(|meta| meta.modified()).is_ok_and(|at| at.elapsed().is_ok_and(|age| age > FRESH))
    };
    let files = home::children(&project.state().join("fleet")).into_iter().filter(is_stale);
    for mut marker in files.filter_map(|file| Marker::read(&file)).filter(|marker| marker.is_driven) {
        if marker.pull(project, &Unseen).is_err() {
            return;
        }
    }
}

pub fn is_driving(project: &Project, run: &Run) -> bool {
    Marker::of(project, &run.origin.plan).is_some_and(|marker| marker.is_driven && marker.run == run.origin.id)
}

pub fn refuse_if_driven(project: &Project, plan: &str) -> Result<()> {
    let Some(Marker { place, .. }) = Marker::of(project, plan).filter(|marker| marker.is_driven) else { return Ok(()) };
    let plan = shell_word(&project.shown(plan));
    Err(Error::new(ErrorKind::Waiting, "run-held", format!("{plan} is being run by the fleet at {}", place.address))
        .hint(format!(
            "watch it with `planproof run {plan} --temporal {}`, or end it with `planproof stop {plan}`",
            shell_word(&place.address)
        )))
}

pub fn file(project: &Project, plan: &str) -> PathBuf {
    project.state().join("fleet").join(&digest([plan.as_bytes()])[..16])
}

/// Gives the run, if anything was new. Where the two journals have parted, the fleet's holds.
fn copy(project: &Project, chain: &Chain) -> Result<Option<Run>> {
    let theirs: Vec<Entry> = chain.entries().cloned().collect();
    let mut run = Run::replay(theirs.first().map(|entry| &entry.event))?;
    let known =
        project.journal.entries(&run.origin.id)?.iter().zip(&theirs).take_while(|(own, their)| own == their).count();
    if known == theirs.len() {
        return Ok(None);
    }
    for (index, Entry { event, .. }) in theirs.iter().enumerate() {
        if let Event::Input(Input::Finished { action, outcome: Outcome::Committed { commit } }) = event
            && index >= known
            && let Some(state) =
                run.actions().iter().find(|open| open.id == *action).and_then(|open| run.slice(open.task.slice()?))
        {
            let _turn = turn(&project.repo, "notes")?;
            receipt::attach(&project.repo, &run, state, commit)?;
        }
        run.apply(event);
    }
    move_branch(project, &run)?;
    project.journal.copy_in(&run.origin.id, known, &theirs[known..])?;
    Ok(Some(run))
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
