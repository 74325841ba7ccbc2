//! Progress is written in the plan's own style.

use planproof_markdown::{Progress, mark_done, unmark, without_marks};

use crate::{progress, sample};

/// Returns the lines that marking adds or changes.
fn changed_lines(text: &str, progress: &Progress) -> Vec<String> {
    let mut old: Vec<_> = text.lines().collect();
    let is_new = |line: &&str| old.iter().position(|known| known == line).map(|at| old.remove(at)).is_none();
    mark_done(text, progress).lines().filter(is_new).filter(|line| !line.is_empty()).map(str::to_owned).collect()
}

#[test]
fn each_dialect_gets_its_own_marks() {
    for (name, id, lines) in [
        ("native", "1", &["**Status:** done"][..]),
        ("native", "2", &["**Status:** done"]),
        ("cursor", "switch", &["    status: completed"]),
        ("cursor", "tests", &["    status: completed"]),
        ("execplan", "2", &["- [x] Milestone 2: Route"]),
        ("kiro", "2", &["- [x] 2. Show the list", "- [x] 2.1 Draw rows"]),
        ("openspec", "1", &["- [x] 1.2 Fill it"]),
        ("progress-table", "A2", &["status: in-progress", "| A2    | Done        |        |"]),
        ("steps", "1", &["   - **Status:** done"]),
        ("one-slice", "1", &["**Status:** done"]),
        // Tasks that were not done stay unticked, so these slices need a status line too.
        (
            "ralphex",
            "2",
            &["**Status:** done", "- [x] Give up after five tries", "- [x] run `go vet ./...` - must pass"],
        ),
        ("ralphex", "3", &["**Status:** done", "- [x] Check the progress bar on a phone"]),
    ] {
        assert_eq!(changed_lines(&sample(name), &progress(&[id])), lines, "{name}");
    }
}

#[test]
fn optional_tasks_and_the_plans_own_criteria_are_ticked_once_they_are_proven() {
    let with_optional = Progress { slices: [("1".to_owned(), true)].into(), ..Progress::default() };
    assert_eq!(changed_lines(&sample("kiro"), &with_optional), ["- [x]* 1.1 Write a property test for it"]);
    let last = Progress { plan_wide: Some(false), is_complete: true, ..progress(&["A1"]) };
    assert_eq!(
        changed_lines(&sample("progress-table"), &last),
        ["status: completed", "- [x] A second build compiles nothing"]
    );
}

#[test]
fn a_remark_is_never_overwritten_and_is_part_of_what_is_approved() {
    let remark = "## Slice 1\n**Status:** waits for the new API\n";
    assert_eq!(
        mark_done(remark, &progress(&["1"])),
        "## Slice 1\n**Status:** done\n\n**Status:** waits for the new API\n"
    );
    assert_ne!(without_marks(remark), without_marks("## Slice 1\n"));
    assert_eq!(mark_done("## Step 1: A ⬜\n", &progress(&["1"])), "## Step 1: A ✅\n");
}

#[test]
fn unmark_keeps_later_edits() {
    for (name, ids) in [
        ("ralphex", &["2", "3"][..]),
        ("cursor", &["switch", "tests"]),
        ("progress-table", &["A2", "B1"]),
        ("native", &["1", "2"]),
    ] {
        let (text, progress) = (sample(name), progress(ids));
        let edited = mark_done(&text, &progress) + "\n## Notes\n\nAdded later.\n";
        assert_eq!(unmark(&edited, &text, &progress), text + "\n## Notes\n\nAdded later.\n", "{name}");
    }
}
