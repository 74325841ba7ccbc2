//! The `planproof plan` command.

mod check;
mod new;
mod pin;
mod research;
mod review;
mod revise;
mod show;
mod tasks;

use planproof_project::Result;

use super::ExitCause;
use crate::ui::Ui;

/// Write, revise, review, inspect and check plans
#[derive(Debug, clap::Args)]
pub struct Args {
    #[command(subcommand)]
    command: Command,
}

#[derive(Debug, clap::Subcommand)]
enum Command {
    New(new::Args),
    Review(review::Args),
    Revise(revise::Args),
    Research(research::Args),
    Tasks(tasks::Args),
    Show(show::Args),
    Check(check::Args),
    Pin(pin::Args),
}

pub fn run(ui: &Ui, args: &Args) -> Result<ExitCause> {
    match &args.command {
        Command::New(args) => new::run(ui, args),
        Command::Review(args) => review::run(ui, args).map(|()| None),
        Command::Revise(args) => revise::run(ui, args).map(|()| None),
        Command::Research(args) => research::run(ui, args).map(|()| None),
        Command::Tasks(args) => tasks::run(ui, args).map(|()| None),
        Command::Show(args) => show::run(ui, args).map(|()| None),
        Command::Check(args) => check::run(ui, args),
        Command::Pin(args) => pin::run(ui, args).map(|()| None),
    }
}
