//! `planproof verify`: runs the gates on any branch.
//!
//! The rules come from the base commit, so that a branch cannot switch off its own checks.

mod receipts;
mod rules;

use planproof_git::LogEntry;
use std::path::Path;

use itertools::Itertools;

use planproof_calls::Roles;
use planproof_calls::prompts::Prompts;
use planproof_model::approval::Policy;
use planproof_model::audit::AuditRules;
use planproof_model::files::is_rule_file;
use planproof_model::run::{
    Approval, Input, InvalidTransition, Outcome, Remarks, Run, RunConfig, RunMetadata, RunStatus, SliceStatus, Task,
    Verdict,
};
use planproof_model::text::one_line;
use planproof_model::verdict::Proof;
use planproof_model::{
    Call, Change, CheckRun, Choices, CommitId, Encoding, Finding, Reason, Reply, Role, Slice, Snapshot, Usage, Waiver,
};
use planproof_project::{Code, Error, Invocation, Project, Result};
use planproof_workspace::preflight;
use planproof_workspace::trees::Lease;
use serde::Serialize;

pub use self::receipts::CheckedReceipt;
pub use self::rules::Rules;
use crate::perform::{ActionContext, Performer, tree_kind_for};

#[derive(Clone, Copy, Debug)]
pub struct Request<'a> {
    /// The revision to verify.
    pub head: &'a str,
    pub plan: Option<&'a Path>,
    /// Verify only these slices of the plan. If empty, verify all that are not done.
    pub slices: &'a [String],
    pub auditor: Option<&'a str>,
    /// The names of findings to waive.
    pub waived: &'a [String],
    /// Run the commands of each receipt again, on its own commit.
    pub rerun: bool,
    pub accept_broken_checks: bool,
}

#[derive(Debug, Serialize)]
pub struct Verification {
    pub run: String,
    pub status: RunStatus,
    pub branch: String,
    pub base: CommitId,
    pub head: CommitId,
    pub slices: Vec<VerifiedSlice>,
    pub findings: Vec<Finding>,
    pub files: Vec<Change>,
    pub checks: Vec<CheckRun>,
    #[serde(flatten)]
    pub remarks: Remarks,
    pub receipts: Vec<CheckedReceipt>,
}

#[derive(Debug, Serialize)]
pub struct VerifiedSlice {
    pub id: String,
    pub title: String,
    pub status: SliceStatus,
    pub commit: Option<CommitId>,
    pub grade: Option<u32>,
    pub proof: Option<Proof>,
    pub reasons: Vec<Reason>,
}

/// Verifies the commits between the base and `request.head`.
///
/// `invocation.project` must be configured with the base's rules: see [`Rules`].
pub fn verify(invocation: &Invocation<'_>, rules: &Rules, request: Request<'_>) -> Result<Verification> {
    let project = invocation.project;
    let head = rules::resolve(project, request.head)?;
    let base = project.repo.merge_base(&rules.base.commit, &head.commit)?.ok_or_else(|| {
        Error::input(Code::Usage, "the base and the head have no commit in common")
            .hint("in a shallow clone, fetch their history: git fetch --unshallow")
    })?;
    let base = rules::resolve(project, base.as_str())?;
    let plan = request.plan.map(|path| rules.plan(project, path)).transpose()?;
    let slices = rules::slices_to_prove(plan.as_ref(), request.slices)?;
    // Without a plan there is nothing to audit against.
    let roles = Roles::for_audit(
        project,
        if plan.is_some() { request.auditor } else { Some("none") },
        plan.as_ref().map_or(Path::new(""), |plan| &plan.file),
    )?;
    preflight::check(project, preflight::Work::RunPrograms)?;

    let metadata = RunMetadata {
        id: format!("verify-{}", head.commit.short()),
        project: project.dir.clone(),
        plan: plan.as_ref().map(|plan| plan.path.clone()).unwrap_or_default(),
        commits_plan: false,
        branch: "planproof/verify".to_owned(),
        base,
        base_branch: None,
    };
    let (whole, manual) = rules::as_single_slice(plan.as_ref(), &slices);
    let run_config = RunConfig {
        checks: whole.append_checks_to(project.setup_and_checks(&rules.base.commit)?.checks),
        plan: whole,
        encoding: Encoding::default(),
        choices: Choices::default(),
        text: String::new(),
        settings: String::new(),
        agents: String::new(),
        has_auditor: roles.auditor.is_some(),
        has_tester: false,
        final_review: false,
        audit: AuditRules { max_fix_rounds: 0, ..project.config.audit },
        // The approval policy is off, since a person reviews the branch anyway.
        policy: Policy { files_deleted: usize::MAX, require_approval: Vec::new(), ..Policy::default() },
        approval: Approval::Granted,
        jobs: 1,
        on_wait: None,
        flags: planproof_model::run::RunFlags::default(),
    };
    let mut run = Run::start(metadata, run_config).0;
    let receipts = receipts::check(invocation, &run.metadata.base.commit, &head.commit, request.rerun)?;
    for state in &mut run.slices {
        let waiver = |name: &String| Waiver {
            finding: name.clone(),
            reason: "named with --waive".to_owned(),
            by: String::new(),
        };
        state.waivers = request.waived.iter().map(waiver).collect();
        // Receipts are not signed. Their amendments may widen the scope, except to rule files.
        // Their waivers are ignored.
        let amendments =
            receipts.iter().filter(|receipt| receipt.faults.is_empty()).flat_map(|receipt| &receipt.amendments);
        let granted = amendments.filter(|amendment| !amendment.files.iter().any(|path| is_rule_file(path)));
        state.amendments = granted
            .map(|amendment| planproof_model::run::Amendment { needs: Vec::new(), ..amendment.clone() })
            .collect();
    }
    let mut credential_findings = credentials_in_earlier_commits(project, &run.metadata.base.commit, &head.commit)?;
    credential_findings.retain(|finding| !request.waived.contains(&finding.name()));
    let run = run_gates(invocation, &roles, run, &head, request)?;
    let mut verification = Verification::new(&run, &slices, head.commit, request.head, receipts, credential_findings);
    let still_red = verification.checks.iter().filter(|check| check.is_old_failure);
    verification.remarks.notes.extend(
        still_red
            .map(|check| format!("`{}` fails on this branch, as it does on the base", one_line(&check.command, 200))),
    );
    verification
        .remarks
        .notes
        .extend(manual.iter().map(|step| format!("manual step, not verified: {}", one_line(step, 200))));
    Ok(verification)
}

/// Searches each commit before `head` for credentials. They are published even if a later commit removes them.
fn credentials_in_earlier_commits(project: &Project, base: &CommitId, head: &CommitId) -> Result<Vec<Finding>> {
    let mut findings = Vec::new();
    for LogEntry { commit, .. } in
        project.repo.commits_between(base, head)?.iter().filter(|entry| entry.commit != *head)
    {
        let Some(parent) = project.repo.parent(commit)? else { continue };
        let found = planproof_project::credentials::search_commit(project, &parent, commit)?.findings();
        findings.extend(
            found
                .into_iter()
                .map(|finding| Finding { summary: format!("in {}, {}", commit.short(), finding.summary), ..finding }),
        );
    }
    Ok(findings)
}

/// Drives the run machine with `head` in place of a builder's work, and stops before the commit.
fn run_gates(
    invocation: &Invocation<'_>,
    roles: &Roles,
    mut run: Run,
    head: &Snapshot,
    request: Request<'_>,
) -> Result<Run> {
    let prompts = Prompts::load(invocation.project)?;
    let mut performer = Performer::new(invocation, roles, &prompts);
    let Invocation { project, observer, .. } = *invocation;
    performer.accepts_broken_checks = request.accept_broken_checks;
    performer.runs_hooks = false;
    while let Some(action) = run.actions().first().cloned() {
        let outcome = match action.task {
            Task::Build { role: Role::Builder, .. } => {
                let call =
                    Call { agent: request.head.to_owned(), role: Role::Builder, millis: 0, usage: Usage::default() };
                Outcome::Built {
                    work: head.clone(),
                    reply: Reply::Done,
                    call,
                    claims: planproof_model::dispute::Claims::default(),
                }
            }
            Task::Build { .. } => return Err(InvalidTransition::Action(action.id).into()),
            Task::Commit { .. } => break,
            _ => {
                let lease = &Lease::take(project, tree_kind_for(&action.task))?;
                ActionContext {
                    performer: &performer,
                    project,
                    observer,
                    lease,
                    run: &run,
                    action: &action,
                    may_have_started: false,
                }
                .perform()?
            }
        };
        run.accept(Input::Finished { action: action.id, outcome })?;
    }
    Ok(run)
}

impl Verification {
    fn new(
        run: &Run,
        slices: &[&Slice],
        head: CommitId,
        branch: &str,
        receipts: Vec<CheckedReceipt>,
        mut credential_findings: Vec<Finding>,
    ) -> Self {
        let attempt = run.slices.first().and_then(|state| state.attempts.last());
        let inspection = attempt.and_then(|attempt| attempt.inspection.clone());
        let mut findings = attempt.map(|attempt| attempt.findings().to_vec()).unwrap_or_default();
        // Without a plan there are no criteria to prove, and no change is required.
        findings
            .retain(|finding| !slices.is_empty() || ![Reason::Unproven, Reason::NoChange].contains(&finding.reason));
        credential_findings.retain(|old| findings.iter().all(|finding| finding.name() != old.name()));
        findings.extend(credential_findings);
        findings.extend(receipts.iter().flat_map(CheckedReceipt::findings));
        let passed = findings.is_empty();
        let proof = match attempt.and_then(|attempt| attempt.verdict.as_ref()) {
            Some(Verdict::Proven { proof, .. }) if passed => Some(*proof),
            _ => None,
        };
        let reasons: Vec<_> = findings.iter().map(|finding| finding.reason).unique().collect();
        let verified = |slice: &Slice| VerifiedSlice {
            id: slice.id.clone(),
            title: slice.title.clone(),
            status: if passed { SliceStatus::Passed } else { SliceStatus::Blocked },
            commit: if passed { Some(head.clone()) } else { None },
            grade: attempt.and_then(|attempt| Some(attempt.audit()?.grade())),
            proof,
            reasons: reasons.clone(),
        };
        let slices = if slices.is_empty() {
            run.slices.iter().map(|state| verified(&state.slice)).collect()
        } else {
            slices.iter().copied().map(verified).collect()
        };
        let (files, checks, remarks) = inspection
            .map(|inspection| (inspection.changes, inspection.checks, inspection.remarks))
            .unwrap_or_default();
        let status = if passed { RunStatus::Completed } else { RunStatus::Blocked };
        let base = run.metadata.base.commit.clone();
        let run = run.metadata.id.clone();
        Self { run, status, branch: branch.to_owned(), base, head, slices, findings, files, checks, remarks, receipts }
    }
}
