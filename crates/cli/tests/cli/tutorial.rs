//! Types the tutorial's commands, with the real Claude Code and a scripted model.

use serde_json::json;

use crate::support::model::Turn;
use crate::support::real::{connected, offline};
use crate::support::{Outcome, PLANPROOF};

const TUTORIAL: &str = include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs/tutorial.md"));
const DOCSTRING: &str = r#""""Return a minus b.""""#;

fn blocks(language: &str) -> Vec<&'static str> {
    TUTORIAL.split(&format!("```{language}\n")).skip(1).map(|rest| rest.split("```").next().unwrap()).collect()
}

#[test]
fn the_tutorial_ends_with_a_landed_change_and_quotes_real_output() {
    offline(|| {
        let (mut world, model) = connected("", "claude", "claude");
        world.cwd = world.path("home");
        std::os::unix::fs::symlink(PLANPROOF, world.path("bin/planproof")).unwrap();
        let test = "sed 's/add(2, 3), 5/sub(5, 2), 3/; s/add/sub/; s/Add/Sub/' tests/test_add.py >tests/test_sub.py";
        let evidence = json!([{"path": "calc.py", "line": 6, "quote": DOCSTRING}]);
        let criterion = json!({"id": "2", "met": true, "reason": "", "evidence": evidence});
        model.script([
            Turn::Shell(format!(
                "printf '\\n\\ndef sub(a, b):\\n    {DOCSTRING}\\n    return a - b\\n' >>calc.py; {test}"
            )),
            Turn::Say("Done."),
            Turn::Report(json!({"criteria": [criterion], "deductions": [], "blockers": []})),
        ]);

        // The first block is the install, which the link above stands in for.
        let script = blocks("sh")[1..].concat();
        let typed = Outcome::of(world.command("bash").args(["-ec", &format!("exec 2>&1\n{script}")])).exits(0);
        for line in blocks("text").concat().lines() {
            assert!(typed.out.contains(line), "{line}\n{typed}");
        }
        assert_eq!(world.sh("cd calc; git log --format=%s; git status --short"), "Add sub\nAdd two numbers");
    });
}
