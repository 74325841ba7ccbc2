//! Rewrites a test command so that it runs only some test files, and no linter or build step around them.
//!
//! The result is a guess. It is used only after it has run tests on unmutated code.

use itertools::Itertools;
use planproof_gates::syntax::Language;
use planproof_model::files::{extension, is_test};
use planproof_model::paths::{file_name, folder, join};
use planproof_shell::{Operator, split};

/// The most scripts of a `package.json` that are followed, each calling the next.
const SCRIPT_DEPTH: usize = 4;

/// What a command is narrowed to.
#[derive(Clone, Copy)]
pub struct Narrowing<'a> {
    /// The files whose tests are to run, from the project's root.
    pub files: &'a [String],
    /// Stop at the first failure. A report then names only that one.
    pub stops_early: bool,
    /// Reads a file of the project.
    pub read: &'a dyn Fn(&str) -> Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Runner {
    Pytest,
    Unittest,
    Jest,
    Vitest,
    Mocha,
    Ava,
    Node,
    Cargo,
    Go,
    Maven,
    Gradle,
}

impl Narrowing<'_> {
    /// Returns the narrowed command. Returns `None` if its runner is unknown or has none of the files, or if the command
    /// already names a test file.
    pub fn apply(&self, command: &str) -> Option<String> {
        self.narrow_line(command, "", 0)
    }

    fn narrow_line(&self, line: &str, start: &str, depth: usize) -> Option<String> {
        let mut current = start.to_owned();
        for step in split(line) {
            let words = step.words()?;
            let is_plain = !step.text.contains(['$', '`', '<', '>', '(', '~']);
            if !is_plain || !matches!(step.operator, None | Some(Operator::And)) {
                return None;
            }
            match words.iter().map(String::as_str).collect::<Vec<_>>()[..] {
                ["cd", target] => current = join(&current, target)?,
                // The steps after these depend on them.
                ["export" | "source" | ".", ..] => return None,
                ref words => {
                    if let Some(narrowed) = self.narrow_step(words, &current, depth) {
                        return Some(narrowed);
                    }
                }
            }
        }
        None
    }

    fn narrow_step(&self, words: &[&str], current: &str, depth: usize) -> Option<String> {
        let Some((runner, end)) = Runner::find(words) else { return self.narrow_script(words, current, depth) };
        let (program, arguments) = words.split_at(end);
        let inside = |path: &'_ String| {
            if current.is_empty() {
                Some(path.clone())
            } else {
                Some(path.strip_prefix(current)?.strip_prefix('/')?.to_owned())
            }
        };
        let files: Vec<_> = self.files.iter().filter(|path| runner.runs(path)).filter_map(inside).collect();
        if files.is_empty() || (depth == 0 && arguments.iter().any(|word| runner.selects_tests(word))) {
            return None;
        }
        let kept: Vec<_> = arguments.iter().copied().filter(|word| !runner.selects_everything(word)).collect();
        // The new arguments are for the runner itself, so they go before any `--`.
        let (before, after) = kept.split_at(kept.iter().position(|word| *word == "--").unwrap_or(kept.len()));
        let selection = runner.selection(&files);
        let mut narrowed: Vec<&str> = [program, before].concat();
        if self.stops_early
            && let Some(option) = runner.stop_option()
        {
            narrowed.push(option);
        }
        narrowed.extend(selection.iter().map(String::as_str));
        narrowed.extend_from_slice(after);
        let line = narrowed.into_iter().map(quoted).collect::<Option<Vec<_>>>()?.join(" ");
        if current.is_empty() {
            return Some(line);
        }
        let tools = if depth > 0 { "PATH=\"$PWD/node_modules/.bin:$PATH\" " } else { "" };
        Some(format!("cd {} && {tools}{line}", quoted(current)?))
    }

    /// Follows `npm test` and its like into the script. In a workspace, that is the script of the tests' own package.
    fn narrow_script(&self, words: &[&str], current: &str, depth: usize) -> Option<String> {
        let (manager, arguments) = words.split_first()?;
        if depth >= SCRIPT_DEPTH
            || !["npm", "pnpm", "yarn", "bun", "turbo"].contains(manager)
            || arguments.contains(&"--")
        {
            return None;
        }
        let (options, names): (Vec<&str>, Vec<&str>) = arguments.iter().partition(|word| word.starts_with('-'));
        let ([name] | ["run" | "run-script", name]) = names[..] else { return None };
        let is_recursive = *manager == "turbo"
            || options.iter().any(|option| ["-r", "--recursive", "--workspaces", "-ws"].contains(option));
        let package = if is_recursive {
            let test = self.files.iter().find(|path| Runner::Node.runs(path))?;
            let mut folders =
                std::iter::successors(Some(folder(test)), |inner| Some(folder(inner))).take_while(|at| !at.is_empty());
            folders.find(|at| (self.read)(&format!("{at}/package.json")).is_some())?
        } else {
            current
        };
        let manifest: serde_json::Value = serde_json::from_str(&(self.read)(&join(package, "package.json")?)?).ok()?;
        self.narrow_line(manifest["scripts"][name].as_str()?, package, depth + 1)
    }
}

/// Quotes a word. An assignment before a command keeps its name outside the quotes.
fn quoted(word: &str) -> Option<String> {
    let (name, value) = match word.split_once('=') {
        Some((name, _)) if name.chars().all(|c| c.is_ascii_alphanumeric() || "_-.".contains(c)) => {
            word.split_at(name.len() + 1)
        }
        _ => ("", word),
    };
    Some(format!("{name}{}", shlex::try_quote(value).ok()?))
}

impl Runner {
    /// Returns the runner that the words start, and the index of its first argument.
    fn find(words: &[&str]) -> Option<(Self, usize)> {
        words.iter().enumerate().find_map(|(index, word)| {
            let started_by =
                |program: &str| words[..index].iter().any(|earlier| file_name(earlier).starts_with(program));
            let runner = match file_name(word) {
                "pytest" | "py.test" => Self::Pytest,
                "unittest" if started_by("python") => Self::Unittest,
                "jest" | "jest.js" => Self::Jest,
                "vitest" => Self::Vitest,
                "mocha" | "_mocha" => Self::Mocha,
                "ava" => Self::Ava,
                "--test" if started_by("node") || started_by("tsx") => Self::Node,
                "test" if started_by("cargo") => Self::Cargo,
                "test" if index > 0 && file_name(words[index - 1]) == "go" => Self::Go,
                "test" if started_by("gradle") && index + 1 == words.len() => Self::Gradle,
                "mvn" | "mvnw" => Self::Maven,
                _ => return None,
            };
            Some((runner, index + 1))
        })
    }

    fn runs(self, path: &str) -> bool {
        let language = Language::of(path);
        match self {
            Self::Pytest | Self::Unittest => language == Some(Language::Python),
            Self::Jest | Self::Vitest | Self::Mocha | Self::Ava | Self::Node => {
                matches!(language, Some(Language::JavaScript | Language::TypeScript))
            }
            Self::Cargo => language == Some(Language::Rust),
            Self::Go => language == Some(Language::Go),
            Self::Maven | Self::Gradle => language == Some(Language::Java),
        }
    }

    /// Returns whether an argument already limits the run to some tests.
    fn selects_tests(self, word: &str) -> bool {
        let is_file = self.runs(word.split("::").next().unwrap_or(word)) && !word.contains('*');
        let is_module = self == Self::Unittest && word.contains('.') && word != "." && !word.contains('*');
        is_file
            || is_module
            || ["-k", "--test", "--lib", "--doc", "-run", "--tests"].contains(&word)
            || word.starts_with("-Dtest=")
    }

    /// Returns whether an argument would bring all tests back, or keep the runner from stopping.
    fn selects_everything(self, word: &str) -> bool {
        match self {
            Self::Cargo => ["--all-targets", "--no-fail-fast"].contains(&word),
            Self::Go => word.ends_with("...") || word == ".",
            Self::Unittest | Self::Maven | Self::Gradle => false,
            _ => {
                let is_test_folder = ["test", "tests", "spec", "__tests__"]
                    .iter()
                    .any(|name| word.trim_start_matches("./").starts_with(name));
                !word.starts_with('-')
                    && (word.contains('*')
                        || (is_test_folder
                            && (word.ends_with('/') || !word.trim_start_matches("./").contains(['/', '.']))))
            }
        }
    }

    fn stop_option(self) -> Option<&'static str> {
        match self {
            Self::Pytest => Some("-x"),
            Self::Unittest => Some("--failfast"),
            Self::Jest | Self::Mocha => Some("--bail"),
            Self::Vitest => Some("--bail=1"),
            Self::Ava | Self::Gradle => Some("--fail-fast"),
            Self::Go => Some("-failfast"),
            Self::Node | Self::Cargo | Self::Maven => None,
        }
    }

    /// Returns the arguments that select the tests of these files.
    fn selection(self, files: &[String]) -> Vec<String> {
        let stem = |path: &String| file_name(path).trim_end_matches(extension(path)).trim_end_matches('.').to_owned();
        let each = |option: &str, values: Vec<String>| {
            values.into_iter().unique().flat_map(|value| [option.to_owned(), value]).collect::<Vec<_>>()
        };
        let paths = |options: &[&str]| {
            options
                .iter()
                .map(|option| (*option).to_owned())
                .chain(files.iter().map(|path| format!("./{path}")))
                .collect()
        };
        match self {
            Self::Pytest | Self::Mocha | Self::Ava | Self::Node => paths(&[]),
            Self::Jest => paths(&["--coverage=false", "--runTestsByPath"]),
            Self::Vitest => paths(&["--coverage.enabled=false"]),
            Self::Unittest => each("-k", files.iter().map(stem).collect()),
            Self::Gradle => each("--tests", files.iter().map(stem).collect()),
            Self::Maven => vec![
                format!("-Dtest={}", files.iter().map(stem).join(",")),
                "-Dsurefire.failIfNoSpecifiedTests=false".to_owned(),
            ],
            Self::Go => files.iter().map(|path| format!("./{}", folder(path))).unique().collect(),
            Self::Cargo => {
                let is_target = |path: &&String| file_name(folder(path)) == "tests" && !path.contains("src/");
                let targets: Vec<_> = files.iter().filter(is_target).map(stem).collect();
                let has_modules = files.iter().any(|path| is_test(path) && !is_target(&path) && !path.contains("src/"));
                // `--tests` leaves out only the doctests, which are the slowest to build.
                if targets.is_empty() || has_modules {
                    return vec!["--tests".to_owned()];
                }
                [vec!["--lib".to_owned()], each("--test", targets)].concat()
            }
        }
    }
}
