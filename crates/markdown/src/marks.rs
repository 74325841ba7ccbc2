//! Progress marks: a `**Status:** done` line under a slice's heading.

use std::ops::Range;

use crate::lines;
use crate::outline::{self, Section};

const MARK: &str = "**Status:** done";
/// What a status line may say without being part of what a person approves.
const PLAIN_STATES: [&str; 9] =
    ["done", "complete", "completed", "pending", "todo", "to do", "open", "not started", "in progress"];

/// The plan with these slices marked done.
pub fn mark_done(text: &str, ids: &[&str]) -> String {
    let newline = if text.contains("\r\n") { "\r\n" } else { "\n" };
    splice(text, |section| {
        if section.is_done() || !ids.contains(&section.id.as_str()) {
            return None;
        }
        if let Some((line, _)) = section.status().filter(|(_, value)| is_plain(value)) {
            return Some((line.bytes.start..line.bytes.start + line.text.len(), MARK.to_owned()));
        }
        let heading = &section.lines[0];
        Some(match section.lines[1..].iter().find(|line| !line.is_blank()) {
            Some(first) => (first.bytes.start..first.bytes.start, format!("{MARK}{newline}{newline}")),
            None if text[heading.bytes.clone()].ends_with('\n') => {
                (heading.bytes.end..heading.bytes.end, format!("{MARK}{newline}{newline}"))
            }
            None => (heading.bytes.end..heading.bytes.end, format!("{newline}{MARK}")),
        })
    })
}

/// The plan with the done marks of these slices taken out.
pub fn unmark(text: &str, ids: &[&str]) -> String {
    splice(text, |section| status_removal(section).filter(|_| section.is_done() && ids.contains(&section.id.as_str())))
}

/// What is left of a plan when progress and the style of its line endings are set aside.
pub fn without_marks(text: &str) -> String {
    splice(text, status_removal).replace("\r\n", "\n").trim_start_matches('\u{feff}').trim_end().to_owned()
}

fn is_plain(status: &str) -> bool {
    PLAIN_STATES.contains(&outline::words(status).as_str())
}

/// A plain status line, with the blank line after it.
fn status_removal(section: &Section<'_>) -> Option<(Range<usize>, String)> {
    let (line, _) = section.status().filter(|(_, value)| is_plain(value))?;
    let blank = section.lines.iter().find(|next| next.number == line.number + 1 && next.is_blank());
    Some((line.bytes.start..blank.unwrap_or(line).bytes.end, String::new()))
}

/// The text with at most one range replaced in each slice.
fn splice(text: &str, edit: impl Fn(&Section<'_>) -> Option<(Range<usize>, String)>) -> String {
    let lines = lines::split(text);
    let (mut result, mut copied) = (String::with_capacity(text.len()), 0);
    for (range, replacement) in outline::sections(&lines).iter().filter_map(edit) {
        result.push_str(&text[copied..range.start]);
        result.push_str(&replacement);
        copied = range.end;
    }
    result + &text[copied..]
}
