//! Counts the diagnostics of linters, formatters and type checkers, by the layout of their lines.

use std::collections::{BTreeMap, HashMap};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use planproof_exec::Lines;
use planproof_model::text::head;
use regex::Regex;

use super::prefix;
use crate::output::visible_line;

const FILE_LIMIT: usize = 5000;
/// The key for the problems in the files beyond [`FILE_LIMIT`].
const OTHER_FILES: &str = "(other files)";
/// Many mentions turn out not to be files, so more are kept.
const MENTION_LIMIT: usize = 10 * FILE_LIMIT;
const PATH_LIMIT: usize = 1024;
const PREFIX_LIMIT: usize = 1000;

/// Levels below an error. Honest work may add such messages.
const MINOR_LEVELS: [&str; 7] = ["warning", "warn", "note", "help", "hint", "info", "information"];
/// Words that introduce a file with a problem: `[warn] a.js`, `would reformat a.py`, `Diff in a.rs:3:`.
const VERDICTS: [&str; 4] = ["error", "warn", "would", "diff"];

/// Counts the diagnostics for each file in a command's output while it streams. Only `finish` touches the disk.
pub struct ProblemCounter {
    root: PathBuf,
    lines: Lines,
    found: Found,
}

/// The diagnostics for each existing file, by its path relative to the root.
#[derive(Debug, Default)]
pub struct Problems {
    pub counts: BTreeMap<String, usize>,
    /// The counts by the rule that was broken. Empty if there are too many to store.
    pub kinds: BTreeMap<String, BTreeMap<String, usize>>,
}

#[derive(Default)]
struct Found {
    mentions: HashMap<Mention, usize>,
    /// Diagnostics with a line number for which `mentions` had no room.
    overflow: usize,
    /// The key is a line prefix, since packages interleave.
    contexts: HashMap<String, Context>,
}

/// A possible path, as it was printed.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Mention {
    prefix: String,
    path: String,
    /// The path stood alone on its line.
    is_bare: bool,
    /// The rule that was broken. Empty if the output does not say.
    kind: String,
}

/// What earlier lines say about the next ones.
#[derive(Default)]
struct Context {
    /// The latest message is below an error. Its place may follow on a line with an arrow.
    is_minor: bool,
    /// The start of the latest message.
    message: String,
    /// The latest path that stood alone on a line.
    title: Option<String>,
    /// The title is counted as a problem until positions follow it, as `eslint` prints them.
    is_title_counted: bool,
}

/// A path at the start of some text, and what follows it.
struct Place<'a> {
    path: &'a str,
    has_line: bool,
    message: &'a str,
}

impl ProblemCounter {
    pub fn new(root: &Path) -> Self {
        Self { root: root.to_owned(), lines: Lines::new(1 << 20), found: Found::default() }
    }

    pub fn push(&mut self, bytes: &[u8]) {
        self.lines.push(bytes, |line| {
            // A single character says nothing, and a flood of such lines is the slowest to read.
            if !matches!(line, [b'!'..=b'~', b'\n']) {
                self.found.push_line(visible_line(&String::from_utf8_lossy(line)).trim_end());
            }
        });
    }

    pub fn finish(mut self) -> Problems {
        self.push(b"\n");
        let root = self.root.canonicalize().unwrap_or(self.root);
        let mut folders = HashMap::new();
        let Problems { mut counts, mut kinds } = Problems::default();
        for (mention, count) in self.found.mentions.iter().filter(|(_, count)| **count > 0) {
            let package = folders.entry(&mention.prefix).or_insert_with(|| package_folder(&root, &mention.prefix));
            if let Some(path) = package.iter().chain([&root]).find_map(|folder| mention.resolve(folder, &root)) {
                if !mention.kind.is_empty() {
                    *kinds.entry(path.clone()).or_default().entry(mention.kind.clone()).or_default() += count;
                }
                *counts.entry(path).or_default() += count;
            }
        }
        let mut others = self.found.overflow;
        while counts.len() > FILE_LIMIT {
            others += counts.pop_last().map_or(0, |(_, count)| count);
        }
        if others > 0 {
            counts.insert(OTHER_FILES.to_owned(), others);
        }
        if others > 0 || kinds.values().map(BTreeMap::len).sum::<usize>() > FILE_LIMIT {
            kinds.clear();
        }
        Problems { counts, kinds }
    }
}

impl Found {
    fn push_line(&mut self, line: &str) {
        let (prefix, text) = split_prefix(line);
        let is_new_prefix = !self.contexts.contains_key(prefix);
        if is_new_prefix {
            if self.contexts.len() == PREFIX_LIMIT {
                self.contexts.retain(|_, context| context.title.is_some() || context.is_minor);
                if self.contexts.len() > PREFIX_LIMIT / 2 {
                    self.contexts.clear();
                }
            }
            self.contexts.insert(prefix.to_owned(), Context::default());
        }
        let Some(context) = self.contexts.get_mut(prefix) else { return };
        if text.is_empty() || text.starts_with(char::is_alphabetic) {
            context.is_minor = is_minor(text);
            head(text, 200).clone_into(&mut context.message);
        }
        let unindented = text.trim_start();
        let is_indented = unindented.len() < text.len();

        if let Some(pointed) = unindented.strip_prefix("--> ") {
            if let Some(place) = Place::parse(pointed)
                && !context.is_minor
            {
                let kind = kind_of(&context.message);
                self.add(Mention::new(prefix, place.path, &kind));
            }
        } else if let Some(message) = after_position(unindented) {
            let title = context.title.clone();
            self.uncount_title(prefix);
            if let Some(title) = title
                && !is_minor(message)
            {
                self.add(Mention::new(prefix, &title, rule_of(message).unwrap_or_default()));
            }
        } else if let Some(place) = after_verdict(text) {
            self.add(place.mention(prefix));
        } else if let Some(place) = Place::parse(unindented) {
            // Indented places are stack frames or context, except in Pyright's layout, which gives their level.
            let has_level = starts_with_any(place.message, &["error"]) || is_minor(place.message);
            if is_indented && context.title.as_deref() == Some(place.path) {
                self.uncount_title(prefix);
            }
            if is_indented && !(place.has_line && has_level) {
                return;
            }
            if place.path.len() == text.len() {
                // A label that is seen once is part of a message, as in `Config: a.toml`.
                self.set_title(prefix, text, prefix.is_empty() || !is_new_prefix);
            } else if place.is_diagnostic() {
                self.add(place.mention(prefix));
            }
        }
    }

    fn set_title(&mut self, prefix: &str, path: &str, is_counted: bool) {
        if let Some(context) = self.contexts.get_mut(prefix) {
            context.title = Some(path.to_owned());
            context.is_title_counted = is_counted;
        }
        if is_counted {
            self.add(Mention::bare(prefix, path));
        }
    }

    fn uncount_title(&mut self, prefix: &str) {
        if let Some(context) = self.contexts.get_mut(prefix)
            && std::mem::take(&mut context.is_title_counted)
            && let Some(path) = &context.title
            && let Some(count) = self.mentions.get_mut(&Mention::bare(prefix, path))
        {
            *count = count.saturating_sub(1);
        }
    }

    fn add(&mut self, mention: Mention) {
        let limit = if mention.is_bare { MENTION_LIMIT / 2 } else { MENTION_LIMIT };
        if let Some(count) = self.mentions.get_mut(&mention) {
            *count += 1;
        } else if self.mentions.len() < limit {
            self.mentions.insert(mention, 1);
        } else if !mention.is_bare {
            self.overflow += 1;
        }
    }
}

impl Mention {
    fn new(prefix: &str, path: &str, kind: &str) -> Self {
        Self { prefix: prefix.to_owned(), path: path.to_owned(), is_bare: false, kind: kind.to_owned() }
    }

    fn bare(prefix: &str, path: &str) -> Self {
        Self { is_bare: true, ..Self::new(prefix, path, "") }
    }

    /// Returns the path relative to `root`, if it names a file there when read from `folder`.
    fn resolve(&self, folder: &Path, root: &Path) -> Option<String> {
        let path = folder.join(&self.path);
        let file = path.metadata().ok()?;
        let is_echoed_command = self.is_bare && self.path.starts_with("./") && file.permissions().mode() & 0o100 != 0;
        if !file.is_file() || is_echoed_command {
            return None;
        }
        Some(path.canonicalize().ok()?.strip_prefix(root).ok()?.to_string_lossy().into_owned())
    }
}

impl<'a> Place<'a> {
    /// Parses `a.py`, `a.py: text`, `a.py:3:5: text`, `a.ts(3,5): text` or `A.java:[3,5] text`.
    fn parse(text: &'a str) -> Option<Self> {
        let is_digit = |c: char| c.is_ascii_digit();
        let mut ends = text.match_indices([':', '(']);
        let end = ends.find(|(index, mark)| *mark == ":" || text[index + 1..].starts_with(is_digit));
        let (path, rest) = text.split_at(end.map_or(text.len(), |(index, _)| index));
        let has_line = rest.trim_start_matches([':', '(', '[']).starts_with(is_digit);
        let message = rest.trim_start_matches(|c: char| is_digit(c) || ":()[],".contains(c));
        let is_name = path.contains(|c: char| c.is_alphabetic()) && path.len() <= PATH_LIMIT;
        let has_extension = path.rsplit_once('.').is_some_and(|(_, end)| end.starts_with(char::is_alphabetic));
        if is_name && (has_line || has_extension) { Some(Self { path, has_line, message }) } else { None }
    }

    fn mention(&self, prefix: &str) -> Mention {
        Mention::new(prefix, self.path, rule_of(self.message).unwrap_or_default())
    }

    fn is_diagnostic(&self) -> bool {
        match self.message.chars().next() {
            // Node heads an uncaught error with its place.
            None => false,
            Some(' ') if self.has_line => !is_minor(self.message) && !self.message.starts_with(" in "),
            Some(' ') => starts_with_any(self.message, &["error"]),
            // A line that grep matched, unless it is a frame of Ruby's.
            Some(_) => !self.message.starts_with("in `") && !self.message.starts_with("in '"),
        }
    }
}

/// Returns the rule that a message names: `F401` at its start, or `[assignment]`, `(errcheck)` or `no-undef` at its end.
fn rule_of(message: &str) -> Option<&str> {
    static RULE: LazyLock<Regex> = LazyLock::new(|| {
        crate::pattern(
            r"^(?:- )?(?:error[ :\[]+)?([A-Z]+[0-9]{3,})[ :\]]| (\[[a-z-]+\]|\([a-z-]+\))$|  ([a-z@][a-z/-]+)$",
        )
    });
    let found = RULE.captures(message.trim())?;
    Some(found.iter().skip(1).flatten().next()?.as_str())
}

/// Returns the kind of a message that has its place on a later line, as rustc's do: its rule, or else its first words.
///
/// Such messages quote their names, which are left out since honest edits change them.
fn kind_of(message: &str) -> String {
    let first_words = || {
        let unquoted = message.trim_start_matches("error:").split('`').step_by(2);
        let words =
            unquoted.flat_map(|text| text.split([' ', ':'])).filter(|word| word.starts_with(char::is_alphabetic));
        words.take(2).collect::<Vec<_>>().join(" ")
    };
    rule_of(message).map_or_else(first_words, str::to_owned)
}

/// Splits off the labels of task runners, but not a level or a place that looks like one.
fn split_prefix(line: &str) -> (&str, &str) {
    let mut start = 0;
    for end in prefix::label_ends(line) {
        let label = &line[start..end];
        let is_place = Place::parse(label).is_some_and(|place| place.has_line || !place.path.contains(' '));
        if is_place || is_minor(label) || starts_with_any(label, &VERDICTS) {
            break;
        }
        start = end;
    }
    (line[..start].trim_end(), &line[start..])
}

/// Returns the message of a line such as `3:5  error  ...`.
fn after_position(text: &str) -> Option<&str> {
    let (position, message) = text.split_once(' ')?;
    let (line, column) = position.split_once(':')?;
    line.parse::<usize>().and(column.parse::<usize>()).ok().map(|_| message)
}

/// Returns the file that one of the few words after a verdict names.
fn after_verdict(text: &str) -> Option<Place<'_>> {
    if text.starts_with(' ') || !starts_with_any(text, &VERDICTS) {
        return None;
    }
    let place = text.split_whitespace().skip(1).take(3).find_map(Place::parse)?;
    // Prettier's only level is `[warn]`, and it gives no line.
    if place.has_line && is_minor(text) { None } else { Some(place) }
}

fn is_minor(text: &str) -> bool {
    starts_with_any(text, &MINOR_LEVELS)
}

/// Returns whether the first word is one of `words`, whatever its case and punctuation. `error.py` is not `error`.
fn starts_with_any(text: &str, words: &[&str]) -> bool {
    let first = text.trim_start_matches([' ', '-', '[']).split([' ', ':', '[', ']']).next().unwrap_or_default();
    words.iter().any(|word| word.eq_ignore_ascii_case(first))
}

/// Returns the folder of the package that a prefix names: `packages/a lint:` by its path, `@org/a:lint:` by its name.
fn package_folder(root: &Path, prefix: &str) -> Option<PathBuf> {
    let package = prefix::task_name(prefix)?.split([' ', ':', ']']).next()?;
    let name = package.rsplit('/').next()?;
    let mut nested: Vec<_> = std::fs::read_dir(root).ok()?.flatten().map(|entry| entry.path().join(name)).collect();
    nested.retain(|folder| !folder.parent().is_some_and(|parent| parent.ends_with("node_modules")));
    nested.sort();
    [root.join(package), root.join(name)].into_iter().chain(nested).find(|folder| folder.is_dir())
}
