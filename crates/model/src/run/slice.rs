//! Where one slice of a run stands.

use serde::{Deserialize, Serialize};

use itertools::Itertools;

use super::{Amendment, AuditTry, Inspection, Verdict};
use crate::approval::Trigger;
use crate::audit::Audit;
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
    Skipped,
    /// Optional, and not asked for.
    LeftOut,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct SliceState {
    /// Once it is opened, with its share of what the plan says of the whole.
    pub slice: Slice,
    pub attempts: Vec<Attempt>,
    pub hints: Vec<String>,
    /// The trees that a person has handed in.
    pub mends: Vec<TreeId>,
    pub amendments: Vec<Amendment>,
    pub waivers: Vec<Waiver>,
    pub confirmation: Option<Confirmation>,
    pub commit: Option<CommitId>,
    pub(super) blocked: bool,
    /// The run's revision when the present try began.
    pub(super) opened_at: Option<u32>,
    /// The number of attempts before the present try.
    pub(super) try_start: usize,
    pub(super) probe: Option<Probe>,
    pub(super) asked: Asked,
    /// Triggers that a person has approved.
    pub(super) cleared: Vec<Trigger>,
}

/// The results of a slice's commands and the project's checks before the slice is built.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Probe {
    pub parent: CommitId,
    pub checks: Vec<CheckRun>,
}

/// What a person has asked for, and the machine has not yet acted on.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(super) struct Asked {
    pub retry: bool,
    /// There is a hint that no agent has seen.
    pub agent: bool,
    pub mended: Option<CommitId>,
    pub rejection: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Attempt {
    /// The action that made it.
    pub action: u32,
    pub parent: CommitId,
    pub work: Snapshot,
    /// Absent for work that was adopted from a person or an earlier attempt.
    pub call: Option<Call>,
    pub reply: Reply,
    /// Its request for files was granted, so the call spent no round.
    pub amended: bool,
    /// Files with conflict markers, left by moving the work to a new parent.
    pub conflicts: Vec<String>,
    /// For adopted work, the files that differ from where it came from.
    pub moved: Option<Vec<String>>,
    pub inspection: Option<Inspection>,
    pub audits: Vec<AuditTry>,
    /// The audit of the attempt before, where that still holds.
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
        } else if self.opened_at.is_some() {
            SliceStatus::Running
        } else {
            SliceStatus::Pending
        }
    }

    /// The run has nothing more to do for it.
    pub fn is_done(&self) -> bool {
        self.commit.is_some() || !self.slice.is_due()
    }

    pub fn awaits_confirmation(&self) -> bool {
        self.status() == SliceStatus::Waiting && self.held_by().iter().any(Trigger::is_step)
    }

    /// Only a person can move it on.
    pub fn is_stuck(&self) -> bool {
        matches!(self.status(), SliceStatus::Blocked | SliceStatus::Waiting)
    }

    /// The attempts since the slice was last opened.
    pub fn present_try(&self) -> &[Attempt] {
        self.attempts.get(self.try_start..).unwrap_or_default()
    }

    pub fn calls_in_try(&self, role: Role) -> usize {
        self.present_try()
            .iter()
            .filter(|attempt| !attempt.amended && attempt.call.as_ref().is_some_and(|call| call.role == role))
            .count()
    }

    /// The files that amendments have added.
    pub fn granted(&self) -> Vec<&str> {
        self.amendments.iter().flat_map(|amendment| &amendment.files).map(String::as_str).collect()
    }

    pub fn calls(&self) -> impl Iterator<Item = &Call> {
        self.attempts.iter().flat_map(|a| a.call.iter().chain(a.audits.iter().map(|audit| &audit.call)))
    }

    /// Whether its audit came from the session that built it, for all that planproof knows.
    pub fn was_audited_inside(&self) -> bool {
        let last = self.calls().filter(|call| call.role == Role::Auditor).last();
        last.is_some_and(|call| call.agent == Call::INSIDE)
    }

    /// Command results on the slice's parent.
    pub fn before(&self) -> &[CheckRun] {
        self.probe.as_ref().map_or(&[], |probe| &probe.checks)
    }

    pub fn held_by(&self) -> &[Trigger] {
        match self.present_try().last().and_then(|attempt| attempt.verdict.as_ref()) {
            Some(Verdict::Held { triggers }) => triggers,
            _ => &[],
        }
    }

    /// Returns what proves the slice, if its last attempt is proven.
    pub fn proof(&self) -> Option<Proof> {
        match self.present_try().last()?.verdict {
            Some(Verdict::Proven { proof, .. }) => Some(proof),
            _ => None,
        }
    }

    /// Returns the grade of the last attempt, if it has a valid audit.
    pub fn grade(&self) -> Option<u32> {
        Some(self.attempts.last()?.audit()?.grade())
    }

    /// Every reason for which an attempt was refused, each once.
    pub fn reasons(&self) -> Vec<Reason> {
        self.attempts.iter().flat_map(Attempt::findings).map(|finding| finding.reason).unique().collect()
    }

    /// What still stands against the work: the last findings about the code, and whatever went wrong since.
    pub fn open_findings(&self) -> Vec<&Finding> {
        let is_about_code = |finding: &Finding| finding.reason.judges_work() && finding.reason != Reason::Stalled;
        let last_judged = self.attempts.iter().rposition(|attempt| attempt.findings().iter().any(is_about_code));
        let last_refused = self.attempts.iter().rposition(|attempt| !attempt.findings().is_empty());
        let indexes = last_judged.into_iter().chain(last_refused.filter(|index| Some(*index) != last_judged));
        indexes.flat_map(|index| self.attempts[index].findings()).collect()
    }
}

impl Attempt {
    pub fn findings(&self) -> &[Finding] {
        match &self.verdict {
            Some(Verdict::Refused { findings }) => findings,
            _ => &[],
        }
    }

    /// The valid audit, if there is one.
    pub fn audit(&self) -> Option<&Audit> {
        self.kept_audit.as_ref().or_else(|| self.audits.last()?.result.as_ref().ok())
    }

    /// The work as the hooks left it.
    pub fn candidate(&self) -> &Snapshot {
        self.inspection.as_ref().map_or(&self.work, |inspection| &inspection.candidate)
    }
}
