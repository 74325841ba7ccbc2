//! Detects proposals with no implementation and no recent work.

use std::collections::BTreeSet;

use planproof_git::Addition;

use planproof_markdown::inline;
use planproof_model::dead_end::{DeadEnd, DeadEndKind};
use planproof_model::paths::file_name;
use planproof_model::text::head;

use crate::history::History;
use crate::layout::{Role, is_archived_or_template, is_prose};
use crate::page::{Page, is_settled};
use crate::survey::File;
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
                && byte_pattern!(r"\((new|proposed|future)\)|^(propos|roadmap|next steps|phase \d)|\broadmap$")
                    .is_match(&block.text.to_lowercase())
        })
    };
    let is_named = has_word
        && (byte_pattern!(r"^(\w+ )?proposal\b|\bproposal$|^rfc(:| \d{1,3}\b| 0\d+| [a-z])").is_match(&title)
            || byte_pattern!(r"[_-]concept\.").is_match(&name)
            || (byte_pattern!(r"[_-]plan\.").is_match(&name)
                && !page.file.path.contains("plans/")
                && has_future_heading()));
    is_named || (page.file.text.contains("ropos") && page.status().is_some_and(|status| status.starts_with("propos")))
}

/// Returns whether the page is a proposal, a draft or outdated, so that the paths in it need not exist.
pub fn is_not_current(page: &Page<'_>) -> bool {
    page.file.role == Role::Doc
        && (is_proposal(page)
            || (page.file.text.contains("tatus")
                && page.status().is_some_and(|status| {
                    byte_pattern!(r"^(draft|planned|planning|superseded|archived|deprecated|historical)")
                        .is_match(&status)
                })))
}

/// An undecided proposal, with the source files that it names.
struct Proposal<'s> {
    page: Page<'s>,
    /// The named files that exist at their path.
    present: Vec<String>,
    /// The named files that exist nowhere.
    absent: Vec<String>,
}

pub struct OpenProposals<'s>(Vec<Proposal<'s>>);

fn may_be_proposal(file: &File) -> bool {
    let is_hinted = || {
        let path = file.path.to_lowercase();
        let has_hint = ["ropos", "ROPOS", "RFC"].iter().any(|word| head(&file.text, 1500).contains(word))
            || ["concept", "plan."].iter().any(|word| path.contains(word));
        has_hint && !is_archived_or_template(&path) && !path.contains("openspec/")
    };
    file.role == Role::Proposal
        || (matches!(file.role, Role::Doc | Role::Record) && is_prose(&file.path) && is_hinted())
}

impl<'s> OpenProposals<'s> {
    /// Finds the undecided proposals, and records the superseded ones in the scan.
    pub fn find(survey: &'s Survey<'_>, scan: &mut Scan) -> Self {
        let mut open = Vec::new();
        for page in survey
            .files
            .iter()
            .filter(|file| may_be_proposal(file))
            .map(Page::new)
            .filter(|page| page.file.role == Role::Proposal || is_proposal(page))
        {
            let status = page.status().unwrap_or_default();
            let successor = match page.field(0..page.blocks.len().min(25), &["superseded by", "replaced by"]) {
                Some(by) => Some(format!("by {by}")),
                None if status.starts_with("superseded") || status.starts_with("replaced") => Some(status.clone()),
                None => None,
            };
            if let Some(by) = successor {
                scan.superseded.insert(
                    DeadEndKind::StalledProposal.id(&page.file.path),
                    format!("{} says \"{by}\"", page.file.path),
                );
            } else if !is_settled(&status)
                && !page.blocks.iter().any(|block| block.tick.is_some_and(|tick| tick.is_done))
            {
                let (present, mut absent): (Vec<_>, Vec<_>) =
                    named_paths(&page).into_iter().partition(|path| survey.exists(path));
                // An accepted proposal can be stalled only if it names files and none of them exists.
                let is_accepted =
                    ["accepted", "active", "adopted", "stable"].iter().any(|word| status.starts_with(word));
                if !is_accepted || (present.is_empty() && !absent.is_empty()) {
                    absent.retain(|path| survey.files_ending_in(path).next().is_none());
                    open.push(Proposal { page, present, absent });
                }
            }
        }
        Self(open)
    }

    /// Returns the proposals, and the files that may be their work.
    pub fn paths(&self) -> impl Iterator<Item = &str> {
        self.0.iter().flat_map(|one| one.present.iter().chain([&one.page.file.path])).map(String::as_str)
    }

    pub fn report_stalled(&self, history: &History<'_>, scan: &mut Scan) {
        let is_idle = |file: &File| history.is_stale(&file.path) && !super::plans::is_finished(&file.text);
        let stale: Vec<_> = self.0.iter().filter(|one| is_idle(one.page.file)).collect();
        let may_be_built = stale.iter().filter(|one| !one.present.is_empty());
        let additions = history.additions(may_be_built.map(|one| one.page.file.path.as_str()));
        for proposal in stale {
            let Proposal { page, absent, .. } = proposal;
            let addition = additions.get(&page.file.path);
            let built = addition.map(|addition| proposal.files_since(addition, history)).unwrap_or_default();
            if built.is_empty() || (built.len() * 3 < absent.len() && built.iter().all(|path| history.is_stale(path))) {
                let (title, place) = page.title();
                let mut found = DeadEnd::new(DeadEndKind::StalledProposal, &page.file.path, title, place);
                let naming = |missing: &String| {
                    Some(page.place(page.blocks.iter().find(|block| block.text.contains(missing))?, missing))
                };
                found.evidence.extend(absent.iter().take(3).filter_map(naming));
                scan.found.push(found);
            }
        }
    }
}

impl Proposal<'_> {
    /// Returns the named files that are a sign of progress.
    ///
    /// A file older than the proposal does not count. One that was added with it counts only if no file is missing.
    fn files_since(&self, addition: &Addition, history: &History<'_>) -> Vec<&str> {
        let present = self.present.iter().map(String::as_str);
        let before = if self.absent.is_empty() { addition.parent.as_ref() } else { Some(&addition.commit) };
        let older = before.map(|commit| history.files_in(commit, present.clone())).unwrap_or_default();
        present.filter(|path| !older.contains(*path)).collect()
    }
}

/// Returns the source files that the page names.
fn named_paths(page: &Page<'_>) -> BTreeSet<String> {
    let form = pattern!(
        r"(?:^|[ `(])((?:[\w.-]+/)+[\w.-]+\.(?:[cm]?[jt]sx?|py|rs|go|java|kt|rb|php|cs|swift|sh|sql|vue|html|json|ya?ml|toml))\b"
    );
    page.blocks
        .iter()
        .filter(|block| block.text.contains('/'))
        .flat_map(|block| form.captures_iter(&block.text))
        .map(|found| found[1].trim_start_matches("./").to_owned())
        .filter(|path| !path.starts_with("../"))
        .take(100)
        .collect()
}
