//! The project that a command works on: its repository, configuration and journal.

use std::path::{Path, PathBuf};

use fs_err as fs;
use planproof_git::Repo;
use planproof_model::Snapshot;
use planproof_model::files::CONFIG_FILE;
use planproof_model::paths::ProjectDir;
use planproof_model::run::Run;
use planproof_store::Journal;

use crate::config::Config;
use crate::detect::{self, Detected, Survey};
use crate::files::require_utf8;
use crate::home::Home;
use crate::{Code, Error, Result};

#[derive(Debug)]
pub struct Project {
    pub repo: Repo,
    pub dir: ProjectDir,
    /// The project's root in the user's checkout.
    pub root: PathBuf,
    /// Where the command was given.
    pub cwd: PathBuf,
    /// Where the configuration, templates and guidance are read: the top of the checkout, or a copy of a base.
    pub rules_top: PathBuf,
    pub config: Config,
    pub journal: Journal,
    pub home: Home,
    /// Who the work is done for, if that is not the user.
    pub caller: Option<String>,
    pub part: Part,
    /// See [`crate::credentials::variables`].
    pub variables: std::sync::OnceLock<Vec<planproof_gates::secrets::Variable>>,
}

/// What this process does of a run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Part {
    All,
    /// It hands the run to a fleet, and so needs no agent.
    Client,
    /// It performs actions whose outcomes count only once the workflow has taken them.
    Worker,
}

impl Project {
    pub fn open(cwd: &Path) -> Result<Self> {
        Self::find(cwd, true)
    }

    /// As `open`, for a server: what is journalled is on disk at once, and in this caller's name.
    pub fn open_for(cwd: &Path, caller: Option<String>) -> Result<Self> {
        let project = Self { caller, ..Self::open(cwd)? };
        project.journal.sync_each_write()?;
        Ok(project)
    }

    /// As `open`, for a command that is to change nothing: where there is no journal yet, none is made.
    pub fn look(cwd: &Path) -> Result<Self> {
        Self::find(cwd, false)
    }

    fn find(cwd: &Path, may_write: bool) -> Result<Self> {
        let cwd = fs::canonicalize(cwd)?;
        let repo = Repo::discover(&cwd)?;
        let root = find_root(&repo.top, &cwd);
        let rules_top = repo.top.clone();
        Self::at(repo, root, cwd, rules_top, may_write)
    }

    /// The project that a run belongs to, which in a monorepo may be another than this one.
    pub fn of_run(self, run: &Run) -> Result<Self> {
        if self.dir == run.metadata.project {
            return Ok(self);
        }
        let root = self.repo.top.join(run.metadata.project.as_str()).components().collect();
        Ok(Self { caller: self.caller, ..Self::at(self.repo, root, self.cwd, self.rules_top, true)? })
    }

    pub fn at(repo: Repo, root: PathBuf, cwd: PathBuf, rules_top: PathBuf, may_write: bool) -> Result<Self> {
        require_utf8(root.strip_prefix(&repo.top).unwrap_or(&root))?;
        let config = Config::load(
            &rules_top.join(relative(&repo.top, &root)).join(CONFIG_FILE),
            &relative(&cwd, &root.join(CONFIG_FILE)),
        )?;
        let journal = open_journal(&repo, may_write)?;
        let home = Home::of(&repo, &journal.identity()?)?;
        if may_write {
            // A command that needs the folder checks this again, and says what is wrong.
            let _ = home.make_private();
        }
        let (dir, variables) = (ProjectDir::new(&relative(&repo.top, &root)), std::sync::OnceLock::new());
        let project =
            Self { repo, dir, root, cwd, rules_top, config, journal, home, caller: None, part: Part::All, variables };
        crate::credentials::recall(&project);
        Ok(project)
    }

    /// A repository path, as the user would type it here. An absolute one stays so.
    pub fn shown(&self, path: &str) -> String {
        if path.starts_with('/') { path.to_owned() } else { relative(&self.cwd, &self.repo.top.join(path)) }
    }

    /// A path from the project's root, as the user would type it here.
    pub fn shown_from_root(&self, path: &str) -> String {
        relative(&self.cwd, &self.root.join(path))
    }

    pub fn has_daily_budget(&self) -> bool {
        self.config.budget.day.is_set()
    }

    /// Adds to the configured one, and wins over it.
    pub fn limit_day(&mut self, more: crate::config::Budget) {
        self.config.budget.day = more.or(self.config.budget.day);
    }

    /// From now on, agents are not looked for on this machine.
    pub fn hand_to_fleet(&mut self) {
        self.part = Part::Client;
    }

    /// Our folder inside the git folder.
    pub fn state(&self) -> PathBuf {
        self.repo.common_dir.join("planproof")
    }

    pub fn head(&self) -> Result<Snapshot> {
        self.repo.resolve("HEAD")?.ok_or_else(|| {
            Error::input(
                Code::NoCommit,
                format!("{} has no commit yet, and a run starts from one", self.repo.top.display()),
            )
            .hint("make a first commit: git add -A && git commit --allow-empty -m \"Start\"")
        })
    }

    /// The project's set-up and checks: as configured, or else as detected among these tracked files.
    pub fn commands(&self, files: Vec<String>) -> Detected {
        let (setup, checks) = (self.config.setup.clone(), self.config.checks.clone());
        let detect = || {
            detect::detect(
                &Survey::new(&self.repo.top, &self.dir, files).preferring(&self.rules_top.join(self.dir.as_str())),
            )
        };
        let detected = (setup.is_none() || checks.is_none()).then(detect).unwrap_or_default();
        Detected { setup: setup.unwrap_or(detected.setup), checks: checks.unwrap_or(detected.checks) }
    }

    /// A path from the configuration, which may start with `~/`.
    pub fn configured_path(&self, path: &str) -> PathBuf {
        match (path.strip_prefix("~/"), std::env::home_dir()) {
            (Some(rest), Some(home)) => home.join(rest),
            _ => self.root.join(path),
        }
    }

    /// The folders of `sandbox.writable` that exist.
    pub fn writable(&self) -> Vec<PathBuf> {
        self.config.sandbox.writable.iter().filter_map(|path| self.configured_path(path).canonicalize().ok()).collect()
    }
}

/// Unless it `may_write`, it makes no journal, and reads one in a repository that is read-only.
pub fn open_journal(repo: &Repo, may_write: bool) -> Result<Journal> {
    let state = repo.common_dir.join("planproof");
    let file = state.join("journal.db");
    let journal = if may_write {
        fs::create_dir_all(&state)?;
        Journal::open(&file)?
    } else if !file.exists() {
        Journal::in_memory()?
    } else if rustix::fs::access(&state, rustix::fs::Access::WRITE_OK).is_ok() {
        Journal::open(&file)?
    } else {
        Journal::open_copy(&file)?
    };
    Ok(journal.in_work_tree(repo.work_tree_name(), &repo.other_work_tree_names())?)
}

/// The nearest folder with a configuration. Without one it is the top, unless only a folder on the way has a manifest.
pub fn find_root(top: &Path, cwd: &Path) -> PathBuf {
    let inside = || cwd.ancestors().take_while(|folder| folder.starts_with(top));
    let configured = inside().find(|folder| folder.join(CONFIG_FILE).exists());
    configured.or_else(|| inside().filter(|folder| detect::has_manifest(folder)).last()).unwrap_or(top).to_owned()
}

/// The way from one absolute path to another.
pub fn relative(from: &Path, to: &Path) -> String {
    ProjectDir::new(&from.to_string_lossy()).from_repo(to.to_string_lossy().trim_matches('/'))
}
