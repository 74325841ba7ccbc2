//! Which agent plays which role.

use std::path::{Path, PathBuf};

use planproof_agents::{Agent, Kind, Trouble};
use planproof_exec::find_program;
use planproof_model::Role;

use crate::config::{AgentEntry, Time};
use crate::{Error, ErrorKind, Project, Result, nearest};

const BUILT_IN: [(&str, Kind); 3] = [("claude", Kind::Claude), ("codex", Kind::Codex), ("patch", Kind::Patch)];
const INSTALL: &str =
    "install Claude Code (npm install -g @anthropic-ai/claude-code) or Codex (npm install -g @openai/codex)";
const TIMEOUT: Time = Time::minutes(30);

/// Names from the command line, which win over the configuration.
#[derive(Clone, Debug, Default)]
pub struct RoleChoice {
    pub agent: Option<String>,
    pub auditor: Option<String>,
}

#[derive(Clone, Debug)]
pub struct Roles {
    /// The builder and the fixer. `verify` needs neither.
    workers: Option<[Agent; 2]>,
    pub(crate) auditor: Option<Agent>,
}

/// The first agent that is installed.
pub fn detect(project: &Project) -> Option<&'static str> {
    ["claude", "codex"].into_iter().find(|name| find_program(name, &project.root).is_some())
}

impl Roles {
    /// `plan` is the plan's file, beside which `patch` looks for its replies.
    pub fn resolve(project: &Project, choice: &RoleChoice, plan: &Path) -> Result<Self> {
        let names = &project.config.roles;
        let builder = first(project, &[&choice.agent, &names.builder, &names.default])?;
        let fixer = choice.agent.as_ref().or(names.fixer.as_ref()).unwrap_or(&builder);
        let auditor =
            choice.auditor.as_ref().or(names.auditor.as_ref()).or(choice.agent.as_ref()).or(names.default.as_ref());
        let workers = Some([agent(project, &builder, plan)?, agent(project, fixer, plan)?]);
        Ok(Self { workers, ..Self::for_audit(project, Some(auditor.unwrap_or(&builder)), plan)? })
    }

    pub(crate) fn for_audit(project: &Project, name: Option<&str>, plan: &Path) -> Result<Self> {
        let names = &project.config.roles;
        let name = first(project, &[&name.map(str::to_owned), &names.auditor, &names.default, &names.builder])?;
        Ok(Self { workers: None, auditor: (name != "none").then(|| agent(project, &name, plan)).transpose()? })
    }

    pub(crate) fn get(&self, role: Role) -> Option<&Agent> {
        match (role, &self.workers) {
            (Role::Auditor, _) => self.auditor.as_ref(),
            (Role::Builder, Some([agent, _])) | (Role::Fixer, Some([_, agent])) => Some(agent),
            _ => None,
        }
    }

    /// Each agent once.
    pub(crate) fn distinct(&self) -> Vec<&Agent> {
        let mut agents: Vec<_> = self.workers.iter().flatten().chain(&self.auditor).collect();
        agents.sort_by_key(|agent| &agent.name);
        agents.dedup_by_key(|agent| &agent.name);
        agents
    }

    /// "claude builds and fixes, codex audits".
    pub fn describe(&self) -> String {
        let [builder, fixer, auditor] = [Role::Builder, Role::Fixer, Role::Auditor]
            .map(|role| self.get(role).map_or("nobody", |agent| &agent.name));
        let work = if builder == fixer {
            format!("{builder} builds and fixes")
        } else {
            format!("{builder} builds, {fixer} fixes")
        };
        format!("{work}, {auditor} audits")
    }
}

/// Triage needs no agent, so none is called that the user has not named.
pub(crate) fn triager(project: &Project, name: Option<&str>) -> Result<Option<Agent>> {
    let names = &project.config.roles;
    let name = name.or(names.triager.as_deref()).or(names.default.as_deref()).filter(|name| *name != "none");
    name.map(|name| agent(project, name, Path::new(""))).transpose()
}

/// The researcher or the planner, unless it is "none". `name` wins over the configuration.
pub(crate) fn for_planning(project: &Project, role: Role, name: Option<&str>) -> Result<Option<Agent>> {
    let (names, name) = (&project.config.roles, name.map(str::to_owned));
    let own = if role == Role::Researcher { &names.researcher } else { &names.planner };
    let name = first(project, &[&name, own, &names.default, &names.planner, &names.builder])?;
    (name != "none").then(|| agent(project, &name, Path::new(""))).transpose()
}

/// The first name that is given, or else the agent that is installed.
fn first(project: &Project, names: &[&Option<String>]) -> Result<String> {
    names.iter().find_map(|name| (*name).clone()).or_else(|| detect(project).map(str::to_owned)).ok_or_else(|| {
        Error::environment("no-agent", "no coding agent was found on PATH")
            .hint(format!("{INSTALL}, or name your own under [agents] in planproof.toml; `planproof demo` needs none"))
    })
}

fn agent(project: &Project, name: &str, plan: &Path) -> Result<Agent> {
    let configured = project.config.agents.get(name);
    let built_in = BUILT_IN.iter().find(|(known, _)| *known == name).map(|(_, kind)| *kind);
    let entry = configured.cloned().unwrap_or_default();
    let command = entry.command.as_deref().and_then(<[String]>::split_first);
    let kind = entry.kind.or(built_in).or(command.map(|_| Kind::Command));
    let program = match (kind, command) {
        (Some(Kind::Patch), _) => patches(project, &entry, plan)?,
        (Some(_), Some((program, _))) => program_path(project, name, program)?,
        (Some(Kind::Claude), None) => program_path(project, name, "claude")?,
        (Some(Kind::Codex), None) => program_path(project, name, "codex")?,
        (Some(Kind::Command) | None, _) => return Err(unusable(project, name, configured)),
    };
    Ok(Agent {
        name: name.to_owned(),
        kind: kind.unwrap_or(Kind::Command),
        program,
        leading_args: command.map(|(_, args)| args.to_vec()).unwrap_or_default(),
        timeout: entry.timeout.unwrap_or(TIMEOUT).0,
        args: entry.args,
        model: entry.model,
    })
}

/// A relative program is taken from the user's checkout, never from a tree that an agent wrote.
fn program_path(project: &Project, name: &str, program: &str) -> Result<PathBuf> {
    let expanded = if program.starts_with("~/") { project.configured_path(program) } else { program.into() };
    find_program(&expanded.to_string_lossy(), &project.root).ok_or_else(|| {
        let hint = if ["claude", "codex"].contains(&program) {
            INSTALL
        } else {
            "install it, or mend its `command` in planproof.toml"
        };
        Error::environment(
            "no-agent",
            format!("the agent {name} cannot start: {program} is not installed, or not executable"),
        )
        .hint(hint)
    })
}

fn patches(project: &Project, entry: &AgentEntry, plan: &Path) -> Result<PathBuf> {
    let folder =
        entry.patches.as_ref().map_or_else(|| plan.with_extension("patches"), |path| project.configured_path(path));
    if folder.is_dir() || plan.as_os_str().is_empty() {
        return Ok(folder);
    }
    Err(Error::input("config", format!("the patch agent's folder, {}, does not exist", folder.display()))
        .hint("put each slice's diff there as ID.patch, or name another folder with `patches` under [agents.patch]"))
}

fn unusable(project: &Project, name: &str, entry: Option<&AgentEntry>) -> Error {
    let known: Vec<_> =
        BUILT_IN.iter().map(|(name, _)| *name).chain(project.config.agents.keys().map(String::as_str)).collect();
    let others =
        || format!("use one of {}, or a program of your own as [agents.NAME] with a `command`", known.join(", "));
    let (message, hint) = match entry {
        _ if name == "none" => ("a run needs a builder and a fixer, and one of them is \"none\"".to_owned(), others()),
        Some(AgentEntry { acp: None, .. }) => (
            format!("[agents.{name}] does not say what to run"),
            "give it `command = [\"program\"]`, or a `kind`".to_owned(),
        ),
        Some(_) => (format!("[agents.{name}] speaks ACP, for which there is no adapter"), others()),
        None if ["gemini", "opencode"].contains(&name) => (format!("there is no adapter for {name}"), others()),
        None => {
            let hint =
                nearest(name, known.iter().copied()).map_or_else(others, |right| format!("did you mean `{right}`?"));
            (format!("there is no agent named `{name}`"), hint)
        }
    };
    Error::input("config", message).hint(hint)
}

/// The error for a call that never got to the work.
pub fn explain(agent: &Agent, trouble: Trouble) -> Error {
    let name = &agent.name;
    let said = |what: &str, detail: &str| {
        if detail.is_empty() { format!("{name} {what}") } else { format!("{name} {what}: {detail}") }
    };
    match trouble {
        Trouble::Cancelled => Error::interrupted(),
        Trouble::CannotStart(why) => Error::environment("no-agent", said("cannot start", &why))
            .hint("mend that, then run the same command again; `planproof doctor` tries the agent"),
        Trouble::NotLoggedIn(why) => Error::environment("not-logged-in", said("is not logged in", &why)).hint(format!(
            "run `{}` or set its API key, then run the same command again",
            agent.kind.login_command().unwrap_or(name)
        )),
        Trouble::RateLimited(why) => {
            Error::new(ErrorKind::Waiting, "rate-limit", said("has reached a usage limit", &why))
                .hint("run the same command again once the limit has reset")
        }
        Trouble::Outage(why) => Error::environment("agent-outage", said("cannot reach its model", &why))
            .hint("run the same command again once the service answers"),
    }
}
