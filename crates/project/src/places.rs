//! Where the backlog, plans and records lie, from the project's root. What a project has already wins over the default.

use crate::Project;

/// Where a project keeps its backlog if it is laid out for agents that work in `src`.
const BACKLOG_IN_SOURCE: &str = "src/backlog/BACKLOG.md";
const HANDOFFS: &str = "docs/agent-handoffs";

#[derive(Clone, Copy)]
pub struct Places<'a>(pub &'a Project);

impl Places<'_> {
    fn choose(self, configured: Option<&String>, usual: &str, default: &str) -> String {
        let found = if self.0.root.join(usual).exists() { usual } else { default };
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

    /// The file of this name among those that go with an item's plan.
    pub fn beside_plan(self, id: &str, name: &str) -> String {
        self.in_plans(&format!("{id}/{name}"))
    }

    pub fn in_plans(self, name: &str) -> String {
        format!("{}/{name}", self.plans()).trim_start_matches('/').to_owned()
    }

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

    /// Globs for what tells of the past and the future, and so is no evidence for a scan.
    pub fn records(self) -> Vec<String> {
        vec![self.backlog(), self.decisions(), self.learnings(), self.in_plans("PLAN-*"), self.in_plans("BACKLOG-*/*")]
    }
}
