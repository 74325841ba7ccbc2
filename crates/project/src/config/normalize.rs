//! Repairs a configuration that was pasted from a chat or a word processor.
//!
//! This is tried only after the file has failed to parse as written.

/// Returns `source` with plain spaces, straight quotes, lowercase keys and no code fences. Line numbers do not change.
pub fn normalize(source: &str) -> String {
    source.replace("\r\n", "\n").split(['\n', '\r']).map(normalize_line).collect::<Vec<_>>().join("\n")
}

fn normalize_line(line: &str) -> String {
    if line.trim_start().starts_with("```") {
        return String::new();
    }
    let plain: String = planproof_markdown::with_straight_quotes(line)
        .chars()
        .map(|c| if c.is_whitespace() { ' ' } else { c })
        .collect();
    let (key, value) = plain.split_at(plain.find(['=', '"', '\'', '#']).unwrap_or(plain.len()));
    // The user chooses the names of agents, so they keep their case.
    let is_agent_name =
        |index: usize| index == 1 && key.trim_start_matches([' ', '[']).to_lowercase().starts_with("agents.");
    let parts = key
        .split('.')
        .enumerate()
        .map(|(index, part)| if is_agent_name(index) { part.to_owned() } else { part.to_lowercase() });
    parts.collect::<Vec<_>>().join(".") + value
}
