//! A ticket and its plan's front matter follow the run. All here is worked out from the journal, so it is safe to repeat.

use planproof_backlog::backlog::Store;
use planproof_backlog::tickets::{ROLLED_BACK, change, item_of_plan, plan_path, write_plan_status};
use planproof_markdown::frame::Frame;
use planproof_markdown::{SIZE_LIMIT, decode, read_plan};
use planproof_model::backlog::{Item, State, Status, field};
use planproof_model::run::{Ending, Run, RunStatus, SliceState};
use planproof_plan::review;
use planproof_project::{History, Observer, Project, Result, time_text};

pub mod plan_on_branch;
mod write_up;

/// Refuses to build the plan of a ticket that may not be built now.
pub fn admit(project: &Project, run: &Run) -> Result<()> {
    match item_of_plan(project, &run.metadata.plan)?.filter(|_| run.status() != RunStatus::Completed) {
        Some(mut item) => Ok(item.walk_to(State::Implementation, "")?),
        None => Ok(()),
    }
}

/// What the run has proven stands whatever happens here, so a fault is only a warning.
pub fn follow(project: &Project, observer: &dyn Observer, run: &Run) {
    if let Err(error) = try_follow(project, run) {
        observer.warn(&format!("the backlog does not tell of this run: {error}; {}", error.hint));
    }
}

fn try_follow(project: &Project, run: &Run) -> Result<()> {
    let Some(item) = item_of_plan(project, &run.metadata.plan)? else { return Ok(()) };
    let history = History::with_id(project, &run.metadata.id)?;
    let (id, plan, name) = (&item.id, project.dir.from_repo(&run.metadata.plan), &run.metadata.id);
    let times = [history.entries.first(), history.entries.last()]
        .map(|entry| entry.map(|entry| time_text(entry.at)).unwrap_or_default());
    let started = ("started", times[0].as_str());
    let walk = |to, why: String| {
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
            reopen(project, &item, &format!("its run was rolled back by {}", commit.short()))
        }
        (Some(Ending::Abandoned), _) if item.state() == State::Implementation || item.state() == State::Review => {
            let why = format!("run {name} was abandoned");
            write_plan_status(project, &plan, "blocked", &[started, ("blocked_reason", &why)])?;
            walk(State::Blocked, why)
        }
        (Some(Ending::Landed { .. }), RunStatus::Completed) if asks_for_more(project, run) => {
            change(project, id, |item| Ok(item.rework("its plan has slices that were not built")?))
        }
        (Some(Ending::Landed { onto, .. }), RunStatus::Completed) => {
            finish(project, id, &format!("it has landed on {onto}"))
        }
        (Some(_), _) => Ok(()),
        (_, RunStatus::Completed) if item.status == Status::Completed => Ok(()),
        (_, RunStatus::Completed) => {
            write_plan_status(project, &plan, "completed", &[started, ("completed", &times[1])])?;
            write_up::success(project, &item, &history)?;
            walk(
                if run.passed().is_empty() { State::Done } else { State::Review },
                format!("run {name} has proven its plan"),
            )
        }
        (_, RunStatus::Blocked) => {
            let why = write_up::failure(project, &item, &history)?;
            write_plan_status(project, &plan, "blocked", &[started, ("blocked_reason", &why)])?;
            walk(State::Blocked, why)
        }
        _ if run.config.approval.allows_work() => {
            write_plan_status(project, &plan, "in-progress", &[started])?;
            walk(State::Implementation, format!("run {name} is building its plan"))
        }
        _ => Ok(()),
    }
}

/// Whether the plan has gained work since the run read it.
pub fn asks_for_more(project: &Project, run: &Run) -> bool {
    let then = read_plan(&run.config.text).map(|reading| reading.plan).unwrap_or_default();
    let file = planproof_project::files::read_lossy(&project.repo.top.join(&run.metadata.plan), SIZE_LIMIT as u64);
    let now = file.and_then(|text| read_plan(&text).ok()).map(|reading| reading.plan).unwrap_or_default();
    now.due().any(|new| then.slice(&new.id).is_none_or(|old| !new.is_proven_by(old)))
}

/// Ends the ticket, and the one that it is the last open part of.
fn finish(project: &Project, id: &str, why: &str) -> Result<()> {
    Store::new(project).change("all its parts are done", |backlog| {
        let index = planproof_backlog::backlog::position(backlog, id)?;
        backlog.items[index].walk_to(State::Done, why)?;
        let whole = backlog.items[index].get(field::PART_OF).and_then(|id| backlog.position(id));
        let has_ended = |id: &str| backlog.position(id).is_none_or(|part| !backlog.items[part].state().is_open());
        if let Some(whole) = whole.filter(|whole| backlog.items[*whole].ids_in(field::PARTS).into_iter().all(has_ended))
        {
            backlog.items[whole].move_to(Status::Completed);
        }
        Ok(())
    })
}

/// Reopens the ticket, and the one that it is a part of.
fn reopen(project: &Project, item: &Item, why: &str) -> Result<()> {
    Store::new(project).change(why, |backlog| {
        let index = planproof_backlog::backlog::position(backlog, &item.id)?;
        let (part, note) = (&mut backlog.items[index], format!("Reopened: {why}"));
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
        let whole = item.get(field::PART_OF).and_then(|id| backlog.position(id));
        if let Some(whole) = whole.filter(|whole| backlog.items[*whole].status == Status::Completed) {
            backlog.items[whole].move_to(Status::Planned);
        }
        Ok(())
    })
}

/// Ends the tickets whose work has reached HEAD by other means, such as a pull request.
pub fn notice_merges(project: &Project) -> Result<()> {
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
        // A squash leaves no commit of the run, but it does bring the plan's marks.
        let committed = decode(&project.repo.read(&head.commit, &path, SIZE_LIMIT)?.unwrap_or_default());
        let text = committed
            .map(|(text, _)| text)
            .ok()
            .filter(|text| Frame::of(text).revision == Frame::of(&run.config.text).revision);
        let plan = text.and_then(|text| read_plan(&text).ok()).map(|reading| reading.plan).unwrap_or_default();
        let is_marked = |state: &SliceState| {
            plan.slice(&state.slice.id).is_some_and(|slice| slice.done && slice.title == state.slice.title)
        };
        if run.passed().into_iter().all(is_marked) || project.repo.is_ancestor(&run.tip.commit, &head.commit)? {
            finish(project, &item.id, "its work has been merged")?;
        }
    }
    Ok(())
}
