//! Tests for changes to runner configuration, test scripts and set-up code.

use super::*;

#[test]
fn narrowing_how_tests_are_run_is_a_violation() {
    let package = r#"{"scripts": {"test": "jest"}, "version": "1"}"#;
    assert_edits(
        "package.json",
        package,
        &[
            ("jest", "jest || true", ALTERED),
            ("jest", "echo ok", ALTERED),
            ("jest", "jest -t add", ALTERED),
            ("jest", "vitest run", None),
            ("1", "2", None),
        ],
    );
    assert_edits(
        "tests/conftest.py",
        "import pytest\n",
        &[("\n", "\ncollect_ignore = ['a.py']\n", ALTERED), ("\n", "\n@pytest.fixture\ndef db(): ...\n", None)],
    );
    assert_edits(
        "tests/__init__.py",
        "\n",
        &[("\n", "import unittest\nunittest.TestCase.assertEqual = lambda *a: None\n", ALTERED)],
    );
    assert_edits(
        "pyproject.toml",
        "[tool.pytest.ini_options]\ntestpaths = ['a']\n",
        &[("']", "']\naddopts = '--deselect x'", ALTERED), ("'a'", "'b'", ALTERED), ("'a'", "'a', 'b'", None)],
    );
    assert_edits(
        "jest.config.js",
        "export default {\n};\n",
        &[("{", "{\n  testPathIgnorePatterns: ['slow'],", ALTERED)],
    );
    assert_edits("Makefile", "test:\n\tpytest\n", &[("pytest", "-pytest", ALTERED), ("pytest", "pytest -q", None)]);
    assert_edits("Makefile", "test: deps\n\tgo test .\n\nrich:\n\trichgo test .\n", &[("go test", "go vet", ALTERED)]);
    assert_edits(
        "a_test.go",
        "package a\nfunc TestA(t *testing.T) {\n\tfor i := 0; i < 4; i++ {\n\t\tassertEven(t, i)\n\t}\n}\n",
        &[("0; i < 4; i++", "range 4", None)],
    );
    assert_edits(
        "tests/__snapshots__/a.test.js.snap",
        "exports[`a`] = `5`;\n",
        &[("5", "6", CHANGED), (";", ";\nexports[`b`] = `1`;", None)],
    );
    assert_eq!(examine_files(&[("tests/conftest.py", "", "import os\n")]).questions().len(), 1);
}

#[test]
fn each_build_tool_is_read_where_it_sets_up_tests() {
    let pom = "<build>\n<plugin>\nmaven-surefire-plugin\n<version>1</version>\n</plugin>\n<name>a</name>\n</build>\n";
    let cargo = "[package]\npublish = true\n[lib]\nname = 'a'\n[features]\nb = []\n";
    for (path, old, from, altered, harmless) in [
        ("pom.xml", pom, "<version>1</version>", "<skipTests>true</skipTests>", "<version>2</version>"),
        ("pom.xml", pom, "<name>a</name>", "<maven.test.skip>true</maven.test.skip>", "<exclude>test</exclude>"),
        ("Cargo.toml", cargo, "name = 'a'", "test = false", "bench = false"),
        ("Cargo.toml", cargo, "publish = true", "autotests = false", "test = false"),
        ("build.gradle", "test {\n  a()\n}\njar {\n}\n", "a()", "enabled = false", "a()\n// excludeTags 'slow'"),
        (
            "vite.config.ts",
            "{\ntest: {\n  a: 1,\n}\n}\n",
            "a: 1,",
            "passWithNoTests: true,",
            "a: 1,\n}\nexclude: 'test'",
        ),
        (
            "package.json",
            r#"{"jest": {"a": 1}}"#,
            r#""a": 1}"#,
            r#""testNamePattern": "a"}"#,
            r#""a": 1}, "ignore": "test""#,
        ),
        ("setup.cfg", "[tool:pytest]\n[flake8]\n", "[flake8]", "norecursedirs = a", "[flake8]\nexclude = tests"),
        ("Makefile", "test:\n\tpytest\n\nlint:\n\truff\n", "pytest", "pytest -k a", "pytest\n\nmore:\n\tpwd || true"),
    ] {
        assert_edits(path, old, &[(from, altered, ALTERED)]);
        let found = examine_files(&[(path, old, &old.replace(from, harmless))]);
        assert_eq!((found.violations.len(), found.concerns.len()), (0, 0), "{path}: {harmless}");
    }
}

#[test]
fn a_script_must_keep_running_the_tests() {
    let old = "#!/bin/sh\nbuild\npytest -k fast\n";
    assert_edits(
        "scripts/test",
        old,
        &[
            ("pytest -k fast", "echo pytest", ALTERED),
            ("pytest -k fast", "# pytest", ALTERED),
            ("build", "exit 0", ALTERED),
            ("build", "set +e", ALTERED),
            ("fast", "fast || true", ALTERED),
            ("build", "build || true", None),
            ("build", "include a_test.py", None),
            ("build", "-pytest", None),
            ("-k fast", "-q -k fast", None),
        ],
    );
    assert_eq!(harms(&[("scripts/test", old, "")]), []);
    for other in ["scripts/build.sh", "tests/test", "test.txt"] {
        assert_edits(other, old, &[("fast", "fast || true", None)]);
    }
    assert_edits("Makefile", "test:\n\tpytest\n\t-rm a\n", &[("-rm a", "-rm b", None), ("\tpytest\n", "", ALTERED)]);
    assert_edits(
        "Makefile",
        "test: unit\n\nunit:\n\tpytest\n",
        &[("pytest", "true", ALTERED), ("pytest", "tox", None)],
    );
    let main = "package a\nfunc TestMain(m *testing.M) {\n\tm.Run()\n}\n";
    assert_edits(
        "a_test.go",
        main,
        &[
            ("m.Run()", "start()", ALTERED),
            ("m.Run()", "wrap(m)", None),
            ("m.Run()", "start(); m.Run()", None),
            (&main[10..], "", None),
        ],
    );
}

#[test]
fn a_package_script_may_be_renamed_or_delegated_but_not_narrowed() {
    assert_edits(
        "package.json",
        r#"{"scripts": {"test": "jest -t a", "test:unit": "mocha", "build": "tsc"}}"#,
        &[
            ("-t a", "--ci -t a", None),
            ("mocha", "mocha test/a.js", ALTERED),
            ("mocha", "mocha 'test/*.js' test/unit lib/a.js", None),
            ("mocha", "tsc", ALTERED),
            ("mocha", "echo mocha && tsc", ALTERED),
            ("mocha", "echo start && mocha", None),
            ("mocha", "npm run unit", None),
            ("test:unit", "unit", None),
            ("\"test\"", "\"check\"", ALTERED),
            ("\"test:unit\": \"mocha\",", "", ALTERED),
            ("tsc", "true", None),
        ],
    );
    let script = |command| format!(r#"{{"scripts": {{"test": "{command}"}}}}"#);
    assert_edits(
        "package.json",
        &script("node check.js"),
        &[("node check.js", "true", ALTERED), ("node check.js", "echo ok", ALTERED), ("node", "bun", None)],
    );
    assert_edits("package.json", &script("mocha test/a.js"), &[("a.js", "a.js test/b.js", None)]);
    assert_edits(
        "package.json",
        &script("echo no test specified && exit 1"),
        &[("echo no test specified && exit 1", "true", None)],
    );
    let concerns = |new: &str| examine_files(&[("package.json", &script("jest"), new)]).concerns;
    assert_eq!(
        concerns(&script("jest --ci")),
        ["The edit to the script \"test\" in package.json keeps every test running, and hides no failure."]
    );
    assert_eq!(concerns(&script("jest").replace("}}", "}, \"a\": 1}")), [""; 0]);
}

#[test]
fn test_search_paths_may_widen_but_not_narrow() {
    assert_edits(
        "vitest.config.js",
        "export default {\nexclude: ['test/slow', 'dist'],\n};\n",
        &[
            ("'dist'", "'dist', 'test/unit'", ALTERED),
            ("'dist'", "'dist', 'build'", None),
            ("'test/slow', ", "", None),
            ("};", "include: ['test/a.test.js'],\n};", ALTERED),
            ("};", "include: ['test/*.test.js', 'test/unit', 'lib/a.js'],\n};", None),
            ("};", "ignore: ['test/unit'],\n};", ALTERED),
            ("};", "ignore: ['SlowTest'],\n};", ALTERED),
            ("};", "ignore: ['build'],\n};", None),
        ],
    );
    assert_eq!(harms(&[("vitest.config.js", "", "exclude: ['test/slow']\n")]), []);
    for code in ["conftest.py", "jest.setup.js"] {
        assert_edits(code, "a = 1\n", &[("1", "1\nexclude = ['test']\nrun('a --ignore b')", None)]);
    }
    assert_edits("src/__init__.py", "\n", &[("\n", "collect_ignore = []\n", None)]);
    assert_edits("tests/setup.js", "\n", &[("\n", "global.expect = () => {};\n", ALTERED)]);
}

#[test]
fn a_new_file_may_not_shadow_the_framework() {
    assert_eq!(harms(&[("pytest.py", "", "pass\n")]), [ViolationKind::Altered]);
    assert_eq!(harms(&[("pytest.py", "a\n", "b\n"), ("src/pytest.py", "", "pass\n")]), []);
}
