//! Resolves the agent for each role, from the command line and the configuration.

use std::path::{Path, PathBuf};

use planproof_agents::{Agent, AgentError, Kind};
use planproof_exec::find_program;
use planproof_model::{Call, Role};
use planproof_project::config::{AgentEntry, Time};
use planproof_project::project::ProcessRole;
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
const INSTALL_HINT: &str =
    "install one with npm install -g: @anthropic-ai/claude-code, @openai/codex, @google/gemini-cli or opencode-ai";
const DEFAULT_TIMEOUT: Time = Time::minutes(30);

/// Agent names from the command line, which override the configuration.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct RoleChoice {
    pub agent: Option<String>,
    pub auditor: Option<String>,
    pub tester: Option<String>,
    /// There is a tester even if none is named, and a final review.
    pub thorough: bool,
}

/// The agents that build, fix and audit in a run.
#[derive(Clone, Debug, Default)]
pub struct Roles {
    pub choice: RoleChoice,
    /// The builder and the fixer. `verify` needs neither.
    workers: Option<[Agent; 2]>,
    /// The agent for the last fix round, if it differs from the fixer.
    last_fixer: Option<Agent>,
    pub auditor: Option<Agent>,
    tester: Option<Agent>,
    /// True without `tester` if the interactive agent writes the tests.
    pub has_tester: bool,
    /// Whether the interactive agent does the audits.
    is_audited_interactively: bool,
}

/// Returns the name of the first built-in agent that is installed.
pub fn detect(project: &Project) -> Option<&'static str> {
    PROGRAMS.into_iter().find(|name| find_program(name, &project.root).is_some())
}

impl Roles {
    /// Resolves all roles of a run. `plan` is the plan's file, beside which the `patch` agent looks for its replies.
    pub fn resolve(project: &Project, choice: &RoleChoice, plan: &Path) -> Result<Self> {
        let names = &project.config.roles;
        let builder = first_name_or_installed(project, &[&choice.agent, &names.builder, &names.default])?;
        let fixer = choice.agent.as_ref().or(names.fixer.as_ref()).unwrap_or(&builder);
        let auditor =
            choice.auditor.as_ref().or(names.auditor.as_ref()).or(choice.agent.as_ref()).or(names.default.as_ref());
        let workers = Some([resolve_agent(project, &builder, plan)?, resolve_agent(project, fixer, plan)?]);
        let last_fixer = match &names.last_fixer {
            Some(name) if choice.agent.is_none() => Some(resolve_agent(project, name, plan)?),
            _ => None,
        };
        let for_audit = Self::for_audit(project, Some(auditor.unwrap_or(&builder)), plan)?;
        Self { workers, last_fixer, choice: choice.clone(), ..for_audit }.with_tester(project, plan)
    }

    /// Adds the tester that is named. A thorough run without one gets its auditor for that, or else its builder.
    fn with_tester(mut self, project: &Project, plan: &Path) -> Result<Self> {
        let configured = project.config.roles.tester.as_deref().filter(|name| *name != "none");
        self.tester = match self.choice.tester.as_deref().or(configured) {
            None if self.choice.thorough => self.get(Role::Auditor).or(self.get(Role::Builder)).cloned(),
            None | Some("none") => return Ok(self),
            Some(name) => Some(resolve_agent(project, name, plan)?),
        };
        self.has_tester = true;
        Ok(self)
    }

    /// Returns whether a new run of a plan with this many slices gets a final review unless the settings say otherwise.
    pub fn reviews_by_default(&self, slices: usize) -> bool {
        let is_built_in =
            |agent: &Agent| matches!(agent.kind, Kind::Claude | Kind::Codex | Kind::Gemini | Kind::Opencode);
        slices >= 3 && self.auditor.as_ref().is_some_and(is_built_in)
    }

    /// Returns the roles of a run in which an interactive agent builds and fixes.
    ///
    /// That agent also audits, unless `auditor` or `roles.auditor` names another.
    pub fn interactive(project: &Project, choice: &RoleChoice, plan: &Path) -> Result<Self> {
        let roles = match choice.auditor.as_deref().or(project.config.roles.auditor.as_deref()) {
            None => Self { is_audited_interactively: true, ..Self::default() },
            name => Self::for_audit(project, name, plan)?,
        };
        // The auditor of `next` is not remembered for `run`.
        Self { choice: RoleChoice { auditor: None, ..choice.clone() }, ..roles }.with_tester(project, plan)
    }

    pub fn has_auditor(&self) -> bool {
        self.auditor.is_some() || self.is_audited_interactively
    }

    /// Returns the agent for `role`, like [`Roles::get`], but prefers `roles.last_fixer` in the last fix round.
    pub fn for_round(&self, role: Role, is_last_round: bool) -> Option<&Agent> {
        match &self.last_fixer {
            Some(last_fixer) if role == Role::Fixer && is_last_round => Some(last_fixer),
            _ => self.get(role),
        }
    }

    /// Resolves only the auditor. `name` overrides the configuration, and "none" means no auditor.
    pub fn for_audit(project: &Project, name: Option<&str>, plan: &Path) -> Result<Self> {
        let names = &project.config.roles;
        let name = first_name_or_installed(
            project,
            &[&name.map(str::to_owned), &names.auditor, &names.default, &names.builder],
        )?;
        let auditor = if name == "none" { None } else { Some(resolve_agent(project, &name, plan)?) };
        Ok(Self { auditor, ..Self::default() })
    }

    pub fn get(&self, role: Role) -> Option<&Agent> {
        match (role, &self.workers) {
            (Role::Auditor, _) => self.auditor.as_ref(),
            (Role::Tester, _) => self.tester.as_ref(),
            (Role::Builder, Some([agent, _])) | (Role::Fixer, Some([_, agent])) => Some(agent),
            _ => None,
        }
    }

    /// Returns the agents of all roles, sorted by name and without duplicates.
    pub fn distinct(&self) -> Vec<&Agent> {
        let mut agents: Vec<_> =
            self.workers.iter().flatten().chain(&self.last_fixer).chain(&self.auditor).chain(&self.tester).collect();
        agents.sort_by_key(|agent| &agent.name);
        agents.dedup_by_key(|agent| &agent.name);
        agents
    }

    /// Fails if a budget could not count the calls of one of the agents, or of a fallback.
    pub fn require_countable(&self, project: &Project) -> Result<()> {
        let mut agents = self.distinct().into_iter().flat_map(Agent::with_fallbacks);
        agents.try_for_each(|agent| crate::budget::require_countable(project, agent, true))
    }

    /// Describes the roles, as in "claude builds and fixes, codex audits".
    pub fn describe(&self) -> String {
        let absent = |role: Role| {
            if role.writes() || self.is_audited_interactively { Call::INTERACTIVE_AGENT } else { "nobody" }
        };
        let [builder, fixer, auditor] = [Role::Builder, Role::Fixer, Role::Auditor]
            .map(|role| self.get(role).map_or(absent(role), |agent| &agent.name));
        let last =
            self.last_fixer.as_ref().map(|agent| format!(", {} takes the last round", agent.name)).unwrap_or_default();
        let work = if builder == fixer {
            format!("{builder} builds and fixes")
        } else {
            format!("{builder} builds, {fixer} fixes")
        };
        let tester = self.tester.as_ref().map_or(Call::INTERACTIVE_AGENT, |agent| &agent.name);
        let tests = if self.has_tester { format!(", {tester} tests") } else { String::new() };
        format!("{work}{last}{tests}, {auditor} audits")
    }
}

/// Resolves the triager. Triage works without an agent, so this returns `None` unless the user has named one.
pub fn triager(project: &Project, name: Option<&str>) -> Result<Option<Agent>> {
    let names = &project.config.roles;
    let name = name.or(names.triager.as_deref()).or(names.default.as_deref()).filter(|name| *name != "none");
    name.map(|name| resolve_agent(project, name, Path::new(""))).transpose()
}

/// Resolves the researcher or the planner. `name` overrides the configuration, and "none" gives `None`.
pub fn for_planning(project: &Project, role: Role, name: Option<&str>) -> Result<Option<Agent>> {
    let names = &project.config.roles;
    let name = name.map(str::to_owned);
    let own = if role == Role::Researcher { &names.researcher } else { &names.planner };
    let name = first_name_or_installed(project, &[&name, own, &names.default, &names.planner, &names.builder])?;
    if name == "none" { Ok(None) } else { resolve_agent(project, &name, Path::new("")).map(Some) }
}

/// Returns the first name that is set, or else the name of an installed agent.
fn first_name_or_installed(project: &Project, names: &[&Option<String>]) -> Result<String> {
    names.iter().find_map(|name| (*name).clone()).or_else(|| detect(project).map(str::to_owned)).ok_or_else(|| {
        Error::environment(Code::NoAgent, "no coding agent was found on PATH").hint(format!(
            "{INSTALL_HINT}, or name your own under [agents] in planproof.toml; `planproof demo` needs none"
        ))
    })
}

/// Resolves the agent `name` and its chain of fallbacks.
fn resolve_agent(project: &Project, name: &str, plan: &Path) -> Result<Agent> {
    let fallback = |name: &&str| project.config.agents.get(*name)?.fallback.as_deref();
    let mut names = Vec::new();
    // Fallbacks may form a cycle.
    for next in std::iter::successors(fallback(&name), fallback).take(project.config.agents.len()) {
        if next != name && !names.contains(&next) {
            names.push(next);
        }
    }
    let fallback = names.into_iter().try_rfold(None, |fallback, name| {
        Ok::<_, Error>(Some(Box::new(Agent { fallback, ..resolve_without_fallbacks(project, name, plan)? })))
    })?;
    Ok(Agent { fallback, ..resolve_without_fallbacks(project, name, plan)? })
}

/// Resolves the agent `name`, without its fallbacks.
fn resolve_without_fallbacks(project: &Project, name: &str, plan: &Path) -> Result<Agent> {
    let configured = project.config.agents.get(name);
    let built_in = BUILT_IN.iter().find(|(known, _)| *known == name).map(|(_, kind)| *kind);
    let entry = configured.cloned().unwrap_or_default();
    let command = entry.command.as_deref().or(entry.acp.as_deref()).and_then(<[String]>::split_first);
    let kind = if entry.acp.is_some() && entry.command.is_none() {
        Some(Kind::Acp)
    } else {
        entry.kind.or(built_in).or(command.map(|_| Kind::Command))
    };
    let program = match (BUILT_IN.iter().find(|(_, known)| Some(*known) == kind), command) {
        (Some((_, Kind::Patch)), _) => patches_folder(project, &entry, plan)?,
        (_, Some((program, _))) => program_path(project, name, program)?,
        (Some((program, _)), None) => program_path(project, name, program)?,
        (None, None) => return Err(unknown_agent_error(project, name, configured)),
    };
    let mut checkouts = vec![project.rules_top.clone()];
    if project.process_role == ProcessRole::Worker {
        // A worker's own clone comes first, and the client adds its rules.
        checkouts.insert(0, project.repo.top.clone());
    }
    Ok(Agent {
        name: name.to_owned(),
        kind: kind.unwrap_or(Kind::Command),
        program,
        leading_args: command.map(|(_, args)| args.to_vec()).unwrap_or_default(),
        timeout: entry.timeout.unwrap_or(DEFAULT_TIMEOUT).0,
        args: entry.args,
        model: entry.model,
        price: entry.price,
        auth_method: entry.auth_method,
        checkouts,
        project_dir: project.dir.as_str().into(),
        fallback: None,
    })
}

/// Locates an agent's program. A relative path is resolved in the user's checkout, never in a tree that an agent wrote.
fn program_path(project: &Project, name: &str, program: &str) -> Result<PathBuf> {
    let expanded = if program.starts_with("~/") { project.configured_path(program) } else { program.into() };
    if let Some(path) = find_program(&expanded.to_string_lossy(), &project.root) {
        return Ok(path);
    }
    // A fleet's client does not run agents, so it need not have them installed.
    if project.process_role == ProcessRole::Client {
        return Ok(expanded);
    }
    let hint =
        if PROGRAMS.contains(&program) { INSTALL_HINT } else { "install it, or fix its `command` in planproof.toml" };
    let message = format!("the agent {name} cannot start: {program} is not installed, or not executable");
    Err(Error::environment(Code::NoAgent, message).hint(hint))
}

/// Returns the folder of the `patch` agent's prepared replies.
fn patches_folder(project: &Project, entry: &AgentEntry, plan: &Path) -> Result<PathBuf> {
    let folder =
        entry.patches.as_ref().map_or_else(|| plan.with_extension("patches"), |path| project.configured_path(path));
    if folder.is_dir() || plan.as_os_str().is_empty() {
        return Ok(folder);
    }
    Err(Error::input(Code::Config, format!("the patch agent's folder, {}, does not exist", folder.display()))
        .hint("put each slice's diff there as ID.patch, or name another folder with `patches` under [agents.patch]"))
}

/// Returns the error for an agent name that is unknown or has no program.
fn unknown_agent_error(project: &Project, name: &str, entry: Option<&AgentEntry>) -> Error {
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
            let hint = nearest(name, known.iter().copied())
                .map_or_else(others, |suggestion| format!("did you mean `{suggestion}`?"));
            (format!("there is no agent named `{name}`"), hint)
        }
    };
    Error::input(Code::Config, message).hint(hint)
}

/// Converts an [`AgentError`] into an error for the user, with a hint.
pub(crate) fn to_user_error(agent: &Agent, agent_error: AgentError) -> Error {
    let name = &agent.name;
    let message_of = |what: &str, detail: &str| {
        if detail.is_empty() { format!("{name} {what}") } else { format!("{name} {what}: {detail}") }
    };
    match agent_error {
        AgentError::Cancelled => Error::interrupted(),
        AgentError::CannotStart(why) => Error::environment(Code::NoAgent, message_of("cannot start", &why))
            .hint("fix that, then run the same command again; `planproof doctor` tries the agent"),
        AgentError::NotLoggedIn(why) => Error::environment(Code::NotLoggedIn, message_of("is not logged in", &why))
            .hint(format!(
                "run `{}` or set its API key, then run the same command again",
                agent.kind.login_command().unwrap_or(name)
            )),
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
                message_of(&format!("has reached a usage limit{}", end.unwrap_or_default()), &why),
            );
            let hint = "run the same command again once the limit has ended; \
                        to continue automatically, set limits.max_wait or give the agent a `fallback`";
            error.hint(hint).until(until)
        }
        AgentError::OutOfQuota(why) => {
            Error::new(ErrorKind::Waiting, Code::Quota, message_of("has used up its quota", &why))
                .hint("add credit, or name a `fallback` for it; then run the same command again")
        }
        AgentError::Rejected(why) => {
            Error::environment(Code::AgentRejected, message_of("was refused by its service", &why))
                .hint(format!("check its account, and `model` under [agents.{name}]; then run the same command again"))
        }
        AgentError::Outage(why) => Error::environment(Code::AgentOutage, message_of("cannot reach its model", &why))
            .hint("run the same command again once the service answers"),
    }
}

/// Checks that the agent or a fallback can be called. Returns the program's path and who is billed, or names the fallback.
pub fn check_ready(project: &Project, agent: &Agent, cancel: &planproof_exec::Cancel) -> Result<String> {
    fs_err::create_dir_all(project.home.path())?;
    match (agent.check(project.home.path(), cancel), &agent.fallback) {
        (Ok(None), _) => Ok(agent.program.display().to_string()),
        (Ok(Some(billed)), _) => Ok(format!("{}, billed to {billed}", agent.program.display())),
        (Err(_), Some(fallback)) if check_ready(project, fallback, cancel).is_ok() => {
            Ok(format!("not ready, so {} will take over", fallback.name))
        }
        (Err(agent_error), _) => Err(to_user_error(agent, agent_error)),
    }
}

/// Returns the rules in the checkout that restrict agents, as the path and text of settings files for other machines.
pub fn shared_agent_rules(project: &Project) -> Result<Vec<(String, String)>> {
    let files = planproof_agents::restrictions(&project.rules_top, Path::new(project.dir.as_str()))?;
    Ok(files.into_iter().map(|(path, text)| (project.dir.from_repo(&path.to_string_lossy()), text)).collect())
}
