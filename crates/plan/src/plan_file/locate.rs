//! Resolves a plan argument to the plan's file.

use std::path::{Path, PathBuf};

use planproof_model::text::abbreviated_list;
use planproof_project::project::relative;
use planproof_project::{Code, Error, Project, Result, home, nearest};

/// The names that planning tools give to the file that holds the steps, in order of preference.
const USUAL_NAMES: [&str; 4] = ["tasks.md", "plan.md", "implementation-plan.md", "implementation.md"];

/// Resolves `given` against the first of `folders` in which it exists. A folder resolves to the plan inside it.
pub fn locate(folders: &[&Path], given: &Path) -> Result<PathBuf> {
    let found = folders.iter().find_map(|folder| folder.join(given).canonicalize().ok());
    let found = found.ok_or_else(|| not_found_error(folders.first().copied().unwrap_or(given), given))?;
    if !found.is_dir() {
        return Ok(found);
    }
    let file_name = |path: &PathBuf| path.file_name().unwrap_or_default().to_string_lossy().into_owned();
    let mut pages = home::children(&found);
    pages.retain(|path| path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("md")));
    let usual =
        USUAL_NAMES.iter().find_map(|name| pages.iter().find(|page| file_name(page).eq_ignore_ascii_case(name)));
    match (usual, pages.as_slice()) {
        (Some(page), _) | (None, [page]) => Ok(fs_err::canonicalize(page)?),
        (None, _) => {
            let names: Vec<_> = pages.iter().map(file_name).collect();
            let hint = if names.is_empty() {
                "give the path of a markdown plan".to_owned()
            } else {
                format!("name one of its files: {}", abbreviated_list(&names))
            };
            Err(Error::input(Code::Plan, format!("the folder {} holds no tasks.md or plan.md", given.display()))
                .hint(hint))
        }
    }
}

/// Returns the plan's key in the journal: its path in the repository, or its absolute path if it is outside.
pub fn key(project: &Project, file: &Path) -> String {
    let is_inside = file.starts_with(&project.repo.top) && !file.starts_with(&project.repo.common_dir);
    if is_inside { relative(&project.repo.top, file) } else { file.to_string_lossy().into_owned() }
}

/// Returns a name for a plan without a title: the file's stem, or the folder's name for a generic file like `plan.md`.
pub fn name(file: &Path) -> String {
    let is_usual = USUAL_NAMES.iter().any(|name| file.file_name().is_some_and(|own| own.eq_ignore_ascii_case(name)));
    let folder = if is_usual { file.parent().and_then(Path::file_name) } else { None };
    folder.or(file.file_stem()).unwrap_or_default().to_string_lossy().into_owned()
}

/// Returns the error for a plan that does not exist, and suggests a similar file name.
fn not_found_error(cwd: &Path, given: &Path) -> Error {
    let folder = given.parent().unwrap_or(Path::new(""));
    let siblings = home::children(&cwd.join(folder));
    let names = siblings.iter().filter_map(|path| path.file_name()?.to_str());
    let hint = match nearest(&given.file_name().unwrap_or_default().to_string_lossy(), names) {
        Some(name) => format!("did you mean {}?", folder.join(name).display()),
        None => "give the path of a markdown plan; `planproof demo` shows one".to_owned(),
    };
    Error::input(Code::Plan, format!("there is no plan at {}", given.display())).hint(hint)
}
