//! Finds the lines that skip a test on every machine, in Rust, Python, JavaScript, TypeScript, Go and Java.
//!
//! Parsing each test file would cost many times the rest of a scan. So a mark must start its line, and the blocks
//! around it are known by their indentation. A mark inside any block that may be a condition is not reported.

use memchr::memmem;
use planproof_model::dead_end::Place;
use planproof_model::files::{extension, is_test};

use crate::comments;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Language {
    Rust,
    Python,
    JavaScript,
    Go,
    Java,
}

/// How a line disables tests.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Mark {
    /// An attribute, which no block around it can make conditional.
    Attribute,
    /// A statement that declares a skipped test or group.
    Declaration,
    /// A call that ends the test that it is in.
    Call,
}

/// Returns whether the file has an option with which Cargo or nextest runs the tests that are marked `#[ignore]`.
pub fn runs_ignored_tests(bytes: &[u8]) -> bool {
    let is_option = |at: usize| ["-", "--include", "--run"].iter().any(|start| bytes[..at].ends_with(start.as_bytes()));
    memmem::find_iter(bytes, "-ignored").any(is_option)
}

impl Language {
    /// Returns the language of a file that may hold tests.
    pub fn of_tests(path: &str) -> Option<Self> {
        let language = match extension(path) {
            "rs" => return Some(Self::Rust),
            "py" => Self::Python,
            "js" | "jsx" | "mjs" | "cjs" | "ts" | "tsx" | "mts" | "cts" => Self::JavaScript,
            "go" if path.ends_with("_test.go") => return Some(Self::Go),
            "java" => Self::Java,
            _ => return None,
        };
        if is_test(path) { Some(language) } else { None }
    }

    /// Returns the words to search a file for. Every mark contains one of them.
    fn clues(self) -> &'static [&'static str] {
        match self {
            Self::Rust => &["#[ignore"],
            Self::Python => &["skip", "SkipTest"],
            Self::JavaScript => &["skip", "xit", "xtest", "xdescribe", ".fixme"],
            Self::Go => &[".Skip"],
            Self::Java => &["Disabled", "Ignore", "enabled"],
        }
    }

    pub fn may_skip(self, bytes: &[u8]) -> bool {
        self.clues().iter().any(|clue| memmem::find(bytes, clue.as_bytes()).is_some())
    }

    /// Returns the lines of the file that always skip a test.
    pub fn skips(self, path: &str, text: &str) -> Vec<Place> {
        let clues = self.clues().iter().flat_map(|clue| memmem::find_iter(text.as_bytes(), clue.as_bytes()));
        let mut starts: Vec<_> = clues.map(|at| text[..at].rfind('\n').map_or(0, |end| end + 1)).collect();
        starts.sort_unstable();
        starts.dedup();
        starts.retain(|start| self.always_skips(text, *start));
        let Some(last) = starts.last() else { return Vec::new() };
        let quoted = comments::strings_and_comments(path, text, *last);
        let is_code = |start: &usize| {
            let next = quoted.partition_point(|range| range.end <= *start);
            quoted.get(next).is_none_or(|range| range.start >= *start)
        };
        let (mut line, mut counted) = (1, 0);
        let place = |start: usize| {
            line += memchr::memchr_iter(b'\n', &text.as_bytes()[counted..start]).count();
            counted = start;
            Place::new(path, line, text[start..].lines().next().unwrap_or_default())
        };
        starts.iter().copied().filter(is_code).map(place).collect()
    }

    /// Returns whether the line at the byte offset `start` skips a test without a condition.
    fn always_skips(self, text: &str, start: usize) -> bool {
        let (above, rest) = text.split_at(start);
        let code = rest.trim_start();
        let mut blocks = enclosing_blocks(above, rest.len() - code.len());
        match self.mark(code) {
            None => false,
            Some(Mark::Attribute) => true,
            Some(Mark::Declaration) => blocks.all(|block| self.opens_group(block.opening)),
            Some(Mark::Call) => match blocks.next() {
                None => self == Self::Python,
                Some(test) => {
                    self.opens_test(test.opening)
                        && !test.body.contains("return")
                        && blocks.all(|block| self.opens_group(block.opening))
                        // A Go file with a build constraint may be the stand-in for one platform.
                        && !(self == Self::Go && above.contains("//go:build "))
                }
            },
        }
    }

    /// Classifies the start of `code`, which goes on to the end of the file.
    fn mark(self, code: &str) -> Option<Mark> {
        let line = code.lines().next()?;
        let (name, rest) = code.split_at(code.find(|c: char| !c.is_alphanumeric() && !"_.@".contains(c))?);
        let arguments = rest.strip_prefix('(').map(str::trim_start);
        let starts_arguments = |start: &str| arguments.is_some_and(|arguments| arguments.starts_with(start));
        let method = name.rsplit(['.', '@']).next()?;
        let is_mark = match self {
            Self::Rust => {
                line.starts_with("#[") && ["#[ignore]", "#[ignore ", "#[ignore="].iter().any(|mark| line.contains(mark))
            }
            Self::Java => {
                name.starts_with('@')
                    && byte_pattern!(r"@([\w.]+\.)?(Disabled|Ignore)\b|^@Test\(.*\benabled *= *false").is_match(line)
            }
            Self::Python if name.starts_with('@') => {
                method == "skip" || (method.eq_ignore_ascii_case("skipif") && starts_arguments("True,"))
            }
            Self::Python if name == "pytestmark" => {
                byte_pattern!(r"^pytestmark *= *\[?(pytest\.)?mark\.skip\b").is_match(line)
            }
            Self::Python => {
                ["pytest.skip", "self.skipTest"].contains(&name) || (name == "raise" && line.contains("SkipTest"))
            }
            Self::Go => ["Skip", "Skipf", "SkipNow"].contains(&method) && name.split('.').count() == 2,
            Self::JavaScript if ["this.skip", "test.skip"].contains(&name) && starts_arguments(")") => {
                return Some(Mark::Call);
            }
            Self::JavaScript => {
                let is_titled = ["'", "\"", "`"].into_iter().any(starts_arguments);
                let first = name.split('.').next()?;
                let has_modifier = name.split('.').any(|part| part == "skip" || part == "fixme");
                let has_option = || byte_pattern!(r#", *\{[^{}]*\bskip: *(true\b|['"])"#).is_match(line);
                match first {
                    "xit" | "xtest" | "xdescribe" => is_titled || method == "each",
                    "it" | "test" | "specify" | "describe" | "suite" | "context" if has_modifier => {
                        is_titled || method == "each"
                    }
                    "it" | "test" | "describe" | "suite" => is_titled && line.contains("skip:") && has_option(),
                    _ => false,
                }
            }
        };
        if !is_mark {
            return None;
        }
        Some(match self {
            Self::Rust | Self::Java => Mark::Attribute,
            Self::Python if name.starts_with('@') || name == "pytestmark" => Mark::Declaration,
            Self::JavaScript => Mark::Declaration,
            Self::Python | Self::Go => Mark::Call,
        })
    }

    fn opens_test(self, line: &str) -> bool {
        match self {
            Self::Python => line.trim_start_matches("async ").starts_with("def test"),
            Self::Go => line.starts_with("func Test") || line.starts_with("t.Run("),
            _ => ["it(", "test(", "specify("].iter().any(|call| line.starts_with(call)),
        }
    }

    fn opens_group(self, line: &str) -> bool {
        match self {
            Self::Python => line.starts_with("class "),
            Self::Go => self.opens_test(line),
            _ => ["describe", "suite", "context", "test.describe"].iter().any(|call| line.starts_with(call)),
        }
    }
}

/// A block that contains a line.
struct Block<'a> {
    /// The block's first line, trimmed.
    opening: &'a str,
    /// The text from the end of that line to the line inside.
    body: &'a str,
}

/// Returns the blocks that are open at the end of `above`, for a line with this `indent`. The innermost comes first.
fn enclosing_blocks(above: &str, mut indent: usize) -> impl Iterator<Item = Block<'_>> {
    let mut end = above.len();
    let mut lines = above.split_inclusive('\n').rev();
    std::iter::from_fn(move || {
        while indent > 0 {
            let line = lines.next()?;
            let body = &above[end..];
            end -= line.len();
            let code = line.trim_start();
            let own_indent = line.len() - code.len();
            // A closing bracket ends a header of several lines, whose first line is further up.
            if own_indent < indent && !code.is_empty() && !code.starts_with([')', ']', '#', '/', '*']) {
                indent = own_indent;
                return Some(Block { opening: code.trim_end(), body });
            }
        }
        None
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each line that ends in a space is an expected finding.
    #[test]
    fn only_a_skip_without_a_condition_counts() {
        for (path, text) in [
            (
                "src/a.rs",
                "#[test]\n#[ignore] \nfn a() {}\n#[test] #[ignore = \"x\"] \nfn b() {}\n#[cfg_attr(miri, ignore)]\n// #[ignore]\n",
            ),
            ("src/a.rs", "const SAMPLE: &str = \"\n#[ignore]\n\";\n/*\n#[ignore]\n*/\n"),
            (
                "test_a.py",
                "@pytest.mark.skip \ndef test_a(): pass\n@pytest.mark.skipif(WIN, reason='x')\n@pytest.mark.skipif(\n    WIN)\n\
                 class TestB(\n    Base,\n):\n    @unittest.skip('x') \n    def test_b(self):\n        '''\n        @skip\n        '''\n\
                 \x20   def test_c(self):\n        self.skipTest('x') \n    def test_d(self):\n        if WIN:\n            pytest.skip()\n\
                 def test_e():\n    if ok:\n        return\n    pytest.skip()\ndef need_db():\n    pytest.skip()\n\
                 if WIN:\n    pytestmark = pytest.mark.skip\npytestmark = [pytest.mark.skip(reason='x')] \n",
            ),
            (
                "a.test.ts",
                "describe('a', () => {\n\tit.skip( \n\t\t'b', () => {})\n\txit('c') \n\texit('d')\n\ttest.skip(isWindows, 'e')\n\
                 \tif (isWindows) {\n\t\tit.skip('f')\n\t}\n\tit('g', function () {\n\t\tthis.skip() \n\t})\n\tit.skipIf(x)('h')\n})\n\
                 describe.skip.each([1])('i') \ntest('j', { skip: true }, f) \ntest('k', { skip: isWindows }, f)\n\
                 const run = ok ? it : it.skip\n`\nit.skip('l')\n`\n",
            ),
            (
                "a_test.go",
                "func TestA(t *testing.T) {\n\tt.Skip(\"x\") \n}\nfunc TestB(t *testing.T) {\n\tif testing.Short() {\n\t\tt.Skip()\n\t}\n\
                 \tt.Run(\"c\", func(t *testing.T) {\n\t\tt.SkipNow() \n\t})\n}\nfunc needDB(t *testing.T) {\n\tt.Skip()\n}\n",
            ),
            ("a_test.go", "//go:build windows\nfunc TestA(t *testing.T) {\n\tt.Skip()\n}\n"),
            (
                "src/test/ATest.java",
                "import org.junit.Ignore;\nclass A {\n  @Test @Disabled(\"x\") \n  @DisabledOnOs(MAC)\n  @Ignore \n  @Test(enabled = false) \n}\n",
            ),
        ] {
            let expected = text.lines().zip(1..).filter(|(line, _)| line.ends_with(' ')).map(|(_, number)| number);
            for saved in [text.to_owned(), text.replace('\n', "\r\n")] {
                let language = Language::of_tests(path).unwrap();
                let found = language.skips(path, &saved).into_iter().map(|place| place.line);
                assert_eq!(found.collect::<Vec<usize>>(), expected.clone().collect::<Vec<_>>(), "{text}");
            }
        }
    }
}
