//! The parts that planproof writes around a plan: front matter, revision, backlog reference, rollback and history.

use std::fmt::Write;

use super::front_matter;
use crate::backlog::escape_markdown;
use crate::lines::{self, Line, LineKind};
use crate::sections::{self, Section};

/// The front matter keys that record the progress of a run.
pub const RUN_KEYS: [&str; 3] = ["started", "completed", "blocked_reason"];
const REFERENCE: &str = "backlog reference";
const HISTORY: &str = "revision history";
const ROLLBACK_SECTION: &str = "## Rollback\n\nEach slice is one commit, on a branch of its own. Once they have landed, \
                        planproof's rollback command adds one commit that reverts them.";

/// A plan file split into the planner's text and the parts around it. All parts use `\n` line endings.
#[derive(Clone, Debug, Default)]
pub struct Frame {
    /// The front matter, including both `---` lines.
    pub matter: String,
    pub title: String,
    pub revision: u32,
    /// The text under "Backlog Reference".
    pub reference: String,
    /// The text that the planner wrote.
    pub body: String,
    /// The text under "Revision History".
    pub history: String,
}

impl Frame {
    /// Splits a plan file into its parts. Missing parts are empty, and the revision defaults to 1.
    pub fn of(text: &str) -> Self {
        let text = text.trim_start_matches('\u{feff}').replace("\r\n", "\n");
        let matter = front_matter_range(&lines::split(&text).0);
        let rest = &text[matter.end..];
        let all = sections::of(rest);
        let under = |name: &str| {
            all.iter()
                .filter(|section| section.name == name)
                .map(|section| section.text(rest))
                .collect::<Vec<_>>()
                .join("\n\n")
        };
        let mut body = sections::without(rest, |section| [REFERENCE, HISTORY].contains(&section.name.as_str()));
        let is_title =
            |section: &&Section| section.level == 1 && all.iter().filter(|other| other.level == 1).count() == 1;
        let title =
            all.first().filter(is_title).filter(|section| body.get(..section.content) == rest.get(..section.content));
        if let Some(title) = title {
            body.replace_range(title.place.start..title.content, "");
        }
        let footer = pattern!(r"(?m)^[_*](?:Revision: (\d{1,9})|Generated: [\d{][^ \n]*(?: [\d:]+)?)[_*] *$\n?");
        let revision = footer.captures_iter(&body).find_map(|found| found.get(1)?.as_str().parse().ok());
        Self {
            matter: text[matter].to_owned(),
            title: title.map(|section| section.title.clone()).unwrap_or_default(),
            revision: revision.unwrap_or(1),
            reference: under(REFERENCE),
            body: footer.replace_all(&body, "").trim().trim_end_matches("\n---").trim_end().to_owned(),
            history: under(HISTORY),
        }
    }

    /// Returns the next revision with a new body. Its history records the feedback and the sections that changed.
    pub fn revised(&self, body: &str, feedback: &str, now: &str) -> Self {
        let revision = self.revision.saturating_add(1);
        let mut history = format!("{}\n\n### Revision {revision} - {now}\n\n", self.history);
        let _ = write!(history, "**Feedback:** {}\n**Changes:**\n", escape_markdown(feedback));
        for change in changes(&with_rollback_section(&self.body), &with_rollback_section(body)) {
            let _ = write!(history, "\n- {change}");
        }
        Self { revision, body: body.to_owned(), history: history.trim().to_owned(), ..self.clone() }
    }

    /// Formats the plan file, with `now` as the time of generation.
    pub fn write(&self, now: &str) -> String {
        let section =
            |title: &str, text: &str| if text.is_empty() { String::new() } else { format!("## {title}\n\n{text}") };
        let parts = [
            self.matter.trim_end().to_owned(),
            format!("# {}", escape_markdown(&self.title)),
            format!("_Revision: {}_\n_Generated: {now}_", self.revision),
            section("Backlog Reference", &self.reference),
            with_rollback_section(&self.body),
            section("Revision History", &self.history),
        ];
        parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join("\n\n") + "\n"
    }
}

/// Appends the standard rollback section, unless the body already has one.
fn with_rollback_section(body: &str) -> String {
    let has_one = sections::of(body)
        .iter()
        .any(|section| pattern!(r"^(roll ?back|revert|(the )?way back)").is_match(&section.name));
    if has_one { body.to_owned() } else { format!("{body}\n\n{ROLLBACK_SECTION}") }
}

/// Describes each section that was added, changed or removed. A section is compared without its subsections.
fn changes(old: &str, new: &str) -> Vec<String> {
    let leaves = |text: &'_ str| -> Vec<(String, String)> {
        let all = sections::of(text);
        let ends = all.iter().skip(1).map(|next| next.place.start).chain([text.len()]);
        all.iter()
            .zip(ends)
            .map(|(section, end)| (section.title.clone(), text[section.content..end].trim().to_owned()))
            .collect()
    };
    let (old, new) = (leaves(old), leaves(new));
    let has = |list: &[(String, String)], title: &str| list.iter().any(|(own, _)| own == title);
    let touched = new
        .iter()
        .filter(|section| !old.contains(section))
        .map(|(title, _)| (if has(&old, title) { "Changed" } else { "Added" }, title));
    let removed = old.iter().filter(|(title, _)| !has(&new, title)).map(|(title, _)| ("Removed", title));
    let all: Vec<_> =
        touched.chain(removed).map(|(verb, title)| format!("{verb} \"{}\"", escape_markdown(title))).collect();
    if all.is_empty() { vec!["No section".to_owned()] } else { all }
}

fn front_matter_range(lines: &[Line<'_>]) -> std::ops::Range<usize> {
    let mut matter = lines.iter().filter(|line| line.kind == LineKind::FrontMatter);
    matter.next().zip(matter.next_back()).map_or(0..0, |(first, last)| first.start..last.end())
}

/// Returns the value of a front matter key.
pub fn front_matter_value(text: &str, key: &str) -> Option<String> {
    front_matter::read(&lines::split(text).0).fields.get(key).map(|field| field.value.clone())
}

/// Returns the plan with these front matter keys set. A key whose value is `None` is removed.
pub fn with_front_matter(text: &str, stamps: &[(&str, Option<&str>)]) -> String {
    stamps.iter().fold(text.to_owned(), |text, (key, value)| set_front_matter_key(text, key, *value))
}

fn set_front_matter_key(mut text: String, key: &str, value: Option<&str>) -> String {
    let newline = sections::newline(&text);
    let line = value.map(|value| format!("{key}: {}{newline}", yaml_scalar(value))).unwrap_or_default();
    let lines = lines::split(&text).0;
    let matter = front_matter::read(&lines);
    let (place, new) = match (matter.fields.get(key), lines.iter().rfind(|line| line.kind == LineKind::FrontMatter)) {
        (Some(old), _) => {
            let more =
                lines[old.line + 1..].iter().take_while(|next| next.kind == LineKind::FrontMatter && next.indent > 0);
            (lines[old.line].start..more.last().unwrap_or(&lines[old.line]).end(), line)
        }
        (None, Some(rule)) => (rule.start..rule.start, line),
        (None, None) if line.is_empty() => return text,
        (None, None) => {
            let start = text.len() - text.trim_start_matches('\u{feff}').len();
            (start..start, format!("---{newline}{line}---{newline}{newline}"))
        }
    };
    text.replace_range(place, &new);
    text
}

/// Formats text as a one-line YAML scalar, quoted if necessary.
fn yaml_scalar(words: &str) -> String {
    let line = planproof_model::text::one_line(words, 500);
    if pattern!(r"^\w[\w:-]*\w$").is_match(&line) { line } else { format!("'{}'", line.replace('\'', "''")) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn front_matter_edits_are_valid_yaml_and_change_nothing_else() {
        let plan = "\u{feff}# Plan\r\n### Slice 1: A\r\n";
        let reason = "`a: b` isn't\n---\n# done";
        let blocked = with_front_matter(plan, &[("status", Some("blocked")), ("blocked_reason", Some(reason))]);
        assert_eq!(front_matter_value(&blocked, "blocked_reason").unwrap(), "`a: b` isn't --- # done");
        let again =
            with_front_matter(&blocked, &[("status", Some("planned")), ("blocked_reason", None), ("started", None)]);
        assert_eq!(again, "\u{feff}---\r\nstatus: planned\r\n---\r\n\r\n# Plan\r\n### Slice 1: A\r\n");
    }

    #[test]
    fn frame_round_trips_and_feedback_is_escaped() {
        let (then, now) = ("2026-01-02T03:04:05Z", "2026-02-03T04:05:06Z");
        let first = Frame {
            title: "Plan: A".into(),
            reference: "- **ID:** B-1".into(),
            ..Frame::of("## Goal\nOne.\n\n### Slice 1: A\nx")
        };
        let second =
            Frame::of(&first.write(then)).revised("## Goal\nTwo.\n\n### Slice 1: A\nx", "More\n### Slice 9: `rm`", now);
        let third = Frame::of(&second.write(now));
        assert_eq!((third.revision, &third.title, &third.reference), (2, &first.title, &first.reference));
        assert_eq!(
            third.history,
            "### Revision 2 - 2026-02-03T04:05:06Z\n\n**Feedback:** More ### Slice 9: `rm`\n**Changes:**\n\n- Changed \"Goal\""
        );
        assert_eq!(third.write(now), second.write(now));
        assert_eq!(crate::read_plan(&third.write(now)).unwrap().plan.slices.len(), 1);
    }
}
