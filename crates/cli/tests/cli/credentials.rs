//! A credential reaches nothing that planproof stores, prints, serves or commits.

use serde_json::json;

use crate::support::planner::draft;
use crate::support::server::KEY;
use crate::support::{PLAN, SUB, World, one_slice, report, say, wait_for};

/// A password that is recognisable as a credential only from the assignment that it appears in.
pub const PASSWORD: &str = concat!("q7Zx2LmB9v!", "Kc4TnW8r#Hy");
const TOKEN: &str = concat!("ghp", "_q7Zx2LmB9vKc4TnW8rHy5DfG3sJp6q7Zx2Lm");

pub fn add_password() -> String {
    format!("echo 'DB_PASSWORD=\"{PASSWORD}\"' >> calc.sh")
}

/// Returns the logs, journal files, records, commits and notes that contain `value`.
/// Work trees and attempts are not searched, because they are the agent's own work.
fn places_containing(world: &World, value: &str) -> String {
    world.sh(&format!(
        "grep -rlF -e '{value}' ../state/repos/*/logs .git/planproof docs; git log --branches --notes=planproof --patch | grep -F -e '{value}'; true"
    ))
}

#[test]
fn a_caught_password_is_taken_out_of_the_logs_and_stays_hidden_after_a_resume() {
    let world = World::new(&one_slice());
    world.agent("builder.1", &[&format!("{SUB}; {}; echo 'I chose {PASSWORD}'", add_password())]);
    world.agent("fixer.1", &[&world.nap(), &format!("sed -i /DB_PASS/d calc.sh; echo 'I took {PASSWORD} out'")]);
    let mut run = world.start();
    wait_for("the fixer", || world.sleepers() == 1);
    run.kill().unwrap();
    run.wait().unwrap();
    assert!(!world.cli("diff --attempt").exits(0).says("DB_PASSWORD=\"[redacted]\"").out.contains(PASSWORD));
    world.cli(&format!("run PLAN --hint Drop-{PASSWORD}")).exits(0);
    world.cli(&format!("backlog add Revoke-{PASSWORD}")).exits(0).says("redacted");
    assert_eq!(places_containing(&world, PASSWORD), "");
}

#[test]
fn a_waived_credential_is_redacted_in_its_citation_and_its_receipt_still_verifies() {
    let world = World::new(&one_slice());
    world.agent("builder.1", &[&format!("{SUB}; {}", add_password())]);
    world.agent("auditor.1", &[&say(&report(&format!("DB_PASSWORD=\"{PASSWORD}\"")))]);
    world.run().exits(1);
    let name = "secret:calc.sh#6ce8";
    world.cli(&format!("waive {name} --reason Sample")).exits(0);
    let run = world.run().exits(0).json()["run"].as_str().unwrap().to_owned();

    let server = world.serve();
    for path in [format!("/runs/{run}/slices/1"), format!("/v1/runs/{run}/slices/1")] {
        let (status, page) = server.send("GET", &path, &[("authorization", &format!("Bearer {KEY}"))], "");
        assert!(status == 200 && page.contains("[redacted]") && !page.contains("Kc4TnW8r"), "{page}");
    }
    assert!(!world.git("notes --ref planproof show planproof/calc").contains(PASSWORD));
    world.cli(&format!("verify --base main --head planproof/calc --waive {name}")).exits(0).says(" holds, and waives");
}

#[test]
fn a_token_in_an_audit_or_in_coloured_check_output_is_not_stored() {
    let world = World::new(&one_slice());
    world.write("../agent/token", TOKEN);
    let check = format!("printf '\\033[32m%s\\033[0m' $(cat {})", world.path("agent/token").display());
    world.configure(&format!("checks = {}", json!([check])));
    let mut audit = report("sub()");
    let evidence = audit["criteria"][0]["evidence"].clone();
    audit["deductions"] =
        json!([{"points": 2, "dimension": "scope", "finding": TOKEN, "fix": "", "evidence": evidence}]);
    world.agent("auditor.1", &[&say(&audit)]);
    world.run().exits(0);
    world.cli("summary").exits(0).says("redacted");
    assert_eq!(places_containing(&world, TOKEN), "");
}

#[test]
fn a_plan_or_a_check_that_adds_a_credential_does_not_start() {
    let world = World::new(&one_slice());
    world.write(PLAN, &format!("{}## Notes\nLog in with {TOKEN}.\n", one_slice()));
    assert!(!world.run().exits(2).says("calc.md:14 has a credential").out.contains(TOKEN));
    world.write(PLAN, &one_slice());
    world.configure(&format!("checks = ['T={TOKEN} sh test.sh']"));
    world.run().exits(2).says("planproof.toml:1 has a credential");
    // A credential that is already committed is not reported.
    world.commit();
    world.run().exits(0);
}

#[test]
fn a_value_of_a_copied_env_file_counts_unless_it_is_tracked_or_allowed() {
    let world = World::new(&one_slice());
    world.write(".env.local", "DB=correct-horse-battery\nMODE=add is wrong\nSHORT=abc\n");
    world.configure("copy = ['.env.local']");
    world.agent("builder.1", &[&format!("{SUB}; cat .env.local; sed 's/^/# /' .env.local >> calc.sh")]);
    let outcome = world.refused("secret stalled").says("adds the value of DB, from a copied .env file");
    assert!(!outcome.out.contains("MODE"));
    assert_eq!(places_containing(&world, "correct-horse"), "");
    world.configure("copy = ['.env.local']\nsecrets.allow = ['env:DB']");
    world.run().exits(0);
}

#[test]
fn a_planners_escapes_and_tokens_are_not_recorded_and_user_lines_are_kept() {
    let world = World::planning(&[&format!("{}\nUse \x1b]0;title\x07\x1b[2J{TOKEN}.\n", draft())]);
    world.write("docs/BACKLOG.md", "# Backlog\n\nMy \x1b[1mown\n");
    world.cli("plan new Subtraction").exits(0);
    assert_eq!(
        (places_containing(&world, TOKEN).as_str(), world.sh("grep -rl '\x1b' docs").as_str()),
        ("", "docs/BACKLOG.md")
    );
}

#[test]
fn a_commit_message_neither_closes_issues_nor_mentions_users() {
    let world = World::new(&one_slice().replace("Add sub", "Add sub for @ann, fixes #12"));
    world.run().exits(0);
    assert_eq!(world.git("log -1 --format=%s planproof/calc"), "Add sub for @\u{200b}ann, fixes issue #12");
}

#[test]
fn the_debug_log_shows_processes_and_decisions_and_no_credential() {
    let mut world = World::new(&one_slice());
    world.configure(&format!("checks = ['T={TOKEN} sh test.sh']"));
    world.commit();
    assert!(!world.cli("doctor").err.contains("DEBUG"));
    let log = world
        .cli("run PLAN --verbose")
        .exits(0)
        .says("git rev-parse")
        .says("T=[redacted] sh test.sh")
        .says(r#""event":"judged""#)
        .err;
    assert!(!log.contains(TOKEN));
    world.set_env("PLANPROOF_LOG", "planproof_model=debug");
    assert!(!world.cli("run PLAN --restart").exits(0).says("decided").err.contains("starting"));
}

#[test]
fn a_token_in_a_files_name_is_refused_and_not_stored() {
    let world = World::new(&one_slice());
    world.agent("builder.1", &[&format!("{SUB}; touch {TOKEN}")]);
    world.refused("scope secret stalled");
    assert_eq!(places_containing(&world, TOKEN), "");
}
