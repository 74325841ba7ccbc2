//! Plans from each supported tool are parsed as their authors intended.

use std::fmt::Write;

use planproof_markdown::read_plan;

use crate::{digest, read, sample, samples};

#[test]
fn each_dialect_is_read() {
    let mut all = String::new();
    for (name, text) in samples() {
        let reading = read_plan(&text).unwrap();
        assert_eq!(reading.errors, [], "{name}");
        let warnings =
            reading.warnings.iter().fold(String::new(), |all, warning| all + "warning: " + &warning.message + "\n");
        writeln!(all, "# {name}: {}\n{}{warnings}", reading.plan.title, digest(&reading.plan)).unwrap();
    }
    insta::assert_snapshot!(all);
}

/// Returns the slice ids, with a `+` after each slice that is done.
fn outline(text: &str) -> String {
    read(text)
        .slices
        .iter()
        .map(|slice| format!("{}{}", slice.id, if slice.done { "+" } else { "" }))
        .collect::<Vec<_>>()
        .join(" ")
}

#[test]
fn slices_are_found_in_each_layout() {
    for (text, ids) in [
        ("## Phase 1: A\n### Step 1.1: a\n### Step 1.2: b\n## Phase 2: B\n### Step 2.1: c\n", "1 2"),
        ("## Part A: x\n### Step 1: a\n### Step 2: b\n## Part B: y\n### Step 3: c\n", "1 2 3"),
        ("## Phase 1: A\n## Phase 2: B\n### Step 1: a\n### Step 2: b\n### Step 3: c\n", "1 2"),
        ("## Phase 1: A\n### Task 7: a\n## Phase 2: B\n- [ ] b\n", "7 2"),
        ("## Chunk 1: A\n### Task 1: a\n## Chunk 2: B\n### Task 1: b\n", "1 1-2"),
        ("## Plan\n### Phase 1: A\n### Phase 2: B\n## Details\n### Phase 1: A\nx\n### Phase 2: B\n- [x] y\n", "1 2+"),
        ("## Phase 1: A\n## Timeline\n### Phase 1: Week\n### Phase 2: Week\n", "1"),
        ("# Phase 4: Search\n## Tehtävä 1: a\n## Tehtävä 2: b\n## Option 1: x\n## Option 2: y\n", "1 2"),
        ("## 1. Goal\n## 2. Design\n## 3. Implementation\n### 3.1 a\n### 3.2 b\n", "3.1 3.2"),
        ("## Phase 1: A\n- [x] 1. a\n- [ ] 2. b\n## Phase 2: B\n- [ ] 3. c\n", "1+ 2 3"),
        ("## Phase 1: A\n- [ ] 1. a\n- [ ] 2. b\n## Phase 2: B\n- [ ] 1. c\n", "1 2"),
        ("## Changes\n### 1. A\n### 2. Progress bar\n### 3. Risk score\n### 4. Changelog\n", "1 2 3 4"),
        ("## Backend steps\n1. a\n2. b\n## Frontend steps\n1. c\n", "1 2 3"),
        ("## Phase 1: A\nBuild it.\n\nPrerequisites:\n- [x] Python\n", "1"),
        ("## Slice 1: A\n**Acceptance:**\n- `a` exits 0\n- [x] b\n", "1"),
        ("## Slice 1: Add status COMPLETED\n## Slice 2: Show ✓ beside it\n## Slice 3: Add pending - done\n", "1 2 3"),
        ("### Task 1: a\n### Tsak 2: b\n### Task 3: c\n", "1 2 3"),
        ("**Step 1: a**\n\ntext\n\n**Step 2: b** ✅\n", "1 2+"),
        ("Task 1: a\n---------\n\nTask 2: b\n---------\n", "1 2"),
        ("# Jobs\n- [x] a\n  - [x] b\n- [ ] c\n", "1+ 2"),
        ("## Server\n- [x] a\n## Client\n- [ ] b\n- [ ] c\n", "1+ 2"),
        ("## 1. A\n## 2. B\n## 3. C\n### To-dos\n- [x] a\n- [ ] b\n", "1+ 2"),
        ("| Task | What | Status |\n|-|-|-|\n| 1 | a | ✅ |\n| 2 | b | |\n", "1+ 2"),
        (
            "## Step 1: A — COMPLETE\n## Step 2: Complete the form\n## Step 3: C (partially done)\n## Step 4: ✅ D\n",
            "1+ 2 3 4+",
        ),
        ("## Task 1: A\n**Status:** done except for the docs\n## Task 2: B\n**Status**: ✅ Shipped\n", "1 2+"),
    ] {
        assert_eq!(outline(text), ids, "{text}");
    }
}

#[test]
fn text_without_work_is_not_a_plan() {
    for text in
        ["# Thoughts\n\nOne day.\n", "# Notes\n\n## Options\n1. a\n2. b\n", "Shipped:\n- PR #26: a\n- PR #27: b\n"]
    {
        assert!(read_plan(text).unwrap_err().message.contains("no slices"), "{text}");
    }
}

fn commands(body: &str) -> String {
    read(&format!("### Task 1: A\n{body}\n")).slices[0].commands().join("; ")
}

#[test]
fn only_check_commands_are_extracted() {
    for (body, expected) in [
        ("- [ ] Run linter (`ruff check .`) and fix any errors", "ruff check ."),
        ("- [ ] Add the parser, then run `cargo test`", "cargo test"),
        ("**Verify:** `make a-test`, `make lint`", "make a-test; make lint"),
        ("Run: npm test -- --run", "npm test -- --run"),
        ("Run: `./tool.sh a`\nExpected: PASS, no errors", "./tool.sh a"),
        ("Run: `grep -n name a.py`\nExpected: shows the name", "grep -n name a.py"),
        ("Запустить: `pytest -q`\nОжидается: проходит", "pytest -q"),
        ("Verify:\n```console\n$ make check\nall test done\n```", "make check"),
        ("Run:\n```sh\nexport A=1\npytest \\\n  -q\nnpm start\nnpm test\n```", "export A=1 && pytest -q"),
        ("- [ ] Run `pytest` to check that bad input fails with 400", "pytest"),
        ("Run: `pytest`\nExpected: PASS (covers the failed payment)", "pytest"),
        ("- [ ] Run `mytool verify --strict` - must pass", "mytool verify --strict"),
        ("- [ ] Run `pytest`; it should raise AttributeError", ""),
        ("- [ ] Run `pytest` to reproduce the bug", ""),
        ("- [ ] Run `python3 send.py` and confirm that it succeeds", ""),
        ("Run: `pytest -k a`\nExpected: ImportError", ""),
        ("**Step 2: Run it and watch it fail**\n\nRun: `pytest`", ""),
        ("Run `pytest`. It should fail.", ""),
        ("运行：`pytest`\n预期：失败", ""),
        ("Run:\n```bash\npytest  # fails for now\n```", ""),
        ("Run: `grep -r old src`\nExpected: only comments", ""),
        ("Run: `python app.py`\nExpected: it listens on 8000", ""),
        ("- [ ] Add `npm run lint` to the README", ""),
        ("- [ ] Do not run `make test` here", ""),
        ("- [ ] Run `npm run deploy`, `npm run dev` or `./stack dev deploy`", ""),
        ("**Test:** `git push` exits 0", ""),
        ("Today `cargo test` takes an hour.", ""),
        ("Verify: make sure that the test passes", ""),
        ("Add to the script:\n```bash\nnpm test\n```", ""),
        ("Verify:\n```bash\nif true; then\n  npm test\nfi\n```", ""),
        ("**Rollback:**\n```bash\ngit revert HEAD\nmake test\n```", ""),
    ] {
        assert_eq!(commands(body), expected, "{body}");
    }
}

#[test]
fn command_left_failing_must_pass_by_the_end() {
    let plan = read(
        "### Task 1: Add tests\nRun: `pytest -k a`\nExpected: FAIL\n### Task 2: Build\nRun: `pytest -k b`\nExpected: FAIL\n",
    );
    assert_eq!(digest(&plan), "1 Add tests [after ] red\n2 Build [after 1]\nplan [checks 0]\n  run pytest -k a\n");
}

#[test]
fn checkbox_group_can_add_failing_tests() {
    assert!(
        digest(&read("## 1. Tests\n- [ ] 1.1 Write failing tests for sub\n## 2. Code\n- [ ] 2.1 Add sub\n"))
            .starts_with("1 Tests [after ] red")
    );
}

#[test]
fn tasks_that_are_not_checks_go_to_a_person_or_the_auditor() {
    let plan = read("## Slice 2: B\nLater, ops run `make check`.\n");
    assert_eq!(digest(&plan), "2 B [after ]\n");
    let plan = read("## Task 1: A\n- [ ] Run `npm run deploy` and look\n- [ ] Run the data backfill\n");
    assert!(digest(&plan).ends_with("  person Run `npm run deploy` and look\n  audit Run the data backfill\n"));
}

#[test]
fn the_tests_that_a_strategy_names_are_in_scope() {
    let plan = read("## Files to Modify\n- `a.py`\n## Testing Strategy\n- Unit tests in `tests/test_a.py`\n");
    assert!(digest(&plan).ends_with("  modify a.py\n  change tests/test_a.py\n"));
}

#[test]
fn slices_files_and_criteria_have_line_numbers() {
    let plan = read(&sample("superpowers"));
    let first = &plan.slices[0];
    assert_eq!((first.line, first.files[1].line, first.criteria[0].line), (7, 11, 43));
}

#[test]
fn ignored_content_gets_a_warning() {
    for (text, line, words) in [
        ("## Task 1: A\n## Extras\n- [ ] a\n", 3, "1 open task"),
        ("## Task 1: A\n## Final: Update the docs\n", 2, "not a slice"),
        ("## Validation Commands\n- `pytest $ARGS`\n## Task 1: A\n", 2, "is not run"),
        ("## Task 1: A ✅\n- [ ] a\n", 2, "though this box is open"),
        ("---\nstatus: completed\n---\n## Task 1: A\n", 2, "done as a whole"),
        ("## Task 1: A\n**Files:**\n- Modify: whatever is needed\n", 3, "no path"),
        (
            "- [ ] 1. A\n  - [ ] 1.1 a\n    - _Depends: 2.1_\n- [ ] 2. B\n  - [ ] 2.1 b\n    - _Depends: 1.1_\n",
            3,
            "need each other",
        ),
    ] {
        let warnings = read_plan(text).unwrap().warnings;
        assert!(
            matches!(&warnings[..], [warning] if warning.line == line && warning.message.contains(words)),
            "{text}: {warnings:?}"
        );
    }
}
