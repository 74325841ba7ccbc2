//! Collects what the evidence says about each file of an attempt.

use std::collections::HashMap;
use std::ops::RangeInclusive;

use planproof_model::audit::{Evidence, Side};
use planproof_model::paths::ProjectDir;
use planproof_run::views::proof::SliceProof;
use serde::Serialize;

#[derive(Clone, Serialize)]
pub struct Note {
    /// The label of its tag.
    kind: &'static str,
    text: String,
    /// The id of the criterion that cites the lines.
    pub criterion: Option<String>,
    /// The line that it is about, for when the diff does not show that line.
    line: Option<usize>,
    #[serde(skip)]
    pub anchor: Anchor,
}

/// Where in its file a note belongs.
#[derive(Clone)]
pub enum Anchor {
    File,
    Lines {
        side: Side,
        lines: RangeInclusive<usize>,
    },
    /// The first line with this word.
    Word(String),
}

impl Note {
    fn new(kind: &'static str, text: &str, anchor: Anchor) -> Self {
        let line = if let Anchor::Lines { lines, .. } = &anchor { Some(*lines.start()) } else { None };
        Self { kind, text: text.to_owned(), criterion: None, line, anchor }
    }
}

fn new_line(line: usize) -> Anchor {
    Anchor::Lines { side: Side::Candidate, lines: line..=line }
}

/// Returns the notes by path, relative to the project's root.
pub fn by_file(proof: &SliceProof, project: &ProjectDir) -> HashMap<String, Vec<Note>> {
    let mut notes = HashMap::<String, Vec<Note>>::new();
    let mut add = |path: &str, note| notes.entry(path.to_owned()).or_default().push(note);
    for criterion in &proof.criteria {
        let kind = if criterion.met == Some(false) { "unmet" } else { "met" };
        for cited in &criterion.citations {
            // The note links to the criterion's whole text.
            let text = criterion.text.lines().next().unwrap_or_default();
            let note = Note::new(kind, text, Anchor::Lines { side: cited.at, lines: cited.line..=cited.end_line });
            add(&project.from_repo(&cited.path), Note { criterion: Some(criterion.id.clone()), ..note });
        }
    }
    for deduction in &proof.deductions {
        for evidence in &deduction.evidence {
            if let Evidence::Lines { path, line, end_line, at, .. } = evidence {
                add(
                    path,
                    Note::new("deduction", &deduction.finding, Anchor::Lines { side: *at, lines: *line..=*end_line }),
                );
            }
        }
    }
    for finding in proof.attempt.checked_sub(1).iter().flat_map(|index| &proof.attempts[*index].findings) {
        if let Some(location) = &finding.location {
            add(&location.path, Note::new("refused", &finding.summary, new_line(location.line)));
        }
    }
    for survivor in &proof.mutants.survivors {
        add(&survivor.path, Note::new("survived", &survivor.change, new_line(survivor.line)));
    }
    for change in &proof.test_changes {
        // A test's name may begin with those of its module or suite.
        let own_name = change.name.rsplit([':', '.', '>']).next().unwrap_or_default().trim();
        let anchor = if change.name == change.path { Anchor::File } else { Anchor::Word(own_name.to_owned()) };
        add(&change.path, Note::new("changed-test", &format!("{}: {}", change.name, change.what), anchor));
    }
    for text in &proof.agent_notes {
        for word in text.split(|c: char| c.is_whitespace() || "`'\"(),;".contains(c)) {
            let mut parts = word.trim_end_matches(['.', ':']).split(':');
            let path = parts.next().unwrap_or_default();
            let line = parts.next().and_then(|lines| lines.split('-').next()?.parse().ok());
            add(path, Note::new("agent-says", text, line.map_or(Anchor::File, new_line)));
        }
    }
    notes
}
