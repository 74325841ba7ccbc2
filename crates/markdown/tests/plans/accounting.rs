//! Each command, path and criterion in a plan is used, or named in a warning with its line.

use planproof_markdown::{ParsedPlan, ProblemKind, read_plan};
use planproof_model::SliceKind;
use proptest::prelude::*;
use proptest::sample::select;

use crate::properties::runner;

/// Ways to write a command, a path or a criterion. `@` stands for it.
const COMMAND_FORMS: [&str; 18] = [
    "Afterwards:\n\n    @",
    "```\n@\n```",
    "Run `@`.",
    "- [ ] Run `@` - must pass",
    "- `@`",
    "- `@` exits 0",
    "1. `@` from `web/`",
    "If it is raining, run `@`.",
    "Do not run `@` yet.",
    "Today `@` takes an hour.",
    "- [ ] Add `@` to the README",
    "Run: `@`\nExpected: FAIL",
    "Run: `@`\nExpected: no output",
    "Some words that\nwrap, then `@`, and more.",
    "```bash\n@\n```",
    "Verify:\n```sh\nnpm start\n@\n```",
    "| What | How |\n|---|---|\n| It works | `@` |",
    "- Steps\n  - first `@`",
];
const COMMANDS: [&str; 8] = [
    "quarry build -o #",
    "pytest -k #",
    "cargo test -p # | tail -3",
    "npm run deploy -- #",
    "python tool.py #",
    "grep -rn # src",
    "curl localhost/#",
    "pip install #",
];
const PATH_FORMS: [&str; 13] = [
    "The files that will probably change:\n- `@`",
    "| Source file | Why |\n|---|---|\n| `@` | It is slow |",
    "**Files:**\n- Modify: `@`",
    "**File:** `@`",
    "**Files:** create `lib/a.py` and\n`@`",
    "**Create:**\n- `@`",
    "**Files:**\n- Modify: `lib/a.py` and maybe also `@`",
    "**Files:**\n- Read: `@`",
    "**Files:**\n- the usual ones, such as @",
    "**Files:**\n- `lib/a.py`\n  - and its twin `@`",
    "**Files:**\n```\n@\n```",
    "**Files:**\n\n| File | Change |\n|---|---|\n| `@` | Add flag |",
    "**Files:**\n- [ ] `@`",
];
/// Paths in prose count only within a slice. Outside, they are background.
const PROSE_PATH_FORMS: [&str; 4] = ["Update `@` too.", "See `@`.", "- [ ] Change @", "The bug is in\n`@`, I think."];
const CRITERION_FORMS: [&str; 6] = [
    "- [ ] @",
    "**Acceptance:**\n- @",
    "**Acceptance:**\n- `true` exits 0\n  - @",
    "**Verify:** @",
    "**Verification:**\n1. `pytest` passes\n   - @",
    "**Manual testing:**\n- @",
];
/// Headings under which the parts are placed. `#` stands for a number.
const SLICE_HEADINGS: [&str; 3] = ["## Slice #: Work", "## Task #: Work", "## Step #: Work"];
const SECTIONS: [&str; 7] =
    ["Verification", "Acceptance Criteria", "Testing Strategy", "Risks", "Notes", "Validation Commands", "Misc"];

#[derive(Clone, Copy, Debug, PartialEq)]
enum Kind {
    Command,
    ListedPath,
    ProsePath,
    Criterion,
}

fn part() -> impl Strategy<Value = (Kind, String)> {
    let of = |kind, forms: &'static [&str], item: &'static str| {
        select(forms).prop_map(move |form| (kind, form.replace('@', item)))
    };
    prop_oneof![
        (select(&COMMAND_FORMS[..]), select(&COMMANDS[..]))
            .prop_map(|(form, command)| (Kind::Command, form.replace('@', command))),
        of(Kind::ListedPath, &PATH_FORMS, "src/#.py"),
        of(Kind::ProsePath, &PROSE_PATH_FORMS, "src/#.py"),
        of(Kind::Criterion, &CRITERION_FORMS, "The total shows # twice"),
    ]
}

fn is_used(reading: &ParsedPlan, kind: Kind, word: &str) -> bool {
    let plan = &reading.plan;
    let mut criteria = plan.slices.iter().flat_map(|slice| &slice.criteria).chain(&plan.criteria);
    let mut files = plan.slices.iter().flat_map(|slice| &slice.files).chain(&plan.files);
    let may_change_any = |slice: &&planproof_model::Slice| slice.files.is_empty() && plan.files.is_empty();
    match kind {
        Kind::Command => criteria.any(|one| (one.manual || one.command.is_some()) && one.text.contains(word)),
        Kind::Criterion => criteria.any(|one| one.text.contains(word)),
        Kind::ListedPath => files.any(|file| file.path.contains(word)),
        Kind::ProsePath => {
            let mut mentions = plan.slices.iter().filter(may_change_any).flat_map(|slice| &reading.mentions[&slice.id]);
            files.any(|file| file.path.contains(word)) || mentions.any(|path| path.contains(word))
        }
    }
}

#[test]
fn everything_is_used_or_has_a_warning_with_its_line() {
    let parts = || prop::collection::vec(part(), 0..4);
    let plans = (
        select(&SLICE_HEADINGS[..]),
        prop::collection::vec(parts(), 1..3),
        prop::collection::vec((select(&SECTIONS[..]), parts()), 0..3),
    );
    let result = runner(600).run(&plans, |(heading, slices, sections)| {
        let slices =
            slices.into_iter().zip(1..).map(|(parts, id)| (heading.replace(" #:", &format!(" {id}:")), true, parts));
        let sections = sections.into_iter().map(|(name, parts)| (format!("## {name}"), false, parts));
        let (mut text, mut planted) = ("# Plan\n\n".to_owned(), Vec::new());
        for (heading, is_slice, parts) in slices.chain(sections) {
            text.extend([&heading, "\n\n"]);
            for (kind, form) in parts.into_iter().filter(|(kind, _)| is_slice || *kind != Kind::ProsePath) {
                let word = format!("w{}x", planted.len());
                text.extend([&form.replace('#', &word), "\n\n"]);
                planted.push((kind, word));
            }
        }
        let reading = read_plan(&text).unwrap();
        for (kind, word) in planted.iter().filter(|(kind, word)| !is_used(&reading, *kind, word)) {
            let line = text.lines().position(|line| line.contains(word)).unwrap() + 1;
            let has_warning = reading.warnings.iter().any(|warning| {
                let other_lines = warning.message.split_once(", and on line").map_or("", |(_, lines)| lines);
                let is_quoted = warning.message.contains(word)
                    && (warning.line == line || warning.message.contains(&format!("(line {line})")));
                // Open tasks outside the slices are counted, from the first one on.
                let is_counted =
                    *kind == Kind::Criterion && warning.message.contains("open task") && warning.line <= line;
                is_quoted || is_counted || other_lines.split([' ', ',']).any(|number| number == line.to_string())
            });
            prop_assert!(has_warning, "{word} on line {line} is lost in:\n{text}\n{:#?}", reading.warnings);
        }
        prop_assert!(reading.warnings.iter().filter(|warning| warning.kind == ProblemKind::Unused).count() <= 4);
        Ok(())
    });
    if let Err(error) = result {
        panic!("{error}");
    }
}

fn messages(text: &str) -> Vec<String> {
    read_plan(text).unwrap().warnings.into_iter().map(|warning| warning.message).collect()
}

#[test]
fn what_is_passed_over_is_grouped_by_kind() {
    let text = "## Step 1: Round\n**File:** `a.py`\n\nSee `lib/b.py`. Run `npm ci && npm test`.\n\n## Risks\n\
                Afterwards run `cargo test`, or\nrun go vet ./... to be safe.\n- [ ] Old data still loads\n";
    let expected = [
        "1 command is not run: `npm ci` (line 4)",
        "1 path is not read as a file to change: `lib/b.py` (line 4)",
        "2 checks are not run: `cargo test` (line 7), `go vet ./...` (line 8)",
        "1 criterion is not proven: \"Old data still loads\" (line 9)",
    ];
    assert_eq!(messages(text), expected);
}

#[test]
fn a_long_list_gives_only_the_lines_of_its_later_items() {
    let text =
        (1..=10).fold("## Task 1: A\n".to_owned(), |text, number| text + &format!("Then `rm -r a{number}`.\n\n"));
    let reading = read_plan(&text).unwrap();
    assert!(
        reading.warnings[0].message.ends_with("`rm -r a8` (line 16), and on lines 18, 20"),
        "{:?}",
        reading.warnings
    );
    assert_eq!((reading.warnings.len(), reading.unused.len()), (1, 10));
}

#[test]
fn commits_finished_work_code_and_background_need_no_warning() {
    for text in [
        "## Task 1: A\n```bash\ngit add a.py\ngit commit -m 'Add a'\n```\n",
        "## Task 1: A ✅\nThen `npm run deploy`.\n## Task 2: B\n",
        "## Task 1: A\nRun: `pytest -k a`\nExpected: FAIL\n\nRun: `pytest -k a`\nExpected: PASS\n",
        "## Task 1: A\nCall `GET /a?b=1&c=2`, `go func() {}`, `let a = 1`, `user.name` and `make`. Run it to make sure.\n",
        "## Context\nIt is in `lib/a.py`.\n## Task 1: A\n**File:** `lib/b.py`\n\nChange `b.py`.\n",
    ] {
        assert_eq!(messages(text), [""; 0], "{text}");
    }
}

#[test]
fn commands_are_found_in_brackets_in_remarks_and_by_the_programs_of_the_plan() {
    let text = "## Task 1: A\n- [ ] Tidy up (npm run format, then look)\n\nRun: `pytest`\nExpected: PASS, or else `pip install a`\n\n\
                ```\n$ notes add milk\nadded one note\n```\nLater, `notes sync` and `build/tool --help` work too.\n";

    assert_eq!(unused(text), ["npm run format", "pip install a", "notes add milk", "build/tool --help", "notes sync"]);
}

#[test]
fn a_list_after_a_long_paragraph_and_an_unknown_program_in_a_verification_are_found() {
    let text = "## Scope\nAll of the code for the graphics card is behind a feature, which is off by default. The files to update:\n\
                - `src/gpu.rs` (1041 lines)\n\n## Task 1: A\n- [ ] **Step 1: Copy it.** Confirm that `a` is included by `packer bundle`.\n";

    assert_eq!(unused(text), ["src/gpu.rs", "packer bundle"]);
}

#[test]
fn a_status_in_a_quote_counts() {
    let text = "## Task 1: A\n\n> **Status: DONE.** It is fast.\n\n- [ ] add a\n## Task 2: B\n- [ ] add b\n";
    let slices = read_plan(text).unwrap().plan.slices;
    assert_eq!(slices.iter().map(|slice| slice.done).collect::<Vec<_>>(), [true, false]);
}

#[test]
fn commands_are_found_behind_a_runner_alone_in_a_shell_block_and_in_fenced_prose() {
    let text = "## Task 1: A\nThere is `npx ray bundle` and `!npm run status`.\n```sh\nnotes\n```\n\n## Verification\n\
                ```\n1. Look at it, then verify: tsc --noEmit\n```\n";

    assert_eq!(unused(text), ["npx ray bundle", "npm run status", "notes", "tsc --noEmit"]);
}

fn unused(text: &str) -> Vec<String> {
    read_plan(text).unwrap().unused.into_iter().map(|item| item.text).collect()
}

#[test]
fn an_unknown_program_is_found_by_its_arguments() {
    let text = "## Task 1: A\nThere are `cd api && quarry emit`, `quarry generate` and `shrink -i a.mp4`.\n\
                Later `quarry list` shows it, in `p-3 border-2` with `dev -> test` and `pub mod a;`.\n";
    assert_eq!(unused(text), ["cd api && quarry emit", "quarry generate", "shrink -i a.mp4"]);
}

#[test]
fn known_programs_are_found_without_backticks() {
    let text = "## Task 1: A\n- [ ] Run cargo clippy and cargo fmt - then look\n- [ ] Change `a`, then run cargo audit\n\
                - [ ] Keep the env vars, make sure of a cold start, and go on\n\n## Notes\n- dotnet test\n- Request: curl -k localhost\n\n\
                Paste each secret:\n\n    npx vault put A\n\n```\n1. npm install exits 0\n```\n";
    let expected = [
        "cargo clippy",
        "cargo fmt",
        "cargo audit",
        "dotnet test",
        "curl -k localhost",
        "npx vault put A",
        "npm install exits 0",
    ];
    assert_eq!(unused(text), expected);
}

#[test]
fn a_file_is_found_after_a_verb_or_a_label_in_any_list() {
    let text =
        "## Context\n- Files involved: `a.go`, `b.go`\n\n## Layout\n- Modify `src/c.go`\n\n## Task 1: A\n- [ ] Do it\n";
    assert_eq!(unused(text), ["a.go", "b.go", "src/c.go"]);
}

#[test]
fn no_open_checkbox_is_passed_over() {
    let text = "## Progress\n- [ ] Milestone 1: Parse\n- [ ] Tell the team\n\n## Milestone 1: Parse\n\
                - [ ] Read dates\n  - [x] Read years\n";
    assert_eq!(messages(text), ["1 open task outside any slice, starting here: a run will not prove or tick them"]);
    let reading = read_plan(text).unwrap();
    assert_eq!((reading.warnings[0].line, &*reading.plan.slices[0].criteria[0].text), (3, "Read dates"));
}

#[test]
fn a_lone_tool_and_any_line_of_a_session_are_found() {
    let text = "## Task 1: A\nLink it, and verify with `purity-check`. Run `launchIde`. Fill it with `zeros`.\n\n\
                Still to do:\n\n    node a.js\n    Macro.exe tools/a.ahk\n\n```powershell\nGet-Item -Path a\n```\n\
                ```sh\ncat > a.txt <<END\nhello\nEND\n```\n";
    let expected =
        ["purity-check", "launchIde", "node a.js", "Macro.exe tools/a.ahk", "Get-Item -Path a", "cat > a.txt <<END"];
    assert_eq!(unused(text), expected);
}

#[test]
fn a_listed_folder_is_reported_and_a_command_or_a_phrase_is_no_file() {
    let text = "## Likely new parts\n- Create: `ui/routes/`\n\n## Task 1: A\n**Files:**\n- Modify: `a.ts`\n\
                - Modify: route/page files that call it\n- Test: `cd ui && npm run build`\n";
    let reading = read_plan(text).unwrap();
    assert_eq!(reading.plan.slices[0].files.iter().map(|file| &file.path).collect::<Vec<_>>(), ["a.ts"]);
    assert_eq!(reading.warnings.iter().map(|warning| warning.line).collect::<Vec<_>>(), [2, 7, 8]);
}

#[test]
fn what_a_step_asks_for_besides_its_command_is_reported() {
    let text = "## Task 1: A\n- [ ] Run `npm test` and verify that coverage stays at 90%\n\
                - [ ] Run `npm run lint` and confirm that it passes\n\n\
                ## Acceptance\nIt is accepted when the log has this line:\n\n    stage=READY\n";
    assert_eq!(unused(text), ["verify that coverage stays at 90%", "It is accepted when the log has this line:"]);
}

#[test]
fn an_expected_result_orders_no_slices() {
    let text = "## Task 1: A\nRun: `npm test`\nExpected: PASS (after Task 2)\n## Task 2: B\n";
    let slices = read_plan(text).unwrap().plan.slices;
    assert_eq!((slices[0].depends_on.len(), &slices[1].depends_on[..]), (0, &["1".to_owned()][..]));
}

#[test]
fn files_are_found_in_the_headings_and_trees_of_a_section_about_files() {
    let text = "## Key implementation files\n### `src/a.py`\nIt parses.\n\n## The files that you will make\n```\napp/\n└── b.py  # new\n```\n\
                ## Layout\n- Modify: each `api/*.py`\n\n## Task 1: A\n- [ ] Do it\n";
    assert_eq!(unused(text), ["src/a.py", "b.py", "api/*.py"]);
}

#[test]
fn each_slice_runs_or_reports_its_own_check() {
    let text = "## Task 1: A\nRun: `tsc`\nExpected: no errors. If you get a compile error, clear the cache.\n\
                ## Task 2: B\nRun: `tsc`\nExpected: errors in `c.ts`\n";
    let reading = read_plan(text).unwrap();
    assert_eq!(reading.plan.slices.iter().map(|slice| slice.commands().len()).collect::<Vec<_>>(), [1, 0]);
    assert_eq!(messages(text), ["1 check is not run: `tsc` (line 5)"]);
}

#[test]
fn a_condition_that_is_not_about_running_keeps_no_check_from_running() {
    for lead in ["It is complete only if these pass:", "Run these to check that it starts when no config is present:"] {
        let text = format!("## Task 1: A\n### Verification\n{lead}\n- `npm test`\n");
        assert_eq!(read_plan(&text).unwrap().plan.slices[0].commands(), ["npm test"], "{lead}");
    }
}

#[test]
fn a_plan_does_not_put_off_all_of_its_slices() {
    let optional =
        |text: &str| read_plan(text).unwrap().plan.slices.iter().map(|slice| slice.optional).collect::<Vec<_>>();
    assert_eq!(optional("## Non-goals\n- Sound\n### Task 1: A\nAdd.\n### Task 2: B\nAdd.\n"), [false, false]);
    assert_eq!(optional("## Work\n### Task 1: A\nAdd.\n## Non-goals\n### Task 2: B\nAdd.\n"), [false, true]);
}

#[test]
fn a_listing_and_any_label_about_files_are_reported() {
    let text = "## Interfaces\nNew modules:\n\n    src/a.py → parse\n    src/b.py → show\n\n\
                ## Task 1: A\n- Likely files: create `c.py`; modify `d.py`\n- [ ] Add it\n";
    assert_eq!(unused(text), ["src/a.py", "src/b.py", "c.py", "d.py"]);
}

#[test]
fn a_criterion_about_running_a_command_keeps_its_other_half() {
    let text = "## Task 1: A\n### Acceptance\n- Running `npm test` passes, and a new test shows the limit\n";
    let criteria = &read_plan(text).unwrap().plan.slices[0].criteria;
    assert_eq!(criteria.iter().map(|criterion| criterion.judged).collect::<Vec<_>>(), [true, false]);
}

#[test]
fn a_row_of_names_a_link_with_brackets_and_a_task_above_another_are_kept() {
    let text = "## Task 1: A\n- [ ] Add `a.spec.ts`\n  - [ ] Add its fixture\n\nDelete from `public/`:\n- `a.svg`, `b.svg`\n\n\
                ## Task 2: B\n**Files:**\n- [page.tsx](app/(shop)/page.tsx)\n";
    assert_eq!(unused(text), ["a.svg", "b.svg"]);
    let slices = read_plan(text).unwrap().plan.slices;
    assert_eq!((slices[0].criteria.len(), &*slices[1].files[0].path), (2, "app/(shop)/page.tsx"));
}

#[test]
fn a_remark_on_a_validation_command_is_not_run() {
    let text = "## Validation Commands\n- `quarry all` now runs with `-n auto`\n## Task 1: A\n- [ ] Add it\n";
    assert_eq!(read_plan(text).unwrap().plan.checks, ["quarry all"]);
}

#[test]
fn a_tool_behind_its_interpreter_and_a_check_under_a_routine_step_are_reported() {
    let text = "- [ ] 1. Generate it: php artisan make:model A and ./mvnw spotless:apply\n- [ ] 2. Checkpoint - Ensure all tests pass\n  - Verify that the console is empty\n";
    assert_eq!(unused(text), ["php artisan make:model A", "./mvnw spotless:apply", "Verify that the console is empty"]);
}

#[test]
fn a_listed_name_needs_no_known_extension() {
    let text = "## Files expected to change\n- `db/migrations/**`\n\n## Task 1: A\n**Files:**\n- `a.swift`\n  - `user.name` is new\n\n\
                **Modify:**\n- The project\n- `Units.xctestplan` — register it\n\nRun only when it changed:\n```sh\nswift test\n```\n";
    assert_eq!(unused(text), ["db/migrations/**", "Units.xctestplan", "swift test"]);
}

#[test]
fn a_file_with_an_action_is_found_in_background_too() {
    let text = "## Analysis\n- [a.md](docs/a.md) — add the results\n- `b.md` — explains it\n\nIt ends up as:\n```\n└── c.pyi  # new\n└── d.py  # new\n```\n\
                ## Task 1: A\n- [ ] Do it\n";
    assert_eq!(unused(text), ["a.md", "docs/a.md", "c.pyi", "d.py"]);
}

#[test]
fn criteria_under_a_longer_name_are_used_or_reported() {
    let text =
        "## Task 1: A\n- [ ] Do it\n\n**What to verify:**\n- It starts\n\n## Phase 2 acceptance criteria\n- It stops\n";
    assert_eq!(unused(text), ["It starts"]);
    assert_eq!(read_plan(text).unwrap().plan.criteria[0].text, "It stops");
}

#[test]
fn a_section_of_another_sequence_is_named_and_a_progress_line_marks_its_slice() {
    let text = "## Phase 0: Set up\nInstall.\n## Task 1: A\nAdd.\n## Task 2: B\nAdd.\n## Progress\n- [x] Task 1 complete\n- [ ] Task 2 complete\n";
    assert_eq!(messages(text), ["1 numbered section beside the slices will not be built, starting here"]);
    assert_eq!(read_plan(text).unwrap().plan.slices.iter().map(|slice| slice.done).collect::<Vec<_>>(), [true, false]);
}

#[test]
fn an_install_and_a_command_that_needs_secrets_are_reported_and_not_run() {
    let text = "## Validation Commands\n- `npm install`\n- `npm test`\n\nAlso run this when the secrets are present:\n- `npm run smoke`\n\n\
                ## Task 1: Red-team the parser\n- [ ] Add it\n```bash\nTOKEN=$(curl -s localhost/login)\n```\n";
    assert_eq!(unused(text), ["npm install", "npm run smoke", "TOKEN=$(curl -s localhost/login)"]);
    let plan = read_plan(text).unwrap().plan;
    assert_eq!((&plan.checks[..], plan.slices[0].purpose), (&["npm test".to_owned()][..], SliceKind::Build));
}
