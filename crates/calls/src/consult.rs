//! Calls a read-only agent outside a run, and checks its citations.

use std::cell::Cell;
use std::path::{Path, PathBuf};

use planproof_agents::Agent;

use planproof_model::audit::locate_quote;
use planproof_model::dead_end::Place;
use planproof_model::text::one_line;
use planproof_model::{Role, Snapshot};
use planproof_project::files::read_lossy;
use planproof_project::{Code, Error, Invocation, Project, Result};
use planproof_workspace::preflight;
use planproof_workspace::trees::{Lease, TreeKind};
use serde::Deserialize;
use serde_json::Value;

use crate::calling::Calling;
use crate::prompts::Prompts;

const CITED_FILE_LIMIT: u64 = 8 << 20;

/// A series of calls to one agent in one role, in a work tree at one commit.
pub struct Consultation<'a> {
    invocation: &'a Invocation<'a>,
    agent: &'a Agent,
    role: Role,
    lease: Lease<'a>,
    code: Snapshot,
    prompts: Prompts,
    logs: PathBuf,
    call_count: Cell<usize>,
    saved_replies: PathBuf,
}

/// Returns the folder of the saved replies about `subject`.
///
/// A reply is kept until its result has been written, so that an interrupted command does not repeat the agent call.
fn replies_folder(project: &Project, role: Role, subject: &Path) -> PathBuf {
    let name = planproof_project::digest([subject.as_os_str().as_encoded_bytes()]);
    project.home.logs().join(format!("{role}-replies-{}", &name[..12]))
}

/// Deletes the saved replies about `subject`, so that the same prompt leads to a new agent call.
pub fn forget_replies(project: &Project, role: Role, subject: &Path) -> Result<()> {
    Ok(planproof_git::remove(&replies_folder(project, role, subject))?)
}

/// A quote from a file, which an agent gives as evidence.
#[derive(Debug, Deserialize)]
pub struct Citation {
    pub path: String,
    #[serde(default)]
    pub line: usize,
    pub quote: String,
}

impl<'a> Consultation<'a> {
    /// Checks that the agent is ready, and fills its work tree with `code`. The replies are about the file `subject`.
    pub fn open(
        invocation: &'a Invocation<'a>,
        agent: &'a Agent,
        role: Role,
        subject: &Path,
        code: Snapshot,
    ) -> Result<Self> {
        let project = invocation.project;
        let prompts = Prompts::load(project)?;
        preflight::check(project, preflight::Work::RunPrograms)?;
        crate::roles::check_ready(project, agent, invocation.cancel)?;
        let lease = Lease::take(project, TreeKind::Job)?;
        lease.fill_like_clone(&code.commit, &format!("planproof/{role}"))?;
        let name = format!("{role}-{}-{:04x}", jiff::Timestamp::now().strftime("%Y%m%dT%H%M%S"), fastrand::u16(..));
        Ok(Self {
            invocation,
            agent,
            role,
            lease,
            code,
            prompts,
            logs: project.home.logs().join(name),
            call_count: Cell::new(0),
            saved_replies: replies_folder(project, role, subject),
        })
    }

    /// Renders the role's prompt template with `context`, and returns the agent's reply.
    ///
    /// A saved reply is reused if the agent, the code, the prompt and the call's position in the series all match.
    pub fn ask(&self, context: Value) -> Result<String> {
        let Self { role, lease, .. } = self;
        let earlier_calls = self.call_count.get();
        self.call_count.set(earlier_calls + 1);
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
        let cache_key = [
            self.agent.name.as_bytes(),
            self.code.tree.as_str().as_bytes(),
            &fs_err::read(folder.join(crate::calling::PROMPT_FILE))?,
        ]
        .concat();
        let digest = planproof_project::digest([&cache_key[..]]);
        let saved = self.saved_replies.join(format!("{earlier_calls}-{}", &digest[..16]));
        if let Ok(reply) = std::fs::read_to_string(&saved) {
            return Ok(reply);
        }
        self.invocation.observer.activity(&format!("asking {}, the {role}", self.agent.name));
        let reply = calling.call(self.agent)?.result;
        if let Ok(reply) = &reply {
            // Ignore write errors: a full disk must not discard the reply.
            let _ = std::fs::create_dir_all(&self.saved_replies)
                .map(|()| planproof_project::files::write_atomically(&saved, reply.as_bytes()));
            planproof_project::crash::point();
        }
        reply.map_err(|why| {
            Error::environment(Code::AgentFailed, format!("the {role} {}", one_line(&why, 300)))
                .hint(format!("its prompt and output are in {}", folder.display()))
        })
    }

    /// Returns the place of the cited quote, or a message if it is not in the file. A quote needs a letter or digit.
    pub fn check(&self, citation: &Citation) -> std::result::Result<Place, String> {
        let Citation { path, line, quote } = citation;
        if quote.contains(char::is_alphanumeric)
            && let Some(lines) = self.versions(path).find_map(|text| locate_quote(&text, quote, *line))
        {
            return Ok(Place::new(path, *lines.start(), quote));
        }
        Err(format!("\"{}\" is not in {}", one_line(quote, 60), one_line(path, 100)))
    }

    /// Returns the file's text in the agent's work tree, and then in the user's checkout, which the prompt quotes.
    ///
    /// A path that leads outside the tree or into `.git` gives no text.
    pub fn versions(&self, path: &str) -> impl Iterator<Item = String> {
        let project = self.invocation.project;
        [&self.lease.tree.root, &project.repo.top].into_iter().filter_map(move |top| {
            let file = top.join(project.dir.to_repo(path)?).canonicalize().ok()?;
            let is_in_tree = file.strip_prefix(top).is_ok_and(|inside| !inside.starts_with(".git"));
            if is_in_tree { read_lossy(&file, CITED_FILE_LIMIT) } else { None }
        })
    }

    /// Returns the folder that holds the prompt and output of each call.
    pub fn logs(&self) -> &Path {
        &self.logs
    }
}
