//! Parses the durations and sizes in the configuration.

use std::time::Duration;

use jiff::{Span, SpanRelativeTo};
use schemars::JsonSchema;
use serde::Deserialize;

/// A duration greater than zero, such as "90s" or "1h 30m".
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
pub struct Time(pub Duration);

impl Time {
    pub const fn minutes(minutes: u64) -> Self {
        Self(Duration::from_mins(minutes))
    }
}

impl TryFrom<String> for Time {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        parse_duration(&text).filter(|duration| !duration.is_zero()).map(Self).ok_or_else(|| invalid_duration(&text))
    }
}

/// A duration that may be zero, such as "7d".
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
pub struct Interval(pub Duration);

impl Interval {
    pub const fn days(days: u64) -> Self {
        Self(Duration::from_hours(days * 24))
    }
}

impl TryFrom<String> for Interval {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        parse_duration(&text).map(Self).ok_or_else(|| invalid_duration(&text))
    }
}

fn parse_duration(text: &str) -> Option<Duration> {
    text.trim().parse::<Span>().ok()?.to_duration(SpanRelativeTo::days_are_24_hours()).ok()?.try_into().ok()
}

fn invalid_duration(text: &str) -> String {
    format!("\"{text}\" is not a valid duration, such as \"90s\", \"15m\" or \"7d\"")
}

/// A size in bytes, such as "500 MB".
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
pub struct Size(pub u64);

impl TryFrom<String> for Size {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let size = text.trim().parse::<bytesize::ByteSize>();
        size.map(|size| Self(size.as_u64()))
            .map_err(|_| format!("\"{text}\" is not a valid size, such as \"500 MB\" or \"2 GB\""))
    }
}
