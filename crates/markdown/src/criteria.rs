//! A slice's `**Acceptance:**` list.

use planproof_model::Criterion;

use crate::plan::Item;
use crate::{Problem, inline};

const HINT: &str = "to have planproof run a command, write the criterion as \"- `command` exits 0\"";

pub fn read(items: &[Item], warnings: &mut Vec<Problem>) -> Vec<Criterion> {
    let mut criteria: Vec<Criterion> = Vec::new();
    for item in items {
        let command = command(&item.text).filter(|_| !item.is_code);
        if command.is_none() && (looks_like_command(&item.text) || (item.is_code && criteria.is_empty())) {
            warnings.push(Problem::new(item.line, "this is judged by the auditor, and not run", HINT));
        }
        match criteria.last_mut() {
            Some(last) if command.is_none() && (item.is_nested || item.is_code) => {
                last.text = format!("{}\n{}{}", last.text, if item.is_code { "" } else { "- " }, item.text);
                last.judged = true;
            }
            _ => criteria.push(Criterion {
                id: (criteria.len() + 1).to_string(),
                text: item.text.clone(),
                judged: command.is_none_or(|(_, more)| more.contains(char::is_alphanumeric)),
                command: command.map(|(command, _)| command.to_owned()),
            }),
        }
    }
    criteria
}

/// The command of "`command` exits 0", and whatever more is said.
fn command(text: &str) -> Option<(&str, &str)> {
    let (command, rest) = inline::code_span(text)?;
    let mut rest = after_word(rest, "exits")?;
    for filler in ["with", "code", "status"] {
        rest = after_word(rest, filler).unwrap_or(rest);
    }
    let rest = after_word(rest, "0").or_else(|| after_word(rest, "`0`"))?;
    (!command.is_empty()).then_some((command, rest))
}

fn looks_like_command(text: &str) -> bool {
    let verbs = ["passes", "succeeds", "exit", "exits", "is green"];
    inline::code_span(text).is_some_and(|(_, rest)| verbs.iter().any(|verb| after_word(rest, verb).is_some()))
        || text.to_lowercase().contains("` exits 0")
}

fn after_word<'a>(text: &'a str, word: &str) -> Option<&'a str> {
    let (first, rest) = text.trim_start().split_at_checked(word.len())?;
    (first.eq_ignore_ascii_case(word) && !rest.starts_with(char::is_alphanumeric)).then_some(rest)
}
