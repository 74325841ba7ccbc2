//! Schedules cycles in the user's crontab.

use planproof_project::{Code, Error, Result, shell_quote};

use super::{Cadence, Entry, call};

/// Debian's cron refuses a command of this many bytes or more.
const COMMAND_LIMIT: usize = 999;

pub fn line(entry: &Entry<'_>) -> Result<String> {
    let (minute, hour) = (entry.at.minute(), entry.at.hour());
    let when = match entry.cadence {
        Cadence::Hourly => format!("{minute} * * * *"),
        Cadence::Daily => format!("{minute} {hour} * * *"),
        Cadence::Weekly => format!("{minute} {hour} * * 1"),
    };
    let words: Vec<_> = entry.words.iter().map(|word| shell_quote(word)).collect();
    let command = format!("cd {} && {} >>{} 2>&1", shell_quote(entry.folder), words.join(" "), shell_quote(entry.log));
    // To cron, a bare percent sign ends the command.
    let command = format!("{} # {}", command.replace('%', "\\%"), entry.name);
    if command.len() >= COMMAND_LIMIT {
        return Err(Error::input(
            Code::Usage,
            format!("the crontab command has {} bytes, which is too long for cron", command.len()),
        )
        .hint("use --format systemd, or shorter paths for the project and PLANPROOF_HOME"));
    }
    Ok(format!("{when} {command}\n"))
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
