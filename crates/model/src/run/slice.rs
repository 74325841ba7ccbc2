//! The state of one slice in a run.

use serde::{Deserialize, Serialize};

use itertools::Itertools;

use super::{Addition, Amendment, AuditorCall, IndependentResult, Inspection, TesterCall, Verdict};
use crate::approval::Trigger;
use crate::audit::Audit;
use crate::dispute::{Claims, Dispute};
use crate::verdict::Proof;
use crate::{Call, CheckRun, CommitId, Confirmation, Finding, Reason, Reply, Role, Slice, Snapshot, TreeId, Waiver};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum SliceStatus {
    Pending,
    Running,
    Waiting,
    Blocked,
    Passed,
    /// Already marked as done in the plan.
    Skipped,
    /// Optional and not requested, or a follow-up or sync that was given up.
    LeftOut,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct SliceState {
    /// The slice's definition. Once the slice is opened, this includes its plan-wide files and criteria.
    pub slice: Slice,
    pub attempts: Vec<Attempt>,
    pub hints: Vec<String>,
    /// The trees that a person has submitted with `mend`.
    pub hand_edited_trees: Vec<TreeId>,
    pub amendments: Vec<Amendment>,
    pub waivers: Vec<Waiver>,
    pub confirmation: Option<Confirmation>,
    /// Set once the slice has passed. Without a commit of its own, it is the commit that the slice was proven on.
    pub commit: Option<CommitId>,
    /// Set for a slice that is not in the plan.
    pub addition: Option<Box<Addition>>,
    pub tester: Option<Box<TesterCall>>,
    /// The testers' calls for earlier texts of the slice.
    pub(super) outdated_testers: Vec<Call>,
    /// The number of attempts from before the last of those texts was replaced.
    pub(super) tests_start: usize,
    /// The disputes of the current try.
    pub(super) disputes: Vec<Dispute>,
    /// The findings whose dispute a person has rejected in the current try.
    pub(super) rejected_disputes: Vec<String>,
    /// The changes that a person has rejected.
    pub(super) rejected_changes: Vec<crate::Change>,
    pub(super) rejected_bases: Vec<super::rejections::RejectedBase>,
    /// The previous run's work on this slice.
    pub(super) inherited: Option<CommitId>,
    pub(super) is_stacked: bool,
    pub(super) blocked: bool,
    /// The run's revision when the current try began.
    pub(super) opened_at_revision: Option<u32>,
    /// The number of attempts before the current try.
    pub(super) try_start: usize,
    pub(super) probe: Option<Probe>,
    pub(super) requests: PendingRequests,
    /// Triggers that a person has approved.
    pub(super) approved_triggers: Vec<Trigger>,
}

/// The results of a slice's commands and the project's checks before the slice is built.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Probe {
    pub parent: CommitId,
    pub checks: Vec<CheckRun>,
}

/// Requests from a person that the state machine has not yet acted on.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(super) struct PendingRequests {
    pub retry: bool,
    /// An agent must be called, because there is a new hint or a retry after a failed audit.
    pub needs_agent: bool,
    /// The commit with a person's edits, which becomes the next attempt.
    pub mended: Option<CommitId>,
    /// The note with which a person rejected a held change.
    pub rejection: Option<String>,
}

/// One version of a slice's files, and everything that is known about it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Attempt {
    /// The id of the action that produced the attempt.
    pub action: u32,
    pub parent: CommitId,
    pub work: Snapshot,
    /// `None` for work that was adopted from a person or an earlier attempt.
    pub call: Option<Call>,
    pub reply: Reply,
    /// The agent's request for files was granted, so the call did not use up a fix round.
    pub amended: bool,
    pub claims: Claims,
    /// The agent's dispute counts, so the call did not use up a fix round.
    pub disputed: bool,
    /// Files with conflict markers, left by moving the work to a new parent.
    pub conflicts: Vec<String>,
    /// For adopted work, the files that differ from the original.
    pub moved: Option<Vec<String>>,
    pub inspection: Option<Inspection>,
    pub independent: Option<IndependentResult>,
    pub audits: Vec<AuditorCall>,
    /// The previous attempt's audit, if it was reused.
    pub kept_audit: Option<Audit>,
    pub verdict: Option<Verdict>,
}

impl SliceState {
    pub fn status(&self) -> SliceStatus {
        if self.commit.is_some() {
            SliceStatus::Passed
        } else if self.slice.done {
            SliceStatus::Skipped
        } else if self.slice.optional {
            SliceStatus::LeftOut
        } else if self.blocked {
            SliceStatus::Blocked
        } else if !self.held_by().is_empty() {
            SliceStatus::Waiting
        } else if self.opened_at_revision.is_some() {
            SliceStatus::Running
        } else {
            SliceStatus::Pending
        }
    }

    /// Returns whether the run has nothing left to do for this slice.
    pub fn is_done(&self) -> bool {
        self.commit.is_some() || !self.slice.is_due()
    }

    /// Returns whether later slices can be built on this one: it is done, or on the stack.
    pub fn is_built(&self) -> bool {
        self.is_done() || self.is_stacked
    }

    pub fn awaits_confirmation(&self) -> bool {
        self.status() == SliceStatus::Waiting && self.held_by().iter().any(Trigger::is_step)
    }

    /// Returns whether the slice is blocked or waiting, and so needs a person to continue.
    pub fn is_stuck(&self) -> bool {
        matches!(self.status(), SliceStatus::Blocked | SliceStatus::Waiting)
    }

    /// Returns whether a person has asked for another try, which has not begun yet.
    pub fn is_retry_asked(&self) -> bool {
        self.requests.retry
    }

    /// Returns the attempts since the slice was last opened.
    pub(crate) fn current_try(&self) -> &[Attempt] {
        self.attempts.get(self.try_start..).unwrap_or_default()
    }

    /// Counts the calls of this role in the current try, except those that got files or disputed a finding.
    pub fn calls_in_try(&self, role: Role) -> usize {
        self.current_try()
            .iter()
            .filter(|attempt| {
                !attempt.amended && !attempt.disputed && attempt.call.as_ref().is_some_and(|call| call.role == role)
            })
            .count()
    }

    /// Returns the files that amendments have added to the slice's scope.
    pub fn granted_files(&self) -> Vec<&str> {
        self.amendments.iter().flat_map(|amendment| &amendment.files).map(String::as_str).collect()
    }

    pub fn calls(&self) -> impl Iterator<Item = &Call> {
        let of_attempts =
            self.attempts.iter().flat_map(|a| a.call.iter().chain(a.audits.iter().map(|audit| &audit.call)));
        self.outdated_testers.iter().chain(self.tester.iter().map(|tester| &tester.call)).chain(of_attempts)
    }

    /// Returns whether the last audit came from the interactive agent, which may also have built the slice.
    pub fn was_audited_interactively(&self) -> bool {
        let last = self.calls().filter(|call| call.role == Role::Auditor).last();
        last.is_some_and(|call| call.agent == Call::INTERACTIVE_AGENT)
    }

    /// Returns the command results on the slice's parent.
    pub fn before(&self) -> &[CheckRun] {
        self.probe.as_ref().map_or(&[], |probe| &probe.checks)
    }

    /// Returns the triggers for which the last attempt waits for a person.
    pub fn held_by(&self) -> &[Trigger] {
        match self.current_try().last().and_then(|attempt| attempt.verdict.as_ref()) {
            Some(Verdict::Held { triggers }) => triggers,
            _ => &[],
        }
    }

    /// Returns what proves the slice, if its last attempt is proven.
    pub fn proof(&self) -> Option<Proof> {
        match self.current_try().last()?.verdict {
            Some(Verdict::Proven { proof, .. }) => Some(proof),
            _ => None,
        }
    }

    pub fn last_inspection(&self) -> Option<&Inspection> {
        self.attempts.last()?.inspection.as_ref()
    }

    /// Returns the last attempt's valid audit, if it has one.
    pub fn last_audit(&self) -> Option<&Audit> {
        self.attempts.last()?.audit()
    }

    /// Returns the grade of the last attempt, if it has a valid audit.
    pub fn grade(&self) -> Option<u32> {
        self.last_audit().map(Audit::grade)
    }

    /// Returns whether a person has confirmed the manual step with this text.
    pub(super) fn is_step_confirmed(&self, text: &str) -> bool {
        self.confirmation.as_ref().is_some_and(|given| given.steps.iter().any(|step| step == text))
    }

    /// Returns the distinct reasons for which attempts were refused.
    pub fn reasons(&self) -> Vec<Reason> {
        self.attempts.iter().flat_map(Attempt::findings).map(|finding| finding.reason).unique().collect()
    }

    /// Returns the unresolved findings: the latest ones about the code, and those of a later refusal, if any.
    pub fn open_findings(&self) -> Vec<&Finding> {
        let is_about_code = |finding: &Finding| finding.reason.is_about_work() && finding.reason != Reason::Stalled;
        let last_judged = self.attempts.iter().rposition(|attempt| attempt.findings().iter().any(is_about_code));
        let last_refused = self.attempts.iter().rposition(|attempt| !attempt.findings().is_empty());
        let mut indexes = Vec::from_iter(last_judged);
        if last_refused != last_judged {
            indexes.extend(last_refused);
        }
        indexes.into_iter().flat_map(|index| self.attempts[index].findings()).collect()
    }
}

impl Attempt {
    pub fn findings(&self) -> &[Finding] {
        match &self.verdict {
            Some(Verdict::Refused { findings }) => findings,
            _ => &[],
        }
    }

    /// Returns whether the attempt has passed the gates and the audit. It may still wait for a person.
    pub(super) fn is_proven_or_held(&self) -> bool {
        matches!(self.verdict, Some(Verdict::Proven { .. } | Verdict::Held { .. }))
    }

    /// Returns the valid audit, if there is one.
    pub fn audit(&self) -> Option<&Audit> {
        self.kept_audit.as_ref().or_else(|| self.audits.last()?.result.as_ref().ok())
    }

    /// Returns the work after the commit hooks ran, or the original work if it has not been inspected.
    pub fn candidate(&self) -> &Snapshot {
        self.inspection.as_ref().map_or(&self.work, |inspection| &inspection.candidate)
    }
}
