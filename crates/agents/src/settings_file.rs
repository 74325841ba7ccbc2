//! Reads the JSON files in which agents keep their settings.

use std::io;
use std::path::Path;

use json_comments::StripComments;
use serde_json::{Value, json};

const SIZE_LIMIT: u64 = 64 << 20;

/// Returns the JSON object in the file, which may have comments. A missing or empty file gives an empty object.
///
/// A file that cannot be read is an error, since it may hold rules that restrict the agent.
pub fn read(path: &Path) -> io::Result<Value> {
    match fs_err::metadata(path) {
        Err(error) if matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory) => Ok(json!({})),
        Err(error) => Err(error),
        Ok(meta) if meta.len() > SIZE_LIMIT => {
            Err(io::Error::other(format!("{} is larger than {} MiB", path.display(), SIZE_LIMIT >> 20)))
        }
        Ok(_) => parse(&planproof_model::encoding::decode(&fs_err::read(path)?).text, &path.display().to_string()),
    }
}

/// Parses settings. An error calls them `name`.
pub fn parse(text: &str, name: &str) -> io::Result<Value> {
    let text = text.trim_start_matches('\u{feff}');
    if text.trim().is_empty() {
        return Ok(json!({}));
    }
    match serde_json::from_reader(StripComments::new(text.as_bytes())) {
        Ok(Value::Object(settings)) => Ok(settings.into()),
        Ok(_) => Err(io::Error::other(format!("{name} does not hold a JSON object"))),
        Err(error) => Err(io::Error::other(format!("{name} is not valid JSON: {error}"))),
    }
}

/// Merges `upper` into `lower`. Objects are merged by key, lists are joined, and any other value is replaced.
pub fn merge(lower: &mut Value, upper: Value) {
    match (lower, upper) {
        (Value::Object(lower), Value::Object(upper)) => {
            for (key, value) in upper {
                merge(lower.entry(key).or_insert(Value::Null), value);
            }
        }
        (Value::Array(lower), Value::Array(upper)) => {
            for value in upper {
                if !lower.contains(&value) {
                    lower.push(value);
                }
            }
        }
        (lower, upper) => *lower = upper,
    }
}

/// Returns the strings of a list. Any other value has none.
pub fn strings(list: &Value) -> impl Iterator<Item = &str> {
    list.as_array().into_iter().flatten().filter_map(Value::as_str)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_reads_the_same_however_it_was_saved() {
        let file = tempfile::NamedTempFile::new().unwrap();
        let wide: Vec<u8> = "\u{feff}{\"a\": \"é//\"}".encode_utf16().flat_map(u16::to_le_bytes).collect();
        for bytes in ["\u{feff}{\r\n\"a\": \"é//\"\r\n}\r\n".as_bytes(), "{\"a\": \"é//\" // Why\n}".as_bytes(), &wide]
        {
            std::fs::write(&file, bytes).unwrap();
            assert_eq!(read(file.path()).unwrap(), json!({"a": "é//"}));
        }
        assert!(parse("{\n\"a\" 1}", "f").unwrap_err().to_string().contains("line 2"));
    }
}
