//! Tests that a test that is edited in place must stay as strict as it was.

use super::*;

#[test]
fn an_expected_value_is_followed_to_where_it_is_written() {
    let old = "LIMIT = 10\nSPARE = 20\n\ndef check_sum(a):\n    assert add(a) == 30\n\ndef make(a):\n    return a\n\n\
               def test_a():\n    total = 40\n    unused = 50\n    made = make(60)\n    expected = load(70)\n    check_sum(80)\n    \
               check_other(90)\n    assert run(made, SPARE_2) == total + LIMIT\n    use(SPARE, unused)\n";
    let edits = [
        ("10", CHANGED),
        ("20", None),
        ("30", CHANGED),
        ("40", CHANGED),
        ("50", None),
        ("60", None),
        ("70", CHANGED),
        ("80", CHANGED),
        ("90", CHANGED),
    ];
    assert_edits("test_a.py", old, &edits.map(|(value, kind)| (value, "11", kind)));
    assert_edits(
        "test_a.py",
        old,
        &[("    assert add(a) == 30", "    pass", FEWER_ASSERTIONS), ("    check_sum(80)\n", "", FEWER_ASSERTIONS)],
    );
}

#[test]
fn a_constant_is_compared_by_value_not_by_name() {
    let old = "LIMIT = 10\ndef test_a():\n    assert run() == LIMIT\n";
    assert_edits(
        "test_a.py",
        old,
        &[
            (old, &old.replace("LIMIT", "MOST"), None),
            ("== LIMIT", "== 10", None),
            ("== LIMIT", "!= 10", CHANGED),
            ("== LIMIT", "== OTHER", CHANGED),
        ],
    );
}

#[test]
fn a_value_that_was_expected_twice_is_still_expected_twice() {
    assert_edits(
        "test_a.py",
        "def test_a():\n    assert run() == [7, 7, 8]\n",
        &[("7, 7", "7", CHANGED), ("[7, 7, 8]", "[7, 7, 8,]", None)],
    );
}

#[test]
fn a_long_string_may_be_split_but_not_shortened() {
    let old = "it('a', () => { const want = 'the first half, the second'; assert.equal(run(), want); });";
    assert_edits(
        "a.test.js",
        old,
        &[
            ("half, ", "half, ' + '", None),
            ("half, the second", "half", CHANGED),
            ("second", "second and more", CHANGED),
        ],
    );
}

#[test]
fn an_assertion_may_be_restyled_but_not_loosened() {
    let old = "def test_a(self):\n    self.assertEqual(run(), other())\n    assert size() < 5\n    self.assertTrue(is_on())\n";
    assert_edits(
        "test_a.py",
        old,
        &[
            ("self.assertEqual(run(), other())", "assert run() == other()", None),
            ("self.assertEqual(run(), other())", "self.assertIsNotNone(run())", CHANGED),
            ("assertEqual", "assertIn", CHANGED),
            ("< 5", "<= 5", CHANGED),
            ("< 5", "> 5", CHANGED),
            ("self.assertTrue(is_on())", "assert is_on()", None),
            ("assertTrue", "assertFalse", CHANGED),
            ("is_on()", "is_on() or is_off()", CHANGED),
            ("is_on()", "is_on() and is_up()", None),
        ],
    );
    let go = "package a\nfunc TestA(t *testing.T) {\nif a != b {\nt.Fail()\n}\n}\n";
    assert_edits("a_test.go", go, &[("b {", "b || c == d {", None)]);
}

#[test]
fn assertions_may_be_merged_if_no_value_is_lost() {
    let (two, old) = ("a() == 1\n    assert b() == 2", "def test_a():\n    assert a() == 1\n    assert b() == 2\n");
    assert_edits(
        "test_a.py",
        old,
        &[
            (two, "(a(), b()) == (1, 2)", None),
            (two, "a() == 1\n    b(2)", FEWER_ASSERTIONS),
            ("assert b() == 2", "check_b(2)", None),
            ("assert b() == 2", "check_b(3)", FEWER_ASSERTIONS),
            ("assert b() == 2", "check_b(2)\ndef check_b(b):\n    pass", FEWER_ASSERTIONS),
            (&old[18..], "for one, want in [(a, 1), (b, 2)]:\n        one(want)\n", FEWER_ASSERTIONS),
        ],
    );
    assert_edits(
        "test_a.py",
        "def test_a():\n    assert a()\n    assert b()\n",
        &[("\n    assert b()", "", FEWER_ASSERTIONS)],
    );
    let description = |new| examine_files(&[("test_a.py", old, new)]).violations.remove(0).what;
    assert_eq!(description("def test_a():\n    assert a() == 1\n"), "has 1 of its 2 assertions");
    assert_eq!(description("def test_a():\n    a()\n"), "no longer has an assertion of its own");
}

#[test]
fn a_test_without_assertions_must_still_do_its_work() {
    assert_edits(
        "test_a.py",
        "def test_a():\n    load()\n",
        &[
            ("load()", "pass", FEWER_ASSERTIONS),
            ("load()", "return\n    load()", FEWER_ASSERTIONS),
            ("load()", "read()\n    return", None),
            ("load()", "assert LOADED", None),
        ],
    );
    assert_edits("test_a.py", "def test_a():\n    pass\n", &[("pass", "...", None)]);
}

#[test]
fn a_return_counts_only_if_it_can_skip_an_assertion() {
    let old = "it('a', () => { start(); assert(a); });";
    assert_edits(
        "a.test.js",
        old,
        &[
            ("start()", "start(() => { return 1; })", None),
            ("assert(a)", "start(() => { return; assert(a); })", FEWER_ASSERTIONS),
            ("assert(a)", "start(() => { assert(a); return; other(); })", None),
            ("assert(a)", "if (b) { assert(c); } assert(a)", None),
        ],
    );
}

#[test]
fn a_skip_may_be_reworded_but_not_widened() {
    assert_edits(
        "test_a.py",
        "@pytest.mark.skipif(is_windows(), reason='paths')\ndef test_a():\n    assert a\n",
        &[
            ("is_windows()", "sys.platform == 'win32'", None),
            ("'paths'", "'slashes'", None),
            ("is_windows()", "is_windows() and is_old()", None),
            ("is_windows()", "is_windows() or is_linux()", DISABLED),
            ("is_windows()", "True", DISABLED),
            ("skipif(is_windows(), ", "skip(", DISABLED),
            ("@pytest.mark.skipif(is_windows(), reason='paths')\n", "", None),
        ],
    );
    assert_edits(
        "tests/a.rs",
        "#[cfg(unix)] #[test] fn a() { assert!(a); }",
        &[("unix", "any()", DISABLED), ("unix", "not(windows)", None)],
    );
    assert_edits("test_a.py", "@skip\ndef test_a():\n    assert a\n", &[("assert a", "start()\n    assert a", None)]);
}

#[test]
fn a_test_may_follow_a_rename_in_the_code() {
    let (old, new) =
        ("def test_a():\n    assert kind() == Kind.Zero\n", "def test_a():\n    assert kind() == Kind.Nought\n");
    let with = |path, before, after| harms(&[("test_a.py", old, new), (path, before, after)]);
    assert_eq!(with("kinds.py", "Zero = 0", "Nought = 0"), []);
    assert_eq!(with("kinds.py", "Zero = 0", "Zero = 0\nNought = 1"), [ViolationKind::Changed]);
    assert_eq!(with("NOTES.md", "Zero", "Nought"), [ViolationKind::Changed]);
    assert_eq!(with("tests/kinds.py", "Zero = 0", "Nought = 0"), [ViolationKind::Changed]);
}

#[test]
fn a_violation_gives_the_new_line_and_the_lost_values() {
    let old = "def test_a():\n    assert run() == ('one', 2)\n";
    let violation =
        examine_files(&[("test_a.py", old, "import a\n\ndef test_a():\n    assert run() == 3\n")]).violations.remove(0);
    assert_eq!((violation.line, &*violation.what), (3, "no longer checks with \"one\", 2"));
    assert!(violation.old.ends_with("2)") && violation.new.ends_with('3'));
}

#[test]
fn an_equivalent_matcher_of_the_same_framework_is_allowed() {
    assert_edits(
        "test_a.py",
        "def test_a(self):\n    self.assertEquals(1, run(2))\n    self.assertEqual(find(), None)\n    self.assert_(is_on(3))\n",
        &[
            ("assertEquals(1, run(2))", "assertEqual(run(2), 1)", None),
            ("assertEqual(find(), None)", "assertIs(find(), None)", None),
            ("assert_(", "assertTrue(", None),
            ("assertEquals(1, run(2))", "assertIsInstance(1, run(2))", CHANGED),
        ],
    );
    assert_edits(
        "ATest.java",
        "class ATest { @Test void a() { assertEquals(a, b); assertThat(c).isTrue(); } }",
        &[
            ("assertEquals", "assertNotEquals", CHANGED),
            ("assertThat(c).isTrue()", "assertTrue(c)", None),
            ("isTrue", "isFalse", CHANGED),
        ],
    );
}

#[test]
fn helpers_and_data_are_followed_in_each_language() {
    let script = "const WANT = 10;\nconst one = (a: number) => assert(a < 20);\nfunction two<T>(a: T) { assert(a > 30); }\n\
                  it('a', () => { one(1); two(2); assert.equal(run(), WANT); });";
    let java =
        "class ATest { int WANT = 10; void one() { assertTrue(a < 20); two(); } void two() { assertTrue(a > 30); }
                @Test void a() { one(); assertEquals(WANT, run()); } }";
    let rust = "const WANT: u8 = 10; fn one() { assert!(a < 20); } macro_rules! two { () => { assert!(a > 30) } }
                #[test] fn a() { one(); two!(); assert_eq!(run(), WANT); }";
    let go = "package a\nvar want = 10\nfunc one(t *testing.T) {\nassert.Less(t, a, 20)\nassert.Less(t, 30, a)\n}\n\
              func TestA(t *testing.T) {\none(t)\nassert.Equal(t, want, run())\n}\n";
    for (path, old) in
        [("a.test.ts", script), ("a.test.tsx", script), ("ATest.java", java), ("tests/a.rs", rust), ("a_test.go", go)]
    {
        assert_edits(path, old, &["10", "20", "30"].map(|value| (value, "99", CHANGED)));
    }
    let (helper, test) = ("def same(a):\n    assert a == 10\n", "def test_a():\n    assert run() == 10\n");
    let calling = "def test_a():\n    same(run())\n";
    assert_eq!(harms(&[("tests/test_a.py", test, calling), ("tests/util.py", "", helper)]), []);
    assert_eq!(harms(&[("tests/test_a.py", test, calling)]), [ViolationKind::FewerAssertions]);
}

#[test]
fn a_test_is_left_to_mutants_unless_it_was_only_renamed_reformatted_or_appended_to() {
    let old = "def helper():\n    return 1\n\ndef test_a():\n    for n in ROWS:\n        assert run(n)\n        assert helper()\n";
    for (from, to, is_touched) in [
        ("test_a", "test_b", false),
        ("run(n)", "run( n )  # Why.", false),
        ("assert helper()\n", "assert helper()\n    assert other()\n", false),
        ("assert helper()", "assert helper() or True", true),
        ("        assert helper", "    assert helper", true),
        ("run(n)", "True", true),
        ("return 1", "return run", true),
    ] {
        let found = examine_files(&[("test_a.py", old, &old.replace(from, to))]);
        assert_eq!(found.old_tests[0].is_touched, is_touched, "{to}");
    }
}

#[test]
fn removing_one_of_two_equal_data_lines_is_noticed() {
    assert_eq!(examine_files(&[("tests/rows.csv", "1\n1\n", "1\n")]).concerns.len(), 1);
}

#[test]
fn a_changed_row_is_one_violation_of_the_test_that_uses_its_table() {
    let group = |name: &str| {
        format!(
            "describe('{name}', () => {{\n  const tests = [\n    {{ name: 'a', input: 1, expected: '{name}' }},\n    {{ name: 'b', input: 2, expected: 'b' }},\n  ];\n  \
             for (const t of tests) {{\n    it(t.name, () => {{ expect(run(t.input)).toBe(t.expected); }});\n  }}\n}});\n"
        )
    };
    let names = ["parse", "print", "merge"];
    let old = names.map(group).concat();
    for name in names {
        let new = old.replace(&format!("expected: '{name}'"), "expected: 'other'");
        let violations = crate::examine_files(&[("a.test.js", &old, &new)]).violations;
        let [violation] = &violations[..] else { panic!("{violations:?}") };
        assert_eq!(violation.name, name);
        assert!(
            violation.old.contains(&format!("expected: '{name}'")) && violation.new.contains("'other'"),
            "{violation:?}"
        );
    }
}
