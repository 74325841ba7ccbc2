//! The `Build` and `Adopt` actions: make an attempt by calling a builder or fixer, or by adopting earlier work.

use planproof_agents::{builder_claims, builder_reply};
use planproof_calls::calling;
use planproof_calls::prompts::Context;
use planproof_model::run::{Outcome, SliceState};
use planproof_model::{CommitId, Reply, Role, Snapshot};
use planproof_project::Result;

use super::ActionContext;
use crate::proof_tree::set_up_trusted;

/// If this many files or more differ in an adopted attempt, they are not listed, and the attempt is audited again.
const MOVED_LIMIT: usize = 1000;

/// Earlier work, merged onto an action's parent.
struct MergedWork {
    snapshot: Snapshot,
    conflicts: Vec<String>,
}

impl ActionContext<'_> {
    /// Calls a builder or fixer, starting from the attempt `from` or else from the action's parent.
    pub(super) fn build(&self, state: &SliceState, role: Role, from: Option<&CommitId>) -> Result<Outcome> {
        let lease = self.lease;
        let plan = &self.run.metadata.plan;
        let destination = self.destination(state);
        let interrupted = if self.may_have_started { self.project.repo.resolve(&destination.reference)? } else { None };
        let start = interrupted.as_ref().map(|interrupted| &interrupted.commit).or(from).unwrap_or(&self.action.parent);
        let missing_submodules = self.fill(start, &self.action.parent)?;
        let plan_is_tracked = lease.tree.root.join(plan).is_file();
        let response = match self.saved_response() {
            Some(saved) if interrupted.is_some() => saved,
            _ => self.call(state, role, &self.prepare_for_builder(state, role, from, start, &missing_submodules)?)?,
        };

        let mut forced = Vec::new();
        if let Some(file) = self.marked_plan(state)? {
            lease.tree.place(plan, &file)?;
            // The agent may have told git to ignore a plan that is new.
            if !plan_is_tracked {
                forced.push(plan.as_str());
            }
        }
        let (work, reply) = match lease.commit_to_destination(&destination, &forced)? {
            Ok(work) => (work, builder_reply(&response.result)),
            Err(why) => (self.merge_onto_parent(state, start)?.snapshot, Reply::Failed { why }),
        };
        Ok(Outcome::Built {
            work,
            reply,
            call: calling::record(role, &response),
            claims: builder_claims(&response.result),
        })
    }

    /// Runs set-up in the job tree, and returns the context for the builder's prompt.
    ///
    /// The tree must hold `start`, which is `from` plus any edits that an interrupted call has left.
    pub(super) fn prepare_for_builder(
        &self,
        state: &SliceState,
        role: Role,
        from: Option<&CommitId>,
        start: &CommitId,
        missing_submodules: &[String],
    ) -> Result<Context> {
        let from = from.unwrap_or(&self.action.parent);
        if *start == self.action.parent {
            set_up_trusted(&mut self.shell(true), missing_submodules)?;
        } else {
            // Ignore a failed set-up: if the attempt has broken it, the prompt says so.
            self.lease.set_up(&mut self.shell(false))?;
        }
        self.lease.set_recovery_destination(&self.destination(state))?;
        let has_edits = start != from && !self.project.repo.changes(from, start)?.is_empty();
        Ok(Context::for_builder(self.project, self.run, state, role, has_edits))
    }

    /// Makes an attempt from earlier work, without an agent call.
    pub(super) fn adopt(&self, state: &SliceState, work: &CommitId) -> Result<Outcome> {
        let MergedWork { snapshot: adopted, mut conflicts } = self.merge_onto_parent(state, work)?;
        if let Some(merge) = state.merge().filter(|merge| merge.merged.tree == adopted.tree) {
            conflicts.clone_from(&merge.conflicts);
        }
        let metadata = &self.run.metadata;
        let paths = self
            .project
            .repo
            .changes(work, &adopted.commit)?
            .into_iter()
            .map(|entry| metadata.project.from_repo(&entry.change.path));
        let paths: Vec<_> = paths.take(MOVED_LIMIT).collect();
        let moved = if paths.len() < MOVED_LIMIT { Some(paths) } else { None };
        Ok(Outcome::Adopted { work: adopted, conflicts, moved })
    }

    /// Merges `work` onto this action's parent, adds the current plan, and stores the result as an attempt.
    fn merge_onto_parent(&self, state: &SliceState, work: &CommitId) -> Result<MergedWork> {
        let repo = &self.project.repo;
        let metadata = &self.run.metadata;
        let merge = repo.move_onto(&self.action.parent, work)?;
        let tree = match self.marked_plan(state)? {
            Some(file) => repo.with_file(&merge.tree, &metadata.plan, &file)?,
            None => merge.tree,
        };
        let conflicts = merge.conflicts.iter().filter(|path| **path != metadata.plan);
        let conflicts = conflicts.map(|path| metadata.project.from_repo(path)).collect();
        Ok(MergedWork { snapshot: self.destination(state).store(self.project, tree)?, conflicts })
    }
}
