//! Decides which paths a program in a work tree may write, and applies the sandbox.

use std::collections::BTreeMap;
use std::io;
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use planproof_exec::{Cmd, Confinement, has_sandbox};
use planproof_git::remove;
use planproof_project::config::SandboxMode;
use planproof_project::{Code, Project, Result, digest, home};

use super::Lease;
use super::caches::caches;

const IS_MACOS: bool = cfg!(target_os = "macos");

/// Always writable: devices, shared memory, the files that a browser needs to set up its own sandbox, and the folder in
/// which Apple's libraries keep temporary files whatever `TMPDIR` says.
const SYSTEM_PATHS: [&str; 4] = ["/dev", "/run/shm", "/proc", "/private/var/folders"];

const DENIED_WRITE_HINT: &str = "planproof's sandbox refuses writes outside the tree, /tmp and the package caches: \
                                list any other folder under sandbox.writable in planproof.toml";
const NESTED_SANDBOX_HINT: &str = "macOS cannot start a sandbox inside planproof's: pass --disable-sandbox to swift, \
                                   or -IDEPackageSupportDisableManifestSandbox=YES to xcodebuild";

/// Whether a program may write the work tree and the package caches.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    ReadTree,
    WriteTree,
}

/// Returns whether the mode is "auto" but the system has no sandbox, so that programs would run unconfined.
pub fn lacks_sandbox(project: &Project) -> bool {
    project.config.sandbox.mode == SandboxMode::Auto && !sandbox_works(project)
}

/// Returns whether the sandbox is both enabled and available.
pub fn is_sandboxed(project: &Project) -> bool {
    project.config.sandbox.mode != SandboxMode::Off && sandbox_works(project)
}

/// Landlock reports its own failures. Seatbelt ignores a rule whose path it does not match, so it is tested first.
fn sandbox_works(project: &Project) -> bool {
    static TESTED_CHECKOUTS: Mutex<BTreeMap<PathBuf, bool>> = Mutex::new(BTreeMap::new());
    if !IS_MACOS {
        return has_sandbox();
    }
    let mut tested = TESTED_CHECKOUTS.lock().unwrap_or_else(PoisonError::into_inner);
    *tested.entry(project.repo.top.clone()).or_insert_with(|| has_sandbox() && self_test(project).unwrap_or(false))
}

/// Tries a builder's rules on the real checkout, and on a folder in planproof's home that stands in for a tree.
fn self_test(project: &Project) -> Result<bool> {
    let folder = home::private_temp_dir()?;
    let tree = folder.path().canonicalize()?;
    let confinement = Confinement { own: vec![tree.clone()], ..confinement(project, Access::WriteTree, &[])? };
    Ok(confinement.passes_self_test(&tree, &project.repo.top))
}

/// Returns the rules for a program in any of the project's trees, without the tree's own folders.
fn confinement(project: &Project, access: Access, state_paths: &[PathBuf]) -> Result<Confinement> {
    let mut protected = vec![project.repo.top.clone(), project.repo.common_dir.clone(), home::root()?];
    protected.extend(home::visible_trees_root());
    let mut requested = state_paths.to_vec();
    if access == Access::WriteTree {
        requested.extend(caches());
        // Many tools write to `/tmp` by name. It stays closed if it holds the checkout, whose neighbours are the user's.
        let temporary = Path::new("/tmp").canonicalize().into_iter();
        requested.extend(temporary.filter(|folder| !protected.iter().any(|path| path.starts_with(folder))));
    }
    let mut shared = grantable(&requested);
    shared.extend(project.writable());
    shared.extend(SYSTEM_PATHS.iter().filter_map(|path| Path::new(path).canonicalize().ok()));
    Ok(Confinement { shared, protected, own: Vec::new() })
}

/// Returns the package caches that a builder may write, for an agent that has a sandbox of its own.
pub fn writable_caches(project: &Project) -> Result<Vec<PathBuf>> {
    let Confinement { protected, .. } = confinement(project, Access::ReadTree, &[])?;
    let overlaps = |cache: &PathBuf| protected.iter().any(|path| path.starts_with(cache) || cache.starts_with(path));
    Ok(grantable(&caches()).into_iter().filter(|cache| !overlaps(cache)).collect())
}

/// Returns the real paths of those that exist, and that do not expose the user's home.
fn grantable(paths: &[PathBuf]) -> Vec<PathBuf> {
    let real = paths.iter().filter(|path| path.is_absolute()).filter_map(|path| path.canonicalize().ok());
    real.filter(|path| !exposes_home(path)).collect()
}

/// Returns what to do if the output of a command that failed in the sandbox shows that the sandbox may be the cause.
pub fn sandbox_hint(output: &str, has_denied_write: bool) -> Option<&'static str> {
    if output.contains("sandbox_apply: Operation not permitted") {
        Some(NESTED_SANDBOX_HINT)
    } else if has_denied_write || mentions_permission_error(output) {
        Some(DENIED_WRITE_HINT)
    } else {
        None
    }
}

/// Returns whether `output` contains an error that a write denied by the sandbox could have caused.
fn mentions_permission_error(output: &str) -> bool {
    // Landlock fails a write with EACCES, and Seatbelt with EPERM.
    let wordings: &[&str] = if IS_MACOS {
        &["Operation not permitted", "operation not permitted", "EPERM"]
    } else {
        &["Permission denied", "permission denied", "EACCES", "AccessDenied"]
    };
    wordings.iter().any(|words| output.contains(words))
}

impl Lease<'_> {
    /// Gives a command this tree's temporary folder, and confines it if the sandbox is available.
    ///
    /// `state_paths` are where the program keeps its own state. They are writable too.
    pub fn confine(&self, cmd: Cmd, access: Access, state_paths: &[PathBuf]) -> Result<Cmd> {
        let project = self.project;
        let temporary = self.temp_dir();
        // Every program in a tree passes through here, so none can bypass `sandbox.mode = "required"`.
        crate::preflight::sandbox(project)?;
        if let Ok(meta) = temporary.symlink_metadata() {
            // The name is predictable, and a symlink there would make its target writable for the agent.
            if !meta.is_dir() || meta.uid() != rustix::process::geteuid().as_raw() {
                let message = format!("{} is not a folder that you own", temporary.display());
                return Err(planproof_project::Error::environment(Code::Io, message)
                    .hint("remove it, or set TMPDIR to another folder"));
            }
        } else {
            // Let other users traverse it: a test may start a database server under a different user.
            std::fs::DirBuilder::new()
                .mode(0o711)
                .create(&temporary)
                .map_err(|error| io::Error::new(error.kind(), format!("{}: {error}", temporary.display())))?;
        }
        let cmd = cmd.env("TMPDIR", &temporary);
        let is_confined = is_sandboxed(project);
        if access == Access::WriteTree || !is_confined {
            self.tree.mark_maybe_dirty();
        }
        if !is_confined {
            return Ok(cmd);
        }
        let confinement = self.confinement(access, state_paths)?;
        // Nx keeps its sockets in `/tmp`, which is closed if the checkout is there. It needs a folder of its own.
        let cmd = cmd.env("NX_SOCKET_DIR", temporary.join("nx"));
        // zsh writes here-documents to `/tmp`, whatever `TMPDIR` says.
        let cmd = cmd.env("TMPPREFIX", temporary.join("zsh"));
        // Even headless Chromium creates a profile beside the user's own.
        let cmd = cmd.env("CHROME_CONFIG_HOME", &temporary);
        // Java ignores TMPDIR.
        let java = format!(
            "{} -Djava.io.tmpdir={}",
            std::env::var("JAVA_TOOL_OPTIONS").unwrap_or_default(),
            temporary.display()
        );
        let cmd =
            if temporary.to_string_lossy().contains(' ') { cmd } else { cmd.env("JAVA_TOOL_OPTIONS", java.trim()) };
        Ok(cmd.confined(&confinement))
    }

    fn confinement(&self, access: Access, state_paths: &[PathBuf]) -> Result<Confinement> {
        let mut own = vec![self.temp_dir()];
        if access == Access::WriteTree {
            own.push(self.tree.root.clone());
        }
        Ok(Confinement { own, ..confinement(self.project, access, state_paths)? })
    }

    /// Returns a path that the output reports a permission error for, and that only the sandbox keeps from being written.
    pub(super) fn denied_write(&self, output: &str) -> Option<String> {
        let mut lines = output.lines().filter(|line| mentions_permission_error(line)).take(100).peekable();
        lines.peek()?;
        let confinement = self.confinement(Access::WriteTree, &[]).ok()?;
        let is_denied = |path: &&str| {
            let Some(existing) = self.root().join(path).ancestors().find_map(|folder| folder.canonicalize().ok())
            else {
                return false;
            };
            // A message often starts with the program that failed, such as `/bin/sh`.
            let is_program = existing.is_file() && rustix::fs::access(&existing, rustix::fs::Access::EXEC_OK).is_ok();
            existing.parent().is_some()
                && !is_program
                && !confinement.allows(&existing)
                && rustix::fs::access(&existing, rustix::fs::Access::WRITE_OK).is_ok()
        };
        let words = lines.flat_map(|line| line.rsplit(|c: char| c.is_whitespace() || "'\"‘’`:,()".contains(c)));
        words.filter(|word| word.starts_with('/') || word.starts_with("../")).find(is_denied).map(str::to_owned)
    }

    /// Returns the tree's temporary folder. It is not beside the tree, because paths of Unix sockets must be short.
    pub fn temp_dir(&self) -> PathBuf {
        // On macOS, the user's own temporary folder takes half of the 103 bytes that such a path may have.
        let parent = if IS_MACOS { PathBuf::from("/private/tmp") } else { std::env::temp_dir() };
        parent.join(format!("planproof-{}", &digest([self.tree.root.as_os_str().as_encoded_bytes()])[..8]))
    }

    pub(super) fn remove_temp_dir(&self) -> io::Result<()> {
        remove(&self.temp_dir())
    }
}

/// Returns whether `folder` is or contains the user's home, or the settings, programs or keys in it.
///
/// A cache variable or a symlink can point to such a folder, but only `sandbox.writable` may make it writable.
fn exposes_home(folder: &Path) -> bool {
    let homes = std::env::home_dir().into_iter().filter_map(|home| home.canonicalize().ok());
    let mut protected =
        homes.flat_map(|home| [".config", ".local/bin", ".local/share", ".ssh"].map(|inside| home.join(inside)));
    protected.any(|path| path.starts_with(folder))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_nested_sandbox_gets_its_own_hint() {
        let nested = "error: 'a': Invalid manifest\nsandbox-exec: sandbox_apply: Operation not permitted";
        assert_eq!(sandbox_hint(nested, true), Some(NESTED_SANDBOX_HINT));
        assert_eq!([true, false].map(|is_denied| sandbox_hint("1 failed", is_denied)), [Some(DENIED_WRITE_HINT), None]);
    }
}
