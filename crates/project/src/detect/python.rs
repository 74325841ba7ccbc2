//! Detects commands for Python: an installer for set-up, and a test runner, mypy and ruff as checks.

mod dependencies;
mod ini;
mod test_environments;

use planproof_model::paths::{file_name, folder};
use serde_json::Value;

use self::dependencies::{Dependencies, Source};
use super::{Found, Kind, Survey, in_folder, strings};
use crate::shell_quote;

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

#[derive(Clone, Copy, PartialEq, Eq)]
enum Installer {
    Uv,
    Poetry,
    Pdm,
    Pipenv,
    Pip,
}

pub fn detect(survey: &Survey<'_>, found: &mut Found) {
    let project = survey.toml("pyproject.toml");
    let has_manifest =
        ["pyproject.toml", "setup.py", "Pipfile"].iter().chain(&REQUIREMENTS).any(|name| survey.has(name));
    // Without a manifest, only tests in the usual places make this a Python project.
    let is_in_project = |path: &&str| has_manifest || ["", "test", "tests"].contains(&folder(path));
    let tests: Vec<_> = survey.own_files().filter(|path| is_test(path)).filter(is_in_project).collect();
    if !has_manifest && tests.is_empty() {
        return;
    }

    let installer = Installer::find(survey, &project);
    let workspace = if installer == Installer::Uv { uv_workspace(survey) } else { Vec::new() };
    let mut dependencies = Dependencies::read(survey, &project, &workspace, installer);
    // A lock file that provides the test runner is taken to provide all that the tests need.
    if installer == Installer::Pip || !dependencies.installs("pytest") {
        test_environments::add(survey, &project, &mut dependencies);
    }

    let django = django_folder(survey);
    let uses_pytest = !tests.is_empty() && choose_pytest(survey, &project, &tests, django.is_some(), &mut dependencies);
    let mut uses = |tool: &str, files: &[&str]| {
        (project["tool"][tool].is_object() || files.iter().any(|file| survey.has(file))) && dependencies.select(tool)
    };
    let uses_mypy = uses("mypy", &["mypy.ini", ".mypy.ini"]);
    let uses_ruff = uses("ruff", &["ruff.toml", ".ruff.toml"]);

    let setup = match installer {
        Installer::Uv => uv_setup(survey, &dependencies, !workspace.is_empty()),
        Installer::Poetry => poetry_setup(survey, &project, &dependencies),
        Installer::Pdm => pdm_setup(survey, &dependencies),
        Installer::Pipenv => pipenv_setup(survey, &dependencies),
        Installer::Pip => pip_setup(survey, &project, &dependencies, django.is_some()),
    };
    let prefix = match installer {
        Installer::Uv => "uv run --no-sync ",
        Installer::Poetry => "poetry run ",
        _ => "",
    };
    let python = format!("{prefix}{}", if setup.is_empty() { "python3" } else { "python" });
    found.setup.extend(setup);

    match (tests.first(), django) {
        (None, _) => {}
        _ if uses_pytest => found.add(Kind::Test, format!("{python} -m pytest")),
        (_, Some(folder)) => found.add(Kind::Test, in_folder(folder, &format!("{python} manage.py test"))),
        (Some(first), None) => found.add(Kind::Test, format!("{python} -m {}", unittest_command(survey, first))),
    }
    if uses_mypy {
        let configures_files = ["files", "packages"].iter().any(|key| !project["tool"]["mypy"][key].is_null());
        found.add(Kind::Types, format!("{prefix}mypy{}", if configures_files { "" } else { " ." }));
    }
    if uses_ruff {
        found.add(Kind::Lint, format!("{prefix}ruff check"));
    }
}

impl Installer {
    /// Goes by the lock file, and then by the settings.
    fn find(survey: &Survey<'_>, project: &Value) -> Self {
        if survey.nearest_prefix_with("uv.lock").is_some() && survey.has("pyproject.toml") {
            Self::Uv
        } else if survey.has("pdm.lock") {
            Self::Pdm
        } else if survey.has("poetry.lock") || project["tool"]["poetry"].is_object() {
            Self::Poetry
        } else if survey.has("Pipfile") {
            Self::Pipenv
        } else if !uv_workspace(survey).is_empty()
            || (project["project"].is_object() && (project["tool"]["uv"].is_object() || survey.has("uv.toml")))
        {
            Self::Uv
        } else {
            Self::Pip
        }
    }
}

/// Returns the `pyproject.toml` of the root and each member of the project's uv workspace, if it is in one.
fn uv_workspace(survey: &Survey<'_>) -> Vec<Value> {
    for up in survey.ancestor_prefixes() {
        let root = survey.toml(&format!("{up}pyproject.toml"));
        let workspace = &root["tool"]["uv"]["workspace"];
        let excluded = strings(&workspace["exclude"]).map(|glob| format!("!{glob}"));
        let globs: Vec<_> = strings(&workspace["members"]).map(str::to_owned).chain(excluded).collect();
        let members = survey.workspace_manifests(&up, "pyproject.toml", &globs);
        if (up.is_empty() && !members.is_empty()) || members.contains(&"pyproject.toml") {
            return members.into_iter().map(|path| survey.toml(path)).chain([root]).collect();
        }
    }
    Vec::new()
}

/// Returns the folder of Django's `manage.py`, which is the project's root or directly below it.
fn django_folder<'s>(survey: &'s Survey<'_>) -> Option<&'s str> {
    let scripts = survey.own_files().filter(|path| file_name(path) == "manage.py" && !folder(path).contains('/'));
    let scripts = scripts.filter(|path| survey.read(path).contains("django"));
    // A library's example site is not the project: the tests are then elsewhere.
    let holds_all_tests = |site: &&str| {
        site.is_empty()
            || survey.own_files().filter(|path| is_test(path)).all(|path| path.starts_with(&format!("{site}/")))
    };
    scripts.map(folder).filter(holds_all_tests).min()
}

/// Returns whether the tests run with pytest, and if so makes sure that it is installed.
fn choose_pytest(
    survey: &Survey<'_>,
    project: &Value,
    tests: &[&str],
    is_django: bool,
    dependencies: &mut Dependencies,
) -> bool {
    let settings = [
        project["tool"]["pytest"].as_object().map(|_| project["tool"]["pytest"].to_string()),
        ini::section(&survey.read("tox.ini"), "pytest").map(|section| section.to_string()),
        ini::section(&survey.read("setup.cfg"), "tool:pytest").map(|section| section.to_string()),
        if survey.has("pytest.ini") { Some(survey.read("pytest.ini")) } else { None },
    ];
    let mut settings = settings.iter().flatten();
    let (package, is_needed) = if is_django {
        ("pytest-django", settings.any(|text| text.contains("DJANGO_SETTINGS_MODULE")))
    } else {
        let has_plain_tests = || tests.iter().take(50).any(|path| !survey.read(path).contains("TestCase"));
        ("pytest", settings.next().is_some() || has_plain_tests())
    };
    let is_listed = dependencies.select(package);
    if is_needed && !is_listed {
        dependencies.add(package);
    }
    is_needed || is_listed
}

fn uv_setup(survey: &Survey<'_>, dependencies: &Dependencies, is_workspace: bool) -> Vec<String> {
    let frozen = if survey.nearest_prefix_with("uv.lock").is_some() { " --frozen" } else { "" };
    let packages = if is_workspace { " --all-packages" } else { "" };
    let extras = options("--extra", dependencies.selected(Source::Extra));
    // `dev` is installed anyway, unless the project has other default groups.
    let has_other_defaults = !survey.toml("pyproject.toml")["tool"]["uv"]["default-groups"].is_null();
    let groups =
        options("--group", dependencies.selected(Source::Group).filter(|name| has_other_defaults || *name != "dev"));
    let sync = format!("uv sync{frozen}{packages}{extras}{groups}");
    [sync].into_iter().chain(install("uv pip", &dependencies.added)).collect()
}

fn poetry_setup(survey: &Survey<'_>, project: &Value, dependencies: &Dependencies) -> Vec<String> {
    let poetry = &project["tool"]["poetry"];
    // Poetry fails if it finds no module with the project's name, as in many applications.
    let name = project["project"]["name"].as_str().or(poetry["name"].as_str()).unwrap_or_default();
    let module = name.to_lowercase().replace(['-', '.'], "_");
    let is_package = poetry["packages"].is_array()
        || project["build-system"]["build-backend"].as_str().is_some_and(|backend| !backend.starts_with("poetry"))
        || ["", "src/"]
            .iter()
            .any(|at| survey.has_prefix(&format!("{at}{module}/")) || survey.has(&format!("{at}{module}.py")));
    let root = if is_package { "" } else { " --no-root" };
    let extras = options("--extras", dependencies.selected(Source::Extra));
    let groups = dependencies.selected(Source::Group).chain(dependencies.selected(Source::ToolGroup));
    let groups = options("--with", groups.filter(|name| poetry["group"][name]["optional"] == true));
    let sync = format!("poetry install --no-interaction{root}{extras}{groups}");
    [sync].into_iter().chain(install("poetry run python -m pip", &dependencies.added)).collect()
}

fn pdm_setup(survey: &Survey<'_>, dependencies: &Dependencies) -> Vec<String> {
    // PDM refuses a group that is not in the lock file.
    let lock = survey.toml("pdm.lock");
    let is_locked = |name: &&str| strings(&lock["metadata"]["groups"]).any(|locked| locked == *name);
    let names =
        [Source::Extra, Source::Group, Source::ToolGroup].into_iter().flat_map(|source| dependencies.selected(source));
    let unlocked = dependencies.requirements(|list| !is_locked(&list.name.as_str()));
    let variables =
        "PDM_VENV_IN_PROJECT=1 PDM_VENV_WITH_PIP=1 PDM_IGNORE_ACTIVE_VENV=1 PDM_LOG_DIR=\"${TMPDIR:-/tmp}\"";
    let sync = format!("{variables} pdm sync{}", options("-G", names.filter(is_locked)));
    [sync]
        .into_iter()
        .chain(install(".venv/bin/python -m pip", &[unlocked, dependencies.added.clone()].concat()))
        .collect()
}

fn pipenv_setup(survey: &Survey<'_>, dependencies: &Dependencies) -> Vec<String> {
    let action = if survey.has("Pipfile.lock") { "sync --dev" } else { "install --dev --skip-lock" };
    let sync = format!("PIPENV_VENV_IN_PROJECT=1 PIPENV_IGNORE_VIRTUALENVS=1 pipenv {action}");
    let others = [dependencies.requirements(|_| true), dependencies.added.clone()].concat();
    [sync].into_iter().chain(install(".venv/bin/python -m pip", &others)).collect()
}

fn pip_setup(survey: &Survey<'_>, project: &Value, dependencies: &Dependencies, is_django: bool) -> Vec<String> {
    // A Django site has several top-level packages, which setuptools refuses to build without being told how.
    let is_package =
        project["build-system"].is_object() || survey.has("setup.py") || (project["project"].is_object() && !is_django);
    let mut arguments = Vec::new();
    if is_package {
        let extras = dependencies.selected(Source::Extra).collect::<Vec<_>>().join(",");
        arguments.extend(["-e".to_owned(), if extras.is_empty() { ".".to_owned() } else { format!(".[{extras}]") }]);
    } else {
        arguments.extend(strings(&project["project"]["dependencies"]).map(str::to_owned));
    }
    arguments.extend(
        REQUIREMENTS.into_iter().filter(|name| survey.has(name)).flat_map(|name| ["-r", name]).map(str::to_owned),
    );
    arguments.extend(dependencies.requirements(|list| !is_package || list.source != Source::Extra));
    arguments.extend(dependencies.added.iter().cloned());
    match install(".venv/bin/python -m pip", &arguments) {
        Some(install) => vec!["python3 -m venv --clear .venv".to_owned(), install],
        None => Vec::new(),
    }
}

/// Returns the command that installs `arguments`, unless there are none.
fn install(pip: &str, arguments: &[String]) -> Option<String> {
    let words: Vec<_> = arguments.iter().map(|argument| shell_quote(argument)).collect();
    if words.is_empty() { None } else { Some(format!("{pip} install {}", words.join(" "))) }
}

/// Returns ` FLAG NAME` for each name.
fn options<'n>(flag: &str, names: impl Iterator<Item = &'n str>) -> String {
    names.flat_map(|name| [format!(" {flag} "), shell_quote(name)]).collect()
}

pub fn is_test(path: &str) -> bool {
    let stem = file_name(path).strip_suffix(".py").unwrap_or_default();
    stem.starts_with("test_") || stem.ends_with("_test") || stem == "tests"
}

/// Returns the arguments for `python -m` that discover the test file `test`.
fn unittest_command(survey: &Survey<'_>, test: &str) -> String {
    match test.split_once('/') {
        Some((top @ ("test" | "tests"), _)) if survey.has(&format!("{top}/__init__.py")) => {
            format!("unittest discover -s {top} -t .")
        }
        Some((top @ ("test" | "tests"), _)) => format!("unittest discover -s {top}"),
        _ => "unittest discover".to_owned(),
    }
}
