//! Reads the INI files of setuptools and tox.

use serde_json::{Map, Value};

/// Returns a section as a table, in which each key has the array of its value's lines, without comments.
pub fn section(text: &str, name: &str) -> Option<Value> {
    let header = format!("[{name}]");
    let lines = text.lines().map(|line| line.split(" #").next().unwrap_or(line).trim_end());
    let mut lines = lines.skip_while(|line| *line != header);
    lines.next()?;
    let mut entries: Vec<(&str, Vec<&str>)> = Vec::new();
    for line in
        lines.take_while(|line| !line.starts_with('[')).filter(|line| !line.trim_start().starts_with(['#', ';']))
    {
        if line.starts_with([' ', '\t']) {
            if let Some((_, values)) = entries.last_mut() {
                values.push(line.trim());
            }
        } else if let Some((key, value)) = line.split_once(['=', ':']) {
            entries.push((key.trim(), vec![value.trim()]));
        }
    }
    let entries = entries
        .into_iter()
        .map(|(key, values)| (key.to_owned(), values.into_iter().filter(|value| !value.is_empty()).collect()));
    Some(Value::Object(entries.collect::<Map<_, _>>()))
}
