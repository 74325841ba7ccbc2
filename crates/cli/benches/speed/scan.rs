use std::path::Path;

use crate::Pair;
use crate::shell::{cpu, grow_to};

const SCAN: &str = "\"$PLANPROOF\" scan --json";

pub fn against_ripgrep(top: &Path) -> Pair {
    grow_to(top, 10_000)?;
    Ok((cpu(top, 20, SCAN)?, cpu(top, 20, "rg -c 'TODO|FIXME' .")?))
}

pub fn more_files(top: &Path) -> Pair {
    let cost = |files| grow_to(top, files).and_then(|()| cpu(top, 20, SCAN));
    cost(1_000).and_then(|few| Ok((cost(10_000)?, few)))
}
