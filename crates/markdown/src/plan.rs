//! Reading a plan in the native form.

use std::collections::HashSet;

use planproof_model::text::one_line;
use planproof_model::{Plan, Slice};

use crate::lines::{self, Kind, Line};
use crate::outline::{self, Section};
use crate::{Problem, criteria, files, inline};

/// The largest plan, in bytes.
pub const SIZE_LIMIT: usize = 8 << 20;
const SLICE_LIMIT: usize = 1000;

#[derive(Clone, Debug)]
pub struct Reading {
    pub plan: Plan,
    pub warnings: Vec<Problem>,
}

/// One entry of a list under a label.
#[derive(Debug)]
pub(crate) struct Item {
    pub line: usize,
    pub text: String,
    pub is_nested: bool,
    pub is_code: bool,
}

impl Item {
    pub fn brief(&self) -> String {
        one_line(&self.text, 80)
    }
}

pub fn read_plan(text: &str) -> Result<Reading, Problem> {
    let lines = lines::split(text);
    let sections = outline::sections(&lines);
    check_outline(&lines, &sections)?;
    let mut warnings = Vec::new();
    let mut slices: Vec<Slice> = Vec::new();
    for section in &sections {
        let previous = slices.last().map(|slice| slice.id.as_str());
        slices.push(read_slice(section, previous, &mut warnings)?);
    }
    let inside: HashSet<_> = sections.iter().flat_map(|section| section.lines).map(|line| line.number).collect();
    let outside: Vec<_> = lines.iter().filter(|line| !inside.contains(&line.number)).collect();
    let is_slice_part =
        |line: &&&Line<'_>| line.kind == Kind::Text && opens_part(line).is_some_and(|(name, _)| name == "acceptance");
    let stray = outside.iter().filter(is_slice_part).map(|line| line.number);
    warnings.extend(stray.map(|line| {
        Problem::new(
            line,
            "these criteria are in no slice, so nothing checks them",
            "give them a heading such as \"### Slice 1: Title\"",
        )
    }));
    let title = outside.iter().find(|line| line.kind == Kind::Heading(1));
    let plan = Plan {
        title: title.and_then(|line| line.heading()).map(|(_, text)| without_plan_label(text)).unwrap_or_default(),
        context: joined(outside.iter().copied().filter(|line| Some(line.number) != title.map(|title| title.number))),
        risks: risks(&outside),
        slices,
    };
    check_dependencies(&plan)?;
    Ok(Reading { plan, warnings })
}

fn check_outline(lines: &[Line<'_>], sections: &[Section<'_>]) -> Result<(), Problem> {
    const EXAMPLE: &str = "start each slice with a heading such as \"### Slice 1: Add sub\"";
    let is_swallowed = |line: &&Line<'_>| {
        line.kind == Kind::Code { open_ended: true }
            && lines::heading_level(line.text).is_some()
            && outline::slice_heading(line.text).is_some()
    };
    if let Some(line) = lines.iter().find(is_swallowed) {
        let message = "this slice lies inside a code block that is never closed";
        return Err(Problem::new(line.number, message, "close the block above it with ```"));
    }
    if let Some(line) = lines.iter().find(|line| line.text.contains("\r#")) {
        return Err(Problem::new(
            line.number,
            "lines here end in a lone carriage return",
            "save the file with LF or CRLF line endings",
        ));
    }
    if sections.is_empty() {
        let message = if lines.iter().all(Line::is_blank) { "the plan is empty" } else { "the plan has no slices" };
        return Err(Problem::new(1, message, EXAMPLE));
    }
    if let Some(extra) = sections.get(SLICE_LIMIT) {
        return Err(Problem::new(
            extra.lines[0].number,
            format!("a plan has at most {SLICE_LIMIT} slices"),
            "split the plan",
        ));
    }
    let mut ids = HashSet::new();
    match sections.iter().find(|section| !ids.insert(section.id.to_lowercase())) {
        Some(twin) => {
            Err(Problem::new(twin.lines[0].number, format!("a second slice has the id {}", twin.id), "renumber it"))
        }
        None => Ok(()),
    }
}

fn read_slice(section: &Section<'_>, previous: Option<&str>, warnings: &mut Vec<Problem>) -> Result<Slice, Problem> {
    let line = section.lines[0].number;
    let items = |names: &[&str]| items_under(&section.lines[1..], names);
    let criteria = criteria::read(&items(&["acceptance", "acceptance criteria"]), warnings);
    if criteria.is_empty() && !section.is_done() {
        let message = format!(
            "slice {} has no acceptance criteria, so only the audit and the project's checks can prove it",
            section.id
        );
        warnings.push(Problem::new(line, message, "list them under \"**Acceptance:**\""));
    }
    let depends_on = match items(&["depends on"]).as_slice() {
        [] => previous.map(str::to_owned).into_iter().collect(),
        items => items.iter().flat_map(|item| dependencies(&item.text)).collect(),
    };
    Ok(Slice {
        id: section.id.clone(),
        title: if section.title.is_empty() { format!("Slice {}", section.id) } else { one_line(&section.title, 200) },
        line,
        text: joined(section.lines.iter()),
        done: section.is_done(),
        files: files::read(&items(&["files"]))?,
        criteria,
        depends_on,
    })
}

/// The label that a line opens a part of a slice with, and the rest of that line.
fn opens_part<'a>(line: &'a Line<'_>) -> Option<(String, &'a str)> {
    const KNOWN: [&str; 5] = ["files", "acceptance", "acceptance criteria", "depends on", "status"];
    if let Some((_, heading)) = line.heading() {
        return Some((outline::words(heading), ""));
    }
    let (name, rest) =
        inline::label(inline::bullet(line.text).unwrap_or(line.text)).filter(|_| line.kind == Kind::Text)?;
    let is_bold = line.text.starts_with("**");
    let is_known = KNOWN.contains(&name.as_str()) && (inline::bullet(line.text).is_none() || line.text.contains("**"));
    (is_bold || is_known).then_some((name, rest))
}

/// The entries under each label with one of these names.
fn items_under(lines: &[Line<'_>], names: &[&str]) -> Vec<Item> {
    let mut items: Vec<Item> = Vec::new();
    let (mut is_inside, mut is_first, mut follows_text, mut margin) = (false, true, false, None);
    for line in lines.iter().filter(|line| line.kind != Kind::Comment) {
        let item =
            |text: &str, is_nested, is_code| Item { line: line.number, text: text.to_owned(), is_nested, is_code };
        let is_code = matches!(line.kind, Kind::Code { .. });
        if let Some((name, rest)) = opens_part(line) {
            (is_inside, is_first, follows_text, margin) =
                (names.contains(&name.as_str()), rest.is_empty(), !rest.is_empty(), None);
            items.extend((is_inside && !rest.is_empty()).then(|| item(rest, false, false)));
            continue;
        }
        if !is_inside || (line.is_blank() && !is_code) || line.text.trim() == "---" {
            follows_text = false;
            continue;
        }
        let is_indented = margin.is_some_and(|margin| line.indent() >= margin + 2);
        match (inline::bullet(line.text).filter(|_| !is_code), items.last_mut().filter(|_| !is_first)) {
            (Some(text), _) => {
                margin.get_or_insert(line.indent());
                items.push(item(text, is_indented, false));
            }
            (None, Some(last)) if is_code && last.is_code => last.text = format!("{}\n{}", last.text, line.text),
            (None, Some(last))
                if !is_code
                    && !last.is_code
                    && (follows_text || is_indented)
                    && (margin.is_some() || !line.text.starts_with('`') && inline::label(line.text).is_none()) =>
            {
                last.text = format!("{} {}", last.text, line.text.trim());
            }
            // A paragraph after the list is no part of it.
            (None, Some(_)) if margin.is_some() && !is_indented => is_inside = false,
            (None, _) => items.push(item(line.text.trim(), is_indented, is_code)),
        }
        (is_first, follows_text) = (false, true);
    }
    items
}

fn dependencies(text: &str) -> Vec<String> {
    let listed = text.split('(').next().unwrap_or_default();
    if inline::is_none(listed) {
        return Vec::new();
    }
    let words =
        listed.split(|c: char| c.is_whitespace() || ",;&".contains(c)).map(|w| w.trim_matches(['`', '*', '.', '#']));
    let is_filler = |word: &&str| ["", "and", "slice", "slices"].contains(&word.to_lowercase().as_str());
    words.filter(|word| !is_filler(word)).map(str::to_owned).collect()
}

fn check_dependencies(plan: &Plan) -> Result<(), Problem> {
    const HINT: &str = "write \"**Depends on:** 1, 2\" with the ids of other slices, or \"**Depends on:** none\"";
    let ids: HashSet<_> = plan.slices.iter().map(|slice| &slice.id).collect();
    for slice in &plan.slices {
        if let Some(unknown) = slice.depends_on.iter().find(|id| !ids.contains(id)) {
            let message =
                format!("slice {} depends on \"{}\", which is no slice of this plan", slice.id, one_line(unknown, 40));
            return Err(Problem::new(slice.line, message, HINT));
        }
    }
    let (mut ordered, mut rest): (HashSet<&String>, Vec<&Slice>) = (HashSet::new(), plan.slices.iter().collect());
    while let Some(&first) = rest.first() {
        let before = rest.len();
        rest.retain(|slice| !(slice.depends_on.iter().all(|id| ordered.contains(id)) && ordered.insert(&slice.id)));
        if rest.len() == before {
            let message = format!("slice {} can never start: its dependencies form a circle", first.id);
            return Err(Problem::new(
                first.line,
                message,
                format!("{HINT}; without that line, a slice depends on the one before"),
            ));
        }
    }
    Ok(())
}

fn without_plan_label(title: &str) -> String {
    let named = inline::label(title).filter(|(label, rest)| label.ends_with("plan") && !rest.is_empty());
    one_line(named.map_or(title, |(_, rest)| rest), 200)
}

fn joined<'a>(lines: impl Iterator<Item = &'a Line<'a>>) -> String {
    lines.map(|line| line.text).collect::<Vec<_>>().join("\n").trim().to_owned()
}

/// The bullets, and the first cells of the table rows, under a heading about risks.
fn risks(lines: &[&Line<'_>]) -> Vec<String> {
    let (mut risks, mut is_inside, mut rows) = (Vec::new(), false, 0);
    for line in lines {
        if let Some((level, heading)) = line.heading() {
            (is_inside, rows) = (level > 1 && heading.to_lowercase().contains("risk"), 0);
        } else if is_inside && line.kind == Kind::Text {
            let cell = line.text.trim().strip_prefix('|').and_then(|row| row.split('|').next());
            rows += usize::from(cell.is_some());
            let risk = cell.filter(|_| rows > 2).or(inline::bullet(line.text).filter(|_| line.indent() < 2));
            risks.extend(risk.filter(|risk| !inline::is_none(risk)).map(|risk| one_line(risk, 200)));
        }
    }
    risks
}
