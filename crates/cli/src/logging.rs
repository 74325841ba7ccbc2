//! The debug log on stderr. `--verbose` or `PLANPROOF_LOG` turns it on.

use std::io::{self, Write};

use planproof_secrets::{redact, redact_json};
use tracing_subscriber::filter::{LevelFilter, Targets};
use tracing_subscriber::layer::SubscriberExt;
use tracing_subscriber::util::SubscriberInitExt;

use crate::page::harmless;

pub fn start(is_verbose: bool) {
    let setting = std::env::var("PLANPROOF_LOG").unwrap_or_default();
    let Some(filter) = filter(&setting).or_else(|| is_verbose.then(everything)) else { return };
    let format = tracing_subscriber::fmt::layer().with_ansi(false).with_timer(tracing_subscriber::fmt::time::uptime());
    // This fails only if a log has been started already.
    let _ = tracing_subscriber::registry().with(filter).with(format.with_writer(Entry::default)).try_init();
}

/// `None` if the setting asks for no log. One with `=` in it names its targets, as in `planproof_exec=debug`.
fn filter(setting: &str) -> Option<Targets> {
    if ["", "0", "off", "false"].contains(&setting) {
        return None;
    }
    match setting.parse() {
        Ok(targets) if setting.contains('=') => Some(targets),
        _ => Some(everything()),
    }
}

/// All of planproof's own crates, and none of its dependencies.
fn everything() -> Targets {
    Targets::new().with_target("planproof", LevelFilter::DEBUG)
}

/// One entry of the log. It is written only when it is whole, so that no credential is split between two writes.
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
        let line = harmless(&redact(&redact_json(text.trim_end())));
        let _ = io::stderr().write_all(format!("{line}\n").as_bytes());
    }
}
