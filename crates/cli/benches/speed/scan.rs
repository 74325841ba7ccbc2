use std::path::Path;
use std::{fs, io};

use crate::Pair;
use crate::shell::{cpu, grow_to};

const SCAN: &str = "\"$PLANPROOF\" scan --json";

/// Ripgrep exits with 1 if it finds nothing.
const RIPGREP: &str = "rg -c 'TODO|FIXME' . || [ $? = 1 ]";
/// A real repository may take this many times ripgrep's CPU time, or `CLONE_FLOOR` milliseconds if that is more.
const CLONE_RATIO: f64 = 3.0;
const CLONE_FLOOR: f64 = 50.0;

/// Measures each repository in `folder`, and returns whether all are within their limit.
pub fn clones(folder: &Path) -> io::Result<bool> {
    let mut clones = fs::read_dir(folder)?.map(|entry| Ok(entry?.path())).collect::<io::Result<Vec<_>>>()?;
    clones.retain(|clone| clone.join(".git").exists());
    clones.sort();
    if clones.is_empty() {
        return Err(io::Error::other(format!("{} holds no git repository", folder.display())));
    }
    let mut within_limits = true;
    for clone in clones {
        // The two alternate, so that a change in the machine's load affects both.
        let rounds = (0..5).map(|_| Ok([cpu(&clone, 20, SCAN)?, cpu(&clone, 20, RIPGREP)?]));
        let mut rounds = rounds.collect::<io::Result<Vec<_>>>()?;
        let [ours, reference] = [0, 1].map(|side| {
            rounds.sort_by(|a, b| a[side].total_cmp(&b[side]));
            rounds[rounds.len() / 2][side]
        });
        let limit = (reference * CLONE_RATIO).max(CLONE_FLOOR);
        let name = clone.file_name().unwrap_or_default().to_string_lossy();
        println!("{name:<46}{ours:>9.1}{reference:>9.1}{:>8.3}x (limit {limit:.0} ms)", ours / reference);
        within_limits &= ours <= limit;
    }
    Ok(within_limits)
}

pub fn against_ripgrep(top: &Path) -> Pair {
    grow_to(top, 10_000)?;
    Ok((cpu(top, 20, SCAN)?, cpu(top, 20, RIPGREP)?))
}

pub fn more_files(top: &Path) -> Pair {
    let cost = |files| grow_to(top, files).and_then(|()| cpu(top, 20, SCAN));
    cost(1_000).and_then(|few| Ok((cost(10_000)?, few)))
}
