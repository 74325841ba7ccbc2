//! The workflow for one session of a run.
//!
//! It knows only the journal's head and the ids of the open actions, and decides only which offer to accept.
//!
//! Histories from earlier versions must replay, so any change to the commands that it issues goes behind `ctx.patched`.

use std::time::Duration;

use futures::FutureExt;
use futures::future::{Either, LocalBoxFuture, select, select_all};
use planproof_model::CommitId;
use planproof_remote::{ActivityInput, ActivityOutput, Job, StopReason, WorkflowInput};
use temporalio_client::RetryPolicy;
use temporalio_macros::{workflow, workflow_methods};
use temporalio_sdk::{
    ActivityCancellationType, ActivityExecutionError, ActivityOptions, ContinueAsNewOptions, LocalActivityOptions,
    SyncWorkflowContext, WaitConditionOptions, WorkflowCancellationToken, WorkflowContext, WorkflowResult,
};

use crate::worker::{MAX_TRIES, Steps};

/// Very long, since agents and checks have their own time limits, and missing heartbeats reveal a dead worker.
const STEP_TIMEOUT: Duration = Duration::from_hours(7 * 24);
const FINISH_TIMEOUT: Duration = Duration::from_mins(2);
/// How many times one action may wait for a usage limit to end.
const MAX_WAITS: u32 = 5;

#[workflow]
#[derive(Default)]
pub struct PlanRun {
    /// The journal commits with answers that have been signalled, and not yet given to the run.
    answers: Vec<CommitId>,
}

#[workflow_methods]
impl PlanRun {
    #[signal(name = "planproof-answer")]
    pub fn answer(&mut self, _ctx: &mut SyncWorkflowContext<Self>, offer: CommitId) {
        self.answers.push(offer);
    }

    /// Drives the session to its end. Returns the error that stopped it, if that could not be sent through git.
    #[run(name = "planproof-run")]
    pub async fn run(ctx: &mut WorkflowContext<Self>, input: WorkflowInput) -> WorkflowResult<Option<String>> {
        let mut session = Session { ctx: ctx.clone(), input, running: Vec::new(), scheduled: Vec::new(), stop: None };
        session.drive().await;
        if ctx.cancellation_token().is_cancelled() {
            session.stop = Some(StopReason::Cancelled);
        }
        if session.stop.is_none() && !session.input.head.open_actions.is_empty() {
            ctx.continue_as_new(session.input.clone(), ContinueAsNewOptions::default())?;
        }
        let output = run_local_activity(ctx, &session.input, Job::Finish { stop: session.stop.clone() }).await;
        Ok(match (session.stop, output) {
            (Some(StopReason::InlineError { message }), _)
            | (_, ActivityOutput::Stopped { stop: StopReason::InlineError { message } }) => Some(message),
            _ => None,
        })
    }
}

/// An action that has been scheduled and has not finished.
struct RunningAction {
    action: u32,
    cancel: WorkflowCancellationToken,
    output: LocalBoxFuture<'static, ActivityOutput>,
}

struct Session {
    ctx: WorkflowContext<PlanRun>,
    /// The workflow's input, whose `head` advances with each accepted offer.
    input: WorkflowInput,
    running: Vec<RunningAction>,
    /// All actions that have been scheduled, so that none is scheduled twice.
    scheduled: Vec<u32>,
    stop: Option<StopReason>,
}

impl Session {
    /// Schedules open actions until none is running and none may be started.
    ///
    /// An error in one action never cancels another, which would waste its agent call.
    async fn drive(&mut self) {
        loop {
            self.accept_answers().await;
            for running in &self.running {
                if !self.input.head.open_actions.contains(&running.action) {
                    running.cancel.cancel();
                }
            }
            if self.may_start_actions() {
                let open = self.input.head.open_actions.iter().copied();
                let due: Vec<_> = open.filter(|action| !self.scheduled.contains(action)).collect();
                for action in due {
                    self.start_action(action);
                }
            }
            if self.running.is_empty() {
                return;
            }
            let outputs = select_all(self.running.iter_mut().map(|running| &mut running.output));
            let never_cancelled =
                WaitConditionOptions::builder().cancellation_token(WorkflowCancellationToken::new()).build();
            let answered =
                Box::pin(self.ctx.wait_condition_with_options(|state| !state.answers.is_empty(), never_cancelled));
            let (output, index) = match select(outputs, answered).await {
                Either::Left(((output, index, _), _)) => (output, index),
                Either::Right(_) => continue,
            };
            let RunningAction { action, .. } = self.running.remove(index);
            if self.input.head.open_actions.contains(&action) {
                self.accept_output(action, output).await;
            }
        }
    }

    /// Applies each signalled answer to the head, and publishes the result for the client that waits for it.
    async fn accept_answers(&mut self) {
        while self.ctx.state(|state| !state.answers.is_empty()) {
            let offer = self.ctx.state_mut(|state| state.answers.remove(0));
            if !self.ctx.patched("answers") {
                continue;
            }
            if let ActivityOutput::Offered { head, .. } =
                run_local_activity(&self.ctx, &self.input, Job::Rebase { offer: offer.clone() }).await
            {
                self.input.head = head;
            }
            run_local_activity(&self.ctx, &self.input, Job::Publish { answer: offer }).await;
        }
    }

    fn has_fatal_stop(&self) -> bool {
        !matches!(self.stop, None | Some(StopReason::Error { is_fatal: false, .. }))
    }

    fn may_start_actions(&self) -> bool {
        !self.has_fatal_stop()
            && !self.ctx.cancellation_token().is_cancelled()
            && (self.scheduled.is_empty() || !self.ctx.continue_as_new_suggested())
    }

    /// Schedules an action, and schedules it again after each wait for a usage limit.
    fn start_action(&mut self, action: u32) {
        let ctx = self.ctx.clone();
        let input = self.input.clone();
        let cancel = self.ctx.cancellation_token().child_token();
        let token = cancel.clone();
        let output = async move {
            for waits in 0.. {
                let job = Job::Perform { action, may_wait: waits < MAX_WAITS };
                match run_activity(&ctx, &input, job, format!("action-{action}-{waits}"), token.clone()).await {
                    ActivityOutput::RetryAfter { seconds } => drop(ctx.timer(Duration::from_secs(seconds)).await),
                    output => return output,
                }
                if token.is_cancelled() {
                    break;
                }
            }
            ActivityOutput::Nothing
        };
        self.scheduled.push(action);
        self.running.push(RunningAction { action, cancel, output: output.boxed_local() });
    }

    /// Makes an offer the new head, or records a reason to stop. An offer on an outdated head is rebased first.
    async fn accept_output(&mut self, action: u32, mut output: ActivityOutput) {
        if let ActivityOutput::Offered { base, head } = &output
            && *base != self.input.head.commit
        {
            let job = Job::Rebase { offer: head.commit.clone() };
            // A fresh token lets the rebase run even after a cancellation, so that finished work is not lost.
            let token = WorkflowCancellationToken::new();
            output = run_activity(&self.ctx, &self.input, job, format!("rebase-{action}"), token).await;
        }
        match output {
            ActivityOutput::Offered { head, .. } => self.input.head = head,
            ActivityOutput::Stopped { stop } if !self.has_fatal_stop() => self.stop = Some(stop),
            _ => {}
        }
    }
}

/// Runs a short job. A local activity does not wait for a slot behind agents, and runs even after a cancellation.
async fn run_local_activity(ctx: &WorkflowContext<PlanRun>, input: &WorkflowInput, job: Job) -> ActivityOutput {
    let options = LocalActivityOptions::builder()
        .start_to_close_timeout(FINISH_TIMEOUT)
        .cancellation_token(WorkflowCancellationToken::new());
    into_output(ctx.execute_local_activity(Steps::step, activity_input(input, job), options.build()).await)
}

async fn run_activity(
    ctx: &WorkflowContext<PlanRun>,
    input: &WorkflowInput,
    job: Job,
    activity_id: String,
    cancel: WorkflowCancellationToken,
) -> ActivityOutput {
    // The activity applies both limits itself, with a clear message. This one holds even if no worker gets that far.
    let retry_policy = RetryPolicy::builder()
        .maximum_interval(Duration::from_secs(5))
        .maximum_attempts((input.max_retries.saturating_add(MAX_TRIES + 1)).into());
    let options = ActivityOptions::with_start_to_close_timeout(STEP_TIMEOUT)
        .activity_id(activity_id)
        .heartbeat_timeout(Duration::from_millis(input.heartbeat_millis))
        .retry_policy(retry_policy.build())
        .cancellation_type(ActivityCancellationType::WaitCancellationCompleted)
        .cancellation_token(cancel);
    into_output(ctx.execute_activity(Steps::step, activity_input(input, job), options.build()).await)
}

fn into_output(result: Result<ActivityOutput, ActivityExecutionError>) -> ActivityOutput {
    match result {
        Ok(output) => output,
        Err(ActivityExecutionError::Cancelled(_)) => ActivityOutput::Nothing,
        Err(error) => ActivityOutput::Stopped { stop: StopReason::InlineError { message: error.to_string() } },
    }
}

fn activity_input(input: &WorkflowInput, job: Job) -> ActivityInput {
    ActivityInput {
        version: input.version.clone(),
        run: input.run.clone(),
        base: input.head.commit.clone(),
        job,
        max_retries: input.max_retries,
    }
}

/// Returns the action that an activity performs, given an activity id such as `action-7-0`.
pub fn parse_action_id(activity_id: &str) -> Option<u32> {
    activity_id.strip_prefix("action-")?.split('-').next()?.parse().ok()
}

#[cfg(test)]
mod tests {
    use temporalio_client::WorkflowHistory;
    use temporalio_sdk::workflow_replayer::{WorkflowReplayer, WorkflowReplayerOptions};

    use super::*;

    #[test]
    fn the_histories_of_the_first_version_replay() {
        crate::connection::runtime().unwrap().block_on(async {
            let replayer =
                WorkflowReplayer::new(WorkflowReplayerOptions::new().register_workflow::<PlanRun>().unwrap().build())
                    .unwrap();
            let replay =
                async |text: &str| replayer.replay_workflow(WorkflowHistory::from_json(text.as_bytes()).unwrap()).await;
            let recorded = include_str!("history-1.json");
            for history in [recorded, include_str!("history-1-parallel.json"), include_str!("history-1-stopped.json")] {
                replay(history).await.unwrap();
            }
            assert!(
                replay(&recorded.replace("action-2-0", "action-9-0")).await.is_err(),
                "an altered history must fail to replay"
            );
        });
    }
}
