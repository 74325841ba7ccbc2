//! The files that planproof writes in the user's checkout, and that `land` commits.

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
use crate::places::Places;
use crate::{Code, Error, Project, Result};

/// Waits until no other process writes a record. The turn ends when the file is dropped.
pub fn lock(project: &Project) -> Result<File> {
    fs::create_dir_all(project.state())?;
    let turn = File::create(project.state().join("backlog.lock"))?;
    turn.lock()?;
    Ok(turn)
}

/// A file's text, if it is there. Each `path` here counts from the project's root, unless it is absolute.
pub fn read(project: &Project, path: &str) -> Result<Option<String>> {
    Ok(read_as_saved(project, path)?.map(|(text, _)| text))
}

fn read_as_saved(project: &Project, path: &str) -> Result<Option<(String, Encoding)>> {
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

pub fn write(project: &Project, path: &str, text: &str) -> Result<()> {
    edit(project, path, |_| Ok(text.to_owned()))
}

/// Changes a file, which is empty if it is absent, and is deleted if it is left empty.
pub fn edit(project: &Project, path: &str, change: impl FnOnce(&str) -> Result<String>) -> Result<()> {
    let (_turn, file) = (lock(project)?, project.root.join(path));
    if project.dir.to_repo(path).is_none() && !file.exists() && !path.starts_with('/') {
        return Err(Error::input(Code::Config, format!("{path} lies outside the repository"))
            .hint("write [paths] from the project's root"));
    }
    let (old, encoding) = read_as_saved(project, path)?.unwrap_or_default();
    let new = change(&old)?;
    if new == old {
        return Ok(());
    }
    note(project, path)?;
    if new.is_empty() {
        fs::remove_file(&file)?;
        // This fails unless the folder is empty now.
        let _ = file.parent().map(std::fs::remove_dir);
        return Ok(());
    }
    write_durably(&file, &to_bytes(&old, &new, encoding))
}

/// Has `land` commit the file.
pub fn note(project: &Project, path: &str) -> Result<()> {
    project.dir.to_repo(path).map_or(Ok(()), |path| Ok(project.journal.add_record(&path)?))
}

/// A name such as `DECISIONS_<time>.md`.
pub fn dated_name(kind: &str, at: Timestamp) -> String {
    format!("{kind}_{}.md", at.strftime("%Y-%m-%dT%H-%M-%SZ"))
}

/// Writes a record of decisions, and gives its path as the user would type it. If a command that was cut short has written
/// the same one, that is the record.
pub fn add_decisions(project: &Project, text: &str, now: Timestamp) -> Result<String> {
    let (_turn, first) = (lock(project)?, format!("{}/{}", Places(project).decisions(), dated_name("DECISIONS", now)));
    let bytes = to_bytes("", text, Encoding::Utf8);
    let is_same = |path: &&String| {
        path.contains("DECISIONS_") && std::fs::read(project.repo.top.join(path)).is_ok_and(|own| own == bytes)
    };
    if let Some(path) = project.journal.records()?.iter().find(is_same) {
        return Ok(project.shown(path));
    }
    let later = (2..u32::MAX).map(|again| format!("{}_{again}.md", first.trim_end_matches(".md")));
    let path =
        std::iter::once(first.clone()).chain(later).find(|path| !project.root.join(path).exists()).unwrap_or_default();
    note(project, &path)?;
    write_durably(&project.root.join(&path), &bytes)?;
    Ok(project.shown_from_root(&path))
}

/// The repository paths of the records that differ from HEAD.
pub fn uncommitted(project: &Project) -> Result<Vec<String>> {
    let (ours, mut paths) = (project.journal.records()?, project.repo.uncommitted()?);
    paths.retain(|path| ours.binary_search(path).is_ok());
    Ok(paths)
}

/// Commits the records on the branch that is checked out, if any has changed.
pub fn commit(project: &Project, message: &str) -> Result<()> {
    let (_turn, paths) = (lock(project)?, uncommitted(project)?);
    if !paths.is_empty() {
        project.repo.commit_only(&paths, message)?;
    }
    Ok(project.journal.forget_records()?)
}

/// What to write for a file whose text goes from `old` to `new`. The lines that planproof adds lose credentials and
/// terminal escapes, and the user's own stay as they are.
pub fn to_bytes(old: &str, new: &str, encoding: Encoding) -> Vec<u8> {
    let own: HashSet<_> = old.lines().collect();
    let mut text = String::with_capacity(new.len());
    let lines: Vec<_> = new.split_inclusive('\n').collect();
    let is_own = |line: &str| own.contains(line.lines().next().unwrap_or_default());
    for stretch in lines.chunk_by(|a, b| is_own(a) == is_own(b)) {
        let (joined, first) = (stretch.concat(), stretch[0]);
        text.push_str(&if is_own(first) { joined } else { redact(&without_escapes(&joined)).into_owned() });
    }
    encode(&text, encoding)
}

/// Replaces a file of the user's at one stroke, keeping its permissions and any link to it. The caller holds the lock.
pub fn write_durably(path: &Path, bytes: &[u8]) -> Result<()> {
    Draft::write(path, bytes)?.publish()
}

/// The next content of a file, on disk beside it. To publish it needs no more room. If it is dropped, nothing has changed.
pub struct Draft {
    draft: PathBuf,
    path: PathBuf,
}

impl Draft {
    pub fn write(path: &Path, bytes: &[u8]) -> Result<Self> {
        let path = path.canonicalize().unwrap_or_else(|_| path.to_owned());
        fs::create_dir_all(path.parent().unwrap_or(&path))?;
        // Always the same name, so that the next write clears up after one that was killed.
        let own = Self {
            draft: path.with_file_name(format!(".{}.new", path.file_name().unwrap_or_default().display())),
            path,
        };
        planproof_git::remove(&own.draft)?;
        let mut file = fs::File::create_new(&own.draft)?;
        if let Ok(old) = own.path.metadata() {
            file.set_permissions(old.permissions())?;
        }
        file.write_all(bytes)?;
        file.sync_all()?;
        Ok(own)
    }

    pub fn publish(self) -> Result<()> {
        crate::crash::point();
        fs::rename(&self.draft, &self.path)?;
        // Not every file system can sync a folder.
        let _ = self.path.parent().map(|folder| File::open(folder)?.sync_all());
        crate::crash::point();
        Ok(())
    }
}

impl Drop for Draft {
    fn drop(&mut self) {
        let _ = std::fs::remove_file(&self.draft);
    }
}
