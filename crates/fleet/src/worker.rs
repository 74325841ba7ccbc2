//! The worker process, which serves the workflow and its only activity on one task queue.

use std::sync::Arc;
use std::time::{Duration, Instant};

use planproof_model::run::{Event, Run};
use planproof_project::{Cancel, Code, Error, Observer};
use planproof_remote::{ActivityFailure, ActivityInput, ActivityOutput, EarlierTries};
use planproof_run::marker::FleetQueue;
use serde::{Deserialize, Serialize};
use temporalio_macros::activities;
use temporalio_sdk::activities::{ActivityContext, ActivityError};
use temporalio_sdk::runtime::RuntimeOptions;
use temporalio_sdk::runtime::worker_tuner::{FixedSizeSlotSupplier, TunerHolder};
use temporalio_sdk::{ApplicationFailure, Runtime, Worker, WorkerOptions};

use crate::connection::{client, runtime};
use crate::workflow::PlanRun;

/// A cancellation arrives in the response to a heartbeat, so this limits how long an agent keeps running after it.
const HEARTBEAT_INTERVAL: Duration = Duration::from_secs(2);
const POLL_INTERVAL: Duration = Duration::from_millis(200);
/// How many tries of an activity may fail with a machine-specific error before the run stops.
pub const MAX_TRIES: u16 = 4;
const WORKFLOW_SLOTS: usize = 16;

/// Prints one line of the worker's log. The run id is empty for a line about the worker itself.
pub type Log = fn(run: &str, text: &str);

/// The implementation of the workflow's activity.
pub struct Steps {
    worker: planproof_remote::Worker,
    log: Log,
}

/// The details of a heartbeat, which Temporal gives to the activity's next try.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
#[serde(default)]
struct Progress {
    /// How many tries have ended with an error.
    failures: u32,
    /// How long the tries ran whose workers died, before this one.
    lost_millis: u64,
    /// How long this try has run. `None` once it has ended with an error.
    millis: Option<u64>,
}

/// Writes one run's progress and warnings to the worker's log.
struct LogObserver<'a> {
    run: &'a str,
    log: Log,
}

impl Observer for LogObserver<'_> {
    fn event(&self, _: &Run, _: &Event) {}

    fn activity(&self, text: &str) {
        (self.log)(self.run, text);
    }

    fn warn(&self, text: &str) {
        self.activity(&format!("warning: {text}"));
    }
}

#[activities]
impl Steps {
    #[activity(name = "planproof-step")]
    pub async fn step(
        self: Arc<Self>,
        ctx: ActivityContext,
        input: ActivityInput,
    ) -> Result<ActivityOutput, ActivityError> {
        let info = ctx.info();
        let previous = if info.is_local {
            Progress { failures: info.attempt - 1, ..Progress::default() }
        } else {
            ctx.heartbeat_details().deserialize().ok().flatten().unwrap_or_default()
        };
        let progress = Progress {
            lost_millis: previous.lost_millis.saturating_add(previous.millis.unwrap_or(0)),
            millis: None,
            ..previous
        };
        let earlier = EarlierTries {
            are_exhausted: progress.failures + 1 >= MAX_TRIES.into(),
            lost: info.attempt.saturating_sub(progress.failures + 1),
            lost_millis: progress.lost_millis,
            just_lost_millis: previous.millis,
        };
        let started = Instant::now();
        let cancel = Cancel::default();
        let stop = cancel.clone();
        let mut work = tokio::task::spawn_blocking(move || {
            let observer = LogObserver { run: &input.run, log: self.log };
            self.worker.execute(&input, earlier, &observer, &cancel)
        });
        let output = loop {
            ctx.record_heartbeat(Progress { millis: started.elapsed().as_millis().try_into().ok(), ..progress })
                .await?;
            tokio::select! {
                output = &mut work => break output?,
                () = ctx.cancelled(), if !stop.is_requested() => stop.request(),
                () = tokio::time::sleep(POLL_INTERVAL) => {}
            }
        };
        match output {
            Ok(output) => Ok(output),
            Err(ActivityFailure::Cancelled) => Err(ActivityError::cancelled()),
            Err(ActivityFailure::Retryable(message)) => {
                ctx.record_heartbeat(Progress { failures: progress.failures + 1, ..progress }).await?;
                Err(ActivityError::application(ApplicationFailure::new(message)))
            }
        }
    }
}

/// Runs a worker until `drain` is requested, and then until its activities in progress have finished.
///
/// The worker performs up to `slots` actions at once. `ready` is called once it is connected.
pub fn work(
    worker: planproof_remote::Worker,
    place: &FleetQueue,
    slots: usize,
    drain: &Cancel,
    log: Log,
    ready: impl FnOnce(),
) -> Result<(), Error> {
    let failed = |error: &dyn std::fmt::Display| {
        Error::environment(Code::Temporal, format!("the worker cannot continue: {error}")).hint("start it again")
    };
    runtime()?.block_on(async {
        let core = Runtime::from_current_tokio(RuntimeOptions::default()).map_err(|error| failed(&error))?;
        let client = client(place, Some(&worker.name)).await?;
        let tuner = TunerHolder::builder()
            .activity_task_slot_supplier(FixedSizeSlotSupplier::new(slots))
            .workflow_task_slot_supplier(FixedSizeSlotSupplier::new(WORKFLOW_SLOTS))
            .local_activity_task_slot_supplier(FixedSizeSlotSupplier::new(WORKFLOW_SLOTS))
            .nexus_task_slot_supplier(FixedSizeSlotSupplier::new(1));
        let options = WorkerOptions::new(&place.queue)
            .tuner(tuner.build())
            .max_heartbeat_throttle_interval(HEARTBEAT_INTERVAL)
            .sticky_queue_schedule_to_start_timeout(HEARTBEAT_INTERVAL)
            .register_activities(Steps { worker, log })
            .register_workflow::<PlanRun>()
            .map_err(|error| failed(&error))?;
        let mut worker = Worker::new(&core, client, options.build()).map_err(|error| failed(&error))?;
        let shut_down = worker.shutdown_handle();
        let drain = drain.clone();
        let watch = async {
            while !drain.is_requested() {
                tokio::time::sleep(POLL_INTERVAL).await;
            }
            log("", "finishing the steps in progress; a second signal stops the worker immediately");
            shut_down();
            std::future::pending().await
        };
        ready();
        tokio::select! {
            ended = worker.run() => ended.map_err(|error| failed(&error)),
            never = watch => never,
        }
    })
}
