//! Paths as plans and git write them: relative, with forward slashes.

mod bytes;

pub use self::bytes::{from_bytes, on_disk, to_bytes};
use globset::{GlobBuilder, GlobMatcher};
use serde::{Deserialize, Serialize};

/// The project's folder in its repository, such as `packages/api`. Empty if the project is at the root.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct ProjectDir(String);

impl ProjectDir {
    pub fn new(folder: &str) -> Self {
        Self(folder.trim_matches('/').to_owned())
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// Converts a project path to a repository path. Returns `None` if it is outside the repository or in `.git`.
    pub fn to_repo(&self, path: &str) -> Option<String> {
        join(&self.0, path)
    }

    /// Converts a repository path to a project path, which starts with `..` if it is outside the project.
    pub fn from_repo(&self, path: &str) -> String {
        let folders: Vec<_> = self.0.split('/').filter(|part| !part.is_empty()).collect();
        let parts: Vec<_> = path.split('/').collect();
        let shared = folders.iter().zip(&parts).take_while(|(a, b)| a == b).count();
        "../".repeat(folders.len() - shared) + &parts[shared..].join("/")
    }

    /// Returns the canonical form of a project path, or `None` if it is outside the repository or in `.git`.
    pub fn normalise(&self, path: &str) -> Option<String> {
        self.to_repo(path).map(|path| self.from_repo(&path))
    }
}

/// Resolves `path` against `folder`. Returns `None` if it is absolute, goes above the root, or enters `.git`.
pub fn join(folder: &str, path: &str) -> Option<String> {
    let has_drive = path.as_bytes().get(1..3) == Some(b":/");
    if path.starts_with('/') || path.starts_with("~/") || has_drive {
        return None;
    }
    let mut parts = Vec::new();
    for part in folder.split('/').chain(path.split('/')) {
        match part {
            "" | "." => {}
            ".." => drop(parts.pop()?),
            _ if part.eq_ignore_ascii_case(".git") => return None,
            _ => parts.push(part),
        }
    }
    Some(parts.join("/"))
}

pub fn file_name(path: &str) -> &str {
    last_slash(path).map_or(path, |at| &path[at + 1..])
}

/// Returns the path's parent folder, which is empty at the root.
pub fn folder(path: &str) -> &str {
    last_slash(path).map_or("", |at| &path[..at])
}

/// For so few bytes, a plain loop is several times faster than `rfind`.
fn last_slash(path: &str) -> Option<usize> {
    path.bytes().rposition(|byte| byte == b'/')
}

/// An entry of a slice's file list: a file, a folder or a glob.
#[derive(Debug)]
pub struct Pattern {
    text: String,
    glob: Option<GlobMatcher>,
}

impl Pattern {
    pub fn new(text: &str) -> Self {
        // Brackets alone do not make a glob: `pages/[id].tsx` is a file's name.
        let glob = if text.contains(['*', '?', '{']) {
            let escaped = text.replace('[', "\\[").replace(']', "\\]");
            GlobBuilder::new(&escaped).literal_separator(true).backslash_escape(true).build().ok()
        } else {
            None
        };
        Self { text: text.trim_end_matches('/').to_owned(), glob: glob.map(|glob| glob.compile_matcher()) }
    }

    /// Returns whether the pattern is exactly this path.
    pub fn names(&self, path: &str) -> bool {
        self.text == path
    }

    /// Returns whether the pattern is this path, a folder that contains it, or a glob that matches it.
    ///
    /// A path outside the project matches only a pattern that starts with `..`.
    pub fn matches(&self, path: &str) -> bool {
        if path.starts_with("../") && !self.text.starts_with("..") {
            return false;
        }
        self.names(path)
            || self.text.is_empty()
            || path.strip_prefix(&self.text).is_some_and(|rest| rest.starts_with('/'))
            || self.glob.as_ref().is_some_and(|glob| glob.is_match(path))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn paths_convert_between_project_and_repository() {
        let project = ProjectDir::new("packages/api");
        assert_eq!(project.to_repo("./src/../a.js").unwrap(), "packages/api/a.js");
        assert_eq!(project.from_repo("packages/api/a.js"), "a.js");
        assert_eq!(project.from_repo("packages/web/a.js"), "../web/a.js");
        assert_eq!(project.normalise("../api/a.js").unwrap(), "a.js");
        for outside in ["../../../a", "/etc/passwd", "~/a", "C:/a", "../../.git/config", ".GIT/x"] {
            assert_eq!(project.to_repo(outside), None, "{outside}");
        }
    }

    #[test]
    fn a_pattern_is_a_file_a_folder_or_a_glob() {
        let matches = |pattern, path| Pattern::new(pattern).matches(path);
        assert!(matches("src", "src/a/b.rs") && matches("src/", "src/b.rs") && !matches("src", "srcs/b.rs"));
        assert!(matches("src/*.rs", "src/b.rs") && !matches("src/*.rs", "src/a/b.rs"));
        assert!(matches("src/**/*.{rs,md}", "src/a/b.md"));
        assert!(matches("app/[id]/*.tsx", "app/[id]/page.tsx") && !matches("[id].tsx", "i.tsx"));
        assert!(!matches("**", "../sibling/a.js") && matches("../sibling", "../sibling/a.js"));
    }
}
