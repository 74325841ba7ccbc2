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
    ("go.work", &["go.work.sum"]),
    ("build.gradle", &["gradle.lockfile"]),
    ("build.gradle.kts", &["gradle.lockfile"]),
    ("Gemfile", &["Gemfile.lock"]),
    ("*.gemspec", &["Gemfile.lock"]),
    ("*.csproj", &["packages.lock.json"]),
    ("*.fsproj", &["packages.lock.json"]),
    ("*.vbproj", &["packages.lock.json"]),
    ("Directory.Packages.props", &[]),
    ("composer.json", &["composer.lock"]),
    ("mix.exs", &["mix.lock"]),
    ("pubspec.yaml", &["pubspec.lock"]),
    ("Package.swift", &["Package.resolved"]),
    ("vcpkg.json", &[]),
    ("conanfile.txt", &["conan.lock"]),
    ("conanfile.py", &["conan.lock"]),
    ("flake.nix", &["flake.lock"]),
];

/// Returns globs for the names of the files that declare a project's dependencies.
pub fn dependency_files() -> impl Iterator<Item = &'static str> {
    let paired = MANIFESTS.iter().flat_map(|(manifest, locks)| std::iter::once(manifest).chain(*locks));
    paired.copied().chain(["requirements*.txt", "setup.py", "setup.cfg", "pom.xml"])
}

pub fn is_lock_file(path: &str) -> bool {
    MANIFESTS.iter().any(|(_, locks)| locks.contains(&file_name(path)))
}

/// Returns whether `lock` is generated from `manifest`. It is in the same folder, or above it in a workspace.
pub fn is_lock_of(lock: &str, manifest: &str) -> bool {
    let is_named = |name: &str| name == file_name(manifest) || name.strip_prefix("*.") == Some(extension(manifest));
    let is_pair = MANIFESTS.iter().any(|(name, locks)| is_named(name) && locks.contains(&file_name(lock)));
    let lock_folder = folder(lock);
    is_pair
        && (lock_folder.split('/').all(|part| part.is_empty() || part == "..")
            || manifest.starts_with(&format!("{lock_folder}/")))
}

/// Returns whether a file of the project is a test or test data, going by each ecosystem's folder and file names.
pub fn is_test(path: &str) -> bool {
    if path.starts_with("../") {
        return false;
    }
    let mut parent = "";
    for name in folder(path).split('/') {
        // Maven, Gradle and sbt never run a test from a main source set, whatever its package or class is called.
        let is_main_source = parent == "src" && (name == "main" || has_last_word(name, "Main"));
        if is_main_source && ["java", "kt", "scala", "groovy"].contains(&extension(path)) {
            return false;
        }
        if is_test_folder(parent, name, path) {
            return true;
        }
        parent = name;
    }
    has_test_name(path)
}

/// Returns whether the folder `name`, in the folder `parent`, makes the file at `path` a test.
fn is_test_folder(parent: &str, name: &str, path: &str) -> bool {
    const LEVELS: [&str; 5] = ["unit", "integration", "functional", "acceptance", "e2e"];
    match name {
        "test" | "tests" | "Tests" | "testdata" | "__tests__" | "__snapshots__" => true,
        // These also name folders of documents.
        "spec" | "e2e" | "cypress" => {
            !["doc", "docs"].contains(&parent) && (!is_prose(path) || path.contains("/fixtures/"))
        }
        "t" | "xt" => extension(path) == "t",
        "features" => extension(path) == "feature",
        _ => {
            let is_source_set = parent == "src" && (has_last_word(name, "Test") || name == "testFixtures");
            // A .NET project or an Xcode target.
            let is_target = has_last_word(name, "Tests") || name.ends_with("UITests") || name.ends_with(".Test");
            let names_a_level = name
                .split_once(['_', '-'])
                .is_some_and(|(level, rest)| LEVELS.contains(&level) && ["test", "tests"].contains(&rest));
            is_source_set || (is_target && name.starts_with(char::is_uppercase)) || names_a_level
        }
    }
}

fn has_test_name(path: &str) -> bool {
    let name = file_name(path);
    let extension = extension(path);
    let stem = name.split('.').next().unwrap_or(name);
    if stem.is_empty() || is_prose(path) {
        return false;
    }
    // The parts between the stem and the extension, as in `a.test.ts`.
    let has_marker = |markers: &[&str]| name.rsplit('.').skip(1).any(|part| markers.contains(&part) && part != stem);
    let ends_in = |words: &[&str]| words.iter().any(|word| has_last_word(stem, word));
    let follows_language = match extension {
        "bats" | "phpt" => true,
        "py" => stem == "conftest",
        "js" | "jsx" | "mjs" | "cjs" | "ts" | "tsx" | "mts" | "cts" => {
            stem.ends_with("_spec") || has_marker(&["cy", "e2e", "e2e-spec", "e2e-test", "test-d", "spec-d"])
        }
        "rb" | "lua" | "cr" | "sh" => stem.ends_with("_spec"),
        "java" | "kt" => stem.ends_with("Test") || ends_in(&["Tests", "IT"]),
        "scala" | "groovy" => ends_in(&["Test", "Tests", "IT", "Spec", "Suite"]),
        "cs" | "fs" | "vb" | "swift" | "m" | "mm" | "php" => ends_in(&["Test", "Tests"]),
        "c" | "cc" | "cpp" => stem.ends_with("_unittest") || ends_in(&["Test", "Tests"]),
        "erl" => stem.ends_with("_SUITE"),
        "hcl" => has_marker(&["tftest"]),
        "sol" => has_marker(&["t"]),
        _ => false,
    };
    // A workflow called `test.yml`, or `tsconfig.spec.json`, is configuration.
    let is_configuration = ["json", "yml", "yaml", "toml"].contains(&extension);
    follows_language
        || stem.starts_with("test_")
        || ["_test", "_tests"].iter().any(|ending| stem.ends_with(ending))
        || (!is_configuration && (matches!(stem, "test" | "tests") || has_marker(&["test", "spec"])))
}

/// Returns whether a name in camel case ends in `word`, and not in an acronym or a longer word that ends like it.
fn has_last_word(name: &str, word: &str) -> bool {
    name.strip_suffix(word).is_some_and(|rest| rest.ends_with(|c: char| !c.is_uppercase()))
}

/// Returns whether the file is a document. A `.txt` file may as well be a test's data.
fn is_prose(path: &str) -> bool {
    is_document(path) && extension(path) != "txt"
}

/// Returns whether the file is a program's source, and not data, markup or a script.
pub fn is_source_code(path: &str) -> bool {
    const EXTENSIONS: &str =
        "rs py js jsx mjs cjs ts tsx mts cts go java kt scala cs fs swift c cc cpp h hpp rb php ex dart";
    crate::text::is_in_word_list(EXTENSIONS, extension(path))
}

pub fn is_document(path: &str) -> bool {
    ["md", "mdx", "rst", "txt", "adoc"].contains(&extension(path))
}

pub fn extension(path: &str) -> &str {
    match path.bytes().rposition(|byte| byte == b'.' || byte == b'/') {
        Some(at) if path.as_bytes()[at] == b'.' => &path[at + 1..],
        _ => "",
    }
}

/// The extension that replaces a plan's own in the name of its pin.
pub const PIN_EXTENSION: &str = "pin.toml";

/// Returns whether the file is planproof's configuration, a prompt or a plan's pin. Only a slice that names it may change it.
pub fn is_rule_file(path: &str) -> bool {
    // Some file systems ignore case.
    let is_pin = path.to_ascii_lowercase().strip_suffix(PIN_EXTENSION).is_some_and(|stem| stem.ends_with('.'));
    is_pin || file_name(path) == CONFIG_FILE || format!("/{path}").contains(&format!("/{PROMPTS_FOLDER}/"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_lock_file_is_beside_or_above_its_manifest() {
        assert!(is_lock_of("Cargo.lock", "crates/a/Cargo.toml"));
        assert!(is_lock_of("web/yarn.lock", "web/package.json"));
        assert!(is_lock_of("../../pnpm-lock.yaml", "package.json"));
        assert!(is_lock_of("Calc/packages.lock.json", "Calc/Calc.csproj"));
        assert!(!is_lock_of("web/yarn.lock", "api/package.json"));
        assert!(!is_lock_of("Cargo.lock", "package.json"));
    }

    #[test]
    fn tests_are_known_by_folder_or_name() {
        let tests = "tests/a.rs a/b.test.ts test_a.py a_test.go src/ATest.java src/a/tests.rs conftest.py \
            Tests/CalcTests/CalcTests.swift Calc.Tests/CalcTests.cs Calc.UnitTests/Helper.cs AppUITests/Launch.swift \
            cypress/e2e/calc.cy.ts src/calc.cy.tsx e2e/login.ts app/src/androidTest/kotlin/A.kt FooIT.java \
            src/integrationTest/java/A.java FooSpec.scala a.e2e-spec.ts a.test-d.ts cli.bats t/basic.t a_spec.rb \
            spec/fixtures/a.md integration_test/app.dart src/main/window.test.ts tests/app/src/main/A.java a_SUITE.erl";
        for path in tests.split_whitespace() {
            assert!(is_test(path), "{path}");
        }
        let others = "src/latest.rs contest.py testing.md ../other/tests/a.rs Requests.cs src/testing/harness.go \
            docs/specs/design.md spec/design.md docs/e2e/flow.png src/main/kotlin/OpenApiSpec.kt OpenApiSpec.kt \
            src/main/scala/JobSpec.scala src/main/java/a/test/LoadTest.java src/commonMain/kotlin/SpeedTest.kt \
            AUDIT.java SpeedTest.tsx openapi_spec.py api.spec.yaml .github/workflows/test.yml .env.test.local \
            test_plan.md t/page.html ABTests/Flag.swift src/features/cart.ts locales/cy.ts";
        for path in others.split_whitespace() {
            assert!(!is_test(path), "{path}");
        }
    }
}
