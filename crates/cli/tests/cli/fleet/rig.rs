//! Temporal's real development server, an `origin`, and workers in clones of their own.

use std::net::TcpStream;
use std::process::{Child, Command, Stdio};

use base64::prelude::{BASE64_STANDARD, Engine};
use rustix::process::{Pid, Signal, kill_process};
use serde_json::Value;

use crate::support::real::modules;
use crate::support::{Outcome, PLAN, PLANPROOF, World, wait_for};

/// Temporal's address. The port can be fixed because each test has its own network namespace.
pub const ADDRESS: &str = "127.0.0.1:7233";

/// A child process that is killed on drop.
pub struct Process(pub Child);

impl Process {
    pub fn signal(&self, signal: Signal) {
        kill_process(Pid::from_child(&self.0), signal).unwrap();
    }

    pub fn code(&mut self) -> Option<i32> {
        self.0.wait().unwrap().code()
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

impl World {
    /// Adds an `origin` remote, and shortens the heartbeat timeout so that dead workers are detected quickly.
    pub fn with_origin(&self) -> &Self {
        self.write("planproof.toml", &format!("fleet.heartbeat_timeout = '4s'\n{}", self.read("planproof.toml")));
        self.sh("git clone -q --bare . ../origin && git remote add origin ../origin");
        self
    }

    /// Starts Temporal with a database that survives a restart.
    /// It suggests continue-as-new after 40 history events, so that short runs exercise it.
    pub fn start_temporal(&self) -> Process {
        let options = "server start-dev --headless --ip 127.0.0.1 --port 7233 --dynamic-config-value limit.historyCount.suggestContinueAsNew=40 --db-filename";
        let server = self.background(self.temporal(options).arg(self.path("temporal.db")), "temporal");
        wait_for("Temporal", || {
            TcpStream::connect(ADDRESS).is_ok() && self.temporal("workflow list").output().unwrap().status.success()
        });
        server
    }

    pub fn temporal(&self, args: &str) -> Command {
        let mut command = self.command(modules().with_file_name("temporal/bin/temporal").to_str().unwrap());
        command.args(args.split(' ')).env("TEMPORAL_VERSION_CHECK_DISABLED", "1");
        command
    }

    /// Returns the id and history of each workflow so far, newest first.
    pub fn histories(&self) -> Vec<(String, Value)> {
        let listed = Outcome::of(&mut self.temporal("workflow list -o json")).exits(0).json();
        let show = |one: &Value| {
            let [id, run] = ["workflowId", "runId"].map(|key| one["execution"][key].as_str().unwrap());
            (
                id.to_owned(),
                Outcome::of(&mut self.temporal(&format!("workflow show -o json -w {id} -r {run}"))).exits(0).json(),
            )
        };
        listed.as_array().unwrap().iter().map(show).map(|(id, history)| (id, decoded(history))).collect()
    }

    /// Returns a planproof command for the clone `name`, with separate state and a home without a git identity.
    pub fn elsewhere(&self, name: &str) -> Command {
        self.sh(&format!("test -d ../{name} || git clone -q ../origin ../{name}"));
        let mut command = self.command(PLANPROOF);
        command
            .current_dir(self.path(name))
            .env("PLANPROOF_HOME", self.path(&format!("{name}-state")))
            .env("HOME", self.path("tmp"));
        command
    }

    pub fn worker(&self, name: &str) -> Process {
        self.background(self.elsewhere(name).args(["worker", "--temporal", ADDRESS]), name)
    }

    pub fn client(&self) -> Process {
        self.background(self.command(PLANPROOF).args(["run", PLAN, "--yes", "--temporal", ADDRESS]), "client")
    }

    pub fn run_on_fleet(&self) -> Outcome {
        self.cli(&format!("run PLAN --yes --json --temporal {ADDRESS}"))
    }

    /// Returns the stderr so far of the background process `name`.
    pub fn said(&self, name: &str) -> String {
        self.read(&format!("../{name}.log"))
    }

    pub fn background(&self, command: &mut Command, name: &str) -> Process {
        let log = std::fs::File::create(self.path(&format!("{name}.log"))).unwrap();
        Process(command.stdout(Stdio::null()).stderr(log).spawn().unwrap())
    }

    pub fn on_origin(&self, args: &str) -> String {
        self.git(&format!("-C ../origin {args}"))
    }
}

/// Replaces each base64 payload with the JSON that it encodes.
fn decoded(value: Value) -> Value {
    let field = |(key, value): (String, Value)| {
        let bytes = value.as_str().filter(|_| key == "data").map(|text| BASE64_STANDARD.decode(text).unwrap());
        (key, bytes.map_or_else(|| decoded(value), |bytes| serde_json::from_slice(&bytes).unwrap()))
    };
    match value {
        Value::Object(fields) => fields.into_iter().map(field).collect(),
        Value::Array(items) => items.into_iter().map(decoded).collect(),
        other => other,
    }
}
