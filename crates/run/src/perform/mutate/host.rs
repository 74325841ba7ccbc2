//! Runs mutants in the proof tree, confined as checks are.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use planproof_model::{CheckRun, CheckStatus, CommitId, Snapshot};
use planproof_mutation::generate::Mutant;
use planproof_mutation::trials::{Host, Version};
use planproof_project::{Error, Result};
use planproof_workspace::trees::Shell;

use crate::perform::ActionContext;
use crate::proof_tree::Loaded;

pub struct TreeHost<'a> {
    context: &'a ActionContext<'a>,
    versions: HashMap<Version, Snapshot>,
    loaded: Option<(CommitId, Shell<'a>)>,
    started: Instant,
}

impl<'a> TreeHost<'a> {
    pub fn new(context: &'a ActionContext<'a>, candidate: &Snapshot) -> Self {
        let versions =
            HashMap::from([(Version::Candidate, candidate.clone()), (Version::Parent, context.run.head().clone())]);
        Self { context, versions, loaded: None, started: Instant::now() }
    }

    pub fn add(&mut self, version: Version, snapshot: Snapshot) {
        self.versions.insert(version, snapshot);
    }
}

impl Host for TreeHost<'_> {
    type Error = Error;

    fn check_out(&mut self, version: Version) -> Result<bool> {
        let Some(snapshot) = self.versions.get(&version) else { return Ok(false) };
        let Loaded::Ready(shell) = self.context.proof_tree()?.load(snapshot, &snapshot.commit)? else {
            return Ok(false);
        };
        self.loaded = Some((snapshot.commit.clone(), shell));
        Ok(true)
    }

    fn run(&mut self, command: &str, mutant: Option<&Mutant>, timeout: Duration) -> Result<CheckRun> {
        let unrunnable = CheckRun { status: CheckStatus::Unrunnable, ..CheckRun::default() };
        let Some((commit, shell)) = &self.loaded else { return Ok(unrunnable) };
        let Some(mutant) = mutant else { return shell.run_with_mutant(command, None, timeout) };
        let text = self.context.read_text(commit, &mutant.path).and_then(|text| mutant.apply(&text));
        let Some((path, text)) = self.context.project.dir.to_repo(&mutant.path).zip(text) else {
            return Ok(unrunnable);
        };
        let run = shell.run_with_mutant(command, Some((&path, &text)), timeout)?;
        tracing::debug!(mutant = %mutant.change, path, line = mutant.line, millis = run.millis, "the mutant's command {}", run.ending);
        Ok(run)
    }

    fn elapsed(&self) -> Duration {
        self.started.elapsed()
    }
}
