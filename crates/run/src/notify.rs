//! Telling a person who is not watching. Nothing that goes wrong here fails the work.

use std::time::Duration;

use planproof_exec::{Cmd, End, Supervision};
use planproof_model::run::RunStatus;
use planproof_model::text::one_line;
use planproof_project::{ErrorKind, Invocation, web};
use planproof_secrets::{redact, redact_value};
use serde_json::{Value, json};

use crate::views::report::RunReport;

const TIMEOUT: Duration = Duration::from_secs(10);

/// For a run that has ended or waits. Whoever has interrupted one knows of it.
pub fn run_stopped(invocation: &Invocation<'_>, report: &RunReport) {
    if report.error.as_ref().is_some_and(|error| error.kind == ErrorKind::Interrupted) {
        return;
    }
    let (event, what) = match (report.status, &report.waiting) {
        (RunStatus::Completed, _) => ("completed", "is proven".to_owned()),
        (_, Some(waiting)) => ("waiting", format!("waits, since {}", waiting.message)),
        _ => ("blocked", "is blocked".to_owned()),
    };
    let command =
        report.waiting.as_ref().map(|waiting| &waiting.command).or(report.next.first().map(|step| &step.command));
    let details = json!({"run": report.run, "plan": report.plan, "branch": report.branch, "command": command});
    send(invocation, event, &format!("{} {what}", report.title), details);
}

pub fn send(invocation: &Invocation<'_>, event: &str, message: &str, mut details: Value) {
    let (settings, message) = (&invocation.project.config.notify, one_line(&redact(message), 500));
    let project = invocation.project.root.file_name().unwrap_or_default().to_string_lossy();
    // Chat services show `text`, and would act on these three signs in it.
    let text = format!("{project}: {message}").replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;");
    for (key, value) in [("event", event), ("project", &project), ("message", &message), ("text", &text)] {
        details[key] = value.into();
    }
    redact_value(&mut details);
    let body = details.to_string();
    let ran = settings.command.as_ref().map(|command| ("command", run(invocation, command, [event, &message], &body)));
    let posted = settings.webhook.as_ref().map(|address| ("webhook", post(address, &body)));
    for (what, why) in ran.into_iter().chain(posted).filter_map(|(what, result)| Some((what, result.err()?))) {
        invocation.observer.warn(&format!("notify.{what} failed: {}", one_line(&why, 300)));
    }
}

fn run(invocation: &Invocation<'_>, command: &str, [event, message]: [&str; 2], body: &str) -> Result<(), String> {
    let cmd = Cmd::shell(command)
        .cwd(&invocation.project.root)
        .env("PLANPROOF_EVENT", event)
        .env("PLANPROOF_MESSAGE", message);
    let mut output = Vec::new();
    let mut finish = || {
        let input = tempfile::NamedTempFile::new()?;
        std::fs::write(&input, format!("{body}\n"))?;
        let how =
            Supervision { timeout: TIMEOUT, cancel: invocation.cancel, input: Some(input.path()), merge_output: true };
        cmd.supervise(how, &mut |_, bytes| {
            output.extend(bytes.iter().take(1000_usize.saturating_sub(output.len())));
            true
        })
    };
    match finish().map_err(|error| error.to_string())?.end {
        End::Exited(0) => Ok(()),
        end => Err(format!("it {end} {}", String::from_utf8_lossy(&output))),
    }
}

/// Such an address is a secret, so `$NAME` takes it from the environment, and no message shows it.
fn post(address: &str, body: &str) -> Result<(), String> {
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
