//! A slice's `**Files:**` list.

use planproof_model::{FileAction, PlannedFile};

use crate::plan::Item;
use crate::{Problem, inline};

const HINT: &str = "write a file as \"- Create: `path`\", \"- Modify: `path`\" or \"- Delete: `path`\"";

pub fn read(items: &[Item]) -> Result<Vec<PlannedFile>, Problem> {
    let mut files = Vec::new();
    // The action of a "- Modify:" that has its files in a list beneath it.
    let mut group = None;
    for item in items.iter().filter(|item| !item.is_code) {
        let (action, rest) = match (split_action(&item.text), item.is_nested) {
            (Some((Some(action), rest)), _) => (action, rest),
            (_, true) => match group {
                Some(action) => (action, item.text.as_str()),
                None => continue,
            },
            (Some((None, _)), false) => {
                return Err(Problem::new(item.line, format!("this is no action on a file: {}", item.brief()), HINT));
            }
            (None, false) => (FileAction::Modify, item.text.as_str()),
        };
        if !item.is_nested {
            group = rest.is_empty().then_some(action);
        }
        if inline::is_none(rest) && !rest.starts_with('`') {
            continue;
        }
        let paths = paths(rest);
        if paths.is_empty() {
            return Err(Problem::new(item.line, format!("no path can be read here: {}", item.brief()), HINT));
        }
        files.extend(paths.into_iter().map(|path| PlannedFile { path, action, line: item.line }));
    }
    Ok(files)
}

/// The action, if it is a known one, and the rest of `Create: path` or ``Create `path` ``.
fn split_action(text: &str) -> Option<(Option<FileAction>, &str)> {
    let before_span = || {
        let (word, rest) = text.split_once(char::is_whitespace)?;
        let word = word.trim_matches('*');
        (rest.trim_start().starts_with('`') && word.chars().all(char::is_alphabetic))
            .then(|| (word.to_lowercase(), rest.trim()))
    };
    let (word, rest) = inline::label(text).or_else(before_span)?;
    let action = match word.as_str() {
        "create" | "add" | "new" => Some(FileAction::Create),
        "modify" | "edit" | "update" | "change" | "test" | "tests" => Some(FileAction::Modify),
        "delete" | "remove" => Some(FileAction::Delete),
        _ => None,
    };
    Some((action, rest))
}

/// The paths that open the text. What follows them is a remark.
fn paths(mut text: &str) -> Vec<String> {
    let mut paths = Vec::new();
    let is_quoted = text.starts_with('`');
    loop {
        let bare = || {
            let word = text.split_whitespace().next()?.trim_end_matches([',', ';']);
            let rest = &text[word.len()..];
            // Among other words, only a dot or a slash tells a path from prose.
            let is_path = word.trim_end_matches('.').contains(['.', '/']) || rest.is_empty() || rest.starts_with(',');
            is_path.then_some((word, rest))
        };
        let Some((path, rest)) = (if is_quoted { inline::code_span(text) } else { bare() }) else { break };
        paths.push(without_line_numbers(path).replace('\\', "/"));
        let after_comma = rest.trim_start_matches(|c: char| c.is_whitespace() || c == ',' || c == ';');
        text = after_comma.strip_prefix("and ").unwrap_or(after_comma).trim_start();
        if !is_quoted && text.len() == rest.trim_start().len() {
            break;
        }
    }
    paths.retain(|path| !path.is_empty());
    paths
}

fn without_line_numbers(path: &str) -> &str {
    match path.rsplit_once(':') {
        Some((file, lines)) if lines.chars().all(|c| c.is_ascii_digit() || "-–,".contains(c)) => file,
        _ => path,
    }
}
