//! What the sandbox stops, and what must work inside it as it comes.

use std::path::Path;

use crate::support::{SUB, World, one_slice, report, say};

#[test]
fn the_checkout_the_journal_and_the_proof_tree_are_never_writable() {
    let world = World::new(&one_slice());
    // Even where the user has opened the folder that holds them all.
    world.configure(&format!("sandbox.mode = 'required'\nsandbox.writable = ['{}']", world.path("").display()));
    let targets = format!(
        "{0}/stray {0}/.git/stray {0}/.git/planproof/stray ../../proof-0/repo/stray.local {1}/allowed",
        world.cwd.display(),
        world.path("home").display()
    );
    world
        .agent("builder.1", &[&format!("touch {targets}; {SUB}")])
        .agent("auditor.1", &[&format!("touch stray; {}", say(&report("sub()")))]);
    world.run().exits(0);
    assert_eq!(world.sh("cd ..; ls repo/stray repo/.git/stray repo/.git/planproof/stray state/repos/*/trees/*/repo/stray* home/allowed 2>/dev/null || true"), "home/allowed");
}

#[test]
fn a_refused_write_names_the_setting_that_allows_it() {
    let world = World::new(&one_slice());
    world.sh("mkdir ../home/data");
    world.configure("setup = ['touch ~/data/made']");
    world.run().exits(4).says("sandbox.writable");
    world.configure(&format!(
        "setup = ['touch ~/data/made']\nsandbox.writable = ['~/data', '{}']",
        world.path("agent").display()
    ));
    world.run().exits(0);
}

/// Requires the script to pass as a check in the sandbox, with an empty home and the real tools.
fn works_inside(files: &[(&str, &str)], script: &str) {
    let mut world = World::new(&one_slice());
    let tools = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../target/tools");
    for tool in [tools.join("node_modules/.bin/pnpm"), tools.join("python/bin/uv")] {
        std::os::unix::fs::symlink(&tool, world.path("bin").join(tool.file_name().unwrap())).unwrap();
    }
    world.set_env(
        "PATH",
        format!(
            "{}:{}:/usr/bin:/bin",
            world.path("bin").display(),
            Path::new(env!("CARGO")).parent().unwrap().display()
        ),
    );
    for (path, text) in files {
        world.write(path, text);
    }
    world.write("check.sh", &format!("set -e\n{script}\n"));
    world.configure("checks = ['sh check.sh']\nsetup = []\nsandbox.mode = 'required'");
    world.commit();
    world.cli("doctor").exits(0).says("ok       check     sh check.sh");
}

#[test]
fn cargo_and_go_build() {
    let files = [
        ("Cargo.toml", "[package]\nname = 'a'\nversion = '0.1.0'\nedition = '2021'\n"),
        ("src/lib.rs", "#[test] fn a() {}\n"),
        ("go.mod", "module a\n"),
        ("a_test.go", "package a\nimport \"testing\"\nfunc TestA(t *testing.T) { t.TempDir() }\n"),
    ];
    works_inside(&files, "cargo test --offline\nGOPROXY=off go test .");
}

#[test]
fn npm_pnpm_and_uv_install() {
    let files = [
        ("package.json", r#"{"dependencies": {"five": "file:five-1.0.0.tgz"}}"#),
        ("five/package.json", r#"{"name": "five", "version": "1.0.0"}"#),
        ("pyproject.toml", "[project]\nname = 'a'\nversion = '1'\nrequires-python = '>=3.8'\n"),
    ];
    let script = "export npm_config_offline=true npm_config_update_notifier=false\nnpm pack ./five\nnpm install --no-audit\n\
                  rm -r node_modules\npnpm install --no-frozen-lockfile\ntest -e node_modules/five/package.json\nuv run --offline python -V";
    works_inside(&files, script);
}

#[test]
fn multiprocessing_postgresql_and_chromium_run() {
    let script = r#"
        python3 -c 'import multiprocessing as m; assert m.Pool(2).map(abs, [-1]) == [1]; m.Manager().dict()'
        port=$(python3 -c 'import socket; s = socket.socket(); s.bind(("127.0.0.1", 0)); print(s.getsockname()[1])')
        # PostgreSQL refuses to be root.
        pg() { unshare --map-user=1000 --map-group=1000 "$(ls -d /usr/lib/postgresql/*/bin | tail -1)/$@"; }
        pg initdb -U test -A trust -N "$TMPDIR/db"
        pg pg_ctl -D "$TMPDIR/db" -o "-h 127.0.0.1 -p $port -k $TMPDIR" -l "$TMPDIR/log" -w start
        pg psql -h 127.0.0.1 -p "$port" -U test -c 'create table a ()' postgres
        echo '<script>document.write(6 * 7)</script>' > "$TMPDIR/page.html"
        unshare --map-root-user --net chromium --headless --no-sandbox --disable-gpu --dump-dom "file://$TMPDIR/page.html" | grep 42
    "#;
    works_inside(&[], script);
}
