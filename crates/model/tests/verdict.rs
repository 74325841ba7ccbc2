//! What proves a slice, and what does not.
#![cfg(test)]

use planproof_model::audit::{Answer, Audit, AuditRules, Deduction, Evidence, Question, Side};
use planproof_model::run::Remarks;
use planproof_model::verdict::{Facts, Proof};
use planproof_model::{
    Change, CheckRun, CheckStatus, Criterion, FileAction, Finding, Reason, Slice, SliceKind, Waiver,
};

#[derive(Default)]
struct Case {
    slice: Slice,
    changes: Vec<Change>,
    before: Vec<CheckRun>,
    after: Vec<CheckRun>,
    remarks: Remarks,
    waivers: Vec<Waiver>,
}

impl Case {
    /// Builds a change with one command, which has these results before and after the change.
    fn new(passed_before: bool, passes: bool) -> Self {
        let run = |passed| {
            let status = if passed { CheckStatus::Passed } else { CheckStatus::Failed };
            vec![CheckRun { command: "test".into(), status, ..CheckRun::default() }]
        };
        let criteria = vec![Criterion { id: "1".into(), command: Some("test".into()), ..Criterion::default() }];
        let slice = Slice { criteria, ..Slice::default() };
        let changes = vec![Change::new(FileAction::Modify, "a")];
        Self { slice, changes, before: run(passed_before), after: run(passes), ..Self::default() }
    }

    fn unchanged(self) -> Self {
        Self { changes: Vec::new(), ..self }
    }

    fn judging(mut self, id: &str) -> Self {
        self.slice.criteria.push(Criterion { id: id.into(), judged: true, ..Criterion::default() });
        self
    }

    fn facts(&self) -> Facts<'_> {
        let Self { slice, changes, before, after, remarks, waivers } = self;
        Facts { slice, changes, before, after, remarks, waivers }
    }

    fn questions(&self) -> Vec<String> {
        self.facts().questions().into_iter().map(|question| question.id).collect()
    }

    /// Returns the proof, or the concatenated subjects of the findings that prevent it.
    fn proof(&self, audit: Option<&Audit>) -> Result<Proof, String> {
        let subjects =
            |findings: Vec<Finding>| findings.into_iter().map(|finding| String::from(finding.subject)).collect();
        self.facts().prove(audit, AuditRules::default()).map_err(subjects)
    }
}

/// Builds an audit with one met criterion, which cites a changed or an unchanged line.
fn yes(id: &str, changed: bool) -> Audit {
    let line = Evidence::Lines { path: "a".into(), line: 1, end_line: 2, quote: "b".into(), at: Side::Base, changed };
    let answer = Answer { id: id.into(), met: true, reason: String::new(), evidence: vec![line] };
    Audit { answers: vec![answer], ..Audit::default() }
}

#[test]
fn a_command_shows_a_change_only_if_it_fails_on_the_old_code_and_passes_on_the_new() {
    assert_eq!(Case::new(false, true).proof(None), Ok(Proof::Commands));
    assert_eq!(Case::new(false, true).proof(Some(&Audit::default())), Ok(Proof::Commands));
    assert_eq!(Case::new(true, true).proof(None), Err("change".into()));
    assert_eq!(Case::new(false, false).proof(None), Err("test".into()));
    assert_eq!(Case::new(false, true).unchanged().proof(None), Err("change".into()));
    assert!(!Case::new(false, false).facts().turned_green("test"));
    for passes_with_new_tests in [true, false] {
        let mut case = Case::new(!passes_with_new_tests, true);
        case.remarks.on_old_code =
            vec![("other".into(), !passes_with_new_tests).into(), ("test".into(), passes_with_new_tests).into()];
        assert_eq!(case.proof(None).is_err(), passes_with_new_tests);
    }
}

#[test]
fn the_auditor_is_asked_for_what_no_command_shows() {
    assert_eq!(Case::new(false, true).questions(), [""; 0]);
    assert_eq!(Case::new(true, true).questions(), ["shown"]);
    assert_eq!(Case::new(true, true).judging("2").questions(), ["2"]);
    assert_eq!(Case::new(true, true).judging("plan-1").questions(), ["plan-1", "shown"]);
    assert_eq!(Case::new(true, true).unchanged().questions(), ["unchanged"]);
    assert!(Case::new(false, true).facts().needs_audit());
}

#[test]
fn an_audit_proves_a_change_only_by_citing_a_changed_line() {
    let case = Case::new(true, true);
    assert_eq!(case.proof(Some(&yes("shown", true))), Ok(Proof::Audit));
    assert_eq!(case.proof(Some(&yes("shown", false))), Err("change".into()));
    assert_eq!(case.proof(Some(&yes("other", true))), Err("shown".into()));
    let mut bare = yes("shown", true);
    bare.answers[0].evidence.clear();
    assert_eq!(case.proof(Some(&bare)), Err("shown".into()));
    assert_eq!(case.unchanged().proof(Some(&yes("unchanged", false))), Ok(Proof::Audit));
}

#[test]
fn without_an_auditor_only_checks_or_expected_failures_prove_a_slice() {
    assert_eq!(Case::new(false, true).judging("2").proof(None), Err("2".into()));
    let mut conceded = Case::new(false, true);
    conceded.remarks.permitted_test_changes.push(Question { id: "tests-1".into(), text: String::new() });
    assert_eq!(conceded.proof(None), Err("tests-1".into()));

    let verifying = || Slice { purpose: SliceKind::Verify, ..Slice::default() };
    assert_eq!(Case { slice: verifying(), ..Case::new(true, true).unchanged() }.proof(None), Ok(Proof::Commands));
    assert_eq!(Case { slice: verifying(), ..Case::default() }.proof(None), Err("change".into()));
    assert_eq!(Case { slice: verifying(), ..Case::new(true, true) }.proof(None), Err("change".into()));
    let mut with_failing_test = Case::new(true, true);
    with_failing_test.remarks.added_to_fail.push("test_new".into());
    assert_eq!(with_failing_test.proof(None), Ok(Proof::Commands));
}

#[test]
fn a_persons_step_is_confirmed_only_while_no_agent_has_changed_anything() {
    let step = || Case { slice: Slice { purpose: SliceKind::Person, ..Slice::default() }, ..Case::default() };
    assert_eq!((step().proof(None), step().facts().needs_audit()), (Ok(Proof::Confirmed), false));
    assert!(step().judging("1").facts().needs_audit());
    assert_eq!(Case { changes: Case::new(true, true).changes, ..step() }.proof(None), Err("change".into()));
}

#[test]
fn a_slice_with_a_waived_finding_is_reported_as_waived() {
    let mut case = Case::new(true, true);
    case.waivers.push(Waiver { finding: "unproven:change".into(), reason: String::new(), by: String::new() });
    assert_eq!(case.proof(None), Ok(Proof::Waived));
    let audit = yes("shown", true);
    for (command, proof) in [("test", Ok(Proof::Waived)), ("other", Err("test".into()))] {
        let mut case = Case::new(false, false);
        case.remarks.waived.push(Finding::new(Reason::CheckFailed, "").about(command));
        assert_eq!(case.proof(Some(&audit)), proof);
    }
    assert_eq!(Proof::Waived.to_string(), "waived");
}

#[test]
fn deductions_refuse_only_below_the_pass_grade_and_then_reach_the_fixer() {
    let graded = |points| {
        let evidence = yes("", true).answers.remove(0).evidence;
        let deduction =
            Deduction { points, dimension: "scope".into(), finding: "wide".into(), fix: "narrow".into(), evidence };
        Case::new(false, true)
            .facts()
            .prove(Some(&Audit { deductions: vec![deduction], ..Audit::default() }), AuditRules::default())
    };
    assert_eq!(graded(10), Ok(Proof::Commands));
    let refused = graded(11).unwrap_err();
    assert_eq!(refused[0].summary, "the grade is 89, and a pass needs 90");
    assert_eq!((&*refused[1].summary, &*refused[1].detail), ("-11 scope: wide", "narrow\na:1-2 (before): b"));
    let blocked = Audit { blockers: vec!["no".into()], ..Audit::default() };
    assert_eq!(Case::new(false, true).proof(Some(&blocked)), Err("blocker".into()));
}
