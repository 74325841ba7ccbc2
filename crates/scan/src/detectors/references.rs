//! Scripts and paths that instructions and docs rely on.

mod context;

use std::collections::HashSet;

use planproof_markdown::blocks::{Block, Shape};
use planproof_markdown::inline;
use planproof_model::dead_end::{Audience, DeadEnd, Kind, Place};
use planproof_model::files::extension;
use planproof_model::paths::{file_name, folder, join};
use planproof_model::text::{code_span, is_among};

use self::context::Use;
use super::scripts::{Defined, calls};
use crate::layout::{INSTRUCTION_FOLDERS, Role};
use crate::page::Page;
use crate::{Scan, Survey};

const EXTENSIONS: &str = "md mdx txt rst json jsonc yaml yml toml ini cfg js mjs cjs jsx ts tsx mts vue svelte astro css scss html py rb go rs java kt \
    swift c h cc cpp cs php sh bash ps1 sql proto graphql prisma dart ex exs tf xml gradle png jpg svg gif";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Form {
    /// From the page's own folder.
    Link,
    /// A program that a command starts.
    Run,
    Mention,
}

/// A path in a page, and where in its block's text.
struct Reference<'a> {
    path: &'a str,
    form: Form,
    at: usize,
}

struct Missing {
    path: String,
    /// Where it would be, seen from each folder that it may be meant from.
    places: Vec<String>,
    place: Place,
    audience: Audience,
}

pub fn detect(survey: &Survey<'_>, scan: &mut Scan) {
    let defined = Defined::new(survey);
    let (mut missing, mut outputs) = (Vec::new(), HashSet::new());
    for file in survey.files.iter().filter(|file| matches!(file.role, Role::Instructions | Role::Doc)) {
        let page = Page::new(file);
        let audience = if file.role == Role::Instructions { Audience::Agents } else { Audience::Readers };
        if super::proposals::is_not_current(&page) {
            continue;
        }
        let is_about_this_repository = is_for_contributors(&file.path, audience);
        let (mut own, mut scripts, mut sound) = (Vec::new(), Vec::new(), 0_usize);
        for (index, block) in page.blocks.iter().enumerate().filter(|(_, block)| may_refer(block)) {
            let commands = commands(block);
            for &(at, command) in &commands {
                for call in calls(command) {
                    if !defined.lacks(&call) {
                        sound += 1;
                    } else if !file.text.contains(&format!("\"{}\":", call.name))
                        && context::classify_use(&page, index, at, true) == Use::Relied
                    {
                        scripts.push(call.dead_end(page.place(block, &call.command), audience));
                    }
                }
            }
            for reference in references(block, &commands) {
                match survey.resolve(&file.path, &reference, audience) {
                    Ok(_) if is_made_by(block, reference.path) => {}
                    Err(is_sound) => sound += usize::from(is_sound),
                    Ok(places) => {
                        match context::classify_use(&page, index, reference.at, reference.form == Form::Run) {
                            Use::Output => outputs.extend(places),
                            Use::Passing if reference.form != Form::Link || !context::is_plain_link(&page, index) => {}
                            _ => own.push((
                                reference.form,
                                Missing {
                                    path: places[0].clone(),
                                    places,
                                    place: page.place(block, reference.path),
                                    audience,
                                },
                            )),
                        }
                    }
                }
            }
        }
        // A page in which little is found speaks of another project: its reader's, or the one that it was copied from.
        let lacking =
            own.iter().filter(|(form, _)| *form != Form::Link).map(|(_, one)| &one.path).collect::<HashSet<_>>().len()
                + scripts.len();
        let is_trusted = if is_about_this_repository {
            audience == Audience::Agents && !is_portable(&file.path) || lacking <= 2 + sound
        } else {
            lacking <= sound || (lacking == 1 && folder(&file.path) == "docs")
        };
        missing.extend(own.into_iter().filter(|(form, _)| is_trusted || *form == Form::Link).map(|(_, one)| one));
        scan.found.extend(scripts.into_iter().filter(|_| is_trusted));
    }
    outputs.extend(survey.ignored(missing.iter().flat_map(|one| &one.places).map(String::as_str)));
    for one in missing.into_iter().filter(|one| !one.places.iter().any(|place| outputs.contains(place))) {
        let moved: Vec<_> = survey.ending_in(file_name(&one.path)).take(2).collect();
        let hint =
            if let [moved] = moved[..] { format!("; there is {}", code_span(&moved.path)) } else { String::new() };
        let title = format!("{} is referred to, and does not exist{hint}", code_span(&one.path));
        scan.found
            .push(DeadEnd { audience: one.audience, ..DeadEnd::new(Kind::MissingPath, &one.path, title, one.place) });
    }
}

/// Most blocks are plain prose, with no path, link or command.
fn may_refer(block: &Block) -> bool {
    block.is_code()
        || memchr::memchr3(b'/', b'`', b']', block.text.as_bytes()).is_some()
        || block.text.contains("npm run ")
}

/// Whether the same block of shell makes the file that it runs.
fn is_made_by(block: &Block, path: &str) -> bool {
    let makes = |line: &str| pattern!(r"^\$? ?(cp|mv|curl|wget|ln|touch|cat|tee|echo) ").is_match(line.trim_start());
    block.is_code() && block.text.lines().any(|line| makes(line) && line.contains(file_name(path)))
}

fn is_for_contributors(path: &str, audience: Audience) -> bool {
    audience == Audience::Agents
        || folder(path).is_empty()
        || pattern!(r"readme|contribut|architect|develop|hacking|maintain|releas|testing|onboarding")
            .is_match(&path.to_lowercase())
}

/// An agent's guide to this very repository.
fn is_guide(path: &str) -> bool {
    is_among("AGENTS.md CLAUDE.md GEMINI.md SKILL.md", path) || path == ".github/copilot-instructions.md"
}

/// Skills, commands and subagents are often taken over from elsewhere, with their examples.
fn is_portable(path: &str) -> bool {
    path.split('/').any(|part| is_among("skills commands agents rules", part))
}

/// The shell lines of a block, each with its place in the block's text.
fn commands(block: &Block) -> Vec<(usize, &str)> {
    let offset = |part: &str| part.as_ptr() as usize - block.text.as_ptr() as usize;
    match &block.shape {
        Shape::Code(language) if language.is_empty() || is_among("bash sh shell zsh console terminal", language) => {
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
                    Some((
                        at,
                        block.text[at..].get(
                            ..lead.len()
                                + block.text[at + lead.len()..]
                                    .split([' ', ',', '\n'])
                                    .next()?
                                    .trim_end_matches('.')
                                    .len(),
                        )?,
                    ))
                })
                .collect();
            spans.iter().map(|(place, content)| (place.start, *content)).chain(bare).collect()
        }
    }
}

/// The project's own programs that a line of shell starts.
pub fn scripts_run_by(command: &str) -> Vec<&str> {
    let started = |part: &'_ str| -> Option<(usize, usize)> {
        let mut words = part
            .split_whitespace()
            .skip_while(|word| *word == "$" || word.contains('=') || is_among("npx uv run poetry", word));
        let first = words.next()?;
        let path = if is_among("node python python3 bash sh source tsx ts-node ruby bun deno", first) {
            words.find(|word| !word.starts_with('-'))?
        } else {
            Some(first).filter(|first| first.starts_with("./") || extension(first) == "sh")?
        };
        let is_script = ["./scripts/", "./script/"].iter().any(|home| path.starts_with(home)) && is_plain(path);
        (is_path(path) || is_script).then(|| (path.as_ptr() as usize - command.as_ptr() as usize, path.len()))
    };
    // After a `cd`, paths count from somewhere else.
    let parts = planproof_shell::split(command).into_iter().map(|part| part.text);
    let parts = parts.take_while(|part| !part.trim_start_matches(['$', ' ', '(']).starts_with("cd "));
    parts.filter_map(started).map(|(at, length)| &command[at..at + length]).collect()
}

fn is_plain(text: &str) -> bool {
    text.chars().all(|c| c.is_ascii_alphanumeric() || "/._-".contains(c))
        && !text.starts_with(['/', '-'])
        && !text.contains("...")
        && !text.contains("//")
}

fn is_path(text: &str) -> bool {
    is_plain(text) && is_among(EXTENSIONS, extension(text)) && !file_name(text).starts_with('.')
}

/// One that lies in another, and is written with its slash.
fn is_folder(text: &str) -> bool {
    is_plain(text) && !text.starts_with('.') && text.strip_suffix('/').is_some_and(|name| name.contains('/'))
}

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
        found.extend((is_path(path) || is_folder(path)).then_some(Reference { path, form: Form::Link, at }));
    }
    let is_link_text = |end: usize| text[end..].starts_with("](") || text[end..].starts_with("][");
    for (place, content) in spans.iter().filter(|(place, _)| !is_link_text(place.end)) {
        let path = content.split([':', '#']).next().unwrap_or_default().trim_start_matches('@');
        found.extend(
            ((is_path(path) || is_folder(path))
                && !content.contains(' ')
                && found.iter().all(|known| known.at != place.start))
            .then_some(Reference { path, form: Form::Mention, at: place.start }),
        );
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
    /// Where a reference that leads nowhere may be meant to lead, the likeliest first. For any other, whether it is
    /// known to lead somewhere.
    fn resolve(&self, page: &str, reference: &Reference<'_>, audience: Audience) -> Result<Vec<String>, bool> {
        let written = reference.path.trim_start_matches("./");
        if reference.form != Form::Link && self.file(written).is_some() {
            return Err(true);
        }
        if written.ends_with('/') {
            let inner = format!("/{written}");
            let lies_anywhere = || self.files.iter().any(|file| file.path.contains(&inner));
            // Docs name folders of their readers' projects all the time.
            if !self.below(written.trim_end_matches('/')).is_empty()
                || (reference.form != Form::Link && (!is_guide(page) || lies_anywhere()))
            {
                return Err(false);
            }
        }
        let homes: Vec<_> =
            std::iter::successors(Some(folder(page)), |inner| (!inner.is_empty()).then(|| folder(inner))).collect();
        let mut places: Vec<_> = homes.iter().filter_map(|home| join(home, written)).collect();
        if places.iter().any(|place| self.exists(place))
            || self.exists_above(written)
            || (reference.form != Form::Link && self.ending_in(written).next().is_some())
        {
            return Err(true);
        }
        let is_blank = pattern!(
            r"(^|[/._-])(foo|bar|baz|xxx+|xyz|my|your|some|example|sample|name|path|to|file|filename|feature|module|component|new|yyyy\w*|nnn+|x|n|a)([/._-]|$)|\b(my|your|new|some)[A-Z]|\b(My|Your|New|Some|Example|Foo)[A-Z.]|Name\b|[YN]{3}|XX",
            r"|(^|/)([A-Z]/|[a-zA-Z]\.)",
        );
        let is_built = written
            .split('/')
            .any(|part| is_among("dist build out target coverage node_modules tmp temp output .venv", part));
        if is_built || (reference.form != Form::Link && (is_blank.is_match(written) || written.starts_with("../"))) {
            return Err(false);
        }
        if reference.form == Form::Link {
            // A site's generator makes pages of other files, and serves some from elsewhere.
            let is_served = extension(written) == "html"
                || places.first().is_some_and(|place| self.exists(&format!("{place}x")))
                || (!crate::layout::is_prose(written) && self.ending_in(file_name(written)).next().is_some());
            return join(folder(page), written)
                .filter(|_| !is_served && !written.contains("path/to"))
                .map(|place| vec![place])
                .ok_or(false);
        }
        let top = written.split('/').next().unwrap_or_default();
        let is_usual = is_among("src scripts docs lib bin test tests tools", top)
            && (audience == Audience::Agents || reference.form == Form::Run);
        let is_anchored = |place: &String| {
            let home = &place[..place.len() - written.len().min(place.len())];
            let anchor = if audience == Audience::Agents || reference.form == Form::Run {
                format!("{home}{top}")
            } else {
                folder(place).to_owned()
            };
            !self.below(&anchor).is_empty() && !is_among(INSTRUCTION_FOLDERS, file_name(home.trim_end_matches('/')))
        };
        match places.iter().rposition(is_anchored).filter(|_| written.contains('/')) {
            Some(likeliest) => places.swap(0, likeliest),
            None if is_usual
                || (is_guide(page) && pattern!(r"^[A-Z_]+\.md$").is_match(written) && !is_guide(written))
                || (reference.form == Form::Run && extension(written) == "sh") =>
            {
                places.reverse();
            }
            None => return Err(false),
        }
        Ok(places)
    }
}
