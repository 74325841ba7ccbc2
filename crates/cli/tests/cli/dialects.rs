//! Plans written by other tools run unchanged, in any location and encoding.

use std::fs;

use crate::support::{MUL, PLAN, SUB, WRONG_SUB, World, report, say, two_slices};

pub const SUB_WORKS: &str = "sh -c '. ./calc.sh; test $(sub 6 3) = 3'";

#[test]
fn a_plan_of_steps_with_files_and_criteria_of_its_own_runs() {
    let world = World::new(&format!(
        "---\nstatus: planned\n---\n# Implementation Plan: BACKLOG-007 — Subtract\n\n## Implementation Steps\n\n\
         ### Step 1: Add sub\n- **File:** `calc.sh`\n- **Change:** one function\n- **Test:** `{SUB_WORKS}` exits 0 without errors\n\n\
         ### Step 2: Validate the result\n- **Action:** Read it again\n- **Test:** Think each case through\n\n\
         ## Files Modified\n- `calc.sh` (1 line)\n\n## Files Created\n- None\n\n## Acceptance Criteria\n1. No existing tests break\n\n\
         ## Test Strategy\n- Run `sh test.sh` to verify no regressions\n\n## Risk Assessment\n- **Rollback:** `git revert HEAD`\n"
    ));
    world.agent("builder.2", &["true"]).agent("auditor.2", &[&say(&report("sub()"))]);
    assert_eq!(world.run().exits(0).says("for the whole plan").statuses(), "passed passed");
    assert!(world.proven(PLAN).starts_with("---\nstatus: completed\n"));
    assert!(world.git(&format!("show planproof/calc~:{PLAN}")).starts_with("---\nstatus: in-progress\n"));
    assert!(world.prompt("auditor.2.1").contains("id \"plan-1\": No existing tests break"));
    assert!(!world.prompt("auditor.1.1").contains("plan-1"));
}

#[test]
fn a_plan_without_steps_is_one_slice_within_its_files() {
    let world = World::new(
        "# Implementation Plan: Subtract\n\n## Proposed Approach\n\nAdd sub.\n\n## Files to Modify\n\n- `calc.sh` - sub\n",
    );
    world
        .agent("builder.1", &[&format!("{SUB}; echo more >> README.md")])
        .agent("fixer.1", &["git restore --source=HEAD README.md"]);
    let outcome = world.run().exits(0).says("fair: 1 slice by the audit");
    assert_eq!((outcome.reasons(0).as_str(), &outcome.json()["strength"]["level"]), ("scope", &"fair".into()));
    world.cli("land --yes").exits(0);
    assert_eq!(world.cli("plan show PLAN --json").json()["slices"][0]["done"], true);
}

#[test]
fn the_plans_file_list_limits_slices_without_one_and_is_checked_at_the_end() {
    let world = World::new("**Steps:**\n1. Add sub\n2. Add mul\n\n**Files:**\n- Modify: `calc.sh`\n- Create: `NEWS`\n");
    world.agent("fixer.2", &["echo mul > NEWS"]);
    let outcome = world.run().exits(0);
    assert_eq!([outcome.reasons(0), outcome.reasons(1)], ["", "missing-file"]);
    assert!(world.prompt("builder.1.1").contains("Change only these"));
}

#[test]
fn a_run_is_not_complete_until_the_plan_level_criteria_are_met() {
    let world = World::new(&format!(
        "# A\n### Task 1: Sub\n- [ ] sub\n### Task 2: Mul\n- [ ] mul\n## Acceptance\n- [ ] `{SUB_WORKS}` exits 0\n"
    ));
    world.agent("builder.1", &[WRONG_SUB]);
    let blocked = world.run().exits(1);
    assert_eq!((blocked.statuses().as_str(), &blocked.json()["status"]), ("passed blocked", &"blocked".into()));
    assert!(world.proven(PLAN).contains("- [x] sub") && world.proven(PLAN).contains("- [ ] `sh"));
    world.agent("builder.2", &[SUB]);
    world.cli("run PLAN --hint mend-sub").exits(0);
    assert!(!world.proven(PLAN).contains("[ ]"));
}

#[test]
fn validation_commands_run_for_each_slice_and_may_depend_on_a_later_slice() {
    let world = World::new(
        "## Validation Commands\n- `sh test.sh`\n- `./check-mul.sh`\n### Task 1: Sub\n- [ ] sub\n### Task 2: Mul\n- [ ] mul\n",
    );
    world.configure("checks = []");
    world
        .agent("builder.1", &[&format!("{SUB}; echo 'add() {{ :; }}' >> calc.sh")])
        .agent("fixer.1", &["sed -i '$d' calc.sh"]);
    world.agent("builder.2", &[MUL]).agent("fixer.2", &["echo true > check-mul.sh; chmod +x check-mul.sh"]);
    let outcome = world.run().exits(0);
    assert_eq!([outcome.reasons(0), outcome.reasons(1)], ["check-failed", "check-failed"]);
}

#[test]
fn a_folder_is_a_plan_and_its_documents_reach_builder_and_auditor() {
    let world = World::new("");
    world.write("specs/sums/tasks.md", "- [ ] 1. Add sub\n  - _Requirements: 1.1_\n");
    world.write("specs/sums/requirements.md", "1.1 WHEN given 6 and 3 THEN it SHALL say 3");
    world.write("specs/sums/specs/calc/spec.md", "Differences are whole numbers");
    fs::write(world.path("home/private.md"), "not for a model").unwrap();
    world.sh("ln -s ~/private.md specs/sums/design.md");
    assert_eq!(world.cli("run specs/sums --yes --json").exits(0).json()["branch"], "planproof/sums");
    for prompt in ["builder.1.1", "auditor.1.1"].map(|call| world.prompt(call)) {
        assert!(
            prompt.contains("SHALL say 3") && prompt.contains("whole numbers") && !prompt.contains("not for a model")
        );
    }
    world.cli("status specs/sums").exits(0).says("completed");
    world.cli("run specs").exits(2).says("holds no tasks.md");
}

#[test]
fn a_plan_outside_the_repository_keeps_its_progress_in_the_journal() {
    let world = World::new("");
    let (file, root) = (world.path("home/plan-mode.md"), world.cwd.display());
    let text = format!(
        "# Sums\n## Step 1: Sub\n**File:** `{root}/calc.sh`\n\nRun: `cd {root} && {SUB_WORKS}`\n\nRun: `cd /elsewhere && make test`\n## Step 2: Mul\n"
    );
    fs::write(&file, &text).unwrap();
    let run = |more: &str| world.cli(&format!("run {} --yes --json{more}", file.display())).exits(0);
    assert_eq!(run(" --slice 1").says("leaves the project").json()["slices"][0]["proof"], "commands");
    for command in ["diff", "summary", "log", "land --yes"] {
        world.cli(command).exits(0);
    }
    assert_eq!(run("").statuses(), "skipped passed");
    world.cli("land --yes").exits(0);
    assert_eq!(world.git("diff --name-only main~2 main"), "calc.sh");
    assert!(!world.git("log --show-notes=planproof main").contains("home/"), "a commit names the user's folder");
    run("");
    assert_eq!(
        (world.calls().as_str(), fs::read_to_string(&file).unwrap()),
        ("builder.1 auditor.1 builder.2 auditor.2", text)
    );
    world.cli("rollback --yes").exits(0);
    assert_eq!(world.cli(&format!("plan show {} --json", file.display())).json()["slices"][1]["done"], false);
}

#[test]
fn a_plan_keeps_its_encoding_through_a_run_a_landing_and_a_rollback() {
    let text = two_slices().replace("more", "möre").replace('\n', "\r\n");
    let utf16 = format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>();

    for (bytes, width) in [(utf16, 2), (format!("\u{feff}{text}").into_bytes(), 1)] {
        let world = World::new("");
        fs::write(world.cwd.join(PLAN), &bytes).unwrap();
        world.run().exits(0);
        assert!(world.prompt("builder.1.1").contains("möre"));
        world.cli("land --yes").exits(0);
        assert_eq!(
            fs::read(world.cwd.join(PLAN)).unwrap().len(),
            bytes.len() + 2 * width * "**Status:** done\r\n\r\n".len()
        );
        world.cli("rollback --yes").exits(0);
        assert_eq!(fs::read(world.cwd.join(PLAN)).unwrap(), bytes);
    }
}

#[test]
fn ticking_boxes_does_not_void_an_approval() {
    let world = World::new(
        "### Task 1: Sub\n- Modify: `calc.sh`\n- [ ] sub\n### Task 2: Mul\n- Modify: `calc.sh`\n- Delete: `README.md`\n- [ ] mul\n",
    );
    world.agent("builder.2", &[&format!("{MUL}; rm README.md")]);
    world.cli("run PLAN").exits(3);
    world.cli("approve PLAN").exits(0);
    world.cli("run PLAN --slice 1").exits(0);
    world.cli("land --yes").exits(0);
    assert_eq!(world.cli("run PLAN --json").exits(0).statuses(), "skipped passed");
}

#[test]
fn a_plan_whose_slices_are_all_done_says_that_its_own_criteria_are_unproven() {
    World::new("## Task 1: A\n- [x] a\n## Acceptance\n- `false` exits 0\n").cli("run PLAN").exits(0).says("Not proven");
}

#[test]
fn a_new_plan_at_an_old_path_outside_starts_afresh() {
    let world = World::new("");
    let file = world.path("home/plan.md");
    fs::write(&file, "## Step 1: Build\nAdd sub.\n").unwrap();
    world.cli(&format!("run {} --yes", file.display())).exits(0);
    world.cli("land --yes").exits(0);
    fs::write(&file, "## Step 1: Build\nAdd mul.\n").unwrap();
    assert_eq!(world.cli(&format!("plan show {} --json", file.display())).json()["slices"][0]["done"], false);
}
