//! A scripted researcher and planner.

use super::{World, one_slice, say, slice};

pub const ITEM_PLAN: &str = "docs/plans/PLAN-BACKLOG-001.md";
pub const REPORT: &str = "docs/plans/BACKLOG-001/research-report.md";

/// A plan with all the sections, for the usual first slice.
pub fn draft() -> String {
    include_str!("draft.md").to_owned() + &slice(1, "sub", 3)
}

impl World {
    /// The usual repository, with a planner whose nth reply is the nth of these.
    pub fn planning(drafts: &[&str]) -> Self {
        let (world, scripts) = (Self::new(&one_slice()), drafts.iter().map(say).collect::<Vec<_>>());
        world.agent("researcher.", &[&say(&"## Summary\nAdding is in `calc.sh:1` `add()`.")]);
        world.agent("planner.", &scripts.iter().map(String::as_str).collect::<Vec<_>>());
        world
    }

    /// With BACKLOG-001 planned.
    pub fn planned() -> Self {
        let world = Self::planning(&[&draft()]);
        world.cli("plan new Subtraction").exits(0);
        world
    }

    /// An item's status and state.
    pub fn ticket(&self, number: u32) -> String {
        let item = self.cli(&format!("backlog show {number} --json")).exits(0).json();
        format!("{} {}", item["status"].as_str().unwrap(), item["state"].as_str().unwrap())
    }
}
