//! A fleet run's journal, stored as a chain of git commits.
//!
//! Each commit has an empty tree, and JSON in its message. Its first parent is the previous journal commit. Its other
//! parents are the commits that its events refer to, so one fetch gets them all.

use std::collections::BTreeMap;

use itertools::Itertools;
use planproof_calls::RoleChoice;
use planproof_git::{Author, Repo};
use planproof_model::CommitId;
use planproof_model::run::{Event, Input, Outcome, Run};
use planproof_project::history::{branch_ref, run_ref_prefix};
use planproof_project::{Code, Error, ErrorKind, Result};
use planproof_store::Entry;
use serde::{Deserialize, Serialize};

use super::JournalHead;

/// The ending of the hint of a fetch or push error.
pub const RETRY_HINT: &str = "; then run the same command again";

/// The content of one journal commit. This is a stored format: JSON names never change, and fields are only added.
#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct JournalCommit {
    pub entries: Vec<Entry>,
    /// The id of the action whose outcome this commit records, or zero if there is none.
    pub action: u32,
    /// The actions that are open after this commit.
    #[serde(rename = "open")]
    pub open_actions: Vec<u32>,
    /// Present only in the first commit of a session.
    #[serde(rename = "setting")]
    pub settings: Option<SessionSettings>,
    /// Whether this commit ends a session.
    pub is_last: bool,
    /// The error that stopped an action or the session.
    #[serde(rename = "fault")]
    pub error: Option<StoredError>,
    /// Paths that set-up and checks created on this worker. No worker counts them as an agent's work.
    pub by_products: Vec<String>,
    /// The ref of the offer that this commit was rebased from. Publishing this commit deletes that ref.
    pub replaces: Option<String>,
    /// Commits that the events refer to, but that must not be pushed. They do not become parents.
    #[serde(skip)]
    pub withheld_commits: Vec<CommitId>,
}

/// The client's settings that all workers use for one session, in addition to the run's configuration.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct SessionSettings {
    /// The text of the configuration, prompt templates and guidance files, by path in the repository.
    pub files: BTreeMap<String, String>,
    #[serde(rename = "choice")]
    pub role_choice: RoleChoice,
    pub accepts_broken_checks: bool,
    pub author: String,
}

/// The serializable form of an [`Error`].
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct StoredError {
    kind: ErrorKind,
    code: Code,
    message: String,
    hint: String,
    until: Option<jiff::Timestamp>,
}

impl From<Error> for StoredError {
    fn from(Error { kind, code, message, hint, until, .. }: Error) -> Self {
        Self { kind, code, message, hint, until }
    }
}

impl From<StoredError> for Error {
    fn from(StoredError { kind, code, message, hint, until }: StoredError) -> Self {
        Self::new(kind, code, message).hint(hint).until(until)
    }
}

impl JournalCommit {
    /// Creates a journal commit from events that have just happened. `run` is the state after them.
    pub(crate) fn from_events(events: Vec<Event>, run: &Run) -> Self {
        let at = jiff::Timestamp::now();
        Self {
            entries: events.into_iter().map(|event| Entry { at, event }).collect(),
            open_actions: run.actions().iter().map(|action| action.id).collect(),
            ..Self::default()
        }
    }

    /// Returns the commits of the project that the events refer to.
    pub(crate) fn referenced_commits(&self) -> impl Iterator<Item = &CommitId> {
        self.entries.iter().filter_map(|entry| match &entry.event {
            Event::Input(Input::Started { metadata, .. }) => Some(&metadata.base.commit),
            Event::Input(Input::Mended { work, .. }) => Some(&work.commit),
            Event::Input(Input::Inherited { work, .. }) => Some(work),
            Event::Input(Input::Added { addition }) => addition.merge.as_ref().map(|merge| &merge.merged.commit),
            Event::Input(Input::Finished { outcome, .. }) => match outcome {
                Outcome::Built { work, .. } | Outcome::Adopted { work, .. } => Some(&work.commit),
                Outcome::Inspected { inspection } => Some(&inspection.candidate.commit),
                Outcome::Committed { commit } => Some(commit),
                Outcome::TestsWritten { tester } => tester.result.as_ref().ok().map(|tests| &tests.commit),
                _ => None,
            },
            _ => None,
        })
    }
}

/// The journal from its first commit up to a given commit.
pub struct JournalChain {
    /// The id and content of each commit, oldest first.
    pub commits: Vec<(CommitId, JournalCommit)>,
}

impl JournalChain {
    pub fn entries(&self) -> impl Iterator<Item = &Entry> {
        self.commits.iter().flat_map(|(_, commit)| &commit.entries)
    }

    /// Returns the state of the run after all events.
    pub fn replay(&self) -> Result<Run> {
        Ok(Run::replay(self.entries().map(|entry| &entry.event))?)
    }

    pub fn last(&self) -> Option<&JournalCommit> {
        self.commits.last().map(|(_, commit)| commit)
    }

    pub(crate) fn into_last(mut self) -> Option<JournalCommit> {
        self.commits.pop().map(|(_, commit)| commit)
    }

    /// Returns the ref under which the last commit was offered.
    pub(crate) fn offer_ref(&self, remote_journal: &RemoteJournal<'_>) -> Option<String> {
        self.commits.last().map(|(id, commit)| remote_journal.offer_ref(commit.action, id))
    }
}

/// Reads and writes one run's journal commits, in this clone and on `origin`.
pub struct RemoteJournal<'a> {
    pub repo: &'a Repo,
    pub run: &'a str,
}

impl RemoteJournal<'_> {
    /// Returns the full name of one of this run's fleet refs.
    pub(crate) fn ref_name(&self, suffix: &str) -> String {
        format!("{}fleet/{suffix}", run_ref_prefix(self.run))
    }

    pub(crate) fn offer_ref(&self, action: u32, commit: &CommitId) -> String {
        self.ref_name(&format!("offer-{action}-{commit}"))
    }

    /// Fetches this run's fleet refs from `origin`.
    pub fn fetch(&self) -> Result<()> {
        self.fetch_ref_prefixes(&[&self.ref_name("")])
    }

    /// Fetches this run's fleet refs and every machine's daily usage from `origin`.
    pub(crate) fn fetch_with_spending(&self) -> Result<()> {
        self.fetch_ref_prefixes(&[&self.ref_name(""), planproof_calls::budget::elsewhere::FOLDER])
    }

    fn fetch_ref_prefixes(&self, folders: &[&str]) -> Result<()> {
        let _lock = self.repo.lock("fetch")?;
        folders.iter().try_for_each(|folder| self.repo.unlock_refs(folder))?;
        self.repo.fetch_ref_prefixes(folders).map_err(|error| transfer_error(Code::Fetch, &error))
    }

    /// Returns the last published journal commit, as of the last fetch.
    pub fn head(&self) -> Result<Option<CommitId>> {
        Ok(self.repo.resolve(&self.ref_name("journal"))?.map(|head| head.commit))
    }

    /// Reads the journal up to and including the commit `last`.
    pub fn read(&self, last: &CommitId) -> Result<JournalChain> {
        let bodies = self.repo.first_parent_message_bodies(last).map_err(|_| {
            Error::environment(Code::OtherOrigin, format!("this clone's origin does not have run {}", self.run)).hint(
                "start the queue's workers in clones of the same remote, or give each repository its own --task-queue",
            )
        })?;
        let commits = bodies.into_iter().map(|(id, body)| Ok((id, serde_json::from_str(&body)?)));
        Ok(JournalChain { commits: commits.collect::<Result<_>>()? })
    }

    /// Returns a journal commit with this action's outcome that was already offered, as of the last fetch.
    pub(crate) fn existing_offer(&self, action: u32) -> Result<Option<CommitId>> {
        Ok(self.repo.refs(&self.ref_name(&format!("offer-{action}-*")))?.into_iter().next().map(|offer| offer.target))
    }

    /// Writes a journal commit on top of `parent`, without pushing it. With no parent, it starts a new chain.
    pub fn write(&self, parent: Option<&CommitId>, commit: &JournalCommit) -> Result<CommitId> {
        let parent = match parent {
            Some(parent) => parent.clone(),
            // An empty root keeps the first-parent chain from leading into the project's own history.
            None => commit_json(self.repo, "Empty journal root", &[], &JournalCommit::default())?,
        };
        let referenced = commit.referenced_commits().filter(|id| !commit.withheld_commits.contains(id));
        let parents: Vec<_> = std::iter::once(&parent).chain(referenced).unique().collect();
        commit_json(self.repo, &format!("Journal commit of run {}", self.run), &parents, commit)
    }

    /// Writes a journal commit and pushes it to an offer ref, where any worker can fetch it.
    ///
    /// The commit has no effect until the workflow accepts it.
    pub fn offer(&self, parent: Option<&CommitId>, commit: &JournalCommit) -> Result<JournalHead> {
        let id = self.write(parent, commit)?;
        self.push(&[format!("{id}:{}", self.offer_ref(commit.action, &id))])?;
        Ok(JournalHead { commit: id, open_actions: commit.open_actions.clone() })
    }

    /// Moves the journal's ref and the run's branch forward to an accepted commit, and deletes the `offers` refs.
    ///
    /// The push is not forced, so a late call changes nothing. The branch is pushed even before it has commits of its
    /// own, which reserves its name.
    pub fn publish(&self, commit: &CommitId, run: &Run, offers: impl IntoIterator<Item = String>) -> Result<()> {
        let branch = &run.metadata.branch;
        let moved =
            [format!("{commit}:{}", self.ref_name("journal")), format!("{}:{}", run.tip.commit, branch_ref(branch))];
        let specs: Vec<_> = moved.into_iter().chain(offers.into_iter().map(|name| format!(":{name}"))).collect();
        self.repo.push_atomically(&specs).map_err(|error| {
            if !error.is_non_fast_forward(branch) {
                return transfer_error(Code::Push, &error);
            }
            Error::environment(
                Code::Push,
                format!("on origin the run's branch, {branch}, holds commits that were not proven"),
            )
            .hint(format!("keep them under another name, and delete it: git push origin --delete {branch}{RETRY_HINT}"))
        })
    }

    /// Publishes the last commit of `chain`, unless another machine has already done so.
    pub(crate) fn publish_if_needed(&self, chain: &JournalChain, run: &Run) -> Result<()> {
        let Some((id, commit)) = chain.commits.last() else { return Ok(()) };
        if self.is_published(id)? {
            return Ok(());
        }
        self.publish(id, run, chain.offer_ref(self).into_iter().chain(commit.replaces.clone())).or_else(|error| {
            self.fetch()?;
            if self.is_published(id)? { Ok(()) } else { Err(error) }
        })
    }

    fn is_published(&self, commit: &CommitId) -> Result<bool> {
        let Some(head) = self.head()? else { return Ok(false) };
        Ok(self.repo.is_ancestor(commit, &head)?)
    }

    /// Pushes the refspecs to `origin` atomically.
    pub fn push(&self, specs: &[String]) -> Result<()> {
        self.repo.push_atomically(specs).map_err(|error| transfer_error(Code::Push, &error))
    }
}

/// Creates a commit with an empty tree, whose message body is `content` as redacted JSON.
pub fn commit_json(repo: &Repo, subject: &str, parents: &[&CommitId], content: &impl Serialize) -> Result<CommitId> {
    let verbatim = [Event::UNREDACTED_FIELDS, &["setting", "by_products", "replaces", "code", "at"]].concat();
    let json = planproof_secrets::redact_json_except(serde_json::to_string(content)?, &verbatim)?;
    Ok(repo.commit(&repo.empty_tree()?, parents, &format!("{subject}\n\n{json}"), Author::Planproof)?)
}

/// Converts a failed fetch or push into a one-line error. Credentials in URLs are removed.
fn transfer_error(code: Code, error: &planproof_git::Error) -> Error {
    let message = planproof_model::text::one_line(&error.to_string(), 300);
    Error::environment(code, pattern!(r"://[^/@ ]*@").replace_all(&message, "://")).hint(format!(
        "origin must accept the run's branch and refs/planproof/ from the client and every worker{RETRY_HINT}"
    ))
}
