//! The `planproof manual` command.

use std::path::PathBuf;

use clap::CommandFactory;
use planproof_project::Result;

use crate::Cli;
use crate::page::{Page, plain};
use crate::ui::Ui;

/// Write a manual page for each command
#[derive(Debug, clap::Args)]
pub struct Args {
    /// The output folder, such as ~/.local/share/man/man1
    folder: PathBuf,
}

pub fn run(ui: &Ui, Args { folder }: &Args) -> Result<()> {
    fs_err::create_dir_all(folder)?;
    clap_mangen::generate_to(Cli::command(), folder)?;
    let message = format!("The pages are in {}.", folder.display());
    ui.print_result(&serde_json::json!({ "folder": folder.to_string_lossy() }), |_| Page::of([plain(message)]))
}
