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
