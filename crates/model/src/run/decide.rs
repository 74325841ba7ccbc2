//! The rules of a run, which derive the next decision from its state.

use super::{Action, Amendment, Approval, Attempt, Decision, Run, SliceState, Task, Verdict};
use crate::approval::Trigger;
use crate::dispute::{Dispute, DisputedFinding, Ruling};
use crate::text::one_line;
use crate::verdict::Facts;
use crate::{CheckRun, CommitId, Finding, Reason, Reply, Role};

/// The most auditor calls for one attempt. An invalid report is requested again until this limit.
const MAX_AUDIT_CALLS: usize = 3;

/// What one slice needs next.
pub(super) enum Step {
    Open,
    Amend(Amendment),
    Perform(Task),
    Dispute(Dispute),
    KeepAudit,
    Judge(Verdict),
    Stack,
    Block,
}

impl Run {
    /// Returns the next decision, or `None` if the run must wait for an input.
    pub(super) fn decide(&self) -> Option<Decision> {
        if let Some(action) = self.pending.iter().find(|action| self.is_outdated(action)) {
            return Some(Decision::Withdrawn { action: action.id });
        }
        if let Some(decision) = self.decide_to_unstack() {
            return Some(decision);
        }
        if !self.may_work() {
            return None;
        }
        // An answer takes effect at once, however busy the run is.
        if let Some(decision) = self.slices.iter().find_map(|state| self.decide_on_answer(state)) {
            return Some(decision);
        }
        if let Some(addition) = self.due_final_review() {
            return Some(Decision::ReviewAdded { addition: Box::new(addition) });
        }
        if self.pending.len() >= self.jobs() {
            return None;
        }
        if let Some(task) = self.commit_of_lowest_stacked_slice() {
            return Some(self.issue(task, &self.tip.commit));
        }
        let ready: Vec<_> = self.wanted_slices().into_iter().filter(|state| self.is_ready(state)).collect();
        let (state, step) =
            self.slices_allowed_to_step(&ready).find_map(|state| Some((state, self.next_step(state)?)))?;
        let slice = state.slice.id.clone();
        let issue = |task: Task| {
            // Agents continue on the attempt's own parent, even if another slice has been committed since.
            let continues_attempt =
                matches!(task, Task::Audit { .. } | Task::WriteTests { .. } | Task::Build { from: Some(_), .. });
            match state.attempts.last() {
                Some(attempt) if continues_attempt => self.issue(task, &attempt.parent),
                _ => self.issue(task, &self.head().commit),
            }
        };
        Some(match step {
            Step::Open | Step::Perform(_) if !self.has_baseline() => {
                let sets_baseline = |action: &Action| matches!(action.task, Task::Prepare | Task::Commit { .. });
                if self.pending.iter().any(sets_baseline) {
                    return None;
                }
                issue(Task::Prepare)
            }
            Step::Open => Decision::Opened { closes: self.must_prove_whole_plan(&slice), slice },
            Step::Perform(task) => issue(task),
            Step::KeepAudit => Decision::AuditKept { slice },
            Step::Judge(verdict) => Decision::Judged { slice, verdict },
            Step::Amend(amendment) => Decision::Amended { slice, amendment },
            Step::Dispute(dispute) => Decision::Disputed { slice, dispute },
            Step::Stack => Decision::Stacked { slice },
            Step::Block => Decision::Blocked { slice },
        })
    }

    fn issue(&self, task: Task, parent: &CommitId) -> Decision {
        Decision::Issued { action: Action { id: self.last_action_id.saturating_add(1), parent: parent.clone(), task } }
    }

    /// Returns whether an edit to the plan or a new head has made a pending action useless.
    ///
    /// A build survives both, because the agent's files are worth keeping.
    fn is_outdated(&self, action: &Action) -> bool {
        let Some(id) = action.task.slice() else { return false };
        match (self.slice(id), &action.task) {
            (Some(state), Task::Build { .. }) => state.is_done() || state.opened_at_revision.is_none(),
            (_, Task::Commit { .. }) => false,
            (
                Some(_),
                Task::Probe { .. }
                | Task::Adopt { .. }
                | Task::Inspect { .. }
                | Task::Mutate { .. }
                | Task::RunTests { .. },
            ) if !self.is_head(&action.parent) => true,
            (Some(state), _) => state.opened_at_revision != Some(self.revision),
            (None, _) => true,
        }
    }

    /// Returns whether every check has a result on the head. A slice on the stack has passed them.
    ///
    /// A merge gets its baseline from its probe, since the head may not even parse.
    pub(super) fn has_baseline(&self) -> bool {
        let has_result = |check: &String| CheckRun::find(&self.tip_checks, check).is_some();
        !self.stack.is_empty()
            || self.open_merge().is_some()
            || (self.prepared && self.config.checks.iter().all(has_result))
    }

    fn is_ready(&self, state: &SliceState) -> bool {
        if state.slice.purpose.is_added() {
            return !state.is_stacked && self.is_turn_of(state);
        }
        !state.is_stacked && state.slice.depends_on.iter().all(|id| self.slice(id).is_some_and(SliceState::is_built))
    }

    /// Returns whether this is the last unfinished slice of a plan that has plan-wide requirements to prove.
    fn must_prove_whole_plan(&self, id: &str) -> bool {
        self.config.plan.has_plan_wide_requirements() && self.is_last_slice(id) && self.config.plan.slice(id).is_some()
    }

    /// Returns whether the slice must prove the whole plan, and its current try lacks the plan-wide requirements.
    pub(super) fn must_reopen_as_last(&self, state: &SliceState) -> bool {
        !state.slice.closes && self.must_prove_whole_plan(&state.slice.id)
    }

    fn next_step(&self, state: &SliceState) -> Option<Step> {
        if self.needs_new_try(state) {
            return Some(Step::Open);
        }
        if self.may_stack(state) {
            return Some(Step::Stack);
        }
        let step = self.step_in_try(state)?;
        // Reopen a slice that has become the last. Fix open findings first, because a new try would forget them.
        let is_proving = matches!(&step, Step::Perform(task) if !matches!(task, Task::Build { from: Some(_), .. }));
        Some(if is_proving && self.must_reopen_as_last(state) { Step::Open } else { step })
    }

    /// Returns whether the slice needs a new try: it has none for the current revision, or a retry was requested.
    pub(super) fn needs_new_try(&self, state: &SliceState) -> bool {
        state.opened_at_revision != Some(self.revision) || state.requests.retry
    }

    fn step_in_try(&self, state: &SliceState) -> Option<Step> {
        let slice = state.slice.id.clone();
        let last = state.current_try().last();
        match last.and_then(|attempt| attempt.verdict.as_ref()) {
            _ if state.blocked => return None,
            // A run that was stored by an earlier version may hold a request for files before the gates.
            Some(Verdict::Held { .. }) if last.is_some_and(|last| last.inspection.is_none()) => {
                return self.answer_request(state, last?);
            }
            // Work that waits is moved onto the head only so that later slices can be built on it.
            Some(Verdict::Held { .. }) if !self.must_move_onto_head(state) => return None,
            Some(Verdict::Refused { findings }) if self.should_block(state, findings) => return Some(Step::Block),
            _ => {}
        }
        if let Some(attempt) = last
            && state.held_by().is_empty()
        {
            let step = self.advance(state, attempt)?;
            let needs_head = matches!(
                step,
                Step::Perform(Task::Inspect { .. } | Task::Mutate { .. } | Task::RunTests { .. } | Task::Commit { .. })
            );
            // Under a stack, a proven attempt is stacked too. It gets here only if its base is outdated.
            let is_on_head = self.is_head(&attempt.parent) && self.is_probed(state);
            if is_on_head && !self.stack.is_empty() && matches!(step, Step::Perform(Task::Commit { .. })) {
                return if self.must_reopen_as_last(state) { Some(Step::Open) } else { None };
            }
            if !needs_head || is_on_head {
                return Some(step);
            }
        }
        Some(Step::Perform(match state.attempts.last() {
            _ if !self.is_probed(state) => Task::Probe { slice },
            None if state.slice.purpose.starts_without_agent() => {
                Task::Adopt { slice, work: self.head().commit.clone() }
            }
            None => match &state.inherited {
                Some(work) => Task::Adopt { slice, work: work.clone() },
                None => return Some(Self::build(state, None)),
            },
            Some(earlier) => Task::Adopt {
                slice,
                work: state.requests.mended.clone().unwrap_or_else(|| earlier.work.commit.clone()),
            },
        }))
    }

    /// Returns whether the slice's commands have been run on the current head.
    pub(super) fn is_probed(&self, state: &SliceState) -> bool {
        state.probe.as_ref().is_some_and(|probe| self.is_head(&probe.parent))
    }

    /// Returns whether the slice has an open question on an outdated base, and another slice needs it.
    fn must_move_onto_head(&self, state: &SliceState) -> bool {
        let is_needed = self.wanted_slices().iter().any(|other| other.slice.depends_on.contains(&state.slice.id));
        is_needed && self.finished_attempt(state).is_some_and(|attempt| !self.is_head(&attempt.parent))
    }

    /// Returns whether a refusal with these findings ends the try, instead of leading to a fixer.
    fn should_block(&self, state: &SliceState, findings: &[Finding]) -> bool {
        let is_out_of_rounds = Self::next_role(state) == Role::Fixer
            && state.calls_in_try(Role::Fixer) >= self.config.audit.max_fix_rounds;
        // Without an auditor, no fixer can resolve an `Unproven` finding.
        let needs_auditor =
            !self.config.has_auditor && findings.iter().all(|finding| finding.reason == Reason::Unproven);
        is_out_of_rounds || needs_auditor || findings.iter().any(|finding| finding.reason.blocks_slice())
    }

    fn next_role(state: &SliceState) -> Role {
        if state.calls_in_try(Role::Builder) == 0 { state.slice.purpose.first_role() } else { Role::Fixer }
    }

    /// Returns the step that calls an agent: the builder for the first call of a try, and then fixers.
    fn build(state: &SliceState, from: Option<&Attempt>) -> Step {
        let role = Self::next_role(state);
        let from = from.map(|attempt| attempt.work.commit.clone());
        Step::Perform(Task::Build { slice: state.slice.id.clone(), role, from })
    }

    /// Returns the attempt's next step: the gates, the audit, a verdict, and then a commit or another agent call.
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
        if let Some(dispute) = state.new_dispute(attempt) {
            return Some(Step::Dispute(dispute));
        }
        if let Some(finding) = self.finding_before_gates(state, attempt) {
            return refuse(vec![finding]);
        }
        let Some(inspection) = &attempt.inspection else {
            if let Some(step) = self.answer_request(state, attempt) {
                return Some(step);
            }
            if attempt.call.is_none() && state.requests.needs_agent {
                return Some(Self::build(state, Some(attempt)));
            }
            return Some(Step::Perform(Task::Inspect { slice, work: attempt.work.clone() }));
        };
        if !inspection.findings.is_empty() {
            return refuse(inspection.findings.clone());
        }
        if inspection.needs_mutation {
            return Some(Step::Perform(Task::Mutate { slice }));
        }
        if let Some(task) = self.independent_task(state, attempt) {
            return Some(Step::Perform(task));
        }
        if self.config.has_auditor && attempt.audit().is_none() && self.facts(state)?.needs_audit() {
            if self.can_reuse_audit(state) {
                return Some(Step::KeepAudit);
            }
            if attempt.audits.len() < MAX_AUDIT_CALLS {
                return Some(Step::Perform(Task::Audit { slice, candidate: inspection.candidate.commit.clone() }));
            }
            let problems = attempt.audits.last()?.result.as_ref().err()?;
            let summary = format!("the auditor gave no valid report in {MAX_AUDIT_CALLS} calls");
            return refuse(vec![Finding::new(Reason::AuditInvalid, summary).with_detail(problems.join("\n"))]);
        }
        self.verdict(state).map(Step::Judge)
    }

    /// Returns the finding that refuses an attempt without running the gates, if there is one.
    fn finding_before_gates(&self, state: &SliceState, attempt: &Attempt) -> Option<Finding> {
        let role = attempt.call.as_ref().map_or("agent", |call| call.role.name());
        let repeats = |earlier: &Attempt| {
            let is_same =
                earlier.work.tree == attempt.work.tree || earlier.candidate().tree == attempt.candidate().tree;
            // The right way to resolve a conflict without markers may be to leave the file as it is.
            let was_only_in_conflict = state.merge().is_some() && !earlier.conflicts.is_empty();
            is_same
                && !was_only_in_conflict
                && !earlier.amended
                && !attempt.amended
                && !attempt.disputed
                && (attempt.call.is_some() || state.disputes.is_empty())
                && earlier.findings().iter().any(|finding| finding.reason.is_about_work())
        };
        match &attempt.reply {
            Reply::Blocked { why } => {
                Some(Finding::new(Reason::AgentBlocked, format!("the {role} cannot go on: {}", one_line(why, 2000))))
            }
            Reply::Failed { why } => {
                let (first, rest) = why.split_once('\n').unwrap_or((why, ""));
                Some(Finding::new(Reason::AgentFailed, format!("the {role} {first}")).with_detail(rest))
            }
            Reply::Done if !attempt.conflicts.is_empty() => Some(state.conflict_finding(&attempt.conflicts)),
            Reply::Amend { .. } if self.answer_request(state, attempt).is_some() => None,
            Reply::Done | Reply::Amend { .. } if state.current_try().iter().any(repeats) => {
                Some(Finding::new(Reason::Stalled, format!("the {role} gave a tree that was already refused")))
            }
            Reply::Done | Reply::Amend { .. } => None,
        }
    }

    /// Returns the verdict on an attempt that has passed the gates and has any audit that it needs.
    fn verdict(&self, state: &SliceState) -> Option<Verdict> {
        let facts = self.facts(state)?;
        let audit = state.attempts.last()?.audit();
        let proof = match facts.prove(audit, self.config.audit) {
            Ok(proof) => proof,
            Err(findings) => return Some(Verdict::Refused { findings }),
        };
        let triggers = self.open_triggers(state, facts);
        Some(if triggers.is_empty() {
            Verdict::Proven { proof, grade: state.grade() }
        } else {
            Verdict::Held { triggers }
        })
    }

    /// Returns what a person must still agree to in the last attempt. Manual steps are asked only after all approvals.
    fn open_triggers(&self, state: &SliceState, facts: Facts<'_>) -> Vec<Trigger> {
        let approved = self.config.approval == Approval::Granted;
        let mut triggers =
            self.config.policy.triggers_for_diff(&state.slice, facts.changes, &self.config.text, approved);
        let is_changed = |path: &String| facts.changes.iter().any(|change| change.path == *path);
        let requested = state.amendments.iter().filter(|amendment| amendment.files.iter().any(is_changed));
        triggers.extend(requested.flat_map(|amendment| amendment.needs.clone()));
        for (DisputedFinding { finding, reason }, ruling) in
            state.attempts.last().into_iter().flat_map(Attempt::rulings)
        {
            if ruling == Ruling::Unsettled && !finding.is_waived_by(&state.waivers) {
                triggers.push(Trigger::Dispute {
                    finding: finding.name(),
                    summary: finding.summary.clone(),
                    reason: reason.clone(),
                });
            }
        }
        triggers.extend(state.triggers_for_rejected_work(facts.changes));
        triggers.extend(facts.remarks.unjudged_conflicts.iter().map(|path| Trigger::Resolution { path: path.clone() }));
        if facts.remarks.may_be_done {
            triggers.push(Trigger::Unchanged);
        }
        triggers.retain(|trigger| !state.approved_triggers.contains(trigger));
        triggers.dedup();
        if triggers.is_empty() {
            let steps = state.slice.manual_steps().filter(|step| !state.is_step_confirmed(&step.text));
            triggers.extend(steps.map(|step| Trigger::Step { text: step.text.clone() }));
        }
        triggers
    }

    /// Judges a held attempt again, if an answer or the plan's approval has changed its verdict.
    fn decide_on_answer(&self, state: &SliceState) -> Option<Decision> {
        if state.held_by().is_empty() || state.is_done() || self.needs_new_try(state) {
            return None;
        }
        let verdict = if let Some(note) = &state.requests.rejection {
            let rejected =
                |trigger| Finding::new(Reason::Scope, format!("a person rejected this: {trigger}")).with_detail(note);
            Verdict::Refused { findings: state.held_by().iter().map(rejected).collect() }
        } else {
            self.verdict(state)
                .filter(|verdict| Some(verdict) != state.attempts.last().and_then(|last| last.verdict.as_ref()))?
        };
        Some(Decision::Judged { slice: state.slice.id.clone(), verdict })
    }
}
