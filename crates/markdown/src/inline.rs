//! Parses the constructs within a line: bullets, checkboxes, labels, code spans and table cells.

use std::borrow::Cow;
use std::ops::Range;

/// The first line of a list item.
pub struct Bullet<'a> {
    /// The item's number, in an ordered list.
    pub number: Option<&'a str>,
    pub tick: Option<Checkbox>,
    /// The text after the list marker and the checkbox.
    pub text: &'a str,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Checkbox {
    pub is_done: bool,
    /// The checkbox is written `[ ]*`.
    pub is_optional: bool,
}

/// Parses a line as a list item. `line` must be trimmed.
pub fn bullet(line: &str) -> Option<Bullet<'_>> {
    if line.as_bytes().first().is_none_or(u8::is_ascii_alphabetic) {
        return None;
    }
    let after_digits = line.trim_start_matches(|c: char| c.is_ascii_digit());
    let number = Some(&line[..line.len() - after_digits.len()]).filter(|digits| (1..=9).contains(&digits.len()));
    let rest = match number {
        Some(_) => after_digits.strip_prefix(['.', ')'])?,
        None if line.starts_with(['☐', '☑', '☒']) || (line.starts_with('[') && parse_checkbox(line).is_some()) => {
            line
        }
        None => line.strip_prefix(['-', '*', '+', '•', '–', '—', '◦', '▪', '‣', '·', '●', '○', '−'])?,
    };
    let (tick, text) =
        parse_checkbox(rest.trim_start()).map_or((None, rest.trim_start()), |(tick, text)| (Some(tick), text));
    if tick.is_some() || rest.starts_with(' ') { Some(Bullet { number, tick, text }) } else { None }
}

/// Parses the checkbox at the start of the text. Returns it and the remaining text.
pub(crate) fn parse_checkbox(text: &str) -> Option<(Checkbox, &str)> {
    if let Some(rest) = text.strip_prefix(['☐', '☑', '☒']) {
        let tick = Checkbox { is_done: !text.starts_with('☐'), is_optional: false };
        return Some((tick, rest.trim_start_matches('\u{fe0f}').trim_start()));
    }
    let (inner, rest) = text.strip_prefix('[')?.split_once(']').filter(|(inner, _)| inner.len() <= 6)?;
    let is_done = match inner.trim().trim_end_matches('\u{fe0f}') {
        "x" | "X" | "х" | "Х" | "✓" | "✔" | "✅" => true,
        "" | "~" | "-" | "/" | ">" | "!" | "?" => false,
        _ => return None,
    };
    let starred =
        rest.strip_prefix("\\*").or(rest.strip_prefix('*')).filter(|rest| rest.is_empty() || rest.starts_with(' '));
    let rest = starred.unwrap_or(rest);
    // `[x](url)`, `[x][ref]` and `[x]: url` are links.
    if rest.starts_with(['(', '[', ':']) {
        return None;
    }
    Some((Checkbox { is_done, is_optional: starred.is_some() }, rest.trim_start()))
}

/// A name that introduces a value, as in `**Files:** a.rs`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Label {
    /// The name in lower case.
    pub name: String,
    /// The text after the name and its colon.
    pub rest: String,
    pub is_emphasised: bool,
}

/// Parses `**Name:** rest`, `**Name**: rest`, `_Name: rest_`, `Name: rest` or a lone `**Name**`.
pub fn label(text: &str) -> Option<Label> {
    let text = text.strip_prefix("> ").unwrap_or(text);
    let text = text.trim_start_matches(|c: char| c == ' ' || (!c.is_ascii() && !c.is_alphanumeric()));
    let inner = text.trim_start_matches(['*', '_']);
    let mark = &text[..text.len() - inner.len()];
    let (name, rest): (_, Cow<'_, str>) = if !mark.is_empty()
        && let Some((inside, after)) = split_at_mark(inner, mark)
    {
        match split_at_colon(inside) {
            Some((name, more)) if mark == "_" && !more.is_empty() => {
                (name, inner[inside.len() - more.len()..].trim_end_matches('_').into())
            }
            Some((name, "")) => (name, after.into()),
            Some((name, more)) => (name, [more, after].concat().into()),
            None if after.trim().is_empty() => (inside, "".into()),
            None => (inside, after_colon(after)?.into()),
        }
    } else {
        let (name, rest) = split_at_colon(inner)?;
        let is_spaced = rest.is_empty() || rest.starts_with([' ', '`']) || !name.is_ascii();
        if !is_spaced {
            return None;
        }
        (name, rest.into())
    };
    let name = name.trim_start_matches(|c: char| !c.is_ascii() && !c.is_alphanumeric()).trim();
    if name.len() > 90 || !name.starts_with(char::is_alphabetic) || name.contains('`') {
        return None;
    }
    let is_spaced_plainly = name.bytes().all(|byte| (b' '..=b'~').contains(&byte)) && !name.contains("  ");
    let name = if is_spaced_plainly {
        name.to_ascii_lowercase()
    } else {
        name.split_whitespace().collect::<Vec<_>>().join(" ").to_lowercase()
    };
    Some(Label { name, rest: rest.trim().to_owned(), is_emphasised: !mark.is_empty() })
}

/// Splits the text at the first `mark`. For so short a needle, this is much faster than `split_once`.
fn split_at_mark<'a>(text: &'a str, mark: &str) -> Option<(&'a str, &'a str)> {
    let mut starts = memchr::memchr_iter(*mark.as_bytes().first()?, text.as_bytes());
    starts.find_map(|at| Some((&text[..at], text[at..].strip_prefix(mark)?)))
}

/// Returns what follows the colon at the start of the text. A short remark in brackets may come before the colon.
fn after_colon(text: &str) -> Option<&str> {
    let mut rest = text.strip_prefix(' ').unwrap_or(text);
    if let Some(inner) = rest.strip_prefix('(') {
        rest = inner.split_once(')').filter(|(remark, _)| !remark.contains('(') && remark.chars().count() <= 60)?.1;
    }
    rest.strip_prefix(' ').unwrap_or(rest).strip_prefix([':', '：'])
}

/// Splits the text at its first ASCII or full-width colon.
fn split_at_colon(text: &str) -> Option<(&str, &str)> {
    let mut starts = memchr::memchr2_iter(b':', "：".as_bytes()[0], text.as_bytes());
    starts.find_map(|at| Some((&text[..at], text[at..].strip_prefix([':', '：'])?)))
}

/// Parses the code span at the start of the text. Returns its content and the remaining text.
pub fn code_span(text: &str) -> Option<(&str, &str)> {
    let inner = text.trim_start_matches('`');
    let width = text.len() - inner.len();
    if !(1..=8).contains(&width) {
        return None;
    }
    let mut from = 0;
    loop {
        let start = from + inner[from..].find('`')?;
        let run = inner[start..].len() - inner[start..].trim_start_matches('`').len();
        if run == width {
            return Some((inner[..start].trim(), &inner[start + run..]));
        }
        from = start + run;
    }
}

/// Returns each code span's byte range, including the backticks, and its content.
pub fn code_spans(text: &str) -> Vec<(Range<usize>, &str)> {
    let (mut spans, mut rest) = (Vec::new(), text);
    while let Some(found) = memchr::memchr(b'`', rest.as_bytes()) {
        let start = text.len() - rest.len() + found;
        let span = code_span(&rest[found..]);
        rest = span.map_or(rest[found..].trim_start_matches('`'), |(_, after)| after);
        spans.extend(span.map(|(content, _)| (start..text.len() - rest.len(), content)));
    }
    spans
}

/// Applies `change` to the text between code spans, and copies the spans unchanged.
pub(crate) fn map_outside_code_spans(text: &str, change: impl Fn(&str) -> String) -> String {
    let (mut result, mut copied) = (String::new(), 0);
    for (range, _) in code_spans(text) {
        result.extend([&change(&text[copied..range.start]), &text[range.clone()]]);
        copied = range.end;
    }
    result + &change(&text[copied..])
}

/// Normalises text for pattern matching: lower case, single spaces, no emphasis, and one backtick for each code span.
pub fn prose(text: &str) -> String {
    let (mut words, mut copied) = (String::new(), 0);
    for (range, _) in code_spans(text) {
        words.extend([&text[copied..range.start], "`"]);
        copied = range.end;
    }
    words.push_str(&text[copied..]);
    words.to_lowercase().replace(['*', '\n'], " ").replace('’', "'").split_whitespace().collect::<Vec<_>>().join(" ")
}

/// Removes bold markers, strikethrough markers and link targets.
pub fn plain(text: &str) -> String {
    let unlinked =
        if text.contains("](") { pattern!(r"\[([^\[\]]*)\]\([^()]*\)").replace_all(text, "$1") } else { text.into() };
    if !unlinked.contains(['*', '~']) {
        return unlinked.trim().to_owned();
    }
    unlinked.replace("**", "").replace("~~", "").trim().to_owned()
}

/// Returns the byte range of each cell of a table row, without the pipes.
pub fn cells(row: &str) -> Vec<Range<usize>> {
    let bars = row.match_indices('|').map(|(at, _)| at).filter(|at| !row[..*at].ends_with('\\'));
    let mut bars: Vec<_> = bars.collect();
    if !row.trim_end().ends_with('|') {
        bars.push(row.len());
    }
    bars.windows(2).map(|pair| pair[0] + 1..pair[1]).collect()
}

/// Returns the text in lower case, without leading and trailing punctuation and emoji.
pub fn words(text: &str) -> String {
    text.trim_matches(|c: char| !c.is_alphanumeric()).to_lowercase()
}

/// Returns whether the text says that there is nothing to list, as "None" and "N/A" do.
pub fn is_none(text: &str) -> bool {
    !text.starts_with('`')
        && pattern!(r"^((none|nothing|n/a|no (new |code )?(files?|changes?)|verif\w+ only|无|なし|нет|keine|ninguno|nenhum|aucun)($|[ .,;:(*_—–-])|$)").is_match(&words(text))
}
