//! Schedules cycles as a systemd user service and timer.

use std::path::{Path, PathBuf};

use planproof_project::Result;

use super::{Cadence, Entry, call, user_home};

pub fn folder() -> Result<PathBuf> {
    let named = std::env::var_os("XDG_CONFIG_HOME").map(PathBuf::from).filter(|path| path.is_absolute());
    Ok(named.map_or_else(|| user_home().map(|home| home.join(".config")), Ok)?.join("systemd/user"))
}

/// Returns the file name and text of the entry's service and timer units.
pub fn units(entry: &Entry<'_>) -> [(String, String); 2] {
    let literal = |text: &str| text.replace('%', "%%");
    // In a command, systemd also expands variables.
    let quoted = |text: &str| format!("\"{}\"", literal(text).replace('"', "\\\"").replace('$', "$$"));
    let words: Vec<_> = entry.words.iter().map(|word| quoted(word)).collect();
    let folder = literal(entry.folder);
    let time = entry.at.strftime("%H:%M");
    let when = match entry.cadence {
        Cadence::Hourly => format!("*-*-* *:{:02}", entry.at.minute()),
        Cadence::Daily => format!("*-*-* {time}"),
        Cadence::Weekly => format!("Mon *-*-* {time}"),
    };
    let heading = format!("[Unit]\nDescription=planproof in {folder}\n");
    // Exit codes 1 (blocked) and 3 (waiting) are normal results of a cycle, not failures of the service.
    let service = format!(
        "{heading}\n[Service]\nType=oneshot\nWorkingDirectory={folder}\nExecStart={}\nStandardOutput=append:{}\nSuccessExitStatus=1 3\n",
        words.join(" "),
        literal(entry.log)
    );
    let timer =
        format!("{heading}\n[Timer]\nOnCalendar={when}\nPersistent=true\n\n[Install]\nWantedBy=timers.target\n");
    [(format!("{}.service", entry.name), service), (format!("{}.timer", entry.name), timer)]
}

/// Enables or disables a timer unit. Does nothing for any other file.
pub fn set_enabled(file: &Path, is_enabled: bool) -> Result<()> {
    if file.extension().is_none_or(|extension| extension != "timer") {
        return Ok(());
    }
    let Some(timer) = file.file_name().and_then(|name| name.to_str()) else { return Ok(()) };
    call("systemctl", &["--user", "daemon-reload"], "")?;
    call("systemctl", &["--user", if is_enabled { "enable" } else { "disable" }, "--now", timer], "").map(drop)
}

/// Lets the user's timers run while the user is logged out. On failure, returns a warning.
pub fn enable_linger() -> std::result::Result<(), String> {
    let user = rustix::process::getuid().as_raw().to_string();
    call("loginctl", &["--no-ask-password", "enable-linger", &user], "").map(drop).map_err(|error| {
        format!("cycles run only while you are logged in, until you run `sudo loginctl enable-linger {user}` ({error})")
    })
}
