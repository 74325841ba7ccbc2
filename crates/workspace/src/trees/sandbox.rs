//! What a program in a tree may write.

use std::io;
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};

use planproof_exec::{Cmd, can_confine, find_program, writable_paths_except};
use planproof_git::remove;
use planproof_project::config::SandboxMode;
use planproof_project::{Code, Project, Result, digest, home};

use super::Lease;

/// Devices, shared memory, and the files by which a browser sets up its own sandbox.
const SYSTEM: [&str; 3] = ["/dev", "/run/shm", "/proc"];

/// Each package cache under the home folder, with the program whose presence has it made in advance.
const CACHES: [(&str, &str); 13] = [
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
/// Variables that move one of those.
const CACHE_VARIABLES: &str = "XDG_CACHE_HOME CARGO_HOME RUSTUP_HOME npm_config_cache PNPM_HOME YARN_CACHE_FOLDER COREPACK_HOME \
                               BUN_INSTALL_CACHE_DIR PIP_CACHE_DIR UV_CACHE_DIR POETRY_CACHE_DIR GOMODCACHE GOCACHE GRADLE_USER_HOME";

pub const REFUSAL_HINT: &str = "planproof's sandbox refuses writes outside the tree, $TMPDIR and the package caches: \
                                name any other folder under sandbox.writable in planproof.toml";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    ReadTree,
    WriteTree,
}

/// Whether programs would run unconfined though the user has not turned the sandbox off.
pub fn lacks_sandbox(project: &Project) -> bool {
    project.config.sandbox.mode == SandboxMode::Auto && !can_confine()
}

pub fn is_sandboxed(project: &Project) -> bool {
    project.config.sandbox.mode != SandboxMode::Off && can_confine()
}

/// Whether the output may tell of a write that the sandbox refused.
pub fn tells_of_refusal(output: &str) -> bool {
    ["Permission denied", "permission denied", "EACCES", "AccessDenied"].iter().any(|words| output.contains(words))
}

impl Lease<'_> {
    /// Gives a command this tree's own temporary folder, and the sandbox if there is one. `own` is its own state.
    pub fn confine(&self, cmd: Cmd, access: Access, own: &[PathBuf]) -> Result<Cmd> {
        let (project, temporary) = (self.project, self.temporary());
        // Every program in a tree starts here, so no command gets around `required`.
        crate::preflight::sandbox(project)?;
        if let Ok(meta) = temporary.symlink_metadata() {
            // Its name can be foreseen, and a link there would open its target to the agent.
            if !meta.is_dir() || meta.uid() != rustix::process::geteuid().as_raw() {
                let message = format!("{} is not a folder of yours", temporary.display());
                return Err(planproof_project::Error::environment(Code::Io, message)
                    .hint("remove it, or set TMPDIR to another folder"));
            }
        } else {
            // Others may pass through, as a database server that a test starts under its own user must.
            std::fs::DirBuilder::new()
                .mode(0o711)
                .create(&temporary)
                .map_err(|error| io::Error::new(error.kind(), format!("{}: {error}", temporary.display())))?;
        }
        let cmd = cmd.env("TMPDIR", &temporary);
        let is_confined = is_sandboxed(project);
        if access == Access::WriteTree || !is_confined {
            self.tree.distrust();
        }
        if !is_confined {
            return Ok(cmd);
        }
        let caches = if access == Access::WriteTree { caches() } else { Vec::new() };
        let by_variables = own.iter().cloned().chain(caches).filter(|path| path.is_absolute());
        let by_variables = by_variables.filter_map(|path| path.canonicalize().ok()).filter(|path| !opens_home(path));
        let system = SYSTEM.iter().filter_map(|path| Path::new(path).canonicalize().ok());
        let shared = by_variables.chain(project.writable()).chain(system);
        let protected = [project.repo.top.as_path(), &project.repo.common_dir, &home::root()?].map(Path::to_owned);
        let mut writable: Vec<_> =
            shared.flat_map(|path| writable_paths_except(&path, &protected.each_ref().map(PathBuf::as_path))).collect();
        writable.extend((access == Access::WriteTree).then(|| self.tree.root.clone()));
        // Even without a window, Chromium makes a profile beside the user's own.
        let cmd = cmd.env("CHROME_CONFIG_HOME", &temporary);
        // Java takes no notice of TMPDIR.
        let java = format!(
            "{} -Djava.io.tmpdir={}",
            std::env::var("JAVA_TOOL_OPTIONS").unwrap_or_default(),
            temporary.display()
        );
        let cmd =
            if temporary.to_string_lossy().contains(' ') { cmd } else { cmd.env("JAVA_TOOL_OPTIONS", java.trim()) };
        writable.push(temporary);
        Ok(cmd.confined(&writable))
    }

    /// Not beside the tree, since the path of a socket in it must be short.
    fn temporary(&self) -> PathBuf {
        std::env::temp_dir()
            .join(format!("planproof-{}", &digest([self.tree.root.as_os_str().as_encoded_bytes()])[..8]))
    }

    pub(super) fn remove_temporary(&self) -> io::Result<()> {
        remove(&self.temporary())
    }
}

/// Whether a folder is the user's home, holds it, or holds the settings and programs in it. A variable or a link may lead
/// there, and only `sandbox.writable` may open it.
fn opens_home(folder: &Path) -> bool {
    let homes = std::env::home_dir().into_iter().filter_map(|home| home.canonicalize().ok());
    let mut closed =
        homes.flat_map(|home| [".config", ".local/bin", ".local/share", ".ssh"].map(|inside| home.join(inside)));
    closed.any(|path| path.starts_with(folder))
}

/// A cache that does not exist yet is made, since the sandbox would not let its tool do that.
fn caches() -> Vec<PathBuf> {
    static FOUND: std::sync::OnceLock<Vec<PathBuf>> = std::sync::OnceLock::new();
    let find = || {
        let home = std::env::home_dir().unwrap_or_default();
        let usual = CACHES.iter().map(|(path, program)| (home.join(path), *program));
        let moved = CACHE_VARIABLES.split(' ').filter_map(std::env::var_os).map(|path| (PathBuf::from(path), "sh"));
        // The rest of Go's workspace holds the user's own source and programs.
        let go = std::env::var_os("GOPATH").and_then(|list| std::env::split_paths(&list).next());
        let moved = moved.chain(go.map(|first| (first.join("pkg"), "go")));
        let is_there = |(path, program): &(PathBuf, &str)| {
            path.is_absolute()
                && (path.exists() || find_program(program, &home).is_some() && std::fs::create_dir_all(path).is_ok())
        };
        usual.chain(moved).filter(is_there).map(|(path, _)| path).collect()
    };
    FOUND.get_or_init(find).clone()
}
