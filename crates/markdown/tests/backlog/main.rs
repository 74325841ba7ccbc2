//! Hand-written backlogs are parsed, and only the parts that changed are rewritten.
#![cfg(test)]

use planproof_markdown::backlog::BacklogFile;
use planproof_model::backlog::{Backlog, Placement, Status, field};
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::RngSeed;

const BY_HAND: &str = include_str!("by-hand.md");

fn read(text: &str) -> Backlog {
    BacklogFile::read(text).unwrap().backlog
}

fn changed(text: &str, change: impl FnOnce(&mut Backlog)) -> String {
    let file = BacklogFile::read(text).unwrap();
    let mut backlog = file.backlog.clone();
    change(&mut backlog);
    file.write(&backlog, None)
}

fn outline(text: &str) -> Vec<String> {
    read(text).ranked().iter().map(|item| format!("{} {} {}", item.id, item.status, item.title)).collect()
}

#[test]
fn a_backlog_written_by_hand_is_adopted_however_it_was_saved() {
    let ways: [fn(&str) -> String; 6] = [
        str::to_owned,
        |text| format!("\u{feff}{}", text.replace('\n', "\r\n")),
        |text| text.replace(' ', "\u{a0}"),
        |text| text.replace("- **", "* **").replace(":**", "**:"),
        |text| text.replace("**Status", "**STATUS").replace("ready-to-plan", "Ready to plan"),
        |text| text.replace('\n', "  \n").trim_end().to_owned(),
    ];
    for text in ways.map(|save| save(BY_HAND)) {
        assert_eq!(
            outline(&text),
            [
                "BACKLOG-001 ready-to-plan Round prices",
                "BACKLOG-003 needs-scoping Search by colour",
                "BACKLOG-002 planned Add `npm run format`",
                "RETIRED-77db3a retired An upload page"
            ]
        );
        assert_eq!(read(&text).items[1].get("Open questions"), Some("Up or down?"));
    }
}

#[test]
fn a_backlog_of_the_first_format_opens_whole() {
    let text = include_str!("format-1.md");
    let items = read(text).items;
    insta::assert_debug_snapshot!(
        items.iter().map(|item| (&item.id, &item.title, item.status, &item.ratings, &item.fields)).collect::<Vec<_>>()
    );
    assert_eq!(changed(text, |_| {}), text);
}

#[test]
fn an_item_moves_with_all_that_a_person_wrote_in_it() {
    insta::assert_snapshot!(changed(BY_HAND, |backlog| backlog.items[1].move_to(Status::Deferred)));
}

#[test]
fn remark_after_a_status_is_ignored_and_survives_a_status_change() {
    for (value, status) in [
        ("blocked (see plan -> ready when it lands)", Status::Blocked),
        ("deferred until v2 → complete rewrite first", Status::Deferred),
        ("~~ready-to-plan~~ ✅ done", Status::Completed),
    ] {
        assert_eq!(read(&format!("### BACKLOG-001: A\n- **Status:** {value}\n")).items[0].status, status, "{value}");
    }
    let user_text = " (ask **Ann**)\n  - she wants more\n- **Note:** see [it](a.md)\n  - one\n";
    let text = changed(&format!("### BACKLOG-001: A\n- **Status:** Ready to plan{user_text}"), |backlog| {
        backlog.items[0].move_to(Status::Deferred);
        backlog.items[0].add_note("two");
    });
    assert!(text.ends_with(&format!("- **Status:** deferred{user_text}- **Note 2:** two\n")), "{text}");
}

#[test]
fn id_of_a_deleted_item_is_not_reused() {
    let text = changed(&BacklogFile::blank("2020-01-01"), |backlog| {
        backlog.add("One", Status::Deferred);
    });
    let deleted = text.replace("### BACKLOG-001: One\n- **Status:** deferred\n", "");
    assert_eq!((read(&deleted).items.len(), read(&deleted).next_id().as_str()), (0, "BACKLOG-002"));
}

#[test]
fn invalid_backlog_is_rejected_with_its_line() {
    for (text, line, message) in [
        ("### BACKLOG-001: A\n<<<<<<< HEAD\n", 2, "conflict markers"),
        ("### BACKLOG-001: A\n\n### BACKLOG-1: B\n", 3, "duplicate id"),
        ("### BACKLOG-001: A\n- **Status:** soonish\n", 2, "is not a valid status"),
        ("### BACKLOG-001: A\n- **Status:** deferred\n- **Status:** retired\n", 3, "second status"),
        ("### BACKLOG-001: A\n- **Score:** 1\n  - Risk 9: high\n", 3, "from 0 to 3"),
    ] {
        let problem = BacklogFile::read(text).err().unwrap();
        assert!(problem.line == line && problem.message.contains(message), "{problem:?}");
    }
}

fn words() -> impl Strategy<Value = String> {
    let pieces = [
        "a",
        "é",
        " ",
        "\n### BACKLOG-777: B",
        "\n- **Status:** retired",
        "`",
        "```",
        "<!--",
        "*",
        "\\",
        "#",
        "[x](y)",
        ":",
    ];
    prop::collection::vec(select(pieces.to_vec()), 0..6).prop_map(|pieces| format!("w{}", pieces.concat()))
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn any_changes_read_back_as_they_were_made(
        steps in prop::collection::vec((0..4_u8, any::<Index>(), select(Status::ALL.to_vec()), words()), 1..8),
        has_crlf: bool,
    ) {
        let mut text = if has_crlf { BY_HAND.replace('\n', "\r\n") } else { BY_HAND.to_owned() };
        for (step, which, status, words) in steps {
            let mut expected = Vec::new();
            text = changed(&text, |backlog| {
                let mut items: Vec<_> = backlog.items.iter_mut().filter(|item| item.id.starts_with("BACKLOG")).collect();
                let item = which.get_mut(&mut items);
                match step {
                    0 => item.move_to(status),
                    1 => item.set(field::NOTE, &words),
                    2 => item.placing = Placement::At(which.index(3) + 1),
                    _ => drop(backlog.add(&words, status)),
                }
                expected.clone_from(&backlog.items);
            });
            let after = read(&text);
            prop_assert_eq!(after.items.len(), expected.len());
            for item in expected {
                let own = &after.items[after.position(&item.id).unwrap()];
                prop_assert_eq!((&own.title, own.status, &own.fields), (&item.title, item.status, &item.fields), "{}", text);
            }
            prop_assert_eq!(&changed(&text, |_| {}), &text);
            prop_assert!(text.contains("Some words of ours.") && text.contains("BACKLOG-009: Not an item"));
            prop_assert_eq!(text.matches('\r').count(), if has_crlf { text.matches('\n').count() } else { 0 });
        }
    }
}

#[test]
fn an_item_that_is_struck_out_or_under_an_unknown_heading_is_set_aside_with_a_warning() {
    let ready = "- **Status:** ready-to-plan";
    for (text, status, warning) in [
        ("## Ready\n### ~~BACKLOG-001: A~~".to_owned(), Some(Status::Deferred), "struck out"),
        (format!("## Ready\n### BACKLOG-001: ~~A~~ (not needed)\n{ready}"), Some(Status::Deferred), "struck out"),
        ("## Ready\n### <del>BACKLOG-001</del>: A".to_owned(), Some(Status::Deferred), "struck out"),
        ("## Ready\n### ~~A~~".to_owned(), Some(Status::Deferred), "struck out"),
        ("## Won't do\n### BACKLOG-001: A".to_owned(), Some(Status::Deferred), "counts as deferred"),
        ("## Ready\n### Won't do\n#### BACKLOG-001: A".to_owned(), Some(Status::Deferred), "counts as deferred"),
        ("# Icebox\n## BACKLOG-001: A".to_owned(), Some(Status::Deferred), "counts as deferred"),
        (format!("## To do\n### A\n{ready}"), Some(Status::ReadyToPlan), "no cycle will select it"),
        ("## To do\n### A\n### B".to_owned(), None, "are not read as items"),
        ("## Ready\n### BACKLOG-001: ~~Log in~~ Sign in".to_owned(), Some(Status::ReadyToPlan), ""),
        ("## Done\n### ~~BACKLOG-001: A~~".to_owned(), Some(Status::Completed), ""),
        ("## BACKLOG-001: A".to_owned(), Some(Status::NeedsScoping), ""),
    ] {
        let text = format!("# Backlog\n{text}\n");
        let file = BacklogFile::read(&text).unwrap();
        assert_eq!(file.backlog.items.first().map(|item| item.status), status, "{text}");
        let said: Vec<_> = file.warnings.iter().map(|problem| problem.message.contains(warning)).collect();
        assert_eq!(said, if warning.is_empty() { vec![] } else { vec![true] }, "{text}");
    }
}

#[test]
fn strikethrough_stays_until_the_item_is_reopened() {
    let text = "## Ready\n\n### ~~A~~\n";
    assert!(changed(text, |_| {}).contains("### ~~BACKLOG-001: A~~\n"));
    assert!(changed(text, |backlog| backlog.items[0].move_to(Status::ReadyToPlan)).contains("### BACKLOG-001: A\n"));
}

#[test]
fn too_many_lines_or_items_are_refused_before_they_are_read() {
    let message = |text: &str| BacklogFile::read(text).err().unwrap().message;
    assert_eq!(message(&"\r\n".repeat(500_001)), "this file has more than 500000 lines");
    assert_eq!(message(&format!("## Ready\n{}", "### a\n".repeat(51_000))), "a backlog has at most 50000 items");
    assert_eq!(planproof_markdown::read_plan(&"- a\n".repeat(100_001)).unwrap_err().line, 100_001);
}
