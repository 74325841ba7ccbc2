//! Decides from a page's raw text whether it may refer to something that is missing.
//!
//! Parsing pages is most of a scan's work, and most pages have nothing missing. So this looks at every word that could
//! be a reference, wherever it is. It may say yes for a page that has no finding, but not the reverse.

use std::collections::HashSet;

use planproof_model::dead_end::Audience;
use planproof_model::files::extension;

use super::extract::{Form, Reference, is_folder, is_path, may_be_package};
use super::resolve::Resolution;
use crate::Survey;
use crate::detectors::scripts::{DefinedScripts, script_calls};
use crate::survey::File;

pub fn may_call_missing_script(text: &str, defined: &DefinedScripts) -> bool {
    pattern!("npm |pnpm |yarn |bun |make |just ").find_iter(text).any(|runner| {
        let start = runner.start();
        let rest = planproof_model::text::head(&text[start..], 300);
        let (command, after) = rest.split_at(rest.find(['`', ',', '\r', '\n']).unwrap_or(rest.len()));
        // A code span may go on in the next line.
        let is_wrapped = text[..start].ends_with('`') && !after.starts_with('`');
        let sentence = command.split_once(". ").map_or(command, |(first, _)| first).trim_end_matches('.');
        is_wrapped || script_calls(sentence).iter().any(|call| defined.is_missing(call))
    })
}

pub fn may_name_missing_path(survey: &Survey<'_>, page: &File, audience: Audience) -> bool {
    let text = &page.text;
    let bytes = text.as_bytes();
    let is_in_path = |byte: &&u8| byte.is_ascii_alphanumeric() || matches!(byte, b'/' | b'.' | b'_' | b'-');
    let mut end = 0;
    let mut resolved = HashSet::new();
    memchr::memchr2_iter(b'.', b'/', bytes).any(|at| {
        if at < end || !bytes.get(at + 1).is_some_and(|next| is_in_path(&next)) {
            return false;
        }
        let start = at - bytes[..at].iter().rev().take_while(is_in_path).count();
        end = at + bytes[at..].iter().take_while(is_in_path).count();
        let path = text[start..end].trim_end_matches('.');
        // A page names the same few files again and again.
        let mut is_missing = |form: Form| {
            resolved.insert((path, form))
                && matches!(
                    survey.resolve(&page.path, &Reference { path, form, at: start }, audience),
                    Resolution::Missing(_)
                )
        };
        let before = &text[..start];
        if before.ends_with("](") {
            return (is_path(path) || is_folder(path)) && is_missing(Form::Link);
        }
        // Strings in sample code, and the paths of URLs, are not references.
        if before.ends_with(['"', '\'', ':', '~', '=', '[', '}', '>', '*']) {
            return false;
        }
        let is_quoted = before.trim_end_matches([' ', '@']).ends_with('`');
        if is_path(path) {
            // `Form::Run` is reported as missing in more cases than a mention is, so it covers both.
            (is_quoted || path.contains('/') || extension(path) == "sh") && is_missing(Form::Run)
        } else if path.starts_with("./script") {
            is_missing(Form::Run)
        } else if is_folder(path) {
            is_quoted && is_missing(Form::Mention)
        } else {
            let is_argument =
                || ["cd", "-C", "--dir", "--prefix", "--cwd"].iter().any(|word| before.trim_end().ends_with(word));
            (is_quoted || is_argument()) && may_be_package(path) && is_missing(Form::Package)
        }
    })
}
