//! `[services]`: commands that try the running product.

use crate::support::real::{modules, offline};
use crate::support::{SUB, World, one_slice, report, say};

const SERVER: &str = r#"import { createServer } from "node:http";
import { readFileSync } from "node:fs";
const page = readFileSync("index.html");
createServer((_, reply) => reply.setHeader("content-type", "text/html").end(page)).listen(process.env.PORT, "127.0.0.1");
"#;
const BROWSER_TEST: &str = r#"import { createRequire } from "node:module";
const { chromium } = createRequire(`${process.env.MODULES}/`)("playwright-core");
const browser = await chromium.launch({ executablePath: "/usr/bin/chromium" });
const page = await browser.newPage();
await page.goto(`http://127.0.0.1:${process.env.PORT}`);
await page.getByRole("button").click();
const text = await page.getByRole("button").innerText();
await browser.close();
if (text !== "1") throw new Error(`the counter shows ${text}`);
"#;
const READY: &str = r#"node -e "fetch('http://127.0.0.1:' + process.env.PORT)""#;

fn service(name: &str, command: &str, ready: &str) -> String {
    format!(
        "services.{name}.command = {}\nservices.{name}.ready = {}\n",
        serde_json::json!(command),
        serde_json::json!(ready)
    )
}

#[test]
fn a_browser_test_proves_a_slice_against_the_running_app() {
    offline(|| {
        let mut world = World::new("### Slice 1: Count clicks\n**Acceptance:**\n- `node click.mjs` exits 0\n");
        world.set_env("MODULES", modules().display().to_string());
        world.set_env("PATH", format!("{}:/usr/bin:/bin", world.path("bin").display()));
        world.write("server.mjs", SERVER);
        world.write("click.mjs", BROWSER_TEST);
        world.write("index.html", "<button>0</button>\n");
        world.configure(
            &(service("web", &format!("{} & node server.mjs", world.nap()), READY)
                + "services.web.only_for = ['click']"),
        );
        world.commit();
        let page = |step: u32| {
            format!("echo '<button onclick=\"this.innerText = +this.innerText + {step}\">0</button>' >index.html")
        };
        let mut audit = report("onclick");
        audit["criteria"]
            .as_array_mut()
            .unwrap()
            .iter_mut()
            .for_each(|answer| answer["evidence"][0]["path"] = "index.html".into());
        world.agent("builder.1", &[&page(2)]).agent("fixer.1", &[&page(1)]).agent("auditor.1", &[&say(&audit)]);
        let outcome = world.run().exits(0);
        assert_eq!(
            (outcome.reasons(0).as_str(), &outcome.json()["slices"][0]["proof"]),
            ("check-failed", &"commands".into())
        );
        assert!(world.prompt("fixer.1.1").contains("the counter shows 2"));
        assert_eq!(world.sleepers(), 0);
    });
}

#[test]
fn a_service_that_never_gets_ready_stops_the_run_before_any_call() {
    let world = World::new(&one_slice());
    world.configure(
        &(service("web", &format!("echo starting; {}", world.nap()), "false") + "services.web.timeout = '1s'"),
    );
    world.run().exits(4).says("the service web was not ready within 1s: `false` never passed").says("  starting");
    world.configure(&service("web", "echo no such table; exit 3", "false"));
    world.run().exits(4).says("the service web exited with 3 before it was ready").says("  no such table");
    assert_eq!((world.calls().as_str(), world.sleepers()), ("", 0));
    world.configure(&(service("a-b", "x", "x") + &service("a_b", "x", "x")));
    world.run().exits(2).says("would share the variable PLANPROOF_PORT_A_B");
}

#[test]
fn each_service_has_its_port_and_one_that_an_attempt_breaks_goes_to_the_fixer() {
    let world = World::new(&one_slice());
    let serve = |name: &str| {
        service(
            name,
            &format!(". ./calc.sh; echo $PORT >{name}.port; {}", world.nap()),
            &format!("grep -x $PORT {name}.port"),
        )
    };
    let check = "checks = ['test \"$(cat a.port) $(cat b.port) $PORT\" = \"$PLANPROOF_PORT_A $PLANPROOF_PORT_B \"']\n";
    world.configure(&[check, &serve("a"), &serve("b")].concat());
    world
        .agent("builder.1", &[&format!("{SUB}; echo 'test -z $PORT || exit 9' >>calc.sh")])
        .agent("fixer.1", &["sed -i '$d' calc.sh"]);
    assert_eq!(world.run().exits(0).reasons(0), "check-failed");
    assert!(world.prompt("fixer.1.1").contains("the service a exited with 9 before it was ready"));
    assert_eq!(world.sleepers(), 0);
}

#[test]
fn a_plan_may_build_its_own_service() {
    let plan = "### Slice 1: Serve\n**Files:**\n- Create: `serve.sh`\n- Modify: `calc.sh`\n\n**Acceptance:**\n- `grep -x $PORT up.local` exits 0\n";
    let world = World::new(plan);
    world.configure(&service("web", "sh serve.sh", "grep -x $PORT up.local"));
    world.agent("builder.1", &[&format!("{SUB}; echo 'echo $PORT >up.local; {}' >serve.sh", world.nap())]);
    assert_eq!(world.run().exits(0).json()["slices"][0]["proof"], "commands");
}
