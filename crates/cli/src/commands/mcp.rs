//! The `planproof mcp` command.

use planproof_project::Result;

/// Serve planproof's tools to an agent over MCP, on stdin and stdout
///
/// The tools are scan, backlog, plan check, next, submit and status.
///
/// No tool can approve or waive.
#[derive(Debug, clap::Args)]
pub struct Args {}

pub fn run() -> Result<()> {
    planproof_mcp::serve(std::env::current_dir()?)
}
