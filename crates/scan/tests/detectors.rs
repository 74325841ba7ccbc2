//! Tests each detector on small repositories, for both real findings and false positives.
#![cfg(test)]

use std::fs;

use planproof_exec::Cmd;
use planproof_git::Repo;
use planproof_model::dead_end::{DeadEnd, DeadEndKind};
use planproof_model::paths::ProjectDir;
use planproof_scan::{Gap, Layout, Locations, Scan, Survey, Tree};

const PACKAGE: (&str, &str) = ("package.json", r#"{"scripts": {"test": "node --test"}}"#);
const SOURCE: (&str, &str) = ("src/app.js", "");

struct Sample {
    folder: tempfile::TempDir,
    locations: Locations,
}

impl Sample {
    fn new(files: &[(&str, &str)]) -> Self {
        let sample = Self { folder: tempfile::tempdir().unwrap(), locations: Locations::default() };
        sample.sh("git init -q");
        sample.commit("2020-01-01", files);
        sample
    }

    fn sh(&self, script: &str) {
        let shell = Cmd::shell(script).cwd(self.folder.path()).env("GIT_CONFIG_GLOBAL", "/dev/null");
        assert!(shell.output(&[], 1 << 20).unwrap().status.success(), "{script}");
    }

    fn commit(&self, day: &str, files: &[(&str, &str)]) {
        for (path, text) in files {
            let file = self.folder.path().join(path);
            fs::create_dir_all(file.parent().unwrap()).unwrap();
            fs::write(file, text).unwrap();
        }
        self.sh(&format!(
            "git add -A && git -c user.name=T -c user.email=t@example.invalid commit -qm a --date {day}T12:00:00Z"
        ));
    }

    fn survey<'a>(&self, repo: &'a Repo, project: &'a ProjectDir) -> Survey<'a> {
        let tree = Tree {
            repo,
            top: &repo.top,
            project,
            paths: repo.unignored_files().unwrap(),
            commit: None,
            stale_before: "2021-01-01T00:00:00Z".parse().unwrap(),
        };
        Survey::take(tree, &Layout::new(&self.locations, &[]))
    }

    fn repo(&self) -> Repo {
        Repo::discover(&self.folder.path().canonicalize().unwrap()).unwrap()
    }

    fn scan(&self) -> Scan {
        self.survey(&self.repo(), &ProjectDir::new("")).scan()
    }

    fn gaps(&self) -> Vec<Gap> {
        self.survey(&self.repo(), &ProjectDir::new("")).gaps()
    }

    fn found(&self, kind: DeadEndKind) -> Vec<DeadEnd> {
        self.scan().found.into_iter().filter(|finding| finding.kind == kind).collect()
    }

    fn subjects(&self, kind: DeadEndKind) -> String {
        let mut subjects: Vec<_> = self.found(kind).into_iter().map(|finding| finding.subject).collect();
        subjects.sort();
        subjects.join(", ")
    }
}

#[test]
fn scripts_of_each_runner_are_looked_up() {
    let guide = "Run `npm run format`, `pnpm test`, `yarn lint:css` and `make check`.\n\n\
                 ```sh\nmake docs-html && make gone\njust ship\njust t\nnpm run maybe --if-present\n```\n\nMake sure of it, just once.\n";
    let sample = Sample::new(&[
        PACKAGE,
        ("AGENTS.md", guide),
        ("Makefile", "check: a\n\ttrue\ndocs-%:\n\ttrue\n"),
        ("justfile", "alias t := test\ntest *args:\n  true\n"),
        (".github/workflows/ci.yml", "steps:\n  - run: npm run e2e\n"),
    ]);
    assert_eq!(sample.subjects(DeadEndKind::MissingScript), "e2e, format, gone, lint:css, ship");
}

#[test]
fn missing_commands_in_ordinary_instructions_are_reported() {
    for text in [
        "Always run `npm run lint` before you commit your changes.",
        "Run `pnpm run lint` and fix any errors.",
        "Never commit without running `make -j4 lint`.",
        "Common commands:\n```bash\nnpm run lint  # check for errors\n```",
        "## Before you submit your database migrations\nRun `npm run lint`.",
    ] {
        assert_eq!(Sample::new(&[PACKAGE, ("AGENTS.md", text)]).subjects(DeadEndKind::MissingScript), "lint", "{text}");
    }
    let guide = "Read `DESIGN.md` and `src/api/`. Run `./scripts/setup`, `source scripts/env.sh`, `npm start` and `make lint test`.";
    let sample = Sample::new(&[PACKAGE, SOURCE, ("AGENTS.md", guide), ("Makefile", "lint:\n")]);
    assert_eq!(sample.subjects(DeadEndKind::MissingScript), "start, test");
    assert_eq!(sample.subjects(DeadEndKind::MissingPath), "DESIGN.md, scripts/env.sh, scripts/setup, src/api");
}

#[test]
fn issues_are_found_under_categories_and_above_their_details() {
    let issues = "# Known issues\n## Windows\n- Paths break\n## macOS\n- Slow start (fixed)\n## Memory issues\nIt leaks.\n\
                  ## Login fails on Safari\n### Steps to reproduce\n- Open it\n### Expected behaviour\nIt works.\n";
    assert_eq!(
        Sample::new(&[("KNOWN_ISSUES.md", issues)]).subjects(DeadEndKind::KnownIssue),
        "Login fails on Safari, Memory issues, Paths break"
    );
}

#[test]
fn a_file_name_alone_is_not_a_finding() {
    let paths = "templates/reports/monthly.html artifacts/Token.json config/reports/sales.yaml docs/reports/security-audit.md docs/incidents/runbook.md docs/rfc-7519.md";
    let files: Vec<_> = paths.split(' ').map(|path| (path, "# RFC 7519 compliance")).collect();
    assert_eq!(Sample::new(&files).scan().found, []);
}

#[test]
fn a_missing_path_is_reported_only_if_the_page_relies_on_it() {
    for (text, is_dead) in [
        ("Prices are in `src/gone.js`.", true),
        ("See [prices](src/gone.js).", true),
        ("Prices are in src/gone.js, with the rest.", true),
        ("```sh\nnode src/gone.js\n```", true),
        ("| Prices | Where |\n|-|-|\n| All | `src/gone.js:12` |", true),
        ("When writing code, follow `src/gone.js`.", true),
        ("Do not use `src/a.md`, `src/b.md` or `src/gone.js`.", false),
        ("Do not（こちらはもう古いファイルですので）use `src/gone.js`.", false),
        ("`src/gone.js` — (generated)", false),
        ("`src/gone.js` is gone.", false),
        ("Read `src/gone.js` if it exists.", false),
        ("Use a module, e.g. `src/gone.js`.", false),
        ("Create `src/gone.js`. Then read `src/gone.js`.", false),
        ("Prices are in `src/app.js`, not `src/gone.js`.", false),
        ("`src/gone.js` was removed.", false),
        ("## Outputs\n- `src/gone.js`", false),
        ("## Example\nOpen `src/gone.js`.", false),
        ("- Example: [a rule](src/gone.js)", false),
        ("Open `src/<name>.js`, `src/X/a1.js`, `src/z.js` and `src/my-feature.js`.", false),
        ("Open `src/made.js` and `dist/app.js`. We use React/Next.js.", false),
        ("Run `cd tools && node src/gone.js`.", false),
        ("```sh\ncp ../gone.sh .\n./gone.sh\n```", false),
        ("```js\nimport 'src/gone.js'\n```", false),
        ("See [the site](docs/page.md).", false),
        ("Cite lines as `src/gone.js:7` or `src/gone.js#L7`.", false),
        ("Compare `src/gone.js:7` with `src/gone.js:20`.", true),
        ("Refer to modules as `src/gone.js`.", false),
        ("Open `src/file1.js` and `src/file2.js`.", false),
        ("The parser is in `src/parse.c`.", false),
        ("- curl repo: `src/gone.js`", false),
        ("In the billing repository:\n- `src/gone.js`", false),
        ("Prices are in `src/gone.js` in the shop repo.", false),
        ("In this repo, prices are in `src/gone.js`.", true),
        ("## Repo layout\n- Prices: `src/gone.js`", true),
    ] {
        let sample = Sample::new(&[SOURCE, ("AGENTS.md", text), (".gitignore", "made.js"), ("docs/page.mdx", "")]);
        assert_eq!(sample.subjects(DeadEndKind::MissingPath), if is_dead { "src/gone.js" } else { "" }, "{text}");
    }
}

#[test]
fn a_folder_that_git_ignores_is_not_missing() {
    let guide = ("AGENTS.md", "See `src/cache/`, `src/app.egg-info/` and `src/gone/`.");
    let sample = Sample::new(&[SOURCE, guide, (".gitignore", "cache/\n*.egg-info/\n")]);
    assert_eq!(sample.subjects(DeadEndKind::MissingPath), "src/gone");
}

#[test]
fn a_ported_file_and_a_package_that_is_gone_are_missing() {
    let guide = "See `src/app.py`, `packages/engine`, `packages/ui`, `src/utils` and `origin/main`.\n\
                 ```sh\npnpm -C packages/docs test\ncd packages/other\n```\n\n- Run `npm run\n  lint` too.\n";
    let sample = Sample::new(&[SOURCE, ("packages/ui/package.json", PACKAGE.1), ("AGENTS.md", guide)]);
    assert_eq!(sample.subjects(DeadEndKind::MissingPath), "packages/docs, packages/engine, src/app.py");
    assert_eq!(sample.subjects(DeadEndKind::MissingScript), "lint");
}

#[test]
fn a_plan_that_was_begun_and_left_is_unfinished_in_every_dialect() {
    let plans = [
        (".claude/plans/a.md", "# A\n## Phase 1: Rates ✅\nAdd them.\n## Phase 2: Totals\nSum them.\n"),
        (
            ".cursor/plans/a.plan.md",
            "---\nname: A\ntodos:\n  - id: a\n    content: Add rates\n    status: completed\n  - id: b\n    content: Add totals\n    status: pending\n---\n# A\n",
        ),
        (".kiro/specs/a/tasks.md", "# Plan\n- [x] 1. Add rates\n- [ ] 2. Add totals\n"),
        (
            "docs/plans/native.md",
            "# A\n### Slice 1: Rates\n**Status:** done\n\nAdd them.\n### Slice 2: Totals\nSum them.\n",
        ),
        ("docs/plans/ralphex.md", "# A\n### Task 1: Rates\n- [x] add rates\n### Task 2: Totals\n- [ ] add totals\n"),
        (
            "docs/plans/table.md",
            "# A\n## Progress\n| Task | Status |\n|-|-|\n| 1 | Done |\n| 2 | Open |\n\n## Task 1: Rates\nAdd.\n## Task 2: Totals\nSum.\n",
        ),
        (
            "docs/superpowers/plans/a.md",
            "# A\n### Task 1: Rates\n- [x] **Step 1: Add rates**\n### Task 2: Totals\n**Files:**\n- Create: `totals.js`\n\n- [ ] **Step 1: Add totals**\n",
        ),
        (
            "openspec/changes/a/tasks.md",
            "## 1. Rates\r\n- [X] 1.1 Add rates\r\n## 2. Totals\r\n- [ ] 2.1 Add totals\r\n",
        ),
        (
            "specs/001-a/tasks.md",
            "## Phase 1: Rates\n- [x] T001 Add rates\n## Phase 2: Totals\n- [ ] T002 Add totals\n",
        ),
        ("work/next.md", "# A\n## Milestone 1: Rates (done)\nAdd.\n## Milestone 2: Totals\nSum.\n"),
    ];
    let mut sample = Sample::new(&plans);
    sample.locations.plans.push("work".into());
    assert_eq!(sample.subjects(DeadEndKind::UnfinishedPlan), plans.map(|(path, _)| path).join(", "));
    let found = sample.found(DeadEndKind::UnfinishedPlan);
    assert_eq!(found[0].title, "`.claude/plans/a.md` was left with 1 of 2 slices open");
    assert_eq!(found[0].evidence[0].text, "## Phase 2: Totals");
}

#[test]
fn a_plan_that_is_finished_recent_retired_or_not_begun_is_not_reported() {
    let begun = "### Task 1: Rates\n- [x] add rates\n### Task 2: Totals\n- [ ] add totals\n";
    let sample = Sample::new(&[
        SOURCE,
        ("plans/finished.md", &begun.replace("[ ]", "[x]")),
        ("plans/not-begun.md", &(begun.replace("[x]", "[ ]") + "```md\n- [x] a sample\n```\n")),
        ("plans/retired.md", &format!("# A\n**Status:** Superseded\n\n{begun}")),
        ("plans/unticked.md", &format!("{begun}\n**Files:**\n- Create: `src/app.js`\n")),
        ("plans/checks.md", &begun.replace("Totals\n- [ ] add totals", "Verify\n- [ ] run the tests")),
        ("plans/completed/a.md", begun),
        ("plans/ordered.md", &begun.replace("add totals", "Create the totals in `src/app.js`.")),
        ("specs/001-a/plan.md", begun),
        ("specs/001-a/tasks.md", &begun.replace("[ ]", "[x]")),
        ("specs/002-b/plan.md", begun),
        ("specs/002-b/spec.md", "# B"),
        (".planning/REQUIREMENTS.md", begun),
        (
            "plans/wrap-up.md",
            "- [x] 1. Add a\n- [x] 2. Add b\n- [x] 3. Add c\n- [x] 4. Add d\n- [x] 5. Add e\n- [ ] 6. Tell Bo\n",
        ),
        ("plans/PLAN-BACKLOG-001.md", begun),
        ("plans/recent.md", ""),
        ("plans/edited.md", ""),
        ("docs/guide.md", begun),
        ("docs/watch-plan.md", "# Watcher\n## Phase 1: Stress test — DONE\nAdd `src/stress.js`.\n"),
    ]);
    sample.commit("2021-06-01", &[("plans/recent.md", begun)]);
    for path in ["plans/edited.md", "plans/untracked.md"] {
        fs::write(sample.folder.path().join(path), begun).unwrap();
    }
    assert_eq!(sample.scan().found, []);
}

#[test]
fn a_stalled_proposal_keeps_its_id_when_it_also_reads_as_a_begun_plan() {
    let sample =
        Sample::new(&[("docs/cache-plan.md", "# Cache\n## Phase 1: Study ✅\nRead.\n## Phase 2: Build\nAdd it.\n")]);
    let ids: Vec<_> = sample.scan().found.into_iter().map(|found| found.id).collect();
    assert_eq!(ids, [DeadEndKind::StalledProposal.id("docs/cache-plan.md")]);
}

#[test]
fn a_skipped_test_is_reported_by_its_file_unless_something_runs_it() {
    let skipped = "it.skip('a', () => {})\nit.skip('b', () => {})\n";
    let sample = Sample::new(&[
        ("Cargo.toml", ""),
        ("src/lib.rs", "#[test]\n#[ignore]\nfn slow() {}\n"),
        ("web/a.test.js", skipped),
        ("web/runner.js", skipped),
        ("tests/fixtures/a.test.js", skipped),
    ]);
    assert_eq!(sample.subjects(DeadEndKind::SkippedTest), "src/lib.rs, web/a.test.js");
    assert_eq!(sample.found(DeadEndKind::SkippedTest)[0].evidence.len(), 2);
    sample.commit("2020-01-02", &[("Makefile", "slow:\n\tcargo test -- --ignored\n")]);
    assert_eq!(sample.subjects(DeadEndKind::SkippedTest), "web/a.test.js");
}

#[test]
fn a_proposal_is_not_built_by_files_that_are_older_than_it() {
    let sample = Sample::new(&[SOURCE]);
    sample.commit(
        "2020-02-01",
        &[("proposals/a.md", "# A\nChange `src/app.js`."), ("proposals/b.md", "# B\nAdd `src/b.js`.")],
    );
    sample.commit("2020-03-01", &[("proposals/c.md", "# C\nAdd `src/c.js`."), ("src/c.js", ""), ("src/b.js", "")]);
    assert_eq!(sample.subjects(DeadEndKind::StalledProposal), "proposals/a.md");
}

#[test]
fn references_in_changelogs_archives_and_plans_are_ignored() {
    let text = "Prices are in `src/gone.js`, after `npm run gone`.";
    let records = [
        "CHANGELOG.md",
        "README_OLD.md",
        "docs/archive/a.md",
        "docs/staged-for-removal/a.md",
        "docs/plans/a.md",
        "vendor/README.md",
    ];
    let sample = Sample::new(&[&[SOURCE, PACKAGE][..], &records.map(|path| (path, text))].concat());
    assert_eq!(sample.scan().found, []);
}

#[test]
fn missing_manifest_entries_are_reported_unless_they_are_build_output() {
    let sample = Sample::new(&[
        ("package.json", r#"{"main": "dist/a.js", "bin": {"a": "bin/a.js"}, "scripts": {"x": "node tools/x.js"}}"#),
        ("Cargo.toml", "[dependencies]\ncore = { path = \"crates/core\" }\n"),
    ]);
    assert_eq!(sample.subjects(DeadEndKind::MissingPath), "bin/a.js, crates/core, tools/x.js");
}

#[test]
fn an_old_unimplemented_proposal_is_stalled() {
    let sample = Sample::new(&[
        ("docs/proposals/old.md", "# Editor\nAdd `src/editor/main.js`."),
        ("notes/cache.md", "# Proposal: A cache\n"),
        ("docs/proposals/built.md", "# Export\nAdd `src/export.js`."),
        ("docs/proposals/sso.md", "# SSO\n**Status:** Accepted\n\nCreate `src/sso.js`."),
        ("docs/proposals/rejected.md", "# Theme\n**Status:** Rejected"),
        ("docs/proposals/replaced.md", "# Sync\n**Superseded by:** the new one"),
        ("docs/proposals/touched.md", "# Search"),
        (".tool/commands/create-plan.md", "# Create a plan\n## Phase 1"),
    ]);
    sample.commit("2020-02-01", &[("src/export.js", "")]);
    sample.commit("2021-06-01", &[("docs/proposals/touched.md", "# Search\nMore.")]);
    assert_eq!(
        sample.subjects(DeadEndKind::StalledProposal),
        "docs/proposals/old.md, docs/proposals/sso.md, notes/cache.md"
    );
    assert_eq!(sample.scan().superseded.len(), 1);
}

#[test]
fn only_open_issues_count_and_those_with_one_cause_are_linked() {
    let issues = "# Known issues\n### No `format` script\n- **Status:** Active\n- See incidents/format.md\n\
                  ### Login loops\n- **Status:** Addressed\n### [Title]\n- **Status:** Active | Resolved\n## Resolved\n### Slow\nIt was.\n";
    let sample = Sample::new(&[
        PACKAGE,
        ("AGENTS.md", "Run `npm run format`."),
        ("KNOWN_ISSUES.md", issues),
        ("docs/incidents/format.md", "# Incident: Style is not kept"),
        ("docs/incidents/outage.md", "# Outage"),
    ]);
    assert_eq!(sample.subjects(DeadEndKind::KnownIssue), "No `format` script");
    assert_eq!(sample.subjects(DeadEndKind::Incident), "docs/incidents/format.md");
    let causes = [DeadEndKind::KnownIssue, DeadEndKind::Incident].map(|kind| sample.found(kind)[0].cause.clone());
    assert_eq!(causes, [(); 2].map(|()| Some(DeadEndKind::MissingScript.id("format"))));
}

#[test]
fn an_incident_is_open_until_it_mentions_a_resolution() {
    let sample =
        Sample::new(&[("incidents/a.md", "# Outage"), ("incidents/b.md", "# Leak\n## Resolution\nRestarted.")]);
    assert_eq!(sample.subjects(DeadEndKind::Incident), "incidents/a.md");
}

#[test]
fn agents_are_compared_with_the_roster() {
    let sample = Sample::new(&[
        ("prompts/roster.json", r#"{"daily": ["lint-agent", "docs-agent", "ghost-agent"]}"#),
        ("prompts/daily/lint-agent.md", ""),
        ("prompts/daily/docs-agent.md", ""),
        ("prompts/daily/stray-agent.md", ""),
        ("task-logs/2020-01-01T00-00-00Z__lint-agent__completed.md", ""),
        ("task-logs/2020-01-02T00-00-00Z__lint-agent__failed.md", "reason: no lock"),
        ("task-logs/2020-01-01T00-00-00Z__docs-agent__failed.md", ""),
        ("task-logs/2020-01-02T00-00-00Z__docs-agent__completed.md", ""),
        ("task-logs/2020-01-02T00-00-00Z__retired-agent__failed.md", ""),
        ("docs/GAPS.md", "| Gap | Proposed agent |\n|-|-|\n| Data | `data-agent` |\n| Docs | `docs-agent` |\n"),
    ]);
    assert_eq!(sample.subjects(DeadEndKind::FailingAgent), "lint-agent");
    assert_eq!(sample.subjects(DeadEndKind::RosterMismatch), "ghost-agent, stray-agent");
    assert_eq!(sample.subjects(DeadEndKind::CoverageGap), "data-agent");
}

#[test]
fn features_and_reports_are_dead_when_nothing_points_to_them() {
    let sample = Sample::new(&[
        ("features/used.mjs", ""),
        ("features/unused.mjs", ""),
        ("src/app.js", "import '../features/used.mjs'"),
        ("reports/a/lint-2020-01-01.md", "features/unused.mjs"),
        ("reports/cited-report.md", ""),
        ("reports/lint-2021-06-01.md", ""),
        ("README.md", "See reports/cited-report.md."),
    ]);
    assert_eq!(sample.subjects(DeadEndKind::UnadoptedFeature), "features/unused.mjs");
    assert_eq!(sample.found(DeadEndKind::StaleArtifact)[0].cleanup, ["reports/a/lint-2020-01-01.md"]);
}

#[test]
fn the_same_todo_is_one_finding_whose_id_survives_a_move() {
    let sample = Sample::new(&[
        ("a.py", "# TODO: Round prices.\n"),
        ("TODO.md", "- [ ] round prices\n- [x] Ship\n"),
        ("lib/TODO.md", "### Faster search\n**Options**:\n- An index\n- A cache\n"),
        ("docs/TODO.md", "# The todo command\n- Simple\n```\na\n```\n```\nb\n```\n```\nc\n```\n"),
    ]);
    let before = sample.found(DeadEndKind::Todo);
    assert_eq!(
        before.iter().map(|finding| (finding.subject.as_str(), finding.evidence.len())).collect::<Vec<_>>(),
        [("Round prices.", 2), ("Faster search", 1)]
    );
    sample.commit("2020-01-02", &[("a.py", "\n\n# TODO: Round prices.\n")]);
    let after = &sample.found(DeadEndKind::Todo)[0];
    assert_eq!((&after.id, after.evidence[0].line), (&before[0].id, 3));
}

#[test]
fn locations_can_be_configured() {
    let mut sample = Sample::new(&[("ops/faults.md", "- Totals drift by a cent\n"), ("lib/a.py", "# TODO: one")]);
    sample.locations.known_issues.push("ops/faults.md".into());
    sample.locations.exclude.push("lib".into());
    let titles: Vec<_> = sample.scan().found.into_iter().map(|finding| finding.title).collect();
    assert_eq!(titles, ["Totals drift by a cent"]);
}

#[test]
fn no_kind_of_file_stops_a_scan() {
    let sample = Sample::new(&[("good.py", "# TODO: one"), ("pipe.py", "")]);
    sample.sh(r"ln -s loop.md loop.md; ln -s . self; rm pipe.py; mkfifo pipe.py; printf '\0\1TODO' > a.bin.js");
    sample.sh(r"printf '# TODO: caf\351' > latin.py; yes '# TODO: big' | head -c 3000000 > huge.py; touch $(printf 'b\377.md')");
    assert_eq!(sample.subjects(DeadEndKind::Todo), "caf\u{fffd}, one");
    assert!(sample.scan().notes[0].contains("huge.py"));
}

#[test]
fn an_area_is_a_gap_until_a_prompt_has_it_as_its_task() {
    let billing = ["a", "b", "c", "d", "e"].map(|name| format!("src/billing/{name}.py"));
    let files = [("migrations/1.sql", ""), ("e2e/a.spec.ts", ""), ("AGENTS.md", "There are `migrations/` and `e2e/`.")];
    let sample =
        Sample::new(&files.into_iter().chain(billing.iter().map(|path| (path.as_str(), ""))).collect::<Vec<_>>());
    let agents = || sample.gaps().into_iter().map(|gap| gap.agent).collect::<Vec<_>>();
    assert_eq!(agents(), ["migration-agent", "e2e-agent", "billing-agent"]);
    sample.commit(
        "2020-01-02",
        &[
            ("prompts/playwright-agent.md", ""),
            ("prompts/money-agent.md", "Mission: keep `src/billing/` right."),
            ("prompts/innerhtml-migration-agent.md", "Look at folders, e.g. `migrations/`."),
        ],
    );
    assert_eq!(agents(), ["migration-agent"]);
}
