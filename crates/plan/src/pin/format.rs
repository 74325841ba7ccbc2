//! The format of a pin, and how a reading is written in it.

use std::fmt::Write;

use planproof_model::text::one_line;
use planproof_model::{Criterion, CriterionStatus, FileAction, Plan, PlannedFile, Slice, SliceKind};
use serde::Deserialize;
use toml::Spanned;

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Document {
    #[serde(default)]
    pub slice: Vec<Spanned<SliceSection>>,
    pub plan: Option<Spanned<PlanSection>>,
}

/// The lists that limit a slice have no default, so that a deleted line cannot lift a limit.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SliceSection {
    pub id: Id,
    pub fits: String,
    #[serde(default)]
    pub kind: Kind,
    #[serde(default)]
    pub optional: bool,
    /// `None` leaves the dependencies to the plan, since by default they follow from a slice's place in it.
    pub depends_on: Option<Vec<Id>>,
    #[serde(default)]
    pub join: Vec<Id>,
    #[serde(default)]
    pub tests_that_may_change: Vec<String>,
    pub files: Vec<Spanned<FileEntry>>,
    pub criteria: Vec<Spanned<CriterionEntry>>,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct PlanSection {
    pub fits: String,
    pub files: Vec<Spanned<FileEntry>>,
    pub criteria: Vec<Spanned<CriterionEntry>>,
}

/// A slice's id. People leave out the quotes around a number.
#[derive(Clone, Debug, Deserialize)]
#[serde(untagged, expecting = "write a slice's id in quotes")]
pub enum Id {
    Text(String),
    Number(u32),
}

impl Id {
    pub fn text(&self) -> String {
        match self {
            Self::Text(text) => text.trim().to_owned(),
            Self::Number(number) => number.to_string(),
        }
    }
}

/// The kinds of slice that a plan can have.
#[derive(Clone, Copy, Debug, Default, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Kind {
    #[default]
    Build,
    Verify,
    FailingTests,
    Person,
}

impl From<Kind> for SliceKind {
    fn from(kind: Kind) -> Self {
        match kind {
            Kind::Build => Self::Build,
            Kind::Verify => Self::Verify,
            Kind::FailingTests => Self::FailingTests,
            Kind::Person => Self::Person,
        }
    }
}

#[derive(Clone, Debug, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum FileEntry {
    Create(String),
    Modify(String),
    Delete(String),
    /// The file may or may not exist.
    Change(String),
}

impl FileEntry {
    /// Returns the file, without a line.
    pub fn planned(&self) -> PlannedFile {
        let (action, path) = match self {
            Self::Create(path) => (FileAction::Create, path),
            Self::Modify(path) | Self::Change(path) => (FileAction::Modify, path),
            Self::Delete(path) => (FileAction::Delete, path),
        };
        let implied = matches!(self, Self::Change(_));
        PlannedFile { implied, ..PlannedFile::new(action, path.trim().replace('\\', "/"), 0) }
    }
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct CriterionEntry {
    pub run: Option<String>,
    pub audit: Option<String>,
    pub person: Option<String>,
    #[serde(default)]
    pub optional: bool,
    /// The command is one of the plan's checks.
    #[serde(default)]
    pub after_each_slice: bool,
}

pub const HEADER: &str = r#"# How planproof reads the plan beside this file. Edit it: it overrides the reader.
#
# files     { create = "PATH" }, or modify, delete, change. With none, the list under [plan] applies, or else any file.
# criteria  { run = "COMMAND" }, { audit = "TEXT" } or { person = "TEXT" }. Add `optional = true` to leave one out.
# kind      "build", "verify", "failing-tests" or "person"
# fits      The fingerprint of the text that the section was read from

"#;

/// Writes a slice's section. `notes` become comments below it.
pub fn slice_section(slice: &Slice, fits: &str, notes: &[String]) -> String {
    let kind = match slice.purpose {
        SliceKind::Verify => "verify",
        SliceKind::FailingTests => "failing-tests",
        SliceKind::Person => "person",
        _ => "build",
    };
    let list = |items: &[String]| items.iter().map(|item| quoted(item)).collect::<Vec<_>>().join(", ");
    format!(
        "[[slice]]  # {}\nid = {}\nfits = \"{fits}\"\nkind = \"{kind}\"\noptional = {}\n# depends_on = [{}]\njoin = [{}]\n\
         tests_that_may_change = [{}]\n{}",
        one_line(&slice.title, 100),
        quoted(&slice.id),
        slice.optional,
        list(&slice.depends_on),
        list(&slice.joins),
        list(&slice.changeable_tests),
        lists(&slice.files, &slice.criteria, &[], notes),
    )
}

/// Writes the section for the plan as a whole.
pub fn plan_section(plan: &Plan, fits: &str, notes: &[String]) -> String {
    format!(
        "[plan]  # Required by the end\nfits = \"{fits}\"\n{}",
        lists(&plan.files, &plan.criteria, &plan.checks, notes)
    )
}

fn lists(files: &[PlannedFile], criteria: &[Criterion], checks: &[String], notes: &[String]) -> String {
    let file = |file: &PlannedFile| {
        format!("{} = {}", if file.implied { "change" } else { file.action.verb() }, quoted(&file.path))
    };
    let criterion = |criterion: &Criterion| {
        let mut fields: Vec<_> = criterion.command.iter().map(|command| format!("run = {}", quoted(command))).collect();
        if criterion.manual || criterion.judged || criterion.command.is_none() {
            fields.push(format!("{} = {}", if criterion.manual { "person" } else { "audit" }, quoted(&criterion.text)));
        }
        if criterion.standing == CriterionStatus::Optional {
            fields.push("optional = true".to_owned());
        } else if criterion.command.as_ref().is_some_and(|command| checks.contains(command)) {
            fields.push("after_each_slice = true".to_owned());
        }
        fields.join(", ")
    };
    let mut text = array("files", files.iter().map(file)) + &array("criteria", criteria.iter().map(criterion));
    for note in notes {
        let _ = writeln!(text, "# {}", one_line(note, 400));
    }
    text + "\n"
}

fn array(key: &str, entries: impl Iterator<Item = String>) -> String {
    let lines = entries.fold(String::new(), |lines, entry| lines + "  { " + &entry + " },\n");
    format!("{key} = [{}{lines}]\n", if lines.is_empty() { "" } else { "\n" })
}

fn quoted(text: &str) -> String {
    toml::Value::from(text).to_string()
}
