//! What reaches the workers through `origin`, and what is lost with a worker.

use rustix::process::Signal;

use crate::support::real::offline;
use crate::support::{SUB, World, one_slice, wait_for};

#[test]
fn a_step_that_kills_its_workers_stops_the_run_and_its_calls_count_in_the_budgets() {
    offline(|| {
        let world = World::new(&one_slice());
        world.configure("fleet.max_retries = 1\nagents.scripted.price.call = 1");
        world.agent("builder.1", &[&world.nap()]);
        let (_server, mut worker, mut client) =
            (world.with_origin().start_temporal(), world.worker("a"), world.client());
        let mut kill_during_call = |number| {
            wait_for("the builder", || world.calls().matches("builder").count() == number && world.sleepers() == 1);
            worker.signal(Signal::KILL);
            worker = world.worker("a");
        };
        kill_during_call(1);
        kill_during_call(2);
        assert_eq!((client.code(), world.calls().as_str()), (Some(4), "builder.1 builder.1"));
        assert!(world.said("client").contains("2 workers died"), "{}", world.said("client"));

        world.write("planproof.toml", &format!("budget.run.usd = 1\n{}", world.read("planproof.toml")));
        world.run_on_fleet().exits(3).says("$2.00 of $1.00");
    });
}

#[test]
fn content_in_git_lfs_reaches_origin_and_the_clients_checkout() {
    offline(|| {
        let world = World::new(&one_slice().replace("- Modify", "- Create: `table.bin`\n- Modify"));
        std::os::unix::fs::symlink("/usr/bin/git-lfs", world.path("bin/git-lfs")).unwrap();
        world.sh("git lfs install && git lfs track '*.bin' && HOME=$TMPDIR git lfs install --skip-repo");
        world.commit();
        world.with_origin().git(&format!("remote set-url origin file://{}", world.path("origin").display()));
        world.sh("git clone -q $(git remote get-url origin) ../a");
        world.agent("builder.1", &[&format!("{SUB}; echo Numbers >table.bin")]);
        let _all = (world.start_temporal(), world.worker("a"));
        world.run_on_fleet().exits(0);
        assert!(world.on_origin("show planproof/calc:table.bin").contains("oid sha256:"));
        world.cli("land --yes").exits(0);
        assert_eq!(
            (world.read("table.bin").as_str(), world.git("status --short table.bin").as_str()),
            ("Numbers\n", "")
        );
    });
}

#[test]
fn workers_get_the_clients_deny_rules_and_imports_but_nothing_personal() {
    use crate::support::model::Turn;
    offline(|| {
        let (world, model) = crate::support::real::connected(&one_slice(), "claude", "scripted");
        world.write(
            ".claude/settings.local.json",
            r#"{"permissions": {"deny": ["Read(/README.md)"]}, "env": {"A": "Mine alone"}}"#,
        );
        world.write("CLAUDE.md", "@docs/style.md\n");
        world.write("docs/style.md", "Write numbers in decimal.\n");
        world.write("CLAUDE.local.md", "Mine alone\n");
        let read = Turn::Tool("Read", serde_json::json!({"file_path": "README.md"}));
        model.script([read, Turn::Shell(SUB.to_owned()), Turn::Say("Done.")]);
        let _all = (world.with_origin().start_temporal(), world.worker("a"));
        world.run_on_fleet().exits(0);
        let request = model.requests()[1].to_string();
        assert!(request.contains("in decimal") && request.contains("denied by your permission settings"));
        assert!(!world.on_origin("cat-file --batch-all-objects --batch").contains("Mine alone"));
    });
}
