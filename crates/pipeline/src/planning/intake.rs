//! Turns the user's request (an id, an idea, a file or an issue) into a backlog item.

use std::path::Path;

use planproof_backlog::backlog::{self, Store};
use planproof_backlog::tickets::{self, is_issue_address};
use planproof_markdown::sections;
use planproof_model::backlog::{Item, Ratings, Status, field};
use planproof_model::text::{fenced, one_line};
use planproof_project::files::read_text;
use planproof_project::gh::Gh;
use planproof_project::places::RecordPaths;
use planproof_project::project::relative;
use planproof_project::{Code, Error, ErrorKind, Project, Result, records};

use crate::cycle;

/// Holds the full text of a request that is too long for a field of the backlog.
pub const REQUEST_FILE: &str = "request.md";
const REQUEST_LIMIT: usize = 1 << 20;
const TITLE_LIMIT: usize = 120;

struct Request {
    title: String,
    text: String,
    source: Option<String>,
}

/// Returns the id of the item for `given`, adding the item if needed.
///
/// `given` is an id, a sentence, a file or an issue. Without it, returns the highest-ranked item that needs a plan.
pub fn item_for(project: &Project, given: Option<&str>) -> Result<String> {
    let Some(given) = given.map(str::trim) else {
        return cycle::items_to_plan(project)?.into_iter().next().map(|item| item.id).ok_or_else(|| {
            let warnings = Store::new(project).read().map(|(_, warnings)| warnings).unwrap_or_default();
            let lines: Vec<_> =
                ["no item is ready to plan, or needs scoping".to_owned()].into_iter().chain(warnings).collect();
            Error::new(ErrorKind::NotProven, Code::BacklogEmpty, lines.join("\n"))
                .hint("describe the work: planproof plan new \"IDEA\"; or find work with `planproof triage`")
        });
    };
    if (tickets::is_id(given) || given.parse::<u64>().is_ok()) && !project.cwd.join(given).is_file() {
        return Ok(backlog::get(project, given)?.id);
    }
    let Request { title, text, source } = read_request(project, given)?;
    if !title.contains(char::is_alphanumeric) {
        return Err(Error::input(Code::Usage, "the idea is empty")
            .hint("describe the work, or give an item's id, a file or an issue's URL"));
    }
    let (id, is_new) = Store::new(project).change("it was handed in to be planned", |backlog| {
        let is_same = |item: &Item| match &source {
            Some(source) => item.get(field::SOURCE) == Some(source),
            None => {
                item.title.eq_ignore_ascii_case(&title)
                    && item.get(field::DESCRIPTION).is_none_or(|own| own == one_line(&text, 300))
            }
        };
        if let Some(known) = backlog.items.iter_mut().filter(|item| item.state().is_open()).find(|item| is_same(item)) {
            // An issue or a file may have been edited, to answer the planner's question.
            if source.is_some() && text != title {
                known.set(field::DESCRIPTION, one_line(&text, 300));
            }
            return Ok((known.id.clone(), false));
        }
        let item = backlog.add(&title, Status::ReadyToPlan);
        if let Some(source) = &source {
            item.set(field::SOURCE, source);
        }
        if text != title {
            item.set(field::DESCRIPTION, one_line(&text, 300));
        }
        item.ratings = Some(Ratings::of_item(item));
        Ok((item.id.clone(), true))
    })?;
    if is_new || source.is_some() {
        let is_long = one_line(&text, 300) != text;
        let full_text = if is_long { format!("{}\n", fenced(&text, "text")) } else { String::new() };
        records::write(project, &RecordPaths(project).beside_plan(&id, REQUEST_FILE), &full_text)?;
    }
    Ok(id)
}

fn read_request(project: &Project, given: &str) -> Result<Request> {
    let address = given.split(['#', '?']).next().unwrap_or_default().trim_end_matches('/');
    let issue = match given.strip_prefix('#') {
        Some(number) if number.parse::<u64>().is_ok() => Some(number),
        _ if is_issue_address(address) => Some(address),
        _ => None,
    };
    if let Some(reference) = issue {
        let issue = Gh::find(project)?.issue(reference)?;
        return Ok(Request {
            title: one_line(&issue.title, TITLE_LIMIT),
            text: issue.body.trim().to_owned(),
            source: Some(issue.url),
        });
    }
    let file = project.cwd.join(given);
    let looks_like_file_name =
        !given.contains(' ') && Path::new(given).extension().is_some_and(|ending| ending == "md" || ending == "txt");
    if file.is_file() || looks_like_file_name {
        let text = read_text(&file, given, REQUEST_LIMIT as u64, Code::Usage)?.trim().to_owned();
        let title = sections::of(&text)
            .into_iter()
            .next()
            .map_or_else(|| first_line(&text), |first| one_line(&first.title, TITLE_LIMIT));
        let file = file.canonicalize()?;
        let source = if file.starts_with(&project.repo.top) { Some(relative(&project.root, &file)) } else { None };
        return Ok(Request { title, text, source });
    }
    Ok(Request { title: first_line(given), text: given.to_owned(), source: None })
}

fn first_line(text: &str) -> String {
    one_line(text.lines().next().unwrap_or_default(), TITLE_LIMIT)
}

/// Returns whether the item clearly needs no research or design.
pub fn is_small(item: &Item) -> bool {
    let is_mechanical = |id: &&str| {
        ["missing-script", "missing-path", "roster-mismatch", "stale-artifact"].iter().any(|kind| id.starts_with(kind))
    };
    item.findings().first().is_some_and(is_mechanical) || is_trivial_fix(&item.title)
}

/// Returns whether the title asks for a trivial fix, such as a typo. "Typo" in a feature's name does not count.
fn is_trivial_fix(title: &str) -> bool {
    let title = title.to_lowercase();
    let subject = pattern!(r"^((fix|correct|mend|repair|update|bump) )?((an?|the|some) )?").replace(&title, "");
    pattern!(
        r"^(misspel|one-line|(typo|spelling( mistake| error)?|broken link|copyright year)s?($|[:.]| (in|of|on|at|to) ))"
    )
    .is_match(&subject)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_feature_is_not_small_for_a_word_in_its_name() {
        assert!(["Typo", "Fix a typo in the README", "Update the copyright year"].into_iter().all(is_trivial_fix));
        assert!(
            !["Build a spelling checker", "Typo tolerance in search", "Report broken links"]
                .into_iter()
                .any(is_trivial_fix)
        );
    }
}
