//! Keeps a ticket, its records and its plan's front matter in sync with the plan's run.
//!
//! Everything here is derived from the journal, so it is safe to repeat.

use planproof_backlog::backlog::Store;
use planproof_backlog::tickets::{ROLLED_BACK, change, item_of_plan, plan_path, write_plan_status};
use planproof_markdown::frame::Frame;
use planproof_markdown::{SIZE_LIMIT, decode, read_plan};
use planproof_model::backlog::{Item, State, Status, field};
use planproof_model::run::{Ending, Run, RunStatus, SliceState};
use planproof_plan::review;
use planproof_project::{History, Observer, Project, Result, time_text};

mod build_records;
pub mod plan_on_branch;

/// Fails if the plan belongs to a ticket whose state does not allow building it. Changes nothing.
pub fn require_buildable_ticket(project: &Project, run: &Run) -> Result<()> {
    match item_of_plan(project, &run.metadata.plan)? {
        Some(mut item) if run.planned().any(|state| !state.is_done()) => Ok(item.walk_to(State::Implementation, "")?),
        _ => Ok(()),
    }
}

/// Updates the run's ticket, if it has one. An error is only a warning, since it does not affect what was proven.
pub fn sync_ticket(project: &Project, observer: &dyn Observer, run: &Run) {
    if let Err(error) = try_sync_ticket(project, run) {
        observer.warn(&format!("the backlog could not be updated for this run: {error}; {}", error.hint));
    }
}

fn try_sync_ticket(project: &Project, run: &Run) -> Result<()> {
    // The plan is built, whatever becomes of a follow-up or a sync.
    if !project.config.records || (run.ending.is_none() && run.open_request().is_some()) {
        return Ok(());
    }
    let Some(item) = item_of_plan(project, &run.metadata.plan)? else { return Ok(()) };
    let history = History::with_id(project, &run.metadata.id)?;
    let id = &item.id;
    let plan = project.dir.from_repo(&run.metadata.plan);
    let run_id = &run.metadata.id;
    let [started_at, updated_at] = [history.entries.first(), history.entries.last()]
        .map(|entry| entry.map(|entry| time_text(entry.at)).unwrap_or_default());
    let started = ("started", started_at.as_str());
    let move_ticket = |to, why: String| {
        change(project, id, |item| {
            item.walk_to(to, &why)?;
            item.set(field::PLAN, &plan);
            if to == State::Blocked {
                item.set(field::BLOCKED_REASON, &why);
            }
            Ok(())
        })
    };
    match (&run.ending, run.status()) {
        (Some(Ending::RolledBack { commit }), _) => {
            review::require_approval(project, &run.metadata.plan, "it was rolled back")?;
            write_plan_status(project, &plan, ROLLED_BACK, &[])?;
            reopen_ticket(project, &item, &format!("its run was rolled back by {}", commit.short()))
        }
        (Some(Ending::Abandoned), _) if item.state() == State::Implementation || item.state() == State::Review => {
            let why = format!("run {run_id} was abandoned");
            write_plan_status(project, &plan, "blocked", &[started, ("blocked_reason", &why)])?;
            move_ticket(State::Blocked, why)
        }
        (Some(Ending::Landed { .. }), RunStatus::Completed) if has_new_work(project, run) => {
            change(project, id, |item| Ok(item.rework("its plan has slices that were not built")?))
        }
        (Some(Ending::Landed { onto, .. }), RunStatus::Completed) => {
            complete_ticket(project, id, &format!("it has landed on {onto}"))
        }
        (Some(_), _) => Ok(()),
        (_, RunStatus::Completed) if item.status == Status::Completed => Ok(()),
        (_, RunStatus::Completed) => {
            write_plan_status(project, &plan, "completed", &[started, ("completed", &updated_at)])?;
            build_records::record_success(project, &item, &history)?;
            move_ticket(
                if run.passed().is_empty() { State::Done } else { State::Review },
                format!("run {run_id} has proven its plan"),
            )
        }
        (_, RunStatus::Blocked) => {
            let why = build_records::record_failure(project, &item, &history)?;
            write_plan_status(project, &plan, "blocked", &[started, ("blocked_reason", &why)])?;
            move_ticket(State::Blocked, why)
        }
        _ if run.config.approval.allows_work() => {
            write_plan_status(project, &plan, "in-progress", &[started])?;
            move_ticket(State::Implementation, format!("run {run_id} is building its plan"))
        }
        _ => Ok(()),
    }
}

/// Returns whether the plan file has gained work since the run read it.
pub(crate) fn has_new_work(project: &Project, run: &Run) -> bool {
    let old_plan = read_plan(&run.config.text).map(|reading| reading.plan).unwrap_or_default();
    let file = planproof_project::files::read_lossy(&project.repo.top.join(&run.metadata.plan), SIZE_LIMIT as u64);
    let new_plan = file.and_then(|text| read_plan(&text).ok()).map(|reading| reading.plan).unwrap_or_default();
    new_plan.due().any(|new| old_plan.slice(&new.id).is_none_or(|old| !new.is_proven_by(old)))
}

/// Completes the ticket. Also completes its parent, if no other part of the parent is open.
fn complete_ticket(project: &Project, id: &str, why: &str) -> Result<()> {
    Store::new(project).change("all its parts are done", |backlog| {
        let index = planproof_backlog::backlog::position(backlog, id)?;
        backlog.items[index].walk_to(State::Done, why)?;
        let parent = backlog.items[index].get(field::PART_OF).and_then(|id| backlog.position(id));
        let has_ended = |id: &str| backlog.position(id).is_none_or(|part| !backlog.items[part].state().is_open());
        if let Some(parent) =
            parent.filter(|parent| backlog.items[*parent].ids_in(field::PARTS).into_iter().all(has_ended))
        {
            backlog.items[parent].move_to(Status::Completed);
        }
        Ok(())
    })
}

/// Reopens the ticket, and its parent if that was completed.
fn reopen_ticket(project: &Project, item: &Item, why: &str) -> Result<()> {
    Store::new(project).change(why, |backlog| {
        let index = planproof_backlog::backlog::position(backlog, &item.id)?;
        let part = &mut backlog.items[index];
        let note = format!("Reopened: {why}");
        if part.fields.iter().any(|(_, value)| *value == note) {
            return Ok(());
        }
        if part.state().is_open() {
            part.move_to(Status::ReadyToPlan);
            part.unset(field::PLAN);
        } else {
            part.transition(State::Intake, why)?;
        }
        part.add_note(&note);
        let parent = item.get(field::PART_OF).and_then(|id| backlog.position(id));
        if let Some(parent) = parent.filter(|parent| backlog.items[*parent].status == Status::Completed) {
            backlog.items[parent].move_to(Status::Planned);
        }
        Ok(())
    })
}

/// Completes the tickets whose work has reached HEAD without `planproof land`, such as through a pull request.
pub fn complete_merged_tickets(project: &Project) -> Result<()> {
    let Some(head) = project.repo.resolve("HEAD")? else { return Ok(()) };
    let current = project.repo.current_branch()?;
    for item in Store::new(project)
        .read()?
        .0
        .items
        .iter()
        .filter(|item| matches!(item.state(), State::Review | State::PrCreated))
    {
        let path = project.dir.to_repo(&plan_path(project, item)).unwrap_or_default();
        let latest = History::of_plan(project, &path)?.map(|history| history.run);
        let Some(run) = latest.filter(|run| current.is_some() && current == run.metadata.base_branch) else { continue };
        // A squash merge contains none of the run's commits, but it does contain the plan's done marks.
        let committed = decode(&project.repo.read(&head.commit, &path, SIZE_LIMIT)?.unwrap_or_default());
        let text = committed
            .map(|(text, _)| text)
            .ok()
            .filter(|text| Frame::of(text).revision == Frame::of(&run.config.text).revision);
        let plan = text.and_then(|text| read_plan(&text).ok()).map(|reading| reading.plan).unwrap_or_default();
        let is_marked = |state: &SliceState| {
            plan.slice(&state.slice.id).is_some_and(|slice| slice.done && slice.title == state.slice.title)
        };
        if run.planned().filter(|state| state.commit.is_some()).all(is_marked)
            || project.repo.is_ancestor(&run.tip.commit, &head.commit)?
        {
            complete_ticket(project, &item.id, "its work has been merged")?;
        }
    }
    Ok(())
}
