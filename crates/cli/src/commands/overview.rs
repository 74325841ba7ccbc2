//! `planproof` without a command: where the repository stands, and what to do next.

use planproof_model::text::{abbreviated_list, count, one_line};
use planproof_pipeline::standing::{Standing, Suggestion};
use planproof_project::{Code, Project, Result};

use crate::page::{Page, bold, command, dim, plain, warn};
use crate::render;
use crate::ui::Ui;

/// The most entries of the inbox that are shown.
const SHOWN_NEEDS: usize = 5;

pub fn run(ui: &Ui) -> Result<()> {
    let standing = match Project::open_read_only(&std::env::current_dir()?) {
        Ok(project) => Standing::of(&project)?,
        Err(error) if error.code == Code::NoRepository => Standing::outside_a_repository(),
        Err(error) => return Err(error),
    };
    ui.print_result(&standing, page)
}

fn page(standing: &Standing) -> Page {
    let mut page = Page::default();
    match &standing.project {
        None => page.line([plain("This folder is not in a git repository.")]),
        Some(root) => {
            let agent = standing.agent.as_ref().map_or_else(|| warn("none was found"), plain);
            let checks: Vec<_> = standing.checks.iter().map(|check| one_line(check, 60)).collect();
            let checks = if checks.is_empty() { warn("none was found") } else { plain(abbreviated_list(&checks)) };
            page.table(0, &[[dim("project"), bold(root)], [dim("agent"), agent], [dim("checks"), checks]]);
        }
    }
    for run in &standing.running {
        page.gap();
        page.line([bold("Running: "), plain(one_line(&run.title, 100)), dim(format!(" ({})", run.run))]);
        run.activity.iter().for_each(|activity| page.line([dim(format!("  {activity}"))]));
    }
    if !standing.needs.is_empty() {
        page.gap();
        page.line([bold("Waiting for you:")]);
        page.append(&plain("  "), render::inbox::page(&standing.needs[..standing.needs.len().min(SHOWN_NEEDS)]));
        if standing.needs.len() > SHOWN_NEEDS {
            let more = count(standing.needs.len() - SHOWN_NEEDS, "more item");
            page.line([plain(format!("  And {more}: ")), command("planproof status --inbox")]);
        }
    }
    if !standing.next.is_empty() {
        page.gap();
        page.line([bold("Next:")]);
        let row = |Suggestion { command: line, why }: &Suggestion| [command(line), dim(*why)];
        page.table(2, &standing.next.iter().map(row).collect::<Vec<_>>());
    }
    page.gap();
    page.line([dim("All commands: "), command("planproof --help")]);
    page
}
