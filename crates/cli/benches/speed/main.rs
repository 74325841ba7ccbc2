//! Benchmarks whole commands, each against a reference measurement.
//! `scripts/bench` installs the tools. An argument selects the cases whose name contains it.
//! The arguments `clones FOLDER` measure `scan` on the repositories in that folder instead.

mod backlog;
mod gates;
mod limits;
mod runs;
mod scan;
mod shell;

use std::io;
use std::path::Path;
use std::process::ExitCode;

/// planproof's measurement and the reference measurement.
type Pair = io::Result<(f64, f64)>;

/// A name, the maximum ratio, and a function that takes both measurements in an empty repository.
type Case = (&'static str, f64, fn(&Path) -> Pair);

const CASES: [Case; 24] = [
    ("gates: 10,000 new files, against 1,000", 15.0, |top| gates::growth(top, 1000, gates::new_files)),
    ("gates: 2,000 edited tests, against 200", 15.0, |top| gates::growth(top, 200, gates::edited_tests)),
    ("gates: 2,000 old tokens, against 200", 15.0, |top| gates::growth(top, 200, gates::old_tokens)),
    ("gates: 20,000 table rows, against 2,000", 15.0, |top| gates::growth(top, 2000, gates::shared_table)),
    ("gates: 20,000 assertions, against 2,000", 15.0, |top| gates::growth(top, 2000, gates::long_test)),
    ("limits: MiB for dense tests, against 1,024", 1.0, limits::dense_tests),
    ("limits: MiB for a large file, against 1,024", 1.0, limits::large_file),
    ("limits: MiB for a backlog, against 1,024", 1.0, limits::backlog),
    ("limits: MiB for a plan, against 1,024", 1.0, limits::plan),
    ("loop: 20 slices, against a shell loop", 5.0, runs::against_shell),
    ("loop: peak MiB on 200 slices, against 40", 1.0, runs::memory),
    ("loop: 200 slices, against 20", 12.0, runs::more_slices),
    ("files: a slice among 25,000, against git", 5.0, runs::against_git),
    ("files: a run among 25,000, against 2,500", 12.0, runs::more_files),
    ("history: a run after 300, against 30", 12.0, runs::after_many),
    ("history: status after 300 runs, against 30", 1.3, runs::status_after_many),
    ("scan: 10,000 files, against ripgrep", 3.0, scan::against_ripgrep),
    ("scan: 10,000 files, against 1,000", 12.0, scan::more_files),
    ("backlog: next of 10,000, against Task Master", 0.02, backlog::against_task_master),
    ("backlog: set among 10,000, against 1,000", 12.0, |top| backlog::more_items(top, "backlog set 7 --note $n")),
    ("backlog: triage of 10,000, against 1,000", 12.0, |top| backlog::more_items(top, "triage")),
    ("jobs: 4 slices at once, against one", 1.3, |top| runs::jobs(top, 4)),
    ("jobs: 8 slices at once, against one", 1.3, |top| runs::jobs(top, 8)),
    ("jobs: 16 slices at once, against one", 1.3, |top| runs::jobs(top, 16)),
];

fn main() -> io::Result<ExitCode> {
    let mut within_limits = true;
    let mut words = std::env::args().skip(1).filter(|word| !word.starts_with('-'));
    let wanted = words.next().unwrap_or_default();
    if wanted == "clones" {
        let folder = words.next().ok_or_else(|| io::Error::other("name the folder that holds the clones"))?;
        within_limits = scan::clones(Path::new(&folder))?;
    }
    for (name, limit, measure) in CASES.into_iter().filter(|(name, ..)| name.contains(&wanted)) {
        let folder = tempfile::tempdir()?;
        shell::sh(folder.path(), "git init -q -b main repo")?;
        let (ours, reference) = measure(&folder.path().join("repo"))?;
        println!("{name:<46}{ours:>9.1}{reference:>9.1}{:>8.3}x (limit {limit}x)", ours / reference);
        within_limits &= ours / reference <= limit;
    }
    Ok(if within_limits { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
