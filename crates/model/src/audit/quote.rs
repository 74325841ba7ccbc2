//! Finding a quote in a file, ignoring white space.

use std::ops::RangeInclusive;

use crate::text::{REDACTED, head};

/// Returns the lines of `text` that contain `quote`. If it occurs several times, the match nearest to line `near` wins.
///
/// A redaction placeholder in the quote matches any text up to the length of a private key.
pub fn locate(text: &str, quote: &str, near: usize) -> Option<RangeInclusive<usize>> {
    const MAX_REDACTED_BYTES: usize = 8 << 10;
    let wanted: String = non_whitespace(quote).collect();
    let literal = [wanted.as_str()];
    let parts: Vec<_> = wanted.split(REDACTED).filter(|part| !part.is_empty()).collect();
    let (first, rest) =
        if text.contains(quote) && !wanted.is_empty() { literal.split_first()? } else { parts.split_first()? };
    let mut stripped = String::with_capacity(text.len());
    let mut line_ends = Vec::new();
    for line in text.split('\n') {
        stripped.extend(non_whitespace(line));
        line_ends.push(stripped.len());
    }
    let line_at = |offset: usize| line_ends.partition_point(|end| *end <= offset) + 1;
    let end_from = |start: usize| {
        rest.iter().try_fold(start + first.len(), |end, part| {
            Some(end + head(&stripped[end..], MAX_REDACTED_BYTES + part.len()).find(part)? + part.len())
        })
    };
    stripped
        .match_indices(first)
        .take(if rest.is_empty() { usize::MAX } else { 10_000 })
        .filter_map(|(start, _)| Some(line_at(start)..=line_at(end_from(start)? - 1)))
        .min_by_key(|lines| lines.start().abs_diff(near))
}

fn non_whitespace(text: &str) -> impl Iterator<Item = char> {
    text.chars().filter(|c| !c.is_whitespace())
}

#[cfg(test)]
mod tests {
    use super::locate;

    const TEXT: &str = "def a():\r\n    return 1\r\n\r\ndef b():\r\n    return 1\r\n";

    #[test]
    fn a_wrong_line_is_corrected_to_the_nearest_place() {
        assert_eq!(locate(TEXT, "return 1", 1), Some(2..=2));
        assert_eq!(locate(TEXT, "return 1", 90), Some(5..=5));
    }

    #[test]
    fn only_white_space_is_ignored() {
        assert_eq!(locate(TEXT, "def b( ):\n\treturn 1", 0), Some(4..=5));
        assert_eq!(locate(TEXT, "def B():", 4), None);
        assert_eq!(locate(TEXT, " \n", 3), None);
    }
}
