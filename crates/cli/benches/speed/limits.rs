//! Measures the peak memory on inputs that are just within the size limits.

use std::fs;
use std::path::Path;

use crate::Pair;
use crate::gates::{Files, RUN, lines, prepare_change};
use crate::shell::peak_mib;

/// No input may need more MiB than this.
const LIMIT: f64 = 1024.0;
/// The size of a test file that the gates still parse. Four of them, old and new, fill the limit on a change.
const TEST_FILE: usize = (1 << 20) - 100;

pub fn dense_tests(top: &Path) -> Pair {
    let shapes: [Files; 4] = [
        |_, is_new| test_files("test_#.py", "", "def test_#():assert f(#)\n", "def test_z():assert z\n", is_new),
        |_, is_new| test_files("test_#.py", "def test_a():\n", " assert f(#)\n", " assert z\n", is_new),
        |_, is_new| test_files("test_#.py", "def test_a():\n", " assert [[1],[2]]==f([[3]])\n", " assert z\n", is_new),
        |_, is_new| test_files("#.test.js", "", "it('#',()=>{expect(f(1)).toBe(1)});\n", "it('z',z);\n", is_new),
    ];
    let mut peak = 0.0_f64;
    for (number, files) in shapes.into_iter().enumerate() {
        peak = peak.max(peak_mib(&prepare_change(top, number, files)?, RUN)?);
    }
    Ok((peak, LIMIT))
}

/// Returns four files that repeat `line`, in which `#` is the line's number. The new versions end with `added`.
fn test_files(name: &str, opening: &str, line: &str, added: &str, is_new: bool) -> Vec<(String, String)> {
    let mut text = opening.to_owned();
    for number in 0.. {
        let next = line.replace('#', &number.to_string());
        if text.len() + next.len() > TEST_FILE {
            break;
        }
        text.push_str(&next);
    }
    text.push_str(if is_new { added } else { "" });
    (0..4).map(|number| (format!("tests/{}", name.replace('#', &number.to_string())), text.clone())).collect()
}

pub fn large_file(top: &Path) -> Pair {
    let files: Files = |size, is_new| {
        vec![(
            "data.csv".into(),
            lines(size + usize::from(is_new), |number| format!("{number:09},{}", "word ".repeat(17))),
        )]
    };
    Ok((peak_mib(&prepare_change(top, 1_090_000, files)?, RUN)?, LIMIT))
}

pub fn backlog(top: &Path) -> Pair {
    let notes = format!("- {}\n", "word ".repeat(40)).repeat(6);
    let item = |number| format!("### BACKLOG-{:03}: Idea\n- **Status:** ready-to-plan\n{notes}", number + 1);
    fs::create_dir_all(top.join("docs"))?;
    fs::write(top.join("docs/BACKLOG.md"), format!("# Backlog\n\n## Ready to Plan\n\n{}", lines(50_000, item)))?;
    Ok((peak_mib(top, "\"$PLANPROOF\" backlog set 7 --note changed")?, LIMIT))
}

pub fn plan(top: &Path) -> Pair {
    let criteria = format!("- {}\n", "word ".repeat(16)).repeat(94);
    let slice = |number| format!("### Slice {}: Part\n**Acceptance:**\n- `true` exits 0\n{criteria}", number + 1);
    fs::write(top.join("plan.md"), lines(1000, slice))?;
    Ok((peak_mib(top, "\"$PLANPROOF\" plan show plan.md --json")?, LIMIT))
}
