//! The request of `planproof do`. It is kept in the git folder, where it stands in for a plan's file.

use std::path::PathBuf;

use planproof_model::Plan;
use planproof_project::files::{read_lossy, write_atomically};
use planproof_project::{Code, Error, History, Project, Result, credentials};

/// The longest request or follow-up, in bytes.
pub const REQUEST_LIMIT: usize = 100_000;
const NAME_WORDS: usize = 6;

/// Returns the text without surrounding space and with `\n` for line ends. Fails if a run cannot take it.
pub fn clean_request(project: &Project, text: &str) -> Result<String> {
    let text = text.replace("\r\n", "\n").replace('\r', "\n");
    let text = text.trim_matches(|c: char| c.is_whitespace() || c == '\u{feff}');
    if !text.contains(char::is_alphanumeric) {
        return Err(
            Error::input(Code::Usage, "the request is empty").hint("say what to change, as in \"Add a --quiet flag\"")
        );
    }
    if text.len() > REQUEST_LIMIT {
        return Err(Error::input(Code::Usage, format!("the request is longer than {} kB", REQUEST_LIMIT / 1000))
            .hint("put it in a plan, and use `planproof run`"));
    }
    credentials::reject_new_credentials(project, "request", text)?;
    Ok(text.to_owned())
}

/// Stores the request, and returns its file. The same request gets the same file until its run has ended.
pub fn store_request(project: &Project, text: &str) -> Result<PathBuf> {
    let text = clean_request(project, text)?;
    let title = Plan::for_request(&text).title.to_lowercase();
    let words: Vec<_> =
        title.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).take(NAME_WORDS).collect();
    let name = if words.is_empty() { "request".to_owned() } else { words.join("-") };
    let name = planproof_model::text::head(&name, 50);
    let _lock = project.repo.lock("requests")?;
    fs_err::create_dir_all(project.requests())?;
    let mut file = project.requests().join(format!("{name}.md"));
    for number in 2.. {
        if !is_over(project, &file)? && read_lossy(&file, REQUEST_LIMIT as u64).is_none_or(|stored| stored == text) {
            break;
        }
        file.set_file_name(format!("{name}-{number}.md"));
    }
    write_atomically(&file, text.as_bytes())?;
    Ok(file)
}

/// Returns whether the request's run has ended, or HEAD has its commit.
fn is_over(project: &Project, file: &std::path::Path) -> Result<bool> {
    let Some(History { run, .. }) = History::of_plan(project, &super::key(project, file))? else { return Ok(false) };
    Ok(run.ending.is_some()
        || (!run.passed().is_empty() && project.repo.is_ancestor(&run.tip.commit, &project.head()?.commit)?))
}
