//! Renders the metrics as a self-contained HTML page of charts, with no scripts or external resources.

use minijinja::value::Serde;
use planproof_project::{Code, Error, Result};
use serde::Serialize;
use serde_json::json;

use super::{Measures, Month, Week};

/// The longest bar, in a view box that is 320 wide. The rest is for its label and its value.
const BAR_LENGTH: f64 = 110.0;
/// The room for one character of a label.
const CHARACTER_WIDTH: usize = 7;

#[derive(Serialize)]
struct Chart {
    title: &'static str,
    aim: &'static str,
    /// Where the bars begin.
    left: usize,
    /// Newest first.
    bars: Vec<Bar>,
}

#[derive(Serialize)]
struct Bar {
    label: String,
    /// Formatted for display.
    value: String,
    /// Follows the value.
    note: String,
    length: f64,
}

#[expect(clippy::cast_precision_loss, reason = "these are small counts")]
fn to_f64(count: usize) -> f64 {
    count as f64
}

/// Lays out a bar chart with one row for each value, so that any number of them stays readable.
///
/// A `None` value is shown as a dash.
fn chart(
    title: &'static str,
    aim: &'static str,
    values: Vec<(&str, Option<f64>)>,
    format_value: fn(f64) -> String,
) -> Chart {
    let highest = values.iter().filter_map(|(_, value)| *value).fold(f64::MIN_POSITIVE, f64::max);
    let left = values.iter().map(|(label, _)| label.len()).max().unwrap_or(0) * CHARACTER_WIDTH + 8;
    let bar = |(label, value): (&str, Option<f64>)| Bar {
        label: label.to_owned(),
        value: value.map_or("–".to_owned(), format_value),
        note: String::new(),
        length: value.map_or(0.0, |value| (value / highest * BAR_LENGTH).round().max(1.0)),
    };
    Chart { title, aim, left, bars: values.into_iter().rev().map(bar).collect() }
}

pub fn html(measures: &Measures) -> Result<String> {
    let date = measures.weeks.last().map(|week| &week.date);
    render(include_str!("page.html"), &json!({"project": measures.project, "date": date, "charts": charts(measures)?}))
}

/// Renders only the headings and charts, for embedding in another page.
pub fn charts(measures: &Measures) -> Result<String> {
    let format_integer = |value: f64| format!("{value:.0}");
    let weekly = |title, aim, value: fn(&Week) -> usize| {
        chart(
            title,
            aim,
            measures.weeks.iter().map(|week| (week.date.as_str(), Some(to_f64(value(week))))).collect(),
            format_integer,
        )
    };
    let monthly = |title, aim, value: fn(&Month) -> Option<f64>, format_value: fn(f64) -> String| {
        chart(
            title,
            aim,
            measures.months.iter().map(|month| (month.month.as_str(), value(month))).collect(),
            format_value,
        )
    };
    let percent: fn(f64) -> String = |rate: f64| format!("{:.0}%", rate * 100.0);
    let mut cost = monthly("Cost", "planning included", |month| month.usd, |usd| format!("${usd:.2}"));
    for (bar, month) in cost.bars.iter_mut().zip(measures.months.iter().rev()) {
        if month.unpriced_calls > 0 {
            bar.note = format!(" ({} unpriced)", month.unpriced_calls);
        }
    }
    let monthly_charts = if measures.months.is_empty() {
        None
    } else {
        Some([
            monthly("Plans built", "more is better", |month| Some(to_f64(month.plans_built)), format_integer),
            monthly("Passed at the first try", "more is better", |month| month.first_try_rate, percent),
            monthly("Fix rounds", "fewer is better", |month| Some(to_f64(month.fix_rounds)), format_integer),
            cost,
        ])
    };
    let page = json!({
        "weekly": [
            weekly("Stalled proposals", "fewer is better", |week| week.stalled_proposals),
            weekly("Broken agents", "fewer is better", |week| week.broken_agents),
            weekly("Open gaps", "fewer is better", |week| week.open_gaps),
            weekly("Items with a clear status", "more is better", |week| week.items_with_clear_status),
        ],
        "monthly": monthly_charts,
    });
    render(include_str!("charts.html"), &page)
}

fn render(template: &str, values: &serde_json::Value) -> Result<String> {
    // The `.html` name turns on auto-escaping.
    minijinja::Environment::new()
        .render_named_str("page.html", template, Serde(values))
        .map_err(|error| Error::environment(Code::Report, error.to_string()))
}
