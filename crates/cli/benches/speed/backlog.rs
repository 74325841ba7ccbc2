use std::fmt::Write;
use std::path::Path;
use std::{fs, io};

use serde_json::json;

use crate::Pair;
use crate::shell::{cpu, sh};

const TASK_MASTER: &str =
    concat!(env!("CARGO_MANIFEST_DIR"), "/../../target/bench-tools/node_modules/.bin/task-master");

pub fn more_items(top: &Path, command: &str) -> Pair {
    Ok((cost(top, 10_000, command)?, cost(top, 1_000, command)?))
}

pub fn against_task_master(top: &Path) -> Pair {
    let task = |id| json!({"id": id, "title": "Idea", "description": "small", "status": "pending", "priority": "medium", "dependencies": []});
    let tasks = json!({"master": {"tasks": (1..=10_000).map(task).collect::<Vec<_>>()}});
    fs::create_dir_all(top.join(".taskmaster/tasks"))?;
    fs::write(top.join(".taskmaster/tasks/tasks.json"), tasks.to_string())?;
    // Without a network it neither updates itself nor reports home.
    let next = format!(
        "unshare --map-root-user --net env -i PATH=\"$PATH\" HOME=\"$HOME\" TASKMASTER_SKIP_AUTO_UPDATE=1 '{TASK_MASTER}' next"
    );
    sh(top, &format!("{next} | grep Idea"))?;
    Ok((cost(top, 10_000, "backlog next")?, cpu(top, 5, &next)?))
}

fn cost(top: &Path, items: usize, command: &str) -> io::Result<f64> {
    let text = (1..=items).fold("# Backlog\n\n## Ready to Plan\n\n".to_owned(), |mut text, number| {
        let _ = write!(text, "### BACKLOG-{number:03}: Idea\n- **Scope:** small\n- **Status:** ready-to-plan\n\n");
        text
    });
    fs::create_dir_all(top.join("docs"))?;
    fs::write(top.join("docs/BACKLOG.md"), text)?;
    cpu(top, 20, &format!("\"$PLANPROOF\" {command}"))
}
