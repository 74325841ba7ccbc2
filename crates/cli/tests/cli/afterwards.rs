//! `status`, `log`, `diff`, `summary` and `clean`, mostly on the demo's run.

use crate::support::{World, one_slice, say, two_slices, wait_for};

fn demo() -> World {
    let mut world = World::bare();
    std::fs::remove_file(world.path("home/.gitconfig")).unwrap();
    world.snapshot("demo", &world.cli("demo").exits(0).to_string());
    world.cwd = world.path("state/demo");
    world
}

#[test]
fn the_demo_needs_no_setup_and_each_view_matches_its_snapshot() {
    let world = demo();
    for view in ["status", "status --json", "status --all", "log", "diff --slice 1", "summary"] {
        world.snapshot(&view.replace(" --", "-").replace(' ', "-"), &world.cli(view).exits(0).out);
    }
    let run = world.cli("status --json").json()["run"].as_str().unwrap().to_owned();
    for view in ["log", "diff", "summary"] {
        let by_id = world.cli(&format!("{view} {run} --json")).exits(0).json();
        assert_eq!(by_id, world.cli(&format!("{view} docs/plans/greetings.md --json")).exits(0).json());
    }
    world.cli("demo .").exits(2).says("not empty");
}

#[test]
fn clean_frees_the_disk_and_keeps_what_has_not_landed() {
    let world = World::new(&two_slices());
    world.run().exits(0);
    assert!(world.cli("status --json").json()["disk"]["trees"].as_u64() > Some(100_000));
    let cleaned = world.cli("clean --json").exits(0).json();
    assert_eq!([&cleaned["trees"], &cleaned["attempts"]], [2, 2]);
    assert!(world.cli("status --json").json()["disk"]["trees"].as_u64() < Some(10_000));
    world.git("gc -q --prune=now");
    world.cli("summary").exits(0);
    world.cli("land --yes").exits(0);
    world.cli("clean").exits(0).says("Deleted the branch planproof/calc");
    world.cli("rollback --yes").exits(0);
}

#[test]
fn a_blocked_run_keeps_its_attempts_until_it_is_abandoned() {
    let world = World::new(&one_slice());
    world.agent("builder.1", &["echo stray > stray"]).run().exits(1);
    world.cli("clean").exits(0).says("can be resumed");
    world.cli("diff").exits(0).says("+stray").says("this is an attempt");
    world.cli("clean --abandon").exits(3);
    world.cli("clean --abandon --yes").exits(0);
    assert_eq!(world.git("for-each-ref --format='%(refname)'"), "refs/heads/main");
    assert_eq!(world.cli("status --json").json()["status"], "closed");
}

#[test]
fn idle_trees_and_old_logs_expire() {
    let world = World::new(&two_slices());
    world.cli("run PLAN --slice 1").exits(0);
    world.sh("cd ../state/repos/*; cp -r trees/job-0 trees/job-1; cp -r trees/job-0 trees/job-2; mkdir logs/old; touch -d '15 days ago' trees/job-1/.planproof logs/old");
    world.run().exits(0);
    assert_eq!(
        world.sh("cd ../state/repos/*; ls -d trees/job-?/ logs/*old* 2>/dev/null || true"),
        "trees/job-0/\ntrees/job-2/"
    );
}

#[test]
fn escapes_and_markup_from_plans_and_agents_are_not_interpreted() {
    let world = World::new(&one_slice().replace("Add sub", "Add \u{1b}[2J <b>sub</b> | $(touch ran)"));
    world.agent("builder.1", &[&say(&serde_json::json!({"blocked": "\u{1b}]0;title\u{7} [link](x) \u{202e}"}))]);
    for view in ["run PLAN", "status", "log", "summary"] {
        let shown = crate::support::Outcome::of(
            world
                .command(crate::support::PLANPROOF)
                .args(view.replace("PLAN", crate::support::PLAN).split(' '))
                .env("CLICOLOR_FORCE", "1"),
        );
        let all = shown.to_string();
        assert!(
            all.contains("title")
                && !all.contains("\u{1b}[2J")
                && !all.contains("\u{1b}]")
                && !all.contains('\u{202e}'),
            "{view}"
        );
    }
    world.cli("summary").says("\\<b\\>sub").says("\\[link\\]");
}

#[test]
fn status_shows_which_check_another_process_is_running() {
    let world = World::new(&one_slice());
    let check = format!("! grep -q sub calc.sh || {}", world.nap());
    world.configure(&format!("checks = ['{check}']"));
    let mut run = world.start();
    wait_for("the check", || world.sleepers() == 1);
    wait_for("news of it", || world.cli("status --json").json()["activity"] == serde_json::json!([check]));
    world.cli("stop").exits(0);
    assert_eq!(run.wait().unwrap().code(), Some(130));
}
