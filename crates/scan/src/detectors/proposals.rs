//! Proposals with no implementation and no recent work.

use std::collections::BTreeSet;

use planproof_markdown::inline;
use planproof_model::dead_end::{DeadEnd, Kind};
use planproof_model::paths::file_name;

use crate::history::History;
use crate::layout::{Role, is_prose, is_put_away};
use crate::page::{Page, is_settled};
use crate::{Scan, Survey};

/// Whether a page that lies anywhere calls itself a proposal.
fn is_proposal(page: &Page<'_>) -> bool {
    let (title, name) = (inline::words(&page.title().0), file_name(&page.file.path).to_lowercase());
    let has_word =
        ["propos", "rfc", "concept", "plan", "strategy"].iter().any(|word| title.contains(word) || name.contains(word));
    let says_new = || {
        page.blocks.iter().any(|block| {
            block.level().is_some()
                && pattern!(r"\((new|proposed|future)\)|^(propos|roadmap|next steps|phase \d)|\broadmap$")
                    .is_match(&block.text.to_lowercase())
        })
    };
    let is_named = has_word
        && (pattern!(r"^(\w+ )?proposal\b|\bproposal$|^rfc(:| \d{1,3}\b| 0\d+| [a-z])").is_match(&title)
            || pattern!(r"[_-]concept\.").is_match(&name)
            || (pattern!(r"[_-]plan\.").is_match(&name) && !page.file.path.contains("plans/") && says_new()));
    is_named || (page.file.text.contains("ropos") && page.status().is_some_and(|status| status.starts_with("propos")))
}

/// Whether the page tells of what is to come, so that what it names need not exist.
pub fn looks_ahead(page: &Page<'_>) -> bool {
    page.file.role == Role::Doc
        && (is_proposal(page)
            || (page.file.text.contains("tatus")
                && page.status().is_some_and(|status| {
                    pattern!(r"^(draft|planned|planning|superseded|archived|deprecated|historical)").is_match(&status)
                })))
}

pub fn detect(survey: &Survey<'_>, scan: &mut Scan) {
    let may_be = |file: &&crate::survey::File| {
        let is_current = !is_put_away(&file.path.to_lowercase()) && !file.path.contains("openspec/");
        let hints = || {
            ["ropos", "ROPOS", "RFC"].iter().any(|word| planproof_model::text::head(&file.text, 1500).contains(word))
                || ["concept", "plan."].iter().any(|word| file.path.to_lowercase().contains(word))
        };
        file.role == Role::Proposal
            || (matches!(file.role, Role::Doc | Role::Record) && is_prose(&file.path) && is_current && hints())
    };
    let mut open = Vec::new();
    for page in survey
        .files
        .iter()
        .filter(may_be)
        .map(Page::new)
        .filter(|page| page.file.role == Role::Proposal || is_proposal(page))
    {
        let status = page.status().unwrap_or_default();
        let successor =
            page.field(0..page.blocks.len().min(25), &["superseded by", "replaced by"]).map(|by| format!("by {by}"));
        if let Some(by) =
            successor.or_else(|| pattern!(r"^(superseded|replaced)").is_match(&status).then(|| status.clone()))
        {
            scan.superseded
                .insert(Kind::StalledProposal.id(&page.file.path), format!("{} says \"{by}\"", page.file.path));
        } else if !is_settled(&status) && !page.blocks.iter().any(|block| block.tick.is_some_and(|tick| tick.is_done)) {
            let named = named_paths(&page);
            // One that is in force needs more to tell that nothing came of it.
            let is_in_force = pattern!(r"^(accepted|active|adopted|stable)").is_match(&status);
            if !is_in_force || (!named.is_empty() && !named.iter().any(|path| survey.exists(path))) {
                open.push((page, named));
            }
        }
    }
    let paths = open.iter().flat_map(|(page, named)| {
        named.iter().map(String::as_str).filter(|path| survey.exists(path)).chain([page.file.path.as_str()])
    });
    let history = History::of(survey, paths, scan);
    for (page, named) in &open {
        let path = &page.file.path;
        let Some(since) = history.stale_since(path) else { continue };
        let (present, absent): (Vec<_>, Vec<_>) =
            named.iter().partition(|named| survey.exists(named) || survey.ending_in(named).next().is_some());
        // What it names and was there before it shows nothing. What came with it does only if nothing is lacking.
        let came_after = |named: &&&String| {
            history.added(named) > history.added(path)
                || (absent.is_empty() && history.added(named) >= history.added(path))
        };
        let built = present.iter().filter(came_after).count();
        if built == 0
            || built * 3 < absent.len()
                && present.iter().filter(came_after).all(|named| history.stale_since(named).is_some())
        {
            let (title, place) = page.title();
            let mut found = DeadEnd::new(Kind::StalledProposal, path, title, place);
            found.evidence[0].text = format!("{} (last changed {since})", found.evidence[0].text);
            let naming = |lacking: &&String| {
                Some(page.place(page.blocks.iter().find(|block| block.text.contains(*lacking))?, lacking))
            };
            found.evidence.extend(absent.iter().take(3).filter_map(naming));
            scan.found.push(found);
        }
    }
}

/// The source files that the page names.
fn named_paths(page: &Page<'_>) -> BTreeSet<String> {
    let form = pattern!(
        r"(?:^|[ `(])((?:[\w.-]+/)+[\w.-]+\.(?:[cm]?[jt]sx?|py|rs|go|java|kt|rb|php|cs|swift|sh|sql|vue|html|json|ya?ml|toml))\b"
    );
    page.blocks
        .iter()
        .flat_map(|block| form.captures_iter(&block.text))
        .map(|found| found[1].trim_start_matches("./").to_owned())
        .filter(|path| !path.starts_with("../"))
        .take(100)
        .collect()
}
