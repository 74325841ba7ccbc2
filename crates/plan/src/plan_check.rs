//! Finds the problems that a run of a plan would have, before any agent is called.

mod files;

use std::collections::HashSet;
use std::path::PathBuf;

use planproof_markdown::{Nature, Problem, ProblemKind, nature_of, programs};
use planproof_model::strength::{Level, Strength};
use planproof_model::text::{count, head, one_line};
use planproof_model::{Criterion, Slice, SliceKind};
use planproof_project::files::read_lossy;
use planproof_project::{Project, Result, home};
use serde::Serialize;

use crate::PlanFile;

/// Above these sizes, a single agent call rarely finishes a slice.
const MANY_FILES: usize = 20;
const MANY_CRITERIA: usize = 30;
const LONG_TEXT: usize = 40_000;
/// A slice with more bytes than this does not fit in any model's prompt.
const TEXT_LIMIT: usize = 400_000;

/// The result of `plan check`.
#[derive(Debug, Serialize)]
pub struct PlanCheck {
    pub plan: String,
    pub errors: Vec<Diagnostic>,
    pub warnings: Vec<Diagnostic>,
    pub strength: Option<Strength>,
}

/// An error or a warning about one line of a plan.
#[derive(Debug, Serialize)]
pub struct Diagnostic {
    pub code: &'static str,
    pub line: usize,
    pub message: String,
    pub hint: String,
    /// The line's text.
    pub source: String,
    /// The part of the line that is at fault. It is empty if that is not known.
    pub subject: String,
}

impl Diagnostic {
    fn new(code: &'static str, line: usize, message: String, hint: impl Into<String>) -> Self {
        Self { code, line, message, hint: hint.into(), source: String::new(), subject: String::new() }
    }

    fn about(self, subject: &str) -> Self {
        Self { subject: subject.to_owned(), ..self }
    }
}

impl PlanCheck {
    pub fn new(project: &Project, file: &PlanFile) -> Result<Self> {
        let of =
            |code| move |problem: &Problem| Diagnostic::new(code, problem.line, problem.message.clone(), &problem.hint);
        let (tracked, commands) = if let Some(head) = project.repo.resolve("HEAD")? {
            (project.repo.files(&head.commit)?, project.setup_and_checks(&head.commit)?)
        } else {
            let setup = project.config.setup.clone().unwrap_or_default();
            let checks = project.config.checks.clone().unwrap_or_default();
            (project.repo.uncommitted()?, planproof_project::detect::Detected { setup, checks })
        };
        let mut check = Self {
            plan: file.shown.clone(),
            errors: file.errors.iter().map(of("plan")).collect(),
            warnings: file
                .warnings
                .iter()
                .map(|warning| of(if warning.kind == ProblemKind::Unused { "unused" } else { "reading" })(warning))
                .collect(),
            strength: None,
        };
        files::check(project, file, &tracked, &mut check);

        let has_checks = !commands.checks.is_empty() || !file.plan.checks.is_empty();
        let has_auditor = project.config.roles.auditor.as_deref() != Some("none");
        for slice in file.plan.due() {
            check.check_size(slice);
            check.check_proof(slice, has_auditor, has_checks, !file.plan.criteria.is_empty());
        }
        let own = file.plan.due().flat_map(|slice| &slice.criteria);
        check.check_commands(project, own.chain(&file.plan.criteria), &commands.setup);
        if let Some(last) = file
            .plan
            .in_dependency_order()
            .into_iter()
            .rfind(|slice| slice.is_due())
            .filter(|last| last.purpose == SliceKind::FailingTests && last.parts.is_empty())
        {
            let message = format!("slice {} adds failing tests, and no slice after it makes them pass", last.id);
            check.warnings.push(Diagnostic::new(
                "ends-red",
                last.line,
                message,
                "a run must end with its tests passing: add a slice that makes them pass",
            ));
        }
        check.strength = strength(file, has_checks);
        let text = file.text.replace("\r\n", "\n");
        let lines: Vec<_> = text.trim_start_matches('\u{feff}').split(['\n', '\r']).collect();
        for list in [&mut check.errors, &mut check.warnings] {
            list.sort_by_key(|one| one.line);
            for one in list {
                head(lines.get(one.line.saturating_sub(1)).unwrap_or(&""), 300).clone_into(&mut one.source);
            }
        }
        Ok(check)
    }

    /// Reports a slice that is too large for one agent call.
    fn check_size(&mut self, slice: &Slice) {
        let sizes = [
            (slice.files.len(), MANY_FILES, "files"),
            (slice.criteria.len(), MANY_CRITERIA, "criteria"),
            (slice.text.len(), LONG_TEXT, "bytes"),
        ];
        if let Some((size, limit, what)) = sizes.into_iter().find(|(size, limit, _)| size > limit) {
            let message = format!("slice {} is too large for one call: it has {size} {what}", slice.id);
            let list = if slice.text.len() > TEXT_LIMIT { &mut self.errors } else { &mut self.warnings };
            list.push(Diagnostic::new(
                "too-large",
                slice.line,
                message,
                format!("split it into slices of at most {limit}"),
            ));
        }
    }

    /// Reports a slice that nothing can prove, or that has no criteria of its own.
    fn check_proof(&mut self, slice: &Slice, has_auditor: bool, has_checks: bool, has_plan_criteria: bool) {
        let hint = "add a criterion such as \"- `command` exits 0\" that fails before the slice and passes after it";
        if slice.purpose == SliceKind::Person {
            return;
        }
        if let Some(judged) = slice.criteria.iter().find(|criterion| criterion.judged && !has_auditor) {
            let message = format!(
                "only an auditor can judge this, and roles.auditor is \"none\": {}",
                one_line(&judged.text, 60)
            );
            self.errors.push(Diagnostic::new(
                "unprovable",
                judged.line,
                message,
                "name an auditor, or make the criterion a command",
            ));
        } else if slice.commands().is_empty()
            && !has_auditor
            && !(has_checks && slice.only_verifies())
            && slice.purpose != SliceKind::FailingTests
        {
            let message = format!("nothing can prove slice {}: it has no command, and there is no auditor", slice.id);
            self.errors.push(Diagnostic::new("unprovable", slice.line, message, hint));
        } else if slice.criteria.is_empty()
            && !(has_checks && slice.only_verifies())
            && slice.purpose != SliceKind::FailingTests
        {
            let rest = match (has_checks, has_plan_criteria) {
                (true, _) => "the audit and the project's checks",
                (false, false) => "the audit alone",
                (false, true) => "the audit, and on the plan's own criteria at the end",
            };
            let message = format!("slice {} has nothing of its own to prove it, so it rests on {rest}", slice.id);
            self.warnings.push(Diagnostic::new("loose", slice.line, message, hint));
        }
    }

    /// Reports commands whose program is not installed, that may never end, or that have side effects.
    fn check_commands<'a>(
        &mut self,
        project: &Project,
        criteria: impl Iterator<Item = &'a Criterion>,
        setup: &[String],
    ) {
        let mut seen = HashSet::new();
        for (command, line) in criteria.filter_map(|one| Some((one.command.as_deref()?, one.line))) {
            for program in programs(command)
                .into_iter()
                .filter(|program| seen.insert(program.clone()) && which::which(program).is_err())
            {
                if is_installed_by_setup(project, &program, setup) {
                    continue;
                }
                let hint = "install it, or change the command";
                self.errors.push(
                    Diagnostic::new("not-installed", line, format!("{program} is not installed"), hint).about(&program),
                );
            }
            let what = match nature_of(command) {
                Nature::Server => "may never end",
                Nature::Effect => "may commit, deploy or act outside the repository",
                _ => continue,
            };
            let hint = "it is run because the criterion says \"exits 0\": remove those words if it should not be run";
            self.warnings.push(Diagnostic::new("no-check", line, format!("this command {what}"), hint).about(command));
        }
    }

    /// Formats the counts, as in "1 error, 2 warnings".
    pub fn tally(&self) -> String {
        format!("{}, {}", count(self.errors.len(), "error"), count(self.warnings.len(), "warning"))
    }
}

/// Returns the diagnostics that would otherwise stop a run only after agents have been called.
pub(crate) fn risks_for_a_run(project: &Project, file: &PlanFile, setup: &[String]) -> Vec<String> {
    let mut check = PlanCheck { plan: file.shown.clone(), errors: Vec::new(), warnings: Vec::new(), strength: None };
    // A fleet's workers have their own programs.
    if project.process_role != planproof_project::project::ProcessRole::Client {
        let own = file.plan.due().flat_map(|slice| &slice.criteria);
        check.check_commands(project, own.chain(&file.plan.criteria), setup);
        check.warnings.clear();
    }
    file.plan.due().filter(|slice| slice.text.len() > LONG_TEXT).for_each(|slice| check.check_size(slice));
    let diagnostics = check.errors.iter().chain(&check.warnings);
    diagnostics.map(|diagnostic| format!("line {}: {}", diagnostic.line, diagnostic.message)).collect()
}

/// Returns whether set-up installs the program with the project's packages, which are on the `PATH` during a run.
fn is_installed_by_setup(project: &Project, program: &str, setup: &[String]) -> bool {
    let package = if program == "tsc" { "typescript" } else { program };
    let makes_a_venv = || {
        setup.iter().any(|command| ["venv", "VENV", "uv ", "poetry ", "pdm "].iter().any(|word| command.contains(word)))
    };
    let lists_package = |file: &PathBuf| {
        let is_manifest = file.file_name().is_some_and(|name| {
            name == "package.json" || name == "pyproject.toml" || name.to_string_lossy().starts_with("requirements")
        });
        is_manifest
            && read_lossy(file, 1 << 20)
                .is_some_and(|text| text.split(|c: char| !c.is_alphanumeric() && c != '-').any(|word| word == package))
    };
    !setup.is_empty()
        && (["node_modules/.bin", ".venv/bin"].iter().any(|folder| project.root.join(folder).join(program).exists())
            || (["python", "pip"].contains(&program) && makes_a_venv())
            || home::children(&project.root).iter().any(lists_package))
}

/// Returns the expected strength of the proof for the slices that are still to be built.
pub fn strength(file: &PlanFile, has_checks: bool) -> Option<Strength> {
    let built = file.plan.due().filter(|slice| slice.purpose != SliceKind::Person && !slice.only_verifies());
    Strength::of(built.map(|slice| {
        let commands = slice.commands();
        let runs_code = commands.iter().any(|command| !planproof_shell::only_inspects_files(command));
        Level::of(runs_code, has_checks || !commands.is_empty())
    }))
}
