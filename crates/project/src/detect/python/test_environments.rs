//! Reads what the test environments of tox and Hatch install, so that the tests can run once in `.venv`.

use serde_json::Value;

use super::dependencies::{Dependencies, Source};
use super::ini;
use crate::detect::{Survey, strings};

pub fn add(survey: &Survey<'_>, project: &Value, dependencies: &mut Dependencies) {
    add_tox(survey, &project["tool"]["tox"], dependencies);
    let hatch = survey.toml("hatch.toml");
    add_hatch(if hatch["envs"].is_object() { &hatch["envs"] } else { &project["tool"]["hatch"]["envs"] }, dependencies);
}

fn add_tox(survey: &Survey<'_>, table: &Value, dependencies: &mut Dependencies) {
    let legacy = table["legacy_tox_ini"].as_str().unwrap_or_default().to_owned();
    let texts = [survey.read("tox.ini"), survey.read("setup.cfg"), legacy];
    let from_ini = texts.iter().find_map(|text| Some((text.as_str(), ini::section(text, "testenv")?)));
    let (text, environment) = match from_ini {
        Some(found) => found,
        None if table.is_object() => ("", table["env_run_base"].clone()),
        None => ("", survey.toml("tox.toml")["env_run_base"].clone()),
    };
    let lines = |key| {
        strings(&environment[key]).flat_map(|line| expand_reference(text, line)).filter_map(|line| unconditional(&line))
    };

    for (key, source) in [("extras", Source::Extra), ("dependency_groups", Source::Group)] {
        for line in lines(key) {
            line.split(',').for_each(|name| dependencies.select_list(source, name));
        }
    }
    for line in lines("deps") {
        match line.split_at_checked(2) {
            Some((flag @ ("-r" | "-c" | "-e"), path)) => {
                dependencies.added.extend([flag, path.trim()].map(str::to_owned));
                if flag == "-r"
                    && let Some(path) = survey.resolve("", path.trim())
                {
                    dependencies.read_requirements_file(survey, &path);
                }
            }
            _ if line.starts_with('-') => {}
            _ => dependencies.add(&line),
        }
    }
}

/// Replaces a line of the form `{[section]key}` with that key's lines.
fn expand_reference(text: &str, line: &str) -> Vec<String> {
    match line.strip_prefix("{[").and_then(|rest| rest.strip_suffix('}')?.split_once(']')) {
        Some((section, key)) => {
            strings(&ini::section(text, section).unwrap_or_default()[key]).map(str::to_owned).collect()
        }
        None => vec![line.to_owned()],
    }
}

/// Returns the line with relative paths, or `None` if it depends on the environment, as `py312: numpy` does.
fn unconditional(line: &str) -> Option<String> {
    let line =
        ["{toxinidir}", "{tox_root}"].iter().fold(line.replace("{/}", "/"), |line, root| line.replace(root, "."));
    let has_condition = line.split_once(':').is_some_and(|(_, rest)| !rest.starts_with("//"));
    if has_condition || line.contains('{') { None } else { Some(line) }
}

fn add_hatch(environments: &Value, dependencies: &mut Dependencies) {
    let Some(name) = ["hatch-test", "test", "tests", "default"].into_iter().find(|name| environments[name].is_object())
    else {
        return;
    };
    // An environment inherits each setting that it lacks from its template. The one of `hatch test` has none.
    let environment = &environments[name];
    let template = environment["template"].as_str().unwrap_or(if name == "hatch-test" { name } else { "default" });
    let setting = |key| strings(environment.get(key).unwrap_or(&environments[template][key]));

    if name == "hatch-test" && environment["dependencies"].is_null() {
        // Those of Hatch's defaults that tests can depend on.
        for plugin in ["pytest-mock", "pytest-rerunfailures", "pytest-xdist"] {
            dependencies.add(plugin);
        }
    }
    // Only Hatch can fill in a field such as `{root:uri}`.
    for requirement in setting("dependencies").chain(setting("extra-dependencies")).filter(|entry| !entry.contains('{'))
    {
        dependencies.add(requirement);
    }
    for (key, source) in [("features", Source::Extra), ("dependency-groups", Source::Group)] {
        setting(key).for_each(|name| dependencies.select_list(source, name));
    }
}
