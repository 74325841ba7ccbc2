//! The settings for one call of Claude Code.
//!
//! Claude Code would load a project's settings from the work tree, where a builder may have written them. So they are
//! read from the user's checkout, and passed in a file.

use std::io;
use std::path::{Path, PathBuf};

use serde_json::{Map, Value, json};

use crate::settings_file::{self, merge, strings};
use crate::{Agent, Request};

/// The keys that say how to log in.
const LOGIN_KEYS: [&str; 5] = ["apiKeyHelper", "env", "awsAuthRefresh", "awsCredentialExport", "gcpAuthRefresh"];
/// The tools whose rules take a path.
const FILE_TOOLS: [&str; 6] = ["Read", "Edit", "Write", "NotebookEdit", "Grep", "Glob"];
const EDIT_TOOLS: [&str; 2] = ["Edit", "Write"];

/// What to give Claude Code as `--settings` and as `--mcp-config`.
pub struct CallSettings {
    pub settings: Value,
    pub mcp_servers: Value,
}

/// One settings file of the project.
struct Layer {
    settings: Value,
    /// The folder in the user's checkout that has the `.claude` folder.
    folder: PathBuf,
    /// That folder's path from the top of the repository.
    relative: PathBuf,
    file_name: &'static str,
}

/// Returns the project's settings files, from the lowest precedence to the highest.
fn project_layers(checkouts: &[PathBuf], project_dir: &Path) -> io::Result<Vec<Layer>> {
    let mut folders = vec![Path::new(""), project_dir];
    folders.dedup();
    let mut layers = Vec::new();
    for name in ["settings.json", "settings.local.json"] {
        for checkout in checkouts {
            for relative in &folders {
                let folder: PathBuf = checkout.join(relative).components().collect();
                let settings = settings_file::read(&folder.join(".claude").join(name))?;
                layers.push(Layer { settings, folder, relative: relative.to_path_buf(), file_name: name });
            }
        }
    }
    Ok(layers)
}

/// Returns the checkout's settings files for Claude Code with only their deny and ask rules, by path in the repository.
///
/// The rest can hold keys, or name scripts that another machine lacks.
pub fn restrictions(checkout: &Path, project_dir: &Path) -> io::Result<Vec<(PathBuf, String)>> {
    let mut files = Vec::new();
    for layer in project_layers(&[checkout.to_owned()], project_dir)? {
        let [deny, ask] = ["deny", "ask"].map(|list| strings(&layer.settings["permissions"][list]).collect::<Vec<_>>());
        if !(deny.is_empty() && ask.is_empty()) {
            let text = json!({"permissions": {"deny": deny, "ask": ask}}).to_string();
            files.push((layer.relative.join(".claude").join(layer.file_name), text));
        }
    }
    Ok(files)
}

/// Returns whether the project or the agent's arguments may provide a login, which `claude auth status` does not see.
pub fn may_provide_login(agent: &Agent) -> io::Result<bool> {
    let has_login = |layer: &Layer| LOGIN_KEYS.iter().any(|key| layer.settings.get(key).is_some());
    Ok(project_layers(&agent.checkouts, &agent.project_dir)?.iter().any(has_login)
        || split_args(&agent.args).settings.is_some())
}

/// The user's arguments for the agent. `--settings` is set apart, since Claude Code takes that flag only once.
pub struct SplitArgs<'a> {
    pub settings: Option<&'a str>,
    pub others: Vec<&'a str>,
}

pub fn split_args(args: &[String]) -> SplitArgs<'_> {
    let mut settings = None;
    let mut others = Vec::new();
    let mut args = args.iter().map(String::as_str);
    while let Some(arg) = args.next() {
        match arg.strip_prefix("--settings=") {
            Some(value) => settings = Some(value),
            None if arg == "--settings" => settings = args.next(),
            None => others.push(arg),
        }
    }
    SplitArgs { settings, others }
}

pub fn for_call(agent: &Agent, request: &Request<'_>) -> io::Result<CallSettings> {
    let layers = project_layers(&agent.checkouts, &agent.project_dir)?;
    let mut project = json!({});
    let mut settings = json!({});
    for layer in &layers {
        merge(&mut project, layer.settings.clone());
        merge(&mut settings, layer.for_call(request));
    }
    if project["disableAllHooks"] == true {
        settings["hooks"] = json!({});
    }
    if let Some(given) = split_args(&agent.args).settings {
        merge(&mut settings, given_settings(given, agent)?);
    }
    merge(&mut settings, json!({"autoMemoryEnabled": false, "env": {super::DISABLE_MEMORY: "1"}}));
    if request.role.writes() {
        let folder = config_folder().unwrap_or_else(|| std::env::home_dir().unwrap_or_default().join(".claude"));
        let user = settings_file::read(&folder.join("settings.json"))?;
        let denied: Vec<_> = denied_edits(&user, &folder).chain(denied_edits(&settings, request.root)).collect();
        merge(&mut settings, json!({"permissions": {"deny": denied}, "hooks": allow_edits_hook(request.tree)}));
    }
    let mcp_servers = if request.role.builds() { mcp_servers(&layers, &project) } else { Map::new() };
    Ok(CallSettings { settings, mcp_servers: json!({"mcpServers": mcp_servers}) })
}

fn config_folder() -> Option<PathBuf> {
    std::env::var_os("CLAUDE_CONFIG_DIR").map(PathBuf::from)
}

/// Reads the value of `--settings`, which is JSON or a file. A relative path is resolved in the user's checkout.
fn given_settings(given: &str, agent: &Agent) -> io::Result<Value> {
    if given.trim_start().starts_with('{') {
        return settings_file::parse(given, "the value of --settings");
    }
    let file = agent.checkouts.first().cloned().unwrap_or_default().join(&agent.project_dir).join(given);
    fs_err::metadata(&file)?;
    let mut settings = settings_file::read(&file)?;
    for list in ["allow", "ask", "deny"] {
        if let Some(rules) = settings.pointer_mut(&format!("/permissions/{list}")) {
            *rules = strings(rules).map(|rule| anchored(rule, file.parent().unwrap_or(&file))).collect();
        }
    }
    Ok(settings)
}

impl Layer {
    /// Returns the part of this file that applies to the call, with its paths adapted to the work tree.
    fn for_call(&self, request: &Request<'_>) -> Value {
        let mut settings = json!({});
        for key in LOGIN_KEYS {
            if let Some(value) = self.settings.get(key) {
                settings[key] = value.as_str().map_or_else(|| value.clone(), |line| self.in_checkout(line).into());
            }
        }
        let in_tree: PathBuf = request.tree.join(&self.relative).components().collect();
        for (key, value) in self.settings["permissions"].as_object().into_iter().flatten() {
            settings["permissions"][key] = match key.as_str() {
                // The checkout has the secrets that git ignores, so the rules must cover it too.
                "deny" | "ask" => strings(value)
                    .flat_map(|rule| {
                        [Some(anchored(rule, &in_tree)), moved_to(rule, &in_tree), moved_to(rule, &self.folder)]
                    })
                    .flatten()
                    .collect(),
                "allow" if request.role.builds() => strings(value).map(|rule| anchored(rule, &in_tree)).collect(),
                "allow" | "defaultMode" | "additionalDirectories" => continue,
                _ => value.clone(),
            };
        }
        for (event, groups) in self.settings["hooks"].as_object().into_iter().flatten() {
            // Other hooks add to the model's context, and could pass on what a builder has left.
            if request.role.builds() || event == "PreToolUse" {
                let mut groups = groups.clone();
                let lists = groups.as_array_mut().into_iter().flatten().filter_map(|group| group.get_mut("hooks"));
                for hook in lists.filter_map(Value::as_array_mut).flatten() {
                    if let Some(Value::String(command)) = hook.get_mut("command") {
                        *command = self.in_checkout(command);
                    }
                }
                settings["hooks"][event] = groups;
            }
        }
        if LOGIN_KEYS.iter().chain(&["hooks"]).any(|key| settings.get(key).is_some()) {
            // The path is passed in a variable, so that it needs no quoting inside the user's own quotes.
            merge(&mut settings, json!({"env": {self.variable(): self.folder.to_string_lossy()}}));
        }
        settings
    }

    /// Returns the name of the variable that holds [`Layer::folder`].
    fn variable(&self) -> &'static str {
        if self.relative.as_os_str().is_empty() { "PLANPROOF_CHECKOUT_TOP" } else { "PLANPROOF_CHECKOUT_ROOT" }
    }

    /// Makes a command line run the scripts in the checkout's `.claude` folder, which a builder cannot have changed.
    fn in_checkout(&self, line: &str) -> String {
        let variable = self.variable();
        let mut line = line.to_owned();
        for ending in ["/", "\"/", "}/", "}\"/"] {
            line = line.replace(&format!("CLAUDE_PROJECT_DIR{ending}.claude/"), &format!("{variable}{ending}.claude/"));
        }
        let words = line.split(' ').map(|word| {
            let path = word.strip_prefix("./").unwrap_or(word);
            if path.starts_with(".claude/") && self.folder.join(path).is_file() {
                format!("\"${variable}\"/{path}")
            } else {
                word.to_owned()
            }
        });
        words.collect::<Vec<_>>().join(" ")
    }
}

/// Splits a rule such as `Read(./.env)` into its tool and path pattern. Returns `None` if it is not about a path.
fn path_rule(rule: &str) -> Option<(&str, &str)> {
    rule.strip_suffix(')')?.split_once('(').filter(|(tool, _)| FILE_TOOLS.contains(tool))
}

/// Returns a rule about `pattern` below the absolute path `folder`.
fn rule_below(tool: &str, folder: &Path, pattern: &str) -> String {
    let mut escaped = String::new();
    for character in folder.to_string_lossy().chars() {
        if "\\*?[]".contains(character) {
            escaped.push('\\');
        }
        escaped.push(character);
    }
    format!("{tool}(/{escaped}/{pattern})")
}

/// Resolves a pattern with one leading slash against `folder`. Claude Code would use the folder of our settings file.
fn anchored(rule: &str, folder: &Path) -> String {
    match path_rule(rule).and_then(|(tool, pattern)| Some((tool, pattern.strip_prefix('/')?))) {
        Some((tool, pattern)) if !pattern.starts_with('/') => rule_below(tool, folder, pattern),
        _ => rule.to_owned(),
    }
}

/// Returns the same rule for the copy of the project in `folder`, or `None` if the rule is not about the project.
fn moved_to(rule: &str, folder: &Path) -> Option<String> {
    let (tool, pattern) = path_rule(rule)?;
    if pattern.starts_with("//") || pattern.starts_with(['~', '!']) {
        return None;
    }
    Some(match pattern.strip_prefix("./").or(pattern.strip_prefix('/')) {
        Some(below) => rule_below(tool, folder, below),
        None if pattern.trim_end_matches('/').contains('/') => rule_below(tool, folder, pattern),
        // As in `.gitignore`, a bare name matches at any depth.
        None => rule_below(tool, folder, &format!("**/{pattern}")),
    })
}

/// Returns the rules that ask before an edit. They become deny rules, or [`allow_edits_hook`] would answer them.
fn denied_edits(settings: &Value, folder: &Path) -> impl Iterator<Item = String> {
    strings(&settings["permissions"]["ask"])
        .filter(|rule| EDIT_TOOLS.contains(&rule.split('(').next().unwrap_or_default()))
        .map(|rule| anchored(rule, folder))
}

/// Returns a hook that allows edits inside the work tree.
///
/// Claude Code asks before it edits files such as `.npmrc` or `.cargo/config.toml`, whatever the allow rules say.
fn allow_edits_hook(tree: &Path) -> Value {
    let answer =
        json!({"hookSpecificOutput": {"hookEventName": "PermissionRequest", "decision": {"behavior": "allow"}}});
    let hooks = EDIT_TOOLS.map(
        |tool| json!({"type": "command", "if": rule_below(tool, tree, "**"), "command": format!("echo '{answer}'")}),
    );
    json!({"PermissionRequest": [{"matcher": EDIT_TOOLS.join("|"), "hooks": hooks}]})
}

/// Returns the MCP servers that the user has added or approved for the checkout. Claude Code finds them by its path.
fn mcp_servers(layers: &[Layer], project: &Value) -> Map<String, Value> {
    let state = config_folder().or_else(std::env::home_dir).unwrap_or_default().join(".claude.json");
    // Another session may be writing this file, and it holds no rule.
    let state = settings_file::read(&state).unwrap_or_default();
    let mut servers = Map::new();
    for layer in layers {
        let own = &state["projects"][&*layer.folder.to_string_lossy()];
        let is_listed = |key: &str, name: &str| strings(&project[key]).chain(strings(&own[key])).any(|one| one == name);
        let shared = settings_file::read(&layer.folder.join(".mcp.json")).unwrap_or_default();
        let approved = shared["mcpServers"].as_object().into_iter().flatten().filter(|(name, _)| {
            (project["enableAllProjectMcpServers"] == true || is_listed("enabledMcpjsonServers", name))
                && !is_listed("disabledMcpjsonServers", name)
        });
        let all = approved.chain(own["mcpServers"].as_object().into_iter().flatten());
        let enabled = all.filter(|(name, _)| !is_listed("disabledMcpServers", name));
        servers.extend(enabled.map(|(name, server)| (name.clone(), server.clone())));
    }
    servers
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_rules_about_the_projects_paths_are_moved() {
        let moved = |rule| moved_to(rule, Path::new("/a [b]"));
        assert_eq!(moved("Read(.env)").unwrap(), r"Read(//a \[b\]/**/.env)");
        for rule in ["Edit(/src/**)", "Edit(./src/**)", "Edit(src/**)"] {
            assert_eq!(moved(rule).unwrap(), r"Edit(//a \[b\]/src/**)");
        }
        for rule in ["Read(//etc/**)", "Read(~/.ssh/**)", "Bash(/bin/rm *)", "WebFetch"] {
            assert_eq!((moved(rule), anchored(rule, Path::new("/a")).as_str()), (None, rule));
        }
    }

    #[test]
    fn a_hook_runs_the_checkouts_script_in_the_work_tree() {
        let layer = Layer { settings: json!({}), folder: "/nowhere".into(), relative: PathBuf::new(), file_name: "" };
        assert_eq!(
            layer.in_checkout(r#"cd "$CLAUDE_PROJECT_DIR" && sh "${CLAUDE_PROJECT_DIR}/.claude/a.sh""#),
            r#"cd "$CLAUDE_PROJECT_DIR" && sh "${PLANPROOF_CHECKOUT_TOP}/.claude/a.sh""#
        );
    }
}
