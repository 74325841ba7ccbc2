//! `scan`, `dismiss`, `gaps` and `report`.

use serde_json::Value;

use crate::support::{SUB, WRONG_SUB, World, two_slices};

#[test]
fn a_scan_shows_its_evidence_and_changes_nothing() {
    let world = World::with_loose_ends();
    world.snapshot("scan", &world.cli("scan").exits(0).to_string());
    assert_eq!(world.git("status --porcelain --ignored"), "");
    assert!(!world.cwd.join(".git/planproof").exists());
    world.cli("scan --kind nonsense").exits(2).says("missing-script");
}

#[test]
fn a_dismissed_finding_is_not_reported_again_and_retires_its_item() {
    let world = World::with_loose_ends();
    world.cli("triage").exits(0);
    world.cli("dismiss format --reason theirs").exits(0);
    world.write("AGENTS.md", &format!("\n\n{}", world.read("AGENTS.md")));
    let scan = world.cli("scan --json --kind missing-script").exits(0).json();
    assert_eq!((scan["findings"].as_array().unwrap().len(), &scan["dismissed"]), (0, &1.into()));
    world.cli("triage").exits(0).says("dismissed: theirs");
    world.cli("dismiss nothing").exits(2);
}

#[test]
fn only_new_findings_fail_a_job() {
    let world = World::with_loose_ends();
    world.cli("scan --fail-on-new").exits(1);
    world.cli("triage").exits(0);
    for flags in ["", " --base main"] {
        world.cli(&format!("scan --fail-on-new{flags}")).exits(0);
    }
    world.write("src/new file.js", "// TODO: [one](more)\n");
    world.cli("scan --fail-on-new --base main --sarif ../out.sarif").exits(1);
    let sarif: Value = serde_json::from_str(&world.read("../out.sarif")).unwrap();
    let new: Vec<_> =
        sarif["runs"][0]["results"].as_array().unwrap().iter().filter(|one| one["baselineState"] == "new").collect();
    assert_eq!((new.len(), &new[0]["message"]["text"]), (1, &r"TODO: \[one\](more)".into()));
    assert_eq!(new[0]["locations"][0]["physicalLocation"]["artifactLocation"]["uri"], "src/new%20file.js");
    let findings = world.cli("scan --kind todo --json").json()["findings"].clone();
    let fingerprint = &new[0]["partialFingerprints"]["primaryLocationLineHash"];
    assert!(
        findings
            .as_array()
            .unwrap()
            .iter()
            .any(|found| found["id"] == *fingerprint && found["subject"] == "[one](more)")
    );
    world.cli("scan --fail-on-new --base nowhere").exits(2);
}

#[test]
fn an_unfinished_plan_and_a_skipped_test_become_items_that_close_when_they_are_fixed() {
    let world = World::bare();
    world.write("planproof.toml", "paths.plans = 'work'\n");
    let plan = "### Task 1: Rates\n- [x] add rates\n### Task 2: Totals\n- [ ] add totals\n";
    world.write("work/tax.md", plan);
    world.write("test_pay.py", "@pytest.mark.skip\ndef test_pay(): pass\n");
    world.sh("git add -A && git commit -qm a --date 2020-01-01T00:00Z");
    world.cli("triage").exits(0);
    let backlog = world.read("docs/BACKLOG.md");
    for title in ["Finish or retire the plan `work/tax.md`", "Restore or delete the skipped tests in `test_pay.py`"] {
        assert!(backlog.contains(title), "{backlog}");
    }
    world.write("work/tax.md", &plan.replace("[ ]", "[x]"));
    world.write("test_pay.py", "def test_pay(): pass\n");
    assert_eq!(world.cli("triage --json").json()["open_items"], 0);
}

#[test]
fn a_shallow_clone_and_a_repository_without_a_commit_are_scanned() {
    let mut world = World::with_loose_ends();
    world.write("docs/proposals/a.md", "# A\n");
    world.commit();
    world.git("clone -q --depth 1 file://$PWD ../shallow");
    world.sh("rm -rf .git && git init -q");
    world.cli("scan").exits(0).says("npm run format");
    world.cwd = world.path("shallow");
    world.cli("scan").exits(0).says("npm run format").says("shallow");
}

#[test]
fn a_gap_becomes_one_item_that_closes_with_it() {
    let world = World::bare();
    world.write("migrations/1.sql", "");
    world.snapshot("gaps", &world.cli("gaps").exits(0).to_string());
    for _ in 0..2 {
        assert_eq!(world.cli("gaps --add migration --json").exits(0).json()["items"][0]["id"], "BACKLOG-001");
    }
    assert_eq!(world.cli("triage --json").json()["open_items"], 1);
    world.write("prompts/migration-agent.md", "");
    assert_eq!(world.cli("triage --json").json()["open_items"], 0);
}

#[test]
fn the_report_has_past_weeks_from_git_and_runs_from_the_journal() {
    let world = World::new(&two_slices());
    world.write("docs/proposals/a.md", "# A\n");
    world.sh("git add -A && GIT_COMMITTER_DATE=2020-01-01T00:00Z git commit -q --amend -m a --date 2020-01-01T00:00Z");
    world.git("rm -q docs/proposals/a.md");
    world.commit();
    world.agent("builder.1", &[WRONG_SUB]).agent("fixer.1", &[SUB]).run().exits(0);
    let report = world.cli("report --weeks 2 --json --html ../report.html").exits(0).json();
    let stalled: Vec<_> = report["weeks"].as_array().unwrap().iter().map(|week| &week["stalled_proposals"]).collect();
    assert_eq!(stalled, [1, 1, 0]);
    let month = &report["months"][0];
    assert_eq!([&month["plans_built"], &month["fix_rounds"], &month["slices"], &month["first_try"]], [1, 1, 2, 1]);
    let page = world.read("../report.html");
    assert!(page.matches("<svg").count() == 8 && page.contains("50%") && !page.contains("<script"));
}
