//! Compares the cost of the gates on a large change and on one a tenth of its size.

use std::fmt::Write as _;
use std::path::{Path, PathBuf};
use std::{fs, io};

use crate::Pair;
use crate::shell::{cpu, sh};

/// Generates each file's path and text for a size. The flag is true after the change and false before it.
pub type Files = fn(usize, bool) -> Vec<(String, String)>;

pub const RUN: &str = "\"$PLANPROOF\" run plan.md --yes --restart";

pub fn growth(top: &Path, size: usize, files: Files) -> Pair {
    let cost = |size: usize| cpu(&prepare_change(top, size, files)?, 3, RUN);
    Ok((cost(size * 10)?, cost(size)?))
}

/// Creates a repository beside `top`, in which [`RUN`] makes the change that `files` describes.
pub fn prepare_change(top: &Path, size: usize, files: Files) -> io::Result<PathBuf> {
    let (repo, change) = (top.with_file_name(format!("repo-{size}")), top.with_file_name(format!("change-{size}")));
    write(&repo, files(size, false))?;
    write(&change, files(size, true))?;
    let command =
        serde_json::json!(["sh", "-c", format!("cat >/dev/null; touch made; cp -r {}/. .", change.display())]);
    let config =
        format!("checks = []\nsetup = []\nroles = {{ default = 'a', auditor = 'none' }}\nagents.a.command = {command}");
    let plan = "### Slice 1: Part\n**Acceptance:**\n- `test -e made` exits 0\n".to_owned();
    write(&repo, vec![("planproof.toml".into(), config), ("plan.md".into(), plan)])?;
    sh(&repo, "git init -q -b main && git add -A && git -c gc.auto=0 commit -qm Start")?;
    Ok(repo)
}

pub fn new_files(size: usize, is_new: bool) -> Vec<(String, String)> {
    (0..size * usize::from(is_new)).map(|n| (format!("icons/{n}.svg"), format!("<svg id='{n}'/>\n"))).collect()
}

/// Each test gains an assertion.
pub fn edited_tests(size: usize, is_new: bool) -> Vec<(String, String)> {
    let file =
        |n| format!("def test_{n}():\n{}", lines(3 + usize::from(is_new), |k| format!("    assert f{n}({k}) == {k}")));
    (0..size).map(|n| (format!("tests/test_{n}.py"), file(n))).collect()
}

pub fn old_tokens(size: usize, is_new: bool) -> Vec<(String, String)> {
    let file = |n: usize| {
        let mut random = fastrand::Rng::with_seed(n as u64);
        let token: String = std::iter::repeat_with(|| random.alphanumeric()).take(36).collect();
        format!("\"ghp_{token}\"\n{}", "some words here\n".repeat(300 + usize::from(is_new)))
    };
    (0..size).map(|n| (format!("tests/{n}.json"), file(n))).collect()
}

/// The table gains a row. There is a test that uses it for every twenty rows.
pub fn shared_table(size: usize, is_new: bool) -> Vec<(String, String)> {
    let rows = lines(size + usize::from(is_new), |n| format!("  [{n}, 'v{n}'],"));
    let tests = lines(size / 20, |n| {
        format!("test('t{n}', () => {{ for (const [a, b] of cases) expect(f{n}(a)).toBe(b); }});")
    });
    vec![("a.test.js".into(), format!("const cases = [\n{rows}];\n{tests}"))]
}

/// Every assertion calls a function of another name.
pub fn long_test(size: usize, is_new: bool) -> Vec<(String, String)> {
    let name = if is_new { "g" } else { "f" };
    vec![(
        "tests/test_a.py".into(),
        format!("def test_a():\n{}", lines(size, |n| format!("    assert {name}({n}) == {n}"))),
    )]
}

pub fn lines(count: usize, line: impl Fn(usize) -> String) -> String {
    (0..count).fold(String::new(), |mut text, n| {
        let _ = writeln!(text, "{}", line(n));
        text
    })
}

fn write(folder: &Path, files: Vec<(String, String)>) -> io::Result<()> {
    for (path, text) in files {
        let file = folder.join(path);
        fs::create_dir_all(file.parent().unwrap_or(folder))?;
        fs::write(file, text)?;
    }
    Ok(())
}
