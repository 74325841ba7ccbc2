//! A pin corrects how a plan is read, and is held to the same rules as the plan.

use serde_json::{Value, json};

use crate::support::{MUL, PLAN, SUB, WRONG_SUB, World, one_slice, say, two_slices};

pub const PIN: &str = "docs/plans/calc.pin.toml";
const SUB_WORKS: &str = "sh -c '. ./calc.sh; test $(sub 6 3) = 3'";
const LOOSE: &str =
    "# Sums\n\n## Step 1: Sub\n**File:** `calc.sh`\n\nToday `make test` fails.\n\n## Step 2: Mul\nAdd mul.\n";

impl World {
    /// Replaces the first `old` in the pin.
    pub fn edit_pin(&self, old: &str, new: &str) {
        let pin = self.read(PIN);
        assert!(pin.contains(old), "{old} is not in:\n{pin}");
        self.write(PIN, &pin.replacen(old, new, 1));
    }

    /// Returns a world whose loose plan has a pin that gives its first slice a command.
    pub fn with_pinned_command() -> Self {
        let world = Self::new(LOOSE);
        world.cli("plan pin PLAN").exits(0).says(PIN);
        world.edit_pin("criteria = []", &format!("criteria = [{{ run = \"{SUB_WORKS}\" }}]"));
        world
    }

    fn reading(&self) -> Value {
        let mut reading = self.cli("plan show PLAN --json").exits(0).json();
        for key in ["pin", "warnings", "unused"] {
            reading[key] = Value::Null;
        }
        reading
    }
}

#[test]
fn an_unedited_pin_reads_as_its_plan_does_in_every_dialect() {
    let world = World::new("");
    let samples = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("../markdown/tests/plans/samples");
    for sample in samples.read_dir().unwrap() {
        world.write(PLAN, &std::fs::read_to_string(sample.unwrap().path()).unwrap());
        let before = world.reading();
        assert_eq!(world.cli("plan pin PLAN --json").exits(0).json()["created"], true);
        assert_eq!(world.reading(), before);
        world.sh(&format!("rm {PIN}"));
    }
}

#[test]
fn a_pinned_command_is_run_and_the_pin_still_fits_after_the_marks() {
    let world = World::with_pinned_command();
    assert!(world.read(PIN).contains("# Line 6: unused check: make test"));
    world.cli("plan check PLAN").exits(0).says("1 warning");
    world.agent("builder.1", &[WRONG_SUB]).agent("fixer.1", &[SUB]);
    assert_eq!(world.cli("run PLAN --yes --json --slice 1").exits(0).reasons(0), "check-failed");
    world.cli("land --yes").exits(0);
    assert_eq!(world.run().exits(0).statuses(), "skipped passed");
    world.cli("land --yes").exits(0);
    world.write(PLAN, &format!("---\nstatus: done\ncompleted: today\n---\n{}", world.read(PLAN).replace('\n', "\r\n")));
    world.cli("plan pin PLAN").exits(0).says("is unchanged");
}

#[test]
fn a_pin_that_no_longer_fits_is_an_error_until_it_is_updated() {
    let world = World::with_pinned_command();
    world.edit_pin("[[slice]]  # Sub", "# Mine\n[[slice]]");
    world.write(PLAN, &LOOSE.replace("Add mul.", "Add mul. Run `sh test.sh`."));
    for command in ["plan show", "plan check", "run", "next"] {
        let outcome = world.cli(&format!("{command} PLAN")).exits(2);
        outcome
            .says("calc.md:8: slice 2 has changed since it was pinned in docs/plans/calc.pin.toml:")
            .says("planproof plan pin");
    }
    let updated = world.cli("plan pin PLAN --json").exits(0).json();
    assert_eq!((&updated["read"], &updated["replaced"]), (&json!(["2"]), &json!(["2"])));
    let commands = [0, 1].map(|slice| world.reading()["slices"][slice]["criteria"][0]["command"].clone());
    assert_eq!(commands, [SUB_WORKS, "sh test.sh"]);
    assert!(world.read(PIN).contains("# Mine\n"));
    let text = world.read(PLAN);
    for (plan, words) in [
        (format!("{text}## Step 3: Div\n"), "slice 3 has no section"),
        (text.replace("Step 2", "Step 5"), "has no slice 2"),
        (format!("{text}## Verification\n- `make lint`\n"), "the text outside the slices has changed"),
    ] {
        world.write(PLAN, &plan);
        world.cli("plan show PLAN").exits(2).says(words);
    }
}

#[test]
fn a_mistake_in_a_pin_is_named_with_its_line() {
    let world = World::with_pinned_command();
    let pin = world.read(PIN);
    for (old, new, words) in [
        ("{ run = \"sh", "{ rnu = \"sh", "unknown key `rnu`"),
        ("{ run = \"sh", "{ person = \"Look\", run = \"sh", "cannot also be run"),
        ("# depends_on = []", "depends_on = [7]", "refers to \"7\""),
        ("# depends_on = []", "depends_on = [2]", "form a cycle"),
        ("id = \"2\"", "id = 1", "a second section"),
        ("kind = \"build\"", "kind = \"person\"", "has no step for one"),
        ("files = []\n", "", "missing field `files`"),
        ("\"calc.sh\"", "\"src\\new.sh\"", "read as an escape"),
    ] {
        world.write(PIN, &pin.replacen(old, new, 1));
        world.cli("run PLAN --dry-run").exits(2).says("calc.pin.toml:").says(words);
    }
    world.write(PIN, &pin.replace("\"calc.sh\"", "\"../x\""));
    world.cli("run PLAN --dry-run").exits(2).says("leads out of the repository").says(PIN);
}

#[test]
fn an_edit_to_the_pin_voids_an_approval_and_a_comment_does_not() {
    let world = World::new(&one_slice().replace("- Modify", "- Delete: `README.md`\n- Modify"));
    world.agent("builder.1", &[&format!("{SUB}; rm README.md")]);
    world.cli("approve PLAN").exits(0);
    world.cli("plan pin PLAN").exits(0);
    world.cli("run PLAN").exits(3);
    world.cli("approve PLAN").exits(0);
    world.edit_pin("takes two numbers", "takes numbers");
    world.cli("run PLAN").exits(3);
    world.cli("approve PLAN").exits(0);
    world.edit_pin("\n[plan]", "\n# Looks right\n[plan]");
    world.cli("run PLAN").exits(0);
}

#[test]
fn an_edit_to_the_pin_is_an_edit_to_the_run() {
    let world = World::new(&two_slices().replace("= 3'", "= 4'"));
    world.run().exits(1);
    world.cli("plan pin PLAN").exits(0);
    world.edit_pin("= 4'", "= 3'");
    world.edit_pin("tests_that_may_change = []", "tests_that_may_change = ['test.sh']");
    let result = world.cli("run PLAN --yes --json --slice 1").exits(0).json();
    let edits = result["plan_edits"].to_string();
    assert!(edits.contains("changed or removed") && edits.contains("added to the tests that may change"), "{edits}");
    world.edit_pin("{ audit = \"sub takes", "{ run = \"false\" },\n{ audit = \"sub takes");
    world.run().exits(2).says("slice 1 passed");
}

#[test]
fn an_edit_to_the_pin_during_a_run_is_noticed() {
    let world = World::new(&two_slices());
    world.configure("sandbox.mode = 'off'");
    world.commit();
    world.cli("plan pin PLAN").exits(0);
    let edit = format!("{SUB}; cd {} && sed -i 's/= 18/= 19/' {PIN}", world.cwd.display());
    world.agent("builder.1", &[&edit, SUB]).agent("builder.2", &[MUL]);
    assert_eq!(world.run().exits(1).says("has been edited").statuses(), "passed blocked");
}

#[test]
fn an_agent_cannot_change_the_pin() {
    let world = World::with_pinned_command();
    world.edit_pin(
        "{ change = \"calc.sh\" },",
        &format!("{{ change = \"calc.sh\" }}, {{ change = \"docs\" }}, {{ change = \"{PIN}\" }},"),
    );
    world.commit();
    let amend = say(&json!({"amend": {"files": [PIN], "reason": "The command is wrong."}}));
    world.agent("builder.1", &[&format!("{WRONG_SUB}; sed -i 's/= 3/= 9/' {PIN}")]).agent("fixer.1", &[&amend]);
    let outcome = world.run();
    assert!(outcome.reasons(0).contains("scope") && !outcome.statuses().starts_with("passed"), "{}", outcome.out);
    assert_eq!(world.git("rev-list --count main..planproof/calc"), "0");
}

#[test]
fn verify_takes_the_pin_from_the_base() {
    let world = World::with_pinned_command();
    world.commit();
    world.sh(&format!("git switch -qc work && {WRONG_SUB} && git commit -qam sub"));
    world.edit_pin("= 3'", "= 9'");
    let verify = || world.cli("verify --base main PLAN --slice 1 --auditor none --json");
    assert_eq!(verify().exits(1).reasons(0), "check-failed");
    world.commit();
    assert!(verify().exits(1).reasons(0).contains("scope"));
}

#[test]
fn a_search_that_must_find_nothing_is_checked_and_ignores_the_plan() {
    let world = World::new(
        "## Task 1: Sub\nDrop the legacy note.\n\nRun: `grep -rn legacy . --exclude-dir=.git`\nExpected: no output\n",
    );
    world.write("README.md", "# calc\nlegacy\n");
    world.commit();
    world.agent("fixer.1", &["echo '# calc' > README.md"]);
    assert_eq!(world.run().exits(0).reasons(0), "check-failed");
}

#[test]
fn an_edit_to_the_pin_takes_a_question_out_of_the_inbox() {
    let world = crate::questions::with_a_question();
    world.cli("plan pin PLAN").exits(0);
    world.run().exits(3);
    let kind = || world.cli("status --inbox --json").exits(0).json()["needs"][0]["kind"].take();
    assert_eq!(kind(), "question");
    world.edit_pin("sub takes two numbers", "sub takes numbers");
    assert_eq!(kind(), "paused");
}

#[test]
fn a_new_slice_leaves_the_next_ones_section_alone_and_becomes_its_dependency() {
    let plan = two_slices().replace("Slice 2", "Slice 3");
    let world = World::new(&plan);
    world.cli("plan pin PLAN").exits(0);
    world.edit_pin("mul takes two numbers", "mul takes integers");
    world.write(PLAN, &plan.replace("### Slice 3", &format!("{}### Slice 3", crate::support::slice(2, "div", 2))));
    assert_eq!(world.cli("plan pin PLAN --json").exits(0).json()["read"], json!(["2"]));
    let last = world.reading()["slices"][2].take();
    assert_eq!((&last["criteria"][1]["text"], &last["depends_on"]), (&json!("mul takes integers"), &json!(["2"])));
}
