//! Asks the planner for drafts until one is valid, up to `plan.max_drafts` times.

use std::path::Path;

use planproof_agents::{Agent, builder_reply};
use planproof_calls::consult::{Consultation, forget_replies};
use planproof_calls::prompts::Brief;
use planproof_markdown::sections;
use planproof_markdown::template::Draft;
use planproof_model::text::{count, head, one_line};
use planproof_model::{Reply, Role, Slice, Snapshot};
use planproof_plan::PlanFile;
use planproof_project::{Code, Error, ErrorKind, Invocation, Result};

use super::validate::{RequiredSections, Validator};

const PART_LIMIT: usize = 20;
const REPLY_LIMIT: usize = 400_000;

/// The plan to be drafted, and the constraints on it.
pub struct DraftJob<'a> {
    /// The path that the plan will be written to.
    pub file: &'a Path,
    /// Turns the planner's reply into the plan's full text.
    pub compose: &'a dyn Fn(&str) -> String,
    pub form: RequiredSections,
    /// The request is unattended or comes from an issue, so validation runs only commands that need no approval.
    pub is_untrusted: bool,
    /// The slices that are done or have passed.
    pub built: &'a [Slice],
    /// The code that the planner reads, and on which the new slices will be built.
    pub code: Snapshot,
}

pub enum Drafted {
    Plan(Box<AcceptedDraft>),
    /// The planner split the request instead of planning it.
    Parts(Vec<Part>),
}

/// One part of a request that is too large for a single plan.
pub struct Part {
    pub title: String,
    pub scope: String,
}

/// A draft that passed validation.
pub struct AcceptedDraft {
    pub plan: PlanFile,
    pub drafts: usize,
    /// The problems for which earlier drafts were rejected.
    pub earlier_problems: Vec<String>,
}

/// Has the planner write a plan or split the request. The caller must call [`forget_replies`] after storing the result.
pub fn write(invocation: &Invocation<'_>, agent: &Agent, brief: Brief, job: &DraftJob<'_>) -> Result<Drafted> {
    let drafted = ask_until_valid(invocation, agent, brief, job);
    if drafted.as_ref().is_err_and(|error| [Code::PlannerBlocked, Code::NoPlan].contains(&error.code)) {
        forget_replies(invocation.project, Role::Planner, job.file)?;
    }
    drafted
}

fn ask_until_valid(
    invocation: &Invocation<'_>,
    agent: &Agent,
    mut brief: Brief,
    job: &DraftJob<'_>,
) -> Result<Drafted> {
    let config = &invocation.project.config;
    let planner = Consultation::open(invocation, agent, Role::Planner, job.file, job.code.clone())?;
    let limit = usize::from(config.plan.max_drafts.get());
    let mut validator = Validator::new(invocation, job, &brief, planner.logs());
    let mut earlier_problems = Vec::new();
    brief.role = Role::Planner.name();
    brief.built = job.built.iter().map(|slice| format!("Slice {}: {}", slice.id, slice.title)).collect();
    if job.is_untrusted {
        brief.allowed_commands.clone_from(&config.cycle.allow_commands);
    }
    for drafts in 1..=limit {
        let reply = planner.ask(serde_json::to_value(&brief)?)?;
        head(sections::in_reply(&reply), REPLY_LIMIT).clone_into(&mut brief.draft);
        if sections::of(&reply).is_empty()
            && let Reply::Blocked { why } = builder_reply(&Ok(reply.clone()))
        {
            return Err(Error::new(
                ErrorKind::Waiting,
                Code::PlannerBlocked,
                format!("the planner asks: {}", one_line(&why, 600)),
            ));
        }
        let parts: Vec<_> = Draft::new(&brief.draft)
            .sub_plans()
            .into_iter()
            .map(|(title, scope)| Part { title, scope: scope.to_owned() })
            .collect();
        if brief.may_split
            && (2..=PART_LIMIT).contains(&parts.len())
            && parts.iter().all(|part| !part.title.is_empty() && !part.scope.is_empty())
        {
            return Ok(Drafted::Parts(parts));
        }
        let validated = if reply.len() > REPLY_LIMIT {
            Err(vec![format!("it is longer than {REPLY_LIMIT} bytes")])
        } else {
            let is_strict = drafts == 1 && limit > 1;
            validator.validate(&brief.draft, is_strict)?
        };
        match validated {
            Ok(plan) => return Ok(Drafted::Plan(Box::new(AcceptedDraft { plan, drafts, earlier_problems }))),
            Err(problems) => brief.problems = problems.into_iter().take(30).collect(),
        }
        if drafts < limit {
            invocation.observer.warn(&format!(
                "draft {drafts} goes back to the planner: {}",
                one_line(&brief.problems.join("; "), 300)
            ));
        }
        earlier_problems.extend(brief.problems.iter().cloned());
    }
    let message =
        format!("the planner wrote no valid plan in {}\n{}", count(limit, "draft"), brief.problems.join("\n"));
    Err(Error::new(ErrorKind::NotProven, Code::NoPlan, message).hint(format!(
        "describe the request in more detail, or try another --agent; the drafts are in {}",
        planner.logs().display()
    )))
}
