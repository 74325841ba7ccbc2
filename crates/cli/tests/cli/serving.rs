//! Access control in `serve`, and its routes for plans and runs.

use std::io::{BufRead, BufReader};

use rustix::process::{Pid, Signal, kill_process};
use serde_json::json;

use crate::support::planner::{ITEM_PLAN, draft};
use crate::support::real::offline;
use crate::support::server::{KEY, Server};
use crate::support::{PLAN, SUB, World, one_slice, say, wait_for};

const CALC: &str = "/v1/plans/docs%2Fplans%2Fcalc.md";

fn answer(server: &Server, plan: &str, verb: &str, text: &str) -> u16 {
    let mut body = json!({"revision": server.get(plan)["revision"]});
    if !text.is_empty() {
        body["text"] = text.into();
    }
    server.post(&format!("{plan}/{verb}"), &body).0
}

fn wait_until_idle(server: &Server, plan: &str) {
    wait_for("the work to end", || server.get(plan)["work"]["doing"].is_null());
}

#[test]
fn without_a_key_only_the_browser_that_opened_the_link_may_write() {
    let world = World::new(&one_slice());
    let server = world.serve_with("serve --listen 127.0.0.1:0", "");
    let add = |headers: &[(&str, &str)]| server.send("POST", "/v1/tickets", headers, r#"{"title": "One"}"#).0;
    assert_eq!([add(&[]), add(&[("authorization", "Bearer ")])], [401, 401]);
    assert_eq!(server.send("POST", "/sign-in", &[], r#"{"key": ""}"#).0, 401);
    let open =
        || server.raw(&format!("GET {} HTTP/1.1\r\nHost: localhost", server.link.trim_start_matches(&server.url)));
    let (first, second) = (open(), open());
    assert!(first.contains("HttpOnly; SameSite=Strict") && !second.contains("set-cookie"));
    assert!(first.contains("content-security-policy: default-src 'none'; script-src 'self';"));
    let cookie = ("cookie", first.split("set-cookie: ").nth(1).unwrap().split(';').next().unwrap());
    let from = |origin: &str| add(&[cookie, ("origin", origin)]);
    assert_eq!([add(&[cookie]), from("http://127.0.0.1:1"), from("null"), from(&server.url)], [401, 403, 403, 201]);
    for host in ["elsewhere.invalid", "localhost.elsewhere.invalid", "192.0.2.1", ""] {
        assert!(server.raw(&format!("GET /public/tickets HTTP/1.1\r\nHost: {host}")).starts_with("HTTP/1.1 403"));
    }
}

#[test]
fn off_loopback_only_summaries_are_public() {
    offline(|| {
        let world = World::planned();
        let run = world.run().json()["run"].as_str().unwrap().to_owned();
        world.cli("serve --listen 0.0.0.0:0").exits(2).says("set PIPELINE_API_KEY");
        for args in ["serve --listen 0.0.0.0:0", "serve --listen 127.0.0.1:0 --host proxy.invalid"] {
            let server = world.serve_with(args, KEY);
            assert_eq!(server.link, "");
            server.post(
                "/v1/tickets",
                &json!({"title": "Two", "source": "Private", "metadata": {"description": "Private"}}),
            );
            let (status, open) = server.send("GET", "/public/tickets", &[], "");
            assert!(status == 200 && open.contains("Two") && !open.contains("Private"));
            let closed = "/ /backlog /report /tickets/1 /plans/BACKLOG-001 /runs/R /runs/R/slices/1 /v1/tickets /v1/plans/BACKLOG-001 /v1/runs /v1/runs/R/events /v1/runs/R/slices/1";
            for path in closed.split(' ').map(|path| path.replace("/R", &format!("/{run}"))) {
                assert_eq!(server.send("GET", &path, &[], "").0, 401, "{path}");
            }
        }
    });
}

#[test]
fn an_approval_needs_the_current_revision_and_other_files_are_not_served_as_plans() {
    let world = World::planned();
    let (server, plan) = (world.serve(), "/v1/plans/BACKLOG-001");
    let seen = json!({"revision": server.get(plan)["revision"]});
    world.write(ITEM_PLAN, &world.read(ITEM_PLAN).replace("Let callers", "Let nobody"));
    for verb in ["approve", "reject", "run"] {
        assert_eq!(server.post(&format!("{plan}/{verb}"), &seen).0, 409);
    }
    assert_eq!((answer(&server, plan, "reject", "No."), answer(&server, plan, "run", "")), (200, 409));
    assert_eq!((answer(&server, plan, "approve", ""), world.ticket(1).as_str()), (200, "planned TASKING"));
    world.cli("backlog show 1").says("robot");
    world.write("../outside.md", &one_slice());
    for name in ["README.md", "..%2Foutside.md", "docs%2Fplans%2F..%2F..%2F..%2Foutside.md"] {
        assert_eq!(
            server.send("GET", &format!("/v1/plans/{name}"), &[("authorization", &format!("Bearer {KEY}"))], "").0,
            404
        );
    }
}

#[test]
fn feedback_and_research_create_a_revision_and_a_failure_is_reported() {
    let world = World::planned();
    let (server, plan) = (world.serve(), "/v1/plans/BACKLOG-001");
    assert_eq!(answer(&server, plan, "feedback", " "), 409);
    for (verb, revision) in [("feedback", "2-"), ("research", "3-")] {
        assert_eq!(answer(&server, plan, verb, "Overflow"), 202);
        wait_until_idle(&server, plan);
        assert!(server.get(plan)["revision"].as_str().unwrap().starts_with(revision));
    }
    assert_eq!(world.calls(), "researcher. planner. planner. researcher. planner.");
    world.agent("planner.", &[&say(&draft().replace("calc.sh", "gone.sh"))]);
    answer(&server, plan, "feedback", "More");
    wait_until_idle(&server, plan);
    assert!(server.get(plan)["work"]["error"].as_str().unwrap().contains("feedback is kept"));
}

#[test]
fn a_run_of_another_process_can_be_followed_stopped_and_resumed() {
    let world = World::new(&one_slice());
    world.agent("builder.1", &[&world.nap(), &format!("test -z \"$PIPELINE_API_KEY\" && {SUB}")]);
    let (server, mut client) = (world.serve(), world.start());
    wait_for("the builder", || world.sleepers() == 1);
    let run = format!("/v1/runs/{}", server.get(CALC)["run"].as_str().unwrap());
    let follow = |from: u32| {
        server.open(&format!("GET {run}/events HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer {KEY}\r\nLast-Event-ID: {from}\r\n\r\n"))
    };
    let (_never_read, mut lines) = (follow(0), BufReader::new(follow(2)).lines().map(Result::unwrap));
    assert_eq!(lines.find(|line| line.starts_with("id:")).unwrap(), "id: 3");
    assert!(lines.any(|line| line.contains(r#""driven":true"#)));
    assert_eq!((server.post(&format!("{run}/resume"), &json!({})).0, answer(&server, CALC, "reject", "")), (409, 409));
    assert_eq!(server.post(&format!("{run}/stop"), &json!({})).1["waiting"]["for"], "resume");
    assert_eq!((client.wait().unwrap().code(), world.sleepers()), (Some(130), 0));
    assert_eq!(server.post(&format!("{run}/resume"), &json!({})).0, 202);
    assert!(lines.any(|line| line.contains(r#""kind":"committed""#)));
    let proof = server.get(&format!("{run}/slices/1"));
    assert_eq!((&proof["attempt"], &proof["criteria"][1]["citations"][0]["line"]), (&json!(1), &json!(2)));
}

#[test]
fn ending_the_server_interrupts_its_runs() {
    let world = World::new(&one_slice());
    world.agent("builder.1", &[&world.nap(), SUB]);
    let mut server = world.serve();
    assert_eq!(answer(&server, CALC, "run", ""), 202);
    wait_for("the builder", || world.sleepers() == 1);
    kill_process(Pid::from_child(&server.process), Signal::TERM).unwrap();
    assert_eq!((server.process.wait().unwrap().code(), world.sleepers()), (Some(0), 0));
    world.run().exits(0);
}

#[test]
fn a_stale_plan_approval_does_not_approve_a_change_that_was_held_later() {
    let world = World::new(&one_slice().replace("**Files:**\n- Modify: `calc.sh`\n", ""));
    world.agent("builder.1", &[&format!("{SUB}; rm README.md")]);
    let server = world.serve();
    let seen = json!({"revision": server.get(CALC)["revision"]});
    world.cli(&format!("run {PLAN}")).exits(3);
    assert_eq!(server.post(&format!("{CALC}/approve"), &seen).0, 409);
    let path = format!("/runs/{}/slices/1", server.get(CALC)["run"].as_str().unwrap());
    let page = server.send("GET", &path, &[("authorization", &format!("Bearer {KEY}"))], "").1;
    let forms: Vec<_> = page.split("<form").skip(1).collect();
    assert!(forms[0].contains("Approve this change") && !forms[0].contains(r#"name="text""#), "Enter must not approve");
    assert!(forms[1].contains("Send it back") && page.contains("data-path=\"README.md\""), "{page}");
    let to = |slice: &str| {
        server.post(&format!("{CALC}/approve"), &json!({"revision": server.get(CALC)["revision"], "slice": slice})).0
    };
    assert_eq!([to("2"), to("1")], [409, 200]);
    world.run().exits(0);
}

#[test]
fn pages_show_the_plans_current_state_and_replace_bidi_overrides() {
    let world =
        World::new(&one_slice().replace("Teach", "\u{202e}Teach").replace("Modify: `calc.sh`", "Modify: `gone.sh`"));
    world.configure("approval.files_created = 1");
    let (server, run) = (world.serve(), world.cli("run PLAN --json").exits(3).json()["run"].take());
    let page = |path: &str| server.send("GET", path, &[("authorization", &format!("Bearer {KEY}"))], "").1;
    let (plan, run) = (CALC.trim_start_matches("/v1"), format!("/runs/{}", run.as_str().unwrap()));
    assert!(page(plan).contains("\u{fffd}Teach") && page(plan).contains("does not exist"));
    assert!(page("/").contains("the plan needs a person") && page(&run).contains("Review the plan"));
    answer(&server, CALC, "approve", "");
    assert!(page("/").contains("ready to continue") && page(&run).contains(">Resume<"));
    answer(&server, CALC, "reject", "");
    assert!(page("/").contains("Nothing is waiting") && page(&run).contains("was rejected"));
    world.write(PLAN, &one_slice().replace("**Files", "**Depends on:** 9\n**Files"));
    assert!(page(plan).contains("cannot be run") && page(plan).contains("Teach calc more"));
    world.configure("paths.backlog = 'TODO.md'");
    assert_eq!(server.post("/v1/tickets", &json!({"title": "One"})).0, 503);
}

#[test]
fn a_retired_tickets_plan_cannot_be_approved_until_the_ticket_is_reopened() {
    let world = World::planned();
    let server = world.serve();
    let page = || server.send("GET", "/plans/BACKLOG-001", &[("authorization", &format!("Bearer {KEY}"))], "").1;
    world.cli("backlog set 1 --status retired").exits(0);
    assert!(page().contains("Its ticket is retired") && !page().contains(">Approve<"));
    assert_eq!(server.post("/v1/tickets/BACKLOG-001/transition", &json!({"to_state": "INTAKE"})).0, 200);
    assert!(page().contains(">Approve<"));
    assert_eq!(answer(&server, "/v1/plans/BACKLOG-001", "approve", ""), 200);
}

#[test]
fn a_bad_url_returns_html_to_a_browser_and_json_to_other_clients() {
    let world = World::new(&one_slice());
    let server = world.serve();
    for (path, status) in [("/runs?offset=x", 422), ("/backlog?limit=x", 422), ("/tickets/%ff", 404), ("/nothing", 404)]
    {
        for (kind, start) in [("text/html,*/*", "<!doctype html>"), ("*/*", "{\"status\":")] {
            let (code, body) =
                server.send("GET", path, &[("accept", kind), ("authorization", &format!("Bearer {KEY}"))], "");
            assert_eq!((code, &body[..start.len()]), (status, start), "{path}");
        }
    }
}

#[test]
fn on_loopback_only_summaries_health_and_openapi_need_no_key() {
    let world = World::planned();
    for server in [world.serve(), world.serve_with("serve --listen 127.0.0.1:0", "")] {
        for path in ["/public/tickets", "/health", "/openapi.json"] {
            let (status, body) = server.send("GET", path, &[], "");
            assert!(status == 200 && !body.contains("\"source\":null"), "{path}: {body}");
        }
        for path in ["/", "/plans/BACKLOG-001", "/v1/tickets", "/v1/plans/BACKLOG-001", "/v1/runs", "/healthy"] {
            assert_eq!(server.send("GET", path, &[], "").0, 401, "{path}");
        }
    }
}

#[test]
fn a_body_may_have_a_byte_order_mark_but_no_unused_field() {
    let world = World::planned();
    let (server, key) = (world.serve(), format!("Bearer {KEY}"));
    assert_eq!(server.send("POST", "/v1/tickets", &[("authorization", &key)], "\u{feff}{\"title\": \"a\"}").0, 201);
    assert_eq!(server.send("PATCH", "/v1/tickets/1", &[("authorization", &key)], r#"{"reason": "a"}"#).0, 409);
    for (route, field) in
        [("plans/BACKLOG-001/run", "text"), ("plans/BACKLOG-001/feedback", "slice"), ("runs/a/stop", "hint")]
    {
        assert_eq!(server.post(&format!("/v1/{route}"), &json!({"revision": "1", field: "a"})).0, 422, "{route}");
    }
}
