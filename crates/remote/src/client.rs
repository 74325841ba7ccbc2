//! The driver for a fleet. It opens a session, hands it to a workflow and watches it. It performs no actions itself.

mod watch;

use std::collections::BTreeMap;

use std::time::{Duration, Instant};

use planproof_calls::prompts::{Prompts, TEMPLATES, shared_guidance};
use planproof_model::CommitId;
use planproof_model::files::{CONFIG_FILE, PROMPTS_FOLDER};
use planproof_model::run::Run;
use planproof_plan::PlanFile;
use planproof_plan::proposal::Proposal;
use planproof_project::files::read_text;
use planproof_project::{Code, Error, History, Invocation, Project, Result, credentials, digest};
use planproof_run::drivers::local::opening::{self, Opening};
use planproof_run::drivers::local::{LocalDriver, abandon};
use planproof_run::drivers::plan_watch::{self, PlanWatch};
use planproof_run::drivers::{Driver, StartOptions};
use planproof_run::follow;
use planproof_run::lock::PlanLock;
use planproof_run::marker::{self, FleetQueue, Marker};
use planproof_run::views::report::Session;
use planproof_workspace::preflight;

use super::journal::{JournalCommit, RemoteJournal, SessionSettings};
use super::{Temporal, VERSION, WorkflowInput, connect, mirror, spending};

/// How long `stop` waits for workers to end their agents before it terminates the workflow.
const STOP_TIMEOUT: Duration = Duration::from_secs(30);
const POLL_INTERVAL: Duration = Duration::from_millis(400);

/// The [`Driver`] that runs a plan on the fleet at `place`.
pub struct Fleet<'a> {
    local: LocalDriver<'a>,
    place: FleetQueue,
}

/// Returns the driver for the fleet at `place`, or the local driver if `place` is `None`.
pub fn driver_for<'a>(invocation: &Invocation<'a>, place: Option<FleetQueue>) -> Box<dyn Driver + 'a> {
    let local = LocalDriver(*invocation);
    match place {
        Some(place) => Box::new(Fleet { local, place }),
        None => Box::new(local),
    }
}

/// Stops the run, whether it is driven locally or by a fleet. Returns `false` if it was not running.
pub fn stop(invocation: &Invocation<'_>, run: &Run) -> Result<bool> {
    let marker = mirror::refresh_marker(invocation.project, &run.metadata.plan)
        .filter(|marker| marker.is_driven && marker.run == run.metadata.id);
    driver_for(invocation, marker.map(|marker| marker.place)).stop(run)
}

impl Fleet<'_> {
    /// Hands the run to the fleet, or finds it there, and watches it until it stops.
    fn run_session(
        &self,
        plan: &PlanFile,
        proposal: &Proposal,
        options: &StartOptions,
        plan_watch: &PlanWatch<'_>,
    ) -> Result<Session> {
        let project = self.local.project;
        let temporal = connect(&self.place)?;
        let prompts = Prompts::load(project)?;

        loop {
            // A second client in the same clone waits here, and then watches the first client's run.
            let opening_lock = project.repo.lock(&format!("open-{}", &digest([plan.path.as_bytes()])[..16]))?;
            if let Some(marker) = self.sync_latest_run(&*temporal, &plan.path)?.filter(|marker| marker.is_driven) {
                drop(opening_lock);
                // Another clone or work tree may have a different plan at the same path.
                let is_unrelated = |known: History| known.run.ending.is_some() || !known.run.shares_a_slice(&plan.plan);
                if History::with_id(project, &marker.run).is_ok_and(is_unrelated)
                    || options.restart
                    || options.add.is_some()
                    || options.retry
                    || options.hint.is_some()
                {
                    return Err(marker::held_by_fleet_error(project, &marker));
                }
                let known_entries = project.journal.entries(&marker.run)?.len();
                self.local.observer.warn(&format!(
                    "run {} is under way, with the plan and settings that it started with; `planproof stop` ends it",
                    marker.run
                ));
                return self.watch(&*temporal, marker, known_entries);
            }
            let lock = PlanLock::take(project, &plan.path, "")?;
            let opening = opening::open(&self.local, plan, proposal, options, &prompts)?;
            if opening.run.actions().is_empty() {
                drop(lock);
                return self.local.run_session(plan, proposal, options, plan_watch);
            }
            let known_entries = project.journal.entries(&opening.run.metadata.id)?.len();
            // If another client started a workflow first, the next iteration watches that run.
            if let Some(marker) = self.hand_over(&*temporal, opening, options)? {
                drop((lock, opening_lock));
                return self.watch(&*temporal, marker, known_entries);
            }
        }
    }
}

impl Driver for Fleet<'_> {
    fn start(&self, plan: &PlanFile, proposal: &Proposal, options: &StartOptions) -> Result<Session> {
        // Workers cannot see the checkout, so an edit takes effect when the fleet's session ends.
        plan_watch::run_sessions(&self.local, plan, proposal, options, |plan, proposal, options, watch| {
            self.run_session(plan, proposal, options, watch)
        })
    }

    fn stop(&self, run: &Run) -> Result<bool> {
        let plan = &run.metadata.plan;
        let started = Instant::now();
        let temporal = connect(&self.place).map_err(|error| {
            let hint = format!(
                "{}; if that server no longer exists, delete {}",
                error.hint,
                marker::file(self.local.project, plan).display()
            );
            error.hint(hint)
        })?;
        let id = self.place.workflow_id(plan);
        let is_running = || -> Result<bool> {
            Ok(temporal.describe(&id)?.is_some_and(|status| status.is_running && status.run == run.metadata.id))
        };
        let was_running = is_running()?;
        if was_running {
            temporal.cancel(&id)?;
            while is_running()? {
                if started.elapsed() > STOP_TIMEOUT || !temporal.has_workers()? {
                    temporal.terminate(&id)?;
                }
                std::thread::sleep(POLL_INTERVAL);
            }
        }
        self.sync_latest_run(&*temporal, plan)?;
        Ok(was_running)
    }
}

impl Fleet<'_> {
    /// Copies the plan's latest run on this fleet into the local journal, whichever clone started it.
    ///
    /// Returns the run's marker. Temporal, not the journal, decides whether the run counts as being driven.
    fn sync_latest_run(&self, temporal: &dyn Temporal, plan: &str) -> Result<Option<Marker>> {
        let project = self.local.project;
        let status = temporal.describe(&self.place.workflow_id(plan))?;
        let saved = Marker::of(project, plan);
        if saved.as_ref().is_some_and(|saved| saved.place.queue != self.place.queue) {
            mirror::refresh_marker(project, plan);
            marker::refuse_if_driven(project, plan)?;
        }
        let (run, is_driven) = match (status, saved) {
            (Some(status), _) => (status.run, status.is_running),
            (None, Some(saved)) => (saved.run, false),
            (None, None) => return Ok(None),
        };
        let has_ended = History::with_id(project, &run).is_ok_and(|known| known.run.ending.is_some());
        let mut marker = Marker { plan: plan.to_owned(), run, place: self.place.clone(), is_driven, page: None };
        if is_driven || !has_ended {
            mirror::pull(project, self.local.observer, &mut marker)?;
        }
        marker.is_driven = is_driven;
        marker.save(project)?;
        Ok(Some(marker))
    }

    /// Pushes the session's first journal commit and starts the workflow.
    ///
    /// Returns `None` if the plan already has a running workflow.
    fn hand_over(&self, temporal: &dyn Temporal, opening: Opening, options: &StartOptions) -> Result<Option<Marker>> {
        let project = self.local.project;
        let Opening { run, events, abandoned, .. } = opening;
        follow::require_buildable_ticket(project, &run)?;
        options.roles.require_countable(project)?;
        let remote_journal = RemoteJournal { repo: &project.repo, run: &run.metadata.id };
        remote_journal.fetch()?;
        let parent = remote_journal.head()?;
        let published_entries = match &parent {
            Some(parent) => remote_journal.read(parent)?.entries().count(),
            None => 0,
        };
        let settings = Some(session_settings(project, &run, options)?);
        let mut first = JournalCommit { settings, ..JournalCommit::from_events(events, &run) };
        // Include entries that exist only locally, such as a person's answers since the last session.
        first.entries.splice(..0, project.journal.entries(&run.metadata.id)?.into_iter().skip(published_entries));
        first.withheld_commits = commits_with_credentials(project, &run, &first)?;
        let head = remote_journal.offer(parent.as_ref(), &first)?;
        if project.has_daily_budget() {
            spending::publish(project)?;
        }
        let heartbeat_millis = project.config.fleet.heartbeat_timeout.0.as_millis().try_into().unwrap_or(u64::MAX);
        let id = self.place.workflow_id(&run.metadata.plan);
        let chain = remote_journal.read(&head.commit)?;
        let max_retries = project.config.fleet.max_retries;
        let input = WorkflowInput {
            version: VERSION.to_owned(),
            run: run.metadata.id.clone(),
            head,
            heartbeat_millis,
            max_retries,
        };
        if !temporal.start(&id, input)? {
            let delete_offer = chain.offer_ref(&remote_journal).map(|name| format!(":{name}"));
            remote_journal.push(delete_offer.as_slice())?;
            return Ok(None);
        }
        remote_journal.publish_if_needed(&chain, &run).inspect_err(|_| drop(temporal.terminate(&id)))?;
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

/// Returns the attempts from earlier local sessions that contain a credential, and so must not be pushed.
///
/// Fails if a worker would need one of them to continue the run.
fn commits_with_credentials(project: &Project, run: &Run, first: &JournalCommit) -> Result<Vec<CommitId>> {
    // Git's own merge holds only what its two sides do.
    let merges = run.slices.iter().filter_map(|state| Some(&state.merge()?.merged.commit));
    let proven: Vec<_> = run
        .slices
        .iter()
        .filter_map(|state| state.commit.as_ref())
        .chain(merges)
        .chain([&run.metadata.base.commit])
        .collect();
    let mut withheld = Vec::new();
    for commit in first.referenced_commits().filter(|commit| !proven.contains(commit)) {
        let Some(parent) = project.repo.parent(commit)? else { continue };
        if !credentials::search_commit(project, &parent, commit)?.credentials.is_empty() {
            withheld.push(commit.clone());
        }
    }
    for state in run.slices.iter().filter(|state| !state.is_done()) {
        let last = state.attempts.last().into_iter().flat_map(|last| [&last.work, last.candidate()]);
        let is_last_manual_fix = |commit: &CommitId| -> Result<bool> {
            Ok(project
                .repo
                .resolve(commit.as_str())?
                .is_some_and(|found| state.hand_edited_trees.last() == Some(&found.tree)))
        };
        let mut is_needed = last.into_iter().any(|work| withheld.contains(&work.commit));
        for commit in &withheld {
            is_needed |= is_last_manual_fix(commit)?;
        }
        if is_needed {
            let message = format!(
                "the last attempt at slice {} holds a credential, and a fleet would push it to origin",
                state.slice.id
            );
            return Err(Error::input(Code::Secret, message)
                .hint("finish that slice on this machine, or start over with --restart"));
        }
    }
    Ok(withheld)
}

/// Collects the settings that workers take from this client instead of from their own clones.
fn session_settings(project: &Project, run: &Run, options: &StartOptions) -> Result<SessionSettings> {
    let mut files = BTreeMap::from([(CONFIG_FILE.to_owned(), project.config.source.clone())]);
    for path in TEMPLATES
        .map(|(name, _)| format!("{PROMPTS_FOLDER}/{name}"))
        .into_iter()
        .filter(|path| project.root.join(path).exists())
    {
        let text = read_text(&project.root.join(&path), &path, 1 << 20, Code::Prompt)?;
        credentials::reject_new_credentials(project, &path, &text)?;
        files.insert(path, text);
    }
    let plan = &run.config.plan;
    let lists = plan.slices.iter().map(|slice| &slice.files).chain([&plan.files]);
    files.extend(lists.flat_map(|listed| shared_guidance(project, listed)).map(|file| (file.path, file.text)));
    for (path, text) in planproof_calls::roles::shared_agent_rules(project)? {
        credentials::reject_new_credentials(project, &path, &text)?;
        files.insert(path, text);
    }
    Ok(SessionSettings {
        files: files.into_iter().filter_map(|(path, text)| Some((project.dir.to_repo(&path)?, text))).collect(),
        role_choice: options.roles.choice.clone(),
        accepts_broken_checks: run.config.flags.accept_broken_checks,
        author: preflight::identity(project)?,
    })
}
