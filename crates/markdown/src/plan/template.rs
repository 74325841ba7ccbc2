//! The sections that a planner's draft must have.

use crate::inline;
use crate::sections::{self, Section};

/// Each section's title, and how the words of a heading for it may begin.
const SECTIONS: [(&str, &[&str]); 11] = [
    ("Goal", &["goal", "objective"]),
    ("Proposed Approach", &["proposed approach", "approach"]),
    ("Decision Points", &["decision points", "decisions"]),
    ("Architecture Overview", &["architecture"]),
    ("Files to Modify", &["files to modify", "files modified"]),
    ("Files to Create", &["files to create", "files created"]),
    ("Risks & Mitigations", &["risk"]),
    ("Dependencies", &["dependencies"]),
    ("Testing Strategy", &["testing", "test strategy", "test plan"]),
    ("Estimated Scope", &["estimated scope", "scope"]),
    ("Open Questions", &["open questions"]),
];
const DECISION_PARTS: [(&str, &str); 4] = [
    ("Options", "option"),
    ("Recommended", "recommend"),
    ("Rationale", "rationale"),
    ("Pivot Trigger", "pivot trigger"),
];

pub struct Draft<'a> {
    text: &'a str,
    sections: Vec<Section>,
}

impl<'a> Draft<'a> {
    pub fn new(text: &'a str) -> Self {
        Self { text, sections: sections::of(text) }
    }

    fn find(&self, names: &[&str]) -> Option<&Section> {
        self.sections
            .iter()
            .find(|one| names.iter().any(|name| one.name.starts_with(name)) && !one.text(self.text).is_empty())
    }

    fn within(&self, outer: &Section) -> impl Iterator<Item = &Section> {
        let (place, level) = (outer.content..outer.place.end, outer.level + 1);
        self.sections.iter().filter(move |one| one.level == level && place.contains(&one.place.start))
    }

    pub fn goal(&self) -> Option<&'a str> {
        self.find(SECTIONS[0].1).map(|goal| goal.text(self.text))
    }

    /// Whether it does not set out to follow the template.
    pub fn is_short(&self) -> bool {
        SECTIONS.iter().filter(|(_, names)| self.find(names).is_some()).count() <= 4
    }

    /// What it lacks of the template, each as a sentence.
    pub fn gaps(&self) -> Vec<String> {
        let absent = SECTIONS.iter().filter(|(_, names)| self.find(names).is_none());
        let mut gaps: Vec<_> =
            absent.map(|(title, _)| format!("the section \"{title}\" is missing or empty")).collect();
        if let Some(points) =
            self.find(SECTIONS[2].1).filter(|points| !inline::words(points.text(self.text)).starts_with("no"))
        {
            let decisions: Vec<_> = self.within(points).collect();
            for decision in if decisions.is_empty() { vec![points] } else { decisions } {
                let words = decision.text(self.text).to_lowercase();
                let lacking = DECISION_PARTS.iter().filter(|(_, word)| !words.contains(word));
                gaps.extend(lacking.map(|(part, _)| format!("\"{}\" has no \"{part}\"", decision.title)));
            }
        }
        let is_silent = |scope: &&Section| !scope.text(self.text).to_lowercase().contains("split");
        gaps.extend(
            self.find(SECTIONS[9].1)
                .filter(is_silent)
                .map(|scope| format!("\"{}\" has no \"PR split recommendation\"", scope.title)),
        );
        gaps
    }

    /// Each decision's title, with what is recommended and why.
    pub fn recommendations(&self) -> Vec<String> {
        let choice = |decision: &Section| {
            let labels = decision.text(self.text).lines().filter_map(inline::label);
            let said: Vec<_> = labels
                .filter(|label| ["recommended", "rationale"].contains(&label.name.as_str()))
                .map(|label| label.rest)
                .collect();
            format!("{}. {}", decision.title, said.join(". "))
        };
        self.find(SECTIONS[2].1).into_iter().flat_map(|points| self.within(points)).map(choice).collect()
    }

    /// The title and the text of each part, if it splits the work instead of planning it.
    pub fn sub_plans(&self) -> Vec<(String, &'a str)> {
        let parts = self.find(&["sub-plans", "subplans", "sub plans"]).into_iter().flat_map(|outer| self.within(outer));
        let title =
            |part: &Section| pattern!(r"(?i-u)^(sub-?plan |part )?\d+[:.] *").replace(&part.title, "").into_owned();
        parts.map(|part| (title(part), part.text(self.text))).collect()
    }
}

/// Whether a section is a slice in planproof's own form, or the one that holds them.
pub fn is_of_slices(section: &Section) -> bool {
    section.name == "slices" || crate::names::Name::of(&section.title).is_some_and(|name| name.word == "slice")
}
