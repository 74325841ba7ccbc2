//! An entry of planproof's own in a file that people write in too, such as a list of known issues.

use crate::backlog::as_text;
use crate::sections::{self, Section};

pub struct Notice<'a> {
    pub level: usize,
    /// The words that its heading opens with, by which it is found again.
    pub key: &'a str,
    /// The names of all fields that are ours.
    pub names: &'a [&'a str],
}

impl Notice<'_> {
    /// The document with this entry once, in place of an earlier one. What a person has added to it stays.
    pub fn put(&self, document: &str, title: &str, values: &[&str]) -> String {
        let newline = sections::newline(document);
        let field = |(name, value): (&&str, &&str)| format!("- **{name}:** {}{newline}", as_text(value));
        let fields: String = self.names.iter().zip(values).map(field).collect();
        let ours = format!("{} {} {}{newline}{fields}", "#".repeat(self.level), self.key, as_text(title));
        if let Some(old) = self.find(document) {
            return [&document[..old.place.start], &ours, &self.theirs(document, &old), &document[old.place.end..]]
                .concat();
        }
        let is_put_away = |section: &Section| {
            (2..self.level).contains(&section.level)
                && pattern!(r"^(recently )?(resolved|fixed|closed|archive)").is_match(&section.name)
        };
        match sections::of(document).into_iter().find(is_put_away) {
            Some(next) => [&document[..next.place.start], &ours, newline, &document[next.place.start..]].concat(),
            None if document.trim().is_empty() => ours,
            None => [document, if document.ends_with('\n') { "" } else { newline }, newline, &ours].concat(),
        }
    }

    /// The document without this entry. One that a person has added to stays, as resolved.
    pub fn settle(&self, document: &str) -> String {
        let Some(old) = self.find(document) else { return document.to_owned() };
        let (before, after) = (&document[..old.place.start], &document[old.place.end..]);
        if !self.theirs(document, &old).trim().is_empty() {
            return [before, &document[old.place].replacen("**Status:** Active", "**Status:** Resolved", 1), after]
                .concat();
        }
        let newline = sections::newline(document);
        before
            .strip_suffix(newline)
            .filter(|rest| after.is_empty() && rest.ends_with('\n'))
            .unwrap_or(before)
            .to_owned()
            + after
    }

    fn find(&self, document: &str) -> Option<Section> {
        sections::of(document).into_iter().find(|section| section.title.starts_with(self.key))
    }

    fn theirs(&self, document: &str, old: &Section) -> String {
        let is_ours = |line: &str| self.names.iter().any(|name| line.starts_with(&format!("- **{name}:**")));
        document[old.content..old.place.end].split_inclusive('\n').filter(|line| !is_ours(line)).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const NOTICE: Notice<'_> = Notice { level: 3, key: "A-1 is blocked:", names: &["Status", "Cause"] };

    #[test]
    fn a_notice_is_there_once_and_leaves_no_trace() {
        for document in ["", "# Issues\n", "# Issues\r\n\r\n## Active\r\n\r\n## Resolved\r\n### Old\r\n", "- one\n\n"] {
            let twice = NOTICE.put(&NOTICE.put(document, "x", &["Active", "first"]), "x", &["Active", "second\n### B"]);
            assert_eq!(
                (twice.matches("A-1").count(), twice.contains("first"), twice.contains("\n### B")),
                (1, false, false)
            );
            assert!(twice.find("A-1") < twice.find("Resolved").or(Some(usize::MAX)));
            assert_eq!(NOTICE.settle(&twice), document);
        }
    }

    #[test]
    fn what_a_person_adds_to_it_stays() {
        let edited = NOTICE.put("", "x", &["Active", "first"]) + "I think it is the cache.\n";
        let settled = NOTICE.settle(&NOTICE.put(&edited, "x", &["Active", "second"]));
        assert_eq!(
            settled,
            "### A-1 is blocked: x\n- **Status:** Resolved\n- **Cause:** second\nI think it is the cache.\n"
        );
    }
}
