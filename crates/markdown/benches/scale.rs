//! Measures how the time and memory to read and mark a plan grow with its size: `cargo bench --bench scale`.
//!
//! Each size runs in a separate process, so that its peak memory is measured separately.

use std::fmt::Write;
use std::process::ExitCode;
use std::time::{Duration, Instant};

use planproof_markdown::{Progress, mark_done, read_plan};
use planproof_model::Choices;

/// The maximum factor by which time or memory may grow when the plan is ten times larger.
const LIMIT: f64 = 12.0;
/// The number of times the two sizes alternate. Machine speed drifts, so the median ratio is used.
const PAIRS: usize = 9;

/// Each case's name, smaller repeat count, opening text and repeated text, in which `#N` is the repetition's number.
///
/// Ten times the count must stay within the limit on a plan's lines.
const SHAPES: [(&str, usize, &str, &str); 9] = [
    (
        "native slices",
        100,
        "",
        "### Slice #N: Add\n**Files:**\n- Modify: `src/a#N.rs`\n\n**Acceptance:**\n- `cargo test a#N` exits 0\n- it is documented\n\n",
    ),
    ("numbered boxes", 100, "", "- [ ] #N. Add\n- [ ] #N.1 Write src/a#N.rs\n  - _Depends: 1_\n- [ ]* #N.2 Test it\n"),
    ("boxes in one slice", 5000, "### Task 1: Add\n", "- [ ] Add part #N, then run `pytest -k a#N`\n"),
    ("files in one slice", 5000, "### Task 1: Add\n**Files:**\n", "- Modify: `src/a#N.rs` (more)\n"),
    ("code blocks", 1500, "### Task 1: Add\n", "Run:\n```bash\ncargo test a#N\n```\nExpected: PASS\n\n"),
    ("fences left open", 4500, "### Task 1: Add\n", "```python\nx = #N\n"),
    ("progress rows", 5000, "### Task 1: Add\n## Progress\n| Task | Status |\n|-|-|\n", "| #N | open |\n"),
    ("headings that are no slices", 2200, "### Task 1: Add\n", "#### Step #N: Look\n\ntext\n\n"),
    ("one long line", 5000, "### Task 1: Add\n- [ ] Run ", "`make test-#N`, [a](b) **c** "),
];

fn main() -> ExitCode {
    let args: Vec<_> = std::env::args().skip(1).filter_map(|arg| arg.parse::<usize>().ok()).collect();
    if let [shape, count, rounds] = args[..] {
        measure(shape, count, rounds);
        return ExitCode::SUCCESS;
    }
    let mut holds = true;
    println!("{:<30}{:>10}{:>10}{:>8}{:>8}", "ten times the", "ms", "MiB", "time", "memory");
    for (shape, (name, count, ..)) in SHAPES.iter().enumerate() {
        let pair = |_| Some((in_child(shape, *count, 10)?, in_child(shape, count * 10, 1)?));
        let Some(mut pairs) = (0..PAIRS).map(pair).collect::<Option<Vec<_>>>() else {
            return ExitCode::FAILURE;
        };
        let growth = |(small, large): &((f64, f64), (f64, f64))| large.0 / small.0;
        pairs.sort_by(|a, b| growth(a).total_cmp(&growth(b)));
        let (small, large) = pairs[PAIRS / 2];
        let (time, memory) = (large.0 / small.0, large.1 / small.1);
        println!("{name:<30}{:>10.1}{:>10.1}{time:>7.1}x{memory:>7.1}x", large.0 * 1000.0, large.1 / 1024.0);
        holds &= time <= LIMIT && memory <= LIMIT;
    }
    if holds { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}

/// Runs `measure` in a child process. Returns the seconds per round and the peak resident memory in KiB.
fn in_child(shape: usize, count: usize, rounds: usize) -> Option<(f64, f64)> {
    #[expect(clippy::disallowed_methods, reason = "the benchmark starts only itself")]
    let output = std::process::Command::new(std::env::current_exe().ok()?)
        .args([shape, count, rounds].map(|number| number.to_string()))
        .output()
        .ok()?;
    let text = String::from_utf8(output.stdout).ok()?;
    let (seconds, memory) = text.trim().split_once(' ')?;
    Some((seconds.parse().ok()?, memory.parse().ok()?))
}

fn measure(shape: usize, count: usize, rounds: usize) {
    let (_, _, opening, part) = SHAPES[shape];
    let text = (1..=count).fold(opening.to_owned(), |mut text, number| {
        let _ = write!(text, "{}", part.replace("#N", &number.to_string()));
        text
    });
    let round = |_| {
        let started = Instant::now();
        let plan = read_plan(&text).map(|reading| reading.plan.arranged(&Choices::default())).unwrap_or_default();
        assert!(!plan.slices.is_empty(), "the plan was refused");
        let slices = plan.slices.iter().map(|slice| (slice.id.clone(), true)).collect();
        std::hint::black_box(mark_done(&text, &Progress { slices, ..Progress::default() }));
        started.elapsed()
    };
    // The first round compiles the patterns.
    round(0);
    let mean = (0..rounds).map(round).sum::<Duration>() / u32::try_from(rounds).unwrap_or(u32::MAX);
    let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:")).unwrap_or("1").trim_end_matches("kB").trim();
    println!("{} {peak}", mean.as_secs_f64());
}
