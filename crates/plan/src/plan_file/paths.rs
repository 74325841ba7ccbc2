//! Makes a plan's paths relative to the project's root.

use planproof_markdown::{NO_OUTPUT_FILTER, Problem};
use planproof_model::{Criterion, PlannedFile};
use planproof_project::{Project, shell_quote};

use super::PlanFile;

/// Rewrites the paths in the plan's file lists and commands, and reports those that point outside.
pub fn settle(project: &Project, plan: &mut PlanFile) {
    let own = project.dir.from_repo(&plan.path);
    let pin = crate::pin::path_for(&own).display().to_string();
    let hint = match &plan.pin {
        Some(pin) => format!("correct it in {}", pin.shown),
        None => "write paths from the project's root, and keep them inside the repository".to_owned(),
    };
    let lists = plan
        .written
        .slices
        .iter_mut()
        .map(|slice| (slice.done, &mut slice.files))
        .chain([(false, &mut plan.written.files)]);
    for (is_done, files) in lists {
        let mut settle = |file: &mut PlannedFile| {
            let path = project.dir.normalise(&from_root(project, &file.path).unwrap_or_else(|| file.path.clone()));
            let message = format!("{} leads out of the repository, or into its git folder", file.path);

            if path.is_none() && !is_done {
                plan.errors.push(Problem::new(file.line, message, &hint));
            }
            file.path = path.unwrap_or_else(|| file.path.clone());
        };
        files.iter_mut().for_each(&mut settle);
        // An agent must never be able to change the rules that it is judged by.
        files.retain(|file| !file.path.eq_ignore_ascii_case(&pin));
        // Only planproof writes the plan's own file, so an agent must not be asked to change it.
        if files.iter().any(|file| file.path != own) {
            files.retain(|file| file.path != own);
        }
    }
    let criteria = plan.written.slices.iter_mut().map(|slice| &mut slice.criteria).chain([&mut plan.written.criteria]);
    for criteria in criteria {
        criteria.retain_mut(|criterion| {
            let is_kept = relocate(project, &own, criterion);
            let hint = "write it to run from the project's root";
            if !is_kept {
                let message = "this command leaves the project, so it is not run";
                plan.warnings.push(Problem::new(criterion.line, message, hint));
            }
            is_kept
        });
    }
    // A pin's checks are run as they are written.
    if plan.pin.is_none() {
        let settled = |command: &String| Some(ignoring_plan_files(in_project(project, command)?, &own));
        plan.written.checks = plan.written.checks.iter().filter_map(settled).collect();
    }
    plan.warnings.sort_by_key(|warning| warning.line);
}

/// Converts an absolute path to one relative to the project's root.
///
/// The path may be in this checkout, or in the plan author's checkout if that folder has the same name.
fn from_root(project: &Project, path: &str) -> Option<String> {
    let top = project.repo.top.to_string_lossy();
    let name = format!("/{}/", project.repo.top.file_name()?.to_string_lossy());
    let path = format!("{path}/");
    let is_absolute = path.starts_with(['/', '~']) || path.get(1..3) == Some(":/");
    let inside = match path.strip_prefix(&format!("{top}/")) {
        Some(inside) => inside,
        None if is_absolute => path.split_once(&name)?.1,
        None => return None,
    };
    let relative = project.dir.from_repo(inside.trim_end_matches('/'));
    Some(if relative.is_empty() { ".".to_owned() } else { relative })
}

/// Rewrites the absolute paths in an inferred command. Returns false if that is not possible.
///
/// A command that changes into its author's checkout would test that checkout instead of the work.
fn relocate(project: &Project, plan: &str, criterion: &mut Criterion) -> bool {
    let command = match &criterion.command {
        Some(command) if criterion.inferred => command,
        _ => return true,
    };
    let Some(rewritten) = in_project(project, command) else { return false };
    let rewritten = ignoring_plan_files(rewritten, plan);
    criterion.text = criterion.text.replace(command, &rewritten);
    criterion.command = Some(rewritten);
    true
}

/// Makes a search that must find nothing ignore the plan and its pin, which contain the very text that it looks for.
fn ignoring_plan_files(command: String, plan: &str) -> String {
    let Some(search) = command.strip_suffix(NO_OUTPUT_FILTER) else { return command };
    let is_recursive = |word: &str| word.ends_with("rg") || (word.starts_with('-') && word.contains(['r', 'R']));
    if plan.starts_with('/')
        || !(search.split(' ').any(is_recursive) || search.contains("git grep") || search.contains('*'))
    {
        return command;
    }
    let pin = crate::pin::path_for(plan).display().to_string();
    format!("{search} 2>&1 | grep -vF -e {} -e {}", shell_quote(plan), shell_quote(&pin))
}

/// Returns the command with its paths relative to the project's root, or `None` if it leaves the project.
fn in_project(project: &Project, command: &str) -> Option<String> {
    let mut words: Vec<String> = Vec::new();
    for word in command.split(' ') {
        let path = word.trim_matches(['"', '\'']).replace('\\', "/");
        let leaves = words.last().is_some_and(|last| last.trim_start_matches('(') == "cd")
            && (path.starts_with(['/', '~']) || path.get(1..3) == Some(":/"));
        words.push(match from_root(project, &path) {
            Some(inside) => word.replace(word.trim_matches(['"', '\'']), &inside),
            None if leaves || path.starts_with("/home/") || path.starts_with("/Users/") => return None,
            None => word.to_owned(),
        });
    }
    Some(words.join(" ").trim_start_matches("cd . && ").to_owned())
}
