//! Finds the areas of a repository that no agent, prompt or skill is responsible for.

use std::collections::{BTreeMap, HashMap};

use planproof_model::dead_end::{DeadEnd, DeadEndKind, Place};
use planproof_model::files::{extension, is_test};
use planproof_model::paths::{file_name, folder};
use planproof_model::text::{code_span, count, is_in_word_list};
use serde::Serialize;

use crate::Survey;
use crate::detectors::agents::name_of;
use crate::layout::Role;
use crate::survey::File;

/// The number of source files that a folder needs to count as a subsystem.
const SUBSYSTEM_SIZE: usize = 5;
const SUBSYSTEM_LIMIT: usize = 8;

/// An area that no agent is responsible for, and the agent that is proposed for it.
#[derive(Clone, Debug, Serialize)]
pub struct Gap {
    /// The id of the coverage-gap finding for the proposed agent.
    pub id: String,
    pub gap: String,
    pub evidence: String,
    pub paths: Vec<String>,
    pub agent: String,
    pub mission: String,
    pub priority: &'static str,
}

/// A well-known kind of area, such as database migrations.
struct Area {
    name: &'static str,
    /// The agent's name without "-agent", and then other words that a prompt about the area would have in its name.
    words: &'static str,
    priority: &'static str,
    mission: &'static str,
    /// Returns whether a path belongs to the area.
    contains_path: fn(&str) -> bool,
}

fn is_in_folder(path: &str, folders: &str) -> bool {
    folder(path).split('/').any(|part| is_in_word_list(folders, part))
}

const AREAS: [Area; 7] = [
    Area {
        name: "Database migrations",
        words: "migration migrations database db schema sql",
        priority: "high",
        mission: "Check that each migration can be applied and undone, and that the schema agrees with the code",
        contains_path: |path| is_in_folder(path, "migrations migrate alembic") && !crate::layout::is_prose(path),
    },
    Area {
        name: "End-to-end tests",
        words: "e2e playwright cypress end-to-end",
        priority: "high",
        mission: "Keep the scenarios in line with the product, and fix flaky ones",
        contains_path: |path| {
            is_in_folder(path, "e2e cypress playwright") || (is_test(path) && file_name(path).contains("e2e"))
        },
    },
    Area {
        name: "Deployment",
        words: "deployment deploy infra infrastructure devops terraform docker",
        priority: "high",
        mission: "Keep images, manifests and infrastructure code valid, current and in step with the application",
        contains_path: |path| {
            is_in_folder(path, "terraform infra k8s helm deploy")
                || extension(path) == "tf"
                || file_name(path).starts_with("Dockerfile")
        },
    },
    Area {
        name: "Continuous integration",
        words: "ci workflow workflows pipeline actions",
        priority: "medium",
        mission: "Keep the workflows passing and quick, and their actions current",
        contains_path: |path| path.starts_with(".github/workflows/") || path == ".gitlab-ci.yml",
    },
    Area {
        name: "Translations",
        words: "translation translations i18n l10n locale localization",
        priority: "medium",
        mission: "Keep each language's messages complete, and remove those that nothing uses",
        contains_path: |path| is_in_folder(path, "locales locale i18n l10n translations"),
    },
    Area {
        name: "Web site",
        words: "site landing landing-page website marketing",
        priority: "low",
        mission: "Keep its claims, versions and links true",
        contains_path: |path| path.split('/').take(2).any(|part| is_in_word_list("landing website site www", part)),
    },
    Area {
        name: "Skills",
        words: "skills skill",
        priority: "low",
        mission: "Check that each skill's steps, paths and commands still work",
        contains_path: |path| is_in_folder(path, "skills") && crate::layout::is_prose(path),
    },
];

/// An instruction file, without the boilerplate lines that three or more such files share.
struct Prompt<'a> {
    file: &'a File,
    name: String,
    lines: Vec<&'a str>,
}

impl Gap {
    fn new(gap: &str, word: &str, priority: &'static str, mission: String, files: &[&File]) -> Self {
        let mut paths: Vec<_> = files.iter().map(|file| file.path.clone()).collect();
        let is_shared = |dir: &&str| paths.iter().all(|path| path.starts_with(&format!("{dir}/")));
        let dir = paths[0].rmatch_indices('/').map(|(at, _)| &paths[0][..at]).find(is_shared);
        let evidence = match (dir, &paths[..]) {
            (_, [only]) => code_span(only),
            (Some(dir), _) => format!("{} in {}", count(paths.len(), "file"), code_span(&format!("{dir}/"))),
            (None, _) => format!("{}, such as {}", count(paths.len(), "file"), code_span(&paths[0])),
        };
        paths.truncate(10);
        let agent = format!("{word}-agent");
        Self { id: DeadEndKind::CoverageGap.id(&agent), gap: gap.to_owned(), evidence, paths, agent, mission, priority }
    }

    pub fn dead_end(&self) -> DeadEnd {
        let title = format!("{}: no agent looks after {}", self.gap, self.evidence);
        DeadEnd {
            is_severe: self.priority == "high",
            ..DeadEnd::new(DeadEndKind::CoverageGap, &self.agent, title, Place::new(&self.paths[0], 1, ""))
        }
    }
}

impl Survey<'_> {
    /// Returns the coverage gaps, highest priority first.
    pub fn gaps(&self) -> Vec<Gap> {
        let prompts = self.prompts();
        let own: Vec<_> =
            self.files.iter().filter(|file| matches!(file.role, Role::Code | Role::Doc | Role::Instructions)).collect();
        let mut gaps = Vec::new();
        for area in &AREAS {
            let files: Vec<_> = own.iter().copied().filter(|file| (area.contains_path)(&file.path)).collect();
            if !files.is_empty() && !is_covered(&prompts, area.words, &files) {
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
        for file in own
            .iter()
            .filter(|file| is_source(&file.path) && !AREAS.iter().any(|area| (area.contains_path)(&file.path)))
        {
            subsystems.entry(subsystem(&file.path)).or_default().push(file);
        }
        let mut large: Vec<_> =
            subsystems.into_iter().filter(|(dir, files)| !dir.is_empty() && files.len() >= SUBSYSTEM_SIZE).collect();
        large.sort_by_key(|(_, files)| std::cmp::Reverse(files.len()));
        let uncovered = large
            .iter()
            .map(|(dir, files)| (dir, file_name(dir).to_lowercase().replace(['_', '.', ' '], "-"), files))
            .filter(|(_, word, files)| !is_covered(&prompts, word, files));
        for (dir, word, files) in uncovered.take(SUBSYSTEM_LIMIT) {
            let mission =
                format!("Keep the behaviour, tests and docs of {} in agreement", code_span(&format!("{dir}/")));
            if gaps.iter().all(|gap| gap.agent != format!("{word}-agent")) {
                gaps.push(Gap::new(&format!("The {word} subsystem"), &word, "medium", mission, files));
            }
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
    is_in_word_list(
        "js jsx mjs cjs ts tsx vue svelte py rb go rs java kt swift c cc cpp cs php dart ex scala",
        extension(path),
    ) && !is_test(path)
        && !path.starts_with('.')
}

/// Returns the path's outermost folder whose name is not generic like `src`, or an empty string if there is none.
fn subsystem(path: &str) -> &str {
    const GENERIC: &str = "src lib app apps packages crates services internal pkg cmd modules main java kotlin com org scripts tools utils examples docs features";
    let found =
        path.match_indices('/').map(|(at, _)| &path[..at]).find(|dir| !is_in_word_list(GENERIC, file_name(dir)));
    found.filter(|dir| !dir.starts_with("examples") && !dir.starts_with("docs")).unwrap_or_default()
}

/// Returns whether a prompt is responsible for the area.
///
/// The prompt must be a guide inside the area, be named after it, or name its folder as its task. A mention in a guide
/// to the whole repository is not enough.
fn is_covered(prompts: &[Prompt<'_>], words: &str, files: &[&File]) -> bool {
    let dirs: Vec<_> = files
        .iter()
        .take(50)
        .flat_map(|file| file.path.match_indices('/').map(|(at, _)| &file.path[..=at]))
        .filter(|dir| is_in_word_list(words, &file_name(dir.trim_end_matches('/')).to_lowercase().replace('_', "-")))
        .collect();
    prompts.iter().any(|prompt| {
        let is_inside_area = dirs.iter().any(|dir| prompt.file.path.starts_with(dir));
        let naming: Vec<_> =
            prompt.lines.iter().filter(|line| dirs.iter().any(|dir| line.contains(dir)) && !is_example(line)).collect();
        if prompt.is_general() {
            return is_inside_area;
        }
        let is_its_task = naming.iter().any(|line| states_task(line))
            || (!naming.is_empty() && prompt.lines.len() <= 20)
            || (naming.len() >= 3 && prompt.file.path.contains("agent"));
        words.split(' ').any(|word| prompt.is_named_for(word)) || (is_its_task && !is_inside_area)
    })
}

fn is_example(line: &str) -> bool {
    line.contains("e.g.") || line.contains("xample") || line.ends_with('?')
}

fn states_task(line: &str) -> bool {
    byte_pattern!(
        r"^[^a-z]*(description|mission|purpose|goal|scope|globs|applyto|you are|you (own|maintain|look after))\b"
    )
    .is_match(&line.to_lowercase())
}

impl Prompt<'_> {
    /// Returns whether this is a general guide, such as `AGENTS.md`, and not one agent's prompt.
    fn is_general(&self) -> bool {
        is_in_word_list("-agents- -claude- -gemini- -copilot-instructions- --", &self.name)
    }

    /// Returns whether the prompt's name contains `word`.
    ///
    /// An ambiguous word counts only at the start: "innerhtml-migration" is not about database migrations.
    fn is_named_for(&self, word: &str) -> bool {
        let part = format!("-{word}-");
        self.name.starts_with(&part)
            || (word.len() > 2 && !is_in_word_list("migration schema", word) && self.name.contains(&part))
    }
}
