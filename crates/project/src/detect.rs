//! Detects a project's set-up commands and checks from its files.

mod node;
mod python;
#[cfg(test)]
mod tests;
mod toolchains;

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::LazyLock;

use globset::{Glob, GlobBuilder, GlobSet};
use planproof_model::files;
use planproof_model::paths::{self, ProjectDir, file_name};

use crate::shell_quote;

/// A project's set-up commands and checks, as shell command lines.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Detected {
    pub setup: Vec<String>,
    pub checks: Vec<String>,
}

/// What a check verifies. Of the tools that could supply one kind, a wrapper such as Make is the last choice.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Kind {
    Build,
    Test,
    Types,
    Lint,
}

/// The commands that the detectors have found so far.
#[derive(Default)]
struct Found {
    setup: Vec<String>,
    checks: Vec<(Kind, String)>,
}

impl Found {
    fn add(&mut self, kind: Kind, check: impl Into<String>) {
        self.checks.push((kind, check.into()));
    }

    fn has(&self, kind: Kind) -> bool {
        self.checks.iter().any(|(found, _)| *found == kind)
    }
}

/// Returns the text of a file, given its path relative to the project's root.
type Reader<'a> = Box<dyn Fn(&str) -> Option<String> + 'a>;

/// The files that detection looks at. Only tracked files count, because a fresh work tree has no others.
pub struct Survey<'a> {
    reader: Reader<'a>,
    project: ProjectDir,
    /// Paths relative to the project's root.
    files: BTreeSet<String>,
}

/// The names of files that mark a folder as a project's root.
pub const MANIFESTS: [&str; 15] = [
    "Cargo.toml",
    "package.json",
    "pyproject.toml",
    "setup.py",
    "Pipfile",
    "go.mod",
    "go.work",
    "pom.xml",
    "build.gradle",
    "build.gradle.kts",
    "Gemfile",
    "composer.json",
    "Package.swift",
    "CMakeLists.txt",
    "Makefile",
];

pub fn has_manifest(folder: &Path) -> bool {
    MANIFESTS.iter().any(|name| folder.join(name).exists())
}

/// Returns whether `path` is a manifest or lock file. Set-up must run again when such a file changes.
pub fn is_dependency_file(path: &str) -> bool {
    static NAMES: LazyLock<GlobSet> = LazyLock::new(|| {
        GlobSet::new(files::dependency_files().filter_map(|name| Glob::new(name).ok())).unwrap_or_default()
    });
    NAMES.is_match(file_name(path)) || python::REQUIREMENTS.iter().any(|name| Path::new(path).ends_with(name))
}

/// Returns whether a change to `path` can alter the dependencies or the detected set-up commands.
pub fn affects_setup(path: &str) -> bool {
    const SETTINGS: [&str; 11] = [
        ".yarnrc.yml",
        "pytest.ini",
        "manage.py",
        "uv.toml",
        "hatch.toml",
        "tox.ini",
        "tox.toml",
        "mypy.ini",
        ".mypy.ini",
        "ruff.toml",
        ".ruff.toml",
    ];
    is_dependency_file(path) || python::is_test(path) || SETTINGS.contains(&file_name(path))
}

/// Detects the commands of every toolchain that the project uses.
pub fn detect(survey: &Survey<'_>) -> Detected {
    let mut found = Found::default();
    for detector in [
        toolchains::cargo,
        node::detect,
        python::detect,
        toolchains::go,
        toolchains::maven,
        toolchains::gradle,
        toolchains::dotnet,
        toolchains::rspec,
        toolchains::phpunit,
        toolchains::swift,
    ] {
        detector(survey, &mut found);
    }
    // These usually wrap the tools above, or are driven by them, so using both would run the tests twice.
    for fallback in [toolchains::make, toolchains::cmake] {
        if !found.has(Kind::Test) {
            fallback(survey, &mut found);
        }
    }
    Detected { setup: found.setup, checks: found.checks.into_iter().map(|(_, check)| check).collect() }
}

/// Returns a command line that runs `command` in `folder`, which is empty for the project's root.
fn in_folder(folder: &str, command: &str) -> String {
    if folder.is_empty() {
        return command.to_owned();
    }
    // `cd` would take a leading dash for an option.
    let prefix = if folder.starts_with('-') { "./" } else { "" };
    format!("cd {prefix}{} && {command}", shell_quote(folder))
}

/// Returns the strings in a JSON or TOML array. Any other value has none.
fn strings(list: &serde_json::Value) -> impl Iterator<Item = &str> {
    list.as_array().into_iter().flatten().filter_map(serde_json::Value::as_str)
}

fn disk_reader(root: &Path) -> impl Fn(&str) -> Option<String> + use<> {
    let root = root.to_owned();
    move |path| crate::files::read_lossy(&root.join(path), 4 << 20)
}

impl<'a> Survey<'a> {
    /// Creates a survey of `files`, which are relative to `top`, the top of a checkout or work tree.
    pub fn new(top: &Path, project: &ProjectDir, files: impl IntoIterator<Item = String>) -> Self {
        Self {
            reader: Box::new(disk_reader(&top.join(project.as_str()))),
            project: project.clone(),
            files: files.into_iter().map(|path| project.from_repo(&path)).collect(),
        }
    }

    /// Reads files with `read`, and not from the disk.
    ///
    /// `read` gets the path of a tracked file, relative to the project's root, so it may start with `../`.
    #[must_use]
    pub fn with_reader(self, read: impl Fn(&str) -> Option<String> + 'a) -> Self {
        Self { reader: Box::new(read), ..self }
    }

    /// Returns the files in the project's root and below it.
    fn own_files(&self) -> impl Iterator<Item = &str> {
        self.files.iter().map(String::as_str).filter(|path| !path.starts_with("../"))
    }

    /// Returns whether any file's path starts with `prefix`.
    fn has_prefix(&self, prefix: &str) -> bool {
        self.files.range(prefix.to_owned()..).next().is_some_and(|path| path.starts_with(prefix))
    }

    /// Returns the project path of `path`, which is relative to `folder`, or `None` if it leaves the repository.
    fn resolve(&self, folder: &str, path: &str) -> Option<String> {
        self.project.normalise(&format!("./{folder}/{path}"))
    }

    /// Returns the paths of the manifests called `name` of the members of the workspace whose root is at `up`.
    ///
    /// `globs` match the members' folders, relative to that root. A glob that starts with `!` excludes folders.
    fn workspace_manifests(&self, up: &str, name: &str, globs: &[String]) -> Vec<&str> {
        let Some(root) = self.project.to_repo(&format!("./{up}")) else { return Vec::new() };
        let compile = |globs: Vec<&str>| {
            let globs =
                globs.into_iter().filter_map(|glob| paths::join(&globset::escape(&root), &format!("{glob}/{name}")));
            GlobSet::new(globs.filter_map(|glob| GlobBuilder::new(&glob).literal_separator(true).build().ok()))
                .unwrap_or_default()
        };
        let included = compile(globs.iter().map(String::as_str).filter(|glob| !glob.starts_with('!')).collect());
        let excluded = compile(globs.iter().filter_map(|glob| glob.strip_prefix('!')).collect());
        let is_member = |path: &&str| {
            self.project.to_repo(path).is_some_and(|path| included.is_match(&path) && !excluded.is_match(&path))
        };
        let root_manifest = format!("{up}{name}");
        let manifests = self.files.iter().map(String::as_str).filter(|path| file_name(path) == name);
        manifests.filter(|path| *path != root_manifest && !path.contains("node_modules/")).filter(is_member).collect()
    }

    fn has(&self, path: &str) -> bool {
        self.files.contains(path)
    }

    /// Returns a file's text, or an empty string if it is untracked, missing, too large or not a text file.
    fn read(&self, path: &str) -> String {
        if !self.has(path) {
            return String::new();
        }
        (self.reader)(path).unwrap_or_default().trim_start_matches('\u{feff}').to_owned()
    }

    fn json(&self, path: &str) -> serde_json::Value {
        serde_json::from_str(&self.read(path)).unwrap_or_default()
    }

    fn toml(&self, path: &str) -> serde_json::Value {
        toml::from_str(&self.read(path)).unwrap_or_default()
    }

    /// Returns "", "../", "../../" and so on, up to the repository's top.
    fn ancestor_prefixes(&self) -> impl Iterator<Item = String> {
        let depth = self.project.as_str().split('/').filter(|part| !part.is_empty()).count();
        (0..=depth).map(|steps| "../".repeat(steps))
    }

    /// Returns the prefix of the nearest folder that contains the file `name`, such as a workspace's root.
    fn nearest_prefix_with(&self, name: &str) -> Option<String> {
        self.ancestor_prefixes().find(|up| self.has(&format!("{up}{name}")))
    }
}
