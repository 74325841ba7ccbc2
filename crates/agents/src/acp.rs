//! The adapter for any agent that speaks version 1 of the Agent Client Protocol (ACP): one session, with one prompt.
//!
//! The protocol's own crate is not used, because it starts and owns the process, and the supervisor must do that.

use std::io::{self, Write};
use std::path::PathBuf;
use std::sync::mpsc::{self, Sender};
use std::time::{Duration, Instant};

use planproof_exec::{Cmd, End};
use planproof_model::Usage;
use rustix::fs::{CWD, Mode};
use serde_json::{Value, json};

use crate::adapter::{Adapter, CallState, EventReader, text, to_micro_usd};
use crate::{Agent, AgentError, Kind, Request, opencode};

/// The time limit for opening a session. It is long enough for `npx` to download the agent.
const HANDSHAKE_TIMEOUT: Duration = Duration::from_mins(2);
/// ACP's JSON-RPC error code for a missing login.
const AUTH_REQUIRED: i64 = -32000;
const METHOD_NOT_FOUND: i64 = -32601;

pub struct Acp;

impl Adapter for Acp {
    fn command(&self, agent: &Agent, request: &Request<'_>) -> io::Result<Cmd> {
        let cmd = agent.base_command().args(&agent.args).env_remove("CLAUDECODE");
        Ok(if agent.family() == Kind::Opencode { opencode::with_role_permissions(cmd, request) } else { cmd })
    }

    fn events(&self, request: &Request<'_>) -> io::Result<Option<Box<dyn EventReader>>> {
        let pipe = request.folder.join("stdin");
        let (outbox, messages) = mpsc::channel::<Value>();
        let _ = std::fs::remove_file(&pipe);
        rustix::fs::mkfifoat(CWD, &pipe, Mode::RUSR | Mode::WUSR)?;
        let path = pipe.clone();
        // Write on a separate thread, since a long prompt blocks until the agent reads it.
        std::thread::spawn(move || {
            let mut stdin = std::fs::OpenOptions::new().write(true).open(&path)?;
            std::fs::remove_file(path)?;
            messages.iter().try_for_each(|message| stdin.write_all(format!("{message}\n").as_bytes()))
        });
        let mut dialogue =
            Dialogue::new(outbox, request.root.display().to_string(), fs_err::read_to_string(request.prompt)?);
        dialogue.pipe = pipe;
        dialogue.writes = request.role.writes();
        dialogue.is_sandboxed = request.is_sandboxed;
        Ok(Some(Box::new(dialogue)))
    }
}

/// The client's side of one ACP conversation.
struct Dialogue {
    session: CallState,
    /// Messages to write to the agent's stdin.
    outbox: Sender<Value>,
    /// The named pipe that is the agent's stdin.
    pipe: PathBuf,
    cwd: String,
    prompt: String,
    /// Whether the role may change files.
    writes: bool,
    is_sandboxed: bool,
    session_id: Value,
    /// The agent's text since its last tool call.
    message: String,
    usd: Option<f64>,
}

impl Dialogue {
    fn new(outbox: Sender<Value>, cwd: String, prompt: String) -> Self {
        let dialogue = Self {
            session: CallState { handshake_deadline: Some(Instant::now() + HANDSHAKE_TIMEOUT), ..CallState::default() },
            outbox,
            pipe: PathBuf::new(),
            cwd,
            prompt,
            writes: false,
            is_sandboxed: false,
            session_id: Value::Null,
            message: String::new(),
            usd: None,
        };
        let capabilities = json!({"fs": {"readTextFile": false, "writeTextFile": false}, "terminal": false});
        dialogue.send_request("initialize", &json!({"protocolVersion": 1, "clientCapabilities": capabilities}));
        dialogue
    }

    /// Sends a JSON-RPC request. Each method is called only once, so its name serves as the request id.
    fn send_request(&self, method: &str, params: &Value) {
        self.send(json!({"id": method, "method": method, "params": params}));
    }

    fn send(&self, mut message: Value) {
        message["jsonrpc"] = "2.0".into();
        // This fails only if the agent has exited, and the exit is reported separately.
        let _ = self.outbox.send(message);
    }

    /// Handles the successful response to `method`, and sends the next request.
    fn handle_response(&mut self, method: &str, result: &Value) {
        let prompt = |id: &Value| json!({"sessionId": id, "prompt": [{"type": "text", "text": self.prompt}]});
        match method {
            "initialize" if result["protocolVersion"] != 1 => {
                self.fail(AgentError::CannotStart(format!("it speaks version {} of ACP", result["protocolVersion"])));
            }
            "initialize" => self.send_request("session/new", &json!({"cwd": self.cwd, "mcpServers": []})),
            "session/new" => {
                self.session_id = result["sessionId"].clone();
                self.session.handshake_deadline = None;
                match self.choose_mode(&result["modes"]["availableModes"]) {
                    Some(mode) => {
                        self.send_request("session/set_mode", &json!({"sessionId": self.session_id, "modeId": mode}));
                    }
                    None => self.send_request("session/prompt", &prompt(&self.session_id)),
                }
            }
            "session/set_mode" => self.send_request("session/prompt", &prompt(&self.session_id)),
            "session/prompt" => {
                let sum = |keys: &[&str]| {
                    keys.iter().filter_map(|key| result["usage"][key].as_u64()).fold(0, u64::saturating_add)
                };
                let output_tokens = sum(&["outputTokens", "thoughtTokens"]);
                self.session.usage = Some(Usage {
                    // Agents differ on whether `inputTokens` counts those from the cache.
                    input_tokens: sum(&["totalTokens"]).saturating_sub(output_tokens).max(sum(&["inputTokens"])),
                    output_tokens,
                    micro_usd: self.usd.map_or(0, to_micro_usd),
                    unpriced_calls: self.usd.is_none().into(),
                });
                let reason = text(&result["stopReason"]);
                self.session.result = Some(if reason == "end_turn" {
                    Ok(std::mem::take(&mut self.message))
                } else {
                    Err(format!("it stopped with the reason {reason}"))
                });
                self.session.is_finished = true;
            }
            _ => {}
        }
    }

    /// Returns the session mode to select among the `available` ones, or `None` to keep the agent's default.
    ///
    /// An agent's own sandbox cannot start inside planproof's, so a sandboxed agent gets full access. Without
    /// planproof's sandbox, the agent's own is all that keeps a read-only role from writing.
    fn choose_mode(&self, available: &Value) -> Option<&'static str> {
        let wanted: &[&str] = match (self.is_sandboxed, self.writes) {
            (true, _) => &["agent-full-access", "full-access"],
            (false, true) => &[],
            (false, false) => &["read-only", "default"],
        };
        wanted
            .iter()
            .copied()
            .find(|mode| available.as_array().is_some_and(|all| all.iter().any(|one| one["id"] == *mode)))
    }

    /// Returns the answer to a permission request. A read-only role may only read, search and think.
    fn answer_permission_request(&self, request: &Value) -> Value {
        let is_read_only = ["read", "search", "think"].contains(&text(&request["toolCall"]["kind"]));
        let wanted =
            if self.writes || is_read_only { ["allow_once", "allow_always"] } else { ["reject_once", "reject_always"] };
        let option =
            wanted.iter().find_map(|kind| request["options"].as_array()?.iter().find(|option| option["kind"] == *kind));
        let outcome = match option {
            Some(option) => json!({"outcome": "selected", "optionId": option["optionId"]}),
            None => json!({"outcome": "cancelled"}),
        };
        json!({"outcome": outcome})
    }

    fn fail(&mut self, agent_error: AgentError) {
        self.session.agent_error = Some(agent_error);
        self.session.is_finished = true;
    }
}

impl EventReader for Dialogue {
    fn read(&mut self, event: &Value) -> Option<String> {
        self.session.started = true;
        let id = &event["id"];
        let update = &event["params"]["update"];
        match text(&event["method"]) {
            // A message without a method is a response to one of our requests.
            "" if event["error"].is_object() && id != "session/set_mode" => {
                let code = event["error"]["code"].as_i64().unwrap_or(0);
                let why = text(&event["error"]["message"]);
                // ACP defines a code only for a missing login. Other errors are not failures of the work either.
                self.fail(
                    match u64::try_from(code).ok().and_then(|status| AgentError::from_http_status(status, why)) {
                        _ if code == AUTH_REQUIRED => AgentError::NotLoggedIn(why.to_owned()),
                        Some(agent_error) => agent_error,
                        None if id == "session/prompt" => AgentError::Outage(why.to_owned()),
                        None => AgentError::CannotStart(why.to_owned()),
                    },
                );
            }
            "" => self.handle_response(text(id), &event["result"]),
            "session/request_permission" => {
                self.send(json!({"id": id, "result": self.answer_permission_request(&event["params"])}));
            }
            "session/update" => match text(&update["sessionUpdate"]) {
                "agent_message_chunk" => self.message.push_str(text(&update["content"]["text"])),
                "usage_update" if update["cost"]["currency"] == "USD" => {
                    self.usd = update["cost"]["amount"].as_f64().filter(|usd| *usd > 0.0);
                    self.session.usage = self.usd.map(|usd| Usage { micro_usd: to_micro_usd(usd), ..Usage::default() });
                }
                "tool_call" => {
                    self.message.clear();
                    return update["title"].as_str().map(str::to_owned);
                }
                _ => {}
            },
            _ if !id.is_null() => {
                self.send(json!({"id": id, "error": {"code": METHOD_NOT_FOUND, "message": "Method not found"}}));
            }
            _ => {}
        }
        None
    }

    fn state(&self) -> &CallState {
        &self.session
    }

    fn handle_exit(&mut self, end: End, stderr: &str) {
        if self.session.handshake_deadline.is_some()
            && self.session.agent_error.is_none()
            && self.session.result.is_none()
        {
            self.fail(AgentError::CannotStart(format!(
                "it opened no ACP session, and {end} {}",
                stderr.lines().next_back().unwrap_or_default()
            )));
        }
    }

    fn input(&self) -> Option<PathBuf> {
        Some(self.pipe.clone())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::adapter::replay_events;

    #[test]
    fn only_end_turn_is_a_success_and_a_read_only_role_may_not_edit() {
        let options = json!([{"kind": "allow_once", "optionId": "yes"}, {"kind": "reject_once", "optionId": "no"}]);
        let stream = |reason: &str| {
            [
                json!({"id": "session/new", "result": {"sessionId": "s"}}),
                json!({"id": 7, "method": "session/request_permission", "params": {"toolCall": {"kind": "edit"}, "options": options}}),
                json!({"method": "session/update", "params": {"update": {"sessionUpdate": "agent_message_chunk", "content": {"text": "429"}}}}),
                json!({"id": "session/prompt", "result": {"stopReason": reason}}),
            ]
        };
        let (outbox, sent) = mpsc::channel();
        let end =
            |events: &[Value]| replay_events(Dialogue::new(outbox.clone(), String::new(), String::new()), events, 0);
        assert_eq!(end(&stream("end_turn")), Ok(Ok("429".to_owned())));
        assert_eq!(sent.try_iter().last().unwrap()["result"]["outcome"]["optionId"], "no");
        assert!(matches!(end(&[json!({"method": "_news"})]), Err(AgentError::CannotStart(_))));
        assert!(matches!([end(&stream("end_turn")[..3]), end(&stream("max_tokens"))], [Ok(Err(_)), Ok(Err(_))]));
    }
}
