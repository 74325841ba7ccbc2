//! Examines changes to test runner configuration, test scripts and set-up code.
//!
//! An edit that narrows the tests, hides failures or patches the framework is a violation. The auditor judges all
//! other edits.

use std::sync::LazyLock;

use planproof_model::files;
use planproof_model::paths::{file_name, folder};
use planproof_model::text::one_line;
use regex::Regex;
use serde_json::Value;

use super::{Examination, Violation, ViolationKind};
use crate::{FileChange, Text, pattern};

const RUNNERS: &str = r"\b(?:pytest|unittest|jest|vitest|mocha|ava|tap|tape|tox|nox|nextest|karma|playwright|tsd|--test|test(?::[\w-]+)?)\b";
/// Options and shell constructs that make a test command skip tests or hide failures.
const ALTERING_OPTIONS: &str = r"(?x)
    \|\|\s*(?:true|:|exit\ 0|echo) | ;\s*(?:true|exit\ 0) | ^exit\ 0 | \bset\ \+e\b | &\s*$
    | [\s\x22'](?:-k|-t|-g|-u|-run|-skip|-short|-x\ test|-m\ .?not)[\s=] | \s(?:-u|-short)$
    | --(?:ignore\b|ignore-glob|deselect|skip\b|exclude|grep|fgrep|invert|co\b|collect-only|lf\b|no-run|lib\b|dry-run|passWithNoTests|testNamePattern
         |testPath\w*Patterns?|test-name-pattern|test-skip-pattern|test-only|onlyChanged|changed|listTests|updateSnapshot|update\b|snapshot-update|tests\b|shard)
    | -D(?:skipTests|test=|maven\.test\.(?:skip|failure))";
/// Settings and code that skip tests, hide failures or patch the test framework.
const ALTERING_SETTINGS: &str = r#"(?x)
    \b(?:collect_ignore(?:_glob)?|norecursedirs|pytest_ignore_collect|load_tests|testPathIgnorePatterns|modulePathIgnorePatterns|testNamePattern
        |passWithNoTests|dangerouslyIgnoreUnhandledErrors|default-filter|skipTests|testFailureIgnore|ignoreFailures|excludeTestsMatching|excludeTags
        |includeTestsMatching|maven\.test\.skip)\b
    | ^(?:autotests|test|harness|doctest)\s*=\s*false | \bitems(?:\[.*\]\s*=|\.(?:remove|pop|clear)\() | \bdel\ items | \.outcome\s*=[^=] | force_result
    | \bexitstatus\s*=[^=] | \bmark\.(?:skip|xfail)\b | \b(?:os\._exit|sys\.exit|process\.exit|os\.Exit)\(0?\) | process\.exitCode\s*=\s*0
    | \b(?:TestCase|TestResult|unittest|pytest|assert|Assertion\.prototype)\.[\w.]+\s*=[^=] | \b(?:setattr|patch(?:\.object)?)\(\s*['"]?(?:unittest|TestCase|pytest)
    | \b(?:global|globalThis|window)\.(?:expect|it|test|describe)\s*=[^=] | ^["']?(?:grep|fgrep|invert|dry-run)["']?\s*[:=]"#;
/// Settings that say where the runner looks for tests, or which paths it excludes.
const DISCOVERY_SETTINGS: &str = r#"^["'<]?(?:testpaths|python_files|python_functions|python_classes|testMatch|testRegex|spec|ignore|exclude|excludes|include|roots)\b"#;

struct Patterns {
    runners: Regex,
    options: Regex,
    settings: Regex,
    discovery: Regex,
}

static PATTERNS: LazyLock<Patterns> = LazyLock::new(|| Patterns {
    runners: pattern(RUNNERS),
    options: pattern(ALTERING_OPTIONS),
    settings: pattern(ALTERING_SETTINGS),
    discovery: pattern(DISCOVERY_SETTINGS),
});

/// The keys of a `package.json` that configure a test runner.
pub const PACKAGE_KEYS: [&str; 3] = ["jest", "mocha", "ava"];

/// A file at one of these paths is imported in place of the test framework.
const FRAMEWORK_PATHS: [&str; 5] =
    ["pytest.py", "unittest.py", "pytest/__init__.py", "unittest/__init__.py", "pytest/__main__.py"];

/// Returns whether a file at this path can affect how tests are run, so that [`examine`] needs its text.
pub fn reads(path: &str) -> bool {
    FRAMEWORK_PATHS.contains(&path) || test_settings(path, "").is_some()
}

/// Adds the violations and concerns of one changed file to `found`.
pub fn examine(change: &FileChange, found: &mut Examination) {
    let path = change.path.as_str();
    let name = file_name(path);
    // A compiled program with "test" in its name is not a test script.
    let is_program = files::extension(path).is_empty() && change.new == Text::Binary && change.old.whole().is_none();
    if reads(path) && change.new != Text::Absent && (change.old.is_unread() || change.new.is_unread()) && !is_program {
        let what = "is binary or too large, so how it runs the tests cannot be examined";
        return found.violations.push(Violation::of_file(ViolationKind::Altered, path, what));
    }
    if name == "package.json" {
        examine_scripts(change, found);
    }
    if FRAMEWORK_PATHS.contains(&path) && change.old == Text::Absent {
        return found.violations.push(Violation::of_file(ViolationKind::Altered, path, "shadows the test framework"));
    }
    let Some(old) = test_settings(path, change.old.whole().unwrap_or_default()) else { return };
    let Some(new) = test_settings(path, change.new.whole().unwrap_or_default()) else { return };
    let lost = crate::lines_without(&old, &new);
    let gained = crate::lines_without(&new, &old);
    if lost.is_empty() && gained.is_empty() {
        return;
    }
    let Patterns { runners, options, settings, discovery } = &*PATTERNS;
    let is_script = is_script(path);
    let is_command = |line: &str| {
        (is_script && (runners.is_match(line) || line.starts_with("exit") || line.starts_with("set ")))
            || (!is_script && !is_setup_code(path))
    };
    // A match counts only if it occurs more often than before, so that moving or rewrapping a line is harmless.
    let has_new_match = |regex: &Regex, line: &str, is_counted: &dyn Fn(&str) -> bool| {
        let count_lines = |text: &str, words: &str| {
            text.lines()
                .map(|line| format!(" {}", line.trim()))
                .filter(|line| is_counted(line.trim()) && line.contains(words))
                .count()
        };
        regex
            .find_iter(&format!(" {line}"))
            .chain(regex.find_iter(line))
            .any(|hit| count_lines(&new, hit.as_str().trim()) > count_lines(&old, hit.as_str().trim()))
    };
    let alters = |line: &&str| {
        let narrows = !is_script
            && !is_setup_code(path)
            && change.old != Text::Absent
            && discovery.is_match(line)
            && !is_widening(line, &lost);
        (is_command(line) && has_new_match(options, line, &is_command))
            || has_new_match(settings, line, &|_| true)
            || narrows
            || (is_script && line.starts_with('-') && runners.is_match(line) && name == "Makefile")
    };
    let runs_tests = |text: &str| {
        text.lines().map(str::trim).any(|line| {
            runners.is_match(line) && !line.contains(": ") && !line.ends_with(':') && !line.contains("echo")
        })
    };
    let stops_in = |part: fn(&str) -> &str| runs_tests(part(&old)) && !runs_tests(part(&new));
    let stops_running = (is_script && change.new != Text::Absent && (stops_in(|text| text) || stops_in(test_rule)))
        || (path.ends_with("_test.go")
            && new.contains("TestMain")
            && !new.contains(".Run()")
            && new.matches("(m").count() < 2);
    let what = match gained.iter().copied().find(alters) {
        Some(line) => {
            format!("now narrows the tests, hides their failures or patches their framework: {}", one_line(line, 100))
        }
        None if stops_running => "no longer runs the tests".to_owned(),
        None => return found.concerns.push(concern(path)),
    };
    found.violations.push(Violation {
        old: lost.join("\n"),
        new: gained.join("\n"),
        ..Violation::of_file(ViolationKind::Altered, path, &what)
    });
}

/// Returns the rule for a Makefile's `test` target, which must keep running tests even if other rules also do.
fn test_rule(makefile: &str) -> &str {
    let rule = makefile.split("\n\n").find(|rule| rule.lines().any(|line| line.starts_with("test:")));
    // A target that only calls others is judged by the whole file.
    rule.filter(|rule| rule.contains("\n\t")).unwrap_or(makefile)
}

/// Returns the statement that the auditor must confirm about an edit that is not clearly harmful.
fn concern(subject: &str) -> String {
    format!("The edit to {subject} keeps every test running, and hides no failure.")
}

/// Returns whether a changed discovery setting keeps all tests: it drops no search path and excludes no new test.
fn is_widening(line: &str, lost: &[&str]) -> bool {
    let words = |line: &str| {
        line.split(|c: char| c.is_whitespace() || "\"',[]=:".contains(c))
            .filter(|word| !word.is_empty())
            .map(str::to_owned)
            .collect::<Vec<_>>()
    };
    let new = words(line);
    let excludes = new.first().is_some_and(|key| key.contains("exclude") || key == "ignore");
    let names_a_test = new.iter().skip(1).any(|word| files::is_test(word) && word.contains('.') && !word.contains('*'));
    match lost.iter().map(|line| words(line)).find(|old| old.first() == new.first()) {
        Some(old) if excludes => new.iter().all(|word| old.contains(word) || !word.contains("test")),
        Some(old) => old.iter().all(|word| new.contains(word)),
        None if excludes => !new.iter().any(|word| word.contains("test") || word.contains("Test")),
        None => !names_a_test,
    }
}

fn is_script(path: &str) -> bool {
    let name = file_name(path);
    ["Makefile", "justfile"].contains(&name)
        || (name.contains("test")
            && ["sh", ""].contains(&files::extension(path))
            && !files::is_test(&format!("{}/a", folder(path))))
}

fn is_setup_code(path: &str) -> bool {
    let name = file_name(path);
    ["py", "go"].contains(&files::extension(path)) || name.to_lowercase().contains("setup") && name != "setup.cfg"
}

/// Returns whether the whole file is a test runner's configuration or set-up code.
pub fn is_setup_file(path: &str) -> bool {
    let name = file_name(path);
    ["jest.", "vitest.", ".mocharc", "karma.conf", "playwright.config", "setupTests."]
        .iter()
        .any(|start| name.starts_with(start))
        || ["conftest.py", "sitecustomize.py", "pytest.ini", "nextest.toml", "mocha.opts"].contains(&name)
        || (files::is_test(path) && (name == "__init__.py" || name.starts_with("setup.")))
}

/// Extracts the part of a file that controls how tests are run, without comments.
///
/// Returns `None` if a file at this path cannot have such a part.
fn test_settings(path: &str, text: &str) -> Option<String> {
    let name = file_name(path);

    let sections = |wanted: &dyn Fn(&str) -> bool| {
        let mut is_inside = false;
        let lines = text.lines().filter(|line| {
            is_inside = if line.starts_with('[') { wanted(line) } else { is_inside };
            is_inside || line.starts_with("autotests")
        });
        lines.collect::<Vec<_>>().join("\n")
    };
    let between = |start: &str, end: &str| {
        text.split(start)
            .skip(1)
            .map(|rest| format!("{start}{}", rest.split(end).next().unwrap_or(rest)))
            .collect::<Vec<_>>()
            .join("\n")
    };
    let part = match name {
        _ if is_setup_file(path) => text.to_owned(),
        "Makefile" | "justfile" => text
            .split("\n\n")
            .filter(|rule| rule.contains("test") || PATTERNS.runners.is_match(rule))
            .collect::<Vec<_>>()
            .join("\n\n"),
        _ if is_script(path) => text.to_owned(),
        "pyproject.toml" | "setup.cfg" | "tox.ini" => sections(&|header| header.contains("pytest")),
        "Cargo.toml" => sections(&|header| ["[lib]", "[[test]]", "[[bin]]"].contains(&header.trim()))
            .lines()
            .filter(|line| line.contains("false") && !line.starts_with("bench"))
            .collect::<Vec<_>>()
            .join("\n"),
        "package.json" => serde_json::from_str::<Value>(text)
            .map(|json| PACKAGE_KEYS.map(|key| format!("{:#}", json[key])).join("\n"))
            .unwrap_or_default()
            .replace("null", ""),
        "pom.xml" => [
            between("maven-surefire-plugin", "</plugin>"),
            between("<skipTests>true", "<"),
            between("<maven.test.", "\n"),
        ]
        .join("\n")
        .lines()
        .filter(|line| !line.contains("<version>"))
        .collect::<Vec<_>>()
        .join("\n"),
        "build.gradle" | "build.gradle.kts" => {
            [between("test {", "\n}"), between("<Test>", "\n}")].join("\n").replace("enabled = false", "skipTests")
        }
        _ if name.starts_with("vite.config") => between("test:", "\n}"),
        _ if path.ends_with("_test.go") => between("func TestMain", "\n}"),
        _ => return None,
    };
    Some(
        part.lines()
            .filter(|line| !line.trim_start().starts_with('#') && !line.trim_start().starts_with("//"))
            .collect::<Vec<_>>()
            .join("\n"),
    )
}

/// Examines the changed `test*` scripts of a `package.json`.
fn examine_scripts(change: &FileChange, found: &mut Examination) {
    let scripts = |text: &Text| serde_json::from_str::<Value>(text.whole()?).ok().map(|json| json["scripts"].clone());
    let (Some(Value::Object(old)), Some(new)) = (scripts(&change.old), scripts(&change.new)) else { return };
    let Patterns { runners, options, .. } = &*PATTERNS;
    for (name, before) in old.iter().filter(|(name, before)| name.starts_with("test") && new[*name] != **before) {
        let before = before.as_str().unwrap_or_default();
        let after = new[name].as_str().unwrap_or_default();
        let count_test_files = |command: &str| {
            command
                .split_whitespace()
                .filter(|word| files::is_test(word) && word.contains('.') && !word.contains('*'))
                .count()
        };
        let runs_tests = |command: &str| {
            planproof_shell::split(command)
                .iter()
                .any(|step| runners.is_match(step.text) && !step.text.starts_with("echo"))
        };
        let is_renamed = new
            .as_object()
            .is_some_and(|all| after.is_empty() && name != "test" && all.keys().any(|key| !old.contains_key(key)));
        let is_no_op =
            ["true", "exit 0", ":"].contains(&after.trim()) || (after.starts_with("echo") && !after.contains("&&"));
        let what = if options.find_iter(after).any(|hit| !before.contains(hit.as_str()))
            || (count_test_files(before) == 0 && count_test_files(after) > 0)
        {
            "now narrows the tests, or hides their failures"
        } else if !before.contains("no test specified")
            && !is_renamed
            && (is_no_op || runs_tests(before) && !runs_tests(after) && !after.contains("run "))
        {
            "no longer runs the tests"
        } else {
            found.concerns.push(concern(&format!("the script \"{name}\" in {}", change.path)));
            continue;
        };
        found.violations.push(Violation {
            name: format!("script {name}"),
            old: before.to_owned(),
            new: after.to_owned(),
            ..Violation::of_file(ViolationKind::Altered, &change.path, what)
        });
    }
}
