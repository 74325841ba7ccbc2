//! Any agent that speaks version 1 of the Agent Client Protocol: one session, with one prompt.
//!
//! The protocol's own crate starts and owns the process, which has to stay with the supervisor.

use std::io::{self, Write};
use std::path::PathBuf;
use std::sync::mpsc::{self, Sender};
use std::time::{Duration, Instant};

use planproof_exec::{Cmd, End};
use planproof_model::Usage;
use rustix::fs::{CWD, Mode};
use serde_json::{Value, json};

use crate::adapter::{Adapter, Events, Session, micro, text};
use crate::{Agent, AgentError, Kind, Request, opencode};

/// Long enough for `npx` to fetch the agent.
const HANDSHAKE: Duration = Duration::from_mins(2);
const NO_LOGIN: i64 = -32000;
const NO_METHOD: i64 = -32601;

pub struct Acp;

impl Adapter for Acp {
    fn command(&self, agent: &Agent, request: &Request<'_>) -> io::Result<Cmd> {
        let cmd = agent.launcher().args(&agent.args).env_remove("CLAUDECODE");
        Ok(if agent.family() == Kind::Opencode { opencode::for_role(cmd, request) } else { cmd })
    }

    fn events(&self, request: &Request<'_>) -> io::Result<Option<Box<dyn Events>>> {
        let (pipe, (outbox, messages)) = (request.folder.join("stdin"), mpsc::channel::<Value>());
        let _ = std::fs::remove_file(&pipe);
        rustix::fs::mkfifoat(CWD, &pipe, Mode::RUSR | Mode::WUSR)?;
        let path = pipe.clone();
        // On a thread, since a long prompt waits for the agent to read it.
        std::thread::spawn(move || {
            let mut stdin = std::fs::OpenOptions::new().write(true).open(&path)?;
            std::fs::remove_file(path)?;
            messages.iter().try_for_each(|message| stdin.write_all(format!("{message}\n").as_bytes()))
        });
        let mut dialogue =
            Dialogue::new(outbox, request.root.display().to_string(), fs_err::read_to_string(request.prompt)?);
        (dialogue.pipe, dialogue.writes, dialogue.is_sandboxed) = (pipe, request.role.writes(), request.is_sandboxed);
        Ok(Some(Box::new(dialogue)))
    }
}

struct Dialogue {
    session: Session,
    outbox: Sender<Value>,
    pipe: PathBuf,
    cwd: String,
    prompt: String,
    writes: bool,
    is_sandboxed: bool,
    id: Value,
    /// What it has said since its last use of a tool.
    message: String,
    usd: Option<f64>,
}

impl Dialogue {
    fn new(outbox: Sender<Value>, cwd: String, prompt: String) -> Self {
        let (pipe, id, message) = Default::default();
        let session = Session { due: Some(Instant::now() + HANDSHAKE), ..Session::default() };
        let dialogue =
            Self { session, outbox, pipe, cwd, prompt, writes: false, is_sandboxed: false, id, message, usd: None };
        let offered = json!({"fs": {"readTextFile": false, "writeTextFile": false}, "terminal": false});
        dialogue.ask("initialize", &json!({"protocolVersion": 1, "clientCapabilities": offered}));
        dialogue
    }

    /// Each method is called once, and so is its own id.
    fn ask(&self, method: &str, params: &Value) {
        self.send(json!({"id": method, "method": method, "params": params}));
    }

    fn send(&self, mut message: Value) {
        message["jsonrpc"] = "2.0".into();
        // This fails only if the agent has gone, which its end will tell.
        let _ = self.outbox.send(message);
    }

    fn answered(&mut self, method: &str, result: &Value) {
        let prompt = |id: &Value| json!({"sessionId": id, "prompt": [{"type": "text", "text": self.prompt}]});
        match method {
            "initialize" if result["protocolVersion"] != 1 => {
                self.fail(AgentError::CannotStart(format!("it speaks version {} of ACP", result["protocolVersion"])));
            }
            "initialize" => self.ask("session/new", &json!({"cwd": self.cwd, "mcpServers": []})),
            "session/new" => {
                (self.id, self.session.due) = (result["sessionId"].clone(), None);
                match self.mode(&result["modes"]["availableModes"]) {
                    Some(mode) => self.ask("session/set_mode", &json!({"sessionId": self.id, "modeId": mode})),
                    None => self.ask("session/prompt", &prompt(&self.id)),
                }
            }
            "session/set_mode" => self.ask("session/prompt", &prompt(&self.id)),
            "session/prompt" => {
                let sum = |keys: &[&str]| {
                    keys.iter().filter_map(|key| result["usage"][key].as_u64()).fold(0, u64::saturating_add)
                };
                let output_tokens = sum(&["outputTokens", "thoughtTokens"]);
                self.session.usage = Some(Usage {
                    // Agents differ on whether `inputTokens` counts those from the cache.
                    input_tokens: sum(&["totalTokens"]).saturating_sub(output_tokens).max(sum(&["inputTokens"])),
                    output_tokens,
                    micro_usd: self.usd.map_or(0, micro),
                    unpriced_calls: self.usd.is_none().into(),
                });
                let reason = text(&result["stopReason"]);
                self.session.result = Some(if reason == "end_turn" {
                    Ok(std::mem::take(&mut self.message))
                } else {
                    Err(format!("it stopped for {reason}"))
                });
                self.session.is_over = true;
            }
            _ => {}
        }
    }

    /// An agent's own sandbox cannot start inside planproof's. Without that, it is all that holds a reader.
    fn mode(&self, available: &Value) -> Option<&'static str> {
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

    fn permit(&self, request: &Value) -> Value {
        let only_looks = ["read", "search", "think"].contains(&text(&request["toolCall"]["kind"]));
        let wanted =
            if self.writes || only_looks { ["allow_once", "allow_always"] } else { ["reject_once", "reject_always"] };
        let option =
            wanted.iter().find_map(|kind| request["options"].as_array()?.iter().find(|option| option["kind"] == *kind));
        json!({"outcome": option.map_or(json!({"outcome": "cancelled"}), |option| json!({"outcome": "selected", "optionId": option["optionId"]}))})
    }

    fn fail(&mut self, agent_error: AgentError) {
        (self.session.agent_error, self.session.is_over) = (Some(agent_error), true);
    }
}

impl Events for Dialogue {
    fn read(&mut self, event: &Value) -> Option<String> {
        self.session.started = true;
        let (id, update) = (&event["id"], &event["params"]["update"]);
        match text(&event["method"]) {
            "" if event["error"].is_object() && id != "session/set_mode" => {
                let (code, why) = (event["error"]["code"].as_i64().unwrap_or(0), text(&event["error"]["message"]));
                // The protocol has a code only for a missing login. No other error is the work's fault either.
                self.fail(match u64::try_from(code).ok().and_then(|status| AgentError::of_status(status, why)) {
                    _ if code == NO_LOGIN => AgentError::NotLoggedIn(why.to_owned()),
                    Some(agent_error) => agent_error,
                    None if id == "session/prompt" => AgentError::Outage(why.to_owned()),
                    None => AgentError::CannotStart(why.to_owned()),
                });
            }
            "" => self.answered(text(id), &event["result"]),
            "session/request_permission" => self.send(json!({"id": id, "result": self.permit(&event["params"])})),
            "session/update" => match text(&update["sessionUpdate"]) {
                "agent_message_chunk" => self.message.push_str(text(&update["content"]["text"])),
                "usage_update" if update["cost"]["currency"] == "USD" => {
                    self.usd = update["cost"]["amount"].as_f64().filter(|usd| *usd > 0.0);
                    self.session.usage = self.usd.map(|usd| Usage { micro_usd: micro(usd), ..Usage::default() });
                }
                "tool_call" => {
                    self.message.clear();
                    return update["title"].as_str().map(str::to_owned);
                }
                _ => {}
            },
            _ if !id.is_null() => {
                self.send(json!({"id": id, "error": {"code": NO_METHOD, "message": "Method not found"}}));
            }
            _ => {}
        }
        None
    }

    fn state(&self) -> &Session {
        &self.session
    }

    fn ended(&mut self, end: End, stderr: &str) {
        if self.session.due.is_some() && self.session.agent_error.is_none() && self.session.result.is_none() {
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
    use crate::adapter::conclusion;

    #[test]
    fn only_the_end_of_its_turn_is_a_success_and_a_reader_may_not_edit() {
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
        let end = |events: &[Value]| conclusion(Dialogue::new(outbox.clone(), String::new(), String::new()), events, 0);
        assert_eq!(end(&stream("end_turn")), Ok(Ok("429".to_owned())));
        assert_eq!(sent.try_iter().last().unwrap()["result"]["outcome"]["optionId"], "no");
        assert!(matches!(end(&[json!({"method": "_news"})]), Err(AgentError::CannotStart(_))));
        assert!(matches!([end(&stream("end_turn")[..3]), end(&stream("max_tokens"))], [Ok(Err(_)), Ok(Err(_))]));
    }
}
