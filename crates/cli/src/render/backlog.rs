//! Renders backlog items and the result of triage.

use planproof_backlog::backlog::ItemView;
use planproof_model::backlog::{Ratings, Status};
use planproof_model::text::{count, one_line};
use planproof_pipeline::triage::Triage;

use crate::page::{Page, Span, bad, bold, command, dim, good, plain, warn};

const DECISIONS_SHOWN: usize = 25;

fn status(status: Status) -> Span {
    let style = match status {
        Status::ReadyToPlan => good,
        Status::NeedsScoping | Status::Deferred => warn,
        Status::Planned | Status::InProgress => plain,
        Status::Blocked => bad,
        Status::Completed | Status::Retired => dim,
    };
    style(status.to_string())
}

pub fn table(items: &[ItemView]) -> Page {
    if items.is_empty() {
        return Page::of([plain("No items. "), command("planproof triage"), plain(" finds work.")]);
    }
    let row = |item: &ItemView| {
        let score = if item.ratings.is_some() { item.score.to_string() } else { "-".to_owned() };
        [
            plain(&item.id),
            status(item.status),
            plain(format!("{score:>2}")),
            plain(one_line(&item.title, 100) + if item.pinned { " (pinned)" } else { "" }),
        ]
    };
    let mut page = Page::default();
    page.table(0, &items.iter().map(row).collect::<Vec<_>>());
    page
}

/// Renders an item's id, title and status on one line.
pub fn line(item: &ItemView) -> Page {
    Page::of([bold(format!("{}: {}  ", item.id, item.title)), status(item.status)])
}

/// Renders an item in full, with its fields, ratings and history.
pub fn item(item: &ItemView) -> Page {
    let mut page = line(item);
    let mut rows: Vec<_> = item.fields.iter().map(|(name, value)| [dim(name), plain(value)]).collect();
    if let Some(ratings) = &item.ratings {
        rows.push([dim("Score"), bold(ratings.sum())]);
        rows.extend(
            Ratings::NAMES
                .iter()
                .zip(ratings.all())
                .map(|(name, rated)| [dim(format!("  {name}")), plain(format!("{}: {}", rated.rating, rated.reason))]),
        );
    }
    page.table(2, &rows);
    if !item.history.is_empty() {
        page.gap();
    }
    let format_time =
        |at: jiff::Timestamp| at.to_zoned_datetime(jiff::tz::TimeZone::system()).strftime("%Y-%m-%d %H:%M").to_string();
    let transitions = item.history.iter().map(|entry| {
        [
            dim(format_time(entry.at)),
            bold(entry.to.to_string()),
            dim(one_line(&entry.by, 40)),
            plain(one_line(&entry.why, 120)),
        ]
    });
    page.table(2, &transitions.collect::<Vec<_>>());
    page
}

pub fn triage(triage: &Triage, is_dry_run: bool) -> Page {
    let mut page = Page::default();
    let action =
        |decision: &planproof_model::backlog::triage::Decision| format!("{:?}", decision.action).to_lowercase();
    let rows = triage.decisions.iter().take(if is_dry_run { usize::MAX } else { DECISIONS_SHOWN }).map(|entry| {
        [warn(action(entry)), plain(&entry.id), plain(one_line(&entry.title, 70)), dim(one_line(&entry.why, 70))]
    });
    let rows: Vec<_> = rows.collect();
    page.table(2, &rows);
    if rows.len() < triage.decisions.len() {
        page.block(2, &format!("and {} more", triage.decisions.len() - rows.len()), dim);
    }
    page.gap();
    let state = format!("{}, {}", count(triage.findings, "finding"), count(triage.open_items, "open item"));
    page.line([plain(match &triage.record {
        _ if is_dry_run => format!("{state}. This was a dry run: nothing was changed."),
        Some(record) => format!("{state}. Wrote {} and {record}.", triage.backlog),
        None if triage.decisions.is_empty() => format!("{state}. Nothing is new."),
        None => format!("{state}. Wrote {}.", triage.backlog),
    })]);
    if triage.open_items > 0 && !is_dry_run {
        page.table(2, &[[command("planproof backlog next"), dim("see what to do first")]]);
    }
    page
}
