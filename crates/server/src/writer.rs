//! The single thread that writes the backlog. Requests that arrive during a write are batched into the next one.

use std::collections::{HashSet, VecDeque};
use std::sync::mpsc::{self, Receiver, Sender};

use planproof_backlog::backlog::{self, Request, Target};
use planproof_model::backlog::Item;
use planproof_project::{Code, Error, Project, Result};
use tokio::sync::oneshot;

/// A request, and the channel for its result.
type QueuedRequest = (Request, oneshot::Sender<Result<Item>>);

pub struct Writer(Sender<QueuedRequest>);

impl Writer {
    pub fn start(project: Project) -> Result<Self> {
        let (sender, receiver) = mpsc::channel();
        std::thread::Builder::new().spawn(move || write_batches(&project, &receiver))?;
        Ok(Self(sender))
    }

    /// Queues a change, and returns the changed item once it is on disk.
    pub async fn submit(&self, request: Request) -> Result<Item> {
        let (reply, answer) = oneshot::channel();
        let _ = self.0.send((request, reply));
        answer.await.map_err(|_| {
            Error::environment(Code::Server, "the backlog's writer has stopped").hint("start the server again")
        })?
    }
}

/// Writes batches until the channel closes. A batch has at most one request per item; further requests wait for the
/// next batch.
fn write_batches(project: &Project, receiver: &Receiver<QueuedRequest>) {
    let mut waiting = VecDeque::new();
    while let Some(first) = waiting.pop_front().or_else(|| receiver.recv().ok()) {
        let mut items = HashSet::new();
        let is_first_for_item = |(request, _): &QueuedRequest| match &request.target {
            // Compare by number, because an id can be written in several ways.
            Target::Item(id) => items.insert(id.rsplit('-').next().and_then(|number| number.parse::<u64>().ok())),
            Target::New(_) => true,
        };
        let queued = [first].into_iter().chain(std::mem::take(&mut waiting)).chain(receiver.try_iter());
        let batch: VecDeque<_>;
        (batch, waiting) = queued.partition(is_first_for_item);
        let (requests, replies): (Vec<_>, Vec<_>) = batch.into_iter().unzip();
        let answers = backlog::apply_all(project, &requests).unwrap_or_else(|error| vec![Err(error); replies.len()]);
        for (reply, answer) in replies.into_iter().zip(answers) {
            let _ = reply.send(answer);
        }
    }
}
