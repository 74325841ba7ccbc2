//! Writes a plan's pin, or brings it up to date with the plan.

use std::collections::HashMap;
use std::path::Path;

use planproof_markdown::ProblemKind;
use planproof_project::files::write_atomically;
use planproof_project::{Project, Result};
use serde::Serialize;

use super::fit::{Fingerprints, lines_of};
use super::{Pin, format, path_for};
use crate::PlanFile;

const NOTE_LIMIT: usize = 100;
/// The name of the section for the plan as a whole, in [`Pinned`].
const WHOLE_PLAN: &str = "plan";

/// The result of `plan pin`.
#[derive(Debug, Serialize)]
pub struct Pinned {
    pub plan: String,
    pub pin: String,
    /// The plan had no pin before.
    pub created: bool,
    /// The sections that were written from the plan's text: the ids of slices, and "plan".
    pub read: Vec<String>,
    /// The sections of the earlier pin that no longer fitted. They are kept as comments.
    pub replaced: Vec<String>,
}

/// A section of the earlier pin.
struct OldSection<'a> {
    /// The slice's id, or `None` for the plan as a whole.
    id: Option<String>,
    fits: &'a str,
    text: &'a str,
}

/// Writes the reading of the plan at `given` to its pin. The sections of an earlier pin that still fit stay as they are.
pub fn write(project: &Project, given: &Path) -> Result<Pinned> {
    let file = PlanFile::read_unpinned(project, given)?;
    let earlier = Pin::beside(&file.file, &file.shown)?;
    let (header, old) = match &earlier {
        Some(pin) => pin.split()?,
        None => (format::HEADER, Vec::new()),
    };
    let fingerprints = Fingerprints::of(&file.text);
    let mut notes = notes(&file);
    let mut pinned = Pinned {
        plan: file.shown.clone(),
        pin: path_for(&file.shown).display().to_string(),
        created: earlier.is_none(),
        read: Vec::new(),
        replaced: Vec::new(),
    };
    let mut text = header.to_owned();
    let mut stale: HashMap<_, _> = old.iter().map(|section| (section.id.as_ref(), section)).collect();
    for slice in file.written.slices.iter().map(Some).chain([None]) {
        let id = slice.map(|slice| &slice.id);
        let fits = id.map_or(fingerprints.plan.as_str(), |id| fingerprints.slice(id));
        if let Some(kept) = stale.get(&id).filter(|section| section.fits == fits) {
            text.extend([kept.text.trim_end(), "\n\n"]);
            stale.remove(&id);
            continue;
        }
        let notes = notes.remove(&id).unwrap_or_default();
        text += &match slice {
            Some(slice) => format::slice_section(slice, fits, &notes),
            None => format::plan_section(&file.written, fits, &notes),
        };
        pinned.read.push(id.map_or(WHOLE_PLAN, String::as_str).to_owned());
    }
    for section in old.iter().filter(|section| stale.contains_key(&section.id.as_ref())) {
        text += "# This section no longer fits the plan. Copy what you still need from it.\n";
        text.extend(
            section
                .text
                .trim_end()
                .lines()
                .flat_map(|line| [if line.starts_with('#') { "" } else { "# " }, line, "\n"]),
        );
        text += "\n";
        pinned.replaced.push(section.id.as_deref().unwrap_or(WHOLE_PLAN).to_owned());
    }
    if !pinned.read.is_empty() || !pinned.replaced.is_empty() {
        let text = format!("{}\n", text.replace("\r\n", "\n").trim_end());
        // A pin may be a link to a file that the user keeps elsewhere.
        let target = path_for(&file.file);
        write_atomically(&target.canonicalize().unwrap_or(target), text.as_bytes())?;
    }
    Ok(pinned)
}

/// Returns what the reader could not use or understand, by the id of the slice that it is in.
fn notes(file: &PlanFile) -> HashMap<Option<&String>, Vec<String>> {
    let problems = file.errors.iter().chain(&file.warnings).filter(|problem| problem.kind == ProblemKind::Reading);
    let unused = file.unused.iter().map(|item| (item.line, format!("unused {}: {}", item.kind.name(), item.text)));
    let mut all: Vec<_> = problems.map(|problem| (problem.line, problem.message.clone())).chain(unused).collect();
    all.sort_by_key(|(line, _)| *line);
    let slices: Vec<_> = file.written.slices.iter().map(|slice| (lines_of(slice), &slice.id)).collect();
    let mut notes: HashMap<_, Vec<_>> = HashMap::new();
    for (line, note) in all {
        let own = notes.entry(slices.iter().find(|(lines, _)| lines.contains(&line)).map(|(_, id)| *id)).or_default();
        if own.len() < NOTE_LIMIT {
            own.push(format!("Line {line}: {note}"));
        }
    }
    notes
}

impl Pin {
    /// Returns the text above the first section, and each section with the comments directly above it.
    fn split(&self) -> Result<(&str, Vec<OldSection<'_>>)> {
        self.sections_by_id()?;
        let slices =
            self.document.slice.iter().map(|section| {
                (section.span().start, Some(section.get_ref().id.text()), section.get_ref().fits.as_str())
            });
        let plan =
            self.document.plan.iter().map(|section| (section.span().start, None, section.get_ref().fits.as_str()));
        let mut heads: Vec<_> = slices.chain(plan).collect();
        heads.sort();
        let mut starts = Vec::new();
        for (offset, ..) in &heads {
            if !self.text[*offset..].starts_with('[') {
                let error = self.error_at(*offset, "this section has no header, so it cannot be updated alone");
                return Err(error.hint("start it with a line [[slice]] or [plan]"));
            }
            let above = self.text[..*offset].trim_end_matches([' ', '\t']).split_inclusive('\n').rev();
            let comments: usize = above.take_while(|line| line.trim_start().starts_with('#')).map(str::len).sum();
            starts.push(self.text[..*offset].trim_end_matches([' ', '\t']).len() - comments);
        }
        let ends = starts.iter().copied().skip(1).chain([self.text.len()]);
        let sections = heads.into_iter().zip(starts.iter().zip(ends));
        let sections =
            sections.map(|((_, id, fits), (start, end))| OldSection { id, fits, text: &self.text[*start..end] });
        Ok((starts.first().map_or(format::HEADER, |first| &self.text[..*first]), sections.collect()))
    }
}
