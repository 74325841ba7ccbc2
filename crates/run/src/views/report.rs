//! The state of a run, as `run` and `status` report it.

use planproof_model::dispute::Ruling;
use planproof_model::run::{
    Amendment, Attempt, Ending, IndependentStatus, Pause, Run, RunStatus, SliceState, SliceStatus, TesterCall,
    WaitCause,
};
use planproof_model::strength::Strength;
use planproof_model::text::one_line;
use planproof_model::verdict::Proof;
use planproof_model::{Call, CommitId, Confirmation, Finding, Reason, SliceKind, Waiver};
use planproof_project::{Error, ErrorKind, Project, shell_quote};
use serde::Serialize;

use crate::commits::receipt::INTERACTIVE_AUDIT_CAVEAT;
use crate::lock::PlanLock;
use crate::marker::resume_command;
use crate::views::activity;

#[derive(Clone, Debug, Serialize)]
pub struct RunReport {
    pub run: String,
    /// The plan's path, as the user would type it.
    pub plan: String,
    pub title: String,
    pub status: RunStatus,
    pub branch: String,
    pub base: CommitId,
    /// The last commit of its branch.
    pub tip: CommitId,
    pub slices: Vec<SliceReport>,
    /// The proof strength of the slices that passed.
    pub strength: Option<Strength>,
    /// The plan-level criteria of a completed run in which no slice was left to prove them.
    pub unproven: Vec<String>,
    /// What was changed in the plan, or removed from it, after the run began.
    pub plan_edits: Vec<planproof_model::run::PlanEdit>,
    pub waiting: Option<Waiting>,
    pub ending: Option<Ending>,
    pub cost: Cost,
    pub next: Vec<NextStep>,
    /// The current activity of the run's agents and checks.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub activity: Vec<String>,
    /// The error that stopped this session, if any.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<Error>,
}

#[derive(Clone, Debug, Serialize)]
pub struct SliceReport {
    pub id: String,
    pub title: String,
    pub kind: SliceKind,
    /// The slices that were joined into it.
    pub parts: Vec<String>,
    pub status: SliceStatus,
    pub commit: Option<CommitId>,
    pub grade: Option<u32>,
    pub proof: Option<Proof>,
    /// The slice passed without changing any file.
    pub unchanged: bool,
    pub reasons: Vec<Reason>,
    pub attempts: usize,
    /// The open findings of a blocked slice.
    pub findings: Vec<Finding>,
    /// The reasons why a waiting slice needs a person.
    pub held_by: Vec<String>,
    /// The slice is built on this one, and reaches the branch only after it.
    pub behind: Option<String>,
    pub settled_disputes: Vec<SettledDispute>,
    /// What its builders and fixers had to say. These are claims.
    pub agent_notes: Vec<String>,
    pub amendments: Vec<Amendment>,
    pub waivers: Vec<Waiver>,
    pub confirmation: Option<Confirmation>,
    /// The slice's optional tasks that were not requested.
    pub left_out: Vec<String>,
    /// New tests that are expected to fail until the plan's last slice.
    pub failing_tests: Vec<String>,
    /// New tests that pass without the change.
    pub idle_tests: Vec<String>,
    pub mutants: planproof_model::mutation::Mutants,
    /// Each accepted change to an existing test.
    pub test_changes: Vec<planproof_model::mutation::TestChange>,
    pub independent_tests: IndependentStatus,
    /// What the gates could not examine.
    pub notes: Vec<String>,
}

/// A finding that was accepted because the plan orders what it objects to.
#[derive(Clone, Debug, Serialize)]
pub struct SettledDispute {
    pub finding: String,
    pub summary: String,
    pub quote: String,
}

/// Why a run is waiting, and the command that continues it.
#[derive(Clone, Debug, Serialize)]
pub struct Waiting {
    #[serde(rename = "for")]
    pub cause: WaitCause,
    pub until: Option<jiff::Timestamp>,
    pub command: String,
    pub message: String,
}

#[derive(Clone, Copy, Debug, Serialize)]
pub struct Cost {
    pub calls: usize,
    pub input_tokens: u64,
    pub output_tokens: u64,
    /// The total of the calls that reported a price, or `None` if none did.
    pub usd: Option<f64>,
    pub unpriced_calls: u64,
}

/// A command to suggest to the user.
#[derive(Clone, Debug, Serialize)]
pub struct NextStep {
    pub command: String,
    pub purpose: &'static str,
}

impl Cost {
    pub fn of(run: &Run) -> Self {
        let usage = run.usage;
        let calls = run.slices.iter().flat_map(SliceState::calls).count();
        Self {
            calls,
            input_tokens: usage.input_tokens,
            output_tokens: usage.output_tokens,
            usd: usage.usd(),
            unpriced_calls: usage.unpriced_calls,
        }
    }
}

impl RunReport {
    pub fn new(project: &Project, run: &Run) -> Self {
        let plan = project.shown(&run.metadata.plan);

        let command = |verb: &str| match verb {
            "run" => resume_command(project, run),
            // The plan's path selects its newest run, and an ended run may be followed by another.
            _ if run.ending.is_some() => format!("planproof {verb} {}", run.metadata.id),
            _ => format!("planproof {verb} {}", shell_quote(&plan)),
        };
        let is_driven = run.status() == RunStatus::Running && PlanLock::is_held(project, run);
        let status = match run.status() {
            RunStatus::Running if !is_driven => RunStatus::Waiting,
            status => status,
        };
        let waiting = if status == RunStatus::Waiting { Some(waiting(run, &command)) } else { None };
        let unproven = if status == RunStatus::Completed && !run.passed().iter().any(|state| state.slice.closes) {
            run.config.plan.criteria.iter().map(|criterion| criterion.text.clone()).collect()
        } else {
            Vec::new()
        };
        Self {
            run: run.metadata.id.clone(),
            title: run.config.plan.title.clone(),
            branch: run.metadata.branch.clone(),
            base: run.base().commit.clone(),
            tip: run.tip.commit.clone(),
            slices: run.slices.iter().map(|state| SliceReport::new(run, state, is_driven)).collect(),
            next: next_steps(run, status, waiting.as_ref(), &command),
            strength: run.strength(),
            plan_edits: run.plan_edits(),
            unproven,
            ending: run.ending.clone(),
            cost: Cost::of(run),
            activity: activity::of(project, run)
                .into_iter()
                .flatten()
                .filter(|(id, _)| run.actions().iter().any(|open| open.id == *id))
                .map(|(_, text)| text)
                .collect(),
            error: None,
            status,
            waiting,
            plan,
        }
    }

    pub fn of_session(project: &Project, session: &Session) -> Self {
        Self { error: session.error.clone(), ..Self::new(project, &session.run) }
    }

    /// Returns why `run` exits with a non-zero code, or `None` on success. `goal` is the slice named by `--slice`.
    pub fn exit_cause(&self, goal: Option<&str>) -> Option<ErrorKind> {
        let is_done = |slice: &&SliceReport| matches!(slice.status, SliceStatus::Passed | SliceStatus::Skipped);
        let lacks_program =
            |slice: &SliceReport| slice.findings.last().is_some_and(|last| last.reason == Reason::CheckUnrunnable);
        if let Some(error) = &self.error {
            return Some(error.kind);
        }
        let mut done_ids = self.slices.iter().filter(is_done).flat_map(|slice| slice.parts.iter().chain([&slice.id]));
        if done_ids.any(|id| Some(id.as_str()) == goal) {
            return None;
        }
        match self.status {
            RunStatus::Completed => None,
            RunStatus::Blocked if self.slices.iter().any(lacks_program) => Some(ErrorKind::Environment),
            RunStatus::Blocked | RunStatus::Closed => Some(ErrorKind::NotProven),
            RunStatus::Running | RunStatus::Waiting => Some(ErrorKind::Waiting),
        }
    }
}

impl SliceReport {
    fn new(run: &Run, state: &SliceState, is_driven: bool) -> Self {
        let status = match state.status() {
            SliceStatus::Running if !is_driven || run.waits_behind(state).is_some() => SliceStatus::Waiting,
            status => status,
        };
        let proof = if status == SliceStatus::Passed { state.proof() } else { None };
        let remarks = run.facts(state).map(|facts| facts.remarks.clone()).unwrap_or_default();
        let disputes = state.attempts.last().into_iter().flat_map(Attempt::rulings).filter_map(|(disputed, ruling)| {
            let Ruling::Settled(quote) = ruling else { return None };
            Some(SettledDispute {
                finding: disputed.finding.name(),
                summary: disputed.finding.summary.clone(),
                quote: quote.to_owned(),
            })
        });
        let findings = if status == SliceStatus::Blocked { state.open_findings() } else { Vec::new() };
        let mut notes = remarks.notes;
        notes.extend(invalid_audit(state));
        notes.extend(state.why_no_independent_tests().map(|why| format!("there are no independent tests: {why}")));
        if state.was_audited_interactively() {
            notes.push(INTERACTIVE_AUDIT_CAVEAT.to_owned());
        }
        let is_interactive = |tester: &TesterCall| tester.call.agent == Call::INTERACTIVE_AGENT;
        if state.tester.as_deref().is_some_and(is_interactive) {
            notes.push("the independent tests came through `submit`, so the tester may have seen the code".to_owned());
        }
        Self {
            id: state.slice.id.clone(),
            title: state.slice.title.clone(),
            parts: state.slice.parts.clone(),
            status,
            kind: state.slice.purpose,
            independent_tests: state.independent_status(),
            commit: if state.has_own_commit() { state.commit.clone() } else { None },
            grade: state.grade(),
            proof,
            unchanged: proof.is_some()
                && state.merge().is_none()
                && run.facts(state).is_some_and(|facts| facts.changes.is_empty()),
            reasons: state.reasons(),
            attempts: state.attempts.len(),
            findings: findings.into_iter().cloned().collect(),
            held_by: match state.question() {
                Some(question) if run.ending.is_none() => question.reasons,
                _ => Vec::new(),
            },
            behind: run.waits_behind(state).map(str::to_owned),
            settled_disputes: disputes.collect(),
            agent_notes: state.agent_notes(),
            amendments: state.amendments.clone(),
            waivers: state.waivers.clone(),
            confirmation: state.confirmation.clone(),
            left_out: if state.slice.done { Vec::new() } else { state.slice.left_out.clone() },
            failing_tests: remarks.added_to_fail,
            idle_tests: remarks.idle_tests,
            mutants: remarks.mutants,
            test_changes: remarks.test_changes,
            notes,
        }
    }
}

/// Returns a note on why the audit is being repeated, if the last one was invalid.
fn invalid_audit(state: &SliceState) -> Option<String> {
    let problems = state.attempts.last().filter(|last| last.verdict.is_none())?.audits.last()?.result.as_ref().err()?;
    Some(format!("the last audit was invalid: {}", one_line(&problems.join("; "), 400)))
}

fn waiting(run: &Run, command: &dyn Fn(&str) -> String) -> Waiting {
    let (cause, message) = run.wait_cause();
    let verb = match cause {
        WaitCause::Approval => "approve",
        WaitCause::Confirmation => "confirm",
        WaitCause::Agent => "next",
        WaitCause::RateLimit | WaitCause::Budget | WaitCause::Environment | WaitCause::Resume => "run",
    };
    let slice_flag = match &run.questions()[..] {
        [first, _, ..] if run.config.approval.allows_work() && ["approve", "confirm"].contains(&verb) => {
            format!(" --slice {}", shell_quote(&first.slice))
        }
        _ => String::new(),
    };
    let until = match run.pause {
        Some(Pause::RateLimit { until, .. } | Pause::Budget { until, .. }) if verb == "run" => until,
        _ => None,
    };
    Waiting {
        cause,
        until: until.and_then(|seconds| jiff::Timestamp::from_second(seconds).ok()),
        command: command(verb) + &slice_flag,
        message: message.to_owned(),
    }
}

fn next_steps(
    run: &Run,
    status: RunStatus,
    waiting: Option<&Waiting>,
    command: &dyn Fn(&str) -> String,
) -> Vec<NextStep> {
    let step = |verb: &str, flags: &str, purpose| NextStep { command: command(verb) + flags, purpose };
    let is_resumable = waiting.is_some_and(|waiting| waiting.cause == WaitCause::Resume);
    // A single question gets more specific steps below, unless the run only needs to be resumed.
    let needs_review = if is_resumable { !run.questions().is_empty() } else { run.questions().len() > 1 };
    match (status, &run.ending) {
        (_, Some(Ending::Landed { .. })) => {
            vec![step("rollback", "", "revert it"), step("clean", "", "free its disk space")]
        }
        (_, Some(_)) | (RunStatus::Closed, _) => Vec::new(),
        (RunStatus::Completed, _) if run.passed().is_empty() => Vec::new(),
        (RunStatus::Completed, _) => {
            vec![
                step("summary", "", "read the evidence"),
                step("land", "", "merge the branch"),
                step("followup", " --text TEXT", "ask for one more change"),
            ]
        }
        (RunStatus::Running, _) if !run.questions().is_empty() => {
            vec![step("review", "", "answer its questions"), step("stop", "", "stop it, to resume later")]
        }
        (RunStatus::Waiting, _) if run.config.approval.allows_work() && needs_review => {
            vec![step("review", "", "answer its questions"), step("run", "", "go on afterwards")]
        }
        (RunStatus::Running, _) => {
            vec![step("log", "", "see what has happened"), step("stop", "", "stop it, to resume later")]
        }
        (RunStatus::Blocked, _) if run.open_request().is_some() => vec![
            step("diff", " --attempt", "see the attempt"),
            step("run", " --hint TEXT", "try again with advice"),
            step("mend", "", "fix the attempt by hand"),
            step("land", "", "merge the branch without it"),
        ],
        (RunStatus::Blocked, _) => vec![
            step("diff", " --attempt", "see the attempt"),
            step("run", " --hint TEXT", "try again with advice"),
            step("mend", "", "fix the attempt by hand"),
            step("waive", &format!(" {} --reason TEXT", finding_to_waive(run)), "accept a named finding"),
            step("run", "", "try again after editing the plan"),
        ],
        (RunStatus::Waiting, _) if waiting.is_some_and(|waiting| waiting.cause == WaitCause::Confirmation) => vec![
            step("mend", "", "get a tree with the work, to try it"),
            step("confirm", "", "say that the steps are done"),
            step("reject", " --reason TEXT", "send it back to the fixer"),
        ],
        (RunStatus::Waiting, _) if waiting.is_some_and(|waiting| waiting.cause == WaitCause::Agent) => {
            vec![step("next", "", "get the next step")]
        }
        (RunStatus::Waiting, _) if waiting.is_some_and(|waiting| waiting.cause != WaitCause::Approval) => {
            vec![step("run", "", "resume")]
        }
        (RunStatus::Waiting, _)
            if run.config.approval.allows_work()
                && run.slices.iter().any(|state| state.status() == SliceStatus::Blocked) =>
        {
            vec![
                step("review", "", "answer its question"),
                step("run", " --hint TEXT", "try the blocked slice again with advice"),
                step("mend", "", "fix the blocked slice by hand"),
            ]
        }
        (RunStatus::Waiting, _) if run.config.approval.allows_work() => vec![
            step("diff", " --attempt", "see the change"),
            step("approve", "", "allow it"),
            step("reject", " --reason TEXT", "send it back to the fixer"),
        ],
        (RunStatus::Waiting, _) => {
            vec![step("approve", "", "approve it"), step("run", " --yes", "approve it and run it")]
        }
    }
}

/// Returns the name of the first finding that can be waived, or a placeholder if there is none.
fn finding_to_waive(run: &Run) -> String {
    let blocked = run.slices.iter().filter(|state| state.status() == SliceStatus::Blocked);
    let finding = blocked.flat_map(SliceState::open_findings).find(|finding| finding.can_be_waived());
    finding.map_or_else(|| "FINDING".to_owned(), |finding| shell_quote(&finding.name()))
}

/// The state of a run when its driver returned.
#[derive(Debug)]
pub struct Session {
    pub run: Run,
    /// The error that stopped the driver, if any.
    pub error: Option<Error>,
}
