//! What a researcher or a planner is told. Templates see it as variables, and a `command` agent as `PLANPROOF_BRIEF`.

use serde::Serialize;
use serde_json::Value;

use super::Guidance;

#[derive(Debug, Default, Serialize)]
pub struct Brief {
    pub role: &'static str,
    /// "plan", "revise" or "tasks".
    pub task: &'static str,
    /// Every brief has this list. Here there is nothing to answer.
    pub criteria: [Value; 0],
    pub request: String,
    pub known_issues: String,
    pub learnings: Vec<Guidance>,
    pub earlier_plans: Vec<String>,
    pub guidance: Vec<Guidance>,
    pub checks: Vec<String>,
    pub allowed_commands: Vec<String>,
    pub research: String,
    pub previous: String,
    /// The slices that a new revision must keep.
    pub built: Vec<String>,
    pub feedback: String,
    pub is_small: bool,
    pub may_split: bool,
    pub slice_limit: usize,
    /// The last reply, and why it was sent back.
    pub draft: String,
    pub problems: Vec<String>,
}
