//! Executes a workflow's activities on a worker. Every job is safe to repeat, and safe to finish late.

use std::collections::BTreeSet;
use std::path::Path;
use std::time::Duration;

use fs_err as fs;
use planproof_calls::Roles;
use planproof_calls::prompts::Prompts;
use planproof_git::{RefEdit, Repo};
use planproof_model::CommitId;
use planproof_model::paths::ProjectDir;
use planproof_model::run::{Action, Event, Input, InvalidTransition, Outcome, Run};
use planproof_model::text::one_line;
use planproof_project::project::ProcessRole;
use planproof_project::{Cancel, Code, Error, ErrorKind, Invocation, Observer, Project, Result};
use planproof_run::drivers::local::pause_for;
use planproof_run::notify;
use planproof_run::perform::{ActionContext, Performer, attempt_ref, tree_kind_for};
use planproof_run::views::report::{RunReport, Session};
use planproof_workspace::trees::{self, Lease, by_products_file};
use planproof_workspace::{expiry, preflight};
use tempfile::TempDir;

use super::journal::{JournalChain, JournalCommit, RETRY_HINT, RemoteJournal, SessionSettings};
use super::{ActivityInput, ActivityOutput, EarlierTries, Job, JournalHead, StopReason, VERSION, spending};

/// Errors that are specific to one machine, so that a retry on another worker may succeed.
const MACHINE_ERRORS: [Code; 12] = [
    Code::NoAgent,
    Code::NotLoggedIn,
    Code::NoSandbox,
    Code::Signing,
    Code::DiskFull,
    Code::Git,
    Code::GitLock,
    Code::Io,
    Code::Fetch,
    Code::Push,
    Code::Version,
    Code::OtherOrigin,
];

/// Executes activities in one clone of the repository.
pub struct Worker {
    repo: Repo,
    /// The worker's identity in Temporal, as `pid@host`.
    pub name: String,
}

/// The reason why an activity has no output.
pub enum ActivityFailure {
    Cancelled,
    /// Temporal should retry the activity, possibly on another worker.
    ///
    /// The text goes into the workflow's history, so it is one line and quotes no output.
    Retryable(String),
}

/// The state of one execution of an activity.
struct ActivityRunner<'a> {
    input: &'a ActivityInput,
    earlier: EarlierTries,
    remote_journal: RemoteJournal<'a>,
    observer: &'a dyn Observer,
    cancel: &'a Cancel,
}

/// The worker's clone, opened with the client's settings instead of its own.
struct SessionProject {
    project: Project,
    settings: SessionSettings,
    /// Holds the files of `settings`, which `project` reads. Dropping it deletes them.
    _settings_folder: TempDir,
}

impl Worker {
    /// Creates a worker in the project's clone. Recovers from an earlier crash, and deletes expired trees and logs.
    pub fn new(project: &Project) -> Result<Self> {
        preflight::git()?;
        trees::recover_all(project)?;
        expiry::expire(project)?;
        let host = rustix::system::uname().nodename().to_string_lossy().into_owned();
        Ok(Self { repo: project.repo.clone(), name: format!("{}@{host}", std::process::id()) })
    }

    /// Executes one activity.
    ///
    /// A machine-specific error is retryable unless the tries are exhausted. Any other error gives
    /// [`ActivityOutput::Stopped`].
    pub fn execute(
        &self,
        input: &ActivityInput,
        earlier: EarlierTries,
        observer: &dyn Observer,
        cancel: &Cancel,
    ) -> std::result::Result<ActivityOutput, ActivityFailure> {
        let remote_journal = RemoteJournal { repo: &self.repo, run: &input.run };
        let runner = ActivityRunner { input, earlier, remote_journal, observer, cancel };
        let error = match runner.run_job() {
            Ok(output) => return Ok(output),
            Err(_) if cancel.is_requested() => return Err(ActivityFailure::Cancelled),
            Err(error) => error,
        };
        observer.warn(&format!("{}; {}", error.message.lines().next().unwrap_or_default(), error.hint));
        let is_machine_error = MACHINE_ERRORS.contains(&error.code);
        if is_machine_error && !earlier.are_exhausted {
            return Err(ActivityFailure::Retryable(format!("worker {}: {}", self.name, error.code)));
        }
        let error = if is_machine_error { error.prefixed(&format!("worker {}", self.name)) } else { error };
        let inline_error = |error: &Error| StopReason::InlineError {
            message: one_line(&format!("{error}; {}", error.hint.trim_end_matches(RETRY_HINT)), 600),
        };
        // After these errors, a journal commit might not reach the client.
        let stop = if [Code::Fetch, Code::Push, Code::Version, Code::OtherOrigin].contains(&error.code) {
            inline_error(&error)
        } else {
            let is_fatal = error.kind != ErrorKind::Waiting;
            let commit = JournalCommit { error: Some(error.into()), ..JournalCommit::default() };
            match runner.remote_journal.offer(None, &commit) {
                Ok(head) => StopReason::Error { commit: head.commit, is_fatal },
                Err(error) => inline_error(&error),
            }
        };
        Ok(ActivityOutput::Stopped { stop })
    }
}

/// Converts the message of a [`StopReason::InlineError`] into an error.
pub fn worker_error(message: String) -> Error {
    Error::environment(Code::Worker, message).hint("fix that, then run the same command again")
}

impl ActivityRunner<'_> {
    fn run_job(&self) -> Result<ActivityOutput> {
        let ActivityInput { version, base, job, .. } = self.input;
        if version != VERSION && !matches!(job, Job::Finish { .. }) {
            return Err(Error::environment(
                Code::Version,
                format!("this worker is planproof {VERSION}, but the run's client was {version}"),
            )
            .hint("install the same version on the client and all workers"));
        }
        self.remote_journal.fetch()?;
        let chain = self.remote_journal.read(base)?;
        let run = chain.replay()?;
        match job {
            Job::Perform { action, may_wait } => self.perform(&chain, run, *action, *may_wait),
            Job::Rebase { offer } => self.rebase(run, offer),
            Job::Publish { answer } => {
                self.remote_journal.publish_if_needed(&chain, &run)?;
                self.remote_journal.push(&[format!(":{}", self.remote_journal.offer_ref(0, answer))])?;
                Ok(ActivityOutput::Nothing)
            }
            Job::Finish { stop } => self.finish(&chain, run, stop.as_ref()).map(|()| ActivityOutput::Nothing),
        }
    }

    /// Applies the input of an outdated offer to the current state of the run, and offers the result.
    fn rebase(&self, run: Run, offer: &CommitId) -> Result<ActivityOutput> {
        let chain = self.remote_journal.read(offer)?;
        let replaces = chain.offer_ref(&self.remote_journal);
        let Some(outdated) = chain.into_last() else { return Ok(ActivityOutput::Nothing) };
        match outdated.entries.first().map(|entry| entry.event.clone()) {
            Some(Event::Input(input)) => self.offer(run, input, JournalCommit { replaces, ..outdated }, None),
            _ => Ok(ActivityOutput::Nothing),
        }
    }

    /// Performs the open action `id` and offers its outcome. Reuses the offer of an earlier try, if there is one.
    fn perform(&self, chain: &JournalChain, run: Run, id: u32, may_wait: bool) -> Result<ActivityOutput> {
        let action = run.actions().iter().find(|action| action.id == id).ok_or(InvalidTransition::Action(id))?.clone();
        self.remote_journal.publish_if_needed(chain, &run)?;
        // A retry can reach the same worker while the first try is still running.
        let _lock = self.remote_journal.repo.lock(&format!(
            "action-{}",
            &planproof_project::digest([attempt_ref(&run.metadata.id, id).as_bytes()])[..4]
        ))?;
        if let Some(commit) = self.remote_journal.existing_offer(id)? {
            let [.., (base, _), (_, offered)] = &self.remote_journal.read(&commit)?.commits[..] else {
                return Err(InvalidTransition::Action(id).into());
            };
            let head = JournalHead { commit, open_actions: offered.open_actions.clone() };
            return Ok(ActivityOutput::Offered { base: base.clone(), head });
        }
        let mut session = self.open_project(chain, &run)?;
        // The workflow waits for usage limits, so that waiting does not occupy a worker's slot.
        let max_wait = std::mem::take(&mut session.project.config.limits.max_wait.0);
        let known_by_products = import_by_products(&session.project, chain)?;
        match self.run_action(&session.project, &session.settings, &run, &action) {
            Ok(outcome) => {
                let by_products = read_by_products(&session.project).difference(&known_by_products).cloned().collect();
                self.offer(
                    run,
                    Input::Finished { action: id, outcome },
                    JournalCommit { action: id, by_products, ..JournalCommit::default() },
                    Some(&session.project),
                )
            }
            Err(error) => {
                if may_wait
                    && error.code == Code::RateLimit
                    && let Some(until) = error.until
                {
                    let wait = Duration::try_from(until.duration_since(jiff::Timestamp::now())).unwrap_or_default();
                    if wait <= max_wait {
                        return Ok(ActivityOutput::RetryAfter { seconds: wait.as_secs() + 1 });
                    }
                }
                Err(error)
            }
        }
    }

    /// Checks that this machine can perform the action, and performs it in a leased work tree.
    ///
    /// If an agent's action fails, its unfinished edits are pushed, so that another worker can continue from them.
    fn run_action(&self, project: &Project, settings: &SessionSettings, run: &Run, action: &Action) -> Result<Outcome> {
        let roles = Roles::resolve(project, &settings.role_choice, &project.repo.top.join(&run.metadata.plan))?;
        let prompts = Prompts::load(project)?;
        preflight::check(project, preflight::Work::RunPrograms)?;
        if trees::lacks_sandbox(project) && run.config.approval != planproof_model::run::Approval::Granted {
            return Err(Error::environment(
                Code::NoSandbox,
                "this worker has no sandbox, and the plan is not approved",
            )
            .hint("approve the plan, or set sandbox.mode = \"off\" in planproof.toml"));
        }
        self.earlier.count_in_budgets(project, &roles, run, action)?;
        self.earlier.require_retry_left(self.input.max_retries.into())?;
        let agent = action.task.role().and_then(|role| roles.get(role));
        if let Some(agent) = agent {
            planproof_calls::roles::check_ready(project, agent, self.cancel)?;
            if project.has_daily_budget() {
                self.remote_journal.fetch_with_spending()?;
            }
        }
        let mut performer =
            Performer::new(&Invocation { project, observer: self.observer, cancel: self.cancel }, &roles, &prompts);
        performer.accepts_broken_checks = settings.accepts_broken_checks;
        let local_ref = attempt_ref(&run.metadata.id, action.id);
        let unfinished_ref = self.remote_journal.ref_name(&format!("left-{}", action.id));
        let lease = Lease::take(project, tree_kind_for(&action.task))?;
        if agent.is_some()
            && let Some(unfinished) = project.repo.resolve(&unfinished_ref)?
        {
            // The swap fails if this worker has edits of its own. Those win, since they match any reply it has saved.
            let edit = RefEdit::Swap { name: &local_ref, from: None, to: &unfinished.commit };
            let _ = project.repo.edit_refs(&[edit], "resume an unfinished attempt");
        }
        self.observer.activity(&planproof_run::perform::log_folder_name(action));
        let outcome = ActionContext {
            performer: &performer,
            project,
            observer: self.observer,
            lease: &lease,
            run,
            action,
            may_have_started: true,
        }
        .perform();
        drop(lease);
        if agent.is_some() {
            if let Err(error) = spending::publish(project) {
                self.observer.warn(&format!("other machines cannot count this call in the daily budget: {error}"));
            }
            if outcome.is_err() {
                trees::recover_all(project)?;
                if let Some(edits) = project.repo.resolve(&local_ref)? {
                    // Store the edits again: recovery at start-up may have saved them without withholding credentials.
                    let destination = trees::Destination {
                        reference: local_ref,
                        parent: action.parent.clone(),
                        message: "Unfinished attempt".to_owned(),
                    };
                    let stored = destination.store(project, edits.tree)?;
                    self.remote_journal.push(&[format!("+{}:{unfinished_ref}", stored.commit)])?;
                }
            }
        }
        outcome
    }

    /// Gives `input` to the run machine, and offers the resulting events with the other fields of `template`.
    ///
    /// An input that the machine no longer expects is dropped. With `notify`, new questions are sent to that project's channels.
    fn offer(
        &self,
        mut run: Run,
        input: Input,
        template: JournalCommit,
        notify: Option<&Project>,
    ) -> Result<ActivityOutput> {
        let Ok(events) = run.accept(input) else { return Ok(ActivityOutput::Nothing) };
        let JournalCommit { entries, open_actions, .. } = JournalCommit::from_events(events.clone(), &run);
        let base = &self.input.base;
        let head = self.remote_journal.offer(Some(base), &JournalCommit { entries, open_actions, ..template })?;
        if let Some(project) = notify {
            notify::questions_raised(
                &Invocation { project, observer: self.observer, cancel: self.cancel },
                &run,
                &events,
            );
        }
        Ok(ActivityOutput::Offered { base: base.clone(), head })
    }

    /// Publishes the session's last journal commit, and sends notifications.
    ///
    /// Does nothing if the published journal is already past the base commit.
    fn finish(&self, chain: &JournalChain, mut run: Run, stop: Option<&StopReason>) -> Result<()> {
        let base = &self.input.base;
        if let Some(head) = self.remote_journal.head()?
            && head != *base
            && self.remote_journal.repo.is_ancestor(base, &head)?
        {
            return Ok(());
        }
        let mut offers: Vec<_> = chain
            .offer_ref(&self.remote_journal)
            .into_iter()
            .chain(chain.last().and_then(|last| last.replaces.clone()))
            .collect();
        let fault = match stop {
            _ if run.actions().is_empty() => None,
            None => None,
            Some(StopReason::Cancelled) => Some(Error::interrupted()),
            Some(StopReason::InlineError { message }) => Some(worker_error(message.clone())),
            Some(StopReason::Error { commit, .. }) => {
                let error_chain = self.remote_journal.read(commit)?;
                offers.extend(error_chain.offer_ref(&self.remote_journal));
                error_chain.into_last().and_then(|last| last.error).map(Error::from)
            }
        };
        let events = match &fault {
            Some(error) => run.accept(Input::Paused { pause: pause_for(error) })?,
            None => Vec::new(),
        };
        let error = fault.clone().map(Into::into);
        let last = JournalCommit { is_last: true, error, ..JournalCommit::from_events(events, &run) };
        let last_id = self.remote_journal.write(Some(base), &last)?;
        self.remote_journal.publish(&last_id, &run, offers)?;
        // The worker sends the notifications, since the client may have exited.
        let session = self.open_project(chain, &run)?;
        let project = &session.project;
        let invocation = Invocation { project, observer: self.observer, cancel: &Cancel::default() };
        notify::run_stopped(&invocation, &RunReport::of_session(project, &Session { run, error: fault }));
        expiry::expire(project)
    }

    /// Opens this clone with the settings of the chain's latest session, which it writes to a temporary folder.
    fn open_project(&self, chain: &JournalChain, run: &Run) -> Result<SessionProject> {
        let settings = chain.commits.iter().rev().find_map(|(_, commit)| commit.settings.clone()).unwrap_or_default();
        let folder = planproof_project::home::private_temp_dir()?;
        for (path, text) in
            settings.files.iter().filter_map(|(path, text)| Some((ProjectDir::default().to_repo(path)?, text)))
        {
            let file = folder.path().join(path);
            fs::create_dir_all(file.parent().unwrap_or(Path::new("/")))?;
            fs::write(file, text)?;
        }
        let mut repo = self.remote_journal.repo.clone();
        repo.author = Some(settings.author.clone());
        let root: std::path::PathBuf = repo.top.join(run.metadata.project.as_str()).components().collect();
        let project = Project::at(repo, root.clone(), root, folder.path().canonicalize()?, true)?;
        Ok(SessionProject {
            project: Project { process_role: ProcessRole::Worker, ..project },
            settings,
            _settings_folder: folder,
        })
    }
}

/// Returns the paths that set-up and checks are known to create on this worker.
fn read_by_products(project: &Project) -> BTreeSet<String> {
    std::fs::read_to_string(by_products_file(project)).unwrap_or_default().lines().map(str::to_owned).collect()
}

/// Adds the by-products that the journal lists to this worker's list. Returns those of the journal.
fn import_by_products(project: &Project, chain: &JournalChain) -> Result<BTreeSet<String>> {
    let known: BTreeSet<_> = chain.commits.iter().flat_map(|(_, commit)| commit.by_products.clone()).collect();
    let own = read_by_products(project);
    if !known.is_subset(&own) {
        let _lock = project.repo.lock("by-products")?;
        fs::create_dir_all(project.home.trees())?;
        planproof_project::files::write_atomically(
            &by_products_file(project),
            known.union(&own).cloned().collect::<Vec<_>>().join("\n").as_bytes(),
        )?;
    }
    Ok(known)
}
