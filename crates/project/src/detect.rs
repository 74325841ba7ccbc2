//! Detects a project's set-up commands and checks from its files.

mod node;
mod python;
mod toolchains;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use globset::{Glob, GlobSet};
use planproof_model::files;
use planproof_model::paths::{ProjectDir, file_name};

/// A project's set-up commands and checks, as shell command lines.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Detected {
    pub setup: Vec<String>,
    pub checks: Vec<String>,
}

/// The files that detection looks at. Only tracked files count, because a fresh work tree has no others.
pub struct Survey {
    /// Each file is read from the first of these folders that contains it.
    roots: Vec<PathBuf>,
    /// The number of levels between the repository's top and the project's root.
    depth: usize,
    /// Paths relative to the project's root.
    files: BTreeSet<String>,
}

/// The names of files that mark a folder as a project's root.
pub const MANIFESTS: [&str; 9] = [
    "Cargo.toml",
    "package.json",
    "pyproject.toml",
    "setup.py",
    "go.mod",
    "pom.xml",
    "build.gradle",
    "build.gradle.kts",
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
    is_dependency_file(path) || python::is_test(path) || [".yarnrc.yml", "pytest.ini"].contains(&file_name(path))
}

/// Detects the commands of every toolchain that the project uses.
pub fn detect(survey: &Survey) -> Detected {
    let mut found = Detected::default();
    for detector in
        [toolchains::cargo, node::detect, python::detect, toolchains::go, toolchains::maven, toolchains::gradle]
    {
        detector(survey, &mut found);
    }
    // A Makefile usually wraps the tools above, so using both would run the checks twice.
    if found.checks.is_empty() {
        toolchains::make(survey, &mut found);
    }
    found
}

impl Survey {
    /// Creates a survey of `files`, which are relative to `top`, the top of a checkout or work tree.
    pub fn new(top: &Path, project: &ProjectDir, files: impl IntoIterator<Item = String>) -> Self {
        Self {
            roots: vec![top.join(project.as_str())],
            depth: project.as_str().split('/').filter(|part| !part.is_empty()).count(),
            files: files.into_iter().map(|path| project.from_repo(&path)).collect(),
        }
    }

    /// Reads files from `root` first, and from the original root only if they are missing there.
    pub(crate) fn preferring(mut self, root: &Path) -> Self {
        self.roots.insert(0, root.to_owned());
        self
    }

    fn has(&self, path: &str) -> bool {
        self.files.contains(path)
    }

    /// Returns a file's text, or an empty string if it is untracked, missing, too large or not a text file.
    fn read(&self, path: &str) -> String {
        if !self.has(path) {
            return String::new();
        }
        self.roots.iter().find_map(|root| crate::files::read_lossy(&root.join(path), 4 << 20)).unwrap_or_default()
    }

    fn toml(&self, path: &str) -> serde_json::Value {
        toml::from_str(&self.read(path)).unwrap_or_default()
    }

    /// Returns "", "../", "../../" and so on, up to the repository's top.
    fn ancestor_prefixes(&self) -> impl Iterator<Item = String> {
        (0..=self.depth).map(|steps| "../".repeat(steps))
    }

    /// Returns the prefix of the nearest folder that contains the file `name`, such as a workspace's root.
    fn nearest_prefix_with(&self, name: &str) -> Option<String> {
        self.ancestor_prefixes().find(|up| self.has(&format!("{up}{name}")))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Returns "setup | checks" for a repository with these files.
    fn detected(project: &str, files: &[(&str, &str)]) -> String {
        let top = tempfile::tempdir().unwrap();
        for (path, text) in files {
            let path = top.path().join(path);
            std::fs::create_dir_all(path.parent().unwrap()).unwrap();
            std::fs::write(path, text).unwrap();
        }
        let found =
            detect(&Survey::new(top.path(), &ProjectDir::new(project), files.iter().map(|file| file.0.to_owned())));
        format!("{} | {}", found.setup.join("; "), found.checks.join("; "))
    }

    const PACKAGE: (&str, &str) =
        ("package.json", r#"{"scripts": {"test": "jest", "lint": "eslint ."}, "devDependencies": {"jest": "1"}}"#);

    #[test]
    fn the_lock_file_selects_the_node_package_manager() {
        for (lock, expected) in [
            ("package-lock.json", "npm ci | npm test; npm run lint"),
            ("pnpm-lock.yaml", "pnpm install --frozen-lockfile | pnpm run test; pnpm run lint"),
            ("yarn.lock", "yarn install --frozen-lockfile | yarn run test; yarn run lint"),
            ("bun.lock", "bun install --frozen-lockfile --backend=copyfile | bun run test; bun run lint"),
            ("README.md", "npm install --no-package-lock | npm test; npm run lint"),
        ] {
            assert_eq!(detected("", &[PACKAGE, (lock, "")]), expected);
        }
    }

    #[test]
    fn a_workspace_member_installs_from_the_workspaces_root() {
        let member = r#"{"scripts": {"test": "echo \"Error: no test specified\" && exit 1"}, "devDependencies": {"typescript": "5"}}"#;
        let files =
            [PACKAGE, ("package-lock.json", ""), ("apps/web/package.json", member), ("apps/web/tsconfig.json", "")];
        assert_eq!(detected("apps/web", &files), "cd ../../ && npm ci | tsc --noEmit");
    }

    #[test]
    fn python_projects_get_a_virtual_environment() {
        let project = "[project]\nname = 'a'\n[project.optional-dependencies]\ntests = ['pytest']\ndocs = []\n\
                       [dependency-groups]\ndev = ['mypy>=1', 'ruff']\n[tool.mypy]\nfiles = ['a']\n[tool.ruff]\n";
        let files = |lock| [("pyproject.toml", project), ("tests/test_a.py", "def test_a(): ..."), (lock, "")];
        assert_eq!(
            detected("", &files("uv.lock")),
            "uv sync --frozen --extra tests | uv run --no-sync python -m pytest; uv run --no-sync mypy; uv run --no-sync ruff check"
        );
        assert!(
            detected("", &files("poetry.lock"))
                .starts_with("poetry install --no-interaction --extras tests | poetry run python -m pytest")
        );
        assert_eq!(
            detected("", &files("requirements-dev.txt")),
            "python3 -m venv --clear .venv; .venv/bin/python -m pip install -e '.[tests]' -r requirements-dev.txt 'mypy>=1' ruff pytest \
             | python -m pytest; mypy; ruff check"
        );
    }

    #[test]
    fn plain_unittest_needs_no_set_up() {
        let test = ("tests/test_a.py", "import unittest\nclass A(unittest.TestCase):\n    def test_a(self): ...");
        assert_eq!(detected("", &[test]), " | python3 -m unittest discover -s tests");
        assert_eq!(detected("", &[test, ("tests/__init__.py", "")]), " | python3 -m unittest discover -s tests -t .");
    }

    #[test]
    fn other_toolchains_are_detected_by_their_manifest() {
        assert!(detected("", &[("Cargo.toml", "[workspace]")]).starts_with(" | cargo test --workspace"));
        assert_eq!(detected("", &[("go.mod", "")]), "go mod download | go test ./...; go vet ./...");
        assert_eq!(detected("", &[("pom.xml", "")]), " | mvn -B test");
        assert_eq!(detected("", &[("build.gradle.kts", ""), ("gradlew", "")]), " | ./gradlew --no-daemon check");
    }

    #[test]
    fn make_is_used_only_if_no_other_check_is_detected() {
        let makefile = ("Makefile", "check := 1\nall lint: a\n\ttest: no\ntest:\n");
        assert_eq!(detected("", &[makefile]), " | make test; make lint");
        assert_eq!(detected("", &[makefile, ("pom.xml", "")]), " | mvn -B test");
    }
}
