//! The `Commit` action: commits a proven tree to the run's branch, with the user as author.

use fs_err as fs;
use planproof_git::{Author, RefEdit};
use planproof_model::run::{Attempt, Outcome, SliceState};
use planproof_model::{SliceKind, Snapshot, TreeId};
use planproof_project::history::{branch_ref, run_ref_prefix};
use planproof_project::project::ProcessRole;
use planproof_project::{Code, Error, Result};

use super::{ActionContext, get_or_try_init};
use crate::commits::{message, receipt, subject};
use crate::proof_tree::Loaded;
use crate::run_branch;

const MESSAGE_FILE: &str = ".git/COMMIT_EDITMSG";

impl ActionContext<'_> {
    pub(super) fn commit(&self, state: &SliceState, tree: &TreeId) -> Result<Outcome> {
        let repo = &self.project.repo;
        let metadata = &self.run.metadata;
        let parent = if state.merge().is_some() { &self.run.tip.commit } else { &self.action.parent };
        if state.slice.purpose == SliceKind::FinalReview && *tree == self.run.tip.tree {
            return Ok(Outcome::Committed { commit: parent.clone() });
        }
        let parents: Vec<_> = std::iter::once(parent).chain(state.merge().map(|merge| &merge.target.commit)).collect();
        let candidate = state.attempts.last().map_or(&self.run.tip, Attempt::candidate);
        let create_commit = || {
            Ok::<_, Error>(repo.commit(tree, &parents, &self.message_after_hooks(state, candidate)?, Author::User)?)
        };
        if self.project.process_role == ProcessRole::Worker {
            return Ok(Outcome::Committed { commit: create_commit()? });
        }
        // If the check passes on a branch that has moved, the branch holds this same commit, made before a crash.
        if let Some(commit) = run_branch::check(self.project, self.run)?.filter(|commit| commit != parent) {
            return Ok(Outcome::Committed { commit });
        }
        let commit = create_commit()?;
        let edits = [
            RefEdit::Swap { name: &branch_ref(&metadata.branch), from: Some(parent), to: &commit },
            // This ref keeps the commits if someone deletes the branch.
            RefEdit::Set { name: &format!("{}tip", run_ref_prefix(&metadata.id)), to: &commit },
        ];
        // Attach the receipt before the branch moves, so that every commit on the branch has one.
        receipt::attach(repo, self.run, state, &commit)?;
        repo.edit_refs(&edits, &format!("slice {} passed", state.slice.id))?;
        Ok(Outcome::Committed { commit })
    }

    /// Returns the slice's commit message after the user's hooks have edited it. The hooks see `candidate` as staged.
    ///
    /// Each possible subject is tried in turn. Fails if the hooks reject them all.
    pub(super) fn message_after_hooks(&self, state: &SliceState, candidate: &Snapshot) -> Result<String> {
        let is_conventional = get_or_try_init(&self.performer.is_conventional, || {
            subject::uses_conventional_commits(self.project, &self.run.metadata.base.commit)
        })?;
        let mut drafts = message::for_slice(self.project, self.run, state, *is_conventional).into_iter();
        let hooks = [("prepare-commit-msg", &[MESSAGE_FILE, "message"][..]), ("commit-msg", &[MESSAGE_FILE])];
        let hooks: Vec<_> = hooks.into_iter().filter(|(name, _)| self.has_hook(name)).collect();
        if hooks.is_empty() {
            return Ok(drafts.next().unwrap_or_default());
        }
        if let Loaded::SetUpFailed(failed) = self.proof_tree()?.load(candidate, &self.action.parent)? {
            let message = format!("set-up: `{}` {}\n{}", failed.command, failed.ending, failed.output);
            return Err(Error::environment(Code::SetupFailed, message));
        }
        let file = self.lease.tree.root.join(MESSAGE_FILE);
        let mut refusal = String::new();
        'drafts: for draft in drafts {
            fs::write(&file, &draft)?;
            for (hook, args) in &hooks {
                let run = self.shell(true).run_hook(hook, args)?;
                if !run.passed() {
                    let subject = draft.lines().next().unwrap_or_default();
                    refusal = format!("the {} {} on \"{subject}\"\n{}", run.command, run.ending, run.output);
                    continue 'drafts;
                }
            }
            return Ok(message::without_comments(&String::from_utf8_lossy(&fs::read(&file)?), &draft));
        }
        Err(Error::environment(Code::CommitMessage, refusal).hint(
            "set the format that the hook requires in planproof.toml: [commit] subject = \"ABC-1: {title}\", \
             or trailers = [\"Signed-off-by: ...\"]",
        ))
    }
}
