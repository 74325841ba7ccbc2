//! Scanning the checkout, or a commit, for dead ends.

mod dismissed;
mod sarif;

use std::collections::{HashMap, HashSet};
use std::path::PathBuf;

use jiff::Timestamp;
use planproof_model::CommitId;
use planproof_model::dead_end::{DeadEnd, Kind};
use planproof_project::places::Places;
use planproof_project::{Code, Error, Project, Result};
use planproof_scan::{Layout, Survey, Tree};
use serde::Serialize;

use crate::backlog::Store;
pub use planproof_scan::Gap;

pub use self::dismissed::{dismiss, restore};
pub use self::sarif::sarif;

#[derive(Debug, Serialize)]
pub struct Report {
    pub findings: Vec<Listed>,
    /// How many more there are that a person has silenced.
    pub dismissed: usize,
    /// What could not be examined.
    pub notes: Vec<String>,
}

#[derive(Debug, Serialize)]
pub struct Listed {
    #[serde(flatten)]
    pub found: DeadEnd,
    /// Whether it is new, if that was asked.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub new: Option<bool>,
}

/// What a finding is new against.
#[derive(Clone, Copy, Debug)]
pub enum Baseline<'a> {
    Backlog,
    Commit(&'a str),
}

/// With no `kinds`, all are reported.
pub fn scan(project: &Project, kinds: &[Kind], baseline: Option<Baseline<'_>>) -> Result<Report> {
    let (mut scan, dismissed) = (survey(project)?.scan(), dismissed::read(project)?);
    let known: Option<HashSet<String>> = match baseline {
        None => None,
        Some(Baseline::Backlog) => {
            Some(planproof_model::backlog::triage::covered(&Store::new(project).read()?.0, &scan.found))
        }
        Some(Baseline::Commit(revision)) => {
            let unknown = || {
                Error::input(Code::Usage, format!("{revision} is no commit of this repository"))
                    .hint("fetch it first; in CI, check out the whole history")
            };
            let base = project.repo.resolve(revision)?.ok_or_else(unknown)?.commit;
            let base = project.repo.merge_base(&base, &project.head()?.commit)?.unwrap_or(base);
            Some(
                Copy::new()?
                    .survey(project, &base, Timestamp::now())?
                    .scan()
                    .found
                    .into_iter()
                    .map(|found| found.id)
                    .collect(),
            )
        }
    };
    scan.found.retain(|found| kinds.is_empty() || kinds.contains(&found.kind));
    let silenced = scan.found.extract_if(.., |found| dismissed.contains_key(&found.id)).count();
    let listed = |found: DeadEnd| Listed { new: known.as_ref().map(|known| !known.contains(&found.id)), found };
    Ok(Report { findings: scan.found.into_iter().map(listed).collect(), dismissed: silenced, notes: scan.notes })
}

/// The areas that nobody looks after, but for those that a person has dismissed.
pub fn gaps(project: &Project) -> Result<Vec<Gap>> {
    let (mut gaps, dismissed) = (survey(project)?.gaps(), dismissed::read(project)?);
    gaps.retain(|gap| !dismissed.contains_key(&gap.id));
    Ok(gaps)
}

pub fn dismissals(project: &Project) -> Result<HashMap<String, String>> {
    dismissed::read(project)
}

/// Of the checkout as it is, committed or not.
pub fn survey(project: &Project) -> Result<Survey<'_>> {
    let commit = project.repo.resolve("HEAD")?.map(|head| head.commit);
    Ok(take(project, &project.repo.top, project.repo.visible_files()?, commit, Timestamp::now()))
}

fn take<'a>(
    project: &'a Project,
    top: &'a std::path::Path,
    paths: Vec<String>,
    commit: Option<CommitId>,
    now: Timestamp,
) -> Survey<'a> {
    let settings = &project.config.scan;
    let stale_before = now.checked_sub(settings.stale_after.0).unwrap_or(Timestamp::MIN);
    let own = [Places(project).records(), vec![dismissed::FILE.to_owned()]].concat();
    Survey::take(
        Tree { repo: &project.repo, top, project: &project.dir, paths, commit, stale_before },
        &Layout::new(&settings.paths, &own),
    )
}

/// A scratch folder for the files of commits. Going from one commit to the next writes only what differs.
pub struct Copy {
    files: PathBuf,
    folder: tempfile::TempDir,
}

impl Copy {
    pub fn new() -> Result<Self> {
        let folder = planproof_project::home::private_folder()?;
        fs_err::create_dir(folder.path().join("files"))?;
        Ok(Self { files: folder.path().join("files"), folder })
    }

    /// The project's root in it.
    pub fn root(&self, project: &Project) -> PathBuf {
        self.files.join(project.dir.as_str())
    }

    /// Of the commit, as a scan at the time `now` would have seen it.
    pub fn survey<'a>(&'a self, project: &'a Project, commit: &CommitId, now: Timestamp) -> Result<Survey<'a>> {
        project.repo.export(commit, &self.files, &self.folder.path().join("index"))?;
        Ok(take(project, &self.files, project.repo.files(commit)?, Some(commit.clone()), now))
    }
}
