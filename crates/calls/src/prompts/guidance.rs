//! Finds the repository's instructions for agents. They are read from the user's checkout, never from a work tree.

use std::collections::BTreeSet;
use std::path::Path;

use globset::GlobBuilder;
use planproof_model::PlannedFile;
use planproof_model::paths::{folder, join};
use planproof_project::files::read_lossy;
use planproof_project::{Project, home};
use pulldown_cmark::{Event, Parser, Tag, TagEnd, TextMergeStream};
use serde::{Deserialize, Serialize};

use super::context::truncate;

const SHARED_FILES: [&str; 4] = ["AGENTS.md", "CLAUDE.md", ".claude/CLAUDE.md", "GEMINI.md"];
/// One person's instructions, which git ignores.
const PERSONAL_FILE: &str = "CLAUDE.local.md";
const RULES_FOLDER: &str = ".claude/rules";
/// How deeply imports, and folders of rules, may be nested.
const MAX_DEPTH: usize = 5;
/// No more imports or rules are added once the guidance has this many bytes.
const TOTAL_LIMIT: usize = 200_000;

/// A file that is quoted in a prompt, such as `AGENTS.md`.
#[derive(Debug, Default, Serialize)]
pub struct Guidance {
    pub path: String,
    pub text: String,
}

/// Reads the guidance in every folder from the repository's top down to the project's root and to `files`.
///
/// Empty files and duplicates are skipped.
pub fn guidance(project: &Project, files: &[PlannedFile]) -> Vec<Guidance> {
    collect(project, files, &[&SHARED_FILES[..], &[PERSONAL_FILE]].concat())
}

/// Like [`guidance`], without the user's personal instructions.
pub fn shared_guidance(project: &Project, files: &[PlannedFile]) -> Vec<Guidance> {
    collect(project, files, &SHARED_FILES)
}

fn collect(project: &Project, files: &[PlannedFile], names: &[&str]) -> Vec<Guidance> {
    let listed: Vec<_> = files.iter().filter_map(|file| project.dir.to_repo(&file.path)).collect();
    let starts = listed.iter().map(|path| folder(path)).chain([project.dir.as_str()]);
    let folders: BTreeSet<_> = starts
        .flat_map(|start| std::iter::successors(Some(start), |at| if at.is_empty() { None } else { Some(folder(at)) }))
        .collect();
    let mut collector = Collector { project, seen: BTreeSet::new(), found: Vec::new() };
    for at in folders {
        for path in names.iter().filter_map(|name| join(at, name)) {
            collector.add(&path, 0);
        }
        for path in join(at, RULES_FOLDER).map(|rules| rule_files(project, &rules, 0)).unwrap_or_default() {
            if collector.has_room() && read(project, &path).is_some_and(|text| rule_applies(&text, at, &listed)) {
                collector.add(&path, 0);
            }
        }
    }
    collector.found
}

struct Collector<'a> {
    project: &'a Project,
    seen: BTreeSet<String>,
    found: Vec<Guidance>,
}

impl Collector<'_> {
    /// Adds the file at this path in the repository, followed by the files that it imports.
    fn add(&mut self, path: &str, depth: usize) {
        if !self.seen.insert(path.to_owned()) {
            return;
        }
        let Some(text) = read(self.project, path) else { return };
        let imports = if depth < MAX_DEPTH { imports(&text) } else { Vec::new() };
        if !["", "@AGENTS.md"].contains(&text.as_str()) && self.found.iter().all(|other| other.text != text) {
            self.found.push(Guidance { path: self.project.dir.from_repo(path), text });
        }
        for import in imports.iter().filter_map(|import| join(folder(path), import)) {
            if self.has_room() {
                self.add(&import, depth + 1);
            }
        }
    }

    fn has_room(&self) -> bool {
        self.found.iter().map(|file| file.text.len()).sum::<usize>() < TOTAL_LIMIT
    }
}

/// Returns the redacted and truncated text of a file in the checkout.
fn read(project: &Project, path: &str) -> Option<String> {
    // A symlink or an import may name a file that must not be sent to a model.
    let file = project.rules_top.join(path).canonicalize().ok()?;
    if file.strip_prefix(&project.rules_top).ok()?.starts_with(".git") {
        return None;
    }
    Some(truncate(planproof_secrets::redact(&read_lossy(&file, 64 << 20)?).trim_start_matches('\u{feff}').trim()))
}

/// Returns the relative paths that the text imports with `@path`. One in a code span or code block is no import.
fn imports(text: &str) -> Vec<String> {
    let mut paths = Vec::new();
    let mut is_in_code = false;
    for event in TextMergeStream::new(Parser::new(text)) {
        match event {
            Event::Start(Tag::CodeBlock(_)) => is_in_code = true,
            Event::End(TagEnd::CodeBlock) => is_in_code = false,
            Event::Text(prose) if !is_in_code => {
                let named = prose.split_whitespace().filter_map(|word| word.strip_prefix('@')?.split('#').next());
                let relative = named.filter(|path| !path.starts_with(['/', '~']));
                paths.extend(relative.map(|path| path.trim_end_matches(['.', ',', ';', ':', ')']).to_owned()));
            }
            _ => {}
        }
    }
    paths
}

/// Returns the markdown files in a folder of the repository and below it, in order.
fn rule_files(project: &Project, folder: &str, depth: usize) -> Vec<String> {
    let mut entries = home::children(&project.rules_top.join(folder));
    entries.sort();
    let mut files = Vec::new();
    for entry in entries {
        let path = format!("{folder}/{}", entry.file_name().unwrap_or_default().to_string_lossy());
        if entry.is_dir() && depth < MAX_DEPTH {
            files.extend(rule_files(project, &path, depth + 1));
        } else if entry.extension().is_some_and(|extension| extension == "md") {
            files.push(path);
        }
    }
    files
}

#[derive(Deserialize)]
struct FrontMatter {
    paths: Patterns,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Patterns {
    List(Vec<String>),
    /// Patterns with commas between them.
    Line(String),
}

/// Returns whether a rule applies to one of the `listed` files. Its `paths` are relative to the folder `base`.
///
/// When in doubt, it applies: the agent sees its `paths` too.
fn rule_applies(text: &str, base: &str, listed: &[String]) -> bool {
    let front_matter = text.strip_prefix("---").and_then(|rest| rest.split_once("\n---"));
    let patterns = match front_matter.and_then(|(yaml, _)| serde_saphyr::from_str(yaml).ok()) {
        Some(FrontMatter { paths: Patterns::List(patterns) }) => patterns,
        Some(FrontMatter { paths: Patterns::Line(line) }) if !line.contains('{') => {
            line.split(',').map(|pattern| pattern.trim().to_owned()).collect()
        }
        _ => return true,
    };
    let matches = |pattern: &String| {
        let Ok(glob) = GlobBuilder::new(pattern.trim_start_matches("./").trim_matches('/')).build() else {
            return true;
        };
        let glob = glob.compile_matcher();
        let mut paths = listed.iter().filter_map(|path| Path::new(path).strip_prefix(base).ok());
        // A listed folder may hold files that match.
        paths.any(|path| path.extension().is_none() || path.ancestors().any(|part| glob.is_match(part)))
    };
    listed.is_empty() || patterns.is_empty() || patterns.iter().any(matches)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_relative_paths_in_prose_are_imports() {
        let text = "See @docs/a_b.md#top, and @../c.md.\r\n\r\n- @d me@e `@f` @~/g @/h\r\n\r\n```\r\n@i\r\n```\r\n";
        assert_eq!(imports(text), ["docs/a_b.md", "../c.md", "d"]);
    }

    #[test]
    fn a_rule_with_paths_applies_to_those_files() {
        let applies = |paths: &str, file: &str| {
            rule_applies(&format!("---\r\npaths:{paths}\r\n---\r\nText"), "web", &[file.to_owned()])
        };
        for paths in ["\r\n  - \"src/**/*.{ts,tsx}\"", " lib/*.js, src/**/*.ts"] {
            assert!(applies(paths, "web/src/a/b.ts") && !applies(paths, "web/docs/b.md"), "{paths}");
        }
        assert!(rule_applies("No front matter", "", &["a.md".to_owned()]));
    }
}
