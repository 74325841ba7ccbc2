//! The `planproof backlog` command.

mod add;
mod list;
mod next;
mod set;
mod show;

use planproof_backlog::backlog::{Changes, Tickets};
use planproof_model::backlog::{Status, field};
use planproof_project::{Project, Result};

use crate::ui::Ui;

/// List, add and change the backlog's items
///
/// If `PIPELINE_API_URL` is set, these commands use that server's backlog.
#[derive(Debug, clap::Args)]
pub struct Args {
    #[command(subcommand)]
    command: Command,
}

#[derive(Debug, clap::Subcommand)]
enum Command {
    List(list::Args),
    Next(next::Args),
    Show(show::Args),
    Add(add::Args),
    Set(set::Args),
}

pub fn run(ui: &Ui, args: Args) -> Result<()> {
    let open = if matches!(args.command, Command::Add(_) | Command::Set(_)) {
        super::open_project_at
    } else {
        Project::open_read_only
    };
    let tickets = Tickets::find(|| open(&std::env::current_dir()?))?;
    match args.command {
        Command::List(args) => list::run(ui, &tickets, &args),
        Command::Next(_) => next::run(ui, &tickets),
        Command::Show(args) => show::run(ui, &tickets, &args),
        Command::Add(args) => add::run(ui, &tickets, args),
        Command::Set(args) => set::run(ui, &tickets, args),
    }
}

fn parse_status(name: &str) -> std::result::Result<Status, String> {
    Status::of(name).ok_or_else(|| format!("the statuses are {}", Status::names()))
}

/// The flags shared by `add` and `set`.
#[derive(Debug, clap::Args)]
struct Fields {
    /// ready-to-plan, needs-scoping, deferred, planned, in-progress, blocked, completed or retired
    #[arg(long, value_name = "STATUS", value_parser = parse_status)]
    status: Option<Status>,
    /// The item's position among items with the same status, starting at 1
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    rank: Option<u32>,
    /// Prevent the item from being retired or outranked by new items
    #[arg(long)]
    pin: bool,
    /// What needs to change
    #[arg(long, value_name = "TEXT")]
    scope: Option<String>,
    /// The acceptance criteria
    #[arg(long, value_name = "TEXT")]
    acceptance: Option<String>,
    /// Add a note
    #[arg(long, value_name = "TEXT")]
    note: Option<String>,
}

impl Fields {
    fn into_changes(self, title: Option<String>) -> Changes {
        let named = [(field::SCOPE, self.scope), (field::ACCEPTANCE, self.acceptance), (field::NOTE, self.note)];
        let fields = named.into_iter().filter_map(|(name, value)| Some((name.to_owned(), value?))).collect();
        Changes {
            title,
            status: self.status,
            rank: self.rank.map(|rank| rank as usize),
            pinned: if self.pin { Some(true) } else { None },
            fields,
            ..Changes::default()
        }
    }
}
