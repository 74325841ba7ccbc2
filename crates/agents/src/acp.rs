//! The adapter for any agent that speaks version 1 of the Agent Client Protocol (ACP): one session, with one prompt.
//!
//! Only the protocol's types are used. Its client crate starts and owns the process, and the supervisor must do that.

mod dialogue;

use std::io::{self, Write};
use std::sync::mpsc;

use planproof_exec::Cmd;
use rustix::fs::{CWD, Mode};
use serde_json::Value;

use self::dialogue::{Dialogue, Task};
use crate::adapter::{Adapter, EventReader};
use crate::{Agent, Kind, Request, claude, gemini, opencode};

pub struct Acp;

impl Adapter for Acp {
    fn command(&self, cmd: Cmd, agent: &Agent, request: &Request<'_>) -> io::Result<Cmd> {
        let cmd = cmd.args(&agent.args).env_remove("CLAUDECODE");
        Ok(match agent.family() {
            Kind::Claude => claude::without_memory(cmd, request),
            Kind::Gemini => gemini::home::isolate(cmd, request)?,
            Kind::Opencode => opencode::with_role_permissions(cmd, request),
            _ => cmd,
        })
    }

    fn events(&self, agent: &Agent, request: &Request<'_>) -> io::Result<Option<Box<dyn EventReader>>> {
        let pipe = request.input_folder().join("stdin");
        let (outbox, messages) = mpsc::channel::<Value>();
        rustix::fs::mkfifoat(CWD, &pipe, Mode::RUSR | Mode::WUSR)?;
        let task = Task {
            pipe: pipe.clone(),
            cwd: request.root.to_owned(),
            prompt: fs_err::read_to_string(request.prompt)?,
            writes: request.role.writes(),
            is_sandboxed: request.is_sandboxed,
            auth_method: agent.auth_method.clone(),
        };
        // Write on a separate thread, since a long prompt blocks until the agent reads it.
        std::thread::spawn(move || {
            let mut stdin = std::fs::OpenOptions::new().write(true).open(&pipe)?;
            messages.iter().try_for_each(|message| stdin.write_all(format!("{message}\n").as_bytes()))
        });
        Ok(Some(Box::new(Dialogue::new(outbox, task))))
    }
}
