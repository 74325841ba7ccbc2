//! Recognises the paths in a plan's text.

use std::collections::HashSet;
use std::ops::Range;

use planproof_model::files::{extension, is_document, is_source_code};
use planproof_model::paths::file_name;
use planproof_model::text::is_in_word_list;

use super::source::Source;
use crate::inline;

const LENGTH_LIMIT: usize = 1000;
const BARE_NAMES: &str =
    "Makefile Dockerfile Justfile justfile Gemfile Rakefile Procfile LICENSE README CHANGELOG go.mod";
/// The extensions, other than those of source code and documents, that make a name without a folder a file.
const EXTENSIONS: &str = "sh json toml yaml yml css scss html vue svelte sql xml kts gradle proto ini csproj";

/// A file that a text names.
pub struct Mention {
    /// The byte range of the name, with its backticks.
    pub range: Range<usize>,
    pub path: String,
    /// The name is one word of a longer code span, such as a command.
    pub is_argument: bool,
}

/// Returns whether an entry of a file list looks like a path, and not like an identifier, URL or command.
pub fn is_path(text: &str) -> bool {
    let has_form = pattern!(r"[/\\]|\.[A-Za-z*{][\w,}-]{0,11}([:#].*)?$").is_match(text);
    let is_code = pattern!(r"://|\(\)|[=;|]|^(GET|POST|PUT|DELETE) |^(e\.g|i\.e|and/or|n/a)$| -");
    text.len() <= LENGTH_LIMIT && (has_form || is_in_word_list(BARE_NAMES, text)) && !is_code.is_match(text)
}

pub fn is_folder(text: &str) -> bool {
    text.ends_with('/') && !text.contains(' ') && is_path(text)
}

/// Strips line numbers and symbol names from a path, and replaces ellipses and placeholders with wildcards.
pub fn normalise(path: &str) -> String {
    let path = pattern!(r"(::.*|#L\d.*|:[~L]?\d[\d ,~L+–-]*|:[a-z_]\w*(\(\))?)$")
        .replace(path, "")
        .replace("\\_", "_")
        .replace('\\', "/");
    let folders: Vec<_> =
        path.split_inclusive('/').map(|part| if part == ".../" || part == "…/" { "**/" } else { part }).collect();
    let placeholder = pattern!(r"<[^<>/]*>|\{\w+\}|…|\b(YYYY[YMDHS_-]*[DS]|0*N{3,}|X{3,})");
    placeholder.replace_all(&folders.concat(), "*").into_owned()
}

/// Returns the file that a word of prose names. This is stricter than [`is_path`]: `user.name` is not a file.
fn file_in(word: &str, is_quoted: bool) -> Option<String> {
    if !word.contains(['.', '/']) {
        return if is_quoted && is_in_word_list(BARE_NAMES, word) { Some(word.to_owned()) } else { None };
    }
    if !is_path(word) {
        return None;
    }
    let path = normalise(word);
    let (name, ending) = (file_name(&path), extension(&path));
    let is_known = is_in_word_list(BARE_NAMES, name)
        || is_source_code(name)
        || is_document(name)
        || is_in_word_list(EXTENSIONS, ending);
    let is_file = match name.strip_prefix('.') {
        Some(rest) if !rest.contains('.') => rest.ends_with("ignore") || rest.ends_with("rc") || rest == "env",
        _ if path.contains('/') => {
            is_in_word_list(BARE_NAMES, name)
                || (ending.starts_with(|c: char| c.is_ascii_lowercase())
                    && ending.chars().all(|c| c.is_ascii_alphanumeric()))
        }
        // "Node.js" is a product.
        _ if ending == "js" && !is_quoted => name.starts_with(char::is_lowercase),
        _ => (is_known || name.starts_with(".env.")) && !name.starts_with(['*', '_']) || name.starts_with("__"),
    };
    if is_file && !path.contains(['"', '\'', '`']) { Some(path) } else { None }
}

/// Returns the files that the text names, in code spans or without them, in order.
pub fn mentions(text: &str) -> Vec<Mention> {
    let mut found = Vec::new();
    let mut read = 0;
    for (range, content) in inline::code_spans(text) {
        find_in_words(text, read..range.start, false, &mut found);
        read = range.end;
        match file_in(content, true).filter(|path| !path.contains(char::is_whitespace)) {
            Some(path) => found.push(Mention { range, path, is_argument: false }),
            None if content.contains(' ') => find_in_words(text, range, true, &mut found),
            None => {}
        }
    }
    find_in_words(text, read..text.len(), false, &mut found);
    found
}

fn find_in_words(text: &str, range: Range<usize>, is_argument: bool, found: &mut Vec<Mention>) {
    let is_separator = |c: char| !c.is_ascii() || c.is_whitespace() || "`()[],;\"'|".contains(c);
    let mut start = range.start;
    // Brackets around a folder's name belong to the path, as in `app/(shop)/[id]/page.tsx`.
    let joins = [("/(", "/_"), (")/", "_/"), ("/[", "/_"), ("]/", "_/")];
    let masked = joins.iter().fold(text[range].to_owned(), |masked, (join, mask)| masked.replace(join, mask));
    for length in masked.split_inclusive(is_separator).map(str::len) {
        let piece = &text[start..start + length];
        let rest = piece.trim_start_matches('*');
        let word = rest.trim_end_matches(|c: char| is_separator(c) || ".:*!?".contains(c));
        let from = start + piece.len() - rest.len();
        if let Some(path) = file_in(word, false) {
            found.push(Mention { range: from..from + word.len(), path, is_argument });
        }
        start += length;
    }
}

/// Returns whether the text begins with a file's name, after at most a label such as "Modify:".
pub fn starts_with_file(text: &str) -> bool {
    let begins = |text: &str| {
        let text = planproof_model::text::head(text, LENGTH_LIMIT);
        mentions(text)
            .first()
            .is_some_and(|first| !first.is_argument && !text[..first.range.start].contains(char::is_alphanumeric))
    };
    begins(text) || inline::label(text).is_some_and(|label| begins(&label.rest))
}

/// Returns the distinct files that `blocks` mention outside code blocks.
pub fn mentioned(source: &Source<'_>, blocks: impl Iterator<Item = usize>) -> Vec<String> {
    let prose = blocks.map(|index| &source.blocks[index]).filter(|block| !block.is_code());
    let mut seen = HashSet::new();
    prose
        .flat_map(|block| mentions(&block.text))
        .map(|found| found.path)
        .filter(|path| seen.insert(path.clone()))
        .collect()
}

/// Returns the path and each shorter way to write it: `a/b/c.rs`, `b/c.rs` and `c.rs`.
pub fn suffixes(path: &str) -> impl Iterator<Item = &str> {
    std::iter::successors(Some(path), |rest| Some(rest.split_once('/')?.1)).filter(|rest| !rest.is_empty()).take(32)
}
