//! What a branch is judged by: the base's configuration, templates and plan.

use std::path::Path;

use fs_err as fs;
use planproof_git::Repo;
use planproof_markdown::SIZE_LIMIT;
use planproof_model::files::{CONFIG_FILE, is_rule_file};
use planproof_model::paths::{ProjectDir, file_name, folder};
use planproof_model::{Criterion, Slice, Snapshot};

use crate::project::relative;
use crate::{Error, PlanFile, Project, Result, detect};

#[derive(Debug)]
pub struct Rules {
    pub(super) base: Snapshot,
    /// Holds the base's copies of the files that set the rules.
    _copies: tempfile::TempDir,
}

impl Rules {
    /// The project as `base` configures it.
    pub fn load(cwd: &Path, base: &str) -> Result<(Project, Self)> {
        let cwd = fs::canonicalize(cwd)?;
        let repo = Repo::discover(&cwd)?;
        let base = repo.resolve(base)?.ok_or_else(|| unknown(base))?;
        let (files, copies) = (repo.files(&base.commit)?, tempfile::tempdir()?);
        let is_guidance = |path: &str| ["AGENTS.md", "CLAUDE.md"].contains(&file_name(path));
        for path in files
            .iter()
            .filter(|path| is_rule_file(path) || is_guidance(path) || detect::MANIFESTS.contains(&file_name(path)))
        {
            fs::create_dir_all(copies.path().join(folder(path)))?;
            fs::write(copies.path().join(path), repo.read(&base.commit, path, SIZE_LIMIT)?.unwrap_or_default())?;
        }
        let rules_top = copies.path().canonicalize()?;
        let root = crate::project::find_root(&rules_top, &rules_top.join(relative(&repo.top, &cwd)));
        let dir = ProjectDir::new(&relative(&rules_top, &root));
        let root = repo.top.join(dir.as_str()).components().collect();
        let project = Project::at(repo, root, cwd, rules_top).map_err(|error| match error.code {
            "config" => error.hint(format!("that is the base's {CONFIG_FILE}: mend it there")),
            _ => error,
        })?;
        Ok((project, Self { base, _copies: copies }))
    }

    /// The plan as the base has it, so that the branch cannot have made it easier. A new plan is read from the checkout.
    pub(super) fn plan(&self, project: &Project, given: &Path) -> Result<PlanFile> {
        let path = ProjectDir::new(&relative(&project.repo.top, &project.cwd)).to_repo(&given.to_string_lossy());
        let path = path
            .or_else(|| given.strip_prefix(&project.repo.top).ok().map(|inside| inside.to_string_lossy().into_owned()));
        if let Some((bytes, path)) = path
            .map(|path| Ok::<_, Error>(project.repo.read(&self.base.commit, &path, SIZE_LIMIT)?.zip(Some(path))))
            .transpose()?
            .flatten()
        {
            return PlanFile::parse(project, project.repo.top.join(path), String::from_utf8_lossy(&bytes).into_owned());
        }
        let mut plan = PlanFile::load(project, given)?;
        // Marks that came with the branch are claims, and the very ones to be checked.
        plan.plan.slices.iter_mut().for_each(|slice| slice.done = false);
        Ok(plan)
    }
}

pub fn resolve(project: &Project, revision: &str) -> Result<Snapshot> {
    project.repo.resolve(revision)?.ok_or_else(|| unknown(revision))
}

fn unknown(revision: &str) -> Error {
    Error::input("usage", format!("{revision} is no commit of this repository"))
        .hint("fetch it first; in CI, check out the whole history")
}

/// The slices that are asked for, or else all that are not done. None without a plan.
pub fn slices_to_prove<'a>(plan: Option<&'a PlanFile>, asked: &[String]) -> Result<Vec<&'a Slice>> {
    let Some(PlanFile { plan, .. }) = plan else { return Ok(Vec::new()) };
    if let Some(id) = asked.iter().find(|id| plan.slice(id).is_none()) {
        return Err(
            Error::input("usage", format!("the plan has no slice {id}")).hint("name a slice by the id in its heading")
        );
    }
    Ok(plan
        .slices
        .iter()
        .filter(|slice| if asked.is_empty() { !slice.done } else { asked.contains(&slice.id) })
        .collect())
}

/// One slice that asks for all that these do, since a branch is judged as a whole.
pub fn joined(slices: &[&Slice]) -> Slice {
    if let [only] = slices {
        return Slice { done: false, depends_on: Vec::new(), ..(*only).clone() };
    }
    let is_open = slices.iter().any(|slice| slice.files.is_empty());
    let criteria = |slice: &&Slice| {
        slice
            .criteria
            .iter()
            .map(|one| Criterion { id: format!("{}.{}", slice.id, one.id), ..one.clone() })
            .collect::<Vec<_>>()
    };
    let mut files: Vec<_> = slices.iter().flat_map(|slice| slice.files.clone()).filter(|_| !is_open).collect();
    // What one slice makes and a later one deletes is rightly absent.
    let deleted: Vec<_> =
        files.iter().filter(|file| file.action == planproof_model::FileAction::Delete).cloned().collect();
    files.retain(|file| deleted.iter().all(|later| later.path != file.path || later.line <= file.line));
    Slice {
        id: "all".to_owned(),
        title: "The whole branch".to_owned(),
        text: slices.iter().map(|slice| slice.text.as_str()).collect::<Vec<_>>().join("\n\n"),
        files,
        criteria: slices.iter().flat_map(criteria).collect(),
        ..Slice::default()
    }
}
