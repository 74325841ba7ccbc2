//! The `planproof review` command.

use planproof_model::run::{Answer, OpenQuestion, Run};
use planproof_model::text::{count, one_line};
use planproof_project::{Code, History, Project, Result, shell_quote};
use planproof_run::views::summary::Diff;
use serde_json::json;

use super::{Target, with_progress};
use crate::page::{Page, bold, command, dim, good, plain, warn};
use crate::ui::{self, Ui};

/// The most lines of a diff that are shown before a question.
const DIFF_LINES: usize = 200;

/// Answer a run's open questions, one key each
///
/// Each question is shown with its change. This works while the run is going on. Without a terminal, or with --json,
/// the questions are only listed.
#[derive(Debug, clap::Args)]
#[command(after_help = "Examples:
  planproof review                        Answer the latest run's questions
  planproof review docs/plans/export.md   Answer those of this plan")]
pub struct Args {
    #[command(flatten)]
    target: Target,
}

pub fn run(ui: &Ui, args: &Args) -> Result<()> {
    let (project, History { run, .. }) = args.target.find()?;
    let questions = run.questions();
    if ui.is_json() || !ui::is_interactive() || questions.is_empty() {
        return ui.print_result(&json!({ "run": run.metadata.id, "questions": questions }), |_| {
            list(&project, &run, &questions)
        });
    }
    let mut skipped: Vec<OpenQuestion> = Vec::new();
    // An answer can raise the slice's next question, and the run may be adding more.
    let run = loop {
        planproof_remote::refresh(&project);
        let run = History::with_id(&project, &run.metadata.id)?.run;
        let Some(question) = run.questions().into_iter().find(|question| !skipped.contains(question)) else {
            break run;
        };
        match ask(&project, &run, &question)? {
            Choice::Quit => break run,
            Choice::Skip => skipped.push(question),
            Choice::Give(answer, note) => {
                match with_progress(&project, |invocation| {
                    planproof_remote::answer(invocation, &run, &question, answer, &note)
                }) {
                    Ok(()) => ui::print_stderr(&Page::of([good(format!(
                        "{} slice {}.",
                        super::approve::past(answer),
                        question.slice
                    ))])),
                    Err(error) if error.code == Code::Stale => ui::print_stderr(&ui::warning(&error.message)),
                    Err(error) => return Err(error),
                }
            }
        }
    };
    let left = run.questions().len();
    let left = if left == 0 { "No question is open.".to_owned() } else { format!("{} left.", count(left, "question")) };
    ui.print_result(&(), |()| {
        Page::of([plain(left + " ")].into_iter().chain(super::approve::what_follows(&project, &run)))
    })
}

enum Choice {
    Give(Answer, String),
    Skip,
    Quit,
}

fn ask(project: &Project, run: &Run, question: &OpenQuestion) -> Result<Choice> {
    let diff = Diff::new(project, run, Some(&question.slice), true)?.diff;
    let mut page = Page::default();
    page.gap();
    page.line([bold(format!("Slice {}: {}", question.slice, question.title))]);
    page.append(&plain(""), super::diff::page(diff.lines().take(DIFF_LINES)));
    if diff.lines().count() > DIFF_LINES {
        let rest = format!("planproof diff {} --slice {}", run.metadata.id, shell_quote(&question.slice));
        page.line([dim("The diff goes on: "), command(rest)]);
    }
    page.gap();
    for reason in &question.reasons {
        page.line([warn(format!("  {:<14}", question.kind.to_string())), plain(reason)]);
    }
    ui::print_stderr(&page);
    let yes = if question.yes() == Answer::Confirm { "confirm" } else { "approve" };
    Ok(match ui::ask_key(&format!("Slice {}?", question.slice), &[yes, "reject", "skip", "quit"])? {
        "reject" => Choice::Give(Answer::Reject, ui::ask_text("What is wrong with it?")?),
        "skip" => Choice::Skip,
        "quit" => Choice::Quit,
        _ => Choice::Give(question.yes(), String::new()),
    })
}

fn list(project: &Project, run: &Run, questions: &[OpenQuestion]) -> Page {
    if questions.is_empty() {
        return Page::of([plain(format!("Run {} has no open question.", run.metadata.id))]);
    }
    let plan = shell_quote(&project.shown(&run.metadata.plan));
    let mut page = Page::default();
    for question in questions {
        page.line([bold(format!("Slice {}: {}", question.slice, question.title))]);
        for reason in &question.reasons {
            page.line([plain(format!("  {}", one_line(reason, 400)))]);
        }
        let verb = if question.yes() == Answer::Confirm { "confirm" } else { "approve" };
        page.line([
            dim("  to agree: "),
            command(format!("planproof {verb} {plan} --slice {}", shell_quote(&question.slice))),
        ]);
    }
    page
}
