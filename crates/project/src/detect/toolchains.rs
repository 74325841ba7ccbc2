//! Detects commands for Cargo, Go, Maven, Gradle and Make.

use planproof_exec::Cmd;

use super::{Detected, Survey};

pub fn cargo(survey: &Survey, found: &mut Detected) {
    if !survey.has("Cargo.toml") {
        return;
    }
    let scope = if survey.toml("Cargo.toml")["workspace"].is_object() { " --workspace" } else { "" };
    found.checks.push(format!("cargo test{scope} --no-fail-fast"));
    // Rustup puts `cargo-clippy` on PATH even if the component is missing, so it has to be run. Run it outside the
    // project, so that a toolchain file cannot trigger a download.
    let clippy = Cmd::new("cargo").args(["clippy", "--version"]).cwd("/").output(b"", 1000);
    if clippy.is_ok_and(|output| output.status.success()) {
        found.checks.push(format!("cargo clippy{scope} --all-targets"));
    }
}

pub fn go(survey: &Survey, found: &mut Detected) {
    if survey.has("go.mod") {
        found.setup.push("go mod download".to_owned());
        found.checks.extend(["go test ./...", "go vet ./..."].map(String::from));
    }
}

pub fn maven(survey: &Survey, found: &mut Detected) {
    if survey.has("pom.xml") {
        found.checks.push(format!("{} -B test", wrapper_or(survey, "mvnw", "mvn")));
    }
}

pub fn gradle(survey: &Survey, found: &mut Detected) {
    if ["build.gradle", "build.gradle.kts", "settings.gradle", "settings.gradle.kts"]
        .iter()
        .any(|name| survey.has(name))
    {
        found.checks.push(format!("{} --no-daemon check", wrapper_or(survey, "gradlew", "gradle")));
    }
}

pub fn make(survey: &Survey, found: &mut Detected) {
    let makefile = ["GNUmakefile", "makefile", "Makefile"].map(|name| survey.read(name)).join("\n");
    let rules = makefile.lines().filter(|line| !line.starts_with(['\t', '#'])).filter_map(|line| line.split_once(':'));
    let is_rule =
        |(targets, rest): &(&str, &str)| !targets.contains('=') && !rest.trim_start_matches(':').starts_with('=');
    let targets: Vec<_> = rules.filter(is_rule).flat_map(|(targets, _)| targets.split_whitespace()).collect();
    for names in [&["test", "check"][..], &["typecheck"], &["lint"]] {
        found.checks.extend(names.iter().find(|name| targets.contains(name)).map(|name| format!("make {name}")));
    }
}

/// Returns the relative path of the nearest `wrapper` script, or `program` if there is none.
fn wrapper_or(survey: &Survey, wrapper: &str, program: &str) -> String {
    match survey.nearest_prefix_with(wrapper).as_deref() {
        Some("") => format!("./{wrapper}"),
        Some(up) => format!("{up}{wrapper}"),
        None => program.to_owned(),
    }
}
