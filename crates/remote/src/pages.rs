//! A fleet run's journal in git. A page is a commit with JSON for its message. Its first parent is the page before, and
//! the others are the commits that it speaks of, so one fetch brings all.

use std::collections::BTreeMap;

use itertools::Itertools;
use planproof_calls::RoleChoice;
use planproof_git::{Author, Repo};
use planproof_model::CommitId;
use planproof_model::run::{Event, Input, Outcome, Run};
use planproof_project::history::{branch_ref, refs_of};
use planproof_project::{Code, Error, ErrorKind, Result};
use planproof_store::Entry;
use serde::{Deserialize, Serialize};

use super::Head;

pub const AGAIN: &str = "; then run the same command again";

/// Stored, so fields are only added.
#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Page {
    pub entries: Vec<Entry>,
    /// The action whose outcome it has, or zero.
    pub action: u32,
    pub open: Vec<u32>,
    /// On a session's first page.
    pub setting: Option<Setting>,
    /// It is a session's last.
    pub is_last: bool,
    pub fault: Option<Fault>,
    /// What the worker has seen set-up and checks leave behind, which is no agent's work on any other either.
    pub by_products: Vec<String>,
    /// The ref of an offer that this page has made needless.
    pub replaces: Option<String>,
    /// Commits that it speaks of, and that are not to travel with it.
    #[serde(skip)]
    pub left_behind: Vec<CommitId>,
}

/// What a session is fixed to, beside the run's terms.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Setting {
    /// The configuration, templates and guidance, by their paths in the repository.
    pub files: BTreeMap<String, String>,
    pub choice: RoleChoice,
    pub accepts_broken_checks: bool,
    pub author: String,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Fault {
    kind: ErrorKind,
    code: Code,
    message: String,
    hint: String,
    until: Option<jiff::Timestamp>,
}

impl From<Error> for Fault {
    fn from(Error { kind, code, message, hint, until, .. }: Error) -> Self {
        Self { kind, code, message, hint, until }
    }
}

impl From<Fault> for Error {
    fn from(Fault { kind, code, message, hint, until }: Fault) -> Self {
        Self::new(kind, code, message).hint(hint).until(until)
    }
}

impl Page {
    /// Of events that have just happened. `run` is the state after them.
    pub fn of(events: Vec<Event>, run: &Run) -> Self {
        let (at, open) = (jiff::Timestamp::now(), run.actions().iter().map(|action| action.id).collect());
        Self { entries: events.into_iter().map(|event| Entry { at, event }).collect(), open, ..Self::default() }
    }

    pub fn commits(&self) -> impl Iterator<Item = &CommitId> {
        self.entries.iter().filter_map(|entry| match &entry.event {
            Event::Input(Input::Started { metadata, .. }) => Some(&metadata.base.commit),
            Event::Input(Input::Mended { work, .. }) => Some(&work.commit),
            Event::Input(Input::Finished { outcome, .. }) => match outcome {
                Outcome::Built { work, .. } | Outcome::Adopted { work, .. } => Some(&work.commit),
                Outcome::Inspected { inspection } => Some(&inspection.candidate.commit),
                Outcome::Committed { commit } => Some(commit),
                _ => None,
            },
            _ => None,
        })
    }
}

/// Pages from the first to some later one.
pub struct Chain(pub Vec<(CommitId, Page)>);

impl Chain {
    pub fn entries(&self) -> impl Iterator<Item = &Entry> {
        self.0.iter().flat_map(|(_, page)| &page.entries)
    }

    pub fn run(&self) -> Result<Run> {
        Ok(Run::replay(self.entries().map(|entry| &entry.event))?)
    }

    pub fn last(&self) -> Option<&Page> {
        self.0.last().map(|(_, page)| page)
    }

    /// The ref under which the last page was offered.
    pub fn offer(&self, remote_journal: &RemoteJournal<'_>) -> Option<String> {
        self.0.last().map(|(id, page)| remote_journal.offer_ref(page.action, id))
    }
}

/// One run's pages, here and on `origin`.
pub struct RemoteJournal<'a> {
    pub repo: &'a Repo,
    pub run: &'a str,
}

impl RemoteJournal<'_> {
    pub fn name(&self, rest: &str) -> String {
        format!("{}fleet/{rest}", refs_of(self.run))
    }

    fn offer_ref(&self, action: u32, page: &CommitId) -> String {
        self.name(&format!("offer-{action}-{page}"))
    }

    pub fn fetch(&self, with_spending: bool) -> Result<()> {
        let _turn = self.repo.lock("fetch")?;
        let (own, count) = (self.name(""), if with_spending { 2 } else { 1 });
        let folders = &[own.as_str(), planproof_calls::budget::elsewhere::FOLDER][..count];
        folders.iter().try_for_each(|folder| self.repo.unlock_refs(folder))?;
        self.repo.fetch_folders(folders).map_err(|error| refusal(Code::Fetch, &error))
    }

    /// The last page that is known to have been taken, as of the last fetch.
    pub fn head(&self) -> Result<Option<CommitId>> {
        Ok(self.repo.resolve(&self.name("journal"))?.map(|head| head.commit))
    }

    pub fn read(&self, last: &CommitId) -> Result<Chain> {
        let bodies = self.repo.bodies_up_to(last).map_err(|_| {
            Error::environment(Code::OtherOrigin, format!("its origin does not have run {}", self.run)).hint(
                "start the queue's workers in clones of the same remote, or give each repository its own --task-queue",
            )
        })?;
        Ok(Chain(bodies.into_iter().map(|(id, body)| Ok((id, serde_json::from_str(&body)?))).collect::<Result<_>>()?))
    }

    /// A page with this action's outcome that is on `origin` already.
    pub fn earlier_offer(&self, action: u32) -> Result<Option<CommitId>> {
        Ok(self.repo.refs(&self.name(&format!("offer-{action}-*")))?.into_iter().next().map(|offer| offer.target))
    }

    pub fn write(&self, after: Option<&CommitId>, page: &Page) -> Result<CommitId> {
        // The first is blank, so that the way of first parents never leads into the project's own history.
        let before = after.cloned().map_or_else(|| note(self.repo, "A blank page", &[], &Page::default()), Ok)?;
        let commits = page.commits().filter(|commit| !page.left_behind.contains(commit));
        let parents: Vec<_> = std::iter::once(&before).chain(commits).unique().collect();
        note(self.repo, &format!("A page of run {}", self.run), &parents, page)
    }

    /// Writes the page, and puts it where any worker can fetch it. It does not count yet.
    pub fn offer(&self, after: Option<&CommitId>, page: &Page) -> Result<Head> {
        let id = self.write(after, page)?;
        self.push(&[format!("{id}:{}", self.offer_ref(page.action, &id))])?;
        Ok(Head { page: id, open: page.open.clone() })
    }

    /// Moves the journal and the run's branch forward to a page that counts, and drops the offers that led to it.
    /// Nothing is forced, so to do this late changes nothing. The branch is there from the start, which takes its name.
    pub fn publish(&self, page: &CommitId, run: &Run, offers: impl IntoIterator<Item = String>) -> Result<()> {
        let branch = &run.metadata.branch;
        let moved = [format!("{page}:{}", self.name("journal")), format!("{}:{}", run.tip.commit, branch_ref(branch))];
        let specs: Vec<_> = moved.into_iter().chain(offers.into_iter().map(|name| format!(":{name}"))).collect();
        self.repo.push_all(&specs).map_err(|error| {
            if !error.is_behind_on(branch) {
                return refusal(Code::Push, &error);
            }
            Error::environment(
                Code::Push,
                format!("on origin the run's branch, {branch}, holds commits that were not proven"),
            )
            .hint(format!("keep them under another name, and delete it: git push origin --delete {branch}{AGAIN}"))
        })
    }

    /// As `publish`, for the last page of a chain, unless someone has done so.
    pub fn publish_once(&self, chain: &Chain, run: &Run) -> Result<()> {
        let Some((id, page)) = chain.0.last() else { return Ok(()) };
        let is_out = || Ok::<_, Error>(self.head()?.map_or(Ok(false), |head| self.repo.is_ancestor(id, &head))?);
        if is_out()? {
            return Ok(());
        }
        self.publish(id, run, chain.offer(self).into_iter().chain(page.replaces.clone())).or_else(|error| {
            self.fetch(false)?;
            if is_out()? { Ok(()) } else { Err(error) }
        })
    }

    pub fn push(&self, specs: &[String]) -> Result<()> {
        self.repo.push_all(specs).map_err(|error| refusal(Code::Push, &error))
    }
}

/// A commit without files, whose message holds this.
pub fn note(repo: &Repo, subject: &str, parents: &[&CommitId], content: &impl Serialize) -> Result<CommitId> {
    let verbatim = [Event::VERBATIM, &["setting", "by_products", "replaces", "code", "at"]].concat();
    let json = planproof_secrets::redact_json_except(serde_json::to_string(content)?, &verbatim)?;
    Ok(repo.commit(&repo.empty_tree()?, parents, &format!("{subject}\n\n{json}"), Author::Planproof)?)
}

fn refusal(code: Code, error: &planproof_git::Error) -> Error {
    let words = planproof_model::text::one_line(&error.to_string(), 300);
    Error::environment(code, pattern!(r"://[^/@ ]*@").replace_all(&words, "://"))
        .hint(format!("origin must take the run's branch and refs/planproof/ from the client and every worker{AGAIN}"))
}
