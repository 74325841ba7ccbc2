//! Plans and changes that need approval do not proceed without it.

use crate::support::{MUL, PLAN, SUB, World, one_slice, two_slices};

/// Returns a world whose first slice deletes README.md, so that the plan needs approval.
pub fn deleting(plan: &str) -> World {
    let world = World::new(&plan.replacen("\n\n**Acceptance", "\n- Delete: `README.md`\n\n**Acceptance", 1));
    world.agent("builder.1", &[&format!("{SUB}; rm README.md")]);
    world
}

fn without_file_list(script: &str) -> World {
    let world = World::new(&one_slice().replace("**Files:**\n- Modify: `calc.sh`\n", ""));
    world.agent("builder.1", &[&format!("{SUB}; {script}")]);
    world
}

#[test]
fn the_proposal_lists_the_risks_and_the_rule_that_requires_approval() {
    let plan = one_slice()
        + "### Slice 2: Store results\n**Files:**\n- Create: `db/migrations/1.sql`\n- Modify: `*.sh`\n- Delete: `README.md`\n\n\
           **Acceptance:**\n- `make migrate` exits 0\n\n### Slice 3: Tidy up\n\n## Risks\n- Old rows lack a result\n";
    let world = World::new(&plan);
    world.write("notes.txt", "");
    world.snapshot("proposal", &world.cli("run PLAN").exits(3).to_string());
    let waiting = &world.cli("run PLAN --json").exits(3).json()["waiting"];
    assert_eq!([&waiting["for"], &waiting["command"]], ["approval", "planproof approve docs/plans/calc.md"]);
    assert_eq!((world.calls().as_str(), world.git("branch --list 'planproof/*'").as_str()), ("", ""));
}

#[test]
fn an_edit_voids_an_approval() {
    let world = deleting(&one_slice());
    world.cli("approve PLAN").exits(0);
    world.write(PLAN, &world.read(PLAN).replace("two numbers", "any numbers"));
    world.cli("run PLAN").exits(3);
    world.cli("approve PLAN").exits(0);
    world.cli("run PLAN").exits(0);
}

#[test]
fn progress_marks_written_by_planproof_keep_an_approval() {
    let world = World::new(
        &two_slices()
            .replace("### Slice 2: Add mul\n**Files:**", "### Slice 2: Add mul\n**Files:**\n- Delete: `README.md`"),
    );
    world.agent("builder.2", &[&format!("{MUL}; rm README.md")]);
    world.cli("run PLAN --yes --slice 1").exits(0);
    world.cli("land --yes").exits(0);
    assert_eq!(world.cli("run PLAN --json").exits(0).statuses(), "skipped passed");
}

#[test]
fn removing_a_done_mark_voids_an_approval() {
    let world = deleting(&two_slices().replacen("**Files", "**Status:** done\n\n**Files", 1));
    world.cli("approve PLAN").exits(0);
    world.write(PLAN, &world.read(PLAN).replace("**Status:** done\n\n", ""));
    world.cli("run PLAN").exits(3);
}

#[test]
fn a_rejected_plan_waits_even_if_it_is_small_and_edited() {
    let world = World::new(&one_slice());
    world.cli("reject PLAN").exits(0);
    world.cli("run PLAN").exits(3).says("rejected");
    world.write(PLAN, &one_slice().replace("more", "much more"));
    world.cli("run PLAN").exits(3);
    assert_eq!(world.calls(), "");
}

#[test]
fn without_a_file_list_exceeding_a_file_count_needs_only_plan_approval() {
    let world = without_file_list("touch a b c");
    assert_eq!(world.cli("run PLAN --json").exits(3).says("3 files created").statuses(), "waiting");
    world.run().exits(0);
    assert_eq!(world.calls(), "builder.1 auditor.1");
}

#[test]
fn an_unplanned_deletion_needs_its_own_approval() {
    let world = without_file_list("rm README.md");
    world.run().exits(3);
    world.run().exits(3);
    world.cli("diff --attempt").exits(0).says("deleted file");
    world.cli("approve PLAN").exits(0).says("the change of slice 1");
    world.cli("run PLAN").exits(0);
}

#[test]
fn a_rejected_change_goes_to_the_fixer_with_the_reason() {
    let world = without_file_list("rm README.md");
    world.agent("fixer.1", &["git restore --source=HEAD -- README.md"]).run().exits(3);
    world.cli("reject PLAN --reason keep-the-readme").exits(0);
    assert_eq!(world.run().exits(0).reasons(0), "scope");
    assert!(world.prompt("fixer.1.1").contains("keep-the-readme"));
}

#[test]
fn changing_the_configuration_is_out_of_scope_even_without_a_file_list() {
    without_file_list("echo 'checks = []' > planproof.toml").refused("scope stalled");
}
