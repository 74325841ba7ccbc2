//! Rating how strong the proof of a plan's slices is.

use std::fmt;

use serde::Serialize;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Level {
    /// Some slice runs no command at all, so only the auditor's citations prove it.
    Weak,
    /// For some slice, commands only guard against regressions, and the audit shows the change.
    Fair,
    /// Each slice has a command that shows its change.
    Strong,
}

/// The number of slices with each type of proof, and the level of the weakest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct Strength {
    pub level: Level,
    pub commands: usize,
    pub checks_and_audit: usize,
    pub audit_alone: usize,
}

impl Strength {
    /// Summarises the levels of the slices. Returns `None` if there are no slices.
    pub fn of(slices: impl IntoIterator<Item = Level>) -> Option<Self> {
        let levels: Vec<_> = slices.into_iter().collect();
        let count = |level| levels.iter().filter(|one| **one == level).count();
        Some(Self {
            level: *levels.iter().min()?,
            commands: count(Level::Strong),
            checks_and_audit: count(Level::Fair),
            audit_alone: count(Level::Weak),
        })
    }
}

impl Level {
    /// Rates one slice by whether a command shows its change, and whether any check runs for it.
    pub fn of(has_own_command: bool, has_checks: bool) -> Self {
        match (has_own_command, has_checks) {
            (true, _) => Self::Strong,
            (false, true) => Self::Fair,
            (false, false) => Self::Weak,
        }
    }
}

impl fmt::Display for Strength {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let counts = [
            (self.commands, "by a command"),
            (self.checks_and_audit, "by the audit, with checks against regressions"),
            (self.audit_alone, "by the audit alone"),
        ];
        let parts = counts.iter().filter(|(number, _)| *number > 0);
        let parts: Vec<_> =
            parts.map(|(number, how)| format!("{} {how}", crate::text::count(*number, "slice"))).collect();
        self.level.serialize(&mut *f)?;
        write!(f, ": {}", parts.join("; "))
    }
}
