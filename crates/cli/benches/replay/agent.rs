//! The benchmark's own binary as the agent. It builds by checking out a commit, and approves every criterion.

use std::path::Path;
use std::{env, fs, io};

use serde_json::{Value, json};

use crate::git;
use crate::history::Commit;

/// Makes the binary act as the agent for the commit that follows.
pub const FLAG: &str = "--agent-for";

pub fn answer(id: &str) -> io::Result<()> {
    io::copy(&mut io::stdin(), &mut io::sink())?;
    let tree = Path::new(".");
    if env::var("PLANPROOF_ROLE").is_ok_and(|role| role == "auditor") {
        println!("{}", approval(tree, &Commit::read(tree, id)?)?);
        return Ok(());
    }
    git(tree, &["read-tree", "--reset", "-u", id]).map(drop)
}

fn approval(tree: &Path, commit: &Commit) -> io::Result<Value> {
    let brief: Value = serde_json::from_slice(&fs::read(env::var_os("PLANPROOF_BRIEF").unwrap_or_default())?)?;
    let evidence = [citation(tree, commit)?];
    let criteria = brief["criteria"].as_array().into_iter().flatten();
    let answers: Vec<Value> =
        criteria.map(|asked| json!({"id": asked["id"], "met": true, "evidence": evidence})).collect();
    Ok(json!({"criteria": answers, "deductions": [], "blockers": []}))
}

/// Cites a source line that the commit added, or else one that it removed.
fn citation(tree: &Path, commit: &Commit) -> io::Result<Value> {
    let parent = format!("{}^", commit.id);
    for (at, from, to) in [("candidate", &parent, &commit.id), ("base", &commit.id, &parent)] {
        for path in commit.sources() {
            let diff = git(tree, &["diff-tree", "-r", "-U0", from, to, "--", path])?;
            if let Some((line, quote)) = added_lines(&diff).into_iter().max_by_key(|(_, text)| substance(text)) {
                return Ok(json!({"path": path, "line": line, "quote": quote, "at": at}));
            }
        }
    }
    Err(io::Error::other("the commit changes no line of a source file"))
}

/// Returns the number and text of each line, other than a blank one, that a diff without context adds to one file.
fn added_lines(diff: &str) -> Vec<(usize, &str)> {
    let mut lines = Vec::new();
    for hunk in diff.split("\n@@ ").skip(1) {
        let first = hunk.split(['+', ' ']).nth(2).and_then(|range| range.split(',').next()?.parse().ok());
        let added = hunk.lines().filter_map(|line| line.strip_prefix('+'));
        lines.extend((first.unwrap_or(1)..).zip(added).filter(|(_, text)| !text.trim().is_empty()));
    }
    lines
}

/// Ranks quotes, because one such as `}` is no evidence.
fn substance(text: &str) -> usize {
    text.chars().filter(|letter| letter.is_alphanumeric()).count()
}
