//! Any program that takes a prompt on stdin and replies on stdout.

use std::io;
use std::path::Path;

use planproof_exec::{Cancel, Cmd};

use crate::adapter::{Adapter, Events};
use crate::{Agent, Request, Trouble};

pub struct Command;

impl Adapter for Command {
    fn command(&self, agent: &Agent, _: &Request<'_>) -> io::Result<Cmd> {
        Ok(agent.launcher().args(&agent.args))
    }

    fn events(&self) -> Option<Box<dyn Events>> {
        None
    }

    /// There is no question that an unknown program is sure to answer for free.
    fn check(&self, _: &Agent, _: &Path, _: &Cancel) -> Result<(), Trouble> {
        Ok(())
    }
}
