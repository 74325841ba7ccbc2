//! `planproof serve` on a free port, and a client for it.

use std::io::{Read, Write};
use std::net::TcpStream;
use std::process::{Child, Stdio};

use serde_json::Value;

use super::{PLANPROOF, World};

pub const KEY: &str = "a-key-for-tests-only";

pub struct Server {
    pub process: Child,
    pub url: String,
    pub link: String,
}

impl World {
    /// Starts the server with `KEY` as its API key.
    pub fn serve(&self) -> Server {
        self.serve_with("serve --listen 127.0.0.1:0", KEY)
    }

    /// Starts the server with `args`. An empty `key` means no API key.
    pub fn serve_with(&self, args: &str, key: &str) -> Server {
        let mut command = self.command(PLANPROOF);
        let mut process = command
            .args(args.split(' '))
            .arg("--json")
            .env("PIPELINE_API_KEY", key)
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .spawn()
            .unwrap();
        let said: Value =
            serde_json::Deserializer::from_reader(process.stdout.take().unwrap()).into_iter().next().unwrap().unwrap();
        let url = said["url"].as_str().unwrap_or_else(|| panic!("{said}")).to_owned();
        Server { process, url, link: said["link"].as_str().unwrap_or_default().to_owned() }
    }
}

impl Server {
    /// Sends a request, and returns the status and the body.
    pub fn send(&self, method: &str, path: &str, headers: &[(&str, &str)], body: &str) -> (u16, String) {
        let request = ureq::http::Request::builder().method(method).uri(format!("{}{path}", self.url));
        let request = headers.iter().fold(request, |request, (name, value)| request.header(*name, *value));
        let client: ureq::Agent = ureq::Agent::config_builder().http_status_as_error(false).proxy(None).build().into();
        let mut reply = client.run(request.body(body).unwrap()).unwrap();
        (reply.status().as_u16(), reply.body_mut().read_to_string().unwrap())
    }

    /// Sends an authenticated GET, asserts status 200, and returns the JSON body.
    #[track_caller]
    pub fn get(&self, path: &str) -> Value {
        let (status, body) = self.send("GET", path, &[("authorization", &format!("Bearer {KEY}"))], "");
        assert_eq!(status, 200, "{body}");
        serde_json::from_str(&body).unwrap()
    }

    /// Sends an authenticated POST as the agent "robot".
    pub fn post(&self, path: &str, body: &Value) -> (u16, Value) {
        let headers = [("authorization", &*format!("Bearer {KEY}")), ("x-agent-id", "robot")];
        let (status, body) = self.send("POST", path, &headers, &body.to_string());
        (status, serde_json::from_str(&body).unwrap())
    }

    /// Opens a connection and sends `text` on it.
    pub fn open(&self, text: &str) -> TcpStream {
        let mut stream = TcpStream::connect(self.url.trim_start_matches("http://")).unwrap();
        stream.write_all(text.as_bytes()).unwrap();
        stream
    }

    /// Sends a request whose first lines are `start`, and returns the raw response.
    pub fn raw(&self, start: &str) -> String {
        let mut answer = String::new();
        self.open(&format!("{start}\r\nConnection: close\r\n\r\n")).read_to_string(&mut answer).unwrap();
        answer
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}
