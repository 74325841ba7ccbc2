//! A work tree behaves as the user's checkout does, and nothing in it leads back there.

use crate::support::{MUL, PLAN, SUB, World, one_slice, two_slices, wait_for};

/// Returns a world whose slice has one more command.
fn with_command(command: &str) -> World {
    World::new(&format!("{}- `{command}` exits 0\n", one_slice().trim_end().to_owned() + "\n"))
}

#[track_caller]
fn passes_without_a_fixer(world: &World) {
    world.run().exits(0);
    assert!(!world.calls().contains("fixer"));
}

/// Starts the run, and interrupts it once its agent sleeps.
fn interrupt(world: &World) {
    let mut child = world.start();
    wait_for("the agent to sleep", || world.sleepers() > 0);
    world.sh(&format!("kill -INT {}", child.id()));
    assert_eq!(child.wait().unwrap().code(), Some(130));
}

#[test]
fn a_command_or_a_search_path_that_names_the_checkout_gets_the_tree() {
    let mut world = World::new("");
    let checkout = world.cwd.display().to_string();
    world.write_program("tools/has-sub", "grep -q sub \"$(dirname \"$0\")/../calc.sh\"");
    world.write(
        PLAN,
        &format!("{}\n- `cd {checkout} && grep -q sub calc.sh` exits 0\n- `has-sub` exits 0\n", one_slice().trim_end()),
    );
    world.commit();
    world.set_env("PATH", format!("{checkout}/tools:{}", world.path("bin").display()));
    passes_without_a_fixer(&world);
}

#[test]
fn an_editable_install_of_the_checkout_imports_the_tree() {
    let world = with_command("../venv/bin/python3 -c 'import lib; assert lib.NEW'");
    world.write("src/lib.py", "NEW = False\n");
    world.write(PLAN, &world.read(PLAN).replace("- Modify:", "- Modify: `src/lib.py`\n- Modify:"));
    world.commit();
    world.sh("python3 -m venv --without-pip ../venv && echo $PWD/src > $(echo ../venv/lib/*/site-packages)/lib.pth");

    world.agent("builder.1", &[&format!("{SUB}; echo 'NEW = True' > src/lib.py")]);
    passes_without_a_fixer(&world);
}

#[test]
fn a_folder_beside_the_checkout_can_be_read_and_survives_a_clean() {
    let world = with_command("grep -q 12 ../units/dozen");
    world.write("../units/dozen", "12\n");
    passes_without_a_fixer(&world);
    world.cli("clean").exits(0);
    assert_eq!(world.read("../units/dozen"), "12\n");
}

#[test]
fn by_default_no_hidden_folder_is_in_a_trees_path_and_older_trees_move_there() {
    let mut world = with_command("pwd | grep -q home/planproof-trees/");
    world.set_env("PLANPROOF_HOME", world.path("home/.local/state/planproof").display().to_string());
    world.agent("builder.1", &[&format!("{SUB}; {}", world.nap()), "true"]);
    interrupt(&world);
    world.set_env("PLANPROOF_HOME", "");
    passes_without_a_fixer(&world);
}

#[test]
fn a_link_to_the_checkout_leads_to_the_tree() {
    let world = with_command("cd ../current && grep -q sub calc.sh");
    world.sh("ln -s $PWD ../current");
    world.write(
        PLAN,
        &format!("{}- `grep -q sub {}/calc.sh` exits 0\n", world.read(PLAN), world.path("current").display()),
    );
    passes_without_a_fixer(&world);
}

#[test]
fn a_stash_that_was_applied_and_edited_is_not_applied_again() {
    let world = World::new(&one_slice());
    let edits = format!("{}; git stash -q; git stash apply; git checkout calc.sh; {SUB}", crate::support::WRONG_SUB);
    world.agent("builder.1", &[&format!("{edits}; {}", world.nap()), "true"]);
    interrupt(&world);
    passes_without_a_fixer(&world);
}

#[test]
fn commands_may_use_bash_syntax() {
    passes_without_a_fixer(&with_command("[[ $(cat <(echo 3)) == 3 ]]"));
}

#[test]
fn a_check_may_write_to_tmp_by_name_unless_the_checkout_is_there() {
    let command = "rmdir $(/usr/bin/mktemp -d /tmp/planproof-test-XXXXXX)";
    let outside = World::in_folder(env!("CARGO_TARGET_TMPDIR").as_ref()).with_calc(&one_slice());
    let inside = World::in_folder("/tmp".as_ref()).with_calc(&one_slice());
    for world in [outside, inside] {
        world.configure(&format!("checks = ['{command}']"));
        world.run().exits(if world.cwd.starts_with("/tmp") { 4 } else { 0 });
    }
}

#[test]
fn a_listed_link_may_be_written_through() {
    let world = World::new(&one_slice().replace("`calc.sh`", "`link.sh`"));
    world.sh("ln -s calc.sh link.sh");
    world.commit();
    passes_without_a_fixer(&world);
}

#[test]
fn a_copied_folder_keeps_its_links() {
    let world =
        with_command("test -L tools.local/current && grep -q sub tools.local/source && test -f tools.local/current/a");
    world.write("tools.local/1.0/a", "");
    world.sh("ln -s 1.0 tools.local/current && ln -s $PWD/calc.sh tools.local/source");
    world.configure("copy = ['tools.local']");
    passes_without_a_fixer(&world);
}

#[test]
fn a_file_with_line_ends_that_were_never_normalised_is_not_a_change() {
    let world = World::new(&one_slice());
    world.write("build.bat", "echo built\r\n");
    world.commit();
    world.sh("echo '*.bat text eol=crlf' > .gitattributes && git add .gitattributes && git commit -qm Rule");
    world.agent("builder.1", &[&format!("{SUB}; touch build.bat")]);
    passes_without_a_fixer(&world);
}

#[test]
fn a_new_executable_bit_and_a_change_of_case_are_committed_whatever_the_checkouts_disk() {
    let world =
        World::new(&one_slice().replace("- Modify:", "- Delete: `README.md`\n- Create: `readme.md`\n- Modify:"));
    world.sh("git config core.filemode false && git config core.ignorecase true");
    world.agent("builder.1", &[&format!("{SUB}; chmod +x calc.sh; mv README.md readme.md")]);
    passes_without_a_fixer(&world);
    let files = world.git("ls-tree '--format=%(objectmode) %(path)' planproof/calc");
    assert!(files.contains("100755 calc.sh") && files.contains("readme.md") && !files.contains("README"), "{files}");
}

#[test]
fn an_edit_inside_a_nested_repository_is_refused_and_not_dropped() {
    let world = World::new(&one_slice().replace("- Modify:", "- Modify: `billing/rate`\n- Modify:"));
    world.write("billing/rate", "1\n");
    world.sh("cd billing && git init -q && git add rate && git commit -qm Start");
    world.commit();
    world.agent("builder.1", &[&format!("{SUB}; echo 2 > billing/rate")]);
    world.run().exits(1).says("billing is a submodule");
}

#[test]
fn a_hook_that_checks_the_branchs_name_sees_the_users_branch() {
    let world = World::new(&one_slice());
    world.git("switch -qc feature/sub");
    world.write_program(".git/hooks/pre-commit", "git branch --show-current | grep -q ^feature/");
    passes_without_a_fixer(&world);
}

#[test]
fn of_the_hooks_in_gits_configuration_only_those_for_a_commit_run() {
    let mut world = World::new(&one_slice());
    let newest_git = concat!(env!("CARGO_MANIFEST_DIR"), "/../../target/tools/git/bin");
    world.sh(&format!("ln -sf {newest_git}/git ../bin/git"));
    world.set_env("FIRED", world.path("agent/fired").display().to_string());
    for (name, event, command) in [
        ("lint", "pre-commit", "! grep -q sub calc.sh; exit $?; :"),
        ("log", "reference-transaction", "touch $FIRED; :"),
    ] {
        world.sh(&format!("git config hook.{name}.event {event} && git config hook.{name}.command '{command}'"));
    }
    world.refused("check-failed stalled").says("pre-commit hook");
    assert!(!world.path("agent/fired").exists());
}

#[test]
fn an_agents_git_works_with_a_filter_whose_key_is_in_the_git_folder_and_with_global_signing() {
    let world = World::new(&one_slice());
    world.write_program("../bin/cipher", "test -f \"$(git rev-parse --git-dir)/key\" && tr a-z n-za-m");
    world.sh("touch .git/key; for step in clean smudge; do git config filter.c.$step cipher; done; git config filter.c.required true");
    world.write(".gitattributes", "private filter=c\n");
    world.write("private", "blue\n");
    world.commit();
    world.sh("git config commit.gpgsign false && git config --global commit.gpgsign true");
    let commit_elsewhere = "(cd $TMPDIR && git init -q other && git -C other commit -q --allow-empty -m a)";
    world.agent("builder.1", &[&format!("touch private; git diff HEAD && grep -q '^# pack-refs with: ' .git/packed-refs && {commit_elsewhere} && {SUB}")]);
    passes_without_a_fixer(&world);
}

#[test]
fn an_agent_can_read_the_history_of_a_partial_clone() {
    let mut world = World::new(&one_slice());
    world.write("README.md", "# calc\n\nIt adds.\n");
    world.commit();
    world.sh("git config uploadpack.allowFilter true && git clone -q --filter=blob:none file://$PWD ../partial");
    world.cwd = world.path("partial");
    world.agent("builder.1", &[&format!("git blame README.md && {SUB}")]);
    passes_without_a_fixer(&world);
}

#[test]
fn edits_that_an_interrupted_agent_had_stashed_come_back() {
    let world = World::new(&one_slice().replace("- Modify:", "- Create: `new.txt`\n- Modify:"));
    world.agent("builder.1", &[&format!("{SUB}; echo new > new.txt; git stash -q -u; {}", world.nap()), "true"]);
    interrupt(&world);
    passes_without_a_fixer(&world);
}

#[test]
fn a_moved_project_keeps_an_interrupted_agents_edits_and_a_copy_gets_its_own_trees() {
    let mut world = World::new(&two_slices());
    world.agent("builder.2", &[&format!("{MUL}; {}", world.nap()), "true"]);
    interrupt(&world);
    world.sh("cp -a . ../copy && mv $PWD ../renamed");
    world.cwd = world.path("renamed");
    passes_without_a_fixer(&world);
    world.sh("rm -rf ../copy && cp -a . ../copy");
    let id = |world: &World| {
        serde_json::from_str::<serde_json::Value>(&world.read(".git/planproof/home.json")).unwrap()["folder"].clone()
    };
    let original = id(&world);
    world.cwd = world.path("copy");
    world.cli("clean").exits(0);
    assert_ne!(id(&world), original);
}

#[test]
fn a_file_outside_a_sparse_checkout_is_not_taken_for_deleted() {
    let world = World::new(&one_slice());
    world.write("web/cart.js", "// TODO: round the total to cents\n");
    world.commit();
    world.cli("triage").exits(0);
    world.commit();
    world.git("sparse-checkout set docs");
    passes_without_a_fixer(&world);
    assert!(world.proven("web/cart.js").contains("TODO"));
    world.cli("triage").exits(0);
    assert_ne!(world.cli("backlog list --json").json()["items"][0]["status"], "completed");
}
