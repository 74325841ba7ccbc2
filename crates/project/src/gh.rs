//! Accesses GitHub through the user's `gh` program and its login.

use planproof_exec::{Cmd, find_program};
use planproof_model::text::one_line;
use serde::Deserialize;
use serde::de::DeserializeOwned;

use crate::{Code, Error, Project, Result};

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
struct ListedPullRequest {
    url: String,
    #[serde(default)]
    is_cross_repository: bool,
}

/// A pull request to create or update.
pub struct PullRequest<'a> {
    /// `None` lets `gh` choose the repository.
    pub repository: Option<&'a str>,
    pub head: &'a str,
    pub base: &'a str,
    pub title: &'a str,
    pub body: &'a str,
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
        let repo_args: Vec<_> = request.repository.into_iter().flat_map(|repository| ["--repo", repository]).collect();
        let list = ["pr", "list", "--head", request.head, "--state", "open", "--json", "url,isCrossRepository"];
        let listed: Vec<ListedPullRequest> = self.json(&[&list[..], &repo_args].concat())?;
        // A fork may have a branch of the same name.
        let open = listed.into_iter().find(|pull_request| !pull_request.is_cross_repository);
        let content = ["--base", request.base, "--title", request.title, "--body-file", "-"];
        if let Some(ListedPullRequest { url, .. }) = open {
            self.call(&[&["pr", "edit", &url][..], &content, &repo_args].concat(), request.body)?;
            return Ok((url, false));
        }
        let printed =
            self.call(&[&["pr", "create", "--head", request.head][..], &content, &repo_args].concat(), request.body)?;
        Ok((printed.lines().next_back().unwrap_or_default().to_owned(), true))
    }

    fn json<T: DeserializeOwned>(&self, args: &[&str]) -> Result<T> {
        serde_json::from_str(&self.call(args, "")?)
            .map_err(|error| failure(args, &format!("its output cannot be parsed: {error}")))
    }

    fn call(&self, args: &[&str], input: &str) -> Result<String> {
        let output = self.0.clone().args(args).output(input.as_bytes(), 8 << 20)?;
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
