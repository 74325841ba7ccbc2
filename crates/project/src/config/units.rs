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

/// A duration such as "90s", or "auto", or "off".
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
pub enum MutationBudget {
    #[default]
    Auto,
    Off,
    Fixed(Duration),
}

impl TryFrom<String> for MutationBudget {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        match text.trim().to_lowercase().as_str() {
            "auto" => Ok(Self::Auto),
            "off" => Ok(Self::Off),
            _ => Time::try_from(text)
                .map(|time| Self::Fixed(time.0))
                .map_err(|invalid| format!("{invalid}, and is not \"auto\" or \"off\"")),
        }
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
