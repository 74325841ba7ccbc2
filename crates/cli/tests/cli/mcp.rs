//! `mcp`, with the official client and with the real Claude Code.

use serde_json::{Value, json};

use crate::support::model::Turn;
use crate::support::real::{connected, modules, offline};
use crate::support::{Outcome, PLAN, PLANPROOF, SUB, World, one_slice, report};

/// Runs an MCP session. Each step is a tool name, its input, and an optional script to run in the returned tree.
fn session(world: &World, steps: &Value) -> Value {
    let client = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/cli/support/mcp_client.mjs");
    Outcome::of(world.command("node").arg(client).arg(modules()).args([PLANPROOF, &steps.to_string()])).exits(0).json()
}

#[test]
fn the_official_client_runs_a_plan_and_receives_check_progress() {
    let (world, plan) = (World::new(&one_slice()), json!({"plan": PLAN}));
    world.write("AGENTS.md", "Sums are in `src/gone.sh`.\n");
    world.write("src/here.sh", "");
    world.cli("backlog add One").exits(0);
    let audit = json!({"plan": PLAN, "reply": report("sub()").to_string()});
    let steps = json!([
        ["scan", {}],
        ["backlog", {}],
        ["plan_check", plan],
        ["next", plan, SUB],
        ["submit", plan],
        ["next", plan],
        ["submit", audit],
        ["status", {}]
    ]);
    let seen = session(&world, &steps);
    let tools: Vec<_> = seen["tools"].as_array().unwrap().iter().map(|tool| tool["name"].as_str().unwrap()).collect();
    assert_eq!(tools, ["scan", "backlog", "plan_check", "next", "submit", "status"]);
    assert_eq!(seen["tools"][4]["inputSchema"]["required"], json!(["plan"]));
    let results = &seen["results"];
    assert!(results.as_array().unwrap().iter().all(|result| result["failed"] == false), "{results}");
    assert_eq!(
        [&results[0]["findings"][0]["subject"], &results[1]["items"][0]["title"], &results[7]["status"]],
        ["src/gone.sh", "One", "completed"]
    );
    assert!(seen["progress"].to_string().contains("sh test.sh"), "{}", seen["progress"]);
}

#[test]
fn checks_go_on_after_a_call_is_cancelled_or_has_returned_early() {
    let world = World::new(&one_slice());
    let [go, log] = ["agent/go", "agent/checks"].map(|name| world.path(name).display().to_string());
    let check = format!("! grep -q sub calc.sh || {{ echo ran >>{log}; while ! test -e {go}; do sleep 0.1; done; }}");
    world.configure(&format!("checks = ['{check}']\nroles.auditor = 'scripted'\nmutation.budget = 'off'"));
    let plan = json!({"plan": PLAN});
    let release = format!("while ! test -e {log}; do sleep 0.1; done; touch {go}");
    let steps = json!([["next", plan, SUB], ["submit", plan, null, 1000], ["next", {"plan": PLAN, "wait": 1}, release], ["next", plan]]);
    let results = session(&world, &steps)["results"].take();
    assert!(results[1]["thrown"].as_str().unwrap().contains("timed out"), "{results}");
    assert_eq!((&results[2]["working"], &results[3]["status"]), (&json!(true), &json!("completed")), "{results}");
    assert_eq!(world.read("../agent/checks"), "ran\n");
}

#[test]
fn no_tool_can_approve_a_plan() {
    let world = World::new(&one_slice());
    world.configure("approval.files_modified = 1");
    let steps = json!([["next", {"plan": PLAN, "yes": true}], ["approve", {"plan": PLAN}], ["next", {"plan": PLAN}]]);
    let results = session(&world, &steps)["results"].take();
    assert_eq!(
        [&results[0]["error"]["code"], &results[1]["error"]["code"], &results[2]["waiting"]["for"]],
        ["usage", "usage", "approval"]
    );
}

#[test]
fn claude_code_runs_a_plan_from_its_own_session() {
    offline(|| {
        let (world, model) = connected(&one_slice(), "scripted", "scripted");
        let build = |request: &Value| {
            let text = request.to_string();
            let tree = text.rsplit("\\\"tree\\\":\\\"").next().unwrap().split('\\').next().unwrap();
            Turn::Shell(format!("cd {tree} && {SUB}"))
        };
        model.script([
            Turn::Tool("mcp__planproof__next", json!({"plan": PLAN})),
            Turn::By(build),
            Turn::Tool("mcp__planproof__submit", json!({"plan": PLAN})),
            Turn::Say("Proven."),
        ]);
        let servers = json!({"mcpServers": {"planproof": {"command": PLANPROOF, "args": ["mcp"]}}}).to_string();
        let flags = ["-p", "Run the plan", "--mcp-config", &servers, "--allowedTools", "Bash,mcp__planproof"];
        Outcome::of(world.command("claude").args(flags).arg("--add-dir").arg(world.path("state"))).exits(0);
        assert_eq!(world.cli("status --json").exits(0).json()["status"], "completed");
    });
}
