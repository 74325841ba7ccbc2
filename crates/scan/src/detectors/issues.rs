//! Detects known issues and incidents that are still open.

use planproof_markdown::blocks::{Block, Shape};
use planproof_markdown::inline;
use planproof_model::dead_end::{DeadEnd, DeadEndKind};
use planproof_model::paths::file_name;

use crate::layout::Role;
use crate::page::{Page, is_settled};
use crate::{Scan, Survey};

/// One entry of a list of known issues.
struct Entry {
    found: DeadEnd,
    is_open: bool,
    text: String,
}

pub fn detect(survey: &Survey<'_>, scan: &mut Scan) {
    let entries: Vec<_> = survey.with_role(Role::KnownIssues).flat_map(|file| entries(&Page::new(file))).collect();
    let is_linked =
        |file: &&crate::survey::File| entries.iter().any(|entry| entry.text.contains(file_name(&file.path)));
    let incidents_usually_linked =
        survey.with_role(Role::Incident).filter(is_linked).count() * 3 > survey.with_role(Role::Incident).count();
    for page in survey.with_role(Role::Incident).map(Page::new) {
        let linking: Vec<_> = entries.iter().filter(|entry| entry.text.contains(file_name(&page.file.path))).collect();
        let mentions_resolution = |block: &Block| {
            let words = inline::prose(&block.text);
            (block.level().is_some() || block.label.is_some())
                && byte_pattern!(r"^(resolution|resolved|fix(ed| applied)?|solution)\b").is_match(&words)
                || (!block.is_code() && byte_pattern!(r"\b(was|is|been|now) (resolved|fixed)\b").is_match(&words))
        };
        let is_open = match page.status() {
            Some(status) => !is_settled(&status),
            None if !linking.is_empty() => linking.iter().any(|entry| entry.is_open),
            // If the known issues usually link to incidents, an incident without a link is over.
            None if incidents_usually_linked => false,
            // A post-mortem is written after the incident is over.
            None => !page.file.path.contains("postmortem") && !page.blocks.iter().any(mentions_resolution),
        };
        if is_open && !page.blocks.is_empty() {
            let (title, place) = page.title();
            scan.found.push(DeadEnd::new(
                DeadEndKind::Incident,
                &page.file.path,
                title.trim_start_matches("Incident: "),
                place,
            ));
        }
    }
    scan.found.extend(entries.into_iter().filter(|entry| entry.is_open).map(|entry| entry.found));
}

/// Parses a known-issues page into entries.
///
/// An entry is a heading that has a status or no entry headings under it. List items and table rows are entries if the
/// page has no entry headings, or if they are directly under a category heading.
fn entries(page: &Page<'_>) -> Vec<Entry> {
    let blocks = &page.blocks;
    let is_entry_heading = |index: usize| {
        blocks[index].level().is_some_and(|level| level > 1)
            && !is_section(blocks, index)
            && !is_category(blocks, index)
    };
    let own_end = |index: usize| {
        (index + 1..blocks[index].end).find(|inner| is_entry_heading(*inner)).unwrap_or(blocks[index].end)
    };
    let status = |index: usize| page.field(index + 1..own_end(index), &["status", "state"]);
    // planproof's own entry for a blocked build is always a heading, so it says nothing about the page's format.
    let has_headings =
        (0..blocks.len()).any(|index| is_entry_heading(index) && !blocks[index].text.contains(" is blocked: "));
    let mut entries: Vec<Entry> = Vec::new();
    let mut covered = 0;
    for (index, block) in blocks.iter().enumerate() {
        let is_entry = match block.shape {
            _ if index < covered => false,
            Shape::Heading(_) => is_entry_heading(index) && (status(index).is_some() || own_end(index) == block.end),
            Shape::Item(_) | Shape::Row(Some(_)) => {
                !has_headings || block.parent.is_some_and(|parent| is_category(blocks, parent))
            }
            _ => false,
        };
        let cells: Vec<_> = if block.shape == Shape::Paragraph || block.is_item() {
            Vec::new()
        } else {
            inline::cells(&block.text).into_iter().map(|cell| block.text[cell].trim()).collect()
        };
        let title = inline::plain(cells.iter().find(|cell| cell.contains(' ')).copied().unwrap_or(&block.text));
        if !is_entry || inline::is_none(&title) {
            continue;
        }
        covered = block.end;
        let stated =
            status(index).or_else(|| cells.iter().map(|cell| inline::words(cell)).find(|cell| is_settled(cell)));
        let is_placeholder = title.starts_with(['[', '<']) && title.ends_with([']', '>'])
            || stated.as_ref().is_some_and(|status| status.contains(" | "));
        let is_in_inactive_section = page.ancestors(index).any(|outer| {
            outer.level() != Some(1)
                && byte_pattern!(
                    r"^(recently )?(resolved|fixed|closed|archive|history|past)|template|^format|^how to|^reporting"
                )
                .is_match(&inline::words(&outer.text))
        });
        let is_struck = block.text.starts_with("~~")
            || block.tick.is_some_and(|tick| tick.is_done)
            || byte_pattern!(r"[(\[](resolved|fixed|closed)\b|^(resolved|fixed):|(—|–|-) (resolved|fixed)\b|^✅|✅$")
                .is_match(&title.to_lowercase());
        let is_open =
            !is_placeholder && !is_struck && stated.map_or(!is_in_inactive_section, |status| !is_settled(&status));
        let is_severe = page
            .field(index + 1..block.end, &["impact", "severity", "priority"])
            .is_some_and(|impact| byte_pattern!(r"^(critical|high|blocker|p0|p1)\b").is_match(&impact));
        let text = blocks[index..block.end].iter().map(|inner| inner.text.as_str()).collect::<Vec<_>>().join("\n");
        let subject = planproof_model::text::one_line(&title, 300);
        entries.push(Entry {
            found: DeadEnd {
                is_severe,
                ..DeadEnd::new(DeadEndKind::KnownIssue, &subject, &title, page.place(block, ""))
            },
            is_open,
            text,
        });
    }
    entries
}

/// Returns whether the heading starts a section of the page or of an entry, such as "Open issues" or "Workaround".
fn is_section(blocks: &[Block], index: usize) -> bool {
    let words = inline::words(&blocks[index].text);
    let inside = &blocks[index + 1..blocks[index].end];
    let is_usual = byte_pattern!(
        r"^((known|open|active|current|resolved|fixed|closed|other|reporting)( issues| bugs| problems| limitations)?|archived?|history|notes?|overview",
        r"|(entry )?template|format|how to\b.*|reporting\b.*|contents|workarounds?|symptoms?|(root )?cause|fix|status|impact|details|description|solution",
        r"|steps( to reproduce)?|reproduction|(expected|actual)\b.*|environment|logs?|references?)$",
    );
    // A heading such as "Memory issues" is itself an entry if it holds only prose.
    let holds_entries = inside.is_empty() || inside.iter().any(|block| block.shape != Shape::Paragraph);
    is_usual.is_match(&words)
        || (byte_pattern!(r"^(\w+ ){0,2}(issues|bugs|problems|limitations)$").is_match(&words) && holds_entries)
}

/// Returns whether the heading only groups the plain list under it, as "Windows" does.
fn is_category(blocks: &[Block], index: usize) -> bool {
    let heading = &blocks[index];
    let inside = &blocks[index + 1..heading.end];
    heading.level() == Some(2)
        && byte_pattern!(r"^[\w.-]+( [\w.-]+)?$").is_match(&heading.text)
        && !is_section(blocks, index)
        && !inside.is_empty()
        && inside.iter().all(|block| block.is_item() && block.label.as_ref().is_none_or(|label| !label.is_emphasised))
}
