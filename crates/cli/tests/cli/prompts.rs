//! The prompts that agents receive.

use crate::support::{MUL, World, one_slice, slice, two_slices};

#[test]
fn each_roles_prompt_has_only_the_criteria_of_its_slice() {
    let world = World::new(&(two_slices() + &slice(3, "div", 2)));
    world.write("AGENTS.md", "Keep to POSIX sh.\n");
    world.write("CLAUDE.md", "@AGENTS.md\n");
    world
        .agent("builder.2", &[&format!("{MUL}; echo 'add() {{ echo 0; }}' >> calc.sh")])
        .agent("fixer.2", &["sed -i '$d' calc.sh"]);
    world.cli("run PLAN --slice 2").exits(0);
    for role in ["builder", "fixer", "auditor"] {
        let prompt = world.prompt(&format!("{role}.2.1"));
        assert!(!prompt.contains("sub takes") && !prompt.contains("div takes"), "{role} saw another slice's criteria");
        world.snapshot(&format!("prompt-{role}"), &prompt);
    }
}

#[test]
fn a_fixer_gets_the_failure_from_the_middle_of_long_output() {
    let world = World::new(&one_slice());
    world.configure(
        "checks = ['! grep -q sub calc.sh || { seq 300000; echo AssertionError: needle; seq 300000; false; }']",
    );
    world.refused("check-failed stalled");
    let prompt = world.prompt("fixer.1.1");
    assert!(prompt.contains("300000\nAssertionError: needle\n1\n") && prompt.len() < 8000);
}

#[test]
fn a_project_can_replace_or_extend_a_template() {
    let world = World::new(&one_slice());
    world.write(".planproof/prompts/builder.md", "Build {{ slice.title }}.");
    world.write(".planproof/prompts/auditor.md", "{% include 'default/auditor.md' %}Mind the style guide.");
    world.run().exits(0);
    assert_eq!(world.prompt("builder.1.1"), "Build Add sub.");
    assert!(
        world.prompt("auditor.1.1").starts_with("You are auditing")
            && world.prompt("auditor.1.1").ends_with("style guide.")
    );
}

#[test]
fn the_templates_that_init_writes_work_as_they_are() {
    let world = World::new(&one_slice());
    world.cli("init --prompts").exits(0).says(".planproof/prompts/auditor.md");
    world.run().exits(0);
    world.write(".planproof/prompts/bulder.md", "");
    world.run().exits(2).says("did you mean builder.md?");
}

#[test]
fn the_brief_lists_the_criteria_that_the_auditor_must_answer() {
    let world = World::new(&one_slice());
    let copy = format!(
        "cp \"$PLANPROOF_BRIEF\" {}; {}",
        world.path("agent/brief").display(),
        crate::support::say(&crate::support::report("sub()"))
    );
    world.agent("auditor.1", &[&copy]).run().exits(0);
    let brief: serde_json::Value = serde_json::from_str(&world.read("../agent/brief")).unwrap();
    assert_eq!(brief["criteria"], serde_json::json!([{"id": "2", "text": "sub takes two numbers"}]));
}

#[test]
fn imports_rules_and_personal_instructions_are_guidance() {
    let world = World::new(&one_slice());
    world.write("CLAUDE.md", "\u{feff}@docs/style.md\r\n\r\nNot `@README.md`, nor @../outside.md\r\n");
    world.write("docs/style.md", "Imported once. See @more.md and @../CLAUDE.md.\n");
    world.write("docs/more.md", "Imported twice.\n");
    world.write("../outside.md", "Outside.\n");
    world.write("CLAUDE.local.md", "Personal.\n");
    world.write(".claude/rules/all/always.md", "Always.\n");
    world.write(".claude/rules/shell.md", "---\npaths:\n  - \"**/*.sh\"\n---\nFor shell.\n");
    world.write(".claude/rules/web.md", "---\npaths:\n  - \"web/**\"\n---\nFor the web.\n");
    world.run().exits(0);
    let prompt = world.prompt("builder.1.1");
    let counts = |texts: [&str; 4]| texts.map(|text| prompt.matches(text).count());
    assert_eq!(counts(["Imported once", "Imported twice", "Always.", "For shell."]), [1; 4]);
    assert_eq!(counts(["Personal.", "Outside.", "# calc", "For the web."]), [1, 0, 0, 0]);
}

#[test]
fn an_auditor_gets_only_the_last_line_of_a_check_that_already_failed() {
    let world = World::new(&one_slice());
    world.write("old.sh", "echo 'Traceback of an old failure'; echo '1 of 9 failed'; exit 1\n");
    world.configure("checks = ['sh test.sh', 'sh old.sh']");
    world.commit();
    world.run().exits(0);
    let prompt = world.prompt("auditor.1.1");
    assert!(prompt.contains("1 of 9 failed") && !prompt.contains("Traceback"), "{prompt}");
}
