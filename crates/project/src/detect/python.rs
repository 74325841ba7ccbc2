//! Detects commands for Python: uv, poetry or pip for set-up, and pytest or unittest, mypy and ruff as checks.

use planproof_model::paths::{file_name, folder};
use serde_json::Value;

use super::{Detected, Survey};
use crate::shell_quote;

/// The usual names of the extras and dependency groups that checks need.
const GROUPS: [&str; 6] = ["test", "tests", "testing", "dev", "lint", "typing"];
pub const REQUIREMENTS: [&str; 8] = [
    "requirements.txt",
    "requirements-dev.txt",
    "requirements_dev.txt",
    "requirements-test.txt",
    "dev-requirements.txt",
    "test-requirements.txt",
    "requirements/dev.txt",
    "requirements/test.txt",
];

pub fn detect(survey: &Survey, found: &mut Detected) {
    let project = survey.toml("pyproject.toml");
    let requirements: Vec<_> = REQUIREMENTS.into_iter().filter(|name| survey.has(name)).collect();
    let is_package = project["build-system"].is_object() || project["project"].is_object() || survey.has("setup.py");
    let has_manifest = survey.has("pyproject.toml") || is_package || !requirements.is_empty();
    // Without a manifest, only tests in the usual places make this a Python project.
    let is_in_project = |path: &&String| {
        if has_manifest { !path.starts_with("../") } else { ["", "test", "tests"].contains(&folder(path)) }
    };
    let tests: Vec<_> =
        survey.files.iter().filter(|path| is_test(path)).filter(is_in_project).map(String::as_str).collect();
    if !has_manifest && tests.is_empty() {
        return;
    }

    let groups_in = |table: &Value| GROUPS.into_iter().filter(|name| table[name].is_array()).collect::<Vec<_>>();
    let extras = groups_in(&project["project"]["optional-dependencies"]);
    let groups = groups_in(&project["dependency-groups"]);
    let listed = |table: &Value, names: &[&str]| -> Vec<String> {
        names
            .iter()
            .filter_map(|name| table[name].as_array())
            .flatten()
            .filter_map(Value::as_str)
            .map(str::to_owned)
            .collect()
    };
    let grouped = listed(&project["dependency-groups"], &groups);
    let installed = [
        grouped.join("\n"),
        listed(&project["project"]["optional-dependencies"], &extras).join("\n"),
        listed(&project["tool"]["uv"], &["dev-dependencies"]).join("\n"),
        project["tool"]["poetry"].to_string(),
        requirements.iter().map(|name| survey.read(name)).collect(),
    ]
    .join("\n");
    let uses_pytest = !tests.is_empty()
        && (installed.contains("pytest")
            || project["tool"]["pytest"].is_object()
            || survey.has("pytest.ini")
            || tests.iter().take(50).any(|path| !survey.read(path).contains("TestCase")));

    let options = |flag: &str, names: &[&str]| names.iter().flat_map(|name| [" ", flag, " ", name]).collect::<String>();
    let (prefix, python) = if survey.nearest_prefix_with("uv.lock").is_some() {
        let others: Vec<_> = groups.iter().copied().filter(|group| *group != "dev").collect();
        found.setup.push(format!("uv sync --frozen{}{}", options("--extra", &extras), options("--group", &others)));
        ("uv run --no-sync ", "python")
    } else if survey.has("poetry.lock") || project["tool"]["poetry"].is_object() {
        found.setup.push(format!("poetry install --no-interaction{}", options("--extras", &extras)));
        ("poetry run ", "python")
    } else if is_package || !requirements.is_empty() || !grouped.is_empty() || uses_pytest {
        let package = if extras.is_empty() { ".".to_owned() } else { format!(".[{}]", extras.join(",")) };
        let mut args = if is_package { vec!["-e", package.as_str()] } else { Vec::new() };
        args.extend(requirements.iter().flat_map(|name| ["-r", name]));
        args.extend(grouped.iter().map(String::as_str));
        if uses_pytest {
            args.push("pytest");
        }
        let words: Vec<_> = args.into_iter().map(shell_quote).collect();
        found.setup.extend([
            "python3 -m venv --clear .venv".to_owned(),
            format!(".venv/bin/python -m pip install {}", words.join(" ")),
        ]);
        ("", "python")
    } else {
        ("", "python3")
    };

    if let Some(first) = tests.first() {
        let runner = if uses_pytest { "pytest".to_owned() } else { unittest_command(survey, first) };
        found.checks.push(format!("{prefix}{python} -m {runner}"));
    }
    let uses = |tool: &str, files: &[&str]| {
        installed.contains(tool) && (project["tool"][tool].is_object() || files.iter().any(|file| survey.has(file)))
    };
    if uses("mypy", &["mypy.ini", ".mypy.ini"]) {
        let configures_files = ["files", "packages"].iter().any(|key| !project["tool"]["mypy"][key].is_null());
        found.checks.push(format!("{prefix}mypy{}", if configures_files { "" } else { " ." }));
    }
    if uses("ruff", &["ruff.toml", ".ruff.toml"]) {
        found.checks.push(format!("{prefix}ruff check"));
    }
}

pub fn is_test(path: &str) -> bool {
    let stem = file_name(path).strip_suffix(".py").unwrap_or_default();
    stem.starts_with("test_") || stem.ends_with("_test") || stem == "tests"
}

/// Returns the arguments for `python -m` that discover the test file `test`.
fn unittest_command(survey: &Survey, test: &str) -> String {
    match test.split_once('/') {
        Some((top @ ("test" | "tests"), _)) if survey.has(&format!("{top}/__init__.py")) => {
            format!("unittest discover -s {top} -t .")
        }
        Some((top @ ("test" | "tests"), _)) => format!("unittest discover -s {top}"),
        _ => "unittest discover".to_owned(),
    }
}
