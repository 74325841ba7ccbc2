//! A private copy of a clone, in which planproof runs one plan for each commit.

use std::path::{self, Path, PathBuf};
use std::process::Output;
use std::{env, fs, io};

use serde_json::json;
use tempfile::TempDir;

use crate::history::Commit;
use crate::{agent, command, git};

const CONFIG: &str = "planproof.toml";

/// All runs of a project share the repository and planproof's home, so that caches stay warm.
pub struct Project {
    pub name: String,
    pub repository: PathBuf,
    base_config: String,
    folder: TempDir,
}

/// A plan, and what `run --json` and `log --json` printed for it.
pub struct Run {
    plan: String,
    pub result: Output,
    pub log: Vec<u8>,
}

impl Project {
    pub fn copy(clone: &Path) -> io::Result<Self> {
        let clone = clone.canonicalize().map_err(|error| io::Error::other(format!("{}: {error}", clone.display())))?;
        let name = clone.file_name().unwrap_or_default().to_string_lossy().into_owned();
        // The default prefix makes a hidden folder, which many tools treat differently.
        let folder = TempDir::with_prefix("replay-")?;
        let repository = folder.path().join("work").join(&name);
        git(&clone, &["clone", "--quiet", "--no-checkout", "--shared", ".", &repository.to_string_lossy()])?;
        for (key, value) in
            [("user.name", "Bench"), ("user.email", "bench@example.invalid"), ("commit.gpgsign", "false")]
        {
            git(&repository, &["config", key, value])?;
        }
        let has_config = !git(&clone, &["ls-files", "--others", "--", CONFIG])?.is_empty();
        let base_config = if has_config { fs::read_to_string(clone.join(CONFIG))? } else { String::new() };
        Ok(Self { name, repository, base_config, folder })
    }

    /// Runs the commit as a plan, on its parent.
    pub fn replay(&self, commit: &Commit) -> io::Result<Run> {
        git(&self.repository, &["checkout", "--quiet", "--force", "-B", "replay", &format!("{}^", commit.id)])?;
        fs::write(self.repository.join(CONFIG), self.config(commit)?)?;
        // The plan is outside the repository, so that the gates see exactly the commit's files.
        let (plan, path) = (commit.plan(), self.folder.path().join(format!("{}.md", commit.short_id())));
        fs::write(&path, &plan)?;
        let result = self.planproof(&["run", "--yes", "--agent", "replay", "--auditor", "replay"], &path)?;
        Ok(Run { plan, result, log: self.planproof(&["log"], &path)?.stdout })
    }

    /// Adds the agent to the clone's configuration, and allows no fix round.
    fn config(&self, commit: &Commit) -> io::Result<String> {
        let mut lines: Vec<&str> = self.base_config.lines().map(str::trim).collect();
        lines.retain(|line| !line.starts_with("max_fix_rounds"));
        match lines.iter().position(|line| line.starts_with("[audit]")) {
            Some(heading) => lines.insert(heading + 1, "max_fix_rounds = 0"),
            None => lines.push("[audit]\nmax_fix_rounds = 0"),
        }
        // A JSON array of strings is valid TOML.
        let agent = json!([env::current_exe()?.to_string_lossy(), agent::FLAG, commit.id]);
        Ok(format!("{}\n[agents.replay]\ncommand = {agent}\n", lines.join("\n")))
    }

    fn planproof(&self, args: &[&str], plan: &Path) -> io::Result<Output> {
        let binary = path::absolute(env::var_os("PLANPROOF").unwrap_or(env!("CARGO_BIN_EXE_planproof").into()))?;
        let mut planproof = command(&binary, &self.repository);
        planproof.args(args).arg(plan).arg("--json").env("PLANPROOF_HOME", self.folder.path().join("home"));
        planproof.output().map_err(|error| io::Error::other(format!("{}: {error}", binary.display())))
    }
}

impl Run {
    pub fn save(&self, folder: &Path) -> io::Result<()> {
        fs::create_dir_all(folder)?;
        fs::write(folder.join("plan.md"), &self.plan)?;
        fs::write(folder.join("run.json"), &self.result.stdout)?;
        fs::write(folder.join("progress.txt"), &self.result.stderr)?;
        fs::write(folder.join("log.json"), &self.log)
    }
}
