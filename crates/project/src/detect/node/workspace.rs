//! Reads the packages of an npm, pnpm, Yarn or Bun workspace.

use std::collections::{BTreeMap, BTreeSet};

use planproof_model::paths::folder;
use serde_json::Value;

use crate::detect::{Survey, strings};

pub struct Package {
    /// Relative to the project's root, and empty for the root itself.
    pub folder: String,
    pub manifest: Value,
}

impl Package {
    pub fn read(survey: &Survey<'_>, manifest: &str) -> Self {
        Self { folder: folder(manifest).to_owned(), manifest: survey.json(manifest) }
    }

    pub fn is_inside_project(&self) -> bool {
        !self.folder.is_empty() && self.folder.split('/').next() != Some("..")
    }

    pub fn dependencies(&self) -> impl Iterator<Item = &str> {
        let lists = ["dependencies", "devDependencies", "optionalDependencies"];
        lists
            .into_iter()
            .filter_map(|list| self.manifest[list].as_object())
            .flat_map(|list| list.keys())
            .map(String::as_str)
    }

    /// Returns whether importing the package can lead to a file that is not tracked, and so has to be built.
    fn has_untracked_entry_point(&self, survey: &Survey<'_>) -> bool {
        let fields = if self.manifest["exports"].is_null() { &["main", "module", "types"][..] } else { &["exports"] };
        let mut targets: Vec<_> = fields.iter().map(|field| &self.manifest[field]).collect();
        while let Some(target) = targets.pop() {
            match target {
                Value::Object(conditions) => targets.extend(conditions.values()),
                Value::Array(fallbacks) => targets.extend(fallbacks),
                Value::String(path) => {
                    // A prefix, since the path may be a pattern or a folder, or lack its extension.
                    let prefix = survey.resolve(&self.folder, path.split('*').next().unwrap_or(path));
                    if prefix.is_some_and(|prefix| !survey.has_prefix(&prefix)) {
                        return true;
                    }
                }
                _ => {}
            }
        }
        false
    }
}

/// Returns the members of the workspace whose root is at `up`, without the root.
pub fn members(survey: &Survey<'_>, up: &str) -> Vec<Package> {
    let pnpm: Value = serde_saphyr::from_str(&survey.read(&format!("{up}pnpm-workspace.yaml"))).unwrap_or_default();
    let root = survey.json(&format!("{up}package.json"));
    let lists = [&pnpm["packages"], &root["workspaces"], &root["workspaces"]["packages"]];
    let globs: Vec<_> =
        lists.into_iter().find(|list| list.is_array()).into_iter().flat_map(strings).map(str::to_owned).collect();
    survey.workspace_manifests(up, "package.json", &globs).into_iter().map(|path| Package::read(survey, path)).collect()
}

/// Returns the members whose build output the project's packages import, each after those that it depends on.
pub fn build_order<'a>(survey: &Survey<'_>, project: &'a Package, members: &'a [Package]) -> Vec<&'a Package> {
    let by_name: BTreeMap<_, _> =
        members.iter().filter_map(|member| Some((member.manifest["name"].as_str()?, member))).collect();
    let dependencies = |package: &'a Package| package.dependencies().filter_map(|name| by_name.get(name).copied());
    let importers = members.iter().filter(|member| member.is_inside_project()).chain([project]);

    // A depth-first search. The flag is set once the package's dependencies are on the stack above it.
    let mut stack: Vec<_> = importers.flat_map(dependencies).map(|package| (package, false)).collect();
    let mut seen = BTreeSet::new();
    let mut order = Vec::new();
    while let Some((package, is_expanded)) = stack.pop() {
        if is_expanded {
            order.push(package);
        } else if seen.insert(&package.folder) {
            stack.push((package, true));
            stack.extend(dependencies(package).map(|dependency| (dependency, false)));
        }
    }
    order.retain(|package| package.has_untracked_entry_point(survey));
    order
}
