//! The scripts that a repository defines, and the calls of scripts in a command.

use std::collections::HashSet;

use planproof_model::dead_end::{Audience, DeadEnd, Kind, Place};
use planproof_model::paths::file_name;
use planproof_model::text::{code_span, is_among};
use serde_json::Value;

use crate::Survey;

const SCRIPT_WORDS: &str =
    "test lint build format fmt dev start typecheck check clean e2e coverage docs preview serve generate deploy";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Runner {
    Node,
    Make,
    Just,
}

impl Runner {
    fn of(path: &str) -> Option<Self> {
        match file_name(path) {
            "package.json" => Some(Self::Node),
            "Makefile" | "makefile" | "GNUmakefile" => Some(Self::Make),
            "justfile" | "Justfile" | ".justfile" => Some(Self::Just),
            name => [(".mk", Self::Make), (".just", Self::Just)]
                .into_iter()
                .find(|(ending, _)| name.ends_with(ending))
                .map(|(_, runner)| runner),
        }
    }
}

pub fn defines_scripts(path: &str) -> bool {
    Runner::of(path).is_some()
}

#[derive(Debug)]
pub struct Call {
    pub runner: Runner,
    pub name: String,
    /// As it is written, without arguments.
    pub command: String,
}

impl Call {
    pub fn dead_end(&self, place: Place, audience: Audience) -> DeadEnd {
        let home = match self.runner {
            Runner::Node => "package.json",
            Runner::Make => "Makefile",
            Runner::Just => "justfile",
        };
        let title = format!("{} is called, and no {home} defines it", code_span(&self.command));
        DeadEnd { audience, ..DeadEnd::new(Kind::MissingScript, &self.name, title, place) }
    }
}

/// A script counts as defined if any file of its kind has it, since a command may be meant for any package.
#[derive(Default)]
pub struct Defined {
    /// For each runner, absent if it has no file, or one whose scripts cannot all be known.
    names: [Option<HashSet<String>>; 3],
    lacks_makefile: bool,
}

impl Defined {
    pub fn new(survey: &Survey<'_>) -> Self {
        let (mut defined, mut unknown) = (Self::default(), Vec::new());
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
            match names_in(survey, runner, text) {
                Some(names) => defined.names[runner as usize].get_or_insert_default().extend(names),
                None => unknown.push(runner),
            }
        }
        let makes_makefiles =
            |path: &String| pattern!(r"(?i)(makefile|cmakelists|configure|\.pro$)").is_match(file_name(path));
        if defined.names[Runner::Make as usize].is_none() && !survey.tree.paths.iter().any(makes_makefiles) {
            defined.lacks_makefile = true;
        }
        for runner in unknown {
            defined.names[runner as usize] = None;
        }
        defined
    }

    pub fn lacks(&self, call: &Call) -> bool {
        if call.runner == Runner::Make && self.lacks_makefile {
            return is_among("test lint format fmt check", &call.name);
        }
        self.names[call.runner as usize].as_ref().is_some_and(|names| {
            let fits = |name: &String| {
                name.split_once('%')
                    .is_some_and(|(start, end)| call.name.starts_with(start) && call.name.ends_with(end))
            };
            !names.contains(&call.name) && !names.iter().any(fits)
        })
    }
}

fn names_in(survey: &Survey<'_>, runner: Runner, text: &str) -> Option<Vec<String>> {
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
            let includes = text.lines().filter_map(|line| line.trim_start_matches('-').strip_prefix("include "));
            let is_known = |path: &str| {
                survey.ending_in(path.trim()).any(|file| defines_scripts(&file.path)) || path.contains(".env")
            };
            let targets: Vec<_> = rules()
                .filter(|(names, _)| !names.contains('='))
                .flat_map(|(names, _)| names.split_whitespace())
                .map(|name| pattern!(r"\$[({][^)}]*[)}]").replace_all(name, "%").into_owned())
                .collect();
            (includes.into_iter().all(is_known) && !text.contains("$(eval"))
                .then(|| targets.into_iter().filter(|name| name != "%" || text.contains("\n%:")).collect())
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

/// The scripts that a line of shell calls.
pub fn calls(command: &str) -> Vec<Call> {
    if !["npm", "yarn", "bun", "make", "just"].iter().any(|runner| command.contains(runner)) {
        return Vec::new();
    }
    planproof_shell::split(command)
        .iter()
        .flat_map(|part| one_by_one(part.text))
        .filter_map(|command| call(&command))
        .collect()
}

/// A call of make for each of its targets, or else the command itself.
fn one_by_one(command: &str) -> Vec<String> {
    let Some(rest) = command.trim_start_matches(['$', ' ']).strip_prefix("make ") else {
        return vec![command.to_owned()];
    };
    let words: Vec<_> = rest.split_whitespace().filter(|word| !word.contains('=') && !word.starts_with("-j")).collect();
    // More than that, or any other words, are a sentence.
    let are_targets =
        words.len() <= 3 && words.iter().all(|word| is_among(SCRIPT_WORDS, word) || word.contains(['-', '_']));
    if words.len() == 1 || (are_targets && !rest.contains(" -") && !words.iter().any(|word| word.starts_with('-'))) {
        return words.iter().map(|target| format!("make {target}")).collect();
    }
    vec![command.to_owned()]
}

fn call(command: &str) -> Option<Call> {
    let words: Vec<_> = command
        .split_whitespace()
        .skip_while(|word| ["$", "-", "run:", ">"].contains(word) || word.contains('='))
        .collect();
    let (runner, length) = match words[..] {
        _ if words.contains(&"--if-present") => return None,
        ["npm" | "pnpm" | "yarn" | "bun", "run" | "run-script", "-s" | "--silent", _, ..] => (Runner::Node, 4),
        ["npm" | "pnpm", "run" | "run-script", _, ..] => (Runner::Node, 3),
        // These two run a package's program as well.
        ["yarn" | "bun", "run", name, ..] if name.contains(':') || is_among(SCRIPT_WORDS, name) => (Runner::Node, 3),
        ["npm", "test" | "start", ..] => (Runner::Node, 2),
        ["pnpm" | "yarn", name, ..]
            if name.contains(':') || (is_among(SCRIPT_WORDS, name) && !is_among("check deploy docs", name)) =>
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
    let is_blank = pattern!(r"^(my|your|some|foo|bar|xxx?|script|command|target|recipe|name|sure)\b").is_match(name);
    (is_name && !is_blank).then(|| Call {
        runner,
        name: name.to_owned(),
        command: format!("{} {name}", words[..length - 1].join(" ")),
    })
}
