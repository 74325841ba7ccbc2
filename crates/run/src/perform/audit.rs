//! The `Audit` action: calls a fresh auditor, and verifies the evidence that it cites.

use planproof_agents::last_json_object;
use planproof_calls::calling;
use planproof_calls::prompts::Context;
use planproof_gates::Candidate;
use planproof_gates::citations::GitSources;
use planproof_model::audit::read_report;
use planproof_model::run::{AuditorCall, InvalidTransition, Outcome, SliceState};
use planproof_model::{CommitId, Role, SliceKind};
use planproof_project::Result;

use super::ActionContext;

impl ActionContext<'_> {
    /// Returns the change that the auditor judges. For the final review, that is the whole branch.
    pub(super) fn audited_change<'c>(&'c self, state: &SliceState, commit: &'c CommitId) -> Candidate<'c> {
        let is_final = state.slice.purpose == SliceKind::FinalReview;
        Candidate {
            parent: if is_final { &self.run.base().commit } else { &self.action.parent },
            ..self.candidate(commit)
        }
    }

    pub(super) fn audit(&self, state: &SliceState, commit: &CommitId) -> Result<Outcome> {
        let facts = self.run.facts(state).ok_or(InvalidTransition::Action(self.action.id))?;
        let candidate = self.audited_change(state, commit);
        let response = if let Some(saved) = self.saved_response() {
            saved
        } else {
            // Nothing is read back from the tree, so an auditor's edits are discarded.
            self.fill(commit, candidate.parent)?;
            self.call(state, Role::Auditor, &Context::for_auditor(self.project, self.run, state, facts, &candidate)?)?
        };
        let mut sources = GitSources::new(&candidate, &self.lease.root());
        let result = match response.result.as_deref().map(last_json_object) {
            Ok(Some(report)) => read_report(&report, &facts.questions(), facts.after, &state.slice.text, &mut sources),
            Ok(None) => Err(vec!["the reply holds no JSON report".to_owned()]),
            Err(why) => Err(vec![format!("the auditor {}", why.trim())]),
        };
        sources.finish()?;
        Ok(Outcome::Audited { audit: AuditorCall { call: calling::record(Role::Auditor, &response), result } })
    }
}
