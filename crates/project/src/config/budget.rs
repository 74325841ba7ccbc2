//! A limit on what agents may use, as the configuration gives it.

use std::str::FromStr;

use planproof_model::{Call, Usage};
use schemars::JsonSchema;
use serde::Deserialize;

use super::Time;

#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Budget {
    pub usd: Option<Dollars>,
    /// In and out together.
    pub tokens: Option<u64>,
    /// That agents have worked, added up.
    time: Option<Time>,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(try_from = "f64")]
pub struct Dollars(f64);

impl TryFrom<f64> for Dollars {
    type Error = &'static str;

    fn try_from(usd: f64) -> std::result::Result<Self, Self::Error> {
        (usd.is_finite() && usd >= 0.0)
            .then_some(Self(usd))
            .ok_or("an amount of dollars is a number, and not below zero")
    }
}

/// From "$5", "2000000 tokens" or "3h".
impl FromStr for Budget {
    type Err = &'static str;

    fn from_str(text: &str) -> std::result::Result<Self, Self::Err> {
        let text = text.trim().to_lowercase().replace('_', "");
        let budget = Self {
            usd: text
                .strip_prefix('$')
                .or(text.strip_suffix("usd"))
                .and_then(|number| number.trim().parse::<f64>().ok()?.try_into().ok()),
            tokens: text.strip_suffix("tokens").and_then(|number| number.trim().parse().ok()),
            time: Time::try_from(text).ok(),
        };
        Some(budget).filter(Self::is_set).ok_or("write it as 5usd, 2000000tokens or 3h")
    }
}

impl Budget {
    /// Each limit of this one, or else of the other.
    pub(crate) fn or(self, other: Self) -> Self {
        Self { usd: self.usd.or(other.usd), tokens: self.tokens.or(other.tokens), time: self.time.or(other.time) }
    }
    pub fn is_set(&self) -> bool {
        *self != Self::default()
    }

    /// What the calls have used, and of how much, if they have reached it.
    pub fn reached_by<'a>(&self, calls: impl Iterator<Item = &'a Call>) -> Option<String> {
        let (usage, millis) = calls.fold((Usage::default(), 0_u64), |(usage, millis), call| {
            (usage.plus(call.usage), millis.saturating_add(call.millis))
        });
        let (usd, tokens) = (usage.usd().unwrap_or(0.0), usage.input_tokens.saturating_add(usage.output_tokens));
        let money = self
            .usd
            .map(|limit| limit.0)
            .filter(|limit| usd >= *limit)
            .map(|limit| format!("${usd:.2} of ${limit:.2}"));
        let words = self.tokens.filter(|limit| tokens >= *limit).map(|limit| format!("{tokens} of {limit} tokens"));
        let time = self.time.filter(|limit| u128::from(millis) >= limit.0.as_millis());
        money.or(words).or(time.map(|limit| format!("{}s of {}s", millis / 1000, limit.0.as_secs())))
    }
}
