//! A Model Context Protocol (MCP) server for planproof, on stdin and stdout.
//!
//! [`serve`] is the entry point. Each tool call opens the project afresh and runs on a blocking thread. Results and
//! progress messages are redacted. No tool may do what needs a person: approve, confirm, waive or land.
//!
//! Internal to planproof: this crate has no stable API.

mod background;
mod tools;

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use planproof_project::{Code, Error, Result};
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, Implementation, JsonObject, ListToolsResult,
    PaginatedRequestParams, ProgressNotificationParam, ServerCapabilities, ServerConfig,
};
use rmcp::service::RequestContext;
use rmcp::{ErrorData, RoleServer, ServerHandler, ServiceExt};
use serde_json::{Value, json};

use self::background::{State, Work};

/// The longest time between progress notifications. Clients time out a call that sends none.
const HEARTBEAT: Duration = Duration::from_secs(5);
/// How long `next` and `submit` wait for their work. Some clients end any call after a minute, whatever its progress.
const DEFAULT_WAIT: Duration = Duration::from_secs(45);

/// Serves the project at `cwd` until the client disconnects.
pub fn serve(cwd: PathBuf) -> Result<()> {
    let mcp_error = |error: &dyn std::error::Error| {
        Error::environment(Code::Mcp, error.to_string()).hint("this command must be started by an MCP client")
    };
    let runtime = tokio::runtime::Builder::new_current_thread().enable_time().build()?;
    let served = runtime.block_on(async {
        let service = Server { cwd, undelivered: Mutex::default() }
            .serve(rmcp::transport::stdio())
            .await
            .map_err(|error| mcp_error(&error))?;
        service.waiting().await.map(drop).map_err(|error| mcp_error(&error))
    });
    // Abandoning work in progress is safe: it is recovered as after a crash.
    runtime.shutdown_background();
    served
}

struct Server {
    cwd: PathBuf,
    /// For each plan, the work of a `next` or `submit` whose result no call has returned yet.
    undelivered: Mutex<HashMap<String, Work>>,
}

/// How the wait for some work has ended.
enum Waited {
    Finished(std::result::Result<Value, Value>),
    /// The time is up, or the client has cancelled. Holds the work's latest activity.
    StillRunning(String),
}

/// Waits for work on behalf of one request, and sends its progress to the client.
struct Waiter<'a> {
    context: &'a RequestContext<RoleServer>,
    deadline: Option<Instant>,
    notifications: u32,
}

impl Waiter<'_> {
    async fn wait_for(&mut self, work: &Work) -> Waited {
        let mut state = work.state.clone();
        let mut is_abandoned = false;
        loop {
            let activity = match &*state.borrow_and_update() {
                State::Finished(result) => return Waited::Finished(result.clone()),
                State::Running(activity) => activity.clone(),
            };
            if is_abandoned {
                let error = Error::environment(Code::Mcp, "the tool ended without a result").hint("call it again");
                return Waited::Finished(Err(json!({ "error": error })));
            }
            if let Some(token) = self.context.meta.get_progress_token() {
                self.notifications += 1;
                let progress = ProgressNotificationParam::new(token, self.notifications.into()).with_message(&activity);
                let _ = self.context.peer.notify_progress(progress).await;
            }
            let left = self.deadline.map_or(HEARTBEAT, |deadline| deadline.saturating_duration_since(Instant::now()));
            if left.is_zero() {
                return Waited::StillRunning(activity);
            }
            tokio::select! {
                changed = state.changed() => is_abandoned = changed.is_err(),
                () = self.context.ct.cancelled() => return Waited::StillRunning(activity),
                () = tokio::time::sleep(left.min(HEARTBEAT)) => {}
            }
        }
    }
}

impl Server {
    /// Performs `next` or `submit`. If an earlier call for the plan has not delivered its result, waits for that first.
    async fn drive(&self, tool: &str, arguments: JsonObject, waiter: &mut Waiter<'_>) -> Waited {
        let plan = arguments.get("plan").map(Value::to_string).unwrap_or_default();
        let undelivered = || self.undelivered.lock().unwrap_or_else(PoisonError::into_inner);
        loop {
            let start = || Work::start(self.cwd.clone(), tool, arguments.clone());
            let work = undelivered().entry(plan.clone()).or_insert_with(start).clone();
            let waited = waiter.wait_for(&work).await;
            let Waited::Finished(result) = &waited else { return waited };
            undelivered().retain(|_, other| !other.state.same_channel(&work.state));
            if result.is_err() || (work.tool == tool && work.arguments == arguments) {
                return waited;
            }
        }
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
        let mut arguments = request.arguments.unwrap_or_default();
        let mut waiter = Waiter { context: &context, deadline: None, notifications: 0 };
        let waited = if tools::drives_a_run(&request.name) {
            // An invalid `wait` stays among the arguments, so that the tool reports it.
            let seconds = arguments.get("wait").and_then(Value::as_u64);
            if seconds.is_some() {
                arguments.remove("wait");
            }
            waiter.deadline = Instant::now().checked_add(seconds.map_or(DEFAULT_WAIT, Duration::from_secs));
            self.drive(&request.name, arguments, &mut waiter).await
        } else {
            waiter.wait_for(&Work::start(self.cwd.clone(), &request.name, arguments)).await
        };
        let (to_result, mut value): (fn(_) -> _, _) = match waited {
            Waited::Finished(Ok(value)) => (CallToolResult::structured, value),
            Waited::Finished(Err(error)) => (CallToolResult::structured_error, error),
            Waited::StillRunning(activity) => {
                let hint = "planproof is still working: call next with the same plan to wait for it";
                (CallToolResult::structured, json!({"working": true, "activity": activity, "hint": hint}))
            }
        };
        planproof_secrets::redact_value(&mut value);
        Ok(to_result(value).into())
    }
}
