//! The `planproof gaps` command.

use planproof_backlog::{backlog, scan};
use planproof_project::{Code, Error, Project, Result};
use serde_json::json;

use crate::page::{command, plain};
use crate::render;
use crate::ui::{self, Ui};

/// Show the areas of the repository that no agent, prompt or skill covers
///
/// The report is markdown, with a proposed agent, its mission and a priority for each gap.
#[derive(Debug, clap::Args)]
pub struct Args {
    /// Add backlog items for the gaps with these proposed agents, or for all gaps if none is named
    #[arg(long, value_name = "AGENT", num_args = 0..)]
    add: Option<Vec<String>>,
}

pub fn run(ui: &Ui, args: &Args) -> Result<()> {
    let open = if args.add.is_some() { super::open_project_at } else { Project::open_read_only };
    let project = open(&std::env::current_dir()?)?;
    let gaps = scan::gaps(&project)?;
    let Some(names) = &args.add else {
        ui.print_result(&json!({ "gaps": gaps }), |_| render::gaps::page(&gaps))?;
        if !gaps.is_empty() && !ui.is_json() {
            ui::print_stderr(&crate::page::Page::of([
                plain("To put one in the backlog: "),
                command("planproof gaps --add AGENT"),
            ]));
        }
        return Ok(());
    };
    let matches_name = |gap: &scan::Gap, name: &String| {
        [gap.agent.as_str(), gap.agent.trim_end_matches("-agent"), &gap.id].contains(&name.as_str())
    };
    if let Some(name) = names.iter().find(|name| !gaps.iter().any(|gap| matches_name(gap, name))) {
        return Err(Error::input(Code::Usage, format!("no gap proposes {name}"))
            .hint("`planproof gaps` lists the proposed agents"));
    }
    let selected: Vec<_> =
        gaps.iter().filter(|gap| names.is_empty() || names.iter().any(|name| matches_name(gap, name))).collect();
    let items = backlog::add_gaps(&project, &selected)?;
    ui.print_result(&json!({ "gaps": selected, "items": items }), |_| render::backlog::table(&items))
}
