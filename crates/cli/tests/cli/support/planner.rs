//! A scripted researcher and planner.

use super::{World, one_slice, say, slice};

pub const ITEM_PLAN: &str = "docs/plans/PLAN-BACKLOG-001.md";
pub const REPORT: &str = "docs/plans/BACKLOG-001/research-report.md";

/// Returns a plan with all required sections and the slice that adds `sub`.
pub fn draft() -> String {
    include_str!("draft.md").to_owned() + &slice(1, "sub", 3)
}

/// Like [`draft`], with too many files for a small plan.
pub fn large_draft() -> String {
    let pages: Vec<_> = (1..=6).map(|number| format!("- Create: `docs/sub{number}.md`\n")).collect();
    draft().replace("- Modify: `calc.sh`\n", &format!("- Modify: `calc.sh`\n{}", pages.concat()))
}

impl World {
    /// Like `World::new`, with a planner that replies with `drafts` in order.
    pub fn planning(drafts: &[&str]) -> Self {
        let (world, scripts) = (Self::new(&one_slice()), drafts.iter().map(say).collect::<Vec<_>>());
        world.agent("researcher.", &[&say(&"## Summary\nAdding is in `calc.sh:1` `add()`.")]);
        world.agent("planner.", &scripts.iter().map(String::as_str).collect::<Vec<_>>());
        world
    }

    /// Creates a world in which BACKLOG-001 already has a plan.
    pub fn planned() -> Self {
        let world = Self::planning(&[&draft()]);
        world.cli("plan new Subtraction").exits(0);
        world
    }

    /// Returns a backlog item's status and state, separated by a space.
    pub fn ticket(&self, number: u32) -> String {
        let item = self.cli(&format!("backlog show {number} --json")).exits(0).json();
        format!("{} {}", item["status"].as_str().unwrap(), item["state"].as_str().unwrap())
    }
}
