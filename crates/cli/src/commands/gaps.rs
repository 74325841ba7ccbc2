use planproof_backlog::{backlog, scan};
use planproof_project::{Code, Error, Project, Result};
use serde_json::json;

use crate::page::{command, plain};
use crate::render;
use crate::ui::{self, Ui};

/// Show the areas of the repository that no agent, prompt or skill looks after
///
/// The report is markdown, with a proposed agent, its mission and a priority for each gap.
#[derive(Debug, clap::Args)]
pub struct Args {
    /// Make backlog items of the gaps with these proposed agents, or of all
    #[arg(long, value_name = "AGENT", num_args = 0..)]
    add: Option<Vec<String>>,
}

pub fn run(ui: &Ui, args: &Args) -> Result<()> {
    let open = if args.add.is_some() { super::open_at } else { Project::look };
    let project = open(&std::env::current_dir()?)?;
    let gaps = scan::gaps(&project)?;
    let Some(names) = &args.add else {
        ui.result(&json!({ "gaps": gaps }), |_| render::gaps::page(&gaps))?;
        if !gaps.is_empty() && !ui.wants_json() {
            ui::tell(&crate::page::Page::of([
                plain("To put one in the backlog: "),
                command("planproof gaps --add AGENT"),
            ]));
        }
        return Ok(());
    };
    let is_meant = |gap: &scan::Gap, name: &String| {
        [gap.agent.as_str(), gap.agent.trim_end_matches("-agent"), &gap.id].contains(&name.as_str())
    };
    if let Some(name) = names.iter().find(|name| !gaps.iter().any(|gap| is_meant(gap, name))) {
        return Err(Error::input(Code::Usage, format!("no gap proposes {name}"))
            .hint("`planproof gaps` lists the proposed agents"));
    }
    let meant: Vec<_> =
        gaps.iter().filter(|gap| names.is_empty() || names.iter().any(|name| is_meant(gap, name))).collect();
    let items = backlog::add_gaps(&project, &meant)?;
    ui.result(&json!({ "gaps": meant, "items": items }), |_| render::backlog::table(&items))
}
