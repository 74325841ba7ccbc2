//! The adapter for `OpenCode`, which runs `opencode run --format json`.

use std::io;

use jiff::{SignedDuration, Timestamp};
use planproof_exec::Cmd;
use planproof_model::Usage;
use serde_json::{Value, json};

use crate::adapter::{Adapter, CallState, EventReader, describe_tool_use, text, to_micro_usd};
use crate::{Agent, AgentError, Request};

pub struct OpenCode;

impl Adapter for OpenCode {
    fn command(&self, cmd: Cmd, agent: &Agent, request: &Request<'_>) -> io::Result<Cmd> {
        // Without a title, OpenCode makes a model call to generate one.
        let cmd = cmd.args(["run", "--format", "json", "--title", "planproof"]);
        // Without this, a request for permission ends the call. Reading `.env` is one. What is denied stays denied.
        let cmd = cmd.arg("--auto");
        Ok(with_role_permissions(cmd, request).args(agent.model_args()).args(&agent.args))
    }

    fn events(&self, _: &Agent, _: &Request<'_>) -> io::Result<Option<Box<dyn EventReader>>> {
        // OpenCode prints nothing while it waits for a rate limit, so a timeout without events is an outage.
        let retrying = Some(AgentError::Outage("it got no answer before the timeout".to_owned()));
        Ok(Some(Box::new(Stream { session: CallState { retrying, ..CallState::default() }, message: String::new() })))
    }
}

/// Sets the role's permissions, and disables the tree's own configuration, which can start servers.
pub fn with_role_permissions(cmd: Cmd, request: &Request<'_>) -> Cmd {
    // Nobody can answer a request for permission, so what must not happen is denied.
    let mut rules =
        json!({"external_directory": if request.is_sandboxed { "allow" } else { "deny" }, "doom_loop": "deny"});
    if !request.role.writes() {
        for tool in ["edit", "bash", "task", "webfetch"] {
            rules[tool] = "deny".into();
        }
    }
    cmd.env("OPENCODE_DISABLE_PROJECT_CONFIG", "1").env("OPENCODE_PERMISSION", rules.to_string())
}

#[derive(Default)]
struct Stream {
    session: CallState,
    /// The agent's text in the current step.
    message: String,
}

impl EventReader for Stream {
    fn read(&mut self, event: &Value) -> Option<String> {
        let part = &event["part"];
        self.session.started = true;
        self.session.retrying = None;
        match text(&event["type"]) {
            "step_start" => {
                self.message.clear();
                self.session.result = None;
            }
            "text" => self.message.push_str(text(&part["text"])),
            "tool_use" => return Some(describe_tool_use(text(&part["tool"]), &part["state"]["input"])),
            "step_finish" => {
                let cached = part["tokens"]["cache"]["read"].as_u64().unwrap_or(0);
                self.session.cached_tokens = self.session.cached_tokens.saturating_add(cached);
                let total = self.session.usage.unwrap_or_default().plus(usage(part));
                // OpenCode reports a cost of zero for a model whose price it does not know.
                self.session.usage = Some(Usage { unpriced_calls: (total.micro_usd == 0).into(), ..total });
                self.session.result =
                    if part["reason"] == "stop" { Some(Ok(std::mem::take(&mut self.message))) } else { None };
            }
            "error" => {
                let name = text(&event["error"]["name"]);
                let data = &event["error"]["data"];
                let why = data["message"].as_str().unwrap_or(name);
                let wait = text(&data["responseHeaders"]["retry-after"]).parse().ok().map(SignedDuration::from_secs);
                self.session.agent_error = classify_error(name, data, why).map(|agent_error| {
                    agent_error.with_reset_time(wait.and_then(|wait| Timestamp::now().checked_add(wait).ok()))
                });
                self.session.result = Some(Err(why.to_owned()));
            }
            _ => {}
        }
        None
    }

    fn state(&self) -> &CallState {
        &self.session
    }
}

/// Classifies an `error` event. Every error is an [`AgentError`], except one that the work caused.
fn classify_error(name: &str, data: &Value, why: &str) -> Option<AgentError> {
    let body: Value = serde_json::from_str(text(&data["responseBody"])).unwrap_or_default();
    let is_of_type = |types: &[&str]| ["type", "code"].iter().any(|key| types.contains(&text(&body["error"][key])));
    // OpenCode's own service answers with status 401 for these too.
    let quota_types =
        ["insufficient_quota", "usage_not_included", "CreditsError", "MonthlyLimitError", "UserLimitError"];
    match (name, data["statusCode"].as_u64()) {
        ("ContextOverflowError" | "MessageOutputLengthError" | "ContentFilterError" | "MessageAbortedError", _) => None,
        ("ProviderAuthError", _) => Some(AgentError::NotLoggedIn(why.to_owned())),
        _ if is_of_type(&quota_types) => Some(AgentError::OutOfQuota(why.to_owned())),
        _ if is_of_type(&["ModelError"]) => Some(AgentError::Rejected(why.to_owned())),
        (_, Some(status @ 400..)) => AgentError::from_http_status(status, why),
        ("APIError", _) => Some(AgentError::Outage(why.to_owned())),
        _ => Some(AgentError::from_message(why)),
    }
}

/// Returns the usage of one step.
fn usage(step: &Value) -> Usage {
    let sum = |paths: &[&str]| {
        paths.iter().filter_map(|path| step["tokens"].pointer(path)?.as_u64()).fold(0, u64::saturating_add)
    };
    Usage {
        input_tokens: sum(&["/input", "/cache/read", "/cache/write"]),
        output_tokens: sum(&["/output", "/reasoning"]),
        micro_usd: to_micro_usd(step["cost"].as_f64().unwrap_or(0.0)),
        unpriced_calls: 0,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::adapter::replay_events;

    #[test]
    fn only_a_last_step_that_stops_is_a_success() {
        let finish = |reason: &str| json!({"type": "step_finish", "part": {"reason": reason}});
        let stream = [
            json!({"type": "text", "part": {"text": "429"}}),
            json!({"type": "new"}),
            finish("stop"),
            json!({"type": "step_start"}),
            finish("tool-calls"),
        ];
        assert_eq!(replay_events(Stream::default(), &stream[..3], 0), Ok(Ok("429".to_owned())));
        assert!(
            [1, 4, 5]
                .iter()
                .all(|length| matches!(replay_events(Stream::default(), &stream[..*length], 0), Ok(Err(_))))
        );
    }
}
