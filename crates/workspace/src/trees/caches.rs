//! Finds the package caches, which programs in a work tree may write.

use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::PathBuf;

use planproof_exec::find_program;

/// Package caches, relative to the user's home. A missing cache is created if the program beside it is installed.
const CACHES: [(&str, &str); 25] = [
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
    // Those of macOS are never created here.
    ("Library/Caches", ""),
    ("Library/pnpm", ""),
    ("Library/org.swift.swiftpm", ""),
    ("Library/Developer/Xcode/DerivedData", ""),
    ("Library/Application Support/pypoetry", ""),
    ("Library/Application Support/virtualenv", ""),
    (".composer", ""),
];
/// Environment variables that relocate a package cache, separated by spaces.
const CACHE_VARIABLES: &str = "XDG_CACHE_HOME CARGO_HOME RUSTUP_HOME npm_config_cache PNPM_HOME YARN_CACHE_FOLDER COREPACK_HOME \
                               BUN_INSTALL_CACHE_DIR PIP_CACHE_DIR UV_CACHE_DIR POETRY_CACHE_DIR GOMODCACHE GOCACHE GRADLE_USER_HOME";

/// Returns the package cache folders. Missing ones are created here, because a sandboxed tool could not create them.
pub(super) fn caches() -> Vec<PathBuf> {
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
