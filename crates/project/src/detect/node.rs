//! Detects commands for npm, pnpm, yarn and bun.

use serde_json::Value;

use super::{Detected, Survey};

/// Lock files and their package managers, in order of precedence.
const LOCKS: [(&str, &str); 6] = [
    ("pnpm-lock.yaml", "pnpm"),
    ("yarn.lock", "yarn"),
    ("bun.lock", "bun"),
    ("bun.lockb", "bun"),
    ("package-lock.json", "npm"),
    ("npm-shrinkwrap.json", "npm"),
];

pub fn detect(survey: &Survey, found: &mut Detected) {
    let manifest =
        |up: &str| serde_json::from_str::<Value>(&survey.read(&format!("{up}package.json"))).unwrap_or_default();
    let package = manifest("");
    if !survey.has("package.json") {
        return;
    }
    let locks_in = |up: &str| {
        LOCKS
            .iter()
            .filter(|(lock, _)| survey.has(&format!("{up}{lock}")))
            .map(|(_, manager)| *manager)
            .collect::<Vec<_>>()
    };
    let up = survey.ancestor_prefixes().find(|up| !locks_in(up).is_empty()).unwrap_or_default();
    let locks = locks_in(&up);
    let root = manifest(&up);
    let declared =
        root["packageManager"].as_str().and_then(|text| LOCKS.iter().find(|(_, name)| text.starts_with(name)));
    let manager = declared.map(|(_, name)| *name).or(locks.first().copied()).unwrap_or("npm");

    let lists = ["dependencies", "devDependencies", "optionalDependencies", "workspaces"];
    let is_listed = |list: &Value| list.is_array() || list.as_object().is_some_and(|list| !list.is_empty());
    if !locks.is_empty() || lists.iter().any(|key| is_listed(&package[key])) {
        let install = match (manager, locks.contains(&manager)) {
            ("npm", true) => "npm ci".to_owned(),
            ("npm", false) => "npm install --no-package-lock".to_owned(),
            ("yarn", true) if survey.has(&format!("{up}.yarnrc.yml")) => "yarn install --immutable".to_owned(),
            (_, true) => format!("{manager} install --frozen-lockfile"),
            (_, false) => format!("{manager} install"),
        };
        // Bun links packages to its cache by default, but work trees must not share writable files.
        let install = if manager == "bun" { format!("{install} --backend=copyfile") } else { install };
        found.setup.push(if up.is_empty() { install } else { format!("cd {up} && {install}") });
    }

    let script = |names: &[&str]| {
        let is_real =
            |name: &&&str| package["scripts"][**name].as_str().is_some_and(|text| !text.contains("no test specified"));
        names.iter().find(is_real).map(|name| match (manager, *name) {
            ("npm", "test") => "npm test".to_owned(),
            _ => format!("{manager} run {name}"),
        })
    };
    let has_typescript =
        [&package, &root].iter().any(|manifest| lists.iter().any(|key| manifest[key]["typescript"].is_string()));
    let mut types = script(&["typecheck", "type-check", "check-types", "check:types", "check:type", "types", "tsc"]);
    if types.is_none() && has_typescript && survey.has("tsconfig.json") {
        types = Some("tsc --noEmit".to_owned());
    }
    found.checks.extend([script(&["test"]), types, script(&["lint", "check:lint"])].into_iter().flatten());
}
