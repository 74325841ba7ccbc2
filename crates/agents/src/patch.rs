//! An agent that replays prepared diffs and reports, for demos and replays.
//!
//! For slice 1, the agent's folder holds `1.patch` for the builder, `1.fix1.patch` and so on for the fixers, and
//! `1.audit.json`, `1.audit2.json` and so on for the auditor. Other roles get `triager.md`, `triager2.md` and so on.

use planproof_exec::Cmd;
use planproof_model::{Role, Usage};

use crate::{Agent, AgentError, Request, Response};

pub fn call(agent: &Agent, request: &Request<'_>) -> Result<Response, AgentError> {
    let result =
        if request.role.writes() { apply_patch(agent, request)? } else { Ok(read_prepared_reply(agent, request)?) };
    Ok(Response { result, usage: Usage::default(), millis: 0, agent: agent.name.clone() })
}

/// Reads the prepared reply for this call. If it has none, reads the latest earlier one.
fn read_prepared_reply(agent: &Agent, request: &Request<'_>) -> Result<String, AgentError> {
    let file = |turn: usize| {
        let number = if turn == 0 { String::new() } else { (turn + 1).to_string() };
        agent.program.join(match request.role {
            Role::Auditor => format!("{}.audit{number}.json", request.slice),
            role => format!("{role}{number}.md"),
        })
    };
    let found = (0..=request.earlier_calls).rev().map(file).find(|file| file.exists());
    fs_err::read_to_string(found.unwrap_or_else(|| file(0))).map_err(|error| AgentError::CannotStart(error.to_string()))
}

/// Applies the prepared patch for this call. A fixer without a patch replies that it is blocked.
fn apply_patch(agent: &Agent, request: &Request<'_>) -> Result<Result<String, String>, AgentError> {
    let name = match request.earlier_calls {
        0 => format!("{}.patch", request.slice),
        round => format!("{}.fix{round}.patch", request.slice),
    };
    let file = agent.program.join(&name);
    if !file.exists() {
        if request.earlier_calls == 0 {
            return Err(AgentError::CannotStart(format!("{} does not exist", file.display())));
        }
        return Ok(Ok(serde_json::json!({"blocked": format!("there is no {name}")}).to_string()));
    }
    (request.on_activity)(&format!("applying {name}"));
    let git_apply = |options: &[&str]| {
        let cmd = (request.prepare_command)(Cmd::new("git")).map_err(AgentError::CannotStart)?.args([
            "apply",
            "--allow-empty",
            "--whitespace=nowarn",
        ]);
        cmd.args(options).arg(&file).output(b"", 0).map_err(|error| AgentError::CannotStart(error.to_string()))
    };
    // After an interruption, the patch may already be applied.
    if git_apply(&["--reverse", "--check"])?.status.success() {
        return Ok(Ok(String::new()));
    }
    let applied = git_apply(&[])?;
    if request.cancel.is_requested() {
        return Err(AgentError::Cancelled);
    }
    Ok(if applied.status.success() {
        Ok(String::new())
    } else {
        Err(format!("could not apply {name}\n{}", applied.stderr))
    })
}
