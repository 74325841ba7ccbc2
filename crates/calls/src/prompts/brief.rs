//! The prompt variables of a researcher or a planner.

use serde::Serialize;
use serde_json::Value;

use super::Guidance;

/// The input of a researcher or a planner. Templates get it as variables, and a `command` agent as `PLANPROOF_BRIEF`.
#[derive(Debug, Default, Serialize)]
pub struct Brief {
    pub role: &'static str,
    /// "plan", "revise" or "tasks".
    pub task: &'static str,
    /// Always empty. It is here because every role's brief has this list.
    pub criteria: [Value; 0],
    pub request: String,
    pub known_issues: String,
    pub learnings: Vec<Guidance>,
    pub earlier_plans: Vec<String>,
    pub guidance: Vec<Guidance>,
    pub checks: Vec<String>,
    pub allowed_commands: Vec<String>,
    pub research: String,
    /// The current text of the plan.
    pub previous: String,
    /// The slices that are already built, which a new revision must keep.
    pub built: Vec<String>,
    pub feedback: String,
    pub is_small: bool,
    pub may_split: bool,
    pub slice_limit: usize,
    /// The last reply, if it was rejected.
    pub draft: String,
    /// Why `draft` was rejected.
    pub problems: Vec<String>,
}
