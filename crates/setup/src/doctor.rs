//! Checks everything that a run needs, for `planproof doctor`.

use std::path::Path;

use planproof_calls::prompts::Prompts;
use planproof_calls::{RoleChoice, Roles};
use planproof_gates::commands::Runner;
use planproof_model::text::count;
use planproof_project::error::LOCK_HINT;
use planproof_project::{Cancel, Error, ErrorKind, Invocation, Observer, Project, Result};
use planproof_run::proof_tree::{ProofTree, require_runnable, require_working_suite};
use planproof_workspace::preflight;
use planproof_workspace::trees::{self, Lease, TreeKind};
use serde::Serialize;

/// The number of lines shown of a failing check's output.
const SHOWN_LINES: usize = 12;

#[derive(Debug, Default, Serialize)]
pub struct Diagnosis {
    pub items: Vec<Item>,
    /// The kind of the first fault.
    #[serde(skip)]
    pub fault: Option<ErrorKind>,
}

/// The result of checking one requirement.
#[derive(Debug, Serialize)]
pub struct Item {
    pub name: String,
    pub status: Health,
    pub detail: String,
    pub hint: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Health {
    Ok,
    Warning,
    Fault,
}

/// Checks git, the project at `cwd`, its agents and its commands. With `quick`, set-up commands and checks are listed
/// but not run.
///
/// Problems are reported in the [`Diagnosis`]. An error is returned only on cancellation.
pub fn diagnose(cwd: &Path, quick: bool, observer: &dyn Observer, cancel: &Cancel) -> Result<Diagnosis> {
    let mut diagnosis = Diagnosis::default();
    diagnosis.record("git", preflight::git());
    match Project::open(cwd) {
        Ok(project) => diagnosis.check_project(&Invocation { project: &project, observer, cancel }, quick),
        Err(error) => diagnosis.record("project", Err(error)),
    }
    if cancel.is_requested() { Err(Error::interrupted()) } else { Ok(diagnosis) }
}

impl Diagnosis {
    fn check_project(&mut self, invocation: &Invocation<'_>, quick: bool) {
        let project = invocation.project;
        let configured = if project.config.source.is_empty() { "no planproof.toml" } else { "planproof.toml" };
        self.record(
            "project",
            project.head().and(trees::copies(project)).map(|_| format!("{} ({configured})", project.root.display())),
        );
        self.record("identity", preflight::identity(project));
        self.record("signing", preflight::signing(project));
        self.record("disk", preflight::disk(project));
        self.record("sandbox", preflight::sandbox(project));
        let describe_prompts =
            |prompts: Prompts| if prompts.overrides().is_empty() { "built in" } else { "the project's own" }.to_owned();
        self.record("prompts", Prompts::load(project).map(describe_prompts));
        if let Some(lock) = project.repo.index_lock() {
            self.warn("git lock", format!("{} exists", lock.display()), LOCK_HINT);
        }
        for path in project.config.copy.iter().filter(|path| !project.root.join(path).exists()) {
            self.warn("copy", format!("{path} does not exist"), "create it, or remove it from `copy`");
        }
        match Roles::resolve(project, &RoleChoice::default(), Path::new("")) {
            Ok(roles) => {
                self.record("roles", Ok(roles.describe()));
                if let Err(error) = roles.require_countable(project) {
                    self.record("budget", Err(error));
                }
                for agent in roles.distinct() {
                    self.record(&agent.name, planproof_calls::roles::check_ready(project, agent, invocation.cancel));
                    let versions =
                        agent.version(project.home.path(), invocation.cancel).zip(agent.kind.tested_version());
                    if let Some((found, tested)) = versions.filter(|(found, tested)| found != tested) {
                        self.warn(
                            &agent.name,
                            format!("version {found} has not been tried with planproof"),
                            &format!("it will probably work; if it does not, install {tested}"),
                        );
                    }
                }
            }
            Err(error) => self.record("roles", Err(error)),
        }
        if let Err(error) = self.check_commands(invocation, quick) {
            self.record("set-up", Err(error));
        }
    }

    fn check_commands(&mut self, invocation: &Invocation<'_>, quick: bool) -> Result<()> {
        let project = invocation.project;
        let Ok(head) = project.head() else { return Ok(()) };
        let commands = project.setup_and_checks(&head.commit)?;
        for module in project
            .repo
            .submodules(&head.commit)?
            .iter()
            .filter(|path| !project.repo.top.join(path).join(".git").exists())
        {
            self.warn("submodule", format!("{module} is not checked out"), "git submodule update --init --recursive");
        }
        if commands.checks.is_empty() {
            self.warn("checks", "none is configured or detected".to_owned(), "name them as `checks` in planproof.toml");
        }
        if quick {
            let listed = commands
                .setup
                .iter()
                .map(|command| ("set-up", command))
                .chain(commands.checks.iter().map(|command| ("check", command)));
            listed.for_each(|(name, command)| self.record(name, Ok(format!("{command} (not run)"))));
            return Ok(());
        }
        let lease = Lease::take(project, TreeKind::Proof)?;
        let logs = project.home.logs().join("doctor");
        planproof_git::remove(&logs)?;
        let refs = &project.repo.branches_and_tags()?;
        let tree = ProofTree {
            invocation: *invocation,
            lease: &lease,
            logs,
            branch: "planproof/doctor",
            refs,
            slice: None,
            proven: &head,
        };
        let mut shell = tree.load_proven()?;
        self.record(
            "set-up",
            Ok(if commands.setup.is_empty() { "none is needed".to_owned() } else { commands.setup.join("; ") }),
        );
        for command in &commands.checks {
            let run = shell.run(command)?;
            match require_runnable(&run, "checks").and_then(|()| require_working_suite(&run)) {
                Ok(()) if !run.passed() => {
                    let first_lines: Vec<_> = run.output.lines().take(SHOWN_LINES).collect();
                    let first_lines = first_lines.join("\n");
                    let logs = shell.logs.display();
                    let detail =
                        format!("{command} {} on HEAD; all of its output is in {logs}\n{first_lines}", run.ending);
                    self.warn(
                        "check",
                        detail,
                        "a check that already fails blocks no slice, so it cannot catch regressions: fix it first",
                    );
                }
                Ok(()) if !run.rewrote.is_empty() => {
                    let detail = format!("{command} rewrites {}", count(run.rewrote.len(), "tracked file"));
                    self.warn("check", detail, "such changes are undone: run the tool in its check-only mode");
                }
                result => self.record("check", result.map(|()| command.clone())),
            }
        }
        Ok(())
    }

    /// Records an item: `Ok` with its detail, or an error as a fault.
    fn record(&mut self, name: &str, result: Result<String>) {
        let (status, detail, hint) = match result {
            Ok(detail) => (Health::Ok, detail, String::new()),
            Err(error) => {
                self.fault.get_or_insert(error.kind);
                (Health::Fault, error.message, error.hint)
            }
        };
        self.items.push(Item { name: name.to_owned(), status, detail, hint });
    }

    fn warn(&mut self, name: &str, detail: String, hint: &str) {
        self.items.push(Item { name: name.to_owned(), status: Health::Warning, detail, hint: hint.to_owned() });
    }
}
