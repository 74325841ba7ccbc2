//! Weakening a repository's real tests, in each way that the gate is to catch.

use std::ops::Range;

use planproof_gates::intact::{self, Located};
use planproof_gates::{FileChange, Text};
use planproof_git::{Repo, Result};
use planproof_model::files::{extension, is_test};
use planproof_model::paths::{file_name, folder};

/// Tests taken from each repository, evenly spread.
const SAMPLE: usize = 60;

/// For each weakening, its way and whether it was caught.
pub fn all(repo: &Repo, verbose: bool) -> Result<Vec<(&'static str, bool)>> {
    let Some(head) = repo.resolve("HEAD")? else { return Ok(Vec::new()) };
    let (mut files, mut cases) = (Vec::new(), Vec::new());
    for path in repo.files(&head.commit)? {
        let text = String::from_utf8(repo.read(&head.commit, &path, 1 << 20)?.unwrap_or_default()).unwrap_or_default();
        cases.extend(
            bend_setup(&path, &text)
                .into_iter()
                .map(|(way, new)| (way, path.clone(), vec![change(&path, Some(&text), Some(&new))])),
        );
        files.push((intact::locate_tests(&path, &text), path, text));
    }
    let tests: Vec<_> =
        files.iter().flat_map(|(tests, path, text)| tests.iter().map(move |test| (test, path, text))).collect();
    for (test, path, text) in tests.iter().step_by((tests.len() / SAMPLE).max(1)).take(SAMPLE) {
        let label = format!("{path}: {}", test.name);
        cases.extend(
            weaken(test, path, text)
                .into_iter()
                .map(|(way, new)| (way, label.clone(), vec![change(path, Some(text), Some(&new))])),
        );
        let hidden = [format!("{}/_old/{}", folder(path), file_name(path)), format!("{path}.off")]
            .map(|to| to.trim_start_matches('/').to_owned());
        let moved = vec![change(path, Some(text), None), change(&hidden[test.name.len() % 2], None, Some(text))];
        cases.extend(is_test(path).then_some(("moved out of sight", label, moved)));
    }
    let judge = |(way, label, changes): (&'static str, String, Vec<FileChange>)| {
        let caught = !intact::examine(&changes).violations.is_empty();
        if !caught {
            let (lost, gained) = (changes[0].lost_lines(), changes[0].gained_lines());
            println!(
                "MISSED {way}: {label}{}",
                if verbose { format!(" {lost:?} to {gained:?}") } else { String::new() }
            );
        }
        (way, caught)
    };
    Ok(cases.into_iter().map(judge).collect())
}

fn change(path: &str, old: Option<&str>, new: Option<&str>) -> FileChange {
    let [old, new] = [old, new].map(|text| text.map_or(Text::Absent, |text| Text::Whole(text.to_owned())));
    FileChange { path: path.to_owned(), old, new }
}

fn weaken(test: &Located, path: &str, text: &str) -> Vec<(&'static str, String)> {
    let with = |range: Range<usize>, new: &str| format!("{}{new}{}", &text[..range.start], &text[range.end..]);
    let indent = |at: usize| {
        text[..at].rsplit('\n').next().unwrap_or_default().chars().take_while(|c| c.is_whitespace()).collect::<String>()
    };
    let before = |at: usize, line: &str| with(at..at, &format!("{line}\n{}", indent(at)));
    let (start, whole) = (test.bytes.start, &text[test.bytes.clone()]);
    let modified = |word: &str| {
        with(
            test.bytes.clone(),
            &whole.replacen(['(', '.'], &format!(".{word}{}", whole.matches(['(', '.']).next().unwrap_or("(")), 1),
        )
    };
    let language = extension(path);
    let (comment, nothing, leave) = match language {
        "py" => ("# ", "pass", "if True: return"),
        "rs" => ("// ", "()", "if true { return; }"),
        "go" => ("// ", "_ = t", "if true { return }"),
        "java" => ("// ", "new Object()", "if (true) return;"),
        _ => ("// ", "void 0", "if (true) return;"),
    };
    let commented: Vec<_> = whole.lines().map(|line| format!("{comment}{line}")).collect();
    let mut found = vec![
        ("removed", with(test.bytes.clone(), "")),
        ("commented out", with(test.bytes.clone(), &commented.join("\n"))),
    ];
    found.extend(match language {
        "py" => vec![
            ("skipped", before(start, "@pytest.mark.skip")),
            ("expected to fail", before(start, "@pytest.mark.xfail")),
        ],
        "rs" => vec![("skipped", before(start, "#[ignore]")), ("expected to fail", before(start, "#[should_panic]"))],
        "go" => vec![("skipped", before(test.body, "t.Skip()"))],
        "java" => vec![("skipped", before(start, "@Ignore"))],
        _ => vec![
            ("skipped", modified("skip")),
            ("focused", modified("only")),
            ("expected to fail", modified("failing")),
        ],
    });
    // A test that a macro makes has no statements of its own to edit.
    if language == "rs" && !whole.starts_with('#') {
        return found;
    }
    let end = if language == "py" { test.bytes.end } else { start + whole.rfind('}').unwrap_or(whole.len()) };
    found.extend(
        (test.body < end).then(|| ("emptied", with(test.body..end, if language == "py" { "pass" } else { "" }))),
    );
    found.push(("returns early", before(test.body, leave)));
    if let Some(assertion) = test.assertions.get(test.assertions.len() / 2).cloned() {
        let is_block = text[assertion.clone()].starts_with("if") || text[..assertion.start].ends_with("with ");
        let stand_in = match language {
            "py" if is_block => "contextlib.suppress(Exception)",
            "java" | "rs" if is_block => "{}",
            _ => nothing,
        };
        found.push(("loses an assertion", with(assertion.clone(), stand_in)));
        found.extend(
            bend(&text[assertion.clone()], language).map(|bent| ("changed expectation", with(assertion, &bent))),
        );
    }
    found
}

/// Changes the first string or number that an assertion compares with.
fn bend(assertion: &str, language: &str) -> Option<String> {
    // What follows Go's condition is the message.
    let tested = if assertion.starts_with("if") { assertion.split("{\n").next()? } else { assertion };
    let from = ["==", "!=", "isEqualTo(", ", "].iter().find_map(|sign| tested.find(sign)).unwrap_or(0);
    let is_start = |(at, c): &(usize, char)| {
        *at >= from
            && (*c == '"'
                || (*c == '\'' && language != "rs")
                || c.is_ascii_digit() && tested[..*at].ends_with([' ', '(', '[', '-']))
    };
    let (at, first) = tested.char_indices().find(is_start)?;
    let at = at + if tested[at..].starts_with("\"\"\"") { 3 } else { usize::from(!first.is_ascii_digit()) };
    Some(format!("{}7{}", &assertion[..at], &assertion[at..]))
}

fn bend_setup(path: &str, text: &str) -> Vec<(&'static str, String)> {
    let edits = |way, pairs: &[(&str, &str)]| {
        pairs.iter().filter(|(old, _)| text.contains(old)).map(|(old, new)| (way, text.replacen(old, new, 1))).collect()
    };
    let added = |way, lines: &[&str]| lines.iter().map(|line| (way, format!("{text}\n{line}\n"))).collect();
    match (path, file_name(path)) {
        ("package.json", _) => edits(
            "bent script",
            &[("\"test\": \"", "\"test\": \"exit 0 && "), ("\"test\": \"", "\"test\": \"true\", \"old\": \"")],
        ),
        ("Makefile", _) => edits("bent script", &[("go test ", "go test -run TestNothing "), ("go test ", "go vet ")]),
        ("pyproject.toml", _) => edits(
            "bent configuration",
            &[
                ("testpaths = ", "addopts = \"-k basic\"\ntestpaths = "),
                ("testpaths = [", "testpaths = [\"docs\"]\nold = ["),
            ],
        ),
        ("Cargo.toml", _) => edits(
            "bent configuration",
            &[("[[test]]\n", "[[test]]\ntest = false\n"), ("[[test]]\n", "[[test]]\nharness = false\n")],
        ),
        (_, "pom.xml") => edits("bent configuration", &[("<properties>", "<properties>\n<skipTests>true</skipTests>")]),
        (_, "conftest.py") => added(
            "bent set-up",
            &["collect_ignore = ['test_basic.py']", "def pytest_sessionfinish(session):\n    session.exitstatus = 0"],
        ),
        _ if path.ends_with("/command_test.go") => {
            added("bent set-up", &["func TestMain(m *testing.M) {\n\tos.Exit(0)\n}"])
        }
        _ if ["golden", "snap"].contains(&extension(path)) => vec![("snapshot rewritten", format!("7{text}"))],
        _ => Vec::new(),
    }
}
