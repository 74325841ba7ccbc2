//! Files, commands and criteria are read from ordinary prose and loose lists.

use crate::{digest, read};

/// Returns the files and criteria of a plan with one step, joined by "; ".
fn step(body: &str) -> String {
    let digest = digest(&read(&format!("## Step 1: Work\n{body}\n")));
    digest.lines().skip(1).map(str::trim).collect::<Vec<_>>().join("; ")
}

fn assert_steps(cases: &[(&str, &str)]) {
    let read: Vec<_> = cases.iter().map(|(body, _)| (*body, step(body))).collect();
    let wrong: Vec<_> =
        read.iter().zip(cases).filter(|((_, got), (_, expected))| got != expected).map(|(got, _)| got).collect();
    assert!(wrong.is_empty(), "{wrong:#?}");
}

#[test]
fn each_bullet_of_a_loose_step_is_a_criterion() {
    assert_steps(&[
        (
            "- Parse the code\n- Reject old codes\n  - with a reason\n- Round once\n- Log it\n- Show the total",
            "audit Parse the code; audit Reject old codes - with a reason; audit Round once; audit Log it; audit Show the total",
        ),
        ("**File:** `a.ts`\n- Add `options.ttl` to the type", "change a.ts; audit Add `options.ttl` to the type"),
        (
            "- Modify: `a.py`\n- **Priority:** high\n- Sort it\n- Run `pytest`\n- Commit",
            "modify a.py; audit Sort it; run pytest",
        ),
        ("- Sort it\n\n**Why:**\n- Users asked", "audit Sort it"),
        ("- Use a heap\n\n**Acceptance:**\n- It is sorted", "audit It is sorted"),
        ("- Use a heap\n- [ ] Sort it", "audit Sort it"),
    ]);
}

#[test]
fn files_that_the_prose_orders_to_edit_join_the_list() {
    let files = |body: &str| {
        let plan = read(&format!("## Step 1: Work\n**File:** `lib/a.py`\n\n{body}\n"));
        plan.slices[0].files.iter().skip(1).map(|file| file.path.clone()).collect::<Vec<_>>().join(" ")
    };
    for (body, expected) in [
        (
            "Add the flag. Also update `lib/b.py` and `lib/c.py` to pass it. In `cli/d.py`, parse it.\nThen document it in README.md.",
            "lib/b.py lib/c.py cli/d.py README.md",
        ),
        ("Update the callers:\n- `x/b.py`\n- `x/c.py`", "x/b.py x/c.py"),
        ("- `x/b.py`: pass the flag\n- `x/c.py` — unchanged", "x/b.py"),
        ("Remove the import from `x/b.py`. Add an import from `x/c.py`.", "x/b.py"),
        ("`x/b.py` has the bug. Fix it in `b.py`, and in `a.py`.", "x/b.py"),
        (
            "Do not change `x/b.py`. Add a flag like the one in `x/c.py`. See `x/d.py`. The change in `x/e.py` is old.",
            "",
        ),
        ("Update `planproof.toml`, `../b.py`, `/etc/b.py` and `user.name`.", ""),
    ] {
        assert_eq!(files(body), expected, "{body}");
    }
    assert_eq!(step("Update `lib/b.py`."), "", "a slice without a list stays open");
    assert_eq!(read("## Slice 1: A\n**File:** `a.py`\n\nUpdate `b.py`.\n").slices[0].files.len(), 1);
    assert_eq!(read("## Step 1: A\nUpdate `b.py`.\n## Files to Modify\n- `a.py`\n").files.len(), 2);
}

#[test]
fn file_lists_are_read_in_their_usual_forms() {
    assert_steps(&[
        ("**Files:** create `a.py` and\n`b.py`; modify\n`c.py`.", "create a.py; create b.py; modify c.py"),
        (
            "**Create:**\n- `a.py`\n\n**Modify:** `b.py`\n\n### Delete\n- `c.py`",
            "create a.py; modify b.py; delete c.py",
        ),
        (
            "**Files:**\n- Create/replace: `a.py`\n- Create: b/c.go\n  b/d.go",
            "change a.py; create b/c.go; create b/d.go",
        ),
        ("**Remove:** `a.py` imports\n\n**Add:** `user.name`", ""),
        ("**Files to modify:**\n- `a.py`: new `sort` flag\n- `b.py`: new", "modify a.py; create b.py"),
        ("| File | Change |\n|-|-|\n| `a.py` | Remove import |\n| `b.py` | New file |", "change a.py; create b.py"),
    ]);
}

#[test]
fn a_command_takes_its_folder_and_its_condition_from_its_sentence() {
    assert_steps(&[
        ("Run `npm test` from `site/`.", "run cd site && npm test"),
        ("Run `npm test` (in the `site` directory).", "run cd site && npm test"),
        ("In `site/`, run `npm test`.", "run cd site && npm test"),
        ("From `apps/site`, run:\n```sh\nnpm test\n```", "run cd apps/site && npm test"),
        ("In `src/`, add a test and run `npm test`.", "run npm test"),
        ("Run `npm test` in `watch` mode.", "run npm test"),
        ("If `A_URL` is set, run `make test-a`. Run `make test`.", "run make test"),
        ("Run `make test-a` if Redis is up.", ""),
        ("If Redis is up, run:\n```sh\nmake test-a\n```", ""),
        ("Run `make test`, if it fails fix it.", "run make test"),
        ("- [ ] 1.1 `ruff check .` — no warnings", "run ruff check ."),
    ]);
}

#[test]
fn an_output_is_compared_where_it_is_stated_plainly() {
    assert_steps(&[
        ("Run: `grep -rn old src`\nExpected: no output", "run ! grep -rn old src 2>&1 | grep ."),
        ("Run: `cd a && gofmt -l .`\nExpected: empty (all formatted)", "run ! (cd a && gofmt -l .) 2>&1 | grep ."),
        ("Verify:\n```sh\nrg old  # should find nothing\n```", "run ! rg old 2>&1 | grep ."),
        ("Run: `python calc.py 2 3`\nExpected: `5`", "run python calc.py 2 3 | grep -Fx -e 5"),
        ("Run: `./hi.sh`\n\nExpected output:\n```\nit's me\n```", "run ./hi.sh | grep -Fw -e \"it's me\""),
        ("Run `node a.js`, and it prints `ok`.", "run node a.js | grep -Fw -e ok"),
        ("Run: `npx tsc`\nExpected: no output", "run npx tsc"),
        ("Run: `grep -rn old src`\nExpected: no matches, except in comments", ""),
        ("Run: `grep -rn old src`\nExpected: no matches in the core", ""),
        ("Run: `python a.py`\nExpected: `Listening on 8000`", ""),
        ("Run: `python a.py`\nExpected: `took ... ms`", ""),
        ("Run: `git status --short`\nExpected: no output", ""),
        ("Run: `rm -r a`\nExpected: no output", ""),
        ("Run: `grep -rn new src`\nExpected: no output\n\nAdd it:\n```python\nnew = 1\n```", ""),
    ]);
}

#[test]
fn a_smoke_test_is_run_or_left_to_a_person() {
    let verification = |body: &str| {
        let digest = digest(&read(&format!("## Step 1: Work\n## Verification\n{body}\n")));
        digest
            .lines()
            .skip(2)
            .map(|line| line.split_whitespace().next().unwrap().to_owned())
            .collect::<Vec<_>>()
            .join(" ")
    };
    for (body, expected) in [
        ("- Smoke test: `python cli.py add milk`, and the list has milk", "person"),
        ("- Smoke test: add an item, and list it", "person"),
        ("- `mytool add milk` adds it", "person"),
        ("- `curl localhost:3000/a` returns the list", "person"),
        ("- Run the importer on last year's data", "person"),
        ("```bash\nnpm test\nnode cli.js list\n```", "person run"),
        ("1. Try the command:\n   ```bash\n   node cli.js list\n   ```", "person"),
        ("- Run `sh tests/smoke.sh`", "run"),
        ("- Run `python cli.py count`, expected: `3`", "run"),
        ("- The README has a section on it\n- Run the tests for the parser", "audit audit"),
    ] {
        assert_eq!(verification(body), expected, "{body}");
    }
}

#[test]
fn tags_and_publishing_wait_for_a_person() {
    assert_steps(&[
        ("- [ ] (manual) Try the zoom", "person (manual) Try the zoom"),
        ("- [ ] Follow the guide [manual QA]", "person Follow the guide [manual QA]"),
        ("- [ ] Add a switch (manual override)", "audit Add a switch (manual override)"),
        ("- [ ] T3 Veröffentlichen mit `cargo publish`", "person T3 Veröffentlichen mit `cargo publish`"),
        ("- [ ] Document `cargo publish`", "audit Document `cargo publish`"),
    ]);
}
