//! The measures as one page with charts. It has no script, and loads nothing.

use minijinja::value::Serde;
use planproof_project::{Code, Error, Result};
use serde::Serialize;
use serde_json::json;

use super::{Measures, Month, Week};

/// The part of a chart's 320 by 150 that its values are drawn in.
const WIDTH: f64 = 300.0;
const HEIGHT: f64 = 95.0;

#[derive(Serialize)]
struct Chart {
    title: &'static str,
    aim: &'static str,
    bars: Vec<Bar>,
}

#[derive(Serialize)]
struct Bar {
    label: String,
    /// As it is shown.
    value: String,
    x: f64,
    width: f64,
    height: f64,
}

#[expect(clippy::cast_precision_loss, reason = "these are small counts")]
fn number(count: usize) -> f64 {
    count as f64
}

/// A value that is absent is unknown.
fn chart(title: &'static str, aim: &'static str, values: Vec<(&str, Option<f64>)>, shown: fn(f64) -> String) -> Chart {
    let highest = values.iter().filter_map(|(_, value)| *value).fold(f64::MIN_POSITIVE, f64::max);
    let step = WIDTH / number(values.len().max(1));
    let tenths = |length: f64| (length * 10.0).round() / 10.0;
    let bar = |(index, (label, value)): (usize, (&str, Option<f64>))| Bar {
        label: label.to_owned(),
        value: value.map_or("?".to_owned(), shown),
        x: tenths(10.0 + step * (number(index) + 0.5)),
        width: tenths((step * 0.7).min(40.0)),
        height: tenths(value.map_or(0.0, |value| (value / highest * HEIGHT).max(1.0))),
    };
    Chart { title, aim, bars: values.into_iter().enumerate().map(bar).collect() }
}

pub fn html(measures: &Measures) -> Result<String> {
    let date = measures.weeks.last().map(|week| &week.date);
    render(include_str!("page.html"), &json!({"project": measures.project, "date": date, "charts": charts(measures)?}))
}

/// The page's headings and figures alone.
pub fn charts(measures: &Measures) -> Result<String> {
    let whole = |value: f64| format!("{value:.0}");
    let weekly = |title, aim, value: fn(&Week) -> usize| {
        chart(
            title,
            aim,
            measures.weeks.iter().map(|week| (week.date.as_str(), Some(number(value(week))))).collect(),
            whole,
        )
    };
    let monthly = |title, aim, value: fn(&Month) -> Option<f64>, shown| {
        chart(title, aim, measures.months.iter().map(|month| (month.month.as_str(), value(month))).collect(), shown)
    };
    let page = json!({
        "weekly": [
            weekly("Stalled proposals", "fewer is better", |week| week.stalled_proposals),
            weekly("Broken agents", "fewer is better", |week| week.broken_agents),
            weekly("Open gaps", "fewer is better", |week| week.open_gaps),
            weekly("Items with a clear status", "more is better", |week| week.items_with_clear_status),
        ],
        "monthly": (!measures.months.is_empty()).then(|| [
            monthly("Plans built", "more is better", |month| Some(number(month.plans_built)), whole),
            monthly("Passed at the first try", "more is better", |month| month.first_try_rate, |rate| format!("{:.0}%", rate * 100.0)),
            monthly("Fix rounds", "fewer is better", |month| Some(number(month.fix_rounds)), whole),
            monthly("Cost", "of the calls that named a price", |month| month.usd, |usd| format!("${usd:.2}")),
        ]),
    });
    render(include_str!("charts.html"), &page)
}

fn render(template: &str, values: &serde_json::Value) -> Result<String> {
    // By its name, the template escapes all that it is given.
    minijinja::Environment::new()
        .render_named_str("page.html", template, Serde(values))
        .map_err(|error| Error::environment(Code::Report, error.to_string()))
}
