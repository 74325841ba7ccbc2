use planproof_pipeline::cycle::Stage;
use planproof_pipeline::schedule::{Cadence, Format, Request, Schedule};
use planproof_project::config::Budget;
use planproof_project::{Code, Error, ErrorKind, Project, Result};

use super::open_project;
use crate::page::{Page, dim, plain};
use crate::ui::{self, Ui};

/// Print or install entries for cron, systemd or launchd that run `cycle`
///
/// A cadence is hourly, daily or weekly (on Mondays). Installing replaces this project's earlier entries.
#[derive(Debug, clap::Args)]
#[expect(clippy::struct_excessive_bools, reason = "each is a flag")]
pub struct Args {
    /// cron, systemd or launchd
    #[arg(long, value_parser = format, default_value = if cfg!(target_os = "macos") { "launchd" } else { "cron" }, hide_default_value = true)]
    format: Format,
    /// How often
    #[arg(long, value_name = "CADENCE", value_parser = cadence, default_value = "daily")]
    every: Cadence,
    /// The time of day
    #[arg(long, value_name = "HH:MM", default_value = "02:00")]
    at: jiff::civil::Time,
    /// Run each stage by itself, and triage this often
    #[arg(long, value_name = "CADENCE", value_parser = cadence)]
    triage: Option<Cadence>,
    /// Run each stage by itself, and plan this often
    #[arg(long, value_name = "CADENCE", value_parser = cadence)]
    plan: Option<Cadence>,
    /// Run each stage by itself, and build this often
    #[arg(long, value_name = "CADENCE", value_parser = cadence)]
    build: Option<Cadence>,
    /// Run one stage each time, in turn
    #[arg(long, conflicts_with_all = ["triage", "plan", "build"])]
    in_turn: bool,
    /// Have the cycles approve their own plans, as `cycle --yes` does
    #[arg(long)]
    approve_plans: bool,
    /// The most that agents may use in a day, such as 5usd, 2000000tokens or 3h, or "none" [default: budget.day]
    #[arg(long, value_name = "AMOUNT")]
    daily_budget: Option<String>,
    /// Put the entries in place
    #[arg(long)]
    install: bool,
    /// Take this project's entries out
    #[arg(long, conflicts_with = "install")]
    remove: bool,
}

fn format(name: &str) -> std::result::Result<Format, &'static str> {
    match name {
        "cron" => Ok(Format::Cron),
        "systemd" => Ok(Format::Systemd),
        "launchd" => Ok(Format::Launchd),
        _ => Err("the formats are cron, systemd and launchd"),
    }
}

fn cadence(name: &str) -> std::result::Result<Cadence, &'static str> {
    match name {
        "hourly" => Ok(Cadence::Hourly),
        "daily" => Ok(Cadence::Daily),
        "weekly" => Ok(Cadence::Weekly),
        _ => Err("a cadence is hourly, daily or weekly"),
    }
}

/// Nothing is installed until someone has said how much it may spend.
fn daily_budget(project: &Project, args: &Args) -> Result<Option<String>> {
    const HOW: &str = "give --daily-budget 5usd, 2000000tokens, 3h or none, or set [budget.day] in planproof.toml";
    let given = match &args.daily_budget {
        Some(given) => given.clone(),
        None if project.has_daily_budget() || args.remove => return Ok(None),
        None if !args.install => {
            ui::tell(&ui::warning(&format!("nothing limits what these cycles spend: {HOW}")));
            return Ok(None);
        }
        None if ui::has_person() => {
            ui::ask_words("How much may agents use in a day (5usd, 2000000tokens, 3h or none)?")?
        }
        None => {
            return Err(Error::new(ErrorKind::Waiting, Code::Budget, "unattended cycles need a daily budget").hint(HOW));
        }
    };
    if given == "none" {
        return Ok(None);
    }
    given.parse::<Budget>().map_err(|why| Error::input(Code::Usage, format!("\"{given}\" is no budget")).hint(why))?;
    Ok(Some(given))
}

pub fn run(ui: &Ui, args: &Args) -> Result<()> {
    let stages = Stage::ALL
        .into_iter()
        .zip([args.triage, args.plan, args.build])
        .filter_map(|(stage, cadence)| Some((stage, cadence?)));
    let project = open_project()?;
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
        return ui.result(&serde_json::json!({"format": schedule.format, "removed": true}), |_| {
            Page::of([plain("This project's entries are removed.")])
        });
    }
    if args.install {
        schedule.install()?;
    }
    ui.result(&schedule, |schedule| {
        let mut page = Page::default();
        for file in &schedule.files {
            page.gap();
            file.path.iter().for_each(|path| ui::tell(&Page::of([dim(path.display().to_string())])));
            file.text.lines().for_each(|line| page.line([plain(line)]));
        }
        page
    })?;
    let said = if args.install { "Installed." } else { "Nothing was installed; --install does that." };
    ui::tell(&Page::of([plain(format!("{said} The cycles' output goes to {}", schedule.log.display()))]));
    Ok(())
}
