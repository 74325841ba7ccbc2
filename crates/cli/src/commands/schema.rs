//! The `planproof schema` command.

use planproof_project::{Result, config_schema};

use crate::ui;

/// Print the JSON Schema of planproof.toml, for your editor
#[derive(Debug, clap::Args)]
pub struct Args {}

pub fn run() -> Result<()> {
    ui::print(format!("{:#}\n", config_schema()).as_bytes())
}
