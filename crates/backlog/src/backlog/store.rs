//! Reads and writes the backlog file. Writers hold a lock, and a crash leaves either the old file or the new one.

use std::collections::HashMap;

use jiff::Timestamp;
use planproof_markdown::Problem;
use planproof_markdown::backlog::{BacklogFile, SIZE_LIMIT, Summary};
use planproof_model::Encoding;
use planproof_model::backlog::{Backlog, Item, Placement, State, field};
use planproof_project::files::read_encoded;
use planproof_project::places::RecordPaths;
use planproof_project::{Code, Error, Project, Result, records};
use planproof_store::Move;

/// The only writer of the backlog file. It records every change of a ticket's state in the journal.
pub struct Store<'a> {
    project: &'a Project,
    /// Relative to the project's root.
    pub path: String,
}

impl<'a> Store<'a> {
    pub fn new(project: &'a Project) -> Self {
        Self { project, path: RecordPaths(project).backlog() }
    }

    /// Returns the backlog's path, formatted for display.
    pub fn shown(&self) -> String {
        self.project.shown_from_root(&self.path)
    }

    /// Returns the backlog and any warnings about its file. A missing file is an empty backlog.
    pub fn read(&self) -> Result<(Backlog, Vec<String>)> {
        self.read_with(|_| {})
    }

    /// Like [`Self::read`], and lets `inspect` see the parsed file.
    pub(super) fn read_with(&self, inspect: impl FnOnce(&BacklogFile<'_>)) -> Result<(Backlog, Vec<String>)> {
        let (text, _) = self.read_text()?;
        let mut file = self.parse(&text)?;
        inspect(&file);
        rank_edited_items(&mut file);
        let warnings = file
            .warnings
            .iter()
            .map(|entry| format!("{}:{}: {}; {}", self.shown(), entry.line, entry.message, entry.hint))
            .collect();
        Ok((file.backlog, warnings))
    }

    /// Applies `edit` under the lock, and saves the result.
    ///
    /// `why` goes into the history of each ticket whose state changes without a reason of its own.
    pub fn change<T>(&self, why: &str, edit: impl FnOnce(&mut Backlog) -> Result<T>) -> Result<T> {
        self.change_with_summary(why, |backlog| Ok((edit(backlog)?, None)))
    }

    /// Like [`Self::change`], but `edit` may also return a triage summary. An unchanged file is not written.
    pub fn change_with_summary<'s, T>(
        &self,
        why: &str,
        edit: impl FnOnce(&mut Backlog) -> Result<(T, Option<Summary<'s>>)>,
    ) -> Result<T> {
        let _lock = records::lock(self.project)?;
        let (old, encoding) = self.read_text()?;
        let blank = BacklogFile::blank(&jiff::ZonedDateTime::now().date().to_string());
        let start = if old.trim_start_matches('\u{feff}').trim().is_empty() { &blank } else { &old };
        let file = self.parse(start)?;
        let mut backlog = file.backlog.clone();
        let (result, summary) = edit(&mut backlog)?;
        let new = file.write(&backlog, summary);
        if new == *start {
            return Ok(result);
        }
        if new.len() > SIZE_LIMIT {
            let message = format!("{} would grow beyond {} MiB; nothing was changed", self.shown(), SIZE_LIMIT >> 20);
            return Err(Error::input(Code::Backlog, message).hint("delete items that have ended"));
        }
        // An open code block or comment at the end of the file would swallow what is added.
        let reread = BacklogFile::read(&new).map(|reread| reread.backlog.items.len());
        if let Err(problem) = &reread {
            let message = format!(
                "{} could not be read after this change, since {}; nothing was changed",
                self.shown(),
                problem.message
            );
            return Err(Error::input(Code::Backlog, message).hint(&problem.hint));
        }
        if reread.ok() != Some(backlog.items.len()) {
            let line = file.warnings.first().map_or(1, |warning| warning.line);
            return Err(self.problem_to_error(&Problem::new(
                line,
                "the backlog would not read back as it was written; nothing was changed",
                "close any code block or comment that is open",
            )));
        }
        // Everything that needs disk space comes before publishing, so an error leaves the file unchanged.
        let journal = &self.project.journal;
        let key = self.key();
        let draft =
            records::Draft::write(&self.project.root.join(&self.path), &records::to_bytes(&old, &new, encoding))?;
        if !journal.reserve_item_numbers(&key, file.backlog.last_number, backlog.last_number)? {
            return Err(Error::environment(
                Code::Backlog,
                "another work tree has just assigned the same id; nothing was changed",
            )
            .hint("run the command again"));
        }
        records::mark_for_landing(self.project, &self.path)?;
        self.journal_moves(&file.backlog, &backlog, why)?;
        draft.publish()?;
        let unnamed = items_without_id(&file);
        if !unnamed.is_empty() {
            // If this fails, the ids are still in the file, where no other item can take them.
            let _ = journal.forget_item_keys(&key, &unnamed.iter().map(|(_, key)| key.as_str()).collect::<Vec<_>>());
        }
        Ok(result)
    }

    /// Returns the item's state changes, oldest first.
    ///
    /// The list always ends in the item's current state: an entry is added for a manual edit of the file.
    pub fn history(&self, item: &Item) -> Result<Vec<Move>> {
        let mut moves = self.project.journal.moves(&self.key(), &item.id)?;
        let last = moves.last().map(|last| last.to);
        if last != Some(item.state()) {
            let edited = self.project.root.join(&self.path).metadata().and_then(|meta| meta.modified());
            let at = edited.ok().and_then(|time| time.try_into().ok()).unwrap_or_else(Timestamp::now);
            moves.push(Move { from: last, to: item.state(), by: "an edit of the file".into(), why: String::new(), at });
        }
        Ok(moves)
    }

    /// Adds a row to the item's history for an action that leaves its state as it is.
    pub fn note(&self, item: &Item, why: &str) -> Result<()> {
        let (journal, key) = (&self.project.journal, self.key());
        let (state, at) = (item.state(), Timestamp::now());
        let by_hand = self.history(item)?.into_iter().skip(journal.moves(&key, &item.id)?.len());
        let note = Move { from: Some(state), to: state, by: self.actor(), why: why.to_owned(), at };
        let moves: Vec<_> = by_hand.chain([note]).map(|entry| (item.id.clone(), entry)).collect();
        Ok(journal.add_moves(&key, &moves)?)
    }

    /// Records the state changes between `before` and `after`, preceded by any manual edit that the journal lacks.
    fn journal_moves(&self, before: &Backlog, after: &Backlog, why: &str) -> Result<()> {
        let mut moves = Vec::new();
        let at = Timestamp::now();
        let by = std::cell::LazyCell::new(|| self.actor());
        for (index, item) in after.items.iter().enumerate() {
            let old = before.items.get(index);
            let mut from = old.map(Item::state);
            let mut steps = item.moves.clone();
            if steps.last().map(|step| step.0).or(from) != Some(item.state()) {
                let rationale = if item.state() == State::Failed { item.get(field::RATIONALE) } else { None };
                steps.push((item.state(), rationale.unwrap_or(why).to_owned()));
            }
            if let Some(old) = old
                && !steps.is_empty()
            {
                let known = self.project.journal.moves(&self.key(), &old.id)?.len();
                let by_hand = self.history(old)?.into_iter().skip(known);
                moves.extend(by_hand.map(|entry| (item.id.clone(), Move { at, ..entry })));
            }
            for (to, why) in steps {
                moves.push((
                    item.id.clone(),
                    Move { from: from.replace(to), to, by: item.mover.clone().unwrap_or_else(|| by.clone()), why, at },
                ));
            }
        }
        Ok(self.project.journal.add_moves(&self.key(), &moves)?)
    }

    /// Returns the name under which this process's changes are recorded.
    pub fn actor(&self) -> String {
        let named = self.project.caller.clone().or_else(|| super::variable(super::AGENT_VARIABLE));
        named.or_else(|| self.project.repo.identity().ok()).unwrap_or_else(|| "unknown".to_owned())
    }

    /// Returns the repository path that identifies this backlog in the journal.
    fn key(&self) -> String {
        self.project.dir.to_repo(&self.path).unwrap_or_default()
    }

    fn read_text(&self) -> Result<(String, Encoding)> {
        if self.project.dir.to_repo(&self.path).is_none() {
            return Err(Error::input(
                Code::Config,
                format!("paths.backlog, {}, lies outside the repository", self.path),
            )
            .hint("use a path relative to the project's root"));
        }
        let file = self.project.root.join(&self.path);
        if file.exists() {
            read_encoded(&file, &self.shown(), SIZE_LIMIT as u64, Code::Backlog)
        } else {
            Ok(Default::default())
        }
    }

    /// Parses the backlog. An item without an id gets one from the journal, so its id does not depend on its position.
    fn parse<'t>(&self, text: &'t str) -> Result<BacklogFile<'t>> {
        let mut file = BacklogFile::read(text).map_err(|problem| self.problem_to_error(&problem))?;
        let unnamed = items_without_id(&file);
        let key = self.key();
        // Assigned ids must outlive this process, so create the journal on disk if there is none yet.
        let created = if !unnamed.is_empty() && self.project.journal.is_in_memory() {
            planproof_project::project::open_journal(&self.project.repo, true).ok()
        } else {
            None
        };
        let journal = created.as_ref().unwrap_or(&self.project.journal);
        if !unnamed.is_empty() {
            let keys: Vec<_> = unnamed.iter().map(|(_, key)| key.as_str()).collect();
            let numbers = journal.item_numbers(&key, &keys, &file.numbers().collect(), file.last_written_number())?;
            for ((index, _), number) in unnamed.iter().zip(numbers) {
                file.backlog.items[*index].id = Backlog::id(number);
            }
        }
        let written = file.last_written_number();
        let assigned = journal.last_item_number(&key)?;
        if written > assigned {
            // Reserve ids that were written by hand. Errors are ignored, since reading must work on a full disk.
            let _ = journal.reserve_item_numbers(&key, written, written);
        }
        file.backlog.last_number = written.max(assigned);
        Ok(file)
    }

    fn problem_to_error(&self, problem: &Problem) -> Error {
        Error::input(Code::Backlog, format!("{}:{}: {}", self.shown(), problem.line, problem.message))
            .hint(&problem.hint)
    }
}

/// Puts the items in the order that the next write will give them, if a rating has been edited by hand.
fn rank_edited_items(file: &mut BacklogFile<'_>) {
    if file.backlog.items.iter().all(|item| item.placing == Placement::Stays) {
        return;
    }
    let written = file.write(&file.backlog, None);
    let Ok(ranked) = BacklogFile::read(&written) else { return };
    let places: HashMap<_, _> = ranked.backlog.items.iter().map(|item| &item.id).zip(0_usize..).collect();
    file.backlog.items.sort_by_key(|item| places.get(&item.id));
}

/// Returns the index and key of each item without an id. The key is hashed, to keep the user's text out of the journal.
fn items_without_id(file: &BacklogFile<'_>) -> Vec<(usize, String)> {
    file.items_without_id()
        .into_iter()
        .map(|(index, key)| (index, planproof_project::digest([key.as_bytes()])))
        .collect()
}
