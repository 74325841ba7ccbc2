//! One session of a run. It knows the journal's head and the ids of the open actions, and decides only which offer counts.
//!
//! Histories of earlier versions must replay, so any change to what this asks of Temporal goes behind `ctx.patched`.

use std::time::Duration;

use futures::FutureExt;
use futures::future::{LocalBoxFuture, select_all};
use planproof_remote::{Answer, Ask, Job, Order, Stop};
use temporalio_client::RetryPolicy;
use temporalio_macros::{workflow, workflow_methods};
use temporalio_sdk::{
    ActivityCancellationType, ActivityExecutionError, ActivityOptions, ContinueAsNewOptions, LocalActivityOptions,
    WorkflowCancellationToken, WorkflowContext, WorkflowResult,
};

use crate::worker::Steps;

/// Agents and checks have limits of their own, and a dead worker is found by its heartbeat.
const LONGEST_STEP: Duration = Duration::from_hours(7 * 24);
const LONGEST_FINISH: Duration = Duration::from_mins(2);
/// How often one action may wait for a usage limit to end.
const WAITS: u32 = 5;

#[workflow]
#[derive(Default)]
pub struct PlanRun;

#[workflow_methods]
impl PlanRun {
    /// Gives why no worker could go on, if that could not be told through git.
    #[run(name = "planproof-run")]
    pub async fn run(ctx: &mut WorkflowContext<Self>, order: Order) -> WorkflowResult<Option<String>> {
        let mut session = Session { ctx: ctx.clone(), order, running: Vec::new(), taken: Vec::new(), stop: None };
        session.drive().await;
        if ctx.cancellation_token().is_cancelled() {
            session.stop = Some(Stop::Cancelled);
        }
        if session.stop.is_none() && !session.order.head.open.is_empty() {
            ctx.continue_as_new(session.order.clone(), ContinueAsNewOptions::default())?;
        }
        // Invocation, so that it does not wait for a slot behind other runs' agents.
        let options = LocalActivityOptions::builder()
            .start_to_close_timeout(LONGEST_FINISH)
            .cancellation_token(WorkflowCancellationToken::new());
        let ask = ask(&session.order, Job::Finish { stop: session.stop.clone() });
        let ending = answer_of(ctx.execute_local_activity(Steps::step, ask, options.build()).await);
        Ok(match (session.stop, ending) {
            (Some(Stop::Unfit { why }), _) | (_, Answer::Stopped { stop: Stop::Unfit { why } }) => Some(why),
            _ => None,
        })
    }
}

struct Running {
    action: u32,
    withdraw: WorkflowCancellationToken,
    answer: LocalBoxFuture<'static, Answer>,
}

struct Session {
    ctx: WorkflowContext<PlanRun>,
    order: Order,
    running: Vec<Running>,
    /// Each action is scheduled once in a session.
    taken: Vec<u32>,
    stop: Option<Stop>,
}

impl Session {
    /// Returns when nothing is under way, and nothing more may be begun. What is paid for is never cut short by a fault.
    async fn drive(&mut self) {
        loop {
            for one in self.running.iter().filter(|one| !self.order.head.open.contains(&one.action)) {
                one.withdraw.cancel();
            }
            if self.may_begin() {
                let due: Vec<_> =
                    self.order.head.open.iter().copied().filter(|action| !self.taken.contains(action)).collect();
                for action in due {
                    self.begin(action);
                }
            }
            if self.running.is_empty() {
                return;
            }
            let (answer, index, _) = select_all(self.running.iter_mut().map(|one| &mut one.answer)).await;
            let Running { action, .. } = self.running.remove(index);
            if self.order.head.open.contains(&action) {
                self.take(action, answer).await;
            }
        }
    }

    fn may_begin(&self) -> bool {
        matches!(self.stop, None | Some(Stop::Fault { is_grave: false, .. }))
            && !self.ctx.cancellation_token().is_cancelled()
            && (self.taken.is_empty() || !self.ctx.continue_as_new_suggested())
    }

    fn begin(&mut self, action: u32) {
        let (ctx, order, withdraw) =
            (self.ctx.clone(), self.order.clone(), self.ctx.cancellation_token().child_token());
        let token = withdraw.clone();
        let answer = async move {
            for waits in 0.. {
                let job = Job::Perform { action, may_wait: waits < WAITS };
                match schedule(&ctx, &order, job, format!("action-{action}-{waits}"), token.clone()).await {
                    Answer::Later { seconds } => drop(ctx.timer(Duration::from_secs(seconds)).await),
                    answer => return answer,
                }
                if token.is_cancelled() {
                    break;
                }
            }
            Answer::Nothing
        };
        self.taken.push(action);
        self.running.push(Running { action, withdraw, answer: answer.boxed_local() });
    }

    async fn take(&mut self, action: u32, mut answer: Answer) {
        if let Answer::Offered { on, head } = &answer
            && *on != self.order.head.page
        {
            // Even after a cancellation, since the outcome has been paid for.
            let job = Job::Rebase { page: head.page.clone() };
            answer =
                schedule(&self.ctx, &self.order, job, format!("rebase-{action}"), WorkflowCancellationToken::new())
                    .await;
        }
        match answer {
            Answer::Offered { head, .. } => self.order.head = head,
            Answer::Stopped { stop } if matches!(self.stop, None | Some(Stop::Fault { is_grave: false, .. })) => {
                self.stop = Some(stop);
            }
            _ => {}
        }
    }
}

async fn schedule(
    ctx: &WorkflowContext<PlanRun>,
    order: &Order,
    job: Job,
    id: String,
    cancel: WorkflowCancellationToken,
) -> Answer {
    let options = ActivityOptions::with_start_to_close_timeout(LONGEST_STEP)
        .activity_id(id)
        .heartbeat_timeout(Duration::from_millis(order.heartbeat_millis))
        .retry_policy(RetryPolicy::builder().maximum_interval(Duration::from_secs(5)).build())
        .cancellation_type(ActivityCancellationType::WaitCancellationCompleted)
        .cancellation_token(cancel);
    answer_of(ctx.execute_activity(Steps::step, ask(order, job), options.build()).await)
}

fn answer_of(result: Result<Answer, ActivityExecutionError>) -> Answer {
    match result {
        Ok(answer) => answer,
        Err(ActivityExecutionError::Cancelled(_)) => Answer::Nothing,
        Err(error) => Answer::Stopped { stop: Stop::Unfit { why: error.to_string() } },
    }
}

fn ask(order: &Order, job: Job) -> Ask {
    Ask { version: order.version.clone(), run: order.run.clone(), on: order.head.page.clone(), job }
}

/// The action that an activity with this id performs.
pub fn action_of(activity: &str) -> Option<u32> {
    activity.strip_prefix("action-")?.split('-').next()?.parse().ok()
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
            assert!(replay(&recorded.replace("action-2-0", "action-9-0")).await.is_err(), "any history would replay");
        });
    }
}
