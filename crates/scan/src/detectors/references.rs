//! Detects missing scripts and paths that agent instructions and docs rely on.

mod context;
mod extract;
mod glance;
mod resolve;

use std::collections::HashSet;

use planproof_markdown::blocks::Block;
use planproof_model::dead_end::{Audience, DeadEnd, DeadEndKind, Place};
use planproof_model::paths::{file_name, folder};
use planproof_model::text::{code_span, is_in_word_list};

use self::context::Use;
pub use self::extract::scripts_run_by;
use self::extract::{Form, references, shell_commands};
use self::resolve::Resolution;
use super::UnlessIgnored;
use super::scripts::{DefinedScripts, script_calls};
use crate::layout::Role;
use crate::page::Page;
use crate::{Scan, Survey};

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

/// Adds the missing scripts to the scan, and returns the missing paths.
pub(super) fn detect(survey: &Survey<'_>, defined: &DefinedScripts, scan: &mut Scan) -> Vec<UnlessIgnored> {
    let mut missing = Vec::new();
    let mut outputs = HashSet::new();
    for file in survey.files.iter().filter(|file| matches!(file.role, Role::Instructions | Role::Doc)) {
        let audience = if file.role == Role::Instructions { Audience::Agents } else { Audience::Readers };
        if !glance::may_name_missing_path(survey, file, audience)
            && !glance::may_call_missing_script(&file.text, defined)
        {
            continue;
        }
        let page = Page::new(file);
        let mut page_outputs = Vec::new();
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
                    Resolution::Missing(candidates)
                        if !is_created_by(block, reference.path) && !shows_notations(block, reference.path) =>
                    {
                        candidates
                    }
                    Resolution::Missing(_) | Resolution::Inconclusive => continue,
                };
                match context::classify_use(&page, index, reference.at, reference.form == Form::Run) {
                    Use::Output => page_outputs.extend(candidates),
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
        let has_nothing = missing_paths.is_empty() && missing_scripts.is_empty() && page_outputs.is_empty();
        if has_nothing || super::proposals::is_not_current(&page) {
            continue;
        }
        outputs.extend(page_outputs);
        // A page with mostly missing references is about another project: the reader's, or one it was copied from.
        let distinct_paths: HashSet<_> =
            missing_paths.iter().filter(|missing| missing.form != Form::Link).map(|missing| &missing.path).collect();
        let missing_count = distinct_paths.len() + missing_scripts.len();
        let is_trusted = if is_for_contributors(&file.path, audience) {
            audience == Audience::Agents && !is_often_copied(&file.path) || missing_count <= 2 + valid_count
        } else {
            missing_count <= valid_count || (missing_count == 1 && folder(&file.path) == "docs")
        };
        missing.extend(missing_paths.into_iter().filter(|missing| is_trusted || missing.form == Form::Link));
        if is_trusted {
            scan.found.extend(missing_scripts);
        }
    }
    missing.retain(|missing| !missing.candidates.iter().any(|candidate| outputs.contains(candidate)));
    let describe = |MissingPath { path, candidates, place, audience, .. }| {
        let moved: Vec<_> = survey.files_ending_in(file_name(&path)).take(2).collect();
        let hint =
            if let [moved] = moved[..] { format!("; there is {}", code_span(&moved.path)) } else { String::new() };
        let title = format!("{} is referred to, and does not exist{hint}", code_span(&path));
        let found = DeadEnd { audience, ..DeadEnd::new(DeadEndKind::MissingPath, &path, title, place) };
        UnlessIgnored { found, candidates }
    };
    missing.into_iter().map(describe).collect()
}

/// Returns whether the block may hold a path, link or command. This fast test skips plain prose, which most blocks are.
fn may_refer(block: &Block) -> bool {
    block.is_code()
        || memchr::memchr3(b'/', b'`', b']', block.text.as_bytes()).is_some()
        || block.text.contains("npm run ")
}

/// Returns whether a command in this code block creates the file.
fn is_created_by(block: &Block, path: &str) -> bool {
    let makes =
        |line: &str| byte_pattern!(r"^\$? ?(cp|mv|curl|wget|ln|touch|cat|tee|echo) ").is_match(line.trim_start());
    block.is_code() && block.text.lines().any(|line| makes(line) && line.contains(file_name(path)))
}

/// Returns whether the block writes one path in several notations, as in `a.py:7` or `a.py#L7`. That shows a format.
fn shows_notations(block: &Block, path: &str) -> bool {
    let spans = planproof_markdown::inline::code_spans(&block.text);
    let endings = spans.iter().filter_map(|(_, span)| span.strip_prefix(path)?.chars().next());
    endings.collect::<HashSet<_>>().len() > 1
}

fn is_for_contributors(path: &str, audience: Audience) -> bool {
    audience == Audience::Agents
        || folder(path).is_empty()
        || byte_pattern!(r"readme|contribut|architect|develop|hacking|maintain|releas|testing|onboarding")
            .is_match(&path.to_lowercase())
}

/// Returns whether the file is a skill, command, subagent or rule. These are often copied in, with their examples.
fn is_often_copied(path: &str) -> bool {
    path.split('/').any(|part| is_in_word_list("skills commands agents rules", part))
}
