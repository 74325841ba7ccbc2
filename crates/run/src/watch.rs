//! `pr watch`: turns a pull request's failed checks and review comments into follow-ups, pushes them, and answers.
//!
//! It keeps no state of its own. The journal says which feedback has a follow-up, and the pull request says which has
//! an answer. So it can be stopped at any point, and nothing is handled or answered twice.

mod feedback;

use std::time::{Duration, Instant};

use planproof_model::run::{Run, SliceState, SliceStatus};
use planproof_model::text::{count, fenced, one_line};
use planproof_model::{CommitId, Finding, Reason};
use planproof_project::gh::{Gh, ListedPullRequest, PullRequestApi, PullRequestState};
use planproof_project::{Code, Error, ErrorKind, History, Invocation, Result};
use serde::Serialize;

use self::feedback::{Discussion, KEY_PREFIX};
use crate::additions::{self, FollowUp};
use crate::landing::pull_request;
use crate::lock::HeldRun;
use crate::views::report::{RunReport, Session};

/// After this many failed polls in a row, the watch ends.
const MAX_FAILURES: u32 = 5;

#[derive(Clone, Copy, Debug)]
pub struct Options<'a> {
    pub remote: &'a str,
    /// The most follow-ups that the run may get from its pull request, over all watches.
    pub limit: usize,
    /// The time between two polls. With `None`, only what is there now is handled.
    pub interval: Option<Duration>,
}

/// The result of a watch.
#[derive(Debug, Serialize)]
pub struct Watched {
    pub pull_request: String,
    pub state: PullRequestState,
    /// The follow-ups that this watch has answered.
    pub answered: Vec<Answered>,
    #[serde(flatten)]
    pub report: RunReport,
}

#[derive(Debug, Serialize)]
pub struct Answered {
    pub slice: String,
    pub title: String,
    /// `None` if the follow-up did not pass.
    pub commit: Option<CommitId>,
}

/// Adds a follow-up to the run and drives it. With `None`, it resumes the run's open one.
pub type Drive<'a> = dyn Fn(&Run, Option<FollowUp>) -> Result<Session> + 'a;

struct Watch<'a> {
    invocation: &'a Invocation<'a>,
    gh: Gh,
    options: Options<'a>,
    drive: &'a Drive<'a>,
    answered: Vec<Answered>,
}

/// The result of one poll of the pull request.
enum Step {
    Worked,
    Idle(ListedPullRequest),
    /// The pull request is merged, or the run needs a person, or has reached a limit.
    Ended(ListedPullRequest, Option<Error>),
}

pub fn watch(invocation: &Invocation<'_>, run: &Run, options: Options<'_>, drive: &Drive<'_>) -> Result<Watched> {
    let project = invocation.project;
    let mut watch = Watch { invocation, gh: Gh::find(project)?, options, drive, answered: Vec::new() };
    let reload = || History::with_id(project, &run.metadata.id).map(|history| history.run);
    let (mut failures, mut has_polled) = (0, false);
    let (found, error) = loop {
        let pause = match (watch.step(&reload()?), options.interval) {
            (Ok(Step::Worked), _) => Duration::ZERO,
            (Ok(Step::Ended(found, error)), _) => break (found, error),
            (Ok(Step::Idle(found)), None) => break (found, None),
            (Ok(Step::Idle(found)), Some(interval)) => {
                invocation.observer.activity(&format!("watching {}", found.url));
                interval
            }
            // A first failure is more likely a missing login than a lost network.
            (Err(error), Some(interval)) if error.code == Code::RateLimit || (error.code == Code::Gh && has_polled) => {
                failures += 1;
                if failures > MAX_FAILURES {
                    return Err(error);
                }
                let pause = interval.saturating_mul(1 << failures);
                invocation.observer.warn(&format!("{error}; trying again in {}s", pause.as_secs()));
                sleep(invocation, pause)?;
                continue;
            }
            (Err(error), _) => return Err(error),
        };
        (failures, has_polled) = (0, true);
        sleep(invocation, pause)?;
    };
    let report = RunReport::of_session(project, &Session { run: reload()?, error });
    Ok(Watched { pull_request: found.url, state: found.state, answered: watch.answered, report })
}

fn sleep(invocation: &Invocation<'_>, length: Duration) -> Result<()> {
    let started = Instant::now();
    while !invocation.cancel.is_requested() {
        if started.elapsed() >= length {
            return Ok(());
        }
        std::thread::sleep(Duration::from_millis(100));
    }
    Err(Error::interrupted())
}

/// Returns the keys of the pull request's comments or checks that the slice is for.
fn feedback_keys(state: &SliceState) -> &[String] {
    let keys = state.addition.as_ref().map_or(&[][..], |addition| &addition.feedback);
    if keys.iter().any(|key| key.starts_with(KEY_PREFIX)) { keys } else { &[] }
}

/// Returns whether the follow-up is blocked for good. One that an agent's crash blocked is retried by the next watch.
fn is_given_up(state: &SliceState) -> bool {
    let is_final = |finding: &Finding| finding.reason.is_about_work() || finding.reason == Reason::AgentBlocked;
    state.status() == SliceStatus::Blocked
        && state.attempts.last().is_some_and(|last| last.findings().iter().all(is_final))
}

impl Watch<'_> {
    fn step(&mut self, run: &Run) -> Result<Step> {
        let project = self.invocation.project;
        let found = self.find(run)?;
        if found.state == PullRequestState::Merged {
            return Ok(Step::Ended(found, None));
        }
        additions::require_finished(project, run)?;
        self.push(run, &found)?;
        let api = PullRequestApi::new(&self.gh, &found.url)?;
        let discussion = Discussion::read(&api)?;
        let is_unanswered = |state: &&SliceState| {
            state.is_done() && feedback_keys(state).iter().any(|key| !discussion.answered.contains(key))
        };
        for state in run.slices.iter().filter(is_unanswered) {
            if self.answered.iter().all(|answered| answered.slice != state.slice.id) {
                let thread = feedback_keys(state).first().and_then(|key| feedback::thread_of(key));
                api.comment(thread, &self.answer(state))?;
                let (slice, title) = (state.slice.id.clone(), state.slice.title.clone());
                self.answered.push(Answered { slice, title, commit: state.commit.clone() });
            }
        }
        match run.open_request() {
            // The user's own follow-up or sync is theirs to finish.
            Some(open) if feedback_keys(open).is_empty() => return Ok(Step::Ended(found, None)),
            Some(_) => return self.work(run, None, found),
            None => {}
        }
        let is_new = |key: &String| {
            !discussion.answered.contains(key) && run.slices.iter().all(|state| !feedback_keys(state).contains(key))
        };
        let follow_up = match discussion.next(&is_new) {
            None => feedback::for_failed_checks(&api, &run.tip.commit, &is_new)?,
            comment => comment,
        };
        let made = run.slices.iter().filter(|state| !feedback_keys(state).is_empty()).count();
        if follow_up.is_none() {
            Ok(Step::Idle(found))
        } else if made >= self.options.limit {
            let message =
                format!("the pull request has more feedback, and has had its limit of {}", count(made, "follow-up"));
            let error =
                Error::new(ErrorKind::Waiting, Code::Budget, message).hint("look at it yourself, or raise --limit");
            Ok(Step::Ended(found, Some(error)))
        } else {
            self.work(run, follow_up, found)
        }
    }

    /// Finds the run's pull request. Fails if there is none, or if it was closed without a merge.
    fn find(&self, run: &Run) -> Result<ListedPullRequest> {
        let branch = &run.metadata.branch;
        let repository = pull_request::hosted_repository(self.invocation.project, self.options.remote)?;
        let open_it = format!("`planproof land {} --pr` opens one", run.metadata.id);
        match self.gh.latest_pull_request(repository.as_deref(), branch)? {
            None => Err(Error::input(Code::RunState, format!("{branch} has no pull request")).hint(open_it)),
            Some(found) if found.state == PullRequestState::Closed => {
                Err(Error::input(Code::RunState, format!("{} is closed", found.url))
                    .hint(format!("reopen it; or {open_it}")))
            }
            Some(found) => Ok(found),
        }
    }

    /// Pushes the run's commits that the pull request lacks. Fails if it has any that the run lacks.
    fn push(&self, run: &Run, found: &ListedPullRequest) -> Result<()> {
        let (repo, tip, branch) = (&self.invocation.project.repo, &run.tip.commit, &run.metadata.branch);
        let head = CommitId::new(&found.head_ref_oid);
        if head == *tip {
            return Ok(());
        }
        if !repo.has_commit(&head)? || !repo.is_ancestor(&head, tip)? {
            return Err(Error::environment(
                Code::BranchMoved,
                format!("{} has commits that the run did not make", found.url),
            )
            .hint(format!(
                "planproof never force-pushes; check out {branch} with those commits, and go on with `planproof do`"
            )));
        }
        pull_request::push(self.invocation, run, self.options.remote, &[(tip, branch)])
    }

    /// Drives one follow-up. One that is blocked is dropped, so that the next poll answers it and goes on.
    fn work(&self, run: &Run, follow_up: Option<FollowUp>, found: ListedPullRequest) -> Result<Step> {
        let project = self.invocation.project;
        let session = (self.drive)(run, follow_up)?;
        match RunReport::of_session(project, &session).exit_cause(None) {
            None => {}
            Some(ErrorKind::NotProven) if session.run.open_request().is_some_and(is_given_up) => {
                additions::drop_open_request(project, &mut HeldRun::take(project, run)?)?;
            }
            Some(_) => return Ok(Step::Ended(found, session.error)),
        }
        Ok(Step::Worked)
    }

    fn answer(&self, state: &SliceState) -> String {
        let quoted = |lines: Vec<String>| {
            if lines.is_empty() { String::new() } else { fenced(&lines.join("\n"), "text") + "\n" }
        };
        let subject = if feedback_keys(state).iter().any(|key| feedback::thread_of(key).is_some()) {
            String::new()
        } else {
            format!("{}: ", planproof_model::text::code_span(&state.slice.title))
        };
        let text = if let Some(commit) = &state.commit {
            let notes = quoted(state.agent_notes());
            let lead = if notes.is_empty() { "" } else { " The agent notes:\n" };
            format!("{subject}planproof has committed a change for this in {commit}.{lead}\n{notes}")
        } else {
            let reasons = state.open_findings().into_iter().map(|finding| one_line(&finding.summary, 1000));
            format!("{subject}planproof has made no change for this.\n\n{}", quoted(reasons.collect()))
        };
        let marker = feedback::marker(feedback_keys(state));
        format!("{}\n{marker}", pull_request::publishable(self.invocation.project, &text))
    }
}
