//! A scripted model on loopback. It speaks enough of each vendor's API for the real agents.

mod dialects;

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};
use tiny_http::{Header, Response, Server};

/// The model's response to one request.
#[derive(Clone, Debug)]
pub enum Turn {
    Shell(String),
    /// Creates a file with the agent's own editing tool.
    Create(&'static str, &'static str),
    Say(&'static str),
    /// Calls any other tool.
    Tool(&'static str, Value),
    /// Computes the turn from the request body.
    By(fn(&Value) -> Turn),
    Report(Value),
    /// Answers this and all later requests with an HTTP error.
    Fail(u16),
    /// Like `Fail`, with this `error` object in the body.
    Refuse(u16, Value),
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
                let response = Response::from_string(text).with_status_code(status).with_header(header);
                // Shortens the retries that an agent's settings cannot disable.
                let _ = request.respond(response.with_header(Header::from_bytes("retry-after-ms", "1").unwrap()));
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
        let (dialect, is_named): (fn(Turn, &str) -> Vec<Value>, _) = match path {
            "/v1/messages" => (dialects::message, true),
            "/v1/responses" => (dialects::response, true),
            "/v1/chat/completions" => (dialects::completion, false),
            _ if path.ends_with(":streamGenerateContent") => (dialects::content, false),
            _ => return (404, "application/json", "{}".to_owned()),
        };
        // Side requests, such as one for the session's title, do not consume a turn.
        let is_aside = !is_named && body["tools"].is_null();
        let turn = match if is_aside { Some(Turn::Say("Aside.")) } else { self.script.pop_front() } {
            Some(Turn::By(make)) => make(&body),
            turn => turn.unwrap_or(Turn::Say("The script has run out.")),
        };
        self.requests.extend((!is_aside).then_some(body));
        let refusal = match &turn {
            Turn::Fail(status) => {
                Some((*status, json!({"type": "scripted", "code": status, "message": "a scripted fault"})))
            }
            Turn::Refuse(status, error) => Some((*status, error.clone())),
            _ => None,
        };
        if let Some((status, error)) = refusal {
            self.script.push_front(turn);
            return (status, "application/json", json!({"type": "error", "error": error}).to_string());
        }
        let frame = |event: &Value| match event["type"].as_str() {
            Some(name) => format!("event: {name}\ndata: {event}\n\n"),
            None => format!("data: {}\n\n", event.as_str().map_or_else(|| event.to_string(), str::to_owned)),
        };
        (200, "text/event-stream", dialect(turn, &format!("call_{}", self.requests.len())).iter().map(frame).collect())
    }
}
