//! Buffers that hold a program's output in bounded memory.

use std::collections::VecDeque;

/// A buffer for the start and the end of some output. The middle is dropped once both halves are full.
#[derive(Debug)]
pub struct Capture {
    head: Vec<u8>,
    tail: VecDeque<u8>,
    half: usize,
    dropped: usize,
}

impl Capture {
    /// Creates a buffer that keeps at most `limit` bytes, half from each end.
    pub fn new(limit: usize) -> Self {
        Self { head: Vec::new(), tail: VecDeque::new(), half: limit / 2, dropped: 0 }
    }

    pub fn push(&mut self, bytes: &[u8]) {
        let (head, rest) = bytes.split_at(bytes.len().min(self.half - self.head.len()));
        self.head.extend_from_slice(head);
        self.tail.extend(rest);
        let excess = self.tail.len().saturating_sub(self.half);
        self.tail.drain(..excess);
        self.dropped += excess;
    }

    /// Returns the output as text, with a marker in place of any dropped bytes.
    pub fn into_text(mut self) -> String {
        if self.dropped > 0 {
            self.head.extend_from_slice(format!("\n[{} bytes left out]\n", self.dropped).as_bytes());
        }
        self.head.extend(self.tail);
        String::from_utf8(self.head).unwrap_or_else(|error| String::from_utf8_lossy(error.as_bytes()).into_owned())
    }
}

/// Splits a stream into lines, and skips those that are longer than a limit.
#[derive(Debug)]
pub struct Lines {
    line: Vec<u8>,
    limit: usize,
    too_long: bool,
}

impl Lines {
    pub fn new(limit: usize) -> Self {
        Self { line: Vec::new(), limit, too_long: false }
    }

    /// Appends `bytes`, and calls `each` with every completed line, including its line break.
    pub fn push(&mut self, bytes: &[u8], mut each: impl FnMut(&[u8])) {
        for piece in bytes.split_inclusive(|byte| *byte == b'\n') {
            self.too_long |= self.line.len() + piece.len() > self.limit;
            if !self.too_long {
                self.line.extend_from_slice(piece);
            }
            if piece.ends_with(b"\n") {
                if !self.too_long {
                    each(&self.line);
                }
                self.line.clear();
                self.too_long = false;
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_capture_keeps_both_ends() {
        let mut capture = Capture::new(6);
        for bytes in [&b"ab"[..], b"cdefg", b"hij"] {
            capture.push(bytes);
        }
        assert_eq!(capture.into_text(), "abc\n[4 bytes left out]\nhij");
    }

    #[test]
    fn lines_cross_chunks_and_a_long_one_is_skipped_whole() {
        let mut lines = Lines::new(4);
        let mut seen = Vec::new();
        for bytes in [&b"a"[..], b"b\ntoo", b" long\nc\n"] {
            lines.push(bytes, |line| seen.push(line.to_vec()));
        }
        assert_eq!(seen, [&b"ab\n"[..], b"c\n"]);
    }
}
