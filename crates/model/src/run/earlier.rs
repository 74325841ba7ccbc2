//! What earlier slices require of a later one: their commands must still pass, and the checks that they added apply.

use std::collections::HashSet;

use itertools::Itertools;

use super::{Run, SliceState};
use crate::files::is_rule_file;
use crate::mutation::TestChange;
use crate::paths::Pattern;
use crate::{Change, CheckRun, CommitId, Finding, Reason, SliceKind};

/// A command that passed when its slice was finished.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct EarlierCommand<'a> {
    pub slice: &'a str,
    pub command: &'a str,
    /// It left output that later commands may need.
    pub builds: bool,
}

impl Run {
    /// Whether all other slices of the plan are built, so that this slice's commit may be the run's last.
    pub fn is_last_slice(&self, id: &str) -> bool {
        self.planned().all(|other| other.slice.id == id || other.is_built())
    }

    /// Whether the tip was proven in a fresh tree, with the commands of all earlier slices.
    pub fn is_tip_proven_fresh(&self) -> bool {
        self.passed().last().and_then(|state| self.facts(state)).is_some_and(|facts| facts.remarks.is_fresh)
    }

    /// Returns the checks that the run began with, and those that passed slices or `state`'s current try have added.
    pub fn checks(&self, state: Option<&SliceState>) -> Vec<String> {
        let built = self.built().into_iter().filter_map(|state| state.attempts.last());
        let attempts = built.chain(state.map(SliceState::current_try).unwrap_or_default());
        let added =
            attempts.filter_map(|attempt| attempt.inspection.as_ref()).flat_map(|seen| &seen.remarks.added_checks);
        self.config.checks.iter().chain(added).unique().cloned().collect()
    }

    /// Returns the commands that an attempt with these changes must run again.
    ///
    /// The last slice runs them all. Another slice runs those of the slices whose files it changes, and those that build
    /// something.
    pub fn commands_to_rerun(&self, state: &SliceState, changes: &[Change]) -> Vec<EarlierCommand<'_>> {
        if self.is_last_slice(&state.slice.id) {
            return self.commands_of_earlier_slices(|_| true);
        }
        // While tests fail on purpose, so does any command that runs them.
        if state.slice.purpose == SliceKind::FailingTests || self.expected_failures().is_some() {
            return Vec::new();
        }
        let changed: HashSet<_> = changes.iter().map(|change| change.path.as_str()).collect();
        let is_touched = |earlier: &SliceState| {
            let mut listed = earlier.slice.own_files().map(|file| Pattern::new(&file.path));
            self.files_changed_by(earlier).any(|path| changed.contains(path))
                || listed.any(|pattern| changed.iter().any(|path| pattern.matches(path)))
        };
        self.commands_of_earlier_slices(is_touched)
    }

    /// Returns the tests that each passed slice dropped without permission, with the last commit that had them.
    ///
    /// A file is left out once a later slice has changed its tests with permission or a waiver, since the old versions may
    /// then rightly fail.
    pub fn dropped_tests(&self) -> Vec<(&CommitId, Vec<&TestChange>)> {
        let mut dropped: Vec<(_, Vec<&TestChange>)> = Vec::new();
        // The target of a merge may have changed what the old tests expect.
        let built = self.built();
        let since_merge = built.rsplit(|state| state.merge().is_some()).next().unwrap_or_default();
        let since_merge = if self.open_merge().is_some() { &[] } else { since_merge };
        for attempt in since_merge.iter().filter_map(|state| state.attempts.last()) {
            let Some(remarks) = attempt.inspection.as_ref().map(|inspection| &inspection.remarks) else { continue };
            if !remarks.permitted_test_changes.is_empty() || !remarks.waived.is_empty() || !remarks.disputed.is_empty()
            {
                for (_, tests) in &mut dropped {
                    tests.retain(|test| remarks.test_changes.iter().all(|change| change.path != test.path));
                }
            }
            dropped.push((&attempt.parent, remarks.dropped_tests.iter().collect()));
        }
        dropped.retain(|(_, tests)| !tests.is_empty());
        dropped
    }

    /// Returns the commands that the tip must pass before it lands.
    pub fn commands_to_land(&self) -> Vec<EarlierCommand<'_>> {
        if self.expected_failures().is_some() { Vec::new() } else { self.commands_of_earlier_slices(|_| true) }
    }

    fn commands_of_earlier_slices(&self, is_selected: impl Fn(&SliceState) -> bool) -> Vec<EarlierCommand<'_>> {
        let mut commands = Vec::new();
        // A command such as `! pytest` is meant to stop passing once the failing tests pass.
        let finished =
            self.slices.iter().filter(|state| state.is_built() && state.slice.purpose != SliceKind::FailingTests);
        for state in finished {
            let results: &[CheckRun] = match self.facts(state) {
                Some(facts) if state.commit.is_some() || state.is_stacked => facts.after,
                _ => &[],
            };
            let is_selected = is_selected(state);
            if !is_selected && !results.iter().any(|result| result.builds) {
                continue;
            }
            let Some(in_plan) = self.config.plan.successor_of(&state.slice) else { continue };
            let still_listed = [in_plan.commands(), crate::commands_of(&self.config.plan.criteria)].concat();
            for command in state.slice.commands() {
                let result = CheckRun::find(results, command);
                let has_passed = match result {
                    Some(result) => result.passed(),
                    None => self.passing_commands_of_done_slices.iter().any(|passing| passing == command),
                };
                let builds = result.is_some_and(|result| result.builds);
                if has_passed && (is_selected || builds) && still_listed.contains(&command) && !self.is_retired(command)
                {
                    commands.push(EarlierCommand { slice: &state.slice.id, command, builds });
                }
            }
        }
        commands.into_iter().unique_by(|earlier| earlier.command).collect()
    }

    /// Whether a later slice has broken this command with a waiver, or with a dispute that it has not lost.
    pub(super) fn is_retired(&self, command: &str) -> bool {
        let finding = Finding::new(Reason::EarlierSliceBroken, "").about(command);
        let is_disputed_by = |state: &SliceState| {
            let Some(facts) = self.facts(state) else { return false };
            facts.remarks.disputed.iter().any(|disputed| disputed.finding.name() == finding.name())
        };
        self.slices
            .iter()
            .any(|state| (state.is_built() && is_disputed_by(state)) || finding.is_waived_by(&state.waivers))
    }

    /// Returns the files that the slice may also change, because it has broken a command of the slice that changed them.
    pub fn files_of_broken_slices(&self, state: &SliceState) -> Vec<&str> {
        let findings = state.attempts.iter().flat_map(super::Attempt::findings);
        let broken: Vec<_> = findings
            .filter(|finding| finding.reason == Reason::EarlierSliceBroken)
            .filter_map(|finding| finding.subject.name())
            .collect();
        if broken.is_empty() {
            return Vec::new();
        }
        let owners = self
            .built()
            .into_iter()
            .filter(|earlier| earlier.slice.commands().iter().any(|command| broken.contains(command)));
        owners.flat_map(|earlier| self.files_changed_by(earlier)).filter(|path| !is_rule_file(path)).unique().collect()
    }

    /// Returns the slice's own commands that no earlier slice has. Only those can show that its work is already there.
    pub fn commands_unique_to<'a>(&self, state: &'a SliceState) -> Vec<&'a str> {
        let earlier: HashSet<_> = self.built().into_iter().flat_map(|earlier| earlier.slice.commands()).collect();
        let own = state.slice.criteria.iter().filter(|criterion| !criterion.is_plan_wide());
        own.filter_map(|criterion| criterion.command.as_deref())
            .filter(|command| !earlier.contains(command))
            .unique()
            .collect()
    }

    fn files_changed_by<'a>(&self, state: &'a SliceState) -> impl Iterator<Item = &'a str> + use<'a> {
        self.facts(state).into_iter().flat_map(|facts| facts.changes).map(|change| change.path.as_str())
    }
}
