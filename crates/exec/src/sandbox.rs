//! The Landlock sandbox: a program and its descendants can read as usual, but write only to the allowed paths.

use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};

use crate::Cmd;

impl Cmd {
    /// Restricts a supervised command's writes to these paths and everything beneath them.
    pub fn confined(mut self, writable: &[PathBuf]) -> Self {
        self.writable = Some(writable.iter().map(Into::into).collect());
        self
    }
}

/// Returns paths that cover everything under `path` except the `protected` paths.
///
/// Landlock has no deny rules, so a folder that contains a protected path is replaced by its other entries.
pub fn writable_paths_except(path: &Path, protected: &[&Path]) -> Vec<PathBuf> {
    if protected.iter().any(|protected_path| path.starts_with(protected_path)) {
        return Vec::new();
    }
    if !protected.iter().any(|protected_path| protected_path.starts_with(path)) {
        return vec![path.to_owned()];
    }
    let entries = std::fs::read_dir(path).into_iter().flatten().flatten().map(|entry| entry.path());
    entries.filter(|entry| !entry.is_symlink()).flat_map(|entry| writable_paths_except(&entry, protected)).collect()
}

/// Confines the current thread, and every process that it starts.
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

    /// Earlier versions forbid moving a file to another folder, which breaks most builds.
    const MINIMUM_ABI: ABI = ABI::V2;
    /// Adds truncation. Later versions restrict more than writing.
    const PREFERRED_ABI: ABI = ABI::V3;

    fn ruleset() -> Result<RulesetCreated, RulesetError> {
        let needed = Ruleset::default()
            .set_compatibility(CompatLevel::HardRequirement)
            .handle_access(AccessFs::from_write(MINIMUM_ABI))?;
        needed.set_compatibility(CompatLevel::BestEffort).handle_access(AccessFs::from_write(PREFERRED_ABI))?.create()
    }

    /// Returns whether the kernel supports the sandbox.
    pub fn can_confine() -> bool {
        ruleset().is_ok()
    }

    /// Restricts the current thread's writes to `paths`. Paths that do not exist are ignored.
    pub(crate) fn restrict<'a>(paths: impl Iterator<Item = &'a Path>) -> io::Result<()> {
        let rules = landlock::path_beneath_rules(paths, AccessFs::from_write(PREFERRED_ABI));
        ruleset().and_then(|set| set.add_rules(rules)?.restrict_self()).map(drop).map_err(io::Error::other)
    }
}

#[cfg(not(target_os = "linux"))]
mod system {
    pub fn can_confine() -> bool {
        false
    }

    pub(crate) fn restrict<'a>(_: impl Iterator<Item = &'a std::path::Path>) -> std::io::Result<()> {
        Err(std::io::ErrorKind::Unsupported.into())
    }
}
