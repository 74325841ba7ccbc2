//! The small pieces within a line: bullets, boxes, labels, code spans and table cells.

use std::ops::Range;

pub struct Bullet<'a> {
    /// For an ordered list, its digits.
    pub number: Option<&'a str>,
    pub tick: Option<Tick>,
    /// Without the marker and the box.
    pub text: &'a str,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Tick {
    pub is_done: bool,
    /// Written `[ ]*`.
    pub is_optional: bool,
}

/// `line` is trimmed.
pub fn bullet(line: &str) -> Option<Bullet<'_>> {
    let after_digits = line.trim_start_matches(|c: char| c.is_ascii_digit());
    let number = Some(&line[..line.len() - after_digits.len()]).filter(|digits| (1..=9).contains(&digits.len()));
    let rest = match number {
        Some(_) => after_digits.strip_prefix(['.', ')'])?,
        None if line.starts_with(['☐', '☑', '☒']) || (line.starts_with('[') && tick(line).is_some()) => line,
        None => line.strip_prefix(['-', '*', '+', '•', '–', '—', '◦', '▪', '‣', '·', '●', '○', '−'])?,
    };
    let (tick, text) = tick(rest.trim_start()).map_or((None, rest.trim_start()), |(tick, text)| (Some(tick), text));
    (tick.is_some() || rest.starts_with(' ')).then_some(Bullet { number, tick, text })
}

/// The box that opens the text, and what follows it.
pub fn tick(text: &str) -> Option<(Tick, &str)> {
    if let Some(rest) = text.strip_prefix(['☐', '☑', '☒']) {
        let tick = Tick { is_done: !text.starts_with('☐'), is_optional: false };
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
    (!rest.starts_with(['(', '[', ':'])).then(|| (Tick { is_done, is_optional: starred.is_some() }, rest.trim_start()))
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Label {
    /// In lower case.
    pub name: String,
    pub rest: String,
    pub is_emphasised: bool,
}

/// `**Name:** rest`, `**Name**: rest`, `_Name: rest_`, `Name: rest` or a lone `**Name**`.
pub fn label(text: &str) -> Option<Label> {
    let text = text.trim_start_matches(|c: char| c == ' ' || (!c.is_ascii() && !c.is_alphanumeric()));
    let inner = text.trim_start_matches(['*', '_']);
    let mark = &text[..text.len() - inner.len()];
    let (name, rest) = if let Some((inside, after)) = (!mark.is_empty()).then(|| inner.split_once(mark)).flatten() {
        match around_colon(inside) {
            Some((name, more)) if mark == "_" && !more.is_empty() => {
                (name, inner[inside.len() - more.len()..].trim_end_matches('_').to_owned())
            }
            Some((name, more)) => (name, format!("{more}{after}")),
            None if after.trim().is_empty() => (inside, String::new()),
            None => (inside, after[pattern!(r"^ ?(\([^()]{0,60}\))? ?[:：]").find(after)?.end()..].to_owned()),
        }
    } else {
        let (name, rest) = around_colon(inner)?;
        let is_spaced = rest.is_empty() || rest.starts_with([' ', '`']) || !name.is_ascii();
        is_spaced.then(|| (name, rest.to_owned()))?
    };
    let name = name.trim_start_matches(|c: char| !c.is_ascii() && !c.is_alphanumeric()).trim();
    (name.len() <= 90 && name.starts_with(char::is_alphabetic) && !name.contains('`')).then(|| Label {
        name: name.split_whitespace().collect::<Vec<_>>().join(" ").to_lowercase(),
        rest: rest.trim().to_owned(),
        is_emphasised: !mark.is_empty(),
    })
}

/// What stands before and after the first colon, narrow or wide.
fn around_colon(text: &str) -> Option<(&str, &str)> {
    let mut starts = memchr::memchr2_iter(b':', "：".as_bytes()[0], text.as_bytes());
    starts.find_map(|at| Some((&text[..at], text[at..].strip_prefix([':', '：'])?)))
}

/// The content of the code span that opens the text, and what follows it.
pub fn code_span(text: &str) -> Option<(&str, &str)> {
    let inner = text.trim_start_matches('`');
    let width = text.len() - inner.len();
    let mut from = (1..=8).contains(&width).then_some(0)?;
    loop {
        let start = from + inner[from..].find('`')?;
        let run = inner[start..].len() - inner[start..].trim_start_matches('`').len();
        if run == width {
            return Some((inner[..start].trim(), &inner[start + run..]));
        }
        from = start + run;
    }
}

/// Each code span's place, with its backticks, and its content.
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

/// The text with all but its code spans changed.
pub fn outside_spans(text: &str, change: impl Fn(&str) -> String) -> String {
    let (mut result, mut copied) = (String::new(), 0);
    for (place, _) in code_spans(text) {
        result.extend([&change(&text[copied..place.start]), &text[place.clone()]]);
        copied = place.end;
    }
    result + &change(&text[copied..])
}

/// The words of the text in lower case, without emphasis, and with a lone backtick in place of each code span.
pub fn prose(text: &str) -> String {
    let (mut words, mut copied) = (String::new(), 0);
    for (place, _) in code_spans(text) {
        words.extend([&text[copied..place.start], "`"]);
        copied = place.end;
    }
    words.push_str(&text[copied..]);
    words.to_lowercase().replace(['*', '\n'], " ").replace('’', "'").split_whitespace().collect::<Vec<_>>().join(" ")
}

/// The text without bold, strikes and the targets of links.
pub fn plain(text: &str) -> String {
    pattern!(r"\[([^\[\]]*)\]\([^()]*\)").replace_all(text, "$1").replace("**", "").replace("~~", "").trim().to_owned()
}

/// The places of a table row's cells, between its bars.
pub fn cells(row: &str) -> Vec<Range<usize>> {
    let bars = row.match_indices('|').map(|(at, _)| at).filter(|at| !row[..*at].ends_with('\\'));
    let last_is_open = !row.trim_end().ends_with('|');
    let bars: Vec<_> = bars.chain(last_is_open.then_some(row.len())).collect();
    bars.windows(2).map(|pair| pair[0] + 1..pair[1]).collect()
}

/// The text in lower case, without the punctuation and emoji around it.
pub fn words(text: &str) -> String {
    text.trim_matches(|c: char| !c.is_alphanumeric()).to_lowercase()
}

/// Whether the text says that there is nothing to list.
pub fn is_none(text: &str) -> bool {
    !text.starts_with('`')
        && pattern!(r"^((none|nothing|n/a|no (new |code )?(files?|changes?)|verif\w+ only|无|なし|нет|keine|ninguno|nenhum|aucun)($|[ .,;:(*_—–-])|$)").is_match(&words(text))
}
