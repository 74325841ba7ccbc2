//! Calling an agent, at most once for each action.

use fs_err as fs;
use planproof_agents::{Request, Response};
use planproof_model::run::{Misfit, SliceState};
use planproof_model::{Call, Role};

use super::Step;
use crate::prompts::{Context, redacted};
use crate::trees::{Access, is_sandboxed, write_whole};
use crate::{Result, roles};

impl Step<'_> {
    /// The response that an earlier session got for this action, and had no time to record.
    pub(super) fn saved_response(&self) -> Option<Response> {
        let bytes = self.may_be_begun.then(|| std::fs::read(self.logs().join("response.json")).ok())??;
        serde_json::from_slice(&bytes).ok()
    }

    /// Calls the agent in the job tree, which must be ready.
    pub(super) fn call(&self, state: &SliceState, role: Role, context: &Context) -> Result<Response> {
        let agent = self.with.roles.get(role).ok_or(Misfit::Action(self.action.id))?;
        let (job, folder) = (&self.with.job, self.logs());
        let (prompt, brief) = (folder.join("prompt.md"), folder.join("brief.json"));
        fs::create_dir_all(&folder)?;
        let redact = |text: &str| self.with.redactor.borrow().redact(text);
        let context = redacted(serde_json::to_value(context)?, &redact);
        fs::write(&prompt, self.with.prompts.render(role, &context)?)?;
        fs::write(&brief, serde_json::to_vec_pretty(&context)?)?;
        let access = if role == Role::Auditor { Access::ReadTree } else { Access::WriteTree };
        let is_same_kind = |call: &&Call| (call.role == Role::Auditor) == (role == Role::Auditor);
        let request = Request {
            role,
            slice: &state.slice.id,
            earlier_calls: state.calls().filter(is_same_kind).count(),
            prompt: &prompt,
            brief: &brief,
            folder: &folder,
            tree: &job.tree.root,
            writable: &self.project.writable(),
            is_sandboxed: is_sandboxed(self.project),
            in_tree: &|cmd| job.confine(job.enter(cmd), access, &agent.state()).map_err(|error| error.message),
            redact: &redact,
            activity: &|text| self.with.observer.activity(&redact(text)),
            cancel: self.with.cancel,
        };
        let mut response = agent.call(&request).map_err(|trouble| roles::explain(agent, trouble))?;
        // An auditor's quotes must stay as they are, and what it read has passed the gate for credentials.
        response.result = response
            .result
            .map(|reply| if role == Role::Auditor { reply } else { redact(&reply) })
            .map_err(|why| redact(&why));
        // An agent that could not write its files has not had its turn, whatever it says.
        if role != Role::Auditor || response.result.is_err() {
            job.blame_disk()?;
        }
        write_whole(&folder.join("response.json"), &serde_json::to_vec(&response)?)?;
        Ok(response)
    }

    pub(super) fn call_record(&self, role: Role, response: &Response) -> Call {
        let agent = self.with.roles.get(role).map(|agent| agent.name.clone()).unwrap_or_default();
        Call { agent, role, millis: response.millis, usage: response.usage }
    }
}
