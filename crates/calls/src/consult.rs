//! Asking a read-only agent outside any run, and checking what it cites.

use std::cell::Cell;
use std::path::{Path, PathBuf};

use planproof_agents::Agent;
use planproof_model::Role;
use planproof_model::audit::locate_quote;
use planproof_model::dead_end::Place;
use planproof_model::text::one_line;
use planproof_project::files::read_lossy;
use planproof_project::{Code, Error, Invocation, Project, Result};
use planproof_workspace::preflight;
use planproof_workspace::trees::{Lease, Purpose};
use serde::Deserialize;
use serde_json::Value;

use crate::calling::Calling;
use crate::prompts::Prompts;

const CITED_FILE_LIMIT: u64 = 8 << 20;

/// One agent in one role, with a tree that holds HEAD.
pub struct Consultation<'a> {
    invocation: &'a Invocation<'a>,
    agent: &'a Agent,
    role: Role,
    lease: Lease<'a>,
    prompts: Prompts,
    logs: PathBuf,
    calls: Cell<usize>,
    replies: PathBuf,
}

/// A reply is kept until what it was asked for is written, so that a command that is cut short does not pay for it twice.
fn replies(project: &Project, role: Role, subject: &Path) -> PathBuf {
    let name = planproof_project::digest([subject.as_os_str().as_encoded_bytes()]);
    project.home.logs().join(format!("{role}-replies-{}", &name[..12]))
}

/// From now on the same question is asked again.
pub fn forget_replies(project: &Project, role: Role, subject: &Path) -> Result<()> {
    Ok(planproof_git::remove(&replies(project, role, subject))?)
}

#[derive(Debug, Deserialize)]
pub struct Citation {
    pub path: String,
    #[serde(default)]
    pub line: usize,
    pub quote: String,
}

impl<'a> Consultation<'a> {
    /// `subject` is the file that its replies are for.
    pub fn open(invocation: &'a Invocation<'a>, agent: &'a Agent, role: Role, subject: &Path) -> Result<Self> {
        let project = invocation.project;
        let prompts = Prompts::load(project)?;
        preflight::check(project, preflight::Work::RunPrograms)?;
        crate::roles::check_ready(project, agent, invocation.cancel)?;
        let lease = Lease::take(project, Purpose::Job)?;
        lease.fill_plain(&project.head()?.commit, &format!("planproof/{role}"))?;
        let name = format!("{role}-{}-{:04x}", jiff::Timestamp::now().strftime("%Y%m%dT%H%M%S"), fastrand::u16(..));
        Ok(Self {
            invocation,
            agent,
            role,
            lease,
            prompts,
            logs: project.home.logs().join(name),
            calls: Cell::new(0),
            replies: replies(project, role, subject),
        })
    }

    /// The agent's reply to its role's template, filled with `context`.
    pub fn ask(&self, context: Value) -> Result<String> {
        let (Self { role, lease, .. }, earlier_calls) = (self, self.calls.replace(self.calls.get() + 1));
        let folder = self.logs.join((earlier_calls + 1).to_string());
        let calling = Calling {
            invocation: *self.invocation,
            lease,
            role: *role,
            slice: "",
            earlier_calls,
            folder: &folder,

            check_budget: &|_| Ok(()),
        };
        calling.write_prompt(&self.prompts, context)?;
        let question = [
            self.agent.name.as_bytes(),
            self.invocation.project.head()?.tree.as_str().as_bytes(),
            &fs_err::read(folder.join(crate::calling::PROMPT_FILE))?,
        ]
        .concat();
        let saved = self.replies.join(format!("{earlier_calls}-{}", &planproof_project::digest([&question[..]])[..16]));
        if let Ok(reply) = std::fs::read_to_string(&saved) {
            return Ok(reply);
        }
        self.invocation.observer.activity(&format!("asking {}, the {role}", self.agent.name));
        let reply = calling.call(self.agent)?.result;
        if let Ok(reply) = &reply {
            // A paid reply is worth more than its copy, so a full disk must not lose it here.
            let _ = std::fs::create_dir_all(&self.replies)
                .map(|()| planproof_project::files::write_whole(&saved, reply.as_bytes()));
            planproof_project::crash::point();
        }
        reply.map_err(|why| {
            Error::environment(Code::AgentFailed, format!("the {role} {}", one_line(&why, 300)))
                .hint(format!("its prompt and output are in {}", folder.display()))
        })
    }

    /// Where the quote stands.
    pub fn check(&self, citation: &Citation) -> std::result::Result<Place, String> {
        self.versions(&citation.path)
            .find_map(|text| locate_quote(&text, &citation.quote, citation.line))
            .filter(|_| citation.quote.contains(char::is_alphanumeric))
            .map(|lines| Place::new(&citation.path, *lines.start(), &citation.quote))
            .ok_or_else(|| format!("\"{}\" is not in {}", one_line(&citation.quote, 60), one_line(&citation.path, 100)))
    }

    /// The file's text in the tree that the agent read, and then in the checkout that its prompt quotes.
    pub fn versions(&self, path: &str) -> impl Iterator<Item = String> {
        let project = self.invocation.project;
        [&self.lease.tree.root, &project.repo.top].into_iter().filter_map(move |top| {
            let file = top.join(project.dir.to_repo(path)?).canonicalize().ok()?;
            let is_ours = file.strip_prefix(top).is_ok_and(|inside| !inside.starts_with(".git"));
            is_ours.then(|| read_lossy(&file, CITED_FILE_LIMIT)).flatten()
        })
    }

    /// The folder of its prompts and replies.
    pub fn logs(&self) -> &Path {
        &self.logs
    }
}
