//! Stages a tree's files, and corrects the two cases in which `git add` does not record what is on disk.

use std::collections::{HashMap, HashSet};
use std::ffi::OsString;
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;

use planproof_model::paths::{on_disk, to_bytes};

use crate::{Result, Tree};

impl Tree {
    /// Runs `git add` with `mode`, which is `--all` or `--update`.
    pub(crate) fn stage(&self, mode: &str) -> Result<()> {
        if mode == "--all" && self.repo.config("core.ignorecase") == Some("true") {
            self.unstage_names_with_other_case()?;
        }
        let untouched = self.untouched_but_not_normalised()?;
        self.git("add").args([mode]).run()?;
        if !untouched.is_empty() {
            self.git("update-index").args(["-z", "--index-info"]).input(&to_bytes(&untouched)).run()?;
        }
        Ok(())
    }

    /// With `core.ignoreCase`, git takes `button.js` for the tracked `Button.js`, and so misses the rename.
    fn unstage_names_with_other_case(&self) -> Result<()> {
        let mut listings: HashMap<PathBuf, HashSet<OsString>> = HashMap::new();
        let mut gone = String::new();
        for (path, _) in self.entries()? {
            let mut folder = self.root.clone();
            for name in &on_disk(&path) {
                let names = listings.entry(folder.clone()).or_insert_with(|| {
                    std::fs::read_dir(&folder).into_iter().flatten().flatten().map(|entry| entry.file_name()).collect()
                });
                if !names.contains(name) {
                    gone.extend([&path, "\0"]);
                    break;
                }
                folder.push(name);
            }
        }
        self.git("update-index").args(["--force-remove", "-z", "--stdin"]).input(&to_bytes(&gone)).run()
    }

    /// Returns `--index-info` records for the files that still have their committed bytes, but that git calls modified.
    ///
    /// Such a file was committed before a rule for its line ends or a filter was added. `git add` would convert it.
    fn untouched_but_not_normalised(&self) -> Result<String> {
        if !self.root.join(".gitattributes").exists() && self.repo.config("core.autocrlf").is_none() {
            return Ok(String::new());
        }
        let mut records = self.git("ls-files").args(["-z", "--stage", "--modified"]).paths()?;
        records.retain(|record| {
            let Some((_, path)) = record.split_once('\t') else { return false };
            let has_same_mode = |meta: std::fs::Metadata| {
                meta.is_file() && record.starts_with(if meta.mode() & 0o100 == 0 { "100644" } else { "100755" })
            };
            // `hash-object` takes one path a line, and unquotes it.
            !path.contains(['\n', '\r', '"'])
                && self.root.join(on_disk(path)).symlink_metadata().is_ok_and(has_same_mode)
        });
        if records.is_empty() {
            return Ok(String::new());
        }
        let paths: String =
            records.iter().filter_map(|record| record.split_once('\t')).flat_map(|(_, path)| [path, "\n"]).collect();
        let ids = self.git("hash-object").args(["--no-filters", "--stdin-paths"]).input(&to_bytes(&paths)).text()?;
        let unchanged = records.iter().zip(ids.lines()).filter(|(record, id)| record.split(' ').nth(1) == Some(id));
        Ok(unchanged.flat_map(|(record, _)| [record, "\0"]).collect())
    }
}
