//! `OpenCode`, through `opencode run --format json`.

use std::io;

use jiff::{SignedDuration, Timestamp};
use planproof_exec::Cmd;
use planproof_model::Usage;
use serde_json::{Value, json};

use crate::adapter::{Adapter, Events, Session, doing, micro, text};
use crate::{Agent, AgentError, Request};

pub struct OpenCode;

impl Adapter for OpenCode {
    fn command(&self, agent: &Agent, request: &Request<'_>) -> io::Result<Cmd> {
        // With a title given, it does not pay a model for one.
        let cmd = agent.launcher().args(["run", "--format", "json", "--title", "planproof"]);
        Ok(for_role(cmd, request).args(agent.model_args()).args(&agent.args))
    }

    fn events(&self, _: &Request<'_>) -> io::Result<Option<Box<dyn Events>>> {
        // It waits out a rate limit in silence.
        let retrying = Some(AgentError::Outage("it got no answer in its time".to_owned()));
        Ok(Some(Box::new(Stream { session: Session { retrying, ..Session::default() }, message: String::new() })))
    }
}

/// Sets what it may do, and keeps it from the tree's own configuration, which can start servers.
pub fn for_role(cmd: Cmd, request: &Request<'_>) -> Cmd {
    // Whatever it would ask about ends a run that has nobody to ask.
    let mut rules =
        json!({"external_directory": if request.is_sandboxed { "allow" } else { "deny" }, "doom_loop": "deny"});
    for tool in ["edit", "bash", "task", "webfetch"].into_iter().filter(|_| !request.role.writes()) {
        rules[tool] = "deny".into();
    }
    cmd.env("OPENCODE_DISABLE_PROJECT_CONFIG", "1").env("OPENCODE_PERMISSION", rules.to_string())
}

#[derive(Default)]
struct Stream {
    session: Session,
    message: String,
}

impl Events for Stream {
    fn read(&mut self, event: &Value) -> Option<String> {
        let part = &event["part"];
        (self.session.started, self.session.retrying) = (true, None);
        match text(&event["type"]) {
            "step_start" => (self.message, self.session.result) = Default::default(),
            "text" => self.message.push_str(text(&part["text"])),
            "tool_use" => return Some(doing(text(&part["tool"]), &part["state"]["input"])),
            "step_finish" => {
                self.session.usage = Some(self.session.usage.unwrap_or_default().plus(usage(part)));
                self.session.result = (part["reason"] == "stop").then(|| Ok(std::mem::take(&mut self.message)));
            }
            "error" => {
                let (name, data) = (text(&event["error"]["name"]), &event["error"]["data"]);
                let why = data["message"].as_str().unwrap_or(name);
                let wait = text(&data["responseHeaders"]["retry-after"]).parse().ok().map(SignedDuration::from_secs);
                let agent_error = match (name, data["statusCode"].as_u64()) {
                    ("ProviderAuthError", _) => Some(AgentError::NotLoggedIn(why.to_owned())),
                    (_, Some(status)) if text(&data["responseBody"]).contains("insufficient_quota") => {
                        AgentError::of_status(status.min(402), why)
                    }
                    (_, Some(status)) => AgentError::of_status(status, why),
                    ("APIError", None) => Some(AgentError::Outage(why.to_owned())),
                    _ => None,
                };
                self.session.agent_error = agent_error.map(|agent_error| {
                    agent_error.ending(wait.and_then(|wait| Timestamp::now().checked_add(wait).ok()))
                });
                self.session.result = Some(Err(why.to_owned()));
            }
            _ => {}
        }
        None
    }

    fn state(&self) -> &Session {
        &self.session
    }
}

/// Of one step. It gives a price of zero for a model whose price it does not know.
fn usage(step: &Value) -> Usage {
    let sum = |paths: &[&str]| {
        paths.iter().filter_map(|path| step["tokens"].pointer(path)?.as_u64()).fold(0, u64::saturating_add)
    };
    let micro_usd = micro(step["cost"].as_f64().unwrap_or(0.0));
    Usage {
        input_tokens: sum(&["/input", "/cache/read", "/cache/write"]),
        output_tokens: sum(&["/output", "/reasoning"]),
        micro_usd,
        unpriced_calls: (micro_usd == 0 && step["reason"] == "stop").into(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::adapter::conclusion;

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
        assert_eq!(conclusion(Stream::default(), &stream[..3], 0), Ok(Ok("429".to_owned())));
        assert!(
            [1, 4, 5].iter().all(|length| matches!(conclusion(Stream::default(), &stream[..*length], 0), Ok(Err(_))))
        );
    }
}
