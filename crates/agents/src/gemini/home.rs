//! A home folder for one call of Gemini CLI.
//!
//! Gemini keeps memories in its home, and cannot be told not to. So each call gets a new home, which links to
//! everything in the user's but the memories.

use std::io;
use std::path::{Path, PathBuf};

use fs_err as fs;
use planproof_exec::Cmd;
use planproof_model::Role;
use serde_json::json;

use crate::Request;
use crate::settings_file::{self, merge, strings};

/// The entries of `.gemini` that are not linked. `tmp` has each project's memory.
const OWN_ENTRIES: [&str; 5] = ["tmp", "history", "projects.json", "commands", "settings.json"];

/// Returns the folder that holds the user's `.gemini`.
pub fn user_home() -> PathBuf {
    std::env::var_os("GEMINI_CLI_HOME").map(PathBuf::from).or_else(std::env::home_dir).unwrap_or_default()
}

/// Returns the `.gemini` folder of the call's home.
pub fn folder(request: &Request<'_>) -> PathBuf {
    request.state_folder().join(".gemini")
}

/// Fills the call's home, and makes `cmd` use it.
pub fn isolate(cmd: Cmd, request: &Request<'_>) -> io::Result<Cmd> {
    let user_folder = user_home().join(".gemini");
    let own_folder = folder(request);
    fs::create_dir_all(&own_folder)?;
    // Gemini expands `~` in its settings to the new home.
    for entry in entries(&user_home()).filter(|entry| entry.file_name() != ".gemini") {
        fs::os::unix::fs::symlink(entry.path(), request.state_folder().join(entry.file_name()))?;
    }
    for entry in entries(&user_folder).filter(|entry| !OWN_ENTRIES.iter().any(|name| entry.file_name() == *name)) {
        let target = own_folder.join(entry.file_name());
        if entry.path().extension().is_none_or(|extension| extension != "md") {
            fs::os::unix::fs::symlink(entry.path(), target)?;
        } else if !request.must_be_independent() && entry.path().is_file() {
            // A copy, since the agent adds its memories to the user's own instructions.
            fs::copy(entry.path(), target)?;
        }
    }
    let mut settings = settings_file::read(&user_folder.join("settings.json"))?;
    let mut cmd = cmd.env("GEMINI_CLI_HOME", request.state_folder());
    if request.role == Role::Auditor {
        // In an untrusted folder, Gemini loads no GEMINI.md. It runs in one only if its own check of trust is off.
        merge(&mut settings, json!({"security": {"folderTrust": {"enabled": false}}}));
        cmd = cmd.env("GEMINI_RESTRICTED_MODE", "true");
    }
    fs::write(own_folder.join("settings.json"), settings.to_string())?;
    Ok(cmd)
}

/// Returns the user's policies, which `--policy` would replace.
pub fn user_policies() -> io::Result<Vec<PathBuf>> {
    let folder = user_home().join(".gemini");
    let settings = settings_file::read(&folder.join("settings.json"))?;
    let named: Vec<_> = strings(&settings["policyPaths"]).map(PathBuf::from).collect();
    Ok(if named.is_empty() { vec![folder.join("policies")] } else { named })
}

fn entries(folder: &Path) -> impl Iterator<Item = std::fs::DirEntry> + use<> {
    std::fs::read_dir(folder).into_iter().flatten().flatten()
}
