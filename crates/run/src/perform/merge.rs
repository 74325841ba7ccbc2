//! What the gates need to judge a merge of the target branch.

use planproof_gates::commands::Runner;
use planproof_gates::intact::{self, Examination, Violation};
use planproof_gates::{Candidate, changed};
use planproof_model::files::is_test;
use planproof_model::mutation::TestChange;
use planproof_model::run::{Inspection, Merge, Outcome, SliceState, merged_baseline};
use planproof_model::{CheckRun, CommitId, Finding, Snapshot};
use planproof_project::Result;

use super::ActionContext;
use super::inspect::TestEdits;
use crate::proof_tree::Freshness;

impl ActionContext<'_> {
    /// Returns the results that the checks should have on the merge, from those on both sides and on their base.
    pub(super) fn probe_merge(&self, merge: &Merge) -> Result<Outcome> {
        let (repo, tip) = (&self.project.repo, &self.run.tip);
        let mut commands = self.run.checks(None);
        if self.project.config.checks.is_none() {
            let detected = self.project.setup_and_checks(&merge.target.commit)?.checks;
            commands.extend(detected.into_iter().filter(|check| !self.run.checks(None).contains(check)));
        }
        let base = repo.merge_base(&tip.commit, &merge.target.commit)?.unwrap_or_else(|| tip.commit.clone());
        let base = Snapshot { tree: repo.tree_of(&base)?, commit: base };
        let passed = self.run.passed();
        let built_on_base =
            passed.iter().find(|state| state.attempts.last().is_some_and(|last| last.parent == base.commit));
        let on_tip = passed.last().and_then(|state| self.run.facts(state)).map(|facts| facts.after);

        let on_base = self.results_on(&base, &commands, built_on_base.map(|state| state.before()))?;
        let on_tip = self.results_on(tip, &commands, on_tip)?;
        let on_target = self.results_on(&merge.target, &commands, None)?;
        let sides = on_base.iter().zip(&on_tip).zip(&on_target);
        Ok(Outcome::Probed {
            checks: sides.map(|((base, ours), theirs)| merged_baseline(base, ours, theirs)).collect(),
        })
    }

    /// Returns a result for each command: the known ones if all are known, and otherwise those in a fresh tree.
    fn results_on(&self, code: &Snapshot, commands: &[String], known: Option<&[CheckRun]>) -> Result<Vec<CheckRun>> {
        let find = |command: &String| CheckRun::find(known?, command).cloned();
        if let Some(all) = commands.iter().map(find).collect() {
            return Ok(all);
        }
        match self.proof_tree()?.runner(code, Freshness::Fresh, None)? {
            Ok(mut runner) => commands.iter().map(|command| runner.run(command)).collect(),
            Err(failed) => {
                Ok(commands.iter().map(|command| CheckRun { command: command.clone(), ..failed.clone() }).collect())
            }
        }
    }

    /// Judges the files that had conflicts by comparing them with both sides.
    ///
    /// A change to a test is the fixer's own unless the other side has made it. Permitted ones are added to `tests`.
    pub(super) fn judge_conflicts(
        &self,
        state: &SliceState,
        merge: &Merge,
        inspection: &mut Inspection,
        tests: &mut Examination,
    ) -> Result<()> {
        if merge.conflicts.is_empty() {
            return Ok(());
        }
        let (ours, theirs) = (&self.run.tip.commit, &merge.target.commit);
        let resolved = inspection.candidate.commit.clone();
        let base = self.project.repo.merge_base(ours, theirs)?.unwrap_or_else(|| ours.clone());
        let violations = |from: &CommitId, to: &CommitId| -> Result<Vec<Violation>> {
            let change = Candidate { parent: from, ..self.candidate(to) };
            let mut entries = change.entries()?;
            entries.retain(|entry| merge.conflicts.contains(&entry.change.path));
            Ok(TestEdits::read(&change, &entries)?.tests.violations)
        };
        let is_same = |a: &Violation, b: &Violation| (&a.path, &a.name, a.kind) == (&b.path, &b.name, b.kind);
        let mut own: Vec<Violation> = Vec::new();
        for (side, other) in [(ours, theirs), (theirs, ours)] {
            let explained = violations(&base, other)?;
            let mut found = violations(side, &resolved)?;
            found.retain(|violation| !explained.iter().chain(&own).any(|known| is_same(known, violation)));
            own.extend(found);
        }
        let permissions = self.permissions(state);
        let (permitted, refused): (Vec<_>, Vec<_>) =
            own.into_iter().partition(|violation| permissions.allows(violation));
        inspection.add_findings(intact::findings(&refused.iter().collect::<Vec<_>>()), &state.set_aside());
        tests.violations.extend(permitted);

        inspection.remarks.had_conflicts = true;
        for path in &merge.conflicts {
            if !self.run.config.has_auditor || self.drops_a_side_unseen(merge, &resolved, path)? {
                inspection.remarks.unjudged_conflicts.push(path.clone());
            }
        }
        Ok(())
    }

    /// Returns whether the resolved file is one side's version, and git's merge was too.
    ///
    /// Such a conflict has no markers, so an auditor never sees the other side.
    fn drops_a_side_unseen(&self, merge: &Merge, resolved: &CommitId, path: &str) -> Result<bool> {
        let in_repo = self.project.dir.to_repo(path).unwrap_or_default();
        let version = |commit: &CommitId| self.project.repo.entry(commit, &in_repo);
        let sides = [version(&self.run.tip.commit)?, version(&merge.target.commit)?];
        Ok(sides.contains(&version(&merge.merged.commit)?) && sides.contains(&version(resolved)?))
    }

    /// Returns a finding for each file that still has the merge's conflict markers, whether or not it was edited.
    pub(super) fn unresolved_conflicts(&self, merge: &Merge, commit: &CommitId) -> Result<Vec<Finding>> {
        let since_tip = Candidate { parent: &self.run.tip.commit, ..self.candidate(commit) };
        let mut findings = Vec::new();
        for entry in since_tip.entries()?.iter().filter(|entry| merge.conflicts.contains(&entry.change.path)) {
            findings.extend(changed::check_conflict_markers(&since_tip, entry)?);
        }
        Ok(findings)
    }
}

/// Returns the test files with conflicts, for a person to review.
pub(super) fn conflicted_tests(merge: &Merge) -> impl Iterator<Item = TestChange> {
    let what = "had a conflict, which was resolved";
    merge.conflicts.iter().filter(|path| is_test(path)).map(|path| TestChange {
        path: path.clone(),
        name: path.clone(),
        what: what.to_owned(),
    })
}
