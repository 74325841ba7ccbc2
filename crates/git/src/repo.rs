//! The user's repository: where it is, and how it is configured.

use std::collections::HashMap;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use crate::command::{Error, Git, Result};
use crate::helpers::Helpers;

/// The first version of git that has `merge-tree --write-tree`.
pub const MINIMUM_VERSION: (u32, u32) = (2, 38);

/// One work tree of the user's repository. The configuration is read once, by [`Repo::discover`].
#[derive(Clone, Debug)]
pub struct Repo {
    /// The root of the user's checkout.
    pub top: PathBuf,
    /// This work tree's own git folder.
    pub git_dir: PathBuf,
    /// The git folder that all linked work trees share.
    pub common_dir: PathBuf,
    pub hooks_dir: PathBuf,
    pub(crate) config: HashMap<String, String>,
    /// Overrides the author of the user's commits, as `Name <address>`, when they are made on another machine.
    pub author: Option<String>,
    pub(crate) helpers: Arc<Mutex<Helpers>>,
    /// Whether the index has a submodule or a nested repository. It is looked up once.
    pub(crate) has_gitlinks: Arc<std::sync::OnceLock<bool>>,
}

/// Returns the installed git's major and minor version.
pub fn version() -> Result<(u32, u32)> {
    let text = Git::new(Path::new("/"), &[], "version").text()?;
    let mut numbers = text.split(|c: char| !c.is_ascii_digit()).filter_map(|part| part.parse().ok());
    Ok((numbers.next().unwrap_or(0), numbers.next().unwrap_or(0)))
}

impl Repo {
    /// Opens the repository that contains `folder`.
    pub fn discover(folder: &Path) -> Result<Self> {
        let query =
            ["--path-format=absolute", "--show-toplevel", "--git-dir", "--git-common-dir", "--git-path", "hooks"];
        let answer = Git::new(folder, &[], "rev-parse").args(query).bytes().map_err(|error| match error {
            Error::Failed { stderr, .. }
                if stderr.contains("not a git repository") || stderr.contains("in a work tree") =>
            {
                Error::NotARepository(folder.to_owned())
            }
            other => other,
        })?;
        let lines = answer.split(|byte| *byte == b'\n').filter(|line| !line.is_empty());
        let paths: Vec<_> = lines.map(|line| PathBuf::from(OsStr::from_bytes(line))).collect();
        let [top, git_dir, common_dir, hooks_dir] = paths.try_into().map_err(|_| Error::Failed {
            command: "rev-parse".to_owned(),
            stderr: "cannot parse its output: git is too old, or the repository's path has a line break".to_owned(),
        })?;
        let entries = Git::new(&top, &[], "config").args(["--list", "-z"]).records()?;
        let pairs = entries.iter().map(|entry| entry.split_once('\n').unwrap_or((entry, "true")));
        let config = pairs.map(|(key, value)| (key.to_owned(), value.to_owned())).collect();
        Ok(Self {
            top,
            git_dir,
            common_dir,
            hooks_dir,
            config,
            author: None,
            helpers: Arc::default(),
            has_gitlinks: Arc::default(),
        })
    }

    /// Initialises a repository in `folder`, and commits the files there as the first commit on `main`.
    pub fn create(folder: &Path, settings: &[(&str, &str)], message: &str) -> Result<Self> {
        let git = |name| Git::new(folder, &[], name);
        git("init").args(["--quiet", "--template=", "--initial-branch=main"]).run()?;
        settings.iter().try_for_each(|(key, value)| git("config").args([key, value]).run())?;
        git("add").args(["--all", "--force"]).run()?;
        git("commit").args(["--quiet", "--message", message]).run()?;
        Self::discover(folder)
    }

    /// Returns a configuration value. The key must be in lower case.
    pub fn config(&self, key: &str) -> Option<&str> {
        self.config.get(key).map(String::as_str)
    }

    pub fn signs_commits(&self) -> bool {
        let is_off = |value: &str| ["", "0", "false", "no", "off"].contains(&value.to_lowercase().as_str());
        self.config("commit.gpgsign").is_some_and(|value| !is_off(value))
    }

    /// Returns the author of new commits as `Name <address>`. Fails if git has no author or no committer.
    pub fn identity(&self) -> Result<String> {
        self.git("var").args(["GIT_COMMITTER_IDENT"]).run()?;
        let author = self.git("var").args(["GIT_AUTHOR_IDENT"]).text()?;
        Ok(author.split_inclusive('>').next().unwrap_or_default().to_owned())
    }

    /// Waits for the named lock, which all work trees share. It is released when the file or the process closes.
    pub fn lock(&self, name: &str) -> Result<std::fs::File> {
        let file = self.lock_file(name)?;
        file.lock()?;
        Ok(file)
    }

    /// Opens the file that [`Self::lock`] uses, without locking it.
    pub fn lock_file(&self, name: &str) -> Result<std::fs::File> {
        let folder = self.common_dir.join("planproof/locks");
        fs_err::create_dir_all(&folder)?;
        Ok(fs_err::File::create(folder.join(name))?.into_parts().0)
    }

    /// Returns whether an executable hook of this name exists.
    pub fn has_hook(&self, name: &str) -> bool {
        self.has_hook_file(name) || !self.configured_hooks(name).is_empty()
    }

    /// Returns whether the hooks folder has an executable file of this name.
    pub fn has_hook_file(&self, name: &str) -> bool {
        self.hooks_dir.join(name).metadata().is_ok_and(|meta| meta.is_file() && meta.permissions().mode() & 0o111 != 0)
    }

    /// Returns the user's personal ignore rules: the global ones, then the repository's `info/exclude`.
    pub(crate) fn personal_excludes(&self) -> Vec<u8> {
        let home = std::env::home_dir().unwrap_or_default();
        let global = match self.config("core.excludesfile") {
            Some(path) => path.strip_prefix("~/").map_or_else(|| self.top.join(path), |rest| home.join(rest)),
            None => std::env::var_os("XDG_CONFIG_HOME").map_or(home.join(".config"), PathBuf::from).join("git/ignore"),
        };
        [global, self.common_dir.join("info/exclude")].map(|path| std::fs::read(path).unwrap_or_default()).join(&b'\n')
    }

    /// Prepares a git command that runs in the checkout with hooks disabled.
    pub(crate) fn git<'a>(&self, name: &'static str) -> Git<'a> {
        Git::new(&self.top, &self.settings_without_hooks().iter().map(OsStr::new).collect::<Vec<_>>(), name)
    }

    /// Like [`Self::git`], for a command that contacts a remote. It fails instead of asking for a password.
    pub(crate) fn git_without_prompts<'a>(&self, name: &'static str) -> Git<'a> {
        self.git(name).env("GIT_TERMINAL_PROMPT", "0")
    }
}

#[cfg(test)]
impl Repo {
    /// Creates a repository with one commit, which holds these files.
    pub(crate) fn sample(files: &[(&str, &str)]) -> (tempfile::TempDir, Self, planproof_model::Snapshot) {
        let folder = tempfile::tempdir().unwrap();
        files.iter().try_for_each(|(path, text)| std::fs::write(folder.path().join(path), text)).unwrap();
        let settings = [("user.name", "T"), ("user.email", "t@example.invalid"), ("commit.gpgsign", "false")];
        let repo = Self::create(folder.path(), &settings, "Start").unwrap();
        let head = repo.resolve("HEAD").unwrap().unwrap();
        (folder, repo, head)
    }
}
