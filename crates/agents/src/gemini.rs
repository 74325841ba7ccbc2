//! The adapter for Gemini CLI, which runs `gemini -o stream-json`.

pub mod home;

use std::io;
use std::path::PathBuf;

use planproof_exec::{Cmd, End};
use planproof_model::Usage;
use serde_json::Value;

use crate::adapter::{Adapter, CallState, EventReader, describe_tool_use, text};
use crate::agent_error::mentions;
use crate::{Agent, AgentError, Request};

/// The policy for read-only roles. Gemini's plan mode is not enough, since the model can exit that mode.
const READ_ONLY_POLICY: &str = r#"[[rule]]
toolName = ["write_file", "replace", "run_shell_command", "enter_plan_mode", "exit_plan_mode", "invoke_agent"]
decision = "deny"
priority = 999
"#;
/// Gemini's exit code for a missing login.
const NOT_LOGGED_IN_EXIT_CODE: i32 = 41;

const PROMPT_FILE: &str = "prompt.txt";

pub struct Gemini;

impl Adapter for Gemini {
    fn command(&self, cmd: Cmd, agent: &Agent, request: &Request<'_>) -> io::Result<Cmd> {
        let cmd = home::isolate(cmd, request)?;
        write_prompt(request)?;
        // Trust granted by the environment variable would also start the servers named in the tree's settings.
        let cmd = cmd.args(["--output-format", "stream-json", "--skip-trust"]).env_remove("GEMINI_CLI_TRUST_WORKSPACE");
        let cmd = if request.role.writes() {
            cmd.args(["--approval-mode", "yolo"])
        } else {
            let policy = request.input_folder().join("read-only.toml");
            fs_err::write(&policy, READ_ONLY_POLICY)?;
            home::user_policies()?.into_iter().chain([policy]).fold(cmd, |cmd, path| cmd.arg("--policy").arg(path))
        };
        Ok(cmd.args(agent.model_args()).args(&agent.args))
    }

    fn events(&self, _: &Agent, request: &Request<'_>) -> io::Result<Option<Box<dyn EventReader>>> {
        Ok(Some(Box::new(Stream { input: request.input_folder().join(PROMPT_FILE), ..Stream::default() })))
    }
}

/// Writes the prompt as the argument of a custom command.
///
/// In a plain prompt, Gemini takes each `@word` for a file's name and rewrites it. An argument is passed on unchanged.
fn write_prompt(request: &Request<'_>) -> io::Result<()> {
    let commands = home::folder(request).join("commands");
    fs_err::create_dir_all(&commands)?;
    // The name is random, since a command of the same name in the work tree would take its place.
    let (_, file) =
        tempfile::Builder::new().prefix("task").rand_bytes(12).suffix(".toml").tempfile_in(commands)?.keep()?;
    fs_err::write(&file, "prompt = 'Your instructions follow the next line.'\n")?;
    let name = file.file_stem().unwrap_or_default().to_string_lossy();
    let prompt = fs_err::read_to_string(request.prompt)?;
    fs_err::write(request.input_folder().join(PROMPT_FILE), format!("/{name}\n{prompt}"))
}

#[derive(Default)]
struct Stream {
    input: PathBuf,
    session: CallState,
    /// The agent's text since its last tool call.
    message: String,
}

impl EventReader for Stream {
    fn read(&mut self, event: &Value) -> Option<String> {
        self.session.started = true;
        match text(&event["type"]) {
            "message" if event["role"] == "assistant" => self.message.push_str(text(&event["content"])),
            "tool_use" => {
                self.message.clear();
                return Some(describe_tool_use(text(&event["tool_name"]), &event["parameters"]));
            }
            "result" => {
                let tokens = |key: &str| event["stats"][key].as_u64().unwrap_or(0);
                self.session.cached_tokens = tokens("cached");
                self.session.usage = Some(Usage {
                    input_tokens: tokens("input_tokens"),
                    output_tokens: tokens("output_tokens"),
                    ..Usage::UNKNOWN
                });
                let why = event["error"]["message"].as_str().unwrap_or("no reason was given").to_owned();
                if event["error"]["type"] == "TerminalQuotaError" {
                    self.session.agent_error = Some(AgentError::OutOfQuota(why.clone()));
                }
                self.session.result =
                    Some(if event["status"] == "success" { Ok(std::mem::take(&mut self.message)) } else { Err(why) });
            }
            _ => {}
        }
        None
    }

    fn state(&self) -> &CallState {
        &self.session
    }

    fn input(&self) -> Option<PathBuf> {
        Some(self.input.clone())
    }

    /// Classifies Gemini's exit code, which after an API error is the HTTP status minus 256.
    fn handle_exit(&mut self, end: End, stderr: &str) {
        let found = match (end, &self.session.result) {
            (End::Exited(NOT_LOGGED_IN_EXIT_CODE), _) => {
                Some(AgentError::NotLoggedIn(stderr.lines().next_back().unwrap_or_default().to_owned()))
            }
            // The work has outgrown the model's context, which a fresh session can overcome.
            (_, Some(Err(why))) if mentions(why, &["exceeds the maximum number of tokens"]) => None,
            (End::Exited(code @ 144..), Some(Err(why))) => {
                AgentError::from_http_status(u64::from(code.unsigned_abs()) + 256, why)
            }
            (End::Exited(1), Some(Err(why))) if why.contains("fetch failed") => Some(AgentError::Outage(why.clone())),
            (End::Exited(1..), Some(Err(why))) if why.starts_with("[API Error") => Some(AgentError::from_message(why)),
            _ => None,
        };
        self.session.agent_error = self.session.agent_error.take().or(found);
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::adapter::replay_events;

    #[test]
    fn success_needs_a_successful_result_event() {
        let said = |text: &str| json!({"type": "message", "role": "assistant", "content": text, "delta": true});
        let result = |status: &str| json!({"type": "result", "status": status});
        let stream = [
            said("Error 429"),
            json!({"type": "tool_use"}),
            json!({"type": "new"}),
            said("a"),
            said("b"),
            result("success"),
        ];
        assert_eq!(replay_events(Stream::default(), &stream, 0), Ok(Ok("ab".to_owned())));
        assert!(matches!(replay_events(Stream::default(), &stream[..5], 0), Ok(Err(_))));
        assert!(matches!(replay_events(Stream::default(), &[result("error")], 0), Ok(Err(_))));
    }
}
