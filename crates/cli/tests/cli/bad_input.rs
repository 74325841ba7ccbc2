//! Bad input is reported with an exit code, a cause and a hint, before any agent call.

use std::fmt::Write;

use crate::support::{PLAN, World, one_slice};

#[test]
fn each_bad_input_is_explained_before_any_agent_call() {
    let plan = |text: &str| format!("printf '%b' '{text}' > {PLAN}");
    let config = |line: &str| format!("sed -i '/^{}/d; 1i {line}' planproof.toml", line.split(' ').next().unwrap());
    let cases = [
        ("no repository", "rm -rf .git".to_owned(), 2),
        ("no commit", "rm -rf .git; git init -q".to_owned(), 2),
        ("a missing plan", format!("mv {PLAN} docs/plans/calk.md"), 2),
        ("an empty plan", plan(""), 2),
        ("a plan that is a folder", format!("rm {PLAN}; mkdir {PLAN}"), 2),
        ("a plan that is not text", plan("# A\\n\\0000"), 2),
        ("a huge plan", format!("yes | head -c 9000000 > {PLAN}"), 2),
        ("a path that leaves the repository", format!("sed -i 's|`calc.sh`|`../calc.sh`|' {PLAN}"), 2),
        ("a misspelt key", config("audit.pass_grad = 80"), 2),
        ("a misspelt agent", config("roles.default = \"cluade\""), 2),
        ("a copy of a tracked file", config("copy = [\"calc.sh\"]"), 2),
        (
            "a broken template",
            "mkdir -p .planproof/prompts; echo '{{ slise }}' > .planproof/prompts/rules.md".to_owned(),
            2,
        ),
        ("no identity", "git config user.useConfigOnly true; rm ~/.gitconfig".to_owned(), 4),
        ("no agent", "rm planproof.toml".to_owned(), 4),
        ("an agent that is absent", config("agents.scripted.command = [\"./my-agent\"]"), 4),
        ("a check that is not installed", config("checks = [\"no-such-linter --strict\"]"), 4),
        ("set-up that fails", config("setup = [\"echo offline; exit 3\"]"), 4),
        ("a locked branch", "mkdir .git/refs/heads/planproof; touch .git/refs/heads/planproof/calc.lock".to_owned(), 4),
        ("a nearly full disk", config("disk.min_free = \"900 PB\""), 4),
        ("a damaged journal", "mkdir .git/planproof; yes | head -c 5000 > .git/planproof/journal.db".to_owned(), 4),
    ];
    let mut transcript = String::new();
    for (name, damage, code) in cases {
        let world = World::new(&one_slice());
        world.sh(&damage);
        let error = &world.run().exits(code).json()["error"];
        assert_eq!(world.calls(), "", "{name}");
        let [code, message, hint] = ["code", "message", "hint"]
            .map(|key| error[key].as_str().unwrap().replace(&world.path("").display().to_string(), ""));
        writeln!(
            transcript,
            "{name} ({code})\n  {}\n  hint: {hint}\n",
            message.replace('\n', "\n  ").replace("/bin/sh: line 1", "/bin/sh: 1").replace("command not", "not")
        )
        .unwrap();
    }
    World::bare().snapshot("bad-input", &transcript);
}

#[test]
fn usage_errors_are_reported_as_json() {
    let world = World::new(&one_slice());
    for (args, code) in [
        ("run --jason --json", "usage"),
        ("run PLAN --slice 9 --json", "usage"),
        ("status --json", "no-run"),
        ("log other --json", "no-run"),
    ] {
        assert_eq!(world.cli(args).exits(2).json()["error"]["code"], code, "{args}");
    }
}

#[test]
fn a_stale_index_lock_does_not_stop_a_run() {
    let world = World::new(&one_slice());
    world.write(".git/index.lock", "");
    world.run().exits(0).says("index.lock exists");
}

#[test]
fn a_check_that_hangs_on_the_base_commit_is_an_environment_error() {
    let world = World::new(&one_slice());
    world.configure(&format!("checks = ['{}']\ncheck_timeout = '1s'", world.nap()));
    world.run().exits(4).says("check_timeout");
    assert_eq!(world.calls(), "");
}
