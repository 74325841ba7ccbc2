//! Loads and validates `planproof.toml`.
//!
//! Doc comments on the configuration types become the descriptions in the JSON schema, so they are written for users.

mod budget;
mod normalize;
mod services;
mod tables;
mod units;

use std::collections::BTreeMap;
use std::path::Path;

use planproof_model::approval::Policy;
use planproof_model::audit::AuditRules;
use planproof_model::text::one_line;
use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use serde::Deserialize;

pub use self::budget::Budget;
use self::normalize::normalize;
pub use self::services::Service;
pub use self::tables::*;
pub use self::units::{Interval, MutationBudget, Size, Time};
use crate::{Code, Error, Result, nearest};

const SIZE_LIMIT: u64 = 1 << 20;

/// The configuration of a project. Every key is optional.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(title = "planproof.toml")]
pub struct Config {
    /// Commands that run after every slice, such as tests and linters. Detected from the project's files if not set.
    pub checks: Option<Vec<String>>,
    /// Commands that prepare a fresh work tree, such as `npm ci`. Detected from the project's files if not set.
    pub setup: Option<Vec<String>>,
    /// Git-ignored files or folders to copy into each work tree, such as `.env`.
    pub copy: Vec<String>,
    /// The time limit for each check, set-up command and hook. Default: "15m".
    pub check_timeout: Time,
    /// What a run does while a slice has an open question. Default: "continue".
    pub on_wait: Option<planproof_model::run::OnWait>,
    /// Whether runs and planning write records: the ticket's state, decisions, test logs and incidents. Default: true.
    pub records: bool,
    /// Programs that run while commands do, such as the product's server, by name.
    pub services: BTreeMap<String, Service>,
    /// The agent to use for each role.
    pub roles: RoleNames,
    /// Agent definitions, by name.
    pub agents: BTreeMap<String, AgentEntry>,
    /// The grade that an audit requires, and the number of fix rounds.
    pub audit: AuditRules,
    /// Settings for judging tests by running them on mutants of the code.
    pub mutation: Mutation,
    /// Which plans and changes need a person's approval.
    pub approval: Policy,
    /// The format of commit messages.
    pub commit: Commit,
    /// The free disk space that is required, and how long work trees and logs are kept.
    pub disk: Disk,
    /// Where agents and checks may write.
    pub sandbox: Sandbox,
    /// Exceptions to the search for credentials.
    pub secrets: Secrets,
    /// Settings for the search for dead ends.
    pub scan: Scan,
    /// Settings for the triage of the backlog.
    pub triage: Triage,
    /// The locations of the backlog, plans and records, relative to the project's root.
    pub paths: Paths,
    /// Settings for writing plans.
    pub plan: Planning,
    /// Settings for unattended cycles.
    pub cycle: Cycle,
    /// Notifications for when a run is proven, is blocked or needs a person.
    pub notify: Notify,
    /// Limits on the money, tokens and time that agents may use.
    pub budget: Budgets,
    /// What to do when an agent reaches its provider's usage limit.
    pub limits: Limits,
    /// The number of slices to build in parallel. Default: 1.
    pub jobs: Option<std::num::NonZeroU8>,
    /// Settings for runs on a fleet of workers.
    pub fleet: Fleet,
    /// The text of the file. Empty if there is no file.
    #[serde(skip)]
    pub source: String,
}

impl Default for Config {
    fn default() -> Self {
        Self {
            checks: None,
            setup: None,
            copy: Vec::new(),
            check_timeout: Time::minutes(15),
            on_wait: None,
            records: true,
            services: BTreeMap::new(),
            roles: RoleNames::default(),
            agents: BTreeMap::new(),
            audit: AuditRules::default(),
            mutation: Mutation::default(),
            approval: Policy::default(),
            commit: Commit::default(),
            disk: Disk::default(),
            sandbox: Sandbox::default(),
            secrets: Secrets::default(),
            scan: Scan::default(),
            fleet: Fleet::default(),
            triage: Triage::default(),
            paths: Paths::default(),
            plan: Planning::default(),
            cycle: Cycle::default(),
            notify: Notify::default(),
            budget: Budgets::default(),
            limits: Limits::default(),
            jobs: None,
            source: String::new(),
        }
    }
}

/// A value that has the right type but is not allowed.
struct InvalidValue {
    /// The key without its table, which is used to find the line.
    key: &'static str,
    message: String,
}

impl Config {
    /// Reads the configuration at `path`, or returns the defaults if there is no file. Errors call the file `name`.
    pub fn load(path: &Path, name: &str) -> Result<Self> {
        if !path.exists() {
            return Ok(Self::default());
        }
        Self::parse(&crate::files::read_text(path, name, SIZE_LIMIT, Code::Config)?, name)
    }

    /// Parses and validates a configuration. Errors call the file `name`.
    pub fn parse(source: &str, name: &str) -> Result<Self> {
        let top_keys = ["checks", "setup", "copy", "check_timeout", "jobs", "on_wait", "records"];
        let (mut config, _): (Self, _) = parse_toml(source, name, Code::Config, &top_keys)?;
        source.clone_into(&mut config.source);
        for path in config.copy.iter_mut().chain(&mut config.sandbox.writable) {
            *path = path.replace('\\', "/");
        }
        let Some(InvalidValue { key, message }) = config.first_invalid_value() else { return Ok(config) };
        let line = source.lines().position(|line| line.trim_start().starts_with(key)).map_or(1, |index| index + 1);
        Err(Error::input(Code::Config, format!("{name}:{line}: {message}"))
            .hint("fix that value, or remove it to get the default"))
    }

    /// Returns the file's text without `budget`, `limits`, `jobs`, `on_wait`, `records` and `notify`.
    ///
    /// Those keys cannot affect a verdict, so changing them must not cause an attempt to be judged again.
    pub fn text_affecting_verdicts(&self) -> String {
        let mut table: toml::Table = toml::from_str(&self.source).unwrap_or_default();
        let removed = ["budget", "limits", "jobs", "on_wait", "records", "notify"]
            .iter()
            .filter_map(|key| table.remove(*key))
            .count();
        if removed == 0 { self.source.clone() } else { table.to_string() }
    }

    fn first_invalid_value(&self) -> Option<InvalidValue> {
        if self.audit.pass_grade > 100 {
            let message = "audit.pass_grade must be at most 100".to_owned();
            return Some(InvalidValue { key: "pass_grade", message });
        }
        if let Some(invalid) = services::first_invalid_value(&self.services) {
            return Some(invalid);
        }
        if let Some((pattern, why)) = self.approval.invalid_pattern() {
            let key = if self.approval.auto_approve.iter().any(|entry| entry == pattern) {
                "auto_approve"
            } else {
                "require_approval"
            };
            return Some(InvalidValue { key, message: format!("\"{pattern}\" is not a valid pattern: {why}") });
        }
        let paths = [
            ("copy", &self.copy),
            ("writable", &self.sandbox.writable),
            ("auto_approve", &self.approval.auto_approve),
            ("require_approval", &self.approval.require_approval),
        ];
        if let Some((key, _)) =
            paths.into_iter().find(|(_, list)| list.iter().any(|path| path.contains(char::is_control)))
        {
            let message = format!("{key} contains a path in which a backslash was read as an escape: write it with /");
            return Some(InvalidValue { key, message });
        }
        let lists = [("checks", &self.checks), ("setup", &self.setup)];
        let (key, _) =
            lists.into_iter().find(|(_, list)| list.iter().flatten().any(|command| command.trim().is_empty()))?;
        Some(InvalidValue { key, message: format!("{key} contains an empty command") })
    }
}

/// Returns the JSON schema of `planproof.toml`.
pub fn config_schema() -> serde_json::Value {
    let mut schema = SchemaSettings::draft07().into_generator().into_root_schema_for::<Config>().to_value();
    // A dependency may enable serde_json's `preserve_order`, and the output must not depend on that.
    schema.sort_all_objects();
    schema
}

/// Parses TOML that a person has written, tolerating what editors do to it. Also returns the text that was parsed.
///
/// Errors have the given `code`, and call the file `name`. `top_keys` are the keys that belong above the first table.
pub fn parse_toml<'a, T: serde::de::DeserializeOwned>(
    source: &'a str,
    name: &str,
    code: Code,
    top_keys: &[&str],
) -> Result<(T, std::borrow::Cow<'a, str>)> {
    toml::from_str(source).map(|value| (value, source.into())).or_else(|error| {
        let normalized = normalize(source);
        let value =
            toml::from_str(&normalized).map_err(|_| describe_parse_error(&error, source, name, code, top_keys))?;
        Ok((value, normalized.into()))
    })
}

/// Converts a TOML error into an error with a line number and a hint, such as the key that was probably meant.
fn describe_parse_error(error: &toml::de::Error, source: &str, name: &str, code: Code, top_keys: &[&str]) -> Error {
    let line = source.bytes().take(error.span().map_or(0, |span| span.start)).filter(|byte| *byte == b'\n').count() + 1;
    let message = error.message().trim();
    // Serde writes: unknown field `a`, expected one of `b`, `c`
    let mut quoted = message.split('`').skip(1).step_by(2);
    let (cause, hint) =
        match (message.starts_with("unknown field") || message.starts_with("unknown variant"), quoted.next()) {
            (true, Some(wrong)) => {
                let known: Vec<_> = quoted.collect();
                let what = if message.starts_with("unknown field") { "key" } else { "value" };
                let hint = match nearest(wrong, known.iter().copied()) {
                    Some(right) => format!("did you mean `{right}`?"),
                    None if top_keys.contains(&wrong) => {
                        format!("move `{wrong}` above the first [table]")
                    }
                    None => format!("expected here: {}", known.join(", ")),
                };
                (format!("unknown {what} `{wrong}`"), hint)
            }
            _ if message.contains("escape") => {
                (message.to_owned(), "write paths with /, or put the value in single quotes".to_owned())
            }
            _ => (
                message.to_owned(),
                format!("fix this line: {}", one_line(source.lines().nth(line - 1).unwrap_or_default(), 120)),
            ),
        };
    Error::input(code, format!("{name}:{line}: {cause}")).hint(hint)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn errors_have_a_line_number_and_a_hint() {
        for (source, message, hint) in [
            ("\n[audit]\npass_grad = 80", "x:3: unknown key `pass_grad`", "did you mean `pass_grade`?"),
            ("check = []", "x:1: unknown key `check`", "did you mean `checks`?"),
            ("[roles]\nchecks = []", "x:2: unknown key `checks`", "move `checks` above"),
            ("[sandbox]\nmode = \"of\"", "x:2: unknown value `of`", "did you mean `off`?"),
            ("checks = \"make\"", "x:1: invalid type", "checks = \"make\""),
            ("check_timeout = \"soon\"", "x:1: \"soon\" is not a valid duration", "check_timeout"),
            ("check_timeout = \"0s\"", "x:1: \"0s\" is not a valid duration", "check_timeout"),
            ("[audit]\npass_grade = 101", "x:2: audit.pass_grade must be at most 100", "fix"),
            ("[approval]\nauto_approve = [\"[\"]", "x:2: \"[\" is not a valid pattern", "fix"),
            ("copy = [\"a\\new\"]", "x:1: copy contains a path in which a backslash", "fix"),
            ("copy = [\"a\\data\"]", "x:1: missing escaped value", "write paths with /"),
            ("setup = [\" \"]", "x:1: setup contains an empty command", "fix"),
        ] {
            let error = Config::parse(source, "x").unwrap_err();
            assert!(error.message.starts_with(message) && error.hint.contains(hint), "{source}: {error:?}");
        }
    }

    #[test]
    fn parses_text_pasted_from_a_chat_or_word_processor() {
        let config = Config::parse(
            "```toml\rChecks\u{a0}= [“make\u{a0}test”]\rcopy = ['a\\b']\r[Agents.Mine]\rMODEL = ‘X’\r```",
            "x",
        )
        .unwrap();
        assert_eq!((config.checks.unwrap(), config.copy), (vec!["make test".to_owned()], vec!["a/b".to_owned()]));
        assert_eq!(config.agents["Mine"].model.as_deref(), Some("X"));
    }

    #[test]
    fn parses_crlf_line_endings() {
        let config =
            Config::parse("check_timeout = \"1h 30m\"\r\n[disk]\r\nkeep = \"2d\"\r\nmin_free = \"1 GB\"\r\n", "x")
                .unwrap();
        assert_eq!((config.check_timeout, config.disk.keep), (Time::minutes(90), Time::minutes(2 * 24 * 60)));
        assert_eq!(config.disk.min_free.0, 1_000_000_000);
    }
}
