//! Asking the planner until a draft is fit to run, a bounded number of times.

use std::path::Path;

use planproof_agents::{Agent, builder_reply};
use planproof_calls::consult::{Consultation, forget_replies};
use planproof_calls::prompts::Brief;
use planproof_markdown::sections;
use planproof_markdown::template::Draft;
use planproof_model::text::{count, head, one_line};
use planproof_model::{Reply, Role, Slice};
use planproof_plan::PlanFile;
use planproof_project::{Code, Error, ErrorKind, Invocation, Result};

use super::vet::{Form, Vet};

const PART_LIMIT: usize = 20;
const REPLY_LIMIT: usize = 400_000;

pub struct Job<'a> {
    /// Where the plan is to be.
    pub file: &'a Path,
    /// Makes the plan's text of a reply.
    pub compose: &'a dyn Fn(&str) -> String,
    pub form: Form,
    /// Nobody has vouched for the request, so only commands that need no approval are tried.
    pub is_wary: bool,
    /// The slices that are done or have passed.
    pub built: &'a [Slice],
}

pub enum Drafted {
    Plan(Box<Written>),
    /// Each part's title and scope.
    Parts(Vec<(String, String)>),
}

pub struct Written {
    pub plan: PlanFile,
    pub drafts: usize,
    /// What earlier drafts were sent back for.
    pub mended: Vec<String>,
}

/// Once the result is stored, the caller forgets the planner's replies.
pub fn write(invocation: &Invocation<'_>, agent: &Agent, brief: Brief, job: &Job<'_>) -> Result<Drafted> {
    let drafted = ask_until_fit(invocation, agent, brief, job);
    if drafted.as_ref().is_err_and(|error| [Code::PlannerBlocked, Code::NoPlan].contains(&error.code)) {
        forget_replies(invocation.project, Role::Planner, job.file)?;
    }
    drafted
}

fn ask_until_fit(invocation: &Invocation<'_>, agent: &Agent, mut brief: Brief, job: &Job<'_>) -> Result<Drafted> {
    let config = &invocation.project.config;
    let (planner, limit) =
        (Consultation::open(invocation, agent, Role::Planner, job.file)?, usize::from(config.plan.max_drafts.get()));
    let mut vet = Vet::new(invocation, job, &brief, planner.logs());
    let mut mended = Vec::new();
    brief.role = Role::Planner.name();
    brief.built = job.built.iter().map(|slice| format!("Slice {}: {}", slice.id, slice.title)).collect();
    if job.is_wary {
        brief.allowed_commands.clone_from(&config.cycle.allow_commands);
    }
    for drafts in 1..=limit {
        let reply = planner.ask(serde_json::to_value(&brief)?)?;
        head(sections::in_reply(&reply), REPLY_LIMIT).clone_into(&mut brief.draft);
        if let (true, Reply::Blocked { why }) = (sections::of(&reply).is_empty(), builder_reply(&Ok(reply.clone()))) {
            return Err(Error::new(
                ErrorKind::Waiting,
                Code::PlannerBlocked,
                format!("the planner asks: {}", one_line(&why, 600)),
            ));
        }
        let parts: Vec<_> =
            Draft::new(&brief.draft).sub_plans().into_iter().map(|(title, scope)| (title, scope.to_owned())).collect();
        if brief.may_split
            && (2..=PART_LIMIT).contains(&parts.len())
            && parts.iter().all(|(title, scope)| !title.is_empty() && !scope.is_empty())
        {
            return Ok(Drafted::Parts(parts));
        }
        let judged = if reply.len() > REPLY_LIMIT {
            Err(vec![format!("it is longer than {REPLY_LIMIT} bytes")])
        } else {
            vet.judge(&brief.draft, drafts == 1 && limit > 1)?
        };
        match judged {
            Ok(plan) => return Ok(Drafted::Plan(Box::new(Written { plan, drafts, mended }))),
            Err(problems) => brief.problems = problems.into_iter().take(30).collect(),
        }
        if drafts < limit {
            invocation.observer.warn(&format!(
                "draft {drafts} goes back to the planner: {}",
                one_line(&brief.problems.join("; "), 300)
            ));
        }
        mended.extend(brief.problems.iter().cloned());
    }
    let message = format!(
        "the planner wrote no plan that is fit to run in {}\n{}",
        count(limit, "draft"),
        brief.problems.join("\n")
    );
    Err(Error::new(ErrorKind::NotProven, Code::NoPlan, message).hint(format!(
        "say more of what is wanted, or try another --agent; the drafts are in {}",
        planner.logs().display()
    )))
}
