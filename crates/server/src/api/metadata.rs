//! What a caller says of a ticket, as fields of the backlog. Each is one plain line or, where that would lose
//! anything, one line of JSON.

use std::collections::BTreeMap;
use std::fmt::Write;

use planproof_model::backlog::{Item, field};
use planproof_model::text::one_line;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::ToSchema;

/// Further keys are kept too.
#[derive(Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Metadata {
    description: Option<String>,
    priority: Option<Priority>,
    labels: Option<Vec<String>>,
    #[serde(rename = "acceptanceCriteria")]
    acceptance_criteria: Option<Criteria>,
    #[serde(flatten)]
    #[schema(ignore)]
    other: BTreeMap<String, Value>,
}

#[derive(Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(untagged)]
enum Priority {
    #[schema(value_type = f64)]
    Number(serde_json::Number),
    Text(String),
}

#[derive(Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(untagged)]
enum Criteria {
    List(Vec<String>),
    Text(String),
}

impl Metadata {
    pub fn of(item: &Item) -> Self {
        Self {
            description: item.get(field::DESCRIPTION).map(text),
            priority: item.get(field::PRIORITY).map(priority),
            labels: item.get(field::LABELS).map(labels),
            acceptance_criteria: item.get(field::ACCEPTANCE).map(criteria),
            other: item.get(field::METADATA).and_then(json).unwrap_or_default(),
        }
    }

    pub fn has_criteria(&self) -> bool {
        match &self.acceptance_criteria {
            Some(Criteria::List(all)) => !all.is_empty(),
            Some(Criteria::Text(text)) => !text.is_empty(),
            None => false,
        }
    }

    pub fn fields(&self) -> [(&'static str, Option<String>); 5] {
        let as_priority = |value: &Priority| match value {
            Priority::Text(words) => line(value, words, priority),
            Priority::Number(number) => number.to_string(),
        };
        let as_criteria = |value: &Criteria| match value {
            Criteria::List(all) => line(value, &all.join("; "), criteria),
            Criteria::Text(_) => json_line(value),
        };
        [
            (field::DESCRIPTION, self.description.as_ref().map(text_line)),
            (field::PRIORITY, self.priority.as_ref().map(as_priority)),
            (field::LABELS, self.labels.as_ref().map(|all| line(all, &all.join(", "), labels))),
            (field::ACCEPTANCE, self.acceptance_criteria.as_ref().map(as_criteria)),
            (field::METADATA, (!self.other.is_empty()).then(|| json_line(&self.other))),
        ]
    }
}

pub fn text(line: &str) -> String {
    json(line).unwrap_or_else(|| line.to_owned())
}

pub fn text_line(value: &String) -> String {
    line(value, value, text)
}

fn priority(line: &str) -> Priority {
    json(line).unwrap_or_else(|| Priority::Text(line.to_owned()))
}

fn labels(line: &str) -> Vec<String> {
    json(line).unwrap_or_else(|| line.split(", ").map(str::to_owned).collect())
}

fn criteria(line: &str) -> Criteria {
    json(line).unwrap_or_else(|| Criteria::List(line.split("; ").map(str::to_owned).collect()))
}

fn json<T: DeserializeOwned>(line: &str) -> Option<T> {
    serde_json::from_str(line).ok()
}

fn line<T: Serialize + PartialEq>(value: &T, plain: &str, read: fn(&str) -> T) -> String {
    let is_whole =
        plain.starts_with(char::is_alphanumeric) && one_line(plain, usize::MAX) == plain && read(plain) == *value;
    if is_whole { plain.to_owned() } else { json_line(value) }
}

/// With nothing in it that a field would fold into a space.
fn json_line(value: &impl Serialize) -> String {
    serde_json::to_string(value).unwrap_or_default().chars().fold(String::new(), |mut line, c| {
        if c.is_control() || c == '`' || (c.is_whitespace() && (c != ' ' || line.ends_with(' '))) {
            let _ = write!(line, "\\u{:04x}", u32::from(c));
        } else {
            line.push(c);
        }
        line
    })
}
