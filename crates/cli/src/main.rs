//! The `planproof` binary: argument parsing, interactive prompts and rendering.
//!
//! `main` parses the arguments, runs one module of `commands`, and maps the outcome to an exit code. Results go to
//! stdout and everything else to stderr, through `ui`. Text from a plan or an agent must be redacted before it is
//! printed. Rules belong in the library crates, not here.

mod commands;
mod help;
mod logging;
mod page;
mod progress;
mod render;
mod ui;

use std::process::ExitCode;

use clap::{CommandFactory, FromArgMatches, Parser};
use planproof_project::{Code, Error, ErrorKind};

use crate::commands::Command;
use crate::ui::Ui;

/// Drive a coding agent through a plan, and commit only what is proven
///
/// Your agent builds each slice of the plan in a separate work tree. A slice is committed only after planproof itself
/// has run its commands and checked the evidence of a fresh auditor. To see it work, try `planproof demo`.
#[derive(Debug, Parser)]
#[command(name = "planproof", version, max_term_width = 100)]
struct Cli {
    #[command(subcommand)]
    command: Option<Command>,
    /// Print the result as one JSON document
    #[arg(long, global = true, display_order = 900)]
    json: bool,
    /// Log each process that is started and each decision, on stderr
    #[arg(long, global = true, display_order = 901)]
    verbose: bool,
}

fn main() -> ExitCode {
    if let Some(code) = planproof_exec::supervise_if_asked() {
        return code;
    }
    #[cfg(feature = "fleet")]
    planproof_remote::install(planproof_fleet::connect);
    let exit_cause =
        match help::with_groups(Cli::command()).try_get_matches().and_then(|found| Cli::from_arg_matches(&found)) {
            Ok(Cli { command, json, verbose }) => {
                logging::start(verbose);
                let ui = Ui::new(json);
                let result = match command {
                    Some(command) => command.run(&ui),
                    None => commands::overview::run(&ui).map(|()| None),
                };
                result.unwrap_or_else(|error| Some(ui.report_error(&error)))
            }
            Err(error) if error.use_stderr() && std::env::args_os().any(|arg| arg == "--json") => {
                let text = error.to_string();
                let cause = text.split("\n\n").next().unwrap_or_default().trim_start_matches("error: ");
                Some(Ui::new(true).report_error(&Error::input(Code::Usage, cause).hint("see `planproof --help`")))
            }
            Err(error) => error.exit(),
        };
    planproof_exec::stop_idle_supervisors();
    ExitCode::from(match exit_cause {
        None => 0,
        Some(ErrorKind::NotProven) => 1,
        Some(ErrorKind::Input) => 2,
        Some(ErrorKind::Waiting) => 3,
        Some(ErrorKind::Environment) => 4,
        Some(ErrorKind::Interrupted) => 130,
    })
}
