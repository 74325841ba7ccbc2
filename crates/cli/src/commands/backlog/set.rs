use planproof_backlog::backlog::Tickets;
use planproof_model::backlog::State;
use planproof_project::Result;

use crate::render;
use crate::ui::Ui;

/// Change an item's status, rank, title or notes
///
/// Triage keeps to what you set, except that it retires an item that stays deferred and is not pinned.
#[derive(Debug, clap::Args)]
pub struct Args {
    /// Its id, or just the number
    id: String,
    /// A new title
    #[arg(long, value_name = "TEXT")]
    title: Option<String>,
    #[command(flatten)]
    fields: super::Fields,
    /// Take its pin out
    #[arg(long, conflicts_with = "pin")]
    unpin: bool,
    /// Move its ticket to this state, such as RESEARCH or BLOCKED, if that is allowed from where it is
    #[arg(long, value_name = "STATE", value_parser = state, conflicts_with = "status")]
    state: Option<State>,
    /// Why, for the ticket's history
    #[arg(long, value_name = "TEXT", default_value = "", hide_default_value = true)]
    reason: String,
}

fn state(name: &str) -> std::result::Result<State, String> {
    State::of(name).ok_or_else(|| format!("the states are {}", State::ALL.map(|state| state.to_string()).join(", ")))
}

pub fn run(ui: &Ui, tickets: &Tickets, args: Args) -> Result<()> {
    let mut changes = args.fields.changes(args.title);
    (changes.state, changes.reason) = (args.state, args.reason);
    changes.pinned = changes.pinned.or(args.unpin.then_some(false));
    ui.result(&tickets.set(&args.id, &changes)?, render::backlog::line)
}
