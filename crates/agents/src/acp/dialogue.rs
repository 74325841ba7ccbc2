//! The client's side of one ACP conversation.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::mpsc::Sender;
use std::time::{Duration, Instant};

use agent_client_protocol_schema::ProtocolVersion;
use agent_client_protocol_schema::v1::{
    AuthMethod, AuthenticateRequest, CancelNotification, ContentBlock, ContentChunk, Error, ErrorCode,
    InitializeRequest, InitializeResponse, NewSessionRequest, NewSessionResponse, PermissionOptionKind, PromptRequest,
    PromptResponse, RequestPermissionOutcome, RequestPermissionRequest, RequestPermissionResponse,
    SelectedPermissionOutcome, SessionId, SessionMode, SessionNotification, SessionUpdate, SetSessionModeRequest,
    StopReason, TextContent, ToolCallId, ToolKind,
};
use planproof_exec::End;
use planproof_model::Usage;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::AgentError;
use crate::adapter::{CallState, EventReader, text, to_micro_usd};

/// The time limit for opening a session. It is long enough for `npx` to download the agent.
const HANDSHAKE_TIMEOUT: Duration = Duration::from_mins(2);

/// What the conversation is to do.
#[derive(Default)]
pub struct Task {
    /// The named pipe that is the agent's stdin.
    pub pipe: PathBuf,
    pub cwd: PathBuf,
    pub prompt: String,
    /// Whether the role may change files.
    pub writes: bool,
    pub is_sandboxed: bool,
    /// The id of the login method that the user has configured.
    pub auth_method: Option<String>,
}

pub struct Dialogue {
    task: Task,
    session: CallState,
    /// Messages to write to the agent's stdin.
    outbox: Sender<Value>,
    /// The ids of the login methods that `authenticate` takes.
    auth_methods: Vec<String>,
    has_authenticated: bool,
    session_id: Option<SessionId>,
    is_cancelled: bool,
    /// The kind of each tool call. A permission request need not repeat it.
    tool_kinds: HashMap<ToolCallId, ToolKind>,
    /// The agent's text since its last tool call.
    message: String,
    usd: Option<f64>,
}

impl Dialogue {
    pub fn new(outbox: Sender<Value>, task: Task) -> Self {
        let dialogue = Self {
            task,
            session: CallState { handshake_deadline: Some(Instant::now() + HANDSHAKE_TIMEOUT), ..CallState::default() },
            outbox,
            auth_methods: Vec::new(),
            has_authenticated: false,
            session_id: None,
            is_cancelled: false,
            tool_kinds: HashMap::new(),
            message: String::new(),
            usd: None,
        };
        dialogue.send_request("initialize", &InitializeRequest::new(ProtocolVersion::V1));
        dialogue
    }

    /// Sends a JSON-RPC request. Only one is open at a time, so the method's name serves as its id.
    fn send_request(&self, method: &str, params: &impl Serialize) {
        self.send(json!({"id": method, "method": method, "params": params}));
    }

    fn send(&self, mut message: Value) {
        message["jsonrpc"] = "2.0".into();
        // This fails only if the agent has exited, and the exit is reported separately.
        let _ = self.outbox.send(message);
    }

    fn open_session(&self) {
        self.send_request("session/new", &NewSessionRequest::new(&self.task.cwd));
    }

    fn send_prompt(&self) {
        if let Some(id) = self.session_id.clone() {
            let prompt = vec![ContentBlock::Text(TextContent::new(&self.task.prompt))];
            self.send_request("session/prompt", &PromptRequest::new(id, prompt));
        }
    }

    /// Handles the successful response to `method`, and sends the next request.
    fn handle_response(&mut self, method: &str, result: &Value) -> serde_json::Result<()> {
        match method {
            "initialize" if result["protocolVersion"] != 1 => {
                self.fail(AgentError::CannotStart(format!("it speaks version {} of ACP", result["protocolVersion"])));
            }
            "initialize" => {
                let methods = InitializeResponse::deserialize(result)?.auth_methods;
                // The other kind of method needs a terminal.
                let usable = methods.iter().filter(|method| matches!(method, AuthMethod::Agent(_)));
                self.auth_methods = usable.map(|method| method.id().to_string()).collect();
                self.open_session();
            }
            "authenticate" => self.open_session(),
            "session/new" => {
                let NewSessionResponse { session_id, modes, .. } = NewSessionResponse::deserialize(result)?;
                self.session_id = Some(session_id.clone());
                self.session.handshake_deadline = None;
                match modes.and_then(|modes| self.choose_mode(&modes.available_modes)) {
                    Some(mode) => self.send_request("session/set_mode", &SetSessionModeRequest::new(session_id, mode)),
                    None => self.send_prompt(),
                }
            }
            "session/set_mode" => self.send_prompt(),
            "session/prompt" => self.finish(&PromptResponse::deserialize(result)?, text(&result["stopReason"])),
            _ => {}
        }
        Ok(())
    }

    fn finish(&mut self, response: &PromptResponse, reason: &str) {
        let mut usage = Usage {
            micro_usd: self.usd.map_or(0, to_micro_usd),
            unpriced_calls: self.usd.is_none().into(),
            ..Usage::default()
        };
        if let Some(tokens) = &response.usage {
            usage.output_tokens = tokens.output_tokens.saturating_add(tokens.thought_tokens.unwrap_or(0));
            // Agents differ on whether the input tokens include those from the cache.
            usage.input_tokens = tokens.total_tokens.saturating_sub(usage.output_tokens).max(tokens.input_tokens);
            self.session.cached_tokens = tokens.cached_read_tokens.unwrap_or(0);
        }
        self.session.usage = Some(usage);
        self.session.result = Some(if response.stop_reason == StopReason::EndTurn {
            Ok(std::mem::take(&mut self.message))
        } else {
            Err(format!("it stopped with the reason {reason}"))
        });
        self.session.is_finished = true;
    }

    /// Handles the error response to `method`. No such error is a failure of the work.
    fn handle_error(&mut self, method: &str, error: &Error) {
        let why = &error.message;
        let needs_login = error.code == ErrorCode::AuthRequired;
        let status = u64::try_from(i32::from(error.code)).ok();
        match method {
            "session/set_mode" => self.send_prompt(),
            "session/prompt" if self.is_cancelled => self.session.is_finished = true,
            "session/new" if needs_login && !self.has_authenticated => self.authenticate(why),
            _ if needs_login || method == "authenticate" => self.fail(AgentError::NotLoggedIn(why.clone())),
            _ => self.fail(match status.and_then(|status| AgentError::from_http_status(status, why)) {
                Some(agent_error) => agent_error,
                None if method == "session/prompt" => AgentError::Outage(why.clone()),
                None => AgentError::CannotStart(why.clone()),
            }),
        }
    }

    /// Logs in with the configured method, or the only one. A guess could replace the user's login.
    fn authenticate(&mut self, why: &str) {
        self.has_authenticated = true;
        match (self.task.auth_method.as_ref(), &self.auth_methods[..]) {
            (Some(method), _) | (None, [method]) => {
                self.send_request("authenticate", &AuthenticateRequest::new(method.clone()));
            }
            (None, []) => self.fail(AgentError::NotLoggedIn(why.to_owned())),
            (None, methods) => {
                let why = format!("{why} (its `auth_method` can be {})", methods.join(", "));
                self.fail(AgentError::NotLoggedIn(why));
            }
        }
    }

    /// Returns the session mode to select among the `available` ones, or `None` to keep the agent's default.
    ///
    /// An agent's own sandbox cannot start inside planproof's, so a sandboxed agent gets full access. Without
    /// planproof's sandbox, the agent's own is all that keeps a read-only role from writing.
    fn choose_mode(&self, available: &[SessionMode]) -> Option<&'static str> {
        let wanted: &[&str] = match (self.task.is_sandboxed, self.task.writes) {
            (true, _) => &["agent-full-access", "full-access"],
            (false, true) => &[],
            (false, false) => &["read-only", "default"],
        };
        wanted.iter().copied().find(|id| available.iter().any(|mode| &*mode.id.0 == *id))
    }

    /// Answers a permission request. A read-only role may only read, search and think.
    fn decide(&self, request: &RequestPermissionRequest) -> RequestPermissionOutcome {
        let call = &request.tool_call;
        let kind = call.fields.kind.or_else(|| self.tool_kinds.get(&call.tool_call_id).copied());
        let wanted = if self.task.writes || matches!(kind, Some(ToolKind::Read | ToolKind::Search | ToolKind::Think)) {
            [PermissionOptionKind::AllowOnce, PermissionOptionKind::AllowAlways]
        } else {
            [PermissionOptionKind::RejectOnce, PermissionOptionKind::RejectAlways]
        };
        match wanted.iter().find_map(|kind| request.options.iter().find(|option| option.kind == *kind)) {
            Some(option) if !self.is_cancelled => {
                RequestPermissionOutcome::Selected(SelectedPermissionOutcome::new(option.option_id.clone()))
            }
            _ => RequestPermissionOutcome::Cancelled,
        }
    }

    /// Handles an update. Returns the title of a new tool call.
    fn handle_update(&mut self, update: SessionUpdate) -> Option<String> {
        match update {
            SessionUpdate::AgentMessageChunk(ContentChunk { content: ContentBlock::Text(chunk), .. }) => {
                self.message.push_str(&chunk.text);
            }
            SessionUpdate::UsageUpdate(update) => {
                let usd = update.cost.filter(|cost| cost.currency == "USD" && cost.amount > 0.0)?.amount;
                self.usd = Some(usd);
                self.session.usage = Some(Usage { micro_usd: to_micro_usd(usd), ..Usage::default() });
            }
            SessionUpdate::ToolCall(call) => {
                self.message.clear();
                self.tool_kinds.insert(call.tool_call_id, call.kind);
                return Some(call.title);
            }
            SessionUpdate::ToolCallUpdate(call) => {
                self.tool_kinds.insert(call.tool_call_id, call.fields.kind?);
            }
            _ => {}
        }
        None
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
        match text(&event["method"]) {
            // A message without a method is a response to one of our requests.
            "" => {
                let handled = if event["error"].is_object() {
                    Error::deserialize(&event["error"]).map(|error| self.handle_error(text(id), &error))
                } else {
                    self.handle_response(text(id), &event["result"])
                };
                if let Err(error) = handled {
                    self.fail(AgentError::CannotStart(format!("its answer to {id} is not valid ACP: {error}")));
                }
            }
            "session/request_permission" => self.send(match RequestPermissionRequest::deserialize(&event["params"]) {
                Ok(request) => json!({"id": id, "result": RequestPermissionResponse::new(self.decide(&request))}),
                Err(_) => json!({"id": id, "error": Error::invalid_params()}),
            }),
            "session/update" => {
                return self.handle_update(SessionNotification::deserialize(&event["params"]).ok()?.update);
            }
            _ if !id.is_null() => self.send(json!({"id": id, "error": Error::method_not_found()})),
            _ => {}
        }
        None
    }

    fn state(&self) -> &CallState {
        &self.session
    }

    fn ask_to_stop(&mut self) -> bool {
        let Some(id) = self.session_id.clone() else { return false };
        self.is_cancelled = true;
        self.send(json!({"method": "session/cancel", "params": CancelNotification::new(id)}));
        true
    }

    fn handle_exit(&mut self, end: End, stderr: &str) {
        if self.session_id.is_none() && self.session.agent_error.is_none() {
            self.fail(AgentError::CannotStart(format!(
                "it opened no ACP session, and {end} {}",
                stderr.lines().next_back().unwrap_or_default()
            )));
        }
    }

    fn input(&self) -> Option<PathBuf> {
        Some(self.task.pipe.clone())
    }
}

#[cfg(test)]
mod tests {
    use std::sync::mpsc;

    use super::*;
    use crate::adapter::replay_events;

    /// Returns the outcome of a conversation with these events, and the messages that the client sent.
    fn converse(task: Task, events: &[Value]) -> (Result<Result<String, String>, AgentError>, Vec<Value>) {
        let (outbox, sent) = mpsc::channel();
        (replay_events(Dialogue::new(outbox, task), events, 0), sent.try_iter().collect())
    }

    fn opened() -> Value {
        json!({"id": "session/new", "result": {"sessionId": "s"}})
    }

    fn update(update: &Value) -> Value {
        json!({"method": "session/update", "params": {"sessionId": "s", "update": update}})
    }

    #[test]
    fn only_end_turn_is_a_success() {
        let said = update(&json!({"sessionUpdate": "agent_message_chunk", "content": {"type": "text", "text": "429"}}));
        let stream =
            |reason| [opened(), said.clone(), json!({"id": "session/prompt", "result": {"stopReason": reason}})];
        let end = |events: &[Value]| converse(Task::default(), events).0;
        assert_eq!(end(&stream("end_turn")), Ok(Ok("429".to_owned())));
        assert!(matches!(end(&[json!({"method": "_news"})]), Err(AgentError::CannotStart(_))));
        assert!(matches!([end(&stream("end_turn")[..2]), end(&stream("max_tokens"))], [Ok(Err(_)), Ok(Err(_))]));
    }

    #[test]
    fn a_read_only_role_may_only_read_whichever_message_names_the_kind() {
        let options = json!([
            {"kind": "allow_once", "optionId": "yes", "name": "Yes"},
            {"kind": "reject_once", "optionId": "no", "name": "No"},
        ]);
        let cases = [("read", None, "yes"), ("edit", None, "no"), ("read", Some("edit"), "no"), ("other", None, "no")];
        for (announced, repeated, answer) in cases {
            let call =
                update(&json!({"sessionUpdate": "tool_call", "toolCallId": "t", "title": "", "kind": announced}));
            let params =
                json!({"sessionId": "s", "toolCall": {"toolCallId": "t", "kind": repeated}, "options": options});
            let request = json!({"id": 7, "method": "session/request_permission", "params": params});
            let (_, sent) = converse(Task::default(), &[opened(), call, request]);
            assert_eq!(sent.last().unwrap()["result"]["outcome"]["optionId"], answer, "{announced}");
        }
    }

    #[test]
    fn a_login_uses_the_configured_or_the_only_method_once() {
        let refused = json!({"id": "session/new", "error": {"code": -32000, "message": "Log in"}});
        let stream = |ids: &[&str]| {
            let methods: Vec<_> = ids.iter().map(|id| json!({"id": id, "name": id})).collect();
            let initialized = json!({"id": "initialize", "result": {"protocolVersion": 1, "authMethods": methods}});
            [initialized, refused.clone(), json!({"id": "authenticate", "result": {}}), refused.clone()]
        };
        for (configured, offered, used) in [(None, &["a"][..], "a"), (Some("b".to_owned()), &["a", "b"], "b")] {
            let (outcome, sent) = converse(Task { auth_method: configured, ..Task::default() }, &stream(offered));
            let methods: Vec<_> = sent.iter().map(|message| text(&message["method"])).collect();
            assert_eq!(methods, ["initialize", "session/new", "authenticate", "session/new"]);
            assert_eq!(sent[2]["params"]["methodId"], used);
            assert_eq!(outcome, Err(AgentError::NotLoggedIn("Log in".to_owned())));
        }
        let (outcome, sent) = converse(Task::default(), &stream(&["a", "b"])[..2]);
        assert_eq!(outcome, Err(AgentError::NotLoggedIn("Log in (its `auth_method` can be a, b)".to_owned())));
        assert_eq!(sent.len(), 2);
    }
}
