//! Reads one pull request's comments and checks through `gh api`, and answers them.

use planproof_model::CommitId;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::{Gh, failure};
use crate::Result;

/// REST does not say which threads are resolved. A comment's `id` here is its `node_id` there.
const THREADS_QUERY: &str = "query($owner: String!, $name: String!, $number: Int!, $endCursor: String) { \
    repository(owner: $owner, name: $name) { pullRequest(number: $number) { \
    reviewThreads(first: 100, after: $endCursor) { nodes { isResolved comments(first: 1) { nodes { id } } } \
    pageInfo { hasNextPage endCursor } } } } }";

/// One pull request, in GitHub's API.
pub struct PullRequestApi<'a> {
    gh: &'a Gh,
    host: String,
    owner: String,
    name: String,
    number: String,
}

/// A comment on a line, a review, or a comment in the conversation. Each has only some of the fields.
#[derive(Clone, Debug, Deserialize)]
pub struct Comment {
    pub id: u64,
    #[serde(default)]
    pub node_id: String,
    /// `None` for a deleted account.
    pub user: Option<User>,
    pub body: Option<String>,
    /// A review's state, such as `CHANGES_REQUESTED`.
    pub state: Option<String>,
    pub pull_request_review_id: Option<u64>,
    /// The first comment of the thread, if this is a later one.
    pub in_reply_to_id: Option<u64>,
    pub path: Option<String>,
    /// `None` once the line has changed.
    pub line: Option<u64>,
    pub diff_hunk: Option<String>,
}

#[derive(Clone, Debug, Deserialize)]
pub struct User {
    pub login: String,
}

#[derive(Debug)]
pub struct FailedCheck {
    pub name: String,
    /// What the check has reported about itself.
    pub report: String,
    /// The id of the job, if the check is one of GitHub Actions.
    pub job: Option<u64>,
}

impl<'a> PullRequestApi<'a> {
    /// `url` is the pull request's page, as in `https://HOST/OWNER/NAME/pull/NUMBER`.
    pub fn new(gh: &'a Gh, url: &str) -> Result<Self> {
        let [_, "", host, owner, name, "pull", number] = url.split('/').collect::<Vec<_>>()[..] else {
            return Err(failure(&["pr", "list"], &format!("{url} is not the address of a pull request")));
        };
        Ok(Self { gh, host: host.into(), owner: owner.into(), name: name.into(), number: number.into() })
    }

    pub fn line_comments(&self) -> Result<Vec<Comment>> {
        self.list(&format!("pulls/{}/comments", self.number))
    }

    pub fn reviews(&self) -> Result<Vec<Comment>> {
        self.list(&format!("pulls/{}/reviews", self.number))
    }

    pub fn conversation(&self) -> Result<Vec<Comment>> {
        self.list(&format!("issues/{}/comments", self.number))
    }

    /// Returns the `node_id` of the first comment of each resolved thread.
    pub fn resolved_threads(&self) -> Result<Vec<String>> {
        let [query, owner, name, number] =
            [("query", THREADS_QUERY), ("owner", &self.owner), ("name", &self.name), ("number", &self.number)]
                .map(|(key, value)| format!("{key}={value}"));
        let fields = ["--raw-field", &query, "--raw-field", &owner, "--raw-field", &name, "--field", &number];
        let pages: Vec<Value> = self.pages("graphql", &fields)?;
        let threads =
            pages.iter().flat_map(|page| items(&page["data"]["repository"]["pullRequest"]["reviewThreads"]["nodes"]));
        let resolved = threads.filter(|thread| thread["isResolved"] == true);
        Ok(resolved.filter_map(|thread| thread["comments"]["nodes"][0]["id"].as_str()).map(str::to_owned).collect())
    }

    /// Returns whether the user may push to the repository. GitHub reports the role `maintain` as `write`.
    pub fn can_write(&self, login: &str) -> Result<bool> {
        // An app's login ends in `[bot]`, and is no collaborator's.
        if login.is_empty() || !login.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c)) {
            return Ok(false);
        }
        match self.request(&self.endpoint(&format!("collaborators/{login}/permission")), &[], "") {
            Ok(reply) => {
                Ok(matches!(serde_json::from_str::<Value>(&reply)?["permission"].as_str(), Some("admin" | "write")))
            }
            Err(error) if error.message.contains("(HTTP 404)") => Ok(false),
            Err(error) => Err(error),
        }
    }

    /// Returns the check runs and the commit statuses whose latest result on the commit is a failure.
    pub fn failed_checks(&self, commit: &CommitId) -> Result<Vec<FailedCheck>> {
        let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
        let mut failed = Vec::new();
        let pages: Vec<Value> =
            self.pages(&self.endpoint(&format!("commits/{commit}/check-runs?per_page=100")), &[])?;
        for run in pages.iter().flat_map(|page| items(&page["check_runs"])) {
            if matches!(run["conclusion"].as_str(), Some("failure" | "timed_out")) {
                let report = ["title", "summary", "text"].map(|key| text(&run["output"][key])).join("\n");
                let job = if run["app"]["slug"] == "github-actions" { run["id"].as_u64() } else { None };
                failed.push(FailedCheck { name: text(&run["name"]), report, job });
            }
        }
        let pages: Vec<Value> = self.pages(&self.endpoint(&format!("commits/{commit}/status?per_page=100")), &[])?;
        for status in pages.iter().flat_map(|page| items(&page["statuses"])) {
            if matches!(status["state"].as_str(), Some("failure" | "error")) {
                failed.push(FailedCheck {
                    name: text(&status["context"]),
                    report: text(&status["description"]),
                    job: None,
                });
            }
        }
        Ok(failed)
    }

    pub fn job_log(&self, job: u64) -> Result<String> {
        self.request(&self.endpoint(&format!("actions/jobs/{job}/logs")), &[], "")
    }

    /// Adds a comment to the thread that begins with the comment `thread`, or else to the conversation.
    pub fn comment(&self, thread: Option<u64>, body: &str) -> Result<()> {
        let path = match thread {
            Some(first) => format!("pulls/{}/comments/{first}/replies", self.number),
            None => format!("issues/{}/comments", self.number),
        };
        self.send("POST", &path, &json!({ "body": body }))
    }

    /// `gh pr edit` is not used, since before 2.82.1 it asks for a field that GitHub refuses.
    pub(super) fn update(&self, base: &str, title: &str, body: &str) -> Result<()> {
        self.send("PATCH", &format!("pulls/{}", self.number), &json!({ "base": base, "title": title, "body": body }))
    }

    fn send(&self, method: &str, path: &str, body: &Value) -> Result<()> {
        self.request(&self.endpoint(path), &["--method", method, "--input", "-"], &body.to_string()).map(drop)
    }

    fn list(&self, path: &str) -> Result<Vec<Comment>> {
        Ok(self.pages::<Vec<Comment>>(&self.endpoint(&format!("{path}?per_page=100")), &[])?.concat())
    }

    /// Requests all pages. gh prints one JSON value after another, or in later versions joins arrays into one.
    fn pages<T: DeserializeOwned>(&self, endpoint: &str, args: &[&str]) -> Result<Vec<T>> {
        let printed = self.request(endpoint, &[&["--paginate"], args].concat(), "")?;
        let pages = serde_json::Deserializer::from_str(&printed).into_iter().collect::<serde_json::Result<_>>();
        pages.map_err(|error| failure(&["api", endpoint], &format!("its output cannot be parsed: {error}")))
    }

    fn request(&self, endpoint: &str, args: &[&str], input: &str) -> Result<String> {
        self.gh.call(&[&["api", endpoint, "--hostname", &self.host], args].concat(), input)
    }

    fn endpoint(&self, path: &str) -> String {
        format!("repos/{}/{}/{path}", self.owner, self.name)
    }
}

fn items(array: &Value) -> &[Value] {
    array.as_array().map_or(&[], Vec::as_slice)
}
