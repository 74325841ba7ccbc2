//! A worker process: the workflow and its one activity, on a queue.

use std::sync::Arc;
use std::time::Duration;

use planproof_model::run::{Event, Run};
use planproof_project::{Cancel, Code, Error, Observer};
use planproof_remote::{Answer, Ask, Failure};
use planproof_run::marker::Place;
use temporalio_macros::activities;
use temporalio_sdk::activities::{ActivityContext, ActivityError};
use temporalio_sdk::runtime::RuntimeOptions;
use temporalio_sdk::runtime::worker_tuner::{FixedSizeSlotSupplier, TunerHolder};
use temporalio_sdk::{ApplicationFailure, Runtime, Worker, WorkerOptions};

use crate::connection::{client, runtime};
use crate::workflow::PlanRun;

/// A cancellation comes with the answer to a heartbeat, so this is how soon an agent is ended.
const HEARTBEAT: Duration = Duration::from_secs(2);
const POLL: Duration = Duration::from_millis(200);
/// Before a fault of a machine stops the run.
const TRIES: u32 = 4;
const WORKFLOW_SLOTS: usize = 16;

/// Takes a run's id and a line about it.
pub type Log = fn(&str, &str);

pub struct Steps {
    worker: planproof_remote::Worker,
    log: Log,
}

struct Logging<'a>(&'a str, Log);

impl Observer for Logging<'_> {
    fn event(&self, _: &Run, _: &Event) {}

    fn activity(&self, text: &str) {
        self.1(self.0, text);
    }

    fn warn(&self, text: &str) {
        self.activity(&format!("warning: {text}"));
    }
}

#[activities]
impl Steps {
    #[activity(name = "planproof-step")]
    pub async fn step(self: Arc<Self>, ctx: ActivityContext, ask: Ask) -> Result<Answer, ActivityError> {
        // Tries whose worker died do not count, so the number of faults goes from try to try in the heartbeat.
        let info = ctx.info();
        let faults = if info.is_local {
            info.attempt - 1
        } else {
            ctx.heartbeat_details().deserialize().ok().flatten().unwrap_or(0)
        };
        let cancel = Cancel::default();
        let stop = cancel.clone();
        let mut work = tokio::task::spawn_blocking(move || {
            self.worker.answer(&ask, faults + 1 >= TRIES, &Logging(&ask.run, self.log), &cancel)
        });
        let answer = loop {
            ctx.record_heartbeat(faults).await?;
            tokio::select! {
                answer = &mut work => break answer?,
                () = ctx.cancelled(), if !stop.is_requested() => stop.request(),
                () = tokio::time::sleep(POLL) => {}
            }
        };
        match answer {
            Ok(answer) => Ok(answer),
            Err(Failure::Cancelled) => Err(ActivityError::cancelled()),
            Err(Failure::Passing(why)) => {
                ctx.record_heartbeat(faults + 1).await?;
                Err(ActivityError::application(ApplicationFailure::new(why)))
            }
        }
    }
}

/// Works until `drain` is requested, and then until what it has begun is done. `ready` is called once it is connected.
pub fn work(
    worker: planproof_remote::Worker,
    place: &Place,
    slots: usize,
    drain: &Cancel,
    log: Log,
    ready: impl FnOnce(),
) -> Result<(), Error> {
    let failed = |error: &dyn std::fmt::Display| {
        Error::environment(Code::Temporal, format!("the worker cannot go on: {error}")).hint("start it again")
    };
    runtime()?.block_on(async {
        let (core, client) = (
            Runtime::from_current_tokio(RuntimeOptions::default()).map_err(|error| failed(&error))?,
            client(place, Some(&worker.name)).await?,
        );
        let tuner = TunerHolder::builder()
            .activity_task_slot_supplier(FixedSizeSlotSupplier::new(slots))
            .workflow_task_slot_supplier(FixedSizeSlotSupplier::new(WORKFLOW_SLOTS))
            .local_activity_task_slot_supplier(FixedSizeSlotSupplier::new(WORKFLOW_SLOTS))
            .nexus_task_slot_supplier(FixedSizeSlotSupplier::new(1));
        let options = WorkerOptions::new(&place.queue)
            .tuner(tuner.build())
            .max_heartbeat_throttle_interval(HEARTBEAT)
            .sticky_queue_schedule_to_start_timeout(HEARTBEAT)
            .register_activities(Steps { worker, log })
            .register_workflow::<PlanRun>()
            .map_err(|error| failed(&error))?;
        let mut worker = Worker::new(&core, client, options.build()).map_err(|error| failed(&error))?;
        let (shut_down, drain) = (worker.shutdown_handle(), drain.clone());
        let watch = async {
            while !drain.is_requested() {
                tokio::time::sleep(POLL).await;
            }
            log("", "finishing what it has begun; a second signal ends it at once");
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
