//! Finds values assigned to a secret-like name such as `DB_PASSWORD`, in code or in a configuration file.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

/// Matches the name and the separator before its value: `=`, `:`, `=>`, a type annotation, or a lookup's default.
static SECRET_NAME: LazyLock<Regex> = LazyLock::new(|| {
    crate::pattern(
        r#"(?ix-u)
        (?: (?:secret|token|password|passwd|passphrase|(?:api|access|private)[_-]?key) [a-z0-9_]{0,12} | _pass | _pwd )
        \\?["']? [\])]? \s* (?: :\s*&?[a-z]+\s* )? (?: := | => | [:=,] | \|\| | \?\? | \bor\b ) \s*"#,
    )
});
const MAX_VALUE_LEN: usize = 200;

/// Returns the byte range of each value assigned to such a name. The caller decides whether it is a credential.
pub fn value_ranges(text: &str) -> impl Iterator<Item = Range<usize>> {
    SECRET_NAME.find_iter(text).filter_map(|name| {
        let rest = planproof_model::text::head(&text[name.end()..], MAX_VALUE_LEN + 4);
        let whole_line = || unquoted_setting_value(text, name.range(), rest);
        let value = quoted_value(rest).or_else(whole_line).or_else(|| bare_word(rest))?;
        Some(name.end() + value.start..name.end() + value.end)
    })
}

/// Returns the range of the contents of the string literal that starts `text`. Also accepts the `\"` quotes of JSON inside JSON.
fn quoted_value(text: &str) -> Option<Range<usize>> {
    let literal = text.strip_prefix(['b', 'r', 'u']).unwrap_or(text);
    let quote = ["\"", "'", "`", "\\\""].into_iter().find(|quote| literal.starts_with(quote))?;
    let start = text.len() - literal.len() + quote.len();
    let mut characters = text[start..].char_indices();
    while let Some((at, character)) = characters.next() {
        if text[start + at..].starts_with(quote) {
            return Some(start..start + at);
        }
        if character == '\\' {
            characters.next();
        }
    }
    // A raw string, or one in a shell's single quotes, may end in a backslash.
    text[start..].find(quote).map(|end| start..start + end)
}

/// Returns the range in `rest` of the unquoted value of a `NAME=value` or `name: value` line, as in `.env` or YAML.
fn unquoted_setting_value(text: &str, name: Range<usize>, rest: &str) -> Option<Range<usize>> {
    static SETTING: LazyLock<Regex> =
        LazyLock::new(|| crate::pattern(r"(?-u)^[ \t+-]*(?:export |ENV )?[\w.-]+ ?[=:] *$"));
    // Matches a call, an index, a field access, or a literal in brackets or slashes.
    static CODE: LazyLock<Regex> = LazyLock::new(|| {
        crate::pattern(
            r"(?x-u)
            ^ [&*!$@(]* [A-Za-z_][\w.:>-]* [(\[] [[:ascii:]]* [)\](] [,;]? $
            | ^ [A-Za-z_]\w* (?: \.[A-Za-z_]\w* )+ [,;] $
            | ^ [/(\[{] [[:ascii:]]* [/)\]}] [,;]? $",
        )
    });
    let before = &text[text.floor_char_boundary(name.start.saturating_sub(MAX_VALUE_LEN))..name.end];
    let line = rest.lines().next()?;
    let value = line.split(" #").next().unwrap_or(line).trim_end();
    let is_setting = SETTING.is_match(before.rsplit('\n').next().unwrap_or(before));
    if is_setting && value.len() <= MAX_VALUE_LEN && !value.contains(' ') && !CODE.is_match(value) {
        Some(0..value.len())
    } else {
        None
    }
}

/// Returns the unquoted value that starts `text`, for an assignment inside a sentence, a URL or a longer string.
fn bare_word(text: &str) -> Option<Range<usize>> {
    let end = text.find(|c: char| !c.is_ascii_alphanumeric() && !"+/=_-".contains(c)).unwrap_or(text.len());
    let is_whole = text[end..].chars().next().is_none_or(|next| next.is_whitespace() || "\"'&".contains(next));
    if is_whole && (16..=MAX_VALUE_LEN).contains(&end) { Some(0..end) } else { None }
}
