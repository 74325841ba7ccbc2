//! Notifications.

use serde_json::Value;

use crate::support::planner::draft;
use crate::support::{World, one_slice};

#[test]
fn a_command_and_a_webhook_are_notified_and_the_title_is_not_interpreted() {
    let mut world = World::new(&one_slice().replace("Arithmetic", "<!here> $(touch x)"));
    let server = tiny_http::Server::http("127.0.0.1:0").unwrap();
    world.set_env("HOOK", format!("http://{}/hook", server.server_addr()));
    world.configure(r#"notify = {webhook = "$HOOK", command = 'echo "$PLANPROOF_EVENT $PLANPROOF_MESSAGE" >../told; cat >../body'}"#);
    let posted =
        std::thread::spawn(move || serde_json::from_reader::<_, Value>(server.recv().unwrap().as_reader()).unwrap());
    world.run().exits(0);
    let posted = posted.join().unwrap();
    assert_eq!(posted["text"], "repo: &lt;!here&gt; $(touch x) is proven");
    assert_eq!(posted, serde_json::from_str::<Value>(&world.read("../body")).unwrap());
    assert_eq!(world.read("../told"), "completed <!here> $(touch x) is proven\n");
    assert!(!world.cwd.join("x").exists());
}

#[test]
fn a_failed_notification_does_not_fail_the_run_or_print_the_url() {
    let (world, server) = (World::new(&one_slice()), tiny_http::Server::http("127.0.0.1:0").unwrap());
    world.configure(&format!("notify = {{webhook = 'http://{}/secret', command = 'exit 9'}}", server.server_addr()));
    std::thread::spawn(move || server.recv().unwrap().respond(tiny_http::Response::empty(500)));
    let outcome = world.run().exits(0).says("notify.command failed").says("notify.webhook failed");
    assert!(!outcome.err.contains("secret"));
}

#[test]
fn a_waiting_plan_is_notified_once() {
    let world = World::planning(&[&draft()]);
    world.configure("notify.command = 'echo $PLANPROOF_EVENT >>../told'");
    world.cli("backlog add One").exits(0);
    for _ in 0..2 {
        world.cli("cycle").exits(3);
    }
    world.agent("builder.1", &["true"]).cli("cycle --yes").exits(1);
    assert_eq!(world.read("../told"), "waiting\nblocked\n");
}

#[test]
fn a_cycle_notifies_about_a_plan_that_it_did_not_write() {
    let world = World::planned();
    world.configure("notify.command = 'echo $PLANPROOF_EVENT >>../told'");
    for _ in 0..2 {
        world.cli("cycle").exits(3);
    }
    assert_eq!(world.read("../told"), "waiting\n");
}
