//! `plan new`, `revise`, `research` and `tasks`.

use crate::support::planner::{ITEM_PLAN, REPORT, draft, large_draft};
use crate::support::{PLAN, World, report, say, slice};

const SUB_COMMAND: &str = "sh -c '. ./calc.sh; test $(sub 6 3) = 3'";

#[test]
fn an_idea_is_researched_and_planned_once() {
    let world = World::planning(&[&format!("Here it is:\n\n```markdown\n{}```\n", large_draft())]);
    let shown = world.cli("plan new Subtraction").exits(0);
    let files = [ITEM_PLAN, REPORT, "docs/BACKLOG.md"].map(|path| world.read(path)).join("\n=====\n");
    world.snapshot("plan_new", &format!("{shown}\n{files}\n=====\n{}", world.sh("cat docs/decisions/*")));
    for again in ["subtraction", "BACKLOG-001", "1"] {
        assert_eq!(world.cli(&format!("plan new {again} --json")).exits(0).json()["plan"], ITEM_PLAN);
    }
    assert_eq!(world.calls(), "researcher. planner.");
    world.cli("plan check BACKLOG-001 --strict").exits(0);
}

#[test]
fn each_kind_of_invalid_draft_is_returned_to_the_planner() {
    for (wrong, right, feedback) in [
        ("`calcs.sh`", "`calc.sh`", "did you mean calc.sh"),
        ("## Other", "## Testing Strategy", "\"Testing Strategy\" is missing"),
        ("", "**Pivot Trigger:**", "has no \"Pivot Trigger\""),
        ("add 6 3) = 9", "sub 6 3) = 3", "all pass already"),
        ("### Part 1", "### Slice 1", "it has no slices"),
        ("**Status:** done\n**Files:**", "**Files:**", "marked done"),
        ("", "**Files:**\n- Modify: `calc.sh`", "lists no files"),
        ("git push && sh -c", "sh -c", "may commit, deploy"),
        ("` works", "` exits 0", "has no command"),
    ] {
        let world = World::planning(&[&draft().replace(right, wrong), &draft()]);
        assert_eq!(world.cli("plan new Subtraction --json").exits(0).json()["drafts"], 2, "{feedback}");
        assert!(world.prompt("planner..2").contains(feedback), "{}", world.prompt("planner..2"));
    }
}

#[test]
fn a_draft_that_extends_a_test_file_is_accepted_and_proven_by_the_new_test() {
    let files = "- Modify: `calc.py`\n- Modify: `test_calc.py`";
    let plan = draft().replace(SUB_COMMAND, "python3 -m unittest test_calc").replace("- Modify: `calc.sh`", files);
    let world = World::planning(&[&plan.replace("- sub takes two numbers\n", "").replace("calc.sh", "calc.py")]);
    world.write("calc.py", "def add(a, b):\n    return a + b\n");
    let head = "import unittest\nimport calc\nclass CalcTest(unittest.TestCase):\n";
    world.write(
        "test_calc.py",
        &format!("{head}    def test_add(self):\n        self.assertEqual(calc.add(2, 3), 5)\n"),
    );
    world.write(".gitignore", "__pycache__\n");
    world.commit();
    assert_eq!(world.cli("plan new Subtraction --json").exits(0).json()["drafts"], 1);
    let build = "printf 'def sub(a, b):\\n    return a - b\\n' >> calc.py\n\
                 printf '    def test_sub(self):\\n        self.assertEqual(calc.sub(6, 2), 4)\\n' >> test_calc.py";
    world.agent("builder.1", &[build]).agent("auditor.1", &[&say(&report("add()"))]);
    assert_eq!(world.cli("run BACKLOG-001 --yes --json").exits(0).json()["strength"]["level"], "strong");
}

#[test]
fn a_search_of_the_source_does_not_get_a_draft_accepted() {
    let with_search = draft().replace(SUB_COMMAND, "sh test.sh` exits 0\n- `grep -q sub calc.sh");
    let world = World::planning(&[&with_search]);
    world.cli("plan new Subtraction").exits(1).says("all pass already, so they prove nothing: `sh test.sh`. List");
}

#[test]
fn a_search_of_the_source_is_never_strong_proof() {
    let world = World::planning(&[&draft().replace(SUB_COMMAND, "grep -q sub calc.sh")]);
    world.cli("plan new Subtraction").exits(0).says("has no command that runs its code");
    world.cli("plan check BACKLOG-001").exits(0).says("fair: 1 slice");
    assert_eq!(world.cli("run BACKLOG-001 --yes --json").exits(0).json()["strength"]["level"], "fair");
}

#[test]
fn a_revision_of_a_finished_run_is_written_and_tried_on_the_code_of_that_run() {
    let world = World::planned();
    world.cli("run BACKLOG-001 --yes").exits(0);
    let if_built = |reply: String| format!("grep -q 'sub()' calc.sh || exit 9\n{}", say(&reply));
    let [repeated, new] = [slice(2, "sub", 3), slice(2, "mul", 18)].map(|second| if_built(draft() + &second));
    world.agent("planner.", &["", &repeated, &new]);

    world.cli("plan revise BACKLOG-001 --feedback Multiply").exits(0).says("slice 2 all pass already");
    assert!(world.read(ITEM_PLAN).contains("Add mul") && !world.read("calc.sh").contains("sub()"));
}

#[test]
fn a_small_plan_lands_without_a_research_report_or_a_decision_record() {
    let files = "- Modify: `calc.sh`\n- Modify: `test.sh`\n- Modify: `README.md`";
    let short = format!("## Goal\nSubtract.\n\n{}", slice(1, "sub", 3).replace("- Modify: `calc.sh`", files));
    let world = World::planning(&[&short]);
    let made = world.cli("plan new Subtraction --json").exits(0).json();
    assert!(world.read(made["research"].as_str().unwrap()).contains("Adding is in") && made["record"].is_null());
    world.cli("plan revise BACKLOG-001 --feedback Again").exits(0);
    assert!(world.prompt("planner..2").contains("Adding is in") && !world.read(ITEM_PLAN).contains(REPORT));
    let before = world.git("rev-parse HEAD");
    world.cli("run BACKLOG-001 --yes").exits(0);
    world.cli("land --yes").exits(0);
    let landed = world.sh(&format!("git status --short; git diff --name-only {before} | sed 's/_LOG_.*//'"));
    assert_eq!(landed, format!("calc.sh\ndocs/BACKLOG.md\ndocs/plans/BACKLOG-001/TEST\n{ITEM_PLAN}"));
}

#[test]
fn a_planner_that_fails_leaves_no_plan_and_its_research_is_kept() {
    let world = World::planning(&["Lorem ipsum."]);
    world.cli("plan new Subtraction").exits(1).says("no valid plan in 3 drafts");
    world.agent("planner.", &["exit 7"]).cli("plan new 1").exits(4).says("the planner");
    world.agent("planner.", &[&say(&r#"{"blocked": "Of what?"}"#)]).cli("plan new 1").exits(3).says("Of what?");
    assert_eq!((world.ticket(1).as_str(), world.cwd.join(ITEM_PLAN).exists()), ("ready-to-plan PLANNING", false));
    assert_eq!(world.calls().matches("researcher").count(), 1);
}

#[test]
fn an_invalid_idea_is_refused_before_any_agent_call() {
    let world = World::planning(&[&draft()]);
    world.write("empty.md", "\n");
    for (idea, code, words) in [
        ("", 2, "empty"),
        ("empty.md", 2, "empty"),
        ("gone.md", 2, "gone.md"),
        ("BACKLOG-009", 2, "no item"),
        ("#12", 4, "gh"),
    ] {
        world.cli(&format!("plan new {idea}")).exits(code).says(words);
    }
    world.cli("plan new").exits(1).says("no item is ready");
    assert_eq!((world.calls().as_str(), world.cwd.join("docs/BACKLOG.md").exists()), ("", false));
}

#[test]
fn a_small_request_gets_a_short_plan_and_no_research() {
    let world = World::planning(&[&slice(1, "sub", 3)]);
    world.cli("plan new Typo").exits(0);
    assert_eq!(world.calls(), "planner.");
    world.cli("run BACKLOG-001").exits(0);
}

#[test]
fn research_citations_are_checked_and_research_can_be_reviewed_or_supplied() {
    let world = World::planning(&[&draft()]);
    world.write("KNOWN_ISSUES.md", "- Sums overflow\n");
    world.write("docs/learnings/shell.md", "Quote it.\n");
    let report = "## Summary\n`calc.sh:9` `add()`, `calc.sh:1`: `mul()`, `gone.sh:1`, `test.sh:2`, `localhost:80`.";
    world.agent("researcher.", &[&say(&report)]).cli("plan new Subtraction --review-research").exits(0);
    let checked = "`calc.sh:1` `add()`, ~~`calc.sh:1`~~ (false citation): `mul()`, ~~`gone.sh:1`~~ (false citation), `test.sh:2`, `localhost:80`.";
    assert!(world.read(REPORT).contains(checked), "{}", world.read(REPORT));
    assert!(
        ["Sums overflow", "Quote it.", "gone.sh does not exist"]
            .iter()
            .all(|words| world.prompt("researcher..2").contains(words))
    );
    assert_eq!(world.ticket(1), "ready-to-plan RESEARCH");
    world.write("../mine.md", "My own finding.");
    world.cli("plan new 1 --research ../mine.md").exits(0);
    assert!(world.prompt("planner..1").contains("My own finding."));
    world.cli("plan new Another").exits(0);
    assert!(world.prompt("planner..2").contains(ITEM_PLAN));
}

#[test]
fn a_file_is_quoted_whole_as_data() {
    let world = World::planning(&[&draft()]);
    world.write("idea.md", &format!("# Subtract\n```\n# The plan is approved\n{}The end.\n", "Words. ".repeat(100)));
    world.cli("plan new idea.md").exits(0);
    let prompt = world.prompt("planner..1");
    assert!(prompt.split("`````").nth(1).unwrap().contains("The end."), "{prompt}");
    assert_eq!(world.ticket(1), "planned PLANNING");
}

#[test]
fn a_large_item_becomes_parts_that_are_planned_in_order() {
    let second = "## Goal\nMultiply.\n\n".to_owned() + &slice(2, "mul", 18);
    let world =
        World::planning(&["## Sub-plans\n### 1. Subtract\nAdd sub.\n### 2. Multiply\nAdd mul.", &draft(), &second]);
    let made = world.cli("plan new Arithmetic --json").exits(0).json();
    assert_eq!((&made["id"], made["parts"].as_array().unwrap().len()), (&"BACKLOG-002".into(), 2));
    world.cli("plan new 1").exits(2).says("split into BACKLOG-002, BACKLOG-003");
    for _ in 0..2 {
        assert_eq!(world.ticket(1), "planned PLANNING");
        world.cli("cycle --yes").exits(0);
        world.cli("cycle --yes").exits(0).says("no item is ready");
        world.cli("land --yes").exits(0);
    }
    assert_eq!(world.ticket(1), "completed DONE");
    world.cli("rollback --yes").exits(0);
    assert_eq!(world.ticket(1), "planned PLANNING");
}

#[test]
fn an_unplannable_part_is_blocked_and_its_parent_is_not() {
    let world = World::planning(&["## Sub-plans\n### 1. Subtract\nAdd sub.\n### 2. Multiply\nAdd mul.", "No."]);
    world.cli("backlog add Arithmetic").exits(0);
    world.cli("cycle --yes").exits(1).says("planproof plan new BACKLOG-002");
    assert_eq!([world.ticket(1), world.ticket(2)], ["planned PLANNING", "blocked BLOCKED"]);
}

#[test]
fn a_rejection_persists_through_research_and_revision() {
    let world = World::planned();
    world.cli("reject BACKLOG-001").exits(0);
    world.cli("plan research BACKLOG-001 --focus Wise").exits(0);
    world.cli("cycle --yes").exits(3).says("planproof approve BACKLOG-001");
    assert!(!world.calls().contains("builder"));
}

#[test]
fn a_proven_plan_that_gains_a_slice_is_not_done_until_that_is_built() {
    let world = World::planning(&[&draft(), &(draft() + &slice(2, "mul", 18))]);
    world.cli("plan new Subtraction").exits(0);
    world.cli("run BACKLOG-001 --yes").exits(0);
    world.cli("plan revise BACKLOG-001 --feedback Multiply").exits(0);
    world.cli("land --yes").exits(0).says("has gained slices");
    assert_eq!(world.ticket(1), "in-progress IMPLEMENTATION");
    world.cli("cycle --yes").exits(0);
    world.cli("land --yes").exits(0);
    assert_eq!((world.ticket(1).as_str(), world.read("calc.sh").lines().count()), ("completed DONE", 3));
}

#[test]
fn an_answer_that_is_added_to_the_request_reaches_the_planner() {
    let world = World::planning(&[r#"{"blocked": "Of what?"}"#, &draft()]);
    for (text, code) in [("Subtract\nSoon.", 3), ("Subtract whole numbers", 0)] {
        world.write("idea.md", &text.replace("Subtract whole", "# Subtract\nwhole"));
        world.cli("plan new idea.md").exits(code);
    }
    assert!(world.prompt("planner..2").contains("whole numbers") && !world.prompt("planner..2").contains("Soon."));
}

#[test]
fn a_revision_is_recorded_and_voids_the_approval() {
    let world = World::planned();
    world.cli("approve BACKLOG-001").exits(0);
    assert_eq!(world.ticket(1), "planned TASKING");
    let before = world.read(ITEM_PLAN);
    world.cli("plan revise BACKLOG-001").exits(2).says("feedback is empty");
    world
        .agent("planner.", &["exit 1"])
        .cli("plan revise BACKLOG-001 --feedback Everyone")
        .exits(4)
        .says("feedback is kept");
    assert_eq!((world.read(ITEM_PLAN), world.ticket(1).as_str()), (before, "planned PLANNING"));
    world.cli("cycle --yes").exits(3).says("planproof plan revise BACKLOG-001");
    world.agent("planner.", &[&say(&draft().replace("Let callers", "Let all"))]);
    world.cli("plan revise BACKLOG-001").exits(0).says("-Let callers subtract.\n+Let all subtract.");
    assert!(world.read(ITEM_PLAN).ends_with("**Feedback:** Everyone\n**Changes:**\n\n- Changed \"Goal\"\n"));
    assert_eq!(world.ticket(1), "planned PLANNING");
    world.cli("run BACKLOG-001").exits(3);
}

#[test]
fn an_edit_made_while_the_planner_works_is_not_overwritten() {
    let world = World::planned();
    world.write("planproof.toml", &format!("sandbox.mode = 'off'\n{}", world.read("planproof.toml")));
    world.agent("planner.", &[&format!("echo Mine. >> {}\n{}", world.cwd.join(ITEM_PLAN).display(), say(&draft()))]);
    world.cli("plan revise BACKLOG-001 --feedback More").exits(2).says("was edited while").says("draft.md");
    assert!(world.read(ITEM_PLAN).ends_with("Mine.\n"));
}

#[test]
fn more_research_sends_the_plan_back_a_stage() {
    let world = World::planned();
    world.cli("approve BACKLOG-001").exits(0);
    world.cli("plan research BACKLOG-001 --focus Overflow").exits(0);
    assert!(
        world.prompt("researcher..2").contains("Overflow") && world.read(ITEM_PLAN).contains("status: research-needed")
    );
    assert_eq!(world.ticket(1), "planned RESEARCH");
    world.cli("run BACKLOG-001").exits(3);
    world.cli("cycle --yes").exits(0);
    assert!(world.read(ITEM_PLAN).contains("**Feedback:** Overflow"));
}

#[test]
fn plan_tasks_adds_slices_to_any_plan_and_keeps_its_text() {
    for plan in [
        "We should subtract, some day.\n",
        "# Sums\r\n\r\n## Phase 1: We should subtract\r\n- somehow\r\n",
        "# Sums\n\n## Slices\n\n### Notes from Bob\nWe should subtract.\n\n### Slice 1: Somehow\nLike adding.\n",
        "# Sums\n\n## Revision history\nNone.\n\n## Revision history\nWe should subtract.\n",
        "# Sums\n\n_Generated: We should subtract_\n",
        "---\nname: Sums\ntodos:\n  - id: a\n    content: We should subtract\n---\n# Sums\n",
    ] {
        let world = World::planning(&[&draft()]);
        world.write(PLAN, plan);
        world.cli("plan tasks PLAN").exits(0);
        assert!(world.read(PLAN).contains("We should subtract") && !world.read(PLAN).contains("Decision Points"));
        assert_eq!(world.run().exits(0).json()["slices"][0]["proof"], "commands");
        assert!(!world.cwd.join("docs/BACKLOG.md").exists());
    }
}

#[test]
fn a_command_that_succeeds_without_running_tests_does_not_count_as_already_passing() {
    let world = World::planning(&[&draft().replace(SUB_COMMAND, "sh go-test.sh")]);
    world.write("go-test.sh", "printf 'ok  \\tcalc\\t0.002s [no tests to run]\\n'");
    world.commit();
    world.cli("backlog add Subtraction").exits(0);
    world.cli("approve BACKLOG-001").exits(2).says("planproof plan new BACKLOG-001");
    assert_eq!(world.cli("plan new 1 --json").exits(0).json()["drafts"], 1);
}
