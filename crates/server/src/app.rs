//! The state that all requests share.

use std::sync::Arc;

use planproof_backlog::backlog::{BacklogCache, Snapshot};
use planproof_pipeline::plan_sheet;
use planproof_project::{Code, Error, History, Project, Result};

use crate::guard::Guard;
use crate::pages::Templates;
use crate::work::BackgroundWork;
use crate::writer::Writer;

pub type SharedApp = axum::extract::State<Arc<App>>;

pub struct App {
    /// The project with the configuration from start-up. Used by requests that must be fast.
    pub project: Arc<Project>,
    pub guard: Guard,
    pub writer: Writer,
    pub work: BackgroundWork,
    pub templates: Templates,
}

impl App {
    pub fn new(project: Project, guard: Guard) -> Result<Self> {
        let writer = Writer::start(Project::open_for_server(&project.cwd, None)?)?;
        Ok(Self {
            project: Arc::new(project),
            guard,
            writer,
            work: BackgroundWork::default(),
            templates: Templates::new(),
        })
    }

    /// Opens the project again, with its current configuration. Changes are attributed to `caller`.
    pub fn open(&self, caller: Option<String>) -> Result<Project> {
        Project::open_for_server(&self.project.root, caller).inspect(planproof_remote::catch_up)
    }

    /// Returns the shared project, after fetching the recent progress of runs on a fleet.
    pub fn current(&self) -> &Project {
        planproof_remote::catch_up(&self.project);
        &self.project
    }

    /// Returns a run and the project that it belongs to.
    pub fn run(&self, id: &str, caller: Option<String>) -> Result<(Project, History)> {
        let history = History::with_id(self.current(), id)?;
        Ok((self.open(caller)?.of_run(&history.run)?, history))
    }

    /// Resolves a ticket id or a path to a plan's path. Also returns its project, which is that of its latest run if it
    /// has one.
    pub fn plan(&self, name: &str, caller: Option<String>) -> Result<(Project, String)> {
        let project = self.open(caller)?;
        let path = plan_sheet::locate(&project, name)?;
        Ok(match History::of_plan(&project, &path)? {
            Some(latest) => (project.of_run(&latest.run)?, path),
            None => (project, path),
        })
    }

    /// Returns the parsed backlog, reading the file again only if it has changed.
    pub async fn backlog(self: &Arc<Self>) -> Result<Arc<Snapshot>> {
        match BacklogCache::shared().current(&self.project) {
            Some(current) => Ok(current),
            None => self.blocking(|app| BacklogCache::shared().read(&app.project)).await,
        }
    }

    /// Runs `work` on the blocking thread pool. Use it for anything that waits for git, the disk or a lock.
    pub async fn blocking<T: Send + 'static>(
        self: &Arc<Self>,
        work: impl FnOnce(&Self) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let app = Arc::clone(self);
        tokio::task::spawn_blocking(move || work(&app))
            .await
            .map_err(|error| Error::environment(Code::Server, error.to_string()))?
    }
}
