//! Detects missing scripts and paths that a package's manifest or a CI job relies on.

use planproof_model::dead_end::{Audience, DeadEnd, DeadEndKind, Place};
use planproof_model::paths::{file_name, folder, join};
use planproof_model::text::{code_span, is_in_word_list};
use serde_json::Value;

use super::UnlessIgnored;
use super::references::scripts_run_by;
use super::scripts::{DefinedScripts, script_calls};
use crate::layout::Role;
use crate::manifest::names_paths;
use crate::survey::File;
use crate::{Scan, Survey};

/// Adds the missing scripts to the scan, and returns the missing paths.
pub(super) fn detect(survey: &Survey<'_>, defined: &DefinedScripts, scan: &mut Scan) -> Vec<UnlessIgnored> {
    let is_real = |file: &&File| {
        file.role == Role::Code
            && !file.text.is_empty()
            && !file.path.split('/').any(|part| is_in_word_list("templates template test tests examples", part))
    };

    let mut missing = Vec::new();
    for file in survey.files.iter().filter(is_real) {
        let (commands, paths) = match file_name(&file.path) {
            "package.json" => parse_package_json(&file.text),
            "Cargo.toml" | "pyproject.toml" => (Vec::new(), toml_paths(&file.text)),
            // A job may check out another repository, and run that repository's scripts.
            _ if names_paths(&file.path) && !file.text.contains("repository:") => {
                (file.text.lines().map(str::to_owned).collect(), Vec::new())
            }
            _ => continue,
        };
        let place = |words: &str| {
            let (index, line) =
                file.text.lines().enumerate().find(|(_, line)| line.contains(words)).unwrap_or_default();
            Place::new(&file.path, index + 1, line)
        };
        let undefined = commands
            .iter()
            .filter(|command| !command.contains("||"))
            .flat_map(|command| script_calls(command))
            .filter(|call| defined.is_missing(call));
        scan.found.extend(undefined.map(|call| call.dead_end(place(&call.command), Audience::Tools)));
        for written in paths {
            let is_built = written
                .split('/')
                .any(|part| is_in_word_list("dist build lib out esm cjs umd es types target node_modules .next", part))
                && !written.starts_with("src/");
            if is_built || written.contains(['*', '!', '$', '{']) {
                continue;
            }
            let Some(path) = join(folder(&file.path), &written) else { continue };
            if !["", ".js", ".ts", ".json"].iter().any(|ending| survey.exists(&format!("{path}{ending}"))) {
                let title = format!("{} is named in {}, and does not exist", code_span(&path), file_name(&file.path));
                let found = DeadEnd::new(DeadEndKind::MissingPath, &path, title, place(&written));
                missing.push(UnlessIgnored {
                    found: DeadEnd { audience: Audience::Tools, ..found },
                    candidates: vec![path],
                });
            }
        }
    }
    missing
}

/// Returns the script commands in a `package.json`, and the paths that it refers to.
fn parse_package_json(text: &str) -> (Vec<String>, Vec<String>) {
    let manifest: Value = serde_json::from_str(text).unwrap_or_default();
    let commands = strings(&manifest["scripts"]);
    // The entry points of a package with a build step may not exist until it is built.
    let is_built = manifest["scripts"].as_object().is_some_and(|scripts| {
        scripts.keys().any(|name| name.starts_with("build") || name.starts_with("prep") || name == "compile")
    });
    let mut entries: Vec<_> =
        ["main", "module", "types", "bin", "exports", "files"].iter().flat_map(|key| strings(&manifest[key])).collect();
    // `npm init` writes `index.js` by default, and it is harmless when missing.
    entries.retain(|path| {
        (!is_built || path.trim_start_matches("./").starts_with("src/"))
            && path != "index.js"
            && !path.starts_with(char::is_uppercase)
    });
    let run = commands.iter().flat_map(|command| scripts_run_by(command)).map(str::to_owned);
    let paths = entries.into_iter().chain(run).collect();
    (commands, paths)
}

fn strings(value: &Value) -> Vec<String> {
    match value {
        Value::String(text) => vec![text.clone()],
        Value::Array(items) => items.iter().flat_map(strings).collect(),
        Value::Object(fields) => fields.values().flat_map(strings).collect(),
        _ => Vec::new(),
    }
}

fn toml_paths(text: &str) -> Vec<String> {
    let lines = text.lines().filter(|line| !line.trim_start().starts_with('#'));
    let named = lines.flat_map(|line| {
        pattern!(r#"(?:^|[{,] *)(?:path|readme|license-file|build) *= *"([^"]+)""#).captures_iter(line)
    });
    named.map(|found| found[1].to_owned()).collect()
}
