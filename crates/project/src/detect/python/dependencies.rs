//! Reads a Python project's lists of dependencies, and selects those that its checks need.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use planproof_model::paths::folder;
use regex::Regex;
use serde_json::Value;

use super::{Installer, REQUIREMENTS, ini};
use crate::detect::{Survey, strings};

/// The usual names of the extras and groups that checks need. Any other is selected only for a tool that it lists.
const USUAL_NAMES: [&str; 6] = ["test", "tests", "testing", "dev", "lint", "typing"];

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Source {
    Extra,
    /// In `[dependency-groups]`.
    Group,
    /// In Poetry's or PDM's own table.
    ToolGroup,
}

/// An extra or a group, which is installed only on request.
pub struct List {
    pub source: Source,
    pub name: String,
    requirements: Vec<String>,
    is_selected: bool,
}

#[derive(Default)]
pub struct Dependencies {
    lists: Vec<List>,
    /// The names of the packages that are installed whichever lists are selected.
    always_installed: BTreeSet<String>,
    /// Arguments for `pip install`, for what no list provides.
    pub added: Vec<String>,
}

impl Dependencies {
    /// Reads the project's lists, or those of all packages in `workspace`, and selects those with a usual name.
    pub fn read(survey: &Survey<'_>, project: &Value, workspace: &[Value], installer: Installer) -> Self {
        let mut found = Self::default();
        for manifest in if workspace.is_empty() { std::slice::from_ref(project) } else { workspace } {
            found.read_pyproject(manifest, installer);
        }
        let setup_cfg = ini::section(&survey.read("setup.cfg"), "options.extras_require").unwrap_or_default();
        found.add_lists(Source::Extra, &setup_cfg, |_, list| strings(list).map(str::to_owned).collect());
        match installer {
            Installer::Pip => {
                found.read_setup_py(&survey.read("setup.py"));
                for name in REQUIREMENTS {
                    found.read_requirements_file(survey, name);
                }
            }
            Installer::Pipenv => {
                let pipfile = survey.toml("Pipfile");
                let names = ["packages", "dev-packages"].into_iter().flat_map(|table| keys(&pipfile[table]));
                found.always_installed.extend(names.map(|name| package_name(&name)));
            }
            _ => {}
        }
        found
    }

    fn read_pyproject(&mut self, manifest: &Value, installer: Installer) {
        let tool = &manifest["tool"];
        let owned = |list: &Value| strings(list).map(str::to_owned).collect::<Vec<_>>();
        let mut always = owned(&manifest["project"]["dependencies"]);
        self.add_lists(Source::Extra, &manifest["project"]["optional-dependencies"], |_, list| owned(list));
        let groups = &manifest["dependency-groups"];
        self.add_lists(Source::Group, groups, |name, _| group_requirements(groups, name));
        match installer {
            Installer::Uv => always.extend(owned(&tool["uv"]["dev-dependencies"])),
            Installer::Poetry => {
                let poetry = &tool["poetry"];
                let is_required = |name: &String| poetry["dependencies"][name]["optional"] != true;
                always.extend(keys(&poetry["dependencies"]).into_iter().filter(is_required));
                always.extend(keys(&poetry["dev-dependencies"]));
                self.add_lists(Source::Extra, &poetry["extras"], |_, list| owned(list));
                self.add_lists(Source::ToolGroup, &poetry["group"], |_, group| keys(&group["dependencies"]));
            }
            // Only PDM can install its `-e` entries.
            _ => self.add_lists(Source::ToolGroup, &tool["pdm"]["dev-dependencies"], |_, list| {
                strings(list).filter(|entry| !entry.starts_with('-')).map(str::to_owned).collect()
            }),
        }
        self.always_installed.extend(always.iter().map(|requirement| package_name(requirement)));
    }

    /// Reads extras without running the script: any key or variable may be one, since pip only warns of a wrong guess.
    fn read_setup_py(&mut self, script: &str) {
        static ENTRY: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new(r#"([\w.-]+)["']?\]?\s*[:=]\s*(?:\[((?:\s|,|#.*|"[^"]*"|'[^']*')*))?"#)
                .expect("the pattern is valid")
        });
        let has_extras = script.contains("extras_require");
        for entry in ENTRY.captures_iter(script) {
            let items = entry.get(2).map_or("", |items| items.as_str());
            let items = shlex::split(items).unwrap_or_default();
            let items: Vec<_> =
                items.iter().map(|item| item.trim_matches(',').to_owned()).filter(|item| !item.is_empty()).collect();
            match &entry[1] {
                "tests_require" => items.iter().for_each(|item| self.add(item)),
                name if has_extras && !name.to_lowercase().contains("require") => {
                    self.add_list(Source::Extra, name, items);
                }
                _ => {}
            }
        }
    }

    /// Records the packages that a requirements file installs, with those of the files that it includes.
    pub fn read_requirements_file(&mut self, survey: &Survey<'_>, path: &str) {
        let mut pending = vec![path.to_owned()];
        let mut seen = BTreeSet::new();
        while let Some(path) = pending.pop() {
            if !seen.insert(path.clone()) {
                continue;
            }
            for line in survey.read(&path).lines() {
                if let Some(included) = line.strip_prefix("-r").and_then(|rest| rest.split_whitespace().next()) {
                    pending.extend(survey.resolve(folder(&path), included));
                } else {
                    self.always_installed.insert(package_name(line));
                }
            }
        }
    }

    fn add_lists(&mut self, source: Source, table: &Value, requirements: impl Fn(&str, &Value) -> Vec<String>) {
        for (name, list) in table.as_object().into_iter().flatten() {
            self.add_list(source, name, requirements(name, list));
        }
    }

    fn add_list(&mut self, source: Source, name: &str, requirements: Vec<String>) {
        if let Some(list) = self.lists.iter_mut().find(|list| list.source == source && list.name == name) {
            list.requirements.extend(requirements);
        } else {
            self.lists.push(List {
                source,
                name: name.to_owned(),
                requirements,
                is_selected: USUAL_NAMES.contains(&name),
            });
        }
    }

    /// Installs a requirement that no list provides.
    pub fn add(&mut self, requirement: &str) {
        self.always_installed.insert(package_name(requirement));
        self.added.push(requirement.to_owned());
    }

    pub fn select_list(&mut self, source: Source, name: &str) {
        for list in &mut self.lists {
            list.is_selected |= list.source == source && package_name(&list.name) == package_name(name);
        }
    }

    pub fn installs(&self, package: &str) -> bool {
        self.always_installed.iter().any(|name| provides(name, package))
            || self.lists.iter().any(|list| list.is_selected && list.provides(package))
    }

    /// Selects the shortest list with `package`, unless it is installed anyway. Returns false if no list has it.
    pub fn select(&mut self, package: &str) -> bool {
        if self.installs(package) {
            return true;
        }
        let lists = self.lists.iter_mut().filter(|list| list.provides(package));
        let Some(list) = lists.min_by_key(|list| list.requirements.len()) else { return false };
        list.is_selected = true;
        true
    }

    /// Returns the names of the selected lists.
    pub fn selected(&self, source: Source) -> impl Iterator<Item = &str> {
        self.lists.iter().filter(move |list| list.is_selected && list.source == source).map(|list| list.name.as_str())
    }

    /// Returns the requirements in the selected lists that pass `filter`, each once.
    pub fn requirements(&self, filter: impl Fn(&List) -> bool) -> Vec<String> {
        let lists = self.lists.iter().filter(|list| list.is_selected && filter(list));
        lists.flat_map(|list| &list.requirements).cloned().collect::<BTreeSet<_>>().into_iter().collect()
    }
}

impl List {
    fn provides(&self, package: &str) -> bool {
        self.requirements.iter().any(|requirement| provides(&package_name(requirement), package))
    }
}

/// Returns whether installing `name` installs `package`. A pytest plugin depends on pytest.
fn provides(name: &str, package: &str) -> bool {
    name == package || (package == "pytest" && name.starts_with("pytest-") && name != "pytest-runner")
}

/// Returns the normalised name at the start of a requirement.
fn package_name(requirement: &str) -> String {
    let name = requirement.trim_start().split(|c: char| !c.is_alphanumeric() && !"-_.".contains(c)).next();
    name.unwrap_or_default().to_lowercase().replace(['_', '.'], "-")
}

fn keys(table: &Value) -> Vec<String> {
    table.as_object().into_iter().flat_map(|table| table.keys().cloned()).collect()
}

/// Returns the requirements of a group in `[dependency-groups]`, with those of each `include-group`.
fn group_requirements(groups: &Value, name: &str) -> Vec<String> {
    let mut requirements = Vec::new();
    let mut pending = vec![name];
    let mut seen = BTreeSet::new();
    while let Some(name) = pending.pop() {
        let name = package_name(name);
        let group = groups.as_object().into_iter().flatten().find(|(other, _)| package_name(other) == name);
        if let Some((_, group)) = group
            && seen.insert(name)
        {
            requirements.extend(strings(group).map(str::to_owned));
            pending.extend(group.as_array().into_iter().flatten().filter_map(|entry| entry["include-group"].as_str()));
        }
    }
    requirements
}
