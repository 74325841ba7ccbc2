//! The `planproof init` command.

use planproof_project::Result;
use planproof_setup::init;

use super::open_project;
use crate::page::{Page, command, dim, plain};
use crate::ui::Ui;

/// Write the detected agent, set-up and checks to planproof.toml
///
/// This is optional: a run detects the same things.
#[derive(Debug, clap::Args)]
pub struct Args {
    /// Instead, copy the prompt templates to .planproof/prompts, to edit them
    #[arg(long)]
    prompts: bool,
    /// Instead, install a skill that lets these agents run a plan from their own chat
    #[arg(long, value_name = "AGENT", value_delimiter = ',', value_parser = init::SKILL_FOLDERS.map(|(agent, _)| agent))]
    skill: Vec<String>,
}

pub fn run(ui: &Ui, args: &Args) -> Result<()> {
    ui.print_result(&init::init(&open_project()?, args.prompts, &args.skill)?, |written| {
        let mut page = Page::default();
        written.files.iter().for_each(|file| page.line([plain(format!("Wrote {file}"))]));
        if !args.prompts && args.skill.is_empty() {
            let found = |items: String| if items.is_empty() { dim("none found") } else { plain(items) };
            let rows = [
                ("Agent", written.agent.unwrap_or_default().to_owned()),
                ("Set-up", written.setup.join("; ")),
                ("Checks", written.checks.join("; ")),
            ];
            page.table(2, &rows.map(|(label, items)| [dim(label), found(items)]));
            page.line([plain("To check this configuration: "), command("planproof doctor")]);
        }
        page
    })
}
