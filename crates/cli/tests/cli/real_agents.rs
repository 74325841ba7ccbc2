//! The real Claude Code and Codex, pinned by scripts/install-tools, with an empty home, a dummy key and only loopback.

use std::path::Path;

use crate::support::model::{Model, Turn};
use crate::support::planner::draft;
use crate::support::{MUL, Outcome, SUB, WRONG_SUB, World, one_slice, report, two_slices};

/// Runs the calling test again in a network namespace of its own, and `test` there.
fn offline(test: impl FnOnce()) {
    if std::env::var_os("PLANPROOF_TEST_OFFLINE").is_some() {
        return test();
    }
    #[expect(clippy::disallowed_methods, reason = "the test starts itself")]
    let mut command = std::process::Command::new("unshare");
    command.args([
        "--map-root-user",
        "--net",
        "sh",
        "-c",
        "ip link set lo up && exec \"$0\" --exact \"$1\" --nocapture",
    ]);
    command.arg(std::env::current_exe().unwrap()).arg(std::thread::current().name().unwrap());
    Outcome::of(command.env("PLANPROOF_TEST_OFFLINE", "1")).exits(0).says("1 passed");
}

/// A world with both programs on its PATH, and no login.
fn installed(plan: &str, builder: &str, auditor: &str) -> World {
    let world = World::new(plan);
    let pinned = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../target/tools/node_modules/.bin");
    for name in ["claude", "codex"] {
        assert!(pinned.join(name).exists(), "the pinned {name} is missing: run scripts/test");
        std::os::unix::fs::symlink(pinned.join(name), world.path("bin").join(name)).unwrap();
    }
    world.configure(&format!("roles.builder = \"{builder}\"\nroles.auditor = \"{auditor}\""));
    world
}

fn connected(plan: &str, builder: &str, auditor: &str) -> (World, Model) {
    let (mut world, model) = (installed(plan, builder, auditor), Model::start());
    world.set_env("ANTHROPIC_BASE_URL", &model.url);
    for name in ["ANTHROPIC_API_KEY", "SCRIPTED_KEY"] {
        world.set_env(name, "dummy");
    }
    for name in ["DISABLE_AUTOUPDATER", "DISABLE_TELEMETRY", "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC"] {
        world.set_env(name, "1");
    }
    world.set_env("CLAUDE_CODE_MAX_RETRIES", "0");
    let provider =
        format!("name = 'scripted'\nbase_url = '{}/v1'\nenv_key = 'SCRIPTED_KEY'\nwire_api = 'responses'", model.url);
    let config = format!(
        "model_provider = 'scripted'\ncheck_for_update_on_startup = false\nanalytics.enabled = false\nfeedback.enabled = false\n\
         features.plugins = false\n[model_providers.scripted]\n{provider}\nrequest_max_retries = 0\nstream_max_retries = 0\n"
    );
    world.write("../home/.codex/config.toml", &config);
    (world, model)
}

/// Two slices, one fix round, and an auditor that tries to write. Gives the run's result.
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
fn a_login_kept_in_a_file_works_in_the_sandbox_which_holds_the_agents_shell() {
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
fn a_missing_login_is_found_before_anyone_is_paid() {
    offline(|| {
        for (auditor, cure) in [("claude", "claude auth login"), ("codex", "codex login")] {
            let world = installed(&one_slice(), "scripted", auditor);
            world.run().exits(4).says("is not logged in").says(cure);
            assert_eq!(world.calls(), "");
        }
    });
}

#[test]
fn faults_of_the_service_spend_no_round() {
    offline(|| {
        for builder in ["claude", "codex"] {
            let (world, model) = connected(&one_slice(), builder, "scripted");
            for (status, exit, code) in [(401, 4, "not-logged-in"), (429, 3, "rate-limit"), (500, 4, "agent-outage")] {
                model.script([Turn::Fail(status)]);
                assert_eq!(world.run().exits(exit).json()["error"]["code"], code, "{builder}");
            }
            model.script([Turn::Shell(SUB.to_owned()), Turn::Say("Done.")]);
            assert_eq!(world.run().exits(0).reasons(0), "");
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
