//! The `planproof followup` command.

use planproof_plan::plan_file::clean_request;
use planproof_project::Result;
use planproof_run::additions::{self, Request};
use planproof_run::views::review;

use super::driving::Workers;
use super::{ExitCause, Target};
use crate::ui::{self, Ui};

/// Add one more proven commit to a finished run
///
/// A builder acts on your feedback, or on what `summary` lists. The commit must pass the gates, the audit, and the
/// commands of all slices.
#[derive(Debug, clap::Args)]
#[command(group = clap::ArgGroup::new("feedback").required(true).multiple(true))]
pub struct Args {
    #[command(flatten)]
    target: Target,
    /// What to change, or - to read that from stdin
    #[arg(long, value_name = "TEXT", group = "feedback", allow_hyphen_values = true)]
    text: Option<String>,
    /// Fix the auditor's deductions with these numbers
    #[arg(long, value_name = "N,N", value_delimiter = ',', group = "feedback")]
    deduction: Vec<usize>,
    /// Add tests that notice the mutants that survived
    #[arg(long, group = "feedback")]
    mutants: bool,
    #[command(flatten)]
    workers: Workers,
}

pub fn run(ui: &Ui, args: Args) -> Result<ExitCause> {
    let (mut project, history) = args.target.find()?;
    let run = &history.run;
    args.workers.prepare(&mut project);
    additions::require_finished(&project, run)?;
    let mut follow_up = review::follow_up(run, &args.deduction, args.mutants)?;
    if let Some(text) = &args.text {
        follow_up.text = format!("{}\n\n{}", clean_request(&project, &ui::text_or_stdin(text)?)?, follow_up.text);
        follow_up.title = None;
    }
    args.workers.continuing(run).add(ui, &project, run, Request::FollowUp(follow_up))
}
