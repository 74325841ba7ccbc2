//! Text for the terminal. All of it passes through here, so that nothing a plan or an agent wrote can act as an
//! escape sequence.

use std::fmt::Write;

use anstyle::{AnsiColor, Style};
pub use planproof_format::page::*;

/// With colours, which the stream strips where they are not wanted.
pub fn draw(page: &Page) -> String {
    let mut text = String::new();
    for line in page.lines() {
        for Span(tone, words) in line {
            let style = match tone {
                Tone::Plain => Style::new(),
                Tone::Bold => Style::new().bold(),
                Tone::Dim => Style::new().dimmed(),
                Tone::Good => AnsiColor::Green.on_default(),
                Tone::Bad => AnsiColor::Red.on_default(),
                Tone::Wary => AnsiColor::Yellow.on_default(),
                Tone::Command => AnsiColor::Cyan.on_default(),
            };
            let _ = write!(text, "{style}{}{style:#}", harmless(&planproof_secrets::redact(words)));
        }
        text.push('\n');
    }
    text
}
