//! Extracts the JSON report from an agent's reply.

use planproof_model::Reply;
use planproof_model::dispute::{Claims, Dispute};
use planproof_model::text::head;
use serde_json::{Deserializer, Value};

/// Returns the last JSON object in the text that is not nested in another.
pub fn last_json_object(text: &str) -> Option<Value> {
    let mut rest = text;
    let mut last = None;
    while let Some(start) = rest.find('{') {
        let mut values = Deserializer::from_str(&rest[start..]).into_iter::<Value>();
        let length = match values.next() {
            Some(Ok(object)) => {
                last = Some(object);
                values.byte_offset()
            }
            _ => 1,
        };
        rest = &rest[start + length..];
    }
    last
}

/// Parses a builder's or fixer's result into done, blocked, a request to amend the file list, or failed.
pub fn builder_reply(result: &Result<String, String>) -> Reply {
    const LIMIT: usize = 4000;
    let report = match result {
        Ok(reply) => last_json_object(reply).unwrap_or_default(),
        Err(why) => return Reply::Failed { why: head(why.trim(), LIMIT).to_owned() },
    };
    let files = report["amend"]["files"].as_array().into_iter().flatten().filter_map(Value::as_str);
    let files: Vec<_> = files.take(100).map(|path| head(path, 1000).to_owned()).collect();
    match report["blocked"].as_str().map(str::trim) {
        Some(why) if !why.is_empty() => Reply::Blocked { why: head(why, LIMIT).to_owned() },
        _ if !files.is_empty() => Reply::Amend {
            files,
            reason: head(report["amend"]["reason"].as_str().unwrap_or_default(), LIMIT).to_owned(),
        },
        _ => Reply::Done,
    }
}

/// Parses the notes and the dispute in a builder's or fixer's result.
pub fn builder_claims(result: &Result<String, String>) -> Claims {
    let report = result.as_deref().ok().and_then(last_json_object).unwrap_or_default();
    let texts = |value: &Value, count: usize| -> Vec<String> {
        let items = value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice);
        let texts = items.iter().filter_map(Value::as_str).map(str::trim).filter(|text| !text.is_empty());
        texts.take(count).map(|text| head(text, 2000).to_owned()).collect()
    };
    let findings = texts(&report["dispute"]["findings"], 100);
    let reason = texts(&report["dispute"]["reason"], 1).concat();
    Claims {
        notes: texts(&report["notes"], 20),
        dispute: if findings.is_empty() { None } else { Some(Dispute { findings, reason }) },
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn the_last_whole_object_wins_bare_or_fenced() {
        let reply = "I saw fn a() { b } and {\"draft\": 1}.\n```json\n{\"a\": {\"b\": \"}\"}}\n```\nThat is all {";
        assert_eq!(last_json_object(reply), Some(json!({"a": {"b": "}"}})));
        assert_eq!(last_json_object("none"), None);
    }

    #[test]
    fn blocked_needs_a_non_empty_reason() {
        let reply = |text: &str| builder_reply(&Ok(text.to_owned()));
        assert_eq!(reply("Sorry.\n{\"blocked\": \"no key\"}"), Reply::Blocked { why: "no key".into() });
        for text in ["I was blocked, then not.", "{\"blocked\": null}", "{\"blocked\": false}", "{\"blocked\": \" \"}"]
        {
            assert_eq!(reply(text), Reply::Done);
        }
    }
}
