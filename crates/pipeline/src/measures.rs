//! Metrics over time: a repository's dead ends by week, and its runs by month.

mod html;

use std::collections::BTreeMap;

use jiff::{SignedDuration, Timestamp};
use planproof_backlog::backlog::Store;
use planproof_backlog::scan;
use planproof_markdown::backlog::BacklogFile;
use planproof_model::dead_end::DeadEndKind;

use planproof_project::files::read_text;
use planproof_project::{Project, Result};
use planproof_scan::Survey;
use serde::Serialize;

pub use self::html::{charts, html};
use crate::ledger::{self, Totals};

#[derive(Debug, Serialize)]
pub struct Measures {
    pub project: String,
    /// Samples taken a week apart, oldest first. The last sample is of the current checkout.
    pub weeks: Vec<Week>,
    /// Run statistics and costs from the journal, oldest first. No month between the first and the last is left out.
    pub months: Vec<Month>,
}

#[derive(Debug, Serialize)]
pub struct Week {
    pub date: String,
    pub stalled_proposals: usize,
    /// Agents whose latest run failed, whose roster entry and prompt disagree, or whose prompt runs a missing script.
    pub broken_agents: usize,
    pub open_gaps: usize,
    pub items_with_clear_status: usize,
}

#[derive(Debug, Default, Serialize)]
pub struct Month {
    pub month: String,
    pub plans_built: usize,
    /// Slices that an agent worked on, and that were committed or refused at least once.
    pub slices: usize,
    pub first_try: usize,
    /// `None` if there were no slices.
    pub first_try_rate: Option<f64>,
    pub fix_rounds: usize,
    /// The total cost of the agent calls that reported one, or `None` if no call did.
    pub usd: Option<f64>,
    pub unpriced_calls: u64,
}

/// Computes the metrics. Past weeks are scanned from git history, so they need no earlier recording.
pub fn measure(project: &Project, weeks: u16) -> Result<Measures> {
    let now = Timestamp::now();
    let store = Store::new(project);
    let dismissed = scan::dismissals(project)?;
    // A malformed backlog counts as empty in a past week, but is an error in the current checkout.
    store.read()?;
    let week = |survey: Survey<'_>, root: &std::path::Path, at: Timestamp| {
        let mut found = survey.scan().found;
        found.retain(|finding| !dismissed.contains_key(&finding.id));
        let count = |kind| found.iter().filter(|finding| finding.kind == kind).count();
        let is_additional =
            |gap: &&scan::Gap| !dismissed.contains_key(&gap.id) && found.iter().all(|finding| finding.id != gap.id);
        let backlog = read_text(
            &root.join(&store.path),
            "",
            planproof_markdown::backlog::SIZE_LIMIT as u64,
            planproof_project::Code::Backlog,
        )
        .unwrap_or_default();
        Week {
            date: format_date(at, "%Y-%m-%d"),
            stalled_proposals: count(DeadEndKind::StalledProposal),
            broken_agents: survey.broken_agents(&found).len(),
            open_gaps: count(DeadEndKind::CoverageGap) + survey.gaps().iter().filter(is_additional).count(),
            items_with_clear_status: BacklogFile::read(&backlog).map_or(0, |file| file.count_with_stated_status()),
        }
    };
    let mut points = Vec::new();
    let copy = scan::CommitCopy::new()?;
    let head = project.repo.resolve("HEAD")?;
    for weeks_ago in (1..=weeks).rev() {
        let at = now.checked_sub(SignedDuration::from_hours(24 * 7 * i64::from(weeks_ago))).unwrap_or(Timestamp::MIN);
        if let Some(commit) =
            head.as_ref().map_or(Ok(None), |head| project.repo.commit_before(&head.commit, at.as_second()))?
        {
            points.push(week(copy.survey(project, &commit, at)?, &copy.root(project), at));
        }
    }
    points.push(week(scan::survey(project)?, &project.root, now));
    Ok(Measures {
        project: project.root.file_name().unwrap_or_default().display().to_string(),
        weeks: points,
        months: months(project)?,
    })
}

fn format_date(at: Timestamp, format: &str) -> String {
    at.to_zoned_datetime(jiff::tz::TimeZone::system()).strftime(format).to_string()
}

/// Sums up the ledger by calendar month, in the system's time zone.
fn months(project: &Project) -> Result<Vec<Month>> {
    let zone = jiff::tz::TimeZone::system();
    // The keys count months since the year 0.
    let mut totals: BTreeMap<i32, Totals> = BTreeMap::new();
    for (at, entry) in ledger::entries_since(project, Timestamp::UNIX_EPOCH)? {
        let date = at.to_zoned_datetime(zone.clone());
        let sum = totals.entry(i32::from(date.year()) * 12 + i32::from(date.month()) - 1).or_default();
        *sum = sum.plus(entry);
    }
    let (Some(first), Some(last)) = (totals.keys().next(), totals.keys().next_back()) else { return Ok(Vec::new()) };
    #[expect(clippy::cast_precision_loss, reason = "nobody has 2^53 slices")]
    let month = |number: i32| {
        let sum = totals.get(&number).copied().unwrap_or_default();
        Month {
            month: format!("{}-{:02}", number / 12, number % 12 + 1),
            plans_built: sum.plans_built,
            slices: sum.slices,
            first_try: sum.first_try,
            first_try_rate: if sum.slices > 0 { Some(sum.first_try as f64 / sum.slices as f64) } else { None },
            fix_rounds: sum.fix_rounds,
            usd: sum.usage.usd(),
            unpriced_calls: sum.usage.unpriced_calls,
        }
    };
    Ok((*first..=*last).map(month).collect())
}
