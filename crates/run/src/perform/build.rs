//! Making an attempt: by calling a builder or fixer, or by adopting earlier work.

use planproof_agents::builder_reply;
use planproof_calls::calling;
use planproof_calls::prompts::Context;
use planproof_model::run::{Outcome, SliceState};
use planproof_model::{CommitId, Reply, Role, Snapshot};
use planproof_project::Result;

use super::Step;
use crate::proof_tree::set_up_trusted;

/// With this many files changed under an attempt, they are not listed, and it is audited again.
const MOVED_LIMIT: usize = 1000;

impl Step<'_> {
    pub(super) fn build(&self, state: &SliceState, role: Role, from: Option<&CommitId>) -> Result<Outcome> {
        let (job, plan, destination) = (self.lease, &self.run.metadata.plan, self.destination(state));
        let left = if self.may_be_begun { self.project.repo.resolve(&destination.reference)? } else { None };
        let start = left.as_ref().map(|left| &left.commit).or(from).unwrap_or(&self.action.parent);
        let missing = self.fill(start, &self.action.parent)?;
        let plan_is_tracked = job.tree.root.join(plan).is_file();
        let response = match self.saved_response().filter(|_| left.is_some()) {
            Some(saved) => saved,
            None => self.call(state, role, &self.ready_for_builder(state, role, (from, start), &missing)?)?,
        };

        let mut forced = Vec::new();
        if let Some(file) = self.marked_plan(state) {
            job.tree.place(plan, &file)?;
            // The agent may have told git to ignore a plan that is new.
            forced.extend((!plan_is_tracked).then_some(plan.as_str()));
        }
        let (work, reply) = match job.keep(&destination, &forced)? {
            Ok(work) => (work, builder_reply(&response.result)),
            Err(why) => (self.adopted(state, start)?.0, Reply::Failed { why }),
        };
        Ok(Outcome::Built { work, reply, call: calling::record(role, &response) })
    }

    /// Sets up a tree that holds `start`, which is `from` with whatever an interrupted call has left.
    pub(super) fn ready_for_builder(
        &self,
        state: &SliceState,
        role: Role,
        (from, start): (Option<&CommitId>, &CommitId),
        missing: &[String],
    ) -> Result<Context> {
        let from = from.unwrap_or(&self.action.parent);
        if *start == self.action.parent {
            set_up_trusted(&mut self.shell(true), missing)?;
        } else {
            // If the attempt has broken set-up, the agent is about to be told.
            self.lease.set_up(&mut self.shell(false))?;
        }
        self.lease.promise(&self.destination(state))?;
        let has_edits = start != from && !self.project.repo.changes(from, start)?.is_empty();
        Ok(Context::for_builder(self.project, self.run, state, role, has_edits))
    }

    pub(super) fn adopt(&self, state: &SliceState, work: &CommitId) -> Result<Outcome> {
        let ((adopted, conflicts), metadata) = (self.adopted(state, work)?, &self.run.metadata);
        let paths = self
            .project
            .repo
            .changes(work, &adopted.commit)?
            .into_iter()
            .map(|entry| metadata.project.from_repo(&entry.change.path));
        let moved = Some(paths.take(MOVED_LIMIT).collect::<Vec<_>>()).filter(|paths| paths.len() < MOVED_LIMIT);
        Ok(Outcome::Adopted { work: adopted, conflicts, moved })
    }

    /// The work on this action's parent and with the present plan, and the files that conflict there.
    fn adopted(&self, state: &SliceState, work: &CommitId) -> Result<(Snapshot, Vec<String>)> {
        let (repo, metadata) = (&self.project.repo, &self.run.metadata);
        let merge = repo.merge(&self.action.parent, work)?;
        let tree = match self.marked_plan(state) {
            Some(file) => repo.with_file(&merge.tree, &metadata.plan, &file)?,
            None => merge.tree,
        };
        let conflicts = merge.conflicts.iter().filter(|path| **path != metadata.plan);
        let conflicts = conflicts.map(|path| metadata.project.from_repo(path)).collect();
        Ok((self.destination(state).store(self.project, tree)?, conflicts))
    }
}
