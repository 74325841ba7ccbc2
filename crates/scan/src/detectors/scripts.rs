//! Finds the npm, make and just scripts that a repository defines, and the script calls in a command.

use std::collections::HashSet;

use planproof_model::dead_end::{Audience, DeadEnd, DeadEndKind, Place};
use planproof_model::files::extension;
use planproof_model::paths::file_name;
use planproof_model::text::{code_span, is_in_word_list};
use serde_json::Value;

use crate::Survey;
use crate::manifest::{Runner, defines_scripts};

/// Common script names, which distinguish a script call from prose or from another subcommand.
const SCRIPT_WORDS: &str =
    "test lint build format fmt dev start typecheck check clean e2e coverage docs preview serve generate deploy";

/// A call of a script, such as `npm run lint`.
#[derive(Debug)]
pub struct Call {
    pub runner: Runner,
    pub name: String,
    /// The command as it is written, without the script's arguments.
    pub command: String,
}

impl Call {
    /// Returns the finding that this script is not defined.
    pub fn dead_end(&self, place: Place, audience: Audience) -> DeadEnd {
        let manifest = match self.runner {
            Runner::Node => "package.json",
            Runner::Make => "Makefile",
            Runner::Just => "justfile",
        };
        let title = format!("{} is called, and no {manifest} defines it", code_span(&self.command));
        DeadEnd { audience, ..DeadEnd::new(DeadEndKind::MissingScript, &self.name, title, place) }
    }
}

/// The scripts that the repository defines.
///
/// A script counts as defined if any file of its runner has it, since a command may be meant for any package.
#[derive(Default)]
pub struct DefinedScripts {
    /// The script names, indexed by [`Runner`]. `None` if the runner has no file, or one that cannot be fully parsed.
    names: [Option<HashSet<String>>; 3],
    /// Whether the repository has neither a Makefile nor a file that could generate one.
    lacks_makefile: bool,
}

impl DefinedScripts {
    /// Collects the scripts of the project, and of the repository's files outside the project.
    pub fn new(survey: &Survey<'_>) -> Self {
        let mut defined = Self::default();
        let mut unknown = Vec::new();
        let mut above = Vec::new();
        for path in survey
            .tree
            .paths
            .iter()
            .filter(|path| defines_scripts(path) && survey.tree.project.from_repo(path).starts_with("../"))
        {
            let bytes = std::fs::read(survey.tree.top.join(planproof_model::paths::on_disk(path))).unwrap_or_default();
            above.push((path.as_str(), planproof_model::encoding::decode(&bytes).text.into_owned()));
        }
        let own = survey
            .files
            .iter()
            .filter(|file| file.role != crate::layout::Role::Excluded)
            .map(|file| (file.path.as_str(), &file.text));
        for (path, text) in own.chain(above.iter().map(|(path, text)| (*path, text))) {
            let Some(runner) = Runner::of(path) else { continue };
            match script_names(survey, runner, text) {
                Some(names) => defined.names[runner as usize].get_or_insert_default().extend(names),
                None => unknown.push(runner),
            }
        }
        let may_generate_makefile = |path: &String| {
            let name = file_name(path).to_ascii_lowercase();
            ["makefile", "cmakelists", "configure"].iter().any(|word| name.contains(word)) || extension(&name) == "pro"
        };
        if defined.names[Runner::Make as usize].is_none() && !survey.tree.paths.iter().any(may_generate_makefile) {
            defined.lacks_makefile = true;
        }
        for runner in unknown {
            defined.names[runner as usize] = None;
        }
        defined
    }

    /// Returns whether the called script is certainly not defined.
    pub fn is_missing(&self, call: &Call) -> bool {
        if call.runner == Runner::Make && self.lacks_makefile {
            return is_in_word_list("test lint format fmt check", &call.name);
        }
        self.names[call.runner as usize].as_ref().is_some_and(|names| {
            let matches_wildcard = |name: &String| {
                name.split_once('%')
                    .is_some_and(|(start, end)| call.name.starts_with(start) && call.name.ends_with(end))
            };
            !names.contains(&call.name) && !names.iter().any(matches_wildcard)
        })
    }
}

/// Returns the script names that a file defines, or `None` if they cannot all be determined. `%` is a wildcard.
fn script_names(survey: &Survey<'_>, runner: Runner, text: &str) -> Option<Vec<String>> {
    let rules = || {
        text.lines()
            .filter(|line| !line.starts_with(['\t', ' ', '#']))
            .filter_map(|line| line.split_once(':').filter(|(_, rest)| !rest.starts_with('=')))
    };
    match runner {
        Runner::Node => {
            let manifest: Value = serde_json::from_str(text).ok()?;
            let implied = survey.file("server.js").map(|_| "start".to_owned());
            Some(
                manifest["scripts"]
                    .as_object()
                    .into_iter()
                    .flat_map(|scripts| scripts.keys().cloned())
                    .chain(implied)
                    .collect(),
            )
        }
        Runner::Make => {
            let mut includes = text.lines().filter_map(|line| line.trim_start_matches('-').strip_prefix("include "));
            let is_known = |path: &str| {
                survey.files_ending_in(path.trim()).any(|file| defines_scripts(&file.path)) || path.contains(".env")
            };
            let targets: Vec<_> = rules()
                .filter(|(names, _)| !names.contains('='))
                .flat_map(|(names, _)| names.split_whitespace())
                .map(|name| pattern!(r"\$[({][^)}]*[)}]").replace_all(name, "%").into_owned())
                .collect();
            if !includes.all(is_known) || text.contains("$(eval") {
                return None;
            }
            Some(targets.into_iter().filter(|name| name != "%" || text.contains("\n%:")).collect())
        }
        Runner::Just => {
            let aliases = text.lines().filter_map(|line| line.strip_prefix("alias ").or(line.strip_prefix("mod ")));
            Some(
                rules()
                    .map(|(head, _)| head)
                    .chain(aliases)
                    .filter_map(|head| head.trim_start_matches('@').split(' ').next())
                    .map(str::to_owned)
                    .collect(),
            )
        }
    }
}

/// Returns the script calls in a shell command line.
pub fn script_calls(command: &str) -> Vec<Call> {
    let mut words = command.as_bytes().split(|byte| matches!(byte, b' ' | b'\t' | b'\n' | b';' | b'&' | b'|'));
    if !words.any(|word| matches!(word, b"npm" | b"pnpm" | b"yarn" | b"bun" | b"make" | b"just")) {
        return Vec::new();
    }
    simple_commands(command)
        .into_iter()
        .flat_map(split_make_targets)
        .filter_map(|command| parse_call(&command))
        .collect()
}

/// Splits a command line into its simple commands. One command with a plain comment after it needs no parser.
pub fn simple_commands(line: &str) -> Vec<&str> {
    let is_plain = |(code, _): &(&str, &str)| {
        code.ends_with([' ', '\t']) && !code.contains(['\'', '"', '`', '\\', '(', '{']) && !line.contains('\n')
    };
    let code = line.split_once('#').filter(is_plain).map_or(line, |(code, _)| code);
    planproof_shell::split(code).into_iter().map(|part| part.text).collect()
}

/// Splits `make a b` into `make a` and `make b`. Returns any other command unchanged.
fn split_make_targets(command: &str) -> Vec<String> {
    let Some(rest) = command.trim_start_matches(['$', ' ']).strip_prefix("make ") else {
        return vec![command.to_owned()];
    };
    let words: Vec<_> = rest.split_whitespace().filter(|word| !word.contains('=') && !word.starts_with("-j")).collect();
    // A longer list, or one with other words, is probably an English sentence.
    let are_targets =
        words.len() <= 3 && words.iter().all(|word| is_in_word_list(SCRIPT_WORDS, word) || word.contains(['-', '_']));
    if words.len() == 1 || (are_targets && !rest.contains(" -") && !words.iter().any(|word| word.starts_with('-'))) {
        return words.iter().map(|target| format!("make {target}")).collect();
    }
    vec![command.to_owned()]
}

/// Parses one simple command as a script call. Placeholder names, such as `my-script`, are ignored.
fn parse_call(command: &str) -> Option<Call> {
    let words: Vec<_> = command
        .split_whitespace()
        .skip_while(|word| ["$", "-", "run:", ">"].contains(word) || word.contains('='))
        .collect();
    let (runner, length) = match words[..] {
        _ if words.contains(&"--if-present") => return None,
        ["npm" | "pnpm" | "yarn" | "bun", "run" | "run-script", "-s" | "--silent", _, ..] => (Runner::Node, 4),
        ["npm" | "pnpm", "run" | "run-script", _, ..] => (Runner::Node, 3),
        // `yarn run` and `bun run` can also start a dependency's binary.
        ["yarn" | "bun", "run", name, ..] if name.contains(':') || is_in_word_list(SCRIPT_WORDS, name) => {
            (Runner::Node, 3)
        }
        ["npm", "test" | "start", ..] => (Runner::Node, 2),
        ["pnpm" | "yarn", name, ..]
            if name.contains(':')
                || (is_in_word_list(SCRIPT_WORDS, name) && !is_in_word_list("check deploy docs", name)) =>
        {
            (Runner::Node, 2)
        }
        ["make", _, ref rest @ ..]
            if rest.iter().all(|word| word.contains('=') || word.starts_with('-'))
                && !rest.contains(&"-C")
                && !rest.contains(&"-f") =>
        {
            (Runner::Make, 2)
        }
        ["just", _, ref rest @ ..] if rest.len() <= 2 => (Runner::Just, 2),
        _ => return None,
    };
    let name = words[length - 1].trim_matches(['"', '\'', ')']);
    let is_name = name.starts_with(|c: char| c.is_ascii_lowercase())
        && name.chars().all(|c| c.is_ascii_alphanumeric() || ":-_".contains(c))
        && !name.ends_with([':', '-']);
    let is_placeholder =
        byte_pattern!(r"^(my|your|some|foo|bar|xxx?|script|command|target|recipe|name|sure)\b").is_match(name);
    if !is_name || is_placeholder {
        return None;
    }
    Some(Call { runner, name: name.to_owned(), command: format!("{} {name}", words[..length - 1].join(" ")) })
}
