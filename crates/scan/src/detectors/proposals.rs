//! Detects proposals with no implementation and no recent work.

use std::collections::BTreeSet;

use planproof_markdown::inline;
use planproof_model::dead_end::{DeadEnd, DeadEndKind};
use planproof_model::paths::file_name;

use crate::history::History;
use crate::layout::{Role, is_archived_or_template, is_prose};
use crate::page::{Page, is_settled};
use crate::{Scan, Survey};

/// Returns whether the page's title, file name or status marks it as a proposal, whichever folder it is in.
fn is_proposal(page: &Page<'_>) -> bool {
    let title = inline::words(&page.title().0);
    let name = file_name(&page.file.path).to_lowercase();
    let has_word =
        ["propos", "rfc", "concept", "plan", "strategy"].iter().any(|word| title.contains(word) || name.contains(word));
    let has_future_heading = || {
        page.blocks.iter().any(|block| {
            block.level().is_some()
                && pattern!(r"\((new|proposed|future)\)|^(propos|roadmap|next steps|phase \d)|\broadmap$")
                    .is_match(&block.text.to_lowercase())
        })
    };
    let is_named = has_word
        && (pattern!(r"^(\w+ )?proposal\b|\bproposal$|^rfc(:| \d{1,3}\b| 0\d+| [a-z])").is_match(&title)
            || pattern!(r"[_-]concept\.").is_match(&name)
            || (pattern!(r"[_-]plan\.").is_match(&name) && !page.file.path.contains("plans/") && has_future_heading()));
    is_named || (page.file.text.contains("ropos") && page.status().is_some_and(|status| status.starts_with("propos")))
}

/// Returns whether the page is a proposal, a draft or outdated, so that the paths in it need not exist.
pub fn is_not_current(page: &Page<'_>) -> bool {
    page.file.role == Role::Doc
        && (is_proposal(page)
            || (page.file.text.contains("tatus")
                && page.status().is_some_and(|status| {
                    pattern!(r"^(draft|planned|planning|superseded|archived|deprecated|historical)").is_match(&status)
                })))
}

pub fn detect(survey: &Survey<'_>, scan: &mut Scan) {
    let may_be_proposal = |file: &&crate::survey::File| {
        let is_current = !is_archived_or_template(&file.path.to_lowercase()) && !file.path.contains("openspec/");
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
        .filter(may_be_proposal)
        .map(Page::new)
        .filter(|page| page.file.role == Role::Proposal || is_proposal(page))
    {
        let status = page.status().unwrap_or_default();
        let successor = match page.field(0..page.blocks.len().min(25), &["superseded by", "replaced by"]) {
            Some(by) => Some(format!("by {by}")),
            None if pattern!(r"^(superseded|replaced)").is_match(&status) => Some(status.clone()),
            None => None,
        };
        if let Some(by) = successor {
            scan.superseded
                .insert(DeadEndKind::StalledProposal.id(&page.file.path), format!("{} says \"{by}\"", page.file.path));
        } else if !is_settled(&status) && !page.blocks.iter().any(|block| block.tick.is_some_and(|tick| tick.is_done)) {
            let named = named_paths(&page);
            // An accepted proposal can be stalled only if it names files and none of them exists.
            let is_accepted = pattern!(r"^(accepted|active|adopted|stable)").is_match(&status);
            if !is_accepted || (!named.is_empty() && !named.iter().any(|path| survey.exists(path))) {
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
            named.iter().partition(|named| survey.exists(named) || survey.files_ending_in(named).next().is_some());
        // A file older than the proposal is no sign of progress. One added with it counts only if no file is missing.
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
            let mut found = DeadEnd::new(DeadEndKind::StalledProposal, path, title, place);
            found.evidence[0].text = format!("{} (last changed {since})", found.evidence[0].text);
            let naming = |missing: &&String| {
                Some(page.place(page.blocks.iter().find(|block| block.text.contains(*missing))?, missing))
            };
            found.evidence.extend(absent.iter().take(3).filter_map(naming));
            scan.found.push(found);
        }
    }
}

/// Returns the source files that the page names.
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
