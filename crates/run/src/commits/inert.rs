//! Text for a code host, in which nothing notifies a person or closes an issue.

use pulldown_cmark::{Event, Options, Parser, Tag};

/// For a pull request's body. Code stays as it is, since a host does not act on it.
pub fn markdown(text: &str) -> String {
    let (mut result, mut copied) = (String::new(), 0);
    for (event, place) in Parser::new_ext(text, Options::ENABLE_TABLES).into_offset_iter() {
        if matches!(event, Event::Code(_) | Event::Start(Tag::CodeBlock(_))) && place.start >= copied {
            result.extend([&prose(&text[copied..place.start]), &text[place.clone()]]);
            copied = place.end;
        }
    }
    result + &prose(&text[copied..])
}

/// Markup can stand between a keyword and its issue, so every reference is broken, with a space of no width.
fn prose(text: &str) -> String {
    let apart = pattern!(r"(?i-u)([@#]|&commat;|&num;|\bgh-)(\\?[\w&])").replace_all(text, "$1\u{200b}$2");
    pattern!(r"(?i-u)\b(close[sd]?|fix|fixe[sd]|resolve[sd]?)([\s:*_\\<\[]+http)")
        .replace_all(&apart, "$1\u{200b}$2")
        .into_owned()
}

/// For a commit message or a title, where backticks mean nothing. A reference to an issue stays a link.
pub fn plain(text: &str) -> String {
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
    fn only_what_a_host_shows_as_code_is_left_alone() {
        let shown = |text| markdown(text).replace('\u{200b}', "~");
        assert_eq!(shown("`@a` @b\n\n```\nfixes #1\n```\n"), "`@a` @~b\n\n```\nfixes #1\n```\n");
        assert_eq!(shown(r"\`@a fixes #1\` GH-2 &commat;c"), r"\`@~a fixes #~1\` GH-~2 &commat;~c");
        // A bar ends the cell, and with it the span.
        assert_eq!(shown("|a|b|\n|-|-|\n|`x|@y`|\n"), "|a|b|\n|-|-|\n|`x|@~y`|\n");
        assert_eq!(shown("**Closes** https://host/o/r/issues/1"), "**Closes~** https://host/o/r/issues/1");
    }

    #[test]
    fn a_commit_message_links_to_an_issue_and_does_not_close_it() {
        assert_eq!(plain("fix: #12, and `Closes o/r#3`"), "fix: issue #12, and `Closes issue o/r#3`");
        assert_eq!(plain("Ask @ann at ann@example.com; see #4"), "Ask @\u{200b}ann at ann@example.com; see #4");
    }
}
