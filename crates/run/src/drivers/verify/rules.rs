//! What a branch is judged by: the base's configuration, templates and plan.

use std::path::Path;

use fs_err as fs;
use planproof_git::Repo;
use planproof_markdown::SIZE_LIMIT;
use planproof_model::files::{CONFIG_FILE, is_rule_file};
use planproof_model::paths::{ProjectDir, file_name, folder};
use planproof_model::{Choices, Plan, Purpose, Slice, Snapshot, Standing};
use planproof_plan::{PlanFile, plan_file};
use planproof_project::files::decoded;
use planproof_project::project::relative;
use planproof_project::{Code, Error, Project, Result, detect};

#[derive(Debug)]
pub struct Rules {
    pub(super) base: Snapshot,
    /// Holds the base's copies of the files that set the rules.
    _copies: Option<tempfile::TempDir>,
}

impl Rules {
    /// The project as `base` configures it.
    pub fn load(cwd: &Path, base: &str) -> Result<(Project, Self)> {
        let cwd = fs::canonicalize(cwd)?;
        let repo = Repo::discover(&cwd)?;
        let base = repo.resolve(base)?.ok_or_else(|| unknown(base))?;
        let (files, copies) = (repo.files(&base.commit)?, planproof_project::home::private_folder()?);
        let is_guidance = |path: &str| ["AGENTS.md", "CLAUDE.md"].contains(&file_name(path));
        for path in files
            .iter()
            .filter(|path| is_rule_file(path) || is_guidance(path) || detect::MANIFESTS.contains(&file_name(path)))
        {
            fs::create_dir_all(copies.path().join(planproof_model::paths::on_disk(folder(path))))?;
            fs::write(
                copies.path().join(planproof_model::paths::on_disk(path)),
                repo.read(&base.commit, path, SIZE_LIMIT)?.unwrap_or_default(),
            )?;
        }
        let rules_top = copies.path().canonicalize()?;
        let root = planproof_project::project::find_root(&rules_top, &rules_top.join(relative(&repo.top, &cwd)));
        let dir = ProjectDir::new(&relative(&rules_top, &root));
        let root = repo.top.join(dir.as_str()).components().collect();
        let project = Project::at(repo, root, cwd, rules_top, true).map_err(|error| match error.code {
            Code::Config => error.hint(format!("that is the base's {CONFIG_FILE}: fix it there")),
            _ => error,
        })?;
        Ok((project, Self { base, _copies: Some(copies) }))
    }

    /// For a project that is configured by the user's own checkout.
    pub(crate) fn of_checkout(base: Snapshot) -> Self {
        Self { base, _copies: None }
    }

    /// The plan as the base has it, so that the branch cannot have made it easier. A new plan is read from the checkout.
    pub(super) fn plan(&self, project: &Project, given: &Path) -> Result<PlanFile> {
        let in_folder =
            project.cwd.join(given).is_dir().then(|| plan_file::locate(&[&project.cwd], given)).transpose()?;
        let given = in_folder.as_deref().unwrap_or(given);
        let path = ProjectDir::new(&relative(&project.repo.top, &project.cwd)).to_repo(&given.to_string_lossy());
        let path = path
            .or_else(|| given.strip_prefix(&project.repo.top).ok().map(|inside| inside.to_string_lossy().into_owned()));
        if let Some((bytes, path)) = path
            .map(|path| Ok::<_, Error>(project.repo.read(&self.base.commit, &path, SIZE_LIMIT)?.zip(Some(path))))
            .transpose()?
            .flatten()
        {
            let content = decoded(&bytes, &project.shown(&path), Code::Plan)?;
            return PlanFile::parse(project, project.repo.top.join(path), content, Some(&self.base.commit))?.runnable();
        }
        let mut plan = PlanFile::read(project, given)?.runnable()?;
        // Marks that came with the branch are claims, and the very ones to be checked.
        for slice in &mut plan.written.slices {
            slice.done = false;
            for criterion in slice.criteria.iter_mut().filter(|criterion| criterion.standing == Standing::Ticked) {
                criterion.standing = Standing::Due;
            }
        }
        plan.choose(Choices::default(), true)
    }
}

pub fn resolve(project: &Project, revision: &str) -> Result<Snapshot> {
    project.repo.resolve(revision)?.ok_or_else(|| unknown(revision))
}

fn unknown(revision: &str) -> Error {
    Error::input(Code::Usage, format!("{revision} is no commit of this repository"))
        .hint("fetch it first; in CI, check out the whole history")
}

/// The slices that are asked for, or else all that are not done. None without a plan.
pub fn slices_to_prove<'a>(plan: Option<&'a PlanFile>, asked: &[String]) -> Result<Vec<&'a Slice>> {
    let Some(PlanFile { plan, .. }) = plan else { return Ok(Vec::new()) };
    if let Some(id) = asked.iter().find(|id| plan.slice_holding(id).is_none()) {
        return Err(Error::input(Code::Usage, format!("the plan has no slice {id}"))
            .hint("name a slice by the id in its heading"));
    }
    Ok(plan
        .slices
        .iter()
        .filter(|slice| {
            if asked.is_empty() {
                slice.is_due()
            } else {
                slice.written_ids().iter().chain([&slice.id]).any(|id| asked.contains(id))
            }
        })
        .collect())
}

/// A plan of one slice that asks for all that these do, since a branch is judged as a whole. Also its steps for a
/// person, which are left to whoever reviews the branch.
pub fn as_one(plan: Option<&PlanFile>, slices: &[&Slice]) -> (Plan, Vec<String>) {
    let mut plan = plan.map(|file| file.plan.clone()).unwrap_or_default();
    if plan.due().any(|due| slices.iter().all(|slice| slice.id != due.id)) {
        plan.criteria.clear();
        plan.files.iter_mut().for_each(|file| file.action = planproof_model::FileAction::Modify);
    }
    let mut whole = match slices {
        [only] => Slice { done: false, optional: false, depends_on: Vec::new(), ..(*only).clone() },
        _ => Slice { id: "all".to_owned(), title: "The whole branch".to_owned(), ..Slice::joined(slices) },
    };
    whole.purpose = if whole.purpose == Purpose::Verify { Purpose::Verify } else { Purpose::Build };
    let manual = whole.criteria.extract_if(.., |one| one.manual).chain(plan.criteria.extract_if(.., |one| one.manual));
    let manual = manual.map(|step| step.text).collect();
    plan.slices = vec![whole];
    (plan, manual)
}
