//! The `planproof completions` command.

use clap::CommandFactory;
use clap_complete::Shell;
use planproof_project::Result;

use crate::{Cli, ui};

/// Print a script that completes planproof's commands in your shell
#[derive(Debug, clap::Args)]
pub struct Args {
    shell: Shell,
}

pub fn run(args: &Args) -> Result<()> {
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut Cli::command(), "planproof", &mut script);
    ui::print(&script)
}
