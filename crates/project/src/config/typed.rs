//! Undoing what editors and chats do to a configuration. It is tried only on one that cannot be read as it stands.

/// The text with plain spaces and quotes, keys in lower case and no code fences, line for line.
pub fn as_typed(source: &str) -> String {
    source.replace("\r\n", "\n").split(['\n', '\r']).map(line).collect::<Vec<_>>().join("\n")
}

fn line(line: &str) -> String {
    if line.trim_start().starts_with("```") {
        return String::new();
    }
    let plain: String = planproof_markdown::with_straight_quotes(line)
        .chars()
        .map(|c| if c.is_whitespace() { ' ' } else { c })
        .collect();
    let (key, value) = plain.split_at(plain.find(['=', '"', '\'', '#']).unwrap_or(plain.len()));
    // The name of an agent is its user's own.
    let is_name = |index: usize| index == 1 && key.trim_start_matches([' ', '[']).to_lowercase().starts_with("agents.");
    let parts = key
        .split('.')
        .enumerate()
        .map(|(index, part)| if is_name(index) { part.to_owned() } else { part.to_lowercase() });
    parts.collect::<Vec<_>>().join(".") + value
}
