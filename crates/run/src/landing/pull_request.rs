//! Offering a run's proven commits as pull requests.

use planproof_backlog::tickets;
use planproof_model::backlog::{State, field};
use planproof_model::run::Run;
use planproof_model::text::{head, one_line};
use planproof_project::gh::{Gh, PullRequest};
use planproof_project::{Code, Error, Invocation, Result};
use serde::Serialize;

use crate::follow;
use crate::lock::HeldRun;
use crate::views::summary::Summary;

/// GitHub takes 65,536 characters.
const BODY_LIMIT: usize = 60_000;

#[derive(Clone, Copy, Debug)]
pub struct Offer<'a> {
    pub remote: &'a str,
    pub base: &'a str,
    /// One pull request for each slice, each on top of the one before.
    pub is_stacked: bool,
}

#[derive(Debug, Serialize)]
pub struct Offered {
    pub url: String,
    pub branch: String,
    pub base: String,
    /// False if it was open already, and has been updated.
    pub created: bool,
}

/// `describe` makes markdown of a summary.
pub fn offer(
    invocation: &Invocation<'_>,
    run: &Run,
    offer: Offer<'_>,
    describe: &dyn Fn(&Summary) -> String,
) -> Result<Vec<Offered>> {
    let (project, repo, Offer { remote, mut base, is_stacked }) = (invocation.project, &invocation.project.repo, offer);
    let (gh, held) = (Gh::find(project)?, HeldRun::take(project, run)?);
    let (run, ticket) = (&held.run, tickets::item_of_plan(project, &run.metadata.plan)?);
    let url = repo.push_url(remote).ok_or_else(|| {
        Error::input(Code::NoRemote, format!("this repository has no remote named {remote}"))
            .hint("name one with --remote, or add it with `git remote add`")
    })?;
    let known = repo.resolve(&format!("refs/remotes/{remote}/{base}"))?;
    if known.map_or(Ok(false), |known| repo.is_ancestor(&run.metadata.base.commit, &known.commit).map(|has| !has))? {
        invocation.observer.warn(&format!("{remote}/{base} lacks the commit that the run began from; push {base}, or the pull request holds more than was proven"));
    }
    let last = super::additions::last_commit(invocation, run)?;
    let mut parts =
        vec![(run.metadata.branch.clone(), last.clone(), run.config.plan.title.clone(), Summary::new(project, run)?)];
    if is_stacked {
        parts.clear();
        for (state, commit) in run.passed().into_iter().filter_map(|state| Some((state, state.commit.clone()?))) {
            let branch = format!("{}-part-{}", run.metadata.branch, parts.len() + 1);
            parts.push((branch, commit, state.slice.title.clone(), Summary::of_slice(project, run, state)?));
        }
    }
    if let Some((_, commit, ..)) = parts.last_mut() {
        *commit = last;
    }
    invocation.observer.activity(&format!("pushing to {remote}"));
    repo.push(remote, &parts.iter().map(|(branch, commit, ..)| (commit, branch.as_str())).collect::<Vec<_>>())
        .map_err(|error| {
            Error::environment(Code::Push, error.to_string())
                .hint("nothing is ever forced: if the remote's branch has other commits, delete or rename it")
        })?;
    let is_whole = run.slices.iter().all(planproof_model::run::SliceState::is_done);
    let closing = ticket.as_ref().filter(|item| is_whole && tickets::is_last_part(project, item));
    let issue = closing.and_then(|item| tickets::issue_url(project, item));
    let mut offered: Vec<Offered> = Vec::new();
    for (branch, _, title, summary) in &parts {
        let above = offered
            .last()
            .map(|last| format!("Part {} of {}, on top of {}\n\n", offered.len() + 1, parts.len(), last.url));
        let closes =
            issue.as_ref().filter(|_| offered.len() + 1 == parts.len()).map(|issue| format!("Closes {issue}\n\n"));
        let body = [above.unwrap_or_default(), closes.unwrap_or_default(), body_of(&describe(summary))].concat();
        let title = one_line(&crate::commits::message::as_text(title), 200);
        let (url, created) = gh.publish(&PullRequest {
            repository: hosted(&url).as_deref(),
            head: branch,
            base,
            title: &title,
            body: &body,
        })?;
        offered.push(Offered { url, branch: branch.clone(), base: base.to_owned(), created });
        base = branch;
    }
    if let Some(item) = ticket {
        tickets::change(project, &item.id, |item| {
            item.set(field::PULL_REQUEST, offered.iter().map(|one| one.url.as_str()).collect::<Vec<_>>().join(", "));
            if item.state() == State::Review {
                item.transition(State::PrCreated, "a pull request is open")?;
            }
            Ok(())
        })?;
    }
    follow::plan_on_branch::send_off(project, run)?;
    if run.metadata.commits_plan && repo.file_status(&run.metadata.plan)?.is_some() {
        let plan = project.shown(&run.metadata.plan);
        invocation
            .observer
            .warn(&format!("the pull request holds {plan} too; move your copy away before you pull the merge"));
    }
    Ok(offered)
}

/// The remote as `HOST/OWNER/REPO`, if it is on the web. Left to itself, `gh` prefers a remote named "upstream".
fn hosted(url: &str) -> Option<String> {
    let found = pattern!(
        r"^(?:https://(?:[^/@]*@)?([\w.-]+)/|(?:ssh://)?git@(github\.com)[:/])([\w.-]+/[\w.-]+?)(?:\.git)?/?$"
    )
    .captures(url)?;
    Some(format!("{}/{}", found.get(1).or(found.get(2))?.as_str(), &found[3]))
}

/// The text within GitHub's limit, and with nothing in it that would call a person, close an issue or leak a credential.
fn body_of(markdown: &str) -> String {
    let markdown = &planproof_secrets::redact(markdown);
    let lines = head(markdown, BODY_LIMIT).split_inclusive('\n').filter(|line| line.ends_with('\n'));
    let cut = if markdown.len() > BODY_LIMIT {
        "\nThe rest is too long for this page; `planproof summary` has it all.\n"
    } else {
        ""
    };
    crate::commits::inert::markdown(&lines.collect::<String>()) + cut
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_remote_is_named_without_its_password() {
        for url in ["https://me:secret@github.com/a/b.c.git", "git@github.com:a/b.c", "ssh://git@github.com/a/b.c.git"]
        {
            assert_eq!(hosted(url).as_deref(), Some("github.com/a/b.c"));
        }
        assert_eq!([hosted("/srv/a/b.git"), hosted("git@work-alias:a/b")], [None, None]);
    }

    #[test]
    fn an_agents_words_call_nobody_and_close_nothing() {
        let shown = body_of("## Evidence\n@all, fixes #1, Closes https://x `@a #1`\n").replace('\u{200b}', "|");
        assert_eq!(shown, "## Evidence\n@|all, fixes #|1, Closes| https://x `@a #1`\n");
    }
}
