//! Renders the weekly and monthly metrics of `report` as two tables.

use planproof_pipeline::measures::{Measures, Month};

use super::units;
use crate::page::{Page, bold, dim, plain};

pub fn page(measures: &Measures) -> Page {
    let mut page = Page::of([bold("Loose ends, by week")]);
    let header = ["Week", "Stalled proposals", "Broken agents", "Open gaps", "Items with a clear status"].map(dim);
    let weeks = measures.weeks.iter().map(|week| {
        let [stalled, broken, gaps, items] =
            [week.stalled_proposals, week.broken_agents, week.open_gaps, week.items_with_clear_status]
                .map(|count| count.to_string());
        [week.date.clone(), stalled, broken, gaps, items].map(plain)
    });
    page.table(2, &std::iter::once(header).chain(weeks).collect::<Vec<_>>());
    page.gap();
    page.line([bold("Runs, by month")]);
    if measures.months.is_empty() {
        page.line([dim("  No plan has been run in this clone yet.")]);
        return page;
    }
    let header = ["Month", "Plans built", "First try", "Fix rounds", "Cost"].map(dim);
    let months = measures.months.iter().map(|month| {
        let first_try = month
            .first_try_rate
            .map_or("-".to_owned(), |rate| format!("{:.0}% ({} of {})", rate * 100.0, month.first_try, month.slices));
        [month.month.clone(), month.plans_built.to_string(), first_try, month.fix_rounds.to_string(), cost(month)]
            .map(plain)
    });
    page.table(2, &std::iter::once(header).chain(months).collect::<Vec<_>>());
    page
}

fn cost(month: &Month) -> String {
    match (month.usd, month.unpriced_calls) {
        (None, _) => "unknown".to_owned(),
        (Some(usd), 0) => units::dollars(usd),
        (Some(usd), unpriced) => format!("{}, and {unpriced} calls at an unknown price", units::dollars(usd)),
    }
}
