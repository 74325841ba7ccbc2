//! The events in a run's journal. They are stored as JSON, so names may be added but never changed or removed.

use serde::{Deserialize, Serialize};

use super::{Addition, IndependentResult, Inspection, RunConfig, RunMetadata, TesterCall};
use crate::approval::Trigger;
use crate::audit::Audit;
use crate::dispute::{Claims, Dispute};
use crate::mutation::Mutation;
use crate::verdict::Proof;
use crate::{Call, CheckRun, CommitId, Confirmation, Finding, Reply, Role, Snapshot, TreeId, Waiver};

/// One entry of a run's journal.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "source", rename_all = "kebab-case")]
pub enum Event {
    Input(Input),
    Decision(Decision),
}

impl Event {
    /// The JSON fields that are stored without redaction, because resuming a run needs their exact values.
    ///
    /// Their commands and text come from the plan and the configuration. A run does not start if those add a
    /// credential.
    pub const UNREDACTED_FIELDS: &[&str] = &[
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
        "added_checks",
        "done_commands",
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

/// Something that happened outside the state machine.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "event", rename_all = "kebab-case")]
pub enum Input {
    Started {
        #[serde(rename = "origin")]
        metadata: RunMetadata,
        #[serde(rename = "terms")]
        run_config: Box<RunConfig>,
    },
    /// The plan, the configuration or the approval changed.
    Revised {
        #[serde(rename = "terms")]
        run_config: Box<RunConfig>,
        /// The slice ids that now refer to different work. Their attempts and answers are dropped.
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        replaced: Vec<String>,
    },
    /// A driver resumed the run, for all slices or for the one in `goal`.
    Resumed {
        goal: Option<String>,
        /// Checks that failed on the tip are not run again.
        #[serde(default, skip_serializing_if = "std::ops::Not::not")]
        keeps_baseline: bool,
    },
    Paused {
        pause: Pause,
    },
    Finished {
        action: u32,
        outcome: Outcome,
    },
    /// A person gave advice for the slice's next agent call.
    Hinted {
        slice: String,
        hint: String,
    },
    RetryAsked {
        slice: String,
    },
    /// The plan's previous run has built this slice, and landed without it. That work becomes the first attempt.
    Inherited {
        slice: String,
        work: CommitId,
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
        /// The work that the person saw.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        tree: Option<TreeId>,
        #[serde(default)]
        by: String,
    },
    Waived {
        slice: String,
        waiver: Waiver,
    },
    Confirmed {
        slice: String,
        confirmation: Confirmation,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        tree: Option<TreeId>,
    },
    /// A follow-up or a merge was added to the finished run.
    Added {
        addition: Box<Addition>,
    },
    /// A follow-up or a merge was given up.
    Dropped {
        slice: String,
    },
    Ended {
        ending: Ending,
    },
}

/// A decision that the state machine made.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "event", rename_all = "kebab-case")]
pub enum Decision {
    /// A try at the slice begins, with its own fix rounds.
    Opened {
        slice: String,
        /// The slice is the last, so it must also prove the plan-wide criteria.
        #[serde(default)]
        closes: bool,
    },
    Issued {
        action: Action,
    },
    /// An edit to the plan or a new tip made the action useless.
    Withdrawn {
        action: u32,
    },
    Judged {
        slice: String,
        verdict: Verdict,
    },
    /// An agent's request for more files was granted.
    Amended {
        slice: String,
        amendment: Amendment,
    },
    Blocked {
        slice: String,
    },
    /// The previous attempt's audit is reused: the work only moved to a later parent, and its evidence is unchanged.
    AuditKept {
        slice: String,
    },
    /// The gates will set these findings aside, and the auditor will rule on them.
    Disputed {
        slice: String,
        dispute: Dispute,
    },
    /// Later slices are now built on this one, which is not on the branch yet.
    Stacked {
        slice: String,
    },
    /// The plan's slices are all built, so the final review follows.
    ReviewAdded {
        addition: Box<Addition>,
    },
    /// The top slice has left the stack.
    Unstacked {
        slice: String,
    },
}

/// The judgement on one attempt.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "kebab-case")]
pub enum Verdict {
    Refused {
        findings: Vec<Finding>,
    },
    /// A person must approve the proven diff or the requested files, or do the manual steps.
    Held {
        triggers: Vec<Trigger>,
    },
    Proven {
        proof: Proof,
        grade: Option<u32>,
    },
}

/// A task that the state machine has issued to the driver.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Action {
    /// Counts up from 1 within a run.
    pub id: u32,
    /// The commit that the task builds on: the head when the action was issued, or the parent of a continued attempt.
    pub parent: CommitId,
    pub task: Task,
}

/// The work that an action asks for. Each variant has a matching [`Outcome`].
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "kebab-case")]
pub enum Task {
    /// Set up the proof tree, and run the project's checks on the parent.
    Prepare,
    /// Run the slice's commands on the parent, to see which of them fail before the change.
    Probe {
        slice: String,
    },
    /// Call an agent on the files of `from`, or of the parent.
    Build {
        slice: String,
        role: Role,
        from: Option<CommitId>,
    },
    /// Turn earlier work into a new attempt, on the parent and with the current plan.
    Adopt {
        slice: String,
        work: CommitId,
    },
    /// Run the commit hooks and the gates on an attempt.
    Inspect {
        slice: String,
        work: Snapshot,
    },
    /// Run the tests on mutants of an attempt that has passed the other gates.
    Mutate {
        slice: String,
    },
    /// Call the tester on the parent's files.
    WriteTests {
        slice: String,
    },
    /// Run the tester's tests on an attempt that has passed the gates.
    RunTests {
        slice: String,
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

/// The result of a [`Task`].
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "kebab-case")]
pub enum Outcome {
    Prepared {
        checks: Vec<CheckRun>,
        /// The commands of slices that were done before the run began, if they pass on its base.
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        done_commands: Vec<String>,
        /// The pre-commit hook rejects the name of the run's branch, and accepts that of the user's.
        #[serde(default, skip_serializing_if = "std::ops::Not::not")]
        hooks_need_base_branch: bool,
    },
    Probed {
        checks: Vec<CheckRun>,
    },
    Built {
        work: Snapshot,
        reply: Reply,
        call: Call,
        #[serde(default, skip_serializing_if = "Claims::is_empty")]
        claims: Claims,
    },
    Adopted {
        work: Snapshot,
        conflicts: Vec<String>,
        /// The files that differ from the earlier work, if they are known.
        #[serde(default)]
        moved: Option<Vec<String>>,
    },
    Inspected {
        inspection: Box<Inspection>,
    },
    Mutated {
        mutation: Mutation,
    },
    TestsWritten {
        tester: Box<TesterCall>,
    },
    TestsRun {
        result: IndependentResult,
    },
    Audited {
        audit: AuditorCall,
    },
    Committed {
        commit: CommitId,
    },
}

/// Files that were added to a slice at an agent's request.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Amendment {
    pub files: Vec<String>,
    pub reason: String,
    /// Whether the request is for a person to grant, rather than the policy.
    pub by_person: bool,
    /// What a person must approve before the slice can be committed with these files.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub needs: Vec<Trigger>,
}

/// One auditor call, with its valid audit or the problems in its reply.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct AuditorCall {
    pub call: Call,
    pub result: Result<Audit, Vec<String>>,
}

/// Why a driver stopped while the run still had work to do.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "kebab-case")]
pub enum Pause {
    Interrupted,
    /// `until` is in Unix seconds, here and in `Budget`.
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

/// How a run was closed.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "kebab-case")]
pub enum Ending {
    Landed {
        onto: String,
        commit: CommitId,
        /// The whole range that landed, if a person had added commits to the run's branch.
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
            | Self::Mutate { slice }
            | Self::WriteTests { slice }
            | Self::RunTests { slice }
            | Self::Audit { slice, .. }
            | Self::Commit { slice, .. } => Some(slice),
        }
    }

    /// Returns the role of the agent that this task calls, if it calls one.
    pub fn role(&self) -> Option<Role> {
        match self {
            Self::Build { role, .. } => Some(*role),
            Self::Audit { .. } => Some(Role::Auditor),
            Self::WriteTests { .. } => Some(Role::Tester),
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
            | (Self::Mutate { .. }, Outcome::Mutated { .. })
            | (Self::WriteTests { .. }, Outcome::TestsWritten { .. })
            | (Self::RunTests { .. }, Outcome::TestsRun { .. })
            | (Self::Audit { .. }, Outcome::Audited { .. })
            | (Self::Commit { .. }, Outcome::Committed { .. }) => true,
            _ => false,
        }
    }
}
