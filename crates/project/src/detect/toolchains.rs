//! Detects commands for the toolchains that need only a few lines each.

use planproof_exec::Cmd;
use planproof_model::files::extension;
use planproof_model::paths::folder;

use super::{Found, Kind, Survey, in_folder};
use crate::shell_quote;

pub fn cargo(survey: &Survey<'_>, found: &mut Found) {
    if !survey.has("Cargo.toml") {
        return;
    }
    let scope = if survey.toml("Cargo.toml")["workspace"].is_object() { " --workspace" } else { "" };
    found.add(Kind::Test, format!("cargo test{scope} --no-fail-fast"));
    // Rustup puts `cargo-clippy` on PATH even if the component is missing, so it has to be run. Run it outside the
    // project, so that a toolchain file cannot trigger a download.
    let clippy = Cmd::new("cargo").args(["clippy", "--version"]).cwd("/").output(b"", 1000);
    if clippy.is_ok_and(|output| output.status.success()) {
        found.add(Kind::Lint, format!("cargo clippy{scope} --all-targets"));
    }
}

pub fn go(survey: &Survey<'_>, found: &mut Found) {
    // `./...` covers one module, so each module of a workspace is named.
    let mut modules = go_workspace_modules(survey);
    if modules.is_empty() && survey.has("go.mod") {
        modules.push("./...".to_owned());
    }
    if !modules.is_empty() {
        found.setup.push("go mod download".to_owned());
        found.add(Kind::Test, format!("go test {}", modules.join(" ")));
        found.add(Kind::Lint, format!("go vet {}", modules.join(" ")));
    }
}

/// Returns a package pattern for each module in the project that a `use` directive of `go.work` names.
fn go_workspace_modules(survey: &Survey<'_>) -> Vec<String> {
    let text = survey.read("go.work");
    // Other directives, and the lines in their blocks, have several words.
    let folders = text.lines().filter_map(|line| {
        let words = shlex::split(&line.split("//").next()?.replace(['(', ')'], " "))?;
        match words.as_slice() {
            [folder] => Some(folder.clone()),
            [directive, folder] if directive == "use" => Some(folder.clone()),
            _ => None,
        }
    });
    folders
        .filter_map(|folder| survey.resolve(&folder, "go.mod"))
        .filter(|manifest| survey.has(manifest) && !manifest.starts_with("../"))
        .map(|manifest| shell_quote(&format!("./{}...", manifest.trim_end_matches("go.mod"))))
        .collect()
}

pub fn maven(survey: &Survey<'_>, found: &mut Found) {
    if survey.has("pom.xml") {
        found.add(Kind::Test, format!("{} -B test", wrapper_or(survey, "mvnw", "mvn")));
    }
}

pub fn gradle(survey: &Survey<'_>, found: &mut Found) {
    if ["build.gradle", "build.gradle.kts", "settings.gradle", "settings.gradle.kts"]
        .iter()
        .any(|name| survey.has(name))
    {
        found.add(Kind::Test, format!("{} --no-daemon check", wrapper_or(survey, "gradlew", "gradle")));
    }
}

pub fn dotnet(survey: &Survey<'_>, found: &mut Found) {
    let is_project = |path: &str| ["csproj", "fsproj", "vbproj"].contains(&extension(path));
    let is_solution = |path: &str| ["sln", "slnx"].contains(&extension(path));
    let is_test_project = |path: &&str| {
        let markers = ["Microsoft.NET.Test.Sdk", "MSTest", "xunit", "NUnit", "TUnit", "<IsTestProject>true"];
        let text = survey.read(path);
        planproof_model::files::is_test(path) || markers.iter().any(|marker| text.contains(marker))
    };
    let entries: Vec<_> = survey.own_files().filter(|path| is_project(path) || is_solution(path)).collect();
    let tests: Vec<_> = entries.iter().copied().filter(|path| is_project(path)).filter(is_test_project).collect();
    let in_root: Vec<_> = entries.iter().filter(|path| folder(path).is_empty()).collect();
    // A project in another language may hold .NET bindings or fixtures.
    if tests.is_empty() || (in_root.is_empty() && found.has(Kind::Test)) {
        return;
    }
    // `dotnet test` needs exactly one project or solution in its folder. How to name one depends on the test platform.
    if matches!(in_root[..], [only] if is_solution(only)) {
        found.add(Kind::Test, "dotnet test");
        return;
    }
    for project in tests {
        if folder(project).is_empty() && in_root.len() > 1 {
            found.add(Kind::Test, format!("dotnet test {}", shell_quote(&format!("./{project}"))));
        } else {
            found.add(Kind::Test, in_folder(folder(project), "dotnet test"));
        }
    }
}

pub fn rspec(survey: &Survey<'_>, found: &mut Found) {
    let has_specs = survey.own_files().any(|path| path.starts_with("spec/") && path.ends_with("_spec.rb"));
    let mut manifests = survey
        .own_files()
        .filter(|path| folder(path).is_empty() && (path.starts_with("Gemfile") || extension(path) == "gemspec"));
    if has_specs && survey.has("Gemfile") && manifests.any(|path| survey.read(path).contains("rspec")) {
        // By default Bundler writes gems to Ruby's own folder, and its index to `~/.bundle`.
        found.setup.push("bundle config set --local path vendor/bundle".to_owned());
        found.setup.push("BUNDLE_USER_CACHE=~/.cache/bundler bundle install".to_owned());
        found.add(Kind::Test, "bundle exec rspec");
    }
}

pub fn phpunit(survey: &Survey<'_>, found: &mut Found) {
    let manifest = survey.json("composer.json");
    let requires = |package: &str| ["require", "require-dev"].iter().any(|list| manifest[list][package].is_string());
    let is_configured = ["phpunit.xml", "phpunit.dist.xml", "phpunit.xml.dist"].iter().any(|name| survey.has(name));
    // Pest is built on PHPUnit, and its tests refuse to run under `phpunit`.
    let runner = if requires("pestphp/pest") {
        "pest"
    } else if requires("phpunit/phpunit")
        || (is_configured && survey.read("composer.lock").contains("\"name\": \"phpunit/phpunit\""))
    {
        "phpunit"
    } else {
        return;
    };
    let config = &manifest["config"];
    let vendor = config["vendor-dir"].as_str().unwrap_or("vendor");
    let programs = config["bin-dir"].as_str().map_or_else(|| format!("{vendor}/bin"), str::to_owned);
    let program = shell_quote(&format!("{}/{runner}", programs.trim_end_matches('/')));
    found.setup.push("composer install --no-interaction".to_owned());
    if is_configured {
        found.add(Kind::Test, program);
    } else if let Some(tests) = ["tests", "test"].iter().find(|name| survey.has_prefix(&format!("{name}/"))) {
        found.add(Kind::Test, format!("{program} {tests}"));
    }
}

pub fn swift(survey: &Survey<'_>, found: &mut Found) {
    // `swift test` fails in a package without tests.
    if survey.read("Package.swift").contains(".testTarget") {
        // On macOS it would start a sandbox of its own, which cannot nest in planproof's.
        found.add(Kind::Test, if cfg!(target_os = "macos") { "swift test --disable-sandbox" } else { "swift test" });
    }
}

pub fn cmake(survey: &Survey<'_>, found: &mut Found) {
    // CTest finds tests only if the top file enables them.
    let text = survey.read("CMakeLists.txt").to_lowercase().replace([' ', '\t'], "");
    if text.lines().any(|line| line.starts_with("enable_testing(") || line.starts_with("include(ctest)")) {
        // One check, since CTest alone would run the programs of an earlier build.
        let build = "cmake -S . -B build/ctest && cmake --build build/ctest";
        found.add(Kind::Test, format!("{build} && ctest --test-dir build/ctest --output-on-failure --no-tests=error"));
    }
}

pub fn make(survey: &Survey<'_>, found: &mut Found) {
    let makefile = ["GNUmakefile", "makefile", "Makefile"].map(|name| survey.read(name)).join("\n");
    let rules = makefile.lines().filter(|line| !line.starts_with(['\t', '#'])).filter_map(|line| line.split_once(':'));
    let is_rule =
        |(targets, rest): &(&str, &str)| !targets.contains('=') && !rest.trim_start_matches(':').starts_with('=');
    let targets: Vec<_> = rules.filter(is_rule).flat_map(|(targets, _)| targets.split_whitespace()).collect();
    for (kind, names) in [(Kind::Test, &["test", "check"][..]), (Kind::Types, &["typecheck"]), (Kind::Lint, &["lint"])]
    {
        if !found.has(kind)
            && let Some(name) = names.iter().find(|name| targets.contains(name))
        {
            found.add(kind, format!("make {name}"));
        }
    }
}

/// Returns the relative path of the nearest `wrapper` script, or `program` if there is none.
fn wrapper_or(survey: &Survey<'_>, wrapper: &str, program: &str) -> String {
    match survey.nearest_prefix_with(wrapper).as_deref() {
        Some("") => format!("./{wrapper}"),
        Some(up) => format!("{up}{wrapper}"),
        None => program.to_owned(),
    }
}
