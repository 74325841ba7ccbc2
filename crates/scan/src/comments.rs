//! Extracts the TODO comments of a source file. A marker in a string, or in the middle of a sentence, does not count.

use std::ops::Range;

use planproof_model::files::extension;
use planproof_model::paths::file_name;
use planproof_model::text::{is_in_word_list, one_line};

/// A TODO or FIXME comment.
#[derive(Debug)]
pub struct Note {
    pub line: usize,
    pub is_fixme: bool,
    /// May be empty.
    pub text: String,
}

/// A language's comment and string delimiters.
struct Syntax {
    line: &'static [&'static str],
    block: &'static [(&'static str, &'static str)],
    /// Each string delimiter, and whether such a string may span lines.
    quotes: &'static [(&'static str, bool)],
}

const HTML: (&str, &str) = ("<!--", "-->");
const C: (&str, &str) = ("/*", "*/");

fn syntax(path: &str) -> Option<Syntax> {
    let is = |list: &str| is_in_word_list(list, extension(path));
    let (line, block, quotes): (&[_], &[_], &[_]) = match () {
        () if is("js jsx mjs cjs ts tsx mts cts go") => (&["//"], &[C], &[("`", true), ("\"", false), ("'", false)]),
        () if is("vue svelte astro html htm") => (&["//"], &[C, HTML], &[("`", true), ("\"", false)]),
        () if is("rs") => (&["//"], &[C], &[("'\"'", false), ("r#\"", true), ("\"", true)]),
        () if is("c h cc cpp hpp cxx m mm java kt kts scala swift cs dart groovy gradle proto zig sol scss less") => {
            (&["//"], &[C], &[("\"\"\"", true), ("\"", false), ("'", false)])
        }
        () if is("php tf") => (&["//", "#"], &[C], &[("\"", false), ("'", false)]),
        () if is("css") => (&[], &[C], &[("\"", false), ("'", false)]),
        () if is("py pyi toml ex exs") => {
            (&["#"], &[], &[("\"\"\"", true), ("'''", true), ("\"", false), ("'", false)])
        }
        () if is("sh bash zsh rb pl r yml yaml mk cmake nix ps1 jl")
            || is_in_word_list(
                "Makefile Dockerfile justfile Justfile Rakefile Gemfile CMakeLists.txt",
                file_name(path),
            ) =>
        {
            (&["#"], &[], &[("\"", false), ("'", false)])
        }
        () if is("sql lua hs elm") => (&["--"], &[C], &[("\"", false), ("'", false)]),
        () if is("clj cljs el lisp scm") => (&[";"], &[], &[("\"", true)]),
        () if is("md mdx") => (&[], &[HTML], &[("```", true), ("`", false)]),
        () if is("xml") => (&[], &[HTML], &[]),
        () => return None,
    };
    Some(Syntax { line, block, quotes })
}

/// Returns the file's TODO and FIXME comments. Generated files and unknown languages have none.
pub fn notes(path: &str, text: &str) -> Vec<Note> {
    let opening = planproof_model::text::head(text, 600).to_lowercase();
    let is_generated =
        opening.contains("@generated") || (opening.contains("generated") && opening.contains("do not edit"));
    if is_generated {
        return Vec::new();
    }
    let last_marker = ["TODO", "FIXME"]
        .iter()
        .filter_map(|marker| memchr::memmem::rfind(text.as_bytes(), marker.as_bytes()))
        .max()
        .unwrap_or(0);
    let mut notes = Vec::new();
    // `line` is the number of the line at the byte offset `counted`.
    let mut line = 1;
    let mut counted = 0;
    lex(path, text, last_marker, |token, range| {
        let comment = &text[range.clone()];
        if token == Token::Comment && (comment.contains("TODO") || comment.contains("FIXME")) {
            line += memchr::memchr_iter(b'\n', &text.as_bytes()[counted..range.start]).count();
            counted = range.start;
            notes.extend(notes_in_comment(comment, line));
        }
    });
    notes
}

/// Returns the byte range of each string and comment that starts no later than the offset `until`.
pub fn strings_and_comments(path: &str, text: &str, until: usize) -> Vec<Range<usize>> {
    let mut ranges = Vec::new();
    lex(path, text, until, |_, range| ranges.push(range));
    ranges
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Token {
    Comment,
    String,
}

/// Visits each string and comment that starts no later than the byte offset `until`.
fn lex(path: &str, text: &str, until: usize, mut visit: impl FnMut(Token, Range<usize>)) {
    let Some(syntax) = syntax(path) else { return };
    let mut may_open = [false; 256];
    let openers = syntax
        .line
        .iter()
        .copied()
        .chain(syntax.block.iter().map(|pair| pair.0))
        .chain(syntax.quotes.iter().map(|pair| pair.0));
    openers.for_each(|opener| may_open[usize::from(opener.as_bytes()[0])] = true);
    let mut at = 0;
    while let Some(skipped) = text.as_bytes()[at..]
        .iter()
        .position(|byte| may_open[usize::from(*byte)])
        .filter(|skipped| at + skipped <= until)
    {
        at += skipped;
        let rest = &text[at..];
        // Not a comment in `http://`, in `$#`, or after a backslash.
        let can_start_comment = text[..at].chars().next_back().is_none_or(|before| !":$\\".contains(before));
        let length = if syntax.line.iter().any(|opener| rest.starts_with(opener)) && can_start_comment {
            // Include the comment lines directly below, which may continue the sentence.
            let continues = |next: &&str| syntax.line.iter().any(|opener| next.trim_start().starts_with(opener));
            let mut lines = rest.split_inclusive('\n');
            lines.next().map_or(0, str::len) + lines.take_while(continues).map(str::len).sum::<usize>()
        } else if let Some((opener, closer)) = syntax.block.iter().find(|(opener, _)| rest.starts_with(opener)) {
            rest[opener.len()..].find(closer).map_or(rest.len(), |end| opener.len() + end)
        } else {
            let quote = syntax.quotes.iter().find(|(quote, _)| rest.starts_with(quote));
            let length = quote.map_or(1, |(quote, is_multiline)| string_length(rest, quote, *is_multiline));
            if quote.is_some() {
                visit(Token::String, at..at + length);
            }
            at += length;
            continue;
        };
        visit(Token::Comment, at..at + length);
        at += length;
    }
}

/// Returns the length of the string literal that starts `text`, including its closing quote.
///
/// A single-line quote that is never closed is taken for an apostrophe, and only its own length is returned.
fn string_length(text: &str, quote: &str, is_multiline: bool) -> usize {
    let (closer, has_escapes) = match quote {
        "'\"'" => return quote.len(),
        "r#\"" => ("\"#", false),
        _ => (quote, quote != "```"),
    };
    let bytes = text.as_bytes();
    let mut at = quote.len();
    while at < bytes.len() && (is_multiline || (bytes[at] != b'\n' && at < 2000)) {
        if bytes[at..].starts_with(closer.as_bytes()) {
            return at + closer.len();
        }
        at += if has_escapes && bytes[at] == b'\\' { 2 } else { 1 };
    }
    if is_multiline { text.len() } else { quote.len() }
}

fn notes_in_comment(comment: &str, first_line: usize) -> Vec<Note> {
    let lines: Vec<_> = comment
        .lines()
        .map(|line| line.trim_start_matches(|c: char| c.is_whitespace() || "/*#;<!-@".contains(c)).trim_end())
        .collect();
    let text_after_marker = |line: &'_ str| {
        let rest = line.strip_prefix("TODO").or(line.strip_prefix("FIXME"))?;
        let rest = rest.strip_prefix('(').and_then(|named| named.split_once(')')).map_or(rest, |(_, rest)| rest);
        // "TODO list" and "TODOs" use the word as a noun, not as a marker.
        let is_noun = ["list", "item", "comment", "file", "app", "marker"]
            .iter()
            .any(|noun| rest.strip_prefix(' ').is_some_and(|rest| rest.to_lowercase().starts_with(noun)));
        // So does "TODO viewer actions", unlike "TODO fix this".
        let is_label = byte_pattern!(r"^ ([a-z]+ )?[a-z]+(s|er|ay)$|^ [a-z]+er [a-z]+$").is_match(rest)
            && !byte_pattern!(r"^ (add|fix|handle|remove|use|check|test|support|implement|write|update|more|docs|tests|consider|render)\b").is_match(rest);
        if is_label || is_noun || rest.starts_with(|c: char| c.is_alphanumeric() || "_/.,".contains(c)) {
            return None;
        }
        Some(rest.trim_start_matches([':', ' ', '-', '—']).to_owned())
    };
    let note = |(index, line): (usize, &&str)| {
        let mut text = text_after_marker(line)?;
        for next in lines[index + 1..].iter().take(3) {
            let continues = text.is_empty()
                || (!text.ends_with(['.', '?', '!']) && next.starts_with(char::is_lowercase) && text.len() > 40);
            if !continues
                || next.is_empty()
                || text_after_marker(next).is_some()
                || next.ends_with([';', '{', ')'])
                || byte_pattern!(r"^[\w-]+: ").is_match(next)
            {
                break;
            }
            text = format!("{text} {next}");
        }
        Some(Note { line: first_line + index, is_fixme: line.starts_with("FIXME"), text: one_line(&text, 300) })
    };
    lines.iter().enumerate().filter_map(note).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_comment_that_opens_with_the_word_is_a_todo() {
        for (path, text, expected) in [
            (
                "a.js",
                "a(); // TODO: one\n/*\n * FIXME(ann) two\n */\nb('// TODO: no', `\n// TODO: no`, 'http://x'); // TODO three",
                "1 one; 3 two; 6 three",
            ),
            (
                "a.py",
                "'''\n# TODO: no\n'''\nx = '#'  # TODO: one\n# the TODO list\n# TODO list of things\n# TODOs\n# TODO viewer actions",
                "4 one",
            ),
            (
                "a.rs",
                "fn a<'a>(c: char) { c == '\"'; \"\n// TODO: no\"; } // TODO: one\nr#\"\" // TODO: no\"#;",
                "2 one",
            ),
            ("a.md", "<!-- TODO: one -->\n```\n<!-- TODO: no -->\n```\nTODO: no", "1 one"),
            ("a.go", "// Code generated by x. DO NOT EDIT.\n// TODO: no", ""),
            ("a.sh", "# TODO:\n# one\necho é$# TODO no", "1 one"),
            ("a.json", "// TODO: no", ""),
        ] {
            let found: Vec<_> = notes(path, text).iter().map(|note| format!("{} {}", note.line, note.text)).collect();
            assert_eq!(found.join("; "), expected, "{path}");
        }
    }
}
