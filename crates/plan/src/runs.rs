//! Resolves a run argument to a run.

use std::path::Path;

use planproof_project::{Code, Error, History, Project, Result, shell_quote};

use crate::plan_file;

/// Loads the run whose id is `target`, or the newest run of the plan at that path. The default is the last updated run.
pub fn find_run(project: &Project, target: Option<&str>) -> Result<History> {
    let Some(target) = target else {
        let none = || Error::input(Code::NoRun, "no plan has been run here yet").hint("start one: planproof run PLAN");
        return History::latest(project)?.ok_or_else(none);
    };
    if let Some(found) = History::load(project, target)? {
        return Ok(found);
    }
    // The plan's file may have been deleted.
    let file =
        plan_file::find(project, Path::new(target)).unwrap_or_else(|_| project.cwd.join(target).components().collect());
    History::of_plan(project, &plan_file::key(project, &file))?.ok_or_else(|| {
        let hint = if file.exists() {
            format!("start one: planproof run {}", shell_quote(target))
        } else {
            "`planproof status --all` lists the runs".to_owned()
        };
        Error::input(Code::NoRun, format!("there is no run of {target}")).hint(hint)
    })
}
