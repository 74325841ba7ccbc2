//! Writes the detected settings to `planproof.toml`, or installs prompt templates and skills.

use std::path::Path;

use fs_err as fs;
use planproof_calls::prompts::TEMPLATES;
use planproof_calls::roles;
use planproof_model::files::{CONFIG_FILE, PROMPTS_FOLDER};
use planproof_model::paths::ProjectDir;
use planproof_project::detect::{self, Detected, Survey};
use planproof_project::project::relative;
use planproof_project::{Code, Error, Project, Result};
use serde::Serialize;

/// The files that [`init`] wrote, and the settings that it detected.
#[derive(Debug, Serialize)]
pub struct Written {
    pub files: Vec<String>,
    pub agent: Option<&'static str>,
    pub setup: Vec<String>,
    pub checks: Vec<String>,
}

/// Each agent, and the folder in which it looks for a project's skills.
pub const SKILL_FOLDERS: [(&str, &str); 4] = [
    ("claude", ".claude/skills"),
    ("codex", ".agents/skills"),
    ("gemini", ".gemini/skills"),
    ("opencode", ".opencode/skills"),
];

/// Writes the prompt templates if `prompts` is set, and the skill for each agent in `skills`. With neither, writes
/// `planproof.toml`.
///
/// Never overwrites a file, and fails if all of the files already exist.
pub fn init(project: &Project, prompts: bool, skills: &[String]) -> Result<Written> {
    // In a monorepo, a package's folder is the project.
    let root = if !prompts && detect::has_manifest(&project.cwd) { &project.cwd } else { &project.root };
    let dir = ProjectDir::new(&relative(&project.repo.top, root));
    let Detected { setup, checks } =
        detect::detect(&Survey::new(&project.repo.top, &dir, project.repo.unignored_files()?));
    let agent = roles::detect(project);
    let templates: &[_] = if prompts { &TEMPLATES[..] } else { &[] };
    let templates = templates.iter().map(|(name, text)| (root.join(PROMPTS_FOLDER).join(name), (*text).to_owned()));
    let folders = SKILL_FOLDERS.iter().filter(|(agent, _)| skills.iter().any(|wanted| wanted == agent));
    let skills = folders
        .map(|(_, folder)| (project.root.join(folder).join("planproof/SKILL.md"), include_str!("skill.md").to_owned()));
    let mut files: Vec<_> = templates.chain(skills).collect();
    if files.is_empty() {
        files.push((root.join(CONFIG_FILE), render_config(agent, &setup, &checks)));
    }
    let (existing, new): (Vec<_>, Vec<_>) = files.into_iter().partition(|(path, _)| path.symlink_metadata().is_ok());
    if new.is_empty()
        && let Some((path, _)) = existing.first()
    {
        return Err(Error::input(Code::Exists, format!("{} exists already", relative(&project.cwd, path)))
            .hint("edit it, or move it away to start again; `planproof doctor` checks its settings"));
    }
    for (path, text) in &new {
        fs::create_dir_all(path.parent().unwrap_or(Path::new(".")))?;
        fs::write(path, text)?;
    }
    Ok(Written { files: new.iter().map(|(path, _)| relative(&project.cwd, path)).collect(), agent, setup, checks })
}

fn render_config(agent: Option<&str>, setup: &[String], checks: &[String]) -> String {
    // A setting that was not detected stays commented out, so each run tries to detect it again.
    let list = |key: &str, commands: &[String], example: &str| match commands {
        [] => format!("# {key} = [\"{example}\"]"),
        _ => format!("{key} = {}", toml::Value::from(commands.to_vec())),
    };
    include_str!("init.toml")
        .replace(
            "{default}",
            &agent.map_or("# default = \"claude\"".to_owned(), |name| format!("default = \"{name}\"")),
        )
        .replace("{setup}", &list("setup", setup, "npm ci"))
        .replace("{checks}", &list("checks", checks, "make test"))
}

#[cfg(test)]
mod tests {
    use super::*;
    use planproof_project::config::Config;

    #[test]
    fn config_has_detected_values_and_commented_defaults_match_real_defaults() {
        let checks = ["echo \"a\" 'b'".to_owned()];
        let text = render_config(Some("codex"), &[], &checks);
        let read = Config::parse(&text, "x").unwrap();
        assert_eq!(
            (read.checks.as_deref(), read.setup, read.roles.default.as_deref()),
            (Some(&checks[..]), None, Some("codex"))
        );

        let is_setting = |line: &&str| line.starts_with('[') || line.split(' ').nth(1) == Some("=");
        let all: Vec<_> = text.lines().map(|line| line.trim_start_matches("# ")).filter(is_setting).collect();
        let (full, default) = (Config::parse(&all.join("\n"), "x").unwrap(), Config::default());
        assert_eq!(
            (full.audit, full.approval, full.check_timeout),
            (default.audit, default.approval, default.check_timeout)
        );
        assert_eq!((full.disk.keep, full.disk.min_free), (default.disk.keep, default.disk.min_free));
    }
}
