//! The environment of a program in a tree. Nothing in it may lead back to the user's checkout.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use planproof_exec::Cmd;
use planproof_git::TREE_VARIABLE;
use planproof_project::project::ProcessRole;
use planproof_project::variables::{KEY_VARIABLE, TEMPORAL_SECRET_VARIABLES};

use super::Lease;

/// The folder among a tree's state files that holds `sitecustomize.py`.
const PYTHON_HOOK_FOLDER: &str = "python";

impl Lease<'_> {
    /// Runs a command in this tree's project root, with the tree's tools first on `PATH`.
    ///
    /// It gets no build folder or virtual environment that another tree could share.
    pub fn with_tree_environment(&self, cmd: Cmd) -> Cmd {
        let root = self.root();
        let mut removed =
            vec!["CARGO_TARGET_DIR", "CARGO_BUILD_TARGET_DIR", "UV_PROJECT_ENVIRONMENT", "VIRTUAL_ENV", KEY_VARIABLE];
        if self.project.process_role == ProcessRole::Worker {
            removed.extend(TEMPORAL_SECRET_VARIABLES);
        }
        let cmd = removed.into_iter().fold(cmd, Cmd::env_remove);
        without_signing(self.with_search_paths(cmd))
            .cwd(&root)
            .env("PWD", root.components().collect::<PathBuf>())
            .env(TREE_VARIABLE, &self.tree.root)
            .env("PLANPROOF_SLOT", self.slot.to_string())
            .env("POETRY_VIRTUALENVS_IN_PROJECT", "true")
            .env("UV_LINK_MODE", "copy")
            // Python reuses a cached module if the source has the same size and second, as two quick attempts can.
            .env("PYTHONDONTWRITEBYTECODE", "1")
            .env("pnpm_config_package_import_method", "clone-or-copy")
            // mise trusts a configuration by its path, and the user has trusted only the checkout's.
            .env(
                "MISE_TRUSTED_CONFIG_PATHS",
                self.search_path("MISE_TRUSTED_CONFIG_PATHS", vec![self.tree.root.clone()]),
            )
    }

    /// Points `PATH`, `PYTHONPATH` and their like at this tree wherever they point into the checkout.
    fn with_search_paths(&self, mut cmd: Cmd) -> Cmd {
        for (name, value) in std::env::vars_os() {
            if let Some(name) = name.to_str().filter(|name| name.ends_with("PATH"))
                && std::env::split_paths(&value).any(|path| self.in_tree(&path).is_some())
            {
                cmd = cmd.env(name, self.search_path(name, Vec::new()));
            }
        }
        let root = self.root();
        let folders = root.ancestors().take_while(|folder| folder.starts_with(&self.tree.root));
        let tools = folders.flat_map(|folder| [folder.join(".venv/bin"), folder.join("node_modules/.bin")]);
        cmd = cmd.env("PATH", self.search_path("PATH", tools.collect()));
        let top = &self.project.repo.top;
        if self.in_tree(top).is_none() {
            return cmd;
        }
        cmd.env("PYTHONPATH", self.search_path("PYTHONPATH", vec![self.state_file(PYTHON_HOOK_FOLDER)]))
            .env("PLANPROOF_CHECKOUT", top)
    }

    /// Writes the module that keeps any Python from importing the checkout through an editable install.
    pub(super) fn write_python_hook(&self) -> std::io::Result<()> {
        const HOOK: &str = include_str!("sitecustomize.py");
        let folder = self.state_file(PYTHON_HOOK_FOLDER);
        let file = folder.join("sitecustomize.py");
        if std::fs::read_to_string(&file).is_ok_and(|text| text == HOOK) {
            return Ok(());
        }
        fs_err::create_dir_all(folder)?;
        fs_err::write(file, HOOK)
    }

    /// Returns `first`, followed by the entries of the variable with those in the checkout moved to this tree.
    fn search_path(&self, variable: &str, mut first: Vec<PathBuf>) -> OsString {
        let inherited = std::env::var_os(variable).unwrap_or_default();
        if !inherited.is_empty() {
            first.extend(std::env::split_paths(&inherited).map(|path| self.in_tree(&path).unwrap_or(path)));
        }
        std::env::join_paths(first).unwrap_or(inherited)
    }

    /// Returns this tree's counterpart of an absolute path in the checkout.
    pub(super) fn in_tree(&self, path: &Path) -> Option<PathBuf> {
        let top = &self.project.repo.top;
        // A checkout that holds the user's home also holds their programs.
        if !path.is_absolute() || std::env::home_dir().is_some_and(|home| home.starts_with(top)) {
            return None;
        }
        let real = if path.starts_with(top) { path.to_owned() } else { path.canonicalize().ok()? };
        Some(self.tree.root.join(real.strip_prefix(top).ok()?))
    }

    /// Prepares a command from the plan or the configuration. Where it names the checkout, it gets this tree.
    pub(super) fn user_command(&self, command: &str) -> Cmd {
        let top = &self.project.repo.top;
        let mut spellings = vec![top.to_string_lossy().into_owned()];
        if let Some(below_home) = std::env::home_dir().and_then(|home| Some(top.strip_prefix(home).ok()?.to_owned())) {
            spellings.extend(["~", "$HOME", "${HOME}"].map(|home| format!("{home}/{}", below_home.display())));
        }
        // A path may also reach the checkout through a link.
        let words = command
            .split(|c: char| c.is_whitespace() || "'\"=:;&|()<>".contains(c))
            .filter(|word| word.starts_with('/'));
        let aliases = words
            .flat_map(|word| Path::new(word).ancestors())
            .filter(|path| path.canonicalize().is_ok_and(|real| real == *top));
        spellings.extend(aliases.map(|alias| alias.to_string_lossy().trim_end_matches('/').to_owned()));
        spellings.dedup();
        let mut command = command.to_owned();
        if self.in_tree(top).is_some() {
            for spelling in spellings {
                command = replace_path(&command, &spelling, &self.tree.root.to_string_lossy());
            }
        }
        self.with_tree_environment(Cmd::user_command(&command))
    }
}

/// Replaces `old` where it is a whole path or the start of one, and not part of another name.
fn replace_path(command: &str, old: &str, new: &str) -> String {
    let is_name_part = |c: char| c.is_alphanumeric() || "._-".contains(c);
    let mut replaced = String::new();
    let mut copied = 0;
    for (start, _) in command.match_indices(old) {
        let end = start + old.len();
        if !command[..start].ends_with(is_name_part) && !command[end..].starts_with(is_name_part) {
            replaced.extend([&command[copied..start], new]);
            copied = end;
        }
    }
    replaced + &command[copied..]
}

/// Turns off the user's global signing, so that tests which make git commits need no key.
fn without_signing(cmd: Cmd) -> Cmd {
    let count: usize = std::env::var("GIT_CONFIG_COUNT").ok().and_then(|count| count.parse().ok()).unwrap_or(0);
    let mut cmd = cmd.env("GIT_CONFIG_COUNT", count.saturating_add(2).to_string());
    for (key, index) in ["commit.gpgsign", "tag.gpgsign"].into_iter().zip(count..) {
        cmd = cmd.env(&format!("GIT_CONFIG_KEY_{index}"), key).env(&format!("GIT_CONFIG_VALUE_{index}"), "false");
    }
    cmd
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_whole_path_is_replaced() {
        let command = "cd /src/app && ls /src/app/lib /src/app-old /old/src/app '/src/app'";
        assert_eq!(replace_path(command, "/src/app", "/t"), "cd /t && ls /t/lib /src/app-old /old/src/app '/t'");
    }
}
