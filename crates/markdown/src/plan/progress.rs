//! Finds the markers in which a plan records progress: checkboxes, status lines, heading marks and table cells.

use std::collections::HashMap;
use std::ops::Range;

use planproof_model::text::is_in_word_list;

use super::front_matter::Field;
use super::source::Source;
use super::topics::{STATUS_NAMES, Topic};
use crate::blocks::Shape;
use crate::inline;
use crate::lines::LineKind;
use crate::names::{NumberedTitle, Rank};

/// A piece of text that says whether something is done.
#[derive(Clone, Debug)]
pub struct Marker {
    /// The byte range to replace when marking it as done.
    pub range: Range<usize>,
    pub is_done: bool,
    /// The text that marks it as done. `None` if writing that would overwrite a remark.
    pub done_text: Option<String>,
    /// The byte range that only records progress, and so is excluded from the text that a user approves.
    pub progress_range: Range<usize>,
    /// Identifies the marker within its slice, across versions of the plan.
    pub key: String,
}

/// The progress markers of one slice.
#[derive(Clone, Debug, Default)]
pub struct SliceMarkers {
    /// The checkboxes, each with its block index.
    pub boxes: Vec<(usize, Marker)>,
    /// The heading's mark, the status lines and the todo's status. Any one of them can mark the slice as done.
    pub own: Vec<Marker>,
    /// The slice's rows in a progress table or list.
    pub rows: Vec<Marker>,
}

impl Marker {
    fn new(range: Range<usize>, is_done: bool, done: Option<String>, key: impl Into<String>) -> Self {
        let progress_range = if done.is_some() { range.clone() } else { range.start..range.start };
        Self { range, is_done, done_text: done, progress_range, key: key.into() }
    }
}

const DONE: &str = r"done|completed?|finished|implemented|shipped|landed|merged|已?完成|完了|완료|готово|выполнено|сделано|erledigt|hecho|completad[oa]|conclu[ií]d[oa]|terminé";
const OPEN: &str = r"pending|todo|to do|open|not started|not done|in[ _-]progress|wip|planned|ready|draft|approved|proposed|queued|next|未开始|待开始|进行中|未着手";
const DONE_BEFORE_REMARK: &str = " Done; was:";
const TICKS: [char; 5] = ['✅', '✓', '✔', '☑', '🟢'];

/// Returns whether a status means done. "Done (impl)" does; "Skipped" and "Done except for the docs" do not.
pub fn says_done(status: &str) -> bool {
    let words = inline::words(status);
    let is_ticked =
        status.trim_start_matches(['*', ' ']).starts_with(TICKS) || status.trim().eq_ignore_ascii_case("[x]");
    let is_qualified = pattern!(r"\b(not|partial\w*|partly|mostly|except|but|pending|progress|skipped|ready|approved|planned|when|once)\b|\b\d\d%").is_match(&words);
    (is_ticked || pattern!("^(", DONE, r")($|[^a-z])").is_match(&words)) && !is_qualified
}

/// Returns whether a status is a bare progress word, which can be overwritten without losing a remark.
fn is_bare_status(status: &str) -> bool {
    pattern!("^(", DONE, "|", OPEN, "|x|)$").is_match(&inline::words(status)) && !status.contains(['`', '<', '\\'])
}

/// Finds the progress mark in a title. Returns its byte range and whether it means done.
pub fn find_title_mark(title: &str) -> Option<(Range<usize>, bool)> {
    let worded = pattern!(
        r"(?i)[(\[（](?:status: )?(?:",
        DONE,
        "|",
        OPEN,
        r")[ ✅✓]*(?:[,:—–-]? \d[^()\[\]]*)?[)\]）]",
        r"|(?:[✅✓✔]\x{fe0f}? ?|[—–|] )\**(?:done|completed?|已?完成|完了)\**[ ✅✓]*$|(?-i)- \**(?:DONE|Done|COMPLETED?|Completed?)\**[ ✅✓]*$| (?:DONE|COMPLETED?) ?[✅✓]$",
    );
    // A check mark between words, as in "Show ✓ beside it", is part of the title.
    let is_at_an_edge = |found: &regex::Match<'_>| {
        !(title[..found.start()].trim_end().ends_with(char::is_alphabetic)
            && title[found.end()..].trim_start().starts_with(char::is_lowercase))
    };
    let ticked = || pattern!(r"[✅✓✔☑⬜☐🔲⏳]\x{fe0f}?|\[[ xX]\]").find(title).filter(is_at_an_edge);
    let found = worded
        .find(title)
        .or_else(ticked)
        .filter(|found| title[..found.start()].matches('`').count().is_multiple_of(2))?;
    let is_partial = pattern!(r"(?i-u)\b(partial\w*|mostly|in progress|not complete\w*|not done)\b").is_match(title);
    Some((
        found.range(),
        !is_partial
            && says_done(
                found
                    .as_str()
                    .trim_start_matches(['—', '–', '-', '|'])
                    .replace("tatus:", "")
                    .trim_start_matches(['(', 's', 'S', ' ']),
            ),
    ))
}

impl Source<'_> {
    /// Returns the markers of each slice, in the order of `regions`.
    pub fn markers(&self) -> Vec<SliceMarkers> {
        let mut all = vec![SliceMarkers::default(); self.regions.len()];
        for (region, markers) in self.regions.iter().zip(&mut all) {
            markers.own.extend(region.head.and_then(|head| self.heading_marker(head)));
            markers.own.extend(region.todo.and_then(|todo| self.todo_marker(todo)));
            if region.head.is_none() {
                markers.own.extend(self.plan_status());
            }
            for index in region.blocks.clone() {
                markers.boxes.extend(self.checkbox_marker(index).map(|marker| (index, marker)));
                markers.own.extend(self.status_marker(index, region.head));
            }
        }
        let ids: HashMap<_, _> =
            self.regions.iter().enumerate().map(|(index, region)| (region.id.to_lowercase(), index)).collect();
        let mut styles = HashMap::new();
        for index in (0..self.blocks.len()).filter(|index| self.region_of[*index].is_none() || self.is_head(*index)) {
            let row = self.table_row(index, &ids, &mut styles).or_else(|| self.list_row(index, &ids));
            if let Some((region, marker)) = row {
                all[region].rows.push(marker);
            }
        }
        all
    }

    /// Returns whether a slice with these markers is done. The `is_done` argument decides for each marker.
    pub fn is_done(&self, markers: &SliceMarkers, is_done: impl Fn(&Marker) -> bool) -> bool {
        let is_starred = |index: usize| {
            std::iter::once(index)
                .chain(self.ancestors(index))
                .any(|outer| !self.is_head(outer) && self.blocks[outer].tick.is_some_and(|tick| tick.is_optional))
        };
        // A ticked box does not mark the slice as done if it is a prerequisite, background, or one of a list of
        // criteria that are not all checkboxes.
        let counts_for_slice = |index: usize| match self.topics[index] {
            Some(Topic::Depends { .. } | Topic::Background) => false,
            Some(Topic::Criteria) => self.blocks[index].parent.is_none_or(|list| {
                self.inside(list)
                    .iter()
                    .take(200)
                    .all(|other| other.parent != Some(list) || !other.is_item() || other.tick.is_some())
            }),
            _ => true,
        };
        let are_ticked = markers.boxes.iter().any(|(index, marker)| is_done(marker) && counts_for_slice(*index))
            && markers.boxes.iter().all(|(index, marker)| is_done(marker) || is_starred(*index));
        are_ticked
            || markers.own.iter().any(&is_done)
            || (!markers.rows.is_empty() && markers.rows.iter().all(&is_done))
    }

    pub(crate) fn checkbox_marker(&self, index: usize) -> Option<Marker> {
        let block = &self.blocks[index];
        let tick = block.tick?;
        let line = &self.lines[block.lines.start];
        if line.kind != LineKind::Text {
            return None;
        }
        let open = line.raw.find(['[', '☐', '☑', '☒'])?;
        let (within, done) = if line.raw[open..].starts_with('[') {
            (open + 1..open + line.raw[open..].find(']')?, "x")
        } else {
            (open..open + '☐'.len_utf8(), "☑")
        };
        Some(Marker::new(
            line.document_range(within),
            tick.is_done,
            Some(done.to_owned()),
            format!("box {}", block.text),
        ))
    }

    fn heading_marker(&self, head: usize) -> Option<Marker> {
        let block = &self.blocks[head];
        let line = &self.lines[block.lines.start];
        if block.tick.is_some() || matches!(block.shape, Shape::Row(_)) {
            return None;
        }
        let Some((within, is_done)) = find_title_mark(line.raw) else {
            let is_struck = block.text.starts_with("~~");
            return if is_struck { Some(Marker::new(line.document_range(0..0), true, None, "heading")) } else { None };
        };
        let mark = &line.raw[within.clone()];
        let done = match mark.chars().next() {
            Some('[') if mark.len() == 3 => "[x]",
            Some('[') => "[DONE]",
            Some('(' | '（') => "(done)",
            _ => "✅",
        };
        let can_overwrite = is_bare_status(mark) && !line.raw.to_lowercase().contains("partial");
        let done = if can_overwrite { Some(done.to_owned()) } else { None };
        Some(Marker::new(line.document_range(within), is_done, done, "heading"))
    }

    /// Returns the marker of the slice's own `**Status:**` line. Without emphasis, the line must come first in the
    /// slice.
    fn status_marker(&self, index: usize, head: Option<usize>) -> Option<Marker> {
        let block = &self.blocks[index];
        if self.own_topics[index] != Some(Topic::Status) || block.tick.is_some() {
            return None;
        }
        let label = block.label.as_ref()?;
        let is_own = self.ancestors(index).all(|outer| {
            Some(outer) == head || Some(outer) == self.title || self.blocks[outer].shape == Shape::Paragraph
        });
        if !is_own || !(label.is_emphasised || head.is_some_and(|head| head + 1 == index)) {
            return None;
        }
        let line = &self.lines[block.lines.start];
        let value =
            line.raw.split_once([':', '：'])?.1.trim_start_matches(|c: char| c.is_whitespace() || c == '*' || c == '_');
        let from = line.raw.len() - value.len();
        let value = value.trim_end_matches(|c: char| c.is_whitespace() || c == '*' || c == '_');
        let done = if !is_bare_status(value) || value.is_empty() || value.contains(['*', ':', '：']) {
            None
        } else if value.starts_with(|c: char| !c.is_alphanumeric() && !c.is_ascii()) {
            Some("✅ done".to_owned())
        } else {
            Some("done".to_owned())
        };
        let marker = Marker::new(line.document_range(from..from + value.len()), says_done(value), done, "status");
        let gap = self.lines.get(block.lines.start + 1).filter(|next| next.is_blank() && !block.is_item());
        Some(if marker.done_text.is_some() {
            Marker { progress_range: line.start..gap.unwrap_or(line).end(), ..marker }
        } else {
            marker
        })
    }

    fn todo_marker(&self, todo: usize) -> Option<Marker> {
        let todo = &self.front_matter.todos[todo];
        let Some(status) = todo.fields.get("status") else {
            let last = self.lines[todo.lines.clone()].iter().rfind(|line| !line.is_blank())?;
            let column = todo.fields.0.first().map(|field| field.column).filter(|column| *column > 0)?;
            let added = format!("{}status: completed{}", " ".repeat(column), last.ending);
            return Some(Marker::new(last.end()..last.end(), false, Some(added), "todo"));
        };
        let marker = field_marker(status, "todo");
        let line = &self.lines[status.line];
        Some(if status.line > todo.lines.start {
            Marker { progress_range: line.start..line.end(), ..marker }
        } else {
            marker
        })
    }

    /// Returns the marker of the front matter's `status` field.
    pub(crate) fn plan_status(&self) -> Option<Marker> {
        self.front_matter
            .fields
            .get("status")
            .filter(|field| !field.range.is_empty())
            .map(|field| field_marker(field, "plan"))
    }

    /// Returns the slice that a table row refers to, and its status cell. `styles` caches each table's word for done.
    fn table_row(
        &self,
        index: usize,
        ids: &HashMap<String, usize>,
        styles: &mut HashMap<usize, Option<String>>,
    ) -> Option<(usize, Marker)> {
        let Shape::Row(Some(header)) = self.blocks[index].shape else { return None };
        let names: Vec<_> = self.cells(header).into_iter().take(20).map(inline::words).collect();
        let column = names
            .iter()
            .position(|name| is_in_word_list(STATUS_NAMES, name) || is_in_word_list("state done progress", name))?;
        let is_about_slices = |region: usize| {
            let word = &self.regions[region].word;
            self.topics[index] == Some(Topic::Progress)
                || names.iter().take(2).any(|name| name == word && !word.is_empty())
        };
        let named = |cell: &&str| {
            let name = NumberedTitle::parse(cell).or_else(|| NumberedTitle::parse(&format!("slice {cell}")))?;
            let region = *ids.get(&name.id.to_lowercase())?;
            let is_same = name.word == self.regions[region].word
                && !name.word.is_empty()
                && cell.to_lowercase().contains(&name.word);
            let is_match = is_same
                || (is_about_slices(region) && (name.word.is_empty() || !cell.to_lowercase().contains(&name.word)));
            if is_match { Some(region) } else { None }
        };
        let region = self.region_of[index].or_else(|| {
            self.cells(index)
                .iter()
                .take(2)
                .enumerate()
                .filter(|(at, _)| *at != column)
                .take(1)
                .find_map(|(_, cell)| named(cell))
        })?;
        let line = &self.lines[self.blocks[index].lines.start];
        let within = inline::cells(line.raw).into_iter().nth(column)?;
        let cell = &line.raw[within.clone()];
        if self.is_head(index) && !is_bare_status(cell) && (cell.starts_with(DONE_BEFORE_REMARK) || !says_done(cell)) {
            // A slice that is only a table row has nowhere else for its mark, so the mark goes before the remark.
            let is_done = cell.starts_with(DONE_BEFORE_REMARK);
            let range =
                line.document_range(within.start..within.start + if is_done { DONE_BEFORE_REMARK.len() } else { 0 });
            return Some((region, Marker::new(range, is_done, Some(DONE_BEFORE_REMARK.to_owned()), "row")));
        }
        let style = styles.entry(header).or_insert_with(|| {
            let rows =
                (header + 1..self.blocks.len()).take_while(|row| self.blocks[*row].shape == Shape::Row(Some(header)));
            rows.filter_map(|row| self.cells(row).get(column).copied())
                .find(|cell| says_done(cell) && is_bare_status(cell))
                .map(str::to_owned)
        });
        let word = style.as_deref().unwrap_or(match cell.trim() {
            "[ ]" => "[x]",
            mark if mark.starts_with(|c: char| !c.is_ascii() && !c.is_alphanumeric() && !"—–".contains(c)) => {
                if inline::words(mark).is_empty() {
                    "✅"
                } else {
                    "✅ Done"
                }
            }
            _ => "Done",
        });
        // An aligned table stays aligned.
        let width = if cell.ends_with("  ") || self.lines[self.blocks[header].lines.start].raw.len() == line.raw.len() {
            cell.chars().count().saturating_sub(2)
        } else {
            0
        };
        let done = if is_bare_status(cell) { Some(format!(" {word:width$} ")) } else { None };
        Some((region, Marker::new(line.document_range(within), says_done(cell), done, "row")))
    }

    /// Returns the slice and marker for a checkbox outside the slices, such as `- [ ] Milestone 2: Parser`.
    fn list_row(&self, index: usize, ids: &HashMap<String, usize>) -> Option<(usize, Marker)> {
        let block = &self.blocks[index];
        if block.tick.is_none()
            || self.region_of[index].is_some()
            || self.topics[index].is_some_and(Topic::is_about_proof)
        {
            return None;
        }
        let name = NumberedTitle::parse(&pattern!(r"^\(\d{4}-[^()]*\) ").replace(&block.text, ""))
            .filter(|name| (name.has_separator || says_done(&name.title)) && name.rank != Rank::Number)?;
        let region = *ids.get(&name.id.to_lowercase()).filter(|region| self.regions[**region].word == name.word)?;
        Some((region, self.checkbox_marker(index)?))
    }
}

fn field_marker(field: &Field, key: &str) -> Marker {
    let value = field.value.split(" #").next().unwrap_or_default();
    let done = Some(if field.range.is_empty() { " completed" } else { "completed" }.to_owned());
    Marker::new(field.range.clone(), says_done(value), done, key)
}
