//! The connection to a Temporal server.
//!
//! The namespace, TLS settings and API key come from Temporal's own environment variables and profiles.

use std::fmt::Display;
use std::time::{Duration, SystemTime};

use planproof_model::CommitId;
use planproof_model::text::one_line;
use planproof_project::{Code, Error, Result};
use planproof_remote::{StartedAction, Temporal, WorkflowInput, WorkflowStatus};
use planproof_run::marker::FleetQueue;
use temporalio_client::envconfig::LoadClientConfigProfileOptions;
use temporalio_client::errors::{WorkflowInteractionError, WorkflowStartError};
use temporalio_client::tonic::{Code as GrpcCode, IntoRequest, Status};
use temporalio_client::{
    Client, ClientOptions, Connection, ConnectionOptions, WorkflowCancelOptions, WorkflowDescribeOptions,
    WorkflowExecutionStatus, WorkflowGetResultOptions, WorkflowSignalOptions, WorkflowStartOptions,
    WorkflowTerminateOptions,
};
use temporalio_common::MemoValues;
use temporalio_common::envconfig::load_client_config_profile;
use temporalio_common::protos::temporal::api::taskqueue::v1::TaskQueue;
use temporalio_common::protos::temporal::api::workflowservice::v1::{
    DescribeNamespaceRequest, DescribeTaskQueueRequest,
};
use tokio::runtime::Runtime;

use crate::workflow::{PlanRun, parse_action_id};

/// The key of the workflow memo that holds the id of the planproof run.
const RUN_MEMO: &str = "run";
const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
/// A worker counts as alive if it polled this recently. Each poll stays open for up to a minute.
const MAX_POLL_AGE: Duration = Duration::from_secs(75);

/// A blocking wrapper around the asynchronous Temporal client.
struct Server {
    runtime: Runtime,
    client: Client,
    place: FleetQueue,
}

/// Connects to the Temporal server at `place`.
pub fn connect(place: &FleetQueue) -> Result<Box<dyn Temporal>> {
    let runtime = runtime()?;
    let client = runtime.block_on(client(place, None))?;
    Ok(Box::new(Server { runtime, client, place: place.clone() }))
}

pub fn runtime() -> Result<Runtime> {
    Ok(tokio::runtime::Builder::new_multi_thread().worker_threads(2).thread_stack_size(8 << 20).enable_all().build()?)
}

/// Connects to the server, and checks that the namespace exists. A worker passes its name as `identity`.
pub async fn client(place: &FleetQueue, identity: Option<&str>) -> Result<Client> {
    let invalid_settings = |error: &dyn Display| {
        Error::input(Code::Temporal, format!("invalid Temporal settings: {error}"))
            .hint("fix the address or the TEMPORAL_ environment variables")
    };
    let files = ["SERVER_CA_CERT", "CLIENT_CERT", "CLIENT_KEY"].map(|part| format!("TEMPORAL_TLS_{part}_PATH"));
    for (name, path) in
        files.iter().filter_map(|name| Some((name, std::env::var_os(name).filter(|path| !path.is_empty())?)))
    {
        std::fs::File::open(&path)
            .map_err(|error| invalid_settings(&format!("{name} names {}: {error}", path.display())))?;
    }
    let mut profile = load_client_config_profile(LoadClientConfigProfileOptions::default(), None)
        .map_err(|error| invalid_settings(&error))?;
    profile.address = Some(place.address.clone());
    let namespace = profile.namespace.clone().unwrap_or_else(|| "default".to_owned());
    let mut options = ConnectionOptions::try_from(profile).map_err(|error| invalid_settings(&error))?;
    options.connect_timeout = Some(CONNECT_TIMEOUT);
    options.identity = identity.unwrap_or("planproof").to_owned();
    let connection = Connection::connect(options).await.map_err(|error| unreachable_error(place, &error))?;
    let request = DescribeNamespaceRequest { namespace: namespace.clone(), ..Default::default() };
    if connection
        .workflow_service()
        .describe_namespace(request.into_request())
        .await
        .is_err_and(|status| status.code() == GrpcCode::NotFound)
    {
        return Err(Error::environment(
            Code::Temporal,
            format!("Temporal at {} has no namespace {namespace}", place.address),
        )
        .hint("create it, or name another in TEMPORAL_NAMESPACE"));
    }
    Client::new(connection, ClientOptions::new(namespace).build()).map_err(|error| invalid_settings(&error))
}

/// Converts a failed connection or request into an error that names its root cause.
fn unreachable_error(place: &FleetQueue, error: &(dyn std::error::Error + 'static)) -> Error {
    let cause = std::iter::successors(Some(error), |error| error.source()).last().unwrap_or(error);
    let message =
        cause.downcast_ref::<Status>().map_or_else(|| cause.to_string(), |status| status.message().to_owned());
    let message = format!("Temporal at {} does not answer: {}", place.address, one_line(&message, 300));
    Error::environment(Code::Temporal, message).hint(
        "check the address, TEMPORAL_TLS and TEMPORAL_API_KEY (which turns TLS on), or start one with \
         `temporal server start-dev`; then run the same command again",
    )
}

impl Server {
    /// Waits for a request about a workflow. Returns `None` if the workflow does not exist.
    fn call_workflow<T>(
        &self,
        call: impl Future<Output = std::result::Result<T, WorkflowInteractionError>>,
    ) -> Result<Option<T>> {
        match self.runtime.block_on(call) {
            Err(WorkflowInteractionError::NotFound(_)) => Ok(None),
            other => other.map(Some).map_err(|error| unreachable_error(&self.place, &error)),
        }
    }
}

impl Temporal for Server {
    fn describe(&self, id: &str) -> Result<Option<WorkflowStatus>> {
        let found = self.call_workflow(
            self.client.get_workflow_handle::<PlanRun>(id).describe(WorkflowDescribeOptions::default()),
        )?;
        Ok(found.and_then(|found| {
            let started = found.raw().pending_activities.iter().filter(|activity| activity.last_started_time.is_some());
            Some(WorkflowStatus {
                run: found.memo().get(RUN_MEMO).ok()??,
                is_running: matches!(
                    found.status(),
                    WorkflowExecutionStatus::Running | WorkflowExecutionStatus::ContinuedAsNew
                ),
                history_length: found.history_length(),
                started_actions: started
                    .filter_map(|activity| {
                        let action = parse_action_id(&activity.activity_id)?;
                        Some(StartedAction { action, worker: activity.last_worker_identity.clone() })
                    })
                    .collect(),
            })
        }))
    }

    fn start(&self, id: &str, input: WorkflowInput) -> Result<bool> {
        let mut memo = MemoValues::new();
        memo.insert(RUN_MEMO, input.run.clone());
        let options = WorkflowStartOptions::new(&self.place.queue, id).memo(memo).build();
        match self.runtime.block_on(self.client.start_workflow(PlanRun::run, input, options)) {
            Err(WorkflowStartError::AlreadyStarted { .. }) => Ok(false),
            other => other.map(|_| true).map_err(|error| unreachable_error(&self.place, &error)),
        }
    }

    fn signal_answer(&self, id: &str, offer: &CommitId) -> Result<()> {
        let workflow = self.client.get_workflow_handle::<PlanRun>(id);
        self.call_workflow(workflow.signal(PlanRun::answer, offer.clone(), WorkflowSignalOptions::default())).map(drop)
    }

    fn cancel(&self, id: &str) -> Result<()> {
        self.call_workflow(self.client.get_workflow_handle::<PlanRun>(id).cancel(WorkflowCancelOptions::default()))
            .map(drop)
    }

    fn terminate(&self, id: &str) -> Result<()> {
        self.call_workflow(
            self.client.get_workflow_handle::<PlanRun>(id).terminate(WorkflowTerminateOptions::default()),
        )
        .map(drop)
    }

    /// Looks at the pollers of workflow tasks, since a worker polls for those even when all its slots are in use.
    fn has_workers(&self) -> Result<bool> {
        let request = DescribeTaskQueueRequest {
            namespace: self.client.options().namespace.clone(),
            task_queue: Some(TaskQueue { name: self.place.queue.clone(), ..Default::default() }),
            ..Default::default()
        };
        let queue = self
            .runtime
            .block_on(self.client.connection().workflow_service().describe_task_queue(request.into_request()));
        let pollers = queue.map_err(|status| unreachable_error(&self.place, &status))?.into_inner().pollers;
        let mut times = pollers.into_iter().filter_map(|poller| SystemTime::try_from(poller.last_access_time?).ok());
        Ok(times.any(|time| !time.elapsed().is_ok_and(|age| age > MAX_POLL_AGE)))
    }

    fn failure_message(&self, id: &str) -> Option<String> {
        self.runtime
            .block_on(self.client.get_workflow_handle::<PlanRun>(id).get_result(WorkflowGetResultOptions::default()))
            .ok()?
    }
}
