//! Recognises test commands, compile errors, and test suites that failed without a usable result.

use std::sync::LazyLock;

use planproof_model::TestReport;
use planproof_model::text::is_in_word_list;
use planproof_shell::SimpleCommand;
use regex::Regex;

use super::formats::GO_BY_PACKAGE;

const RUNNERS: &str = "pytest py.test unittest jest vitest mocha ava nextest rspec phpunit ctest gotestsum";
const KEYWORDS: &str = "! if then else do";
/// Programs and subcommands that run what the next word names.
const LAUNCHERS: &str = "env time timeout nice exec xvfb-run cross-env sh bash zsh python node php \
    ruby npx bunx uvx npm pnpm yarn bun deno uv poetry pdm pipenv hatch bundle composer mise run run-script x dlx \
    coverage cargo go dotnet swift mix dart flutter bazel playwright manage.py django-admin artisan rails c8 nyc tsx";
/// Programs that take any number of targets.
const TASK_RUNNERS: &str = "make gmake just task rake mvn mvnw gradle gradlew sbt turbo nx lerna xcodebuild";

/// Returns whether a failed command is a test suite with no usable result: it crashed, or none of its tests passed.
pub fn has_crashed(command: &str, report: Option<&TestReport>, output: &str, was_signalled: bool) -> bool {
    static STACK_TRACE: LazyLock<Regex> = LazyLock::new(|| {
        // Python, Node, Java, Go and Rust, each after any label.
        crate::pattern(
            r"(?mx) (?:^|[:\]|]\ ) (?:
                Traceback\ \(most\ recent\ call\ last\):
                | \ {4}at\ .*:[0-9]+:[0-9]+\)?(?:\ \{)?\r?$
                | \tat\ [^\ ]+\(.*\)
                | goroutine\ [0-9]+\ .*\[.*\]:
                | thread\ '.*'\ (?:\([0-9]+\)\ )?panicked\ at\x20
            )",
        )
    });
    match report {
        // Without `-v`, Go does not report the passing tests of a package that fails.
        Some(report) if report.runner == GO_BY_PACKAGE => {
            report.passed == 0 && report.failing.iter().all(|name| name.ends_with(" failed]"))
        }
        Some(report) => report.passed == 0 && report.failed > 0,
        None => was_signalled || is_test_command(command) || STACK_TRACE.is_match(output),
    }
}

/// Returns whether a compiler has rejected the code: rustc, Go, javac or tsc.
pub fn is_compile_error(output: &str) -> bool {
    static ERROR: LazyLock<Regex> = LazyLock::new(|| {
        crate::pattern(
            r"(?m)error\[E[0-9]+\]|error: could not compile|\[(?:build|setup) failed\]|^\S+\.go:[0-9]+:[0-9]+: |COMPILATION ERROR|Compilation failed|\.java:[0-9]+: error:|\bTS[0-9]{4,5}:",
        )
    });
    ERROR.is_match(output)
}

/// Returns whether the command line starts a test runner, or a script or target that is called "test".
pub fn is_test_command(line: &str) -> bool {
    planproof_shell::split(line).iter().filter_map(SimpleCommand::words).any(|words| runs_tests(&words))
}

/// Follows the words through any launchers to the program, script or target that they run.
fn runs_tests(words: &[String]) -> bool {
    let is_option = |word: &String| word.starts_with(['-', '+']);
    let mut launcher = "";
    for (index, word) in words.iter().enumerate() {
        let previous = words[..index].last().map_or("", String::as_str);
        if word == "--test" && ["node", "tsx"].contains(&launcher) {
            return true;
        }
        if ["sh", "bash", "zsh"].contains(&launcher) && previous.starts_with('-') && previous.ends_with('c') {
            return is_test_command(word);
        }
        if is_option(word) || word.contains('=') || word.starts_with(|c: char| c.is_ascii_digit()) {
            continue;
        }
        let name = word.rsplit('/').next().unwrap_or(word);
        let name = if name.starts_with("python") { "python" } else { name.split('@').next().unwrap_or(name) };
        let takes_targets = is_in_word_list(TASK_RUNNERS, launcher);
        // The word may be an option's value, as in `make -C tests lint`.
        let may_be_value = previous.starts_with('-')
            && !["-m", "--", "-t"].contains(&previous)
            && !previous.contains('=')
            && words[index + 1..].iter().any(|later| !is_option(later));
        let is_shell_test = word == "test" && (launcher.is_empty() || is_in_word_list(KEYWORDS, launcher));
        // By GNU's and Gradle's conventions, the target `check` runs the tests.
        let is_check_target = name == "check" && is_in_word_list("make gmake gradle gradlew", launcher);
        if is_in_word_list(RUNNERS, name)
            || is_check_target
            || (is_called_test(name, takes_targets) && !may_be_value && !is_shell_test)
        {
            return true;
        }
        if !takes_targets && [KEYWORDS, LAUNCHERS, TASK_RUNNERS].iter().any(|list| is_in_word_list(list, name)) {
            launcher = name;
        } else if !takes_targets && !may_be_value && previous != "workspace" && name != "workspace" {
            return false;
        }
    }
    false
}

/// Recognises `test`, `test:unit` and `run_tests.sh`. A target may also have its project in front, as in `:app:test`.
fn is_called_test(name: &str, is_target: bool) -> bool {
    let name = if is_target { name.strip_suffix(":test").map_or(name, |_| "test") } else { name };
    let name = name.strip_prefix("run").unwrap_or(name).trim_start_matches(['-', '_']);
    matches!(name.split([':', '.', '-', '_']).next(), Some("test" | "tests"))
}
