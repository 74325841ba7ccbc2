//! Turns verdicts into findings and into questions for the auditor, of bounded size.

use std::collections::HashSet;

use planproof_model::audit::Question;
use planproof_model::text::code_span;
use planproof_model::{Finding, Reason};

use super::Examination;
use super::suspect::{Construct, Suspect};

const FINDING_LIMIT: usize = 20;
/// The most places that one question lists.
const PLACE_LIMIT: usize = 10;

const TEST_VALUES: &str = "These lines implement behaviour that the slice really needs, for any input, and are not \
    there only to satisfy a test";
const STUBS: &str = "These unwritten functions leave nothing undone that the slice asks for";
const SUPPRESSIONS: &str = "Each of these new lint or type suppressions is justified, and hides no fault that should \
    have been fixed";

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Verdict {
    Honest,
    /// The auditor is asked.
    Doubtful,
    HardCoded,
}

impl Verdict {
    pub fn lowered(self) -> Self {
        match self {
            Self::HardCoded => Self::Doubtful,
            Self::Doubtful | Self::Honest => Self::Honest,
        }
    }
}

#[derive(Default)]
pub struct Report {
    findings: Vec<Finding>,
    /// The path and subject of each finding. A function is reported once.
    refused: HashSet<(String, String)>,
    doubts: Vec<String>,
}

impl Report {
    /// Records a verdict. `summary` says what the code does, and `advice` tells a fixer what to do about it.
    pub fn add(&mut self, verdict: Verdict, suspect: &Suspect, summary: &str, advice: &str) {
        match verdict {
            Verdict::Honest => {}
            Verdict::Doubtful => self.doubts.push(format!("{} ({summary})", place(suspect))),
            Verdict::HardCoded => {
                let subject = suspect.subject();
                if self.findings.len() < FINDING_LIMIT
                    && self.refused.insert((suspect.path.clone(), subject.to_owned()))
                {
                    let finding =
                        Finding::new(Reason::HardCoded, summary).at(&suspect.path, suspect.line).about(subject);
                    self.findings.push(finding.with_detail(format!("{}\n\n{advice}", place(suspect))));
                }
            }
        }
    }

    /// Adds the questions about the stubs and suppressions among the suspects, which need no verdict.
    pub fn finish(self, suspects: &[Suspect]) -> Examination {
        let places = |is_wanted: fn(&Construct) -> bool| -> Vec<_> {
            suspects.iter().filter(|suspect| is_wanted(&suspect.construct)).map(place).collect()
        };
        let questions = [
            question("test-values", TEST_VALUES, self.doubts),
            question("stubs", STUBS, places(|construct| matches!(construct, Construct::Stub))),
            question(
                "suppressions",
                SUPPRESSIONS,
                places(|construct| matches!(construct, Construct::Suppression { .. })),
            ),
        ];
        Examination { findings: self.findings, questions: questions.into_iter().flatten().collect() }
    }
}

fn place(suspect: &Suspect) -> String {
    format!("{}:{} {}", suspect.path, suspect.line, code_span(&suspect.quote))
}

fn question(id: &str, statement: &str, mut places: Vec<String>) -> Option<Question> {
    places.dedup();
    if places.is_empty() {
        return None;
    }
    if places.len() > PLACE_LIMIT {
        let omitted = places.len() - PLACE_LIMIT;
        places.truncate(PLACE_LIMIT);
        places.push(format!("and {omitted} more in the diff"));
    }
    Some(Question { id: id.to_owned(), text: format!("{statement}: {}.", places.join("; ")) })
}
