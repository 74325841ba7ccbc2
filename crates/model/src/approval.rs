//! The approval policy: which changes need a person.

use std::fmt;

use globset::{Glob, GlobSet};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::paths::{Pattern, file_name};
use crate::text::{abbreviated_list, count, is_in_word_list, one_line};
use crate::{Change, FileAction, Slice, files};

const DATA: &[&str] = &["*migrations*", "*migrate/*", "*alembic/*", "*schema*", "*.sql", "*.prisma"];
const CONFIGURATION: &[&str] = &[
    "tsconfig*.json",
    "*.config.*",
    "config.{json,toml,yaml,yml,ini}",
    "config/*",
    "settings.py",
    "application*.{properties,yaml,yml}",
    ".env",
    ".env.*",
    ".npmrc",
    ".cargo/*",
    ".gitmodules",
    ".pre-commit-config.yaml",
    ".husky/*",
    ".githooks/*",
];
const DEPLOYMENT: &[&str] = &[
    "Dockerfile*",
    "*compose*.{yaml,yml}",
    ".github/workflows/*",
    ".gitlab-ci.yml",
    ".circleci/*",
    "Jenkinsfile",
    "*.{tf,tfvars}",
    "{deploy,deployment,deployments,helm,k8s,kubernetes}/*",
    "deploy.*",
    "{Procfile,fly.toml,netlify.toml,vercel.json,wrangler.toml,serverless.yml}",
];
const INSTRUCTIONS: &[&str] = &[
    "{AGENTS,CLAUDE,GEMINI,SKILL}.md",
    "{.claude,.codex,.cursor,.gemini,.agents,.planproof}/*",
    "{.cursorrules,.mcp.json,opencode.json,copilot-instructions.md}",
    "prompts/*",
    "*.prompt.md",
    files::CONFIG_FILE,
];

/// The kinds of file whose changes need approval by default.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SensitiveFileKind {
    Data,
    Dependencies,
    Configuration,
    Deployment,
    Instructions,
}

impl SensitiveFileKind {
    pub const ALL: [Self; 5] =
        [Self::Data, Self::Dependencies, Self::Configuration, Self::Deployment, Self::Instructions];

    fn patterns(self) -> Vec<&'static str> {
        match self {
            Self::Data => DATA.to_vec(),
            Self::Dependencies => files::dependency_files().filter(|name| !files::is_lock_file(name)).collect(),
            Self::Configuration => CONFIGURATION.to_vec(),
            Self::Deployment => DEPLOYMENT.to_vec(),
            Self::Instructions => INSTRUCTIONS.to_vec(),
        }
    }

    /// Returns the changed paths of this kind.
    pub fn matching_paths(self, changes: &[Change]) -> Vec<&str> {
        let globs = PathGlobs::new(self.patterns());
        changes
            .iter()
            .map(|change| change.path.as_str())
            .filter(|path| globs.first_match(path, |pattern| pattern_applies(pattern, path)).is_some())
            .collect()
    }
}

/// The `[approval]` table.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Policy {
    /// Creating this many files or more needs approval.
    pub files_created: usize,
    pub files_modified: usize,
    pub files_deleted: usize,
    /// Globs for files that do not count towards `files_created` and `files_modified`.
    pub auto_approve: Vec<String>,
    /// Globs for files that always need approval.
    pub require_approval: Vec<String>,
}

impl Default for Policy {
    fn default() -> Self {
        Self {
            files_created: 3,
            files_modified: 5,
            files_deleted: 1,
            auto_approve: ["*.md", "*.test.ts", "*.spec.ts"].map(String::from).into(),
            require_approval: SensitiveFileKind::ALL
                .into_iter()
                .flat_map(SensitiveFileKind::patterns)
                .map(String::from)
                .collect(),
        }
    }
}

/// A reason why a plan or a change must wait for a person.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "rule", rename_all = "kebab-case")]
pub enum Trigger {
    /// The number of files with this action reached the policy's limit.
    Count { action: FileAction, limit: usize, paths: Vec<String> },
    /// The path matches a pattern in `require_approval`.
    Path { path: String, pattern: String },
    /// The path is planproof's configuration or one of its prompts.
    Rules { path: String },
    /// A step that only a person can do.
    Step { text: String },
    /// This system cannot sandbox agents and checks.
    NoSandbox,
    /// The fixer disputes a finding, and no quote from the plan has settled that.
    Dispute { finding: String, summary: String, reason: String },
    /// The slice changes nothing, and only the auditor says that its work is already there.
    Unchanged,
    /// A person has rejected an earlier change of the slice to this file.
    Rejected { path: String },
    /// The file had a conflict after a person rejected `slice`, so the rejected work may be in it.
    Conflict { path: String, slice: String },
    /// No auditor could compare the two sides of this file's conflict in a merge.
    Resolution { path: String },
}

impl Trigger {
    pub(crate) fn is_step(&self) -> bool {
        matches!(self, Self::Step { .. })
    }
}

impl fmt::Display for Trigger {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Count { action, limit, paths } => {
                let (files, past) = (count(paths.len(), "file"), action.past());
                write!(f, "{files} {past}: {} (approval.files_{past} = {limit})", abbreviated_list(paths))
            }
            Self::Step { text } => f.write_str(&one_line(text, 400)),
            Self::NoSandbox => f.write_str(
                "this system has no sandbox, so agents and checks can write wherever you can (to accept that for all plans, set sandbox.mode = \"off\")",
            ),
            Self::Dispute { summary, reason, .. } => write!(f, "{}; the fixer disputes that: {}", one_line(summary, 300), one_line(reason, 400)),
Self::Unchanged => f.write_str("nothing was changed, and only the auditor finds that the work is already there"),
Self::Rejected { path } => write!(f, "an earlier change of this slice to {path} was rejected"),
            Self::Conflict { path, slice } => {
                write!(f, "{path} had a conflict after slice {slice} was rejected, and may still hold the rejected work")
            }
            Self::Resolution { path } => write!(f, "{path} had a conflict, and nothing shows that both sides' changes are kept"),
Self::Rules { path } => write!(f, "{path} sets the rules of the run"),
            Self::Path { path, pattern } => write!(f, "{path} matches \"{pattern}\" (approval.require_approval)"),
        }
    }
}

impl Policy {
    /// Returns the first pattern that is not a valid glob, with the reason.
    pub fn invalid_pattern(&self) -> Option<(&str, String)> {
        let mut patterns = self.auto_approve.iter().chain(&self.require_approval);
        let invalid =
            patterns.find_map(|pattern| Some((pattern.as_str(), Glob::new(pattern).err()?.kind().to_string())));
        // The defaults are known to compile, and compiling them here would slow down every command.
        if invalid.is_some() || *self == Self::default() {
            return invalid;
        }
        // A list that is too large to compile would silently match nothing.
        let mut lists = [&self.auto_approve, &self.require_approval].into_iter();
        let too_large = lists.find(|list| PathGlobs::new(*list).globs.len() < list.len())?;
        let longest = too_large.iter().max_by_key(|pattern| pattern.len())?;
        Some((longest.as_str(), "its list is too large to compile".to_owned()))
    }

    /// Returns the reasons why these changes need approval.
    pub fn triggers(&self, changes: &[Change]) -> Vec<Trigger> {
        if changes.is_empty() {
            return Vec::new();
        }
        let auto = PathGlobs::new(&self.auto_approve);
        let required = PathGlobs::new(&self.require_approval);
        let limits = [self.files_created, self.files_modified, self.files_deleted];
        let counts = FileAction::ALL.into_iter().zip(limits).filter_map(|(action, limit)| {
            let counted = |path: &str| {
                !is_test_or_lock_file(path)
                    && (action == FileAction::Delete || auto.first_match(path, |_| true).is_none())
            };
            let paths: Vec<_> =
                changes.iter().filter(|c| c.action == action && counted(&c.path)).map(|c| c.path.clone()).collect();
            if paths.len() >= limit.max(1) { Some(Trigger::Count { action, limit, paths }) } else { None }
        });
        let paths = changes.iter().filter_map(|change| {
            let pattern = required.first_match(&change.path, |pattern| pattern_applies(pattern, &change.path))?;
            Some(Trigger::Path { pattern: pattern.to_owned(), path: change.path.clone() })
        });
        counts.chain(paths).collect()
    }

    /// Returns the triggers for the changes in a slice's actual diff that a reader of the plan could not foresee.
    ///
    /// `approved` says whether a person approved the plan.
    pub(crate) fn triggers_for_diff(
        &self,
        slice: &Slice,
        changes: &[Change],
        plan_text: &str,
        approved: bool,
    ) -> Vec<Trigger> {
        let listed: Vec<_> = slice.files.iter().map(|file| (Pattern::new(&file.path), file.action)).collect();
        let unforeseen = |change: &&Change| {
            let covering = || listed.iter().filter(|(entry, _)| entry.matches(&change.path));
            match (listed.is_empty(), approved) {
                (true, _) => !(approved && slice.foresees(plan_text, &change.path)),
                // Only a folder or a glob can hide files from the proposal.
                (false, false) => {
                    (covering().count() > 0 || change.action == FileAction::Delete)
                        && !covering().any(|(entry, _)| entry.names(&change.path))
                }
                (false, true) => {
                    change.action == FileAction::Delete
                        && !covering().any(|(_, action)| *action == FileAction::Delete)
                        && !mentions(plan_text, &change.path)
                }
            }
        };
        let mut triggers = self.triggers(
            &changes.iter().filter(|change| !change.is_moved_test()).filter(unforeseen).cloned().collect::<Vec<_>>(),
        );
        if approved {
            triggers.retain(|t| !matches!(t, Trigger::Count { action: FileAction::Create | FileAction::Modify, .. }));
        }
        triggers
    }
}

/// Tests and lock files accompany other changes. Tests have a gate of their own, and lock files are generated.
fn is_test_or_lock_file(path: &str) -> bool {
    files::is_test(path) || files::is_lock_file(path)
}

/// Returns whether a pattern that matches the path also makes it sensitive.
///
/// A user's own pattern always does. The default ones exempt tests, lock files, and source code under `config/`.
fn pattern_applies(pattern: &str, path: &str) -> bool {
    let is_default = SensitiveFileKind::ALL.into_iter().any(|kind| kind.patterns().contains(&pattern));
    if !is_default || files::is_rule_file(path) {
        return true;
    }
    let is_configuration_code = pattern == "config/*" && files::is_source_code(path);
    !is_test_or_lock_file(path) && !is_configuration_code
}

impl Slice {
    /// Returns whether a person who has read the plan would expect this slice to change the file.
    pub(crate) fn foresees(&self, plan_text: &str, path: &str) -> bool {
        let is_manifest = files::dependency_files().any(|name| Pattern::new(name).matches(file_name(path)));
        mentions(plan_text, path) || (is_manifest && self.orders_a_dependency())
    }

    /// Returns whether a line of the slice says to add or remove a dependency, or has the command for that.
    pub fn orders_a_dependency(&self) -> bool {
        self.text.lines().any(|line| {
            let line = line.to_lowercase();
            let words: Vec<_> = line.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).collect();
            let has = |list: &str| words.iter().any(|word| is_in_word_list(list, word));
            let is_command = |three: &[&str]| {
                is_in_word_list("npm pnpm yarn bun pip uv poetry cargo go bundle composer", three[0])
                    && is_in_word_list("add install get require", three[1])
            };
            let is_order =
                has("add install remove upgrade bump") && has("dependency dependencies devdependency devdependencies");
            (is_order && !has("no not never without")) || words.windows(3).any(is_command)
        })
    }
}

/// Returns whether the text has the path, its file name, or one of its folders (ending in `/`) as a separate word.
pub fn mentions(text: &str, path: &str) -> bool {
    let words = text.split(|c: char| c.is_whitespace() || "`\"'(),;:<>*".contains(c));
    words.map(|word| word.trim_start_matches("./").trim_end_matches(['.', '!', '?'])).any(|word| {
        word == path
            || (word.contains('.') && word == file_name(path))
            || (word.ends_with('/') && path.starts_with(word))
    })
}

/// Globs that match a whole path or any suffix of its components. `*` also matches `/`.
struct PathGlobs {
    /// The patterns as written, in the same order as `globs`.
    patterns: Vec<String>,
    globs: GlobSet,
}

impl PathGlobs {
    fn new(patterns: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        let parse = |pattern: &str| {
            let tail = pattern.trim_start_matches("./").trim_matches('/');
            Some((pattern.to_owned(), Glob::new(&format!("**/{tail}")).ok()?))
        };
        let (patterns, globs): (_, Vec<_>) = patterns.into_iter().filter_map(|pattern| parse(pattern.as_ref())).unzip();
        Self { patterns, globs: GlobSet::new(globs).unwrap_or_default() }
    }

    /// Returns the first pattern that `applies` accepts, and that matches the path or one of its parent folders.
    fn first_match(&self, path: &str, applies: impl Fn(&str) -> bool) -> Option<&str> {
        let ends = path.match_indices('/').map(|(at, _)| at).chain([path.len()]);
        let matches = ends.flat_map(|end| self.globs.matches(&path[..end]));
        matches.filter(|index| applies(&self.patterns[*index])).min().map(|index| self.patterns[index].as_str())
    }
}

#[cfg(test)]
mod tests {
    use FileAction::{Create, Delete, Modify};

    use super::*;
    use crate::PlannedFile;

    fn changes(action: FileAction, paths: &str) -> Vec<Change> {
        paths.split(' ').map(|path| Change::new(action, path)).collect()
    }

    fn needs_person(action: FileAction, paths: &str) -> bool {
        !Policy::default().triggers(&changes(action, paths)).is_empty()
    }

    #[test]
    fn counts_trigger_at_their_limit() {
        assert!(!needs_person(Create, "a b") && needs_person(Create, "a b c"));
        assert!(!needs_person(Modify, "a b c d") && needs_person(Modify, "a b c d e"));
        assert!(needs_person(Delete, "a"));
    }

    #[test]
    fn auto_approved_files_count_only_when_deleted_or_required() {
        assert!(!needs_person(Create, "a.md docs/b.md src/c.test.ts d"));
        assert!(needs_person(Delete, "a.md"));
        assert!(needs_person(Modify, "docs/AGENTS.md"));
    }

    #[test]
    fn the_defaults_cover_each_sensitive_kind() {
        assert_eq!(Policy::default().invalid_pattern(), None);
        let sensitive = "db/migrations/1.py prisma/schema.prisma web/package.json Cargo.toml requirements-dev.txt go.mod \
                         tsconfig.json vite.config.ts .env Dockerfile .github/workflows/ci.yml infra/main.tf CLAUDE.md \
                         .claude/agents/a.md .planproof/prompts/builder.md planproof.toml";
        for path in sensitive.split(' ') {
            assert!(needs_person(Modify, path), "{path}");
        }
        for path in ["src/config.rs", "mypackage.json", "src/environment.ts", "Cargo.lock"] {
            assert!(!needs_person(Modify, path), "{path}");
        }
    }

    #[test]
    fn a_folder_rule_covers_what_is_in_it() {
        let policy = Policy { require_approval: vec!["src/billing/".into()], ..Policy::default() };
        assert_eq!(policy.triggers(&changes(Modify, "src/billing/tax.rs src/billing2.rs")).len(), 1);
    }

    #[test]
    fn after_approval_only_unmentioned_deletions_and_required_paths_wait() {
        let waits = |action, paths, plan, approved| {
            !Policy::default().triggers_for_diff(&Slice::default(), &changes(action, paths), plan, approved).is_empty()
        };
        assert!(waits(Create, "a b c", "", false) && !waits(Create, "a b c", "", true));
        assert!(waits(Delete, "src/old.py", "Drop bold.py.", true));
        assert!(!waits(Delete, "src/old.py", "Drop `old.py`.", true));
        assert!(waits(Modify, "package.json", "", true) && !waits(Modify, "package.json", "Edit package.json.", true));
        assert!(waits(Modify, "package.json", "Edit package.json.", false));
    }

    #[test]
    fn a_glob_in_an_unapproved_plan_does_not_hide_sensitive_files() {
        let slice = Slice { files: vec![PlannedFile::new(Modify, "db/**", 1)], ..Slice::default() };
        let diff = changes(Create, "db/migrations/1.py");
        assert_eq!(Policy::default().triggers_for_diff(&slice, &diff, "", false).len(), 1);
        assert_eq!(Policy::default().triggers_for_diff(&slice, &diff, "", true), []);
        assert_eq!(Policy::default().triggers_for_diff(&slice, &changes(Delete, "db/a.py"), "", true).len(), 1);
    }

    #[test]
    fn a_file_that_the_proposal_named_was_foreseen() {
        let files = vec![PlannedFile::new(Modify, "package.json", 1), PlannedFile::new(Delete, "old/", 1)];
        let slice = Slice { files, ..Slice::default() };
        let waits = |action, path, approved| {
            !Policy::default().triggers_for_diff(&slice, &changes(action, path), "", approved).is_empty()
        };
        // The scope gate refuses files that are not listed at all, so they need no trigger.
        assert!(!waits(Modify, "package.json", false) && !waits(Modify, "Cargo.toml", false));
        assert!(waits(Delete, "old/a", false) && waits(Delete, "other", false));
        assert!(!waits(Delete, "old/a", true) && waits(Delete, "other", true));
    }

    #[test]
    fn a_trigger_names_its_rule_and_a_bad_pattern_is_named() {
        let both = changes(Delete, "a.sql Dockerfile");
        let said: Vec<_> = Policy::default().triggers(&both).iter().map(ToString::to_string).collect();
        assert_eq!(said[0], "2 files deleted: a.sql, Dockerfile (approval.files_deleted = 1)");
        assert_eq!(said[1], "a.sql matches \"*.sql\" (approval.require_approval)");
        assert_eq!(SensitiveFileKind::Data.matching_paths(&both), ["a.sql"]);
        let with = |pattern: &str| Policy { auto_approve: vec![pattern.into()], ..Policy::default() };
        assert_eq!(with("*.txt").invalid_pattern(), None);
        assert_eq!(with("a[").invalid_pattern().map(|(pattern, _)| pattern), Some("a["));
        assert!(with(&"*a?".repeat(100_000)).invalid_pattern().is_some_and(|(_, why)| why.contains("too large")));
    }

    #[test]
    fn a_plan_mentions_a_file_by_its_path_its_name_or_its_folder() {
        assert!(["See ./src/a.rs.", "`a.rs`", "all of src/"].iter().all(|text| mentions(text, "src/a.rs")));
        assert!(
            !["src", "lib/", "data.rs"].iter().any(|text| mentions(text, "src/a.rs")) && !mentions("run", "bin/run")
        );
    }
}
