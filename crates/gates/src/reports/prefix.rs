//! Finds the prefixes that task runners and wrappers put before each line of a program's output.

const LABEL_LIMIT: usize = 120;
/// How many task runners may be nested.
const DEPTH_LIMIT: usize = 3;

/// Returns the offset after each label at the start of the line, and after the one space that follows it.
///
/// A label is one or two words that end with a delimiter: `web:test:`, `packages/a test:`, `[0]` or `web-1  |`.
pub fn label_ends(line: &str) -> impl Iterator<Item = usize> {
    std::iter::successors(Some(0), |start| Some(start + label_length(&line[*start..])?)).skip(1).take(DEPTH_LIMIT)
}

fn label_length(text: &str) -> Option<usize> {
    let bytes = text.as_bytes();
    let mut words = 0;
    for (index, byte) in bytes.iter().enumerate().take(LABEL_LIMIT) {
        if *byte == b' ' {
            if index == 0 || words == 2 {
                return None;
            }
        } else if bytes.get(index + 1).is_none_or(|next| *next == b' ') {
            words += 1;
            if matches!(byte, b':' | b'|') || (*byte == b']' && text.starts_with('[')) {
                // `12 |` and `12:` are line numbers.
                let is_number = text[..index].trim_end().parse::<usize>().is_ok();
                return if is_number { None } else { Some(bytes.len().min(index + 2)) };
            }
        }
    }
    None
}

/// Returns the text that all the lines start with, up to its last space or tab, as `sed 's/^/> /'` leaves it.
pub fn margin(lines: &[String]) -> &str {
    let Some((first, others)) = lines.split_first() else { return "" };
    let shared = |other: &String| first.bytes().zip(other.bytes()).take_while(|(a, b)| a == b).count();
    let common = &first[..first.floor_char_boundary(others.iter().map(shared).min().unwrap_or(0))];
    common.rfind([' ', '\t']).map_or("", |end| &common[..=end])
}

/// Returns the package or task that a prefix names. A position, such as `[0]`, is not a name.
pub fn task_name(prefix: &str) -> Option<&str> {
    let name = prefix.trim_matches([' ', '\t', '[', ']', ':', '|']);
    if name.contains(char::is_alphabetic) { Some(name) } else { None }
}
