//! A service and a timer of the user's own.

use std::path::{Path, PathBuf};

use planproof_project::Result;

use super::{Cadence, Entry, call, user_home};

pub fn folder() -> Result<PathBuf> {
    let named = std::env::var_os("XDG_CONFIG_HOME").map(PathBuf::from).filter(|path| path.is_absolute());
    Ok(named.map_or_else(|| user_home().map(|home| home.join(".config")), Ok)?.join("systemd/user"))
}

/// Each file's name and text.
pub fn units(entry: &Entry<'_>) -> [(String, String); 2] {
    let literal = |text: &str| text.replace('%', "%%");
    let quoted = |text: &str| format!("\"{}\"", literal(text).replace('"', "\\\""));
    let variables: Vec<_> = entry.variables.iter().map(|(name, value)| quoted(&format!("{name}={value}"))).collect();
    let words: Vec<_> = entry.words.iter().map(|word| quoted(word)).collect();
    let (folder, time) = (literal(entry.folder), entry.at.strftime("%H:%M"));
    let when = match entry.cadence {
        Cadence::Hourly => format!("*-*-* *:{:02}", entry.at.minute()),
        Cadence::Daily => format!("*-*-* {time}"),
        Cadence::Weekly => format!("Mon *-*-* {time}"),
    };
    let heading = format!("[Unit]\nDescription=planproof in {folder}\n");
    // A cycle that is blocked or waits has done its job.
    let service = format!(
        "{heading}\n[Service]\nType=oneshot\nWorkingDirectory={folder}\nEnvironment={}\nExecStart={}\nStandardOutput=append:{}\nSuccessExitStatus=1 3\n",
        variables.join(" "),
        words.join(" "),
        literal(entry.log)
    );
    let timer =
        format!("{heading}\n[Timer]\nOnCalendar={when}\nPersistent=true\n\n[Install]\nWantedBy=timers.target\n");
    [(format!("{}.service", entry.name), service), (format!("{}.timer", entry.name), timer)]
}

pub fn switch(file: &Path, is_on: bool) -> Result<()> {
    let Some(timer) = file
        .file_name()
        .and_then(|name| name.to_str())
        .filter(|_| file.extension().is_some_and(|kind| kind == "timer"))
    else {
        return Ok(());
    };
    call("systemctl", &["--user", "daemon-reload"], "")?;
    call("systemctl", &["--user", if is_on { "enable" } else { "disable" }, "--now", timer], "").map(drop)
}
