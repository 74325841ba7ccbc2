//! Budgets: limits on the money, tokens and time that agents may use.

use std::str::FromStr;

use planproof_agents::Dollars;
use planproof_model::{Call, Usage};
use schemars::JsonSchema;
use serde::Deserialize;

use super::Time;

/// Limits on agent calls. They are checked before each call, so the last call may exceed them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Budget {
    /// The maximum cost in US dollars.
    pub usd: Option<Dollars>,
    /// The maximum number of tokens, input and output combined.
    pub tokens: Option<u64>,
    /// The maximum time that agents may work, summed over all calls.
    time: Option<Time>,
}

/// Parses a single limit, such as "$5", "2000000 tokens" or "3h".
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
        if budget.is_set() { Ok(budget) } else { Err("write it as 5usd, 2000000tokens or 3h") }
    }
}

impl Budget {
    /// Returns this budget with its unset limits taken from `other`.
    pub(crate) fn or(self, other: Self) -> Self {
        Self { usd: self.usd.or(other.usd), tokens: self.tokens.or(other.tokens), time: self.time.or(other.time) }
    }

    /// Returns whether any limit is set.
    pub(crate) fn is_set(&self) -> bool {
        *self != Self::default()
    }

    /// Describes the first limit that `calls` have reached, as in "$5.20 of $5.00". Returns `None` if there is none.
    pub fn reached_by<'a>(&self, calls: impl Iterator<Item = &'a Call>) -> Option<String> {
        let (usage, millis) = calls.fold((Usage::default(), 0_u64), |(usage, millis), call| {
            (usage.plus(call.usage), millis.saturating_add(call.millis))
        });
        let usd = usage.usd().unwrap_or(0.0);
        let tokens = usage.input_tokens.saturating_add(usage.output_tokens);
        if let Some(Dollars(limit)) = self.usd
            && usd >= limit
        {
            return Some(format!("${usd:.2} of ${limit:.2}"));
        }
        if let Some(limit) = self.tokens
            && tokens >= limit
        {
            return Some(format!("{tokens} of {limit} tokens"));
        }
        if let Some(Time(limit)) = self.time
            && u128::from(millis) >= limit.as_millis()
        {
            return Some(format!("{}s of {}s", millis / 1000, limit.as_secs()));
        }
        None
    }
}
