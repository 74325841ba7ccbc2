//! Runs set-up commands, checks and hooks in a work tree.

use std::collections::BTreeMap;
use std::fs::TryLockError;
use std::path::PathBuf;
use std::time::Duration;

use fs_err as fs;
use planproof_exec::{Cancel, Cmd, End, Supervision};
use planproof_gates::commands::{self, Runner};
use planproof_gates::output::Transcript;
use planproof_gates::reports;
use planproof_model::text::one_line;
use planproof_model::{CheckRun, CheckStatus};
use planproof_project::{Error, Invocation, Observer, Result, home};
use planproof_secrets::{redact, without_escapes};

use super::{Access, Lease, is_sandboxed, sandbox};

/// With less free space than this, a failed command is reported as a full disk.
const NEARLY_FULL_BYTES: u64 = 8 << 20;

/// Runs commands in a leased tree, with the sandbox and the time limit, and logs their output.
pub struct Shell<'a> {
    pub lease: &'a Lease<'a>,
    pub observer: &'a dyn Observer,
    pub cancel: &'a Cancel,
    /// The folder for each command's output.
    pub logs: PathBuf,
    /// Whether no agent has changed the code in the tree.
    ///
    /// If so, a missing program is a problem of the machine, and files that a check creates are by-products.
    pub is_trusted: bool,
}

impl Lease<'_> {
    /// Fails if the disk is so full that it may have made a command or an agent fail.
    pub fn fail_if_disk_is_full(&self) -> Result<()> {
        home::require_free_space(&self.state_folder, NEARLY_FULL_BYTES.min(self.project.config.disk.min_free.0))
            .map(drop)
    }
}

impl<'a> Shell<'a> {
    pub fn new(invocation: &Invocation<'a>, lease: &'a Lease<'a>, logs: PathBuf, is_trusted: bool) -> Self {
        Self { lease, observer: invocation.observer, cancel: invocation.cancel, logs, is_trusted }
    }

    /// Runs a set-up command, and retries once if it fails, since most set-up commands use the network.
    pub(super) fn run_setup(&mut self, command: &str) -> Result<CheckRun> {
        // pnpm before version 11 reads `npm_config_*` variables. npm warns about this one, so set it only for pnpm.
        let cmd = self.lease.user_command(command);
        let cmd =
            if command.contains("pnpm") { cmd.env("npm_config_package_import_method", "clone-or-copy") } else { cmd };

        let first = self.execute(command, &cmd)?;
        if first.status == CheckStatus::Failed { self.execute(command, &cmd) } else { Ok(first) }
    }

    /// Runs `cmd` in the sandbox, writes its log, and classifies the result. `name` is the command as the user sees it.
    pub(super) fn execute(&self, name: &str, cmd: &Cmd) -> Result<CheckRun> {
        self.execute_within(name, cmd, self.lease.project.config.check_timeout.0)
    }

    /// Runs the command of `known` on other files. It may take five times as long as it did there, plus 30 seconds.
    ///
    /// A test that fails may leave a timer or a server behind, and then its runner never exits.
    pub fn run_again(&self, known: &CheckRun) -> Result<CheckRun> {
        let timeout = Duration::from_millis(known.millis.saturating_mul(5)).saturating_add(Duration::from_secs(30));
        self.run_with_mutant(&known.command, None, timeout)
    }

    /// Runs a command within `timeout`. If a `mutant` is given, the file at its repository path holds its text meanwhile.
    pub fn run_with_mutant(&self, command: &str, mutant: Option<(&str, &str)>, timeout: Duration) -> Result<CheckRun> {
        let lock = self.lock_checks()?;
        let timeout = timeout.min(self.lease.project.config.check_timeout.0);
        let execute = || self.execute_with_services(command, timeout);
        let run = match mutant {
            Some((path, text)) => self.lease.with_mutant(path, text.as_bytes(), execute)?,
            None => execute()?,
        };
        drop(lock);
        self.lease.tree.undo(&self.lease.tree.dirty_files()?)?;
        Ok(run)
    }

    pub(super) fn execute_within(&self, name: &str, cmd: &Cmd, timeout: Duration) -> Result<CheckRun> {
        self.observer.activity(name);
        let mut transcript = Transcript::default();
        let supervision = Supervision { timeout, cancel: self.cancel, input: None, merge_output: true };
        // Without `CI`, some test runners start in watch mode and never exit.
        let cmd = self.lease.confine(cmd.clone().env("CI", "true"), Access::WriteTree, &[])?;
        let root = self.lease.root();
        let report_files = reports::junit::ReportFiles::before(&root, name);
        let folder = working_folder(name);
        let mut report_reader = reports::ReportReader::default();
        let mut problem_counter = reports::ProblemCounter::new(&root.join(&folder));
        let finished = cmd.supervise(supervision, &mut |_, bytes| {
            transcript.push(bytes);
            report_reader.push(bytes);
            problem_counter.push(bytes);
            true
        })?;
        let passed = finished.end == End::Exited(0);
        let output_is_cut = transcript.is_cut();
        let (log, output) = transcript.finish(passed);
        if finished.end == End::Cancelled {
            return Err(Error::interrupted());
        }
        let mut output = redact(&output).into_owned();
        let log = redact(&without_escapes(&log)).into_owned();
        let mut denied_write = None;
        if !passed {
            self.lease.fail_if_disk_is_full()?;
        }
        if !passed && is_sandboxed(self.lease.project) {
            denied_write = self.lease.denied_write(&log);
            if let Some(hint) = sandbox::sandbox_hint(&output, denied_write.is_some()) {
                output = format!("{output}\nhint: {hint}");
                self.observer.warn(&format!("`{}` was denied a write; {hint}", one_line(name, 80)));
            }
        }
        fs::create_dir_all(&self.logs)?;
        let file = self.logs.join(format!("command-{}.log", home::children(&self.logs).len() + 1));
        fs::write(file, format!("$ {}\n{log}\n[{}]\n", redact(name), finished.end))?;

        let (status, ending) = commands::classify(name, finished.end, &output, self.is_trusted);
        let tests = report_files.read_written(passed).or_else(|| report_reader.finish());
        let mut tests = tests.map(|report| reports::without_unmatched_files(name, report));
        // Test names are compared with those in the journal, which are redacted.
        for test in tests.iter_mut().flat_map(|tests| tests.passing.iter_mut().chain(&mut tests.failing)) {
            *test = redact(test).into_owned();
        }
        let was_signalled = matches!(finished.end, End::Signalled(_) | End::Exited(132..=139));
        let has_failed = status == CheckStatus::Failed;
        let crashed = has_failed && reports::has_crashed(name, tests.as_ref(), &log, was_signalled);
        // A command whose tests all pass can still fail in a linter that it runs afterwards.
        let has_failing_tests = tests.as_ref().is_some_and(|report| report.failed > 0);
        let found =
            if has_failed && !has_failing_tests { problem_counter.finish() } else { reports::Problems::default() };
        let mut problems = by_path_from_root(&folder, found.counts);
        let mut problem_kinds = by_path_from_root(&folder, found.kinds);
        // A kind is a key, which the journal does not redact.
        for kinds in problem_kinds.values_mut() {
            kinds.retain(|kind, _| redact(kind) == *kind);
        }
        if has_failed && !crashed && tests.is_none() && problems.is_empty() {
            // The failure itself counts as one.
            problems.insert(
                CheckRun::WHOLE_OUTPUT.to_owned(),
                1 + log.lines().filter(|line| !line.trim().is_empty()).count(),
            );
        }
        Ok(CheckRun {
            command: name.to_owned(),
            status,
            ending,
            millis: finished.millis,
            output,
            tests,
            crashed,
            output_is_cut,
            problems,
            problem_kinds,
            denied_write,
            only_inspects: planproof_shell::only_inspects_files(name),
            ..CheckRun::default()
        })
    }

    /// Waits for the lock that lets only one check run at a time in this repository, since checks may share a database.
    pub(super) fn lock_checks(&self) -> Result<std::fs::File> {
        let lock = fs::File::create(self.lease.project.home.path().join("checks.lock"))?.into_parts().0;
        loop {
            match lock.try_lock() {
                Ok(()) => return Ok(lock),
                Err(TryLockError::Error(error)) => return Err(error.into()),
                Err(_) if self.cancel.is_requested() => return Err(Error::interrupted()),
                Err(_) => self.observer.activity("waiting for another run's check"),
            }
            std::thread::sleep(Duration::from_millis(100));
        }
    }
}

impl Runner for Shell<'_> {
    type Error = Error;

    /// Runs a check, and reverts its changes to files that git does not ignore.
    fn run(&mut self, command: &str) -> Result<CheckRun> {
        let lock = self.lock_checks()?;
        let mut run = self.execute_with_services(command, self.lease.project.config.check_timeout.0)?;
        drop(lock);
        let mut dirty_files = self.lease.tree.dirty_files()?;
        if self.is_trusted && !dirty_files.untracked.is_empty() {
            self.lease.learn_by_products()?;
        }
        dirty_files.modified.dedup();
        self.lease.tree.undo(&dirty_files)?;
        let shown = |path: &PathBuf| one_line(&self.lease.project.dir.from_repo(&path.to_string_lossy()), 200);
        run.rewrote = dirty_files.modified.iter().take(20).map(shown).collect();
        Ok(run)
    }
}

/// Makes the keys, which are paths from `folder`, relative to the project's root.
fn by_path_from_root<T>(folder: &str, by_path: BTreeMap<String, T>) -> BTreeMap<String, T> {
    by_path
        .into_iter()
        .map(|(path, value)| (planproof_model::paths::join(folder, &path).unwrap_or(path), value))
        .collect()
}

/// Returns the folder that a command such as `cd web && tsc` moves to. Its diagnostics have paths relative to that.
fn working_folder(command: &str) -> String {
    let first = if command.starts_with("cd ") {
        planproof_shell::split(command).first().and_then(planproof_shell::SimpleCommand::words)
    } else {
        None
    };
    match first.as_deref() {
        Some([_, folder]) if !folder.starts_with(['/', '~', '$']) => folder.clone(),
        _ => String::new(),
    }
}
