//! The adapter for Gemini CLI, which runs `gemini -o stream-json`.

use std::io;

use planproof_exec::{Cmd, End};
use planproof_model::Usage;
use serde_json::Value;

use crate::adapter::{Adapter, CallState, EventReader, describe_tool_use, text};
use crate::{Agent, AgentError, Request};

/// The policy for read-only roles. Gemini's plan mode is not enough, since the model can exit that mode.
const READ_ONLY_POLICY: &str = r#"[[rule]]
toolName = ["write_file", "replace", "run_shell_command", "enter_plan_mode", "exit_plan_mode", "invoke_agent"]
decision = "deny"
priority = 999
"#;
/// Gemini's exit code for a missing login.
const NOT_LOGGED_IN_EXIT_CODE: i32 = 41;

pub struct Gemini;

impl Adapter for Gemini {
    fn command(&self, agent: &Agent, request: &Request<'_>) -> io::Result<Cmd> {
        // Trust granted by the environment variable would also start the servers named in the tree's settings.
        let cmd = agent
            .base_command()
            .args(["--output-format", "stream-json", "--skip-trust"])
            .env_remove("GEMINI_CLI_TRUST_WORKSPACE");
        let cmd = if request.role.writes() {
            cmd.args(["--approval-mode", "yolo"])
        } else {
            let policy = request.folder.join("read-only.toml");
            fs_err::write(&policy, READ_ONLY_POLICY)?;
            cmd.arg("--policy").arg(policy)
        };
        Ok(cmd.args(agent.model_args()).args(&agent.args))
    }

    fn events(&self, _: &Request<'_>) -> io::Result<Option<Box<dyn EventReader>>> {
        Ok(Some(Box::new(Stream::default())))
    }
}

#[derive(Default)]
struct Stream {
    session: CallState,
    /// The agent's text since its last tool call.
    message: String,
}

impl EventReader for Stream {
    fn read(&mut self, event: &Value) -> Option<String> {
        self.session.started = true;
        match text(&event["type"]) {
            "message" if event["role"] == "assistant" => self.message.push_str(text(&event["content"])),
            "tool_use" => {
                self.message.clear();
                return Some(describe_tool_use(text(&event["tool_name"]), &event["parameters"]));
            }
            "result" => {
                let tokens = |key: &str| event["stats"][key].as_u64().unwrap_or(0);
                self.session.usage = Some(Usage {
                    input_tokens: tokens("input_tokens"),
                    output_tokens: tokens("output_tokens"),
                    ..Usage::UNKNOWN
                });
                let why = event["error"]["message"].as_str().unwrap_or("no reason was given").to_owned();
                if event["error"]["type"] == "TerminalQuotaError" {
                    self.session.agent_error = Some(AgentError::OutOfQuota(why.clone()));
                }
                self.session.result =
                    Some(if event["status"] == "success" { Ok(std::mem::take(&mut self.message)) } else { Err(why) });
            }
            _ => {}
        }
        None
    }

    fn state(&self) -> &CallState {
        &self.session
    }

    /// Classifies Gemini's exit code, which after an API error is the HTTP status minus 256.
    fn handle_exit(&mut self, end: End, stderr: &str) {
        let found = match (end, &self.session.result) {
            (End::Exited(NOT_LOGGED_IN_EXIT_CODE), _) => {
                Some(AgentError::NotLoggedIn(stderr.lines().next_back().unwrap_or_default().to_owned()))
            }
            (End::Exited(code @ 144..), Some(Err(why))) => {
                AgentError::from_http_status(u64::from(code.unsigned_abs()) + 256, why)
            }
            (End::Exited(1), Some(Err(why))) if why.contains("fetch failed") => Some(AgentError::Outage(why.clone())),
            _ => None,
        };
        self.session.agent_error = self.session.agent_error.take().or(found);
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::adapter::replay_events;

    #[test]
    fn success_needs_a_successful_result_event() {
        let said = |text: &str| json!({"type": "message", "role": "assistant", "content": text, "delta": true});
        let result = |status: &str| json!({"type": "result", "status": status});
        let stream = [
            said("Error 429"),
            json!({"type": "tool_use"}),
            json!({"type": "new"}),
            said("a"),
            said("b"),
            result("success"),
        ];
        assert_eq!(replay_events(Stream::default(), &stream, 0), Ok(Ok("ab".to_owned())));
        assert!(matches!(replay_events(Stream::default(), &stream[..5], 0), Ok(Err(_))));
        assert!(matches!(replay_events(Stream::default(), &[result("error")], 0), Ok(Err(_))));
    }
}
