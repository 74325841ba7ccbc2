//! `run --temporal` and `worker`.

mod rig;
mod transfers;

use std::time::Duration;

use rustix::process::Signal;
use serde_json::{Value, json};

use self::rig::ADDRESS;
use crate::jobs::{once_called, side_by_side};
use crate::limits::{limited_once, with_priced};
use crate::support::real::offline;
use crate::support::{MUL, Outcome, PLAN, PLANPROOF, SUB, WRONG_SUB, World, one_slice, two_slices, wait_for};

const COUNT: &str = "rev-list --count main..planproof/calc";

#[test]
fn a_run_is_proven_by_workers_and_then_treated_as_a_local_one() {
    offline(|| {
        let world = World::new(&two_slices());
        world.agent("builder.1", &[WRONG_SUB]).agent("fixer.1", &[SUB]);
        world.write("AGENTS.md", "Write numbers in decimal.\n");
        let _all = (world.with_origin().start_temporal(), world.worker("a"), world.worker("b"));
        let outcome = world.run_on_fleet().exits(0).says("refused  check-failed");
        assert_eq!(
            (outcome.reasons(0).as_str(), world.calls().as_str()),
            ("check-failed", "builder.1 fixer.1 auditor.1 builder.2 auditor.2")
        );
        assert!(world.prompt("builder.2.1").contains("in decimal"));
        assert_eq!(world.sh("ls ../state/repos/* | grep -c trees || true"), "0", "the client performed an action");
        assert_eq!(world.on_origin("log --format=%an:%s main..planproof/calc"), "Test:Add mul\nTest:Add sub");
        assert_eq!(
            world.on_origin("for-each-ref --format='%(refname:lstrip=-1)' 'refs/planproof/*/fleet/*'"),
            "journal"
        );
        world.cli("summary").exits(0).says("mul takes two numbers");
        world.cli("log").exits(0).says("fixing, round 1 of 3");
        assert_eq!(
            world.cli("verify --base main --head planproof/calc --auditor none").out.matches(" holds\n").count(),
            2
        );
        world.cli("land --yes").exits(0);
        assert!(world.read("calc.sh").contains("mul()"));

        let histories = world.histories();
        assert!(histories.len() > 1, "the run did not continue as new");
        let plain = serde_json::to_string(&histories).unwrap();
        assert!(plain.contains("may_wait"));
        assert!(["sub()", "calc.", "test.sh", "decimal"].iter().all(|words| !plain.contains(words)), "{plain}");
    });
}

#[test]
fn independent_slices_spread_over_the_workers() {
    offline(|| {
        let world = side_by_side(&[("a", "none"), ("b", "none"), ("c", "1, 2")]);
        world.agent("builder.1", &[&once_called(&world, "builder.2", "echo part1 >a")]);
        world.agent("builder.2", &[&once_called(&world, "builder.1", "echo part2 >b")]);
        let _all = (world.with_origin().start_temporal(), world.worker("a"), world.worker("b"));
        assert_eq!(world.run_on_fleet().exits(0).json()["cost"]["calls"], 6);
        assert_eq!(world.on_origin(COUNT), "3");
    });
}

#[test]
fn a_client_may_exit_and_another_clone_joins_the_same_run() {
    offline(|| {
        let world = World::new(&two_slices());
        let go = world.path("agent/go");
        world.agent("builder.2", &[&format!("while ! test -e {}; do sleep 0.1; done; {MUL}", go.display())]);
        let (_server, _worker, mut client) = (world.with_origin().start_temporal(), world.worker("a"), world.client());
        wait_for("slice 2", || world.calls().contains("builder.2"));
        client.signal(Signal::INT);
        assert_eq!(client.code(), Some(130));
        wait_for("news", || world.cli("status --json").statuses() == "passed running");
        world.run().exits(3).says("is being run by the fleet");
        world.cli("land --yes").exits(3);
        let mut other = world.background(
            world.elsewhere("other").env("HOME", world.path("home")).args(["run", PLAN, "--temporal", ADDRESS]),
            "other",
        );
        wait_for("the other client", || world.said("other").contains("is under way"));
        world.write("../agent/go", "");
        assert_eq!(other.code(), Some(0), "{}", world.said("other"));
        wait_for("the end", || world.cli("status --json").json()["status"] == "completed");
        assert_eq!((world.calls().matches("builder").count(), world.git(COUNT).as_str()), (2, "2"));
    });
}

#[test]
fn the_dashboard_stops_a_run_and_another_worker_resumes_it_with_its_files() {
    offline(|| {
        let world = World::new(&one_slice());
        world.agent("builder.1", &[&format!("{SUB}; {}", world.nap()), "true"]);
        let (_server, mut first, mut client) =
            (world.with_origin().start_temporal(), world.worker("a"), world.client());
        wait_for("the builder", || world.sleepers() == 1);
        let page = world.serve();
        let run = format!("/v1/runs/{}", page.get("/v1/runs")["runs"][0]["run"].as_str().unwrap());
        assert_eq!(page.post(&format!("{run}/stop"), &json!({})).1["waiting"]["for"], "resume");
        assert_eq!((client.code(), world.sleepers()), (Some(130), 0));
        first.signal(Signal::TERM);
        assert_eq!(first.code(), Some(0));
        let _second = world.worker("b");
        assert_eq!(page.post(&format!("{run}/resume"), &json!({})).0, 202);
        wait_for("the end", || page.get(&run)["status"] == "completed");
        assert!(world.said("b").contains("slice-1-builder") && world.prompt("builder.1.2").contains("was interrupted"));
    });
}

#[test]
fn a_worker_drains_on_sigterm_and_a_stale_worker_updates_no_refs() {
    offline(|| {
        let world = World::new(&one_slice());
        let (_server, mut first) = (world.with_origin().start_temporal(), world.worker("a"));
        world.agent("builder.1", &[&format!("sleep 2; {SUB}")]);
        let mut client = world.client();
        wait_for("the builder", || world.calls() == "builder.1");
        first.signal(Signal::TERM);
        assert_eq!(first.code(), Some(0));

        // This worker is paused just before it commits, and continues after another worker has committed.
        world.elsewhere("b");
        let (about, go) = (world.path("agent/about"), world.path("agent/go"));
        let hook =
            format!("touch {}; while ! test -e {}; do sleep 0.1; done; echo Late >>$1", about.display(), go.display());
        world.write_program("../b/.git/hooks/commit-msg", &hook);
        let mut late = world.worker("b");
        wait_for("the commit", || about.exists());
        late.signal(Signal::STOP);
        let _third = world.worker("c");
        assert_eq!(client.code(), Some(0));
        let before = world.on_origin("rev-parse planproof/calc --glob='refs/planproof/*/journal'");
        world.write("../agent/go", "");
        std::thread::sleep(Duration::from_millis(500));
        late.signal(Signal::CONT);
        late.signal(Signal::TERM);
        late.code();
        assert_eq!(world.on_origin("rev-parse planproof/calc --glob='refs/planproof/*/journal'"), before);
        assert_eq!((world.on_origin(COUNT).as_str(), world.calls().as_str()), ("1", "builder.1 auditor.1"));
        assert!(!world.on_origin("log planproof/calc").contains("Late"));
    });
}

#[test]
fn each_slice_is_committed_once_despite_kills_pauses_and_a_server_restart() {
    offline(|| {
        let world = side_by_side(&[("a", "none"), ("b", "none"), ("c", "1"), ("d", "2"), ("e", "3, 4")]);
        world.write("planproof.toml", &format!("fleet.max_retries = 16\n{}", world.read("planproof.toml")));
        let names = ["a", "b", "c"];
        let (mut server, mut workers, mut client) =
            (world.with_origin().start_temporal(), names.map(|name| world.worker(name)), world.client());
        let (mut random, mut disruptions) = (fastrand::Rng::with_seed(1), 0);
        wait_for("the first call", || !world.calls().is_empty());
        while disruptions < 16 && client.0.try_wait().unwrap().is_none() {
            let index = random.usize(..names.len());
            match disruptions % 4 {
                _ if disruptions == 3 => {
                    drop(server);
                    server = world.start_temporal();
                }
                1 => {
                    workers[index].signal(Signal::STOP);
                    std::thread::sleep(Duration::from_secs(5));
                    workers[index].signal(Signal::CONT);
                }
                _ => {
                    workers[index].signal(Signal::KILL);
                    workers[index] = world.worker(names[index]);
                }
            }
            disruptions += 1;
            std::thread::sleep(Duration::from_millis(random.u64(100..1200)));
        }
        assert!(client.code() == Some(0) && disruptions > 3, "{disruptions}: {}", world.said("client"));
        let mut subjects: Vec<_> =
            world.on_origin("log --format=%s main..planproof/calc").lines().map(str::to_owned).collect();
        subjects.sort();
        assert_eq!(subjects, [1, 2, 3, 4, 5].map(|id| format!("Part {id}")));
        assert_eq!(world.on_origin("rev-parse planproof/calc"), world.git("rev-parse planproof/calc"));
    });
}

#[test]
fn a_limit_is_waited_out_a_days_budget_counts_all_workers_and_a_held_change_is_approved() {
    offline(|| {
        let world = World::new(&one_slice().replace("**Files:**\n- Modify: `calc.sh`\n", ""));
        let script = format!("{}; rm README.md", limited_once(&world, 0));
        with_priced(&world, &script, "roles.builder = 'priced'\nbudget.day.usd = 5");
        let (_server, first) = (world.with_origin().start_temporal(), world.worker("a"));
        assert_eq!(world.run_on_fleet().exits(3).says("$5.00 of $5.00").json()["waiting"]["for"], "budget");
        drop(first);
        let _second = world.worker("b");
        world.run_on_fleet().exits(3).says("$5.00 of $5.00");
        world.write("planproof.toml", &world.read("planproof.toml").replace("usd = 5", "usd = 9"));
        assert_eq!(world.run_on_fleet().exits(3).json()["waiting"]["for"], "approval");
        world.cli("approve PLAN").exits(0);
        world.run_on_fleet().exits(0);
        assert_eq!(world.calls(), "priced priced auditor.1");
    });
}

#[test]
fn setup_errors_are_reported_and_the_run_continues_once_they_are_fixed() {
    offline(|| {
        let world = World::new(&one_slice());
        world.run_on_fleet().exits(4).says("no remote named origin");
        world.with_origin().run_on_fleet().exits(4).says("Temporal at 127.0.0.1:7233 does not answer");
        let _server = world.start_temporal();
        Outcome::of(
            world.command(PLANPROOF).args(["worker", "--temporal", ADDRESS]).env("TEMPORAL_NAMESPACE", "other"),
        )
        .exits(4)
        .says("no namespace other");
        let refuse = || world.write_program("../origin/hooks/pre-receive", "echo Not today; exit 1");
        refuse();
        world.run_on_fleet().exits(4).says("Not today");
        world.sh("rm ../origin/hooks/pre-receive");

        world.configure("roles.builder = 'absent'\nagents.absent.command = ['absent']");
        let mut client = world.client();
        wait_for("the warning", || world.said("client").contains("no worker is on the queue"));
        refuse();
        let _worker = world.worker("a");
        assert_eq!(client.code(), Some(4), "{}", world.said("client"));
        assert!(world.said("client").contains("Not today"), "{}", world.said("client"));
        world.sh("rm ../origin/hooks/pre-receive");
        world.run_on_fleet().exits(4).says("worker ").says("absent is not installed");
        world.write_program("../bin/absent", SUB);
        world.run_on_fleet().exits(0);
    });
}

#[test]
fn a_worker_of_another_version_does_no_work() {
    offline(|| {
        let world = World::new(&one_slice());
        let (_server, client) = (world.with_origin().start_temporal(), world.client());
        wait_for("the workflow", || world.said("client").contains("starts from"));
        drop(client);
        // The same workflow input, as a client of another version would send it.
        let (id, shown) = world.histories().remove(0);
        let started = &shown["events"][0]["workflowExecutionStartedEventAttributes"];
        let mut order: Value = started["input"]["payloads"][0]["data"].clone();
        order["version"] = "9.9.9".into();
        let start = format!(
            "workflow start --id-conflict-policy TerminateExisting --type planproof-run -w {id} -t {}",
            started["taskQueue"]["name"].as_str().unwrap()
        );
        Outcome::of(world.temporal(&start).args([
            "--memo",
            &format!("run={}", order["run"]),
            "--input",
            &order.to_string(),
        ]))
        .exits(0);
        let _worker = world.worker("a");
        world.run_on_fleet().exits(4).says("the run's client was 9.9.9");
        assert_eq!(world.calls(), "");
        world.run_on_fleet().exits(0);
    });
}

#[test]
fn tls_the_key_the_namespace_and_the_queue_come_from_temporals_variables() {
    offline(|| {
        let mut world = World::new(&one_slice());
        let _server = world.with_origin().start_temporal();
        Outcome::of(&mut world.temporal("operator namespace create -n team")).exits(0);
        let make = "req -x509 -newkey rsa:2048 -nodes -subj /CN=gate -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:FALSE";
        world.sh(&format!("cd ../tmp && /usr/bin/openssl {make} -keyout gate.key -out gate.pem"));
        let script = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/cli/fleet/gate.mjs");
        let _gate = world.background(world.command("node").arg(script).current_dir(world.path("tmp")), "gate");
        wait_for("the gate", || world.said("gate").contains("ready"));
        let run = |world: &World| world.cli("run PLAN --temporal 127.0.0.1:7443");
        world.set_env("TEMPORAL_API_KEY", "another");
        world.set_env("TEMPORAL_TLS_SERVER_CA_CERT_PATH", world.path("tmp/gate.pem").display().to_string());
        run(&world).exits(4).says("wrong key");
        for (name, value) in [("API_KEY", "the-key"), ("NAMESPACE", "team"), ("TASK_QUEUE", "ours")] {
            world.set_env(&format!("TEMPORAL_{name}"), value);
        }
        world.agent("builder.1", &[&format!("test -z $TEMPORAL_API_KEY && {SUB}")]);
        let _worker = world.background(world.elsewhere("a").args(["worker", "--temporal", "127.0.0.1:7443"]), "a");
        run(&world).exits(0);
        Outcome::of(
            world
                .temporal("workflow list -n team")
                .env_remove("TEMPORAL_API_KEY")
                .env_remove("TEMPORAL_TLS_SERVER_CA_CERT_PATH"),
        )
        .says("ours/");
    });
}

#[test]
fn two_clones_share_an_idle_run_and_neither_loses_work() {
    offline(|| {
        let world = World::new(&two_slices());
        let _all = (world.with_origin().start_temporal(), world.worker("a"));
        let other =
            |args: &str| Outcome::of(world.elsewhere("other").env("HOME", world.path("home")).args(args.split(' ')));
        let on_fleet = format!("run {PLAN} --yes --temporal {ADDRESS}");
        world
            .cli(&format!("{on_fleet} --slice 1"))
            .exits(0)
            .says(&format!("planproof run {PLAN} --temporal {ADDRESS}"));

        // Slice 2 is proven both here and on the fleet, where someone has pushed to the branch meanwhile.
        world.run().exits(0);
        let own = world.git("rev-parse --short=10 planproof/calc");
        world.git("push -q origin planproof/calc");
        other(&on_fleet).exits(4).says("git push origin --delete planproof/calc");
        world.git("push -q origin --delete planproof/calc");
        world.agent("builder.2", &[&format!("{MUL}; echo >>calc.sh")]);
        other(&on_fleet).exits(0);
        world.run_on_fleet().exits(0).says(&format!("yours is kept as planproof/calc-{own}"));
        assert_eq!(world.on_origin("rev-parse planproof/calc"), world.git("rev-parse planproof/calc"));
        assert_eq!(world.git(&format!("rev-list --count main..planproof/calc-{own}")), "2");
    });
}

#[test]
fn a_resume_by_another_clone_is_seen_and_a_plan_of_the_same_name_gets_another_branch() {
    offline(|| {
        let world = World::new(&one_slice());
        world.agent("builder.1", &[&world.nap()]);
        let (_server, _worker, mut client) = (world.with_origin().start_temporal(), world.worker("a"), world.client());
        wait_for("the builder", || world.sleepers() == 1);
        world.cli(&format!("run PLAN --yes --restart --temporal {ADDRESS}")).exits(3).says("planproof stop");
        world.cli("stop").exits(0).says("--temporal");
        client.code();

        let other = |plan: &str| {
            let args = ["run", plan, "--yes", "--temporal", ADDRESS];
            world.background(world.elsewhere("other").env("HOME", world.path("home")).args(args), "other")
        };
        let _resumed = other(PLAN);
        wait_for("the builder", || world.sleepers() == 1);
        std::thread::sleep(Duration::from_secs(2));
        world.run().exits(3).says("is being run by the fleet");
        world.write("../other/calc.md", &one_slice());
        let _namesake = other("calc.md");
        wait_for("its branch", || world.on_origin("branch").contains("planproof/calc-2"));
        world.cli("stop").exits(0).says("Stopped");
    });
}

#[test]
fn a_caught_credential_never_reaches_origin() {
    use crate::credentials::{PASSWORD, add_password};
    offline(|| {
        let world = World::new(&one_slice());
        world.agent("builder.1", &[&format!("{SUB}; {}; echo '{PASSWORD}'", add_password())]);
        let _all = (world.with_origin().start_temporal(), world.worker("a"));
        // An attempt from this machine is not handed over either.
        world.run().exits(1);
        world.cli(&format!("run PLAN --retry --temporal {ADDRESS}")).exits(2).says("holds a credential");
        world.cli("clean --abandon --yes").exits(0);

        world.agent("fixer.1", &["sed -i /DB_PASS/d calc.sh"]);
        assert_eq!(world.run_on_fleet().exits(0).reasons(0), "secret");
        let objects = world.on_origin("cat-file --batch-all-objects --batch");
        assert!(objects.contains("DB_PASSWORD") && !objects.contains(PASSWORD));
    });
}

#[test]
fn another_clone_answers_a_question_while_the_workers_build_on() {
    offline(|| {
        let world = crate::questions::with_a_question();
        crate::questions::hold_second_builder(&world);
        let (_server, _worker, mut client) = (world.with_origin().start_temporal(), world.worker("a"), world.client());
        wait_for("slice 2", || world.calls().contains("builder.2"));
        let other = || {
            let mut command = world.elsewhere("other");
            command.env("HOME", world.path("home"));
            command
        };
        let _joined = world.background(other().args(["run", PLAN, "--temporal", ADDRESS]), "other");
        wait_for("the question", || Outcome::of(other().arg("review")).out.contains("README.md"));
        assert_eq!(world.on_origin(COUNT), "0");
        Outcome::of(other().args(["approve", PLAN, "--slice", "1"])).exits(0);
        world.cli("reject PLAN --slice 1 --reason Late").exits(2);
        world.write("../agent/go", "");
        assert_eq!(client.code(), Some(0), "{}", world.said("client"));
        assert_eq!(
            (world.on_origin(COUNT).as_str(), world.calls().as_str()),
            ("2", "builder.1 auditor.1 builder.2 auditor.2")
        );
    });
}

#[test]
fn the_stack_and_an_answer_survive_the_death_of_their_workers() {
    offline(|| {
        let world = crate::questions::with_a_question();
        crate::questions::hold_second_builder(&world);
        let (_server, first, mut client) = (world.with_origin().start_temporal(), world.worker("a"), world.client());
        wait_for("slice 2", || world.calls().contains("builder.2"));
        first.signal(Signal::KILL);
        let second = world.worker("b");
        wait_for("slice 2 again", || world.calls().matches("builder.2").count() == 2);
        assert_eq!(world.on_origin(COUNT), "0");
        world.cli("approve PLAN --slice 1").exits(0);
        second.signal(Signal::KILL);
        world.write("../agent/go", "");
        let _third = world.worker("c");
        assert_eq!(client.code(), Some(0), "{}", world.said("client"));
        assert_eq!((world.on_origin(COUNT).as_str(), world.calls().matches(".1").count()), ("2", 2));
    });
}

#[test]
fn a_tester_a_final_review_a_follow_up_and_a_sync_run_on_workers() {
    offline(|| {
        let world = crate::independent::with_final_review();
        let tests = format!(
            "mkdir tests; echo '. ./calc.sh; sub 3 5 | grep -x -- -2' >tests/a.sh; {}",
            crate::support::say(&json!({"command": "sh tests/a.sh"}))
        );
        world.agent("tester.1", &[&tests]).adds_a_line("followup-1");
        let _all = (world.with_origin().start_temporal(), world.worker("a"), world.worker("b"));
        let on_fleet = |command: &str| world.cli(&format!("{command} --temporal {ADDRESS} --json")).exits(0);
        assert_eq!(on_fleet("run PLAN --yes --tester scripted").json()["slices"][0]["independent_tests"], "passed");
        on_fleet("followup --text Explain");
        crate::syncing::in_conflict(&world);
        assert_eq!(on_fleet("sync").statuses(), "passed passed passed passed passed");
        assert_eq!(world.on_origin("rev-parse planproof/calc^2"), world.git("rev-parse main"));
        assert_eq!(world.sh("ls ../state/repos/* | grep -c trees || true"), "0", "the client performed an action");
        world.cli("verify --base main --head planproof/calc --receipts").exits(0);
    });
}

#[test]
fn workers_follow_a_pin_that_only_the_client_has() {
    offline(|| {
        let world = World::with_pinned_command();
        let pin = world.read(crate::pins::PIN);
        world.sh(&format!("rm {}", crate::pins::PIN));
        world.agent("builder.1", &[WRONG_SUB]).agent("fixer.1", &[SUB]);
        let _all = (world.with_origin().start_temporal(), world.worker("a"));
        world.write(crate::pins::PIN, &pin);
        assert_eq!(world.run_on_fleet().exits(0).reasons(0), "check-failed");
    });
}
