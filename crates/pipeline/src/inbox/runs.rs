//! What one run needs from a person. It is read from the report that `status` prints.

use planproof_model::Finding;
use planproof_model::run::{Answer, Approval, Run, RunStatus, SliceState, SliceStatus, WaitCause};
use planproof_model::text::{abbreviated_list, one_line};
use planproof_plan::proposal::Proposal;
use planproof_plan::{PlanFile, review};
use planproof_project::{Project, Result, shell_quote};
use planproof_run::marker::resume_command;
use planproof_run::views::report::RunReport;

use super::{Need, NeedKind, plans};

/// How the plan's file and its approval compare with what the run has.
enum PlanStanding {
    Current,
    Missing,
    Edited,
    NeedsApproval(String),
    Rejected,
}

/// Returns the run's questions and blocked slices, or else why it has stopped. An ended run needs nothing.
pub fn of_run(project: &Project, run: &Run) -> Result<Vec<Need>> {
    if run.ending.is_some() {
        return Ok(Vec::new());
    }
    let report = RunReport::new(project, run);
    let command = |verb: &str| format!("planproof {verb} {}", shell_quote(&report.plan));
    let need = |kind, why: String, command: String| Need {
        plan: Some(run.metadata.plan.clone()),
        run: Some(report.run.clone()),
        ..Need::new(kind, &report.title, why, command)
    };
    let standing = match report.status {
        RunStatus::Completed if !is_landable(project, run)? => return Ok(Vec::new()),
        RunStatus::Completed if report.unproven.is_empty() => {
            return Ok(vec![need(
                NeedKind::Proven,
                format!("it is ready to land, on {}", report.branch),
                command("land"),
            )]);
        }
        RunStatus::Completed => {
            let criteria: Vec<_> = report.unproven.iter().map(|criterion| one_line(criterion, 100)).collect();
            let why = format!("the plan's own criteria are not proven: {}", abbreviated_list(&criteria));
            return Ok(vec![need(NeedKind::Unproven, why, command("summary"))]);
        }
        // The driver of a running run notices an edit to the plan by itself.
        RunStatus::Running => PlanStanding::Current,
        _ => plan_standing(project, run)?,
    };
    let paused = |why: &str| need(NeedKind::Paused, why.to_owned(), resume_command(project, run));
    let is_plan_missing = matches!(standing, PlanStanding::Missing);
    match standing {
        PlanStanding::Current | PlanStanding::Missing => {}
        PlanStanding::Edited => return Ok(vec![paused("the plan has been edited, and its work must be judged again")]),
        PlanStanding::NeedsApproval(why) => return Ok(vec![need(NeedKind::Approval, why, command("approve"))]),
        PlanStanding::Rejected => return Ok(Vec::new()),
    }
    let mut needs = Vec::new();
    for question in run.questions() {
        let verb = if question.yes() == Answer::Confirm { "confirm" } else { "approve" };
        let command = format!("{} --slice {}", command(verb), shell_quote(&question.slice));
        let asked = need(NeedKind::Question, question.summary.clone(), command);
        needs.push(Need {
            slice: Some(question.slice.clone()),
            slice_title: Some(question.title.clone()),
            question: Some(question),
            ..asked
        });
    }
    for slice in report.slices.iter().filter(|slice| slice.status == SliceStatus::Blocked) {
        let why = slice.findings.iter().map(|finding| finding.summary.as_str()).collect::<Vec<_>>().join("; ");
        let mut waivable: Vec<_> = slice.findings.iter().filter(|one| one.can_be_waived()).map(Finding::name).collect();
        waivable.dedup();
        // Advice goes to the first blocked slice. `--slice` picks another, but also ends the session there.
        let is_first = !needs.iter().any(|need| need.kind == NeedKind::Blocked);
        let choice = if is_first { String::new() } else { format!(" --slice {}", shell_quote(&slice.id)) };
        let command = format!("{}{choice} --hint TEXT", command("run"));
        needs.push(Need {
            slice: Some(slice.id.clone()),
            slice_title: Some(slice.title.clone()),
            waivable,
            is_answered: run.slice(&slice.id).is_some_and(SliceState::is_retry_asked),
            ..need(NeedKind::Blocked, one_line(&why, 600), command)
        });
    }
    match &report.waiting {
        _ if is_plan_missing => {
            let abandon = format!("planproof clean {} --abandon", report.run);
            let plan = &report.plan;
            needs.push(paused(&format!(
                "{plan} is not in this checkout: bring it back, or give the run up with `{abandon}`"
            )));
        }
        Some(_) if !run.config.approval.allows_work() => needs.push(paused("its run is ready to continue")),
        Some(waiting) if matches!(waiting.cause, WaitCause::Approval | WaitCause::Confirmation) => {}
        Some(waiting) if needs.is_empty() || !run.actions().is_empty() => needs.push(paused(&waiting.message)),
        _ => {}
    }
    Ok(needs)
}

fn plan_standing(project: &Project, run: &Run) -> Result<PlanStanding> {
    let path = &run.metadata.plan;
    if !project.repo.top.join(path).exists() && run.open_request().is_none() {
        return Ok(PlanStanding::Missing);
    }
    // A plan that is unreadable has not been edited. Resuming reports what is wrong with it.
    let plan = PlanFile::load(project, &project.repo.top.join(path)).unwrap_or_else(|_| PlanFile::of_run(project, run));
    let is_edited = !plan.is_followed_by(run);
    let is_objected_to = project.journal.last_review(path)?.is_some_and(|review| !review.approved);
    if !is_edited && !is_objected_to && run.config.approval.allows_work() {
        return Ok(PlanStanding::Current);
    }
    Ok(match Proposal::new(project, &plan) {
        Ok(proposal) if proposal.approval == Approval::Rejected => PlanStanding::Rejected,
        Ok(proposal) if proposal.approval == Approval::Needed => {
            PlanStanding::NeedsApproval(plans::why_approval_is_needed(&proposal))
        }
        _ if is_edited => PlanStanding::Edited,
        _ => PlanStanding::Current,
    })
}

/// Returns whether a completed run has commits that may land, and that have not been merged by other means.
fn is_landable(project: &Project, run: &Run) -> Result<bool> {
    let repo = &project.repo;
    let target = match &run.metadata.base_branch {
        Some(name) => repo.branch(name)?,
        None => None,
    };
    let is_over = run.passed().is_empty()
        || !repo.has_commit(&run.tip.commit)?
        || target.as_ref().map_or(Ok(false), |target| repo.is_ancestor(&run.tip.commit, &target.commit))?;
    if is_over {
        // If this fails, the run is only looked at again.
        let _ = project.journal.settle_run(&run.metadata.id);
        return Ok(false);
    }
    let is_in_head = target.is_none() && repo.is_ancestor(&run.tip.commit, &project.head()?.commit)?;
    Ok(!is_in_head && !review::was_rejected(project, &run.metadata.plan)?)
}
