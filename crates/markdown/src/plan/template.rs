//! Checks a planner's draft against the plan template, and extracts its sections.

use crate::inline;
use crate::sections::{self, Section};

/// Each required section's title, and the lower-case prefixes that its heading may start with.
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
/// Each required part of a decision, and the lower-case text that shows it is present.
const DECISION_PARTS: [(&str, &str); 4] = [
    ("Options", "option"),
    ("Recommended", "recommend"),
    ("Rationale", "rationale"),
    ("Pivot Trigger", "pivot trigger"),
];

/// A planner's draft, split into sections.
pub struct Draft<'a> {
    text: &'a str,
    sections: Vec<Section>,
}

impl<'a> Draft<'a> {
    pub fn new(text: &'a str) -> Self {
        Self { text, sections: sections::of(text) }
    }

    /// Returns the first non-empty section whose name starts with one of `names`.
    fn find(&self, names: &[&str]) -> Option<&Section> {
        self.sections.iter().find(|section| {
            names.iter().any(|name| section.name.starts_with(name)) && !section.text(self.text).is_empty()
        })
    }

    /// Returns the direct subsections of `outer`.
    fn subsections(&self, outer: &Section) -> impl Iterator<Item = &Section> {
        let place = outer.content..outer.place.end;
        let level = outer.level + 1;
        self.sections.iter().filter(move |section| section.level == level && place.contains(&section.place.start))
    }

    pub fn goal(&self) -> Option<&'a str> {
        self.find(SECTIONS[0].1).map(|goal| goal.text(self.text))
    }

    /// Returns whether the draft has so few of the template's sections that it is not meant to follow the template.
    pub fn is_short(&self) -> bool {
        SECTIONS.iter().filter(|(_, names)| self.find(names).is_some()).count() <= 4
    }

    /// Returns a sentence for each part of the template that the draft lacks.
    pub fn missing_parts(&self) -> Vec<String> {
        let absent = SECTIONS.iter().filter(|(_, names)| self.find(names).is_none());
        let mut gaps: Vec<_> =
            absent.map(|(title, _)| format!("the section \"{title}\" is missing or empty")).collect();
        if let Some(points) =
            self.find(SECTIONS[2].1).filter(|points| !inline::words(points.text(self.text)).starts_with("no"))
        {
            let decisions: Vec<_> = self.subsections(points).collect();
            for decision in if decisions.is_empty() { vec![points] } else { decisions } {
                let words = decision.text(self.text).to_lowercase();
                let lacking = DECISION_PARTS.iter().filter(|(_, word)| !words.contains(word));
                gaps.extend(lacking.map(|(part, _)| format!("\"{}\" has no \"{part}\"", decision.title)));
            }
        }
        let lacks_split_advice = |scope: &&Section| !scope.text(self.text).to_lowercase().contains("split");
        gaps.extend(
            self.find(SECTIONS[9].1)
                .filter(lacks_split_advice)
                .map(|scope| format!("\"{}\" has no \"PR split recommendation\"", scope.title)),
        );
        gaps
    }

    /// Returns each decision's title with its recommendation and rationale.
    pub fn recommendations(&self) -> Vec<String> {
        let choice = |decision: &Section| {
            let labels = decision.text(self.text).lines().filter_map(inline::label);
            let said: Vec<_> = labels
                .filter(|label| ["recommended", "rationale"].contains(&label.name.as_str()))
                .map(|label| label.rest)
                .collect();
            format!("{}. {}", decision.title, said.join(". "))
        };
        self.find(SECTIONS[2].1).into_iter().flat_map(|points| self.subsections(points)).map(choice).collect()
    }

    /// Returns the title and text of each sub-plan, if the draft splits the work instead of planning it.
    pub fn sub_plans(&self) -> Vec<(String, &'a str)> {
        let parts =
            self.find(&["sub-plans", "subplans", "sub plans"]).into_iter().flat_map(|outer| self.subsections(outer));
        let title =
            |part: &Section| pattern!(r"(?i-u)^(sub-?plan |part )?\d+[:.] *").replace(&part.title, "").into_owned();
        parts.map(|part| (title(part), part.text(self.text))).collect()
    }
}

/// Returns whether a section is a slice in the native format, or the "Slices" section that contains them.
pub fn is_slice_section(section: &Section) -> bool {
    section.name == "slices"
        || crate::names::NumberedTitle::parse(&section.title).is_some_and(|name| name.word == "slice")
}
