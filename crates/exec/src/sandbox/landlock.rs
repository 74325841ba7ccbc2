//! The sandbox on Linux. A thread enters it, and the processes that it starts inherit it.

use std::ffi::OsStr;
use std::io;
use std::path::{Path, PathBuf};

use landlock::{
    ABI, AccessFs, CompatLevel, Compatible, Ruleset, RulesetAttr, RulesetCreated, RulesetCreatedAttr, RulesetError,
};

use super::{Confinement, Rules};
use crate::Cmd;

pub const SANDBOX_NAME: &str = "Landlock";

/// Earlier versions forbid moving a file to another folder, which breaks most builds.
const MINIMUM_ABI: ABI = ABI::V2;
/// Adds truncation. Later versions restrict more than writing.
const PREFERRED_ABI: ABI = ABI::V3;

/// Returns whether the kernel supports the sandbox.
pub fn has_sandbox() -> bool {
    ruleset().is_ok()
}

fn ruleset() -> Result<RulesetCreated, RulesetError> {
    let needed = Ruleset::default()
        .set_compatibility(CompatLevel::HardRequirement)
        .handle_access(AccessFs::from_write(MINIMUM_ABI))?;
    needed.set_compatibility(CompatLevel::BestEffort).handle_access(AccessFs::from_write(PREFERRED_ABI))?.create()
}

pub(super) fn rules(confinement: &Confinement) -> Rules {
    let shared = confinement.shared.iter().flat_map(|path| paths_except(path, &confinement.protected));
    Rules(shared.chain(confinement.own.iter().cloned()).map(Into::into).collect())
}

pub(super) fn allows(confinement: &Confinement, path: &Path) -> bool {
    rules(confinement).0.iter().any(|folder| path.starts_with(folder))
}

/// Restricts the current thread's writes. Paths that do not exist are ignored.
pub(super) fn enter(Rules(writable): &Rules, program: &OsStr) -> io::Result<Cmd> {
    let rules = landlock::path_beneath_rules(writable, AccessFs::from_write(PREFERRED_ABI));
    ruleset().and_then(|set| set.add_rules(rules)?.restrict_self()).map_err(io::Error::other)?;
    Ok(Cmd::new(program))
}

/// Returns paths that cover everything under `path` except the `protected` paths.
///
/// Landlock has no deny rules, so a folder that contains a protected path is replaced by its other entries.
fn paths_except(path: &Path, protected: &[PathBuf]) -> Vec<PathBuf> {
    if protected.iter().any(|protected_path| path.starts_with(protected_path)) {
        return Vec::new();
    }
    if !protected.iter().any(|protected_path| protected_path.starts_with(path)) {
        return vec![path.to_owned()];
    }
    let entries = std::fs::read_dir(path).into_iter().flatten().flatten().map(|entry| entry.path());
    entries.filter(|entry| !entry.is_symlink()).flat_map(|entry| paths_except(&entry, protected)).collect()
}
