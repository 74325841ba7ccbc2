//! Property tests that must hold for any text.
//!
//! Set `PROPTEST_CASES` for a longer fuzzing run, and `FUZZ_PLANS` to a folder of additional seed plans.

use planproof_markdown::{mark_done, read_plan, unmark, without_marks};
use planproof_model::Choices;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::{RngSeed, TestRunner};

use crate::saving::SAVE_VARIANTS;
use crate::{plans_in, progress, read, samples};

const PIECES: [&str; 40] = [
    "\n",
    "\r\n",
    "\r",
    "\n## Slice 1: é",
    "\n### Task 2",
    "\n# ",
    "\n**Files:**",
    "\n**Acceptance:**",
    "\n- ",
    "\n  - ",
    "\n- [ ] ",
    "\n- [ ]* 1.1 ",
    "[x]",
    "Modify: ",
    "`",
    "`a`",
    " exits 0",
    "\n```",
    "\n```md\n",
    "\n**Status:** ",
    "pending",
    "é",
    "\u{a0}",
    "\t",
    ",",
    "**",
    "\n<!--",
    "-->",
    "\n---\n",
    "|",
    "：",
    "✅",
    "☐",
    "(optional)",
    "\nRun: `pytest`",
    "\\",
    "\"",
    "\n**Depends on:** 1",
    "\u{200b}",
    "第",
];

pub fn runner(cases: u32) -> TestRunner {
    let cases = std::env::var("PROPTEST_CASES").map_or(cases, |more| more.parse().unwrap());
    TestRunner::new(ProptestConfig {
        cases,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })
}

fn seeds() -> Vec<String> {
    let more = std::env::var_os("FUZZ_PLANS").map(|folder| plans_in(folder.as_ref())).unwrap_or_default();
    samples().into_iter().chain(more).map(|(_, text)| text).collect()
}

/// Generates a sample plan, or an empty text, with markdown fragments inserted and ranges deleted at random.
fn damaged() -> impl Strategy<Value = String> {
    let edits = prop::collection::vec((any::<Index>(), 0..12_usize, select(PIECES.to_vec())), 0..12);
    let start = prop_oneof![4 => select(seeds()), 1 => Just(String::new())];
    (start, edits).prop_map(|(mut text, edits)| {
        for (at, cut, piece) in edits {
            let from = text.floor_char_boundary(at.index(text.len() + 1));
            text.replace_range(from..text.floor_char_boundary(from + cut.saturating_sub(6)), piece);
        }
        text
    })
}

/// Removes white space and progress marks from `text`, without using the parser under test.
fn unmarked_bytes(text: &str) -> String {
    let mut text = text.replace(['\r', '\n', ' ', '\t', '\u{a0}'], "");
    for mark in [
        "-**Status:**done",
        "**Status:**done",
        "**Status:**pending",
        "status:",
        "completed",
        "in-progress",
        "in_progress",
        "planned",
        "Notstarted",
        "Done",
    ] {
        text = text.replace(mark, "");
    }
    text.replace("[x]", "[]").replace("[~]", "[]")
}

#[test]
fn marking_some_slices_changes_them_and_nothing_else() {
    let cases = (select(samples()), select(SAVE_VARIANTS.to_vec()), any::<u8>());
    let result = runner(400).run(&cases, |((_, text), (variant, save), choice)| {
        let text = save(&text);
        let before = read(&text);
        let is_chosen = |(index, slice): &(usize, &planproof_model::Slice)| choice >> index & 1 == 1 && !slice.optional;
        let ids: Vec<_> =
            before.slices.iter().enumerate().filter(is_chosen).map(|(_, slice)| slice.id.as_str()).collect();
        let marked = mark_done(&text, &progress(&ids));
        for (old, new) in before.slices.iter().zip(read(&marked).slices) {
            prop_assert_eq!(
                (new.done, &new.title, new.commands()),
                (old.done || ids.contains(&old.id.as_str()), &old.title, old.commands())
            );
        }
        if variant != "other labels" && variant != "non-breaking spaces" {
            prop_assert_eq!(unmarked_bytes(&marked), unmarked_bytes(&text));
        }
        prop_assert_eq!(
            marked.matches('\n').count() == marked.matches("\r\n").count(),
            text.matches('\n').count() == text.matches("\r\n").count()
        );
        prop_assert_eq!(mark_done(&marked, &progress(&ids)), marked.clone());
        prop_assert_eq!(without_marks(&marked), without_marks(&text));
        prop_assert_eq!(
            unmark(&format!("\n{marked}").replace('\u{feff}', ""), &text, &progress(&ids)),
            format!("\n{text}").replace('\u{feff}', "")
        );
        Ok(())
    });
    if let Err(error) = result {
        panic!("{error}");
    }
}

#[test]
fn any_text_is_read_without_panic_and_its_marks_hold() {
    if let Err(error) = runner(1000).run(&damaged(), |text| check_invariants(&text)) {
        panic!("{error}");
    }
}

fn check_invariants(text: &str) -> Result<(), TestCaseError> {
    let Ok(reading) = read_plan(text) else { return Ok(()) };
    if reading.errors.is_empty() {
        let plan = reading.plan.arranged(&Choices::default());
        prop_assert_eq!(plan.in_dependency_order().len(), plan.slices.len());
    }
    let ids: Vec<_> = reading.plan.slices.iter().map(|slice| slice.id.as_str()).collect();
    let marked = mark_done(text, &progress(&ids));
    let done: Vec<_> = read_plan(&marked)
        .map(|after| after.plan.slices)
        .unwrap_or_default()
        .into_iter()
        .filter(|slice| slice.done)
        .map(|slice| slice.id)
        .collect();
    prop_assert_eq!(done, ids.clone(), "{}", marked);
    prop_assert_eq!(without_marks(&marked), without_marks(text));
    unmark(&(marked + "\n"), text, &progress(&ids));
    Ok(())
}

/// Inputs on which fuzzing once found a bug.
const FUZZ_REGRESSIONS: &[&str] = &[
    "### Slice 2: A\n**Status:：** pending\n",
    "```md\n## Files to Create\n- a\n",
    "| Slice | Status\n| B1 | Skipped |\n",
    "### Slice 2: A\n**Status:`** pending\n",
    "---\ntodos:\n  - \n- [ ] id: a\n---\n## Task 1: A\n",
    "---\ntodos:\n  - id: a\n    status:\n exits 0\n---\n",
    "---\nstatus:\n planned\n---\n## Task 1: A\n",
    "<task type=\"auto\">\n# \n<name>Task 1: A</name>\n</task>\n",
    "# Implementa✅tion Plan\n- [ ]* 2.2 Animate them\n# - [ ] 3.1 Read the file\n- [ ] 4. Checkpoint - Ensure all tests pa\n",
    "    ```bash\n    ```\n    ```yaml\n    ```\n    ```\n    ```\n    Step 4 — Update it: Replace the blank `KEY=` line with\n---\n",
];

#[test]
fn fuzz_regressions_stay_fixed() {
    for text in FUZZ_REGRESSIONS {
        check_invariants(text).unwrap();
    }
}
