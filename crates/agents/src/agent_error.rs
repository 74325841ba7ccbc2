//! Errors that make an agent unavailable.

use jiff::Timestamp;

/// Why a call could not be completed. Such an error is not a failure of the work, so it does not use up a fix round.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum AgentError {
    CannotStart(String),
    NotLoggedIn(String),
    /// A temporary limit. Some agents report when it ends.
    RateLimited {
        why: String,
        until: Option<Timestamp>,
    },
    /// A limit that only more credit or another subscription lifts.
    OutOfQuota(String),
    Outage(String),
    Cancelled,
}

impl AgentError {
    /// Classifies an HTTP status from the model's service. `message` must come from the service, never from the model.
    pub(crate) fn from_http_status(status: u64, message: &str) -> Option<Self> {
        let why = message.to_owned();
        let words = message.to_lowercase();
        let is_out_of_quota = ["insufficient_quota", "credit balance", "insufficient balance", "daily quota"]
            .iter()
            .any(|sign| words.contains(sign));
        match status {
            400.. if is_out_of_quota || status == 402 => Some(Self::OutOfQuota(why)),
            401 | 403 => Some(Self::NotLoggedIn(why)),
            429 => Some(Self::RateLimited { why, until: None }),
            404 | 408 | 500.. => Some(Self::Outage(why)),
            _ => None,
        }
    }

    /// Sets the time at which a rate limit ends, if `end` is known. Other errors are returned unchanged.
    pub(crate) fn with_reset_time(self, end: Option<Timestamp>) -> Self {
        match self {
            Self::RateLimited { why, until } => Self::RateLimited { why, until: end.or(until) },
            other => other,
        }
    }

    /// Returns the time at which a rate limit ends, if it is known.
    pub fn until(&self) -> Option<Timestamp> {
        if let Self::RateLimited { until, .. } = self { *until } else { None }
    }
}
