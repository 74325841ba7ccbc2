//! After a crash, a kill or a full disk, the same command resumes the run.

use rustix::process::{Pid, Signal, kill_process};

use crate::support::{MUL, Outcome, PLAN, PLANPROOF, SUB, WRONG_SUB, World, one_slice, two_slices, wait_for};

#[test]
fn a_run_killed_at_any_journal_step_resumes_without_repeating_an_agent_call() {
    for step in 1.. {
        let world = World::new(&two_slices());
        world.agent("builder.1", &[WRONG_SUB]).agent("fixer.1", &[SUB]);
        let killed = Outcome::of(
            world.command(PLANPROOF).args(["run", PLAN, "--yes"]).env("PLANPROOF_CRASH_AT", step.to_string()),
        );
        let resumed = world.run().exits(0);
        assert_eq!(world.calls(), "builder.1 fixer.1 auditor.1 builder.2 auditor.2", "step {step}");
        assert_eq!(world.git("log --format=%s main..planproof/calc"), "Add mul\nAdd sub", "step {step}");
        assert_eq!(resumed.json()["slices"][1]["commit"], world.git("rev-parse planproof/calc"), "step {step}");
        assert_eq!(world.proven("calc.sh").lines().count(), 4, "step {step}");
        if killed.code.is_some() {
            // Before and after each of 14 writes: the start, the base, 7 actions for slice 1 and 5 for slice 2.
            assert_eq!(step, 29, "the run has other steps than this test thinks");
            break;
        }
    }
}

/// Starts a run and waits until its builder has made its edit and is sleeping.
/// The builder also has a sleeping child in a new session, with a cleared environment.
fn start_with_sleeping_builder() -> (World, std::process::Child) {
    let world = World::new(&one_slice());
    let nap = world.nap();
    world.agent("builder.1", &[&format!("{SUB}; (setsid env -i PATH=\"$PATH\" {nap} &); {nap}"), "true"]);
    let child = world.start();
    wait_for("the builder", || world.sleepers() == 2);
    (world, child)
}

fn assert_resumes_on_the_same_files(world: &World) {
    world.run().exits(0);
    assert_eq!(world.calls(), "builder.1 builder.1 auditor.1");
    assert!(world.prompt("builder.1.2").contains("was interrupted"));
}

#[test]
fn ctrl_c_ends_every_process_and_keeps_the_edits() {
    let (world, mut child) = start_with_sleeping_builder();
    kill_process(Pid::from_child(&child), Signal::INT).unwrap();
    assert_eq!((child.wait().unwrap().code(), world.sleepers()), (Some(130), 0));
    assert_resumes_on_the_same_files(&world);
}

#[test]
fn kill_9_ends_every_process_even_before_the_resume() {
    let (world, mut child) = start_with_sleeping_builder();
    child.kill().unwrap();
    child.wait().unwrap();
    wait_for("the agent to end", || world.sleepers() == 0);
    assert_eq!(world.cli("status --json").exits(0).json()["waiting"]["for"], "resume");
    assert_resumes_on_the_same_files(&world);
}

#[test]
fn a_resume_kills_processes_left_by_a_killed_supervisor() {
    let world = World::new(&one_slice());
    let supervisor = world.path("agent/supervisor");
    world.agent("builder.1", &[&format!("{SUB}; echo $PPID > {}; {}", supervisor.display(), world.nap()), "true"]);
    let mut child = world.start();
    wait_for("the builder", || world.sleepers() == 1);
    // Stopped first, or it would notice and clean up.
    kill_process(Pid::from_child(&child), Signal::STOP).unwrap();
    kill_process(Pid::from_raw(world.read("../agent/supervisor").trim().parse().unwrap()).unwrap(), Signal::KILL)
        .unwrap();
    child.kill().unwrap();
    child.wait().unwrap();
    assert_eq!(world.sleepers(), 1);
    assert_resumes_on_the_same_files(&world);
    assert_eq!(world.sleepers(), 0);
}

#[test]
fn a_second_run_waits_and_stop_ends_the_first() {
    let (world, mut child) = start_with_sleeping_builder();
    assert_eq!(world.run().exits(3).json()["error"]["code"], "run-held");
    assert_eq!(world.cli("status --json").exits(0).json()["status"], "running");
    assert_eq!(world.cli("stop --json").exits(0).json()["stopped"], true);
    assert_eq!((child.wait().unwrap().code(), world.sleepers()), (Some(130), 0));
    assert_eq!(world.cli("stop --json").exits(0).json()["stopped"], false);
}

#[test]
fn unfinished_edits_outlive_another_plans_run_and_a_clean() {
    let (world, mut child) = start_with_sleeping_builder();
    child.kill().unwrap();
    child.wait().unwrap();
    world.write("other.md", &format!("# Other\n\n{}", crate::support::slice(2, "mul", 18)));
    world.agent("builder.2", &[MUL]).cli("run other.md").exits(0);
    assert!(!world.git("show planproof/other:calc.sh").contains("sub"));
    world.cli("clean --all").exits(0);
    world.git("gc -q --prune=now");
    assert_eq!(world.run().exits(0).reasons(0), "");
}

#[test]
fn a_child_process_does_not_outlive_a_successful_call() {
    let world = World::new(&one_slice());
    world.agent(
        "builder.1",
        &[&format!("{SUB}; setsid env -i PATH=\"$PATH\" sh -c 'trap \"\" TERM; {}' &", world.nap())],
    );
    world.run().exits(0);
    assert_eq!(world.sleepers(), 0);
}

#[test]
fn a_supervisor_is_reused_across_calls_and_exits_with_the_run() {
    let world = World::new(&one_slice());
    let log = world.path("agent/supervisors");
    let note = format!("echo $PPID >> {}", log.display());
    world.agent("builder.1", &[&note]).agent("fixer.1", &[&format!("{note}; {SUB}")]);
    world.run().exits(0);
    let seen = world.read("../agent/supervisors");
    let [builders, fixers] = seen.lines().collect::<Vec<_>>()[..] else { panic!("two calls were made: {seen}") };
    assert_eq!(builders, fixers);
    assert!(rustix::process::test_kill_process(Pid::from_raw(fixers.parse().unwrap()).unwrap()).is_err());
}

#[test]
fn a_supervisor_that_is_killed_between_calls_is_replaced() {
    let world = World::new(&one_slice());
    let (pid, killed) = (world.path("agent/supervisor"), world.path("agent/killed"));
    world.agent("builder.1", &[&format!("{SUB}; echo $PPID > {}", pid.display())]);
    // Git calls a filter when the builder's files are stored, and no supervisor is at work then.
    let kill = "kill -9 $p; while grep -qs '^State:.[^Z]' /proc/$p/status; do :; done";
    let once = format!("p=$(cat {0}) && mv {0} {1} && {{ {kill}; }}; cat", pid.display(), killed.display());
    world.write_program("../agent/filter", &once);
    world.write(".git/info/attributes", "* filter=kill");
    world.git(&format!("config filter.kill.clean {}", world.path("agent/filter").display()));
    assert_eq!(world.run().exits(0).reasons(0), "");
    assert!(killed.exists());
}

#[test]
fn an_agent_that_hangs_or_crashes_is_ended_and_its_work_is_kept() {
    for ending in ["NAP", "kill -9 $$", "exit 7", "yes"] {
        let world = World::new(&one_slice());
        world
            .agent("builder.1", &[&format!("{SUB}; {}", ending.replace("NAP", &world.nap()))])
            .configure("agents.scripted.timeout = '2s'");
        assert_eq!(world.run().exits(0).reasons(0), "agent-failed", "{ending}");
        assert_eq!((world.calls().as_str(), world.sleepers()), ("builder.1 fixer.1 auditor.1", 0));
    }
}

#[test]
fn huge_output_is_truncated_in_the_log_and_the_report_is_still_read() {
    let world = World::new(&one_slice());
    world.agent("builder.1", &["yes | head -c 200000000; echo '{\"blocked\": \"too loud\"}'"]).refused("agent-blocked");
    let size: usize = world.sh("cat ../state/repos/*/logs/*/*builder/stdout.log | wc -c").parse().unwrap();
    assert!(size < 5 << 20, "{size}");
}

#[test]
fn a_full_disk_stops_the_run_without_calling_the_fixer() {
    // Trees on the small disk, and then the repository with the journal.
    for small in ["state", "repo"] {
        let world = World::new(&one_slice());
        let filler = world.path(small).join("filler.local").display().to_string();
        world.agent(
            "builder.1",
            &[&format!(
                "grep -q sub calc.sh && exit; {SUB}; until [ -s {filler} ] && [ -e {filler}.done ]; do sleep 0.05; done"
            )],
        );
        world.sh("cp -a ../repo ../seed; mkdir -p ../state");
        let script = format!(
            "mount -t tmpfs -o size=8m tmpfs ../{small} && cd ../{small} && cd ../repo && cp -an ../seed/. . || exit 9
             (until grep -qs sub ../state/repos/*/trees/job-0/repo/calc.sh; do sleep 0.05; done; cat /dev/zero > {filler}; touch {filler}.done) &
             \"$0\" run {PLAN} --json; echo \"first: $?\"; wait; rm {filler}; exec \"$0\" run {PLAN}"
        );
        let mut command = world.command("/usr/bin/unshare");
        command.args([
            "--map-root-user",
            "--mount",
            "sh",
            "-c",
            &script.replace("mount -t", "/bin/mount -t"),
            PLANPROOF,
        ]);
        Outcome::of(&mut command).exits(0).says("first: 4").says("disk-full");
        assert!(!world.calls().contains("fixer"), "{small}: {}", world.calls());
    }
}

#[test]
fn files_that_git_cannot_store_are_set_aside_and_the_fixer_is_told() {
    let world = World::new(&one_slice());
    world.agent("builder.1", &["mkdir -p tests/.Git; echo mine > tests/.Git/x"]).agent("fixer.1", &[SUB]);
    assert_eq!(world.run().exits(0).reasons(0), "agent-failed");
    assert!(world.prompt("fixer.1.1").contains("tests/.Git/x"));
    assert_eq!(world.sh("cat ../state/repos/*/logs/unstorable-*/tests/.Git/x"), "mine");
}

#[test]
fn after_the_journal_is_damaged_the_run_continues_from_its_branch() {
    let sql = |change: &str| {
        format!(
            "python3 -c \"import sqlite3; db = sqlite3.connect('.git/planproof/journal.db'); db.execute('{change}'); db.commit()\""
        )
    };
    for damage in [
        "yes | head -c 9000 >.git/planproof/journal.db".to_owned(),
        sql("UPDATE events SET entry = substr(entry, 9) WHERE seq = 3"),
        sql("DELETE FROM events WHERE seq = 1"),
    ] {
        let world = World::new(&two_slices());
        world.cli("run PLAN --yes --slice 1").exits(0);
        world.sh(&damage);
        world.run().exits(4).says("move .git/planproof away; then merge");
        world.sh("mv .git/planproof ../damaged && git merge -q planproof/calc");
        assert_eq!(world.run().exits(0).statuses(), "skipped passed");
        assert_eq!(world.calls(), "builder.1 auditor.1 builder.2 auditor.2");
    }
}
