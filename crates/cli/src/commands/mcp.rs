//! The `planproof mcp` command.

use planproof_project::Result;

/// Serve scan, backlog, plan check, next, submit and status as MCP tools, on stdin and stdout
///
/// No tool can approve or waive.
#[derive(Debug, clap::Args)]
pub struct Args {}

pub fn run() -> Result<()> {
    planproof_mcp::serve(std::env::current_dir()?)
}
