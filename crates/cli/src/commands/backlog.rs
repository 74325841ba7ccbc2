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
/// With `PIPELINE_API_URL` set, they are those of that server.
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
    let open = if matches!(args.command, Command::Add(_) | Command::Set(_)) { super::open_at } else { Project::look };
    let tickets = Tickets::find(|| open(&std::env::current_dir()?))?;
    match args.command {
        Command::List(args) => list::run(ui, &tickets, &args),
        Command::Next(_) => next::run(ui, &tickets),
        Command::Show(args) => show::run(ui, &tickets, &args),
        Command::Add(args) => add::run(ui, &tickets, args),
        Command::Set(args) => set::run(ui, &tickets, args),
    }
}

fn status(name: &str) -> std::result::Result<Status, String> {
    Status::of(name).ok_or_else(|| format!("the statuses are {}", Status::names()))
}

/// What both `add` and `set` take.
#[derive(Debug, clap::Args)]
struct Fields {
    /// ready-to-plan, needs-scoping, deferred, planned, in-progress, blocked, completed or retired
    #[arg(long, value_name = "STATUS", value_parser = status)]
    status: Option<Status>,
    /// Its place among the items of its status, from 1
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    rank: Option<u32>,
    /// Keep it from being retired, or overtaken by new items
    #[arg(long)]
    pin: bool,
    /// What is to be changed
    #[arg(long, value_name = "TEXT")]
    scope: Option<String>,
    /// How to tell that it is done
    #[arg(long, value_name = "TEXT")]
    acceptance: Option<String>,
    /// Add a note
    #[arg(long, value_name = "TEXT")]
    note: Option<String>,
}

impl Fields {
    fn changes(self, title: Option<String>) -> Changes {
        let named = [(field::SCOPE, self.scope), (field::ACCEPTANCE, self.acceptance), (field::NOTE, self.note)];
        let fields = named.into_iter().filter_map(|(name, value)| Some((name.to_owned(), value?))).collect();
        Changes {
            title,
            status: self.status,
            rank: self.rank.map(|rank| rank as usize),
            pinned: self.pin.then_some(true),
            fields,
            ..Changes::default()
        }
    }
}
