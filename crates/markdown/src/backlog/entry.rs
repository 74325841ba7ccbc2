//! Parses and writes one backlog item: a heading and a list of fields.

use std::ops::Range;

use planproof_model::backlog::{Item, Rating, Ratings, Status, field};

use crate::lines::{Line, LineKind};
use crate::{Problem, inline};

const STATUS: &str = "Status";
const SCORE: &str = "Score";

/// A backlog item and the positions of its parts in the file.
pub struct Entry {
    /// The item as it was parsed, before any change.
    pub item: Item,
    pub lines: Range<usize>,
    /// Each field's name and line range.
    fields: Vec<(String, Range<usize>)>,
    /// The index of the line before which new fields are inserted.
    fields_end: usize,
    /// The text that a user wrote after the status.
    remark: String,
    /// The written score differs from the score of the ratings.
    pub is_score_stale: bool,
    /// The heading is struck out.
    pub is_struck: bool,
}

/// Returns the heading without strikethrough markers, if its id or its whole title is struck out.
pub fn without_strikethrough(heading: &str) -> Option<String> {
    if !heading.contains(['~', '<']) {
        return None;
    }
    let marked = pattern!(r"(?i-u)</?(del|s|strike)>").replace_all(heading, "~~");
    let is_struck = pattern!(
        r"(?-u)^[*\[ ]*(~~[*\[ ]*[A-Za-z][\w-]*-\d|([A-Za-z][\w-]*-\d+[*\] ]*(?u:[:：—–-])?[* ]*)?~~(?u:[^~]+)~~(?u:[^A-Za-z]*|[* ]*[(—–-].*)$)"
    );
    if is_struck.is_match(&marked) { Some(marked.replace("~~", "")) } else { None }
}

/// Returns whether a valid `Status` field comes before the next heading.
pub fn has_status(lines: &[Line<'_>]) -> bool {
    let mut own = lines.iter().take_while(|line| !matches!(line.kind, LineKind::Heading(_))).filter_map(parse_field);
    own.any(|(name, value)| name.eq_ignore_ascii_case(STATUS) && parse_status(&value).is_some())
}

/// Parses a heading such as "BACKLOG-007: Add it" into its id and title. A retired item may have the id "RETIRED".
pub fn parse_heading(text: &str) -> Option<(String, String)> {
    let text = text.trim_start_matches(['*', '[', '~']);
    let length = text.find(|c: char| !c.is_ascii_alphanumeric() && c != '-').unwrap_or(text.len());
    let (id, rest) = (text[..length].to_uppercase(), text[length..].trim_start_matches(['*', ']', ' ']));
    let is_numbered = id.rsplit_once('-').is_some_and(|(word, number)| {
        !word.is_empty()
            && number.parse::<u64>().is_ok()
            && (word == "BACKLOG" || (text.starts_with(word) && rest.starts_with(':')))
    });
    let title = rest.strip_prefix([':', '：', '—', '–', '-']).unwrap_or(rest).trim_start_matches('*').trim();
    if is_numbered || (id == "RETIRED" && rest.starts_with(':')) { Some((id, title.to_owned())) } else { None }
}

/// Redacts secrets, joins the text into one line and escapes markdown syntax outside code spans.
pub fn escape_markdown(words: &str) -> String {
    let line = planproof_model::text::one_line(&planproof_secrets::redact(words), usize::MAX);
    let escape = |part: &str| {
        let mut escaped = String::with_capacity(part.len());
        for c in part.chars() {
            if "\\*[<".contains(c) {
                escaped.push('\\');
            }
            escaped.push(c);
        }
        escaped
    };
    let text = inline::map_outside_code_spans(&line, escape);
    text.strip_suffix('#').map_or(text.clone(), |rest| format!("{rest}\\#"))
}

/// Reverses the escaping done by [`escape_markdown`].
fn unescape(text: &str) -> String {
    if !text.contains('\\') {
        return text.to_owned();
    }
    inline::map_outside_code_spans(text, |part| pattern!(r"\\([\\*\[<#])").replace_all(part, "$1").into_owned())
}

/// Parses a line such as `- **Scope:** one file` into the field's name, as written, and its value.
fn parse_field(line: &Line<'_>) -> Option<(String, String)> {
    let item = inline::bullet(&line.text).filter(|item| item.tick.is_none());
    let text = item.as_ref().map_or(&*line.text, |item| item.text);
    let label = inline::label(text).filter(|label| {
        line.kind == LineKind::Text && (item.is_some() || label.is_emphasised || label.name == "status")
    })?;
    let name = text.split([':', '：']).next()?.trim_matches(['*', '_', ' ']);
    Some((name.to_owned(), label.rest))
}

impl Entry {
    /// Parses the item in `range`. The item has `section_status` unless it states its own status.
    pub fn read(
        lines: &[Line<'_>],
        range: Range<usize>,
        (id, title): (String, String),
        section_status: Option<Status>,
    ) -> Result<Self, Problem> {
        let status = if id == "RETIRED" { Some(Status::Retired) } else { section_status };
        let item = Item {
            id,
            title: unescape(&title),
            status: status.unwrap_or_default(),
            line: range.start + 1,
            ..Item::default()
        };
        let mut entry = Self {
            item,
            lines: range.clone(),
            fields: Vec::new(),
            fields_end: range.start + 1,
            remark: String::new(),
            is_score_stale: false,
            is_struck: false,
        };
        let own = range.start
            + 1
            + lines[range.start + 1..range.end]
                .iter()
                .take_while(|line| !matches!(line.kind, LineKind::Heading(_)))
                .count();
        let mut at = range.start + 1;
        while at < own {
            let Some((name, value)) = parse_field(&lines[at]) else {
                at += 1;
                continue;
            };
            let more = lines[at + 1..own]
                .iter()
                .take_while(|next| !next.is_blank() && next.indent >= lines[at].indent + 2)
                .count();
            entry.read_field(&name, value, &lines[at..=at + more])?;
            // Lines nested under the status belong to the user, and are kept when the status changes.
            let length = if name.eq_ignore_ascii_case(STATUS) { 1 } else { more + 1 };
            entry.fields.push((name, at..at + length));
            entry.fields_end = at + more + 1;
            at += more + 1;
        }
        Ok(entry)
    }

    /// Stores one field in the item. `lines` are the field's first line and the lines nested under it.
    fn read_field(&mut self, name: &str, value: String, lines: &[Line<'_>]) -> Result<(), Problem> {
        if name.eq_ignore_ascii_case(STATUS) {
            let status = parse_status(&value);
            let unknown = || {
                Problem::new(
                    lines[0].number,
                    format!("\"{}\" is not a valid status", planproof_model::text::one_line(&value, 40)),
                    format!("write one of {}", Status::names()),
                )
            };
            let (status, remark) = status.ok_or_else(unknown)?;
            remark.clone_into(&mut self.remark);
            if self.has_status_line() && status != self.item.status {
                return Err(Problem::new(lines[0].number, "this item has a second status", "delete one of the two"));
            }
            self.item.status = status;
        } else if name.eq_ignore_ascii_case(SCORE)
            && let Some(ratings) = parse_ratings(&lines[1..])?
        {
            self.is_score_stale = value.split(' ').next() != Some(&ratings.score().to_string());
            self.item.ratings = Some(ratings);
        } else {
            let value = lines[1..].iter().fold(value, |value, more| value + " " + &more.text);
            self.item.fields.push((name.to_owned(), unescape(value.trim())));
        }
        Ok(())
    }

    /// Returns the entry's lines that are neither its heading nor a field.
    pub(crate) fn free_text(&self, lines: &[Line<'_>]) -> String {
        let free = self.lines.clone().skip(1).filter(|at| self.fields.iter().all(|(_, field)| !field.contains(at)));
        free.map(|at| lines[at].raw).collect::<Vec<_>>().join("\n").trim().to_owned()
    }

    pub(crate) fn has_status_line(&self) -> bool {
        self.fields.iter().any(|(name, _)| name.eq_ignore_ascii_case(STATUS))
    }

    /// Returns the entry's text updated to match `item`. The lines of unchanged fields are copied exactly.
    pub fn rewrite(&self, lines: &[Line<'_>], item: &Item, newline: &str) -> String {
        let old = &self.item;
        let mut changes: Vec<(&str, Option<String>)> = Vec::new();
        changes.extend(
            old.fields.iter().filter(|(name, _)| item.get(name).is_none()).map(|(name, _)| (name.as_str(), None)),
        );
        changes.extend(
            item.fields
                .iter()
                .filter(|(name, _)| old.get(name) != item.get(name))
                .map(|(name, value)| (name.as_str(), Some(field_line(name, value)))),
        );
        if old.status != item.status {
            changes.push((STATUS, Some(format!("- **{STATUS}:** {}{}\n", item.status, self.remark))));
        }
        if old.ratings != item.ratings || self.is_score_stale {
            changes.push((SCORE, item.ratings.as_ref().map(score_lines)));
        }
        let (mut text, mut at) = (String::new(), self.lines.start);
        let mut copy = |text: &mut String, from: usize, to: usize| {
            lines[at..from].iter().for_each(|line| text.extend([line.raw, line.ending]));
            at = to;
        };
        let write = |text: &mut String, new: &str| {
            if !text.is_empty() && !text.ends_with(['\n', '\r']) {
                text.push_str(newline);
            }
            text.push_str(&new.replace('\n', newline));
        };
        let is_revived = old.id.starts_with("RETIRED-") && item.status != Status::Retired;
        // Moving a struck-out item to an open status removes the strikethrough.
        let stays_struck = self.is_struck && (old.status == item.status || !item.status.is_open());
        if (&old.id, &old.title) != (&item.id, &item.title) || is_revived || self.is_struck != stays_struck {
            let level = lines[self.lines.start].as_heading().map_or(3, |(level, _)| level);
            copy(&mut text, self.lines.start, self.lines.start + 1);
            write(&mut text, &heading_line(item, level, if stays_struck { "~~" } else { "" }));
        }
        let mut written = Vec::new();
        for (name, range) in &self.fields {
            if let Some((changed, new)) = changes.iter().find(|(changed, _)| changed.eq_ignore_ascii_case(name))
                && (new.is_none() || !written.contains(changed))
            {
                copy(&mut text, range.start, range.end);
                write(&mut text, new.as_deref().unwrap_or_default());
                written.push(changed);
            }
        }
        copy(&mut text, self.fields_end, self.fields_end);
        changes
            .iter()
            .filter(|(name, _)| !written.contains(name))
            .filter_map(|(_, new)| new.as_ref())
            .for_each(|new| write(&mut text, new));
        copy(&mut text, self.lines.end, self.lines.end);
        text
    }
}

/// Parses the current status, and the remark after it, from `~~deferred~~ ready-to-plan → planned (see PLAN.md)`.
fn parse_status(value: &str) -> Option<(Status, &str)> {
    let found = pattern!(
        r"(?i)^(?:~~.*?~~)?[^a-z]*(ready([ _-]to[ _-]plan)?|needs[ _-]scoping|in[ _-]progress|deferred|planned|blocked|completed?|done|retired)\b[*`]*"
    )
    .captures(value)?;
    let rest = &value[found[0].len()..];
    let next = ["→", "->", "=>"].iter().find_map(|arrow| rest.trim_start().strip_prefix(arrow));
    next.filter(|next| next.len() < 200).and_then(parse_status).or(Some((Status::of(&found[1])?, rest)))
}

/// Parses the ratings nested under a score. Returns `None` unless all four are present.
fn parse_ratings(lines: &[Line<'_>]) -> Result<Option<Ratings>, Problem> {
    let (mut ratings, mut found) = (Ratings::default(), [false; 4]);
    for line in lines {
        let Some((name, rest)) = inline::bullet(&line.text).and_then(|item| item.text.split_once(' ')) else {
            continue;
        };
        let Some(index) = Ratings::NAMES.iter().position(|known| known.eq_ignore_ascii_case(name)) else { continue };
        let (number, reason) = rest.split_once(':').unwrap_or((rest, ""));
        let invalid_rating = || {
            Problem::new(
                line.number,
                format!("a rating is a number from 0 to {}", Rating::HIGHEST),
                format!("write it as \"{name} 2: the reason\""),
            )
        };
        let rating =
            number.trim().parse().ok().filter(|rating| *rating <= Rating::HIGHEST).ok_or_else(invalid_rating)?;
        *ratings.all_mut()[index] = Rating { rating, reason: unescape(reason.trim()) };
        found[index] = true;
    }
    Ok(if found == [true; 4] { Some(ratings) } else { None })
}

fn heading_line(item: &Item, level: usize, strike: &str) -> String {
    format!("{} {strike}{}: {}{strike}\n", "#".repeat(level), item.id, escape_markdown(&item.title))
}

fn field_line(name: &str, value: &str) -> String {
    format!("- **{name}:** {}\n", escape_markdown(value))
}

fn score_lines(ratings: &Ratings) -> String {
    let line = |(name, rating): (&&str, &Rating)| {
        format!("  - {name} {}: {}\n", rating.rating, escape_markdown(&rating.reason))
    };
    field_line(SCORE, &ratings.sum()) + &Ratings::NAMES.iter().zip(ratings.all()).map(line).collect::<String>()
}

/// Formats an item that is not yet in the file.
pub fn format_new_item(item: &Item) -> String {
    let (leading, rest): (Vec<_>, Vec<_>) =
        item.fields.iter().partition(|(name, _)| [field::SOURCE, field::IMPACT, field::SCOPE].contains(&name.as_str()));
    let (acceptance, rest): (Vec<_>, Vec<_>) = rest.into_iter().partition(|(name, _)| name == field::ACCEPTANCE);
    let lines = |fields: Vec<&(String, String)>| {
        fields.into_iter().map(|(name, value)| field_line(name, value)).collect::<String>()
    };
    let score = item.ratings.as_ref().map(score_lines).unwrap_or_default();
    [
        heading_line(item, 3, ""),
        lines(leading),
        field_line(STATUS, &item.status.to_string()),
        lines(acceptance),
        score,
        lines(rest),
    ]
    .concat()
}
