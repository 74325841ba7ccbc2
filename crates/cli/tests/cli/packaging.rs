//! The scripts that turn a wheel into npm packages, and the Action's download. `scripts/try-packages` tries real builds.

use std::path::{Path, PathBuf};

use crate::support::{Outcome, World};

fn top() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").canonicalize().unwrap()
}

fn with_system_programs() -> World {
    let mut world = World::bare();
    world.set_env("PATH", format!("{}:/usr/bin:/bin", world.path("bin").display()));
    world
}

#[test]
fn the_packages_have_the_crates_version_and_description() {
    let release: toml::Table = std::fs::read_to_string(top().join("packaging/dist.toml")).unwrap().parse().unwrap();
    assert_eq!(release["package"]["version"].as_str(), Some(env!("CARGO_PKG_VERSION")));
    assert_eq!(release["package"]["description"].as_str(), Some(env!("CARGO_PKG_DESCRIPTION")));
}

#[test]
fn the_npm_launcher_becomes_the_binary_from_the_wheel() {
    let world = with_system_programs();
    world.write_program("planproof-1.data/scripts/planproof", r#"echo "$$ $1"; exit 3"#);
    world.sh(&format!(
        "mkdir -p packaging target/wheels ../user && top='{}' && cp \"$top\"/README.md \"$top\"/LICENSE-* . &&
         cp -R \"$top/packaging/npm\" \"$top/packaging/dist.toml\" \"$top/packaging/unpack-wheel\" packaging &&
         for tag in manylinux2014_x86_64 manylinux2014_aarch64 macosx_11_0_arm64 macosx_10_12_x86_64; do
             python3 -m zipfile -c target/wheels/planproof-1-py3-none-$tag.whl planproof-1.data
         done && node packaging/npm/pack.mjs",
        top().display()
    ));
    let install =
        "cd ../user && echo {} >package.json && npm install --offline --no-audit ../repo/target/npm/planproof-";
    let launch = || {
        let script = r#"echo $$; exec ../user/node_modules/.bin/planproof "a b""#;
        Outcome::of(world.command("sh").args(["-c", script]))
    };
    world.sh(&format!("{install}[0-9]*"));
    launch().exits(4).says("--omit=optional");

    world.sh(&format!("{install}[0-9]* ../repo/target/npm/*-$(node -p process.platform)-$(node -p process.arch)-*"));
    let out = launch().exits(3).out;
    let (shell, binary) = out.split_once('\n').unwrap();
    assert_eq!(binary, format!("{shell} a b\n"));
}

#[test]
fn the_action_installs_the_release_of_its_own_version() {
    let world = with_system_programs();
    let step = || {
        let mut step = world.command(&top().join("scripts/verify-action").to_string_lossy());
        step.env("GITHUB_ACTION_PATH", top()).env("RUNNER_TEMP", world.path("tmp"));
        step.env("GITHUB_SERVER_URL", format!("file://{}", world.cwd.display())).env("ACTION_REPOSITORY", "a/b");
        step.envs([("BASE", "main"), ("HEAD", "work"), ("GITHUB_STEP_SUMMARY", "out")]);
        Outcome::of(step.envs(["PLAN", "AUDITOR", "RECEIPTS"].map(|input| (input, ""))))
    };
    step().exits(4).says("use a release's tag");
    world.write_program("released/planproof", "echo released \"$@\"");
    let installer = format!("a/b/releases/download/v{}/planproof-installer.sh", env!("CARGO_PKG_VERSION"));
    world.write(&installer, "cp -R released \"$PLANPROOF_UNMANAGED_INSTALL\"");
    step().exits(0).says("released verify --base=main");
}
