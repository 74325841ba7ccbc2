//! The tickets of `serve`, and the command line as its client.

use std::io::Read;

use serde_json::{Value, json};

use crate::support::real::modules;
use crate::support::server::KEY;
use crate::support::{Outcome, World, one_slice};

const BEARER: (&str, &str) = ("authorization", "Bearer a-key-for-tests-only");

#[test]
fn a_ticket_is_a_backlog_item_with_a_history() {
    let world = World::new(&one_slice());
    let server = world.serve();
    let metadata = json!({"description": "Take away.", "priority": "high", "labels": ["a", "b"], "acceptanceCriteria": ["6 - 3 = 3"]});
    let (status, made) =
        server.post("/v1/tickets", &json!({"title": "Subtract", "notion_page_id": "n1", "metadata": metadata}));
    assert_eq!((status, &made["state"], &made["metadata"]), (201, &json!("INTAKE"), &metadata));
    server.post("/v1/tickets", &json!({"title": "Divide"}));
    let to =
        |state: &str| server.post("/v1/tickets/backlog-1/transition", &json!({"to_state": state, "reason": "Go."})).0;
    assert_eq!(["DONE", "LATER", "research", "RESEARCH"].map(to), [409, 422, 200, 409]);
    assert_eq!(world.ticket(1), "ready-to-plan RESEARCH");
    let last = &server.get("/v1/tickets/1/history")["history"][1];
    assert_eq!([&last["from"], &last["by"], &last["why"]], ["INTAKE", "robot", "Go."]);
    for (query, titles) in [
        ("state=research", "Subtract"),
        ("agent_id=robot&offset=1", "Divide"),
        ("limit=1", "Subtract"),
        ("notion_page_id=n1", "Subtract"),
        ("agent_id=other", ""),
    ] {
        let page = server.get(&format!("/public/tickets?{query}"));
        assert_eq!(
            page["tickets"].as_array().unwrap().iter().filter_map(|one| one["title"].as_str()).collect::<String>(),
            titles
        );
    }
    world.snapshot("ticket_from_the_api", &world.read("docs/BACKLOG.md"));
}

#[test]
fn arbitrary_text_round_trips_and_creates_no_extra_item() {
    let (world, mut random) = (World::new(&one_slice()), fastrand::Rng::with_seed(1));
    let server = world.serve();
    let parts = [
        "a",
        "7",
        " ",
        "\n",
        "\r",
        "\u{a0}",
        "\0",
        "`",
        "```",
        "*",
        "_",
        "\\",
        "\"",
        "[",
        "]",
        "<!--",
        "#",
        ", ",
        "; ",
        ":",
        "\n### BACKLOG-9: x",
        "\n- **Status:** done",
    ];
    for _ in 0..150 {
        let mut text = || (0..random.usize(0..6)).map(|_| parts[random.usize(..parts.len())]).collect::<String>();
        let metadata = json!({"description": text(), "priority": text(), "labels": [text(), text()], "acceptanceCriteria": [text()], "more": {"k": text()}});
        let sent =
            json!({"title": format!("T{}", text()), "source": text(), "notion_page_id": text(), "metadata": metadata});
        let made = server.post("/v1/tickets", &sent).1;
        let read = server.get(&format!("/public/tickets/{}", made["id"].as_str().unwrap()));
        assert!(["source", "notion_page_id", "metadata"].iter().all(|key| read[key] == sent[key]), "{sent}\n{read}");
        assert_eq!((&read["title"], &read["state"]), (&made["title"], &json!("INTAKE")));
    }
    assert_eq!(server.get("/v1/tickets")["total"], 150);
}

#[test]
fn a_retry_makes_no_second_ticket_even_after_a_crash() {
    let world = World::new(&one_slice());
    let add = |title: &str| {
        let server = world.serve();
        let once = || {
            server
                .send("POST", "/v1/tickets", &[BEARER, ("idempotency-key", "k")], &json!({"title": title}).to_string())
                .0
        };
        std::thread::scope(|scope| [(); 4].map(|()| scope.spawn(once)).map(|thread| thread.join().unwrap()))
    };
    assert_eq!([add("One"), add("One"), add("Two")], [[201; 4], [201; 4], [409; 4]]);
    assert_eq!(world.read("docs/BACKLOG.md").matches("### BACKLOG").count(), 1);
}

#[test]
fn a_hand_edit_is_picked_up_and_not_overwritten() {
    let world = World::new(&one_slice());
    let server = world.serve();
    server.post("/v1/tickets", &json!({"title": "One"}));
    assert_eq!(server.get("/public/tickets/1")["title"], "One");
    let edited = world.read("docs/BACKLOG.md").replace("One", "Uno");
    world.write("docs/BACKLOG.md", &edited);
    assert_eq!(server.get("/public/tickets/1")["title"], "Uno");

    let damaged = edited.replace("needs-scoping", "soon");
    world.write("docs/BACKLOG.md", &damaged);
    let (status, refusal) = server.post("/v1/tickets", &json!({"title": "Two"}));
    assert!(status == 503 && refusal["message"].as_str().unwrap().starts_with("docs/BACKLOG.md:"));
    assert_eq!(world.read("docs/BACKLOG.md"), damaged);
    world.write("docs/BACKLOG.md", &edited);
    server.post("/v1/tickets", &json!({"title": "Two"}));
    assert!(world.read("docs/BACKLOG.md").contains("Uno"));
}

#[test]
fn bad_requests_get_an_error_status_and_stalled_ones_time_out() {
    let world = World::new(&one_slice());
    let server = world.serve();
    let start = format!("POST /v1/tickets HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer {KEY}\r\n");
    let stalled = [server.open(&start), server.open(&format!("{start}Content-Length: 9\r\n\r\n{{"))];
    let (huge, deep) = (" ".repeat(2 << 20), "{\"a\":".repeat(9999));
    for (body, status) in [
        ("{", 400),
        ("[\"x\"]", 400),
        (&deep, 400),
        ("{}", 422),
        (r#"{"title": " "}"#, 422),
        (r#"{"title": 1}"#, 422),
        (&huge, 413),
        (r#"{"title": "a", "description": "b"}"#, 422),
        (r#"{"title": "a", "acceptance": "b", "metadata": {"acceptanceCriteria": "c"}}"#, 409),
    ] {
        let (got, refusal) = server.send("POST", "/v1/tickets", &[BEARER], body);
        assert_eq!((got, &serde_json::from_str::<Value>(&refusal).unwrap()["status"]), (status, &json!(status)));
    }
    for (path, status) in [
        ("/public/tickets?limit=x", 422),
        ("/public/tickets?state=x", 422),
        ("/public/tickets/%ff", 404),
        ("/v1/x", 404),
        ("/v1/tickets?status=planned", 422),
    ] {
        assert_eq!(server.send("GET", path, &[BEARER], "").0, status);
    }
    let [_, late] = stalled.map(|mut stream| {
        let mut answer = String::new();
        stream.read_to_string(&mut answer).unwrap();
        answer
    });
    assert!(late.starts_with("HTTP/1.1 408"), "{late}");
    assert!(!world.cwd.join("docs/BACKLOG.md").exists());
}

#[test]
fn the_command_line_uses_the_server_in_pipeline_api_url() {
    let (there, mut here) = (World::new(&one_slice()), World::bare());
    let server = there.serve();
    here.cwd = here.path("home");
    here.set_env("PIPELINE_API_URL", &server.url);
    here.set_env("AGENT_ID", "night");
    here.cli("backlog next").exits(2).says("set PIPELINE_API_KEY");
    here.cli("backlog add One").exits(2).says("set PIPELINE_API_KEY");
    here.set_env("PIPELINE_API_KEY", "wrong");
    here.cli("backlog add One").exits(2).says("set PIPELINE_API_KEY");
    here.set_env("PIPELINE_API_KEY", KEY);
    here.cli("backlog add One --scope Small").exits(0);
    here.cli("backlog add Two --status ready --pin").exits(0);
    here.cli("backlog set 1 --state DONE").exits(2).says("cannot go to DONE");
    here.cli("backlog set 1 --state BLOCKED --reason Keys").exits(0);
    for command in ["show 1", "next", "list --status blocked"] {
        assert_eq!(here.cli(&format!("backlog {command}")).exits(0).out, there.cli(&format!("backlog {command}")).out);
    }
    here.cli("backlog show 1").says("night");
    here.cli("backlog show 9").exits(2).says("no item 9");
    drop(server);
    here.cli("backlog list").exits(4).says("no ticket server answers");
}

#[test]
fn schemathesis_finds_no_fault() {
    let world = World::planned();
    world.run().exits(0);
    let server = world.serve();
    let run = server.get("/v1/runs")["runs"][0]["run"].take();
    // The real id, which it could not guess.
    let known = format!("[[operations]]\ninclude-path-regex = '^/v1/runs/'\nparameters = {{ 'path.run' = {run} }}\n");
    world.write("../home/schemathesis.toml", &known);
    let mut command = world.command(modules().with_file_name("python/bin/schemathesis").to_str().unwrap());
    command.current_dir(world.path("home")).args([
        "run",
        &format!("{}/openapi.json", server.url),
        "-H",
        &format!("Authorization: Bearer {KEY}"),
    ]);
    // The stream of events has no end to wait for.
    Outcome::of(
        command.args("--checks all --seed 1 --max-examples 10 --no-color --exclude-path-regex /events$".split(' ')),
    )
    .exits(0);
}
