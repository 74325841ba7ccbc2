//! The inbox, costs and histories are the same for the terminal, the API and the pages.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use crate::limits::with_priced;
use crate::support::planner::draft;
use crate::support::real::offline;
use crate::support::server::{KEY, Server};
use crate::support::{Outcome, PLAN, SUB, World, one_slice, say, two_slices, wait_for};

/// Returns a slice that depends on no other, and is proven once `ID.txt` exists.
pub fn task(id: u32) -> String {
    format!(
        "\n### Slice {id}: Add part {id}\n**Depends on:** none\n\n**Acceptance:**\n- `sh -c 'test -s {id}.txt'` exits 0\n"
    )
}

fn edit_journal(world: &World, sql: &str) {
    let script = "import sqlite3, sys; sqlite3.connect('.git/planproof/journal.db').executescript(sys.argv[1])";
    Outcome::of(world.command("python3").args(["-c", script, sql])).exits(0);
}

/// Moves all events and calls so far by `shift`, such as "-2 months", counted from the middle of this month.
pub fn move_to_past(world: &World, shift: &str) {
    let then = format!("'now', 'start of month', '+14 days', '{shift}'");
    let seconds = format!("CAST(strftime('%s', {then}) AS INTEGER)");
    edit_journal(
        world,
        &format!(
            "UPDATE events SET entry = json_set(entry, '$.at', strftime('%Y-%m-%dT%H:%M:%SZ', {then}));
             UPDATE calls SET at = {seconds}; UPDATE runs SET updated = {seconds};"
        ),
    );
}

fn needs(world: &World) -> Vec<Value> {
    serde_json::from_value(world.cli("status --inbox --json").exits(0).json()["needs"].take()).unwrap()
}

fn kinds(world: &World) -> String {
    needs(world).iter().map(|need| need["kind"].as_str().unwrap()).collect::<Vec<_>>().join(" ")
}

/// Opens the page in Chromium, and returns its HTML. Call it inside [`offline`].
fn page(world: &World, server: &Server, path: &str) -> String {
    let mut node = crate::dashboard::browser_script(world, "render.mjs");
    Outcome::of(node.env("PIPELINE_API_KEY", KEY).args(["", &format!("{}{path}", server.url)])).exits(0).out
}

/// Derives the kind, run and slice of each entry from what `status --all` says.
fn expected_entries(world: &World) -> BTreeSet<String> {
    let mut expected = BTreeSet::new();
    for run in world.cli("status --all --json").json()["runs"].as_array().unwrap() {
        if !run["ending"].is_null() {
            continue;
        }
        let mut add = |kind: &str, slice: &Value| expected.insert(format!("{kind} {} {slice}", run["run"]));
        if run["status"] == "completed" {
            add("proven", &Value::Null);
        }
        for slice in run["slices"].as_array().unwrap() {
            if slice["status"] == "blocked" {
                add("blocked", &slice["id"]);
            } else if slice["held_by"] != json!([]) {
                add("question", &slice["id"]);
            }
        }
        if run["waiting"]["for"] == "resume" {
            add("paused", &Value::Null);
        }
    }
    expected
}

#[test]
fn the_inbox_and_status_agree_on_random_histories() {
    let mut seen = BTreeSet::new();
    for seed in 0..3 {
        let mut random = fastrand::Rng::with_seed(seed);
        let world = World::new("");
        world.configure("audit.max_fix_rounds = 0\nroles.auditor = 'none'\nchecks = []");
        for plan in 1..=2 {
            world.write(&format!("{plan}.md"), &format!("# Plan: {plan}\n{}{}", task(plan * 10), task(plan * 10 + 1)));
            (plan * 10..=plan * 10 + 1).for_each(|id| world.write(&format!("old-{id}.txt"), &format!("old {id}\n")));
        }
        world.commit();
        let server = world.serve();
        let mut history = Vec::new();
        for _ in 0..14 {
            let plan = random.u32(1..=2);
            for id in [plan * 10, plan * 10 + 1] {
                let scripts =
                    [format!("echo a >{id}.txt"), format!("echo a >{id}.txt; rm old-{id}.txt"), "true".into()];
                let script = &scripts[random.usize(..3)];
                world.agent(&format!("builder.{id}"), &[script]).agent(&format!("fixer.{id}"), &[script]);
            }
            let slice = plan * 10 + random.u32(..2);
            let command = match random.u32(..10) {
                0..3 => format!("run {plan}.md --yes"),
                3..5 => format!("run {plan}.md --yes --retry"),
                5 | 6 => format!("approve {plan}.md --slice {slice}"),
                7 => format!("reject {plan}.md --slice {slice} --reason No"),
                8 => format!("land {plan}.md --yes"),
                _ => format!("clean {plan}.md --abandon --yes"),
            };
            world.cli(&command);
            history.push(command);
            let listed = needs(&world);
            assert_eq!(server.get("/v1/inbox")["needs"], json!(listed), "seed {seed}: {history:?}");
            let kind = |need: &Value| need["kind"].as_str().unwrap().to_owned();
            seen.extend(listed.iter().map(kind));
            let entries = listed.iter().map(|need| format!("{} {} {}", kind(need), need["run"], need["slice"]));
            assert_eq!(entries.collect::<BTreeSet<_>>(), expected_entries(&world), "seed {seed}: {history:?}");
        }
    }
    assert_eq!(Vec::from_iter(seen), ["blocked", "paused", "proven", "question"]);
}

#[test]
fn a_blocked_run_stays_listed_behind_later_runs_and_long_lists_have_pages() {
    offline(|| {
        let world = World::new(&one_slice());
        world.agent("builder.1", &["true"]).run().exits(1);
        let run = needs(&world)[0]["run"].as_str().unwrap().to_owned();
        edit_journal(
        &world,
        &format!(
            "CREATE TEMP TABLE n AS WITH RECURSIVE n(i) AS (SELECT 1 UNION SELECT i + 1 FROM n WHERE i < 60) SELECT i FROM n;
             INSERT INTO runs (id, plan, branch, touched) SELECT 'copy-' || i, i || '.md', branch, touched + i FROM runs, n;
             INSERT INTO events SELECT 'copy-' || i, seq, replace(replace(entry, '{run}', 'copy-' || i), '{PLAN}', i || '.md')
             FROM events, n;"
        ),
    );
        (1..=60).for_each(|number| world.write(&format!("{number}.md"), &one_slice()));
        let server = world.serve();
        let inbox = server.get("/v1/inbox");
        assert_eq!((&inbox["total"], &inbox["needs"][0]["run"]), (&json!(61), &json!(run)));
        assert!(
            page(&world, &server, "/?limit=40").contains("offset=40")
                && page(&world, &server, "/?offset=40").contains("copy-60")
        );
    });
}

#[test]
fn each_call_costs_in_its_own_month_and_an_old_run_costs_nothing_when_it_ends() {
    offline(|| {
        let world = World::planning(&[&draft()]);
        world.write(PLAN, &two_slices());
        let build = format!("grep -q sub calc.sh && {} || {SUB}", crate::support::MUL);
        with_priced(&world, &build, "roles.builder = 'priced'\nroles.auditor = 'scripted'");
        world.write("planproof.toml", &world.read("planproof.toml").replace("agents.scripted.price.call = 0", ""));
        world.cli("run PLAN --yes --slice 1").exits(0);
        move_to_past(&world, "-2 months");
        world.run().exits(0);
        world.cli("plan new Subtraction --quick");
        let months = world.cli("report --weeks 0 --json").exits(0).json()["months"].take();
        let row = |month: &Value| json!([month["usd"], month["unpriced_calls"], month["slices"], month["plans_built"]]);
        let rows: Vec<_> = months.as_array().unwrap().iter().map(row).collect();
        assert_eq!(json!(rows), json!([[1.0, 1, 1, 0], [0.0, 0, 0, 0], [1.0, 2, 1, 1]]), "{}", world.calls());

        move_to_past(&world, "-2 months");
        world.cli("land PLAN --yes").exits(0);
        let home = page(&world, &world.serve(), "/");
        assert!(home.contains("<dd>$0.00</dd>") && home.contains("slices proven</dt><dd>0</dd>"), "{home}");
    });
}

#[test]
fn the_rollback_command_of_an_older_run_reverts_that_run() {
    offline(|| {
        let world = World::new(&task(1));
        world.agent("builder.1", &["echo a >1.txt"]).agent("builder.2", &["echo a >2.txt"]);
        let older = world.cli("run PLAN --yes --auditor none --json").exits(0).json()["run"].take();
        world.cli("land --yes").exits(0);
        world.write(PLAN, &(world.read(PLAN) + &task(2)));
        world.commit();
        world.cli("run PLAN --yes --auditor none").exits(0);
        world.cli("land --yes").exits(0);
        let command = format!("rollback {}", older.as_str().unwrap());
        assert!(page(&world, &world.serve(), &format!("/runs/{}", older.as_str().unwrap())).contains(&command));
        world.cli(&format!("{command} --yes")).exits(0);
        assert_eq!(world.git("ls-files 1.txt 2.txt"), "2.txt");
    });
}

#[test]
fn a_run_whose_own_criteria_are_not_proven_is_not_called_ready_to_land() {
    offline(|| {
        let world = World::new(&(one_slice() + "## Acceptance\n- `sh test.sh` exits 0\n"));
        world.run().exits(0);
        // Earlier versions could finish a run in which no slice had the plan's own criteria.
        edit_journal(&world, "UPDATE events SET entry = replace(entry, '\"closes\":true', '\"closes\":false');");
        world.cli("status").says("Not proven");
        assert_eq!(kinds(&world), "unproven");
        let home = page(&world, &world.serve(), "/");
        assert!(home.contains("own criteria are not proven") && !home.contains("ready to land"), "{home}");
    });
}

#[test]
fn a_run_is_not_offered_once_its_ticket_is_retired_or_it_has_been_merged_by_hand() {
    let world = World::planned();
    world.cli("run BACKLOG-001 --yes").exits(0);
    assert_eq!(kinds(&world), "proven");
    world.cli("backlog set 1 --status retired").exits(0);
    assert_eq!(kinds(&world), "");

    let world = World::new(&one_slice());
    world.run().exits(0);
    world.git("merge -q planproof/calc");
    assert_eq!(kinds(&world), "");
    world.git("reset -q --hard ORIG_HEAD");
    assert_eq!(kinds(&world), "proven");
}

#[test]
fn failed_research_is_listed_and_an_approval_then_lets_a_cycle_build_the_plan() {
    let world = World::planned();
    world.agent("researcher.", &["exit 1"]);
    assert_ne!(world.cli("plan research BACKLOG-001").code, Some(0));
    assert_eq!(kinds(&world), "failed");
    world.cli("approve BACKLOG-001").exits(0);
    assert_eq!(kinds(&world), "ready");
    world.cli("cycle --stage build").exits(0);
    assert_eq!(kinds(&world), "proven");
}

#[test]
fn a_planners_question_and_an_unread_report_are_listed_once_and_a_failure_can_be_dismissed() {
    let world = World::planning(&[]);
    world.configure("plan.review_research = true");
    world.agent("planner.", &[&say(&json!({"blocked": "Which sign?"}))]);
    world.cli("backlog add Subtraction").exits(0);
    world.cli("cycle --stage plan").exits(3);
    assert_eq!(kinds(&world), "research");
    let server = world.serve();
    assert_eq!(server.post("/v1/tickets/1/plan", &json!({})).0, 202);
    wait_for("the planner", || kinds(&world) == "failed");
    let need = &needs(&world)[0];
    assert!(need["why"].as_str().unwrap().contains("Which sign?"), "{need}");
    let dismiss = || server.post("/v1/inbox/dismiss", &json!({"subject": need["failure"]["subject"]})).0;
    assert_eq!(([dismiss(), dismiss()], kinds(&world).as_str()), ([200, 409], ""));
}

#[test]
fn every_revision_is_in_the_history_and_the_old_text_cannot_start_after_a_failed_one() {
    let world = World::planned();
    world.cli("plan revise BACKLOG-001 --feedback Shorter").exits(0);
    world.agent("planner.", &["exit 1"]);
    for feedback in ["Handle-overflow", "overflow"] {
        assert_ne!(world.cli(&format!("plan revise BACKLOG-001 --feedback {feedback}")).code, Some(0));
    }
    world.cli("backlog set 1 --title Minus").exits(0);
    let server = world.serve();
    let plan = server.get("/v1/plans/BACKLOG-001");
    assert_eq!(plan["feedback"], "Handle-overflow\noverflow");
    let revisions = plan["history"].as_array().unwrap().iter().filter(|row| row["action"] == "revision");
    assert_eq!(revisions.map(|row| row["error"].is_null()).collect::<Vec<_>>(), [true, false, false]);
    world
        .cli("backlog show 1")
        .says("its revision is done: Shorter")
        .says("its revision failed")
        .says("changed its title");
    assert_eq!(server.post("/v1/plans/BACKLOG-001/run", &json!({"revision": plan["revision"]})).0, 409);
    world.cli("run BACKLOG-001").exits(3);
}

#[test]
fn a_second_answer_and_an_answer_to_other_work_change_nothing() {
    let world = crate::questions::with_a_question();
    let run = world.run().exits(3).json();
    let (server, api) = (world.serve(), format!("/v1/runs/{}", run["run"].as_str().unwrap()));
    let seen = json!({"tree": needs(&world)[0]["question"]["tree"]});
    let post = |route: &str, body: &Value| server.post(&format!("{api}/{route}"), body).0;
    assert_eq!([post("slices/1/approve", &json!({"tree": "0"})), post("slices/1/confirm", &seen)], [409, 409]);
    assert_eq!(post("slices/1/retry", &json!({"hint": "No"})), 409);
    assert_eq!([post("slices/1/approve", &seen), post("slices/1/reject", &seen)], [202, 409]);
    wait_for("the run to finish", || kinds(&world) == "proven");
    assert_eq!(post("land", &json!({"tip": run["tip"]})), 409);
    wait_for("the lock", || post("abandon", &json!({"tip": server.get(&api)["tip"]})) == 200);
    assert_eq!(kinds(&world), "");
}

#[test]
fn the_command_of_a_blocked_follow_up_works() {
    let world = World::new(&one_slice());
    world.run().exits(0);
    world.cli("followup --text More").exits(1);
    world.adds_a_line("followup-1");
    world.cli(needs(&world)[0]["command"].as_str().unwrap().trim_start_matches("planproof ")).exits(0);
}

#[test]
fn a_missing_plan_is_named_and_another_projects_run_is_not_listed() {
    let mut world = crate::questions::with_a_question();
    world.run().exits(3);
    world.git(&format!("rm -q {PLAN}"));
    world.cli("status --inbox").says("is not in this checkout").says("--abandon");
    world.write("other/planproof.toml", "");
    world.cwd.push("other");
    assert_eq!(kinds(&world), "");
}

#[test]
fn a_cycles_failed_triage_is_listed_until_a_triage_works() {
    let world = World::with_loose_ends();
    world.write("docs/BACKLOG.md", "<<<<<<< a\n=======\n>>>>>>> b\n");
    assert_ne!(world.cli("cycle --stage triage").code, Some(0));
    world.sh("rm docs/BACKLOG.md");
    assert_eq!(kinds(&world), "failed");
    world.cli("triage").exits(0);
    assert_eq!(kinds(&world), "");
}

#[test]
fn abandoning_an_old_run_costs_nothing_today() {
    offline(|| {
        let world = World::new(&two_slices());
        with_priced(&world, SUB, "roles.builder = 'priced'\nroles.auditor = 'scripted'");
        world.cli("run PLAN --yes --slice 1").exits(0);
        move_to_past(&world, "-2 months");
        world.cli("clean PLAN --abandon --yes").exits(0);
        let home = page(&world, &world.serve(), "/");
        assert!(home.contains("<dd>$0.00</dd>") && home.contains("slices proven</dt><dd>0</dd>"), "{home}");
    });
}

#[test]
fn a_cycle_whose_planner_is_logged_out_is_listed_by_a_server_that_starts_later() {
    offline(|| {
        let world = crate::support::real::installed("", "scripted", "scripted");
        world.configure("roles.planner = 'claude'\nroles.researcher = 'none'");
        world.cli("backlog add Subtraction").exits(0);
        assert_ne!(world.cli("cycle --stage plan").code, Some(0));
        assert_eq!(kinds(&world), "failed");
        let home = page(&world, &world.serve(), "/");
        assert!(home.contains("not logged in"), "{home}");
    });
}
