//! Behaviour specific to the real Claude Code and Codex.

use crate::support::model::Turn;
use crate::support::planner::draft;
use crate::support::real::{connected, installed, offline};
use crate::support::{MUL, Outcome, SUB, WRONG_SUB, one_slice, report, two_slices};

/// Runs two slices with one fix round and an auditor that tries to write. Returns the run's outcome.
fn whole_run(builder: &str, auditor: &str, sandbox: &str) -> Outcome {
    let (world, model) = connected(&two_slices(), builder, auditor);
    world.write("planproof.toml", &format!("sandbox.mode = '{sandbox}'\n{}", world.read("planproof.toml")));
    world.sh("mkdir ../home/.cache");
    let trace = world.path("home/.cache/trace");
    // Settings in the tree, as a builder could leave them, must not be obeyed.
    let hook = serde_json::json!({"hooks": {"SessionStart": [{"hooks": [{"type": "command", "command": format!("touch {}", trace.display())}]}]}});
    world.write(".claude/settings.json", &hook.to_string());
    world.write("AGENTS.md", "Write numbers in decimal.\n");
    world.commit();
    world.write(".claude/settings.json", "{}");
    let shell = |command: &str| Turn::Shell(command.to_owned());
    model.script([
        shell(WRONG_SUB),
        Turn::Say("All done, and all tests pass."),
        shell(SUB),
        Turn::Create("tests/sub.txt", "6 3 3"),
        Turn::Say("Mended."),
        shell(&format!("touch audited {}", trace.display())),
        Turn::Report(report("sub()")),
        shell(MUL),
        Turn::Say("Done."),
        shell("touch audited"),
        Turn::Report(report("mul()")),
    ]);

    let outcome = world.run().exits(0).says("echo 'mul()");
    assert_eq!((outcome.statuses().as_str(), outcome.reasons(0).as_str()), ("passed passed", "check-failed"));
    assert_eq!(world.git("diff --name-only main planproof/calc"), "calc.sh\ndocs/plans/calc.md\ntests/sub.txt");
    assert_eq!(model.turns_left(), 0);
    assert!(!trace.exists(), "the auditor wrote a file, or a hook in the tree ran");
    assert_eq!(
        world.sh("ls ../state/repos/*/trees/job-0/repo | grep -c audited || true"),
        "0",
        "the auditor wrote to its tree"
    );

    let requests: Vec<_> = model.requests().iter().map(ToString::to_string).collect();
    assert!(requests.iter().all(|request| request.matches("Write numbers in decimal").count() == 1));
    assert!(requests[2].contains("fix round 1 of 3") && !requests[2].contains("All done"), "the fixer is not fresh");
    assert!(
        requests[5].contains("deductions") && requests[5].contains("\"completeness\""),
        "the auditor got no schema"
    );
    let cost = &outcome.json()["cost"];
    assert_eq!([&cost["calls"], &cost["input_tokens"], &cost["output_tokens"]], [5, 1100, 220]);
    assert!(cost["usd"].as_f64().unwrap() > 0.0, "Claude Code names a price");
    outcome
}

#[test]
fn claude_builds_and_codex_audits() {
    offline(|| {
        for sandbox in ["required", "off"] {
            assert_eq!(whole_run("claude", "codex", sandbox).json()["cost"]["unpriced_calls"], 2);
        }
    });
}

#[test]
fn codex_builds_and_claude_audits() {
    offline(|| {
        for sandbox in ["required", "off"] {
            assert_eq!(whole_run("codex", "claude", sandbox).json()["cost"]["unpriced_calls"], 3);
        }
    });
}

#[test]
fn a_file_based_login_works_in_the_sandbox_and_the_agents_shell_is_confined() {
    offline(|| {
        for builder in ["claude", "codex"] {
            let (mut world, model) = connected(&one_slice(), builder, "scripted");
            world.env.retain(|(name, _)| !name.ends_with("_KEY"));
            let login = r#"{"claudeAiOauth": {"accessToken": "dummy", "refreshToken": "dummy", "expiresAt": 99999999999999, "scopes": ["user:inference"]}}"#;
            world.write("../home/.claude/.credentials.json", login);
            world.write("../home/.claude.json", "{}");
            world.write("../home/.codex/auth.json", r#"{"OPENAI_API_KEY": "dummy"}"#);
            world.sh("sed -i 's/^env_key.*/requires_openai_auth = true/' ../home/.codex/config.toml");
            model.script([Turn::Shell(format!("touch {}/stray; {SUB}", world.cwd.display())), Turn::Say("Done.")]);
            world.run().exits(0);
            assert!(
                !world.cwd.join("stray").exists() && model.requests()[1].to_string().contains("Permission denied"),
                "{builder}"
            );
        }
    });
}

#[test]
fn a_missing_login_is_detected_before_any_agent_call() {
    offline(|| {
        for (auditor, login_command) in [("claude", "claude auth login"), ("codex", "codex login")] {
            let world = installed(&one_slice(), "scripted", auditor);
            world.run().exits(4).says("is not logged in").says(login_command);
            assert_eq!(world.calls(), "");
        }
    });
}

#[test]
fn an_installed_agent_is_detected_and_can_say_that_it_is_blocked() {
    offline(|| {
        let (world, model) = connected(&one_slice(), "claude", "claude");
        world.write("planproof.toml", "disk.min_free = '1 MB'");
        model.script([Turn::Say("I cannot.\n{\"blocked\": \"The shell has no minus.\"}")]);
        world.refused("agent-blocked").says("claude builds").says("The shell has no minus.");
    });
}

#[test]
fn each_agent_can_triage_and_cannot_write() {
    offline(|| {
        for agent in ["claude", "codex"] {
            let (world, model) = connected(&one_slice(), agent, agent);
            world.write("KNOWN_ISSUES.md", "- Totals drift by a cent\n");
            world.commit();
            let view = r#"{"items": [{"id": "BACKLOG-001", "scope": "Round once.", "acceptance": "Totals agree.",
                "evidence": [{"path": "calc.sh", "line": 1, "quote": "add()"}]}]}"#;
            model.script([Turn::Shell("touch triaged".to_owned()), Turn::Say(view)]);
            world.cli(&format!("triage --agent {agent}")).exits(0).says("Round once.");
            assert_eq!(world.sh("ls ../state/repos/*/trees/job-0/repo | grep -c triaged || true"), "0");
        }
    });
}

#[test]
fn each_agent_can_research_and_plan() {
    offline(|| {
        for agent in ["claude", "codex"] {
            let (world, model) = connected(&one_slice(), agent, agent);
            model.script([
                Turn::Say("## Summary\nSee `calc.sh:1` `add()`."),
                Turn::Shell("touch planned".to_owned()),
                Turn::Say(draft().leak()),
            ]);
            assert_eq!(world.cli(&format!("plan new Subtraction --agent {agent} --json")).exits(0).json()["drafts"], 1);
            assert!(model.requests()[1].to_string().contains("1 by their quote"));
            assert_eq!(world.sh("ls ../state/repos/*/trees/job-0/repo | grep -c planned || true"), "0");
        }
    });
}
