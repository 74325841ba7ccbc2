//! A scripted model on loopback. It speaks enough of Anthropic's Messages API and `OpenAI`'s Responses API for the real
//! Claude Code and Codex.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};
use tiny_http::{Header, Response, Server};

/// What the model does in answer to one request.
#[derive(Clone, Debug)]
pub enum Turn {
    Shell(String),
    /// Creates a file with the agent's own editing tool.
    Create(&'static str, &'static str),
    Say(&'static str),
    Report(Value),
    /// Answers this and all later requests with an HTTP error.
    Fail(u16),
}

pub struct Model {
    pub url: String,
    state: Arc<Mutex<State>>,
    server: Arc<Server>,
}

#[derive(Default)]
struct State {
    script: VecDeque<Turn>,
    requests: Vec<Value>,
}

impl Model {
    pub fn start() -> Self {
        let server = Arc::new(Server::http("127.0.0.1:0").unwrap());
        let model = Self {
            url: format!("http://{}", server.server_addr()),
            state: Arc::default(),
            server: Arc::clone(&server),
        };
        let state = Arc::clone(&model.state);
        std::thread::spawn(move || {
            for mut request in server.incoming_requests() {
                let body = serde_json::from_reader(request.as_reader()).unwrap_or_default();
                let (status, kind, text) = state.lock().unwrap().answer(request.url(), body);
                let header = Header::from_bytes("content-type", kind).unwrap();
                let _ = request.respond(Response::from_string(text).with_status_code(status).with_header(header));
            }
        });
        model
    }

    pub fn script(&self, turns: impl IntoIterator<Item = Turn>) {
        self.state.lock().unwrap().script = turns.into_iter().collect();
    }

    pub fn turns_left(&self) -> usize {
        self.state.lock().unwrap().script.len()
    }

    pub fn requests(&self) -> Vec<Value> {
        self.state.lock().unwrap().requests.clone()
    }
}

impl Drop for Model {
    fn drop(&mut self) {
        self.server.unblock();
    }
}

impl State {
    fn answer(&mut self, url: &str, body: Value) -> (u16, &'static str, String) {
        let path = url.split('?').next().unwrap();
        if !["/v1/messages", "/v1/responses"].contains(&path) {
            return (404, "application/json", "{}".to_owned());
        }
        self.requests.push(body);
        let id = format!("call_{}", self.requests.len());
        let events = match self.script.pop_front().unwrap_or(Turn::Say("The script has run out.")) {
            Turn::Fail(status) => {
                self.script.push_front(Turn::Fail(status));
                let error = json!({"type": "error", "error": {"type": "scripted", "message": "a scripted fault"}});
                return (status, "application/json", error.to_string());
            }
            turn if path == "/v1/messages" => message(turn, &id),
            turn => response(turn, &id),
        };
        let frames: Vec<_> = events
            .iter()
            .map(|event| format!("event: {}\ndata: {event}\n\n", event["type"].as_str().unwrap()))
            .collect();
        (200, "text/event-stream", frames.concat())
    }
}

fn message(turn: Turn, id: &str) -> Vec<Value> {
    let tool = |name: &str, input: Value| {
        let block = json!({"type": "tool_use", "id": id, "name": name, "input": {}});
        (block, json!({"type": "input_json_delta", "partial_json": input.to_string()}), "tool_use")
    };
    let (block, delta, stop) = match turn {
        Turn::Shell(command) => tool("Bash", json!({"command": command})),
        Turn::Create(path, line) => tool("Write", json!({"file_path": path, "content": format!("{line}\n")})),
        Turn::Report(report) => tool("StructuredOutput", report),
        Turn::Say(text) => {
            (json!({"type": "text", "text": ""}), json!({"type": "text_delta", "text": text}), "end_turn")
        }
        Turn::Fail(_) => unreachable!(),
    };
    let usage = json!({"input_tokens": 60, "cache_read_input_tokens": 40, "output_tokens": 20});
    let start = json!({"id": id, "type": "message", "role": "assistant", "model": "claude-opus-5-6", "content": [], "usage": usage});
    vec![
        json!({"type": "message_start", "message": start}),
        json!({"type": "content_block_start", "index": 0, "content_block": block}),
        json!({"type": "content_block_delta", "index": 0, "delta": delta}),
        json!({"type": "content_block_stop", "index": 0}),
        json!({"type": "message_delta", "delta": {"stop_reason": stop}, "usage": usage}),
        json!({"type": "message_stop"}),
    ]
}

fn response(turn: Turn, id: &str) -> Vec<Value> {
    let said = |text: &str| json!({"type": "message", "id": id, "role": "assistant", "content": [{"type": "output_text", "text": text}]});
    let item = match turn {
        Turn::Shell(command) => {
            json!({"type": "function_call", "call_id": id, "name": "exec_command", "arguments": json!({"cmd": command}).to_string()})
        }
        Turn::Create(path, line) => {
            let edit = json!(format!("*** Begin Patch\n*** Add File: {path}\n+{line}\n*** End Patch\n"));
            json!({"type": "custom_tool_call", "call_id": id, "name": "exec", "input": format!("text(await tools.apply_patch({edit}))")})
        }
        Turn::Say(text) => said(text),
        Turn::Report(report) => said(&report.to_string()),
        Turn::Fail(_) => unreachable!(),
    };
    let usage = json!({"input_tokens": 100, "input_tokens_details": {"cached_tokens": 40}, "output_tokens": 20, "total_tokens": 120});
    vec![
        json!({"type": "response.created", "response": {"id": id}}),
        json!({"type": "response.output_item.done", "item": item}),
        json!({"type": "response.completed", "response": {"id": id, "usage": usage}}),
    ]
}
