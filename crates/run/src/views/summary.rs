//! The `summary` and `diff` views: what a run changed, and the evidence for it.

use planproof_gates::Candidate;
use planproof_model::audit::{Deduction, Evidence};
use planproof_model::paths::{Pattern, ProjectDir};
use planproof_model::run::{Ending, Run, SliceState};
use planproof_model::{Change, CheckRun, CommitId};
use planproof_project::{Code, Error, Project, Result};
use serde::Serialize;

use crate::views::report::RunReport;
use crate::views::review::{self, ReviewItem};

/// The largest diff that `diff` shows, in bytes.
const DIFF_LIMIT: usize = 32 << 20;

#[derive(Debug, Serialize)]
pub struct Summary {
    #[serde(flatten)]
    pub report: RunReport,
    /// The paragraphs of the plan or the request that say what the run is for.
    pub purpose: Vec<String>,
    /// What a person should look at, most important first.
    pub review: Vec<ReviewItem>,
    pub files: Vec<Change>,
    pub evidence: Vec<EvidenceRow>,
    /// The deductions of audits that still passed.
    pub deductions: Vec<OfSlice<Deduction>>,
    pub checks: Vec<OfSlice<CheckRow>>,
    /// A sentence on how to revert the run.
    pub way_back: String,
}

/// A row, with the id of the slice that it belongs to.
#[derive(Debug, Serialize)]
pub struct OfSlice<T> {
    pub slice: String,
    #[serde(flatten)]
    pub item: T,
}

#[derive(Debug, Serialize)]
pub struct EvidenceRow {
    pub slice: String,
    pub criterion: String,
    pub text: String,
    pub command: Option<String>,
    pub failed_before: bool,
    /// For a manual step, the person who confirmed it.
    pub confirmed_by: Option<String>,
    pub citations: Vec<Evidence>,
}

#[derive(Debug, Serialize)]
pub struct CheckRow {
    #[serde(flatten)]
    pub run: CheckRun,
    pub failed_before: bool,
    /// The check fails only because of tests that were added to fail.
    pub excused: bool,
}

impl Summary {
    pub fn new(project: &Project, run: &Run) -> Result<Self> {
        let metadata = &run.metadata;
        let whole = Candidate {
            repo: &project.repo,
            project: &metadata.project,
            parent: &run.base().commit,
            commit: &run.tip.commit,
            plan: &metadata.plan,
        };
        let mut summary = Self {
            report: RunReport::new(project, run),
            purpose: crate::commits::message::purpose(run),
            review: review::items(project, run),
            files: whole.changes()?,
            evidence: Vec::new(),
            deductions: Vec::new(),
            checks: Vec::new(),
            way_back: match &run.ending {
                Some(Ending::Landed { onto, .. }) => {
                    format!("It is on {onto}. `planproof rollback` adds one commit that reverts it.")
                }
                Some(Ending::RolledBack { commit }) => format!("It was reverted by {}.", commit.short()),
                _ => "It is on its own branch only. Once it has landed, `planproof rollback` reverts it.".to_owned(),
            },
        };
        for state in run.built() {
            summary.add_slice(run, state);
        }
        Ok(summary)
    }

    /// Returns the summary of one slice that has passed.
    pub(crate) fn of_slice(project: &Project, run: &Run, state: &SliceState) -> Result<Self> {
        let mut summary = Self::new(project, run)?;
        let id = &state.slice.id;
        summary.files = run.facts(state).map(|facts| facts.changes.to_vec()).unwrap_or_default();
        summary.report.slices.retain(|slice| slice.id == *id);
        summary.review.retain(|item| item.slice == *id);
        summary.evidence.retain(|row| row.slice == *id);
        summary.deductions.retain(|row| row.slice == *id);
        summary.checks.retain(|row| row.slice == *id);
        Ok(summary)
    }

    fn add_slice(&mut self, run: &Run, state: &SliceState) {
        let Some(facts) = run.facts(state) else { return };
        let slice = &state.slice;
        let audit = state.last_audit();
        let failed_before = |command: &str| {
            facts.turned_green(command)
                || CheckRun::find(facts.after, command).is_some_and(|now| {
                    !now.passed() && CheckRun::find(facts.before, command).is_some_and(|before| !before.passed())
                })
        };
        let own = slice
            .criteria
            .iter()
            .map(|criterion| (criterion.id.clone(), criterion.text.clone(), criterion.command.clone()));
        let added = facts
            .questions()
            .into_iter()
            .filter(|question| audit.is_some() && slice.criteria.iter().all(|own| own.id != question.id));
        self.evidence.extend(own.chain(added.map(|question| (question.id, question.text, None))).map(
            |(criterion, text, command)| {
                EvidenceRow {
                    slice: slice.id.clone(),
                    failed_before: command.as_deref().is_some_and(failed_before),
                    confirmed_by: state
                        .confirmation
                        .as_ref()
                        .filter(|confirmation| confirmation.steps.contains(&text))
                        .map(|confirmation| confirmation.by.clone()),
                    citations: audit
                        .and_then(|audit| audit.answer(&criterion))
                        .map(|answer| answer.evidence.clone())
                        .unwrap_or_default(),
                    criterion,
                    text,
                    command,
                }
            },
        ));
        let deductions = audit.iter().flat_map(|audit| &audit.deductions);
        self.deductions
            .extend(deductions.map(|deduction| OfSlice { slice: slice.id.clone(), item: deduction.clone() }));
        let row = |run: &CheckRun| CheckRow {
            run: run.clone(),
            failed_before: failed_before(&run.command),
            excused: facts.remarks.failing_as_expected.contains(&run.command),
        };
        // A final review that changed nothing has run no command of its own.
        let checks = if state.commit.is_some() && !state.has_own_commit() { &[] } else { facts.after };
        self.checks.extend(checks.iter().map(|run| OfSlice { slice: slice.id.clone(), item: row(run) }));
    }
}

#[derive(Debug, Serialize)]
pub struct Diff {
    pub from: CommitId,
    pub to: CommitId,
    /// False if `to` is an unproven attempt.
    pub proven: bool,
    pub files: Vec<Change>,
    pub diff: String,
    pub truncated: bool,
}

impl Diff {
    /// Returns the diff of `slice`: its commit if it has passed, and otherwise its last attempt.
    ///
    /// Without a slice, returns the run's proven work. If `attempt` is set or no slice has passed, returns the last
    /// attempt of the first unfinished slice instead.
    pub fn new(project: &Project, run: &Run, slice: Option<&str>, attempt: bool) -> Result<Self> {
        let unproven = || run.slices.iter().find(|state| !state.is_done() && !state.attempts.is_empty());
        let state = match slice {
            Some(id) => Some(run.slice(id).ok_or_else(|| no_diff(format!("the run has no slice {id}")))?),
            None if attempt => Some(unproven().ok_or_else(|| no_diff("the run has no unproven attempt".to_owned()))?),
            None if run.passed().is_empty() => unproven(),
            None => None,
        };
        let (from, to) = match state {
            None => (&run.base().commit, &run.tip.commit),
            Some(state) => {
                let last = state
                    .attempts
                    .last()
                    .ok_or_else(|| no_diff(format!("slice {} has no attempt yet", state.slice.id)))?;
                (&last.parent, state.commit.as_ref().unwrap_or(&last.candidate().commit))
            }
        };
        Self::between(project, run, from, to, state.is_none_or(SliceState::is_done))
    }

    /// Keeps only the files that `paths` name: files, folders or globs, relative to the current folder.
    pub fn limited_to(mut self, project: &Project, paths: &[String]) -> Result<Self> {
        let cwd = ProjectDir::new(&planproof_project::project::relative(&project.repo.top, &project.cwd));
        let in_repo = |path: &String| match std::path::Path::new(path).strip_prefix(&project.repo.top) {
            Ok(inside) => Some(inside.to_string_lossy().into_owned()),
            Err(_) => cwd.to_repo(path),
        };
        let wanted: Vec<_> = paths.iter().filter_map(in_repo).collect();
        let is_wanted =
            |path: &String| wanted.iter().any(|wanted| wanted.is_empty() || Pattern::new(wanted).matches(path));
        self.files.retain(|change| project.dir.to_repo(&change.path).is_some_and(|path| is_wanted(&path)));
        if self.files.is_empty() {
            let message = format!("the diff has no change to {}", planproof_model::text::abbreviated_list(paths));
            return Err(Error::input(Code::Usage, message).hint("`planproof diff --stat` lists its files"));
        }
        let files: Vec<_> = self.files.iter().filter_map(|change| project.dir.to_repo(&change.path)).collect();
        let patch = project.repo.patch_of_files(&self.from, &self.to, &files, DIFF_LIMIT)?;
        Ok(Self { diff: planproof_secrets::redact(&patch.text).into_owned(), truncated: patch.is_cut, ..self })
    }

    pub(crate) fn between(project: &Project, run: &Run, from: &CommitId, to: &CommitId, proven: bool) -> Result<Self> {
        let metadata = &run.metadata;
        let repo = &project.repo;
        let patch = repo.patch(from, to, &Vec::from_iter(metadata.plan_in_repo().map(str::to_owned)), DIFF_LIMIT)?;
        let candidate = Candidate { repo, project: &metadata.project, parent: from, commit: to, plan: &metadata.plan };
        let files = candidate.changes()?;
        // Register the diff's credentials with the redactor. The attempt may have been made on another machine, or its
        // logs may have been cleaned.
        planproof_project::credentials::search(project, &candidate)?;
        let diff = planproof_secrets::redact(&patch.text).into_owned();
        Ok(Self { from: from.clone(), to: to.clone(), proven, files, diff, truncated: patch.is_cut })
    }
}

fn no_diff(message: String) -> Error {
    Error::input(Code::Usage, message).hint("`planproof status` lists the slices")
}
