//! Classifying files by their paths.

use crate::paths::{file_name, folder};

pub const CONFIG_FILE: &str = "planproof.toml";
pub const PROMPTS_FOLDER: &str = ".planproof/prompts";

/// Dependency manifests, each with the lock files that are generated from it.
const MANIFESTS: &[(&str, &[&str])] = &[
    ("Cargo.toml", &["Cargo.lock"]),
    (
        "package.json",
        &["package-lock.json", "npm-shrinkwrap.json", "pnpm-lock.yaml", "yarn.lock", "bun.lock", "bun.lockb"],
    ),
    ("pnpm-workspace.yaml", &["pnpm-lock.yaml"]),
    ("deno.json", &["deno.lock"]),
    ("pyproject.toml", &["uv.lock", "poetry.lock", "pdm.lock", "pylock.toml"]),
    ("Pipfile", &["Pipfile.lock"]),
    ("requirements.in", &["requirements.txt"]),
    ("go.mod", &["go.sum", "go.work.sum"]),
    ("build.gradle", &["gradle.lockfile"]),
    ("build.gradle.kts", &["gradle.lockfile"]),
    ("Gemfile", &["Gemfile.lock"]),
    ("composer.json", &["composer.lock"]),
    ("mix.exs", &["mix.lock"]),
    ("pubspec.yaml", &["pubspec.lock"]),
    ("Package.swift", &["Package.resolved"]),
    ("flake.nix", &["flake.lock"]),
];

/// Returns globs for the names of the files that declare a project's dependencies.
pub fn dependency_files() -> impl Iterator<Item = &'static str> {
    let paired = MANIFESTS.iter().flat_map(|(manifest, locks)| std::iter::once(manifest).chain(*locks));
    paired.copied().chain(["requirements*.txt", "setup.py", "setup.cfg", "pom.xml", "*.csproj", "*.gemspec"])
}

pub fn is_lock_file(path: &str) -> bool {
    MANIFESTS.iter().any(|(_, locks)| locks.contains(&file_name(path)))
}

/// Returns whether `lock` is generated from `manifest`. It is in the same folder, or above it in a workspace.
pub fn is_lock_of(lock: &str, manifest: &str) -> bool {
    let is_pair =
        MANIFESTS.iter().any(|(name, locks)| *name == file_name(manifest) && locks.contains(&file_name(lock)));
    let lock_folder = folder(lock);
    is_pair
        && (lock_folder.split('/').all(|part| part.is_empty() || part == "..")
            || manifest.starts_with(&format!("{lock_folder}/")))
}

/// Returns whether a file of the project is a test or test data, going by common folder and file names.
pub fn is_test(path: &str) -> bool {
    const FOLDERS: [&str; 6] = ["test", "tests", "__tests__", "spec", "testdata", "__snapshots__"];
    const ENDINGS: [&str; 4] = ["_test", "_tests", "_spec", "Test"];
    let name = file_name(path);
    let stem = name.split('.').next().unwrap_or(name);
    !path.starts_with("../")
        && (folder(path).split('/').any(|part| FOLDERS.contains(&part))
            || name.contains(".test.")
            || name.contains(".spec.")
            || stem.starts_with("test_")
            || matches!(stem, "test" | "tests")
            || ENDINGS.iter().any(|ending| stem.ends_with(ending)))
}

pub fn is_document(path: &str) -> bool {
    ["md", "mdx", "rst", "txt", "adoc"].contains(&extension(path))
}

pub fn extension(path: &str) -> &str {
    file_name(path).rsplit_once('.').map_or("", |(_, extension)| extension)
}

/// Returns whether the file is planproof's configuration or a prompt. Only a slice that names it may change it.
pub fn is_rule_file(path: &str) -> bool {
    file_name(path) == CONFIG_FILE || format!("/{path}").contains(&format!("/{PROMPTS_FOLDER}/"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_lock_file_is_beside_or_above_its_manifest() {
        assert!(is_lock_of("Cargo.lock", "crates/a/Cargo.toml"));
        assert!(is_lock_of("web/yarn.lock", "web/package.json"));
        assert!(is_lock_of("../../pnpm-lock.yaml", "package.json"));
        assert!(!is_lock_of("web/yarn.lock", "api/package.json"));
        assert!(!is_lock_of("Cargo.lock", "package.json"));
    }

    #[test]
    fn tests_are_known_by_folder_or_name() {
        for path in ["tests/a.rs", "a/b.test.ts", "test_a.py", "a_test.go", "src/ATest.java", "src/a/tests.rs"] {
            assert!(is_test(path), "{path}");
        }
        for path in ["src/latest.rs", "contest.py", "testing.md", "../other/tests/a.rs"] {
            assert!(!is_test(path), "{path}");
        }
    }
}
