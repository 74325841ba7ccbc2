//! Landlock: a program and its descendants read as usual, and write only where they are told.

use std::ffi::{OsStr, OsString};
use std::io;
use std::path::{Path, PathBuf};

use crate::Cmd;

/// Carries the writable paths to the supervisor, which does not pass it on.
pub(crate) const VARIABLE: &str = "PLANPROOF_INTERNAL_WRITABLE";
/// Parts the paths. Unlike a colon, it is in none.
const SEPARATOR: u8 = 0x1f;

impl Cmd {
    /// Confines a supervised command's writes to these paths, and to what lies beneath them.
    pub fn confined(self, writable: &[PathBuf]) -> Self {
        let paths: Vec<_> = writable.iter().map(|path| path.as_os_str().as_encoded_bytes()).collect();
        self.env(VARIABLE, <OsString as std::os::unix::ffi::OsStringExt>::from_vec(paths.join(&SEPARATOR)))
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

/// Confines this process, if it was asked to.
pub(crate) fn enter() -> io::Result<()> {
    let Some(list) = std::env::var_os(VARIABLE) else { return Ok(()) };
    let paths = list
        .as_encoded_bytes()
        .split(|byte| *byte == SEPARATOR)
        .map(<OsStr as std::os::unix::ffi::OsStrExt>::from_bytes);
    system::restrict(paths.map(Path::new))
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
