//! Detects commands for npm, pnpm, yarn and bun.

mod scripts;
mod workspace;

use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

use self::scripts::Scripts;
use self::workspace::Package;
use super::{Found, Kind, Survey, in_folder};

/// Lock files and their package managers, in order of precedence.
const LOCKS: [(&str, &str); 6] = [
    ("pnpm-lock.yaml", "pnpm"),
    ("yarn.lock", "yarn"),
    ("bun.lock", "bun"),
    ("bun.lockb", "bun"),
    ("package-lock.json", "npm"),
    ("npm-shrinkwrap.json", "npm"),
];

// The usual names of the scripts for each kind of check, in order of precedence.
const TEST_SCRIPTS: &[&str] = &["test"];
const TYPE_SCRIPTS: &[&str] = &["typecheck", "type-check", "check-types", "check:types", "check:type", "types", "tsc"];
const LINT_SCRIPTS: &[&str] = &["lint", "check:lint"];

struct Manager {
    name: &'static str,
    /// The prefix of the folder to install in: the workspace's root, or else the project's.
    up: String,
    has_lock: bool,
    /// Whether it is Yarn 2 or later.
    is_berry: bool,
}

pub fn detect(survey: &Survey<'_>, found: &mut Found) {
    if !survey.has("package.json") && !survey.has("pnpm-workspace.yaml") {
        return;
    }
    let manager = Manager::find(survey);
    let project = Package::read(survey, "package.json");
    let members = workspace::members(survey, &manager.up);
    if manager.has_lock || !members.is_empty() || project.dependencies().next().is_some() {
        found.setup.push(in_folder(&manager.up, &manager.install()));
    }

    let scripts = manager.scripts(&project);
    let own = chosen_scripts(&scripts);
    let has_own = |kind| own.iter().any(|(own, _)| *own == kind);
    let inner: Vec<_> = members.iter().filter(|member| member.is_inside_project()).collect();
    let mut checks: Vec<_> = own.iter().map(|(kind, name)| (*kind, manager.run(name))).collect();
    if !has_own(Kind::Test) {
        let wanted = [(Kind::Test, TEST_SCRIPTS), (Kind::Types, TYPE_SCRIPTS), (Kind::Lint, LINT_SCRIPTS)];
        for (kind, names) in wanted.into_iter().filter(|(kind, _)| !has_own(*kind)) {
            checks.extend(names.iter().flat_map(|name| manager.run_in_members(&inner, name)).map(|run| (kind, run)));
        }
    }

    let already_run = scripts.commands(own.iter().map(|(_, name)| *name));
    let has_type_check =
        TYPE_SCRIPTS.iter().any(|name| scripts.has(name)) || checks.iter().any(|(kind, _)| *kind == Kind::Types);
    if !has_type_check
        && let Some(tsc) = tsc_command(survey, &manager, &project)
        && !scripts.is_covered(&tsc, &already_run)
    {
        checks.push((Kind::Types, tsc));
    }

    // Checks that import another package's build output need it to be built first.
    let unbuilt = workspace::build_order(survey, &project, &members);
    if !unbuilt.is_empty() && !checks.is_empty() {
        let build = manager.run("build");
        if !manager.up.is_empty() || !scripts.has("build") {
            let builds = unbuilt.iter().filter(|member| manager.scripts(member).has("build"));
            let builds: Vec<_> = builds.map(|member| format!("({})", in_folder(&member.folder, &build))).collect();
            if !builds.is_empty() {
                checks.push((Kind::Build, builds.join(" && ")));
            }
        } else if !scripts.is_covered(&build, &scripts.commands(["test"])) {
            checks.push((Kind::Build, build));
        }
    }
    checks.sort_by_key(|(kind, _)| *kind);
    found.checks.extend(checks);
}

/// Returns a package's script for each kind of check, unless another of those scripts already runs it.
fn chosen_scripts(scripts: &Scripts<'_>) -> Vec<(Kind, &'static str)> {
    let mut chosen: Vec<(Kind, &str)> = Vec::new();
    // A lint script may include the type check, so it is considered first.
    for (kind, names) in [(Kind::Test, TEST_SCRIPTS), (Kind::Lint, LINT_SCRIPTS), (Kind::Types, TYPE_SCRIPTS)] {
        let already_run = scripts.commands(chosen.iter().map(|(_, name)| *name));
        if let Some(name) = names.iter().find(|name| scripts.has(name))
            && !scripts.commands([*name]).is_subset(&already_run)
        {
            chosen.push((kind, name));
        }
    }
    chosen
}

/// Returns the type check of a TypeScript project that has no script for it.
fn tsc_command(survey: &Survey<'_>, manager: &Manager, project: &Package) -> Option<String> {
    let has_typescript = |package: &Package| package.dependencies().any(|name| name == "typescript");
    let is_own = has_typescript(project);
    let root = Package::read(survey, &format!("{}package.json", manager.up));
    if !survey.has("tsconfig.json") || !(is_own || has_typescript(&root)) {
        return None;
    }
    // Plug'n'Play has no `node_modules/.bin`, and shows a package only its own dependencies' programs.
    let program = match (manager.is_berry, is_own) {
        (true, true) => "yarn tsc",
        (true, false) => "yarn run -T tsc",
        (false, _) => "tsc",
    };
    // Only build mode checks the referenced projects.
    let has_references = parse_jsonc(&survey.read("tsconfig.json"))["references"][0].is_object();
    Some(format!("{program} {}", if has_references { "-b" } else { "--noEmit" }))
}

/// Parses JSON that may have comments and trailing commas. Returns null if it is invalid.
fn parse_jsonc(text: &str) -> Value {
    // Each pattern also matches strings, and puts them back, so that it never matches inside one.
    static EXTENSIONS: LazyLock<[Regex; 2]> = LazyLock::new(|| {
        [r#"("(?:[^"\\]|\\.)*")|//.*|/\*(?s:.*?)\*/"#, r#"("(?:[^"\\]|\\.)*")|,\s*([\]}])"#]
            .map(|pattern| Regex::new(pattern).expect("the pattern is valid"))
    });
    let json = EXTENSIONS.iter().fold(text.to_owned(), |text, pattern| pattern.replace_all(&text, "$1$2").into_owned());
    serde_json::from_str(&json).unwrap_or_default()
}

impl Manager {
    fn find(survey: &Survey<'_>) -> Self {
        let locks_in = |up: &str| {
            let present = LOCKS.iter().filter(|(lock, _)| survey.has(&format!("{up}{lock}")));
            present.map(|(_, manager)| *manager).collect::<Vec<_>>()
        };
        let is_own_workspace = |up: &str| workspace::members(survey, up).iter().any(|member| member.folder.is_empty());
        let up =
            survey.ancestor_prefixes().find(|up| !locks_in(up).is_empty() || is_own_workspace(up)).unwrap_or_default();
        let locks = locks_in(&up);
        let root = survey.json(&format!("{up}package.json"));
        let declared = root["packageManager"].as_str().unwrap_or_default();
        let default = if survey.has(&format!("{up}pnpm-workspace.yaml")) { "pnpm" } else { "npm" };
        let named = LOCKS.iter().map(|(_, name)| *name).find(|name| declared.starts_with(name));
        let name = named.or(locks.first().copied()).unwrap_or(default);
        let is_berry = name == "yarn"
            && (survey.has(&format!("{up}.yarnrc.yml"))
                || declared.strip_prefix("yarn@").is_some_and(|version| !version.starts_with("1."))
                || survey.read(&format!("{up}yarn.lock")).contains("\n__metadata:"));
        Self { name, has_lock: locks.contains(&name), is_berry, up }
    }

    fn install(&self) -> String {
        let arguments = match (self.name, self.has_lock) {
            ("npm", true) => "ci",
            ("npm", false) => "install --no-package-lock",
            (_, true) if self.is_berry => "install --immutable",
            // With `CI` set, Yarn would refuse to create the lock file.
            (_, false) if self.is_berry => "install --no-immutable",
            (_, true) => "install --frozen-lockfile",
            (_, false) => "install",
        };
        // Bun links packages to its cache by default, but work trees must not share writable files.
        format!("{} {arguments}{}", self.name, if self.name == "bun" { " --backend=copyfile" } else { "" })
    }

    fn scripts<'a>(&self, package: &'a Package) -> Scripts<'a> {
        Scripts { table: &package.manifest["scripts"], runs_hooks: !self.is_berry }
    }

    fn run(&self, script: &str) -> String {
        match (self.name, script) {
            ("npm", "test") => "npm test".to_owned(),
            (name, _) => format!("{name} run {script}"),
        }
    }

    /// Returns the checks that run `script` in the members that need it. A failing member does not stop the others.
    fn run_in_members(&self, members: &[&Package], script: &str) -> Vec<String> {
        let needs_it = |member: &Package| chosen_scripts(&self.scripts(member)).iter().any(|(_, name)| *name == script);
        let (needed, unneeded): (Vec<&Package>, Vec<&Package>) = members
            .iter()
            .filter(|member| member.manifest["scripts"][script].is_string())
            .partition(|member| needs_it(member));
        // One recursive command also covers packages that are added later.
        let is_for_all = !needed.is_empty() && unneeded.is_empty() && self.up.is_empty();
        match self.name {
            "npm" if is_for_all => vec![format!("{} --workspaces --if-present", self.run(script))],
            // When sorting, pnpm skips the dependents of a package that fails.
            "pnpm" if is_for_all => vec![format!("pnpm -r --no-bail --no-sort run {script}")],
            "bun" if is_for_all => vec![format!("bun run --filter '*' {script}")],
            // Yarn's recursive commands stop at the first failure.
            _ => needed.iter().map(|member| in_folder(&member.folder, &self.run(script))).collect(),
        }
    }
}
