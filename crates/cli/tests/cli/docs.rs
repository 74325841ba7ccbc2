//! The docs stay true.

use std::fmt::Write;
use std::fs;
use std::path::{Path, PathBuf};

use crate::support::{PLAN, World, one_slice};

fn top() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..")
}

/// Each page's path and text.
fn pages() -> Vec<(PathBuf, String)> {
    let manual = fs::read_dir(top().join("docs")).unwrap().map(|entry| entry.unwrap().path());
    let paths = manual
        .filter(|path| path.extension().is_some_and(|ending| ending == "md"))
        .chain(["README.md", "ARCHITECTURE.md"].map(|name| top().join(name)));
    paths.map(|path| (path.clone(), fs::read_to_string(path).unwrap())).collect()
}

fn blocks(language: &str) -> Vec<String> {
    let opening = format!("```{language}\n");
    let in_page = |text: &str| {
        text.split(&opening).skip(1).map(|rest| rest.split("```").next().unwrap().to_owned()).collect::<Vec<_>>()
    };
    let found: Vec<_> = pages().iter().flat_map(|(_, text)| in_page(text)).collect();
    assert!(!found.is_empty(), "no {language} example was found");
    found
}

#[test]
fn the_command_reference_is_the_help() {
    let world = World::bare();
    let commands_of = |parent: &str| -> Vec<String> {
        let help = world.cli(format!("{parent} --help").trim()).exits(0).out;
        let listed = help.split("Commands:\n").nth(1).unwrap_or_default().split("\n\n").next().unwrap();
        let names =
            listed.lines().filter(|line| !line.starts_with("   ")).filter_map(|line| line.split_whitespace().next());
        names.filter(|name| *name != "help").map(|name| format!("{parent} {name}").trim().to_owned()).collect()
    };
    let names = commands_of("")
        .into_iter()
        .flat_map(|name| Some(commands_of(&name)).filter(|inner| !inner.is_empty()).unwrap_or(vec![name]));
    let mut reference =
        "# Commands\n\nThis page is made from `planproof COMMAND --help`. Every command also takes `--json`.\n"
            .to_owned();
    for name in names {
        let help = world.cli(&format!("{name} --help")).exits(0).out;
        let own = help.split("      --json").next().unwrap().trim_end().trim_end_matches("Options:").trim_end();
        write!(reference, "\n## {name}\n\n```text\n{own}\n```\n").unwrap();
    }
    let file = top().join("docs/commands.md");
    if std::env::var("INSTA_UPDATE").is_ok_and(|mode| mode == "always") {
        fs::write(&file, &reference).unwrap();
    }
    assert_eq!(fs::read_to_string(file).unwrap(), reference, "run the tests with INSTA_UPDATE=always");
}

#[test]
fn example_configurations_and_plans_are_accepted() {
    let world = World::new(&one_slice());
    for plan in blocks("markdown") {
        world.write(PLAN, &plan);
        assert!(!world.cli("approve PLAN").exits(0).err.contains("warning"), "{plan}");
    }
    for config in blocks("toml") {
        world.write("planproof.toml", &config);
        world.cli("status --all").exits(0);
    }
}

#[test]
fn the_readme_quotes_the_real_demo() {
    let readme = fs::read_to_string(top().join("README.md")).unwrap();
    let quoted = readme.split("```text\n").nth(1).unwrap().split("```").next().unwrap();
    let without_times = |text: &str| text.replace(|c: char| c.is_ascii_digit(), "");
    let shown = without_times(&World::bare().cli("demo").exits(0).err);
    assert!(quoted.lines().all(|line| shown.contains(&without_times(line))), "{shown}");
}

#[test]
fn links_lead_somewhere() {
    for (path, text) in pages() {
        for link in text
            .split("](")
            .skip(1)
            .map(|rest| rest.split(')').next().unwrap())
            .filter(|link| !link.starts_with("http"))
        {
            let (file, anchor) = link.split_once('#').unwrap_or((link, ""));
            let target = fs::read(if file.is_empty() { path.clone() } else { path.with_file_name(file) }).expect(link);
            let target = String::from_utf8_lossy(&target);
            let heading = format!("# {}\n", anchor.replace('-', " "));
            assert!(anchor.is_empty() || target.to_lowercase().replace('-', " ").contains(&heading), "{link}");
        }
    }
}
