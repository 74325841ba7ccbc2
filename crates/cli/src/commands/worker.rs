//! The `planproof worker` command.

use planproof_project::Result;

use crate::ui::Ui;

/// Perform the steps of runs that `run --temporal` hands to a fleet
///
/// Start it in a clone of the repository. On SIGTERM or Ctrl-C it finishes the steps in progress. Requires a build with
/// the `fleet` feature.
#[derive(Debug, clap::Args)]
pub struct Args {
    /// The Temporal server, such as localhost:7233
    #[arg(long, value_name = "ADDR")]
    temporal: String,
    /// The queue to take steps from [default: `TEMPORAL_TASK_QUEUE`, or one named after the repository's first commit]
    #[arg(long, value_name = "NAME")]
    task_queue: Option<String>,
    /// How many steps it performs at once
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = clap::value_parser!(u8).range(1..=255))]
    slots: u8,
}

#[cfg(not(feature = "fleet"))]
pub fn run(_: &Ui, _: &Args) -> Result<()> {
    Err(planproof_remote::not_built_in())
}

#[cfg(feature = "fleet")]
pub fn run(ui: &Ui, args: &Args) -> Result<()> {
    use planproof_model::text::{count, one_line};
    use planproof_remote::Worker;

    use crate::page::{Page, dim, plain};
    use crate::render::units;
    use crate::ui;

    let project = super::open_project()?;
    let place = planproof_remote::place(&project, &args.temporal, args.task_queue.as_deref())?;
    let worker = Worker::new(&project)?;
    let details = serde_json::json!({"worker": worker.name, "queue": place.queue, "slots": args.slots});
    let greeting =
        format!("Worker {} is on the queue {}, with {}", worker.name, place.queue, count(args.slots.into(), "slot"));
    let log = |run: &str, text: &str| {
        ui::print_stderr(&Page::of([
            dim(format!("{} {run}  ", units::local_time(jiff::Timestamp::now(), "%H:%M:%S"))),
            plain(one_line(text, 400)),
        ]));
    };
    let ready = || drop(ui.print_result(&details, |_| Page::of([plain(greeting)])));
    planproof_fleet::work(worker, &place, args.slots.into(), &ui::Signals::catch()?.cancel, log, ready)
}
