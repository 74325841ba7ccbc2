//! The environment of a scheduled cycle. A scheduler starts a command with almost none.
//!
//! It is kept in a script, since a crontab line has a length limit and the webhook's address is a secret.

use std::path::Path;

use planproof_exec::Cmd;
use planproof_project::Project;

/// Prefixes of variables that describe one terminal or login session, or that a scheduler sets itself.
const SESSION_PREFIXES: [&str; 12] = [
    "SSH_",
    "GIT_",
    "GPG_",
    "TERM",
    "TMUX",
    "VSCODE_",
    "XAUTHORITY",
    "XDG_RUNTIME_",
    "XDG_SESSION_",
    "XDG_SEAT_",
    "CLAUDE_PROJECT_",
    "CLAUDE_ENV_",
];
const SESSION_VARIABLES: [&str; 7] = ["_", "PWD", "OLDPWD", "HOME", "SHELL", "TMPDIR", "MAIL"];

/// Returns a shell script that sets the variables, and then runs its arguments as a command.
pub fn script(project: &Project) -> String {
    let webhook = project.config.notify.webhook.as_deref().and_then(|address| address.strip_prefix('$'));
    let mut variables: Vec<_> = std::env::vars_os()
        .filter_map(|(name, value)| Some((name.into_string().ok()?, value.into_string().ok()?)))
        .filter(|(name, value)| is_shell_name(name) && (Some(name.as_str()) == webhook || is_location(name, value)))
        .collect();
    variables.sort();
    variables.iter().fold(Cmd::shell(r#"exec "$0" "$@""#), |cmd, (name, value)| cmd.env(name, value)).to_script()
}

fn is_shell_name(name: &str) -> bool {
    !name.starts_with(|c: char| c.is_ascii_digit()) && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
}

/// Returns whether the variable says where something is: programs, settings, a login or a proxy. An API key does not.
fn is_location(name: &str, value: &str) -> bool {
    if SESSION_VARIABLES.contains(&name) || SESSION_PREFIXES.iter().any(|prefix| name.starts_with(prefix)) {
        return false;
    }
    let has_suffix = ["PATH", "_HOME", "_DIR", "_PROXY"].iter().any(|suffix| name.to_uppercase().ends_with(suffix));
    let path = Path::new(value);
    has_suffix || (path.is_absolute() && (path.is_dir() || path.is_file()))
}
