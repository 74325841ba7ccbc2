//! Reads the lines that an auditor cited.

use planproof_model::audit::{Evidence, Side};
use planproof_model::run::Run;
use planproof_model::text::truncate_with_note;
use planproof_project::{Project, Result};
use serde::Serialize;

use crate::views::summary::Diff;

const LINES_AROUND: usize = 2;
const LINES_SHOWN: usize = 200;
const FILE_LIMIT: usize = 8 << 20;

#[derive(Debug, Serialize)]
pub struct Citation {
    /// Relative to the repository's root.
    pub path: String,
    pub line: usize,
    pub end_line: usize,
    pub at: Side,
    /// The slice changed one of the lines.
    pub changed: bool,
    /// The cited lines and a few around them, read from git, each with its line number.
    pub lines: Vec<(usize, String)>,
    /// The number of cited lines that `lines` lacks.
    pub lines_left_out: usize,
    pub is_binary: bool,
}

impl Citation {
    /// Returns `None` for evidence that cites no lines. Without `diff`, the lines themselves are left out.
    pub(super) fn read(project: &Project, run: &Run, diff: Option<&Diff>, evidence: &Evidence) -> Result<Option<Self>> {
        let Evidence::Lines { path, line, end_line, at, changed, .. } = evidence.clone() else { return Ok(None) };
        let path = run.metadata.project.to_repo(&path).unwrap_or(path);
        let bytes = match diff {
            Some(diff) => {
                let commit = if at == Side::Base { &diff.from } else { &diff.to };
                project.repo.read(commit, &path, FILE_LIMIT)?.unwrap_or_default()
            }
            None => Vec::new(),
        };
        let file = planproof_model::encoding::decode(&bytes);
        let is_binary = file.text.contains('\0');
        let text = planproof_secrets::redact(if is_binary { "" } else { &file.text });
        let is_near = |number: usize| number + LINES_AROUND >= line && number <= end_line.saturating_add(LINES_AROUND);
        let near = (1..).zip(text.lines()).filter(|(number, _)| is_near(*number)).take(LINES_SHOWN);
        let lines: Vec<_> = near.map(|(number, text)| (number, truncate_with_note(text, 1000))).collect();
        let last_shown = lines.last().map_or(line.saturating_sub(1), |(number, _)| *number);
        let lines_left_out = end_line.saturating_sub(last_shown);
        Ok(Some(Self { path, line, end_line, at, changed, lines, lines_left_out, is_binary }))
    }
}
