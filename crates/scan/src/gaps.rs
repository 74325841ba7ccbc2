//! Areas of a repository that no agent, prompt or skill looks after.

use std::collections::{BTreeMap, HashMap};

use planproof_model::dead_end::{DeadEnd, Kind, Place};
use planproof_model::files::{extension, is_test};
use planproof_model::paths::{file_name, folder};
use planproof_model::text::{code_span, count, is_among};
use serde::Serialize;

use crate::Survey;
use crate::detectors::agents::name_of;
use crate::layout::Role;
use crate::survey::File;

/// A folder is a subsystem from this many source files on.
const SUBSYSTEM_SIZE: usize = 5;
const SUBSYSTEM_LIMIT: usize = 8;

#[derive(Clone, Debug, Serialize)]
pub struct Gap {
    /// That of the finding for its proposed agent.
    pub id: String,
    pub gap: String,
    pub evidence: String,
    pub paths: Vec<String>,
    pub agent: String,
    pub mission: String,
    pub priority: &'static str,
}

struct Area {
    name: &'static str,
    /// The agent's name without "-agent", and then other words that a prompt about the area would have in its name.
    words: &'static str,
    priority: &'static str,
    mission: &'static str,
    holds: fn(&str) -> bool,
}

fn lies_in(path: &str, folders: &str) -> bool {
    folder(path).split('/').any(|part| is_among(folders, part))
}

const AREAS: [Area; 7] = [
    Area {
        name: "Database migrations",
        words: "migration migrations database db schema sql",
        priority: "high",
        mission: "Check that each migration can be applied and undone, and that the schema agrees with the code",
        holds: |path| lies_in(path, "migrations migrate alembic") && !crate::layout::is_prose(path),
    },
    Area {
        name: "End-to-end tests",
        words: "e2e playwright cypress end-to-end",
        priority: "high",
        mission: "Keep the scenarios true to the product, and mend those that are flaky",
        holds: |path| lies_in(path, "e2e cypress playwright") || (is_test(path) && file_name(path).contains("e2e")),
    },
    Area {
        name: "Deployment",
        words: "deployment deploy infra infrastructure devops terraform docker",
        priority: "high",
        mission: "Keep images, manifests and infrastructure code valid, current and in step with the application",
        holds: |path| {
            lies_in(path, "terraform infra k8s helm deploy")
                || extension(path) == "tf"
                || file_name(path).starts_with("Dockerfile")
        },
    },
    Area {
        name: "Continuous integration",
        words: "ci workflow workflows pipeline actions",
        priority: "medium",
        mission: "Keep the workflows passing and quick, and their actions current",
        holds: |path| path.starts_with(".github/workflows/") || path == ".gitlab-ci.yml",
    },
    Area {
        name: "Translations",
        words: "translation translations i18n l10n locale localization",
        priority: "medium",
        mission: "Keep each language's messages complete, and remove those that nothing uses",
        holds: |path| lies_in(path, "locales locale i18n l10n translations"),
    },
    Area {
        name: "Web site",
        words: "site landing landing-page website marketing",
        priority: "low",
        mission: "Keep its claims, versions and links true",
        holds: |path| path.split('/').take(2).any(|part| is_among("landing website site www", part)),
    },
    Area {
        name: "Skills",
        words: "skills skill",
        priority: "low",
        mission: "Check that each skill's steps, paths and commands still work",
        holds: |path| lies_in(path, "skills") && crate::layout::is_prose(path),
    },
];

/// An instruction file, without the lines that many of them share.
struct Prompt<'a> {
    file: &'a File,
    name: String,
    lines: Vec<&'a str>,
}

impl Gap {
    fn new(gap: &str, word: &str, priority: &'static str, mission: String, files: &[&File]) -> Self {
        let mut paths: Vec<_> = files.iter().map(|file| file.path.clone()).collect();
        let is_shared = |home: &&str| paths.iter().all(|path| path.starts_with(&format!("{home}/")));
        let home = paths[0].rmatch_indices('/').map(|(at, _)| &paths[0][..at]).find(is_shared);
        let evidence = match (home, &paths[..]) {
            (_, [only]) => code_span(only),
            (Some(home), _) => format!("{} in {}", count(paths.len(), "file"), code_span(&format!("{home}/"))),
            (None, _) => format!("{}, such as {}", count(paths.len(), "file"), code_span(&paths[0])),
        };
        paths.truncate(10);
        let agent = format!("{word}-agent");
        Self { id: Kind::CoverageGap.id(&agent), gap: gap.to_owned(), evidence, paths, agent, mission, priority }
    }

    pub fn dead_end(&self) -> DeadEnd {
        let title = format!("{}: no agent looks after {}", self.gap, self.evidence);
        DeadEnd {
            is_severe: self.priority == "high",
            ..DeadEnd::new(Kind::CoverageGap, &self.agent, title, Place::new(&self.paths[0], 1, ""))
        }
    }
}

impl Survey<'_> {
    /// The most pressing first.
    pub fn gaps(&self) -> Vec<Gap> {
        let prompts = self.prompts();
        let own: Vec<_> =
            self.files.iter().filter(|file| matches!(file.role, Role::Code | Role::Doc | Role::Instructions)).collect();
        let mut gaps = Vec::new();
        for area in &AREAS {
            let files: Vec<_> = own.iter().copied().filter(|file| (area.holds)(&file.path)).collect();
            if !files.is_empty() && !is_looked_after(&prompts, area.words, &files) {
                gaps.push(Gap::new(
                    area.name,
                    area.words.split(' ').next().unwrap_or_default(),
                    area.priority,
                    area.mission.to_owned(),
                    &files,
                ));
            }
        }
        let mut subsystems: BTreeMap<&str, Vec<&File>> = BTreeMap::new();
        for file in
            own.iter().filter(|file| is_source(&file.path) && !AREAS.iter().any(|area| (area.holds)(&file.path)))
        {
            subsystems.entry(subsystem(&file.path)).or_default().push(file);
        }
        let mut large: Vec<_> =
            subsystems.into_iter().filter(|(home, files)| !home.is_empty() && files.len() >= SUBSYSTEM_SIZE).collect();
        large.sort_by_key(|(_, files)| std::cmp::Reverse(files.len()));
        let unattended = large
            .iter()
            .map(|(home, files)| (home, file_name(home).to_lowercase().replace(['_', '.', ' '], "-"), files))
            .filter(|(_, word, files)| !is_looked_after(&prompts, word, files));
        for (home, word, files) in unattended.take(SUBSYSTEM_LIMIT) {
            let mission =
                format!("Keep the behaviour, tests and docs of {} in agreement", code_span(&format!("{home}/")));
            gaps.extend(
                gaps.iter()
                    .all(|gap| gap.agent != format!("{word}-agent"))
                    .then(|| Gap::new(&format!("The {word} subsystem"), &word, "medium", mission, files)),
            );
        }
        gaps.sort_by_key(|gap| ["high", "medium", "low"].iter().position(|priority| *priority == gap.priority));
        gaps
    }

    fn prompts(&self) -> Vec<Prompt<'_>> {
        let mut uses: HashMap<&str, usize> = HashMap::new();
        for file in self.with_role(Role::Instructions) {
            file.text
                .lines()
                .collect::<std::collections::HashSet<_>>()
                .into_iter()
                .for_each(|line| *uses.entry(line).or_default() += 1);
        }

        let files = self.with_role(Role::Instructions);
        files
            .map(|file| Prompt {
                file,
                name: format!("-{}-", name_of(&file.path).to_lowercase().replace('_', "-")),
                lines: file.text.lines().filter(|line| uses[line] < 3).collect(),
            })
            .collect()
    }
}

pub fn is_source(path: &str) -> bool {
    is_among(
        "js jsx mjs cjs ts tsx vue svelte py rb go rs java kt swift c cc cpp cs php dart ex scala",
        extension(path),
    ) && !is_test(path)
        && !path.starts_with('.')
}

/// The first folder of the path that is named for what it does, and not for the kind of thing that it holds.
fn subsystem(path: &str) -> &str {
    const GENERIC: &str = "src lib app apps packages crates services internal pkg cmd modules main java kotlin com org scripts tools utils examples docs features";
    let found = path.match_indices('/').map(|(at, _)| &path[..at]).find(|home| !is_among(GENERIC, file_name(home)));
    found.filter(|home| !home.starts_with("examples") && !home.starts_with("docs")).unwrap_or_default()
}

/// A prompt looks after an area if it is its guide, is named for it, or names its folder as its task. A passing mention in
/// a guide to the whole repository is not enough.
fn is_looked_after(prompts: &[Prompt<'_>], words: &str, files: &[&File]) -> bool {
    let homes: Vec<_> = files
        .iter()
        .take(50)
        .flat_map(|file| file.path.match_indices('/').map(|(at, _)| &file.path[..=at]))
        .filter(|home| is_among(words, &file_name(home.trim_end_matches('/')).to_lowercase().replace('_', "-")))
        .collect();
    prompts.iter().any(|prompt| {
        let lies_within = homes.iter().any(|home| prompt.file.path.starts_with(home));
        let naming: Vec<_> = prompt
            .lines
            .iter()
            .filter(|line| homes.iter().any(|home| line.contains(home)) && !is_example(line))
            .collect();
        if prompt.is_general() {
            return lies_within;
        }
        let is_its_task = naming.iter().any(|line| states_task(line))
            || (!naming.is_empty() && prompt.lines.len() <= 20)
            || (naming.len() >= 3 && prompt.file.path.contains("agent"));
        words.split(' ').any(|word| prompt.is_named_for(word)) || (is_its_task && !lies_within)
    })
}

fn is_example(line: &str) -> bool {
    line.contains("e.g.") || line.contains("xample") || line.ends_with('?')
}

fn states_task(line: &str) -> bool {
    pattern!(r"^[^a-z]*(description|mission|purpose|goal|scope|globs|applyto|you are|you (own|maintain|look after))\b")
        .is_match(&line.to_lowercase())
}

impl Prompt<'_> {
    fn is_general(&self) -> bool {
        is_among("-agents- -claude- -gemini- -copilot-instructions- --", &self.name)
    }

    /// A later word of the name counts only where it cannot mean something else, as it does in "innerhtml-migration".
    fn is_named_for(&self, word: &str) -> bool {
        let part = format!("-{word}-");
        self.name.starts_with(&part)
            || (word.len() > 2 && !is_among("migration schema", word) && self.name.contains(&part))
    }
}
