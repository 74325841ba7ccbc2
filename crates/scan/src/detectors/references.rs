//! Detects missing scripts and paths that agent instructions and docs rely on.

mod context;

use std::collections::HashSet;

use planproof_markdown::blocks::{Block, Shape};
use planproof_markdown::inline;
use planproof_model::dead_end::{Audience, DeadEnd, DeadEndKind, Place};
use planproof_model::files::extension;
use planproof_model::paths::{file_name, folder, join};
use planproof_model::text::{code_span, is_in_word_list};

use self::context::Use;
use super::scripts::{DefinedScripts, script_calls};
use crate::layout::{INSTRUCTION_FOLDERS, Role};
use crate::page::Page;
use crate::survey::folder_and_ancestors;
use crate::{Scan, Survey};

const EXTENSIONS: &str = "md mdx txt rst json jsonc yaml yml toml ini cfg js mjs cjs jsx ts tsx mts vue svelte astro css scss html py rb go rs java kt \
    swift c h cc cpp cs php sh bash ps1 sql proto graphql prisma dart ex exs tf xml gradle png jpg svg gif";

/// The way in which a page refers to a path.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Form {
    /// A Markdown link, which is relative to the page's folder.
    Link,
    /// A program that a command starts.
    Run,
    /// A path in prose or in a code span.
    Mention,
}

/// A path in a page.
struct Reference<'a> {
    path: &'a str,
    form: Form,
    /// The byte offset in the block's text.
    at: usize,
}

/// The result of looking for the target of a [`Reference`].
enum Resolution {
    Exists,
    /// The reference proves nothing: it may be a placeholder, a build output, or a path in another project.
    Inconclusive,
    /// The target does not exist. Holds the paths that may be meant, the most likely first.
    Missing(Vec<String>),
}

/// A reference whose target does not exist.
struct MissingPath {
    /// The most likely of `candidates`.
    path: String,
    /// The target's path from the project's root, for each folder that the reference may be relative to.
    candidates: Vec<String>,
    form: Form,
    place: Place,
    audience: Audience,
}

pub fn detect(survey: &Survey<'_>, scan: &mut Scan) {
    let defined = DefinedScripts::new(survey);
    let mut missing = Vec::new();
    let mut outputs = HashSet::new();
    for file in survey.files.iter().filter(|file| matches!(file.role, Role::Instructions | Role::Doc)) {
        let page = Page::new(file);
        let audience = if file.role == Role::Instructions { Audience::Agents } else { Audience::Readers };
        if super::proposals::is_not_current(&page) {
            continue;
        }
        let is_about_this_repository = is_for_contributors(&file.path, audience);
        let mut missing_paths = Vec::new();
        let mut missing_scripts = Vec::new();
        let mut valid_count = 0_usize;
        for (index, block) in page.blocks.iter().enumerate().filter(|(_, block)| may_refer(block)) {
            let commands = shell_commands(block);
            for &(at, command) in &commands {
                for call in script_calls(command) {
                    if !defined.is_missing(&call) {
                        valid_count += 1;
                    } else if !file.text.contains(&format!("\"{}\":", call.name))
                        && context::classify_use(&page, index, at, true) == Use::Relied
                    {
                        missing_scripts.push(call.dead_end(page.place(block, &call.command), audience));
                    }
                }
            }
            for reference in references(block, &commands) {
                let candidates = match survey.resolve(&file.path, &reference, audience) {
                    Resolution::Exists => {
                        valid_count += 1;
                        continue;
                    }
                    Resolution::Missing(candidates) if !is_created_by(block, reference.path) => candidates,
                    Resolution::Missing(_) | Resolution::Inconclusive => continue,
                };
                match context::classify_use(&page, index, reference.at, reference.form == Form::Run) {
                    Use::Output => outputs.extend(candidates),
                    Use::Passing if reference.form != Form::Link || !context::is_plain_link(&page, index) => {}
                    _ => missing_paths.push(MissingPath {
                        path: candidates[0].clone(),
                        candidates,
                        form: reference.form,
                        place: page.place(block, reference.path),
                        audience,
                    }),
                }
            }
        }
        // A page with mostly missing references is about another project: the reader's, or one it was copied from.
        let distinct_paths: HashSet<_> =
            missing_paths.iter().filter(|missing| missing.form != Form::Link).map(|missing| &missing.path).collect();
        let missing_count = distinct_paths.len() + missing_scripts.len();
        let is_trusted = if is_about_this_repository {
            audience == Audience::Agents && !is_often_copied(&file.path) || missing_count <= 2 + valid_count
        } else {
            missing_count <= valid_count || (missing_count == 1 && folder(&file.path) == "docs")
        };
        missing.extend(missing_paths.into_iter().filter(|missing| is_trusted || missing.form == Form::Link));
        if is_trusted {
            scan.found.extend(missing_scripts);
        }
    }
    outputs.extend(survey.ignored(missing.iter().flat_map(|missing| &missing.candidates).map(String::as_str)));
    for MissingPath { path, candidates, place, audience, .. } in missing {
        if candidates.iter().any(|candidate| outputs.contains(candidate)) {
            continue;
        }
        let moved: Vec<_> = survey.files_ending_in(file_name(&path)).take(2).collect();
        let hint =
            if let [moved] = moved[..] { format!("; there is {}", code_span(&moved.path)) } else { String::new() };
        let title = format!("{} is referred to, and does not exist{hint}", code_span(&path));
        scan.found.push(DeadEnd { audience, ..DeadEnd::new(DeadEndKind::MissingPath, &path, title, place) });
    }
}

/// Returns whether the block may hold a path, link or command. This fast test skips plain prose, which most blocks are.
fn may_refer(block: &Block) -> bool {
    block.is_code()
        || memchr::memchr3(b'/', b'`', b']', block.text.as_bytes()).is_some()
        || block.text.contains("npm run ")
}

/// Returns whether a command in this code block creates the file.
fn is_created_by(block: &Block, path: &str) -> bool {
    let makes = |line: &str| pattern!(r"^\$? ?(cp|mv|curl|wget|ln|touch|cat|tee|echo) ").is_match(line.trim_start());
    block.is_code() && block.text.lines().any(|line| makes(line) && line.contains(file_name(path)))
}

fn is_for_contributors(path: &str, audience: Audience) -> bool {
    audience == Audience::Agents
        || folder(path).is_empty()
        || pattern!(r"readme|contribut|architect|develop|hacking|maintain|releas|testing|onboarding")
            .is_match(&path.to_lowercase())
}

/// Returns whether the file is a top-level guide for agents, which is certainly about this repository.
fn is_guide(path: &str) -> bool {
    is_in_word_list("AGENTS.md CLAUDE.md GEMINI.md SKILL.md", path) || path == ".github/copilot-instructions.md"
}

/// Returns whether the file is a skill, command, subagent or rule. These are often copied in, with their examples.
fn is_often_copied(path: &str) -> bool {
    path.split('/').any(|part| is_in_word_list("skills commands agents rules", part))
}

/// Returns the shell commands in a block, each with its byte offset in the block's text.
fn shell_commands(block: &Block) -> Vec<(usize, &str)> {
    let offset = |part: &str| part.as_ptr() as usize - block.text.as_ptr() as usize;
    match &block.shape {
        Shape::Code(language)
            if language.is_empty() || is_in_word_list("bash sh shell zsh console terminal", language) =>
        {
            // Commands after one that creates or enters another project are about that project.
            let lines = block.text.lines().take_while(|line| {
                !pattern!(r"^\$? ?(git clone \S+ \S|npx create-|(npm|pnpm|yarn) (create|init)|cd (my|your|<))")
                    .is_match(line)
            });
            lines.filter(|line| !line.starts_with('#')).map(|line| (offset(line), line)).collect()
        }
        Shape::Code(_) | Shape::Heading(_) => Vec::new(),
        _ => {
            let spans = inline::code_spans(&block.text);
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
    let started = |part: &'_ str| -> Option<(usize, usize)> {
        let mut words = part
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
        if !is_path(path) && !is_script {
            return None;
        }
        Some((path.as_ptr() as usize - command.as_ptr() as usize, path.len()))
    };
    // After a `cd`, paths are relative to another folder.
    let parts = planproof_shell::split(command).into_iter().map(|part| part.text);
    let parts = parts.take_while(|part| !part.trim_start_matches(['$', ' ', '(']).starts_with("cd "));
    parts.filter_map(started).map(|(at, length)| &command[at..at + length]).collect()
}

/// Returns whether the text is a relative path with no wildcards, variables or ellipses.
fn is_literal_path(text: &str) -> bool {
    text.chars().all(|c| c.is_ascii_alphanumeric() || "/._-".contains(c))
        && !text.starts_with(['/', '-'])
        && !text.contains("...")
        && !text.contains("//")
}

fn is_path(text: &str) -> bool {
    is_literal_path(text) && is_in_word_list(EXTENSIONS, extension(text)) && !file_name(text).starts_with('.')
}

/// Returns whether the text is a nested folder with a trailing slash, such as `src/api/`.
fn is_folder(text: &str) -> bool {
    is_literal_path(text) && !text.starts_with('.') && text.strip_suffix('/').is_some_and(|name| name.contains('/'))
}

/// Returns the paths in a block: scripts that its `commands` run, links, code spans and paths in prose.
fn references<'a>(block: &'a Block, commands: &[(usize, &'a str)]) -> Vec<Reference<'a>> {
    let text = &block.text;
    let mut found = Vec::new();
    for &(at, command) in
        commands.iter().filter(|(_, command)| command.contains(' ') || block.is_code() || command.starts_with("./"))
    {
        found.extend(scripts_run_by(command).into_iter().map(|path| Reference { path, form: Form::Run, at }));
    }
    if block.is_code() || block.level().is_some() {
        return found;
    }
    let spans = inline::code_spans(text);
    let is_prose = |at: usize| spans.iter().all(|(place, _)| !place.contains(&at));
    for (at, _) in text.match_indices("](").filter(|(at, _)| is_prose(*at)) {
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
        }
    }
    let words = text
        .split([' ', '\n'])
        .filter(|word| word.contains('/'))
        .map(|word| word.trim_start_matches(['(', '@']).trim_end_matches(['.', ',', ')', ';', ':']));
    let placed = words.map(|path| (path.as_ptr() as usize - text.as_ptr() as usize, path));
    found.extend(placed.filter(|(at, path)| is_prose(*at) && is_path(path)).map(|(at, path)| Reference {
        path,
        form: Form::Mention,
        at,
    }));
    found
}

impl Survey<'_> {
    /// Looks for the target of a reference in the file at the path `page`.
    fn resolve(&self, page: &str, reference: &Reference<'_>, audience: Audience) -> Resolution {
        let written = reference.path.trim_start_matches("./");
        if reference.form != Form::Link && self.file(written).is_some() {
            return Resolution::Exists;
        }
        if written.ends_with('/') {
            let inner = format!("/{written}");
            let exists_anywhere = || self.files.iter().any(|file| file.path.contains(&inner));
            // Docs often name folders in their readers' projects.
            if !self.files_under(written.trim_end_matches('/')).is_empty()
                || (reference.form != Form::Link && (!is_guide(page) || exists_anywhere()))
            {
                return Resolution::Inconclusive;
            }
        }
        let mut candidates: Vec<_> =
            folder_and_ancestors(folder(page)).filter_map(|base| join(base, written)).collect();
        if candidates.iter().any(|place| self.exists(place))
            || self.exists_above(written)
            || (reference.form != Form::Link && self.files_ending_in(written).next().is_some())
        {
            return Resolution::Exists;
        }
        let placeholder = pattern!(
            r"(^|[/._-])(foo|bar|baz|xxx+|xyz|my|your|some|example|sample|name|path|to|file|filename|feature|module|component|new|yyyy\w*|nnn+|x|n|a)([/._-]|$)|\b(my|your|new|some)[A-Z]|\b(My|Your|New|Some|Example|Foo)[A-Z.]|Name\b|[YN]{3}|XX",
            r"|(^|/)([A-Z]/|[a-zA-Z]\.)",
        );
        let is_build_output = written
            .split('/')
            .any(|part| is_in_word_list("dist build out target coverage node_modules tmp temp output .venv", part));
        if is_build_output
            || (reference.form != Form::Link && (placeholder.is_match(written) || written.starts_with("../")))
        {
            return Resolution::Inconclusive;
        }
        if reference.form == Form::Link {
            // A static site generator builds pages from other files, and serves assets from other folders.
            let is_served = extension(written) == "html"
                || candidates.first().is_some_and(|place| self.exists(&format!("{place}x")))
                || (!crate::layout::is_prose(written) && self.files_ending_in(file_name(written)).next().is_some());
            if is_served || written.contains("path/to") {
                return Resolution::Inconclusive;
            }
            return match join(folder(page), written) {
                Some(target) => Resolution::Missing(vec![target]),
                None => Resolution::Inconclusive,
            };
        }
        let top = written.split('/').next().unwrap_or_default();
        let is_usual = is_in_word_list("src scripts docs lib bin test tests tools", top)
            && (audience == Audience::Agents || reference.form == Form::Run);
        // A candidate is plausible if the folder that it starts in, or is in, has files.
        let is_anchored = |place: &String| {
            let home = &place[..place.len() - written.len().min(place.len())];
            let anchor = if audience == Audience::Agents || reference.form == Form::Run {
                format!("{home}{top}")
            } else {
                folder(place).to_owned()
            };
            !self.files_under(&anchor).is_empty()
                && !is_in_word_list(INSTRUCTION_FOLDERS, file_name(home.trim_end_matches('/')))
        };
        match candidates.iter().rposition(is_anchored) {
            Some(likeliest) if written.contains('/') => candidates.swap(0, likeliest),
            _ if is_usual
                || (is_guide(page) && pattern!(r"^[A-Z_]+\.md$").is_match(written) && !is_guide(written))
                || (reference.form == Form::Run && extension(written) == "sh") =>
            {
                candidates.reverse();
            }
            _ => return Resolution::Inconclusive,
        }
        Resolution::Missing(candidates)
    }
}
