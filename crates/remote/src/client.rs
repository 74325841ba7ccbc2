//! The fleet's driver. It opens a session, hands it over, and performs no action itself.

mod watch;

use std::collections::BTreeMap;
use std::num::NonZeroU8;
use std::time::{Duration, Instant};

use planproof_calls::prompts::{Prompts, TEMPLATES, guidance};
use planproof_model::files::{CONFIG_FILE, PROMPTS_FOLDER};
use planproof_model::run::Run;
use planproof_plan::PlanFile;
use planproof_plan::proposal::Proposal;
use planproof_project::files::read_text;
use planproof_project::{Code, History, Invocation, Project, Result, credentials, digest};
use planproof_run::drivers::local::opening::{self, Opening};
use planproof_run::drivers::local::{Local, abandon};
use planproof_run::drivers::{Driver, Reviewed, StartOptions};
use planproof_run::follow;
use planproof_run::lock::PlanLock;
use planproof_run::marker::{self, Marker, Place};
use planproof_run::views::report::Session;
use planproof_workspace::preflight;

use super::pages::{Page, RemoteJournal, Setting};
use super::{Order, Temporal, VERSION, connect, mirror, spending};

/// Unless `jobs` says otherwise.
const JOBS: Option<NonZeroU8> = NonZeroU8::new(16);
/// For workers to end their agents, when a run is stopped.
const STOP_TIME: Duration = Duration::from_secs(30);
const POLL: Duration = Duration::from_millis(400);

pub struct Fleet<'a> {
    local: Local<'a>,
    place: Place,
}

/// The driver of that fleet or, with none, of this machine.
pub fn driver_for<'a>(invocation: &Invocation<'a>, place: Option<Place>) -> Box<dyn Driver + 'a> {
    let local = Local(*invocation);
    match place {
        Some(place) => Box::new(Fleet { local, place }),
        None => Box::new(local),
    }
}

/// Stops the run, wherever it is driven. False if nothing was driving it.
pub fn stop(invocation: &Invocation<'_>, run: &Run) -> Result<bool> {
    let marker = mirror::fresh(invocation.project, &run.metadata.plan)
        .filter(|marker| marker.is_driven && marker.run == run.metadata.id);
    driver_for(invocation, marker.map(|marker| marker.place)).stop(run)
}

impl Driver for Fleet<'_> {
    fn start(&self, plan: &PlanFile, proposal: &Proposal, options: &StartOptions) -> Result<Session> {
        let (project, temporal, prompts) =
            (self.local.project, connect(&self.place)?, Prompts::load(self.local.project)?);
        let options = &StartOptions { jobs: options.jobs.or(project.config.jobs).or(JOBS), ..options.clone() };
        loop {
            // Of two clients in one clone, the second waits here, and then watches.
            let opening_turn = project.repo.lock(&format!("open-{}", &digest([plan.path.as_bytes()])[..16]))?;
            if let Some(marker) = self.learn(&*temporal, &plan.path)?.filter(|marker| marker.is_driven) {
                drop(opening_turn);
                // Another clone or work tree may have another plan under this name.
                let is_unrelated = |known: History| known.run.ending.is_some() || !known.run.shares_a_slice(&plan.plan);
                if History::with_id(project, &marker.run).is_ok_and(is_unrelated)
                    || options.restart
                    || options.retry
                    || options.hint.is_some()
                {
                    return Err(marker::held(project, &marker));
                }
                let known = project.journal.entries(&marker.run)?.len();
                self.local.observer.warn(&format!(
                    "run {} is under way, with the plan and settings that it began with; `planproof stop` ends it",
                    marker.run
                ));
                return self.watch(&*temporal, marker, known);
            }
            let lock = PlanLock::take(project, &plan.path, "")?;
            let opening = opening::open(&self.local, plan, proposal, options, &prompts)?;
            if opening.run.actions().is_empty() {
                drop(lock);
                return self.local.start(plan, proposal, options);
            }
            let known = project.journal.entries(&opening.run.metadata.id)?.len();
            // If another client has been quicker, the next round watches its run.
            if let Some(marker) = self.hand_over(&*temporal, opening, options)? {
                drop((lock, opening_turn));
                return self.watch(&*temporal, marker, known);
            }
        }
    }

    fn stop(&self, run: &Run) -> Result<bool> {
        let (plan, started) = (&run.metadata.plan, Instant::now());
        let temporal = connect(&self.place).map_err(|error| {
            let hint = format!(
                "{}; if that server is gone for good, delete {}",
                error.hint,
                marker::file(self.local.project, plan).display()
            );
            error.hint(hint)
        })?;
        let id = self.place.workflow_id(plan);
        let is_running = || {
            Ok::<_, planproof_project::Error>(
                temporal.look(&id)?.is_some_and(|seen| seen.is_running && seen.run == run.metadata.id),
            )
        };
        let was_running = is_running()?;
        if was_running {
            temporal.cancel(&id)?;
            while is_running()? {
                if started.elapsed() > STOP_TIME || !temporal.has_workers()? {
                    temporal.terminate(&id)?;
                }
                std::thread::sleep(POLL);
            }
        }
        self.learn(&*temporal, plan)?;
        Ok(was_running)
    }

    fn review(&self, plan: &PlanFile, approved: bool, note: &str) -> Result<Reviewed> {
        self.local.review(plan, approved, note)
    }
}

impl Fleet<'_> {
    /// Copies the plan's latest run on this fleet, whichever clone began it. Temporal knows best whether it goes on.
    fn learn(&self, temporal: &dyn Temporal, plan: &str) -> Result<Option<Marker>> {
        let (project, seen) = (self.local.project, temporal.look(&self.place.workflow_id(plan))?);
        let own = Marker::of(project, plan);
        if own.as_ref().is_some_and(|own| own.place.queue != self.place.queue) {
            mirror::fresh(project, plan);
            marker::refuse_if_driven(project, plan)?;
        }
        let Some(run) = seen.as_ref().map(|seen| seen.run.clone()).or(own.map(|own| own.run)) else { return Ok(None) };
        let is_driven = seen.is_some_and(|seen| seen.is_running);
        let has_ended = History::with_id(project, &run).is_ok_and(|known| known.run.ending.is_some());
        let mut marker = Marker { plan: plan.to_owned(), run, place: self.place.clone(), is_driven, page: None };
        if is_driven || !has_ended {
            mirror::pull(project, self.local.observer, &mut marker)?;
        }
        marker.is_driven = is_driven;
        marker.save(project)?;
        Ok(Some(marker))
    }

    /// Nothing, if the plan has a workflow already.
    fn hand_over(&self, temporal: &dyn Temporal, opening: Opening, options: &StartOptions) -> Result<Option<Marker>> {
        let (project, Opening { run, events, abandoned, .. }) = (self.local.project, opening);
        follow::admit(project, &run)?;
        let remote_journal = RemoteJournal { repo: &project.repo, run: &run.metadata.id };
        remote_journal.fetch(false)?;
        let before = remote_journal.head()?;
        let known =
            before.as_ref().map_or(Ok(0), |head| remote_journal.read(head).map(|chain| chain.entries().count()))?;
        let mut page = Page { setting: Some(setting(project, &run, options)?), ..Page::of(events, &run) };
        // Such as a person's answers since the last session.
        page.entries.splice(..0, project.journal.entries(&run.metadata.id)?.into_iter().skip(known));
        page.left_behind = with_credentials(project, &run, &page)?;
        let head = remote_journal.offer(before.as_ref(), &page)?;
        if project.has_daily_budget() {
            spending::share(project)?;
        }
        let heartbeat_millis = project.config.fleet.heartbeat_timeout.0.as_millis().try_into().unwrap_or(u64::MAX);
        let (id, chain) = (self.place.workflow_id(&run.metadata.plan), remote_journal.read(&head.page)?);
        if !temporal
            .start(&id, Order { version: VERSION.to_owned(), run: run.metadata.id.clone(), head, heartbeat_millis })?
        {
            remote_journal.push(&Vec::from_iter(chain.offer(&remote_journal).map(|offer| format!(":{offer}"))))?;
            return Ok(None);
        }
        remote_journal.publish_once(&chain, &run).inspect_err(|_| drop(temporal.terminate(&id)))?;
        if let Some(mut earlier) = abandoned {
            abandon(project, &mut earlier)?;
        }
        let mut marker = Marker {
            plan: run.metadata.plan.clone(),
            run: run.metadata.id.clone(),
            place: self.place.clone(),
            is_driven: true,
            page: None,
        };
        mirror::pull(project, self.local.observer, &mut marker)?;
        Ok(Some(marker))
    }
}

/// The attempts of earlier sessions on this machine that hold a credential. Fails if a worker would need one.
fn with_credentials(project: &Project, run: &Run, page: &Page) -> Result<Vec<planproof_model::CommitId>> {
    let proven: Vec<_> =
        run.slices.iter().filter_map(|state| state.commit.as_ref()).chain([&run.metadata.base.commit]).collect();
    let mut caught = Vec::new();
    for commit in page.commits().filter(|commit| !proven.contains(commit)) {
        let Some(parent) = project.repo.parent(commit)? else { continue };
        if !credentials::search_commit(project, &parent, commit)?.credentials.is_empty() {
            caught.push(commit.clone());
        }
    }
    for state in run.slices.iter().filter(|state| !state.is_done()) {
        let last = state.attempts.last().into_iter().flat_map(|last| [&last.work, last.candidate()]);
        let is_mended = |commit: &planproof_model::CommitId| {
            Ok::<_, planproof_project::Error>(
                project.repo.resolve(commit.as_str())?.is_some_and(|found| state.mends.last() == Some(&found.tree)),
            )
        };
        let mut is_needed = last.into_iter().any(|work| caught.contains(&work.commit));
        for commit in &caught {
            is_needed |= is_mended(commit)?;
        }
        if is_needed {
            let message = format!(
                "the last attempt at slice {} holds a credential, and a fleet would push it to origin",
                state.slice.id
            );
            return Err(planproof_project::Error::input(Code::Secret, message)
                .hint("finish that slice on this machine, or begin again with --restart"));
        }
    }
    Ok(caught)
}

fn setting(project: &Project, run: &Run, options: &StartOptions) -> Result<Setting> {
    let mut files = BTreeMap::from([(CONFIG_FILE.to_owned(), project.config.source.clone())]);
    for path in TEMPLATES
        .map(|(name, _)| format!("{PROMPTS_FOLDER}/{name}"))
        .into_iter()
        .filter(|path| project.root.join(path).exists())
    {
        let text = read_text(&project.root.join(&path), &path, 1 << 20, Code::Prompt)?;
        credentials::refuse_in(project, &path, &text)?;
        files.insert(path, text);
    }
    let plan = &run.config.plan;
    let lists = plan.slices.iter().map(|slice| &slice.files).chain([&plan.files]);
    files.extend(lists.flat_map(|listed| guidance(project, listed)).map(|one| (one.path, one.text)));
    Ok(Setting {
        files: files.into_iter().filter_map(|(path, text)| Some((project.dir.to_repo(&path)?, text))).collect(),
        choice: options.roles.choice.clone(),
        accepts_broken_checks: options.accept_broken_checks,
        author: preflight::identity(project)?,
    })
}
