//! The small pieces within a line: bullets, labels and code spans.

/// The text of a list item, without its marker and its box.
pub fn bullet(line: &str) -> Option<&str> {
    let line = line.trim_start();
    let numbered = line.trim_start_matches(|c: char| c.is_ascii_digit());
    let rest = if numbered.len() < line.len() {
        numbered.strip_prefix(['.', ')'])
    } else {
        line.strip_prefix(['-', '*', '+', '•', '–'])
    };
    let text = rest.filter(|rest| rest.starts_with(char::is_whitespace))?.trim();
    Some(["[ ]", "[x]", "[X]"].iter().find_map(|mark| text.strip_prefix(mark)).unwrap_or(text).trim_start())
}

/// The name in lower case and the rest, of `**Name:** rest`, `**Name**: rest`, `Name: rest` or a lone `**Name**`.
pub fn label(text: &str) -> Option<(String, &str)> {
    const EMPHASIS: [char; 2] = ['*', '_'];
    let text = text.trim();
    let inner = text.trim_start_matches(EMPHASIS);
    let is_emphasised = inner.len() < text.len();
    let (name, rest) =
        inner.split_at(inner.find(|c: char| !c.is_alphabetic() && !c.is_whitespace()).unwrap_or(inner.len()));
    if !name.starts_with(char::is_alphabetic) {
        return None;
    }
    let rest = match rest.strip_prefix(':') {
        Some(rest) if is_emphasised => rest.trim_start_matches(EMPHASIS),
        Some(rest) => rest,
        None if !is_emphasised => return None,
        None => match rest.trim_start_matches(EMPHASIS) {
            "" => "",
            rest => rest.strip_prefix(':')?,
        },
    };
    Some((name.split_whitespace().collect::<Vec<_>>().join(" ").to_lowercase(), rest.trim()))
}

/// The content of the code span that opens the text, and what follows it.
pub fn code_span(text: &str) -> Option<(&str, &str)> {
    let inner = text.trim_start_matches('`');
    let width = text.len() - inner.len();
    let mut from = (width > 0).then_some(0)?;
    loop {
        let start = from + inner[from..].find('`')?;
        let run = inner[start..].len() - inner[start..].trim_start_matches('`').len();
        if run == width {
            return Some((inner[..start].trim(), &inner[start + run..]));
        }
        from = start + run;
    }
}

/// Whether the text says that there is nothing to list.
pub fn is_none(text: &str) -> bool {
    let word = text.trim_matches(|c: char| !c.is_alphanumeric()).to_lowercase();
    ["", "none", "nothing", "n/a"].contains(&word.as_str())
}
