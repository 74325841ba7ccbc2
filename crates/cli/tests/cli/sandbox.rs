//! Writes that the sandbox blocks, and tools that must work inside it with the default settings.

use std::path::Path;

use crate::support::{SUB, World, one_slice, report, say};

#[test]
fn the_checkout_the_journal_and_the_proof_tree_are_never_writable() {
    let world = World::new(&one_slice());
    // Even if the user has made their common parent folder writable.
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

/// Runs the test on a thread whose processes find no Landlock, as on an older kernel.
#[cfg(target_os = "linux")]
fn without_landlock(test: impl FnOnce() + Send) {
    use seccompiler::{BpfProgram, SeccompAction, SeccompFilter};
    const LANDLOCK_CREATE_RULESET: i64 = 444;
    let absent = SeccompAction::Errno(rustix::io::Errno::NOSYS.raw_os_error().cast_unsigned());
    let rules = [(LANDLOCK_CREATE_RULESET, Vec::new())].into();
    let filter = SeccompFilter::new(rules, SeccompAction::Allow, absent, std::env::consts::ARCH.try_into().unwrap());
    let program = BpfProgram::try_from(filter.unwrap()).unwrap();
    std::thread::scope(|scope| {
        scope.spawn(|| {
            seccompiler::apply_filter(&program).unwrap();
            test();
        });
    });
}

#[test]
#[cfg(target_os = "linux")]
fn without_a_sandbox_a_plan_needs_approval_unless_the_sandbox_is_off() {
    let world = World::new(&one_slice());
    without_landlock(|| {
        world.cli("run PLAN").exits(3).says("this system has no sandbox");
        assert_eq!(world.calls(), "");
        world.configure("sandbox.mode = 'off'");
        world.cli("run PLAN").exits(0);
    });
}

#[test]
#[cfg(target_os = "linux")]
fn a_required_sandbox_also_applies_to_the_mend_and_land_commands() {
    let world = World::new(&crate::support::two_slices());
    world.configure("sandbox.mode = 'required'\nsetup = ['true']");
    world.agent("builder.2", &["true"]).commit();
    world.run().exits(1);
    world.git("commit -q --allow-empty -m Later");
    without_landlock(|| {
        for command in ["mend", "land --yes"] {
            world.cli(command).exits(4).says("sandbox.mode is \"required\"");
        }
    });
}

#[test]
fn codex_gets_the_package_caches_for_its_own_sandbox() {
    let world = World::new(&one_slice());
    world.write_program("../bin/codex", "test \"$1\" != exec || echo \"$@\" >>~/arguments");
    world.configure("sandbox.mode = 'off'\nroles.builder = 'codex'\naudit.max_fix_rounds = 0");
    world.run();
    let arguments = world.read("../home/arguments");
    assert!(arguments.contains(&format!("--add-dir {} ", world.path("home/.npm").display())), "{arguments}");
}

#[test]
fn no_variable_makes_the_home_folder_writable_and_the_state_folder_is_private() {
    let mut world = World::new(&one_slice());
    let at = |world: &World, path: &str| world.path(path).display().to_string();
    for (name, path) in
        [("GOPATH", "home"), ("XDG_CACHE_HOME", "home"), ("CARGO_HOME", ""), ("PIP_CACHE_DIR", "home/.config")]
    {
        world.set_env(name, at(&world, path));
    }
    // A symlink could expose the home folder just as a variable could.
    world.sh("ln -s . ../home/.npm; mkdir -p -m 755 ../state/repos ../home/.config");
    world.agent("builder.1", &[&format!("{SUB}; touch ~/stray ~/.config/stray; true")]);
    world.run().exits(0);
    assert_eq!(world.sh("ls ../home/stray ../home/.config/stray; ls -ld ../state/repos").get(..10), Some("drwx------"));
}

#[test]
fn a_repositorys_trees_expire_by_its_own_setting() {
    let (long_retention, mut short_retention) = (World::new(&one_slice()), World::new(&one_slice()));
    long_retention.run().exits(0);
    long_retention.sh("touch -d '2 hours ago' ../state/repos/*/trees/*/.planproof");
    short_retention.set_env("PLANPROOF_HOME", long_retention.path("state").display().to_string());
    short_retention.configure("disk.keep = '1h'");
    short_retention.run().exits(0);
    assert_eq!(long_retention.sh("ls -d ../state/repos/*/trees/job-0 | wc -l"), "2");
}
