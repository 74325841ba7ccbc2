//! An agent asks for more files: the policy grants them, or waits for a person.

use super::decide::Step;
use super::{Amendment, Approval, Attempt, Run, SliceState, Verdict};
use crate::approval::Trigger;
use crate::paths::Pattern;
use crate::{Change, FileAction, Reply, files};

/// A granted request spends no round, so there must be an end to them.
const REQUESTS_FOR_A_TRY: usize = 5;

impl Run {
    /// The answer to the attempt's request, if it asks for anything new.
    pub(super) fn answer_request(&self, state: &SliceState, attempt: &Attempt) -> Option<Step> {
        let Reply::Amend { files, reason } = &attempt.reply else { return None };
        if attempt.amended || state.present_try().iter().filter(|earlier| earlier.amended).count() >= REQUESTS_FOR_A_TRY
        {
            return None;
        }
        let (listed, granted) = (&state.slice.files, state.granted());
        let is_in_scope = |path: &str| {
            let covers =
                |entry: Pattern| if files::is_rule_file(path) { entry.names(path) } else { entry.matches(path) };
            granted.contains(&path)
                || (listed.is_empty() && !files::is_rule_file(path))
                || listed.iter().any(|file| covers(Pattern::new(&file.path)))
        };
        let asked = files.iter().filter_map(|path| self.metadata.project.normalise(path.trim()));
        let mut new: Vec<_> = asked.filter(|path| !path.is_empty() && !is_in_scope(path)).collect();
        new.sort();
        new.dedup();
        if new.is_empty() {
            return None;
        }
        let triggers = self.triggers_for_request(state, &new);
        let open: Vec<_> = triggers.iter().filter(|trigger| !state.cleared.contains(trigger)).cloned().collect();
        Some(if open.is_empty() {
            Step::Amend(Amendment { files: new, reason: reason.clone(), by_person: !triggers.is_empty() })
        } else {
            Step::Judge(Verdict::Held { triggers: open })
        })
    }

    fn triggers_for_request(&self, state: &SliceState, new: &[String]) -> Vec<Trigger> {
        let listed =
            state.slice.files.iter().filter(|file| file.action == FileAction::Modify).map(|file| file.path.as_str());
        let all = listed.chain(state.granted()).chain(new.iter().map(String::as_str));
        let mut triggers =
            self.config.policy.triggers(&all.map(|path| Change::new(FileAction::Modify, path)).collect::<Vec<_>>());
        let is_approved = self.config.approval == Approval::Granted;
        triggers.retain(|trigger| match trigger {
            Trigger::Path { path, .. } => new.contains(path) && !files::is_rule_file(path),
            _ => !is_approved,
        });
        // Whatever the policy says, no agent gives itself the rules of its own run.
        triggers.extend(
            new.iter().filter(|path| files::is_rule_file(path)).map(|path| Trigger::Rules { path: path.clone() }),
        );
        triggers
    }
}
