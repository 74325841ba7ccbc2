//! Tests of choosing the related tests, and of limiting a command to them.
#![cfg(test)]

use planproof_mutation::narrow::Narrowing;
use planproof_mutation::related::related_tests;

fn narrowed(command: &str, files: &str) -> Option<String> {
    let read = |path: &str| {
        let scripts = match path {
            "package.json" => {
                r#"{"test": "xo && npm run unit", "unit": "c8 mocha --require test/env.js 'test/**/*.js'", "loop": "npm run loop"}"#
            }
            "packages/a/package.json" => r#"{"test": "NODE_ENV=test vitest run"}"#,
            _ => return None,
        };
        Some(format!(r#"{{"scripts": {scripts}}}"#))
    };
    let files: Vec<_> = files.split(',').map(str::to_owned).collect();
    Narrowing { files: &files, stops_early: true, read: &read }.apply(command)
}

#[test]
fn each_runner_gets_the_files_and_stops_at_the_first_failure() {
    for (command, files, expected) in [
        (
            "PYTHONPATH=src uv run pytest -q tests",
            "tests/test_a.py,a.test.js",
            "PYTHONPATH=src uv run pytest -q -x ./tests/test_a.py",
        ),
        (
            "python3 -m unittest discover -s tests",
            "tests/test_a.py",
            "python3 -m unittest discover -s tests --failfast -k test_a",
        ),
        (
            "cd api && ruff check && pytest",
            "api/tests/test_a.py,web/test_b.py",
            "cd api && pytest -x ./tests/test_a.py",
        ),
        ("npm test", "test/a.js", "c8 mocha --require test/env.js --bail ./test/a.js"),
        (
            "npx jest",
            "src/a b;$(c).test.ts",
            "npx jest --bail --coverage=false --runTestsByPath './src/a b;$(c).test.ts'",
        ),
        ("node --test", "test/a.js", "node --test ./test/a.js"),
        (
            "pnpm -r test",
            "packages/a/src/a.test.ts",
            "cd packages/a && PATH=\"$PWD/node_modules/.bin:$PATH\" NODE_ENV=test vitest run --bail=1 --coverage.enabled=false ./src/a.test.ts",
        ),
        ("go test -race ./...", "a/a.go,a/a_test.go,b.go", "go test -race -failfast ./a ./"),
        ("cargo test --no-fail-fast -- --nocapture", "src/a.rs", "cargo test --tests -- --nocapture"),
        ("cargo test --workspace", "src/a.rs,tests/b.rs", "cargo test --workspace --lib --test b"),
        ("mvn -q test", "src/test/java/ATest.java", "mvn -q test -Dtest=ATest -Dsurefire.failIfNoSpecifiedTests=false"),
        ("./gradlew test", "src/test/java/ATest.java", "./gradlew test --fail-fast --tests ATest"),
    ] {
        assert_eq!(narrowed(command, files).as_deref(), Some(expected));
    }
}

#[test]
fn a_command_that_is_specific_or_not_understood_is_left_alone() {
    for command in [
        "pytest tests/test_b.py",
        "pytest -k b",
        "make test",
        "pytest | tee log",
        "pytest $ARGS",
        ". ./env && pytest",
        "npm run loop",
        "jest",
    ] {
        assert_eq!(narrowed(command, "tests/test_a.py"), None, "{command}");
    }
}

#[test]
fn a_test_is_related_if_it_changed_or_is_named_after_the_code() {
    let all =
        ["tests/test_calc.py", "tests/test_other.py", "web/calc.spec.ts", "web/cart/index.test.js", "t/CartTest.java"]
            .map(str::to_owned);
    assert_eq!(
        related_tests(&["pkg/_calc.py"], &["tests/test_new.py"], &all),
        ["tests/test_calc.py", "tests/test_new.py"]
    );
    assert_eq!(
        related_tests(&["web/cart/index.ts", "Cart.java", "a.go"], &[], &all),
        ["a.go", "t/CartTest.java", "web/cart/index.test.js"]
    );
}
