//! Which agent plays which role.

use std::path::{Path, PathBuf};

use planproof_agents::{Agent, AgentError, Kind};
use planproof_exec::find_program;
use planproof_model::{Call, Role};
use planproof_project::config::{AgentEntry, Time};
use planproof_project::project::Part;
use planproof_project::{Code, Error, ErrorKind, Project, Result, nearest};
use serde::{Deserialize, Serialize};

const BUILT_IN: [(&str, Kind); 5] = [
    ("claude", Kind::Claude),
    ("codex", Kind::Codex),
    ("gemini", Kind::Gemini),
    ("opencode", Kind::Opencode),
    ("patch", Kind::Patch),
];
const PROGRAMS: [&str; 4] = ["claude", "codex", "gemini", "opencode"];
const INSTALL: &str =
    "install one with npm install -g: @anthropic-ai/claude-code, @openai/codex, @google/gemini-cli or opencode-ai";
const TIMEOUT: Time = Time::minutes(30);

/// Names from the command line, which win over the configuration.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct RoleChoice {
    pub agent: Option<String>,
    pub auditor: Option<String>,
}

#[derive(Clone, Debug, Default)]
pub struct Roles {
    pub choice: RoleChoice,
    /// The builder and the fixer. `verify` needs neither.
    workers: Option<[Agent; 2]>,
    last_fixer: Option<Agent>,
    pub auditor: Option<Agent>,
    /// An interactive agent audits.
    is_audited_inside: bool,
}

/// The first agent that is installed.
pub fn detect(project: &Project) -> Option<&'static str> {
    PROGRAMS.into_iter().find(|name| find_program(name, &project.root).is_some())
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
        let last_fixer = names
            .last_fixer
            .as_ref()
            .filter(|_| choice.agent.is_none())
            .map(|name| agent(project, name, plan))
            .transpose()?;
        Ok(Self {
            workers,
            last_fixer,
            choice: choice.clone(),
            ..Self::for_audit(project, Some(auditor.unwrap_or(&builder)), plan)?
        })
    }

    /// An interactive agent builds and fixes. It audits too, unless an auditor is named here or as `roles.auditor`.
    pub fn inside(project: &Project, auditor: Option<&str>, plan: &Path) -> Result<Self> {
        match auditor.or(project.config.roles.auditor.as_deref()) {
            None => Ok(Self { is_audited_inside: true, ..Self::default() }),
            name => Self::for_audit(project, name, plan),
        }
    }

    pub fn has_auditor(&self) -> bool {
        self.auditor.is_some() || self.is_audited_inside
    }

    /// As `get`, with the stronger agent for the last fix round.
    pub fn for_round(&self, role: Role, is_last_round: bool) -> Option<&Agent> {
        self.last_fixer.as_ref().filter(|_| role == Role::Fixer && is_last_round).or(self.get(role))
    }

    pub fn for_audit(project: &Project, name: Option<&str>, plan: &Path) -> Result<Self> {
        let names = &project.config.roles;
        let name = first(project, &[&name.map(str::to_owned), &names.auditor, &names.default, &names.builder])?;
        Ok(Self { auditor: (name != "none").then(|| agent(project, &name, plan)).transpose()?, ..Self::default() })
    }

    pub fn get(&self, role: Role) -> Option<&Agent> {
        match (role, &self.workers) {
            (Role::Auditor, _) => self.auditor.as_ref(),
            (Role::Builder, Some([agent, _])) | (Role::Fixer, Some([_, agent])) => Some(agent),
            _ => None,
        }
    }

    /// Each agent once.
    pub fn distinct(&self) -> Vec<&Agent> {
        let mut agents: Vec<_> = self.workers.iter().flatten().chain(&self.last_fixer).chain(&self.auditor).collect();
        agents.sort_by_key(|agent| &agent.name);
        agents.dedup_by_key(|agent| &agent.name);
        agents
    }

    /// "claude builds and fixes, codex audits".
    pub fn describe(&self) -> String {
        let absent = |role: Role| if role.writes() || self.is_audited_inside { Call::INSIDE } else { "nobody" };
        let [builder, fixer, auditor] = [Role::Builder, Role::Fixer, Role::Auditor]
            .map(|role| self.get(role).map_or(absent(role), |agent| &agent.name));
        let last =
            self.last_fixer.as_ref().map(|agent| format!(", {} takes the last round", agent.name)).unwrap_or_default();
        let work = if builder == fixer {
            format!("{builder} builds and fixes")
        } else {
            format!("{builder} builds, {fixer} fixes")
        };
        format!("{work}{last}, {auditor} audits")
    }
}

/// Triage needs no agent, so none is called that the user has not named.
pub fn triager(project: &Project, name: Option<&str>) -> Result<Option<Agent>> {
    let names = &project.config.roles;
    let name = name.or(names.triager.as_deref()).or(names.default.as_deref()).filter(|name| *name != "none");
    name.map(|name| agent(project, name, Path::new(""))).transpose()
}

/// The researcher or the planner, unless it is "none". `name` wins over the configuration.
pub fn for_planning(project: &Project, role: Role, name: Option<&str>) -> Result<Option<Agent>> {
    let (names, name) = (&project.config.roles, name.map(str::to_owned));
    let own = if role == Role::Researcher { &names.researcher } else { &names.planner };
    let name = first(project, &[&name, own, &names.default, &names.planner, &names.builder])?;
    (name != "none").then(|| agent(project, &name, Path::new(""))).transpose()
}

/// The first name that is given, or else the agent that is installed.
fn first(project: &Project, names: &[&Option<String>]) -> Result<String> {
    names.iter().find_map(|name| (*name).clone()).or_else(|| detect(project).map(str::to_owned)).ok_or_else(|| {
        Error::environment(Code::NoAgent, "no coding agent was found on PATH")
            .hint(format!("{INSTALL}, or name your own under [agents] in planproof.toml; `planproof demo` needs none"))
    })
}

fn agent(project: &Project, name: &str, plan: &Path) -> Result<Agent> {
    let fallback = |name: &&str| project.config.agents.get(*name)?.fallback.as_deref();
    let mut names = Vec::new();
    // Two agents may well be each other's fallback.
    for next in std::iter::successors(fallback(&name), fallback).take(project.config.agents.len()) {
        names.extend((next != name && !names.contains(&next)).then_some(next));
    }
    let fallback = names.into_iter().try_rfold(None, |fallback, name| {
        Ok::<_, Error>(Some(Box::new(Agent { fallback, ..alone(project, name, plan)? })))
    })?;
    Ok(Agent { fallback, ..alone(project, name, plan)? })
}

fn alone(project: &Project, name: &str, plan: &Path) -> Result<Agent> {
    let configured = project.config.agents.get(name);
    let built_in = BUILT_IN.iter().find(|(known, _)| *known == name).map(|(_, kind)| *kind);
    let entry = configured.cloned().unwrap_or_default();
    let command = entry.command.as_deref().or(entry.acp.as_deref()).and_then(<[String]>::split_first);
    let speaks_acp = entry.acp.as_ref().filter(|_| entry.command.is_none()).map(|_| Kind::Acp);
    let kind = speaks_acp.or(entry.kind).or(built_in).or(command.map(|_| Kind::Command));
    let program = match (BUILT_IN.iter().find(|(_, known)| Some(*known) == kind), command) {
        (Some((_, Kind::Patch)), _) => patches(project, &entry, plan)?,
        (_, Some((program, _))) => program_path(project, name, program)?,
        (Some((program, _)), None) => program_path(project, name, program)?,
        (None, None) => return Err(unusable(project, name, configured)),
    };
    Ok(Agent {
        name: name.to_owned(),
        kind: kind.unwrap_or(Kind::Command),
        program,
        leading_args: command.map(|(_, args)| args.to_vec()).unwrap_or_default(),
        timeout: entry.timeout.unwrap_or(TIMEOUT).0,
        args: entry.args,
        model: entry.model,
        fallback: None,
    })
}

/// A relative program is taken from the user's checkout, never from a tree that an agent wrote.
fn program_path(project: &Project, name: &str, program: &str) -> Result<PathBuf> {
    let expanded = if program.starts_with("~/") { project.configured_path(program) } else { program.into() };
    find_program(&expanded.to_string_lossy(), &project.root)
        .or((project.part == Part::Client).then_some(expanded))
        .ok_or_else(|| {
            let hint = if PROGRAMS.contains(&program) {
                INSTALL
            } else {
                "install it, or mend its `command` in planproof.toml"
            };
            Error::environment(
                Code::NoAgent,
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
    Err(Error::input(Code::Config, format!("the patch agent's folder, {}, does not exist", folder.display()))
        .hint("put each slice's diff there as ID.patch, or name another folder with `patches` under [agents.patch]"))
}

fn unusable(project: &Project, name: &str, entry: Option<&AgentEntry>) -> Error {
    let known: Vec<_> =
        BUILT_IN.iter().map(|(name, _)| *name).chain(project.config.agents.keys().map(String::as_str)).collect();
    let others =
        || format!("use one of {}, or a program of your own as [agents.NAME] with a `command`", known.join(", "));
    let (message, hint) = match entry {
        _ if name == "none" => ("a run needs a builder and a fixer, and one of them is \"none\"".to_owned(), others()),
        Some(_) => (
            format!("[agents.{name}] does not say what to run"),
            "give it `command = [\"program\"]`, `acp = [\"program\"]`, or a `kind`".to_owned(),
        ),
        None => {
            let hint =
                nearest(name, known.iter().copied()).map_or_else(others, |right| format!("did you mean `{right}`?"));
            (format!("there is no agent named `{name}`"), hint)
        }
    };
    Error::input(Code::Config, message).hint(hint)
}

/// The error for a call that never got to the work.
pub fn explain(agent: &Agent, agent_error: AgentError) -> Error {
    let name = &agent.name;
    let said = |what: &str, detail: &str| {
        if detail.is_empty() { format!("{name} {what}") } else { format!("{name} {what}: {detail}") }
    };
    match agent_error {
        AgentError::Cancelled => Error::interrupted(),
        AgentError::CannotStart(why) => Error::environment(Code::NoAgent, said("cannot start", &why))
            .hint("fix that, then run the same command again; `planproof doctor` tries the agent"),
        AgentError::NotLoggedIn(why) => {
            Error::environment(Code::NotLoggedIn, said("is not logged in", &why)).hint(format!(
                "run `{}` or set its API key, then run the same command again",
                agent.kind.login_command().unwrap_or(name)
            ))
        }
        AgentError::RateLimited { why, until } => {
            let end = until.map(|until| {
                until
                    .to_zoned_datetime(jiff::tz::TimeZone::system())
                    .strftime(" that ends at %H:%M on %Y-%m-%d")
                    .to_string()
            });
            let error = Error::new(
                ErrorKind::Waiting,
                Code::RateLimit,
                said(&format!("has reached a usage limit{}", end.unwrap_or_default()), &why),
            );
            error.hint("run the same command again once it has ended; limits.max_wait and an agent's `fallback` spare you that").until(until)
        }
        AgentError::OutOfQuota(why) => Error::new(ErrorKind::Waiting, Code::Quota, said("has used up its quota", &why))
            .hint("add credit, or name a `fallback` for it; then run the same command again"),
        AgentError::Outage(why) => Error::environment(Code::AgentOutage, said("cannot reach its model", &why))
            .hint("run the same command again once the service answers"),
    }
}

/// Makes sure that the agent or a fallback can be called, and says which.
pub fn check_ready(project: &Project, agent: &Agent, cancel: &planproof_exec::Cancel) -> Result<String> {
    fs_err::create_dir_all(project.home.path())?;
    match (agent.check(project.home.path(), cancel), &agent.fallback) {
        (Ok(()), _) => Ok(agent.program.display().to_string()),
        (Err(_), Some(fallback)) if check_ready(project, fallback, cancel).is_ok() => {
            Ok(format!("not ready, so {} will take over", fallback.name))
        }
        (Err(agent_error), _) => Err(explain(agent, agent_error)),
    }
}
