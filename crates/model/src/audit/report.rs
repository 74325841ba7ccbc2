//! Verifying an auditor's report. The report is untrusted, and becomes an audit only if its citations are valid.

use std::ops::RangeInclusive;

use serde::Deserialize;
use serde_json::Value;

use super::{Answer, Audit, DIMENSIONS, Deduction, Evidence, Question, Side, quote};
use crate::CheckRun;
use crate::dispute::DisputedFinding;
use crate::text::{head, one_line};

/// The most bytes that are kept of each quote, finding or reason.
const TEXT_LIMIT: usize = 2000;
/// A report with more citations than this is invalid.
const CITATION_LIMIT: usize = 500;

/// Access to the files that citations are checked against.
pub trait Sources {
    /// Returns the normalised path and the file's text (empty for a binary file), or why it cannot be cited.
    fn file(&mut self, path: &str, at: Side) -> Result<(String, String), String>;
    /// Returns whether the slice added (in the candidate) or removed (from the base) one of these lines.
    fn changed(&mut self, path: &str, at: Side, lines: RangeInclusive<usize>) -> bool;
}

#[derive(Deserialize)]
struct Report {
    criteria: Vec<Value>,
    deductions: Option<Vec<ClaimedDeduction>>,
    blockers: Option<Vec<Value>>,
}

#[derive(Deserialize)]
struct ClaimedAnswer {
    met: bool,
    reason: Option<String>,
    evidence: Option<Vec<Citation>>,
}

#[derive(Deserialize)]
struct ClaimedDeduction {
    points: u32,
    dimension: String,
    finding: String,
    fix: Option<String>,
    evidence: Option<Vec<Citation>>,
}

#[derive(Deserialize)]
struct Citation {
    path: Option<String>,
    line: Option<Value>,
    quote: Option<String>,
    at: Option<String>,
    command: Option<String>,
    plan: Option<String>,
}

/// Verifies a report. The error lists the problems that make it invalid, worded for the auditor.
///
/// `slice_text` is what a dispute may quote.
pub fn read_report(
    report: &Value,
    questions: &[Question],
    checks: &[CheckRun],
    slice_text: &str,
    sources: &mut dyn Sources,
) -> Result<Audit, Vec<String>> {
    let report = Report::deserialize(report).map_err(|error| {
        vec![format!(
            "the report does not have the required form (points are whole and not negative): {}",
            short_message(&error)
        )]
    })?;
    let mut verifier = Verifier { checks, slice_text, sources, citations: 0, problems: Vec::new() };
    let answers = questions.iter().filter_map(|question| verifier.answer(question, &report.criteria)).collect();
    let deductions = report.deductions.into_iter().flatten().filter_map(|claim| verifier.deduction(claim)).collect();
    let blockers = report.blockers.iter().flatten().take(20).map(|blocker| one_line(&value_text(blocker), TEXT_LIMIT));
    let blockers = blockers.filter(|blocker| !blocker.is_empty()).collect();
    if verifier.citations > CITATION_LIMIT {
        return Err(vec![format!("the report has more than {CITATION_LIMIT} citations")]);
    }
    verifier.problems.truncate(20);
    if verifier.problems.is_empty() { Ok(Audit { answers, deductions, blockers }) } else { Err(verifier.problems) }
}

/// Verifies the claims of one report, and collects their problems.
struct Verifier<'a> {
    checks: &'a [CheckRun],
    slice_text: &'a str,
    sources: &'a mut dyn Sources,
    citations: usize,
    problems: Vec<String>,
}

/// What a citation is offered as evidence of.
#[derive(Clone, Copy, PartialEq, Eq)]
enum CitedFor {
    /// A met criterion, for which a cited command must have passed.
    Success,
    /// An unmet criterion or a deduction.
    Flaw,
}

impl Verifier<'_> {
    fn answer(&mut self, question: &Question, claims: &[Value]) -> Option<Answer> {
        let subject = format!("criterion {}", question.id);
        // If a question has several answers, a "no" wins.
        let claim =
            claims.iter().filter(|claim| value_text(&claim["id"]) == question.id).min_by_key(|c| c["met"] == true);
        let claim = match claim.map(ClaimedAnswer::deserialize) {
            Some(Ok(claim)) => claim,
            Some(Err(error)) => return self.reject(format!("{subject}: {}", short_message(&error))),
            None => return self.reject(format!("{subject} has no answer")),
        };
        let (quotes, citations) = separate_plan_quotes(claim.evidence);
        let evidence = if claim.met && question.id.starts_with(DisputedFinding::ID_PREFIX) && !quotes.is_empty() {
            let mut evidence = self.plan_evidence(&subject, quotes);
            if !citations.is_empty() {
                evidence.extend(self.required_evidence(&subject, &citations, CitedFor::Success)?);
            }
            evidence
        } else if claim.met {
            self.required_evidence(&subject, &citations, CitedFor::Success)?
        } else {
            citations.iter().filter_map(|citation| self.verify(citation, CitedFor::Flaw).ok()).collect()
        };
        let reason = head(&claim.reason.unwrap_or_default(), TEXT_LIMIT).to_owned();
        Some(Answer { id: question.id.clone(), met: claim.met, reason, evidence })
    }

    fn deduction(&mut self, claim: ClaimedDeduction) -> Option<Deduction> {
        let subject = format!("the deduction \"{}\"", one_line(&claim.finding, 60));
        let dimension = claim.dimension.trim().to_lowercase();
        if !DIMENSIONS.contains(&dimension.as_str()) {
            return self.reject(format!("{subject} needs one of these dimensions: {}", DIMENSIONS.join(", ")));
        }
        let (_, citations) = separate_plan_quotes(claim.evidence);
        Some(Deduction {
            evidence: self.required_evidence(&subject, &citations, CitedFor::Flaw)?,
            points: claim.points,
            dimension,
            finding: head(&claim.finding, TEXT_LIMIT).to_owned(),
            fix: head(&claim.fix.unwrap_or_default(), TEXT_LIMIT).to_owned(),
        })
    }

    fn plan_evidence(&mut self, subject: &str, quotes: Vec<String>) -> Vec<Evidence> {
        let mut evidence = Vec::new();
        for plan in quotes {
            self.citations += 1;
            if plan.chars().any(char::is_alphanumeric) && quote::locate(self.slice_text, &plan, 0).is_some() {
                evidence.push(Evidence::Plan { plan: head(plan.trim(), TEXT_LIMIT).to_owned() });
            } else {
                self.problems.push(format!("{subject}: the slice's text does not hold `{}`", one_line(&plan, 200)));
            }
        }
        evidence
    }

    fn required_evidence(
        &mut self,
        subject: &str,
        citations: &[Citation],
        cited_for: CitedFor,
    ) -> Option<Vec<Evidence>> {
        if citations.is_empty() {
            return self.reject(format!("{subject} cites no evidence"));
        }
        let mut evidence = Vec::new();
        for citation in citations {
            match self.verify(citation, cited_for) {
                Ok(verified) => evidence.push(verified),
                Err(why) => self.problems.push(format!("{subject}: {why}")),
            }
        }
        Some(evidence)
    }

    fn verify(&mut self, citation: &Citation, cited_for: CitedFor) -> Result<Evidence, String> {
        self.citations += 1;
        if self.citations > CITATION_LIMIT {
            return Err("too many citations".to_owned());
        }
        let trimmed = |field: &'_ Option<String>| field.as_deref().map(str::trim).unwrap_or_default().to_owned();
        let path = trimmed(&citation.path);
        let command = trimmed(&citation.command);
        let quote = trimmed(&citation.quote);
        if path.is_empty() {
            return match CheckRun::find(self.checks, &command) {
                Some(run) if cited_for == CitedFor::Success && !run.passed() && !run.is_old_failure => {
                    Err(format!("`{command}` {}, so it proves nothing", run.ending))
                }
                Some(_) => Ok(Evidence::Command { command }),
                None if command.is_empty() => Err("a citation has neither a path nor a command".to_owned()),
                None => Err(format!("planproof did not run `{}`", one_line(&command, 200))),
            };
        }
        let at = if trimmed(&citation.at).eq_ignore_ascii_case("base") { Side::Base } else { Side::Candidate };
        let (path, text) = self.sources.file(&path, at)?;
        let lines = if text.trim().is_empty() && quote.is_empty() {
            // An empty or binary file has nothing to quote, so its existence is the evidence.
            1..=1
        } else if !quote.chars().any(char::is_alphanumeric) {
            return Err(format!("the quote from {path} is empty, or only punctuation"));
        } else {
            let near = citation.line.as_ref().and_then(|line| value_text(line).parse().ok()).unwrap_or(0);
            quote::locate(&text, &quote, near)
                .ok_or_else(|| format!("{path} does not hold `{}`", one_line(&quote, 200)))?
        };
        let changed = self.sources.changed(&path, at, lines.clone());
        let quote = head(&quote, TEXT_LIMIT).to_owned();
        Ok(Evidence::Lines { path, line: *lines.start(), end_line: *lines.end(), quote, at, changed })
    }

    fn reject<T>(&mut self, problem: String) -> Option<T> {
        self.problems.push(problem);
        None
    }
}

/// Returns the quotes of the plan, and the other citations.
fn separate_plan_quotes(citations: Option<Vec<Citation>>) -> (Vec<String>, Vec<Citation>) {
    let is_blank = |field: &Option<String>| field.as_deref().is_none_or(|text| text.trim().is_empty());
    let is_quote =
        |citation: &Citation| citation.plan.is_some() && is_blank(&citation.path) && is_blank(&citation.command);
    let (quotes, others): (Vec<_>, Vec<_>) = citations.into_iter().flatten().partition(is_quote);
    (quotes.into_iter().filter_map(|citation| citation.plan).take(CITATION_LIMIT + 1).collect(), others)
}

fn value_text(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) => text.trim().to_owned(),
        other => other.to_string(),
    }
}

fn short_message(error: &serde_json::Error) -> String {
    one_line(&error.to_string(), 200)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::CheckStatus;

    struct Calc;

    impl Sources for Calc {
        fn file(&mut self, path: &str, at: Side) -> Result<(String, String), String> {
            let text = match (path, at) {
                ("calc.py", Side::Candidate) => "def add(a, b): ...\ndef sub(a, b): ...\n",
                ("calc.py", Side::Base) => "def add(a, b): ...\ndef old(): ...\n",
                ("empty.py", _) => "",
                _ => return Err(format!("{path} does not exist")),
            };
            Ok((path.to_owned(), text.to_owned()))
        }

        fn changed(&mut self, _: &str, _: Side, lines: RangeInclusive<usize>) -> bool {
            lines.contains(&2)
        }
    }

    fn read(report: &Value) -> Result<Audit, String> {
        let check = |command: &str, status| CheckRun {
            command: command.into(),
            status,
            ending: "ended".into(),
            ..CheckRun::default()
        };
        let checks = [check("green", CheckStatus::Passed), check("red", CheckStatus::Failed)];
        let questions = [Question { id: "2".into(), text: "sub exists".into() }];
        read_report(report, &questions, &checks, "Drop the old sum.", &mut Calc).map_err(|problems| problems.join("\n"))
    }

    fn met(evidence: &Value) -> Result<Audit, String> {
        read(
            &json!({"criteria": [{"id": 2, "met": true, "evidence": [evidence]}, {"id": "9", "met": "junk"}], "grade": 5}),
        )
    }

    #[test]
    fn a_valid_citation_is_accepted_with_its_line_corrected() {
        let audit = met(&json!({"path": "calc.py", "line": 40, "quote": "def sub(a,b)", "command": null})).unwrap();
        assert_eq!(audit.answers[0].evidence[0].to_string(), "calc.py:2: def sub(a,b)");
        assert!(audit.cites_a_change());
        assert_eq!(audit.grade(), 100, "the grade in the report must be ignored");
    }

    #[test]
    fn removed_lines_commands_and_empty_files_can_be_cited() {
        assert!(met(&json!({"path": "calc.py", "quote": "def old", "at": "base"})).unwrap().cites_a_change());
        assert!(!met(&json!({"command": "green"})).unwrap().cites_a_change());
        assert!(met(&json!({"path": "empty.py", "quote": ""})).is_ok());
    }

    #[test]
    fn false_and_empty_citations_are_named() {
        for (evidence, problem) in [
            (json!({"path": "calc.py", "quote": "def old"}), "does not hold"),
            (json!({"path": "calc.py", "line": 1}), "is empty"),
            (json!({"path": "calc.py", "quote": "):"}), "punctuation"),
            (json!({"path": "gone.py", "quote": "x"}), "does not exist"),
            (json!({"command": "red"}), "proves nothing"),
            (json!({"command": "make"}), "did not run"),
            (json!({}), "neither"),
        ] {
            assert!(met(&evidence).unwrap_err().contains(problem), "{evidence}");
        }
    }

    #[test]
    fn every_question_needs_an_answer_and_every_yes_needs_evidence() {
        assert_eq!(read(&json!({"criteria": []})).unwrap_err(), "criterion 2 has no answer");
        assert_eq!(
            read(&json!({"criteria": [{"id": "2", "met": true}]})).unwrap_err(),
            "criterion 2 cites no evidence"
        );
        let yes = json!({"id": "2", "met": true, "evidence": [{"command": "green"}]});
        let conflicting = json!({"criteria": [yes, {"id": "2", "met": false}]});
        assert!(!read(&conflicting).unwrap().answers[0].met);
    }

    #[test]
    fn deductions_need_evidence_a_dimension_and_points_that_are_not_negative() {
        let deduct = |points: i64, dimension: &str, evidence: Value| {
            let deduction = json!({"points": points, "dimension": dimension, "finding": "x", "evidence": evidence});
            read(&json!({"criteria": [{"id": "2", "met": false}], "deductions": [deduction, deduction]}))
        };
        let cited = || json!([{"command": "red"}]);
        assert_eq!(deduct(6, "Accuracy", cited()).unwrap().grade(), 88);
        assert_eq!(deduct(4_000_000_000, "scope", cited()).unwrap().grade(), 0);
        assert!(deduct(-5, "scope", cited()).unwrap_err().contains("not negative"));
        assert!(deduct(5, "style", cited()).unwrap_err().contains("dimensions"));
        assert!(deduct(5, "scope", json!([])).unwrap_err().contains("cites no evidence"));
    }

    #[test]
    fn blockers_are_kept_and_citations_have_a_limit() {
        let report = |count| {
            let evidence = vec![json!({"command": "green"}); count];
            read(&json!({"criteria": [{"id": "2", "met": true, "evidence": evidence}], "blockers": ["no", "", null]}))
        };
        assert_eq!(report(CITATION_LIMIT).unwrap().blockers, ["no"]);
        assert!(report(CITATION_LIMIT + 1).unwrap_err().contains("more than 500 citations"));
        assert!(met(&json!({"path": "empty.py", "quote": "def sub"})).unwrap_err().contains("does not hold"));
    }
}
