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
    assert_eq!(posted["content"], "repo: <!here> $(touch x) is proven");
    assert_eq!(posted["allowed_mentions"]["parse"], serde_json::json!([]));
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

#[test]
fn a_webhook_trusts_the_systems_certificate_authorities() {
    let mut world = World::new(&one_slice());
    let make = "req -x509 -newkey rsa:2048 -nodes -subj /CN=hook -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:FALSE";
    world.sh(&format!("cd ../tmp && /usr/bin/openssl {make} -keyout hook.key -out hook.pem"));
    let serve = "const server = https.createServer({key: fs.readFileSync('hook.key'), cert: fs.readFileSync('hook.pem')}, \
                 (_, reply) => reply.end(() => process.exit())); \
                 server.listen(0, '127.0.0.1', () => fs.writeFileSync('port', `${server.address().port}\\n`)); \
                 setTimeout(process.exit, 120000)";
    let mut server = world.command("node").args(["-e", serve]).current_dir(world.path("tmp")).spawn().unwrap();
    crate::support::wait_for("the port", || std::fs::read(world.path("tmp/port")).is_ok_and(|port| !port.is_empty()));
    world.configure(&format!("notify.webhook = 'https://127.0.0.1:{}/'", world.read("../tmp/port").trim()));
    world.run().exits(0).says("notify.webhook failed").says("certificate");
    world.set_env("SSL_CERT_FILE", world.path("tmp/hook.pem").display().to_string());
    assert!(!world.cli("run PLAN --yes --restart").exits(0).err.contains("notify.webhook"));
    assert!(server.wait().unwrap().success());
}
