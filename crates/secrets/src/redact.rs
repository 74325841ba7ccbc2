//! Replaces credentials with `[redacted]`, in plain text and in JSON.

use std::borrow::Cow;
use std::sync::LazyLock;

use planproof_model::text::REDACTED;
use regex::Regex;
use serde_json::Value;

use crate::{Heuristics, find, known};

/// Replaces each credential with `[redacted]`. The number of lines stays the same.
pub fn redact(text: &str) -> Cow<'_, str> {
    // A colour code can hide where a credential starts.
    if text.contains('\x1b')
        && let Cow::Owned(redacted_text) = replace_credentials(&without_escapes(text))
    {
        return redacted_text.into();
    }
    replace_credentials(text)
}

fn replace_credentials(text: &str) -> Cow<'_, str> {
    let mut ranges = known::find_ranges(text);
    ranges.extend(find(text, Heuristics::All).into_iter().map(|found| found.range));
    if ranges.is_empty() {
        return text.into();
    }
    ranges.sort_by_key(|range| range.start);
    let mut redacted_text = String::with_capacity(text.len());
    let mut copied = 0;
    for range in ranges {
        if range.start >= copied {
            redacted_text.extend([&text[copied..range.start], REDACTED]);
            copied = range.start;
        }
        if range.end > copied {
            redacted_text.extend(text[copied..range.end].matches('\n'));
            copied = range.end;
        }
    }
    (redacted_text + &text[copied..]).into()
}

/// Applies [`redact`] to each string in a JSON text. The JSON stays valid, and keeps its key order and layout.
pub fn redact_json(json: &str) -> Cow<'_, str> {
    let mut redacted_text = String::new();
    let mut copied = 0;
    for range in string_literals(json) {
        let literal = &json[range.clone()];
        let inside = &literal[1..literal.len() - 1];
        let text = if inside.contains('\\') {
            serde_json::from_str(literal).map_or(inside.into(), Cow::Owned)
        } else {
            inside.into()
        };
        if let Cow::Owned(redacted) = redact(&text) {
            redacted_text.extend([&json[copied..range.start], &serde_json::Value::from(redacted).to_string()]);
            copied = range.end;
        }
    }
    if copied == 0 { json.into() } else { (redacted_text + &json[copied..]).into() }
}

/// Like [`redact_json`], but skips everything under one of `keys`.
///
/// A `path` field is redacted even if `keys` lists it, when it contains a token in a provider's format. No legitimate
/// file name does.
pub fn redact_json_except(json: String, keys: &[&str]) -> serde_json::Result<String> {
    if matches!(redact_json(&json), Cow::Borrowed(_)) {
        return Ok(json);
    }
    let mut value = serde_json::from_str(&json)?;
    redact_fields(&mut value, keys);
    Ok(value.to_string())
}

/// Applies [`redact`] to each string in the value.
pub fn redact_value(value: &mut Value) {
    redact_fields(value, &[]);
}

fn redact_fields(value: &mut Value, except: &[&str]) {
    match value {
        Value::String(text) => {
            if let Cow::Owned(redacted_text) = redact(text) {
                *text = redacted_text;
            }
        }
        Value::Array(items) => items.iter_mut().for_each(|item| redact_fields(item, except)),
        Value::Object(fields) => {
            for (key, field) in fields {
                let has_token =
                    key == "path" && field.as_str().is_some_and(|path| !find(path, Heuristics::None).is_empty());
                if has_token || !except.contains(&key.as_str()) {
                    redact_fields(field, except);
                }
            }
        }
        _ => {}
    }
}

/// Returns the ranges, quotes included, of the JSON strings that are long enough to hold a credential.
fn string_literals(json: &str) -> impl Iterator<Item = std::ops::Range<usize>> {
    let mut bytes = json.bytes().enumerate();
    let next = move || {
        let (start, _) = bytes.find(|(_, byte)| *byte == b'"')?;
        loop {
            match bytes.next()? {
                (end, b'"') => return Some(start..end + 1),
                (_, b'\\') => drop(bytes.next()),
                _ => {}
            }
        }
    };
    std::iter::from_fn(next).filter(|range| range.len() >= 10)
}

/// Removes terminal escape sequences, and control characters other than tabs and line endings.
pub fn without_escapes(text: &str) -> Cow<'_, str> {
    static ESCAPE: LazyLock<Regex> = LazyLock::new(|| {
        crate::pattern(
            r"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]*(?:\x07|\x1b\\)|[()][0-9A-Z])|[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f]",
        )
    });
    let has_control = text.contains(|c: char| c.is_control() && !['\t', '\n', '\r'].contains(&c));
    if has_control { ESCAPE.replace_all(text, "") } else { text.into() }
}
