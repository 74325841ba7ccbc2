//! Gets one response from an agent: checks budgets, tries fallbacks and waits for rate limits.

use std::path::Path;
use std::time::{Duration, Instant};

use fs_err as fs;
use jiff::Timestamp;
use planproof_agents::{Agent, AgentError, Request, Response};
use planproof_model::{Call, Role, Usage};
use planproof_project::{Error, Invocation, Result};
use planproof_secrets::{redact, redact_json, redact_value, without_escapes};
use planproof_workspace::trees::{Access, Lease, is_sandboxed, writable_caches};
use serde_json::Value;

use crate::prompts::Prompts;
use crate::{budget, roles};

pub const PROMPT_FILE: &str = "prompt.md";
pub const BRIEF_FILE: &str = "brief.json";
/// The file that holds the usage of failed calls. That usage is added to the call that gets a response.
const FAILED_USAGE_FILE: &str = "lost.json";
/// The file that holds the usage of calls whose fleet worker died.
const LOST_ELSEWHERE_FILE: &str = "lost-elsewhere.json";
/// The shortest wait, so that an agent whose rate limit always ends immediately is not called in a tight loop.
const MIN_WAIT: Duration = Duration::from_secs(1);
/// How many times one call may wait for a rate limit.
const MAX_WAITS: usize = 5;

/// One agent call in a leased work tree. Use [`Calling::write_prompt`] first, then [`Calling::call`].
#[derive(Clone, Copy)]
pub struct Calling<'a> {
    pub invocation: Invocation<'a>,
    pub lease: &'a Lease<'a>,
    pub role: Role,
    pub slice: &'a str,
    pub earlier_calls: usize,
    /// The folder for the prompt, the brief and the agent's output.
    pub folder: &'a Path,

    /// Fails if the budget allows no further call. It is given the usage of the failed calls so far.
    pub check_budget: &'a dyn Fn(&Call) -> Result<()>,
}

impl Calling<'_> {
    /// Redacts `context`, and writes the role's rendered prompt and the JSON brief into the call's folder.
    pub fn write_prompt(&self, prompts: &Prompts, mut context: Value) -> Result<()> {
        redact_value(&mut context);
        fs::create_dir_all(self.folder)?;
        fs::write(self.folder.join(PROMPT_FILE), prompts.render(self.role, &context)?)?;
        Ok(fs::write(self.folder.join(BRIEF_FILE), serde_json::to_vec_pretty(&context)?)?)
    }

    /// Calls `first`, then its fallbacks, until one responds. The response is redacted.
    ///
    /// If all are unavailable, waits for the earliest rate limit to end and tries again, within `limits.max_wait`.
    pub fn call(&self, first: &Agent) -> Result<Response> {
        let Invocation { project, observer, .. } = self.invocation;
        let mut wait_allowance = project.config.limits.max_wait.0;
        for waits in 0.. {
            let mut errors: Vec<Error> = Vec::new();
            for agent in first.with_fallbacks() {
                (self.check_budget)(&self.failed_usage())?;
                budget::check_daily_budget(project)?;
                budget::require_countable(project, agent, !self.slice.is_empty())?;
                if let Some(error) = errors.last() {
                    observer.warn(&format!("{error}; {} takes over", agent.name));
                }
                match self.call_once(agent) {
                    Ok(response) => return Ok(self.finish_response(response)),
                    Err(AgentError::Cancelled) => return Err(Error::interrupted()),
                    Err(agent_error) => errors.push(roles::to_user_error(agent, agent_error)),
                }
            }
            let error = errors
                .into_iter()
                .min_by_key(|error| error.until.unwrap_or(Timestamp::MAX))
                .unwrap_or_else(Error::interrupted);
            let left = error.until.map(|until| {
                Duration::try_from(until.duration_since(Timestamp::now())).unwrap_or_default().max(MIN_WAIT)
            });
            let Some(wait) = left.filter(|wait| *wait <= wait_allowance && waits < MAX_WAITS) else {
                return Err(error);
            };
            observer.warn(&format!("{error}; waiting for the limit to end"));
            wait_allowance -= wait;
            self.sleep(wait, &error.message);
        }
        Err(Error::interrupted())
    }

    fn call_once(&self, agent: &Agent) -> std::result::Result<Response, AgentError> {
        let Self { lease, role, folder, .. } = *self;
        let Invocation { project, observer, cancel } = self.invocation;
        let access = if role.writes() { Access::WriteTree } else { Access::ReadTree };
        let is_sandboxed = is_sandboxed(project);
        let caches = if is_sandboxed { Vec::new() } else { writable_caches(project).unwrap_or_default() };
        agent.call(&Request {
            role,
            slice: self.slice,
            earlier_calls: self.earlier_calls,
            prompt: &folder.join(PROMPT_FILE),
            brief: &folder.join(BRIEF_FILE),
            folder,
            temp_dir: &lease.temp_dir(),
            tree: &lease.tree.root,
            root: &lease.root().components().collect::<std::path::PathBuf>(),
            writable: &project.writable(),
            caches: &caches,
            is_sandboxed,
            prepare_command: &|cmd| {
                lease
                    .confine(lease.with_tree_environment(cmd), access, &agent.state_paths())
                    .map_err(|error| error.message)
            },
            on_activity: &|text| observer.activity(&redact(text)),
            on_failed_usage: &|usage, millis| {
                let earlier = self.read_usage(FAILED_USAGE_FILE);
                self.add_to_daily_usage(&Call { agent: agent.name.clone(), role, millis, usage });
                let all =
                    Call { usage: earlier.usage.plus(usage), millis: earlier.millis.saturating_add(millis), ..earlier };
                let _ = serde_json::to_vec(&all).map(|bytes| fs::write(folder.join(FAILED_USAGE_FILE), bytes));
            },
            cancel,
        })
    }

    /// Returns the total usage of this call's failed calls.
    fn failed_usage(&self) -> Call {
        let [own, lost] = [FAILED_USAGE_FILE, LOST_ELSEWHERE_FILE].map(|name| self.read_usage(name));
        Call { usage: own.usage.plus(lost.usage), millis: own.millis.saturating_add(lost.millis), ..own }
    }

    fn read_usage(&self, file_name: &str) -> Call {
        let noted =
            std::fs::read(self.folder.join(file_name)).ok().and_then(|bytes| serde_json::from_slice(&bytes).ok());
        noted.unwrap_or(Call { agent: String::new(), role: self.role, millis: 0, usage: Usage::default() })
    }

    /// Adds a call to the daily total. A failure is only a warning, so that it cannot lose a reply that has cost money.
    fn add_to_daily_usage(&self, call: &Call) {
        if let Err(error) = self.invocation.project.journal.add_call(call, Timestamp::now()) {
            self.invocation.observer.warn(&format!("this call is not counted in the day's budget: {error}"));
        }
    }

    /// Counts the response in the daily total, redacts it, and adds the usage of the failed calls to it.
    fn finish_response(&self, response: Response) -> Response {
        let Invocation { project, observer, .. } = self.invocation;
        let failed = self.failed_usage();
        self.add_to_daily_usage(&record(self.role, &response));
        if budget::is_unenforceable(project, response.usage) {
            observer.warn(&format!(
                "{} did not report what this call used, so the budget counts only its time",
                response.agent
            ));
        }
        let clean = |text: String| redact_reply(&text);
        Response {
            result: response.result.map(clean).map_err(clean),
            usage: response.usage.plus(failed.usage),
            millis: response.millis.saturating_add(failed.millis),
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

/// Stores the total of the calls that other machines began for the call in `folder`, which the budgets then count.
pub fn record_lost_calls(folder: &Path, total: &Call) -> Result<()> {
    fs::create_dir_all(folder)?;
    Ok(fs::write(folder.join(LOST_ELSEWHERE_FILE), serde_json::to_vec(total)?)?)
}

/// Removes credentials and terminal escapes from a reply, which is prose, JSON or both.
///
/// JSON strings are redacted first, since their quotes are escaped.
pub fn redact_reply(reply: &str) -> String {
    redact(&redact_json(&without_escapes(reply))).into_owned()
}

/// Returns the journal's record of the call that produced `response`.
pub fn record(role: Role, response: &Response) -> Call {
    Call { agent: response.agent.clone(), role, millis: response.millis, usage: response.usage }
}
