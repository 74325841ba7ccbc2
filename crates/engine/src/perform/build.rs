//! Making an attempt: by calling a builder or fixer, or by adopting earlier work.

use planproof_agents::builder_reply;
use planproof_model::run::{Outcome, SliceState};
use planproof_model::{Oid, Reply, Role, Snapshot};

use super::{Step, set_up_trusted};
use crate::Result;
use crate::prompts::Context;

impl Step<'_> {
    pub(super) fn build(&self, state: &SliceState, role: Role, from: Option<&Oid>) -> Result<Outcome> {
        let (job, parent, plan) = (&self.with.job, &self.action.parent, &self.run.origin.plan);
        let destination = self.destination(state);
        let left = if self.may_be_begun { self.project.repo.resolve(&destination.reference)? } else { None };
        let start = left.as_ref().map(|left| &left.commit).or(from).unwrap_or(parent);
        let missing = self.fill(job, start, parent)?;
        let plan_is_tracked = job.tree.root.join(plan).is_file();

        let response = if let Some(saved) = self.saved_response().filter(|_| left.is_some()) {
            saved
        } else {
            if start == parent {
                set_up_trusted(&mut self.shell(job, true), &missing)?;
            } else {
                // If the attempt has broken set-up, the agent is about to be told.
                job.set_up(&mut self.shell(job, false))?;
            }
            job.promise(&destination)?;
            let has_edits = match &left {
                Some(left) => !self.project.repo.changes(from.unwrap_or(parent), &left.commit)?.is_empty(),
                None => false,
            };
            self.call(state, role, &Context::for_builder(self.project, self.run, state, role, has_edits))?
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
        Ok(Outcome::Built { work, reply, call: self.call_record(role, &response) })
    }

    pub(super) fn adopt(&self, state: &SliceState, work: &Oid) -> Result<Outcome> {
        let (work, conflicts) = self.adopted(state, work)?;
        Ok(Outcome::Adopted { work, conflicts })
    }

    /// The work on this action's parent and with the present plan, and the files that conflict there.
    fn adopted(&self, state: &SliceState, work: &Oid) -> Result<(Snapshot, Vec<String>)> {
        let (repo, origin) = (&self.project.repo, &self.run.origin);
        let merge = repo.merge(&self.action.parent, work)?;
        let tree = match self.marked_plan(state) {
            Some(file) => repo.with_file(&merge.tree, &origin.plan, &file)?,
            None => merge.tree,
        };
        let conflicts = merge.conflicts.iter().filter(|path| **path != origin.plan);
        let conflicts = conflicts.map(|path| origin.project.from_repo(path)).collect();
        Ok((self.destination(state).store(self.project, tree)?, conflicts))
    }
}
