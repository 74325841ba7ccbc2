//! A Model Context Protocol (MCP) server for planproof, on stdin and stdout.
//!
//! [`serve`] is the entry point. Each tool call opens the project afresh and runs on a blocking thread. Results and
//! progress messages are redacted. No tool may do what needs a person: approve, confirm, waive or land.
//!
//! Internal to planproof: this crate has no stable API.

mod tools;

use std::path::PathBuf;
use std::time::Duration;

use planproof_model::run::{Event, Run};
use planproof_project::{Cancel, Code, Error, Invocation, Observer, Project, Result};
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, Implementation, ListToolsResult, PaginatedRequestParams,
    ProgressNotificationParam, ServerCapabilities, ServerConfig,
};
use rmcp::service::RequestContext;
use rmcp::{ErrorData, RoleServer, ServerHandler, ServiceExt};
use serde_json::json;
use tokio::sync::mpsc::{UnboundedSender, unbounded_channel};

/// The longest time between progress notifications. Clients time out a call that sends none.
const HEARTBEAT: Duration = Duration::from_secs(5);

/// Serves the project at `cwd` until the client disconnects.
pub fn serve(cwd: PathBuf) -> Result<()> {
    let mcp_error = |error: &dyn std::error::Error| {
        Error::environment(Code::Mcp, error.to_string()).hint("this command must be started by an MCP client")
    };
    let runtime = tokio::runtime::Builder::new_current_thread().enable_time().build()?;
    let served = runtime.block_on(async {
        let service = Server { cwd }.serve(rmcp::transport::stdio()).await.map_err(|error| mcp_error(&error))?;
        service.waiting().await.map(drop).map_err(|error| mcp_error(&error))
    });
    // Abandoning work in progress is safe: it is recovered as after a crash.
    runtime.shutdown_background();
    served
}

struct Server {
    cwd: PathBuf,
}

/// Forwards a tool's activity to the task that sends progress notifications.
struct Progress(UnboundedSender<String>);

impl Observer for Progress {
    fn event(&self, _: &Run, _: &Event) {}

    fn activity(&self, text: &str) {
        let _ = self.0.send(planproof_secrets::redact(text).into_owned());
    }

    fn warn(&self, text: &str) {
        self.activity(&format!("warning: {text}"));
    }
}

impl ServerHandler for Server {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
            .with_server_info(Implementation::new("planproof", env!("CARGO_PKG_VERSION")))
            .with_instructions(
                "To run a plan, call next and submit in turn until the run has ended. Only the user can approve.",
            )
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> std::result::Result<ListToolsResult, ErrorData> {
        Ok(ListToolsResult::with_all_items(tools::all()))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> std::result::Result<CallToolResponse, ErrorData> {
        let (sender, mut receiver) = unbounded_channel();
        let cancel = Cancel::default();
        let stop = cancel.clone();
        let cwd = self.cwd.clone();
        let work = tokio::task::spawn_blocking(move || {
            let invocation = Invocation {
                project: &Project::open(&cwd).inspect(planproof_remote::refresh)?,
                observer: &Progress(sender),
                cancel: &cancel,
            };
            tools::call(&invocation, &request.name, request.arguments.unwrap_or_default())
        });
        let mut activity = "working".to_owned();
        for step in 1_u32.. {
            tokio::select! {
                text = receiver.recv() => match text {
                    Some(text) => activity = text,
                    None => break,
                },
                () = context.ct.cancelled(), if !stop.is_requested() => stop.request(),
                () = tokio::time::sleep(HEARTBEAT) => {}
            }
            if let Some(token) = context.meta.get_progress_token() {
                let _ = context
                    .peer
                    .notify_progress(ProgressNotificationParam::new(token, step.into()).with_message(&activity))
                    .await;
            }
        }
        let result = work.await.map_err(|error| ErrorData::internal_error(error.to_string(), None))?;
        let (to_result, mut value): (fn(_) -> _, _) = match result {
            Ok(value) => (CallToolResult::structured, value),
            Err(error) => (CallToolResult::structured_error, json!({ "error": error })),
        };
        planproof_secrets::redact_value(&mut value);
        Ok(to_result(value).into())
    }
}
