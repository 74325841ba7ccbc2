//! Searches a project's changes for credentials, and remembers those that are found.
//!
//! Their fingerprints are stored in planproof's home, so that every later command redacts them too.

mod env_files;
mod withhold;

use std::collections::BTreeSet;
use std::io::Write;
use std::path::PathBuf;

use planproof_gates::Candidate;
use planproof_gates::secrets::{self, Credential, Rules, Search};
use planproof_model::CommitId;
use planproof_secrets::{Fingerprint, redact, redact_json, remember};

use self::env_files::secret_variables;
pub use self::withhold::withhold;
use crate::files::write_atomically;
use crate::{Code, Error, Project, Result, home};

/// Registers the credentials that earlier commands found, and the values in copied `.env` files, for redaction.
pub(crate) fn register_known(project: &Project) {
    remember(stored_fingerprints(project));
    env_files::register_values(project);
}

/// Runs the secrets gate on a change. The credentials that it finds are redacted from now on.
pub fn search(project: &Project, candidate: &Candidate<'_>) -> Result<Search> {
    let search = secrets::check(candidate, rules(project)?)?;
    store_fingerprints(project, &search.credentials)?;
    Ok(search)
}

/// Like [`search`], for all changes between `parent` and `commit`.
pub fn search_commit(project: &Project, parent: &CommitId, commit: &CommitId) -> Result<Search> {
    search(project, &Candidate { repo: &project.repo, project: &project.dir, parent, commit, plan: "" })
}

/// Fails if `text` contains a credential that is not already in HEAD.
///
/// Call this for a user's file that is about to be stored or pushed unredacted. `path` is relative to the project's
/// root.
pub fn reject_new_credentials(project: &Project, path: &str, text: &str) -> Result<()> {
    let mut found = secrets::find_in_text(path, text, rules(project)?);
    if found.is_empty() {
        return Ok(());
    }
    let first_line = |credential: &Credential| credential.value.lines().next().unwrap_or_default().to_owned();
    let values: Vec<_> = found.iter().map(first_line).collect();
    let head = project.head()?;
    let committed = project.repo.texts_in(&head.commit, &values.iter().map(String::as_str).collect::<Vec<_>>())?;
    let is_tracked =
        project.dir.to_repo(path).map_or(Ok(None), |path| project.repo.read(&head.commit, &path, 0))?.is_some();
    found.retain(|credential| {
        let is_in_tracked_path = is_tracked && path.contains(&credential.value);
        !(committed.contains(&first_line(credential).as_str()) || is_in_tracked_path)
    });
    let Some(Credential { line, what, allowed_by, .. }) = found.first() else { return Ok(()) };
    let message =
        format!("{}:{line} has a credential, {what}, and a run would store it", project.shown_from_root(path));
    Err(Error::input(Code::Secret, message).hint(format!(
        "remove it and refer to an environment variable instead; if it is not a secret, list \"{allowed_by}\" under secrets.allow in planproof.toml"
    )))
}

/// Redacts a run's existing logs again, to remove credentials that were found after the logs were written.
pub fn redact_logs(project: &Project, run: &str) -> Result<()> {
    let actions = home::children(&project.home.logs().join(run));
    for file in actions.iter().flat_map(|folder| home::children(folder)) {
        let Ok(text) = std::fs::read_to_string(&file) else { continue };
        let clean = if file.extension().is_some_and(|extension| extension == "json") {
            redact_json(&text)
        } else {
            redact(&text)
        };
        if clean != text {
            write_atomically(&file, clean.as_bytes())?;
        }
    }
    Ok(())
}

fn rules(project: &Project) -> Result<Rules<'_>> {
    Ok(Rules { allowed: &project.config.secrets.allow, variables: secret_variables(project)? })
}

fn fingerprints_file(project: &Project) -> PathBuf {
    project.home.path().join("caught")
}

fn stored_fingerprints(project: &Project) -> BTreeSet<Fingerprint> {
    let text = std::fs::read_to_string(fingerprints_file(project)).unwrap_or_default();
    text.lines().filter_map(Fingerprint::parse).collect()
}

/// Registers credentials for redaction in this process, and stores their fingerprints for later commands.
fn store_fingerprints(project: &Project, found: &[Credential]) -> Result<()> {
    // Values from `.env` files are read again by each command, since they stop being secret once committed or allowed.
    let found = found.iter().filter(|credential| !credential.allowed_by.starts_with(env_files::ALLOW_PREFIX));
    let fingerprints: BTreeSet<_> = found.flat_map(|credential| Fingerprint::of(&credential.value)).collect();
    if fingerprints.is_empty() {
        return Ok(());
    }
    remember(fingerprints.iter().copied());
    let new: Vec<_> = fingerprints.difference(&stored_fingerprints(project)).map(ToString::to_string).collect();
    if !new.is_empty() {
        fs_err::create_dir_all(project.home.path())?;
        let mut list = fs_err::OpenOptions::new().create(true).append(true).open(fingerprints_file(project))?;
        // Start with a line break, in case a full disk truncated the previous line.
        list.write_all(format!("\n{}\n", new.join("\n")).as_bytes())?;
    }
    Ok(())
}
