//! The dashboard, in a real Chromium.

use crate::support::planner::draft;
use crate::support::real::{modules, offline};
use crate::support::server::KEY;
use crate::support::{Outcome, SUB, WRONG_SUB, World, report, say};

const MARKUP: &str = "<img src=x onerror=alert(1)><script>alert(1)</script>";

fn browse(world: &World, scene: &str, link: &str) {
    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/cli/support/browser.mjs");
    let mut node = world.command("node");
    // The launcher of Chromium is a script that needs the usual programs.
    node.env("PATH", format!("{}:/usr/bin:/bin", world.path("bin").display()));
    Outcome::of(node.arg(script).arg(modules()).args([scene, link]).arg(world.path("agent/go"))).exits(0);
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
        Outcome::of(world.command(crate::support::PLANPROOF).args(["plan", "new", &format!("Subtract {MARKUP}")]))
            .exits(0);
        let server = world.serve_with("serve --listen 127.0.0.1:0", "");
        browse(&world, "morning", &server.link);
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
