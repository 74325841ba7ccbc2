//! `triage` and `backlog`.

use std::process::Stdio;

use serde_json::json;

use crate::support::{PLANPROOF, World, say};

const BACKLOG: &str = "docs/BACKLOG.md";

fn ids(world: &World) -> Vec<String> {
    let listing = world.cli("backlog list --json").exits(0).json();
    listing["items"].as_array().unwrap().iter().map(|item| item["id"].as_str().unwrap()[8..].to_owned()).collect()
}

#[test]
fn triage_writes_a_backlog_and_a_record_once() {
    let world = World::with_loose_ends();
    world.cli("triage --dry-run").exits(0).says("format");
    assert_eq!(world.git("status --porcelain"), "");
    let shown = world.cli("triage").exits(0);
    world.snapshot("triage", &format!("{shown}\n{}\n{}", world.read(BACKLOG), world.sh("cat docs/decisions/*")));
    world.snapshot("backlog_next", &world.cli("backlog next").exits(0).to_string());
    world.commit();
    world.cli("triage").exits(0);
    assert_eq!(world.git("status --porcelain"), "");
}

#[test]
fn triage_keeps_a_manually_set_rank_status_and_note() {
    let world = World::with_loose_ends();
    world.cli("triage").exits(0);
    world.cli("backlog set 4 --status ready --rank 1 --note mine").exits(0);
    world.write("README.md", "Run `npm run docs`.\n");
    world.cli("triage").exits(0);
    assert_eq!(ids(&world), ["004", "001", "002", "005", "003"]);
    world.cli("backlog show BACKLOG-004").exits(0).says("mine");
    world.cli("backlog set 9 --pin").exits(2).says("no item 9");
}

#[test]
fn a_backlog_in_src_is_adopted_and_a_damaged_one_is_not_rewritten() {
    let world = World::with_loose_ends();
    for (text, line) in [("### BACKLOG-001: A\n<<<<<<< HEAD\n", 2), ("### BACKLOG-001: A\n\n### BACKLOG-001: B\n", 3)] {
        world.write("src/backlog/BACKLOG.md", text);
        for command in ["triage", "backlog add C", "backlog list"] {
            world.cli(command).exits(2).says(&format!("src/backlog/BACKLOG.md:{line}:"));
        }
        assert_eq!(world.read("src/backlog/BACKLOG.md"), text);
    }
}

#[test]
fn concurrent_writers_lose_no_items_when_some_are_killed() {
    let world = World::bare();
    let start = |number: usize| {
        world
            .command(PLANPROOF)
            .args(["backlog", "add", &format!("Idea {number}.")])
            .stdout(Stdio::null())
            .spawn()
            .unwrap()
    };
    let mut finished = Vec::new();
    for (number, mut writer) in (0..24).map(start).collect::<Vec<_>>().into_iter().enumerate() {
        if number % 3 == 1 {
            writer.kill().unwrap();
        }
        finished.extend(writer.wait().unwrap().success().then_some(number));
    }
    let text = world.read(BACKLOG);
    assert!(finished.len() >= 16 && finished.iter().all(|number| text.contains(&format!("Idea {number}."))));
    assert_eq!(ids(&world).len(), text.matches("Idea").count());
}

#[test]
fn a_triagers_rating_is_used_only_if_its_citations_are_valid() {
    let world = World::with_loose_ends();
    world.configure("");
    let top = json!({"rating": 3, "reason": "Money is lost."});
    let view = |id: &str, quote: &str| {
        let ratings = json!({"unblock": top, "value": top, "scope": top, "risk": {"rating": 1, "reason": "Little."}});
        json!({"id": id, "score": 99, "ratings": ratings, "scope": "Round once.", "acceptance": "Totals agree.",
               "evidence": [{"path": "KNOWN_ISSUES.md", "line": 1, "quote": quote}]})
    };
    world.agent(
        "triager.",
        &[&say(&json!({"items": [view("BACKLOG-003", "Totals drift"), view("BACKLOG-004", "invented")]}))],
    );
    world.cli("triage").exits(0).says("BACKLOG-004 is ignored");
    assert_eq!(ids(&world), ["003", "001", "002", "004"]);
    world.cli("backlog next").says("17 = ").says("KNOWN_ISSUES.md:3");
    world.cli("triage").exits(0);
    assert_eq!(world.calls(), "triager.", "with nothing new, no agent is called");
}

#[test]
fn rule_based_ratings_are_kept_when_the_triager_fails() {
    for script in ["exit 1", "echo nonsense"] {
        let world = World::with_loose_ends();
        world.configure("");
        world.agent("triager.", &[script]).cli("triage").exits(0).says("the rule-based ratings are kept");
        assert_eq!(ids(&world).len(), 4);
    }
}
