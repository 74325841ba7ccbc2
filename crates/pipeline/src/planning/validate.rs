//! Validates a draft plan. The planner's claims are not trusted: files are looked up, and commands are run.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use planproof_calls::prompts::Brief;
use planproof_gates::commands::Runner;
use planproof_markdown::template::Draft;
use planproof_markdown::{Progress, mark_done};
use planproof_model::files::{extension, is_document, is_test};
use planproof_model::text::{code_span, one_line};
use planproof_model::unattended::is_allowed;
use planproof_model::{Encoding, FileAction, Slice, SliceKind};
use planproof_plan::PlanFile;
use planproof_plan::plan_check::{Diagnostic, PlanCheck};
use planproof_plan::proposal::Proposal;
use planproof_project::{Code, ErrorKind, Invocation, Result};
use planproof_shell::only_inspects_files;
use planproof_workspace::trees::{self, Lease, Shell};

use super::draft::DraftJob;
use super::size;

/// Work that needs more slices than this is split into sub-plans.
pub const SLICE_LIMIT: usize = 12;

/// Which sections a draft must have besides its slices.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RequiredSections {
    /// Every section of the template, unless the change is small.
    Template,
    /// No section is required.
    Free,
}

pub struct Validator<'a> {
    invocation: &'a Invocation<'a>,
    job: &'a DraftJob<'a>,
    checks: Vec<String>,
    is_small: bool,
    may_split: bool,
    logs: PathBuf,
    /// Whether each command that has been tried passes before the plan is built.
    passes: HashMap<String, bool>,
}

impl<'a> Validator<'a> {
    pub fn new(invocation: &'a Invocation<'a>, job: &'a DraftJob<'a>, brief: &Brief, logs: &Path) -> Self {
        let Brief { is_small, may_split, .. } = *brief;
        Self {
            invocation,
            job,
            checks: brief.checks.clone(),
            is_small,
            may_split,
            logs: logs.join("commands"),
            passes: HashMap::new(),
        }
    }

    /// Returns the parsed plan, or its problems.
    ///
    /// With `is_strict`, warnings that the planner may have a good reason for count as problems too.
    pub fn validate(&mut self, reply: &str, is_strict: bool) -> Result<std::result::Result<PlanFile, Vec<String>>> {
        let project = self.invocation.project;
        let done = self.job.built.iter().filter(|slice| slice.done).map(|slice| (slice.id.clone(), false));
        let text = mark_done(&(self.job.compose)(reply), &Progress { slices: done.collect(), ..Progress::default() });
        let has_slices = !planproof_markdown::lacks_slices(&text);
        let plan = match PlanFile::parse(project, self.job.file.to_owned(), (text, Encoding::Utf8), None) {
            Ok(plan)
                if plan.written.slices.iter().all(|slice| pattern!(r"(?i)^[\s#*_-]*slice\b").is_match(&slice.text)) =>
            {
                plan
            }
            Err(error) if error.code != Code::Plan => return Err(error),
            Err(error) if has_slices => return Ok(Err(vec![error.message])),
            _ => {
                return Ok(Err(vec![
                    "it has no slices: each needs a heading such as \"### Slice 1: TITLE\"".to_owned(),
                ]));
            }
        };
        let check = PlanCheck::new(project, &plan)?;
        let is_blocking = |diagnostic: &&Diagnostic| {
            ["no-check", "too-large", "loose", "ends-red"].contains(&diagnostic.code)
                || is_strict && !["uncommitted", "unused"].contains(&diagnostic.code)
        };
        let describe = |diagnostic: &Diagnostic| {
            format!("{} ({}), at: {}", diagnostic.message, diagnostic.hint, one_line(&diagnostic.source, 120))
        };
        let mut problems: Vec<_> =
            check.errors.iter().chain(check.warnings.iter().filter(is_blocking)).map(describe).collect();
        problems.extend(self.slice_problems(&plan, is_strict));
        if check.errors.is_empty() {
            match Proposal::new(project, &plan) {
                Err(error) if error.kind == ErrorKind::Input => problems.push(error.message),
                proposal => problems.extend(self.section_problems(reply, &plan, &proposal?)),
            }
        }
        if problems.is_empty() {
            problems = self.already_passing_slices(&plan)?;
        }
        Ok(if problems.is_empty() { Ok(plan) } else { Err(problems) })
    }

    fn section_problems(&self, reply: &str, plan: &PlanFile, proposal: &Proposal) -> Vec<String> {
        let draft = Draft::new(reply);
        let is_small = size::is_small(&plan.written) && proposal.irreversible.is_empty() && draft.goal().is_some();
        let may_be_short = is_small || (self.is_small && proposal.slices.len() <= size::SMALL_SLICE_LIMIT);
        if self.job.form == RequiredSections::Free || (may_be_short && draft.is_short()) {
            Vec::new()
        } else {
            draft.missing_parts()
        }
    }

    fn slice_problems(&self, plan: &PlanFile, is_strict: bool) -> Vec<String> {
        let all = &plan.written.slices;
        let mut problems = Vec::new();
        if self.may_split && all.len() > SLICE_LIMIT {
            problems.push(format!("it has more than {SLICE_LIMIT} slices: split the work into sub-plans"));
        }
        for old in self.job.built.iter().filter(|old| {
            plan.written.slice(&old.id).is_none_or(|new| new.title != old.title || !(old.done || new.is_proven_by(old)))
        }) {
            problems.push(format!("slice {} is built, and must stay \"{}\", word for word", old.id, old.title));
        }
        for slice in all.iter().filter(|slice| !self.is_built(slice)) {
            let builds = !slice.only_verifies();

            let faults = [
                (slice.done, "is marked done, which only planproof may do"),
                (builds && slice.files.is_empty(), "lists no files"),
                (
                    is_strict && builds && has_code(slice) && proving_commands(slice).is_empty(),
                    "has no command that runs its code: give it one if any can prove it, such as a test that it adds",
                ),
            ];
            problems.extend(
                faults.into_iter().filter(|(holds, _)| *holds).map(|(_, fault)| format!("slice {} {fault}", slice.id)),
            );
        }
        problems
    }

    fn is_built(&self, slice: &Slice) -> bool {
        self.job.built.iter().any(|old| old.id == slice.id)
    }

    /// Runs the slices' commands on the present code, and returns a problem for each slice whose commands all pass already.
    fn already_passing_slices(&mut self, plan: &PlanFile) -> Result<Vec<String>> {
        let project = self.invocation.project;
        let may_run = |command: &&str| {
            // Without a sandbox, a planner's command could write anywhere before the user has seen it.
            !(self.job.is_untrusted || trees::lacks_sandbox(project))
                || is_allowed(command, &self.checks, &project.config.cycle.allow_commands)
        };
        let should_run = |slice: &&Slice| {
            slice.purpose == SliceKind::Build
                && !slice.only_verifies()
                && !self.is_built(slice)
                && !extends_tests(slice)
                && !proving_commands(slice).is_empty()
                && proving_commands(slice).iter().all(may_run)
        };
        let slices: Vec<_> = plan.plan.due().filter(should_run).collect();
        if slices.is_empty() {
            return Ok(Vec::new());
        }
        let lease = Lease::take(project, trees::TreeKind::Proof)?;
        lease.fill_like_clone(&self.job.code.commit, "planproof/planner")?;
        let mut shell = Shell::new(self.invocation, &lease, self.logs.clone(), true);
        if let Some(failed) = lease.set_up(&mut shell)? {
            self.invocation
                .observer
                .warn(&format!("the plan's commands were not tried, since `{}` {}", failed.command, failed.ending));
            return Ok(Vec::new());
        }
        shell.is_trusted = false;
        let mut problems = Vec::new();
        'slices: for slice in slices {
            for command in proving_commands(slice) {
                if !self.passes.contains_key(command) {
                    let run = shell.run(command)?;
                    // Go and Cargo succeed when the requested test does not exist yet.
                    self.passes
                        .insert(command.to_owned(), run.passed() && run.tests.is_none_or(|tests| tests.ran() > 0));
                }
                if !self.passes[command] {
                    continue 'slices;
                }
            }
            let commands: Vec<_> = proving_commands(slice).into_iter().map(code_span).collect();
            problems.push(format!(
                "the commands of slice {} all pass already, so they prove nothing: {}. List the test file that it \
                 adds a test to, or give it no command if it changes no behaviour",
                slice.id,
                commands.join(", ")
            ));
        }
        Ok(problems)
    }
}

fn has_code(slice: &Slice) -> bool {
    slice.files.iter().any(|file| !is_document(&file.path))
}

/// Returns the commands that could show the slice's change. A search can do that for a document, but not for code.
fn proving_commands(slice: &Slice) -> Vec<&str> {
    let mut commands = slice.commands();
    if has_code(slice) {
        commands.retain(|command| !only_inspects_files(command));
    }
    commands
}

/// Returns whether the slice adds to the project's tests.
///
/// Its commands pass until those tests are written. The run tries the new tests on the old code instead.
fn extends_tests(slice: &Slice) -> bool {
    let runs_cargo_tests =
        slice.commands().iter().any(|command| pattern!(r"\bcargo\b.* (next)?test\b").is_match(command));
    // Rust keeps unit tests in the file that they test.
    let holds_tests = |path: &str| is_test(path) || (runs_cargo_tests && extension(path) == "rs");
    slice.files.iter().any(|file| file.action != FileAction::Delete && holds_tests(&file.path))
}
