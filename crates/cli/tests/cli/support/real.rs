//! The real agents, pinned by scripts/install-tools, with an empty home, a dummy key and only loopback.

use std::path::{Path, PathBuf};

use serde_json::json;

use super::model::Model;
use super::{Outcome, World};

pub fn modules() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../../target/tools/node_modules")
}

/// Runs `test` in a network namespace that has only loopback, by re-executing the calling test there.
pub fn offline(test: impl FnOnce()) {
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

/// Returns a world with the real agents on its PATH, none of them logged in.
pub fn installed(plan: &str, builder: &str, auditor: &str) -> World {
    let world = World::new(plan);
    let pinned = modules().join(".bin");
    for name in ["claude", "codex", "gemini", "opencode"] {
        assert!(pinned.join(name).exists(), "the pinned {name} is missing: run scripts/test");
        std::os::unix::fs::symlink(pinned.join(name), world.path("bin").join(name)).unwrap();
    }
    // Naming a model stops Gemini from making an extra request to choose one.
    let agents = "agents.gemini.model = 'gemini-2.5-pro'\nagents.acp.acp = ['gemini', '--acp', '--skip-trust', '-m', 'gemini-2.5-pro']\n\
                  agents.opencode-acp.acp = ['opencode', 'acp']";
    world.configure(&format!("roles.builder = '{builder}'\nroles.auditor = '{auditor}'\n{agents}"));
    world
}

/// Like `installed`, with each agent configured to use a scripted model.
pub fn connected(plan: &str, builder: &str, auditor: &str) -> (World, Model) {
    let (mut world, model) = (installed(plan, builder, auditor), Model::start());
    world.set_env("ANTHROPIC_BASE_URL", &model.url);
    for name in ["ANTHROPIC_API_KEY", "SCRIPTED_KEY", "GEMINI_API_KEY"] {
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

    world.set_env("GOOGLE_GEMINI_BASE_URL", &model.url);
    let settings = json!({
        "security": {"auth": {"selectedType": "gemini-api-key"}},
        "privacy": {"usageStatisticsEnabled": false},
        "general": {"enableAutoUpdate": false, "maxAttempts": 1},
    });
    world.write("../home/.gemini/settings.json", &settings.to_string());

    for name in ["AUTOUPDATE", "MODELS_FETCH", "LSP_DOWNLOAD", "DEFAULT_PLUGINS"] {
        world.set_env(&format!("OPENCODE_DISABLE_{name}"), "1");
    }
    world.set_env("npm_config_offline", "true");
    let provider = json!({
        "npm": "@ai-sdk/openai-compatible",
        "options": {"baseURL": format!("{}/v1", model.url), "apiKey": "dummy"},
        "models": {"m": {"cost": {"input": 3, "output": 15}}},
    });
    let config =
        json!({"share": "disabled", "snapshot": false, "model": "scripted/m", "provider": {"scripted": provider}});
    world.set_env("OPENCODE_CONFIG_CONTENT", config.to_string());
    (world, model)
}
