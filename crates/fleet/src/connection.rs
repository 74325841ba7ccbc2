//! A client's connection. The namespace, TLS and the API key come from Temporal's own variables and profiles.

use std::fmt::Display;
use std::time::{Duration, SystemTime};

use planproof_model::text::one_line;
use planproof_project::{Code, Error, Result};
use planproof_remote::{Order, Seen, Temporal};
use planproof_run::marker::Place;
use temporalio_client::envconfig::LoadClientConfigProfileOptions;
use temporalio_client::errors::{WorkflowInteractionError, WorkflowStartError};
use temporalio_client::tonic::{Code as GrpcCode, IntoRequest, Status};
use temporalio_client::{
    Client, ClientOptions, Connection, ConnectionOptions, WorkflowCancelOptions, WorkflowDescribeOptions,
    WorkflowExecutionStatus, WorkflowGetResultOptions, WorkflowStartOptions, WorkflowTerminateOptions,
};
use temporalio_common::MemoValues;
use temporalio_common::envconfig::load_client_config_profile;
use temporalio_common::protos::temporal::api::taskqueue::v1::TaskQueue;
use temporalio_common::protos::temporal::api::workflowservice::v1::{
    DescribeNamespaceRequest, DescribeTaskQueueRequest,
};
use tokio::runtime::Runtime;

use crate::workflow::{PlanRun, action_of};

const RUN_MEMO: &str = "run";
const CONNECT_TIME: Duration = Duration::from_secs(10);
/// A worker's poll is held open for a minute.
const LAST_POLL: Duration = Duration::from_secs(75);

struct Server {
    runtime: Runtime,
    client: Client,
    place: Place,
}

pub fn connect(place: &Place) -> Result<Box<dyn Temporal>> {
    let runtime = runtime()?;
    let client = runtime.block_on(client(place, None))?;
    Ok(Box::new(Server { runtime, client, place: place.clone() }))
}

pub fn runtime() -> Result<Runtime> {
    Ok(tokio::runtime::Builder::new_multi_thread().worker_threads(2).thread_stack_size(8 << 20).enable_all().build()?)
}

pub async fn client(place: &Place, identity: Option<&str>) -> Result<Client> {
    let misread = |error: &dyn Display| {
        Error::input(Code::Temporal, format!("the settings for Temporal cannot be used: {error}"))
            .hint("mend the address, or the TEMPORAL_ variables")
    };
    let files = ["SERVER_CA_CERT", "CLIENT_CERT", "CLIENT_KEY"].map(|part| format!("TEMPORAL_TLS_{part}_PATH"));
    for (name, path) in
        files.iter().filter_map(|name| Some((name, std::env::var_os(name).filter(|path| !path.is_empty())?)))
    {
        std::fs::File::open(&path).map_err(|error| misread(&format!("{name} names {}: {error}", path.display())))?;
    }
    let mut profile =
        load_client_config_profile(LoadClientConfigProfileOptions::default(), None).map_err(|error| misread(&error))?;
    profile.address = Some(place.address.clone());
    let namespace = profile.namespace.clone().unwrap_or_else(|| "default".to_owned());
    let mut options = ConnectionOptions::try_from(profile).map_err(|error| misread(&error))?;
    options.connect_timeout = Some(CONNECT_TIME);
    options.identity = identity.unwrap_or("planproof").to_owned();
    let connection = Connection::connect(options).await.map_err(|error| unreachable(place, &error))?;
    let asked = DescribeNamespaceRequest { namespace: namespace.clone(), ..Default::default() };
    if connection
        .workflow_service()
        .describe_namespace(asked.into_request())
        .await
        .is_err_and(|status| status.code() == GrpcCode::NotFound)
    {
        return Err(Error::environment(
            Code::Temporal,
            format!("Temporal at {} has no namespace {namespace}", place.address),
        )
        .hint("create it, or name another in TEMPORAL_NAMESPACE"));
    }
    Client::new(connection, ClientOptions::new(namespace).build()).map_err(|error| misread(&error))
}

pub fn unreachable(place: &Place, error: &(dyn std::error::Error + 'static)) -> Error {
    let cause = std::iter::successors(Some(error), |error| error.source()).last().unwrap_or(error);
    let words = cause.downcast_ref::<Status>().map_or_else(|| cause.to_string(), |status| status.message().to_owned());
    Error::environment(Code::Temporal, format!("Temporal at {} does not answer: {}", place.address, one_line(&words, 300)))
        .hint("check the address, TEMPORAL_TLS and TEMPORAL_API_KEY (which turns TLS on), or start one with `temporal server start-dev`; then run the same command again")
}

impl Server {
    /// Nothing, if there is no such workflow.
    fn ask<T>(
        &self,
        call: impl Future<Output = std::result::Result<T, WorkflowInteractionError>>,
    ) -> Result<Option<T>> {
        match self.runtime.block_on(call) {
            Err(WorkflowInteractionError::NotFound(_)) => Ok(None),
            other => other.map(Some).map_err(|error| unreachable(&self.place, &error)),
        }
    }
}

impl Temporal for Server {
    fn look(&self, id: &str) -> Result<Option<Seen>> {
        let found =
            self.ask(self.client.get_workflow_handle::<PlanRun>(id).describe(WorkflowDescribeOptions::default()))?;
        Ok(found.and_then(|found| {
            let started = found.raw().pending_activities.iter().filter(|activity| activity.last_started_time.is_some());
            Some(Seen {
                run: found.memo().get(RUN_MEMO).ok()??,
                is_running: matches!(
                    found.status(),
                    WorkflowExecutionStatus::Running | WorkflowExecutionStatus::ContinuedAsNew
                ),
                events: found.history_length(),
                workers: started
                    .filter_map(|one| Some((action_of(&one.activity_id)?, one.last_worker_identity.clone())))
                    .collect(),
            })
        }))
    }

    fn start(&self, id: &str, order: Order) -> Result<bool> {
        let mut memo = MemoValues::new();
        memo.insert(RUN_MEMO, order.run.clone());
        let options = WorkflowStartOptions::new(&self.place.queue, id).memo(memo).build();
        match self.runtime.block_on(self.client.start_workflow(PlanRun::run, order, options)) {
            Err(WorkflowStartError::AlreadyStarted { .. }) => Ok(false),
            other => other.map(|_| true).map_err(|error| unreachable(&self.place, &error)),
        }
    }

    fn cancel(&self, id: &str) -> Result<()> {
        self.ask(self.client.get_workflow_handle::<PlanRun>(id).cancel(WorkflowCancelOptions::default())).map(drop)
    }

    fn terminate(&self, id: &str) -> Result<()> {
        self.ask(self.client.get_workflow_handle::<PlanRun>(id).terminate(WorkflowTerminateOptions::default()))
            .map(drop)
    }

    /// By who polls for workflow tasks, which even a worker without a free slot does.
    fn has_workers(&self) -> Result<bool> {
        let asked = DescribeTaskQueueRequest {
            namespace: self.client.options().namespace.clone(),
            task_queue: Some(TaskQueue { name: self.place.queue.clone(), ..Default::default() }),
            ..Default::default()
        };
        let queue = self
            .runtime
            .block_on(self.client.connection().workflow_service().describe_task_queue(asked.into_request()));
        let pollers = queue.map_err(|status| unreachable(&self.place, &status))?.into_inner().pollers;
        let mut times = pollers.into_iter().filter_map(|poller| SystemTime::try_from(poller.last_access_time?).ok());
        Ok(times.any(|time| !time.elapsed().is_ok_and(|age| age > LAST_POLL)))
    }

    fn last_words(&self, id: &str) -> Option<String> {
        self.runtime
            .block_on(self.client.get_workflow_handle::<PlanRun>(id).get_result(WorkflowGetResultOptions::default()))
            .ok()?
    }
}
