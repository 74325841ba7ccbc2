//! Making a plan's paths count from the project's root.

use planproof_markdown::Problem;
use planproof_model::{Criterion, PlannedFile};
use planproof_project::Project;

use super::PlanFile;

pub fn settle(project: &Project, plan: &mut PlanFile) {
    let own = project.dir.from_repo(&plan.path);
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
            let hint = "write paths from the project's root, and keep them inside the repository";
            plan.errors.extend((path.is_none() && !is_done).then(|| Problem::new(file.line, message, hint)));
            file.path = path.unwrap_or_else(|| file.path.clone());
        };
        files.iter_mut().for_each(&mut settle);
        // The plan's own file is written by planproof, so no agent can be asked to change it.
        if files.iter().any(|file| file.path != own) {
            files.retain(|file| file.path != own);
        }
    }
    let criteria = plan.written.slices.iter_mut().map(|slice| &mut slice.criteria).chain([&mut plan.written.criteria]);
    for criteria in criteria {
        criteria.retain_mut(|criterion| {
            let is_kept = relocate(project, criterion);
            let hint = "write it to run from the project's root";
            plan.warnings.extend(
                (!is_kept)
                    .then(|| Problem::new(criterion.line, "this command leaves the project, so it is not run", hint)),
            );
            is_kept
        });
    }
    plan.written.checks = plan.written.checks.iter().filter_map(|command| in_project(project, command)).collect();
    plan.warnings.sort_by_key(|warning| warning.line);
}

/// An absolute path as one from the project's root: in this checkout, or in its author's, if that had the same name.
fn from_root(project: &Project, path: &str) -> Option<String> {
    let top = project.repo.top.to_string_lossy();
    let name = format!("/{}/", project.repo.top.file_name()?.to_string_lossy());
    let path = format!("{path}/");
    let is_absolute = path.starts_with(['/', '~']) || path.get(1..3) == Some(":/");
    let inside =
        path.strip_prefix(&format!("{top}/")).or_else(|| Some(path.split_once(&name).filter(|_| is_absolute)?.1))?;
    Some(
        Some(project.dir.from_repo(inside.trim_end_matches('/')))
            .filter(|path| !path.is_empty())
            .unwrap_or_else(|| ".".to_owned()),
    )
}

/// A command that changed to its author's checkout would test that, and not the work. False if it cannot be mended.
fn relocate(project: &Project, criterion: &mut Criterion) -> bool {
    let Some(command) = criterion.command.as_ref().filter(|_| criterion.inferred) else { return true };
    let Some(mended) = in_project(project, command) else { return false };
    criterion.text = criterion.text.replace(command, &mended);
    criterion.command = Some(mended);
    true
}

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
