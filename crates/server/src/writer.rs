//! The one thread that writes the backlog. Requests that come in meanwhile share its next write.

use std::collections::{HashSet, VecDeque};
use std::sync::mpsc::{self, Receiver, Sender};

use planproof_backlog::backlog::{self, Request, Target};
use planproof_model::backlog::Item;
use planproof_project::{Code, Error, Project, Result};
use tokio::sync::oneshot;

type Letter = (Request, oneshot::Sender<Result<Item>>);

pub struct Writer(Sender<Letter>);

impl Writer {
    pub fn start(project: Project) -> Result<Self> {
        let (outbox, inbox) = mpsc::channel();
        std::thread::Builder::new().spawn(move || write_all(&project, &inbox))?;
        Ok(Self(outbox))
    }

    /// Answers once the change is on disk.
    pub async fn ask(&self, request: Request) -> Result<Item> {
        let (reply, answer) = oneshot::channel();
        let _ = self.0.send((request, reply));
        answer.await.map_err(|_| {
            Error::environment(Code::Server, "the backlog's writer has ended").hint("start the server again")
        })?
    }
}

fn write_all(project: &Project, inbox: &Receiver<Letter>) {
    let mut waiting = VecDeque::new();
    while let Some(first) = waiting.pop_front().or_else(|| inbox.recv().ok()) {
        let mut items = HashSet::new();
        let is_alone = |(request, _): &Letter| match &request.target {
            // By its number, since an id can be written in several ways.
            Target::Item(id) => items.insert(id.rsplit('-').next().and_then(|number| number.parse::<u64>().ok())),
            Target::New(_) => true,
        };
        let letters = [first].into_iter().chain(std::mem::take(&mut waiting)).chain(inbox.try_iter());
        let now: VecDeque<_>;
        (now, waiting) = letters.partition(is_alone);
        let (requests, replies): (Vec<_>, Vec<_>) = now.into_iter().unzip();
        let answers = backlog::answer_all(project, &requests).unwrap_or_else(|error| vec![Err(error); replies.len()]);
        for (reply, answer) in replies.into_iter().zip(answers) {
            let _ = reply.send(answer);
        }
    }
}
