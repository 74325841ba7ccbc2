//! A command's output and exit code, with assertions on them.

use std::fmt;
use std::process::Command;

use serde_json::Value;

pub struct Outcome {
    /// `None` if a signal killed the process.
    pub code: Option<i32>,
    pub out: String,
    pub err: String,
}

impl Outcome {
    pub fn of(command: &mut Command) -> Self {
        let output = command.output().unwrap();
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        Self { code: output.status.code(), out: text(&output.stdout), err: text(&output.stderr) }
    }

    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, Some(code), "{self}");
        self
    }

    /// Asserts that stderr or stdout contains `words`.
    #[track_caller]
    pub fn says(self, words: &str) -> Self {
        assert!(self.err.contains(words) || self.out.contains(words), "no {words:?} in:\n{self}");
        self
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.out).unwrap_or_else(|_| panic!("stdout is not one JSON document:\n{self}"))
    }

    /// Returns the status of each slice, separated by spaces.
    pub fn statuses(&self) -> String {
        words(self.json()["slices"].as_array().unwrap().iter().map(|slice| &slice["status"]))
    }

    pub fn reasons(&self, slice: usize) -> String {
        words(self.json()["slices"][slice]["reasons"].as_array().unwrap().iter())
    }
}

fn words<'a>(values: impl Iterator<Item = &'a Value>) -> String {
    values.map(|value| value.as_str().unwrap()).collect::<Vec<_>>().join(" ")
}

impl fmt::Display for Outcome {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "--- stderr\n{}--- stdout\n{}--- exit {}", self.err, self.out, self.code.unwrap_or(-1))
    }
}
