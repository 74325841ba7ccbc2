//! Assigns each file a role in the scan, from the configuration or else by naming convention.

use std::sync::OnceLock;

use planproof_model::files::extension;
use planproof_model::paths::{Pattern, file_name, folder};
use planproof_model::text::is_in_word_list;
use schemars::JsonSchema;
use serde::Deserialize;

/// The `[scan.paths]` table's paths and globs. Each adds to what is found by convention.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Locations {
    pub exclude: Vec<String>,
    pub instructions: Vec<String>,
    pub plans: Vec<String>,
    pub proposals: Vec<String>,
    pub known_issues: Vec<String>,
    pub incidents: Vec<String>,
    pub rosters: Vec<String>,
    pub run_logs: Vec<String>,
    pub features: Vec<String>,
    pub reports: Vec<String>,
    pub todos: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// Third-party code, a fixture or build output.
    Excluded,
    /// A prompt, skill or guide for agents.
    Instructions,
    /// Documentation of the repository's current state.
    Doc,
    /// A document about the past or the future, such as a changelog or a plan. The paths in it need not exist.
    Record,
    Proposal,
    KnownIssues,
    Incident,
    Roster,
    RunLog,
    Feature,
    Report,
    TodoList,
    Code,
}

/// Maps paths to roles. Configured patterns take precedence over conventions.
pub struct Layout {
    configured: Vec<(LazyPattern, Role)>,
    plans: Vec<LazyPattern>,
}

/// A pattern that is compiled only if some path starts with its literal part.
struct LazyPattern {
    text: String,
    start: String,
    compiled: OnceLock<Pattern>,
}

impl LazyPattern {
    fn new(text: &str) -> Self {
        let start = text.split(['*', '?', '{', '\\']).next().unwrap_or_default().trim_end_matches('/');
        Self { text: text.to_owned(), start: start.to_owned(), compiled: OnceLock::new() }
    }

    fn matches(&self, path: &str) -> bool {
        path.starts_with(&self.start) && self.compiled.get_or_init(|| Pattern::new(&self.text)).matches(path)
    }
}

const FOREIGN: &str = "node_modules vendor vendored third_party third-party thirdparty external deps dist .venv venv site-packages \
    fixtures __fixtures__ testdata test-data __snapshots__ snapshots generated __generated__ .yarn";
const RECORDS: &str = "archive archived archives _archive old legacy deprecated attic history changelog changelogs changes .changeset releases \
    release-notes news blog _posts posts logs log journal sessions handoffs agent-handoffs learnings decisions adr adrs context memory memories \
    memory-updates plans plan planning .planning specs spec openspec .specify .kiro thoughts research audits audit reviews issues scratchpad tmp \
    templates template examples example samples sample migration migrations versioned_docs backlog tasks stories epics";
const RECORD_NAMES: &str = "changelog changes history news release releases migration migrating upgrading upgrade roadmap plan report audit \
    summary notes log backlog concept design spec prd vision old";
const INSTRUCTION_FILES: &str =
    "agents.md agent.md claude.md gemini.md skill.md copilot-instructions.md .cursorrules .windsurfrules .clinerules";
pub const INSTRUCTION_FOLDERS: &str =
    "prompts skills .claude .cursor .codex .gemini .opencode .agents .agent .windsurf .clinerules steering";

pub fn is_prose(path: &str) -> bool {
    ["md", "mdx", "mdc", "markdown"].iter().any(|known| extension(path).eq_ignore_ascii_case(known))
}

/// Returns whether the path has a common file extension, so that it is not a folder or a name in code.
pub fn names_file(path: &str) -> bool {
    let extensions = words!(
        "md mdx txt rst json jsonc yaml yml toml ini cfg js mjs cjs jsx ts tsx mts vue svelte astro css scss html py rb go rs \
         java kt swift c h cc cpp cs php sh bash ps1 sql proto graphql prisma dart ex exs tf xml gradle png jpg svg gif"
    );
    extensions.contains(extension(path))
}

/// Parses the date in a path, as in `reports/2026-02-14/lint.md` or `audit-20260214.md`.
pub fn date_in(path: &str) -> Option<jiff::civil::Date> {
    // `parse` would accept a sign.
    let two_digits = |text: &str| if text.starts_with('+') { None } else { text.get(..2)?.parse::<u8>().ok() };
    let date_at = |at: usize| {
        let year = 2000 + i16::from(two_digits(&path[at + 2..])?);
        let rest = path[at + 4..].strip_prefix('-').unwrap_or(&path[at + 4..]);
        let month = two_digits(rest)?;
        let day = two_digits(rest[2..].strip_prefix('-').unwrap_or(&rest[2..]))?;
        jiff::civil::Date::new(year, month.cast_signed(), day.cast_signed()).ok()
    };
    let starts_year =
        |at: &usize| path[*at..].starts_with("20") && !path[..*at].ends_with(|c: char| c.is_ascii_digit());
    memchr::memchr_iter(b'2', path.as_bytes()).filter(starts_year).find_map(date_at)
}

impl Layout {
    /// `own` lists the files that planproof writes. They are treated as records, so they produce no findings.
    pub fn new(locations: &Locations, own: &[String]) -> Self {
        let Locations {
            exclude,
            instructions,
            plans,
            proposals,
            known_issues,
            incidents,
            rosters,
            run_logs,
            features,
            reports,
            todos,
        } = locations;
        let lists = [
            (&exclude[..], Role::Excluded),
            (own, Role::Record),
            (instructions, Role::Instructions),
            (proposals, Role::Proposal),
            (known_issues, Role::KnownIssues),
            (incidents, Role::Incident),
            (rosters, Role::Roster),
            (run_logs, Role::RunLog),
            (features, Role::Feature),
            (reports, Role::Report),
            (todos, Role::TodoList),
        ];
        Self {
            configured: lists
                .into_iter()
                .flat_map(|(paths, role)| paths.iter().map(move |path| (LazyPattern::new(path), role)))
                .collect(),
            plans: plans.iter().map(|path| LazyPattern::new(path)).collect(),
        }
    }

    /// Returns whether the file with this role may be a plan that is still meant to be built.
    pub fn is_plan(&self, path: &str, role: Role) -> bool {
        // The backlog already tracks the plans of its own items.
        if role == Role::Excluded || !is_prose(path) || path.contains("BACKLOG-") {
            return false;
        }
        let lower = path.to_lowercase();
        let is_plan = self.plans.iter().any(|pattern| pattern.matches(path)) || is_plan_by_convention(&lower, role);
        is_plan && !is_archived_or_template(&lower) && !planproof_model::files::is_test(path)
    }

    pub fn role(&self, path: &str) -> Role {
        self.configured
            .iter()
            .find(|(pattern, _)| pattern.matches(path))
            .map_or_else(|| role_by_convention(&path.to_lowercase()), |(_, role)| *role)
    }
}

/// Returns whether a lower-case path is where one of the dialects keeps its plans.
fn is_plan_by_convention(path: &str, role: Role) -> bool {
    if !path.contains("plan") && !path.ends_with("tasks.md") {
        return false;
    }
    let has_word =
        |text: &str, list: &str| text.split(['/', '.', '-', '_', ' ']).any(|word| is_in_word_list(list, word));
    let (dir, name) = (folder(path), file_name(path));
    match role {
        // A prompt or skill may be about planning.
        Role::Instructions => has_word(dir, "plans execplans"),
        Role::Doc | Role::Record => {
            has_word(dir, "plans plan execplans")
                || has_word(name, "plan execplan")
                || (name == "tasks.md" && has_word(dir, "specs spec changes openspec"))
        }
        _ => false,
    }
}

fn role_by_convention(path: &str) -> Role {
    let name = file_name(path);
    let dir = folder(path);
    let is_in_folder = |list: &str| dir.split('/').any(|part| is_in_word_list(list, part));
    let stem = name.split('.').next().unwrap_or_default().replace('-', "_");
    let is_data = words!("md txt json log yaml yml html csv xml sarif").contains(extension(name));
    if dir.split('/').any(|part| words!(FOREIGN).contains(part)) || name.contains(".min.") {
        Role::Excluded
    } else if dir.contains("logs") && is_in_folder("task-logs task_logs run-logs agent-logs") {
        Role::RunLog
    } else if is_data && stem != "readme" && is_report(path, &stem) {
        Role::Report
    } else if name == "roster.json" {
        Role::Roster
    } else if dir == "features"
        && !is_in_word_list("feature md json", extension(path))
        && !is_in_word_list("index mod __init__ environment", &stem)
        && !name.starts_with('.')
    {
        Role::Feature
    } else if is_prose(path)
        || name.starts_with('.') && is_in_word_list(INSTRUCTION_FILES, name)
        || (matches!(stem.as_str(), "todo" | "todos" | "known_issues") && extension(path) == "txt")
        || name == "todo"
    {
        prose_role(path, &stem, &is_in_folder)
    } else {
        Role::Code
    }
}

/// Returns whether the file is a generated report.
///
/// The folder's name is not enough, since programs keep templates and data in folders named "reports" or "artifacts".
fn is_report(path: &str, stem: &str) -> bool {
    let (top, inner) = folder(path).split_once('/').unwrap_or((folder(path), ""));
    let inner = inner.split('/').next().unwrap_or_default();
    let looks_generated = || {
        is_in_word_list("log sarif", extension(path))
            || ["report", "audit", "output", "result", "coverage", "summary", "metrics", "baseline"]
                .iter()
                .any(|word| stem.contains(word))
            || stem.split('_').any(|word| matches!(word, "log" | "raw" | "scan"))
    };
    let is_in_folder = |list: &str| is_in_word_list(list, top) || is_in_word_list(list, inner);
    match () {
        () if top.is_empty() => extension(path) == "log" || (stem.starts_with("test_") && stem.contains("output")),
        () if is_in_folder("test_logs test-logs test-results") => true,
        () if !is_in_folder("artifacts reports") => false,
        () => date_in(path).is_some() || (looks_generated() && !is_in_word_list("src app docs templates config", top)),
    }
}

/// Returns whether a lower-case path belongs to something finished or abandoned, or to a template or an example.
pub fn is_archived_or_template(path: &str) -> bool {
    let is_archive = |part: &str| {
        let mut words = part.split(['_', '.', '-']);
        matches!(
            part,
            "old"
                | "attic"
                | "done"
                | "completed"
                | "implemented"
                | "accepted"
                | "rejected"
                | "resolved"
                | "closed"
                | "examples"
        ) || words
            .any(|word| matches!(word, "archive" | "archives" | "archived" | "removal" | "obsolete" | "deprecated"))
    };
    let is_template = |word: &str| matches!(word, "template" | "templates");
    folder(path).split('/').any(is_archive)
        || (path.contains("template") && path.split(['/', '_', '.', '-']).any(is_template))
}

fn prose_role(path: &str, stem: &str, is_in_folder: &dyn Fn(&str) -> bool) -> Role {
    let words: Vec<_> = stem.split('_').collect();
    let has = |list: &str| words.iter().any(|word| is_in_word_list(list, word));
    let is_index = is_in_word_list("readme index", stem);
    let is_for_agents = (is_in_folder(INSTRUCTION_FOLDERS)
        || (path.starts_with('.') && is_in_folder("commands agents rules")))
        && !is_in_folder("plans memory worktrees references");
    match () {
        () if is_archived_or_template(path)
            || planproof_model::files::is_test(path)
                && !is_index
                && !is_for_agents
                && !is_in_word_list(INSTRUCTION_FILES, file_name(path)) =>
        {
            Role::Record
        }
        () if is_in_word_list(INSTRUCTION_FILES, file_name(path))
            || is_for_agents
            || path.starts_with(".github/instructions/")
            || (folder(path) == "agents" && !is_index) =>
        {
            Role::Instructions
        }
        () if is_in_word_list("known_issues known_bugs known_problems", stem) => Role::KnownIssues,
        () if is_in_folder("incidents postmortems") && !is_index && !has("runbook playbook process guide policy") => {
            Role::Incident
        }
        () if (is_in_folder("todo todos") && !is_index) || is_in_word_list("todo todos", words[0]) => Role::TodoList,
        () if (is_in_folder("proposals proposal rfcs rfc ideas") && !is_index)
            || has("proposal") && !is_in_folder("openspec") =>
        {
            Role::Proposal
        }
        () if folder(path).split('/').any(|part| words!(RECORDS).contains(part))
            || words.iter().any(|word| words!(RECORD_NAMES).contains(word))
            || path.contains("issue_template")
            || (path.contains("20") && date_in(path).is_some()) =>
        {
            Role::Record
        }
        () => Role::Doc,
    }
}
