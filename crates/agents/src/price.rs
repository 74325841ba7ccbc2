//! Prices from the configuration, for agents that do not report what a call has cost.

use planproof_model::Usage;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::adapter::to_micro_usd;

/// An amount in US dollars, zero or more.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(try_from = "f64")]
pub struct Dollars(pub f64);

impl TryFrom<f64> for Dollars {
    type Error = &'static str;

    fn try_from(usd: f64) -> Result<Self, Self::Error> {
        if usd.is_finite() && usd >= 0.0 {
            Ok(Self(usd))
        } else {
            Err("an amount of dollars must be a number that is zero or more")
        }
    }
}

/// What an agent's calls cost in US dollars. It is used only for a call that reports no cost itself.
#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Price {
    /// The price of a million input tokens.
    pub input: Option<Dollars>,
    /// The price of a million input tokens from the cache. Default: `input`.
    pub cached: Option<Dollars>,
    /// The price of a million output tokens.
    pub output: Option<Dollars>,
    /// The price of a call that cannot be priced by its tokens. Zero for a program that calls no model.
    pub call: Option<Dollars>,
}

impl Price {
    pub fn has_token_prices(self) -> bool {
        self.input.is_some() && self.output.is_some()
    }

    /// Adds the cost to the usage of one call, if that has none. `cached_tokens` is a part of its input tokens.
    #[expect(clippy::cast_precision_loss, reason = "no call has that many tokens")]
    pub fn apply(self, usage: Usage, cached_tokens: u64) -> Usage {
        if usage.usd().is_some() {
            return usage;
        }
        let millions = |tokens: u64| tokens as f64 / 1e6;
        let usd = match (self.input, self.output, self.call) {
            (Some(input), Some(output), _) if usage.input_tokens > 0 => {
                millions(usage.input_tokens.saturating_sub(cached_tokens)) * input.0
                    + millions(cached_tokens) * self.cached.unwrap_or(input).0
                    + millions(usage.output_tokens) * output.0
            }
            (_, _, Some(call)) => call.0,
            _ => return usage,
        };
        Usage { micro_usd: to_micro_usd(usd), unpriced_calls: 0, ..usage }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_reported_cost_comes_first_then_the_tokens_and_then_the_flat_price() {
        let [input, cached, output, call] = [2.0, 0.5, 10.0, 7.0].map(|usd| Some(Dollars(usd)));
        let price = Price { input, cached, output, call };
        let tokens = Usage { input_tokens: 3_000_000, output_tokens: 100_000, ..Usage::UNKNOWN };
        assert_eq!(price.apply(tokens, 2_000_000).usd(), Some(4.0));
        assert_eq!(price.apply(Usage { micro_usd: 250_000, unpriced_calls: 0, ..tokens }, 0).usd(), Some(0.25));
        assert_eq!(price.apply(Usage::UNKNOWN, 0).usd(), Some(7.0));
        assert_eq!(Price { call: None, ..price }.apply(Usage::UNKNOWN, 0).usd(), None);
    }
}
