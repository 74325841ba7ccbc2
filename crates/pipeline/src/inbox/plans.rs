//! The plans that have no run going on, and wait for an approval or a start.

use std::collections::{BTreeSet, HashSet};
use std::fs::Metadata;
use std::os::unix::fs::MetadataExt;
use std::sync::{Mutex, PoisonError};

use planproof_backlog::backlog::Snapshot;
use planproof_backlog::tickets;
use planproof_model::backlog::{Item, State};
use planproof_model::run::{Approval, Ending};
use planproof_plan::PlanFile;
use planproof_plan::proposal::Proposal;
use planproof_project::places::RecordPaths;
use planproof_project::{History, Project, Result, shell_quote};

use super::{Need, NeedKind, is_set_aside};
use crate::cycle::{Queue, dependencies_landed};
use crate::overview::plan_key;

/// A file's device, inode, size and change time.
type FileStamp = (u64, u64, u64, i64, i64);

/// The files that were found to hold nothing to build. One is read again only after it has changed.
static FINISHED_FILES: Mutex<BTreeSet<FileStamp>> = Mutex::new(BTreeSet::new());

/// Returns the needs of the tickets' plans and of the other plans in the plans' folder, except those in `listed`.
pub(super) fn waiting(project: &Project, backlog: &Snapshot, listed: &HashSet<String>) -> Result<Vec<Need>> {
    let mut needs = Vec::new();
    let started = [State::Research, State::Planning, State::Tasking, State::Implementation];
    let indexes = started.into_iter().flat_map(|state| backlog.in_state(state));
    let mut items: Vec<&Item> = indexes.map(|index| &backlog.items[*index]).collect();
    let folder = RecordPaths(project).plans();
    let key = project.dir.to_repo(&folder).unwrap_or_default();
    let mut unticketed = Vec::new();
    for file in std::fs::read_dir(project.root.join(&folder)).into_iter().flatten().flatten() {
        let Ok(name) = file.file_name().into_string() else { continue };
        if name.strip_suffix(".md").is_none() || file.metadata().is_ok_and(|meta| is_finished(&meta)) {
            continue;
        }
        let plan = if key.is_empty() { name } else { format!("{key}/{name}") };
        match tickets::item_in(project, backlog, &plan) {
            Some(item) if item.state() == State::Intake => items.push(item),
            None if !listed.contains(&plan) => unticketed.push(plan),
            _ => {}
        }
    }
    unticketed.sort();
    for plan in unticketed {
        needs.extend(of_plan_without_ticket(project, &plan));
    }
    items.retain(|item| !is_set_aside(item) && !listed.contains(&plan_key(project, item)));
    let queue = Queue::among(project, items.into_iter(), false)?;
    let need = |kind, item: &Item, why: &str| Need {
        plan: Some(plan_key(project, item)),
        ..Need::of_item(kind, item, why, "run")
    };
    for wait in queue.waiting {
        let kind = if wait.is_unreadable { NeedKind::Failed } else { NeedKind::Approval };
        needs.push(Need { command: wait.command, ..need(kind, backlog.get(&wait.id)?, &wait.why) });
    }
    for ready in queue.ready {
        let item = backlog.get(&ready.id)?;
        if dependencies_landed(item, |id| backlog.get(id).ok()) {
            needs.push(need(NeedKind::Ready, item, "its plan is ready to be built"));
        }
    }
    Ok(needs)
}

/// Returns the need of a plan that only lacks an approval, or that has landed in part. The folder may also hold notes, which are not errors.
fn of_plan_without_ticket(project: &Project, path: &str) -> Option<Need> {
    let file = project.repo.top.join(path);
    // Take the stamp first, so that an edit during the read is noticed next time.
    let stamp = stamp(&file.metadata().ok()?);
    let plan = PlanFile::load(project, &file).ok()?;
    if plan.plan.due().next().is_none() {
        FINISHED_FILES.lock().unwrap_or_else(PoisonError::into_inner).insert(stamp);
        return None;
    }
    let proposal = Proposal::new(project, &plan).ok()?;
    let command = |verb: &str| format!("planproof {verb} {}", shell_quote(&plan.shown));
    let need = if proposal.approval == Approval::Needed {
        Need::new(NeedKind::Approval, &proposal.title, why_approval_is_needed(&proposal), command("approve"))
    } else {
        let latest = History::of_plan(project, path).ok()??.run;
        if !proposal.approval.allows_work() || !matches!(latest.ending, Some(Ending::Landed { .. })) {
            return None;
        }
        Need::new(
            NeedKind::Ready,
            &proposal.title,
            "a part of it has landed, and the rest is to be built",
            command("run"),
        )
    };
    Some(Need { plan: Some(path.to_owned()), ..need })
}

pub(super) fn why_approval_is_needed(proposal: &Proposal) -> String {
    let trigger = proposal.triggers.first().map(|trigger| format!(": {trigger}")).unwrap_or_default();
    format!("the plan needs a person's approval{trigger}")
}

fn stamp(meta: &Metadata) -> FileStamp {
    (meta.dev(), meta.ino(), meta.len(), meta.ctime(), meta.ctime_nsec())
}

fn is_finished(meta: &Metadata) -> bool {
    FINISHED_FILES.lock().unwrap_or_else(PoisonError::into_inner).contains(&stamp(meta))
}
