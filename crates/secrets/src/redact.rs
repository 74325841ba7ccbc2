//! The one redactor.

use std::borrow::Cow;
use std::sync::LazyLock;

use planproof_model::text::REDACTED;
use regex::Regex;
use serde_json::Value;

use crate::{Guesses, find, known};

/// The text with `[redacted]` in place of each credential. It keeps its number of lines.
pub fn redact(text: &str) -> Cow<'_, str> {
    // A colour code can hide where a credential starts.
    if text.contains('\x1b')
        && let Cow::Owned(clean) = replace_credentials(&without_escapes(text))
    {
        return clean.into();
    }
    replace_credentials(text)
}

fn replace_credentials(text: &str) -> Cow<'_, str> {
    let mut places = known::places(text);
    places.extend(find(text, Guesses::All).into_iter().map(|found| found.range));
    if places.is_empty() {
        return text.into();
    }
    places.sort_by_key(|place| place.start);
    let (mut clean, mut copied) = (String::with_capacity(text.len()), 0);
    for place in places {
        if place.start >= copied {
            clean.extend([&text[copied..place.start], REDACTED]);
            copied = place.start;
        }
        if place.end > copied {
            clean.extend(text[copied..place.end].matches('\n'));
            copied = place.end;
        }
    }
    (clean + &text[copied..]).into()
}

/// As [`redact`], for each string in a JSON text. The JSON stays valid, and keeps its order and its layout.
pub fn redact_json(json: &str) -> Cow<'_, str> {
    let (mut clean, mut copied) = (String::new(), 0);
    for place in string_literals(json) {
        let literal = &json[place.clone()];
        let inside = &literal[1..literal.len() - 1];
        let text = if inside.contains('\\') {
            serde_json::from_str(literal).map_or(inside.into(), Cow::Owned)
        } else {
            inside.into()
        };
        if let Cow::Owned(redacted) = redact(&text) {
            clean.extend([&json[copied..place.start], &serde_json::Value::from(redacted).to_string()]);
            copied = place.end;
        }
    }
    if copied == 0 { json.into() } else { (clean + &json[copied..]).into() }
}

/// As [`redact_json`], except for all that lies under one of these keys. A file's `path` that is left so still loses a token
/// in a provider's format, which no honest name has.
pub fn redact_json_except(json: String, keys: &[&str]) -> serde_json::Result<String> {
    if matches!(redact_json(&json), Cow::Borrowed(_)) {
        return Ok(json);
    }
    let mut value = serde_json::from_str(&json)?;
    redact_fields(&mut value, keys);
    Ok(value.to_string())
}

/// As [`redact`], for each string in the value.
pub fn redact_value(value: &mut Value) {
    redact_fields(value, &[]);
}

fn redact_fields(value: &mut Value, except: &[&str]) {
    match value {
        Value::String(text) => {
            if let Cow::Owned(clean) = redact(text) {
                *text = clean;
            }
        }
        Value::Array(items) => items.iter_mut().for_each(|item| redact_fields(item, except)),
        Value::Object(fields) => {
            for (key, field) in fields {
                let has_token =
                    key == "path" && field.as_str().is_some_and(|path| !find(path, Guesses::None).is_empty());
                if has_token || !except.contains(&key.as_str()) {
                    redact_fields(field, except);
                }
            }
        }
        _ => {}
    }
}

/// The places of the strings that are long enough to hold a credential, with their quotes.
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
    std::iter::from_fn(next).filter(|place| place.len() >= 10)
}

/// The text without terminal escape sequences, and without control characters other than tabs and line ends.
pub fn without_escapes(text: &str) -> Cow<'_, str> {
    static ESCAPE: LazyLock<Regex> = LazyLock::new(|| {
        crate::pattern(
            r"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]*(?:\x07|\x1b\\)|[()][0-9A-Z])|[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f]",
        )
    });
    let has_control = text.contains(|c: char| c.is_control() && !['\t', '\n', '\r'].contains(&c));
    if has_control { ESCAPE.replace_all(text, "") } else { text.into() }
}
