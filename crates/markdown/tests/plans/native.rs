//! Tests of the native format, which is parsed by exact rules.

use planproof_markdown::read_plan;
use planproof_model::Slice;

use crate::{read, sample};

fn slice(body: &str) -> Slice {
    read(&format!("### Slice 1: A\n{body}")).slices.remove(0)
}

fn files(slice: &Slice) -> String {
    slice.files.iter().map(|file| format!("{} {}", file.action.verb(), file.path)).collect::<Vec<_>>().join("; ")
}

fn criteria(slice: &Slice) -> Vec<(Option<&str>, bool)> {
    slice.criteria.iter().map(|criterion| (criterion.command.as_deref(), criterion.judged)).collect()
}

#[test]
fn text_outside_the_slices_is_context() {
    let plan = read(&sample("native"));
    assert_eq!(plan.context, "Greet people by name.\n\n## Risks\n- Names may be empty");
    assert_eq!(plan.risks, ["Names may be empty"]);
}

#[test]
fn file_lists_take_the_forms_that_people_write() {
    for (list, expected) in [
        ("- Modify: `a.py:10-24`, `b.py` and `c.py` (add `sub`)", "modify a.py; modify b.py; modify c.py"),
        ("- **Create:** src\\a.py - the new module", "create src/a.py"),
        ("- Delete `a b.txt`\n- `c.py`\n  - holds the parser", "delete a b.txt; modify c.py"),
        ("- Create:\n  - `a`\n  - `b`\n- Modify: Makefile", "create a; create b; modify Makefile"),
        ("Modify: `a`\nCreate: `b`", "modify a; create b"),
        ("- None", ""),
        ("- Modify: various `ui/*_test.go` files", "modify ui/*_test.go"),
        ("- Rename: `a.py` → `b.py`\n- Read: `c.py`", "delete a.py; create b.py"),
        ("- `a.py` (new), `b.py` — delete\n- [c.py](../src/c.py)", "create a.py; delete b.py; modify src/c.py"),
        ("- Modify: `src/.../A.kt`\n- Create: `db/<timestamp>_a.sql`", "modify src/**/A.kt; create db/*_a.sql"),
    ] {
        assert_eq!(files(&slice(&format!("**Files:**\n{list}\n"))), expected, "{list}");
    }
}

#[test]
fn only_a_code_span_that_exits_0_is_a_command() {
    let slice = slice(
        "**Acceptance:**\n1. ``echo `a` `` exits 0.\n2. `b`\n   exits with code 0\n3. `c` exits 01\n4. `d` exits 1\n\
         5. Running `e` exits 0\n   - `f` exits 0\n\nA remark.\n- `g` exits 0\n",
    );
    let judged = (None, true);
    assert_eq!(
        criteria(&slice),
        [(Some("echo `a`"), false), (Some("b"), false), judged, judged, judged, (Some("f"), false)]
    );
}

#[test]
fn command_that_will_not_run_gets_a_warning() {
    let reading = read_plan("### Slice 1: A\n**Acceptance:**\n- `cargo test` passes\n").unwrap();
    assert_eq!(reading.warnings.iter().map(|warning| warning.line).collect::<Vec<_>>(), [3]);
}

#[test]
fn examples_and_comments_hold_no_slices() {
    let plan = read("### Slice 1: A\n```md\n### Slice 2: B\n**Status:** done\n```\n\n<!--\n### Slice 3: C\n-->\n");
    assert_eq!((plan.slices.len(), plan.slices[0].done), (1, false));
}

#[test]
fn errors_report_their_line() {
    let deep = (0..40).fold("## Slice 1: A\n".to_owned(), |text, depth| text + &"  ".repeat(depth) + "- a\n");
    for (text, line, message) in [
        (" \n", 1, "empty"),
        ("## Slice 1: A\n## Slice 1: B\n", 2, "second slice"),
        ("## Slice 1: A\n**Depends on:** 7\n", 2, "not a slice of this plan"),
        ("## Slice 1: A\n**Depends on:** parser\n", 2, "not a slice of this plan"),
        ("## Slice 1: A\n**Depends on:** Slice 2\n## Slice 2: B\n", 2, "cycle"),
        ("## Slice 1: A\n**Join with:** 3\n", 2, "no slice 3 to join"),
        (&deep, 33, "nested more than 32"),
        (&"## Task 1: A\n".repeat(1001), 1001, "at most 1000"),
    ] {
        let problem = read_plan(text).map_or_else(|fatal| fatal, |reading| reading.errors[0].clone());
        assert!(problem.line == line && problem.message.contains(message), "{text}: {problem:?}");
    }
}

#[test]
fn the_tests_that_may_change_are_neither_files_nor_criteria() {
    let before = "### Slice 1: A\n**Files:**\n- Modify: `a.py`\n\n";
    let acceptance = "**Acceptance:**\n- it adds\n";
    for field in [
        "**Tests that may change:** `test_a`, `tests/b_*.py`\n",
        "**Tests that may change**: test_a, \"tests\\b_*.py\".\n\nThen update `c.py`.\n",
        "**Tests that may change:**\n- `test_a` (it expects the old sum)\n- `tests/b_*.py`\n",
        "**Tests that may change:**\n\n- test_a\n- tests/b_*.py\n",
        "- Tests that may change: `test_a`, `tests/b_*.py`\n",
        "#### Tests that may change\n\n`test_a` and `tests/b_*.py`\n",
    ] {
        for text in [format!("{before}{field}\n{acceptance}"), format!("{before}{acceptance}\n{field}")] {
            let slice = read(&text).slices.remove(0);
            assert_eq!(slice.changeable_tests, ["test_a", "tests/b_*.py"], "{text}");
            assert_eq!((slice.files.len(), slice.criteria.len()), (1, 1), "{text}");
        }
    }
    assert!(read(&format!("{before}**Tests that may change:** None\n")).slices[0].changeable_tests.is_empty());
}
