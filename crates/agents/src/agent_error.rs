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
    /// The service has refused the request for another reason, such as an unknown model or a closed account.
    Rejected(String),
    Cancelled,
}

impl AgentError {
    /// Classifies an HTTP status from the model's service. `message` must come from the service, never from the model.
    ///
    /// Returns `None` unless the status is an error.
    pub(crate) fn from_http_status(status: u64, message: &str) -> Option<Self> {
        let why = message.to_owned();
        match status {
            0..=399 => None,
            402 => Some(Self::OutOfQuota(why)),
            _ if is_out_of_quota(message) => Some(Self::OutOfQuota(why)),
            401 | 403 => Some(Self::NotLoggedIn(why)),
            429 => Some(Self::RateLimited { why, until: None }),
            408 | 500.. => Some(Self::Outage(why)),
            _ => Some(Self::from_message(message)),
        }
    }

    /// Classifies a refusal by the service from its text alone.
    ///
    /// The words choose only the advice that the user gets. A refusal that is not recognized is still an `AgentError`.
    pub(crate) fn from_message(message: &str) -> Self {
        let why = message.to_owned();
        if is_out_of_quota(message) {
            Self::OutOfQuota(why)
        } else if mentions(message, &["api key", "api_key_invalid", "sign in again", "missing environment variable"]) {
            Self::NotLoggedIn(why)
        } else {
            Self::Rejected(why)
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

/// Returns whether `message` has one of the lowercase `phrases`, in any case.
pub fn mentions(message: &str, phrases: &[&str]) -> bool {
    let message = message.to_lowercase();
    phrases.iter().any(|phrase| message.contains(phrase))
}

fn is_out_of_quota(message: &str) -> bool {
    let phrases = ["insufficient_quota", "credit balance", "insufficient balance", "daily quota", "out of credits"];
    mentions(message, &phrases)
}
