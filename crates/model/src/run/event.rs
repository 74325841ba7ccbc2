//! The journal's vocabulary. It is stored as JSON: add to it, and never rename or remove.

use serde::{Deserialize, Serialize};

use super::{RunConfig, RunMetadata};
use crate::approval::Trigger;
use crate::audit::{Audit, Question};
use crate::verdict::Proof;
use crate::{Call, Change, CheckRun, CommitId, Confirmation, Finding, Reply, Role, Snapshot, TreeId, Waiver};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "source", rename_all = "kebab-case")]
#[expect(clippy::large_enum_variant, reason = "inputs are about as many as decisions")]
pub enum Event {
    Input(Input),
    Decision(Decision),
}

impl Event {
    /// The fields that a run goes on from, and which are therefore stored without redaction. Their commands and text come
    /// from the plan and the configuration, and a run does not start while those add a credential.
    pub const VERBATIM: &[&str] = &[
        "source",
        "event",
        "kind",
        "rule",
        "origin",
        "terms",
        "slice",
        "goal",
        "replaced",
        "id",
        "command",
        "excused",
        "on_old_code",
        "steps",
        "path",
        "paths",
        "files",
        "conflicts",
        "moved",
        "onto",
        "commit",
        "tree",
        "parent",
    ];
}

/// What happened outside the machine.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "event", rename_all = "kebab-case")]
pub enum Input {
    Started {
        #[serde(rename = "origin")]
        metadata: RunMetadata,
        #[serde(rename = "terms")]
        run_config: Box<RunConfig>,
    },
    Revised {
        #[serde(rename = "terms")]
        run_config: Box<RunConfig>,
        /// The ids that stand for other work now. What was done and answered for them is dropped.
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        replaced: Vec<String>,
    },
    /// A driver takes up the run, for all slices or for one.
    Resumed {
        goal: Option<String>,
    },
    Paused {
        pause: Pause,
    },
    Finished {
        action: u32,
        outcome: Outcome,
    },
    Hinted {
        slice: String,
        hint: String,
    },
    RetryAsked {
        slice: String,
    },
    /// A person changed the slice's last attempt by hand.
    Mended {
        slice: String,
        work: Snapshot,
    },
    /// A person's answer to a change that was held for approval.
    Reviewed {
        slice: String,
        approved: bool,
        note: String,
    },
    Waived {
        slice: String,
        waiver: Waiver,
    },
    Confirmed {
        slice: String,
        confirmation: Confirmation,
    },
    Ended {
        ending: Ending,
    },
}

/// What the machine made of it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "event", rename_all = "kebab-case")]
pub enum Decision {
    /// A try at the slice begins, with its own fix rounds.
    Opened {
        slice: String,
        /// It is the last, and must prove the plan's own criteria too.
        #[serde(default)]
        closes: bool,
    },
    Issued {
        action: Action,
    },
    Withdrawn {
        action: u32,
    },
    Judged {
        slice: String,
        verdict: Verdict,
    },
    Amended {
        slice: String,
        amendment: Amendment,
    },
    Blocked {
        slice: String,
    },
    /// The attempt is an audited one on a later parent, and all that the audit rests on is as it was.
    AuditKept {
        slice: String,
    },
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "kebab-case")]
pub enum Verdict {
    Refused {
        findings: Vec<Finding>,
    },
    /// A person must see the proven diff or the files that the agent asks for, or do the steps that only they can.
    Held {
        triggers: Vec<Trigger>,
    },
    Proven {
        proof: Proof,
        grade: Option<u32>,
    },
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Action {
    /// Counts up from 1 within a run.
    pub id: u32,
    /// The tip of the run's branch when the action was issued.
    pub parent: CommitId,
    pub task: Task,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "kebab-case")]
pub enum Task {
    /// Set up the proof tree, and run the project's checks on the parent.
    Prepare,
    /// Run the slice's commands on the parent, to see which are red before it.
    Probe {
        slice: String,
    },
    /// Call an agent on the files of `from`, or of the parent.
    Build {
        slice: String,
        role: Role,
        from: Option<CommitId>,
    },
    /// Make an attempt of earlier work: on the parent, and with the plan as it is now.
    Adopt {
        slice: String,
        work: CommitId,
    },
    /// Put an attempt through the hooks and the gates.
    Inspect {
        slice: String,
        work: Snapshot,
    },
    Audit {
        slice: String,
        candidate: CommitId,
    },
    Commit {
        slice: String,
        tree: TreeId,
    },
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "kebab-case")]
pub enum Outcome {
    Prepared {
        checks: Vec<CheckRun>,
    },
    Probed {
        checks: Vec<CheckRun>,
    },
    Built {
        work: Snapshot,
        reply: Reply,
        call: Call,
    },
    Adopted {
        work: Snapshot,
        conflicts: Vec<String>,
        /// The files in which it differs from the earlier work, if they are known.
        #[serde(default)]
        moved: Option<Vec<String>>,
    },
    Inspected {
        inspection: Inspection,
    },
    Audited {
        audit: AuditTry,
    },
    Committed {
        commit: CommitId,
    },
}

/// What the gates saw.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Inspection {
    /// The attempt as the user's commit hooks left it.
    pub candidate: Snapshot,
    /// The plan's own file is left out.
    pub changes: Vec<Change>,
    pub checks: Vec<CheckRun>,
    pub findings: Vec<Finding>,
    #[serde(default)]
    pub remarks: Remarks,
}

/// What the gates saw that refuses nothing.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Remarks {
    /// Changes to tests that the slice allows. Each is a further criterion.
    pub concessions: Vec<Question>,
    /// Further questions for the auditor, if there is one.
    pub concerns: Vec<Question>,
    pub waived: Vec<Finding>,
    /// Commands whose result is known for the old code under the new tests.
    pub on_old_code: Vec<OldCodeResult>,
    /// New tests that pass without the change, and so show nothing.
    pub idle_tests: Vec<String>,
    /// New tests that fail on purpose, or their files where they cannot be told apart.
    #[serde(rename = "owed")]
    pub added_to_fail: Vec<String>,
    /// Checks that fail for such tests, of this slice or an earlier one.
    pub excused: Vec<String>,
    /// What could not be examined.
    pub notes: Vec<String>,
}

/// The result of a command on the parent's code with the attempt's tests. JSON has it as `[command, passed]`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(from = "(String, bool)", into = "(String, bool)")]
pub struct OldCodeResult {
    pub command: String,
    pub passed: bool,
}

impl From<(String, bool)> for OldCodeResult {
    fn from((command, passed): (String, bool)) -> Self {
        Self { command, passed }
    }
}

impl From<OldCodeResult> for (String, bool) {
    fn from(result: OldCodeResult) -> Self {
        (result.command, result.passed)
    }
}

impl Inspection {
    /// Adds findings. Those that a person has waived go to the remarks, and refuse nothing.
    pub fn add_findings(&mut self, findings: impl IntoIterator<Item = Finding>, waivers: &[Waiver]) {
        for finding in findings {
            if finding.is_waived_by(waivers) {
                self.remarks.waived.push(finding);
            } else {
                self.findings.push(finding);
            }
        }
    }
}

/// Files that were added to a slice at an agent's request.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Amendment {
    pub files: Vec<String>,
    pub reason: String,
    /// If not, the policy granted it.
    pub by_person: bool,
}

/// One call of the auditor: a valid audit, or what was wrong with its reply.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct AuditTry {
    pub call: Call,
    pub result: Result<Audit, Vec<String>>,
}

/// Why a driver left a run that still has work to do.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "kebab-case")]
pub enum Pause {
    Interrupted,
    /// Each `until` is in seconds since 1970.
    RateLimit {
        message: String,
        #[serde(default)]
        until: Option<i64>,
    },
    Budget {
        message: String,
        until: Option<i64>,
    },
    /// The next action is for an interactive agent.
    HandedOver,
    Environment {
        message: String,
    },
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "kebab-case")]
pub enum Ending {
    Landed {
        onto: String,
        commit: CommitId,
        /// All that landed, if a person had added commits to the run's branch.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        with_additions: Option<CommitRange>,
    },
    RolledBack {
        commit: CommitId,
    },
    Abandoned,
}

/// The change from one commit to a later one.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct CommitRange {
    pub from: CommitId,
    pub to: CommitId,
}

impl Task {
    pub fn slice(&self) -> Option<&str> {
        match self {
            Self::Prepare => None,
            Self::Probe { slice }
            | Self::Build { slice, .. }
            | Self::Adopt { slice, .. }
            | Self::Inspect { slice, .. }
            | Self::Audit { slice, .. }
            | Self::Commit { slice, .. } => Some(slice),
        }
    }

    /// The role of the agent that it takes, if it takes one.
    pub fn role(&self) -> Option<Role> {
        match self {
            Self::Build { role, .. } => Some(*role),
            Self::Audit { .. } => Some(Role::Auditor),
            _ => None,
        }
    }

    pub(super) fn accepts(&self, outcome: &Outcome) -> bool {
        match (self, outcome) {
            (Self::Build { role, .. }, Outcome::Built { call, .. }) => *role == call.role,
            (Self::Prepare, Outcome::Prepared { .. })
            | (Self::Probe { .. }, Outcome::Probed { .. })
            | (Self::Adopt { .. }, Outcome::Adopted { .. })
            | (Self::Inspect { .. }, Outcome::Inspected { .. })
            | (Self::Audit { .. }, Outcome::Audited { .. })
            | (Self::Commit { .. }, Outcome::Committed { .. }) => true,
            _ => false,
        }
    }
}
