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

/// An open project. Its root is the repository's top or, in a monorepo, a folder below that.
#[derive(Debug)]
pub struct Project {
    pub repo: Repo,
    /// The project's root, relative to the repository's top.
    pub dir: ProjectDir,
    /// The absolute path of the project's root in the user's checkout.
    pub root: PathBuf,
    /// The folder in which the command was run.
    pub cwd: PathBuf,
    /// The folder that the configuration, prompt templates and guidance are read from.
    ///
    /// This is the top of the checkout, or a temporary copy of those files from a base commit.
    pub rules_top: PathBuf,
    pub config: Config,
    pub journal: Journal,
    pub home: Home,
    /// The name of the caller that the work is done for, if that is not the local user.
    pub caller: Option<String>,
    pub process_role: ProcessRole,
    /// The secret values in copied `.env` files, loaded on first use.
    pub secret_variables: std::sync::OnceLock<Vec<planproof_gates::secrets::Variable>>,
}

/// The role of this process in a run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ProcessRole {
    /// The process performs the whole run locally.
    Standalone,
    /// The process submits the run to a fleet, so it needs no agent.
    Client,
    /// The process performs actions for a fleet. An outcome counts only once the workflow has accepted it.
    Worker,
}

impl Project {
    /// Opens the project that contains `cwd`, and creates its journal if there is none.
    pub fn open(cwd: &Path) -> Result<Self> {
        Self::find(cwd, true)
    }

    /// Like [`Project::open`], for a server: each journal write is synced to disk, and attributed to `caller`.
    pub fn open_for_server(cwd: &Path, caller: Option<String>) -> Result<Self> {
        let project = Self { caller, ..Self::open(cwd)? };
        project.journal.sync_each_write()?;
        Ok(project)
    }

    /// Like [`Project::open`], for a read-only command: it does not create a journal.
    pub fn open_read_only(cwd: &Path) -> Result<Self> {
        Self::find(cwd, false)
    }

    fn find(cwd: &Path, may_write: bool) -> Result<Self> {
        let cwd = fs::canonicalize(cwd)?;
        let repo = Repo::discover(&cwd)?;
        let root = find_root(&repo.top, &cwd);
        let rules_top = repo.top.clone();
        Self::at(repo, root, cwd, rules_top, may_write)
    }

    /// Returns the project that `run` belongs to. In a monorepo, that may be a different project.
    pub fn of_run(self, run: &Run) -> Result<Self> {
        if self.dir == run.metadata.project {
            return Ok(self);
        }
        let root = self.repo.top.join(run.metadata.project.as_str()).components().collect();
        Ok(Self { caller: self.caller, ..Self::at(self.repo, root, self.cwd, self.rules_top, true)? })
    }

    /// Opens the project at a known `root`. Unless `may_write` is set, it creates neither a journal nor a home folder.
    pub fn at(repo: Repo, root: PathBuf, cwd: PathBuf, rules_top: PathBuf, may_write: bool) -> Result<Self> {
        require_utf8(root.strip_prefix(&repo.top).unwrap_or(&root))?;
        let config = Config::load(
            &rules_top.join(relative(&repo.top, &root)).join(CONFIG_FILE),
            &relative(&cwd, &root.join(CONFIG_FILE)),
        )?;
        let journal = open_journal(&repo, may_write)?;
        let home = Home::of(&repo, journal.identity(), may_write)?;
        if may_write {
            // Commands that need the folder try this again, and report the error.
            let _ = home.make_private();
        }
        let project = Self {
            dir: ProjectDir::new(&relative(&repo.top, &root)),
            repo,
            root,
            cwd,
            rules_top,
            config,
            journal,
            home,
            caller: None,
            process_role: ProcessRole::Standalone,
            secret_variables: std::sync::OnceLock::new(),
        };
        crate::credentials::register_known(&project);
        Ok(project)
    }

    /// Formats a repository path for display, relative to the current folder. An absolute path is returned unchanged.
    ///
    /// The file of a request is shown as the id of its run, which every command takes in its place.
    pub fn shown(&self, path: &str) -> String {
        if path.starts_with('/')
            && Path::new(path).starts_with(self.requests())
            && let Ok(Some(run)) = self.journal.latest_run_of(path)
        {
            return run;
        }
        if path.starts_with('/') { path.to_owned() } else { relative(&self.cwd, &self.repo.top.join(path)) }
    }

    /// Like [`Project::shown`], for a path that is relative to the project's root.
    pub fn shown_from_root(&self, path: &str) -> String {
        relative(&self.cwd, &self.root.join(path))
    }

    pub fn has_daily_budget(&self) -> bool {
        self.config.budget.day.is_set()
    }

    /// Overrides the daily budget with the limits that `overrides` sets. Other configured limits still apply.
    pub fn override_daily_budget(&mut self, overrides: crate::config::Budget) {
        self.config.budget.day = overrides.or(self.config.budget.day);
    }

    /// Makes this process a fleet client, so agents need not be installed on this machine.
    pub fn become_fleet_client(&mut self) {
        self.process_role = ProcessRole::Client;
    }

    /// Returns planproof's folder inside the git folder.
    pub fn state(&self) -> PathBuf {
        self.repo.common_dir.join("planproof")
    }

    /// Returns the folder that holds the requests of `planproof do`.
    pub fn requests(&self) -> PathBuf {
        self.state().join("requests")
    }

    /// Returns the commit and tree of HEAD, or fails if the repository has no commit.
    pub fn head(&self) -> Result<Snapshot> {
        self.repo.resolve("HEAD")?.ok_or_else(|| {
            Error::input(
                Code::NoCommit,
                format!("{} has no commit yet, and a run starts from one", self.repo.top.display()),
            )
            .hint("make a first commit: git add -A && git commit --allow-empty -m \"Start\"")
        })
    }

    /// Returns the set-up commands and the checks: as configured, or else as detected in the files of this commit.
    pub fn setup_and_checks(&self, commit: &planproof_model::CommitId) -> Result<Detected> {
        const MANIFEST_LIMIT: usize = 4 << 20;
        let setup = self.config.setup.clone();
        let checks = self.config.checks.clone();
        let read = |path: &str| {
            let bytes = self.repo.read(commit, &self.dir.to_repo(path)?, MANIFEST_LIMIT).ok()??;
            Some(planproof_model::encoding::decode(&bytes).text.into_owned())
        };
        let detected = if setup.is_none() || checks.is_none() {
            detect::detect(&Survey::new(&self.repo.top, &self.dir, self.repo.files(commit)?).with_reader(read))
        } else {
            Detected::default()
        };
        Ok(Detected { setup: setup.unwrap_or(detected.setup), checks: checks.unwrap_or(detected.checks) })
    }

    /// Resolves a path from the configuration against the project's root, or the user's home if it starts with `~/`.
    pub fn configured_path(&self, path: &str) -> PathBuf {
        match (path.strip_prefix("~/"), std::env::home_dir()) {
            (Some(rest), Some(home)) => home.join(rest),
            _ => self.root.join(path),
        }
    }

    /// Returns the folders of `sandbox.writable` that exist.
    pub fn writable(&self) -> Vec<PathBuf> {
        self.config.sandbox.writable.iter().filter_map(|path| self.configured_path(path).canonicalize().ok()).collect()
    }
}

/// Opens the repository's journal.
///
/// Unless `may_write` is set, this creates no journal file, and also works in a read-only repository.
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

/// Finds the project's root among the folders from `cwd` up to `top`.
///
/// This is the nearest folder with a `planproof.toml`, or else the highest folder with a manifest, or else `top`.
pub fn find_root(top: &Path, cwd: &Path) -> PathBuf {
    let inside = || cwd.ancestors().take_while(|folder| folder.starts_with(top));
    let configured = inside().find(|folder| folder.join(CONFIG_FILE).exists());
    configured.or_else(|| inside().filter(|folder| detect::has_manifest(folder)).last()).unwrap_or(top).to_owned()
}

/// Returns the relative path from `from` to `to`, which must both be absolute.
pub fn relative(from: &Path, to: &Path) -> String {
    ProjectDir::new(&from.to_string_lossy()).from_repo(to.to_string_lossy().trim_matches('/'))
}
