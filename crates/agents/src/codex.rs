//! The adapter for Codex, which runs `codex exec --json`.

use std::io;
use std::path::{Path, PathBuf};

use jiff::civil::{DateTime, Time};
use jiff::{SignedDuration, Timestamp, ZonedDateTime};
use planproof_exec::{Cancel, Cmd, End};
use planproof_model::paths::file_name;
use planproof_model::{Role, Usage};
use serde_json::Value;

use crate::adapter::{Adapter, CallState, EventReader, run_query, text};
use crate::agent_error::mentions;
use crate::{Agent, AgentError, REPORT_SCHEMA, Request};

pub struct Codex;

impl Adapter for Codex {
    fn command(&self, cmd: Cmd, agent: &Agent, request: &Request<'_>) -> io::Result<Cmd> {
        let mut cmd = (cmd.args(["exec", "--json", "--ephemeral", "-c", "approval_policy=\"never\""]))
            // The prompt includes the user's AGENTS.md. A builder may have rewritten the one in the tree.
            .args(["-c", "project_doc_max_bytes=0"])
            // Memories would carry a builder's notes to its auditor.
            .args(["-c", "features.memories=false"]);
        if request.role == Role::Auditor {
            let schema = request.folder.join("report.schema.json");
            fs_err::write(&schema, REPORT_SCHEMA)?;
            cmd = cmd.arg("--output-schema").arg(schema);
        }
        if request.is_sandboxed {
            // Its own sandbox cannot start inside ours, and then every tool call fails.
            cmd = cmd.args(["--sandbox", "danger-full-access"]);
        } else if !request.role.writes() {
            cmd = cmd.args(["--sandbox", "read-only"]);
        } else {
            cmd = cmd.args(["--sandbox", "workspace-write", "-c", "sandbox_workspace_write.network_access=true"]);
            for folder in request.writable.iter().chain(request.caches).map(PathBuf::as_path).chain([request.tree]) {
                cmd = cmd.arg("--add-dir").arg(folder);
            }
        }
        Ok(cmd.args(agent.model_args()).args(&agent.args).arg("-"))
    }

    fn events(&self, _: &Agent, _: &Request<'_>) -> io::Result<Option<Box<dyn EventReader>>> {
        Ok(Some(Box::new(Stream::default())))
    }

    fn check(&self, agent: &Agent, folder: &Path, cancel: &Cancel) -> Result<Option<String>, AgentError> {
        let (end, output) = run_query(agent.base_command().args(["login", "status"]), folder, cancel)?;
        if end != End::Exited(0) && output.contains("Not logged in") && !may_need_no_login(agent) {
            return Err(AgentError::NotLoggedIn(String::new()));
        }
        // `codex exec` prefers this variable to a login.
        let billed = if std::env::var_os("CODEX_API_KEY").is_some() {
            "the API key from CODEX_API_KEY"
        } else if output.contains("Logged in using ChatGPT") {
            "a subscription"
        } else if end == End::Exited(0) && output.contains("API key") {
            "the stored API key"
        } else {
            return Ok(None);
        };
        Ok(Some(billed.to_owned()))
    }
}

/// Returns whether Codex may work without a login. `codex login status` ignores API keys and other providers.
fn may_need_no_login(agent: &Agent) -> bool {
    let config: String =
        agent.state_paths().iter().filter_map(|home| std::fs::read_to_string(home.join("config.toml")).ok()).collect();
    ["CODEX_API_KEY", "OPENAI_API_KEY"].iter().any(|name| std::env::var_os(name).is_some())
        || config.contains("model_provider")
        || !(agent.args.is_empty() && agent.leading_args.is_empty())
}

#[derive(Default)]
struct Stream {
    session: CallState,
    /// The agent's latest message.
    message: String,
}

impl EventReader for Stream {
    fn read(&mut self, event: &Value) -> Option<String> {
        self.session.started = true;
        let item = &event["item"];
        self.session.retrying = if event["type"] == "error" { classify_error(text(&event["message"])) } else { None };
        match (text(&event["type"]), text(&item["type"])) {
            ("item.started", "command_execution") => return Some(without_shell(text(&item["command"])).to_owned()),
            ("item.completed", "file_change") => {
                let names: Vec<_> =
                    item["changes"].as_array()?.iter().map(|change| file_name(text(&change["path"]))).collect();
                return Some(format!("Edit {}", names.join(", ")));
            }
            ("item.completed", "agent_message") => text(&item["text"]).clone_into(&mut self.message),
            // Successful calls have these events too, one for each retry.
            ("error", _) => return Some(text(&event["message"]).to_owned()),
            ("turn.completed", _) => {
                let tokens = |key: &str| event["usage"][key].as_u64().unwrap_or(0);
                self.session.cached_tokens = tokens("cached_input_tokens");
                self.session.usage = Some(Usage {
                    input_tokens: tokens("input_tokens"),
                    output_tokens: tokens("output_tokens"),
                    ..Usage::UNKNOWN
                });
                self.session.result = Some(Ok(std::mem::take(&mut self.message)));
            }
            ("turn.failed", _) => {
                let message = text(&event["error"]["message"]);
                self.session.agent_error = classify_error(message);
                self.session.result = Some(Err(message.to_owned()));
            }
            _ => {}
        }
        None
    }

    fn state(&self) -> &CallState {
        &self.session
    }
}

/// Strips the `sh -lc '...'` wrapper from a command.
fn without_shell(command: &str) -> &str {
    let Some((_, script)) = command.split_once("sh -lc ") else { return command };
    ['\'', '"'].iter().find_map(|quote| script.strip_prefix(*quote)?.strip_suffix(*quote)).unwrap_or(script)
}

/// Classifies an error message, since Codex reports no error codes. `message` must never be the model's text.
///
/// A turn fails only if Codex or its service does. So every error is an [`AgentError`], except one that the work caused.
fn classify_error(message: &str) -> Option<AgentError> {
    let lower = message.to_lowercase();
    let why = message.to_owned();
    let status =
        lower.split("status").skip(1).find_map(|rest| rest.trim_start_matches([':', ' ']).get(..3)?.parse().ok());
    let outages = [
        "high demand",
        "stream disconnected",
        "error sending request",
        "connection failed",
        "at capacity",
        "timed out",
        "reading the server response",
    ];
    if mentions(message, &["context window", "context_length_exceeded"]) {
        return None;
    }
    Some(if mentions(message, &["usage limit"]) {
        AgentError::RateLimited { why, until: parse_reset_time(&lower, &ZonedDateTime::now()) }
    } else if mentions(message, &["quota exceeded", "spend cap", "upgrade to plus"]) {
        AgentError::OutOfQuota(why)
    } else if mentions(message, &outages) {
        AgentError::Outage(why)
    } else {
        status
            .and_then(|status| AgentError::from_http_status(status, message))
            .unwrap_or_else(|| AgentError::from_message(message))
    })
}

/// Parses "try again at 3:45 pm" or "try again at jan 2nd, 2027 3:45 pm". Returns the end of that minute.
fn parse_reset_time(message: &str, now: &ZonedDateTime) -> Option<Timestamp> {
    let rest = message.split_once("try again at ")?.1;
    let written = rest.get(..rest.find(" am").or(rest.find(" pm"))? + 3)?;
    let at = match written.split_once(", ") {
        Some((day, rest)) => {
            DateTime::strptime("%b %d %Y %I:%M %p", format!("{} {rest}", day.trim_end_matches(char::is_alphabetic)))
                .ok()?
        }
        None => now.date().to_datetime(Time::strptime("%I:%M %p", written).ok()?),
    };
    now.time_zone().to_timestamp(at).ok()?.checked_add(SignedDuration::from_mins(1)).ok()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::adapter::replay_events;

    #[test]
    fn the_last_message_is_the_reply_and_retries_do_no_harm() {
        let said = |text: &str| json!({"type": "item.completed", "item": {"type": "agent_message", "text": text}});
        let retry = json!({"type": "error", "message": "Reconnecting... 1/5 (last status: 429)"});
        let stream = [said("first"), retry, said("last"), json!({"type": "turn.completed"})];
        assert_eq!(replay_events(Stream::default(), &stream, 0), Ok(Ok("last".to_owned())));
        assert!(matches!(replay_events(Stream::default(), &stream[..3], 0), Ok(Err(_))));
    }

    #[test]
    fn only_service_failures_are_agent_errors() {
        assert!(matches!(classify_error("Quota exceeded. Check your plan."), Some(AgentError::OutOfQuota(_))));
        let now = "2026-12-25T10:00[UTC]".parse().unwrap();
        assert_eq!(parse_reset_time("or try again at 3:45 pm.", &now), "2026-12-25T15:46Z".parse().ok());
        assert_eq!(parse_reset_time("try again at jan 2nd, 2027 9:05 am.", &now), "2027-01-02T09:06Z".parse().ok());
        assert!(matches!(classify_error("unexpected status 503 Service Unavailable"), Some(AgentError::Outage(_))));
        for spent in ["Your workspace is out of credits.", "You hit your spend cap.", "To use Codex, upgrade to Plus"] {
            assert!(matches!(classify_error(spent), Some(AgentError::OutOfQuota(_))), "{spent}");
        }
        assert!(matches!(classify_error("request timed out"), Some(AgentError::Outage(_))));
        assert!(matches!(classify_error("Words of a later version"), Some(AgentError::Rejected(_))));
        assert_eq!(classify_error("ran out of room in the model's context window"), None);
    }
}
