//! Schedules cycles as a launchd agent on macOS.

use std::path::{Path, PathBuf};

use planproof_project::Result;

use super::{Cadence, Entry, call, user_home};

pub fn folder() -> Result<PathBuf> {
    Ok(user_home()?.join("Library/LaunchAgents"))
}

/// Returns the name and text of the entry's property list file.
pub fn agent(entry: &Entry<'_>) -> (String, String) {
    let string = |text: &str| {
        format!("<string>{}</string>", text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;"))
    };
    let keyed = |key: &str, value: String| format!("<key>{key}</key>{value}");
    let key_count = match entry.cadence {
        Cadence::Hourly => 1,
        Cadence::Daily => 2,
        Cadence::Weekly => 3,
    };
    let times = [("Minute", entry.at.minute()), ("Hour", entry.at.hour()), ("Weekday", 1)];
    let when: String =
        times[..key_count].iter().map(|(key, number)| keyed(key, format!("<integer>{number}</integer>"))).collect();
    let fields = [
        keyed("Label", string(&entry.name)),
        keyed(
            "ProgramArguments",
            format!("<array>{}</array>", entry.words.iter().map(|word| string(word)).collect::<String>()),
        ),
        keyed("WorkingDirectory", string(entry.folder)),
        keyed("StartCalendarInterval", format!("<dict>{when}</dict>")),
        keyed("StandardOutPath", string(entry.log)),
        keyed("StandardErrorPath", string(entry.log)),
    ];
    let text = format!(
        "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<plist version=\"1.0\">\n<dict>\n  {}\n</dict>\n</plist>\n",
        fields.join("\n  ")
    );
    (format!("{}.plist", entry.name), text)
}

pub fn set_enabled(file: &Path, is_enabled: bool) -> Result<()> {
    let domain = format!("gui/{}", rustix::process::getuid().as_raw());
    call("launchctl", &[if is_enabled { "bootstrap" } else { "bootout" }, &domain, &file.to_string_lossy()], "")
        .map(drop)
}
