//! The rules that a branch is verified against: the base commit's configuration, templates and plan.

use std::path::Path;

use fs_err as fs;
use planproof_git::Repo;
use planproof_markdown::SIZE_LIMIT;
use planproof_model::files::{CONFIG_FILE, is_rule_file};
use planproof_model::paths::{ProjectDir, file_name, folder};
use planproof_model::{Choices, CriterionStatus, Plan, Slice, SliceKind, Snapshot};
use planproof_plan::{PlanFile, plan_file};
use planproof_project::files::decoded;
use planproof_project::project::relative;
use planproof_project::{Code, Error, Project, Result, detect};

/// The base commit of a verification. Must outlive any use of the project that [`Rules::load`] returns.
#[derive(Debug)]
pub struct Rules {
    pub(super) base: Snapshot,
    /// A temporary directory with the base's versions of the rule files.
    _copies: Option<tempfile::TempDir>,
}

impl Rules {
    /// Opens the project with the configuration that `base` has.
    pub fn load(cwd: &Path, base: &str) -> Result<(Project, Self)> {
        let cwd = fs::canonicalize(cwd)?;
        let repo = Repo::discover(&cwd)?;
        let base = repo.resolve(base)?.ok_or_else(|| unknown_revision(base))?;
        let files = repo.files(&base.commit)?;
        let copies = planproof_project::home::private_temp_dir()?;
        let is_guidance = |path: &str| {
            ["AGENTS.md", "CLAUDE.md", "GEMINI.md"].contains(&file_name(path))
                || path.split('/').any(|part| part == ".claude")
        };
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

    /// Returns the rules for a project that is configured by the user's own checkout.
    pub(crate) fn of_checkout(base: Snapshot) -> Self {
        Self { base, _copies: None }
    }

    /// Reads the plan from the base commit, so that the branch cannot have weakened it.
    ///
    /// A plan that the base lacks is read from the checkout.
    pub(super) fn plan(&self, project: &Project, given: &Path) -> Result<PlanFile> {
        let in_folder =
            if project.cwd.join(given).is_dir() { Some(plan_file::locate(&[&project.cwd], given)?) } else { None };
        let given = in_folder.as_deref().unwrap_or(given);
        let path = ProjectDir::new(&relative(&project.repo.top, &project.cwd)).to_repo(&given.to_string_lossy());
        let path = path
            .or_else(|| given.strip_prefix(&project.repo.top).ok().map(|inside| inside.to_string_lossy().into_owned()));
        if let Some(path) = path
            && let Some(bytes) = project.repo.read(&self.base.commit, &path, SIZE_LIMIT)?
        {
            let content = decoded(&bytes, &project.shown(&path), Code::Plan)?;
            return PlanFile::parse(project, project.repo.top.join(path), content, Some(&self.base.commit))?.runnable();
        }
        let mut plan = PlanFile::read(project, given)?.runnable()?;
        // Done marks that came with the branch are the claims to verify, so clear them.
        for slice in &mut plan.written.slices {
            slice.done = false;
            for criterion in slice.criteria.iter_mut().filter(|criterion| criterion.standing == CriterionStatus::Ticked)
            {
                criterion.standing = CriterionStatus::Due;
            }
        }
        plan.choose(Choices::default(), true)
    }
}

pub fn resolve(project: &Project, revision: &str) -> Result<Snapshot> {
    project.repo.resolve(revision)?.ok_or_else(|| unknown_revision(revision))
}

fn unknown_revision(revision: &str) -> Error {
    Error::input(Code::Usage, format!("{revision} is not a commit in this repository"))
        .hint("fetch it first; in CI, check out the whole history")
}

/// Returns the requested slices, or all that are due if none is requested. Returns no slices without a plan.
pub fn slices_to_prove<'a>(plan: Option<&'a PlanFile>, requested: &[String]) -> Result<Vec<&'a Slice>> {
    let Some(PlanFile { plan, .. }) = plan else { return Ok(Vec::new()) };
    if let Some(id) = requested.iter().find(|id| plan.slice_containing(id).is_none()) {
        return Err(Error::input(Code::Usage, format!("the plan has no slice {id}"))
            .hint("name a slice by the id in its heading"));
    }
    Ok(plan
        .slices
        .iter()
        .filter(|slice| {
            if requested.is_empty() {
                slice.is_due()
            } else {
                slice.written_ids().iter().chain([&slice.id]).any(|id| requested.contains(id))
            }
        })
        .collect())
}

/// Joins `slices` into a plan with a single slice, since a branch is verified as a whole.
///
/// Also returns the manual steps. They are removed from the plan and left to the branch's reviewer.
pub fn as_single_slice(plan: Option<&PlanFile>, slices: &[&Slice]) -> (Plan, Vec<String>) {
    let mut plan = plan.map(|file| file.plan.clone()).unwrap_or_default();
    if plan.due().any(|due| slices.iter().all(|slice| slice.id != due.id)) {
        plan.criteria.clear();
        plan.files.iter_mut().for_each(|file| file.action = planproof_model::FileAction::Modify);
    }
    let mut whole = match slices {
        [only] => Slice { done: false, optional: false, depends_on: Vec::new(), ..(*only).clone() },
        _ => Slice { id: "all".to_owned(), title: "The whole branch".to_owned(), ..Slice::joined(slices) },
    };
    whole.purpose = if whole.purpose == SliceKind::Verify { SliceKind::Verify } else { SliceKind::Build };
    let manual = whole
        .criteria
        .extract_if(.., |criterion| criterion.manual)
        .chain(plan.criteria.extract_if(.., |criterion| criterion.manual));
    let manual = manual.map(|step| step.text).collect();
    plan.slices = vec![whole];
    (plan, manual)
}
