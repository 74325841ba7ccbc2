//! The debug log on stderr. `--verbose` or `PLANPROOF_LOG` turns it on.

use std::io::{self, Write};

use planproof_secrets::{redact, redact_json};
use tracing_subscriber::filter::{LevelFilter, Targets};
use tracing_subscriber::layer::SubscriberExt;
use tracing_subscriber::util::SubscriberInitExt;

use crate::page::replace_control_chars;

/// Starts the debug log if it is enabled. A filter in `PLANPROOF_LOG` takes precedence over `--verbose`.
pub fn start(is_verbose: bool) {
    let setting = std::env::var("PLANPROOF_LOG").unwrap_or_default();
    let filter = match parse_filter(&setting) {
        Some(filter) => filter,
        None if is_verbose => all_own_crates(),
        None => return,
    };
    let format = tracing_subscriber::fmt::layer().with_ansi(false).with_timer(tracing_subscriber::fmt::time::uptime());
    // This fails only if a log has been started already.
    let _ = tracing_subscriber::registry().with(filter).with(format.with_writer(Entry::default)).try_init();
}

/// Parses `PLANPROOF_LOG`. Returns `None` if it disables logging. A value that contains `=` names its targets, as in
/// `planproof_exec=debug`.
fn parse_filter(setting: &str) -> Option<Targets> {
    if ["", "0", "off", "false"].contains(&setting) {
        return None;
    }
    match setting.parse() {
        Ok(targets) if setting.contains('=') => Some(targets),
        _ => Some(all_own_crates()),
    }
}

/// Returns a filter that enables all of planproof's own crates and none of its dependencies.
fn all_own_crates() -> Targets {
    Targets::new().with_target("planproof", LevelFilter::DEBUG)
}

/// Buffers one log entry, then redacts and writes it on drop. A credential split across two writes would otherwise
/// escape redaction.
#[derive(Default)]
struct Entry(Vec<u8>);

impl Write for Entry {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Drop for Entry {
    fn drop(&mut self) {
        let text = String::from_utf8_lossy(&self.0);
        let line = replace_control_chars(&redact(&redact_json(text.trim_end())));
        let _ = io::stderr().write_all(format!("{line}\n").as_bytes());
    }
}
