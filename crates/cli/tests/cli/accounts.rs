//! What the real agents' calls cost, and what happens when their accounts refuse them.

use serde_json::{Value, json};

use crate::support::model::Turn;
use crate::support::real::{connected, installed, offline};
use crate::support::{SUB, World, one_slice};

fn add_config(world: &World, lines: &str) {
    world.write("planproof.toml", &format!("{lines}\n{}", world.read("planproof.toml")));
}

/// Each case is an HTTP status, the service's `error` object, and the code that the run must stop with.
fn refusals_use_no_fix_round(agent: &str, cases: Vec<(u16, Value, &str)>) {
    let (world, model) = connected(&one_slice(), agent, "scripted");
    for (status, error, code) in cases {
        model.script([Turn::Refuse(status, error)]);
        let outcome = world.run();
        assert_eq!(
            (outcome.json()["error"]["code"].as_str(), outcome.reasons(0).as_str()),
            (Some(code), ""),
            "{outcome}"
        );
    }
    add_config(&world, &format!("agents.{agent}.fallback = 'scripted'"));
    assert_eq!(world.run().exits(0).says("scripted takes over").reasons(0), "");
}

#[test]
fn claudes_refusals_use_no_fix_round() {
    let cases = vec![
        (404, json!({"type": "not_found_error", "message": "model: opsu"}), "agent-rejected"),
        (
            400,
            json!({"type": "invalid_request_error", "message": "This organization has been disabled."}),
            "agent-rejected",
        ),
    ];
    offline(|| refusals_use_no_fix_round("claude", cases));
}

#[test]
fn codexs_refusals_use_no_fix_round() {
    let cases = vec![
        (429, json!({"type": "usage_not_included"}), "quota"),
        (404, json!({"code": "model_not_found", "message": "The model does not exist"}), "agent-rejected"),
        (400, json!({"code": "account_deactivated", "message": "This account is closed"}), "agent-rejected"),
    ];
    offline(|| refusals_use_no_fix_round("codex", cases));
}

#[test]
fn geminis_refusals_use_no_fix_round() {
    let invalid_key = json!({"code": 400, "status": "INVALID_ARGUMENT", "message": "API key not valid. Please pass a valid API key."});
    let cases = vec![
        (404, json!({"code": 404, "status": "NOT_FOUND", "message": "models/x is not found"}), "agent-rejected"),
        (400, invalid_key, "not-logged-in"),
    ];
    offline(|| refusals_use_no_fix_round("gemini", cases));
}

#[test]
fn opencodes_refusals_use_no_fix_round() {
    let cases = vec![
        (401, json!({"type": "CreditsError", "message": "No payment method"}), "quota"),
        (400, json!({"code": "insufficient_quota", "message": "You exceeded your allowance"}), "quota"),
    ];
    offline(|| refusals_use_no_fix_round("opencode", cases));
}

#[test]
fn claudes_usage_includes_subagents_and_calls_that_time_out() {
    offline(|| {
        let (world, model) = connected(&one_slice(), "claude", "scripted");
        add_config(&world, "agents.claude.timeout = '20s'\naudit.max_fix_rounds = 0");
        let task = json!({"description": "Look", "prompt": "Look", "subagent_type": "general-purpose", "run_in_background": false});
        model.script([
            Turn::Tool("Agent", task),
            Turn::Say("Seen."),
            Turn::Shell("node -e 'setTimeout(() => 0, 1e5)'".to_owned()),
        ]);
        let cost = world.run().exits(1).says("did not end within 20s").json()["cost"].take();
        assert_eq!([&cost["input_tokens"], &cost["output_tokens"], &cost["unpriced_calls"]], [300, 60, 0]);
        assert!(cost["usd"].as_f64().unwrap() > 0.0);
    });
}

#[test]
fn a_stopped_acp_agent_is_asked_to_cancel_and_reports_its_usage() {
    offline(|| {
        let (world, model) = connected(&one_slice(), "acp", "scripted");
        model.script([Turn::Shell(world.nap())]);
        let mut run = world.start();
        crate::support::wait_for("the command", || world.sleepers() == 1);
        world.cli("stop").exits(0);
        run.wait().unwrap();
        assert!(world.sh("cat ../state/repos/*/logs/*/*-builder/stdout.log").contains(r#""stopReason":"cancelled""#));
        assert_eq!(world.sleepers(), 0);
    });
}

#[test]
fn a_dollar_budget_needs_codexs_price_and_then_holds() {
    offline(|| {
        let (world, model) = connected(&one_slice(), "codex", "codex");
        add_config(&world, "budget.run.usd = 1");
        world.run().exits(2).says("[budget.run] cannot hold").says("price = { input");
        world.cli("doctor --quick").exits(2).says("codex does not report its cost");
        assert_eq!(model.requests().len(), 0);
        add_config(&world, "agents.codex.price = {input = 5000, cached = 1000, output = 10000}");
        model.script([Turn::Shell(SUB.to_owned()), Turn::Say("Done.")]);
        world.run().exits(3).says("$1.08 of $1.00");
    });
}

#[test]
fn doctor_says_who_is_billed_and_a_bare_session_does_not_hide_a_subscription() {
    offline(|| {
        let mut world = installed(&one_slice(), "claude", "codex");
        let login = json!({"accessToken": "dummy", "refreshToken": "dummy", "expiresAt": 99_999_999_999_999_u64, "scopes": ["user:inference"]});
        world.write("../home/.claude/.credentials.json", &json!({"claudeAiOauth": login}).to_string());
        world.write("../home/.codex/auth.json", r#"{"OPENAI_API_KEY": "dummy"}"#);
        world.set_env("CLAUDE_CODE_SIMPLE", "1");
        world.cli("doctor --quick").exits(0).says("billed to a subscription").says("billed to the stored API key");
        world.set_env("ANTHROPIC_API_KEY", "dummy");
        world.cli("doctor --quick").exits(0).says("billed to the API key from ANTHROPIC_API_KEY");
    });
}
