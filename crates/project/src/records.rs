//! Records: the files that planproof writes in the user's checkout, and that `land` commits.
//!
//! A `path` given as a string is relative to the project's root, unless it is absolute.

use std::collections::HashSet;
use std::fs::File;
use std::io::Write;
use std::path::{Path, PathBuf};

use fs_err as fs;
use jiff::Timestamp;
use planproof_markdown::SIZE_LIMIT;
use planproof_model::Encoding;
use planproof_model::encoding::encode;
use planproof_secrets::{redact, without_escapes};

use crate::files::read_encoded;
use crate::places::RecordPaths;
use crate::{Code, Error, Project, Result};

/// Takes the lock for writing records, waiting for other processes. Dropping the returned file releases the lock.
pub fn lock(project: &Project) -> Result<File> {
    fs::create_dir_all(project.state())?;
    let file = File::create(project.state().join("backlog.lock"))?;
    file.lock()?;
    Ok(file)
}

/// Returns a record's text, or `None` if the file does not exist.
pub fn read(project: &Project, path: &str) -> Result<Option<String>> {
    Ok(read_with_encoding(project, path)?.map(|(text, _)| text))
}

fn read_with_encoding(project: &Project, path: &str) -> Result<Option<(String, Encoding)>> {
    let file = project.root.join(path);
    if !file.exists() {
        return Ok(None);
    }
    let shown = project.shown_from_root(path);
    let (text, encoding) = read_encoded(&file, &shown, SIZE_LIMIT as u64, Code::Record)?;
    planproof_markdown::check_length(&text, planproof_markdown::LINE_LIMIT)
        .map_err(|problem| Error::input(Code::Record, format!("{shown}: {}", problem.message)).hint(problem.hint))?;
    Ok(Some((text, encoding)))
}

/// Replaces a record's text. See [`edit`].
pub fn write(project: &Project, path: &str, text: &str) -> Result<()> {
    edit(project, path, |_| Ok(text.to_owned()))
}

/// Applies `change` to a record's text while holding the lock, and marks the file for `land` to commit.
///
/// A missing file is treated as empty, and a file that becomes empty is deleted.
pub fn edit(project: &Project, path: &str, change: impl FnOnce(&str) -> Result<String>) -> Result<()> {
    let _lock = lock(project)?;
    let file = project.root.join(path);
    if project.dir.to_repo(path).is_none() && !file.exists() && !path.starts_with('/') {
        return Err(Error::input(Code::Config, format!("{path} is outside the repository"))
            .hint("paths under [paths] must be relative to the project's root"));
    }
    let (old, encoding) = read_with_encoding(project, path)?.unwrap_or_default();
    let new = change(&old)?;
    if new == old {
        return Ok(());
    }
    mark_for_landing(project, path)?;
    if new.is_empty() {
        fs::remove_file(&file)?;
        // Remove the folder too if it is now empty.
        let _ = file.parent().map(std::fs::remove_dir);
        return Ok(());
    }
    write_durably(&file, &to_bytes(&old, &new, encoding))
}

/// Marks the file for `land` to commit. Does nothing for a path outside the repository.
pub fn mark_for_landing(project: &Project, path: &str) -> Result<()> {
    project.dir.to_repo(path).map_or(Ok(()), |path| Ok(project.journal.add_record(&path)?))
}

/// Returns a file name such as `DECISIONS_<time>.md`.
pub fn dated_name(kind: &str, at: Timestamp) -> String {
    format!("{kind}_{}.md", at.strftime("%Y-%m-%dT%H-%M-%SZ"))
}

/// Writes a new decision record, and returns its path for display.
///
/// If an interrupted command has already written an identical record, this returns that record's path instead.
pub fn write_decision_record(project: &Project, text: &str, now: Timestamp) -> Result<String> {
    let _lock = lock(project)?;
    let first = format!("{}/{}", RecordPaths(project).decisions(), dated_name("DECISIONS", now));
    let bytes = to_bytes("", text, Encoding::Utf8);
    let is_same = |path: &&String| {
        path.contains("DECISIONS_") && std::fs::read(project.repo.top.join(path)).is_ok_and(|saved| saved == bytes)
    };
    if let Some(path) = project.journal.records()?.iter().find(is_same) {
        return Ok(project.shown(path));
    }
    let numbered = (2..u32::MAX).map(|number| format!("{}_{number}.md", first.trim_end_matches(".md")));
    let path = std::iter::once(first.clone())
        .chain(numbered)
        .find(|path| !project.root.join(path).exists())
        .unwrap_or_default();
    mark_for_landing(project, &path)?;
    write_durably(&project.root.join(&path), &bytes)?;
    Ok(project.shown_from_root(&path))
}

/// Returns the repository paths of the records that differ from HEAD.
pub fn uncommitted(project: &Project) -> Result<Vec<String>> {
    let records = project.journal.records()?;
    let mut paths = project.repo.uncommitted()?;
    paths.retain(|path| records.binary_search(path).is_ok());
    Ok(paths)
}

/// Commits the records on the branch that is checked out, if any has changed.
pub fn commit(project: &Project, message: &str) -> Result<()> {
    let _lock = lock(project)?;
    let paths = uncommitted(project)?;
    if !paths.is_empty() {
        project.repo.commit_only(&paths, message)?;
    }
    Ok(project.journal.forget_records()?)
}

/// Encodes `new`, the next text of a file that contained `old`.
///
/// Added lines are redacted and stripped of terminal escapes. Lines that are already in `old` stay unchanged.
pub fn to_bytes(old: &str, new: &str, encoding: Encoding) -> Vec<u8> {
    let old_lines: HashSet<_> = old.lines().collect();
    let mut text = String::with_capacity(new.len());
    let lines: Vec<_> = new.split_inclusive('\n').collect();
    let is_old = |line: &str| old_lines.contains(line.lines().next().unwrap_or_default());
    for chunk in lines.chunk_by(|a, b| is_old(a) == is_old(b)) {
        let joined = chunk.concat();
        text.push_str(&if is_old(chunk[0]) { joined } else { redact(&without_escapes(&joined)).into_owned() });
    }
    encode(&text, encoding)
}

/// Atomically replaces a user's file and syncs it to disk. Its permissions and any symlink to it are preserved.
///
/// The caller must hold the [`lock`].
pub fn write_durably(path: &Path, bytes: &[u8]) -> Result<()> {
    Draft::write(path, bytes)?.publish()
}

/// The new content of a file, written to a temporary file beside it.
///
/// Publishing needs no more disk space. Dropping the draft without publishing it leaves the file unchanged.
pub struct Draft {
    temp_path: PathBuf,
    path: PathBuf,
}

impl Draft {
    /// Writes and syncs the temporary file for `path`.
    pub fn write(path: &Path, bytes: &[u8]) -> Result<Self> {
        let path = path.canonicalize().unwrap_or_else(|_| path.to_owned());
        fs::create_dir_all(path.parent().unwrap_or(&path))?;
        // The name is fixed, so that the next write removes a file that a killed process left behind.
        let temp_path = path.with_file_name(format!(".{}.new", path.file_name().unwrap_or_default().display()));
        let draft = Self { temp_path, path };
        planproof_git::remove(&draft.temp_path)?;
        let mut file = fs::File::create_new(&draft.temp_path)?;
        if let Ok(old) = draft.path.metadata() {
            file.set_permissions(old.permissions())?;
        }
        file.write_all(bytes)?;
        file.sync_all()?;
        Ok(draft)
    }

    /// Renames the temporary file over the target.
    pub fn publish(self) -> Result<()> {
        crate::crash::point();
        fs::rename(&self.temp_path, &self.path)?;
        // Not every file system can sync a folder.
        let _ = self.path.parent().map(|folder| File::open(folder)?.sync_all());
        crate::crash::point();
        Ok(())
    }
}

impl Drop for Draft {
    fn drop(&mut self) {
        let _ = std::fs::remove_file(&self.temp_path);
    }
}
