//! A work tree outside the user's checkout.
//!
//! Files go in and come out through the user's git folder and an index of our own, kept where no agent works.

use std::ffi::{OsStr, OsString};
use std::fs::Permissions;
use std::io::{self, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

use fs_err as fs;
use planproof_model::paths::{from_bytes, on_disk, to_bytes};
use planproof_model::{CommitId, TreeId};

use crate::command::{Git, literal};
use crate::folder::make_writable;
use crate::{Repo, Result, remove};

/// Set to the tree's root for every process that works in it, so that those a crash leaves behind can be found.
pub const TREE_VARIABLE: &str = "PLANPROOF_TREE";

/// The user's settings that make no sense for another tree and index.
const OVERRIDES: [&str; 8] = [
    "core.hooksPath=/dev/null",
    "core.fsmonitor=false",
    "core.sparseCheckout=false",
    "core.splitIndex=false",
    "core.untrackedCache=false",
    "core.ignoreStat=false",
    "core.safecrlf=false",
    "submodule.recurse=false",
];

#[derive(Debug)]
pub struct Tree {
    pub(crate) repo: Repo,
    pub root: PathBuf,
    /// Our index and ignore rules.
    pub(crate) state: PathBuf,
    known: Mutex<Known>,
}

/// What this process knows of the tree, which spares it checking out what is there already.
#[derive(Debug, Default)]
struct Known {
    /// The tree object that our index holds.
    staged: Option<TreeId>,
    /// The files are those of the index.
    is_untouched: bool,
}

/// How a tree's files differ from what was put there. Ignored files do not count.
#[derive(Debug, Default)]
pub struct Strays {
    pub modified: Vec<PathBuf>,
    pub untracked: Vec<PathBuf>,
}

impl Tree {
    /// The caller must have the tree to itself, since a lock that a crash left is removed.
    pub fn open(repo: Repo, root: PathBuf, state: PathBuf) -> Result<Self> {
        fs::create_dir_all(&state)?;
        remove(&state.join("index.lock"))?;
        let tree = Self { repo, root, state, known: Mutex::default() };
        tree.make_folders(Path::new(""))?;
        Ok(tree)
    }

    /// Ignores these patterns too, unless the project's own rules say otherwise.
    pub fn exclude(&self, patterns: &[String]) -> Result<()> {
        let rules = [to_bytes(&patterns.join("\n")), self.repo.personal_excludes()].join(&b'\n');
        let file = self.state.join("exclude");
        if std::fs::read(&file).is_ok_and(|old| old == rules) {
            return Ok(());
        }
        self.distrust();
        Ok(fs::write(file, rules)?)
    }

    /// To be called before anyone else may write here.
    pub fn distrust(&self) {
        self.known().is_untouched = false;
    }

    /// The tree object that was last checked out or stored.
    pub fn staged(&self) -> Option<TreeId> {
        self.known().staged.clone()
    }

    fn known(&self) -> MutexGuard<'_, Known> {
        self.known.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn exclude_more(&self, patterns: &[String]) -> Result<()> {
        let mut rules = fs::OpenOptions::new().append(true).create(true).open(self.state.join("exclude"))?;
        Ok(rules.write_all(&to_bytes(&format!("\n{}", patterns.join("\n"))))?)
    }

    /// Makes the files those of `commit`, sparing ignored ones. Returns the submodules whose commit is not to be had.
    pub fn check_out(&self, commit: &CommitId) -> Result<Vec<String>> {
        let (wanted, known) = (Some(self.repo.tree_of(commit)?), std::mem::take(&mut *self.known()));
        if !(known.is_untouched && known.staged == wanted) {
            self.make_folders(Path::new(""))?;
            self.despite_permissions(|| {
                self.git("read-tree").args(["--reset", "-u", commit.as_str()]).run()?;
                self.remove_untracked(&self.strays()?)
            })?;
        }
        *self.known() = Known { staged: wanted, is_untouched: true };
        self.check_out_submodules()
    }

    pub fn strays(&self) -> Result<Strays> {
        let listing =
            self.git("ls-files").args(["-z", "-t", "--modified", "--others", "--exclude-standard"]).bytes()?;
        let mut strays = Strays::default();
        for (tag, path) in listing.split(|byte| *byte == 0).filter_map(|record| record.split_at_checked(2)) {
            let list = if tag == b"? " { &mut strays.untracked } else { &mut strays.modified };
            list.push(OsStr::from_bytes(path).into());
        }
        // A folder with this tag declares itself a cache, as Cargo's `target` does, whether or not the project ignores it.
        let tags = strays.untracked.iter().filter(|path| path.ends_with("CACHEDIR.TAG"));
        let caches: Vec<_> =
            tags.filter_map(|tag| tag.parent()).filter(|c| c.file_name().is_some()).map(Path::to_owned).collect();
        for cache in caches {
            self.exclude_more(&[ignore_rule(&from_bytes(cache.as_os_str().as_bytes()))])?;
            strays.untracked.retain(|path| !path.starts_with(&cache));
        }
        Ok(strays)
    }

    /// The ignored files, with a wholly ignored folder as one path.
    pub fn ignored(&self) -> Result<Vec<String>> {
        self.git("ls-files").args(["-z", "--others", "--ignored", "--exclude-standard", "--directory"]).paths()
    }

    /// Undoes what `strays` found.
    pub fn undo(&self, strays: &Strays) -> Result<()> {
        self.despite_permissions(|| {
            self.remove_untracked(strays)?;
            if !strays.modified.is_empty() {
                self.git("checkout-index").args(["--all", "--force", "--index"]).run()?;
            }
            Ok(())
        })?;
        // What a changed ignore file has hidden is only seen now.
        self.known().is_untouched = strays.modified.is_empty() && strays.untracked.is_empty();
        Ok(())
    }

    /// Stores the files as a tree object. `forced` paths are taken even if they are ignored.
    pub fn snapshot(&self, forced: &[&str]) -> Result<TreeId> {
        *self.known() = Known::default();
        self.make_folders(Path::new(""))?;
        // A repository inside the tree would be stored as a bare pointer, without its files. Git lists one as a folder.
        loop {
            let untracked = self.strays()?.untracked;
            let nested = untracked.iter().filter(|path| path.as_os_str().as_bytes().ends_with(b"/"));
            let folders: Vec<_> =
                nested.map(|path| self.root.join(path).join(".git")).filter(|git| git.exists()).collect();
            if folders.is_empty() {
                break;
            }
            folders.iter().try_for_each(|folder| remove(folder))?;
        }
        self.git("add").args(["--all"]).run()?;
        self.stage_submodule_edits()?;
        self.add_forced(forced)?;
        let tree = self.git("write-tree").text().map(TreeId::new)?;
        *self.known() = Known { staged: Some(tree.clone()), is_untouched: true };
        Ok(tree)
    }

    /// Stores what a commit hook left: its changes to tracked files, and the new files that it staged.
    pub fn snapshot_staged(&self) -> Result<TreeId> {
        *self.known() = Known::default();
        let ours: std::collections::HashSet<_> = self.git("ls-files").args(["-z"]).paths()?.into_iter().collect();
        let staged = self.git("ls-files").env("GIT_INDEX_FILE", self.root.join(".git/index")).args(["-z"]).paths()?;
        let new = staged.iter().filter(|path| !ours.contains(*path) && self.root.join(on_disk(path)).is_file());
        self.git("add").args(["--update"]).run()?;
        self.add_forced(&new.map(String::as_str).collect::<Vec<_>>())?;
        self.git("write-tree").text().map(TreeId::new)
    }

    /// The tracked paths, each with its mode and id.
    pub fn entries(&self) -> Result<Vec<(String, String)>> {
        let records = self.git("ls-files").args(["--stage", "-z"]).paths()?;
        let entries = records.iter().filter_map(|record| record.split_once('\t'));
        Ok(entries.map(|(content, path)| (path.to_owned(), content.to_owned())).collect())
    }

    /// Ignore rules for exactly the untracked files; for whole untracked folders, if the files are many.
    pub fn rules_for_untracked(&self) -> Result<Vec<String>> {
        const MANY: usize = 200;
        let mut paths: Vec<_> =
            self.strays()?.untracked.iter().map(|path| from_bytes(path.as_os_str().as_bytes())).collect();
        if paths.len() > MANY {
            let options = ["-z", "--others", "--exclude-standard", "--directory", "--no-empty-directory"];
            paths = self.git("ls-files").args(options).paths()?;
        }
        Ok(paths.iter().map(|path| ignore_rule(path)).collect())
    }

    /// Writes a file without following any link that an agent may have left in its way. An executable file stays so.
    pub fn place(&self, path: &str, bytes: &[u8]) -> Result<PathBuf> {
        self.distrust();
        let path = on_disk(path);
        let file = self.root.join(&path);
        self.despite_permissions(|| {
            self.make_folders(path.parent().unwrap_or(Path::new("")))?;
            let is_executable = file.symlink_metadata().is_ok_and(|old| old.is_file() && old.mode() & 0o100 != 0);
            remove(&file)?;
            fs::write(&file, bytes)?;
            if is_executable {
                fs::set_permissions(&file, Permissions::from_mode(0o755))?;
            }
            Ok(())
        })?;
        Ok(file)
    }

    /// Tries `write` a second time with every folder writable, since a check or an agent may have left one read-only.
    fn despite_permissions(&self, write: impl Fn() -> Result<()>) -> Result<()> {
        write().or_else(|error| if make_writable(&self.root).is_ok() { write() } else { Err(error) })
    }

    fn add_forced(&self, paths: &[&str]) -> Result<()> {
        if paths.is_empty() {
            return Ok(());
        }
        self.git("add").args(["--force", "--"]).args(paths.iter().map(|path| literal(path))).run()
    }

    fn remove_untracked(&self, strays: &Strays) -> Result<()> {
        for path in &strays.untracked {
            remove(&self.root.join(path))?;
            let folders = path.ancestors().skip(1).filter(|folder| !folder.as_os_str().is_empty());
            folders
                .map(|folder| std::fs::remove_dir(self.root.join(folder)))
                .take_while(io::Result::is_ok)
                .for_each(drop);
        }
        Ok(())
    }

    /// Makes the root, and each folder down to `folder`, a real folder.
    fn make_folders(&self, folder: &Path) -> io::Result<()> {
        let mut steps: Vec<PathBuf> =
            folder.ancestors().map(|step| self.root.join(step).components().collect()).collect();
        while let Some(step) = steps.pop() {
            if !step.symlink_metadata().is_ok_and(|meta| meta.is_dir()) {
                remove(&step)?;
                fs::create_dir_all(step)?;
            }
        }
        Ok(())
    }

    pub(crate) fn git<'a>(&self, name: &'static str) -> Git<'a> {
        let mut excludes = OsString::from("core.excludesFile=");
        excludes.push(self.state.join("exclude"));
        let settings: Vec<_> = OVERRIDES.iter().map(OsStr::new).chain([excludes.as_os_str()]).collect();
        Git::new(&self.root, &settings, name)
            .env("GIT_DIR", &self.repo.git_dir)
            .env("GIT_WORK_TREE", &self.root)
            .env("GIT_INDEX_FILE", self.state.join("index"))
            .env(TREE_VARIABLE, &self.root)
    }
}

/// The ignore rule that matches this path alone.
pub fn ignore_rule(path: &str) -> String {
    let mut rule = b"/".to_vec();
    for byte in to_bytes(path) {
        if b"\\*?[ ".contains(&byte) {
            rule.push(b'\\');
        }
        rule.push(if b"\r\n".contains(&byte) { b'?' } else { byte });
    }
    from_bytes(&rule)
}
