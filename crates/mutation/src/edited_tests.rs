//! Finds out whether edited tests have lost anything, by comparing the mutants that each version catches.

use itertools::Itertools;
use planproof_gates::intact::{OldTest, Violation};
use planproof_model::mutation::TestChange;
use planproof_model::text::count;
use planproof_model::{Finding, TestReport};

use crate::generate::{Mutant, MutantKind, in_trial_order};
use crate::suites::{Scope, Suite};
use crate::trials::{Catch, Effect, Host, Trials, Version};

/// A test that may have lost something, and that the slice does not permit to.
#[derive(Debug)]
pub struct Suspect<'a> {
    pub violation: Violation,
    /// Its syntax shows a loss, so it is refused unless mutants show otherwise.
    pub needs_evidence: bool,
    /// The mutants of the code that it tested.
    pub mutants: Vec<&'a Mutant>,
}

/// The suites for each version of the tests, which may be in different files.
#[derive(Debug)]
pub struct Suites<'a> {
    pub old: Vec<Suite<'a>>,
    pub new: Vec<Suite<'a>>,
}

#[derive(Debug, Default)]
pub struct Comparison {
    pub findings: Vec<Finding>,
    /// The suspects whose syntax shows a loss, and for which mutants show that nothing was lost.
    pub accepted: Vec<TestChange>,
    /// The names of the other suspects whose new versions caught what the old ones did.
    pub cleared: Vec<String>,
    pub notes: Vec<String>,
}

/// What the old and the new tests did on one mutant.
struct Trial<'a> {
    mutant: &'a Mutant,
    old: Effect,
    /// Only a mutant that the old tests catch is run on the new ones.
    new: Option<Effect>,
}

/// Accepts each suspect whose mutants the new tests catch as the old ones did. With no evidence, a violation stands.
///
/// `permitted` are the tests that the slice may change. A mutant that only they caught is no loss. `percent` is the
/// share of the remaining budget to use.
pub fn compare<H: Host>(
    trials: &mut Trials<H>,
    suspects: &[Suspect<'_>],
    permitted: &[&str],
    suites: &Suites<'_>,
    percent: u32,
) -> Result<Comparison, H::Error> {
    let mutants = suspects.iter().flat_map(|suspect| suspect.mutants.iter().copied());
    let mut results = Vec::new();
    // The new tests then need at most as long again, and a loss is confirmed.
    trials.allow_percent(percent * 2 / 5);
    for mutant in in_trial_order(mutants.unique_by(|mutant| std::ptr::from_ref(*mutant))) {
        results.push(Trial { mutant, old: run_related(trials, Version::OldTests, mutant, &suites.old)?, new: None });
    }
    trials.allow_percent(percent);
    let is_permitted = |name: &String| permitted.iter().any(|test| TestReport::is_test(name, test));
    let mut lost: Vec<(&Mutant, Catch)> = Vec::new();
    for trial in &mut results {
        let Effect::Caught(catch) = &trial.old else { continue };
        let is_settled = |suspect: &Suspect<'_>| lost.iter().any(|(mutant, catch)| suspect.accounts_for(mutant, catch));
        if (!catch.failing.is_empty() && catch.failing.iter().all(is_permitted)) || suspects.iter().all(is_settled) {
            continue;
        }
        let new = trials.run(Version::Candidate, trial.mutant, &suites.new)?;
        if !matches!(new, Effect::Survived { .. }) {
            trial.new = Some(new);
            continue;
        }
        // If a flaky test caught it, it is no evidence either way.
        if !matches!(run_related(trials, Version::OldTests, trial.mutant, &suites.old)?, Effect::Survived { .. }) {
            lost.push((trial.mutant, catch.clone()));
        }
    }
    let mut comparison = Comparison::default();
    for suspect in suspects {
        let unclaimed = |(mutant, catch): &&(&Mutant, Catch)| {
            suspect.needs_evidence
                && suspect.has(mutant)
                && !suspects.iter().any(|other| other.accounts_for(mutant, catch))
        };
        let loss =
            lost.iter().find(|(mutant, catch)| suspect.accounts_for(mutant, catch)).or(lost.iter().find(unclaimed));
        suspect.judge(loss.map(|(mutant, _)| *mutant), &results, &mut comparison);
    }
    Ok(comparison)
}

/// Runs only the related tests, unless no command could be narrowed to them.
fn run_related<H: Host>(
    trials: &mut Trials<H>,
    version: Version,
    mutant: &Mutant,
    suites: &[Suite<'_>],
) -> Result<Effect, H::Error> {
    let (narrowed, others) = suites.split_at(suites.iter().take_while(|suite| suite.scope == Scope::Narrowed).count());
    match trials.run(version, mutant, narrowed)? {
        Effect::NotTried => trials.run(version, mutant, others),
        effect => Ok(effect),
    }
}

impl Suspect<'_> {
    fn has(&self, mutant: &Mutant) -> bool {
        self.mutants.iter().any(|own| std::ptr::eq(*own, mutant))
    }

    /// Returns whether this test's old version is what caught the mutant, as far as the report says.
    fn accounts_for(&self, mutant: &Mutant, catch: &Catch) -> bool {
        let is_anonymous = catch.failing.is_empty() || self.violation.name == self.violation.path;
        catch.is_by(&self.violation.name) || (is_anonymous && self.has(mutant))
    }

    fn judge(&self, loss: Option<&Mutant>, results: &[Trial<'_>], comparison: &mut Comparison) {
        let refuse = |why: String| {
            let finding = self.violation.finding();
            Finding { detail: format!("{why}\n{}", finding.detail), ..finding }
        };
        let own = || results.iter().filter(|trial| self.has(trial.mutant));
        let caught_before =
            |trial: &&Trial<'_>| matches!(&trial.old, Effect::Caught(catch) if self.accounts_for(trial.mutant, catch));
        // A crash or a time-out does not show that this test ran.
        let is_named = |trial: &Trial<'_>| matches!(&trial.old, Effect::Caught(catch) if !catch.failing.is_empty());
        let has_names = results.iter().any(is_named);
        let shared = results
            .iter()
            .filter(caught_before)
            .filter(|trial| matches!(trial.new, Some(Effect::Caught(_))) && (is_named(trial) || !has_names))
            .count();
        let is_open = results.iter().filter(caught_before).any(|trial| trial.new == Some(Effect::NotTried));
        let first_bodies =
            own().filter(|trial| trial.mutant.kind == MutantKind::Body).unique_by(|trial| &trial.mutant.function);
        let is_cut_short = is_open || first_bodies.into_iter().any(|trial| trial.old == Effect::NotTried);
        if let Some(mutant) = loss {
            comparison
                .findings
                .push(refuse(format!("Only the old tests fail on this deliberate fault: {}.", mutant.survivor())));
        } else if !self.needs_evidence {
            if shared > 0 {
                comparison.cleared.push(self.violation.name.clone());
            }
        } else if is_cut_short {
            comparison
                .findings
                .push(refuse("Mutants could not be run to show that the edit loses nothing.".to_owned()));
        } else if shared == 0 {
            comparison.findings.push(refuse("No mutant shows that the new tests cover what this one did.".to_owned()));
        } else {
            let change = self.violation.test_change();
            let what = format!("{}; the new tests catch the {} that it caught", change.what, count(shared, "mutant"));
            let untried = own().filter(|trial| trial.old == Effect::NotTried).count();
            if untried > 0 {
                comparison.notes.push(format!(
                    "{} of the code that {} tested did not fit in the budget",
                    count(untried, "mutant"),
                    change.name
                ));
            }
            comparison.accepted.push(TestChange { what, ..change });
        }
    }
}

/// An edited test that is still there, and that was accepted with permission or because its syntax lost nothing.
#[derive(Debug)]
pub struct Edited<'a> {
    pub test: &'a OldTest,
    /// The mutants of the code that it tested, made from the candidate.
    pub mutants: Vec<&'a Mutant>,
}

/// Returns the tests that fail on none of their mutants. A test whose mutants were not all tried is not among them.
///
/// `known_tests` are the names of all tests in the changed files.
pub fn that_notice_nothing<'e, 'a, H: Host>(
    trials: &mut Trials<H>,
    edited: &'e [Edited<'a>],
    known_tests: &[&str],
    suites: &[Suite<'_>],
) -> Result<Vec<&'e Edited<'a>>, H::Error> {
    let mut remaining: Vec<_> = edited.iter().filter(|edited| !edited.mutants.is_empty()).collect();
    let mut was_tried = vec![false; edited.len()];
    let mutants = edited.iter().flat_map(|edited| edited.mutants.iter().copied());
    for mutant in in_trial_order(mutants.unique_by(|mutant| std::ptr::from_ref(*mutant))) {
        let is_own = |edited: &Edited<'_>| edited.mutants.iter().any(|own| std::ptr::eq(*own, mutant));
        if !remaining.iter().any(|edited| is_own(edited)) {
            continue;
        }
        let effect = run_related(trials, Version::Candidate, mutant, suites)?;
        match &effect {
            Effect::NotTried => return Ok(Vec::new()),
            Effect::Caught(catch) => remaining.retain(|edited| !may_be_by(catch, edited.test, known_tests)),
            Effect::Survived { .. } | Effect::Invalid => {}
        }
        for (edited, was_tried) in edited.iter().zip(&mut was_tried) {
            *was_tried |= effect != Effect::Invalid && is_own(edited);
        }
    }
    let tried = edited.iter().zip(was_tried).filter(|(_, was_tried)| *was_tried).map(|(edited, _)| edited);
    Ok(tried.filter(|edited| remaining.iter().any(|other| std::ptr::eq(*other, *edited))).collect())
}

/// Returns whether the new version of the test may be among those that failed.
fn may_be_by(catch: &Catch, test: &OldTest, known_tests: &[&str]) -> bool {
    let is_unknown = |name: &String| !known_tests.iter().any(|known| TestReport::is_test(name, known));
    catch.failing.is_empty()
        || test.new_name.as_ref().is_some_and(|name| catch.is_by(name))
        || (test.has_rows && catch.failing.iter().any(is_unknown))
}

/// Returns a finding if the old version of a test that notices nothing did notice a mutant of the parent's code.
///
/// Only functions that the candidate still has count, since the test may have moved on with the code.
pub fn confirm_loss<H: Host>(
    trials: &mut Trials<H>,
    edited: &Edited<'_>,
    parent_mutants: &[&Mutant],
    suites: &[Suite<'_>],
) -> Result<Option<Finding>, H::Error> {
    let name =
        |mutant: &Mutant| mutant.function.as_ref().map(|function| (function.path.clone(), function.name.clone()));
    let kept: Vec<_> = edited.mutants.iter().filter_map(|mutant| name(mutant)).unique().collect();
    let is_kept = |mutant: &&Mutant| name(mutant).is_some_and(|name| kept.contains(&name));
    for mutant in in_trial_order(parent_mutants.iter().copied().filter(is_kept)) {
        let mut is_noticed = || {
            Ok(
                matches!(run_related(trials, Version::Parent, mutant, suites)?, Effect::Caught(catch) if catch.is_by(&edited.test.name)),
            )
        };
        // Twice, to rule out a flaky failure.
        if is_noticed()? && is_noticed()? {
            let finding = edited.test.violation("no longer notices any mutant of the code that it tested").finding();
            let detail = format!(
                "It failed on this deliberate fault before: {}. Even a test that may change must still check its result.\nIt was:\n{}",
                mutant.survivor(),
                planproof_model::text::head(&edited.test.old, 3000)
            );
            return Ok(Some(finding.with_detail(detail)));
        }
    }
    Ok(None)
}
