//! The backlog's items, and what triage has done to them.

use planproof_backlog::backlog::ItemView;
use planproof_model::backlog::{Ratings, Status};
use planproof_model::text::{count, one_line};
use planproof_pipeline::triage::Triage;

use crate::page::{Page, Span, bad, bold, command, dim, good, plain, wary};

const DECISIONS_SHOWN: usize = 25;

fn status(status: Status) -> Span {
    let style = match status {
        Status::ReadyToPlan => good,
        Status::NeedsScoping | Status::Deferred => wary,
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

pub fn line(item: &ItemView) -> Page {
    Page::of([bold(format!("{}: {}  ", item.id, item.title)), status(item.status)])
}

pub fn item(item: &ItemView) -> Page {
    let mut page = line(item);
    let mut rows: Vec<_> = item.fields.iter().map(|(name, value)| [dim(name), plain(value)]).collect();
    if let Some(ratings) = &item.ratings {
        rows.push([dim("Score"), bold(ratings.sum())]);
        rows.extend(
            Ratings::NAMES
                .iter()
                .zip(ratings.all())
                .map(|(name, one)| [dim(format!("  {name}")), plain(format!("{}: {}", one.rating, one.reason))]),
        );
    }
    page.table(2, &rows);
    if !item.history.is_empty() {
        page.gap();
    }
    let when =
        |at: jiff::Timestamp| at.to_zoned_datetime(jiff::tz::TimeZone::system()).strftime("%Y-%m-%d %H:%M").to_string();
    let moves = item.history.iter().map(|one| {
        [dim(when(one.at)), bold(one.to.to_string()), dim(one_line(&one.by, 40)), plain(one_line(&one.why, 120))]
    });
    page.table(2, &moves.collect::<Vec<_>>());
    page
}

pub fn triage(triage: &Triage, is_dry: bool) -> Page {
    let mut page = Page::default();
    let action = |one: &planproof_model::backlog::triage::Decision| format!("{:?}", one.action).to_lowercase();
    let rows =
        triage.decisions.iter().take(if is_dry { usize::MAX } else { DECISIONS_SHOWN }).map(|one| {
            [wary(action(one)), plain(&one.id), plain(one_line(&one.title, 70)), dim(one_line(&one.why, 70))]
        });
    let rows: Vec<_> = rows.collect();
    page.table(2, &rows);
    page.block(
        2,
        &if rows.len() < triage.decisions.len() {
            format!("and {} more", triage.decisions.len() - rows.len())
        } else {
            String::new()
        },
        dim,
    );
    page.gap();
    let state = format!("{}, {}", count(triage.findings, "finding"), count(triage.open_items, "open item"));
    page.line([plain(match &triage.record {
        _ if is_dry => format!("{state}. This was a dry run: nothing was changed."),
        Some(record) => format!("{state}. Wrote {} and {record}.", triage.backlog),
        None if triage.decisions.is_empty() => format!("{state}. Nothing is new."),
        None => format!("{state}. Wrote {}.", triage.backlog),
    })]);
    if triage.open_items > 0 && !is_dry {
        page.table(2, &[[command("planproof backlog next"), dim("see what to do first")]]);
    }
    page
}
