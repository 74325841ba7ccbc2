//! The `planproof schedule` command.

use std::path::Path;

use planproof_calls::{RoleChoice, Roles};
use planproof_pipeline::cycle::Stage;
use planproof_pipeline::schedule::{Cadence, Format, Request, Schedule};
use planproof_project::config::Budget;
use planproof_project::{Code, Error, ErrorKind, Project, Result};

use super::open_project;
use crate::page::{Page, dim, plain};
use crate::ui::{self, Ui};

const DEFAULT_FORMAT: &str = if cfg!(target_os = "macos") { "launchd" } else { "cron" };

/// Print or install entries for cron, systemd or launchd that run `cycle`
///
/// A cadence is hourly, daily or weekly (on Mondays). Installing replaces this project's earlier entries.
#[derive(Debug, clap::Args)]
#[expect(clippy::struct_excessive_bools, reason = "each is a flag")]
pub struct Args {
    /// cron, systemd or launchd
    #[arg(long, value_parser = parse_format, default_value = DEFAULT_FORMAT, hide_default_value = true)]
    format: Format,
    /// How often to run a cycle
    #[arg(long, value_name = "CADENCE", value_parser = parse_cadence, default_value = "daily")]
    every: Cadence,
    /// The time of day
    #[arg(long, value_name = "HH:MM", default_value = "02:00")]
    at: jiff::civil::Time,
    /// Schedule the stages separately, and triage this often
    #[arg(long, value_name = "CADENCE", value_parser = parse_cadence)]
    triage: Option<Cadence>,
    /// Schedule the stages separately, and plan this often
    #[arg(long, value_name = "CADENCE", value_parser = parse_cadence)]
    plan: Option<Cadence>,
    /// Schedule the stages separately, and build this often
    #[arg(long, value_name = "CADENCE", value_parser = parse_cadence)]
    build: Option<Cadence>,
    /// Run one stage each time, in rotation
    #[arg(long, conflicts_with_all = ["triage", "plan", "build"])]
    in_turn: bool,
    /// Have the cycles approve their own plans, as `cycle --yes` does
    #[arg(long)]
    approve_plans: bool,
    /// The daily limit on agent usage, such as 5usd, 2000000tokens or 3h, or "none" [default: budget.day]
    #[arg(long, value_name = "AMOUNT")]
    daily_budget: Option<String>,
    /// Install the entries
    #[arg(long)]
    install: bool,
    /// Remove this project's entries
    #[arg(long, conflicts_with = "install")]
    remove: bool,
}

fn parse_format(name: &str) -> std::result::Result<Format, &'static str> {
    match name {
        "cron" => Ok(Format::Cron),
        "systemd" => Ok(Format::Systemd),
        "launchd" => Ok(Format::Launchd),
        _ => Err("the formats are cron, systemd and launchd"),
    }
}

fn parse_cadence(name: &str) -> std::result::Result<Cadence, &'static str> {
    match name {
        "hourly" => Ok(Cadence::Hourly),
        "daily" => Ok(Cadence::Daily),
        "weekly" => Ok(Cadence::Weekly),
        _ => Err("a cadence is hourly, daily or weekly"),
    }
}

/// Returns the `--daily-budget` value for the scheduled cycles, if they need one.
///
/// `--install` requires an explicit budget, which may be "none": from the flag, the configuration or a prompt.
fn daily_budget(project: &Project, args: &Args) -> Result<Option<String>> {
    const BUDGET_HINT: &str =
        "give --daily-budget 5usd, 2000000tokens, 3h or none, or set [budget.day] in planproof.toml";
    let given = match &args.daily_budget {
        Some(given) => given.clone(),
        None if project.has_daily_budget() || args.remove => return Ok(None),
        None if !args.install => {
            ui::print_stderr(&ui::warning(&format!("nothing limits what these cycles spend: {BUDGET_HINT}")));
            return Ok(None);
        }
        None if ui::is_interactive() => {
            ui::ask_text("How much may agents use in a day (5usd, 2000000tokens, 3h or none)?")?
        }
        None => {
            return Err(
                Error::new(ErrorKind::Waiting, Code::Budget, "unattended cycles need a daily budget").hint(BUDGET_HINT)
            );
        }
    };
    if given == "none" {
        return Ok(None);
    }
    given
        .parse::<Budget>()
        .map_err(|why| Error::input(Code::Usage, format!("\"{given}\" is not a valid budget")).hint(why))?;
    Ok(Some(given))
}

pub fn run(ui: &Ui, args: &Args) -> Result<()> {
    let stages = Stage::ALL
        .into_iter()
        .zip([args.triage, args.plan, args.build])
        .filter_map(|(stage, cadence)| Some((stage, cadence?)));
    let mut project = open_project()?;
    let request = Request {
        daily_budget: daily_budget(&project, args)?,
        format: args.format,
        every: args.every,
        at: args.at,
        stages: stages.collect(),
        in_turn: args.in_turn,
        yes: args.approve_plans,
    };
    let schedule = Schedule::new(&project, &request)?;
    if args.remove {
        schedule.remove()?;
        return ui.print_result(&serde_json::json!({"format": schedule.format, "removed": true}), |_| {
            Page::of([plain("This project's entries are removed.")])
        });
    }
    // A budget that cannot hold would otherwise stop the first cycle, when nobody is there.
    if let Some(budget) = request.daily_budget.as_deref().and_then(|amount| amount.parse().ok()) {
        project.override_daily_budget(budget);
    }
    if let Ok(roles) = Roles::resolve(&project, &RoleChoice::default(), Path::new("")) {
        roles.require_countable(&project)?;
    }
    schedule.write_environment()?;
    if args.install
        && let Some(warning) = schedule.install()?
    {
        ui::print_stderr(&ui::warning(&warning));
    }
    ui.print_result(&schedule, |schedule| {
        let mut page = Page::default();
        for file in &schedule.files {
            page.gap();
            file.path.iter().for_each(|path| ui::print_stderr(&Page::of([dim(path.display().to_string())])));
            file.text.lines().for_each(|line| page.line([plain(line)]));
        }
        page
    })?;
    let message = if args.install { "Installed." } else { "Nothing was installed; --install does that." };
    ui::print_stderr(&Page::of([plain(format!("{message} The cycles' output goes to {}", schedule.log.display()))]));
    Ok(())
}
