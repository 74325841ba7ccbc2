//! Formats durations, times, costs and sizes for people to read.

use planproof_model::text::count;
use planproof_model::{Call, Change};
use planproof_run::views::report::Cost;

pub fn duration(millis: u64) -> String {
    match millis / 1000 {
        seconds @ ..60 => format!("{seconds}.{}s", millis % 1000 / 100),
        seconds @ ..3600 => format!("{}m {}s", seconds / 60, seconds % 60),
        seconds => format!("{}h {}m", seconds / 3600, seconds % 3600 / 60),
    }
}

/// Formats a timestamp in the system's time zone, with a `strftime` pattern.
pub fn local_time(at: jiff::Timestamp, pattern: &str) -> String {
    at.to_zoned_datetime(jiff::tz::TimeZone::system()).strftime(pattern).to_string()
}

pub fn dollars(usd: f64) -> String {
    if usd > 0.0 && usd < 0.01 { format!("${usd:.4}") } else { format!("${usd:.2}") }
}

pub fn bytes(count: u64) -> String {
    bytesize::ByteSize(count).display().si().to_string()
}

fn tokens(input: u64, output: u64) -> Option<String> {
    let short = |number: u64| match number {
        ..10_000 => number.to_string(),
        10_000..10_000_000 => format!("{}k", number / 1000),
        _ => format!("{}M", number / 1_000_000),
    };
    if input == 0 && output == 0 {
        return None;
    }
    Some(format!("{} tokens in, {} out", short(input), short(output)))
}

/// Formats the number of agent calls, their tokens and their total price.
pub fn cost(cost: &Cost) -> String {
    let price = match (cost.usd, cost.unpriced_calls) {
        (None, _) => "price unknown".to_owned(),
        (Some(usd), 0) => dollars(usd),
        (Some(usd), unpriced) => format!("{}, and {unpriced} of the calls at an unknown price", dollars(usd)),
    };
    let parts = [Some(count(cost.calls, "agent call")), tokens(cost.input_tokens, cost.output_tokens), Some(price)];
    parts.into_iter().flatten().collect::<Vec<_>>().join(", ")
}

/// Formats one agent call: the agent, its duration, and its tokens and price if they are known.
pub fn call(call: &Call) -> String {
    let price = call.usage.usd().filter(|usd| *usd > 0.0).map(dollars);
    let parts = [
        Some(call.agent.clone()),
        Some(duration(call.millis)),
        tokens(call.usage.input_tokens, call.usage.output_tokens),
        price,
    ];
    parts.into_iter().flatten().collect::<Vec<_>>().join(", ")
}

/// Formats a diffstat, such as "2 files, +10 -3".
pub fn changes(changes: &[Change]) -> String {
    let (added, removed) =
        changes.iter().fold((0, 0), |(added, removed), change| (added + change.added, removed + change.removed));
    format!("{}, +{added} -{removed}", count(changes.len(), "file"))
}
