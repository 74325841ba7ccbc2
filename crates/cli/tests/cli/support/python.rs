//! A Python project with a real suite, for the tests of mutants and of old tests.

use super::{PLAN, World, report, say};

pub const SUITE: &str = "python3 -m unittest discover -s tests -t .";
pub const CODE: &str =
    "def double(n):\n    return n * 2\n\n\ndef sign(n):\n    if n < 0:\n        return -1\n    return 1\n";
pub const TRIPLE: &str = "\n\ndef triple(n):\n    return n * 3\n";
pub const TEST_PATH: &str = "tests/test_maths.py";
pub const TESTS: &str = "import unittest\n\nimport maths\n\n\nclass Maths(unittest.TestCase):\n    \
    def test_double(self):\n        self.assertEqual(maths.double(7), 14)\n\n    \
    def test_sign(self):\n        self.assertEqual(maths.sign(9), 1)\n        self.assertEqual(maths.sign(-9), -1)\n";

/// Returns a test file with one test, whose body is `line`.
pub fn new_test(line: &str) -> String {
    format!(
        "import unittest\n\nimport maths\n\n\nclass New(unittest.TestCase):\n    def test_new(self):\n        {line}\n"
    )
}

/// Returns a slice with no list of files, which `text` describes.
pub fn slice(id: u32, text: &str) -> String {
    format!("### Slice {id}: Change maths\n{text}\n\n**Acceptance:**\n- it is done\n\n")
}

impl World {
    /// Creates a project from `files`, whose plan has one slice with this `text`, and whose auditor approves anything.
    pub fn project(files: &[(&str, &str)], check: &str, text: &str) -> Self {
        let world = Self::new(&slice(1, text));
        for (path, text) in files {
            world.write(path, text);
        }
        world.write(".gitignore", "/target\n/build\nCargo.lock\n");
        world.configure(&format!("checks = ['{check}']\naudit.max_fix_rounds = 0"));
        world.commit();
        world
    }

    pub fn python(text: &str) -> Self {
        Self::project(&[("maths.py", CODE), ("tests/__init__.py", ""), (TEST_PATH, TESTS)], SUITE, text)
    }

    /// Makes the builder of a slice write `files`, and a line for the auditor to cite.
    pub fn builds(&self, slice: u32, files: &[(&str, &str)]) -> &Self {
        let folder = self.path(&format!("agent/files-{slice}"));
        for (path, text) in files {
            self.write(&folder.join(path).display().to_string(), text);
        }
        let script = format!("cp -r {}/. .; echo '# slice {slice}' >> calc.sh", folder.display());
        let mut audit = report(&format!("# slice {slice}"));
        for id in ["tests-2", "setup-1", "stubs", "suppressions", "test-values"] {
            let mut answer = audit["criteria"][0].clone();
            answer["id"] = id.into();
            audit["criteria"].as_array_mut().unwrap().push(answer);
        }
        self.agent(&format!("builder.{slice}"), &[&script]).agent(&format!("auditor.{slice}"), &[&say(&audit)])
    }

    pub fn add_slice(&self, id: u32, text: &str) {
        self.write(PLAN, &(self.read(PLAN) + &slice(id, text)));
        self.commit();
    }

    /// Puts the system's compilers and the pinned tools on PATH.
    pub fn with_compilers(mut self) -> Self {
        let rust = std::path::Path::new(env!("CARGO")).parent().unwrap().display().to_string();
        let pinned = concat!(env!("CARGO_MANIFEST_DIR"), "/../../target/tools/node_modules/.bin/tsc");
        std::os::unix::fs::symlink(pinned, self.path("bin/tsc")).unwrap();
        self.set_env("PATH", format!("{}:{rust}:/usr/bin:/bin", self.path("bin").display()));
        self
    }
}
