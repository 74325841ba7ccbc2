//! Loads commits into the proof tree, so that checks and hooks can run on them.
//!
//! `run`, `submit`, `verify`, `land` and workers all run commands through a [`ProofTree`].

use std::path::PathBuf;

use planproof_gates::commands::Runner;
use planproof_git::{Ref, Scratch};
use planproof_model::run::Run;
use planproof_model::text::abbreviated_list;
use planproof_model::{CheckRun, CheckStatus, CommitId, ObjectId, Slice, Snapshot};
use planproof_project::{Code, Error, Invocation, Result};
use planproof_workspace::trees::{Contents, Lease, Shell};

/// A leased work tree in which checks and hooks run.
pub struct ProofTree<'a> {
    pub invocation: Invocation<'a>,
    pub lease: &'a Lease<'a>,
    /// The folder for each command's output.
    pub logs: PathBuf,
    /// The branch that the tree's scratch repository has checked out.
    pub branch: &'a str,
    pub refs: &'a [Ref<ObjectId>],
    pub slice: Option<&'a Slice>,
    /// The last commit that is known to be good. A set-up failure there is an environment error.
    pub proven: &'a Snapshot,
}

/// The result of loading unproven code.
pub enum Loaded<'a> {
    Ready(Shell<'a>),
    /// The code has broken this set-up command.
    SetUpFailed(Box<CheckRun>),
}

/// Runs commands on one commit in the proof tree, and can start again from a fresh tree.
pub struct CommitRunner<'t, 'a> {
    tree: &'t ProofTree<'a>,
    snapshot: &'t Snapshot,
    shell: Shell<'a>,
    /// A command that has passed on the same files in this run is not run again.
    results_from: Option<&'t Run>,
    is_fresh: bool,
    /// What was in the tree after the last command.
    build_output: Option<std::collections::BTreeSet<PathBuf>>,
}

impl CommitRunner<'_, '_> {
    fn run_and_watch_output(&mut self, command: &str) -> Result<CheckRun> {
        let lease = self.tree.lease;
        let before = match self.build_output.take() {
            Some(known) => known,
            None => lease.build_output()?,
        };
        let run = self.shell.run(command)?;
        let after = self.build_output.insert(lease.build_output()?);
        Ok(CheckRun { builds: !after.is_subset(&before), ..run })
    }
}

/// What a tree may hold besides the commit's files.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Freshness {
    /// Set-up and the build output of proven code are reused.
    Warm,
    /// As in a new clone. Set-up runs again.
    Fresh,
}

impl Runner for CommitRunner<'_, '_> {
    type Error = Error;

    fn run(&mut self, command: &str) -> Result<CheckRun> {
        match self.results_from.and_then(|run| run.passing_result_on(&self.snapshot.tree, command, self.is_fresh)) {
            // The tree may have lost what a build left, so a build always runs.
            Some(known) if !known.builds => Ok(known.clone()),
            _ => self.run_and_watch_output(command),
        }
    }

    fn make_fresh(&mut self) -> Result<bool> {
        self.results_from = None;
        self.build_output = None;
        self.tree.lease.make_fresh()?;
        Ok(matches!(self.tree.load(self.snapshot, &self.snapshot.commit)?, Loaded::Ready(_)))
    }
}

impl<'a> ProofTree<'a> {
    /// Loads unproven code for the commands gate. The inner error is the set-up command that the code has broken.
    pub fn runner<'t>(
        &'t self,
        snapshot: &'t Snapshot,
        freshness: Freshness,
        results_from: Option<&'t Run>,
    ) -> Result<std::result::Result<CommitRunner<'t, 'a>, CheckRun>> {
        let is_fresh = freshness == Freshness::Fresh;
        if is_fresh {
            self.lease.make_fresh()?;
        }
        Ok(match self.load(snapshot, &snapshot.commit)? {
            Loaded::Ready(shell) => {
                Ok(CommitRunner { tree: self, snapshot, shell, results_from, is_fresh, build_output: None })
            }
            Loaded::SetUpFailed(failed) => Err(*failed),
        })
    }

    /// Loads the proven commit and runs set-up. Any failure is an error.
    pub fn load_proven(&self) -> Result<Shell<'a>> {
        self.load_trusted(&self.proven.commit)
    }

    /// Like [`Self::load_proven`], for a commit that differs from the proven one only in the plan's file.
    pub(crate) fn load_trusted(&self, commit: &CommitId) -> Result<Shell<'a>> {
        let missing_submodules =
            self.fill(&Snapshot { commit: commit.clone(), tree: self.proven.tree.clone() }, commit)?;
        let mut shell = Shell::new(&self.invocation, self.lease, self.logs.clone(), true);
        set_up_trusted(&mut shell, &missing_submodules)?;
        Ok(shell)
    }

    /// Loads unproven code and runs set-up. The scratch repository's HEAD is `head`, so any difference shows as staged.
    pub fn load(&self, candidate: &Snapshot, head: &CommitId) -> Result<Loaded<'a>> {
        // Without a sandbox, an agent may have written here since the last checkout.
        self.lease.tree.mark_maybe_dirty();
        self.fill(candidate, head)?;
        let mut shell = Shell::new(&self.invocation, self.lease, self.logs.clone(), false);
        let Some(failed) = self.lease.set_up(&mut shell)? else { return Ok(Loaded::Ready(shell)) };
        if failed.status != CheckStatus::Unrunnable {
            // If set-up fails on the proven commit too, the network or the machine is at fault.
            self.load_proven()?;
        }
        Ok(Loaded::SetUpFailed(Box::new(failed)))
    }

    /// Checks out `snapshot`. Returns the submodules whose pinned commit is missing.
    fn fill(&self, snapshot: &Snapshot, head: &CommitId) -> Result<Vec<String>> {
        self.lease.remove_unproven_output(&self.proven.tree, &snapshot.tree)?;
        let scratch = Scratch { branch: self.branch, head, refs: self.refs };
        self.lease.fill(Contents { commit: &snapshot.commit, scratch, slice: self.slice })
    }
}

/// Runs set-up in a tree whose code no agent has changed. Any failure is an environment error.
pub(crate) fn set_up_trusted(shell: &mut Shell<'_>, missing_submodules: &[String]) -> Result<()> {
    if !missing_submodules.is_empty() {
        let message = format!("the pinned commit of {} has not been fetched", abbreviated_list(missing_submodules));
        return Err(Error::environment(Code::Submodule, message).hint("git submodule update --init --recursive"));
    }
    let Some(failed) = shell.lease.set_up(shell)? else { return Ok(()) };
    let message = format!("set-up failed in a fresh tree: `{}` {}\n{}", failed.command, failed.ending, failed.output);
    Err(Error::environment(Code::SetupFailed, message).hint(
        "fix the cause, or name the right commands as `setup` in planproof.toml; \
         ignored files that it needs go in `copy`",
    ))
}

/// Fails if a check cannot start or times out on proven code. `key` is the configuration key to name in the hint.
pub fn require_runnable(run: &CheckRun, key: &str) -> Result<()> {
    let message = format!("before any change, `{}` {}\n{}", run.command, run.ending, run.output);
    match run.status {
        CheckStatus::Passed | CheckStatus::Failed => Ok(()),
        CheckStatus::Unrunnable => Err(Error::environment(Code::CheckUnrunnable, message)
            .hint(format!("install what is missing, or change `{key}` in planproof.toml"))),
        CheckStatus::TimedOut => Err(Error::environment(Code::CheckTimeout, message)
            .hint("raise `check_timeout` in planproof.toml, or find what the command waits for")),
    }
}

/// Fails if a test suite crashes or fails every test on proven code, since it could not catch a regression.
pub fn require_working_suite(run: &CheckRun) -> Result<()> {
    if !run.is_broken() {
        return Ok(());
    }
    let cause = if run.tests.is_some() { "0 tests passed" } else { "it gave no test report that can be read" };
    let message = format!(
        "`{}` is already broken on the base commit ({cause}), so it cannot catch regressions\n{}",
        run.command, run.output
    );
    Err(Error::environment(Code::CheckBroken, message).hint(
        "provide what it needs (a database, or a file for `copy`), give the plan a slice that names the command, \
         or run with --accept-broken-checks",
    ))
}
