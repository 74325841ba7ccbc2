//! The `planproof backlog set` command.

use planproof_backlog::backlog::Tickets;
use planproof_model::backlog::State;
use planproof_project::Result;

use crate::render;
use crate::ui::Ui;

/// Change an item's status, rank, title or notes
///
/// Triage preserves what you set, except that it retires an unpinned item that stays deferred.
#[derive(Debug, clap::Args)]
pub struct Args {
    /// The item's id, or just its number
    id: String,
    /// A new title
    #[arg(long, value_name = "TEXT")]
    title: Option<String>,
    #[command(flatten)]
    fields: super::Fields,
    /// Unpin the item
    #[arg(long, conflicts_with = "pin")]
    unpin: bool,
    /// Move the ticket to this state, such as RESEARCH or BLOCKED, if that transition is allowed
    #[arg(long, value_name = "STATE", value_parser = parse_state, conflicts_with = "status")]
    state: Option<State>,
    /// The reason, recorded in the ticket's history
    #[arg(long, value_name = "TEXT", default_value = "", hide_default_value = true)]
    reason: String,
}

fn parse_state(name: &str) -> std::result::Result<State, String> {
    State::of(name).ok_or_else(|| format!("the states are {}", State::ALL.map(|state| state.to_string()).join(", ")))
}

pub fn run(ui: &Ui, tickets: &Tickets, args: Args) -> Result<()> {
    let mut changes = args.fields.into_changes(args.title);
    changes.state = args.state;
    changes.reason = args.reason;
    if args.unpin {
        changes.pinned = Some(false);
    }
    ui.print_result(&tickets.set(&args.id, &changes)?, render::backlog::line)
}
