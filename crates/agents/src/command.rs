//! The adapter for any program that reads a prompt on stdin and replies on stdout.

use std::io;

use planproof_exec::Cmd;

use crate::adapter::{Adapter, EventReader};
use crate::{Agent, Request};

pub struct Command;

impl Adapter for Command {
    fn command(&self, cmd: Cmd, agent: &Agent, _: &Request<'_>) -> io::Result<Cmd> {
        Ok(cmd.args(&agent.args))
    }

    fn events(&self, _: &Agent, _: &Request<'_>) -> io::Result<Option<Box<dyn EventReader>>> {
        Ok(None)
    }
}
