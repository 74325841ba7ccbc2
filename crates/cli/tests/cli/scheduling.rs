//! `schedule`. Its entries are read by real parsers, and installed through stand-ins for the schedulers' programs.

use crate::support::World;

/// Returns a world in a folder whose name each format has to escape.
fn in_folder_with_special_characters() -> World {
    let mut world = World::with_loose_ends();
    world.write("planproof.toml", "budget.day.usd = 5");
    let name = "a b%c'&\"$d";
    std::fs::rename(&world.cwd, world.path(name)).unwrap();
    world.cwd = world.path(name);
    world
}

#[test]
fn a_cron_line_runs_and_reinstalling_keeps_unrelated_lines() {
    let world = in_folder_with_special_characters();
    world.write_program(
        "../bin/crontab",
        r#"if [ "$1" = - ]; then cat >~/table; else cat ~/table || { echo no crontab for you >&2; exit 1; }; fi"#,
    );
    world.cli("schedule --install --in-turn").exits(0);
    world.sh("echo '0 0 * * * backup' >>~/table");
    world.cli("schedule --install --triage weekly --build hourly --at 23:50").exits(0);
    let table = world.read("../home/table");
    let lines: Vec<_> = table.lines().map(|line| line.split_once(" cd ").unwrap_or((line, ""))).collect();
    assert_eq!(
        lines.iter().map(|line| line.0).collect::<Vec<_>>(),
        ["0 0 * * * backup", "50 23 * * 1", "5 0 * * *", "20 * * * *"]
    );
    assert_eq!(table.matches('%').count(), table.matches("\\%").count());
    world.sh(&format!("cd /; unset PLANPROOF_HOME; cd {}", lines[1].1.replace("\\%", "%")));
    assert!(
        world.read("docs/BACKLOG.md").contains("format")
            && world.sh("cat ../state/repos/*/cycles.log").contains("triage")
    );
    world.cli("schedule --remove").exits(0);
    assert_eq!(world.read("../home/table"), "0 0 * * * backup\n");
}

#[test]
fn a_cron_line_stays_short_and_its_cycle_gets_the_locations_and_the_webhook_but_no_key() {
    let mut world = in_folder_with_special_characters();
    world.write("planproof.toml", "budget.day.usd = 5\nnotify.webhook = '$HOOK'");
    let path = format!("{}{}", world.path("bin").display(), ":/a/long/'folder'".repeat(100));
    let certificates = world.path("home/.gitconfig").display().to_string();
    let kept = [
        ("PATH", path.as_str()),
        ("CLAUDE_CONFIG_DIR", "/a"),
        ("CODEX_HOME", "/b"),
        ("XDG_STATE_HOME", "/c"),
        ("EXTRA_CERTS", &certificates),
        ("HOOK", "https://hooks.invalid/a$b"),
    ];
    for (name, value) in kept.into_iter().chain([("SOME_API_KEY", "/starts+with/slash")]) {
        world.set_env(name, value);
    }
    let printed = world.cli("schedule --json").exits(0).json();
    let [line, script] = [&printed["files"][0]["text"], &printed["environment"]].map(|text| text.as_str().unwrap());
    assert!(line.len() < 1000 && line.contains(script) && !line.contains("hooks.invalid"), "{line}");
    assert!(world.sh(&format!("ls -l {script}")).starts_with("-rw-------"));
    let variables = world.sh(&format!("env -i /bin/sh {script} env")) + "\n";
    assert!(kept.iter().all(|(name, value)| variables.contains(&format!("{name}={value}\n"))), "{variables}");
    assert!(!variables.contains("SOME_API_KEY"));
}

#[test]
fn systemd_accepts_its_units() {
    let mut world = in_folder_with_special_characters();
    world.set_env("PLANPROOF_HOME", world.path("a$b").display().to_string());
    world.cli("schedule --format systemd --install").exits(4).says("systemctl is not installed");
    world.write_program("../bin/systemctl", "echo \"$@\" >>~/calls");
    world.cli("schedule --format systemd --install").exits(0).says("sudo loginctl enable-linger").says("/a$$b/");
    world.write_program("../bin/loginctl", "echo \"$@\" >>~/calls");
    world.cli("schedule --format systemd --install --every weekly --approve-plans").exits(0).says("\"--yes\"");
    assert!(world.read("../home/calls").contains("enable-linger"));
    assert!(world.read("../home/calls").contains("--user enable --now planproof-"));
    assert_eq!(world.sh("/usr/bin/systemd-analyze verify --man=no ~/.config/systemd/user/* 2>&1"), "");
    world.cli("schedule --format systemd --remove").exits(0);
    assert_eq!(world.sh("ls ~/.config/systemd/user"), "");
}

#[test]
fn a_launch_agent_is_a_property_list() {
    let world = in_folder_with_special_characters();
    world.write_program("../bin/launchctl", "true");
    world.cli("schedule --format launchd --install --in-turn").exits(0);
    let read = "import plistlib, sys; p = plistlib.loads(sys.stdin.buffer.read()); print(p['WorkingDirectory'], p['ProgramArguments'][3:], p['StartCalendarInterval'])";
    assert_eq!(
        world.sh(&format!("cat ~/Library/LaunchAgents/* | python3 -c \"{read}\"")),
        format!("{} ['cycle', '--in-turn'] {{'Minute': 0, 'Hour': 2}}", world.cwd.display())
    );
}

#[test]
fn entries_that_could_not_run_are_not_installed() {
    let mut world = in_folder_with_special_characters();
    world.write_program("../bin/launchctl", "true");
    let install = "schedule --format launchd --install";
    world.set_env(
        "UV_CACHE_DIR",
        std::path::Path::new(crate::support::PLANPROOF).parent().unwrap().display().to_string(),
    );
    world.cli(install).exits(4).says("uv tool install");
    world.env.pop();
    std::fs::rename(&world.cwd, world.path("home/Documents")).unwrap();
    world.cwd = world.path("home/Documents");
    world.cli(install).exits(4).says("read ~/Documents");
    assert!(!world.path("home/Library").exists());
}

#[test]
fn install_requires_an_explicit_daily_budget() {
    let world = World::with_loose_ends();
    world.cli("schedule --install").exits(3).says("--daily-budget");
    world.cli("schedule --daily-budget much").exits(2).says("5usd");
    world.cli("schedule --daily-budget 5usd").exits(0).says("--daily-budget=5usd");
    world.configure("");
    world.cli("schedule --daily-budget 5usd").exits(2).says("[budget.day] cannot hold");
}
