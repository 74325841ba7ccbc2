//! Reading and marking plans in the native form.
#![cfg(test)]

use planproof_markdown::{mark_done, read_plan, unmark, without_marks};
use planproof_model::{Plan, Slice};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

const PLAN: &str = "\
# Plan: Greetings

Greet people by name.

### Slice 1: Say hello
**Files:**
- Modify: `greet.py`
- Create: `tests/test_hello.py`

**Acceptance:**
- `python3 -m unittest` exits 0
- hello has a docstring

### Slice 2: Say goodbye

**Acceptance:**
- `make bye` exits 0 and prints the name

## Risks
- Names may be empty
";

fn read(text: &str) -> Plan {
    read_plan(text).unwrap().plan
}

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
fn the_native_form_is_read_however_it_was_saved() {
    let variants = [
        PLAN.to_owned(),
        format!("\u{feff}{}", PLAN.replace('\n', "\r\n")),
        PLAN.replace("- ", "* ").replace(":**", "**:"),
        PLAN.replace("\n\n**", "\n**").replace("Slice ", "slice\u{a0}"),
        PLAN.replace("**Files:**", "#### Files").replace("**Acceptance:**", "Acceptance criteria:"),
    ];
    for text in variants {
        let plan = read(&text);
        assert_eq!((plan.title.as_str(), &plan.risks[..]), ("Greetings", &["Names may be empty".to_owned()][..]));
        assert!(plan.context.starts_with("Greet people") && !plan.context.contains("docstring"));
        let [first, second] = &plan.slices[..] else { panic!("{text}") };
        assert_eq!((first.id.as_str(), first.title.as_str(), first.line), ("1", "Say hello", 5));
        assert_eq!(files(first), "modify greet.py; create tests/test_hello.py");
        assert_eq!(criteria(first), [(Some("python3 -m unittest"), false), (None, true)]);
        assert_eq!(criteria(second), [(Some("make bye"), true)]);
        assert_eq!((first.depends_on.len(), &second.depends_on[..]), (0, &["1".to_owned()][..]));
    }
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
fn what_will_not_be_run_gets_a_warning() {
    let reading =
        read_plan("### Slice 1: A\n**Acceptance:**\n- `cargo test` passes\n### Slyce 2: B\n**Acceptance:**\n").unwrap();
    assert_eq!(reading.warnings.iter().map(|warning| warning.line).collect::<Vec<_>>(), [3, 5]);
}

#[test]
fn examples_and_comments_hold_no_slices() {
    let plan = read("### Slice 1: A\n```md\n### Slice 2: B\n**Status:** done\n```\n\n<!--\n### Slice 3: C\n-->\n");
    assert_eq!((plan.slices.len(), plan.slices[0].done), (1, false));
}

#[test]
fn faults_are_named_with_their_line() {
    for (text, line, message) in [
        (" \n", 1, "empty"),
        ("# Thoughts\n", 1, "no slices"),
        ("# A\r## Slice 1: A\r", 1, "carriage return"),
        ("## Slice 1: A\n## Slice 1: B\n", 2, "second slice"),
        ("## Slice 1: A\n```\n## Slice 2: B\n", 3, "never closed"),
        ("## Slice 1: A\n**Depends on:** 7\n", 1, "no slice of this plan"),
        ("## Slice 1: A\n**Depends on:** Slice 2\n## Slice 2: B\n", 1, "circle"),
        ("## Slice 1: A\n**Files:**\n- Rename: `a`\n", 3, "no action"),
        ("## Slice 1: A\n**Files:**\n- Modify: whatever is needed\n", 3, "no path"),
    ] {
        let problem = read_plan(text).unwrap_err();
        assert!(problem.line == line && problem.message.contains(message), "{text}: {problem:?}");
    }
}

#[test]
fn a_mark_changes_nothing_else_and_comes_out_again() {
    for text in [PLAN.to_owned(), format!("\u{feff}{}", PLAN.replace('\n', "\r\n"))] {
        let marked = mark_done(&text, &["1", "2"]);
        assert!(read(&marked).slices.iter().all(|slice| slice.done));
        assert_eq!(marked.matches('\n').count() - marked.matches("\r\n").count() > 0, text == PLAN);
        assert_eq!(unmark(&marked, &["1", "2"]), text);
        assert_eq!(without_marks(&marked), without_marks(PLAN));
    }
}

#[test]
fn a_plain_status_is_replaced_and_any_other_is_kept() {
    assert_eq!(mark_done("## Slice 1\n**Status:** Pending\n", &["1"]), "## Slice 1\n**Status:** done\n");
    let remark = "## Slice 1\n**Status:** waits for the new API\n";
    assert_eq!(unmark(&mark_done(remark, &["1"]), &["1"]), remark);
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 2000, failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn any_text_is_read_without_panic_and_marks_hold(
        pieces in prop::collection::vec(prop::sample::select(vec![
            "\n", "\n", "\r\n", "\n## Slice 1: é", "\n### Slice 2", "\n**Files:**", "\n**Acceptance:**", "\n- ", "\n  - ",
            "Modify: ", "`", "`a`", " exits 0", "\n```", "\n**Status:** ", "pending", "é", "\u{a0}", "\t", ",", "**", "\n<!--", "-->",
        ]), 0..30),
    ) {
        let text = pieces.concat();
        if let Ok(reading) = read_plan(&text) {
            let ids: Vec<_> = reading.plan.slices.iter().map(|slice| slice.id.as_str()).collect();
            let marked = mark_done(&text, &ids);
            let after = read(&marked);
            prop_assert!(after.slices.iter().all(|slice| slice.done));
            prop_assert_eq!(after.slices.len(), reading.plan.slices.len());
            prop_assert_eq!(without_marks(&marked), without_marks(&text));
        }
    }
}
