//! Running set-up, checks and hooks in a tree.

use std::fs::TryLockError;
use std::path::PathBuf;
use std::time::{Duration, SystemTime};

use fs_err as fs;
use planproof_exec::{Cancel, Cmd, End, Supervision};
use planproof_gates::commands::{self, Runner};
use planproof_gates::output::Transcript;
use planproof_gates::reports;
use planproof_git::TREE_VARIABLE;
use planproof_model::text::one_line;
use planproof_model::{CheckRun, CheckStatus};
use planproof_project::{Error, Invocation, Observer, Result, home};
use planproof_secrets::{redact, without_escapes};

use super::{Access, Lease, is_sandboxed, sandbox};

/// With less room than this, a failure is put down to the disk.
const LAST_ROOM: u64 = 8 << 20;

pub struct Shell<'a> {
    pub lease: &'a Lease<'a>,
    pub observer: &'a dyn Observer,
    pub cancel: &'a Cancel,
    /// The folder for each command's output.
    pub logs: PathBuf,
    /// No agent has touched the code in the tree.
    pub is_trusted: bool,
}

impl Lease<'_> {
    /// Gives a command this tree's folder and tools, and nothing writable that another tree has.
    pub fn enter(&self, cmd: Cmd) -> Cmd {
        let root = self.root();
        let tools = root.ancestors().take_while(|folder| folder.starts_with(&self.tree.root));
        let tools = tools.flat_map(|folder| [folder.join(".venv/bin"), folder.join("node_modules/.bin")]);
        let inherited = std::env::var_os("PATH").unwrap_or_default();
        let path = std::env::join_paths(tools.chain(std::env::split_paths(&inherited))).unwrap_or(inherited);
        let cmd = ["CARGO_TARGET_DIR", "CARGO_BUILD_TARGET_DIR", "UV_PROJECT_ENVIRONMENT", "VIRTUAL_ENV"]
            .into_iter()
            .chain([planproof_project::variables::KEY_VARIABLE])
            .chain(
                planproof_project::variables::SECRET_VARIABLES
                    .into_iter()
                    .filter(|_| self.project.part == planproof_project::project::Part::Worker),
            )
            .fold(cmd, Cmd::env_remove);
        cmd.cwd(&root)
            .env("PATH", path)
            .env("PWD", root.components().collect::<PathBuf>())
            .env(TREE_VARIABLE, &self.tree.root)
            .env("PLANPROOF_SLOT", self.slot.to_string())
            .env("POETRY_VIRTUALENVS_IN_PROJECT", "true")
            .env("UV_LINK_MODE", "copy")
            // Python trusts a cached module whose source has the same size and second, as two quick attempts can.
            .env("PYTHONDONTWRITEBYTECODE", "1")
            .env("pnpm_config_package_import_method", "clone-or-copy")
    }

    /// Fails if the disk is so full that it may have made a command or an agent fail.
    pub fn blame_disk(&self) -> Result<()> {
        home::require_room(&self.state, LAST_ROOM.min(self.project.config.disk.min_free.0)).map(drop)
    }
}

impl<'a> Shell<'a> {
    pub fn new(invocation: &Invocation<'a>, lease: &'a Lease<'a>, logs: PathBuf, is_trusted: bool) -> Self {
        Self { lease, observer: invocation.observer, cancel: invocation.cancel, logs, is_trusted }
    }

    /// Runs a set-up command, and once more if it fails: most of them fetch from the network.
    pub fn run_setup(&mut self, command: &str) -> Result<CheckRun> {
        // Before version 11, pnpm reads its settings under npm's prefix, about which npm itself warns.
        let cmd = Cmd::shell(command);
        let cmd =
            if command.contains("pnpm") { cmd.env("npm_config_package_import_method", "clone-or-copy") } else { cmd };
        let cmd = self.lease.enter(cmd);
        let first = self.execute(command, &cmd)?;
        if first.status == CheckStatus::Failed { self.execute(command, &cmd) } else { Ok(first) }
    }

    pub(super) fn execute(&self, name: &str, cmd: &Cmd) -> Result<CheckRun> {
        self.observer.activity(name);
        let timeout = self.lease.project.config.check_timeout.0;
        let mut transcript = Transcript::default();
        let how = Supervision { timeout, cancel: self.cancel, input: None, merge_output: true };
        // Test runners watch for changes, and never end, unless they take this for CI.
        let cmd = self.lease.confine(cmd.clone().env("CI", "true"), Access::WriteTree, &[])?;
        let started = SystemTime::now();
        let finished = cmd.supervise(how, &mut |_, bytes| {
            transcript.push(bytes);
            true
        })?;
        let (passed, output_is_cut) = (finished.end == End::Exited(0), transcript.is_cut());
        let (log, output) = transcript.finish(passed);
        if finished.end == End::Cancelled {
            return Err(Error::interrupted());
        }
        let mut output = redact(&output).into_owned();
        if !passed {
            self.lease.blame_disk()?;
            if is_sandboxed(self.lease.project) && sandbox::tells_of_refusal(&output) {
                output = format!("{output}\nhint: {}", sandbox::REFUSAL_HINT);
                self.observer.warn(&format!("`{}` was denied a write; {}", one_line(name, 80), sandbox::REFUSAL_HINT));
            }
        }
        let log = redact(&without_escapes(&log)).into_owned();
        fs::create_dir_all(&self.logs)?;
        let file = self.logs.join(format!("command-{}.log", home::children(&self.logs).len() + 1));
        fs::write(file, format!("$ {}\n{log}\n[{}]\n", redact(name), finished.end))?;

        let (status, ending) = commands::classify(name, finished.end, &output, self.is_trusted);
        // With its middle gone, the counts in a log do not add up.
        let printed = (!output_is_cut).then(|| reports::read(&log)).flatten();
        let mut tests = reports::junit::read_files(&self.lease.root(), name, started, passed).or(printed);
        // They are compared with those in the journal, which are redacted.
        for test in tests.iter_mut().flat_map(|tests| tests.passing.iter_mut().chain(&mut tests.failing)) {
            *test = redact(test).into_owned();
        }
        let was_signalled = matches!(finished.end, End::Signalled(_) | End::Exited(132..=139));
        let crashed = status == CheckStatus::Failed
            && !output_is_cut
            && reports::has_crashed(name, tests.as_ref(), &log, was_signalled);
        Ok(CheckRun {
            command: name.to_owned(),
            status,
            ending,
            millis: finished.millis,
            output,
            tests,
            crashed,
            output_is_cut,
            ..CheckRun::default()
        })
    }

    /// Checks of all runs take turns, since they may share a database.
    fn wait_for_turn(&self) -> Result<std::fs::File> {
        let turn = fs::File::create(self.lease.project.home.path().join("checks.lock"))?.into_parts().0;
        loop {
            match turn.try_lock() {
                Ok(()) => return Ok(turn),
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

    /// Runs a check, and undoes what it did to the tree.
    fn run(&mut self, command: &str) -> Result<CheckRun> {
        let turn = self.wait_for_turn()?;
        let mut run = self.execute(command, &self.lease.enter(Cmd::shell(command)))?;
        drop(turn);
        let mut strays = self.lease.tree.strays()?;
        if self.is_trusted && !strays.untracked.is_empty() {
            self.lease.learn_by_products()?;
        }
        strays.modified.dedup();
        self.lease.tree.undo(&strays)?;
        let shown = |path: &PathBuf| one_line(&self.lease.project.dir.from_repo(&path.to_string_lossy()), 200);
        run.rewrote = strays.modified.iter().take(20).map(shown).collect();
        Ok(run)
    }
}
