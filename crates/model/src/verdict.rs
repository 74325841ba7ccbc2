//! What an audit must answer, and whether commands and audit together prove a slice.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::audit::{Audit, AuditRules, Deduction, Evidence, Question};
use crate::dispute::{DisputedFinding, Ruling};
use crate::run::Remarks;
use crate::strength::Level;
use crate::text::one_line;
use crate::{Change, CheckRun, Finding, Reason, Slice, SliceKind, Waiver};

/// The type of evidence that a slice passed with.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Proof {
    /// The slice's commands prove it.
    Commands,
    /// No command shows the change, but the audit does.
    Audit,
    /// A person waived a finding, so the slice is not fully proven.
    Waived,
    /// All of the slice's steps were manual, and a person has confirmed them.
    Confirmed,
}

impl fmt::Display for Proof {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

/// What planproof itself observed about one candidate, as opposed to what an agent claims.
#[derive(Clone, Copy, Debug)]
pub struct Facts<'a> {
    pub slice: &'a Slice,
    pub changes: &'a [Change],
    /// Command results on the slice's parent.
    pub before: &'a [CheckRun],
    /// Command results on the candidate.
    pub after: &'a [CheckRun],
    pub remarks: &'a Remarks,
    pub waivers: &'a [Waiver],
}

impl Facts<'_> {
    /// Returns whether the command fails on the old code and passes on the new.
    ///
    /// If the slice adds tests, the old code's result with those tests counts. A command that failed only because its
    /// test file was missing proves nothing.
    pub fn turned_green(&self, command: &str) -> bool {
        let with_new_tests = self.remarks.on_old_code.iter().find(|old| old.command == command).map(|old| old.passed);
        with_new_tests.or(CheckRun::find(self.before, command).map(CheckRun::passed)) == Some(false)
            && CheckRun::find(self.after, command).is_some_and(CheckRun::passed)
    }

    /// Returns whether any command turned green. If no file changed, such a command is flaky and does not count.
    pub(crate) fn commands_show_change(&self) -> bool {
        !self.changes.is_empty() && self.after.iter().any(|run| self.turned_green(&run.command))
    }

    /// Rates the proof. A search of the files, or commands that noticed no mutant, do not show that the change works.
    pub fn level(&self) -> Level {
        let ran_the_change = !self.changes.is_empty()
            && self.after.iter().any(|run| !run.only_inspects && self.turned_green(&run.command));
        Level::of(ran_the_change && !self.remarks.mutants.all_survived(), !self.after.is_empty())
    }

    /// Returns whether the slice needs no agent's work, and changes no file.
    fn needs_no_agent(&self) -> bool {
        self.slice.purpose.starts_without_agent() && self.changes.is_empty()
    }

    /// Returns whether the auditor must be called. Only a slice with no agent's work and no question skips the audit.
    pub fn needs_audit(&self) -> bool {
        !self.needs_no_agent() || !self.questions().is_empty()
    }

    /// Returns the questions that the auditor must answer.
    pub fn questions(&self) -> Vec<Question> {
        let judged = self.slice.criteria.iter().filter(|criterion| criterion.judged);
        let mut questions: Vec<_> = judged.map(|c| Question { id: c.id.clone(), text: c.text.clone() }).collect();
        questions.extend(self.question_about_whole_change());
        questions.extend(self.remarks.permitted_test_changes.iter().chain(&self.remarks.concerns).cloned());
        questions.extend(self.remarks.disputed.iter().enumerate().map(|(index, disputed)| disputed.question(index)));
        questions
    }

    /// Returns the question that is added if the slice's criteria and commands leave open whether its work is done.
    fn question_about_whole_change(&self) -> Option<Question> {
        let question = |id: &str, text: &str| Some(Question { id: id.to_owned(), text: text.to_owned() });
        let has_own_judged_criterion =
            self.slice.criteria.iter().any(|criterion| criterion.judged && !criterion.is_plan_wide());
        let is_unchanged = self.changes.is_empty();
        match self.slice.purpose {
            SliceKind::FinalReview => question(
                "whole",
                "Taken together, the slices do what the plan asks, and fit each other and the existing code.",
            ),
            SliceKind::Sync if is_unchanged && !self.remarks.had_conflicts => None,
            SliceKind::Sync => question(
                "merged",
                "The merge keeps the behaviour and the tests of both sides, and changes nothing else.",
            ),
            _ if self.remarks.may_be_done => question(
                "unchanged",
                "All that this slice asks for is already in the code, so it is right that nothing changed.",
            ),
            _ if self.remarks.is_already_done => question(
                "unchanged",
                "Earlier slices have already done all that this slice asks, so it is right that nothing changed.",
            ),
            _ if is_unchanged && !self.needs_no_agent() => {
                question("unchanged", "The slice asks for no change to any file, so it is right that nothing changed.")
            }
            SliceKind::Request | SliceKind::FollowUp => Some(Question::shown()),
            _ if !is_unchanged && !self.commands_show_change() && !has_own_judged_criterion => Some(Question::shown()),
            _ => None,
        }
    }

    /// Returns the proof, or the findings that prevent it. `audit` is `None` if no auditor was called.
    pub fn prove(&self, audit: Option<&Audit>, rules: AuditRules) -> Result<Proof, Vec<Finding>> {
        let (waived, mut findings): (Vec<_>, Vec<_>) = self
            .findings_against_proof(audit, rules)
            .into_iter()
            .partition(|finding| finding.is_waived_by(self.waivers));
        if !findings.is_empty() {
            // Deductions alone refuse nothing, but they guide the fixer after a failed audit.
            if findings.iter().chain(&waived).any(|finding| finding.reason == Reason::AuditFailed) {
                findings.extend(audit.iter().flat_map(|audit| &audit.deductions).map(deduction_finding));
            }
            Err(findings)
        } else if !waived.is_empty()
            || !self.remarks.waived.is_empty()
            || self.rulings(audit).any(|(_, ruling)| ruling == Ruling::Unsettled)
        {
            Ok(Proof::Waived)
        } else if self.needs_no_agent() && self.slice.purpose == SliceKind::Person {
            Ok(Proof::Confirmed)
        } else if self.commands_show_change() || audit.is_none() || self.slice.purpose == SliceKind::Sync {
            Ok(Proof::Commands)
        } else {
            Ok(Proof::Audit)
        }
    }

    fn rulings<'a>(&self, audit: Option<&'a Audit>) -> impl Iterator<Item = (&DisputedFinding, Ruling<'a>)> {
        self.remarks.disputed.iter().enumerate().map(move |(index, disputed)| (disputed, disputed.ruling(index, audit)))
    }

    /// Returns every finding against the proof, including those that a person has waived.
    fn findings_against_proof(&self, audit: Option<&Audit>, rules: AuditRules) -> Vec<Finding> {
        let unproven = |subject: &str, summary: String| Finding::new(Reason::Unproven, summary).about(subject);
        let is_waived =
            |command: &str| self.remarks.waived.iter().any(|finding| finding.subject.name() == Some(command));
        let mut findings: Vec<_> = (self.slice.commands().into_iter())
            .filter(|command| !CheckRun::find(self.after, command).is_some_and(CheckRun::passed) && !is_waived(command))
            .map(|command| unproven(command, format!("`{command}` has not passed")))
            .collect();
        if let Some(audit) = audit {
            findings.extend(self.audit_findings(audit, rules));
        } else {
            let judged = self
                .slice
                .criteria
                .iter()
                .filter(|criterion| criterion.judged)
                .map(|criterion| (&criterion.id, &criterion.text));
            findings.extend(
                judged.chain(self.remarks.permitted_test_changes.iter().map(|asked| (&asked.id, &asked.text))).map(
                    |(id, text)| {
                        unproven(id, format!("criterion {id} needs an auditor: {}", one_line(text, 120)))
                            .with_detail("Name an auditor under [roles], or make the criterion a command.")
                    },
                ),
            );
        }
        // A merge adds no behaviour. The commands of all slices have passed on it.
        let is_shown = self.commands_show_change()
            || self.needs_no_agent()
            || self.slice.purpose == SliceKind::Sync
            || match audit {
                Some(audit) => audit.cites_a_change() || self.changes.is_empty(),
                None if self.changes.is_empty() => {
                    self.slice.only_verifies() && self.after.iter().any(CheckRun::passed)
                }
                None => !self.remarks.added_to_fail.is_empty(),
            };
        if findings.is_empty() && !is_shown {
            findings.push(unproven("change", "nothing shows that the slice did its job".to_owned()).with_detail(
                "No command fails on the old code and passes on the new, and no criterion cites a line that the slice changed.",
            ));
        }
        findings
    }

    /// Returns a finding for each unmet criterion and each blocker, and one if the grade is too low.
    fn audit_findings(&self, audit: &Audit, rules: AuditRules) -> Vec<Finding> {
        let failed = |summary: String| Finding::new(Reason::AuditFailed, summary);
        let mut findings = Vec::new();
        for (disputed, ruling) in self.rulings(Some(audit)) {
            if let Ruling::Lost(reason) = ruling {
                let detail = format!(
                    "The auditor has rejected the dispute of this finding. {reason}\n{}",
                    disputed.finding.detail
                );
                findings.push(disputed.finding.clone().with_detail(detail));
            }
        }
        for question in
            self.questions().into_iter().filter(|question| !question.id.starts_with(DisputedFinding::ID_PREFIX))
        {
            let answer = audit.answer(&question.id);
            if !answer.is_some_and(|answer| answer.met && !answer.evidence.is_empty()) {
                let detail = answer.map(|answer| with_evidence(&answer.reason, &answer.evidence)).unwrap_or_default();
                let text = one_line(&question.text, 200);
                findings.push(
                    failed(format!("criterion {} is not met: {text}", question.id))
                        .about(&question.id)
                        .with_detail(detail),
                );
            }
        }
        findings.extend(audit.blockers.iter().map(|blocker| failed(format!("blocker: {blocker}")).about("blocker")));
        if audit.grade() < rules.pass_grade {
            findings.push(
                failed(format!("the grade is {}, and a pass needs {}", audit.grade(), rules.pass_grade)).about("grade"),
            );
        }
        findings
    }
}

fn deduction_finding(deduction: &Deduction) -> Finding {
    let summary = format!("-{} {}: {}", deduction.points, deduction.dimension, one_line(&deduction.finding, 2000));
    Finding::new(Reason::AuditFailed, summary).with_detail(with_evidence(&deduction.fix, &deduction.evidence))
}

fn with_evidence(text: &str, evidence: &[Evidence]) -> String {
    let lines = std::iter::once(text.to_owned()).chain(evidence.iter().map(Evidence::to_string));
    lines.filter(|line| !line.is_empty()).collect::<Vec<_>>().join("\n")
}
