//! Converts a ticket's `metadata` to and from backlog fields. Each field is one line of plain text or, if that would
//! lose information, one line of JSON.

use std::collections::BTreeMap;
use std::fmt::Write;

use planproof_model::backlog::{Item, field};
use planproof_model::text::one_line;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::ToSchema;

/// A ticket's metadata. Additional keys are preserved.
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
            description: item.get(field::DESCRIPTION).map(decode_text),
            priority: item.get(field::PRIORITY).map(decode_priority),
            labels: item.get(field::LABELS).map(decode_labels),
            acceptance_criteria: item.get(field::ACCEPTANCE).map(decode_criteria),
            other: item.get(field::METADATA).and_then(parse_json).unwrap_or_default(),
        }
    }

    pub fn has_criteria(&self) -> bool {
        match &self.acceptance_criteria {
            Some(Criteria::List(all)) => !all.is_empty(),
            Some(Criteria::Text(text)) => !text.is_empty(),
            None => false,
        }
    }

    /// Returns the name of each backlog field with its encoded value, if it has one.
    pub fn fields(&self) -> [(&'static str, Option<String>); 5] {
        let as_priority = |value: &Priority| match value {
            Priority::Text(text) => encode(value, text, decode_priority),
            Priority::Number(number) => number.to_string(),
        };
        let as_criteria = |value: &Criteria| match value {
            Criteria::List(all) => encode(value, &all.join("; "), decode_criteria),
            Criteria::Text(_) => encode_json(value),
        };
        [
            (field::DESCRIPTION, self.description.as_ref().map(encode_text)),
            (field::PRIORITY, self.priority.as_ref().map(as_priority)),
            (field::LABELS, self.labels.as_ref().map(|all| encode(all, &all.join(", "), decode_labels))),
            (field::ACCEPTANCE, self.acceptance_criteria.as_ref().map(as_criteria)),
            (field::METADATA, if self.other.is_empty() { None } else { Some(encode_json(&self.other)) }),
        ]
    }
}

/// Decodes a text field, which is either a JSON string or plain text.
pub(crate) fn decode_text(line: &str) -> String {
    parse_json(line).unwrap_or_else(|| line.to_owned())
}

pub(crate) fn encode_text(value: &String) -> String {
    encode(value, value, decode_text)
}

fn decode_priority(line: &str) -> Priority {
    parse_json(line).unwrap_or_else(|| Priority::Text(line.to_owned()))
}

fn decode_labels(line: &str) -> Vec<String> {
    parse_json(line).unwrap_or_else(|| line.split(", ").map(str::to_owned).collect())
}

fn decode_criteria(line: &str) -> Criteria {
    parse_json(line).unwrap_or_else(|| Criteria::List(line.split("; ").map(str::to_owned).collect()))
}

fn parse_json<T: DeserializeOwned>(line: &str) -> Option<T> {
    serde_json::from_str(line).ok()
}

/// Returns `plain` if it is safe as a field and `decode` turns it back into `value`. Otherwise returns `value` as JSON.
fn encode<T: Serialize + PartialEq>(value: &T, plain: &str, decode: fn(&str) -> T) -> String {
    let round_trips =
        plain.starts_with(char::is_alphanumeric) && one_line(plain, usize::MAX) == plain && decode(plain) == *value;
    if round_trips { plain.to_owned() } else { encode_json(value) }
}

/// Encodes `value` as one line of JSON. Escapes backticks, and every character that a backlog field would collapse into
/// a space.
fn encode_json(value: &impl Serialize) -> String {
    serde_json::to_string(value).unwrap_or_default().chars().fold(String::new(), |mut line, c| {
        if c.is_control() || c == '`' || (c.is_whitespace() && (c != ' ' || line.ends_with(' '))) {
            let _ = write!(line, "\\u{:04x}", u32::from(c));
        } else {
            line.push(c);
        }
        line
    })
}
