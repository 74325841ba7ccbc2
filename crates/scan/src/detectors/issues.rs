//! Known issues and incidents that are still open.

use planproof_markdown::blocks::{Block, Shape};
use planproof_markdown::inline;
use planproof_model::dead_end::{DeadEnd, Kind};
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
    let are_linked =
        survey.with_role(Role::Incident).filter(is_linked).count() * 3 > survey.with_role(Role::Incident).count();
    for page in survey.with_role(Role::Incident).map(Page::new) {
        let linking: Vec<_> = entries.iter().filter(|entry| entry.text.contains(file_name(&page.file.path))).collect();
        let tells_of_an_end = |block: &Block| {
            let words = inline::prose(&block.text);
            (block.level().is_some() || block.label.is_some())
                && pattern!(r"^(resolution|resolved|fix(ed| applied)?|solution)\b").is_match(&words)
                || (!block.is_code() && pattern!(r"\b(was|is|been|now) (resolved|fixed)\b").is_match(&words))
        };
        let is_open = match page.status() {
            Some(status) => !is_settled(&status),
            None if !linking.is_empty() => linking.iter().any(|entry| entry.is_open),
            // Where open issues link to their incidents, one without a link is past.
            None if are_linked => false,
            // A post-mortem is written afterwards.
            None => !page.file.path.contains("postmortem") && !page.blocks.iter().any(tells_of_an_end),
        };
        if is_open && !page.blocks.is_empty() {
            let (title, place) = page.title();
            scan.found.push(DeadEnd::new(
                Kind::Incident,
                &page.file.path,
                title.trim_start_matches("Incident: "),
                place,
            ));
        }
    }
    scan.found.extend(entries.into_iter().filter(|entry| entry.is_open).map(|entry| entry.found));
}

/// Its headings that have a status, or else those without headings under them, or else its list's items and its rows.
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
    // The entry for a failed build is a heading, whatever form the others have.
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
        let cells: Vec<_> = inline::cells(&block.text)
            .into_iter()
            .map(|cell| block.text[cell].trim())
            .filter(|_| block.shape != Shape::Paragraph && !block.is_item())
            .collect();
        let title = inline::plain(cells.iter().find(|cell| cell.contains(' ')).copied().unwrap_or(&block.text));
        if !is_entry || inline::is_none(&title) {
            continue;
        }
        covered = block.end;
        let stated =
            status(index).or_else(|| cells.iter().map(|cell| inline::words(cell)).find(|cell| is_settled(cell)));
        let is_blank = title.starts_with(['[', '<']) && title.ends_with([']', '>'])
            || stated.as_ref().is_some_and(|status| status.contains(" | "));
        let is_put_away = page.ancestors(index).any(|outer| {
            outer.level() != Some(1)
                && pattern!(
                    r"^(recently )?(resolved|fixed|closed|archive|history|past)|template|^format|^how to|^reporting"
                )
                .is_match(&inline::words(&outer.text))
        });
        let is_struck = block.text.starts_with("~~")
            || block.tick.is_some_and(|tick| tick.is_done)
            || pattern!(r"[(\[](resolved|fixed|closed)\b|^(resolved|fixed):|[—–-] (resolved|fixed)\b|^✅|✅$")
                .is_match(&title.to_lowercase());
        let is_open = !is_blank && !is_struck && stated.map_or(!is_put_away, |status| !is_settled(&status));
        let is_severe = page
            .field(index + 1..block.end, &["impact", "severity", "priority"])
            .is_some_and(|impact| pattern!(r"^(critical|high|blocker|p0|p1)\b").is_match(&impact));
        let text = blocks[index..block.end].iter().map(|inner| inner.text.as_str()).collect::<Vec<_>>().join("\n");
        let subject = planproof_model::text::one_line(&title, 300);
        entries.push(Entry {
            found: DeadEnd { is_severe, ..DeadEnd::new(Kind::KnownIssue, &subject, &title, page.place(block, "")) },
            is_open,
            text,
        });
    }
    entries
}

/// Whether the heading is that of a part of the page, or of a part of an entry.
fn is_section(blocks: &[Block], index: usize) -> bool {
    let (words, inside) = (inline::words(&blocks[index].text), &blocks[index + 1..blocks[index].end]);
    let is_usual = pattern!(
        r"^((known|open|active|current|resolved|fixed|closed|other|reporting)( issues| bugs| problems| limitations)?|archived?|history|notes?|overview",
        r"|(entry )?template|format|how to\b.*|reporting\b.*|contents|workarounds?|symptoms?|(root )?cause|fix|status|impact|details|description|solution",
        r"|steps( to reproduce)?|reproduction|(expected|actual)\b.*|environment|logs?|references?)$",
    );
    // As in "Memory issues", which is an entry itself if it holds only prose.
    let holds_entries = inside.is_empty() || inside.iter().any(|block| block.shape != Shape::Paragraph);
    is_usual.is_match(&words)
        || (pattern!(r"^(\w+ ){0,2}(issues|bugs|problems|limitations)$").is_match(&words) && holds_entries)
}

/// Whether the heading only sorts the plain list under it, as "Windows" does.
fn is_category(blocks: &[Block], index: usize) -> bool {
    let (heading, inside) = (&blocks[index], &blocks[index + 1..blocks[index].end]);
    heading.level() == Some(2)
        && pattern!(r"^[\w.-]+( [\w.-]+)?$").is_match(&heading.text)
        && !is_section(blocks, index)
        && !inside.is_empty()
        && inside.iter().all(|block| block.is_item() && block.label.as_ref().is_none_or(|label| !label.is_emphasised))
}
