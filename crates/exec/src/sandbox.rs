//! Landlock: a program and its descendants read as usual, and write only where they are told.

use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};

use crate::Cmd;

impl Cmd {
    /// Confines a supervised command's writes to these paths, and to what lies beneath them.
    pub fn confined(mut self, writable: &[PathBuf]) -> Self {
        self.writable = Some(writable.iter().map(Into::into).collect());
        self
    }
}

/// Paths that cover all of `path` except what is `protected`.
///
/// Landlock can only allow, so a folder that holds something protected is given as its other entries.
pub fn writable_around(path: &Path, protected: &[&Path]) -> Vec<PathBuf> {
    if protected.iter().any(|closed| path.starts_with(closed)) {
        return Vec::new();
    }
    if !protected.iter().any(|closed| closed.starts_with(path)) {
        return vec![path.to_owned()];
    }
    let entries = std::fs::read_dir(path).into_iter().flatten().flatten().map(|entry| entry.path());
    entries.filter(|entry| !entry.is_symlink()).flat_map(|entry| writable_around(&entry, protected)).collect()
}

/// Confines this thread, and all that it starts.
pub(crate) fn enter(writable: &[OsString]) -> io::Result<()> {
    system::restrict(writable.iter().map(Path::new))
}

pub use system::can_confine;

#[cfg(target_os = "linux")]
mod system {
    use std::io;
    use std::path::Path;

    use landlock::{
        ABI, AccessFs, CompatLevel, Compatible, Ruleset, RulesetAttr, RulesetCreated, RulesetCreatedAttr, RulesetError,
    };

    /// Before this version no file could be moved to another folder, which few builds survive.
    const NEEDED: ABI = ABI::V2;
    /// Adds truncation. Later versions restrict more than writing.
    const WANTED: ABI = ABI::V3;

    fn ruleset() -> Result<RulesetCreated, RulesetError> {
        let needed = Ruleset::default()
            .set_compatibility(CompatLevel::HardRequirement)
            .handle_access(AccessFs::from_write(NEEDED))?;
        needed.set_compatibility(CompatLevel::BestEffort).handle_access(AccessFs::from_write(WANTED))?.create()
    }

    pub fn can_confine() -> bool {
        ruleset().is_ok()
    }

    /// A path that does not exist is left out.
    pub fn restrict<'a>(paths: impl Iterator<Item = &'a Path>) -> io::Result<()> {
        let rules = landlock::path_beneath_rules(paths, AccessFs::from_write(WANTED));
        ruleset().and_then(|set| set.add_rules(rules)?.restrict_self()).map(drop).map_err(io::Error::other)
    }
}

#[cfg(not(target_os = "linux"))]
mod system {
    pub fn can_confine() -> bool {
        false
    }

    pub fn restrict<'a>(_: impl Iterator<Item = &'a std::path::Path>) -> std::io::Result<()> {
        Err(std::io::ErrorKind::Unsupported.into())
    }
}
