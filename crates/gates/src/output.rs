//! Captures a command's output, and extracts the part that is worth showing.

use std::collections::VecDeque;
use std::sync::LazyLock;

use planproof_exec::{Capture, Lines};
use planproof_model::text::head;
use planproof_secrets::{redact, without_escapes};
use regex::Regex;

/// Bytes kept for the log, half from each end.
const LOG_LIMIT: usize = 2 << 20;
/// The number of bytes at the start of the output that are scanned for failures.
const SCAN_LIMIT: usize = 64 << 20;
/// Output up to this size is shown in full. For longer output, this limits the excerpt of the failures.
const EXCERPT_LIMIT: usize = 6000;
const LINE_LIMIT: usize = 400;
const LINES_BEFORE: usize = 3;
const LINES_AFTER: usize = 20;

static FAILURE: LazyLock<Regex> = LazyLock::new(|| {
    let failure = r"(?x)
        ^\s*(?:FAIL|ERROR\b|not\ ok\b|---\ FAIL|panic:|Traceback|fatal\b|\[ERROR\]|E\ {3}|[●✖✗×]|\d+\ failing)
        | ^----\ .*\ stdout\ ---- | ^_{3,}\ .*\ _{3,}$ | \bpanicked\ at\b | \b[Aa]ssertion.*failed | \bFAILED\b
        | (?:^|:\s+|\s-\s|\d\s+)error(?:\[\w+\]|\ TS\d+)?[:\ ] | ^\s*\w*(?:Error|Exception)\b(?:\ \[\w+\])?(?::|$)";
    crate::pattern(failure)
});

/// Collects a command's output in bounded memory, and extracts the failures while it streams.
pub struct Transcript {
    log: Capture,
    lines: Lines,
    scanned: usize,
    failures: FailureExcerpt,
}

/// The lines that look like failures, with their context.
#[derive(Default)]
struct FailureExcerpt {
    text: String,
    /// The latest lines that are not in `text`, kept as context for the next failure.
    recent: VecDeque<String>,
    /// How many more lines to keep as context after the last failure.
    lines_to_keep: usize,
}

impl Default for Transcript {
    fn default() -> Self {
        Self {
            log: Capture::new(LOG_LIMIT),
            lines: Lines::new(64 << 10),
            scanned: 0,
            failures: FailureExcerpt::default(),
        }
    }
}

impl Transcript {
    pub fn push(&mut self, bytes: &[u8]) {
        self.log.push(bytes);
        self.scanned = self.scanned.saturating_add(bytes.len());
        if self.scanned < SCAN_LIMIT && self.failures.text.len() < EXCERPT_LIMIT {
            self.lines.push(bytes, |line| self.failures.push_line(&String::from_utf8_lossy(line)));
        }
    }

    /// Returns whether the output was too long for the log, which then lacks its middle.
    pub fn is_cut(&self) -> bool {
        self.scanned > LOG_LIMIT
    }

    /// Returns the log and an excerpt.
    /// The excerpt is the end of the output, after the first failures if the command failed.
    pub fn finish(self, passed: bool) -> (String, String) {
        let log = self.log.into_text();
        let last_lines = |count: usize, limit: usize| {
            let mut size = 0;
            let lines = log.trim_end().lines().rev().take(count).map(clean_line);
            let fitting = lines.take_while(|line| {
                size += line.len();
                size <= limit
            });
            fitting.collect::<Vec<_>>().into_iter().rev().collect::<Vec<_>>().join("\n")
        };
        let mark_cut = |end: String| {
            if end.lines().count() < log.trim_end().lines().count() { format!("[...]\n{end}") } else { end }
        };
        let excerpt = match (passed, self.failures.text.as_str()) {
            (true, _) => mark_cut(last_lines(12, 1000)),
            (false, failures) if failures.is_empty() || log.len() <= EXCERPT_LIMIT => {
                mark_cut(last_lines(usize::MAX, EXCERPT_LIMIT))
            }
            (false, failures) => format!("{failures}[...]\n{}", last_lines(30, 2000)),
        };
        (log, excerpt)
    }
}

impl FailureExcerpt {
    fn push_line(&mut self, line: &str) {
        let line = clean_line(line);
        if self.text.len() >= EXCERPT_LIMIT {
            return;
        }
        if FAILURE.is_match(&line) {
            if self.lines_to_keep == 0 {
                self.text.push_str("[...]\n");
            }
            self.text.extend(self.recent.drain(..).map(|line| line + "\n"));
            self.lines_to_keep = LINES_AFTER + 1;
        }
        if self.lines_to_keep > 0 {
            self.lines_to_keep -= 1;
            self.text.extend([line.as_str(), "\n"]);
        } else {
            self.recent.push_back(line);
            self.recent.drain(..self.recent.len().saturating_sub(LINES_BEFORE));
        }
    }
}

/// Returns the line as a terminal would finally show it, without colours. A very long line is cut.
pub(crate) fn visible_line(line: &str) -> String {
    let last_drawn = line.trim_end_matches(['\r', '\n']).rsplit('\r').next().unwrap_or_default();
    without_escapes(head(last_drawn, LINE_LIMIT * 16)).into_owned()
}

/// Truncates long text. It is redacted first, because a truncated credential is no longer recognised.
pub(crate) fn shorten(text: String) -> String {
    if text.len() > LINE_LIMIT { head(&redact(&text), LINE_LIMIT).to_owned() } else { text }
}

/// Returns the visible line, redacted and truncated.
fn clean_line(line: &str) -> String {
    head(&redact(&visible_line(line.trim_end())), LINE_LIMIT).to_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn excerpt(output: &str) -> String {
        let mut transcript = Transcript::default();
        output.as_bytes().chunks(1000).for_each(|chunk| transcript.push(chunk));
        transcript.finish(false).1
    }

    #[test]
    fn a_failure_is_found_in_the_middle_of_long_output() {
        let noise = "test handles_error::and_failure ... ok\n".repeat(2000);
        for failure in [
            "AssertionError: 9 != 3",
            "thread 'a' panicked at src/a.rs:3:5:",
            "error[E0308]: mismatched types",
            "src/a.ts(3,1): error TS2322: wrong",
            "--- FAIL: TestSub (0.00s)",
            "not ok 4 - sub",
            "  ● calc › sub",
            "E       assert 9 == 3",
        ] {
            let shown = excerpt(&format!("{noise}{failure}\nthe detail\n{noise}the end"));
            assert!(shown.contains(&format!("{failure}\nthe detail")) && shown.ends_with("the end"), "{failure}");
            assert!(shown.len() < 3000, "{failure}");
        }
    }

    #[test]
    fn colours_and_redrawn_lines_are_cleaned() {
        assert_eq!(excerpt("10%\r100%\r\n\x1b[31mred\x1b[0m\x1b]0;title\x07\n"), "100%\nred");
    }
}
