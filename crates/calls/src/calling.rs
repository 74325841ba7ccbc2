//! Getting one answer from an agent: within the day's budget, around its limits, and with its fallbacks.

use std::path::Path;
use std::time::{Duration, Instant};

use fs_err as fs;
use jiff::Timestamp;
use planproof_agents::{Agent, AgentError, Request, Response};
use planproof_model::{Call, Role, Usage};
use planproof_project::{Error, Invocation, Result};
use planproof_secrets::{redact, redact_json, redact_value, without_escapes};
use planproof_workspace::trees::{Access, Lease, is_sandboxed};
use serde_json::Value;

use crate::prompts::Prompts;
use crate::{budget, roles};

pub const PROMPT_FILE: &str = "prompt.md";
pub const BRIEF_FILE: &str = "brief.json";
/// What the tries that gave no answer have used. It is added to the one that does.
const LOST_FILE: &str = "lost.json";
/// So that an agent whose limit always ends at once is not called without pause.
const LEAST_WAIT: Duration = Duration::from_secs(1);
const WAIT_LIMIT: usize = 5;

#[derive(Clone, Copy)]
pub struct Calling<'a> {
    pub invocation: Invocation<'a>,
    pub lease: &'a Lease<'a>,
    pub role: Role,
    pub slice: &'a str,
    pub earlier_calls: usize,
    /// For the prompt, the brief and the output.
    pub folder: &'a Path,

    /// Fails if no call may be made, given what has been lost so far.
    pub allow: &'a dyn Fn(&Call) -> Result<()>,
}

impl Calling<'_> {
    pub fn write_prompt(&self, prompts: &Prompts, mut context: Value) -> Result<()> {
        redact_value(&mut context);
        fs::create_dir_all(self.folder)?;
        fs::write(self.folder.join(PROMPT_FILE), prompts.render(self.role, &context)?)?;
        Ok(fs::write(self.folder.join(BRIEF_FILE), serde_json::to_vec_pretty(&context)?)?)
    }

    pub fn call(&self, first: &Agent) -> Result<Response> {
        let Invocation { project, observer, .. } = self.invocation;
        let mut patience = project.config.limits.max_wait.0;
        for waits in 0.. {
            let mut errors: Vec<Error> = Vec::new();
            for agent in first.chain() {
                (self.allow)(&self.lost())?;
                budget::allow_today(project)?;
                if let Some(error) = errors.last() {
                    observer.warn(&format!("{error}; {} takes over", agent.name));
                }
                match self.call_once(agent) {
                    Ok(response) => return Ok(self.account(response)),
                    Err(AgentError::Cancelled) => return Err(Error::interrupted()),
                    Err(agent_error) => errors.push(roles::explain(agent, agent_error)),
                }
            }
            let error = errors
                .into_iter()
                .min_by_key(|error| error.until.unwrap_or(Timestamp::MAX))
                .unwrap_or_else(Error::interrupted);
            let left = error.until.map(|until| {
                Duration::try_from(until.duration_since(Timestamp::now())).unwrap_or_default().max(LEAST_WAIT)
            });
            let Some(wait) = left.filter(|wait| *wait <= patience && waits < WAIT_LIMIT) else { return Err(error) };
            observer.warn(&format!("{error}; waiting for that"));
            patience -= wait;
            self.sleep(wait, &error.message);
        }
        Err(Error::interrupted())
    }

    fn call_once(&self, agent: &Agent) -> std::result::Result<Response, AgentError> {
        let (Self { lease, role, folder, .. }, Invocation { project, observer, cancel }) = (*self, self.invocation);
        let access = if role.writes() { Access::WriteTree } else { Access::ReadTree };
        agent.call(&Request {
            role,
            slice: self.slice,
            earlier_calls: self.earlier_calls,
            prompt: &folder.join(PROMPT_FILE),
            brief: &folder.join(BRIEF_FILE),
            folder,
            tree: &lease.tree.root,
            root: &lease.root().components().collect::<std::path::PathBuf>(),
            writable: &project.writable(),
            is_sandboxed: is_sandboxed(project),
            in_tree: &|cmd| lease.confine(lease.enter(cmd), access, &agent.state()).map_err(|error| error.message),
            activity: &|text| observer.activity(&redact(text)),
            lost: &|usage, millis| {
                let earlier = self.lost();
                self.count_today(&Call { agent: agent.name.clone(), role, millis, usage });
                let all =
                    Call { usage: earlier.usage.plus(usage), millis: earlier.millis.saturating_add(millis), ..earlier };
                let _ = serde_json::to_vec(&all).map(|bytes| fs::write(folder.join(LOST_FILE), bytes));
            },
            cancel,
        })
    }

    fn lost(&self) -> Call {
        let noted =
            std::fs::read(self.folder.join(LOST_FILE)).ok().and_then(|bytes| serde_json::from_slice(&bytes).ok());
        noted.unwrap_or(Call { agent: String::new(), role: self.role, millis: 0, usage: Usage::default() })
    }

    /// A paid reply is worth more than its entry, so nothing here may lose it.
    fn count_today(&self, call: &Call) {
        if let Err(error) = self.invocation.project.journal.add_call(call, Timestamp::now()) {
            self.invocation.observer.warn(&format!("this call is not counted in the day's budget: {error}"));
        }
    }

    fn account(&self, response: Response) -> Response {
        let (Invocation { project, observer, .. }, lost) = (self.invocation, self.lost());
        self.count_today(&record(self.role, &response));
        if budget::cannot_count(project, response.usage) {
            observer.warn(&format!(
                "{} does not say what it has cost, so not all of the budget holds for it",
                response.agent
            ));
        }
        let clean = |text: String| redact_reply(&text);
        Response {
            result: response.result.map(clean).map_err(clean),
            usage: response.usage.plus(lost.usage),
            millis: response.millis.saturating_add(lost.millis),
            agent: response.agent,
        }
    }

    fn sleep(&self, length: Duration, why: &str) {
        let started = Instant::now();
        self.invocation.observer.activity(why);
        while started.elapsed() < length && !self.invocation.cancel.is_requested() {
            std::thread::sleep(Duration::from_millis(100));
        }
    }
}

/// A reply is prose, JSON or both. In JSON, quotes are escaped, so its strings are redacted first.
pub fn redact_reply(reply: &str) -> String {
    redact(&redact_json(&without_escapes(reply))).into_owned()
}

pub fn record(role: Role, response: &Response) -> Call {
    Call { agent: response.agent.clone(), role, millis: response.millis, usage: response.usage }
}
