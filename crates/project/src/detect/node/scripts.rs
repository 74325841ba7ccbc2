//! Works out which commands the scripts of a `package.json` run, so that no check runs twice.

use std::collections::BTreeSet;

use globset::{GlobBuilder, GlobSet};
use planproof_shell::{Operator, split};
use serde_json::Value;

/// Commands, each as its words. A script fails if any of its commands does.
pub type Commands = BTreeSet<Vec<String>>;

pub struct Scripts<'a> {
    pub table: &'a Value,
    /// Whether the package manager runs `preX` and `postX` with the script `X`.
    pub runs_hooks: bool,
}

impl<'a> Scripts<'a> {
    /// Returns whether the script exists, and is not the placeholder that `npm init` writes.
    pub fn has(&self, name: &str) -> bool {
        self.table[name].as_str().is_some_and(|text| !text.contains("no test specified"))
    }

    /// Returns the commands that these scripts run, directly or through other scripts.
    pub fn commands(&self, names: impl IntoIterator<Item = &'a str>) -> Commands {
        self.expand(names.into_iter().map(|name| format!("npm run {name}")).collect())
    }

    /// Returns whether `line` runs nothing but commands in `already_run`.
    pub fn is_covered(&self, line: &str, already_run: &Commands) -> bool {
        self.expand(vec![line.to_owned()]).is_subset(already_run)
    }

    fn expand(&self, mut lines: Vec<String>) -> Commands {
        let mut commands = Commands::new();
        // Scripts may call each other in a cycle.
        let mut seen = BTreeSet::new();
        while let Some(line) = lines.pop() {
            for words in required_commands(&line) {
                let words: Vec<_> = words.iter().map(String::as_str).collect();
                let words = without_launcher(&words);
                let Some(called) = self.called_scripts(words) else {
                    commands.insert(canonical(words));
                    continue;
                };
                for name in called.into_iter().filter(|name| seen.insert(name.clone())) {
                    let prefixes = if self.runs_hooks { &["", "pre", "post"][..] } else { &[""] };
                    let texts = prefixes.iter().filter_map(|prefix| self.table[format!("{prefix}{name}")].as_str());
                    lines.extend(texts.map(str::to_owned));
                }
            }
        }
        commands
    }

    /// Returns the scripts that a command runs, or `None` if it does anything else, such as passing them arguments.
    fn called_scripts(&self, words: &[&str]) -> Option<Vec<String>> {
        let words: Vec<_> = words.iter().copied().filter(|word| !["-s", "--silent"].contains(word)).collect();
        let patterns: Vec<_> = match words[..] {
            ["npm" | "pnpm" | "yarn" | "bun", "run" | "run-script", name]
            | ["pnpm" | "yarn", name]
            | ["npm", name @ "test"] => vec![name],
            ["run-s" | "run-p" | "npm-run-all" | "npm-run-all2", ref rest @ ..] => {
                // In a race, the first script to finish ends the others.
                if rest.iter().any(|word| ["-r", "--race"].contains(word)) {
                    return None;
                }
                rest.iter().copied().filter(|word| !word.starts_with('-')).collect()
            }
            ["concurrently", ref rest @ ..] => {
                let prefixes = ["npm:", "pnpm:", "yarn:", "bun:", "npm run ", "pnpm run ", "yarn run ", "bun run "];
                let script = |word| prefixes.iter().find_map(|prefix| str::strip_prefix(word, prefix));
                rest.iter().copied().map(script).collect::<Option<_>>()?
            }
            _ => return None,
        };
        let mut called = Vec::new();
        for pattern in patterns {
            // These runners match names as paths, with `:` as the separator.
            let glob = GlobBuilder::new(&pattern.replace(':', "/")).literal_separator(true).build().ok()?;
            let glob = GlobSet::new([glob]).ok()?;
            let names = self.table.as_object()?.keys().filter(|name| glob.is_match(name.replace(':', "/")));
            let before = called.len();
            called.extend(names.cloned());
            if called.len() == before {
                return None;
            }
        }
        Some(called)
    }
}

/// Returns the words of each command whose failure fails the line. Text that cannot be split so is kept as one word.
fn required_commands(line: &str) -> Vec<Vec<String>> {
    let commands = split(line);
    if commands.iter().any(|command| command.operator.is_some_and(|operator| operator != Operator::And)) {
        return vec![vec![line.to_owned()]];
    }
    let mut required = Vec::new();
    for command in commands {
        match command.words() {
            Some(words) if words.first().is_some_and(|program| program != "cd") => required.push(words),
            // After `cd`, the same words mean another command.
            _ => {
                required.push(vec![line.to_owned()]);
                break;
            }
        }
    }
    required
}

/// Removes the leading words that only set variables or find the program.
fn without_launcher<'w>(mut words: &'w [&'w str]) -> &'w [&'w str] {
    loop {
        words = match words {
            ["npm" | "pnpm" | "yarn", "exec", rest @ ..] | ["npx" | "bunx" | "cross-env" | "env", rest @ ..] => rest,
            [assignment, rest @ ..] if assignment.contains('=') && !rest.is_empty() => rest,
            _ => return words,
        };
    }
}

/// Returns one spelling for commands that check the same thing.
fn canonical(words: &[&str]) -> Vec<String> {
    let words = match words {
        ["yarn", "run", "-T", rest @ ..] => rest,
        ["yarn" | "pnpm", rest @ ..] if rest.first().is_some_and(|program| !program.starts_with('-')) => rest,
        _ => words,
    };
    let mut words = words.to_vec();
    if words.first() == Some(&"tsc") {
        words.retain(|word| !["--noEmit", "--pretty", "-p", "--project", ".", "tsconfig.json"].contains(word));
        words = words.into_iter().map(|word| if word == "--build" { "-b" } else { word }).collect();
    }
    words.into_iter().map(str::to_owned).collect()
}
