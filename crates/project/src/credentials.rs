//! The credentials that a project's runs have met. Their fingerprints are stored, so every later command hides them too.

mod env_files;
mod withhold;

use std::collections::BTreeSet;
use std::io::Write;
use std::path::PathBuf;

use planproof_gates::Candidate;
use planproof_gates::secrets::{self, Credential, Rules, Search};
use planproof_model::CommitId;
use planproof_secrets::{Fingerprint, redact, redact_json, remember};

pub use self::env_files::variables;
pub use self::withhold::withhold;
use crate::files::write_whole;
use crate::{Code, Error, Project, Result, home};

/// Has this process redact all that earlier ones have met.
pub fn recall(project: &Project) {
    remember(stored(project));
    env_files::recall(project);
}

/// Puts a change through the gate for credentials. What it catches is redacted from now on.
pub fn search(project: &Project, candidate: &Candidate<'_>) -> Result<Search> {
    let search = secrets::check(candidate, rules(project)?)?;
    keep(project, &search.credentials)?;
    Ok(search)
}

/// As [`search`], for all that `commit` changes.
pub fn search_commit(project: &Project, parent: &CommitId, commit: &CommitId) -> Result<Search> {
    search(project, &Candidate { repo: &project.repo, project: &project.dir, parent, commit, plan: "" })
}

/// Refuses a file of the user's that is about to be stored or pushed as it is, if it adds a credential to what HEAD has.
/// `path` counts from the project's root.
pub fn refuse_in(project: &Project, path: &str, text: &str) -> Result<()> {
    let mut found = secrets::find_in_text(path, text, rules(project)?);
    if found.is_empty() {
        return Ok(());
    }
    let first_line = |one: &Credential| one.value.lines().next().unwrap_or_default().to_owned();
    let values: Vec<_> = found.iter().map(first_line).collect();
    let head = project.head()?;
    let committed = project.repo.texts_in(&head.commit, &values.iter().map(String::as_str).collect::<Vec<_>>())?;
    let is_tracked =
        project.dir.to_repo(path).map_or(Ok(None), |path| project.repo.read(&head.commit, &path, 0))?.is_some();
    found.retain(|one| !(committed.contains(&first_line(one).as_str()) || (is_tracked && path.contains(&one.value))));
    let Some(Credential { line, what, allowed_by, .. }) = found.first() else { return Ok(()) };
    let message =
        format!("{}:{line} has a credential, {what}, and a run would store it", project.shown_from_root(path));
    Err(Error::input(Code::Secret, message).hint(format!(
        "take it out, and name an environment variable in its place; if it is no secret, list \"{allowed_by}\" under secrets.allow in planproof.toml"
    )))
}

/// Takes what has been caught since out of the logs that a run has written so far.
pub fn scrub_logs(project: &Project, run: &str) -> Result<()> {
    let actions = home::children(&project.home.logs().join(run));
    for file in actions.iter().flat_map(|folder| home::children(folder)) {
        let Ok(text) = std::fs::read_to_string(&file) else { continue };
        let clean = if file.extension().is_some_and(|extension| extension == "json") {
            redact_json(&text)
        } else {
            redact(&text)
        };
        if clean != text {
            write_whole(&file, clean.as_bytes())?;
        }
    }
    Ok(())
}

fn rules(project: &Project) -> Result<Rules<'_>> {
    Ok(Rules { allowed: &project.config.secrets.allow, variables: variables(project)? })
}

fn file(project: &Project) -> PathBuf {
    project.home.path().join("caught")
}

fn stored(project: &Project) -> BTreeSet<Fingerprint> {
    std::fs::read_to_string(file(project)).unwrap_or_default().lines().filter_map(Fingerprint::parse).collect()
}

fn keep(project: &Project, caught: &[Credential]) -> Result<()> {
    // The values of variables follow their files, and stop counting once they are committed or allowed.
    let caught = caught.iter().filter(|one| !one.allowed_by.starts_with(env_files::ALLOW_PREFIX));
    let fingerprints: BTreeSet<_> = caught.flat_map(|one| Fingerprint::of(&one.value)).collect();
    if fingerprints.is_empty() {
        return Ok(());
    }
    remember(fingerprints.iter().copied());
    let new: Vec<_> = fingerprints.difference(&stored(project)).map(ToString::to_string).collect();
    if !new.is_empty() {
        fs_err::create_dir_all(project.home.path())?;
        let mut list = fs_err::OpenOptions::new().create(true).append(true).open(file(project))?;
        // The first line break ends a line that a full disk may have cut short.
        list.write_all(format!("\n{}\n", new.join("\n")).as_bytes())?;
    }
    Ok(())
}
