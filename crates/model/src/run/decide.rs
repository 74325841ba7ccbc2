//! The rules of a run: given its state, the one decision that is due.

use super::{Action, Amendment, Approval, Attempt, Decision, Run, SliceState, Task, Verdict};
use crate::approval::Trigger;
use crate::text::{one_line, some_of};
use crate::{CheckRun, Finding, Purpose, Reason, Reply, Role};

/// An invalid audit is asked for again, twice at most.
const AUDIT_TRIES: usize = 3;

/// What one slice needs next.
pub(super) enum Step {
    Open,
    Amend(Amendment),
    Perform(Task),
    KeepAudit,
    Judge(Verdict),
    Block,
}

impl Run {
    pub(super) fn decide(&self) -> Option<Decision> {
        if let Some(action) = self.pending.iter().find(|action| self.is_outdated(action)) {
            return Some(Decision::Withdrawn { action: action.id });
        }
        if !self.may_work() || self.pending.len() >= self.jobs() {
            return None;
        }
        let ready: Vec<_> = self.wanted_slices().into_iter().filter(|state| self.is_ready(state)).collect();
        let (state, step) = self.turns(&ready).find_map(|state| Some((state, self.next_step(state)?)))?;
        let slice = state.slice.id.clone();
        let issue = |task: Task| {
            // An agent goes on with an attempt where that was made, though another slice may have joined since.
            let goes_on = matches!(task, Task::Audit { .. } | Task::Build { from: Some(_), .. });
            let parent = state.attempts.last().filter(|_| goes_on).map_or(&self.tip.commit, |attempt| &attempt.parent);
            Decision::Issued { action: Action { id: self.issued.saturating_add(1), parent: parent.clone(), task } }
        };
        Some(match step {
            Step::Open | Step::Perform(_) if !self.has_baseline() => {
                let is_settling = |action: &Action| matches!(action.task, Task::Prepare | Task::Commit { .. });
                return (!self.pending.iter().any(is_settling)).then(|| issue(Task::Prepare));
            }
            Step::Open => Decision::Opened { closes: self.is_closed_by(&slice), slice },
            Step::Perform(task) => issue(task),
            Step::KeepAudit => Decision::AuditKept { slice },
            Step::Judge(verdict) => Decision::Judged { slice, verdict },
            Step::Amend(amendment) => Decision::Amended { slice, amendment },
            Step::Block => Decision::Blocked { slice },
        })
    }

    /// An edit, or a new tip, voids what was being measured. An agent's call goes on, since it has left files that are worth keeping.
    fn is_outdated(&self, action: &Action) -> bool {
        let Some(id) = action.task.slice() else { return false };
        match (self.slice(id), &action.task) {
            (Some(state), Task::Build { .. }) => state.is_done() || state.opened_at.is_none(),
            (_, Task::Commit { .. }) => false,
            (Some(_), Task::Probe { .. } | Task::Adopt { .. } | Task::Inspect { .. })
                if action.parent != self.tip.commit =>
            {
                true
            }
            (Some(state), _) => state.opened_at != Some(self.revision),
            (None, _) => true,
        }
    }

    fn has_baseline(&self) -> bool {
        self.prepared && self.config.checks.iter().all(|check| CheckRun::find(&self.tip_checks, check).is_some())
    }

    fn is_ready(&self, state: &SliceState) -> bool {
        state.slice.depends_on.iter().all(|id| self.slice(id).is_some_and(SliceState::is_done))
    }

    /// Whether this slice is the last, and so the one to prove what the plan says of the whole.
    fn is_closed_by(&self, id: &str) -> bool {
        self.config.plan.has_closing() && self.slices.iter().all(|other| other.slice.id == id || other.is_done())
    }

    fn next_step(&self, state: &SliceState) -> Option<Step> {
        if self.is_to_open(state) {
            return Some(Step::Open);
        }
        let step = self.step_in_try(state)?;
        // What has been found of an attempt is acted on first, or a new try would forget it.
        let is_proving = matches!(&step, Step::Perform(task) if !matches!(task, Task::Build { from: Some(_), .. }));
        Some(if is_proving && !state.slice.closes && self.is_closed_by(&state.slice.id) { Step::Open } else { step })
    }

    pub(super) fn is_to_open(&self, state: &SliceState) -> bool {
        state.opened_at != Some(self.revision) || state.asked.retry
    }

    fn step_in_try(&self, state: &SliceState) -> Option<Step> {
        let (slice, last) = (state.slice.id.clone(), state.present_try().last());
        match last.and_then(|attempt| attempt.verdict.as_ref()) {
            _ if state.blocked => return None,
            Some(Verdict::Held { .. }) => return self.review(state),
            Some(Verdict::Refused { findings }) if self.is_hopeless(state, findings) => return Some(Step::Block),
            _ => {}
        }
        if let Some(attempt) = last {
            let step = self.advance(state, attempt)?;
            let needs_tip = matches!(step, Step::Perform(Task::Inspect { .. } | Task::Commit { .. }));
            if !needs_tip || (attempt.parent == self.tip.commit && self.is_probed(state)) {
                return Some(step);
            }
        }
        Some(Step::Perform(match state.attempts.last() {
            _ if !self.is_probed(state) => Task::Probe { slice },
            None if state.slice.purpose == Purpose::Person => Task::Adopt { slice, work: self.tip.commit.clone() },
            None => return Some(Self::build(state, None)),
            Some(earlier) => {
                Task::Adopt { slice, work: state.asked.mended.clone().unwrap_or_else(|| earlier.work.commit.clone()) }
            }
        }))
    }

    pub(super) fn is_probed(&self, state: &SliceState) -> bool {
        state.probe.as_ref().is_some_and(|probe| probe.parent == self.tip.commit)
    }

    fn is_hopeless(&self, state: &SliceState, findings: &[Finding]) -> bool {
        let is_spent = state.calls_in_try(Role::Builder) > 0
            && state.calls_in_try(Role::Fixer) >= self.config.audit.max_fix_rounds;
        // Without an auditor, what is unproven stays so whatever a fixer writes.
        let needs_auditor =
            !self.config.has_auditor && findings.iter().all(|finding| finding.reason == Reason::Unproven);
        is_spent || needs_auditor || findings.iter().any(|finding| finding.reason.ends_slice())
    }

    /// Each try has one builder, and then fixers.
    fn build(state: &SliceState, from: Option<&Attempt>) -> Step {
        let role = if state.calls_in_try(Role::Builder) == 0 { Role::Builder } else { Role::Fixer };
        let from = from.map(|attempt| attempt.work.commit.clone());
        Step::Perform(Task::Build { slice: state.slice.id.clone(), role, from })
    }

    /// Takes an attempt through the gates and the audit, to a commit or to the next agent.
    fn advance(&self, state: &SliceState, attempt: &Attempt) -> Option<Step> {
        let slice = state.slice.id.clone();
        let refuse = |findings| Some(Step::Judge(Verdict::Refused { findings }));
        match &attempt.verdict {
            Some(Verdict::Proven { .. }) => {
                return Some(Step::Perform(Task::Commit { slice, tree: attempt.candidate().tree.clone() }));
            }
            Some(_) => return Some(Self::build(state, Some(attempt))),
            None => {}
        }
        if let Some(finding) = self.fault_before_gates(state, attempt) {
            return refuse(vec![finding]);
        }
        let Some(inspection) = &attempt.inspection else {
            if let Some(step) = self.answer_request(state, attempt) {
                return Some(step);
            }
            if attempt.call.is_none() && state.asked.agent {
                return Some(Self::build(state, Some(attempt)));
            }
            return Some(Step::Perform(Task::Inspect { slice, work: attempt.work.clone() }));
        };
        if !inspection.findings.is_empty() {
            return refuse(inspection.findings.clone());
        }
        if self.config.has_auditor && attempt.audit().is_none() && self.facts(state)?.needs_audit() {
            if self.may_keep_audit(state) {
                return Some(Step::KeepAudit);
            }
            if attempt.audits.len() < AUDIT_TRIES {
                return Some(Step::Perform(Task::Audit { slice, candidate: inspection.candidate.commit.clone() }));
            }
            let problems = attempt.audits.last()?.result.as_ref().err()?;
            let summary = format!("the auditor gave no valid report in {AUDIT_TRIES} tries");
            return refuse(vec![Finding::new(Reason::AuditInvalid, summary).with_detail(problems.join("\n"))]);
        }
        self.verdict(state).map(Step::Judge)
    }

    fn fault_before_gates(&self, state: &SliceState, attempt: &Attempt) -> Option<Finding> {
        let role = attempt.call.as_ref().map_or("agent", |call| call.role.name());
        let repeats = |earlier: &Attempt| {
            let is_same =
                earlier.work.tree == attempt.work.tree || earlier.candidate().tree == attempt.candidate().tree;
            is_same
                && !earlier.amended
                && !attempt.amended
                && earlier.findings().iter().any(|finding| finding.reason.judges_work())
        };
        match &attempt.reply {
            Reply::Blocked { why } => {
                Some(Finding::new(Reason::AgentBlocked, format!("the {role} cannot go on: {}", one_line(why, 2000))))
            }
            Reply::Failed { why } => {
                let (first, rest) = why.split_once('\n').unwrap_or((why, ""));
                Some(Finding::new(Reason::AgentFailed, format!("the {role} {first}")).with_detail(rest))
            }
            Reply::Done if !attempt.conflicts.is_empty() => Some(
                Finding::new(
                    Reason::CheckFailed,
                    format!("the work conflicts with later commits in {}", some_of(&attempt.conflicts)),
                )
                .with_detail("Resolve the conflict markers in those files."),
            ),
            Reply::Amend { .. } if self.answer_request(state, attempt).is_some() => None,
            Reply::Done | Reply::Amend { .. } if state.present_try().iter().any(repeats) => {
                Some(Finding::new(Reason::Stalled, format!("the {role} gave a tree that was already refused")))
            }
            Reply::Done | Reply::Amend { .. } => None,
        }
    }

    /// The verdict on an attempt that has passed the gates and has its audit.
    fn verdict(&self, state: &SliceState) -> Option<Verdict> {
        let (facts, audit) = (self.facts(state)?, state.attempts.last()?.audit());
        let proof = match facts.prove(audit, self.config.audit) {
            Ok(proof) => proof,
            Err(findings) => return Some(Verdict::Refused { findings }),
        };
        let approved = self.config.approval == Approval::Granted;
        let mut triggers =
            self.config.policy.triggers_for_diff(&state.slice, facts.changes, &self.config.text, approved);
        triggers.retain(|trigger| !state.cleared.contains(trigger));
        if triggers.is_empty() {
            let is_confirmed = |text| state.confirmation.as_ref().is_some_and(|given| given.steps.contains(text));
            let steps = state.slice.manual_steps().filter(|step| !is_confirmed(&step.text));
            triggers.extend(steps.map(|step| Trigger::Step { text: step.text.clone() }));
        }
        Some(if triggers.is_empty() {
            Verdict::Proven { proof, grade: audit.map(crate::audit::Audit::grade) }
        } else {
            Verdict::Held { triggers }
        })
    }

    /// What follows for a held attempt, if a person has answered or the plan has been approved since.
    fn review(&self, state: &SliceState) -> Option<Step> {
        if let Some(note) = &state.asked.rejection {
            let rejected =
                |trigger| Finding::new(Reason::Scope, format!("a person rejected this: {trigger}")).with_detail(note);
            return Some(Step::Judge(Verdict::Refused { findings: state.held_by().iter().map(rejected).collect() }));
        }
        let attempt = state.attempts.last()?;
        let step = if attempt.inspection.is_none() {
            self.answer_request(state, attempt)?
        } else {
            Step::Judge(self.verdict(state)?)
        };
        Some(step).filter(|step| !matches!(step, Step::Judge(verdict) if Some(verdict) == attempt.verdict.as_ref()))
    }
}
