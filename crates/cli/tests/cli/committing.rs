//! Commits carry the user's identity and signature, and go through the user's hooks.

use crate::support::{MUL, PLAN, World, one_slice, two_slices};

#[test]
fn each_slice_is_one_commit_and_a_dirty_checkout_stays_as_it_is() {
    let world = World::new("draft");
    world.write(PLAN, &two_slices());
    world.sh("echo mine >> README.md; echo mine > notes.txt; git add README.md");
    let state = || world.sh("git status --porcelain; git diff HEAD; git rev-parse HEAD; git branch --show-current");
    let before = state();
    world.run().exits(0).says("the run will not see README.md, notes.txt");
    assert_eq!(state(), before);
    assert_eq!(world.proven("README.md"), "# calc");
    world.snapshot("commits", &world.git("log --stat --format='%an <%ae>%n%B' main..planproof/calc"));
}

#[test]
fn a_plan_that_git_ignores_is_not_committed() {
    let world = World::new(&one_slice());
    world.write("plan.local", &two_slices());
    world.cli("run plan.local --slice 1").exits(0);
    assert_eq!(world.git("diff --name-only main planproof/arithmetic"), "calc.sh");
    world.cli("land --yes").exits(0);
    assert_eq!(world.cli("run plan.local --json").exits(0).statuses(), "skipped passed");
}

#[test]
fn files_rewritten_by_a_hook_are_proven_and_committed() {
    for ending in ["git add -u", "exit 1"] {
        let world = World::new(&one_slice());
        world.git("config core.hooksPath hooks");
        let format = "git diff --cached --name-only | grep -q calc.sh || exit 0\ngrep -q formatted calc.sh && exit 0\necho '# formatted' >> calc.sh";
        world.write_program(
            "hooks/pre-commit",
            &format!("{format}\necho new > made; git add made; echo log > hook.log\n{ending}"),
        );
        world.run().exits(0);
        assert!(
            world.proven("calc.sh").ends_with("# formatted") && world.prompt("auditor.1.1").contains("+# formatted")
        );
        assert_eq!(world.git("diff --name-only main planproof/calc"), format!("calc.sh\n{PLAN}\nmade"));
    }
}

#[test]
fn a_hooks_refusal_is_a_failed_check() {
    let world = World::new(&one_slice());
    world.write_program(
        ".git/hooks/pre-commit",
        "! git diff --cached | grep -q '^+sub' || { echo 'no minus allowed'; exit 1; }",
    );
    world.refused("check-failed stalled");
    assert!(world.prompt("fixer.1.1").contains("no minus allowed"));
}

#[test]
fn message_hooks_may_edit_the_message_and_choose_its_style() {
    let world = World::new(&one_slice());
    world
        .write_program(".git/hooks/commit-msg", "head -1 \"$1\" | grep -q '^feat: ' && echo 'Change-Id: I1' >> \"$1\"");
    world.run().exits(0);
    assert_eq!(
        world.git("log -1 --format='%s|%(trailers:key=Change-Id)' planproof/calc"),
        "feat: add sub|Change-Id: I1"
    );
}

#[test]
fn a_commit_message_that_a_hook_rejects_is_detected_before_any_agent_call() {
    let world = World::new(&one_slice());
    world.write_program(
        ".git/hooks/commit-msg",
        "head -1 \"$1\" | grep -q '^ABC-' || { echo 'name a ticket'; exit 1; }",
    );
    world.run().exits(4).says("name a ticket").says("[commit] subject");
    assert_eq!(world.calls(), "");
    world.configure("commit.subject = 'ABC-{slice}: {title}'");
    world.run().exits(0);
    assert_eq!(world.git("log -1 --format=%s planproof/calc"), "ABC-1: Add sub");
}

#[test]
fn commits_are_signed_and_a_broken_key_is_detected_before_any_agent_call() {
    let world = World::new(&one_slice());
    world.sh("git config commit.gpgsign true; git config gpg.format ssh; git config user.signingkey \"$HOME/key\"");
    world.run().exits(4).says("signing does not work");
    assert_eq!(world.calls(), "");
    world.sh("ssh-keygen -q -t ed25519 -N '' -f \"$HOME/key\"; echo \"test@example.invalid $(cat \"$HOME/key.pub\")\" > \"$HOME/signers\"");
    world.run().exits(0);
    world.git("-c gpg.ssh.allowedSignersFile=\"$HOME/signers\" verify-commit planproof/calc");
}

#[test]
fn the_run_branch_is_not_updated_if_the_user_checked_it_out_or_moved_it() {
    let world = World::new(&two_slices());
    world.cli("run PLAN --slice 1").exits(0);
    world.git("switch -q planproof/calc");
    world.run().exits(4).says("is checked out in");
    world.sh("git commit -q --allow-empty -m mine; git switch -q main");
    world.run().exits(4).says("has been moved");
    assert_eq!(world.calls(), "builder.1 auditor.1");
    world.git("branch -m planproof/calc mine");
    world.run().exits(0);
    assert_eq!(world.git("log --format=%s main..planproof/calc"), "Add mul\nAdd sub");
}

#[test]
fn a_branch_that_is_checked_out_during_a_run_is_not_updated() {
    let world = World::new(&two_slices());
    world.configure("sandbox.mode = 'off'");
    let switch = format!("git -C '{}' switch -q planproof/calc", world.sh("pwd"));
    world.agent("builder.2", &[&format!("{MUL}; {switch}")]);
    world.run().exits(4).says("is checked out in");
    assert_eq!(world.git("log -1 --format=%s"), "Add sub");
}

#[test]
fn a_linked_work_tree_and_inherited_git_variables_do_no_harm() {
    let mut world = World::new(&one_slice());
    world.git("worktree add -q -b side ../side");
    world.cwd = world.path("side");
    world.set_env("GIT_INDEX_FILE", world.path("tmp/index").display().to_string());
    world.run().exits(0);
    assert!(!world.path("tmp/index").exists());
}

#[test]
fn a_hook_that_uses_its_own_path_finds_the_runs_tree_and_not_the_checkout() {
    for (folder, up) in [(".git/hooks", "../.."), ("tools/hooks", "../.."), (".husky/_", "../..")] {
        let world = World::new(&one_slice());
        world.sh(&format!("git config core.hooksPath {folder}; git config hooks.team calc"));
        let script = format!(
            "cd \"$(dirname \"$0\")/{up}\"; touch here.local; git config hooks.team && git diff --cached main || exit 0"
        );
        world.write_program(&format!("{folder}/pre-commit"), &format!("{script}\n! grep -q sub calc.sh"));
        world.refused("check-failed stalled");
        assert!(!world.cwd.join("here.local").exists(), "{folder}");
    }
}

#[test]
fn a_completed_runs_branch_is_restored() {
    let world = World::new(&one_slice());
    world.run().exits(0);
    world.git("branch -D planproof/calc");
    world.run().exits(0);
    assert!(world.proven("calc.sh").contains("sub"));
}

#[test]
fn a_commit_has_the_plans_own_message_or_its_reasoning() {
    let plan = crate::support::two_slices()
        .replace("Add sub\n", "Add sub\n```sh\ngit commit -m 'feat(calc)!: add sub' -m 'It replaces minus.'\n```\n")
        .replace("Add mul\n", "Add mul\nPrices need it.\n\n");
    let world = World::new(&plan);
    world.run().exits(0);
    let log = world.git("log --format=%B main..planproof/calc");
    assert!(log.starts_with("Add mul\n\nPrices need it.\n\nSlice 2 of"), "{log}");
    assert!(log.contains("\nfeat(calc)!: add sub\n\nIt replaces minus.\n\nSlice 1 of"), "{log}");
}
