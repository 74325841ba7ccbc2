//! Collects the request and its background for the researcher's or planner's prompt.

use planproof_backlog::backlog::Store;
use planproof_calls::prompts::{Brief, Guidance, guidance};
use planproof_model::backlog::{Item, field};
use planproof_model::text::head;
use planproof_project::files::read_lossy;
use planproof_project::places::RecordPaths;
use planproof_project::project::relative;
use planproof_project::{Project, Result, home, records};

use super::intake::REQUEST_FILE;
use super::validate::SLICE_LIMIT;

/// The most bytes of the request, and of the research report, that go into a prompt.
pub const TEXT_LIMIT: usize = 100_000;
/// The most bytes of the known issues, and of all learnings together, that go into a prompt.
const BACKGROUND_LIMIT: usize = 16_000;
const PLAN_LIMIT: usize = 50;

/// Builds the brief for `item`. Without an item, the brief has the background but no request.
pub fn for_item(project: &Project, item: Option<&Item>) -> Result<Brief> {
    let places = RecordPaths(project);
    let backlog = item.map(|_| Store::new(project).read()).transpose()?.unwrap_or_default().0;
    let has_plan = |other: &&Item| other.get(field::PLAN).is_some() && item.is_some_and(|item| item.id != other.id);
    let line =
        |other: &Item| format!("{} ({}): {}", other.get(field::PLAN).unwrap_or_default(), other.status, other.title);
    let whole = item.and_then(|item| backlog.position(item.get(field::PART_OF)?)).map(|index| &backlog.items[index]);
    let requests: Vec<_> =
        item.into_iter().chain(whole).map(|item| request_text(project, item)).collect::<Result<_>>()?;
    Ok(Brief {
        task: "plan",
        request: head(&requests.join("\n\nIt is one part of this:\n\n"), TEXT_LIMIT).to_owned(),
        known_issues: read_repo_file(project, &project.root.join(places.known_issues()), BACKGROUND_LIMIT),
        learnings: learnings(project),
        earlier_plans: backlog.ranked().into_iter().filter(has_plan).take(PLAN_LIMIT).map(line).collect(),
        guidance: guidance(project, &[]),
        checks: project.setup_and_checks(&project.head()?.commit)?.checks,
        slice_limit: SLICE_LIMIT,
        ..Brief::default()
    })
}

fn request_text(project: &Project, item: &Item) -> Result<String> {
    let is_internal_field =
        |name: &str| [field::STATE, field::TRIAGED, field::FINDINGS, field::PLAN, field::TEST_LOG].contains(&name);
    let fields =
        item.fields.iter().filter(|(name, _)| !is_internal_field(name)).map(|(name, value)| format!("{name}: {value}"));
    let whole = records::read(project, &RecordPaths(project).beside_plan(&item.id, REQUEST_FILE))?;
    Ok(std::iter::once(format!("{}: {}", item.id, item.title))
        .chain(fields)
        .chain(whole)
        .collect::<Vec<_>>()
        .join("\n"))
}

/// Reads the learnings, most recently modified first, until [`BACKGROUND_LIMIT`] is reached.
fn learnings(project: &Project) -> Vec<Guidance> {
    let mut files = home::children(&project.root.join(RecordPaths(project).learnings()));
    files.retain(|file| !file.ends_with("README.md"));
    files.sort_by_cached_key(|file| {
        std::cmp::Reverse((file.metadata().and_then(|meta| meta.modified()).ok(), file.clone()))
    });
    let mut remaining_bytes = BACKGROUND_LIMIT;
    let read = |file: &std::path::PathBuf| {
        let text = read_repo_file(project, file, remaining_bytes);
        remaining_bytes -= text.len();
        if text.is_empty() { None } else { Some(Guidance { path: relative(&project.root, file), text }) }
    };
    files.iter().take(100).filter_map(read).collect()
}

/// Reads up to `limit` bytes of a file in the repository.
///
/// Returns an empty string for a symlink that leads outside the repository, so that its target never reaches a model.
fn read_repo_file(project: &Project, file: &std::path::Path, limit: usize) -> String {
    let is_inside = file.canonicalize().is_ok_and(|real| real.starts_with(&project.repo.top));
    let text = if is_inside { read_lossy(file, 8 << 20).unwrap_or_default() } else { String::new() };
    head(text.trim(), limit).to_owned()
}
