//! Locates the backlog, plans and records.

use crate::Project;

/// The backlog's path in a project whose agents work inside `src`.
const BACKLOG_IN_SOURCE: &str = "src/backlog/BACKLOG.md";
const HANDOFFS: &str = "docs/agent-handoffs";

/// The paths of a project's backlog, plans and records, relative to its root.
///
/// A path in `[paths]` takes precedence, then a conventional location that already exists, then the default.
#[derive(Clone, Copy)]
pub struct RecordPaths<'a>(pub &'a Project);

impl RecordPaths<'_> {
    fn choose(self, configured: Option<&String>, if_exists: &str, default: &str) -> String {
        let found = if self.0.root.join(if_exists).exists() { if_exists } else { default };
        let path = configured.map_or(found, String::as_str).replace('\\', "/");
        self.0.dir.normalise(&path).unwrap_or(path)
    }

    pub fn backlog(self) -> String {
        self.choose(self.0.config.paths.backlog.as_ref(), BACKLOG_IN_SOURCE, "docs/BACKLOG.md")
    }

    pub fn decisions(self) -> String {
        let usual = if self.backlog() == BACKLOG_IN_SOURCE { "src/decisions" } else { "docs/decisions" };
        self.choose(self.0.config.paths.decisions.as_ref(), usual, usual)
    }

    pub fn plans(self) -> String {
        self.choose(self.0.config.paths.plans.as_ref(), "src/plans", "docs/plans")
    }

    /// Returns the path of the file `name` in the folder that accompanies the plan of item `id`.
    pub fn beside_plan(self, id: &str, name: &str) -> String {
        self.in_plans(&format!("{id}/{name}"))
    }

    /// Returns the path of `name` in the plans folder.
    pub fn in_plans(self, name: &str) -> String {
        format!("{}/{name}", self.plans()).trim_start_matches('/').to_owned()
    }

    /// Returns the path of the test log `name` for item `id`.
    pub fn test_log(self, id: &str, name: &str) -> String {
        if self.backlog() == BACKLOG_IN_SOURCE { format!("src/test_logs/{name}") } else { self.beside_plan(id, name) }
    }

    pub fn known_issues(self) -> String {
        self.choose(self.0.config.paths.known_issues.as_ref(), "docs/KNOWN_ISSUES.md", "KNOWN_ISSUES.md")
    }

    pub fn incidents(self) -> String {
        self.handoff(self.0.config.paths.incidents.as_ref(), "incidents")
    }

    pub fn learnings(self) -> String {
        self.handoff(self.0.config.paths.learnings.as_ref(), "learnings")
    }

    fn handoff(self, configured: Option<&String>, name: &str) -> String {
        let folder = format!("{}/{name}", self.choose(None, HANDOFFS, "docs"));
        self.choose(configured, &folder, &folder)
    }

    /// Returns globs for the files that describe past or planned work. A scan must not use them as evidence.
    pub fn records(self) -> Vec<String> {
        vec![self.backlog(), self.decisions(), self.learnings(), self.in_plans("PLAN-*"), self.in_plans("BACKLOG-*/*")]
    }
}
