//! A call that says nothing about the work, and so spends no round.

use jiff::Timestamp;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum AgentError {
    CannotStart(String),
    NotLoggedIn(String),
    /// It passes by itself, and some agents say when.
    RateLimited {
        why: String,
        until: Option<Timestamp>,
    },
    /// It takes money, or another plan.
    OutOfQuota(String),
    Outage(String),
    Cancelled,
}

impl AgentError {
    /// What an HTTP status from the model's service stands for. `message` is the service's, and never the model's.
    pub(crate) fn of_status(status: u64, message: &str) -> Option<Self> {
        let (why, words) = (message.to_owned(), message.to_lowercase());
        let is_spent = ["insufficient_quota", "credit balance", "insufficient balance", "daily quota"]
            .iter()
            .any(|sign| words.contains(sign));
        match status {
            400.. if is_spent || status == 402 => Some(Self::OutOfQuota(why)),
            401 | 403 => Some(Self::NotLoggedIn(why)),
            429 => Some(Self::RateLimited { why, until: None }),
            404 | 408 | 500.. => Some(Self::Outage(why)),
            _ => None,
        }
    }

    /// A rate limit, with the time of its end.
    pub(crate) fn ending(self, end: Option<Timestamp>) -> Self {
        match self {
            Self::RateLimited { why, until } => Self::RateLimited { why, until: end.or(until) },
            other => other,
        }
    }

    pub fn until(&self) -> Option<Timestamp> {
        if let Self::RateLimited { until, .. } = self { *until } else { None }
    }
}
