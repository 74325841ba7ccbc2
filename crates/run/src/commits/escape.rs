//! Escapes text so that a code host such as GitHub neither notifies a person nor closes an issue.

use pulldown_cmark::{Event, Options, Parser, Tag};

/// Escapes the body of a pull request. Code spans and blocks are unchanged, since hosts do not act on them.
pub fn markdown(text: &str) -> String {
    let mut result = String::new();
    let mut copied = 0;
    for (event, range) in Parser::new_ext(text, Options::ENABLE_TABLES).into_offset_iter() {
        if matches!(event, Event::Code(_) | Event::Start(Tag::CodeBlock(_))) && range.start >= copied {
            result.extend([&escape_prose(&text[copied..range.start]), &text[range.clone()]]);
            copied = range.end;
        }
    }
    result + &escape_prose(&text[copied..])
}

/// Breaks every mention and issue reference with a zero-width space.
///
/// Markup can separate a closing keyword from its issue, so references are broken even without a keyword.
fn escape_prose(text: &str) -> String {
    let separated = pattern!(r"(?i-u)([@#]|&commat;|&num;|\bgh-)(\\?[\w&])").replace_all(text, "$1\u{200b}$2");
    pattern!(r"(?i-u)\b(close[sd]?|fix|fixe[sd]|resolve[sd]?)([\s:*_\\<\[]+http)")
        .replace_all(&separated, "$1\u{200b}$2")
        .into_owned()
}

/// Escapes a commit message or a title, where backticks have no effect. Issue references remain links.
pub fn plain_text(text: &str) -> String {
    let closing = pattern!(
        r"(?i-u)\b(close[sd]?|fix|fixe[sd]|resolve[sd]?)(:?)\s+((?:[\w.-]+/[\w.-]+)?#\d|gh-\d|https?://[!-~]+/(?:issues|pull)/\d)"
    );
    let linked = closing.replace_all(text, "$1$2 issue $3");
    pattern!(r"(?-u)\B@([A-Za-z0-9])").replace_all(&linked, "@\u{200b}$1").into_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_code_spans_and_blocks_are_unescaped() {
        let shown = |text| markdown(text).replace('\u{200b}', "~");
        assert_eq!(shown("`@a` @b\n\n```\nfixes #1\n```\n"), "`@a` @~b\n\n```\nfixes #1\n```\n");
        assert_eq!(shown(r"\`@a fixes #1\` GH-2 &commat;c"), r"\`@~a fixes #~1\` GH-~2 &commat;~c");
        // A `|` ends the table cell, and with it the code span.
        assert_eq!(shown("|a|b|\n|-|-|\n|`x|@y`|\n"), "|a|b|\n|-|-|\n|`x|@~y`|\n");
        assert_eq!(shown("**Closes** https://host/o/r/issues/1"), "**Closes~** https://host/o/r/issues/1");
    }

    #[test]
    fn a_commit_message_links_to_an_issue_and_does_not_close_it() {
        assert_eq!(plain_text("fix: #12, and `Closes o/r#3`"), "fix: issue #12, and `Closes issue o/r#3`");
        assert_eq!(plain_text("Ask @ann at ann@example.com; see #4"), "Ask @\u{200b}ann at ann@example.com; see #4");
    }
}
