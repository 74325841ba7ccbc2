//! Tests of detection on small projects.

use super::*;

/// Returns "setup | checks" for a repository with these files.
fn detected(project: &str, files: &[(&str, &str)]) -> String {
    let top = tempfile::tempdir().unwrap();
    for (path, text) in files {
        let path = top.path().join(path);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, text).unwrap();
    }
    let found = detect(&Survey::new(top.path(), &ProjectDir::new(project), files.iter().map(|file| file.0.to_owned())));
    format!("{} | {}", found.setup.join("; "), found.checks.join("; "))
}

const PACKAGE: (&str, &str) =
    ("package.json", r#"{"scripts": {"test": "jest", "lint": "eslint ."}, "devDependencies": {"jest": "1"}}"#);

#[test]
fn the_lock_file_selects_the_node_package_manager() {
    for (lock, expected) in [
        ("package-lock.json", "npm ci | npm test; npm run lint"),
        ("pnpm-lock.yaml", "pnpm install --frozen-lockfile | pnpm run test; pnpm run lint"),
        ("yarn.lock", "yarn install --frozen-lockfile | yarn run test; yarn run lint"),
        ("bun.lock", "bun install --frozen-lockfile --backend=copyfile | bun run test; bun run lint"),
        ("README.md", "npm install --no-package-lock | npm test; npm run lint"),
    ] {
        assert_eq!(detected("", &[PACKAGE, (lock, "")]), expected);
    }
}

#[test]
fn a_workspace_member_installs_from_the_workspaces_root() {
    let member = r#"{"scripts": {"test": "echo \"Error: no test specified\" && exit 1"},
        "devDependencies": {"typescript": "5"}}"#;
    let files = [PACKAGE, ("package-lock.json", ""), ("apps/web/package.json", member), ("apps/web/tsconfig.json", "")];
    assert_eq!(detected("apps/web", &files), "cd ../../ && npm ci | tsc --noEmit");
}

#[test]
fn python_projects_get_a_virtual_environment() {
    let project = "[project]\nname = 'a'\n[project.optional-dependencies]\ntests = ['pytest']\ndocs = []\n\
                   [dependency-groups]\ndev = ['mypy>=1', 'ruff']\n[tool.mypy]\nfiles = ['a']\n[tool.ruff]\n";
    let files = |lock| [("pyproject.toml", project), ("tests/test_a.py", "def test_a(): ..."), (lock, "")];
    assert_eq!(
        detected("", &files("uv.lock")),
        "uv sync --frozen --extra tests \
         | uv run --no-sync python -m pytest; uv run --no-sync mypy; uv run --no-sync ruff check"
    );
    assert!(
        detected("", &files("poetry.lock"))
            .starts_with("poetry install --no-interaction --no-root --extras tests | poetry run python -m pytest")
    );
    assert_eq!(
        detected("", &files("requirements-dev.txt")),
        "python3 -m venv --clear .venv; \
         .venv/bin/python -m pip install -e '.[tests]' -r requirements-dev.txt 'mypy>=1' ruff \
         | python -m pytest; mypy; ruff check"
    );
}

#[test]
fn plain_unittest_needs_no_set_up() {
    let test = ("tests/test_a.py", "import unittest\nclass A(unittest.TestCase):\n    def test_a(self): ...");
    assert_eq!(detected("", &[test]), " | python3 -m unittest discover -s tests");
    assert_eq!(detected("", &[test, ("tests/__init__.py", "")]), " | python3 -m unittest discover -s tests -t .");
}

#[test]
fn other_toolchains_are_detected_by_their_manifest() {
    assert!(detected("", &[("Cargo.toml", "[workspace]")]).starts_with(" | cargo test --workspace"));
    assert_eq!(detected("", &[("go.mod", "")]), "go mod download | go test ./...; go vet ./...");
    assert_eq!(detected("", &[("pom.xml", "")]), " | mvn -B test");
    assert_eq!(detected("", &[("build.gradle.kts", ""), ("gradlew", "")]), " | ./gradlew --no-daemon check");
}

#[test]
fn make_supplies_only_the_missing_checks() {
    let makefile = ("Makefile", "check := 1\nall lint: a\n\ttest: no\ntest:\n");
    assert_eq!(detected("", &[makefile]), " | make test; make lint");
    assert_eq!(detected("", &[makefile, ("pom.xml", "")]), " | mvn -B test");
    let package = ("package.json", r#"{"scripts": {"lint": "eslint ."}}"#);
    assert_eq!(detected("", &[makefile, package]), " | npm run lint; make test");
}

fn checks(project: &str, files: &[(&str, &str)]) -> String {
    detected(project, files).split_once(" | ").unwrap().1.to_owned()
}

const TYPESCRIPT: (&str, &str) = ("package.json", r#"{"devDependencies": {"typescript": "5"}}"#);

#[test]
fn project_references_are_checked_in_build_mode() {
    let with = "{\n// a \"quote\n\"a\": \"src/**/*\", /* b */ \"references\": [{\"path\": \"./a\"},],\n}";
    assert_eq!(checks("", &[TYPESCRIPT, ("tsconfig.json", with)]), "tsc -b");
    let without = "{\n// \"references\": [{\"path\": \"./a\"}]\n}";
    assert_eq!(checks("", &[TYPESCRIPT, ("tsconfig.json", without)]), "tsc --noEmit");
}

#[test]
fn modern_yarn_runs_tsc_itself() {
    let lock = ("yarn.lock", "# generated\n\n__metadata:\n  version: 8\n");
    let files = [TYPESCRIPT, lock, ("tsconfig.json", "{}"), ("a/package.json", "{}"), ("a/tsconfig.json", "{}")];
    assert_eq!(detected("", &files), "yarn install --immutable | yarn tsc --noEmit");
    assert_eq!(checks("a", &files), "yarn run -T tsc --noEmit");
}

#[test]
fn checks_that_the_test_script_runs_are_not_repeated() {
    let all = "npm test; tsc --noEmit; npm run lint";
    for (scripts, expected) in [
        (r#""test": "npm run -s lint && tsc -p . && jest""#, "npm test"),
        (r#""test": "jest", "pretest": "npx eslint .""#, "npm test; tsc --noEmit"),
        (r#""test": "run-s -l lint test:*", "test:types": "cross-env A=1 tsc""#, "npm test"),
        (r#""test": "concurrently npm:lint npm:unit", "unit": "jest && npm test""#, "npm test; tsc --noEmit"),
        (r#""test": "npm run lint || true""#, all),
        (r#""test": "npm run lint; jest""#, all),
        (r#""test": "cd a && npm run lint && tsc""#, all),
        (r#""test": "eslint a && tsc -p a && echo 'npm run lint'""#, all),
        (r#""test": "npm run lint -w a""#, all),
    ] {
        let package =
            format!(r#"{{"scripts": {{"lint": "eslint .", {scripts}}}, "devDependencies": {{"typescript": "5"}}}}"#);
        assert_eq!(checks("", &[("package.json", &package), ("tsconfig.json", "{}")]), expected, "{scripts}");
    }
}

#[test]
fn a_workspace_without_a_test_script_runs_those_of_its_packages() {
    let member = r#"{"scripts": {"test": "jest"}}"#;
    let root = ("package.json", r#"{"workspaces": ["./p/*", "!p/old"]}"#);
    let with = |extra| {
        checks(
            "",
            &[
                root,
                ("p/a/package.json", member),
                ("p/old/package.json", member),
                ("p/a/b/package.json", member),
                extra,
            ],
        )
    };
    assert_eq!(with(("package-lock.json", "")), "npm test --workspaces --if-present");
    assert_eq!(with(("pnpm-workspace.yaml", "packages: ['p/*']")), "pnpm -r --no-bail --no-sort run test");
    assert_eq!(with(("yarn.lock", "")), "cd p/a && yarn run test");
    let placeholder = r#"{"scripts": {"test": "echo no test specified && exit 1"}}"#;
    assert_eq!(with(("p/c/package.json", placeholder)), "cd p/a && npm test");
}

#[test]
fn imported_build_output_is_built_first() {
    let with = |project, root, extra| {
        let app = r#"{"scripts": {"test": "jest"}, "dependencies": {"b": "*"}}"#;
        let b = r#"{"name": "b", "main": "dist/b", "scripts": {"build": "tsc"}, "dependencies": {"c": "*"}}"#;
        let c = r#"{"name": "c", "exports": {".": {"import": "./dist/c.js"}}, "scripts": {"build": "tsc"}}"#;
        let mut files =
            vec![("package.json", root), ("p/a/package.json", app), ("p/b/package.json", b), ("p/c/package.json", c)];
        files.extend_from_slice(extra);
        checks(project, &files)
    };
    let root = r#"{"workspaces": ["p/*"], "scripts": {"test": "jest", "build": "tsc -b"}}"#;
    assert_eq!(with("", root, &[]), "npm run build; npm test");
    assert_eq!(with("", root, &[("p/b/dist/b.js", ""), ("p/c/dist/c.js", "")]), "npm test");
    assert_eq!(with("p/a", root, &[]), "(cd ../c && npm run build) && (cd ../b && npm run build); npm test");
    let builds = r#"{"workspaces": ["p/*"], "scripts": {"test": "tsc -b && jest", "build": "tsc -b"}}"#;
    assert_eq!(with("", builds, &[]), "npm test");
}

const PYTHON_TEST: (&str, &str) = ("tests/test_a.py", "def test_a(): ...");

#[test]
fn pip_installs_the_test_dependencies_wherever_they_are_listed() {
    let tox = "[base]\ndeps = six\n[testenv]\nextras = x\n\
               deps =\n  pytest # runner\n  py27: mock\n  {[base]deps}\n  -r{toxinidir}/ci.txt\n";
    for (file, expected) in [
        (("tox.ini", tox), "-e '.[x]' pytest six -r ./ci.txt"),
        (("tox.toml", "[env_run_base]\ndeps = ['pytest>=8']"), "-e . 'pytest>=8'"),
        (
            ("hatch.toml", "[envs.default]\nfeatures = ['x']\n[envs.test]\ndependencies = ['six']"),
            "-e '.[x]' six pytest",
        ),
        (("setup.cfg", "[options.extras_require]\nqa =\n  pytest\ndocs = sphinx"), "-e '.[qa]'"),
        (
            ("setup.py", "setup(extras_require={'docs': ['a'], \"qa\": ['b[c]', 'pytest'], 'dev': DEV})"),
            "-e '.[qa,dev]'",
        ),
    ] {
        let project = ("pyproject.toml", "[project]\nname = 'a'\noptional-dependencies.x = ['y']");
        let expected =
            format!("python3 -m venv --clear .venv; .venv/bin/python -m pip install {expected} | python -m pytest");
        assert_eq!(detected("", &[project, PYTHON_TEST, file]), expected);
    }
    let groups = "[dependency-groups]\nci = ['pytest', {include-group = 'A_b'}]\na-b = ['six', {include-group = 'c'}]\n\
                  c = [{include-group = 'a-b'}]\ndocs = ['sphinx']";
    assert!(detected("", &[("pyproject.toml", groups), PYTHON_TEST]).contains("pip install pytest six |"));
}

#[test]
fn each_python_installer_gets_the_groups_with_the_runner() {
    let setup = |project, files: &[(&str, &str)]| {
        detected(project, &[files, &[PYTHON_TEST]].concat()).split_once(" | ").unwrap().0.to_owned()
    };
    let root = ("pyproject.toml", "[tool.uv.workspace]\nmembers = ['p/*']");
    let member = ("p/a/pyproject.toml", "[dependency-groups]\ntest = ['pytest']");
    assert_eq!(setup("", &[root, member]), "uv sync --all-packages --group test");
    assert_eq!(setup("p/a", &[root, member, ("uv.lock", "")]), "uv sync --frozen --all-packages --group test");
    assert_eq!(setup("", &[("pyproject.toml", "[project]\n[tool.uv]")]), "uv sync; uv pip install pytest");
    let poetry = "[tool.poetry]\nname = 'a-b'\ngroup.qa = {optional = true, dependencies.pytest = '*'}";
    assert_eq!(
        setup("", &[("pyproject.toml", poetry), ("src/a_b/c.py", "")]),
        "poetry install --no-interaction --with qa"
    );
    let pdm = ("pyproject.toml", "[tool.pdm.dev-dependencies]\nqa = ['pytest']\nlint = ['six']");
    let lock = ("pdm.lock", "[metadata]\ngroups = ['default', 'qa']");
    assert!(setup("", &[pdm, lock]).ends_with("pdm sync -G qa; .venv/bin/python -m pip install six"));
    assert!(
        setup("", &[("Pipfile", "[dev-packages]\npytest = '*'"), ("Pipfile.lock", "")]).ends_with("pipenv sync --dev")
    );
}

#[test]
fn django_runs_its_own_tests_unless_pytest_django_is_used() {
    let with = |requirements, script, test| {
        checks("", &[("requirements.txt", requirements), (script, "import django"), (test, "# no tests yet")])
    };
    assert_eq!(with("django\npytest", "manage.py", "a/tests.py"), "python manage.py test");
    assert_eq!(with("django", "site/manage.py", "site/a/tests.py"), "cd site && python manage.py test");
    assert_eq!(with("pytest_django==4", "manage.py", "a/tests.py"), "python -m pytest");
    assert_eq!(with("django", "example/manage.py", "tests/test_a.py"), "python -m pytest");
}

#[test]
fn a_go_workspace_names_its_modules() {
    let work = ("go.work", "go 1.22\nuse ./a // first\nuse (\n\t\"./b\"\n\t// ./c\n)\nreplace x => ./c\n");
    let files = [work, ("a/go.mod", ""), ("b/go.mod", ""), ("c/go.mod", "")];
    assert_eq!(checks("", &files), "go test ./a/... ./b/...; go vet ./a/... ./b/...");
}

#[test]
fn further_toolchains_are_detected_if_they_have_tests() {
    let tests = ("Calc.Tests/Calc.Tests.csproj", "");
    assert_eq!(checks("", &[("Calc.sln", ""), tests]), "dotnet test");
    assert_eq!(checks("", &[("A.sln", ""), ("B.sln", ""), tests]), "cd Calc.Tests && dotnet test");
    assert_eq!(checks("", &[("Gemfile", "gem 'rspec'"), ("spec/a_spec.rb", "")]), "bundle exec rspec");
    let composer = ("composer.json", r#"{"require-dev": {"phpunit/phpunit": "^11"}}"#);
    assert_eq!(checks("", &[composer, ("phpunit.xml.dist", "")]), "vendor/bin/phpunit");
    assert_eq!(checks("", &[composer, ("tests/ATest.php", "")]), "vendor/bin/phpunit tests");
    let swift = checks("", &[("Package.swift", ".testTarget(name: \"A\")")]);
    assert_eq!(swift.trim_end_matches(" --disable-sandbox"), "swift test");
    assert!(checks("", &[("CMakeLists.txt", "include (CTest)")]).contains("&& ctest "));
    let untested =
        [("A.sln", ""), ("Gemfile", "gem 'jekyll'"), ("Package.swift", ""), ("CMakeLists.txt", "# enable_testing()")];
    assert_eq!(detected("", &untested), " | ");
}

#[test]
fn a_reader_replaces_the_disk() {
    let files = ["package.json", "web/package.json", "yarn.lock"].map(String::from);
    let texts = [("package.json", PACKAGE.1), ("../package.json", r#"{"packageManager": "yarn@4.0.0"}"#)];
    let survey = Survey::new(Path::new("missing"), &ProjectDir::new("web"), files)
        .with_reader(|path| texts.iter().find(|(name, _)| *name == path).map(|(_, text)| (*text).to_owned()));
    assert_eq!(detect(&survey).setup, ["cd ../ && yarn install --immutable"]);
    assert_eq!(detect(&survey).checks, ["yarn run test", "yarn run lint"]);
}
