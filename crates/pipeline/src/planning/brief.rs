//! Gathering the request and its background for a researcher or a planner.

use planproof_backlog::backlog::Store;
use planproof_calls::prompts::{Brief, Guidance, guidance};
use planproof_model::backlog::{Item, field};
use planproof_model::text::head;
use planproof_project::files::read_lossy;
use planproof_project::places::Places;
use planproof_project::project::relative;
use planproof_project::{Project, Result, home, records};

use super::intake::REQUEST_FILE;
use super::vet::SLICE_LIMIT;

/// Bytes given of the request and of the research report.
pub const TEXT_LIMIT: usize = 100_000;
/// Bytes given of the known issues, and of all learnings.
const BACKGROUND_LIMIT: usize = 16_000;
const PLAN_LIMIT: usize = 50;

pub fn gather(project: &Project, item: Option<&Item>) -> Result<Brief> {
    let places = Places(project);
    let backlog = item.map(|_| Store::new(project).read()).transpose()?.unwrap_or_default().0;
    let has_plan = |other: &&Item| other.get(field::PLAN).is_some() && item.is_some_and(|item| item.id != other.id);
    let line =
        |other: &Item| format!("{} ({}): {}", other.get(field::PLAN).unwrap_or_default(), other.status, other.title);
    let whole = item.and_then(|item| backlog.position(item.get(field::PART_OF)?)).map(|index| &backlog.items[index]);
    let requests: Vec<_> = item.into_iter().chain(whole).map(|item| request(project, item)).collect::<Result<_>>()?;
    Ok(Brief {
        task: "plan",
        request: head(&requests.join("\n\nIt is one part of this:\n\n"), TEXT_LIMIT).to_owned(),
        known_issues: own_text(project, &project.root.join(places.known_issues()), BACKGROUND_LIMIT),
        learnings: learnings(project),
        earlier_plans: backlog.ranked().into_iter().filter(has_plan).take(PLAN_LIMIT).map(line).collect(),
        guidance: guidance(project, &[]),
        checks: project.commands(project.repo.files(&project.head()?.commit)?).checks,
        slice_limit: SLICE_LIMIT,
        ..Brief::default()
    })
}

fn request(project: &Project, item: &Item) -> Result<String> {
    let is_for_us =
        |name: &str| [field::STATE, field::TRIAGED, field::FINDINGS, field::PLAN, field::TEST_LOG].contains(&name);
    let fields =
        item.fields.iter().filter(|(name, _)| !is_for_us(name)).map(|(name, value)| format!("{name}: {value}"));
    let whole = records::read(project, &Places(project).beside_plan(&item.id, REQUEST_FILE))?;
    Ok(std::iter::once(format!("{}: {}", item.id, item.title))
        .chain(fields)
        .chain(whole)
        .collect::<Vec<_>>()
        .join("\n"))
}

/// The last changed first, as many as there is room for.
fn learnings(project: &Project) -> Vec<Guidance> {
    let mut files = home::children(&project.root.join(Places(project).learnings()));
    files.retain(|file| !file.ends_with("README.md"));
    files.sort_by_cached_key(|file| {
        std::cmp::Reverse((file.metadata().and_then(|meta| meta.modified()).ok(), file.clone()))
    });
    let mut room = BACKGROUND_LIMIT;
    let read = |file: &std::path::PathBuf| {
        let text = own_text(project, file, room);
        room -= text.len();
        (!text.is_empty()).then(|| Guidance { path: relative(&project.root, file), text })
    };
    files.iter().take(100).filter_map(read).collect()
}

/// Nothing, for a link that leads out of the repository to a file that was never meant for a model.
fn own_text(project: &Project, file: &std::path::Path, limit: usize) -> String {
    let is_inside = file.canonicalize().is_ok_and(|real| real.starts_with(&project.repo.top));
    let text = is_inside.then(|| read_lossy(file, 8 << 20)).flatten().unwrap_or_default();
    head(text.trim(), limit).to_owned()
}
