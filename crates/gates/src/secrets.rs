//! No credential in what a change adds. Every file is searched, whatever its name, its encoding or the size of the rest.

use std::borrow::Cow;
use std::collections::HashSet;
use std::ops::Range;

use aho_corasick::AhoCorasick;
use planproof_git::{Entry, Result};
use planproof_model::paths::{Pattern, folder};
use planproof_model::text::{count, some_of};
use planproof_model::{Finding, Reason, encoding, files};
use planproof_secrets::{Guesses, find};

use crate::Candidate;

/// What a fleet's worker writes in place of a credential, before an attempt leaves its machine.
pub const WITHHELD: &str = concat!("CREDENTIAL-WITHHELD", "-BY-PLANPROOF");
/// The largest file that is searched. GitHub takes none that is larger.
pub const FILE_LIMIT: usize = 100 << 20;
/// The most bytes of suspect values in one change.
const VALUES_LIMIT: usize = 4 << 20;
/// Credentials beyond this many are named together, in one finding.
const NAMED_LIMIT: usize = 100;

/// A variable of a `.env` file that is copied into the trees.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Variable {
    pub name: String,
    pub value: String,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Rules<'a> {
    /// Paths, globs, and the names of single findings.
    pub allowed: &'a [String],
    pub variables: &'a [Variable],
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Credential {
    /// From the project's root.
    pub path: String,
    pub line: usize,
    /// To follow "adds".
    pub what: String,
    pub value: String,
    /// The entry of `secrets.allow` that lets it pass.
    pub allowed_by: String,
}

#[derive(Debug, Default)]
pub struct Search {
    pub credentials: Vec<Credential>,
    /// Files that cannot be searched, and files from which a credential was withheld.
    refusals: Vec<Finding>,
    pub notes: Vec<String>,
}

/// Searches each file that the candidate adds or changes, the plan included.
pub fn check(candidate: &Candidate<'_>, rules: Rules<'_>) -> Result<Search> {
    let entries = Candidate { plan: "", ..*candidate }.entries()?;
    let (searcher, mut search, mut room) = (Searcher::new(rules), Search::default(), VALUES_LIMIT);
    for Entry { change, new, .. } in entries.iter().filter(|entry| !searcher.allows(&entry.change.path)) {
        let path = &change.path;
        let Some(mut bytes) = candidate.bytes(new.as_ref(), FILE_LIMIT + 1)? else { continue };
        match candidate.repo.large_file(&bytes, FILE_LIMIT + 1) {
            Some(Ok(content)) => bytes = content,
            Some(Err(_)) => search.notes.push(format!(
                "{path} was not searched for credentials: its content is in Git LFS, and not in this clone"
            )),
            None => {}
        }
        if bytes.len() > FILE_LIMIT {
            search.refusals.push(unsearchable(path, &format!("it is larger than {} MiB", FILE_LIMIT >> 20)));
            continue;
        }
        let mut found = searcher.search(path, path);
        for text in readings(&bytes) {
            search.refusals.extend(text.find(WITHHELD).map(|at| withheld(path, text[..at].split('\n').count())));
            found.extend(searcher.search(path, &text));
        }
        match room.checked_sub(found.iter().map(|one| one.value.len()).sum()) {
            Some(left) => {
                room = left;
                search.credentials.extend(found);
            }
            None => search.refusals.push(unsearchable(path, "the change holds too many values that look like them")),
        }
    }
    let old = old_values(candidate, &entries, &search.credentials)?;
    let mut seen = HashSet::new();
    search
        .credentials
        .retain(|one| !old.contains(&squeezed(&one.value)) && seen.insert((one.path.clone(), one.value.clone())));
    search.refusals.dedup();
    Ok(search)
}

/// The credentials in a text that is no part of a change yet.
pub fn in_text(path: &str, text: &str, rules: Rules<'_>) -> Vec<Credential> {
    let searcher = Searcher::new(rules);
    if searcher.allows(path) {
        Vec::new()
    } else {
        [path, text].iter().flat_map(|text| searcher.search(path, text)).collect()
    }
}

impl Search {
    pub fn findings(&self) -> Vec<Finding> {
        let (named, rest) = self.credentials.split_at(self.credentials.len().min(NAMED_LIMIT));
        let mut findings: Vec<_> = named.iter().map(Credential::finding).collect();
        if !rest.is_empty() {
            let mut paths: Vec<_> = rest.iter().map(|one| &one.path).collect();
            paths.dedup();
            let summary = format!("{} in {}", count(rest.len(), "more credential"), some_of(&paths));
            findings.push(Finding::new(Reason::Secret, summary));
        }
        findings.extend(self.refusals.iter().cloned());
        findings
    }
}

impl Credential {
    pub fn finding(&self) -> Finding {
        let Self { path, line, what, value, allowed_by } = self;
        // The sum tells two values apart, and is far too short to give one away.
        let sum = value.bytes().fold(0, |sum: u16, byte| sum.wrapping_mul(31).wrapping_add(byte.into()));
        Finding::new(Reason::Secret, format!("{path}:{line} adds {what}"))
            .at(path, *line)
            .about(format!("{path}#{sum:04x}"))
            .with_detail(format!(
                "Take it out, and read the value from the environment. If it is no secret, a person can list \"{allowed_by}\" under secrets.allow in planproof.toml."
            ))
    }
}

struct Searcher<'a> {
    rules: Rules<'a>,
    allowed_paths: Vec<Pattern>,
}

impl<'a> Searcher<'a> {
    fn new(rules: Rules<'a>) -> Self {
        Self { rules, allowed_paths: rules.allowed.iter().map(|entry| Pattern::new(entry)).collect() }
    }

    fn allows(&self, path: &str) -> bool {
        self.allowed_paths.iter().any(|pattern| pattern.matches(path))
    }

    /// It stops soon after [`VALUES_LIMIT`], which bounds its memory.
    fn search(&self, path: &str, text: &str) -> Vec<Credential> {
        let mut places: Vec<(Range<usize>, &str, Option<&Variable>)> =
            find(text, guesses_for(path)).into_iter().map(|found| (found.range, found.kind, None)).collect();
        for variable in self.rules.variables {
            places.extend(text.find(&variable.value).map(|at| (at..at + variable.value.len(), "", Some(variable))));
        }
        places.sort_by_key(|(range, ..)| range.start);
        let (mut found, mut size, mut line, mut counted) = (Vec::new(), 0, 1, 0);
        for (range, kind, variable) in places {
            line += text[counted..range.start].matches('\n').count();
            counted = range.start;
            let (what, allowed_by) = match variable {
                Some(Variable { name, .. }) => {
                    (format!("the value of {name}, from a copied .env file"), format!("env:{name}"))
                }
                None => (format!("what looks like {kind}"), path.to_owned()),
            };
            let credential =
                Credential { path: path.to_owned(), line, what, value: text[range].to_owned(), allowed_by };
            if !self.rules.allowed.contains(&credential.finding().name()) {
                size += credential.value.len();
                found.push(credential);
            }
            if size > VALUES_LIMIT {
                break;
            }
        }
        found
    }
}

/// Tests and documents are full of made-up passwords, and lock files of checksums.
fn guesses_for(path: &str) -> Guesses {
    // A `.txt` file is as often a list of requirements or of settings as it is prose.
    let is_in_docs = folder(path).split('/').any(|name| ["doc", "docs"].contains(&name));
    let is_prose = files::is_document(path) && (files::extension(path) != "txt" || is_in_docs);
    if files::is_test(path) {
        Guesses::None
    } else if is_prose || files::is_lock_file(path) {
        Guesses::InUrls
    } else {
        Guesses::All
    }
}

/// A file as text. A binary file is read twice: with its NUL bytes as separators, and without them, as UTF-16 needs.
fn readings(bytes: &[u8]) -> impl Iterator<Item = Cow<'_, str>> {
    let is_binary = encoding::decode(&bytes[..bytes.len().min(16_000)]).is_binary();
    let ascii = |byte: &u8| if byte.is_ascii() && *byte != 0 { char::from(*byte) } else { ' ' };
    (0..=usize::from(is_binary)).map(move |turn| match turn {
        0 if !is_binary => encoding::decode(bytes).text,
        0 => bytes.iter().map(ascii).collect(),
        _ => bytes.iter().filter(|byte| **byte != 0).map(ascii).collect(),
    })
}

/// Those of the values, without white space, that a changed file had before.
fn old_values(candidate: &Candidate<'_>, entries: &[Entry], found: &[Credential]) -> Result<HashSet<String>> {
    let values: Vec<_> = found.iter().map(|one| squeezed(&one.value)).collect::<HashSet<_>>().into_iter().collect();
    if values.is_empty() {
        return Ok(HashSet::new());
    }
    let Ok(automaton) = AhoCorasick::new(&values) else { return Ok(HashSet::new()) };
    let mut is_old = vec![false; values.len()];
    for entry in entries {
        let Some(mut bytes) = candidate.bytes(entry.old.as_ref(), FILE_LIMIT)? else { continue };
        if let Some(Ok(content)) = candidate.repo.large_file(&bytes, FILE_LIMIT) {
            bytes = content;
        }
        for text in readings(&bytes).chain([entry.change.path.as_str().into()]) {
            automaton.find_overlapping_iter(&squeezed(&text)).for_each(|hit| is_old[hit.pattern().as_usize()] = true);
        }
    }
    Ok(values.into_iter().zip(is_old).filter(|(_, is_old)| *is_old).map(|(value, _)| value).collect())
}

fn squeezed(text: &str) -> String {
    text.split_whitespace().collect()
}

fn unsearchable(path: &str, why: &str) -> Finding {
    Finding::new(Reason::Secret, format!("{path} cannot be searched for credentials: {why}"))
        .at(path, 1)
        .about(path)
        .with_detail("Leave it out of the change. If it belongs there, a person can list its path under secrets.allow in planproof.toml.")
}

/// It has no subject, so nobody can waive it: the marker is not what the builder wrote.
fn withheld(path: &str, line: usize) -> Finding {
    Finding::new(Reason::Secret, format!("{path}:{line} had what looks like a credential, which stayed on its worker"))
        .at(path, line)
        .with_detail(format!(
            "{WITHHELD} stands in its place. Take that out, and read the value from the environment. If it is no secret, a person can list its path under secrets.allow in planproof.toml, and have the slice built again."
        ))
}
