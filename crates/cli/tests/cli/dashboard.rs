//! The dashboard, in a real Chromium.

use serde_json::json;

use crate::inbox::{move_to_past, task};
use crate::support::planner::draft;
use crate::support::python::{CODE, TEST_PATH, TESTS, TRIPLE};
use crate::support::real::{modules, offline};
use crate::support::server::KEY;
use crate::support::{Outcome, PLANPROOF, SUB, WRONG_SUB, World, one_slice, report, say, wait_for};

const MARKUP: &str = "<img src=x onerror=alert(1)><script>alert(1)</script>";

/// Returns the command for a script that drives Chromium. It still needs a scene and a link.
pub fn browser_script(world: &World, name: &str) -> std::process::Command {
    let mut node = world.command("node");
    // The launcher of Chromium is a script that needs the usual programs.
    node.env("PATH", format!("{}:/usr/bin:/bin", world.path("bin").display()));
    node.env("PLANPROOF", PLANPROOF);
    node.envs(std::env::var_os("PLANPROOF_SCREENSHOTS").map(|folder| ("PLANPROOF_SCREENSHOTS", folder)));
    node.arg(format!("{}/tests/cli/support/{name}", env!("CARGO_MANIFEST_DIR"))).arg(modules());
    node
}

fn browse(world: &World, scene: &str, link: &str) {
    Outcome::of(browser_script(world, "play.mjs").args([scene, link])).exits(0);
}

/// Plays a scene on a new server, signed in by its link.
fn play(world: &World, scene: &str) {
    let server = world.serve_with("serve --listen 127.0.0.1:0", "");
    browse(world, scene, &server.link);
}

#[test]
fn a_plan_is_revised_approved_and_watched_and_a_citation_is_opened() {
    offline(|| {
        let hostile = draft().replace("One more function.", MARKUP).replace("Add sub", &format!("Add {MARKUP}"));
        let world = World::planning(&[&hostile, &hostile.replace("Let callers", "Let all")]);
        world.configure("approval.files_modified = 1");
        let waits = format!("while ! test -e {}; do sleep 0.1; done", world.path("agent/go").display());
        world
            .agent("builder.1", &[&format!("{waits}; {WRONG_SUB}; echo 'echo \"{MARKUP}\"' >>calc.sh")])
            .agent("fixer.1", &[SUB]);
        let mut audit = report("$1 - $2");
        audit["criteria"][1]["reason"] = MARKUP.into();
        world.agent("auditor.1", &[&say(&audit)]);
        Outcome::of(world.command(PLANPROOF).args(["plan", "new", &format!("Subtract {MARKUP}")])).exits(0);
        play(&world, "morning");
        assert_eq!(world.ticket(1), "completed REVIEW");
    });
}

#[test]
fn an_empty_project_shows_next_steps_and_the_key_signs_in() {
    offline(|| {
        let world = World::new("");
        let server = world.serve_with("serve --listen 127.0.0.1:0 --host proxy.invalid", "the key");
        browse(&world, "empty", &server.url);
        assert_eq!(world.ticket(1), "ready-to-plan RESEARCH");
    });
}

#[test]
fn the_demo_has_sample_data_and_its_plan_can_be_built() {
    let mut world = World::bare();
    let server = world.serve_with("demo --serve ../demo", KEY);
    let page = server.send("GET", "/", &[("authorization", &format!("Bearer {KEY}"))], "").1;
    assert!(
        ["Say goodbye", "ready to land", "first word of a name"].iter().all(|words| page.contains(words)),
        "{page}"
    );
    world.cwd = world.path("demo");
    world.cli("run BACKLOG-001 --yes").exits(0);
}

#[test]
fn each_question_and_blocked_slice_is_answered_in_the_inbox_and_the_run_continues_with_its_own_agent() {
    offline(|| {
        let scoped = task(3).replace("**Acc", "**Files:**\n- Create: `3.txt`\n\n**Acc");
        let manual = task(5) + "- Manually verify the output\n";
        let world = World::new(&format!("# Plan: Parts\n\n{}{}{scoped}{}{manual}", task(1), task(2), task(4)));
        world.write("old.txt", "old\n");
        world.write("long.sh", "seq 100\n");
        world.write("lint.sh", "echo 'calc.sh:1: bad style'; exit 1\n");
        world.configure(
            "checks = ['sh test.sh', 'sh long.sh', 'sh lint.sh']\naudit.max_fix_rounds = 1\n\
             roles.default = 'broken'\nagents.broken.command = ['sh', '-c', 'exit 1']",
        );
        world.commit();
        let agent = world.path("agent").display().to_string();
        let advised = format!(
            "grep -qr 'use four' {agent}/calls || exit 0; while ! test -e {agent}/go; do sleep 0.1; done; echo 4 >4.txt"
        );
        world.agent("builder.1", &["echo 1 >1.txt; rm README.md"]).agent("fixer.1", &["git restore -s HEAD README.md"]);
        world
            .agent("builder.2", &["echo 2 >2.txt; rm old.txt"])
            .agent("builder.3", &["echo 3 >3.txt; echo x >stray.txt"]);
        world.agent("builder.4", &[&advised]).agent("fixer.4", &[&advised]).agent("builder.5", &["echo 5 >5.txt"]);
        let first = world.cli("run PLAN --yes --agent scripted --auditor none --json");
        assert_eq!(first.statuses(), "waiting waiting blocked blocked waiting", "{first}");
        play(&world, "answers");
        assert_eq!(world.proven("README.md"), "# calc");
    });
}

#[test]
fn a_large_change_is_reviewed_followed_up_synced_and_landed() {
    offline(|| {
        let world = World::python("**Tests that may change:** `test_double`");
        world.configure(&format!("checks = ['{}']\nmutation.budget = '5m'", crate::support::python::SUITE));
        let code = format!("{CODE}{TRIPLE}\n\ndef half(n):\n    return n / 2\n");
        let tests = TESTS.replace("maths.double(7), 14", "maths.double(7) + maths.triple(1), 17");
        world.write("../agent/files/maths.py", &code);
        world.write(&format!("../agent/files/{TEST_PATH}"), &tests);
        let build = format!(
            "cp -r {}/. .; rm README.md; seq 6000 | sed 's/^/line /' >long.txt; printf '\\211PNG image\\0\\1' >logo.png\n\
             echo crème >café.txt; for n in $(seq 38); do seq 30 >part-$n.txt; done\n{}",
            world.path("agent/files").display(),
            say(&json!({"notes": ["maths.py:11 is the plainest way."]}))
        );
        let long: Vec<_> = (1..=302).map(|number| format!("line {number}")).collect();
        let mut audit = report("");
        for criterion in audit["criteria"].as_array_mut().unwrap() {
            criterion["evidence"] = json!([{"path": "maths.py", "line": 11, "quote": "def triple(n):"}]);
        }
        let cited = json!({"path": "long.txt", "line": 1, "quote": long.join("\n")});
        let image = json!({"path": "logo.png", "line": 1, "quote": ""});
        audit["criteria"][0]["evidence"].as_array_mut().unwrap().extend([cited, image]);
        world.agent("builder.1", &[&build]).agent("auditor.1", &[&say(&audit)]);
        world.adds_a_line("followup-1");
        world.run().exits(3);
        play(&world, "review");
        assert!(world.read("calc.sh").contains("# followup-1") && world.read("maths.py").contains("def half"));
    });
}

#[test]
fn an_edit_to_a_held_slice_leaves_a_way_on_and_each_attempt_keeps_its_text() {
    offline(|| {
        let world = World::new(&one_slice());
        let request = say(&json!({"amend": {"files": ["README.md"], "reason": "It is stale."}}));
        world.agent("builder.1", &[&request, &format!("{SUB}; rm README.md")]);
        world.cli("run PLAN").exits(3);
        play(&world, "edits");
    });
}

#[test]
fn pages_recover_from_a_typo_and_a_restart_and_a_run_can_be_stopped_meanwhile() {
    offline(|| {
        let world = World::new(&one_slice());
        world.agent("builder.1", &[&world.nap(), SUB]);
        let mut run = world.start();
        wait_for("the builder", || world.sleepers() == 1);
        // No other process shares this test's network.
        browse(&world, "recovery", "http://127.0.0.1:7342");
        assert_eq!(run.wait().unwrap().code(), Some(130));
    });
}

#[test]
fn failed_planning_and_plans_that_need_approval_are_answered_in_the_inbox() {
    offline(|| {
        let world = World::planning(&[]);
        world.agent("planner.", &["echo 'It crashed' >&2; exit 1", &say(&draft()), "exit 1"]);
        world.configure("approval.files_modified = 1");
        world.cli("backlog add Subtraction").exits(0);
        assert_ne!(world.cli("cycle --stage plan").code, Some(0));
        play(&world, "planning");
    });
}

#[test]
fn a_large_backlog_is_searched_and_ranked_and_two_years_are_readable() {
    offline(|| {
        let world = World::new(&one_slice());
        world.run().exits(0);
        move_to_past(&world, "-24 months");
        // A failed call is this month's only cost.
        world.agent("researcher.", &["exit 1"]);
        let item = |number: u32| {
            let text = if number == 150 { "\nAsk the walrus first.\n" } else { "" };
            let (score, value) = if number == 300 { (4, 0) } else { (8, 2) };
            format!(
                "### BACKLOG-{number:03}: Idea {number}\n- **Status:** ready-to-plan\n- **Score:** {score}\n  - Unblock 1: a\n  \
                 - Value {value}: b\n  - Scope 1: c\n  - Risk 0: d\n{text}\n"
            )
        };
        world.write(
            "docs/BACKLOG.md",
            &format!("# Backlog\n\n## Ready to Plan\n\n{}", (1..=300).map(item).collect::<String>()),
        );
        world.cli("plan new 7");
        world.cli("backlog set 300 --rank 1").exits(0);
        world.cli("backlog set 4 --status deferred").exits(0);
        let server = world.serve();
        for (number, state) in [(5, "BLOCKED"), (6, "PLANNING"), (6, "TASKING")] {
            assert_eq!(server.post(&format!("/v1/tickets/{number}/transition"), &json!({"to_state": state})).0, 200);
        }
        play(&world, "backlog");
    });
}
