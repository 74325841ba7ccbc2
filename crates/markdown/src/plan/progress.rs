//! The places where a plan keeps its progress, and what they say.

use std::collections::HashMap;
use std::ops::Range;

use super::front_matter::Field;
use super::source::Source;
use super::topics::Topic;
use crate::blocks::Shape;
use crate::inline;
use crate::lines::Kind;
use crate::names::{Name, Rank};

/// A place that says whether something is done.
#[derive(Clone, Debug)]
pub struct Site {
    pub place: Range<usize>,
    pub is_done: bool,
    /// What to put there for done. Absent where that would overwrite a remark.
    pub done: Option<String>,
    /// What is progress, and not part of what a person approves.
    pub progress: Range<usize>,
    /// Tells it from the slice's other sites, in any version of the plan.
    pub key: String,
}

#[derive(Clone, Debug, Default)]
pub struct Sites {
    /// Each with its block.
    pub boxes: Vec<(usize, Site)>,
    /// Its heading's mark, its status lines and its todo's status. Any one of them may say that it is done.
    pub own: Vec<Site>,
    /// Its rows in a progress table or list.
    pub rows: Vec<Site>,
}

impl Site {
    fn new(place: Range<usize>, is_done: bool, done: Option<String>, key: impl Into<String>) -> Self {
        let progress = if done.is_some() { place.clone() } else { place.start..place.start };
        Self { place, is_done, done, progress, key: key.into() }
    }
}

const DONE: &str = r"done|completed?|finished|implemented|shipped|landed|merged|已?完成|完了|완료|готово|выполнено|сделано|erledigt|hecho|completad[oa]|conclu[ií]d[oa]|terminé";
const OPEN: &str = r"pending|todo|to do|open|not started|not done|in[ _-]progress|wip|planned|ready|draft|approved|proposed|queued|next|未开始|待开始|进行中|未着手";
const BEFORE_REMARK: &str = " Done; was:";
const TICKS: [char; 5] = ['✅', '✓', '✔', '☑', '🟢'];

/// "Done (impl)" does; "Skipped" and "Done except for the docs" do not.
pub fn says_done(status: &str) -> bool {
    let words = inline::words(status);
    let is_ticked =
        status.trim_start_matches(['*', ' ']).starts_with(TICKS) || status.trim().eq_ignore_ascii_case("[x]");
    let is_qualified = pattern!(r"\b(not|partial\w*|partly|mostly|except|but|pending|progress|skipped|ready|approved|planned|when|once)\b|\b\d\d%").is_match(&words);
    (is_ticked || pattern!("^(", DONE, r")($|[^a-z])").is_match(&words)) && !is_qualified
}

/// Whether a status says only how far the work is.
fn is_plain(status: &str) -> bool {
    pattern!("^(", DONE, "|", OPEN, "|x|)$").is_match(&inline::words(status)) && !status.contains(['`', '<', '\\'])
}

/// The part of a title that says that it is done or open.
pub fn mark_in(title: &str) -> Option<(Range<usize>, bool)> {
    let worded = pattern!(
        r"(?i)[(\[（](?:status: )?(?:",
        DONE,
        "|",
        OPEN,
        r")[ ✅✓]*(?:[,:—–-]? \d[^()\[\]]*)?[)\]）]",
        r"|(?:[✅✓✔]\x{fe0f}? ?|[—–|] )\**(?:done|completed?|已?完成|完了)\**[ ✅✓]*$|(?-i)- \**(?:DONE|Done|COMPLETED?|Completed?)\**[ ✅✓]*$| (?:DONE|COMPLETED?) ?[✅✓]$",
    );
    // Between words, as in "Show ✓ beside it", a tick is one of them.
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
    /// For each unit, in order.
    pub fn sites(&self) -> Vec<Sites> {
        let mut all = vec![Sites::default(); self.units.len()];
        for (unit, sites) in self.units.iter().zip(&mut all) {
            sites.own.extend(unit.head.and_then(|head| self.heading_site(head)));
            sites.own.extend(unit.todo.and_then(|todo| self.todo_site(todo)));
            sites.own.extend(self.plan_status().filter(|_| unit.head.is_none()));
            for index in unit.blocks.clone() {
                sites.boxes.extend(self.box_site(index).map(|site| (index, site)));
                sites.own.extend(self.status_site(index, unit.head));
            }
        }
        let ids: HashMap<_, _> =
            self.units.iter().enumerate().map(|(index, unit)| (unit.id.to_lowercase(), index)).collect();
        let mut styles = HashMap::new();
        for index in (0..self.blocks.len()).filter(|index| self.owners[*index].is_none() || self.is_head(*index)) {
            let row = self.table_row(index, &ids, &mut styles).or_else(|| self.list_row(index, &ids));
            if let Some((unit, site)) = row {
                all[unit].rows.push(site);
            }
        }
        all
    }

    /// Whether a slice with these sites is done, taking those that `is_done` picks as done.
    pub fn is_done(&self, sites: &Sites, is_done: impl Fn(&Site) -> bool) -> bool {
        let is_starred = |index: usize| {
            std::iter::once(index)
                .chain(self.ancestors(index))
                .any(|outer| !self.is_head(outer) && self.blocks[outer].tick.is_some_and(|tick| tick.is_optional))
        };
        // A box among prerequisites, or among criteria that have none, does not speak for the slice.
        let speaks = |index: usize| match self.topics[index] {
            Some(Topic::Depends { .. } | Topic::Aside) => false,
            Some(Topic::Criteria) => self.blocks[index].parent.is_none_or(|list| {
                self.inside(list)
                    .iter()
                    .take(200)
                    .all(|other| other.parent != Some(list) || !other.is_item() || other.tick.is_some())
            }),
            _ => true,
        };
        let are_ticked = sites.boxes.iter().any(|(index, site)| is_done(site) && speaks(*index))
            && sites.boxes.iter().all(|(index, site)| is_done(site) || is_starred(*index));
        are_ticked || sites.own.iter().any(&is_done) || (!sites.rows.is_empty() && sites.rows.iter().all(&is_done))
    }

    pub fn box_site(&self, index: usize) -> Option<Site> {
        let block = &self.blocks[index];
        let (tick, line) = (block.tick?, &self.lines[block.lines.start]);
        let open = line.raw.find(['[', '☐', '☑', '☒']).filter(|_| line.kind == Kind::Text)?;
        let (within, done) = if line.raw[open..].starts_with('[') {
            (open + 1..open + line.raw[open..].find(']')?, "x")
        } else {
            (open..open + '☐'.len_utf8(), "☑")
        };
        Some(Site::new(line.place(within), tick.is_done, Some(done.to_owned()), format!("box {}", block.text)))
    }

    fn heading_site(&self, head: usize) -> Option<Site> {
        let block = &self.blocks[head];
        let line = &self.lines[block.lines.start];
        if block.tick.is_some() || matches!(block.shape, Shape::Row(_)) {
            return None;
        }
        let Some((within, is_done)) = mark_in(line.raw) else {
            return block.text.starts_with("~~").then(|| Site::new(line.place(0..0), true, None, "heading"));
        };
        let mark = &line.raw[within.clone()];
        let done = match mark.chars().next() {
            Some('[') if mark.len() == 3 => "[x]",
            Some('[') => "[DONE]",
            Some('(' | '（') => "(done)",
            _ => "✅",
        };
        Some(Site::new(
            line.place(within),
            is_done,
            Some(done.to_owned()).filter(|_| is_plain(mark) && !line.raw.to_lowercase().contains("partial")),
            "heading",
        ))
    }

    /// A `**Status:**` line of the slice's own. Without emphasis, it must be the first thing in the slice.
    fn status_site(&self, index: usize, head: Option<usize>) -> Option<Site> {
        let block = &self.blocks[index];
        let label =
            block.label.as_ref().filter(|_| self.labels[index] == Some(Topic::Status) && block.tick.is_none())?;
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
        let done = (is_plain(value) && !value.is_empty() && !value.contains(['*', ':', '：'])).then(|| {
            if value.starts_with(|c: char| !c.is_alphanumeric() && !c.is_ascii()) { "✅ done" } else { "done" }
                .to_owned()
        });
        let site = Site::new(line.place(from..from + value.len()), says_done(value), done, "status");
        let gap = self.lines.get(block.lines.start + 1).filter(|next| next.is_blank() && !block.is_item());
        Some(if site.done.is_some() { Site { progress: line.start..gap.unwrap_or(line).end(), ..site } } else { site })
    }

    fn todo_site(&self, todo: usize) -> Option<Site> {
        let todo = &self.matter.todos[todo];
        let Some(status) = todo.fields.get("status") else {
            let last = self.lines[todo.lines.clone()].iter().rfind(|line| !line.is_blank())?;
            let column = todo.fields.0.first().map(|field| field.column).filter(|column| *column > 0)?;
            let added = format!("{}status: completed{}", " ".repeat(column), last.ending);
            return Some(Site::new(last.end()..last.end(), false, Some(added), "todo"));
        };
        let (site, line) = (field_site(status, "todo"), &self.lines[status.line]);
        Some(if status.line > todo.lines.start { Site { progress: line.start..line.end(), ..site } } else { site })
    }

    /// The `status` of the front matter.
    pub fn plan_status(&self) -> Option<Site> {
        self.matter.fields.get("status").filter(|field| !field.place.is_empty()).map(|field| field_site(field, "plan"))
    }

    /// The slice that a table's row tells of, and its status cell. `styles` keeps each table's word for done.
    fn table_row(
        &self,
        index: usize,
        ids: &HashMap<String, usize>,
        styles: &mut HashMap<usize, Option<String>>,
    ) -> Option<(usize, Site)> {
        let Shape::Row(Some(header)) = self.blocks[index].shape else { return None };
        let names: Vec<_> = self.cells(header).into_iter().take(20).map(inline::words).collect();
        let column = names
            .iter()
            .position(|name| pattern!(r"^(status|state|done|progress|状态|状態|статус|estado)$").is_match(name))?;
        let is_about_slices = |unit: usize| {
            let word = &self.units[unit].word;
            self.topics[index] == Some(Topic::Progress)
                || names.iter().take(2).any(|name| name == word && !word.is_empty())
        };
        let named = |cell: &&str| {
            let name = Name::of(cell).or_else(|| Name::of(&format!("slice {cell}")))?;
            let unit = *ids.get(&name.id.to_lowercase())?;
            let is_same =
                name.word == self.units[unit].word && !name.word.is_empty() && cell.to_lowercase().contains(&name.word);
            (is_same || (is_about_slices(unit) && (name.word.is_empty() || !cell.to_lowercase().contains(&name.word))))
                .then_some(unit)
        };
        let unit = self.owners[index].or_else(|| {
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
        if self.is_head(index) && !is_plain(cell) && (cell.starts_with(BEFORE_REMARK) || !says_done(cell)) {
            // A slice that is only a row has no other place for its mark.
            let is_done = cell.starts_with(BEFORE_REMARK);
            let place = line.place(within.start..within.start + if is_done { BEFORE_REMARK.len() } else { 0 });
            return Some((unit, Site::new(place, is_done, Some(BEFORE_REMARK.to_owned()), "row")));
        }
        let style = styles.entry(header).or_insert_with(|| {
            let rows =
                (header + 1..self.blocks.len()).take_while(|row| self.blocks[*row].shape == Shape::Row(Some(header)));
            rows.filter_map(|row| self.cells(row).get(column).copied())
                .find(|cell| says_done(cell) && is_plain(cell))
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
        Some((
            unit,
            Site::new(line.place(within), says_done(cell), is_plain(cell).then(|| format!(" {word:width$} ")), "row"),
        ))
    }

    /// The slice that a box outside the slices names, as in "- [ ] Milestone 2: Parser".
    fn list_row(&self, index: usize, ids: &HashMap<String, usize>) -> Option<(usize, Site)> {
        let block = &self.blocks[index];
        block.tick.filter(|_| self.owners[index].is_none() && !self.topics[index].is_some_and(Topic::proves))?;
        let name = Name::of(&pattern!(r"^\(\d{4}-[^()]*\) ").replace(&block.text, ""))
            .filter(|name| name.is_set_off && name.rank != Rank::Number)?;
        let unit = *ids.get(&name.id.to_lowercase()).filter(|unit| self.units[**unit].word == name.word)?;
        Some((unit, self.box_site(index)?))
    }
}

fn field_site(field: &Field, key: &str) -> Site {
    let value = field.value.split(" #").next().unwrap_or_default();
    let done = Some(if field.place.is_empty() { " completed" } else { "completed" }.to_owned());
    Site::new(field.place.clone(), says_done(value), done, key)
}
