//! Preparing work trees: setup commands, copied files, submodules and build caches.

use crate::support::{MUL, PLAN, SUB, World, one_slice, two_slices};

#[test]
fn a_node_project_needs_no_configuration_and_no_ignore_file() {
    let world = World::new(&one_slice());
    world.write("vendor/five/package.json", r#"{"name": "five", "version": "1.0.0"}"#);
    world.write("vendor/five/index.js", "module.exports = 5;\n");
    let package =
        r#"{"scripts": {"test": "node -e \"require('five')\""}, "dependencies": {"five": "file:vendor/five"}}"#;
    world.write("package.json", package);
    world.write("../home/.npmrc", "offline=true\naudit=false\nupdate-notifier=false\n");
    world.sh("sed -i '/^checks/d' planproof.toml");
    world.commit();
    world.agent("builder.1", &[&format!("npm test && {SUB}")]);
    world.run().exits(0).says("npm install --no-package-lock").says("ok       npm test");
    assert_eq!(world.git("diff --name-only main planproof/calc"), format!("calc.sh\n{PLAN}"));
}

#[test]
fn set_up_runs_once_for_each_tree_and_again_for_a_new_lock_file() {
    let world = World::new(&two_slices().replace("Add mul\n**Files:**", "Add mul\n**Files:**\n- Modify: `Gemfile`"));
    let count = world.path("agent/count");
    world.configure(&format!(
        "setup = ['echo $PLANPROOF_SLOT >> {}; echo made > generated']\nchecks = ['test -e generated']",
        count.display()
    ));
    world.agent("builder.2", &[&format!("{MUL}; touch Gemfile Gemfile.lock")]);
    world.cli("run PLAN --yes --slice 1").exits(0);
    world.run().exits(0);
    assert_eq!(world.read("../agent/count"), "0\n1\n0\n");
    assert_eq!(world.git("diff --name-only main planproof/calc"), format!("Gemfile\nGemfile.lock\ncalc.sh\n{PLAN}"));
}

#[test]
fn files_left_by_a_check_are_not_attributed_to_the_agent() {
    let world = World::new(&one_slice());
    world.configure("checks = ['sh test.sh > report.xml']");
    world.agent("builder.1", &[&format!("{SUB}; sh test.sh > report.xml")]).run().exits(0);
    assert_eq!(world.calls(), "builder.1 auditor.1");
}

#[test]
fn ignored_files_are_copied_in_and_never_committed() {
    let world = World::new(&one_slice());
    world.write("env.local", "key\n");
    world.configure("copy = ['env.local']\nchecks = ['grep -q key env.local']");
    world.agent("builder.1", &[&format!("grep -q key env.local && {SUB}; echo other > env.local")]);
    world.run().exits(0).says("ok       grep -q key env.local");
    assert_eq!(
        (world.git("diff --name-only main planproof/calc"), world.read("env.local")),
        (format!("calc.sh\n{PLAN}"), "key\n".into())
    );
}

#[test]
fn submodules_and_tags_are_there_for_agents_and_checks() {
    let world = World::new(&one_slice());
    world.sh("for name in inner lib; do git init -q ../$name; echo $name > ../$name/file; git -C ../$name add -A; git -C ../$name commit -qm A; done");
    let add = "-c protocol.file.allow=always submodule -q";
    world.sh(&format!("cd ../lib; git {add} add ../inner; git commit -qm B; cd ../repo; git {add} add ../lib; git {add} update --init --recursive"));
    world.commit();
    world.git("tag -a -m One v1");
    world.configure("checks = ['grep -x lib lib/file && grep inner lib/inner/file && git describe | grep ^v1 && git diff --exit-code HEAD']");
    world.agent("builder.1", &[&format!("test -e lib/inner/file && {SUB}; echo edited > lib/file")]);
    world.agent("fixer.1", &["grep edited lib/file && git -C lib checkout --force $(git rev-parse HEAD:./lib)"]);
    let cites = serde_json::json!({"criteria": [{"id": "2", "met": true, "evidence": [{"path": "lib/inner/file", "quote": "inner"}]}]});
    let outcome = world.agent("auditor.1", &[&crate::support::say(&cites)]).run().exits(0);
    assert_eq!(outcome.reasons(0), "scope");
    assert!(!outcome.err.contains("fails"), "{outcome}");
    assert_eq!(
        (world.git("status --porcelain"), world.git("diff --name-only main planproof/calc")),
        (" M planproof.toml".into(), format!("calc.sh\n{PLAN}"))
    );

    world.write("inside.md", &one_slice().replace("`calc.sh`\n", "`lib/file`\n"));
    world.cli("run inside.md").exits(2).says("lies in the submodule lib");
}

#[test]
fn a_project_inside_a_monorepo_has_its_own_root() {
    let mut world = World::new(&two_slices());
    world.sh("mkdir -p apps/calc; git mv calc.sh test.sh docs planproof.toml apps/calc; echo 'Be kind.' > AGENTS.md");
    world.commit();
    world.cwd = world.path("repo/apps/calc/docs");
    world
        .agent("builder.2", &[&format!("{MUL}; echo stray >> ../../README.md")])
        .agent("fixer.2", &["git restore --source=HEAD ../../README.md"]);
    assert_eq!(
        world.cli("run plans/calc.md --json").exits(0).says("../../README.md was modified, outside").statuses(),
        "passed passed"
    );
    assert!(world.prompt("builder.1.1").contains("Be kind."));
    world.cli("land PLAN --yes").exits(0);
    assert!(world.read("../calc.sh").contains("mul"));
}

#[test]
fn init_writes_the_detected_checks_and_doctor_runs_them() {
    let world = World::new(&one_slice());
    world.sh("rm planproof.toml; printf 'test:\\n\\tsh test.sh\\n' > Makefile");
    world.commit();
    world.cli("init").exits(0).says("make test");
    assert!(world.read("planproof.toml").contains("\nchecks = [\"make test\"]\n"));
    world.cli("init").exits(2).says("exists already");
    world.cli("doctor").exits(4).says("no coding agent was found").says("make is not installed");
    world.configure("checks = ['sh test.sh', 'false']");
    let found = world.cli("doctor --json").exits(0).json();
    let checks: Vec<_> = found["items"]
        .as_array()
        .unwrap()
        .iter()
        .filter(|item| item["name"] == "check")
        .map(|item| &item["status"])
        .collect();
    assert_eq!((checks[0].as_str(), checks[1].as_str(), world.calls().as_str()), (Some("ok"), Some("warning"), ""));
}

#[test]
fn the_ignored_output_of_a_refused_attempt_is_removed() {
    let world = World::new(&two_slices());
    world.configure("checks = ['test ! -e poison.local', '! grep -q poison calc.sh || ! touch poison.local']");
    world
        .agent("builder.1", &[&format!("{SUB}; echo '# poison' >> calc.sh")])
        .agent("fixer.1", &["sed -i '$d' calc.sh"]);
    assert!(!world.cli("run PLAN --yes --slice 1").exits(0).err.contains("flaky"));
    assert_eq!(world.calls(), "builder.1 fixer.1 auditor.1");
}

#[test]
fn a_check_may_name_a_script_that_the_plan_is_to_create() {
    let world = World::new(&one_slice().replace("`calc.sh`\n", "`calc.sh`\n- Create: `lint.sh`\n"));
    world.configure("checks = ['./lint.sh']");
    world
        .agent("builder.1", &[&format!("{SUB}; echo true > lint.sh; chmod +x lint.sh")])
        .run()
        .exits(0)
        .says("ok       ./lint.sh");
}

#[test]
fn unchanged_files_are_built_again_only_for_the_last_slice() {
    let world = World::new(&(two_slices() + &crate::support::slice(3, "div", 2)));
    world.agent("builder.3", &["echo 'div() { echo $(($1 / $2)); }' >> calc.sh"]);
    world.agent("auditor.3", &[&crate::support::say(&crate::support::report("div()"))]);
    let log = world.path("agent/built").display().to_string();
    let make = format!("test out.local -nt README.md || (sleep 0.05; echo >>{log}; touch out.local)");
    world.configure(&format!("checks = ['{make}']"));
    world.cli("run PLAN --yes --slice 2").exits(0);
    assert_eq!(world.read("../agent/built"), "\n");
    world.run().exits(0);
    assert_eq!(world.read("../agent/built"), "\n\n");
}

#[test]
fn set_up_runs_again_only_when_a_list_of_dependencies_changes() {
    let world = World::new(
        &two_slices().replace("- Modify: `calc.sh`\n", "- Modify: `calc.sh`\n- Modify: `dev-requirements.txt`\n"),
    );
    world.write("dev-requirements.txt", "a\n");
    world.commit();
    world.configure(&format!("setup = ['cat dev-requirements.txt >>{}']", world.path("agent/set-ups").display()));
    world.agent("builder.2", &[&format!("{MUL}; echo b >dev-requirements.txt")]);
    world.run().exits(0);
    assert_eq!(world.read("../agent/set-ups"), "a\na\nb\n");
}
