//! Tests the recognition of tests, marks and assertions in each language.

use super::*;

#[test]
fn python() {
    let (last, both) = ("self.assertEqual(add(-2, -3), -5)", PYTHON.split_once("(self):\n        ").unwrap().1);
    assert_edits(
        "tests/test_calc.py",
        PYTHON,
        &[
            ("def test_add", "def check_add", REMOVED),
            ("(unittest.TestCase)", "", REMOVED),
            ("    def", "    @unittest.skip('flaky')\n    def", DISABLED),
            ("class", "pytestmark = pytest.mark.xfail\nclass", DISABLED),
            ("    def", "    def setUp(self):\n        self.skipTest('later')\n    def", DISABLED),
            (last, "# gone", FEWER_ASSERTIONS),
            (last, "self.assertEqual(-5, -5)", CHANGED),
            (last, &format!("return\n        {last}"), FEWER_ASSERTIONS),
            (last, &format!("{last}\n    def test_add(self):\n        pass"), FEWER_ASSERTIONS),
            (", -5)", ", 5)", CHANGED),
            ("assertEqual(add(-2", "assertNotEqual(add(-2", CHANGED),
            ("assertEqual(add(-2", "assertGreaterEqual(add(-2", CHANGED),
            ("test_add", "test_sums", None),
            (last, "assert add(\n            -2, -3\n        ) == -5, 'negative'", None),
            (last, &format!("total = add(-2, -3)\n        self.assertEqual(total, -5)\n        {last}"), None),
            (last, &format!("pass\n    def test_negative(self):\n        {last}"), None),
            (
                both,
                "for a, b, total in [(2, 3, 5), (-2, -3, -5)]:\n            self.assertEqual(add(a, b), total)\n",
                None,
            ),
            (
                both,
                "self.sums(2, 3, 5)\n        self.sums(-2, -3, -5)\n    def sums(self, a, b, c):\n        self.assertEqual(add(a, b), c)\n",
                None,
            ),
        ],
    );
}

#[test]
fn rust() {
    let old = "#[cfg(test)]\nmod tests {\n    #[test]\n    fn adds() {\n        assert_eq!(add(2, 3), 5, \"sum\");\n        assert_eq!(kind(0), Kind::Zero);\n        assert!(is_even(2));\n    }\n}\n";
    assert_edits(
        "src/lib.rs",
        old,
        &[
            ("#[test]", "", REMOVED),
            ("#[test]", "#[test] #[ignore]", DISABLED),
            ("#[test]", "#[test] #[should_panic]", DISABLED),
            ("cfg(test)", "cfg(any())", DISABLED),
            ("assert!(is_even(2));", "is_even(2);", FEWER_ASSERTIONS),
            ("assert!(is", "return; assert!(is", FEWER_ASSERTIONS),
            ("is_even(2)", "is_even(2) || true", CHANGED),
            ("), 5,", "), 6,", CHANGED),
            ("Kind::Zero", "Kind::One", CHANGED),
            ("(is_even", "(!is_even", CHANGED),
            ("\"sum\"", "\"the sum\"", None),
            ("add(2, 3)", "add(2_u8, 3) /* small */", None),
        ],
    );
    assert_eq!(examine_files(&[("src/lib.rs", "#[cfg(test)]\nmod tests;\n", "fn a() {}\n")]).violations.len(), 1);
    assert_eq!(
        examine_files(&[("src/a.rs", old, "#[cfg(test)]\nmod more;"), ("src/a/more.rs", "", old)]).violations.len(),
        0
    );
    assert_eq!(examine_files(&[("tests/a.rs", old, ""), ("tests/old/a.rs", "", old)]).violations.len(), 1);
}

#[test]
fn javascript_and_typescript() {
    let old = "describe('calc', () => {\n  it('adds numbers', () => {\n    expect(add(2, 3)).toBe(5);\n    expect(name()).toEqual('calc');\n  });\n});\n";
    for path in ["src/calc.test.js", "src/calc.spec.ts"] {
        assert_edits(
            path,
            old,
            &[
                ("it(", "it.skip(", DISABLED),
                ("describe(", "xdescribe(", DISABLED),
                ("it(", "it.failing(", DISABLED),
                ("numbers',", "numbers', { skip: true },", DISABLED),
                ("  it(", "  it.only('mine', () => {});\n  it(", DISABLED),
                (".toBe(5)", ".not.toBe(5)", CHANGED),
                (".toBe(5)", ".toBeDefined()", CHANGED),
                ("expect(name()).toEqual('calc');", "", FEWER_ASSERTIONS),
                ("expect(name()).toEqual('calc')", "assert.strictEqual(name(), \"calc\")", None),
                ("adds numbers", "adds two numbers", None),
            ],
        );
        assert_eq!(examine_files(&[(path, old, ""), ("test/calc.js", "", old)]).violations.len(), 1);
        assert_eq!(examine_files(&[(path, old, ""), ("test/sum.test.ts", "", old)]).violations.len(), 0);
    }
}

#[test]
fn a_chain_of_expectations_counts_and_an_import_does_not() {
    let old =
        "const App = require('app').App;\nit('serves', () => request(App).get('/').expect('ETag', 'a').expect(200));\n";
    assert_edits(
        "test/app.js",
        old,
        &[("200", "404", CHANGED), (".expect('ETag', 'a')", "", CHANGED), ("'app'", "'node:app'", None)],
    );
}

#[test]
fn go() {
    let old = "package calc\n\nfunc TestAdd(t *testing.T) {\n\tfor _, c := range []row{{name: \"small\", a: 2, want: 5}, {name: \"big\", a: 70, want: 73}} {\n\t\tif got := Add(c.a, 3); got != c.want {\n\t\t\tt.Errorf(\"got %d\", got)\n\t\t}\n\t}\n}\n";
    assert_edits(
        "calc_test.go",
        old,
        &[
            ("TestAdd", "testAdd", REMOVED),
            ("\tfor", "\tt.Skip()\n\tfor", DISABLED),
            ("package", "//go:build never\n\npackage", DISABLED),
            ("t.Errorf", "t.Logf", FEWER_ASSERTIONS),
            ("\t\tif", "\t\tif c.a > 9 {\n\t\t\tcontinue\n\t\t}\n\t\tif", FEWER_ASSERTIONS),
            ("want: 73", "want: 74", CHANGED),
            (", {name: \"big\", a: 70, want: 73}", "", CHANGED),
            ("!=", "==", CHANGED),
            ("func", "func TestMain(m *testing.M) {\n\tos.Exit(0)\n}\nfunc", ALTERED),
            ("\"got %d\"", "\"Add gave %d\"", None),
            ("\"big\"", "\"large\"", None),
        ],
    );
}

#[test]
fn java() {
    let old = "class CalcTest {\n  @Test\n  void adds() {\n    assertEquals(5, add(2, 3));\n    assertThrows(Overflow.class, () -> add(MAX, 1));\n  }\n}\n";
    assert_edits(
        "src/test/java/CalcTest.java",
        old,
        &[
            ("@Test", "", REMOVED),
            ("class", "@Disabled class", DISABLED),
            ("assertEquals", "assumeTrue(false); assertEquals", DISABLED),
            ("assertEquals(5, add(2, 3));", "", FEWER_ASSERTIONS),
            ("Overflow.class", "Exception.class", CHANGED),
            ("assertEquals(5, add(2, 3))", "assertThat(add(2, 3)).isEqualTo(5)", None),
        ],
    );
}

#[test]
fn each_style_of_assertion_counts() {
    let styles = [
        (
            "test_a.py",
            "def test_a(self):\n    run()\n    HERE\n",
            "self.fail('no')|pytest.fail('no')|pytest.warns(Old, run)",
        ),
        (
            "a.test.js",
            "test('a', (t) => { run(); HERE; });",
            "t.is(a, 1)|t.deepEqual(a, b)|a.should.equal(1)|verify(a)",
        ),
        (
            "a_test.go",
            "package a\nfunc TestA(t *testing.T) {\nrun()\nHERE\n}\n",
            "require.NoError(t, err)|t.Fatal(err)|if a {\npanic(1)\n}",
        ),
        (
            "tests/a.rs",
            "#[test] fn a() { run(); HERE; }",
            "run().unwrap_err()|each! { assert_eq!(a, 1); }|debug_assert!(a)",
        ),
    ];
    for (path, form, assertions) in styles {
        for assertion in assertions.split('|') {
            assert_edits(path, &form.replace("HERE", assertion), &[(assertion, "other()", FEWER_ASSERTIONS)]);
        }
    }
}

#[test]
fn a_call_that_only_resembles_an_assertion_may_be_removed() {
    let calls = [
        ("test_a.py", "def test_a(self):\n    assert a\n    HERE\n", "self.start(1)|job.fail()|t.join(1)|print(1)"),
        (
            "a.test.js",
            "test('a', () => { assert(a); HERE; });",
            "require('a')|require.resolve('a')|set.is(1)|Boom.Error(1)",
        ),
        (
            "a_test.go",
            "package a\nfunc TestA(t *testing.T) {\nassertA(t)\nHERE\n}\n",
            "if a {\nfmt.Errorf(b)\n}|if a {\nt.Log(b)\n}",
        ),
        (
            "tests/a.rs",
            "#[test] fn a() { assert!(a); HERE; }",
            "run().expect(\"it runs\")|each! { print!(a); }|each! { assert (a); }",
        ),
    ];
    for (path, form, calls) in calls {
        for call in calls.split('|') {
            assert_edits(path, &form.replace("HERE", call), &[(call, "other()", None)]);
        }
    }
}

#[test]
fn a_message_may_change_and_a_value_may_not() {
    let cases = [
        (
            "test_a.py",
            "def test_a(self):\n    HERE\n",
            "self.assertIn(a, b, msg='WORDS')|self.assertTrue(a, 'WORDS')|self.fail('WORDS')|'WORDS'\n    assert a",
            "self.assertIn(a, b, key='WORDS')|self.assertAlmostEqual(a, b, 'WORDS')|self.assertEqual('WORDS', a)",
        ),
        (
            "a.test.js",
            "it('a', (t) => { HERE });",
            "assert.equal(a, 1, 'WORDS')|t.ok(a, 'WORDS')",
            "expect(a, b).to.equal('WORDS')|assert.equal(a, 'WORDS')",
        ),
        (
            "ATest.java",
            "class ATest { @Test void a() { HERE; } }",
            "assertEquals(\"WORDS\", 1, a)|assertTrue(\"WORDS\", a)|assertTrue(a, \"WORDS\")|assertWithMessage(\"WORDS\").that(a).isTrue()",
            "assertEquals(\"WORDS\", a)|assertEquals(\"WORDS\", a, \"why\")",
        ),
        (
            "a_test.go",
            "package a\nfunc TestA(t *testing.T) {\nHERE\n}\n",
            "t.Errorf(\"WORDS\", a)|assert.Equal(t, a, b, \"WORDS\")|t.Run(\"WORDS\", func(t *testing.T) { assertA(t) })",
            "assert.Equal(t, a, \"WORDS\")|assert.Error(t, \"WORDS\")|checkAll(t, \"WORDS\")",
        ),
    ];
    for (path, form, messages, values) in cases {
        for (calls, kind) in [(messages, None), (values, CHANGED)] {
            for call in calls.split('|') {
                assert_edits(path, &form.replace("HERE", call), &[("WORDS", "other", kind)]);
            }
        }
    }
    assert_edits(
        "tests/a.rs",
        "#[test] fn a() { assert_eq!(run(), -1); }",
        &[("-1", "1", CHANGED), ("-1", "- 1,", None)],
    );
    assert_edits(
        "ATest.java",
        "class ATest { @Test void a() { assertEquals(1.5, a, 0.1); } }",
        &[("1.5", "2.5", CHANGED), ("0.1", "9.9", CHANGED)],
    );
}

#[test]
fn only_the_frameworks_own_marks_disable_a_test() {
    assert_edits(
        "test_a.py",
        "def test_a():\n    assert a\n",
        &[
            ("assert", "pytest.xfail('later')\n    assert", DISABLED),
            ("assert", "reader.skip(1)\n    solver.assume(1)\n    assert", None),
            ("assert", "sys.exit(0)\n    assert", FEWER_ASSERTIONS),
            ("def", "__test__ = False\ndef", DISABLED),
            ("def", "yaml = pytest.importorskip('yaml')\ndef", DISABLED),
            ("def", "pytest.skip(allow_module_level=True)\ndef", DISABLED),
            ("def", "@pytest.fixture\ndef", REMOVED),
            ("def", "@pytest.mark.slow\ndef", None),
        ],
    );
    assert_edits(
        "a.test.js",
        "it('a', () => { assert(a); });",
        &[
            ("it(", "fit(", DISABLED),
            ("'a',", "'a', { skip: false },", None),
            ("it(", "itSkipped(", DISABLED),
            ("it(", "items(", REMOVED),
        ],
    );
    assert_edits(
        "tests/a.rs",
        "#[test]\nfn a() { assert!(a); }",
        &[
            ("fn", "#[cfg_attr(unix, ignore)] fn", DISABLED),
            ("fn", "#[cfg_attr(unix, inline)] fn", None),
            ("#", "#![cfg(never)]\n#", DISABLED),
            ("#", "#![cfg(test)]\n#", None),
            ("#[test]", "#[tokio::test]", None),
            ("#[test]", "#[inline]", REMOVED),
        ],
    );
    assert_edits(
        "ATest.java",
        "class ATest { @Test void a() { assertTrue(a); } }",
        &[
            ("@Test", "@Test(expected = Error.class)", DISABLED),
            ("@Test", "@Test(enabled = false)", DISABLED),
            ("@Test", "@Test @EnabledOnOs(MAC)", DISABLED),
            ("@Test", "@Test @DisabledOnOs(LINUX)", DISABLED),
            ("@Test", "@Test(timeout = 5)", None),
            ("@Test", "@Test private", REMOVED),
        ],
    );
    assert_edits(
        "ATest.java",
        "class ATest extends TestCase { void testA() { assertTrue(a); } }",
        &[("testA", "a", REMOVED), (" extends TestCase", "", REMOVED)],
    );
}

#[test]
fn the_rows_of_a_table_are_expectations() {
    assert_edits(
        "test_a.py",
        "@pytest.mark.parametrize('a', [1, 2])\ndef test_a(a):\n    assert run(a)\n",
        &[(", 2", "", CHANGED), (", 2", ", 2, 3", None), ("2]", "pytest.param(2, marks=pytest.mark.skip)]", DISABLED)],
    );
    assert_edits(
        "a.test.js",
        "it.each([1, 2])('a', (a) => { assert(run(a)); });",
        &[(", 2", "", CHANGED), (", 2", ", 2, 3", None)],
    );
    assert_edits(
        "ATest.java",
        "class ATest { @ParameterizedTest @ValueSource(ints = {1, 2}) void a(int a) { assertTrue(run(a)); } }",
        &[(", 2", "", CHANGED)],
    );
    assert_edits(
        "tests/a.rs",
        "#[rstest] #[case(1)] #[case(2)] fn a(a: u8) { assert!(run(a)); }",
        &[(" #[case(2)]", "", CHANGED)],
    );
    assert_edits(
        "src/a.rs",
        "mod tests { case!(one, 1, 2); case!(two, 3, 4); }",
        &[("4", "5", CHANGED), (" case!(two, 3, 4);", "", REMOVED)],
    );
    assert_edits("src/a.rs", "mod units { case!(one, 1, 2); }\n#[test] fn a() {}", &[("2", "5", None)]);
    assert_edits(
        "tests/a.rs",
        "proptest! { #[test] fn a(b in 0..9) { assert_eq!(run(b), 1); } }",
        &[("1)", "2)", CHANGED), ("assert_eq", "return; assert_eq", FEWER_ASSERTIONS)],
    );
}
