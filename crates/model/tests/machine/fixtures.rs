//! Builders for a run's inputs.

use planproof_model::approval::Policy;
use planproof_model::audit::{Answer, Audit, AuditRules, Deduction, Evidence, Side};
use planproof_model::dispute::{Claims, Dispute};
use planproof_model::mutation::Mutation;
use planproof_model::paths::ProjectDir;
use planproof_model::run::{
    Action, Approval, AuditorCall, IndependentResult, Inspection, Outcome, Remarks, Run, RunConfig, RunMetadata, Task,
    TesterCall, WithheldTests,
};
use planproof_model::{
    Call, Change, CheckRun, CheckStatus, Choices, CommitId, Criterion, Encoding, FileAction, Finding, Plan, Reason,
    Reply, Role, Slice, Snapshot, TreeId, Usage,
};

pub fn snapshot(name: &str) -> Snapshot {
    Snapshot { commit: CommitId::new(format!("commit-{name}")), tree: TreeId::new(format!("tree-{name}")) }
}

pub fn metadata() -> RunMetadata {
    RunMetadata {
        id: "run".into(),
        project: ProjectDir::default(),
        plan: "plan.md".into(),
        commits_plan: true,
        branch: "planproof/plan".into(),
        base: snapshot("base"),
        base_branch: Some("main".into()),
    }
}

/// Builds slices "1", "2", ... with these dependencies, each with one command and one criterion for the auditor.
pub fn run_config(dependencies: &[&[&str]]) -> RunConfig {
    let slice = |(index, depends_on): (usize, &&[&str])| Slice {
        id: (index + 1).to_string(),
        title: "Add a part".into(),
        criteria: vec![
            Criterion {
                id: "1".into(),
                text: "`own` exits 0".into(),
                command: Some("own".into()),
                ..Criterion::default()
            },
            Criterion { id: "2".into(), text: "it is documented".into(), judged: true, ..Criterion::default() },
        ],
        files: vec![planproof_model::PlannedFile::new(FileAction::Modify, format!("part-{index}"), 1)],
        depends_on: depends_on.iter().map(ToString::to_string).collect(),
        ..Slice::default()
    };
    RunConfig {
        plan: Plan { slices: dependencies.iter().enumerate().map(slice).collect(), ..Plan::default() },
        text: "first".into(),
        encoding: Encoding::default(),
        choices: Choices::default(),
        settings: String::new(),
        agents: String::new(),
        checks: vec!["suite".into()],
        has_auditor: true,
        has_tester: false,
        final_review: false,
        audit: AuditRules::default(),
        policy: Policy { auto_approve: vec![], require_approval: vec![], ..Policy::default() },
        approval: Approval::Granted,
        on_wait: None,
        jobs: 1,
        flags: planproof_model::run::RunFlags::default(),
    }
}

fn check(command: &str, passed: bool) -> CheckRun {
    CheckRun {
        command: command.into(),
        status: if passed { CheckStatus::Passed } else { CheckStatus::Failed },
        ..CheckRun::default()
    }
}

/// One way in which an action can go wrong. Each affects one type of action, and the others succeed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fault {
    None,
    GreenBefore,
    SameTree,
    AgentBlocked,
    AgentFailed,
    Amends(&'static str),
    Conflict,
    GateRefuses,
    RedWithoutFinding,
    Deletes,
    Invalid,
    Unmet,
    Unanswered,
    CitesOldLine,
    Deduct(u32),
    /// The gates ask for mutants, and those refuse the attempt.
    Vacuous,
    /// The gates ask for mutants.
    HasMutants,
    /// The fixer disputes the finding of `GateRefuses`.
    Disputes,
    /// The auditor rules against a dispute.
    UpholdsFinding,
}

/// Makes up the outcome of an action.
pub fn outcome(run: &Run, action: &Action, fault: Fault) -> Outcome {
    let call = |role| Call { agent: "agent".into(), role, millis: 1, usage: Usage::UNKNOWN };
    let fresh = snapshot(&action.id.to_string());
    match &action.task {
        Task::Prepare => Outcome::Prepared {
            checks: run.config.checks.iter().map(|command| check(command, true)).collect(),
            done_commands: Vec::new(),
            hooks_need_base_branch: false,
        },
        Task::Probe { .. } => Outcome::Probed { checks: vec![check("own", fault == Fault::GreenBefore)] },
        Task::Build { role, .. } => Outcome::Built {
            work: if fault == Fault::SameTree { Snapshot { tree: TreeId::new("same"), ..fresh } } else { fresh },
            reply: match fault {
                Fault::AgentBlocked => Reply::Blocked { why: "no".into() },
                Fault::Amends(path) => Reply::Amend { files: vec![path.into()], reason: String::new() },
                Fault::AgentFailed => Reply::Failed { why: "crashed".into() },
                _ => Reply::Done,
            },
            call: call(*role),
            claims: match fault {
                Fault::Disputes => Claims {
                    notes: Vec::new(),
                    dispute: Some(Dispute { findings: vec!["scope:b".into()], reason: String::new() }),
                },
                _ => Claims::default(),
            },
        },
        Task::Adopt { .. } => Outcome::Adopted {
            work: fresh,
            conflicts: if fault == Fault::Conflict { vec!["a".into()] } else { Vec::new() },
            moved: Some(vec![if fault == Fault::CitesOldLine { "a" } else { "b" }.into()]),
        },
        Task::Mutate { .. } => {
            let findings =
                if fault == Fault::Vacuous { vec![Finding::new(Reason::VacuousTests, "b")] } else { Vec::new() };
            Outcome::Mutated { mutation: Mutation { findings, ..Mutation::default() } }
        }
        Task::Inspect { slice, work } => {
            let state = run.slice(slice);
            let action = if fault == Fault::Deletes { FileAction::Delete } else { FileAction::Modify };
            let mut inspection = Inspection {
                candidate: work.clone(),
                changes: ["a"]
                    .into_iter()
                    .chain(state.iter().flat_map(|state| state.granted_files()))
                    .map(|path| Change::new(action, path))
                    .collect(),
                checks: vec![check("own", fault != Fault::RedWithoutFinding), check("suite", true)],
                findings: Vec::new(),
                remarks: Remarks::default(),
                needs_mutation: matches!(fault, Fault::Vacuous | Fault::HasMutants),
            };
            if let Some(state) = state.filter(|_| fault == Fault::GateRefuses) {
                inspection.add_findings([Finding::new(Reason::Scope, "b").about("b")], &state.set_aside());
                state.separate_disputed(&mut inspection);
            }
            Outcome::Inspected { inspection: Box::new(inspection) }
        }
        Task::WriteTests { .. } => {
            let tests =
                WithheldTests { commit: fresh.commit, files: vec!["test_a".into()], command: "independent".into() };
            let result = if fault == Fault::AgentFailed { Err("crashed".into()) } else { Ok(tests) };
            Outcome::TestsWritten { tester: Box::new(TesterCall { call: call(Role::Tester), result }) }
        }
        Task::RunTests { .. } => Outcome::TestsRun {
            result: match fault {
                Fault::GateRefuses => IndependentResult::Failed {
                    finding: Finding::new(Reason::IndependentTestFailed, "a").about("tests"),
                },
                Fault::Invalid => IndependentResult::Unusable { why: "nonsense".into() },
                _ => IndependentResult::Passed { run: Box::new(check("independent", true)) },
            },
        },
        Task::Audit { .. } => {
            Outcome::Audited { audit: AuditorCall { call: call(Role::Auditor), result: audit(fault) } }
        }
        Task::Commit { .. } => Outcome::Committed { commit: fresh.commit },
    }
}

fn audit(fault: Fault) -> Result<Audit, Vec<String>> {
    let changed = fault != Fault::CitesOldLine;
    let evidence = vec![Evidence::Lines {
        path: "a".into(),
        line: 1,
        end_line: 1,
        quote: "x".into(),
        at: Side::Candidate,
        changed,
    }];
    let answer =
        Answer { id: "2".into(), met: fault != Fault::Unmet, reason: String::new(), evidence: evidence.clone() };
    let ruling = Answer { id: "dispute-1".into(), met: fault != Fault::UpholdsFinding, ..answer.clone() };
    let answers = ["2", "whole", "shown", "merged"].map(|id| Answer { id: id.into(), ..answer.clone() });
    let audit = Audit { answers: answers.into_iter().chain([ruling]).collect(), ..Audit::default() };
    match fault {
        Fault::Invalid => Err(vec!["no report".into()]),
        Fault::Unanswered => Ok(Audit::default()),
        Fault::Deduct(points) => {
            let deduction =
                Deduction { points, dimension: "scope".into(), finding: "x".into(), fix: String::new(), evidence };
            Ok(Audit { deductions: vec![deduction], ..audit })
        }
        _ => Ok(audit),
    }
}
