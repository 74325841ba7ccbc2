//! Recognises the files that define scripts, or that name paths for a tool.

use planproof_model::paths::file_name;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Runner {
    Node,
    Make,
    Just,
}

impl Runner {
    /// Returns the runner whose scripts the file at `path` defines.
    pub fn of(path: &str) -> Option<Self> {
        match file_name(path) {
            "package.json" => Some(Self::Node),
            "Makefile" | "makefile" | "GNUmakefile" => Some(Self::Make),
            "justfile" | "Justfile" | ".justfile" => Some(Self::Just),
            name => match name.rsplit_once('.') {
                Some((_, "mk")) => Some(Self::Make),
                Some((_, "just")) => Some(Self::Just),
                _ => None,
            },
        }
    }
}

pub fn defines_scripts(path: &str) -> bool {
    Runner::of(path).is_some()
}

/// Returns whether the file is a TOML manifest or a GitHub workflow.
pub fn names_paths(path: &str) -> bool {
    matches!(file_name(path), "Cargo.toml" | "pyproject.toml") || path.starts_with(".github/workflows/")
}

/// Returns whether the file is a manifest, script file or workflow whose text a detector needs.
pub fn is_manifest(path: &str) -> bool {
    defines_scripts(path) || names_paths(path)
}
