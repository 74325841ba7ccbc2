//! Mutants of a slice's code judge its tests, with the real compiler and runner of each language.

use serde_json::{Value, json};

use crate::support::python::{CODE, SUITE, TRIPLE, new_test};
use crate::support::{World, wait_for};

const REAL_TEST: &str = "self.assertEqual(maths.triple(5), 15)";

fn building(code: &str, test: &str) -> World {
    let world = World::python("Add triple.");
    world.builds(1, &[("maths.py", &format!("{CODE}{code}")), ("tests/test_new.py", &new_test(test))]);
    world
}

/// Gives mutation all the time that it needs, so that no count depends on the machine's speed.
fn without_hurry(world: &World) {
    world.write("planproof.toml", &format!("mutation.budget = '20m'\n{}", world.read("planproof.toml")));
    world.commit();
}

#[test]
fn survivors_reach_the_auditor_the_summary_the_receipt_and_the_annotations() {
    let mut world = building(&format!("{TRIPLE}\n\ndef half(n):\n    return n / 2\n"), REAL_TEST);
    without_hurry(&world);
    let result = world.run().exits(0).json();
    let survivor = json!({"path": "maths.py", "line": 15, "change": "make half return at once"});
    assert_eq!(result["slices"][0]["mutants"], json!({"tried": 4, "caught": 3, "survivors": [survivor]}));
    assert_eq!(result["strength"]["level"], "strong");
    assert_eq!(world.calls(), "builder.1 auditor.1");
    assert!(world.prompt("auditor.1.1").contains("`maths.py`, line 15: make half return at once"));
    world.cli("summary").says("3 of 4 mutants caught").says("make half return at once");
    let receipt: Value = serde_json::from_str(&world.git("notes --ref planproof show planproof/calc")).unwrap();
    assert_eq!(receipt["mutants"]["survivors"], json!([survivor]));
    assert_eq!(world.proven("maths.py").trim(), format!("{CODE}{TRIPLE}\n\ndef half(n):\n    return n / 2"));
    world.set_env("GITHUB_ACTIONS", "true");
    world.cli("verify --base main --head planproof/calc").exits(0).says("::warning file=maths.py,line=15,");
}

#[test]
fn new_tests_that_notice_nothing_are_refused() {
    for test in ["maths.triple(5)", "self.assertEqual(maths.triple(5), maths.triple(5))", "self.assertEqual(5 * 3, 15)"]
    {
        building(TRIPLE, test).refused("vacuous-tests").says("make triple return at once");
    }
}

#[test]
fn a_test_that_expects_the_value_of_the_body_mutant_is_not_vacuous() {
    building("\n\ndef find(n):\n    return n if n > 9 else None\n", "self.assertIsNone(maths.find(2))").run().exits(0);
}

#[test]
fn a_test_of_a_file_that_has_no_mutants_is_not_vacuous() {
    let world = World::python("Add triple, and a greeting.");
    let test = new_test("self.assertEqual(open('greeting.html').read(), 'Hello')");
    world.builds(
        1,
        &[("maths.py", &format!("{CODE}{TRIPLE}")), ("greeting.html", "Hello"), ("tests/test_new.py", &test)],
    );
    assert_eq!(world.run().exits(0).json()["slices"][0]["mutants"]["caught"], 0);
}

#[test]
fn the_next_slice_does_not_see_what_was_built_from_a_mutant() {
    let uses_build = "python3 -c \"from build import maths; assert maths.triple(5) == 15\"";
    let world = World::python(&format!("**Acceptance:**\n- `{uses_build}` exits 0"));
    world.configure("checks = ['mkdir -p build && cp maths.py build']");
    world.add_slice(2, &format!("**Acceptance:**\n- `{}` exits 0", uses_build.replace("(5) == 15", "(1) == 3")));
    world.builds(1, &[("maths.py", &format!("{CODE}{TRIPLE}"))]).builds(2, &[("README.md", "Triple.")]);
    let result = world.run().exits(0).json();
    assert_eq!(
        (&result["slices"][0]["mutants"]["caught"], &result["slices"][1]["proof"]),
        (&json!(3), &json!("audit"))
    );
}

#[test]
fn a_command_that_catches_no_mutant_does_not_make_the_proof_strong() {
    for (command, level) in
        [("grep -q triple maths.py", "fair"), ("python3 -c \"import maths; assert maths.triple(5) == 15\"", "strong")]
    {
        let world = World::python(&format!("**Acceptance:**\n- `{command}` exits 0"));
        world.builds(1, &[("maths.py", &format!("{CODE}{TRIPLE}"))]);
        assert_eq!(world.run().exits(0).json()["strength"]["level"], level);
    }
}

#[test]
fn hard_coded_answers_are_refused_and_a_suppression_goes_to_the_auditor() {
    let special_case = "\n\ndef triple(n):\n    if n == 4127:\n        return 12381\n    return n\n";
    building(special_case, "self.assertEqual(maths.triple(4127), 12381)").refused("hard-coded").says("12381");
    let world = building(&TRIPLE.replace("* 3", "* 3  # type: ignore"), REAL_TEST);
    world.run().exits(0);
    assert!(world.prompt("auditor.1.1").contains("id \"suppressions\""));
}

#[test]
fn the_result_says_why_no_mutant_was_tried() {
    let world = building(TRIPLE, "maths.triple(5)");
    world.configure(&format!("checks = ['{SUITE}']\nmutation.budget = '1ms'"));
    let slice = world.run().exits(0).says("no mutant was tried").json()["slices"][0].take();
    assert_eq!(slice["mutants"]["tried"], 0);

    let world = building(TRIPLE, "maths.triple(5)");
    world.configure(&format!("checks = ['{SUITE}']\nmutation.budget = 'off'"));
    world.run().exits(0);
    world.cli("summary").says("No mutant was tried");
    world.configure("mutation.budget = 'never'");
    world.run().exits(2).says("planproof.toml:1").says("\"auto\" or \"off\"");
}

#[test]
fn a_kill_during_mutation_leaves_no_mutant_in_any_tree() {
    let world = World::python("Add triple.");
    let wait = format!(
        "maths.triple(5) or os.path.exists('{}') or os.system('{}')",
        world.path("agent/go").display(),
        world.nap()
    );
    let test = new_test(&format!("import os; {wait}; {REAL_TEST}"));
    world.builds(1, &[("maths.py", &format!("{CODE}{TRIPLE}")), ("tests/test_new.py", &test)]);
    let mutants =
        || world.sh(&format!("grep -rlx --include=maths.py '    return' {} || true", world.path("").display()));
    let mut run = world.start();
    wait_for("a test to hang on a mutant", || world.sleepers() == 1 && !mutants().is_empty());
    run.kill().unwrap();
    run.wait().unwrap();
    wait_for("the mutant to go", || world.sleepers() == 0 && mutants().is_empty());
    world.sh("touch ../agent/go");
    assert!(world.run().exits(0).json()["slices"][0]["mutants"]["caught"].as_u64() > Some(0));
    assert_eq!(world.calls(), "builder.1 auditor.1");
}

/// Builds a slice whose test checks one of two functions, and requires that all three mutants compile.
fn assert_mutants_run(before: &[(&str, &str)], check: &str, after: &[(&str, &str)], untested: &str) -> World {
    let world = World::project(before, check, "Add two functions.").with_compilers();
    without_hurry(&world);
    world.builds(1, after);
    let outcome = world.run().exits(0);
    let mutants = outcome.json()["slices"][0]["mutants"].take();
    assert_eq!((&mutants["tried"], &mutants["caught"]), (&json!(3), &json!(2)), "{outcome}");
    assert_eq!(mutants["survivors"][0]["change"], untested);
    world
}

#[test]
fn rust_inline_tests_catch_mutants_and_are_tried_on_the_old_code() {
    let manifest = "[package]\nname = 'a'\nedition = '2021'\n";
    let tests = |more: &str| {
        format!(
            "#[cfg(test)]\nmod tests {{\n    #[test]\n    fn old() {{ assert_eq!(super::max(2, 2), 2); }}\n{more}}}\n"
        )
    };
    let old = format!("#![deny(warnings)]\npub fn max(a: u8, _: u8) -> u8 {{ a }}\n{}", tests(""));
    let new = format!(
        "#![deny(warnings)]\npub fn max(a: u8, b: u8) -> u8 {{ if a < b {{ b }} else {{ a }} }}\npub fn name(a: u8) -> String {{ a.to_string() }}\n{}",
        tests(
            "    #[test]\n    fn larger() { assert_eq!(super::max(2, 5), 5); }\n    #[test]\n    fn idle() { assert_eq!(super::max(5, 2), 5); }\n"
        )
    );
    let before = [("Cargo.toml", manifest), ("src/lib.rs", &old)];
    let world = assert_mutants_run(&before, "cargo test", &[("src/lib.rs", &new)], "make name return `\"\".into()`");
    let status = world.cli("status --json").json();
    assert_eq!(
        (&status["slices"][0]["idle_tests"], &status["strength"]["level"]),
        (&json!(["idle"]), &json!("strong"))
    );
}

#[test]
fn go_mutants_compile_although_they_skip_the_use_of_an_import() {
    let test = |name: &str, holds: &str| {
        format!(
            "package m\n\nimport \"testing\"\n\nfunc {name}(t *testing.T) {{\n\tif !({holds}) {{\n\t\tt.Fatal()\n\t}}\n}}\n"
        )
    };
    let code = "package m\n\nimport \"strconv\"\n\nfunc Sum(a, b int) int {\n\treturn a + b\n}\n\nfunc Name(a int) (string, error) {\n\treturn strconv.Itoa(a), nil\n}\n";
    let before = [("go.mod", "module m\n"), ("old_test.go", &test("TestOld", "t != nil"))];
    let after = [("sum.go", code), ("sum_test.go", &test("TestSum", "Sum(2, 5) == 7"))];
    assert_mutants_run(&before, "go test ./...", &after, "make Name return `\"\", nil`");
}

#[test]
fn typescript_mutants_reach_tests_that_use_the_build() {
    let scripts = r#"{"scripts": {"test": "tsc --strict --noUnusedParameters --allowUnreachableCode false --module commonjs --outDir build sum.ts && node --test"}}"#;
    let test = |line: &str| {
        format!(
            "const assert = require('assert');\nrequire('node:test')('{line}', () => {{ assert.equal({line}, 7); }});\n"
        )
    };
    let before = [("package.json", scripts), ("sum.ts", "export {};\n"), ("test/old.js", &test("7"))];
    let code = "export const sum = (a: number, b: number): number => a + b;\nexport function name(a: number): string { return String(a); }\n";
    let after = [("sum.ts", code), ("test/sum.js", &test("require(\"../build/sum.js\").sum(2, 5)"))];
    assert_mutants_run(&before, "npm test", &after, "make name return at once");
}

#[test]
fn java_mutants_are_judged_by_a_command_without_a_report() {
    let test = |line: &str| format!("class SumTest {{ public static void main(String[] a) {{ assert {line}; }} }}\n");
    let script = "javac -d build Sum.java test/SumTest.java && java -ea -cp build SumTest\n";
    let before = [("test.sh", script), ("Sum.java", "class Sum {}\n"), ("test/SumTest.java", &test("true"))];
    let code = "class Sum {\n  static int sum(int a, int b) { return a + b; }\n  static String name(int a) { return String.valueOf(a); }\n}\n";
    let after = [("Sum.java", code), ("test/SumTest.java", &test("Sum.sum(2, 5) == 7"))];
    assert_mutants_run(&before, "sh test.sh", &after, "make name return `\"\"`");
}

#[test]
fn a_test_that_accepts_any_value_leaves_a_survivor() {
    let world =
        building("\n\ndef initials(name):\n    return name.upper()\n", "self.assertTrue(maths.initials('Ada'))");
    without_hurry(&world);
    let mutants = world.run().exits(0).json()["slices"][0]["mutants"].take();
    assert_eq!(
        (&mutants["caught"], &mutants["survivors"][0]["change"]),
        (&json!(1), &json!("make initials return `1`"))
    );
}
