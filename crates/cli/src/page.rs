//! Renders a [`Page`] for the terminal. All text passes through here, so that text from a plan or an agent can never
//! act as an escape sequence.

use std::fmt::Write;

use anstyle::{AnsiColor, Style};
pub use planproof_format::page::*;

/// Returns the page as redacted text with ANSI colours. The output stream strips the colours where they are not wanted.
pub fn to_ansi(page: &Page) -> String {
    let mut text = String::new();
    for line in page.lines() {
        for Span(tone, content) in line {
            let style = match tone {
                Tone::Plain => Style::new(),
                Tone::Bold => Style::new().bold(),
                Tone::Dim => Style::new().dimmed(),
                Tone::Good => AnsiColor::Green.on_default(),
                Tone::Bad => AnsiColor::Red.on_default(),
                Tone::Warn => AnsiColor::Yellow.on_default(),
                Tone::Command => AnsiColor::Cyan.on_default(),
            };
            let _ = write!(text, "{style}{}{style:#}", replace_control_chars(&planproof_secrets::redact(content)));
        }
        text.push('\n');
    }
    text
}
