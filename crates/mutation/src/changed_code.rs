//! Finds out whether the slice's commands notice mutants of its code.

use std::collections::{HashMap, HashSet};

use itertools::Itertools;
use planproof_model::mutation::Mutants;
use planproof_model::text::count;
use planproof_model::{Finding, Reason};

use crate::generate::{FunctionId, Mutant, MutantKind, in_trial_order};
use crate::suites::{Scope, Suite};
use crate::trials::{Effect, Host, Trials, Version};

/// The search ends once this many mutants have survived.
const SURVIVOR_LIMIT: usize = 30;

/// What is known about the tests that the slice adds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum NewTests {
    None,
    /// Nothing shows that a command runs them.
    NotSeen,
    /// A report shows them.
    Ran,
    /// They fail on the old code.
    FailOnOldCode,
    /// They fail on the old code, and the slice also changes a file that has no mutants, which they may be about.
    MayTestOtherFiles,
}

#[derive(Debug, Default)]
pub struct Judgement {
    pub mutants: Mutants,
    /// The finding `vacuous-tests`.
    pub finding: Option<Finding>,
    pub notes: Vec<String>,
}

struct Search<'s, 'm, H> {
    trials: &'s mut Trials<H>,
    suites: &'s [Suite<'s>],
    tried: Vec<(&'m Mutant, Effect)>,
    /// For each function whose body mutant compiled: the suite that caught it, if any did.
    catcher: HashMap<&'m FunctionId, Option<usize>>,
}

/// Tries one body mutant of each function, and then the expressions on changed lines while the budget lasts.
pub fn judge<H: Host>(
    trials: &mut Trials<H>,
    mutants: &[Mutant],
    suites: &[Suite<'_>],
    new_tests: NewTests,
) -> Result<Judgement, H::Error> {
    let mut search = Search { trials, suites, tried: Vec::new(), catcher: HashMap::new() };
    search.trials.allow_percent(100);
    search.try_bodies(mutants)?;
    let tried_all_bodies = search.untried() == 0;
    // Most slices end here, well within the budget.
    search.trials.allow_percent(if search.caught() > 0 { 60 } else { 90 });
    search.try_expressions(mutants)?;
    let untried = search.untried();
    if search.caught() == 0 {
        search.try_the_rest(mutants)?;
    } else {
        search.try_second_values(mutants)?;
    }
    let mut judgement = Judgement { mutants: search.mutants(), ..Judgement::default() };
    let budget = search.trials.budget().as_secs();
    if judgement.mutants.tried == 0 && untried == 0 {
        judgement.notes.push("no mutant was tried, because none of them compiles".to_owned());
    } else if judgement.mutants.tried == 0 && search.trials.notes().next().is_some() {
        judgement.notes.push("no mutant was tried, because no command gives a steady result".to_owned());
    } else if judgement.mutants.tried == 0 {
        judgement
            .notes
            .push(format!("no mutant was tried, because no command could judge one within the budget of {budget}s"));
    } else if untried > 0 {
        judgement.notes.push(format!("{} did not fit in the budget of {budget}s", count(untried, "more mutant")));
    }
    if judgement.mutants.all_survived() {
        match new_tests {
            NewTests::NotSeen => judgement
                .notes
                .push("no command was seen to run the new tests, so no mutant was tried on them".to_owned()),
            NewTests::Ran | NewTests::FailOnOldCode | NewTests::MayTestOtherFiles
                if tried_all_bodies && search.shows_vacuous_tests(new_tests)? =>
            {
                judgement.finding = Some(vacuous_finding(&judgement.mutants));
            }
            _ => {}
        }
    }
    Ok(judgement)
}

impl<'m, H: Host> Search<'_, 'm, H> {
    /// Tries one body mutant of each function, or its second if the first does not compile.
    fn try_bodies(&mut self, mutants: &'m [Mutant]) -> Result<(), H::Error> {
        let bodies = mutants.iter().filter(|mutant| mutant.kind == MutantKind::Body);
        for (function, alternatives) in &bodies.chunk_by(|mutant| mutant.function.as_ref()) {
            for mutant in alternatives.take(2) {
                let catching_suite = match self.try_one(mutant, self.suites.len())? {
                    Effect::Invalid => continue,
                    Effect::NotTried => break,
                    Effect::Caught(catch) => Some(catch.suite),
                    Effect::Survived { .. } => None,
                };
                if let Some(function) = function {
                    self.catcher.insert(function, catching_suite);
                }
                break;
            }
        }
        Ok(())
    }

    /// Skips a function whose body mutant survived, since no test looks at it. Runs only the suites that it needs.
    fn try_expressions(&mut self, mutants: &'m [Mutant]) -> Result<(), H::Error> {
        let related = self.suites.iter().take_while(|suite| suite.scope != Scope::Whole).count();
        for mutant in in_trial_order(mutants.iter().filter(|mutant| mutant.kind == MutantKind::Expression)) {
            let suites = match mutant.function.as_ref().and_then(|function| self.catcher.get(function)) {
                Some(None) => continue,
                Some(Some(catcher)) => related.max(catcher + 1),
                None => self.suites.len(),
            };
            self.try_one(mutant, suites)?;
        }
        Ok(())
    }

    /// Tries another return value for each function that has had only one mutant. A test that merely asks for some
    /// value catches the first, which is usually an empty one.
    fn try_second_values(&mut self, mutants: &'m [Mutant]) -> Result<(), H::Error> {
        let bodies = mutants.iter().filter(|mutant| mutant.kind == MutantKind::Body);
        for (function, mut alternatives) in &bodies.chunk_by(|mutant| mutant.function.as_ref()) {
            let tried = self.tried.iter().filter(|(mutant, _)| mutant.function.as_ref() == function).count();
            if let Some(Some(catcher)) = function.and_then(|function| self.catcher.get(function)).copied()
                && tried == 1
                && let Some(second) = alternatives.nth(1)
            {
                self.try_one(second, catcher + 1)?;
            }
        }
        Ok(())
    }

    /// Looks for any mutant that is caught. A test may happen to expect the very value that a body mutant returns.
    fn try_the_rest(&mut self, mutants: &'m [Mutant]) -> Result<(), H::Error> {
        let known = self.tried.len();
        for mutant in in_trial_order(mutants) {
            if self.tried.iter().any(|(tried, _)| std::ptr::eq(*tried, mutant)) {
                continue;
            }
            match self.try_one(mutant, self.suites.len())? {
                Effect::Caught(_) => {
                    // Keep only the catch: the survivors of this search would repeat those that are already listed.
                    self.tried.drain(known..self.tried.len() - 1);
                    break;
                }
                Effect::NotTried => break,
                Effect::Survived { .. } | Effect::Invalid => {}
            }
        }
        Ok(())
    }

    /// Runs the mutant on the first `suites` suites.
    fn try_one(&mut self, mutant: &'m Mutant, suites: usize) -> Result<Effect, H::Error> {
        let effect = if self.survivors().count() < SURVIVOR_LIMIT {
            self.trials.run(Version::Candidate, mutant, &self.suites[..suites])?
        } else {
            Effect::NotTried
        };
        self.tried.push((mutant, effect.clone()));
        Ok(effect)
    }

    /// Returns whether the survivors are evidence against the new tests.
    fn shows_vacuous_tests(&mut self, new_tests: NewTests) -> Result<bool, H::Error> {
        let bodies = self.survivors().filter(|mutant| mutant.kind == MutantKind::Body);
        let one_per_file: Vec<_> = bodies.unique_by(|mutant| &mutant.path).collect();
        // A linter may keep a mutant from the whole suite. The new tests are among the related ones, and those have run.
        let has_related_tests = self.suites.iter().any(|suite| suite.scope == Scope::Narrowed);
        let is_certain = self.tried.iter().all(|(_, effect)| *effect != Effect::Survived { is_certain: false });
        if one_per_file.is_empty() || !(is_certain || has_related_tests) {
            return Ok(false);
        }
        if new_tests == NewTests::Ran && is_certain {
            return Ok(true);
        }
        // The tests may use a built or installed copy of the code, which no mutant reaches.
        self.trials.allow_percent(100);
        let suites = self.suites.iter().take_while(|suite| is_certain || suite.scope == Scope::Narrowed).count();
        for mutant in one_per_file {
            let effect = self.trials.run(Version::Candidate, &mutant.syntax_error(), &self.suites[..suites])?;
            if matches!(effect, Effect::Caught(_) | Effect::Invalid) {
                return Ok(new_tests != NewTests::MayTestOtherFiles
                    || self.trials.pass_on(Version::WithoutOtherFiles, &self.suites[..suites])?);
            }
        }
        Ok(false)
    }

    fn survivors(&self) -> impl Iterator<Item = &'m Mutant> {
        self.tried.iter().filter(|(_, effect)| matches!(effect, Effect::Survived { .. })).map(|(mutant, _)| *mutant)
    }

    fn caught(&self) -> usize {
        self.tried.iter().filter(|(_, effect)| matches!(effect, Effect::Caught(_))).count()
    }

    fn untried(&self) -> usize {
        self.tried.iter().filter(|(_, effect)| *effect == Effect::NotTried).count()
    }

    fn mutants(&self) -> Mutants {
        // Only the first surviving body mutant of each function is reported.
        let mut seen = HashSet::new();
        let is_reported = |mutant: &&Mutant| mutant.kind != MutantKind::Body || seen.insert(mutant.function.clone());
        let mut survivors: Vec<_> = self.survivors().filter(is_reported).map(Mutant::survivor).collect();
        survivors.sort_by(|a, b| (&a.path, a.line).cmp(&(&b.path, b.line)));
        survivors.dedup();
        Mutants { tried: self.caught() + survivors.len(), caught: self.caught(), survivors }
    }
}

fn vacuous_finding(mutants: &Mutants) -> Finding {
    let summary = format!("the new tests pass on all {} of the new code", count(mutants.tried, "mutant"));
    let detail = format!(
        "A mutant is the code with one deliberate fault. Have a test call the new code itself, and compare what it does \
         with values that do not come from it. No test failed on these:\n{}",
        mutants.survivors.iter().take(10).join("\n")
    );
    let finding = Finding::new(Reason::VacuousTests, summary).about("new-tests").with_detail(detail);
    match mutants.survivors.first() {
        Some(first) => finding.at(&first.path, first.line),
        None => finding,
    }
}
