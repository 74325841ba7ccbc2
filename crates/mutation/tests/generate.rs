//! Tests of which mutants a change gets. `cli/tests/cli/mutants.rs` compiles and runs them.
#![cfg(test)]

use planproof_gates::{FileChange, Text, syntax};
use planproof_mutation::generate::{ChangedCode, MutantKind, of_change};

fn mutants(path: &str, old: &str, new: &str) -> ChangedCode {
    let old = if old.is_empty() { Text::Absent } else { Text::Whole(old.to_owned()) };
    of_change(&[FileChange { path: path.to_owned(), old, new: Text::Whole(new.to_owned()) }])
}

/// Returns each function's first body mutant and the expression mutants, and checks that every mutant parses.
fn described(path: &str, old: &str, new: &str) -> Vec<String> {
    let mut found = mutants(path, old, new).mutants;
    for mutant in &found {
        let text = mutant.apply(new).unwrap();
        assert!(text != new && !syntax::parse(path, &text).unwrap().root_node().has_error(), "{text}");
    }
    found.retain(|mutant| mutant.kind != MutantKind::Subtle);
    found.dedup_by(|a, b| a.kind == MutantKind::Body && b.kind == MutantKind::Body && a.function == b.function);
    found.into_iter().map(|mutant| format!("{}: {}", mutant.line, mutant.change)).collect()
}

#[test]
fn each_language_gets_a_body_mutant_and_then_operators_and_constants() {
    for (path, text, body) in [
        ("a.py", "def f(a):\n    return a < 3\n", "return at once"),
        ("a.js", "export const f = (a) =>\n  a < 3;\n", "return at once"),
        ("a.ts", "class A { f(a: number): boolean {\n  return a < 3; } }\n", "return at once"),
        ("a.rs", "fn f(a: u8) -> Result<bool, E> {\n    Ok(a < 3) }\n", "return `Ok(false)`"),
        ("a.go", "package a; func f(a int) (ok bool, err error) {\n\treturn a < 3, nil }\n", "return `false, nil`"),
        ("A.java", "class A { boolean f(int a) {\n  return a < 3; } }\n", "return `false`"),
    ] {
        let expected = [&format!("1: make f {body}"), "2: replace `<` with `>=` in f", "2: replace `3` with `4` in f"];
        assert_eq!(described(path, "", text), expected, "{path}");
    }
}

#[test]
fn only_changed_functions_and_lines_are_mutated() {
    let old = "def f(a):\n    return a + a\n\n\ndef g(a):\n    b = a * a\n    return b\n";
    let new = "LIMIT = 7\n\n\ndef g(a):\n    b = a * a\n    return -b\n\n\ndef f(a):\n    # Twice.\n    return a+a\n";
    assert_eq!(
        described("a.py", old, new),
        ["1: replace `7` with `8`", "4: make g return at once", "6: replace `-b` with `b` in g"]
    );
}

#[test]
fn tests_examples_and_versions_are_not_mutated() {
    let function = "fn f() -> u8 { 1 + 1 }\n";
    let inline = format!("#[cfg(test)]\nmod tests {{ {function} }}\n");
    for (path, text) in
        [("tests/a.rs", function), ("examples/a.rs", function), ("src/a.rs", &inline), ("a.py", "VERSION = '2'\n")]
    {
        assert_eq!(described(path, "", text), [""; 0], "{path}");
    }
}

#[test]
fn no_mutant_just_throws_or_changes_nothing() {
    let guard = "def f(a):\n    if a < 0:\n        raise ValueError(1 + 1)\n";
    assert_eq!(described("a.py", "", guard), ["1: make f return at once", "2: skip the branch for `a < 0` in f"]);
    assert_eq!(described("a.py", "", "def f(a):\n    '''Later.'''\n    pass\n"), ["1: make f return `1`"]);
    assert_eq!(described("a.rs", "", "fn f() -> Option<u8> { None }\nfn g() {}\n"), ["1: make f return `Some(0)`"]);
    assert_eq!(described("a.js", "", "function f(a) { return 'a' + a }\n"), ["1: make f return at once"]);
}

#[test]
fn code_that_does_not_parse_is_reported_and_the_rest_is_mutated() {
    let found = mutants("a.py", "", "def f(a):\n    return a\n\n\ndef g(a):\n    return a +* ) 1\n");
    assert_eq!(found.unparsed, ["a.py"]);
    assert!(!found.mutants.is_empty() && found.mutants.iter().all(|mutant| mutant.line == 1));
    assert_eq!(mutants("a.py", "", &format!("x = {}1{}\n", "(".repeat(999), ")".repeat(999))).unparsed, ["a.py"]);
}

#[test]
fn no_fragment_of_any_language_causes_a_panic() {
    let fragments = "def é(a): return 'é' if a else \"\"\nfn a() -> Result<> { if !é { -1 } } func (a) b() (c, d) { x('') } \
                     class A { int a() { if (é) é(); } } const é = () => `é`; function* g() { yield \"é\" }";
    for path in ["a.py", "a.ts", "a.js", "a.rs", "a.go", "A.java"] {
        for (at, _) in fragments.char_indices() {
            for text in [&fragments[at..], &fragments[..at]] {
                assert!(mutants(path, "", text).mutants.iter().all(|mutant| mutant.apply(text).is_some()), "{text}");
            }
        }
    }
}
