mod check;
mod show;

use planproof_engine::Result;

use super::Shortfall;
use crate::ui::Ui;

/// See how a plan is read, and check it before a run
#[derive(Debug, clap::Args)]
pub struct Args {
    #[command(subcommand)]
    command: Command,
}

#[derive(Debug, clap::Subcommand)]
enum Command {
    Show(show::Args),
    Check(check::Args),
}

pub fn run(ui: &Ui, args: &Args) -> Result<Shortfall> {
    match &args.command {
        Command::Show(args) => show::run(ui, args).map(|()| None),
        Command::Check(args) => check::run(ui, args),
    }
}
