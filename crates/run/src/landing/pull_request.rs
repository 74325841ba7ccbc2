//! `land --pr`: pushes a run's proven commits, and opens pull requests for them.

use planproof_backlog::tickets;
use planproof_model::CommitId;
use planproof_model::backlog::{State, field};
use planproof_model::run::Run;
use planproof_model::text::{head, one_line};
use planproof_project::gh::{Gh, PullRequest};
use planproof_project::{Code, Error, Invocation, Project, Result};
use serde::Serialize;

use crate::follow;
use crate::lock::HeldRun;
use crate::views::summary::Summary;

/// GitHub's limit is 65,536 characters.
const BODY_LIMIT: usize = 60_000;

/// Where and how to open pull requests.
#[derive(Clone, Copy, Debug)]
pub struct Offer<'a> {
    pub remote: &'a str,
    pub base: &'a str,
    /// One pull request for each slice, each on top of the one before.
    pub is_stacked: bool,
    pub is_draft: bool,
}

/// A pull request that was opened or updated.
#[derive(Debug, Serialize)]
pub struct PublishedPullRequest {
    pub url: String,
    pub branch: String,
    pub base: String,
    /// False if it was open already, and has been updated.
    pub created: bool,
}

/// A branch to push, and the contents of its pull request.
struct Part {
    branch: String,
    commit: CommitId,
    title: String,
    summary: Summary,
}

/// Pushes the run, and opens or updates its pull requests. `describe` renders a summary as Markdown.
pub fn offer(
    invocation: &Invocation<'_>,
    run: &Run,
    offer: Offer<'_>,
    describe: &dyn Fn(&Summary) -> String,
) -> Result<Vec<PublishedPullRequest>> {
    let project = invocation.project;
    let repo = &project.repo;
    let Offer { remote, mut base, is_stacked, is_draft } = offer;
    let gh = Gh::find(project)?;
    let held = HeldRun::take(project, run)?;
    let ticket = tickets::item_of_plan(project, &run.metadata.plan)?;
    let run = &held.run.without_stack();
    let repository = hosted_repository(project, remote)?;
    if let Some(remote_base) = repo.resolve(&format!("refs/remotes/{remote}/{base}"))?
        && !repo.is_ancestor(&run.base().commit, &remote_base.commit)?
    {
        invocation.observer.warn(&format!(
            "{remote}/{base} lacks the commit that the run is based on; push {base}, \
         or the pull request holds more than was proven"
        ));
    }
    let last = super::additions::last_commit(invocation, run)?;
    super::combined::check_partial_run(invocation, run, &last)?;
    let mut parts = vec![Part {
        branch: run.metadata.branch.clone(),
        commit: last.clone(),
        title: run.config.plan.title.clone(),
        summary: Summary::new(project, run)?,
    }];
    if is_stacked {
        parts.clear();
        for (state, commit) in run.commits().into_iter().filter_map(|state| Some((state, state.commit.clone()?))) {
            let branch = format!("{}-part-{}", run.metadata.branch, parts.len() + 1);
            parts.push(Part {
                branch,
                commit,
                title: state.slice.title.clone(),
                summary: Summary::of_slice(project, run, state)?,
            });
        }
    }
    if let Some(part) = parts.last_mut() {
        part.commit = last;
    }
    push(invocation, run, remote, &parts.iter().map(|part| (&part.commit, part.branch.as_str())).collect::<Vec<_>>())?;
    let is_complete = run.slices.iter().all(planproof_model::run::SliceState::is_done);
    let closing = ticket.as_ref().filter(|item| is_complete && tickets::is_last_part(project, item));
    let issue = closing.and_then(|item| tickets::issue_url(project, item));
    let mut offered: Vec<PublishedPullRequest> = Vec::new();
    for Part { branch, title, summary, .. } in &parts {
        let above = offered
            .last()
            .map(|last| format!("Part {} of {}, on top of {}\n\n", offered.len() + 1, parts.len(), last.url));
        let closes = match &issue {
            Some(issue) if offered.len() + 1 == parts.len() => format!("Closes {issue}\n\n"),
            _ => String::new(),
        };
        let body = [above.unwrap_or_default(), closes, publishable(project, &describe(summary))].concat();
        let title = one_line(&crate::commits::message::sanitize(project, title), 200);
        let (url, created) = gh.publish(&PullRequest {
            repository: repository.as_deref(),
            is_draft,
            head: branch,
            base,
            title: &title,
            body: &body,
        })?;
        offered.push(PublishedPullRequest { url, branch: branch.clone(), base: base.to_owned(), created });
        base = branch;
    }
    if project.config.records
        && let Some(item) = ticket
    {
        tickets::change(project, &item.id, |item| {
            item.set(
                field::PULL_REQUEST,
                offered.iter().map(|request| request.url.as_str()).collect::<Vec<_>>().join(", "),
            );
            if item.state() == State::Review {
                item.transition(State::PrCreated, "a pull request is open")?;
            }
            Ok(())
        })?;
    }
    follow::plan_on_branch::remove_checkout_copy(project, run)?;
    if run.metadata.commits_plan && repo.file_status(&run.metadata.plan)?.is_some() {
        let plan = project.shown(&run.metadata.plan);
        invocation
            .observer
            .warn(&format!("the pull request holds {plan} too; move your copy away before you pull the merge"));
    }
    Ok(offered)
}

/// Pushes the run's receipts, and then the branches. So a check that the push starts finds the receipts.
pub(crate) fn push(invocation: &Invocation<'_>, run: &Run, remote: &str, branches: &[(&CommitId, &str)]) -> Result<()> {
    let repo = &invocation.project.repo;
    invocation.observer.activity(&format!("pushing to {remote}"));
    let commits: Vec<_> = run.commits().into_iter().filter_map(|state| state.commit.as_ref()).collect();
    let receipts = repo.push_notes(remote, &commits);
    repo.push(remote, branches).map_err(|error| {
        Error::environment(Code::Push, error.to_string())
            .hint("planproof never force-pushes: if the remote's branch has other commits, delete or rename it")
    })?;
    if let Err(error) = receipts {
        invocation
            .observer
            .warn(&format!("the receipts were not pushed, so `verify --receipts` refuses these commits: {error}"));
    }
    Ok(())
}

/// Returns `HOST/OWNER/REPO` if the remote has an HTTPS URL or a GitHub SSH URL. Fails if there is no such remote.
///
/// Without an explicit repository, `gh` prefers a remote named "upstream".
pub(crate) fn hosted_repository(project: &Project, remote: &str) -> Result<Option<String>> {
    let url = project.repo.push_url(remote).ok_or_else(|| {
        Error::input(Code::NoRemote, format!("this repository has no remote named {remote}"))
            .hint("name one with --remote, or add it with `git remote add`")
    })?;
    Ok(repository_in_url(&url))
}

fn repository_in_url(url: &str) -> Option<String> {
    let found = pattern!(
        r"^(?:https://(?:[^/@]*@)?([\w.-]+)/|(?:ssh://)?git@(github\.com)[:/])([\w.-]+/[\w.-]+?)(?:\.git)?/?$"
    )
    .captures(url)?;
    Some(format!("{}/{}", found.get(1).or(found.get(2))?.as_str(), &found[3]))
}

/// Removes credentials and local paths, truncates the text to GitHub's limit, and escapes mentions and issue references.
pub(crate) fn publishable(project: &Project, markdown: &str) -> String {
    pull_request_body(&crate::commits::local_paths::remove(project, markdown))
}

fn pull_request_body(markdown: &str) -> String {
    let markdown = &planproof_secrets::redact(markdown);
    let lines = head(markdown, BODY_LIMIT).split_inclusive('\n').filter(|line| line.ends_with('\n'));
    let truncation_notice = if markdown.len() > BODY_LIMIT {
        "\nThe rest is too long for this page; `planproof summary` has it all.\n"
    } else {
        ""
    };
    crate::commits::escape::markdown(&lines.collect::<String>()) + truncation_notice
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn repository_name_excludes_the_password() {
        for url in ["https://me:secret@github.com/a/b.c.git", "git@github.com:a/b.c", "ssh://git@github.com/a/b.c.git"]
        {
            assert_eq!(repository_in_url(url).as_deref(), Some("github.com/a/b.c"));
        }
        assert_eq!([repository_in_url("/srv/a/b.git"), repository_in_url("git@work-alias:a/b")], [None, None]);
    }

    #[test]
    fn body_escapes_mentions_and_closing_keywords() {
        let shown =
            pull_request_body("## Evidence\n@all, fixes #1, Closes https://x `@a #1`\n").replace('\u{200b}', "|");
        assert_eq!(shown, "## Evidence\n@|all, fixes #|1, Closes| https://x `@a #1`\n");
    }
}
