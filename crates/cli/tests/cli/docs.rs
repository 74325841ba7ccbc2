//! Checks that the docs match the program.

use std::fmt::Write;
use std::fs;
use std::path::{Path, PathBuf};

use crate::support::{PLAN, World, one_slice};

fn repository_root() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..")
}

/// Returns the path and text of each documentation page.
fn pages() -> Vec<(PathBuf, String)> {
    let folders =
        ["docs", "docs/guides", "docs/reference"].map(|folder| fs::read_dir(repository_root().join(folder)).unwrap());
    let manual = folders.into_iter().flatten().map(|entry| entry.unwrap().path());
    let paths = manual.filter(|path| path.extension().is_some_and(|ending| ending == "md")).chain(
        ["README.md", "ARCHITECTURE.md", "CONTRIBUTING.md", "CHANGELOG.md"].map(|name| repository_root().join(name)),
    );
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

fn require_generated(path: &str, text: &str) {
    if std::env::var("INSTA_UPDATE").is_ok_and(|mode| mode == "always") {
        fs::write(repository_root().join(path), text).unwrap();
    }
    assert_eq!(
        fs::read_to_string(repository_root().join(path)).unwrap(),
        text,
        "run the tests with INSTA_UPDATE=always"
    );
}

#[test]
fn the_command_reference_matches_the_help() {
    let world = World::bare();
    let commands_of = |parent: &str| -> Vec<String> {
        let help = world.cli(format!("{parent} --help").trim()).exits(0).out;
        let listed = match help.split_once("Every day:\n") {
            Some((_, groups)) => groups.split("Options:").next().unwrap(),
            None => help.split("Commands:\n").nth(1).unwrap_or_default().split("\n\n").next().unwrap(),
        };
        let names = listed.lines().filter_map(|line| line.strip_prefix("  ")?.split(' ').next());
        names
            .filter(|name| !["", "help"].contains(name))
            .map(|name| format!("{parent} {name}").trim().to_owned())
            .collect()
    };
    let names = commands_of("")
        .into_iter()
        .flat_map(|name| Some(commands_of(&name)).filter(|inner| !inner.is_empty()).unwrap_or(vec![name]));
    let mut reference =
        "# Commands\n\nThis page is made from `planproof COMMAND --help`. Every command also takes `--json` and `--verbose`.\n"
            .to_owned();
    for name in names {
        let help = world.cli(&format!("{name} --help")).exits(0).out;
        let own = help.split("      --json").next().unwrap().trim_end().trim_end_matches("Options:").trim_end();
        let examples = help.find("\n\nExamples:").map_or("", |start| help[start..].trim_end());
        write!(reference, "\n## {name}\n\n```text\n{own}{examples}\n```\n").unwrap();
    }
    require_generated("docs/reference/commands.md", &reference);
}

#[test]
fn the_published_schema_is_current_and_every_key_is_documented() {
    let printed = World::bare().cli("schema").exits(0);
    require_generated("docs/planproof.schema.json", &printed.out);
    let (schema, manual) = (printed.json(), pages().into_iter().map(|(_, text)| text).collect::<String>());
    let tables = schema["definitions"].as_object().unwrap().values().chain([&schema]);
    let keys = tables.filter_map(|table| table["properties"].as_object()).flat_map(|table| table.keys());
    let is_told =
        |key: &&String| ["{} =", "`{}`", "[{}", ".{}"].iter().any(|form| manual.contains(&form.replace("{}", key)));
    assert_eq!(keys.filter(|key| !is_told(key)).collect::<Vec<_>>(), [""; 0], "the manual lacks these keys");
}

#[test]
fn each_command_has_a_manual_page() {
    let world = World::bare();
    world.cli("manual pages").exits(0);
    let reference = fs::read_to_string(repository_root().join("docs/reference/commands.md")).unwrap();
    for name in reference.lines().filter_map(|line| line.strip_prefix("## ")) {
        assert!(
            world.read(&format!("pages/planproof-{}.1", name.replace(' ', "-"))).contains(".SH SYNOPSIS"),
            "{name}"
        );
    }
}

#[test]
fn the_commands_in_the_manual_exist_with_their_flags() {
    let reference = fs::read_to_string(repository_root().join("docs/reference/commands.md")).unwrap();
    let helps: Vec<_> = reference.split("\n## ").skip(1).filter_map(|part| part.split_once('\n')).collect();
    for (path, text) in pages() {
        let scripts = text.split("```sh").skip(1).map(|rest| rest.split("```").next().unwrap());
        for rest in
            text.split("`planproof ").skip(1).chain(scripts.flat_map(|script| script.split("\nplanproof ").skip(1)))
        {
            let line = rest.split(['`', '#', '\n', '|', '"']).next().unwrap().trim();
            let matches_command = |name: &str| {
                format!("{line} ").starts_with(&format!("{name} ")) || name.starts_with(&format!("{line} "))
            };
            if line.is_empty() {
                continue;
            }
            let help =
                helps.iter().find(|(name, _)| matches_command(name) || line.starts_with("COMMAND")).expect(line).1;
            let flags = line
                .split([' ', '[', ']'])
                .filter(|word| word.starts_with("--") && !["--json", "--help"].contains(word));
            flags.for_each(|flag| assert!(help.contains(flag), "{}: planproof {line}", path.display()));
        }
    }
}

#[test]
fn crate_dependencies_follow_the_layers_in_the_architecture_page() {
    let page = fs::read_to_string(repository_root().join("ARCHITECTURE.md")).unwrap();
    let rows = page.split("\n## ").nth(1).unwrap().lines().filter(|line| line.starts_with("| `"));
    let rows: Vec<_> = rows.map(|line| line.split('|').nth(1).unwrap()).collect();
    let row_of = |name: &str| rows.iter().position(|row| row.contains(&format!("`{name}`"))).expect(name);
    for folder in fs::read_dir(repository_root().join("crates")).unwrap().flatten() {
        let name = folder.file_name().into_string().unwrap();
        let manifest: toml::Table = fs::read_to_string(folder.path().join("Cargo.toml")).unwrap().parse().unwrap();
        let lists = ["dependencies", "dev-dependencies"].into_iter().filter_map(|list| manifest.get(list)?.as_table());
        for used in lists.flat_map(toml::Table::keys).filter_map(|key| key.strip_prefix("planproof-")) {
            assert!(row_of(used) > row_of(&name), "{name} uses {used}");
        }
        let is_internal = manifest["package"]["description"].as_str().unwrap().starts_with("Internal to planproof");
        assert_eq!(is_internal, name != "cli", "{name}");
    }
}

#[test]
fn example_configurations_and_plans_are_accepted() {
    let world = World::new(&one_slice());
    for plan in blocks("markdown") {
        world.write(PLAN, &plan);
        assert!(!world.cli("approve PLAN").exits(0).err.contains("warning"), "{plan}");
    }
    let (pins, configs): (Vec<_>, Vec<_>) = blocks("toml").into_iter().partition(|text| text.starts_with("[[slice]]"));
    for pin in pins {
        world.write(crate::pins::PIN, &pin);
        world.cli("plan pin PLAN").exits(0);
    }
    for config in configs {
        world.write("planproof.toml", &config);
        world.cli("status --all").exits(0);
    }
}

#[test]
fn the_readme_quotes_the_real_demo() {
    let readme = fs::read_to_string(repository_root().join("README.md")).unwrap();
    let quoted = readme.split("```text\n").nth(1).unwrap().split("```").next().unwrap();
    let without_times = |text: &str| text.replace(|c: char| c.is_ascii_digit(), "");
    let shown = without_times(&World::bare().cli("demo").exits(0).err);
    assert!(quoted.lines().all(|line| shown.contains(&without_times(line))), "{shown}");
}

#[test]
fn every_page_is_listed_in_the_readme_or_in_the_references_index() {
    let read = |path: &str| fs::read_to_string(repository_root().join(path)).unwrap();
    let indexes = read("README.md") + &read("docs/reference/README.md");
    for (path, _) in pages() {
        let name = path.file_name().unwrap().to_str().unwrap();
        assert!(indexes.contains(&format!("{name})")), "{name}");
    }
}

#[test]
fn relative_links_and_anchors_resolve() {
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
            let headings = target.to_lowercase().replace('-', " ").replace('.', "");
            assert!(anchor.is_empty() || headings.contains(&heading), "{}: {link}", path.display());
        }
    }
}
