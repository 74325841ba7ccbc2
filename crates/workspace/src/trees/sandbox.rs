//! Decides which paths a program in a work tree may write, and applies the sandbox.

use std::io;
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};

use planproof_exec::{Cmd, can_confine, find_program, writable_paths_except};
use planproof_git::remove;
use planproof_project::config::SandboxMode;
use planproof_project::{Code, Project, Result, digest, home};

use super::Lease;

/// Always writable: devices, shared memory, and the files that a browser needs to set up its own sandbox.
const SYSTEM_PATHS: [&str; 3] = ["/dev", "/run/shm", "/proc"];

/// Package caches, relative to the user's home. A missing cache is created if the program beside it is installed.
const CACHES: [(&str, &str); 18] = [
    (".local/share/NuGet", "dotnet"),
    (".swiftpm", "swift"),
    (".local/share/composer", "composer"),
    (".nuget", "dotnet"),
    (".dotnet", "dotnet"),
    (".cache", "sh"),
    (".cargo", "cargo"),
    (".rustup", ""),
    (".npm", "npm"),
    (".local/share/pnpm", "pnpm"),
    (".local/state/pnpm", "pnpm"),
    (".yarn", "yarn"),
    (".bun/install", "bun"),
    (".local/share/uv", "uv"),
    (".local/share/virtualenv", "poetry"),
    ("go/pkg", "go"),
    (".m2", "java"),
    (".gradle", "java"),
];
/// Environment variables that relocate a package cache, separated by spaces.
const CACHE_VARIABLES: &str = "XDG_CACHE_HOME CARGO_HOME RUSTUP_HOME npm_config_cache PNPM_HOME YARN_CACHE_FOLDER COREPACK_HOME \
                               BUN_INSTALL_CACHE_DIR PIP_CACHE_DIR UV_CACHE_DIR POETRY_CACHE_DIR GOMODCACHE GOCACHE GRADLE_USER_HOME";

pub const DENIED_WRITE_HINT: &str = "planproof's sandbox refuses writes outside the tree, /tmp and the package caches: \
                                list any other folder under sandbox.writable in planproof.toml";

/// Whether a program may write the work tree and the package caches.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    ReadTree,
    WriteTree,
}

/// Returns whether the mode is "auto" but the system has no sandbox, so that programs would run unconfined.
pub fn lacks_sandbox(project: &Project) -> bool {
    project.config.sandbox.mode == SandboxMode::Auto && !can_confine()
}

/// Returns whether the sandbox is both enabled and available.
pub fn is_sandboxed(project: &Project) -> bool {
    project.config.sandbox.mode != SandboxMode::Off && can_confine()
}

/// Returns whether `output` contains an error that a write denied by the sandbox could have caused.
pub fn mentions_permission_error(output: &str) -> bool {
    ["Permission denied", "permission denied", "EACCES", "AccessDenied"].iter().any(|words| output.contains(words))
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
        let writable = self.writable_paths(access, state_paths)?;
        // Nx keeps its sockets in `/tmp`, which is closed if the checkout is there. It needs a folder of its own.
        let cmd = cmd.env("NX_SOCKET_DIR", temporary.join("nx"));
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
        Ok(cmd.confined(&writable))
    }

    fn writable_paths(&self, access: Access, state_paths: &[PathBuf]) -> Result<Vec<PathBuf>> {
        let repo = &self.project.repo;
        let mut protected = vec![repo.top.clone(), repo.common_dir.clone(), home::root()?];
        protected.extend(home::visible_trees_root());
        let mut requested = state_paths.to_vec();
        if access == Access::WriteTree {
            requested.extend(caches());
            // Many tools write to `/tmp` by name. It stays closed if it holds the checkout, whose neighbours are the user's.
            let temporary = Path::new("/tmp").canonicalize().into_iter();
            requested.extend(temporary.filter(|folder| !protected.iter().any(|path| path.starts_with(folder))));
        }
        let allowed = requested.iter().filter(|path| path.is_absolute()).filter_map(|path| path.canonicalize().ok());
        let system = SYSTEM_PATHS.iter().filter_map(|path| Path::new(path).canonicalize().ok());
        let shared = allowed.filter(|path| !exposes_home(path)).chain(self.project.writable()).chain(system);
        let protected: Vec<_> = protected.iter().map(PathBuf::as_path).collect();
        let mut writable: Vec<_> = shared.flat_map(|path| writable_paths_except(&path, &protected)).collect();
        writable.push(self.temp_dir());
        if access == Access::WriteTree {
            writable.push(self.tree.root.clone());
        }
        Ok(writable)
    }

    /// Returns a path that the output reports a permission error for, and that only the sandbox keeps from being written.
    pub(super) fn denied_write(&self, output: &str) -> Option<String> {
        let mut lines = output.lines().filter(|line| mentions_permission_error(line)).take(100).peekable();
        lines.peek()?;
        let writable = self.writable_paths(Access::WriteTree, &[]).ok()?;
        let is_denied = |path: &&str| {
            let Some(existing) = self.root().join(path).ancestors().find_map(|folder| folder.canonicalize().ok())
            else {
                return false;
            };
            // A message often starts with the program that failed, such as `/bin/sh`.
            let is_program = existing.is_file() && rustix::fs::access(&existing, rustix::fs::Access::EXEC_OK).is_ok();
            existing.parent().is_some()
                && !is_program
                && !writable.iter().any(|folder| existing.starts_with(folder))
                && rustix::fs::access(&existing, rustix::fs::Access::WRITE_OK).is_ok()
        };
        let words = lines.flat_map(|line| line.rsplit(|c: char| c.is_whitespace() || "'\"‘’`:,()".contains(c)));
        words.filter(|word| word.starts_with('/') || word.starts_with("../")).find(is_denied).map(str::to_owned)
    }

    /// Returns the tree's temporary folder. It is not beside the tree, because paths of Unix sockets must be short.
    pub fn temp_dir(&self) -> PathBuf {
        std::env::temp_dir()
            .join(format!("planproof-{}", &digest([self.tree.root.as_os_str().as_encoded_bytes()])[..8]))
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

/// Returns the package cache folders. Missing ones are created here, because a sandboxed tool could not create them.
fn caches() -> Vec<PathBuf> {
    static FOUND: std::sync::OnceLock<Vec<PathBuf>> = std::sync::OnceLock::new();
    let find = || {
        let home = std::env::home_dir().unwrap_or_default();
        let usual = CACHES.iter().map(|(path, program)| (home.join(path), *program));
        let moved = CACHE_VARIABLES.split(' ').filter_map(std::env::var_os).map(|path| (PathBuf::from(path), "sh"));
        // Only `pkg` is a cache. The rest of GOPATH holds the user's own source and programs.
        let go = std::env::var_os("GOPATH").and_then(|list| std::env::split_paths(&list).next());
        let moved = moved.chain(go.map(|first| (first.join("pkg"), "go")));
        let exists_or_create = |(path, program): &(PathBuf, &str)| {
            path.is_absolute()
                && (path.exists() || find_program(program, &home).is_some() && std::fs::create_dir_all(path).is_ok())
        };
        let mut found: Vec<_> = usual.chain(moved).filter(exists_or_create).map(|(path, _)| path).collect();
        if find_program("pnpm", &home).is_some() {
            found.extend(pnpm_lock_folders());
        }
        found
    };
    FOUND.get_or_init(find).clone()
}

/// Returns the folders in which pnpm 12 locks its store, after creating them. They do not follow `TMPDIR`.
fn pnpm_lock_folders() -> Vec<PathBuf> {
    let user = rustix::process::geteuid().as_raw();
    let parents = std::env::var_os("XDG_RUNTIME_DIR").map(PathBuf::from).into_iter().chain([PathBuf::from("/tmp")]);
    let folders = parents
        .flat_map(|parent| ["store-operation", "dir"].map(|kind| parent.join(format!("pnpm-{kind}-locks-{user}"))));
    let is_ours = |folder: &PathBuf| {
        let _ = std::fs::DirBuilder::new().mode(0o700).create(folder);
        folder.symlink_metadata().is_ok_and(|meta| meta.is_dir() && meta.uid() == user)
    };
    folders.filter(is_ours).collect()
}
