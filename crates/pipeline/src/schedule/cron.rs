//! Schedules cycles in the user's crontab.

use planproof_project::{Result, shell_quote};

use super::{Cadence, Entry, call};

pub fn line(entry: &Entry<'_>) -> String {
    let (minute, hour) = (entry.at.minute(), entry.at.hour());
    let when = match entry.cadence {
        Cadence::Hourly => format!("{minute} * * * *"),
        Cadence::Daily => format!("{minute} {hour} * * *"),
        Cadence::Weekly => format!("{minute} {hour} * * 1"),
    };
    let variables = entry.variables.iter().map(|(name, value)| format!("{name}={}", shell_quote(value)));
    let words: Vec<_> = variables.chain(entry.words.iter().map(|word| shell_quote(word))).collect();
    let command = format!("cd {} && {} >>{} 2>&1", shell_quote(entry.folder), words.join(" "), shell_quote(entry.log));
    // To cron, a bare percent sign ends the command.
    format!("{when} {} # {}\n", command.replace('%', "\\%"), entry.name)
}

/// Replaces the crontab lines that are tagged with `name`, and keeps all others.
pub fn replace(name: &str, lines: &str) -> Result<()> {
    let listed = super::output("crontab", &["-l"], "")?;
    // The exit code does not distinguish a missing crontab from other failures.
    let old =
        if listed.stderr.contains("no crontab") { String::new() } else { super::checked_stdout("crontab", listed)? };
    let kept = old.lines().filter(|line| !line.contains(&format!("# {name}-"))).flat_map(|line| [line, "\n"]);
    call("crontab", &["-"], &(kept.collect::<String>() + lines)).map(drop)
}
