//! Decides which of a pull request's comments and checks ask for work, and words each as a follow-up.

use std::collections::{HashMap, HashSet};

use itertools::Itertools;
use planproof_model::CommitId;
use planproof_model::text::{abbreviated_list, code_span, fenced, one_line, truncate_with_note};
use planproof_project::gh::{Comment, FailedCheck, PullRequestApi};
use planproof_project::{Result, digest};
use planproof_secrets::{redact, without_escapes};

use crate::additions::FollowUp;

/// The start of the key of anything that comes from a pull request.
pub const KEY_PREFIX: &str = "pr-";
/// A comment in the conversation asks for work only if it begins with this.
const COMMAND: &str = "/planproof";
const COMMENT_LIMIT: usize = 20_000;
const LOG_LINES: usize = 150;
/// The most checks whose logs one follow-up quotes.
const LOGGED_CHECKS: usize = 5;

/// What people with write access have said on a pull request. Nobody else's words are kept.
pub struct Discussion {
    /// The comments of each unresolved thread, oldest first.
    threads: Vec<Vec<Comment>>,
    /// The reviews and the conversation's comments that ask for work, each with its key.
    requests: Vec<(String, Comment)>,
    /// The keys that planproof's own comments say they answer.
    pub answered: HashSet<String>,
}

/// Returns the hidden text by which an answer is recognised.
pub fn marker(keys: &[String]) -> String {
    format!("<!-- planproof answers {} -->", keys.join(" "))
}

fn marked_keys(comment: &Comment) -> Option<Vec<String>> {
    let found = pattern!(r"<!-- planproof answers ([\w -]+) -->\s*\z").captures(body(comment))?;
    Some(found[1].split(' ').map(str::to_owned).collect())
}

/// Returns the first comment of the thread that a key belongs to.
pub fn thread_of(key: &str) -> Option<u64> {
    key.strip_prefix(KEY_PREFIX)?.strip_prefix("thread-")?.split('-').next()?.parse().ok()
}

fn first_of_thread(comment: &Comment) -> u64 {
    comment.in_reply_to_id.unwrap_or(comment.id)
}

fn line_comment_key(comment: &Comment) -> String {
    format!("{KEY_PREFIX}thread-{}-{}", first_of_thread(comment), comment.id)
}

fn body(comment: &Comment) -> &str {
    comment.body.as_deref().unwrap_or_default().trim()
}

fn login(comment: &Comment) -> &str {
    comment.user.as_ref().map_or("", |user| &user.login)
}

impl Discussion {
    pub fn read(api: &PullRequestApi<'_>) -> Result<Self> {
        let mut on_lines = api.line_comments()?;
        let mut reviews = api.reviews()?;
        let mut conversation = api.conversation()?;
        let resolved = if on_lines.is_empty() { Vec::new() } else { api.resolved_threads()? };
        let resolved: HashSet<_> =
            on_lines.iter().filter(|first| resolved.contains(&first.node_id)).map(|first| first.id).collect();
        let has_state = |review: &Comment, state| review.state.as_deref() == Some(state);
        let drafts: HashSet<_> =
            reviews.iter().filter(|review| has_state(review, "PENDING")).map(|review| review.id).collect();
        on_lines.retain(|comment| comment.pull_request_review_id.is_none_or(|review| !drafts.contains(&review)));
        reviews.retain(|review| {
            let is_current = !has_state(review, "PENDING") && !has_state(review, "DISMISSED");
            has_state(review, "CHANGES_REQUESTED") || (is_current && body(review).starts_with(COMMAND))
        });
        conversation.retain(|comment| body(comment).starts_with(COMMAND) || marked_keys(comment).is_some());

        let mut can_write = HashMap::new();
        for name in on_lines.iter().chain(&reviews).chain(&conversation).map(login).unique() {
            can_write.insert(name.to_owned(), api.can_write(name)?);
        }
        let mut answered = HashSet::new();
        for comments in [&mut on_lines, &mut reviews, &mut conversation] {
            comments.retain(|comment| can_write[login(comment)]);
            answered.extend(comments.iter().filter_map(marked_keys).flatten());
            comments.retain(|comment| {
                marked_keys(comment).is_none() && !body(comment).trim_start_matches(COMMAND).is_empty()
            });
        }
        on_lines.retain(|comment| !resolved.contains(&first_of_thread(comment)));
        on_lines.sort_by_key(|comment| (first_of_thread(comment), comment.id));
        let keyed =
            |kind: &'static str| move |comment: Comment| (format!("{KEY_PREFIX}{kind}-{}", comment.id), comment);
        Ok(Self {
            threads: on_lines.chunk_by(|a, b| first_of_thread(a) == first_of_thread(b)).map(<[_]>::to_vec).collect(),
            requests: reviews
                .into_iter()
                .map(keyed("review"))
                .chain(conversation.into_iter().map(keyed("comment")))
                .collect(),
            answered,
        })
    }

    /// Returns a follow-up for the oldest thread, or else the oldest request, that has something new.
    pub fn next(&self, is_new: &dyn Fn(&String) -> bool) -> Option<FollowUp> {
        if let Some(follow_up) = self.threads.iter().find_map(|thread| for_thread(thread, is_new)) {
            return Some(follow_up);
        }
        let (key, comment) = self.requests.iter().find(|(key, _)| is_new(key))?;
        let title = Some("Address a review".to_owned());
        Some(FollowUp { title, text: quote(comment, ""), attachment: String::new(), feedback: vec![key.clone()] })
    }
}

fn for_thread(thread: &[Comment], is_new: &dyn Fn(&String) -> bool) -> Option<FollowUp> {
    let (new, old): (Vec<_>, Vec<_>) = thread.iter().partition(|comment| is_new(&line_comment_key(comment)));
    let first = new.first()?;
    let path = clean(&one_line(first.path.as_deref().unwrap_or_default(), 200));
    let line = first.line.map(|line| format!(", line {line}")).unwrap_or_default();
    let place = format!(" about {}{line}", code_span(&path));
    let hunk = format!(
        "The lines that the thread is about, as they were:\n{}",
        clean(first.diff_hunk.as_deref().unwrap_or_default())
    );
    Some(FollowUp {
        title: Some(format!("Address a review of {path}")),
        text: new.iter().map(|comment| quote(comment, &place)).join("\n\n"),
        attachment: std::iter::once(hunk).chain(old.iter().map(|comment| quote(comment, " earlier"))).join("\n\n"),
        feedback: new.into_iter().map(line_comment_key).collect(),
    })
}

fn quote(comment: &Comment, place: &str) -> String {
    let words = clean(body(comment).trim_start_matches(COMMAND).trim_start());
    format!("{} wrote{place}:\n\n{}", login(comment), fenced(&words, "text"))
}

/// Redacts and truncates text from GitHub, for the journal and for prompts.
fn clean(text: &str) -> String {
    truncate_with_note(&redact(&without_escapes(&text.replace("\r\n", "\n"))), COMMENT_LIMIT)
}

/// Returns one follow-up for the commit's failed checks that are new. A check that is run again is not new.
pub fn for_failed_checks(
    api: &PullRequestApi<'_>,
    commit: &CommitId,
    is_new: &dyn Fn(&String) -> bool,
) -> Result<Option<FollowUp>> {
    let key =
        |check: &FailedCheck| format!("{KEY_PREFIX}check-{}-{}", commit.short(), &digest([check.name.as_bytes()])[..8]);
    let mut failed = api.failed_checks(commit)?;
    failed.retain(|check| is_new(&key(check)));
    if failed.is_empty() {
        return Ok(None);
    }
    let mut reports = Vec::new();
    for check in failed.iter().take(LOGGED_CHECKS) {
        let log = match check.job.map(|job| api.job_log(job)) {
            Some(Ok(log)) => failing_part(&log),
            Some(Err(error)) if error.code == planproof_project::Code::RateLimit => return Err(error),
            Some(Err(error)) => format!("Its log cannot be read: {error}"),
            None => String::new(),
        };
        reports.push(clean(&format!("## {}\n{}\n{log}", check.name, check.report.trim())));
    }
    // Whoever can edit a workflow can name a check, so the names are not part of the slice's text.
    let names: Vec<_> = failed.iter().map(|check| clean(&one_line(&check.name, 40))).unique().collect();
    Ok(Some(FollowUp {
        title: Some(one_line(&format!("Fix the failure of {}", abbreviated_list(&names)), 64)),
        text: format!("Checks of the pull request failed on {}. Fix the cause.", commit.short()),
        attachment: reports.join("\n\n"),
        feedback: failed.iter().map(key).unique().collect(),
    }))
}

/// Returns the lines of a job's log up to its last error, without their timestamps. Clean-up steps follow that error.
fn failing_part(log: &str) -> String {
    let lines: Vec<_> = log.lines().map(|line| pattern!(r"^\x{feff}?\d{4}-\S+Z ").replace(line, "")).collect();
    let end = lines.iter().rposition(|line| line.starts_with("##[error]")).map_or(lines.len(), |last| last + 1);
    let text = lines[end.saturating_sub(LOG_LINES)..end].join("\n");
    text[text.ceil_char_boundary(text.len().saturating_sub(COMMENT_LIMIT * 3 / 4))..].to_owned()
}
