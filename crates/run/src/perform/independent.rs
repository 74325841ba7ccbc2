//! The `WriteTests` and `RunTests` actions: a tester writes tests without sight of the code, and attempts must pass them.

use planproof_agents::last_json_object;
use planproof_calls::calling;
use planproof_calls::prompts::Context;
use planproof_gates::commands::{Runner, run_with_retry};
use planproof_gates::{intact, signatures, syntax};
use planproof_git::Author;
use planproof_model::files::{is_document, is_test};
use planproof_model::run::{
    IndependentResult, Inspection, InvalidTransition, Outcome, SliceState, TesterCall, WithheldTests,
};
use planproof_model::text::{abbreviated_list, one_line};
use planproof_model::{CheckRun, CheckStatus, FileAction, Finding, Reason, Role, Snapshot};
use planproof_project::{Result, credentials};

use super::ActionContext;

const COMMAND_LIMIT: usize = 4000;

impl ActionContext<'_> {
    pub(super) fn write_tests(&self, state: &SliceState) -> Result<Outcome> {
        let destination = self.destination(state);
        let stored = if self.may_have_started { self.project.repo.resolve(&destination.reference)? } else { None };
        let (response, work) = if let Some(response) = self.saved_response()
            && let Some(work) = stored
        {
            (response, Ok(work))
        } else {
            let response = self.call(state, Role::Tester, &self.prepare_for_tester(state)?)?;
            (response, self.lease.commit_to_destination(&destination, &[])?)
        };
        let result = match (&response.result, work) {
            (Ok(reply), Ok(work)) => self.read_tests(reply, &work)?,
            (Err(why), _) => Err(format!("the tester {}", one_line(why, 400))),
            (_, Err(why)) => Err(format!("the tester {}", one_line(&why, 400))),
        };
        Ok(Outcome::TestsWritten {
            tester: Box::new(TesterCall { call: calling::record(Role::Tester, &response), result }),
        })
    }

    /// Fills the job tree with the parent's files, and returns the context for the tester's prompt.
    pub(super) fn prepare_for_tester(&self, state: &SliceState) -> Result<Context> {
        // What the builder has left in the tree may have been built from the new code.
        self.lease.remove_untrusted_output()?;
        self.fill(&self.action.parent, &self.action.parent)?;
        self.lease.set_up(&mut self.shell(false))?;
        self.lease.set_recovery_destination(&self.destination(state))?;
        let candidate = self.candidate(&self.require_inspection(state)?.candidate.commit);
        let mut entries = candidate.entries()?;
        entries.retain(|entry| entry.new.is_some() && !is_test(&entry.change.path) && !is_document(&entry.change.path));
        let texts = intact::load(&candidate, &entries)?;
        let of_file = |path: &String| match texts.iter().find(|file| file.path == *path) {
            Some(file) => signatures::of_change(file),
            None => signatures::Signatures { path: path.clone(), declarations: Vec::new() },
        };
        Ok(Context::for_tester(self.project, self.run, state, entries.iter().map(|entry| of_file(&entry.change.path))))
    }

    /// Returns the tests in the tester's reply and files, or why there are none.
    fn read_tests(&self, reply: &str, work: &Snapshot) -> Result<std::result::Result<WithheldTests, String>> {
        let reply = last_json_object(reply).unwrap_or_default();
        let command = reply["command"].as_str().unwrap_or_default().trim();
        let candidate = self.candidate(&work.commit);
        let written = candidate.changes()?.into_iter().filter(|change| change.action != FileAction::Delete);
        let files: Vec<_> = written.map(|change| change.path).filter(|path| is_test(path)).collect();
        let problem = if command.is_empty() {
            "gave no command"
        } else if command.len() > COMMAND_LIMIT || command.contains('\0') {
            "gave a command that cannot be run"
        } else if files.is_empty() {
            "wrote no test file"
        } else if !credentials::search(self.project, &candidate)?.credentials.is_empty() {
            "wrote a credential into its files"
        } else {
            return Ok(Ok(WithheldTests { commit: work.commit.clone(), files, command: command.to_owned() }));
        };
        Ok(Err(format!("the tester {problem}")))
    }

    pub(super) fn run_withheld_tests(&self, state: &SliceState) -> Result<Outcome> {
        let tests = state.withheld_tests().ok_or(InvalidTransition::Action(self.action.id))?;
        let inspection = self.require_inspection(state)?;
        let (repo, candidate) = (&self.project.repo, &inspection.candidate);
        let paths: Vec<_> = tests.files.iter().filter_map(|path| self.project.dir.to_repo(path)).collect();
        let tree = repo.with_paths_from(&candidate.commit, &tests.commit, &paths)?;
        let commit = repo.commit(&tree, &[&candidate.commit], "Add independent tests", Author::Planproof)?;
        let unusable = |why: String| Ok(Outcome::TestsRun { result: IndependentResult::Unusable { why } });
        let Some(mut shell) = self.load_and_build(&Snapshot { commit, tree }, &inspection.checks)? else {
            return unusable("set-up fails with the tester's files".to_owned());
        };
        let run = run_with_retry(&mut shell, &tests.command)?;
        if !state.has_run_independent_tests()
            && let Some(why) = self.why_unusable(tests, &run, inspection)?
        {
            return unusable(why);
        }
        let result = if run.passed() {
            IndependentResult::Passed { run: Box::new(run) }
        } else {
            let summary = format!("tests that were written from the slice alone fail: their command {}", run.ending);
            let detail = format!("The tests are withheld, so there is only their output:\n{}", run.output);
            let finding = Finding::new(Reason::IndependentTestFailed, summary).about("tests").with_detail(detail);
            IndependentResult::Failed { finding }
        };
        Ok(Outcome::TestsRun { result })
    }

    /// Returns why `run` says nothing about the code. The command must depend on the tester's files.
    fn why_unusable(&self, tests: &WithheldTests, run: &CheckRun, inspection: &Inspection) -> Result<Option<String>> {
        let command = one_line(&tests.command, 200);
        let is_malformed = |path: &&String| {
            let tree = self.read_text(&tests.commit, path).and_then(|text| syntax::parse(path, &text));
            tree.is_some_and(|tree| tree.root_node().has_error())
        };
        let malformed: Vec<_> = tests.files.iter().filter(is_malformed).collect();
        if !run.passed() && !malformed.is_empty() {
            return Ok(Some(format!("the tester's {} does not parse", abbreviated_list(&malformed))));
        }
        if run.status == CheckStatus::Unrunnable {
            return Ok(Some(format!("the tester's command `{command}` {}", run.ending)));
        }
        let Some(mut shell) = self.load_and_build(&inspection.candidate, &inspection.checks)? else { return Ok(None) };
        let has_run_nothing = !run.crashed && run.tests.as_ref().is_some_and(|report| report.ran() == 0);
        if has_run_nothing || is_same_result(run, &shell.run(&tests.command)?) {
            return Ok(Some(format!("the tester's command `{command}` runs none of its tests")));
        }
        Ok(None)
    }
}

/// Compares two results of one command. Digits in its output are ignored, since they include times and ports.
fn is_same_result(a: &CheckRun, b: &CheckRun) -> bool {
    let words = |run: &CheckRun| run.output.replace(|c: char| c.is_ascii_digit(), "");
    let has_report = a.tests.is_some() && !a.crashed;
    a.status == b.status && a.tests == b.tests && (has_report || words(a) == words(b))
}
