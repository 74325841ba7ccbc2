//! Small helpers for text that comes from people, agents and programs.

/// The placeholder for a redacted credential.
pub const REDACTED: &str = "[redacted]";

/// Collapses white space and control characters to single spaces, and truncates to `limit` characters with "…".
pub fn one_line(text: &str, limit: usize) -> String {
    let words = text.split(|c: char| c.is_whitespace() || c.is_control()).filter(|word| !word.is_empty());
    let mut chars = words.flat_map(|word| std::iter::once(' ').chain(word.chars())).skip(1);
    let mut line: String = chars.by_ref().take(limit).collect();
    if chars.next().is_some() {
        line.pop();
        line.push('…');
    }
    line
}

/// Returns at most the first `limit` bytes of the text, cut at a character boundary.
pub fn head(text: &str, limit: usize) -> &str {
    &text[..text.floor_char_boundary(limit)]
}

/// Like [`head`], but appends the number of bytes that were cut off.
pub fn truncate_with_note(text: &str, limit: usize) -> String {
    let start = head(text, limit);
    if start.len() == text.len() {
        text.to_owned()
    } else {
        format!("{start} [{} more bytes]", text.len() - start.len())
    }
}

/// Returns whether `word` is in a space-separated list.
pub fn is_in_word_list(list: &str, word: &str) -> bool {
    // Splitting bytes is faster here: `str::split` sets up a search for each word, which is slow for short words.
    !word.is_empty() && list.as_bytes().split(|byte| *byte == b' ').any(|known| known == word.as_bytes())
}

/// Formats a number with its noun: "1 file", "2 files".
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// Lists the first five items, and says how many more there are.
pub fn abbreviated_list(items: &[impl AsRef<str>]) -> String {
    const SHOWN: usize = 5;
    let shown = items.iter().take(SHOWN).map(AsRef::as_ref).collect::<Vec<_>>().join(", ");
    if items.len() > SHOWN { format!("{shown} and {} more", items.len() - SHOWN) } else { shown }
}

/// Wraps the text in a markdown code block whose fence is longer than any run of backticks in it.
pub fn fenced(text: &str, language: &str) -> String {
    let fence = "`".repeat((longest_backtick_run(text) + 1).max(3));
    format!("{fence}{language}\n{}\n{fence}", text.trim_end_matches(['\r', '\n']))
}

/// Wraps the text in a markdown code span whose delimiter is longer than any run of backticks in it.
pub fn code_span(text: &str) -> String {
    let ticks = "`".repeat(longest_backtick_run(text) + 1);
    let pad = if text.contains('`') { " " } else { "" };
    format!("{ticks}{pad}{}{pad}{ticks}", text.replace(['\r', '\n'], " "))
}

fn longest_backtick_run(text: &str) -> usize {
    text.split(|c| c != '`').map(str::len).max().unwrap_or(0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_line_folds_space_and_marks_a_cut() {
        assert_eq!(one_line(" a\n\tb\u{1b}c ", 10), "a b c");
        assert_eq!(one_line("ääää", 4), "ääää");
        assert_eq!(one_line("äääää", 4), "äää…");
    }

    #[test]
    fn only_a_whole_word_matches_a_list() {
        for word in ["task", "задача", "["] {
            assert!(is_in_word_list("task задача [", word), "{word}");
        }
        for word in ["", "ask", "Task", "задач", "task задача"] {
            assert!(!is_in_word_list("task задача [ ", word), "{word}");
        }
    }

    #[test]
    fn code_delimiters_are_longer_than_the_backticks_inside() {
        assert_eq!(fenced("````\nx\n", "text"), "`````text\n````\nx\n`````");
        assert_eq!(code_span("a`b"), "`` a`b ``");
    }
}
