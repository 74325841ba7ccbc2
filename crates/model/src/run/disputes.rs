//! A slice's disputes. The gates set a disputed finding aside until the auditor has ruled against the fixer.

use itertools::Itertools;

use super::{Attempt, Inspection, SliceState};
use crate::dispute::{Dispute, DisputedFinding, Ruling};
use crate::{Role, Waiver};

impl SliceState {
    /// Returns the part of the attempt's dispute that counts: open findings that this try has not disputed before.
    pub(super) fn new_dispute(&self, attempt: &Attempt) -> Option<Dispute> {
        let is_fixer = attempt.call.as_ref().is_some_and(|call| call.role == Role::Fixer);
        if !is_fixer || attempt.disputed {
            return None;
        }
        let dispute = attempt.claims.dispute.as_ref()?;
        let open =
            self.open_findings().into_iter().filter(|finding| finding.can_be_disputed()).map(crate::Finding::name);
        let is_new = |name: &String| self.disputes.iter().all(|earlier| !earlier.findings.contains(name));
        let findings: Vec<_> = open.filter(|name| dispute.findings.contains(name) && is_new(name)).unique().collect();
        if findings.is_empty() { None } else { Some(Dispute { findings, reason: dispute.reason.clone() }) }
    }

    /// Returns the name and the fixer's reason of each disputed finding that neither an audit nor a person has upheld.
    fn open_disputes(&self) -> impl Iterator<Item = (&String, &String)> {
        let audited = self.current_try().iter().filter(|attempt| attempt.audit().is_some());
        let lost = audited.flat_map(Attempt::rulings).filter(|(_, ruling)| matches!(ruling, Ruling::Lost(_)));
        let lost: Vec<_> = lost.map(|(disputed, _)| disputed.finding.name()).collect();
        let all =
            self.disputes.iter().flat_map(|dispute| dispute.findings.iter().map(move |name| (name, &dispute.reason)));
        all.filter(move |(name, _)| !lost.contains(name) && !self.rejected_disputes.contains(name))
    }

    /// Returns what keeps a finding from refusing an attempt at the gates: the waivers, and the open disputes.
    pub fn set_aside(&self) -> Vec<Waiver> {
        let as_waiver = |(name, reason): (&String, &String)| Waiver {
            finding: name.clone(),
            reason: reason.clone(),
            by: String::new(),
        };
        self.waivers.iter().cloned().chain(self.open_disputes().map(as_waiver)).collect()
    }

    /// Returns the notes that the slice's builders and fixers have left.
    pub fn agent_notes(&self) -> Vec<String> {
        self.attempts.iter().flat_map(|attempt| &attempt.claims.notes).unique().cloned().collect()
    }

    /// Moves the findings that were set aside for a dispute from the inspection's waived ones to its disputed ones.
    pub fn separate_disputed(&self, inspection: &mut Inspection) {
        let remarks = &mut inspection.remarks;
        for (name, reason) in self.open_disputes() {
            let findings = remarks.waived.extract_if(.., |finding| finding.name() == *name);
            remarks.disputed.extend(findings.map(|finding| DisputedFinding { finding, reason: reason.clone() }));
        }
    }
}

impl Attempt {
    /// Returns each disputed finding, with what the attempt's audit makes of it.
    pub fn rulings(&self) -> impl Iterator<Item = (&DisputedFinding, Ruling<'_>)> {
        let disputed = self.inspection.iter().flat_map(|inspection| &inspection.remarks.disputed);
        disputed.enumerate().map(|(index, disputed)| (disputed, disputed.ruling(index, self.audit())))
    }
}
