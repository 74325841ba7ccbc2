//! A plan is parsed the same way however it was saved or pasted.

use planproof_markdown::read_plan;

use crate::{digest, read, sample, samples};

/// The name of a way to save a plan, and a function that converts a plan to it.
type SaveVariant = (&'static str, fn(&str) -> String);

fn each_line(text: &str, change: impl Fn(&str) -> String) -> String {
    text.lines().map(|line| change(line) + "\n").collect()
}

pub const SAVE_VARIANTS: [SaveVariant; 14] = [
    ("CRLF and a byte-order mark", |text| format!("\u{feff}{}", text.replace('\n', "\r\n"))),
    ("lone CR", |text| text.replace('\n', "\r")),
    ("no last newline", |text| text.trim_end().to_owned()),
    ("trailing spaces", |text| text.replace('\n', "  \n")),
    ("non-breaking spaces", |text| text.replace(' ', "\u{a0}")),
    ("tabs", |text| {
        each_line(text, |line| {
            line.replacen("  ", "\t", usize::from(line.starts_with("  ") && !line.starts_with("    "))).replacen(
                "    ",
                "\t\t",
                usize::from(line.starts_with("    ")),
            )
        })
    }),
    ("stars", |text| {
        each_line(text, |line| line.replacen("- ", "* ", usize::from(line.trim_start().starts_with("- "))))
    }),
    ("round bullets", |text| each_line(text, |line| line.replacen("- ", "• ", usize::from(line.starts_with("- "))))),
    ("other labels", |text| {
        text.replace(":**", "**:").replace("**Files**", "**FILES**").replace("## Task", "## TASK").replace("[x]", "[X]")
    }),
    ("curly quotes", |text| text.replace("\"import greet\"", "“import greet”")),
    ("backslashes", |text| text.replace("`src/", "`src\\")),
    ("a preamble", |text| format!("Sure! Here is the plan:\n\n{text}")),
    ("inside a fence", |text| format!("Here it is.\n\n```markdown\n{text}```\n\nShall I begin?\n")),
    ("inside a long fence", |text| format!("````\n{text}````\n")),
];

#[test]
fn every_sample_reads_the_same_however_it_was_saved() {
    for (name, text) in samples() {
        for (variant, save) in SAVE_VARIANTS {
            let plain = |text: &str| digest(&read(text)).replace('\\', "/").replace(":**", "**:");
            assert_eq!(plain(&save(&text)), plain(&text), "{name}, {variant}");
        }
    }
}

#[test]
fn missing_closing_fence_gets_a_warning_and_hides_no_slice() {
    let text = sample("superpowers");
    let ids = |text: &str| read(text).slices.iter().map(|slice| slice.title.clone()).collect::<Vec<_>>();
    for closing in ["find(\"a\")\n```\n", "tail -3\n```\n", "index\"\n```\n"] {
        let broken = text.replace(closing, &closing.replace("```\n", ""));
        assert_eq!(ids(&broken), ids(&text), "{closing}");
        assert_eq!(read(&broken).slices[0].commands(), read(&text).slices[0].commands());
        assert!(read_plan(&broken).unwrap().warnings.iter().any(|warning| warning.message.contains("never closed")));
    }
}

#[test]
fn surplus_closing_fence_hides_no_checkbox() {
    let plan = read("## Task 1: A\nSome text\n```\n\n- [x] a\n\nRun:\n```\nls\n```\n");
    assert!(plan.slices[0].done);
}
