//! The TODO comments of a source file. One in a string, or in passing, is none.

use planproof_model::files::extension;
use planproof_model::paths::file_name;
use planproof_model::text::{is_among, one_line};

#[derive(Debug)]
pub struct Note {
    pub line: usize,
    pub is_fixme: bool,
    /// May be empty.
    pub text: String,
}

struct Syntax {
    line: &'static [&'static str],
    block: &'static [(&'static str, &'static str)],
    /// Each quote, and whether it may run over several lines.
    quotes: &'static [(&'static str, bool)],
}

const HTML: (&str, &str) = ("<!--", "-->");
const C: (&str, &str) = ("/*", "*/");

fn syntax(path: &str) -> Option<Syntax> {
    let is = |list: &str| is_among(list, extension(path));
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
            || is_among("Makefile Dockerfile justfile Justfile Rakefile Gemfile CMakeLists.txt", file_name(path)) =>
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

pub fn notes(path: &str, text: &str) -> Vec<Note> {
    let opening = planproof_model::text::head(text, 600).to_lowercase();
    let is_generated =
        opening.contains("@generated") || (opening.contains("generated") && opening.contains("do not edit"));
    let Some(syntax) = syntax(path).filter(|_| !is_generated) else { return Vec::new() };
    let mut may_open = [false; 256];
    let openers = syntax
        .line
        .iter()
        .copied()
        .chain(syntax.block.iter().map(|pair| pair.0))
        .chain(syntax.quotes.iter().map(|pair| pair.0));
    openers.for_each(|opener| may_open[usize::from(opener.as_bytes()[0])] = true);
    let last = ["TODO", "FIXME"]
        .iter()
        .filter_map(|marker| memchr::memmem::rfind(text.as_bytes(), marker.as_bytes()))
        .max()
        .unwrap_or(0);
    let (mut notes, mut at, mut line, mut counted) = (Vec::new(), 0, 1, 0);
    while let Some(skipped) = text.as_bytes()[at..]
        .iter()
        .position(|byte| may_open[usize::from(*byte)])
        .filter(|skipped| at + skipped <= last)
    {
        at += skipped;
        let rest = &text[at..];
        let is_set_off = text[..at].chars().next_back().is_none_or(|before| !":$\\".contains(before));
        let length = if syntax.line.iter().any(|opener| rest.starts_with(opener)) && is_set_off {
            // With the comment lines straight under it, which may carry on its sentence.
            let goes_on = |next: &&str| syntax.line.iter().any(|opener| next.trim_start().starts_with(opener));
            let mut lines = rest.split_inclusive('\n');
            lines.next().map_or(0, str::len) + lines.take_while(goes_on).map(str::len).sum::<usize>()
        } else if let Some((opener, closer)) = syntax.block.iter().find(|(opener, _)| rest.starts_with(opener)) {
            rest[opener.len()..].find(closer).map_or(rest.len(), |end| opener.len() + end)
        } else {
            at += syntax
                .quotes
                .iter()
                .find(|(quote, _)| rest.starts_with(quote))
                .map_or(1, |(quote, is_long)| string_length(rest, quote, *is_long));
            continue;
        };
        line += memchr::memchr_iter(b'\n', &text.as_bytes()[counted..at]).count();
        notes.extend(in_comment(&rest[..length], line));
        (counted, at) = (at, at + length);
    }
    notes
}

/// As far as its closing quote. One that is not closed where it must be is no string, but an apostrophe.
fn string_length(text: &str, quote: &str, is_long: bool) -> usize {
    let (closer, has_escapes) = match quote {
        "'\"'" => return quote.len(),
        "r#\"" => ("\"#", false),
        _ => (quote, quote != "```"),
    };
    let (bytes, mut at) = (text.as_bytes(), quote.len());
    while at < bytes.len() && (is_long || (bytes[at] != b'\n' && at < 2000)) {
        if bytes[at..].starts_with(closer.as_bytes()) {
            return at + closer.len();
        }
        at += if has_escapes && bytes[at] == b'\\' { 2 } else { 1 };
    }
    if is_long { text.len() } else { quote.len() }
}

fn in_comment(comment: &str, first_line: usize) -> Vec<Note> {
    if !comment.contains("TODO") && !comment.contains("FIXME") {
        return Vec::new();
    }
    let lines: Vec<_> = comment
        .lines()
        .map(|line| line.trim_start_matches(|c: char| c.is_whitespace() || "/*#;<!-@".contains(c)).trim_end())
        .collect();
    let marked = |line: &'_ str| {
        let rest = line.strip_prefix("TODO").or(line.strip_prefix("FIXME"))?;
        let rest = rest.strip_prefix('(').and_then(|named| named.split_once(')')).map_or(rest, |(_, rest)| rest);
        // "TODO list" and "TODOs" speak of such notes.
        let is_noun = ["list", "item", "comment", "file", "app", "marker"]
            .iter()
            .any(|noun| rest.strip_prefix(' ').is_some_and(|rest| rest.to_lowercase().starts_with(noun)));
        // So does "TODO viewer actions", unlike "TODO fix this".
        let is_label = pattern!(r"^ ([a-z]+ )?[a-z]+(s|er|ay)$|^ [a-z]+er [a-z]+$").is_match(rest)
            && !pattern!(r"^ (add|fix|handle|remove|use|check|test|support|implement|write|update|more|docs|tests|consider|render)\b").is_match(rest);
        (!is_label && !rest.starts_with(|c: char| c.is_alphanumeric() || "_/.,".contains(c)) && !is_noun)
            .then(|| rest.trim_start_matches([':', ' ', '-', '—']).to_owned())
    };
    let note = |(index, line): (usize, &&str)| {
        let mut text = marked(line)?;
        for next in lines[index + 1..].iter().take(3) {
            let goes_on = text.is_empty()
                || (!text.ends_with(['.', '?', '!']) && next.starts_with(char::is_lowercase) && text.len() > 40);
            if !goes_on
                || next.is_empty()
                || marked(next).is_some()
                || next.ends_with([';', '{', ')'])
                || pattern!(r"^[\w-]+: ").is_match(next)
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
