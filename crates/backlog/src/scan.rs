//! Scans the checkout or a commit for dead ends.

mod dismissed;
mod sarif;

use std::collections::{HashMap, HashSet};
use std::path::PathBuf;

use jiff::Timestamp;
use planproof_model::CommitId;
use planproof_model::dead_end::{DeadEnd, DeadEndKind};
use planproof_project::places::RecordPaths;
use planproof_project::{Code, Error, Project, Result};
use planproof_scan::{Layout, Survey, Tree};
use serde::Serialize;

use crate::backlog::Store;
pub use planproof_scan::Gap;

pub use self::dismissed::{dismiss, restore};
pub use self::sarif::sarif;

/// The result of [`scan`].
#[derive(Debug, Serialize)]
pub struct Report {
    pub findings: Vec<ReportedFinding>,
    /// The number of findings that were left out because a person dismissed them.
    pub dismissed: usize,
    /// Messages about anything that could not be examined.
    pub notes: Vec<String>,
}

/// One finding in a [`Report`].
#[derive(Debug, Serialize)]
pub struct ReportedFinding {
    #[serde(flatten)]
    pub found: DeadEnd,
    /// Whether the finding is absent from the baseline, or `None` if there is no baseline.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub new: Option<bool>,
}

/// The source of the known findings. Any other finding is new.
#[derive(Clone, Copy, Debug)]
pub enum Baseline<'a> {
    /// The findings that the backlog covers.
    Backlog,
    /// The findings at the merge base of this revision and HEAD.
    Commit(&'a str),
}

/// Scans the checkout for findings of the given `kinds`, or of all kinds if the list is empty.
pub fn scan(project: &Project, kinds: &[DeadEndKind], baseline: Option<Baseline<'_>>) -> Result<Report> {
    let mut scan = survey(project)?.scan();
    let dismissed = dismissed::read(project)?;
    let known: Option<HashSet<String>> = match baseline {
        None => None,
        Some(Baseline::Backlog) => {
            Some(planproof_model::backlog::triage::covered(&Store::new(project).read()?.0, &scan.found))
        }
        Some(Baseline::Commit(revision)) => {
            let unknown = || {
                Error::input(Code::Usage, format!("{revision} is not a commit in this repository"))
                    .hint("fetch it first; in CI, check out the whole history")
            };
            let base = project.repo.resolve(revision)?.ok_or_else(unknown)?.commit;
            let base = project.repo.merge_base(&base, &project.head()?.commit)?.unwrap_or(base);
            let base_scan = CommitCopy::new()?.survey(project, &base, Timestamp::now())?.scan();
            Some(base_scan.found.into_iter().map(|found| found.id).collect())
        }
    };
    scan.found.retain(|found| kinds.is_empty() || kinds.contains(&found.kind));
    let dismissed_count = scan.found.extract_if(.., |found| dismissed.contains_key(&found.id)).count();
    let listed =
        |found: DeadEnd| ReportedFinding { new: known.as_ref().map(|known| !known.contains(&found.id)), found };
    Ok(Report { findings: scan.found.into_iter().map(listed).collect(), dismissed: dismissed_count, notes: scan.notes })
}

/// Returns the areas that no agent is responsible for, except those that a person has dismissed.
pub fn gaps(project: &Project) -> Result<Vec<Gap>> {
    let mut gaps = survey(project)?.gaps();
    let dismissed = dismissed::read(project)?;
    gaps.retain(|gap| !dismissed.contains_key(&gap.id));
    Ok(gaps)
}

/// Returns the dismissals, keyed by finding id.
pub fn dismissals(project: &Project) -> Result<HashMap<String, String>> {
    dismissed::read(project)
}

/// Reads the files of the checkout, including uncommitted changes.
pub fn survey(project: &Project) -> Result<Survey<'_>> {
    Ok(survey_files(project, &project.repo.top, project.repo.unignored_files()?, None, Timestamp::now()))
}

fn survey_files<'a>(
    project: &'a Project,
    top: &'a std::path::Path,
    paths: Vec<String>,
    commit: Option<CommitId>,
    now: Timestamp,
) -> Survey<'a> {
    let settings = &project.config.scan;
    let stale_before = now.checked_sub(settings.stale_after.0).unwrap_or(Timestamp::MIN);
    let own = [RecordPaths(project).records(), vec![dismissed::FILE.to_owned()]].concat();
    let mut locations = settings.paths.clone();
    let plans_folder = RecordPaths(project).plans();
    // Plans at the project's root would make every page a plan.
    if !plans_folder.is_empty() {
        locations.plans.push(plans_folder);
    }
    Survey::take(
        Tree { repo: &project.repo, top, project: &project.dir, paths, commit, stale_before },
        &Layout::new(&locations, &own),
    )
}

/// A temporary folder into which commits are exported for scanning. Each export writes only the files that differ.
pub struct CommitCopy {
    files: PathBuf,
    folder: tempfile::TempDir,
}

impl CommitCopy {
    pub fn new() -> Result<Self> {
        let folder = planproof_project::home::private_temp_dir()?;
        fs_err::create_dir(folder.path().join("files"))?;
        Ok(Self { files: folder.path().join("files"), folder })
    }

    /// Returns the project's root inside the copy.
    pub fn root(&self, project: &Project) -> PathBuf {
        self.files.join(project.dir.as_str())
    }

    /// Exports `commit` and reads its files. Staleness is measured from `now`.
    pub fn survey<'a>(&'a self, project: &'a Project, commit: &CommitId, now: Timestamp) -> Result<Survey<'a>> {
        project.repo.export(commit, &self.files, &self.folder.path().join("index"))?;
        Ok(survey_files(project, &self.files, project.repo.files(commit)?, Some(commit.clone()), now))
    }
}
