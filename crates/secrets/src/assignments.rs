//! Values that are given to a name such as `DB_PASSWORD`, in code or in a configuration file.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

/// The name, and what leads to its value: `=`, `:`, `=>`, a type annotation, or the default of a lookup.
static NAME: LazyLock<Regex> = LazyLock::new(|| {
    crate::pattern(
        r#"(?ix-u)
        (?: (?:secret|token|password|passwd|passphrase|(?:api|access|private)[_-]?key) [a-z0-9_]{0,12} | _pass | _pwd )
        \\?["']? [\])]? \s* (?: :\s*&?[a-z]+\s* )? (?: := | => | [:=,] | \|\| | \?\? | \bor\b ) \s*"#,
    )
});
const LONGEST: usize = 200;

/// The place of each such value. Whether it looks like a credential is for the caller to say.
pub fn values(text: &str) -> impl Iterator<Item = Range<usize>> {
    NAME.find_iter(text).filter_map(|name| {
        let rest = planproof_model::text::head(&text[name.end()..], LONGEST + 4);
        let whole_line = || rest_of_line(text, name.range(), rest);
        let value = quoted(rest).or_else(whole_line).or_else(|| word(rest))?;
        Some(name.end() + value.start..name.end() + value.end)
    })
}

/// The inside of a string literal at the start of `text`. In JSON inside JSON, its quotes have a backslash.
fn quoted(text: &str) -> Option<Range<usize>> {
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

/// The value of a line such as `NAME=value` or `name: value`, where it needs no quotes, as in `.env` or YAML.
fn rest_of_line(text: &str, name: Range<usize>, rest: &str) -> Option<Range<usize>> {
    static SETTING: LazyLock<Regex> =
        LazyLock::new(|| crate::pattern(r"(?-u)^[ \t+-]*(?:export |ENV )?[\w.-]+ ?[=:] *$"));
    // A call, an index, a path through fields, or a literal in brackets or slashes.
    static CODE: LazyLock<Regex> = LazyLock::new(|| {
        crate::pattern(
            r"(?x-u)
            ^ [&*!$@(]* [A-Za-z_][\w.:>-]* [(\[] [[:ascii:]]* [)\](] [,;]? $
            | ^ [A-Za-z_]\w* (?: \.[A-Za-z_]\w* )+ [,;] $
            | ^ [/(\[{] [[:ascii:]]* [/)\]}] [,;]? $",
        )
    });
    let before = &text[text.floor_char_boundary(name.start.saturating_sub(LONGEST))..name.end];
    let line = rest.lines().next()?;
    let value = line.split(" #").next().unwrap_or(line).trim_end();
    let is_setting = SETTING.is_match(before.rsplit('\n').next().unwrap_or(before));
    (is_setting && value.len() <= LONGEST && !value.contains(' ') && !CODE.is_match(value)).then_some(0..value.len())
}

/// A value in the middle of a sentence, a URL or a longer string.
fn word(text: &str) -> Option<Range<usize>> {
    let end = text.find(|c: char| !c.is_ascii_alphanumeric() && !"+/=_-".contains(c)).unwrap_or(text.len());
    let is_whole = text[end..].chars().next().is_none_or(|next| next.is_whitespace() || "\"'&".contains(next));
    (is_whole && (16..=LONGEST).contains(&end)).then_some(0..end)
}
