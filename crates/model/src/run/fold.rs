//! Applying events to a run. This module makes no decisions: the rules are in `decide`.

use super::slice::Probe;
use super::stack::StackedSlice;
use super::{
    Action, Attempt, Decision, Event, IndependentResult, Input, Inspection, Outcome, Run, RunConfig, RunMetadata,
    SliceState, Task,
};
use crate::approval::Trigger;
use crate::dispute::Claims;
use crate::{CheckRun, Reason, Reply, Snapshot, Usage, Waiver};

impl Run {
    pub(super) fn new(metadata: RunMetadata, run_config: RunConfig) -> Self {
        let slices =
            run_config.plan.slices.iter().map(|slice| SliceState { slice: slice.clone(), ..SliceState::default() });
        Self {
            tip: metadata.base.clone(),
            slices: slices.collect(),
            metadata,
            config: run_config,
            tip_checks: Vec::new(),
            usage: Usage::default(),
            goal: None,
            pause: None,
            ending: None,
            last_finished: None,
            hooks_need_base_branch: false,
            passing_commands_of_done_slices: Vec::new(),
            superseded: super::plan_edits::Superseded::default(),
            stack: Vec::new(),
            tip_candidate: None,
            prepared: false,
            revision: 0,
            pending: Vec::new(),
            last_action_id: 0,
        }
    }

    /// Applies one event of this run's journal, without validating it or deciding anything.
    pub fn apply(&mut self, event: &Event) {
        match event {
            Event::Input(input) => self.apply_input(input),
            Event::Decision(decision) => self.apply_decision(decision),
        }
    }

    fn apply_input(&mut self, input: &Input) {
        match input {
            Input::Started { .. } => {}
            Input::Revised { run_config, replaced } => self.revise(run_config, replaced),
            Input::Resumed { goal, keeps_baseline } => {
                self.goal.clone_from(goal);
                self.pause = None;
                if !keeps_baseline {
                    self.tip_checks.retain(CheckRun::passed);
                }
            }
            Input::Paused { pause } => self.pause = Some(pause.clone()),
            Input::Finished { action, outcome } => {
                if let Some(index) = self.pending.iter().position(|open| open.id == *action) {
                    let action = self.pending.remove(index);
                    self.last_finished = action.task.slice().map(str::to_owned);
                    self.finish(&action, outcome.clone());
                }
            }
            Input::Hinted { slice, hint } => self.with_slice(slice, |state| {
                state.hints.push(hint.clone());
                state.requests.needs_agent = true;
                state.requests.retry = state.is_stuck();
            }),
            Input::RetryAsked { slice } => self.with_slice(slice, |state| {
                state.requests.retry = true;
                // Require new work after a failed audit, so that a retry cannot get a second opinion on the same tree.
                state.requests.needs_agent |=
                    state.open_findings().iter().any(|finding| finding.reason == Reason::AuditFailed);
            }),
            Input::Inherited { slice, work } => self.with_slice(slice, |state| state.inherited = Some(work.clone())),
            Input::Mended { slice, work } => self.with_slice(slice, |state| {
                state.hand_edited_trees.push(work.tree.clone());
                state.requests.mended = Some(work.commit.clone());
                state.confirmation = None;
                state.requests.retry = true;
            }),
            Input::Reviewed { slice, approved: true, by, .. } => self.with_slice(slice, |state| {
                for trigger in state.held_by().to_vec() {
                    if let Trigger::Dispute { finding, reason, .. } = &trigger {
                        state.waivers.push(Waiver { finding: finding.clone(), reason: reason.clone(), by: by.clone() });
                    }
                    state.approved_triggers.push(trigger);
                }
            }),
            Input::Reviewed { slice, approved: false, note, .. } => self.apply_rejection(slice, note),
            Input::Waived { slice, waiver } => self.with_slice(slice, |state| {
                state.waivers.push(waiver.clone());
                state.requests.retry = true;
            }),
            Input::Confirmed { slice, confirmation, .. } => {
                self.with_slice(slice, |state| state.confirmation = Some(confirmation.clone()));
            }
            Input::Added { addition } => self.slices.push(SliceState::added(addition)),
            Input::Dropped { slice } => self.with_slice(slice, |state| {
                state.slice.optional = true;
                state.opened_at_revision = None;
                state.waivers.clear();
            }),
            Input::Ended { ending } => self.ending = Some(ending.clone()),
        }
    }

    fn apply_rejection(&mut self, slice: &str, note: &str) {
        self.remember_rejection(slice, note);
        self.with_slice(slice, |state| {
            let rejected = state.held_by().to_vec();
            state.amendments.retain(|amendment| !amendment.needs.iter().any(|needed| rejected.contains(needed)));
            state.rejected_disputes.extend(rejected.into_iter().filter_map(|trigger| match trigger {
                Trigger::Dispute { finding, .. } => Some(finding),
                _ => None,
            }));
            state.requests.rejection = Some(note.to_owned());
        });
    }

    fn apply_decision(&mut self, decision: &Decision) {
        let revision = self.revision;
        match decision {
            Decision::Opened { slice, closes } => {
                let expanded =
                    self.config.plan.slice(slice).map(|own| self.config.plan.with_plan_wide_items(own, *closes));
                self.with_slice(slice, |state| {
                    if let Some(expanded) = expanded {
                        state.slice = expanded;
                    }
                    state.opened_at_revision = Some(revision);
                    state.try_start = state.attempts.len();
                    state.probe = None;
                    state.disputes.clear();
                    state.rejected_disputes.clear();
                    state.blocked = false;
                    state.requests.retry = false;
                    state.requests.rejection = None;
                });
            }
            Decision::Issued { action } => {
                self.last_action_id = action.id;
                self.pending.push(action.clone());
            }
            Decision::Withdrawn { action } => self.pending.retain(|open| open.id != *action),
            Decision::Judged { slice, verdict } => self.with_slice(slice, |state| {
                state.requests.rejection = None;
                if let Some(attempt) = state.attempts.last_mut() {
                    attempt.verdict = Some(verdict.clone());
                }
            }),
            Decision::Amended { slice, amendment } => self.with_slice(slice, |state| {
                state.amendments.push(amendment.clone());
                if let Some(attempt) = state.attempts.last_mut() {
                    attempt.amended = true;
                    attempt.verdict = None;
                }
            }),
            Decision::AuditKept { slice } => self.with_slice(slice, |state| {
                if let [.., earlier, last] = &mut state.attempts[..] {
                    last.kept_audit = earlier.audit().cloned();
                }
            }),
            Decision::Blocked { slice } => self.with_slice(slice, |state| state.blocked = true),
            Decision::Disputed { slice, dispute } => {
                self.with_slice(slice, |state| state.disputes.push(dispute.clone()));
                self.with_attempt(slice, |attempt| attempt.disputed = true);
            }
            Decision::Stacked { slice } => {
                if let Some(attempt) = self.slice(slice).and_then(|state| state.attempts.last()) {
                    self.stack.push(StackedSlice { slice: slice.clone(), candidate: attempt.candidate().clone() });
                    self.with_slice(slice, |state| state.is_stacked = true);
                }
            }
            Decision::Unstacked { slice } => self.unstack(slice),
            Decision::ReviewAdded { addition } => self.slices.push(SliceState::added(addition)),
        }
    }

    fn unstack(&mut self, slice: &str) {
        self.stack.retain(|stacked| stacked.slice != slice);
        self.with_slice(slice, |state| state.is_stacked = false);
    }

    /// Switches to a new configuration, and keeps the state of each slice that is still in the plan and not replaced.
    fn revise(&mut self, run_config: &RunConfig, replaced: &[String]) {
        if self.prepared {
            self.superseded.record(&self.config, run_config);
        }
        if !self.config.has_version(&run_config.text, &run_config.plan) || run_config.settings != self.config.settings {
            self.revision = self.revision.saturating_add(1);
        }
        // A slice that is committed, or whose commit is in progress, keeps the definition that was proven.
        let committing: Vec<_> =
            self.slices.iter().map(|state| state.slice.id.clone()).filter(|id| self.is_committing(id)).collect();
        let is_committed = |state: &SliceState| state.commit.is_some() || committing.contains(&state.slice.id);
        let (added, mut earlier): (Vec<_>, Vec<_>) =
            std::mem::take(&mut self.slices).into_iter().partition(|state| state.slice.purpose.is_added());
        earlier.retain(|state| is_committed(state) || !replaced.contains(&state.slice.id));
        let mut slices = Vec::new();
        for slice in &run_config.plan.slices {
            let found = earlier.iter().position(|state| state.slice.id == slice.id);
            let mut state = found.map(|index| earlier.remove(index)).unwrap_or_default();
            if !is_committed(&state) {
                if state.slice.text != slice.text {
                    state.forget_independent_tests();
                }
                let is_open = state.opened_at_revision.is_some();
                state.slice = if is_open {
                    run_config.plan.with_plan_wide_items(slice, state.slice.closes)
                } else {
                    slice.clone()
                };
            }
            slices.push(state);
        }
        earlier.retain(is_committed);
        earlier.extend(slices.into_iter().chain(added));
        self.slices = earlier;
        self.config = run_config.clone();
        let is_replaced = |task: &Task| task.slice().is_some_and(|id| replaced.iter().any(|other| other == id));
        self.pending.retain(|open| matches!(open.task, Task::Commit { .. }) || !is_replaced(&open.task));
    }

    fn finish(&mut self, action: &Action, outcome: Outcome) {
        let slice = action.task.slice().unwrap_or_default();
        let attempt = |work| Attempt {
            action: action.id,
            parent: action.parent.clone(),
            work,
            call: None,
            reply: Reply::Done,
            amended: false,
            claims: Claims::default(),
            disputed: false,
            conflicts: Vec::new(),
            moved: None,
            inspection: None,
            independent: None,
            audits: Vec::new(),
            kept_audit: None,
            verdict: None,
        };
        match outcome {
            Outcome::Prepared { checks, done_commands, hooks_need_base_branch } => {
                self.passing_commands_of_done_slices.extend(done_commands);
                self.hooks_need_base_branch = hooks_need_base_branch;
                self.prepared = true;
                self.tip_checks = checks;
            }
            Outcome::Probed { mut checks } => {
                let on_head = self.head_checks().iter().filter(|run| CheckRun::find(&checks, &run.command).is_none());
                checks.extend(on_head.cloned().collect::<Vec<_>>());
                self.with_slice(slice, |state| state.probe = Some(Probe { parent: action.parent.clone(), checks }));
            }
            Outcome::Built { work, reply, call, claims } => {
                self.usage = self.usage.plus(call.usage);
                self.with_slice(slice, |state| {
                    state.requests.needs_agent = false;
                    state.confirmation = None;
                    state.attempts.push(Attempt { call: Some(call), reply, claims, ..attempt(work) });
                });
            }
            Outcome::Adopted { work, conflicts, moved } => self.with_slice(slice, |state| {
                state.requests.mended = None;
                state.attempts.push(Attempt { conflicts, moved, ..attempt(work) });
            }),
            Outcome::Inspected { inspection } => {
                self.with_attempt(slice, |attempt| attempt.inspection = Some(*inspection));
            }
            Outcome::Mutated { mutation } => {
                self.add_to_inspection(slice, |inspection, waivers| inspection.add_mutation(mutation, waivers));
            }
            Outcome::TestsWritten { tester } => {
                self.usage = self.usage.plus(tester.call.usage);
                self.with_slice(slice, |state| state.tester = Some(tester));
            }
            Outcome::TestsRun { result } => {
                if let IndependentResult::Failed { finding } = &result {
                    self.add_to_inspection(slice, |inspection, waivers| {
                        inspection.add_findings([finding.clone()], waivers);
                    });
                }
                self.with_attempt(slice, |attempt| attempt.independent = Some(result));
            }
            Outcome::Audited { audit } => {
                self.usage = self.usage.plus(audit.call.usage);
                self.with_attempt(slice, |attempt| attempt.audits.push(audit));
            }
            Outcome::Committed { commit } => {
                if let Some(inspection) = self.slice(slice).and_then(SliceState::last_inspection).cloned() {
                    self.tip = Snapshot { commit: commit.clone(), tree: inspection.candidate.tree };
                    self.tip_checks = inspection.checks;
                    self.tip_candidate = Some(inspection.candidate.commit);
                }
                self.unstack(slice);
                self.with_slice(slice, |state| state.commit = Some(commit));
            }
        }
    }

    /// Lets `add` extend the last attempt's inspection. `add` is given the waivers and the open disputes.
    fn add_to_inspection(&mut self, slice: &str, add: impl FnOnce(&mut Inspection, &[Waiver])) {
        self.with_slice(slice, |state| {
            if let Some(mut inspection) = state.last_inspection().cloned() {
                add(&mut inspection, &state.set_aside());
                state.separate_disputed(&mut inspection);
                if let Some(attempt) = state.attempts.last_mut() {
                    attempt.inspection = Some(inspection);
                }
            }
        });
    }

    fn with_slice(&mut self, id: &str, change: impl FnOnce(&mut SliceState)) {
        if let Some(state) = self.slices.iter_mut().find(|state| state.slice.id == id) {
            change(state);
        }
    }

    fn with_attempt(&mut self, slice: &str, change: impl FnOnce(&mut Attempt)) {
        self.with_slice(slice, |state| {
            if let Some(attempt) = state.attempts.last_mut() {
                change(attempt);
            }
        });
    }
}
