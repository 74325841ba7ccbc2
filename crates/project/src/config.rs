//! `planproof.toml`.

mod budget;
mod tables;
mod typed;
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
pub use self::tables::*;
use self::typed::as_typed;
pub use self::units::{Interval, Size, Time};
use crate::{Code, Error, Result, nearest};

const SIZE_LIMIT: u64 = 1 << 20;

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(title = "planproof.toml")]
pub struct Config {
    /// Commands that run after every slice; detected when absent.
    pub checks: Option<Vec<String>>,
    /// Commands that make a fresh tree ready; detected when absent.
    pub setup: Option<Vec<String>>,
    /// Ignored files or folders to copy into each tree.
    pub copy: Vec<String>,
    /// For each check, set-up command and hook.
    pub check_timeout: Time,
    pub roles: RoleNames,
    pub agents: BTreeMap<String, AgentEntry>,
    pub audit: AuditRules,
    pub approval: Policy,
    pub commit: Commit,
    pub disk: Disk,
    pub sandbox: Sandbox,
    pub secrets: Secrets,
    pub scan: Scan,
    pub triage: Triage,
    pub paths: Paths,
    pub plan: Planning,
    pub cycle: Cycle,
    pub notify: Notify,
    pub budget: Budgets,
    pub limits: Limits,
    /// Slices that are built at once.
    pub jobs: Option<std::num::NonZeroU8>,
    pub fleet: Fleet,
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
            roles: RoleNames::default(),
            agents: BTreeMap::new(),
            audit: AuditRules::default(),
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

impl Config {
    /// Reads the file, which messages call `name`. An absent one gives the defaults.
    pub fn load(path: &Path, name: &str) -> Result<Self> {
        if !path.exists() {
            return Ok(Self::default());
        }
        Self::parse(&crate::files::read_text(path, name, SIZE_LIMIT, Code::Config)?, name)
    }

    pub fn parse(source: &str, name: &str) -> Result<Self> {
        let mut config: Self = toml::from_str(source)
            .or_else(|error| toml::from_str(&as_typed(source)).map_err(|_| explain(&error, source, name)))?;
        source.clone_into(&mut config.source);
        for path in config.copy.iter_mut().chain(&mut config.sandbox.writable) {
            *path = path.replace('\\', "/");
        }
        let Some((key, fault)) = config.fault() else { return Ok(config) };
        let line = source.lines().position(|line| line.trim_start().starts_with(key)).map_or(1, |index| index + 1);
        Err(Error::input(Code::Config, format!("{name}:{line}: {fault}"))
            .hint("fix that value, or remove it to get the default"))
    }

    /// The file without what only says how fast, how much and whom to tell. Changing those is no reason to judge again.
    pub fn bearing_on_proof(&self) -> String {
        let mut table: toml::Table = toml::from_str(&self.source).unwrap_or_default();
        let removed = ["budget", "limits", "jobs", "notify"].iter().filter_map(|key| table.remove(*key)).count();
        if removed == 0 { self.source.clone() } else { table.to_string() }
    }

    /// The first value that has the right type and still cannot be meant, with the text that its line starts with.
    fn fault(&self) -> Option<(&str, String)> {
        if self.audit.pass_grade > 100 {
            return Some(("pass_grade", "audit.pass_grade is at most 100".to_owned()));
        }
        if let Some((pattern, why)) = self.approval.invalid_pattern() {
            let key = if self.approval.auto_approve.iter().any(|own| own == pattern) {
                "auto_approve"
            } else {
                "require_approval"
            };
            return Some((key, format!("\"{pattern}\" is not a valid pattern: {why}")));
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
            return Some((
                key,
                format!("{key} holds a path in which a backslash was read as an escape: write it with /"),
            ));
        }
        let lists = [("checks", &self.checks), ("setup", &self.setup)];
        let (key, _) =
            lists.into_iter().find(|(_, list)| list.iter().flatten().any(|command| command.trim().is_empty()))?;
        Some((key, format!("{key} holds an empty command")))
    }
}

pub fn config_schema() -> serde_json::Value {
    let mut schema = SchemaSettings::draft07().into_generator().into_root_schema_for::<Config>().to_value();
    // A dependency may turn on the keeping of order, and the text should not depend on that.
    schema.sort_all_objects();
    schema
}

fn explain(error: &toml::de::Error, source: &str, name: &str) -> Error {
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
                    None if ["checks", "setup", "copy", "check_timeout", "jobs"].contains(&wrong) => {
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
                format!("mend this line: {}", one_line(source.lines().nth(line - 1).unwrap_or_default(), 120)),
            ),
        };
    Error::input(Code::Config, format!("{name}:{line}: {cause}")).hint(hint)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn mistakes_are_named_with_their_line_and_the_way_on() {
        for (source, message, hint) in [
            ("\n[audit]\npass_grad = 80", "x:3: unknown key `pass_grad`", "did you mean `pass_grade`?"),
            ("check = []", "x:1: unknown key `check`", "did you mean `checks`?"),
            ("[roles]\nchecks = []", "x:2: unknown key `checks`", "move `checks` above"),
            ("[sandbox]\nmode = \"of\"", "x:2: unknown value `of`", "did you mean `off`?"),
            ("checks = \"make\"", "x:1: invalid type", "checks = \"make\""),
            ("check_timeout = \"soon\"", "x:1: \"soon\" is not a valid duration", "check_timeout"),
            ("check_timeout = \"0s\"", "x:1: \"0s\" is not a valid duration", "check_timeout"),
            ("[audit]\npass_grade = 101", "x:2: audit.pass_grade is at most 100", "fix"),
            ("[approval]\nauto_approve = [\"[\"]", "x:2: \"[\" is not a valid pattern", "fix"),
            ("copy = [\"a\\new\"]", "x:1: copy holds a path in which a backslash", "fix"),
            ("copy = [\"a\\data\"]", "x:1: missing escaped value", "write paths with /"),
            ("setup = [\" \"]", "x:1: setup holds an empty command", "fix"),
        ] {
            let error = Config::parse(source, "x").unwrap_err();
            assert!(error.message.starts_with(message) && error.hint.contains(hint), "{source}: {error:?}");
        }
    }

    #[test]
    fn a_file_from_a_chat_or_a_word_processor_is_read() {
        let config = Config::parse(
            "```toml\rChecks\u{a0}= [“make\u{a0}test”]\rcopy = ['a\\b']\r[Agents.Mine]\rMODEL = ‘X’\r```",
            "x",
        )
        .unwrap();
        assert_eq!((config.checks.unwrap(), config.copy), (vec!["make test".to_owned()], vec!["a/b".to_owned()]));
        assert_eq!(config.agents["Mine"].model.as_deref(), Some("X"));
    }

    #[test]
    fn a_file_from_windows_is_read() {
        let config =
            Config::parse("check_timeout = \"1h 30m\"\r\n[disk]\r\nkeep = \"2d\"\r\nmin_free = \"1 GB\"\r\n", "x")
                .unwrap();
        assert_eq!((config.check_timeout, config.disk.keep), (Time::minutes(90), Time::minutes(2 * 24 * 60)));
        assert_eq!(config.disk.min_free.0, 1_000_000_000);
    }
}
