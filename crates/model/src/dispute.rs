//! What a builder or fixer may claim: notes, and disputes of findings. A claim is never evidence.

use serde::{Deserialize, Serialize};

use crate::audit::{Audit, Evidence, Question};
use crate::text::{fenced, head, one_line};
use crate::{Finding, Reason};

/// The optional parts of a builder's or fixer's reply.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Claims {
    /// Remarks for the auditor and the summary.
    pub notes: Vec<String>,
    pub dispute: Option<Dispute>,
}

/// A fixer's claim that some findings are wrong, or that the plan orders what they object to.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Dispute {
    /// The findings' names, as `waive` takes them.
    pub findings: Vec<String>,
    pub reason: String,
}

/// A finding that does not refuse the attempt, because the auditor is to rule on it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct DisputedFinding {
    pub finding: Finding,
    /// The fixer's reason.
    pub reason: String,
}

/// What the auditor's answer makes of a dispute.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ruling<'a> {
    /// The finding stands, for the auditor's reason.
    Lost(&'a str),
    /// This quote from the slice orders what the finding objects to.
    Settled(&'a str),
    /// The auditor agrees that the independent tests are wrong.
    Discarded,
    /// A person must decide. The auditor agrees with the fixer, or there is no auditor.
    Unsettled,
}

impl Claims {
    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }
}

impl Finding {
    /// Whether a fixer may dispute it. A command's result and the auditor's verdict are not matters of opinion.
    pub fn can_be_disputed(&self) -> bool {
        use Reason::{AuditFailed, CheckFailed, CheckTimeout, NoTestsRan, Unproven};
        let is_final = matches!(self.reason, CheckFailed | CheckTimeout | NoTestsRan | AuditFailed | Unproven);
        self.can_be_waived() && self.reason.is_about_work() && !is_final
    }
}

impl DisputedFinding {
    /// The start of a dispute's criterion id. Only these criteria can cite the plan.
    pub const ID_PREFIX: &str = "dispute-";

    /// Returns the criterion for the dispute at `index` among an attempt's.
    pub fn question(&self, index: usize) -> Question {
        let text = format!(
            "The fixer is right to dispute this finding, so the change may stay as it is: {}\n{}\nThe fixer's reason, which is only a claim:\n{}",
            one_line(&self.finding.summary, 400),
            fenced(head(&self.finding.detail, 2000), ""),
            fenced(&self.reason, "")
        );
        Question { id: Self::id(index), text }
    }

    fn id(index: usize) -> String {
        format!("{}{}", Self::ID_PREFIX, index + 1)
    }

    pub fn ruling<'a>(&self, index: usize, audit: Option<&'a Audit>) -> Ruling<'a> {
        let Some(audit) = audit else { return Ruling::Unsettled };
        let answer = match audit.answer(&Self::id(index)) {
            Some(answer) if answer.met => answer,
            other => return Ruling::Lost(other.map_or("", |answer| &answer.reason)),
        };
        if self.finding.reason == Reason::IndependentTestFailed {
            return Ruling::Discarded;
        }
        // A plan can order a change of behaviour. It cannot excuse a credential or a file outside the slice.
        let plan_can_order =
            matches!(self.finding.reason, Reason::TestsWeakened | Reason::EarlierSliceBroken | Reason::HardCoded);
        let quote = answer.evidence.iter().find_map(|evidence| match evidence {
            Evidence::Plan { plan } if plan_can_order => Some(plan.as_str()),
            _ => None,
        });
        quote.map_or(Ruling::Unsettled, Ruling::Settled)
    }
}
