//! Maintains an entry written by planproof in a file that people also edit, such as a list of known issues.

use crate::backlog::escape_markdown;
use crate::sections::{self, Section};

/// Describes an entry that consists of a heading and a list of fields.
pub struct Notice<'a> {
    /// The level of the entry's heading.
    pub level: usize,
    /// The start of the heading, which identifies the entry in the document.
    pub key: &'a str,
    /// The names of the fields that planproof writes. All other lines of the entry belong to the user.
    pub names: &'a [&'a str],
}

impl Notice<'_> {
    /// Returns the document with this entry added or replaced. Lines that a user added to the entry are kept.
    ///
    /// `values` has one value for each of `names`. A new entry goes before any section of resolved entries.
    pub fn upsert(&self, document: &str, title: &str, values: &[&str]) -> String {
        let newline = sections::newline(document);
        let field = |(name, value): (&&str, &&str)| format!("- **{name}:** {}{newline}", escape_markdown(value));
        let fields: String = self.names.iter().zip(values).map(field).collect();
        let generated = format!("{} {} {}{newline}{fields}", "#".repeat(self.level), self.key, escape_markdown(title));
        if let Some(old) = self.find(document) {
            return [
                &document[..old.place.start],
                &generated,
                &self.user_lines(document, &old),
                &document[old.place.end..],
            ]
            .concat();
        }
        let is_archive = |section: &Section| {
            (2..self.level).contains(&section.level)
                && pattern!(r"^(recently )?(resolved|fixed|closed|archive)").is_match(&section.name)
        };
        match sections::of(document).into_iter().find(is_archive) {
            Some(next) => [&document[..next.place.start], &generated, newline, &document[next.place.start..]].concat(),
            None if document.trim().is_empty() => generated,
            None => [document, if document.ends_with('\n') { "" } else { newline }, newline, &generated].concat(),
        }
    }

    /// Returns the document without this entry. An entry that a user added lines to is kept and marked as resolved.
    pub fn settle(&self, document: &str) -> String {
        let Some(old) = self.find(document) else { return document.to_owned() };
        let (before, after) = (&document[..old.place.start], &document[old.place.end..]);
        if !self.user_lines(document, &old).trim().is_empty() {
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

    /// Returns the lines of the existing entry that planproof did not write.
    fn user_lines(&self, document: &str, old: &Section) -> String {
        let is_generated = |line: &str| self.names.iter().any(|name| line.starts_with(&format!("- **{name}:**")));
        document[old.content..old.place.end].split_inclusive('\n').filter(|line| !is_generated(line)).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const NOTICE: Notice<'_> = Notice { level: 3, key: "A-1 is blocked:", names: &["Status", "Cause"] };

    #[test]
    fn notice_is_written_once_and_removed_completely() {
        for document in ["", "# Issues\n", "# Issues\r\n\r\n## Active\r\n\r\n## Resolved\r\n### Old\r\n", "- one\n\n"] {
            let twice =
                NOTICE.upsert(&NOTICE.upsert(document, "x", &["Active", "first"]), "x", &["Active", "second\n### B"]);
            assert_eq!(
                (twice.matches("A-1").count(), twice.contains("first"), twice.contains("\n### B")),
                (1, false, false)
            );
            assert!(twice.find("A-1") < twice.find("Resolved").or(Some(usize::MAX)));
            assert_eq!(NOTICE.settle(&twice), document);
        }
    }

    #[test]
    fn lines_added_by_a_user_are_kept() {
        let edited = NOTICE.upsert("", "x", &["Active", "first"]) + "I think it is the cache.\n";
        let settled = NOTICE.settle(&NOTICE.upsert(&edited, "x", &["Active", "second"]));
        assert_eq!(
            settled,
            "### A-1 is blocked: x\n- **Status:** Resolved\n- **Cause:** second\nI think it is the cache.\n"
        );
    }
}
