//! A temporary repository with a scripted agent, and helpers to run planproof in it.

pub mod github;
pub mod model;
mod outcome;
pub mod planner;
pub mod python;
pub mod real;
pub mod server;

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use serde_json::{Value, json};

pub use self::outcome::Outcome;

pub const PLANPROOF: &str = env!("CARGO_BIN_EXE_planproof");
pub const PLAN: &str = "docs/plans/calc.md";
pub const SUB: &str = "echo 'sub() { echo $(($1 - $2)); }' >> calc.sh";
pub const WRONG_SUB: &str = "echo 'sub() { echo $(($1 + $2)); }' >> calc.sh";
pub const MUL: &str = "echo 'mul() { echo $(($1 * $2)); }' >> calc.sh";

pub fn slice(id: u32, name: &str, result: u32) -> String {
    format!(
        "### Slice {id}: Add {name}\n**Files:**\n- Modify: `calc.sh`\n\n**Acceptance:**\n\
         - `sh -c '. ./calc.sh; test $({name} 6 3) = {result}'` exits 0\n- {name} takes two numbers\n\n"
    )
}

pub fn one_slice() -> String {
    format!("# Plan: Arithmetic\n\nTeach calc more.\n\n{}", slice(1, "sub", 3))
}

pub fn two_slices() -> String {
    one_slice() + &slice(2, "mul", 18)
}

/// Returns an audit report that marks all the usual criteria as met, citing `quote` from calc.sh.
pub fn report(quote: &str) -> Value {
    let answer =
        |id| json!({"id": id, "reason": "", "met": true, "evidence": [{"path": "calc.sh", "line": 1, "quote": quote}]});
    json!({"criteria": (["1", "2", "3", "1.2", "2.2", "plan-1", "plan-2", "plan-3", "shown", "unchanged", "tests-1", "security", "whole", "merged"].map(answer)), "deductions": [], "blockers": []})
}

/// Returns a script that prints `reply`.
pub fn say(reply: &impl ToString) -> String {
    format!("cat <<'END'\n{}\nEND\n", reply.to_string())
}

pub fn wait_for(what: &str, mut holds: impl FnMut() -> bool) {
    let started = Instant::now();
    while !holds() {
        assert!(started.elapsed() < Duration::from_mins(1), "gave up waiting for {what}");
        std::thread::sleep(Duration::from_millis(20));
    }
}

/// An isolated test environment: a repository, a home folder, a restricted PATH and a scripted agent.
pub struct World {
    folder: tempfile::TempDir,
    pub env: Vec<(String, String)>,
    /// The working directory for commands.
    pub cwd: PathBuf,
}

impl World {
    /// Creates a world with an empty home and an empty repository.
    pub fn bare() -> Self {
        Self::in_folder(&std::env::temp_dir())
    }

    /// Like `bare`, in a new folder below `parent`.
    pub fn in_folder(parent: &Path) -> Self {
        let folder = tempfile::tempdir_in(parent).unwrap();
        let at = |name: &str| folder.path().canonicalize().unwrap().join(name).display().to_string();
        for name in ["repo", "home", "tmp", "bin", "agent/steps", "agent/calls"] {
            fs::create_dir_all(at(name)).unwrap();
        }
        // Only these programs are on PATH, so that agents installed on this machine are never found.
        let tools = "sh bash git cat cp mv rm mkdir ln ls sed grep wc env sleep setsid yes head tr touch chmod seq dirname basename \
                     rmdir node npm ssh-keygen";
        for name in tools.split(' ') {
            let found = std::env::split_paths(&std::env::var_os("PATH").unwrap())
                .map(|dir| dir.join(name))
                .find(|path| path.is_file());
            std::os::unix::fs::symlink(
                found.unwrap_or_else(|| panic!("{name} is missing: run scripts/test")),
                at(&format!("bin/{name}")),
            )
            .unwrap();
        }
        std::os::unix::fs::symlink("/usr/bin/python3", at("bin/python3")).unwrap();
        let identity = "[user]\nname = Test\nemail = test@example.invalid\n[init]\ndefaultBranch = main\n";
        fs::write(at("home/.gitconfig"), identity).unwrap();
        let env = [("PATH", at("bin")), ("HOME", at("home")), ("TMPDIR", at("tmp")), ("PLANPROOF_HOME", at("state"))];
        let env = env.into_iter().chain([("GIT_CONFIG_NOSYSTEM", "1".into()), ("TZ", "UTC".into())]);
        let world =
            Self { env: env.map(|(name, value)| (name.to_owned(), value)).collect(), cwd: at("repo").into(), folder };
        world.git("init -q");
        world
    }

    /// Creates a repository with calc.sh, its test and `plan`. The agent builds and audits `two_slices` correctly.
    pub fn new(plan: &str) -> Self {
        Self::bare().with_calc(plan)
    }

    /// Adds what `new` describes to a bare world.
    pub fn with_calc(self, plan: &str) -> Self {
        let world = self;
        world.write("calc.sh", "add() { echo $(($1 + $2)); }\n");
        world.write("test.sh", ". ./calc.sh\n[ \"$(add 2 3)\" = 5 ] || { echo 'FAIL: add is wrong'; exit 1; }\n");
        world.write("README.md", "# calc\n");
        world.write(".gitignore", "*.local\n");
        world.write(PLAN, plan);
        world.configure("");
        world.commit();
        world.agent("builder.1", &[SUB]).agent("builder.2", &[MUL]);
        world.agent("auditor.1", &[&say(&report("sub()"))]).agent("auditor.2", &[&say(&report("mul()"))]);
        world
    }

    /// Creates a repository with a missing script, a missing path, a known issue and a TODO, and no configuration.
    pub fn with_loose_ends() -> Self {
        let world = Self::bare();
        world.write("package.json", r#"{"scripts": {"test": "true"}}"#);
        world.write("src/shop.js", "// TODO: round prices\n");
        world.write("AGENTS.md", "Run `npm run format` first.\n\nPrices are in `src/prices.js`.\n");
        world.write("KNOWN_ISSUES.md", "# Known issues\n\n### Totals drift by a cent\n- **Status:** Active\n");
        world.commit();
        world
    }

    /// Writes a configuration for the scripted agent. `more` is TOML with dotted keys, and overrides the defaults.
    pub fn configure(&self, more: &str) {
        let agent =
            json!(["sh", Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/cli/support/agent.sh"), self.path("agent")]);
        let defaults = [
            ("checks", json!(["sh test.sh"])),
            ("roles.default", json!("scripted")),
            ("agents.scripted.command", agent),
            ("sandbox.writable", json!([self.path("agent")])),
            ("disk.min_free", json!("1 MB")),
        ];
        let kept = defaults.iter().filter(|(key, _)| !more.contains(&format!("{key} =")));
        let lines: Vec<_> = kept.map(|(key, value)| format!("{key} = {value}")).collect();
        self.write("planproof.toml", &format!("{more}\n{}\n", lines.join("\n")));
    }

    /// Sets the scripts for `key`, which is "role.slice". The nth call runs the nth script, and the last one repeats.
    pub fn agent(&self, key: &str, scripts: &[&str]) -> &Self {
        let folder = self.path("agent/steps").join(key);
        let _ = fs::remove_dir_all(&folder);
        fs::create_dir(&folder).unwrap();
        let names = (1..)
            .map(|turn: u32| turn.to_string())
            .zip(scripts)
            .chain(scripts.last().map(|last| ("last".into(), last)));
        names.for_each(|(name, script)| fs::write(folder.join(name), script).unwrap());
        self
    }

    /// Makes the builder of `slice` add a comment to calc.sh, and its auditor cite that.
    pub fn adds_a_line(&self, slice: &str) {
        self.agent(&format!("builder.{slice}"), &[&format!("echo '# {slice}' >>calc.sh")]);
        self.agent(&format!("auditor.{slice}"), &[&say(&report(&format!("# {slice}")))]);
    }

    /// Returns the "role.slice" of each agent call so far, in order.
    pub fn calls(&self) -> String {
        fs::read_to_string(self.path("agent/order")).unwrap_or_default().trim().replace('\n', " ")
    }

    /// Returns the prompt of a call. For example, "fixer.1.2" is the second fixer call on slice 1.
    pub fn prompt(&self, call: &str) -> String {
        fs::read_to_string(self.path("agent/calls").join(call)).unwrap()
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().canonicalize().unwrap().join(name)
    }

    pub fn write(&self, path: &str, text: &str) {
        fs::create_dir_all(self.cwd.join(path).parent().unwrap()).unwrap();
        fs::write(self.cwd.join(path), text).unwrap();
    }

    pub fn write_program(&self, path: &str, script: &str) {
        self.write(path, &format!("#!/bin/sh\n{script}\n"));
        fs::set_permissions(self.cwd.join(path), fs::Permissions::from_mode(0o755)).unwrap();
    }

    pub fn read(&self, path: &str) -> String {
        fs::read_to_string(self.cwd.join(path)).unwrap()
    }

    pub fn commit(&self) {
        self.sh("git add -A && git commit -qm 'Change files' --no-verify");
    }

    pub fn git(&self, args: &str) -> String {
        self.sh(&format!("git {args}"))
    }

    pub fn sh(&self, script: &str) -> String {
        Outcome::of(self.command("/bin/sh").args(["-c", script])).exits(0).out.trim_end().to_owned()
    }

    pub fn command(&self, program: &str) -> Command {
        #[expect(clippy::disallowed_methods, reason = "tests start the binary from outside")]
        let mut command = Command::new(program);
        command.env_clear().envs(self.env.iter().cloned()).current_dir(&self.cwd).stdin(Stdio::null());
        command
    }

    pub fn set_env(&mut self, name: &str, value: impl Into<String>) {
        self.env.push((name.to_owned(), value.into()));
    }

    /// Runs planproof with `args`, split at spaces. The word PLAN is replaced with the plan's path.
    pub fn cli(&self, args: &str) -> Outcome {
        Outcome::of(self.command(PLANPROOF).args(args.split(' ').map(|word| if word == "PLAN" { PLAN } else { word })))
    }

    pub fn run(&self) -> Outcome {
        self.cli("run PLAN --yes --json")
    }

    /// Runs the plan, whose first slice must be blocked for exactly these reasons, with nothing committed.
    #[track_caller]
    pub fn refused(&self, reasons: &str) -> Outcome {
        let outcome = self.run().exits(1);
        assert_eq!(outcome.reasons(0), reasons, "{}", outcome.err);
        assert_eq!(self.git("rev-list --count main..planproof/calc"), "0");
        outcome
    }

    pub fn start(&self) -> Child {
        self.command(PLANPROOF)
            .args(["run", PLAN, "--yes"])
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn()
            .unwrap()
    }

    /// Returns the contents of a file on the run's branch.
    pub fn proven(&self, path: &str) -> String {
        self.git(&format!("show planproof/calc:./{path}"))
    }

    /// Returns a long `sleep` command that is unique to this world, so that `sleepers` can find it.
    pub fn nap(&self) -> String {
        format!("sleep 100.{}", std::os::unix::fs::MetadataExt::ino(&self.folder.path().metadata().unwrap()))
    }

    /// Counts the running processes that were started by `nap`.
    pub fn sleepers(&self) -> usize {
        let processes =
            Outcome::of(self.command("/bin/ps").args(["-Aww", "-o", "args="]).current_dir("/")).exits(0).out;
        processes.lines().filter(|line| line.trim() == self.nap()).count()
    }

    /// Compares `text` with a stored snapshot, after masking the values that differ between runs.
    #[track_caller]
    pub fn snapshot(&self, name: &str, text: &str) {
        let text = text.replace(&self.path("").display().to_string(), "[WORLD]/");
        let filters = vec![
            (r"\b\d{8}-[0-9a-z]{5}\b", "[RUN]"),
            (r"\b[0-9a-f]{10,40}\b", "[ID]"),
            (r"\d{4}-\d\d-\d\d([T ]\d\d[-:]\d\d([-:]\d\dZ| UTC))?", "[WHEN]"),
            (r"\b\d+\.\ds\b", "0.0s"),
            (r#""(trees|logs)": \d+"#, r#""$1": 0"#),
            (r"\d\d-\d\d \d\d:\d\d:\d\d", "[DATE AND TIME]"),
            (r"[\d.]+ [kMG]?B\b", "[SIZE]"),
        ];
        insta::with_settings!({ filters => filters, omit_expression => true, prepend_module_to_snapshot => false }, {
            insta::assert_snapshot!(name, text);
        });
    }
}
