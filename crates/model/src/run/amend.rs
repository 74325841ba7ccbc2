//! An agent's request for more files, which the approval policy either grants or holds for a person.

use super::decide::Step;
use super::{Amendment, Approval, Attempt, Run, SliceState};
use crate::approval::Trigger;
use crate::paths::Pattern;
use crate::{Change, FileAction, Finding, Reason, Reply, files};

/// Limits the granted requests in one try, because they do not use up fix rounds.
const MAX_REQUESTS_PER_TRY: usize = 5;

impl Run {
    /// Grants the attempt's request for files. Returns `None` if it asks for nothing new or exceeds the limit.
    ///
    /// If it needs a person, that becomes a question once the attempt has passed the gates and the audit.
    pub(super) fn answer_request(&self, state: &SliceState, attempt: &Attempt) -> Option<Step> {
        let Reply::Amend { files, reason } = &attempt.reply else { return None };
        if attempt.amended
            || state.current_try().iter().filter(|earlier| earlier.amended).count() >= MAX_REQUESTS_PER_TRY
        {
            return None;
        }
        let (listed, granted) = (&state.slice.files, state.granted_files());
        let is_in_scope = |path: &str| {
            let covers =
                |entry: Pattern| if files::is_rule_file(path) { entry.names(path) } else { entry.matches(path) };
            granted.contains(&path)
                || (listed.is_empty() && !files::is_rule_file(path))
                || listed.iter().any(|file| covers(Pattern::new(&file.path)))
        };
        // Listing a file for editing does not permit deleting it.
        let mut deletions = deletions_refused_for_scope(state);
        deletions.retain(|change| is_in_scope(&change.path) && !granted.contains(&change.path.as_str()));
        let is_deletion = |path: &str| deletions.iter().any(|change| change.path == path);
        let asked = files.iter().filter_map(|path| self.metadata.project.normalise(path.trim()));
        let mut new: Vec<_> =
            asked.filter(|path| !path.is_empty() && (!is_in_scope(path) || is_deletion(path))).collect();
        new.sort();
        new.dedup();
        if new.is_empty() {
            return None;
        }
        let mut needs = self.triggers_for_request(state, &new);
        deletions.retain(|change| new.contains(&change.path));
        let for_deletions = self.config.policy.triggers(&deletions);
        needs.extend(for_deletions.into_iter().filter(|trigger| matches!(trigger, Trigger::Count { .. })));
        Some(Step::Amend(Amendment { files: new, reason: reason.clone(), by_person: !needs.is_empty(), needs }))
    }

    fn triggers_for_request(&self, state: &SliceState, new: &[String]) -> Vec<Trigger> {
        let listed =
            state.slice.files.iter().filter(|file| file.action == FileAction::Modify).map(|file| file.path.as_str());
        let all = listed.chain(state.granted_files()).chain(new.iter().map(String::as_str));
        let mut triggers =
            self.config.policy.triggers(&all.map(|path| Change::new(FileAction::Modify, path)).collect::<Vec<_>>());
        let is_approved = self.config.approval == Approval::Granted;
        triggers.retain(|trigger| match trigger {
            Trigger::Path { path, .. } => {
                new.contains(path)
                    && !files::is_rule_file(path)
                    && !(is_approved && state.slice.foresees(&self.config.text, path))
            }
            _ => !is_approved,
        });
        // Regardless of the policy, only a person can grant the run's configuration or prompts.
        triggers.extend(
            new.iter().filter(|path| files::is_rule_file(path)).map(|path| Trigger::Rules { path: path.clone() }),
        );
        triggers
    }
}

/// Returns the deletions in the try's latest inspected attempt that have an open scope finding.
fn deletions_refused_for_scope(state: &SliceState) -> Vec<Change> {
    let Some(inspection) = state.current_try().iter().rev().find_map(|attempt| attempt.inspection.as_ref()) else {
        return Vec::new();
    };
    let is_refused_deletion = |change: &&Change| {
        let is_about =
            |finding: &&Finding| finding.reason == Reason::Scope && finding.subject.name() == Some(&change.path);
        change.action == FileAction::Delete && state.open_findings().iter().any(is_about)
    };
    inspection.changes.iter().filter(is_refused_deletion).cloned().collect()
}
