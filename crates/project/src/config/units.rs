//! Lengths of time and sizes, as people write them.

use std::time::Duration;

use jiff::{Span, SpanRelativeTo};
use schemars::JsonSchema;
use serde::Deserialize;

/// Such as "90s" or "1h 30m".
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
        length(&text).filter(|length| !length.is_zero()).map(Self).ok_or_else(|| no_length(&text))
    }
}

/// Such as "7d". It may be zero.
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
        length(&text).map(Self).ok_or_else(|| no_length(&text))
    }
}

fn length(text: &str) -> Option<Duration> {
    text.trim().parse::<Span>().ok()?.to_duration(SpanRelativeTo::days_are_24_hours()).ok()?.try_into().ok()
}

fn no_length(text: &str) -> String {
    format!("\"{text}\" is not a valid duration, such as \"90s\", \"15m\" or \"7d\"")
}

/// Such as "500 MB".
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
pub struct Size(pub u64);

impl TryFrom<String> for Size {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let size = text.trim().parse::<bytesize::ByteSize>();
        size.map(|size| Self(size.as_u64()))
            .map_err(|_| format!("\"{text}\" is no size, such as \"500 MB\" or \"2 GB\""))
    }
}
