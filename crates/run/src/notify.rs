//! Sends notifications through the configured command and webhook. A failure here is only a warning.

use std::time::Duration;

use planproof_exec::{Cmd, End, Supervision};
use planproof_model::run::{Event, Run, RunStatus};
use planproof_model::text::one_line;
use planproof_project::{ErrorKind, Invocation, web};
use planproof_secrets::{redact, redact_value};
use serde_json::{Value, json};

use crate::views::report::RunReport;

const TIMEOUT: Duration = Duration::from_secs(10);

/// Notifies that a run has ended or waits. Sends nothing after an interrupt, which the user already knows about.
pub fn run_stopped(invocation: &Invocation<'_>, report: &RunReport) {
    if report.error.as_ref().is_some_and(|error| error.kind == ErrorKind::Interrupted) {
        return;
    }
    let (event, state) = match (report.status, &report.waiting) {
        (RunStatus::Completed, _) => ("completed", "is proven".to_owned()),
        (_, Some(waiting)) => ("waiting", format!("waits, since {}", waiting.message)),
        _ => ("blocked", "is blocked".to_owned()),
    };
    let command =
        report.waiting.as_ref().map(|waiting| &waiting.command).or(report.next.first().map(|step| &step.command));
    let details = json!({"run": report.run, "plan": report.plan, "branch": report.branch, "command": command});
    send(invocation, event, &format!("{} {state}", report.title), details);
}

/// Notifies of each question that `events` have raised. If the run stops there, [`run_stopped`] says so instead.
pub fn questions_raised(invocation: &Invocation<'_>, run: &Run, events: &[Event]) {
    if run.actions().is_empty() {
        return;
    }
    for question in run.questions_raised_by(events) {
        let plan = invocation.project.shown(&run.metadata.plan);
        let command = format!("planproof review {}", planproof_project::shell_quote(&plan));
        let details = json!({"run": run.metadata.id, "plan": plan, "branch": run.metadata.branch, "slice": question.slice, "command": command});
        let message = format!(
            "{} goes on, and slice {} has a question: {}",
            run.config.plan.title, question.slice, question.summary
        );
        send(invocation, "question", &message, details);
    }
}

/// Sends one notification. `details` must be a JSON object, to which the common fields are added.
pub fn send(invocation: &Invocation<'_>, event: &str, message: &str, mut details: Value) {
    let settings = &invocation.project.config.notify;
    let message = one_line(&redact(message), 500);
    let project = invocation.project.root.file_name().unwrap_or_default().to_string_lossy();
    // Chat services display `text`, and treat these three characters as markup.
    let text = format!("{project}: {message}").replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;");
    for (key, value) in [("event", event), ("project", &project), ("message", &message), ("text", &text)] {
        details[key] = value.into();
    }
    // Discord displays `content`, and would notify everyone who is mentioned in it.
    details["content"] = format!("{project}: {message}").into();
    details["allowed_mentions"] = json!({"parse": []});
    redact_value(&mut details);
    let body = details.to_string();
    let ran =
        settings.command.as_ref().map(|command| ("command", run_command(invocation, command, event, &message, &body)));
    let posted = settings.webhook.as_ref().map(|address| ("webhook", post_webhook(address, &body)));
    for (setting, why) in ran.into_iter().chain(posted).filter_map(|(setting, result)| Some((setting, result.err()?))) {
        invocation.observer.warn(&format!("notify.{setting} failed: {}", one_line(&why, 300)));
    }
}

/// Runs the notification command, with `body` on its standard input.
fn run_command(
    invocation: &Invocation<'_>,
    command: &str,
    event: &str,
    message: &str,
    body: &str,
) -> Result<(), String> {
    let cmd = Cmd::shell(command)
        .cwd(&invocation.project.root)
        .env("PLANPROOF_EVENT", event)
        .env("PLANPROOF_MESSAGE", message);
    let mut output = Vec::new();
    let mut execute = || {
        let input = tempfile::NamedTempFile::new()?;
        std::fs::write(&input, format!("{body}\n"))?;
        let supervision =
            Supervision { timeout: TIMEOUT, cancel: invocation.cancel, input: Some(input.path()), merge_output: true };
        cmd.supervise(supervision, &mut |_, bytes| {
            output.extend(bytes.iter().take(1000_usize.saturating_sub(output.len())));
            true
        })
    };
    match execute().map_err(|error| error.to_string())?.end {
        End::Exited(0) => Ok(()),
        end => Err(format!("it {end} {}", String::from_utf8_lossy(&output))),
    }
}

/// Posts `body` to the webhook. Its address is a secret, so `$NAME` reads it from the environment and errors omit it.
fn post_webhook(address: &str, body: &str) -> Result<(), String> {
    let address = match address.strip_prefix('$') {
        Some(name) => std::env::var(name).map_err(|_| format!("{name} is not set"))?,
        None => address.to_owned(),
    };
    match web::client(TIMEOUT).post(&address).content_type("application/json").send(body) {
        Ok(reply) if reply.status().is_success() => Ok(()),
        Ok(reply) => Err(format!("it answered {}", reply.status())),
        Err(error) => Err(error.to_string().replace(&address, "the address")),
    }
}
