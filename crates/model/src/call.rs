//! One call of an agent: its role, how it ended and what it cost.

use std::fmt;

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Role {
    Builder,
    Fixer,
    Auditor,
    Tester,
    Triager,
    Researcher,
    Planner,
}

impl Role {
    pub fn name(self) -> &'static str {
        match self {
            Self::Builder => "builder",
            Self::Fixer => "fixer",
            Self::Auditor => "auditor",
            Self::Tester => "tester",
            Self::Triager => "triager",
            Self::Researcher => "researcher",
            Self::Planner => "planner",
        }
    }

    /// Returns whether this role may change files. All other roles only read.
    pub fn writes(self) -> bool {
        self.builds() || self == Self::Tester
    }

    /// Returns whether this role's files become an attempt.
    pub fn builds(self) -> bool {
        matches!(self, Self::Builder | Self::Fixer)
    }
}

impl fmt::Display for Role {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

/// How a builder's or fixer's call ended. `Done` is only a claim, which the gates then check.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "kebab-case")]
pub enum Reply {
    Done,
    Blocked {
        why: String,
    },
    Failed {
        why: String,
    },
    /// The agent asks for these files to be added to the slice's scope.
    Amend {
        files: Vec<String>,
        reason: String,
    },
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Call {
    pub agent: String,
    pub role: Role,
    pub millis: u64,
    pub usage: Usage,
}

impl Call {
    /// The agent name that is recorded for an interactive agent, which planproof did not start.
    pub const INTERACTIVE_AGENT: &str = "the interactive agent";
}

/// Tokens and money, for one call or a sum of calls.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Usage {
    /// Includes cached tokens.
    pub input_tokens: u64,
    pub output_tokens: u64,
    /// The cost in millionths of a US dollar, summed over the calls that reported a price.
    pub micro_usd: u64,
    /// The number of calls whose price is unknown, which is not the same as free.
    pub unpriced_calls: u64,
}

impl Usage {
    /// The usage of one call that reported nothing.
    pub const UNKNOWN: Self = Self { input_tokens: 0, output_tokens: 0, micro_usd: 0, unpriced_calls: 1 };

    /// Returns the known part of the cost in US dollars, or `None` if no part is known.
    #[expect(clippy::cast_precision_loss, reason = "no run costs billions")]
    pub fn usd(self) -> Option<f64> {
        if self.micro_usd == 0 && self.unpriced_calls > 0 { None } else { Some(self.micro_usd as f64 / 1e6) }
    }

    pub fn plus(self, other: Self) -> Self {
        Self {
            input_tokens: self.input_tokens.saturating_add(other.input_tokens),
            output_tokens: self.output_tokens.saturating_add(other.output_tokens),
            micro_usd: self.micro_usd.saturating_add(other.micro_usd),
            unpriced_calls: self.unpriced_calls.saturating_add(other.unpriced_calls),
        }
    }
}
