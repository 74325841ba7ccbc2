//! Finds the commands and paths in a block of a page.

use planproof_markdown::blocks::{Block, Shape};
use planproof_markdown::inline;
use planproof_model::files::extension;
use planproof_model::paths::file_name;
use planproof_model::text::is_in_word_list;

use crate::detectors::scripts::simple_commands;
use crate::layout::names_file;

/// The way in which a page refers to a path.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Form {
    /// A Markdown link, which is relative to the page's folder.
    Link,
    /// A program that a command starts.
    Run,
    /// A path in prose or in a code span.
    Mention,
    /// A path with no extension or final slash. It is a reference only if it is where a workspace keeps its packages.
    Package,
}

/// A path in a page.
pub struct Reference<'a> {
    pub path: &'a str,
    pub form: Form,
    /// The byte offset in the block's text.
    pub at: usize,
}

/// Returns the byte offset of `part`, which must be a slice of `text`.
fn offset_in(text: &str, part: &str) -> usize {
    part.as_ptr() as usize - text.as_ptr() as usize
}

/// Returns the shell commands in a block, each with its byte offset in the block's text.
pub fn shell_commands(block: &Block) -> Vec<(usize, &str)> {
    match &block.shape {
        Shape::Code(language)
            if language.is_empty() || is_in_word_list("bash sh shell zsh console terminal", language) =>
        {
            // Commands after one that creates or enters another project are about that project.
            let lines = block.text.lines().take_while(|line| {
                let program = line.trim_start_matches(['$', ' ']).split(' ').next().unwrap_or_default();
                !matches!(program, "git" | "npx" | "npm" | "pnpm" | "yarn" | "cd")
                    || !byte_pattern!(
                        r"^\$? ?(git clone \S+ \S|npx create-|(npm|pnpm|yarn) (create|init)|cd (my|your|<))"
                    )
                    .is_match(line)
            });
            lines.filter(|line| !line.starts_with('#')).map(|line| (offset_in(&block.text, line), line)).collect()
        }
        Shape::Code(_) | Shape::Heading(_) => Vec::new(),
        _ => {
            let spans = inline::code_spans(&block.text);
            if !block.text.contains("npm run ") {
                return spans.into_iter().map(|(place, content)| (place.start, content)).collect();
            }
            let bare = block.text.match_indices("npm run ").filter(|(at, _)| {
                spans.iter().all(|(place, _)| !place.contains(at)) && (*at == 0 || block.text[..*at].ends_with(' '))
            });
            let bare: Vec<_> = bare
                .filter_map(|(at, lead)| {
                    let name = block.text[at + lead.len()..].split([' ', ',', '\n']).next()?.trim_end_matches('.');
                    Some((at, block.text[at..].get(..lead.len() + name.len())?))
                })
                .collect();
            spans.iter().map(|(place, content)| (place.start, *content)).chain(bare).collect()
        }
    }
}

/// Returns the paths of the project's scripts that a shell command line runs.
pub fn scripts_run_by(command: &str) -> Vec<&str> {
    let may_be_script =
        |word: &str| word.starts_with("./") || (word.contains('.') && is_path(word.trim_end_matches(';')));
    if !command.contains('.') || !command.split_ascii_whitespace().any(may_be_script) {
        return Vec::new();
    }
    // After a `cd`, paths are relative to another folder.
    let parts = simple_commands(command).into_iter();
    let parts = parts.take_while(|part| !part.trim_start_matches(['$', ' ', '(']).starts_with("cd "));
    parts.filter_map(script_started_by).collect()
}

/// Returns the path of the script that one simple command starts, directly or through an interpreter.
fn script_started_by(command: &str) -> Option<&str> {
    let mut words = command
        .split_whitespace()
        .skip_while(|word| *word == "$" || word.contains('=') || is_in_word_list("npx uv run poetry", word));
    let first = words.next()?;
    let path = if is_in_word_list("node python python3 bash sh source tsx ts-node ruby bun deno", first) {
        words.find(|word| !word.starts_with('-'))?
    } else if first.starts_with("./") || extension(first) == "sh" {
        first
    } else {
        return None;
    };
    let is_script = ["./scripts/", "./script/"].iter().any(|home| path.starts_with(home)) && is_literal_path(path);
    if is_path(path) || is_script { Some(path) } else { None }
}

/// Returns the folder that a command enters first, or that a package manager is told to work in.
fn folder_entered_by(command: &str) -> Option<&str> {
    let mut words = command.split_ascii_whitespace().skip_while(|word| *word == "$");
    match words.next()? {
        "cd" => words.next(),
        "npm" | "pnpm" | "yarn" | "bun" | "make" => {
            words.skip_while(|word| !["-C", "--dir", "--prefix", "--cwd"].contains(word)).nth(1)
        }
        _ => None,
    }
}

/// Returns whether the text is a relative path with no wildcards, variables or ellipses.
fn is_literal_path(text: &str) -> bool {
    text.bytes().all(|byte| byte.is_ascii_alphanumeric() || matches!(byte, b'/' | b'.' | b'_' | b'-'))
        && !text.starts_with(['/', '-'])
        && !text.as_bytes().windows(3).any(|three| three == b"...")
        && !text.as_bytes().windows(2).any(|two| two == b"//")
}

pub fn is_path(text: &str) -> bool {
    names_file(text) && is_literal_path(text) && !file_name(text).starts_with('.')
}

/// Returns whether the text is a nested path with no extension or final slash, such as `packages/engine`.
pub fn may_be_package(text: &str) -> bool {
    let text = text.trim_start_matches("./");
    text.contains('/') && !text.contains('.') && !text.ends_with('/') && is_literal_path(text)
}

/// Returns whether the text is a nested folder with a trailing slash, such as `src/api/`.
pub fn is_folder(text: &str) -> bool {
    text.strip_suffix('/').is_some_and(|name| name.contains('/')) && !text.starts_with('.') && is_literal_path(text)
}

/// Returns the paths in a block: scripts that its `commands` run, links, code spans and paths in prose.
pub fn references<'a>(block: &'a Block, commands: &[(usize, &'a str)]) -> Vec<Reference<'a>> {
    let text = &block.text;
    let mut found = Vec::new();
    for &(at, command) in
        commands.iter().filter(|(_, command)| command.contains(' ') || block.is_code() || command.starts_with("./"))
    {
        found.extend(scripts_run_by(command).into_iter().map(|path| Reference { path, form: Form::Run, at }));
    }
    let entered = commands.iter().filter_map(|(at, command)| Some((*at, folder_entered_by(command)?)));
    // In a code block, each later folder may be relative to the first.
    let packages = entered.take(1).filter(|(_, path)| may_be_package(path));
    found.extend(packages.map(|(at, path)| Reference { path, form: Form::Package, at }));
    if block.is_code() || block.level().is_some() {
        return found;
    }
    let spans = inline::code_spans(text);
    let is_prose = |at: usize| spans.iter().all(|(place, _)| !place.contains(&at));
    for (at, _) in text.match_indices(']').filter(|(at, _)| text[at + 1..].starts_with('(') && is_prose(*at)) {
        let path = text[at + 2..].split([')', '#', ' ', '?']).next().unwrap_or_default();
        if is_path(path) || is_folder(path) {
            found.push(Reference { path, form: Form::Link, at });
        }
    }
    let is_link_text = |end: usize| text[end..].starts_with("](") || text[end..].starts_with("][");
    for (place, content) in spans.iter().filter(|(place, _)| !is_link_text(place.end)) {
        let path = content.split([':', '#']).next().unwrap_or_default().trim_start_matches('@');
        if (is_path(path) || is_folder(path))
            && !content.contains(' ')
            && found.iter().all(|known| known.at != place.start)
        {
            found.push(Reference { path, form: Form::Mention, at: place.start });
        } else if may_be_package(content) {
            found.push(Reference { path: content, form: Form::Package, at: place.start });
        }
    }
    if !text.contains('/') || !text.contains('.') {
        return found;
    }
    let words = text
        .split_ascii_whitespace()
        .filter(|word| word.bytes().any(|byte| byte == b'/'))
        .map(|word| word.trim_start_matches(['(', '@']).trim_end_matches(['.', ',', ')', ';', ':']));
    let placed = words.map(|path| (offset_in(text, path), path));
    found.extend(placed.filter(|(at, path)| is_prose(*at) && is_path(path)).map(|(at, path)| Reference {
        path,
        form: Form::Mention,
        at,
    }));
    found
}
