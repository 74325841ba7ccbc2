//! The prompt variables of a builder, a fixer, a tester or an auditor.

use planproof_gates::Candidate;
use planproof_gates::signatures::Signatures;
use planproof_model::audit::Question;
use planproof_model::mutation::{Survivor, TestChange};
use planproof_model::run::{Run, SliceState};
use planproof_model::text::{abbreviated_list, head, truncate_with_note};
use planproof_model::verdict::Facts;
use planproof_model::{Change, CheckRun, Document, FileAction, Finding, Reason, Role, SliceKind, files};
use planproof_project::config::Service;
use planproof_project::{Project, Result};
use serde::Serialize;

use super::guidance::{Guidance, guidance};

/// The size limit in bytes of the plan's context, and of each guidance file.
const TEXT_LIMIT: usize = 40_000;
const DIFF_LIMIT: usize = 200_000;
/// The length limit of any list that grows with the plan or the change.
const LIST_LIMIT: usize = 200;
const CHANGES_LIMIT: usize = 1000;

/// The input of a role in a run. Templates get it as variables, and a `command` agent as the file `PLANPROOF_BRIEF`.
///
/// The field names are public: `docs/reference/prompts.md` lists them.
#[derive(Debug, Default, Serialize)]
pub struct Context {
    role: &'static str,
    plan: PlanFacts,
    slice: SliceFacts,
    /// For the auditor, the criteria that it must answer. For other roles, the slice's criteria except manual ones.
    criteria: Vec<Question>,
    commands: Vec<CommandFacts>,
    guidance: Vec<Guidance>,
    earlier: Vec<OtherSlice>,
    later: Vec<OtherSlice>,
    hints: Vec<String>,
    findings: Vec<NamedFinding>,
    round: usize,
    max_rounds: usize,
    interrupted: bool,
    changes: Vec<Change>,
    /// The number of changed files that `changes` leaves out.
    more_changes: usize,
    diff: String,
    diff_is_cut: bool,
    /// Why the auditor's last report on this same candidate was invalid.
    problems: Vec<String>,
    /// New tests that pass without the change.
    idle_tests: Vec<String>,
    /// The notes of the builder and the fixers.
    claims: Vec<String>,
    /// The mutants of the change that no command noticed.
    survivors: Vec<Survivor>,
    /// The accepted changes to existing tests.
    test_changes: Vec<TestChange>,
    /// What the gates could not examine.
    notes: Vec<String>,
    services: Vec<ServiceFacts>,
    /// For the tester: the changed files of the code, with their new declarations.
    signatures: Vec<Signatures>,
    /// For the auditor: the tester's files, if the fixer disputes them.
    independent_tests: Vec<Document>,
}

#[derive(Debug, Default, Serialize)]
struct ServiceFacts {
    command: String,
    /// The variable that holds its port.
    variable: String,
}

#[derive(Debug, Default, Serialize)]
struct PlanFacts {
    title: String,
    path: String,
    context: String,
    /// The specifications and designs that the plan refers to.
    documents: Vec<Document>,
    /// For the last slice, the criteria of the plan as a whole.
    criteria: Vec<Question>,
}

#[derive(Debug, Default, Serialize)]
struct SliceFacts {
    id: String,
    title: String,
    kind: SliceKind,
    text: String,
    /// Text that goes with the slice as data, such as a failed check's log.
    attachment: String,
    files: Vec<Change>,
    /// Optional tasks that were not requested.
    left_out: Vec<String>,
    /// Steps for a person.
    manual: Vec<String>,
    /// Files that were added to the slice at an agent's request, with the agent's reason.
    amendments: Vec<planproof_model::run::Amendment>,
    /// Whether the slice's new tests must fail until a later slice is built.
    adds_failing_tests: bool,
}

#[derive(Debug, Default, Serialize)]
#[expect(clippy::struct_excessive_bools, reason = "templates test each on its own")]
struct CommandFacts {
    command: String,
    /// Whether the command belongs to the slice, as opposed to the project's checks.
    own: bool,
    failed_before: bool,
    /// For the auditor: the result on the candidate.
    passed: bool,
    flaky: bool,
    output: String,
}

#[derive(Debug, Serialize)]
struct NamedFinding {
    /// What `waive` and a dispute call it.
    name: String,
    can_be_disputed: bool,
    #[serde(flatten)]
    finding: Finding,
}

impl From<&Finding> for NamedFinding {
    fn from(finding: &Finding) -> Self {
        Self { name: finding.name(), can_be_disputed: finding.can_be_disputed(), finding: finding.clone() }
    }
}

#[derive(Debug, Default, Serialize)]
struct OtherSlice {
    id: String,
    title: String,
    /// A summary of the changed files, if the slice has been committed.
    changed: String,
}

impl Context {
    /// Returns the context for a builder or a fixer. `interrupted` means that an earlier call left edits in the tree.
    pub fn for_builder(project: &Project, run: &Run, state: &SliceState, role: Role, interrupted: bool) -> Self {
        let criteria = state
            .slice
            .criteria
            .iter()
            .filter(|c| !c.manual)
            .map(|c| Question { id: c.id.clone(), text: c.text.clone() });
        Self {
            criteria: criteria.collect(),
            hints: state.hints.clone(),
            findings: state.open_findings().into_iter().map(NamedFinding::from).collect(),
            round: if role == Role::Fixer { state.calls_in_try(Role::Fixer) + 1 } else { 0 },
            max_rounds: run.config.audit.max_fix_rounds,
            interrupted,
            ..Self::new(project, run, state, role, &[])
        }
    }

    /// Returns the context for a tester. It has nothing of the attempt but the names and declarations in `signatures`.
    pub fn for_tester(
        project: &Project,
        run: &Run,
        state: &SliceState,
        signatures: impl Iterator<Item = Signatures>,
    ) -> Self {
        Self { signatures: signatures.take(LIST_LIMIT).collect(), ..Self::new(project, run, state, Role::Tester, &[]) }
    }

    /// Returns the context for an auditor. It has no earlier grade, finding or hint, so that each audit is independent.
    pub fn for_auditor(
        project: &Project,
        run: &Run,
        state: &SliceState,
        facts: Facts<'_>,
        candidate: &Candidate<'_>,
    ) -> Result<Self> {
        let changes = if state.slice.purpose == SliceKind::FinalReview { &candidate.changes()? } else { facts.changes };
        let locks = changes.iter().filter(|change| files::is_lock_file(&change.path));
        let omitted: Vec<_> = locks
            .filter_map(|change| project.dir.to_repo(&change.path))
            .chain(run.metadata.plan_in_repo().map(str::to_owned))
            .collect();
        let planproof_git::Patch { text: diff, is_cut: diff_is_cut } =
            project.repo.patch(candidate.parent, candidate.commit, &omitted, DIFF_LIMIT)?;
        let last_try = state.attempts.last().and_then(|attempt| attempt.audits.last());
        let mut base = Self::new(project, run, state, Role::Auditor, facts.after);
        for command in &mut base.commands {
            command.failed_before |= facts.turned_green(&command.command);
        }
        Ok(Self {
            criteria: facts.questions(),
            independent_tests: disputed_tests(project, state)?,
            changes: changes.iter().take(CHANGES_LIMIT).cloned().collect(),
            more_changes: changes.len().saturating_sub(CHANGES_LIMIT),
            diff,
            diff_is_cut,
            idle_tests: facts.remarks.idle_tests.clone(),
            survivors: facts.remarks.mutants.survivors.clone(),
            claims: state.agent_notes(),
            test_changes: facts.remarks.test_changes.iter().take(LIST_LIMIT).cloned().collect(),
            notes: facts.remarks.notes.clone(),
            problems: last_try.and_then(|audit| audit.result.clone().err()).unwrap_or_default(),
            ..base
        })
    }

    /// Returns a context with an entry in every list, for test-rendering a project's templates.
    pub(crate) fn sample() -> Self {
        let change = || vec![Change::new(FileAction::Modify, "a")];
        Self {
            plan: PlanFacts {
                context: "a".into(),
                documents: vec![Document::default()],
                criteria: vec![Question { id: "1".into(), text: "a".into() }],
                ..PlanFacts::default()
            },
            slice: SliceFacts {
                files: change(),
                left_out: vec!["a".into()],
                manual: vec!["a".into()],
                adds_failing_tests: true,
                attachment: "a".into(),
                ..SliceFacts::default()
            },
            criteria: vec![Question { id: "1".into(), text: "a".into() }],
            commands: vec![CommandFacts { output: "a".into(), ..CommandFacts::default() }],
            guidance: vec![Guidance::default()],
            earlier: vec![OtherSlice::default()],
            later: vec![OtherSlice::default()],
            hints: vec!["a".into()],
            findings: vec![NamedFinding::from(&Finding::new(Reason::Scope, "a").about("a").with_detail("a"))],
            claims: vec!["a".into()],
            interrupted: true,
            changes: change(),
            diff: "a".into(),
            diff_is_cut: true,
            problems: vec!["a".into()],
            idle_tests: vec!["a".into()],
            survivors: vec![Survivor { path: "a".into(), line: 1, change: "a".into() }],
            test_changes: vec![TestChange { path: "a".into(), name: "a".into(), what: "a".into() }],
            notes: vec!["a".into()],
            services: vec![ServiceFacts::default()],
            signatures: vec![Signatures { path: "a".into(), declarations: vec!["a".into()] }],
            independent_tests: vec![Document::default()],
            ..Self::default()
        }
    }

    fn new(project: &Project, run: &Run, state: &SliceState, role: Role, after: &[CheckRun]) -> Self {
        let slice = &state.slice;
        let own = slice.commands();
        // A slice that lists no files may change any, so granted files must not give it a list.
        let granted = if slice.files.is_empty() {
            Vec::new()
        } else {
            [state.granted_files(), run.files_of_broken_slices(state)].concat()
        };
        let granted = granted.into_iter().map(|path| Change::new(FileAction::Modify, path));
        let checks = run.checks(Some(state));
        let project_checks = checks.iter().map(String::as_str).filter(|command| !own.contains(command));
        let command = |command: &str| {
            let result = CheckRun::find(after, command);
            let failed_before = CheckRun::find(state.before(), command).is_some_and(|run| !run.passed());
            let output = match result {
                // The gates have compared the failures. The old ones say nothing about the change.
                Some(run) if failed_before && !run.passed() && !own.contains(&command) => {
                    run.output.trim_end().lines().next_back().unwrap_or_default()
                }
                Some(run) => &run.output,
                None => "",
            };
            CommandFacts {
                command: command.to_owned(),
                own: own.contains(&command),
                failed_before,
                passed: result.is_some_and(CheckRun::passed),
                flaky: result.is_some_and(|run| run.flaky),
                output: output.to_owned(),
            }
        };
        let (done, open): (Vec<_>, Vec<_>) = run
            .slices
            .iter()
            .filter(|other| other.slice.id != slice.id && (!other.slice.purpose.is_added() || other.has_own_commit()))
            .partition(|other| other.is_built() && !other.slice.optional);
        Self {
            role: role.name(),
            plan: PlanFacts {
                title: run.config.plan.title.clone(),
                path: match run.metadata.plan_in_repo() {
                    Some(path) => project.dir.from_repo(path),
                    None if run.config.plan.is_request() => String::new(),
                    None => run.metadata.plan.clone(),
                },
                context: truncate(&run.config.plan.context),
                documents: run.config.plan.documents.clone(),
                criteria: slice
                    .criteria
                    .iter()
                    .filter(|one| one.is_plan_wide() && !one.manual)
                    .map(|one| Question { id: one.id.clone(), text: one.text.clone() })
                    .collect(),
            },
            slice: SliceFacts {
                id: slice.id.clone(),
                title: slice.title.clone(),
                kind: slice.purpose,
                text: slice.text.clone(),
                attachment: attachment(run, state),
                files: slice.files.iter().map(|file| Change::new(file.action, &file.path)).chain(granted).collect(),
                left_out: slice.left_out.clone(),
                manual: slice.manual_steps().map(|step| step.text.clone()).collect(),
                amendments: state.amendments.clone(),
                adds_failing_tests: slice.purpose == SliceKind::FailingTests && !slice.closes,
            },
            commands: own.iter().copied().chain(project_checks).map(command).collect(),
            guidance: guidance(project, &state.slice.files),
            services: project
                .config
                .services
                .iter()
                .filter(|(_, service)| {
                    own.iter().copied().chain(checks.iter().map(String::as_str)).any(|command| service.is_for(command))
                })
                .map(|(name, service)| ServiceFacts {
                    command: service.command.clone(),
                    variable: Service::port_variable(name),
                })
                .collect(),
            earlier: done[done.len().saturating_sub(LIST_LIMIT)..]
                .iter()
                .map(|other| OtherSlice::of(run, other))
                .collect(),
            later: open.iter().take(LIST_LIMIT).map(|other| OtherSlice::of(run, other)).collect(),
            ..Self::default()
        }
    }
}

impl OtherSlice {
    fn of(run: &Run, state: &SliceState) -> Self {
        let changes = match run.facts(state) {
            Some(facts) if state.is_built() => facts.changes,
            _ => &[],
        };
        let notes: Vec<_> = changes.iter().map(|change| format!("{} {}", change.action.past(), change.path)).collect();
        Self { id: state.slice.id.clone(), title: state.slice.title.clone(), changed: abbreviated_list(&notes) }
    }
}

/// Returns what goes with an added slice. For the final review, that is the slices with their waivers and deductions.
fn attachment(run: &Run, state: &SliceState) -> String {
    if state.slice.purpose != SliceKind::FinalReview {
        return state.addition.as_ref().map(|addition| addition.attachment.clone()).unwrap_or_default();
    }
    let describe = |built: &SliceState| {
        let waivers =
            built.waivers.iter().map(|waiver| format!("\nA person has accepted {}: {}", waiver.finding, waiver.reason));
        let audit = built.last_audit();
        let deductions = audit
            .iter()
            .flat_map(|audit| &audit.deductions)
            .map(|known| format!("\nIts audit has reported: {}", known.finding));
        std::iter::once(built.slice.text.clone()).chain(waivers).chain(deductions).collect::<String>()
    };
    let slices: Vec<_> =
        run.built().into_iter().filter(|built| built.slice.purpose != SliceKind::FinalReview).map(describe).collect();
    truncate_with_note(&slices.join("\n\n"), DIFF_LIMIT)
}

fn disputed_tests(project: &Project, state: &SliceState) -> Result<Vec<Document>> {
    if !state.disputes_independent_tests() {
        return Ok(Vec::new());
    }
    let Some(tests) = state.withheld_tests() else { return Ok(Vec::new()) };
    let mut documents = Vec::new();
    for path in tests.files.iter().take(LIST_LIMIT) {
        let bytes = project.repo.read(&tests.commit, &project.dir.to_repo(path).unwrap_or_default(), DIFF_LIMIT)?;
        let text = planproof_model::encoding::decode(&bytes.unwrap_or_default()).text.into_owned();
        documents.push(Document { path: path.clone(), text: truncate_with_note(&text, TEXT_LIMIT) });
    }
    Ok(documents)
}

pub(super) fn truncate(text: &str) -> String {
    if text.len() <= TEXT_LIMIT {
        text.to_owned()
    } else {
        format!("{}\n[cut here; the file has the rest]", head(text, TEXT_LIMIT))
    }
}
