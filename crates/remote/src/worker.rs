//! What a worker does for a workflow. All of it is safe to repeat, and to do late.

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
use planproof_project::project::Part;
use planproof_project::{Cancel, Code, Error, ErrorKind, Invocation, Observer, Project, Result};
use planproof_run::drivers::local::pause_for;
use planproof_run::notify;
use planproof_run::perform::{Performer, Step, attempt_ref, tree_for};
use planproof_run::views::report::{RunReport, Session};
use planproof_workspace::trees::{self, Lease, by_products_file};
use planproof_workspace::{expiry, preflight};
use tempfile::TempDir;

use super::pages::{AGAIN, Chain, Page, RemoteJournal, Setting};
use super::{Answer, Ask, Head, Job, Stop, VERSION, spending};

/// Faults of one machine, which another may not have.
const OF_THE_MACHINE: [Code; 12] = [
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

pub struct Worker {
    repo: Repo,
    pub name: String,
}

/// Its text goes into the workflow's history, so it is one line in our own words.
pub enum Failure {
    Cancelled,
    /// For another try, perhaps on another worker.
    Passing(String),
}

/// One activity.
struct ActivityInput<'a> {
    ask: &'a Ask,
    remote_journal: RemoteJournal<'a>,
    observer: &'a dyn Observer,
    cancel: &'a Cancel,
}

impl Worker {
    /// In the project's clone. It clears up after whatever ran there before.
    pub fn new(project: &Project) -> Result<Self> {
        preflight::git()?;
        trees::recover_all(project)?;
        expiry::expire(project)?;
        let host = rustix::system::uname().nodename().to_string_lossy().into_owned();
        Ok(Self { repo: project.repo.clone(), name: format!("{}@{host}", std::process::id()) })
    }

    pub fn answer(
        &self,
        ask: &Ask,
        is_last_try: bool,
        observer: &dyn Observer,
        cancel: &Cancel,
    ) -> std::result::Result<Answer, Failure> {
        let visit =
            ActivityInput { ask, remote_journal: RemoteJournal { repo: &self.repo, run: &ask.run }, observer, cancel };
        let error = match visit.answer() {
            Ok(answer) => return Ok(answer),
            Err(_) if cancel.is_requested() => return Err(Failure::Cancelled),
            Err(error) => error,
        };
        observer.warn(&format!("{}; {}", error.message.lines().next().unwrap_or_default(), error.hint));
        let is_of_machine = OF_THE_MACHINE.contains(&error.code);
        if is_of_machine && !is_last_try {
            return Err(Failure::Passing(format!("worker {}: {}", self.name, error.code)));
        }
        let error = if is_of_machine { error.prefixed(&format!("worker {}", self.name)) } else { error };
        let in_one_line = |error: &Error| Stop::Unfit {
            why: one_line(&format!("{error}; {}", error.hint.trim_end_matches(AGAIN)), 600),
        };
        let stop = if [Code::Fetch, Code::Push, Code::Version, Code::OtherOrigin].contains(&error.code) {
            in_one_line(&error)
        } else {
            let is_grave = error.kind != ErrorKind::Waiting;
            let told = visit.remote_journal.offer(None, &Page { fault: Some(error.into()), ..Page::default() });
            told.map_or_else(|error| in_one_line(&error), |head| Stop::Fault { page: head.page, is_grave })
        };
        Ok(Answer::Stopped { stop })
    }
}

pub fn unfit(why: String) -> Error {
    Error::environment(Code::Worker, why).hint("fix that, then run the same command again")
}

impl ActivityInput<'_> {
    fn answer(&self) -> Result<Answer> {
        let Ask { version, on, job, .. } = self.ask;
        if version != VERSION && !matches!(job, Job::Finish { .. }) {
            return Err(Error::environment(
                Code::Version,
                format!("it is planproof {VERSION}, and the run's client was {version}"),
            )
            .hint("give the client and all workers the same version"));
        }
        self.remote_journal.fetch(false)?;
        let chain = self.remote_journal.read(on)?;
        let run = chain.run()?;
        match job {
            Job::Perform { action, may_wait } => self.perform(&chain, run, *action, *may_wait),
            Job::Rebase { page } => {
                let offered = self.remote_journal.read(page)?;
                let (replaces, Some((_, old))) =
                    (offered.offer(&self.remote_journal), offered.0.into_iter().next_back())
                else {
                    return Ok(Answer::Nothing);
                };
                match old.entries.first().map(|entry| entry.event.clone()) {
                    Some(Event::Input(input)) => self.offer(run, input, Page { replaces, ..old }),
                    _ => Ok(Answer::Nothing),
                }
            }
            Job::Finish { stop } => self.finish(&chain, run, stop.as_ref()).map(|()| Answer::Nothing),
        }
    }

    fn perform(&self, chain: &Chain, run: Run, id: u32, may_wait: bool) -> Result<Answer> {
        let action = run.actions().iter().find(|action| action.id == id).ok_or(InvalidTransition::Action(id))?.clone();
        self.remote_journal.publish_once(chain, &run)?;
        // A second try may come to the very worker that still has the first.
        let _turn = self.remote_journal.repo.lock(&format!(
            "action-{}",
            &planproof_project::digest([attempt_ref(&run.metadata.id, id).as_bytes()])[..4]
        ))?;
        if let Some(page) = self.remote_journal.earlier_offer(id)? {
            let [.., (on, _), (_, offered)] = &self.remote_journal.read(&page)?.0[..] else {
                return Err(InvalidTransition::Action(id).into());
            };
            return Ok(Answer::Offered { on: on.clone(), head: Head { page, open: offered.open.clone() } });
        }
        let (mut project, setting, _rules) = self.project(chain, &run)?;
        // Waiting is the workflow's, so that it takes no slot.
        let patience = std::mem::take(&mut project.config.limits.max_wait.0);
        let known = learn_by_products(&project, chain)?;
        match self.outcome(&project, &setting, &run, &action) {
            Ok(outcome) => {
                let by_products = by_products(&project).difference(&known).cloned().collect();
                self.offer(
                    run,
                    Input::Finished { action: id, outcome },
                    Page { action: id, by_products, ..Page::default() },
                )
            }
            Err(error) => {
                let left = error.until.filter(|_| may_wait && error.code == Code::RateLimit);
                let left = left
                    .map(|until| Duration::try_from(until.duration_since(jiff::Timestamp::now())).unwrap_or_default());
                left.filter(|left| *left <= patience)
                    .map(|left| Answer::Later { seconds: left.as_secs() + 1 })
                    .ok_or(error)
            }
        }
    }

    fn outcome(&self, project: &Project, setting: &Setting, run: &Run, action: &Action) -> Result<Outcome> {
        let (roles, prompts) = (
            Roles::resolve(project, &setting.choice, &project.repo.top.join(&run.metadata.plan))?,
            Prompts::load(project)?,
        );
        preflight::check(project, preflight::Work::RunPrograms)?;
        if trees::lacks_sandbox(project) && run.config.approval != planproof_model::run::Approval::Granted {
            return Err(Error::environment(Code::NoSandbox, "it has no sandbox, and nobody has approved this plan")
                .hint("approve the plan, or set sandbox.mode = \"off\" in planproof.toml"));
        }
        let agent = action.task.role().and_then(|role| roles.get(role));
        if let Some(agent) = agent {
            planproof_calls::roles::check_ready(project, agent, self.cancel)?;
            if project.has_daily_budget() {
                self.remote_journal.fetch(true)?;
            }
        }
        let mut with =
            Performer::new(&Invocation { project, observer: self.observer, cancel: self.cancel }, &roles, &prompts);
        with.accepts_broken_checks = setting.accepts_broken_checks;
        let (own, left) =
            (attempt_ref(&run.metadata.id, action.id), self.remote_journal.name(&format!("left-{}", action.id)));
        let lease = Lease::take(project, tree_for(&action.task))?;
        if let Some(left) = agent.map_or(Ok(None), |_| project.repo.resolve(&left))? {
            // What this worker has itself goes with the reply that it may have saved, and so wins.
            let _ = project
                .repo
                .edit_refs(&[RefEdit::Swap { name: &own, from: None, to: &left.commit }], "go on with an attempt");
        }
        self.observer.activity(&planproof_run::perform::name(action));
        let outcome =
            Step { with: &with, project, observer: self.observer, lease: &lease, run, action, may_be_begun: true }
                .perform();
        drop(lease);
        if agent.is_some() {
            if let Err(error) = spending::share(project) {
                self.observer.warn(&format!("other machines cannot count this call in the day's budget: {error}"));
            }
            if outcome.is_err() {
                trees::recover_all(project)?;
                if let Some(edits) = project.repo.resolve(&own)? {
                    // They may have been kept when the worker started, which withholds nothing.
                    let destination = trees::Destination {
                        reference: own,
                        parent: action.parent.clone(),
                        message: "Unfinished attempt".to_owned(),
                    };
                    self.remote_journal
                        .push(&[format!("+{}:{left}", destination.store(project, edits.tree)?.commit)])?;
                }
            }
        }
        outcome
    }

    /// Gives the input to the machine, and offers what follows. One that it no longer waits for is dropped.
    fn offer(&self, mut run: Run, input: Input, page: Page) -> Result<Answer> {
        let Ok(events) = run.accept(input) else { return Ok(Answer::Nothing) };
        let Page { entries, open, .. } = Page::of(events, &run);
        Ok(Answer::Offered {
            on: self.ask.on.clone(),
            head: self.remote_journal.offer(Some(&self.ask.on), &Page { entries, open, ..page })?,
        })
    }

    fn finish(&self, chain: &Chain, mut run: Run, stop: Option<&Stop>) -> Result<()> {
        let on = &self.ask.on;
        let is_past = |head: CommitId| Ok::<_, Error>(head != *on && self.remote_journal.repo.is_ancestor(on, &head)?);
        if self.remote_journal.head()?.map_or(Ok(false), is_past)? {
            return Ok(());
        }
        let mut offers: Vec<_> = chain
            .offer(&self.remote_journal)
            .into_iter()
            .chain(chain.last().and_then(|page| page.replaces.clone()))
            .collect();
        let fault = match stop.filter(|_| !run.actions().is_empty()) {
            None => None,
            Some(Stop::Cancelled) => Some(Error::interrupted()),
            Some(Stop::Unfit { why }) => Some(unfit(why.clone())),
            Some(Stop::Fault { page, .. }) => {
                let told = self.remote_journal.read(page)?;
                offers.extend(told.offer(&self.remote_journal));
                told.last().and_then(|page| page.fault.clone()).map(Error::from)
            }
        };
        let events =
            fault.as_ref().map_or(Ok(Vec::new()), |error| run.accept(Input::Paused { pause: pause_for(error) }))?;
        let last = self
            .remote_journal
            .write(Some(on), &Page { is_last: true, fault: fault.clone().map(Into::into), ..Page::of(events, &run) })?;
        self.remote_journal.publish(&last, &run, offers)?;
        // The client may have left, so this is the worker's to do.
        let (project, _, _rules) = self.project(chain, &run)?;
        let invocation = Invocation { project: &project, observer: self.observer, cancel: &Cancel::default() };
        notify::run_stopped(&invocation, &RunReport::of_session(&project, &Session { run, fault }));
        expiry::expire(&project)
    }

    /// This clone under the session's rules, which the folder holds.
    fn project(&self, chain: &Chain, run: &Run) -> Result<(Project, Setting, TempDir)> {
        let setting = chain.0.iter().rev().find_map(|(_, page)| page.setting.clone()).unwrap_or_default();
        let rules = planproof_project::home::private_folder()?;
        for (path, text) in
            setting.files.iter().filter_map(|(path, text)| Some((ProjectDir::default().to_repo(path)?, text)))
        {
            let file = rules.path().join(path);
            fs::create_dir_all(file.parent().unwrap_or(Path::new("/")))?;
            fs::write(file, text)?;
        }
        let mut repo = self.remote_journal.repo.clone();
        repo.author = Some(setting.author.clone());
        let root: std::path::PathBuf = repo.top.join(run.metadata.project.as_str()).components().collect();
        let project = Project::at(repo, root.clone(), root, rules.path().canonicalize()?, true)?;
        Ok((Project { part: Part::Worker, ..project }, setting, rules))
    }
}

fn by_products(project: &Project) -> BTreeSet<String> {
    std::fs::read_to_string(by_products_file(project)).unwrap_or_default().lines().map(str::to_owned).collect()
}

/// Adds the run's to this worker's own, and gives the run's.
fn learn_by_products(project: &Project, chain: &Chain) -> Result<BTreeSet<String>> {
    let (known, own) =
        (chain.0.iter().flat_map(|(_, page)| page.by_products.clone()).collect::<BTreeSet<_>>(), by_products(project));
    if !known.is_subset(&own) {
        let _turn = project.repo.lock("by-products")?;
        fs::create_dir_all(project.home.trees())?;
        planproof_project::files::write_whole(
            &by_products_file(project),
            known.union(&own).cloned().collect::<Vec<_>>().join("\n").as_bytes(),
        )?;
    }
    Ok(known)
}
