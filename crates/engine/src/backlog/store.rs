//! The backlog's file. Writers wait their turn, and a crash leaves either the old file or the new.

use std::fs::File;
use std::io::Write;
use std::path::Path;

use fs_err as fs;
use planproof_markdown::backlog::{BacklogFile, SIZE_LIMIT, Summary};
use planproof_markdown::{Problem, encode};
use planproof_model::Encoding;
use planproof_model::backlog::Backlog;

use crate::project::read_encoded;
use crate::{Error, Project, Result};

/// Where a project keeps its backlog if it is laid out for agents that work in `src`.
const IN_SOURCE: &str = "src/backlog/BACKLOG.md";

pub struct Store<'a> {
    project: &'a Project,
    /// From the project's root.
    pub path: String,
}

impl<'a> Store<'a> {
    pub fn new(project: &'a Project) -> Self {
        let usual = if project.root.join(IN_SOURCE).exists() { IN_SOURCE } else { "docs/BACKLOG.md" };
        Self { project, path: project.config.paths.backlog.as_deref().unwrap_or(usual).replace('\\', "/") }
    }

    /// The folder for the records of decisions.
    pub fn decisions(&self) -> String {
        let usual = if self.path == IN_SOURCE { "src/decisions" } else { "docs/decisions" };
        self.project.config.paths.decisions.as_deref().unwrap_or(usual).replace('\\', "/")
    }

    pub fn shown(&self) -> String {
        self.project.shown_from_root(&self.path)
    }

    /// Waits until no other process writes the backlog. The turn ends when the file is dropped.
    pub fn lock(&self) -> Result<File> {
        fs::create_dir_all(self.project.state())?;
        let turn = File::create(self.project.state().join("backlog.lock"))?;
        turn.lock()?;
        Ok(turn)
    }

    /// The backlog, empty if there is none yet, and warnings about its file.
    pub fn read(&self) -> Result<(Backlog, Vec<String>)> {
        let (text, _) = self.text()?;
        let file = self.parse(&text)?;
        let warnings = file
            .warnings
            .iter()
            .map(|one| format!("{}:{}: {}; {}", self.shown(), one.line, one.message, one.hint))
            .collect();
        Ok((file.backlog, warnings))
    }

    pub fn change<T>(&self, edit: impl FnOnce(&mut Backlog) -> Result<T>) -> Result<T> {
        self.change_with_summary(|backlog| Ok((edit(backlog)?, None)))
    }

    /// The file is written only if its text would differ.
    pub fn change_with_summary<'s, T>(
        &self,
        edit: impl FnOnce(&mut Backlog) -> Result<(T, Option<Summary<'s>>)>,
    ) -> Result<T> {
        let _turn = self.lock()?;
        let (old, encoding) = self.text()?;
        let blank = BacklogFile::blank(&jiff::ZonedDateTime::now().date().to_string());
        let start = if old.trim_start_matches('\u{feff}').trim().is_empty() { &blank } else { &old };
        let file = self.parse(start)?;
        let mut backlog = file.backlog.clone();
        let (result, summary) = edit(&mut backlog)?;
        let new = file.write(&backlog, summary);
        if new == *start {
            return Ok(result);
        }
        // An open code block or comment at the end of the file would swallow what is added.
        if !BacklogFile::read(&new).is_ok_and(|again| again.backlog.items.len() == backlog.items.len()) {
            let line = file.warnings.first().map_or(1, |warning| warning.line);
            return Err(self.refusal(&Problem::new(
                line,
                "the backlog would not read back as it was written; nothing was changed",
                "close any code block or comment that is open",
            )));
        }
        // Windows-1252 lacks most characters, and a file that needs one becomes UTF-8.
        let bytes = encode(&new, encoding);
        let is_whole =
            encoding != Encoding::Windows1252 || planproof_markdown::decode(&bytes).is_ok_and(|(text, _)| text == new);
        write_durably(&self.project.root.join(&self.path), if is_whole { &bytes } else { new.as_bytes() })?;
        Ok(result)
    }

    fn text(&self) -> Result<(String, Encoding)> {
        if self.project.dir.to_repo(&self.path).is_none() {
            return Err(Error::input("config", format!("paths.backlog, {}, lies outside the repository", self.path))
                .hint("write it from the project's root"));
        }
        let file = self.project.root.join(&self.path);
        if file.exists() {
            read_encoded(&file, &self.shown(), SIZE_LIMIT as u64, "backlog")
        } else {
            Ok(Default::default())
        }
    }

    fn parse<'t>(&self, text: &'t str) -> Result<BacklogFile<'t>> {
        BacklogFile::read(text).map_err(|problem| self.refusal(&problem))
    }

    fn refusal(&self, problem: &Problem) -> Error {
        Error::input("backlog", format!("{}:{}: {}", self.shown(), problem.line, problem.message)).hint(&problem.hint)
    }
}

/// Replaces a file of the user's at one stroke, keeping its permissions and any link to it. The caller holds the lock.
pub fn write_durably(path: &Path, bytes: &[u8]) -> Result<()> {
    let path = path.canonicalize().unwrap_or_else(|_| path.to_owned());
    fs::create_dir_all(path.parent().unwrap_or(&path))?;
    // Always the same name, so that the next write clears up after one that was killed.
    let draft = path.with_file_name(format!(".{}.new", path.file_name().unwrap_or_default().display()));
    planproof_git::remove(&draft)?;
    let write = || {
        let mut file = fs::File::create_new(&draft)?;
        file.write_all(bytes)?;
        if let Ok(old) = path.metadata() {
            file.set_permissions(old.permissions())?;
        }
        file.sync_all()?;
        fs::rename(&draft, &path)
    };
    Ok(write().inspect_err(|_| drop(std::fs::remove_file(&draft)))?)
}
