//! Runs tool calls on their own threads, so that a call can return, or be cancelled, while its work goes on.

use std::path::PathBuf;

use planproof_model::run::{Event, Run};
use planproof_project::{Cancel, Invocation, Observer, Project};
use rmcp::model::JsonObject;
use serde_json::{Value, json};
use tokio::sync::watch;

use crate::tools;

/// The work of one tool call.
#[derive(Clone)]
pub struct Work {
    pub tool: String,
    pub arguments: JsonObject,
    pub state: watch::Receiver<State>,
}

pub enum State {
    /// Holds the latest activity.
    Running(String),
    Finished(Result<Value, Value>),
}

/// Publishes a tool's activity.
struct Progress<'a>(&'a watch::Sender<State>);

impl Observer for Progress<'_> {
    fn event(&self, _: &Run, _: &Event) {}

    fn activity(&self, text: &str) {
        self.0.send_replace(State::Running(planproof_secrets::redact(text).into_owned()));
    }

    fn warn(&self, text: &str) {
        self.activity(&format!("warning: {text}"));
    }
}

impl Work {
    /// Starts the tool on the project at `cwd`, which it opens afresh.
    pub fn start(cwd: PathBuf, tool: &str, arguments: JsonObject) -> Self {
        let (sender, state) = watch::channel(State::Running("working".to_owned()));
        let work = Self { tool: tool.to_owned(), arguments: arguments.clone(), state };
        let tool = tool.to_owned();
        tokio::task::spawn_blocking(move || {
            let result = Project::open(&cwd).inspect(planproof_remote::refresh).and_then(|project| {
                let invocation =
                    Invocation { project: &project, observer: &Progress(&sender), cancel: &Cancel::default() };
                tools::call(&invocation, &tool, arguments)
            });
            sender.send_replace(State::Finished(result.map_err(|error| json!({ "error": error }))));
        });
        work
    }
}
