//! Loads commits into the proof tree, so that checks and hooks can run on them.
//!
//! `run`, `submit`, `verify`, `land` and workers all run commands through a [`ProofTree`].

use std::path::PathBuf;

use planproof_git::{Ref, Scratch};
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
    SetUpFailed(CheckRun),
}

impl<'a> ProofTree<'a> {
    /// Loads the proven commit and runs set-up. Any failure is an error.
    pub fn load_proven(&self) -> Result<Shell<'a>> {
        let missing_submodules = self.fill(self.proven, &self.proven.commit)?;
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
        Ok(Loaded::SetUpFailed(failed))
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
    if !run.crashed {
        return Ok(());
    }
    let message = format!(
        "`{}` is already broken on the base commit (0 tests passed), so it cannot catch regressions\n{}",
        run.command, run.output
    );
    Err(Error::environment(Code::CheckBroken, message).hint(
        "provide what it needs (a database, or a file for `copy`), give the plan a slice that names the command, \
         or run with --accept-broken-checks",
    ))
}
