//! Finding a quote in a file, white space aside.

use std::ops::RangeInclusive;

use crate::text::{REDACTED, head};

/// The lines of `text` that hold `quote`. Of several places, the one nearest to line `near`.
///
/// Where the quote has been redacted, the text may have anything up to the length of a private key.
pub fn locate(text: &str, quote: &str, near: usize) -> Option<RangeInclusive<usize>> {
    const GAP: usize = 8 << 10;
    let wanted: String = visible(quote).collect();
    let literal = [wanted.as_str()];
    let parts: Vec<_> = wanted.split(REDACTED).filter(|part| !part.is_empty()).collect();
    let (first, rest) =
        if text.contains(quote) && !wanted.is_empty() { literal.split_first()? } else { parts.split_first()? };
    let mut squeezed = String::with_capacity(text.len());
    let mut line_ends = Vec::new();
    for line in text.split('\n') {
        squeezed.extend(visible(line));
        line_ends.push(squeezed.len());
    }
    let line_at = |offset: usize| line_ends.partition_point(|end| *end <= offset) + 1;
    let end_from = |start: usize| {
        rest.iter().try_fold(start + first.len(), |end, part| {
            Some(end + head(&squeezed[end..], GAP + part.len()).find(part)? + part.len())
        })
    };
    squeezed
        .match_indices(first)
        .take(if rest.is_empty() { usize::MAX } else { 10_000 })
        .filter_map(|(start, _)| Some(line_at(start)..=line_at(end_from(start)? - 1)))
        .min_by_key(|lines| lines.start().abs_diff(near))
}

fn visible(text: &str) -> impl Iterator<Item = char> {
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
    fn white_space_does_not_count_but_all_else_does() {
        assert_eq!(locate(TEXT, "def b( ):\n\treturn 1", 0), Some(4..=5));
        assert_eq!(locate(TEXT, "def B():", 4), None);
        assert_eq!(locate(TEXT, " \n", 3), None);
    }
}
