//! The gate that checks that a change adds no credential.
//!
//! Every file is searched, whatever its name, its encoding or the size of the rest of the change.

use std::borrow::Cow;
use std::collections::HashSet;
use std::ops::Range;

use aho_corasick::AhoCorasick;
use planproof_git::{Entry, Result};
use planproof_model::paths::{Pattern, folder};
use planproof_model::text::{abbreviated_list, count};
use planproof_model::{Finding, Reason, encoding, files};
use planproof_secrets::{Heuristics, find};

use crate::Candidate;

/// The marker that a fleet's worker writes in place of a credential, before an attempt leaves its machine.
pub const WITHHELD: &str = concat!("CREDENTIAL-WITHHELD", "-BY-PLANPROOF");
/// The size of the largest file that is searched. GitHub rejects larger files.
pub const FILE_LIMIT: usize = 100 << 20;
/// The maximum total size of the suspected credentials in one change.
const VALUES_LIMIT: usize = 4 << 20;
/// Credentials beyond this many share one finding.
const NAMED_LIMIT: usize = 100;

/// A variable from a `.env` file that is copied into the work trees.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Variable {
    pub name: String,
    pub value: String,
}

/// The project's settings for the search.
#[derive(Clone, Copy, Debug, Default)]
pub struct Rules<'a> {
    /// The entries of `secrets.allow`: paths, globs, and names of individual findings.
    pub allowed: &'a [String],
    /// The values of these variables count as credentials in any file.
    pub variables: &'a [Variable],
}

/// A suspected credential. `value` is the secret itself, so it must never be shown.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Credential {
    /// Relative to the project's root.
    pub path: String,
    pub line: usize,
    /// A description that completes "path:line adds ...".
    pub what: String,
    pub value: String,
    /// The entry of `secrets.allow` that would allow this credential.
    pub allowed_by: String,
}

/// The outcome of [`check`].
#[derive(Debug, Default)]
pub struct Search {
    pub credentials: Vec<Credential>,
    /// Findings for files that cannot be searched, and for files from which a credential was withheld.
    refusals: Vec<Finding>,
    pub notes: Vec<String>,
}

/// Searches each file that the candidate adds or changes, including the plan.
///
/// A value that one of the changed files already contained is not reported.
pub fn check(candidate: &Candidate<'_>, rules: Rules<'_>) -> Result<Search> {
    let entries = Candidate { plan: "", ..*candidate }.entries()?;
    let searcher = Searcher::new(rules);
    let mut search = Search::default();
    let mut budget = VALUES_LIMIT;
    for Entry { change, new, .. } in entries.iter().filter(|entry| !searcher.allows(&entry.change.path)) {
        let path = &change.path;
        let Some(mut bytes) = candidate.bytes(new.as_ref(), FILE_LIMIT + 1)? else { continue };
        match candidate.repo.read_lfs_content(&bytes, FILE_LIMIT + 1) {
            Some(Ok(content)) => bytes = content,
            Some(Err(_)) => search.notes.push(format!(
                "{path} was not searched for credentials: its content is in Git LFS, and not in this clone"
            )),
            None => {}
        }
        if bytes.len() > FILE_LIMIT {
            search.refusals.push(unsearchable_finding(path, &format!("it is larger than {} MiB", FILE_LIMIT >> 20)));
            continue;
        }
        let mut found = searcher.search(path, path);
        for text in decodings(&bytes) {
            search
                .refusals
                .extend(text.find(WITHHELD).map(|at| withheld_finding(path, text[..at].split('\n').count())));
            found.extend(searcher.search(path, &text));
        }
        match budget.checked_sub(found.iter().map(|credential| credential.value.len()).sum()) {
            Some(left) => {
                budget = left;
                search.credentials.extend(found);
            }
            None => search.refusals.push(unsearchable_finding(path, "the change has too many suspected credentials")),
        }
    }
    let old = preexisting_values(candidate, &entries, &search.credentials)?;
    let mut seen = HashSet::new();
    search.credentials.retain(|credential| {
        !old.contains(&without_whitespace(&credential.value))
            && seen.insert((credential.path.clone(), credential.value.clone()))
    });
    search.refusals.dedup();
    Ok(search)
}

/// Searches a path and a text that are not part of a commit yet.
pub fn find_in_text(path: &str, text: &str, rules: Rules<'_>) -> Vec<Credential> {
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
            let mut paths: Vec<_> = rest.iter().map(|credential| &credential.path).collect();
            paths.dedup();
            let summary = format!("{} in {}", count(rest.len(), "more credential"), abbreviated_list(&paths));
            findings.push(Finding::new(Reason::Secret, summary));
        }
        findings.extend(self.refusals.iter().cloned());
        findings
    }
}

impl Credential {
    pub fn finding(&self) -> Finding {
        let Self { path, line, what, value, allowed_by } = self;
        // The checksum distinguishes two values, and is far too short to reveal either.
        let checksum = value.bytes().fold(0, |checksum: u16, byte| checksum.wrapping_mul(31).wrapping_add(byte.into()));
        Finding::new(Reason::Secret, format!("{path}:{line} adds {what}"))
            .at(path, *line)
            .about(format!("{path}#{checksum:04x}"))
            .with_detail(format!(
                "Remove it, and read the value from the environment. If it is not a secret, a person can list \"{allowed_by}\" under secrets.allow in planproof.toml."
            ))
    }
}

/// Where a value in a text was recognised from.
enum MatchSource<'a> {
    /// A format or heuristic, with its description.
    Pattern(&'static str),
    Variable(&'a Variable),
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

    /// Returns the credentials in `text` that are not allowed. Stops soon after [`VALUES_LIMIT`], to bound memory.
    fn search(&self, path: &str, text: &str) -> Vec<Credential> {
        let mut matches: Vec<(Range<usize>, MatchSource<'_>)> = find(text, heuristics_for(path))
            .into_iter()
            .map(|found| (found.range, MatchSource::Pattern(found.kind)))
            .collect();
        for variable in self.rules.variables {
            if let Some(at) = text.find(&variable.value) {
                matches.push((at..at + variable.value.len(), MatchSource::Variable(variable)));
            }
        }
        matches.sort_by_key(|(range, _)| range.start);
        let mut found = Vec::new();
        let mut size = 0;
        let mut line = 1;
        let mut counted_up_to = 0;
        for (range, source) in matches {
            line += text[counted_up_to..range.start].matches('\n').count();
            counted_up_to = range.start;
            let (what, allowed_by) = match source {
                MatchSource::Variable(Variable { name, .. }) => {
                    (format!("the value of {name}, from a copied .env file"), format!("env:{name}"))
                }
                MatchSource::Pattern(kind) => (format!("what looks like {kind}"), path.to_owned()),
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

/// Chooses the heuristics for a file. Tests and documents get fewer, because they are full of made-up passwords. So do
/// lock files, because of their checksums.
fn heuristics_for(path: &str) -> Heuristics {
    // A `.txt` file is as often a list of requirements or of settings as it is prose.
    let is_in_docs = folder(path).split('/').any(|name| ["doc", "docs"].contains(&name));
    let is_prose = files::is_document(path) && (files::extension(path) != "txt" || is_in_docs);
    if files::is_test(path) {
        Heuristics::None
    } else if is_prose || files::is_lock_file(path) {
        Heuristics::InUrls
    } else {
        Heuristics::All
    }
}

/// Returns the texts to search for a file.
///
/// A binary file gives two: one with its NUL bytes as separators, and one without them, which covers UTF-16.
fn decodings(bytes: &[u8]) -> impl Iterator<Item = Cow<'_, str>> {
    let is_binary = encoding::decode(&bytes[..bytes.len().min(16_000)]).is_binary();
    let ascii = |byte: &u8| if byte.is_ascii() && *byte != 0 { char::from(*byte) } else { ' ' };
    (0..=usize::from(is_binary)).map(move |pass| match pass {
        0 if !is_binary => encoding::decode(bytes).text,
        0 => bytes.iter().map(ascii).collect(),
        _ => bytes.iter().filter(|byte| **byte != 0).map(ascii).collect(),
    })
}

/// Returns the found values, without white space, that a changed file already contained before the change.
fn preexisting_values(candidate: &Candidate<'_>, entries: &[Entry], found: &[Credential]) -> Result<HashSet<String>> {
    let values: Vec<_> = found
        .iter()
        .map(|credential| without_whitespace(&credential.value))
        .collect::<HashSet<_>>()
        .into_iter()
        .collect();
    if values.is_empty() {
        return Ok(HashSet::new());
    }
    let Ok(automaton) = AhoCorasick::new(&values) else { return Ok(HashSet::new()) };
    let mut is_old = vec![false; values.len()];
    for entry in entries {
        let Some(mut bytes) = candidate.bytes(entry.old.as_ref(), FILE_LIMIT)? else { continue };
        if let Some(Ok(content)) = candidate.repo.read_lfs_content(&bytes, FILE_LIMIT) {
            bytes = content;
        }
        for text in decodings(&bytes).chain([entry.change.path.as_str().into()]) {
            automaton
                .find_overlapping_iter(&without_whitespace(&text))
                .for_each(|hit| is_old[hit.pattern().as_usize()] = true);
        }
    }
    Ok(values.into_iter().zip(is_old).filter(|(_, is_old)| *is_old).map(|(value, _)| value).collect())
}

fn without_whitespace(text: &str) -> String {
    text.split_whitespace().collect()
}

fn unsearchable_finding(path: &str, reason: &str) -> Finding {
    Finding::new(Reason::Secret, format!("{path} cannot be searched for credentials: {reason}"))
        .at(path, 1)
        .about(path)
        .with_detail("Remove it from the change. If it belongs there, a person can list its path under secrets.allow in planproof.toml.")
}

/// Reports a [`WITHHELD`] marker.
/// The finding has no subject, so it cannot be waived: the builder did not write the marker.
fn withheld_finding(path: &str, line: usize) -> Finding {
    Finding::new(Reason::Secret, format!("{path}:{line} had what looks like a credential, which stayed on its worker"))
        .at(path, line)
        .with_detail(format!(
            "It was replaced by {WITHHELD}. Remove that marker, and read the value from the environment. If it is not a secret, a person can list its path under secrets.allow in planproof.toml, and have the slice built again."
        ))
}
