//! The adapter for Claude Code, which runs `claude -p --output-format stream-json`.

pub mod settings;

use std::io;
use std::path::Path;

use planproof_exec::{Cancel, Cmd};
use planproof_model::{Role, Usage};
use serde_json::Value;

use crate::adapter::{Adapter, CallState, EventReader, describe_tool_use, run_query, text, to_micro_usd};
use crate::{Agent, AgentError, REPORT_SCHEMA, Request, last_json_object};

const DISABLE_MEMORY: &str = "CLAUDE_CODE_DISABLE_AUTO_MEMORY";

pub struct Claude;

impl Adapter for Claude {
    fn command(&self, cmd: Cmd, agent: &Agent, request: &Request<'_>) -> io::Result<Cmd> {
        let settings::CallSettings { settings, mcp_servers } = settings::for_call(agent, request)?;
        let [settings_file, servers_file] = ["settings.json", "mcp.json"].map(|name| request.input_folder().join(name));
        fs_err::write(&settings_file, settings.to_string())?;
        let cmd = if request.role.builds() {
            fs_err::write(&servers_file, mcp_servers.to_string())?;
            cmd.arg("--mcp-config").arg(servers_file)
        } else {
            // A server could change files, or keep a builder's notes.
            cmd.arg("--strict-mcp-config")
        };
        let cmd = without_memory(cmd, request)
            // Only after SIGINT does it report what an unfinished call has cost.
            .interrupt_before_stopping()
            .args(["-p", "--output-format", "stream-json", "--verbose", "--no-session-persistence"])
            // Settings in the tree can run commands at start-up, and a builder may have written them.
            .args(["--setting-sources", "user", "--settings"])
            .arg(settings_file)
            // Set when planproof itself is started from a Claude Code session.
            .env_remove("CLAUDECODE")
            // Set if that session has `--bare`, which would turn off hooks and ignore a subscription.
            .env_remove("CLAUDE_CODE_SIMPLE")
            .arg("--add-dir")
            .arg(request.tree);
        let cmd = if request.role.writes() {
            cmd.args(request.writable).args(["--permission-mode", "acceptEdits", "--allowedTools", "Bash"])
        } else {
            cmd.args(["--permission-mode", "dontAsk", "--tools", "Read,Grep,Glob"])
        };
        let cmd = if request.role == Role::Auditor { cmd.args(["--json-schema", REPORT_SCHEMA]) } else { cmd };
        Ok(cmd.args(agent.model_args()).args(settings::split_args(&agent.args).others))
    }

    fn events(&self, _: &Agent, _: &Request<'_>) -> io::Result<Option<Box<dyn EventReader>>> {
        Ok(Some(Box::new(Stream::default())))
    }

    fn check(&self, agent: &Agent, folder: &Path, cancel: &Cancel) -> Result<Option<String>, AgentError> {
        let has_own_login =
            settings::may_provide_login(agent).map_err(|error| AgentError::CannotStart(error.to_string()))?;
        let query = agent.base_command().args(["auth", "status"]).env_remove("CLAUDE_CODE_SIMPLE");
        let (_, output) = run_query(query, folder, cancel)?;
        let Some(status) = last_json_object(&output) else { return Ok(None) };
        if status["loggedIn"] == false {
            return if has_own_login { Ok(None) } else { Err(AgentError::NotLoggedIn(String::new())) };
        }
        let billed = match (text(&status["apiProvider"]), text(&status["apiKeySource"]), text(&status["authMethod"])) {
            ("" | "firstParty", "", "claude.ai" | "oauth_token") => "a subscription".to_owned(),
            ("" | "firstParty", "", _) => return Ok(None),
            ("" | "firstParty", source, _) => format!("the API key from {source}"),
            (provider, ..) => format!("the account at {provider}"),
        };
        Ok(Some(if has_own_login { format!("{billed}, unless the project's settings hold a key") } else { billed }))
    }
}

/// Keeps Claude Code from passing notes from one call to the next.
pub fn without_memory(cmd: Cmd, request: &Request<'_>) -> Cmd {
    let cmd = cmd.env(DISABLE_MEMORY, "1");
    // A builder can write the user's own CLAUDE.md, since that is beside the login.
    if request.must_be_independent() { cmd.env("CLAUDE_CODE_DISABLE_CLAUDE_MDS", "1") } else { cmd }
}

/// Returns the usage in a `result` event. Its `usage` leaves out subagents, so that is used only without `modelUsage`.
fn usage(event: &Value) -> Usage {
    let models: Vec<_> = event["modelUsage"].as_object().into_iter().flat_map(|models| models.values()).collect();
    let sum = |by_model: &[&str], in_total: &[&str]| {
        let (counts, keys) = if models.is_empty() { (&vec![&event["usage"]], in_total) } else { (&models, by_model) };
        counts.iter().flat_map(|count| keys.iter().filter_map(|key| count[key].as_u64())).fold(0, u64::saturating_add)
    };
    let cost = event["total_cost_usd"].as_f64();
    Usage {
        input_tokens: sum(
            &["inputTokens", "cacheCreationInputTokens", "cacheReadInputTokens"],
            &["input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens"],
        ),
        output_tokens: sum(&["outputTokens"], &["output_tokens"]),
        micro_usd: to_micro_usd(cost.unwrap_or(0.0)),
        unpriced_calls: cost.is_none().into(),
    }
}

#[derive(Default)]
struct Stream {
    session: CallState,
    cwd: String,
    /// The kind of the last error that the program itself reported.
    error: String,
    resets_at: Option<jiff::Timestamp>,
}

impl EventReader for Stream {
    fn read(&mut self, event: &Value) -> Option<String> {
        self.session.started = true;
        match (text(&event["type"]), text(&event["subtype"])) {
            ("system", "init") => self.cwd = format!("{}/", text(&event["cwd"])),
            ("system", "api_retry") => {
                let why = text(&event["error"]).replace('_', " ");
                // Claude Code retries a bad login for three minutes. Allow one retry, which may renew a token.
                if event["error"] == "authentication_failed" && event["attempt"].as_u64() > Some(1) {
                    self.session.agent_error = Some(AgentError::NotLoggedIn(why.clone()));
                }
                self.session.retrying =
                    AgentError::from_http_status(event["error_status"].as_u64().unwrap_or(500), &why);
                return Some(format!("retrying: {why}"));
            }
            ("rate_limit_event", _) => {
                let limit = &event["rate_limit_info"];
                let end = if limit["status"] == "rejected" { limit["resetsAt"].as_i64() } else { None };
                self.resets_at = end.and_then(|seconds| jiff::Timestamp::from_second(seconds).ok());
            }
            ("assistant", _) => {
                self.session.retrying = None;
                text(&event["error"]).clone_into(&mut self.error);
                return event["message"]["content"]
                    .as_array()?
                    .iter()
                    .rev()
                    .find_map(|block| self.describe_block(block));
            }
            ("result", _) => self.finish(event),
            _ => {}
        }
        None
    }

    fn state(&self) -> &CallState {
        &self.session
    }
}

impl Stream {
    fn describe_block(&self, block: &Value) -> Option<String> {
        match (text(&block["type"]), text(&block["name"])) {
            ("tool_use", "StructuredOutput") => Some("writing the report".to_owned()),
            ("tool_use", name) => Some(describe_tool_use(name, &block["input"]).replace(&self.cwd, "")),
            _ => None,
        }
    }

    /// Handles the `result` event, which ends the session.
    fn finish(&mut self, event: &Value) {
        self.session.usage = Some(usage(event));
        let message = text(&event["result"]);
        // `subtype` says "success" even after an error of the API.
        if event["is_error"] == false {
            let report = event.get("structured_output").filter(|report| report.is_object());
            self.session.result = Some(Ok(report.map_or_else(|| message.to_owned(), Value::to_string)));
            return;
        }
        self.session.agent_error = match (event["api_error_status"].as_u64(), self.error.as_str()) {
            // The work has outgrown the model's context, which a fresh session can overcome.
            _ if event["terminal_reason"] == "prompt_too_long" => None,
            (_, "authentication_failed") => Some(AgentError::NotLoggedIn(message.to_owned())),
            (_, "rate_limit") | (Some(429), _) => {
                AgentError::from_http_status(429, message).map(|limit| limit.with_reset_time(self.resets_at))
            }
            (_, "billing_error") => Some(AgentError::OutOfQuota(message.to_owned())),
            (_, "server_error") => Some(AgentError::Outage(message.to_owned())),
            (Some(status), _) => AgentError::from_http_status(status, message),
            // Without a status, the service was never reached.
            (None, _) if event["terminal_reason"] == "api_error" => Some(AgentError::Outage(message.to_owned())),
            (None, _) => None,
        };
        let why = [message, text(&event["errors"][0]), text(&event["subtype"])].into_iter().find(|why| !why.is_empty());
        self.session.result = Some(Err(why.unwrap_or("no reason was given").to_owned()));
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::adapter::replay_events;

    #[test]
    fn a_stream_that_is_cut_short_is_a_failure() {
        let said = json!({"type": "assistant", "message": {"content": [{"type": "text", "text": "All done."}]}});
        assert_eq!(replay_events(Stream::default(), &[said], 0), Ok(Err("ended without a result\n".to_owned())));
    }

    #[test]
    fn a_reply_that_mentions_a_rate_limit_is_a_success() {
        let result = json!({"type": "result", "is_error": false, "result": "API Error: 429 rate_limit"});
        assert!(matches!(replay_events(Stream::default(), &[result], 0), Ok(Ok(_))));
    }

    #[test]
    fn running_out_of_turns_is_the_agents_failure() {
        let result =
            json!({"type": "result", "subtype": "error_max_turns", "is_error": true, "errors": ["too many turns"]});
        assert_eq!(replay_events(Stream::default(), &[result], 1), Ok(Err("failed: too many turns".to_owned())));
    }
}
