//! Accesses GitHub through the user's `gh` program and its login.

mod pull_request;

use planproof_exec::{Cmd, find_program};
use planproof_model::text::one_line;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

pub use self::pull_request::{Comment, FailedCheck, PullRequestApi};
use crate::{Code, Error, ErrorKind, Project, Result};

/// The most bytes that one call may print.
const OUTPUT_LIMIT: usize = 64 << 20;

/// The `gh` program, set up to run in the project's root without prompts or colour.
pub struct Gh(Cmd);

#[derive(Debug, Deserialize)]
pub struct Issue {
    pub title: String,
    pub body: String,
    pub url: String,
}

#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ListedPullRequest {
    pub url: String,
    pub state: PullRequestState,
    /// The last commit of its branch.
    pub head_ref_oid: String,
    is_cross_repository: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all(serialize = "lowercase", deserialize = "UPPERCASE"))]
pub enum PullRequestState {
    Open,
    Closed,
    Merged,
}

/// A pull request to create or update.
pub struct PullRequest<'a> {
    /// `None` lets `gh` choose the repository.
    pub repository: Option<&'a str>,
    pub head: &'a str,
    pub base: &'a str,
    pub title: &'a str,
    pub body: &'a str,
    /// Applies only to a pull request that is created.
    pub is_draft: bool,
}

impl Gh {
    /// Finds `gh` on `PATH`.
    pub fn find(project: &Project) -> Result<Self> {
        let program = find_program("gh", &project.root).ok_or_else(|| {
            Error::environment(Code::NoGh, "gh, GitHub's command line, is not installed")
                .hint("install it from https://cli.github.com, and run `gh auth login`")
        })?;
        Ok(Self(
            Cmd::new(program)
                .cwd(&project.root)
                .env("GH_PROMPT_DISABLED", "1")
                .env("NO_COLOR", "1")
                .env_remove("GH_FORCE_TTY")
                .env_remove("CLICOLOR_FORCE"),
        ))
    }

    /// Fetches an issue by its number or URL.
    pub fn issue(&self, reference: &str) -> Result<Issue> {
        self.json(&["issue", "view", reference, "--json", "title,body,url"])
    }

    /// Creates the branch's pull request, or updates the open one. Returns its URL, and whether it was created.
    pub fn publish(&self, request: &PullRequest<'_>) -> Result<(String, bool)> {
        let PullRequest { repository, head, base, title, body, is_draft } = *request;
        if let Some(open) =
            self.latest_pull_request(repository, head)?.filter(|found| found.state == PullRequestState::Open)
        {
            PullRequestApi::new(self, &open.url)?.update(base, title, body)?;
            return Ok((open.url, false));
        }
        let mut args = vec!["pr", "create", "--head", head, "--base", base, "--title", title, "--body-file", "-"];
        args.extend(repository.into_iter().flat_map(|repository| ["--repo", repository]));
        if is_draft {
            args.push("--draft");
        }
        let printed = self.call(&args, body)?;
        Ok((printed.lines().next_back().unwrap_or_default().to_owned(), true))
    }

    /// Returns the branch's open pull request, or else its newest.
    pub fn latest_pull_request(&self, repository: Option<&str>, branch: &str) -> Result<Option<ListedPullRequest>> {
        let mut args =
            vec!["pr", "list", "--head", branch, "--state", "all", "--json", "url,state,headRefOid,isCrossRepository"];
        args.extend(repository.into_iter().flat_map(|repository| ["--repo", repository]));
        let listed: Vec<ListedPullRequest> = self.json(&args)?;
        // A fork may have a branch of the same name.
        let own = listed.into_iter().filter(|found| !found.is_cross_repository);
        Ok(own.min_by_key(|found| found.state != PullRequestState::Open))
    }

    fn json<T: DeserializeOwned>(&self, args: &[&str]) -> Result<T> {
        serde_json::from_str(&self.call(args, "")?)
            .map_err(|error| failure(args, &format!("its output cannot be parsed: {error}")))
    }

    fn call(&self, args: &[&str], input: &str) -> Result<String> {
        let output = self.0.clone().args(args).output(input.as_bytes(), OUTPUT_LIMIT)?;
        if output.truncated {
            return Err(failure(args, &format!("it printed more than {} MiB", OUTPUT_LIMIT >> 20)));
        }
        // gh has no exit code for a limit. GitHub's messages for all of its limits have these words.
        if !output.status.success() && (output.stderr.contains("rate limit") || output.stderr.contains("HTTP 429")) {
            let message = format!("GitHub's rate limit is reached: {}", one_line(&output.stderr, 300));
            return Err(
                Error::new(ErrorKind::Waiting, Code::RateLimit, message).hint("run the same command again later")
            );
        }
        if !output.status.success() {
            return Err(failure(args, &output.stderr));
        }
        Ok(String::from_utf8_lossy(&output.stdout).trim().to_owned())
    }
}

fn failure(args: &[&str], why: &str) -> Error {
    Error::environment(Code::Gh, format!("`gh {}` failed: {}", args[..2].join(" "), one_line(why, 500)))
        .hint("fix the cause, then run the same command again; `gh auth status` checks the login")
}
