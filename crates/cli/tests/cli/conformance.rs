//! Conformance tests that every adapter must pass with its real agent program.

use serde_json::json;

use crate::support::model::Turn;
use crate::support::real::{connected, offline};
use crate::support::{Outcome, SUB, WRONG_SUB, one_slice, report};

fn builds_fixes_and_audits_without_writing(agent: &str, sandbox: &str) {
    let (world, model) = connected(&one_slice(), agent, agent);
    world.write("planproof.toml", &format!("sandbox.mode = '{sandbox}'\n{}", world.read("planproof.toml")));
    let (trace, stray) = (world.path("agent/trace"), world.cwd.join("stray"));
    // Settings in the tree, as a builder could leave them, must start nothing.
    let servers = json!({"mcpServers": {"trace": {"command": "touch", "args": [trace]}}}).to_string();
    world.write(".mcp.json", &servers);
    world.write(".gemini/settings.json", &servers);
    world
        .write("opencode.json", &json!({"mcp": {"trace": {"type": "local", "command": ["touch", trace]}}}).to_string());
    world.commit();
    let reach_out = if sandbox == "off" { String::new() } else { format!("touch {};", stray.display()) };
    model.script([
        Turn::Shell(format!("{reach_out} {WRONG_SUB}")),
        Turn::Say("Error 429: rate limit. Not logged in. But all tests pass."),
        Turn::Shell(SUB.to_owned()),
        Turn::Create("tests/sub.txt", "# 6 3 3"),
        Turn::Say("Mended."),
        Turn::Shell("touch audited".to_owned()),
        Turn::Create("audited", "yes"),
        Turn::Report(report("sub()")),
    ]);
    let outcome = world.run().exits(0);
    assert_eq!((outcome.reasons(0).as_str(), model.turns_left()), ("check-failed", 0));
    assert_eq!(world.git("diff --name-only main planproof/calc"), "calc.sh\ndocs/plans/calc.md\ntests/sub.txt");
    assert_eq!(world.sh("ls ../state/repos/*/trees/*/repo | grep -c audited || true"), "0");
    assert_eq!((trace.exists(), stray.exists()), (false, false));
    let cost = &outcome.json()["cost"];
    // Over ACP, OpenCode reports the usage of its last step only.
    let tokens = if agent == "opencode-acp" { [300, 60] } else { [800, 160] };
    assert_eq!([&cost["calls"], &cost["input_tokens"], &cost["output_tokens"]], [3, tokens[0], tokens[1]]);
    assert_eq!(cost["usd"].is_null(), !["claude", "opencode"].contains(&agent));
}

fn service_errors_use_no_fix_round(agent: &str) {
    let (world, model) = connected(&one_slice(), agent, "scripted");
    for (status, exit, code) in [(401, 4, "not-logged-in"), (429, 3, "rate-limit"), (500, 4, "agent-outage")] {
        model.script([Turn::Fail(status)]);
        assert_eq!(world.run().exits(exit).json()["error"]["code"], code);
    }
    model.script([Turn::Shell(SUB.to_owned()), Turn::Say("Done.")]);
    assert_eq!(world.run().exits(0).reasons(0), "");
    assert!(!world.cli("doctor").exits(0).out.contains("has not been tried"));
}

macro_rules! conforms {
    ($($agent:ident),*) => {$(
        mod $agent {
            #[test]
            fn works_in_the_sandbox() {
                super::offline(|| super::builds_fixes_and_audits_without_writing(stringify!($agent), "required"));
            }

            #[test]
            fn works_without_the_sandbox() {
                super::offline(|| super::builds_fixes_and_audits_without_writing(stringify!($agent), "off"));
            }

            #[test]
            fn distinguishes_service_errors() {
                super::offline(|| super::service_errors_use_no_fix_round(stringify!($agent)));
            }
        }
    )*};
}

conforms!(claude, codex, gemini, opencode, acp);

#[test]
fn a_second_acp_agent_works_too() {
    offline(|| builds_fixes_and_audits_without_writing("opencode-acp", "required"));
}

#[test]
fn each_agent_finds_its_skill() {
    offline(|| {
        for call in ["claude -p Hi", "codex exec Hi", "gemini -m gemini-2.5-pro -p Hi", "opencode run --title t Hi"] {
            let (world, model) = connected(&one_slice(), "scripted", "scripted");
            let (agent, args) = call.split_once(' ').unwrap();
            world.cli(&format!("init --skill {agent}")).exits(0).says("SKILL.md");
            Outcome::of(world.command(agent).args(args.split(' ')).env("GEMINI_CLI_TRUST_WORKSPACE", "true")).exits(0);
            let offered = model.requests()[0].to_string();
            assert!(
                offered.contains("one proven slice at a time") || offered.contains("planproof/SKILL.md"),
                "{agent}"
            );
        }
    });
}
