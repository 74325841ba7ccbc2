//! `followup` and `sync`: more work for a finished run. The run machine proves it like any other slice.

use planproof_git::Author;
use planproof_markdown::SIZE_LIMIT;
use planproof_model::run::{Addition, Ending, Input, Merge, Run, SliceState, SliceStatus};
use planproof_model::text::one_line;
use planproof_model::{Slice, SliceKind, Snapshot};
use planproof_plan::marks::Marks;
use planproof_project::history::run_ref_prefix;
use planproof_project::{Code, Error, ErrorKind, History, Invocation, Project, Result, shell_quote};

use crate::lock::{HeldRun, PlanLock};
use crate::marker::run_command;

/// What to add to a finished run.
#[derive(Clone, Debug)]
pub enum Request {
    FollowUp(FollowUp),
    Sync(SyncTarget),
}

#[derive(Clone, Debug, Default)]
pub struct FollowUp {
    /// The default is the start of `text`.
    pub title: Option<String>,
    pub text: String,
    pub attachment: String,
    pub feedback: Vec<String>,
}

#[derive(Clone, Debug)]
pub struct SyncTarget {
    pub name: String,
    pub head: Snapshot,
}

/// Fails unless the run can take a follow-up or a merge.
pub fn require_finished(project: &Project, run: &Run) -> Result<()> {
    if PlanLock::is_held(project, run) {
        let plan = shell_quote(&project.shown(&run.metadata.plan));
        return Err(Error::new(
            ErrorKind::Waiting,
            Code::RunHeld,
            format!("run {} is still going on", run.metadata.id),
        )
        .hint(format!("wait until it is finished; `planproof status {plan}` shows how far it is")));
    }
    require_finished_state(project, run)
}

/// Like [`require_finished`], for a caller that holds the run's lock.
pub(crate) fn require_finished_state(project: &Project, run: &Run) -> Result<()> {
    let (id, plan) = (&run.metadata.id, &run.metadata.plan);
    let refuse = |why: String, hint: &str| Err(Error::input(Code::RunState, format!("run {id} {why}")).hint(hint));
    let use_do_hint = "for one more change, use `planproof do REQUEST`";
    let is_latest = History::of_plan(project, plan)?.is_some_and(|latest| latest.run.metadata.id == *id);
    let open = run.slices.iter().find(|state| !state.is_done() && !state.slice.purpose.can_be_dropped());
    match (&run.ending, open) {
        (Some(Ending::Landed { onto, .. }), _) => refuse(format!("has landed on {onto}"), use_do_hint),
        (Some(Ending::RolledBack { .. }), _) => refuse("was rolled back".to_owned(), use_do_hint),
        (Some(Ending::Abandoned), _) => refuse("was abandoned".to_owned(), use_do_hint),
        (None, _) if !is_latest => refuse("was replaced by a later run of its plan".to_owned(), use_do_hint),
        (None, Some(open)) => refuse(
            format!("is not finished: slice {} has not passed", open.slice.id),
            &format!("finish it with `{}`, where --hint gives advice", run_command(project, plan)),
        ),
        (None, None) if run.passed().is_empty() => refuse("has no commit".to_owned(), use_do_hint),
        (None, None) => match &run.metadata.base_branch {
            Some(target) if is_on_branch(project, run, target)? => {
                refuse(format!("has been merged into {target}"), use_do_hint)
            }
            _ => Ok(()),
        },
    }
}

fn is_on_branch(project: &Project, run: &Run, name: &str) -> Result<bool> {
    let Some(branch) = project.repo.branch(name)? else { return Ok(false) };
    Ok(project.repo.is_ancestor(&run.tip.commit, &branch.commit)?)
}

/// Looks up what to merge: `onto`, or else the branch that the run began on. Returns `None` if the run has it already.
pub fn sync_target(project: &Project, run: &Run, onto: Option<&str>) -> Result<Option<SyncTarget>> {
    let repo = &project.repo;
    let usage = |message: String| Error::input(Code::Usage, message).hint("name the target with --onto");
    let name =
        onto.or(run.metadata.base_branch.as_deref()).ok_or_else(|| usage("the run began on no branch".to_owned()))?;
    let head = if name.contains(char::is_control) { None } else { repo.resolve(name)? };
    let head = head.ok_or_else(|| usage(format!("there is no branch {}", one_line(name, 100))))?;
    if repo.is_ancestor(&head.commit, &run.tip.commit)? {
        return Ok(None);
    }
    if repo.is_ancestor(&run.tip.commit, &head.commit)? {
        return Err(Error::input(Code::RunState, format!("{name} already contains this run"))
            .hint("`planproof land` records that"));
    }
    if !repo.is_ancestor(&run.metadata.base.commit, &head.commit)? {
        // A merge would bring back commits that the target has dropped or rewritten.
        let message = format!("{name} lacks {}, the commit that the run began from", run.metadata.base.commit.short());
        let hint = if run.merges().next().is_some() {
            "run the plan again from there with `planproof run --restart`"
        } else {
            "if it was rebased or squashed, `planproof land` makes the run's commits again on top of it"
        };
        return Err(Error::input(Code::OtherCommits, message).hint(hint));
    }
    Ok(Some(SyncTarget { name: name.to_owned(), head }))
}

/// Returns the inputs that add the request. There are none if it is the run's open one, which is then resumed.
pub(crate) fn inputs(invocation: &Invocation<'_>, run: &Run, request: &Request) -> Result<Vec<Input>> {
    let project = invocation.project;
    require_finished_state(project, run)?;
    let mut inputs = Vec::new();
    if let Some(open) = run.open_request() {
        if request.is_same_as(open) {
            return Ok(inputs);
        }
        let (id, title) = (&open.slice.id, &open.slice.title);
        let is_outdated_merge = open.merge().is_some() && matches!(request, Request::Sync(_));
        if open.status() == SliceStatus::Waiting && !is_outdated_merge {
            return Err(Error::input(Code::RunState, format!("slice {id}, \"{title}\", has a question"))
                .hint("answer it with `planproof review`, and finish it with `planproof run`"));
        }
        invocation.observer.warn(&format!("slice {id}, \"{title}\", has not passed, and is dropped"));
        inputs.push(Input::Dropped { slice: id.clone() });
    }
    let addition = match request {
        Request::FollowUp(FollowUp { title, text, attachment, feedback }) => {
            let mut slice = Slice::for_request(text, SliceKind::FollowUp);
            slice.title = title.clone().unwrap_or(slice.title);
            Addition { attachment: attachment.clone(), feedback: feedback.clone(), ..run.follow_up(slice) }
        }
        Request::Sync(target) => run.sync(merge(project, run, target)?),
    };
    inputs.push(Input::Added { addition: Box::new(addition) });
    Ok(inputs)
}

/// Gives up the run's open follow-up or merge, if it has one. Its attempts stay in the journal.
pub fn drop_open_request(project: &Project, held: &mut HeldRun) -> Result<()> {
    match held.run.open_request().map(|open| Input::Dropped { slice: open.slice.id.clone() }) {
        Some(input) if held.run.would_accept(&input) => held.record(project, input),
        _ => Ok(()),
    }
}

impl Request {
    fn is_same_as(&self, state: &SliceState) -> bool {
        match self {
            Self::FollowUp(follow_up) => {
                follow_up.text.trim() == state.slice.text
                    && state.addition.as_ref().is_some_and(|addition| addition.feedback == follow_up.feedback)
            }
            Self::Sync(target) => state.merge().is_some_and(|merge| merge.target == target.head),
        }
    }
}

/// Merges the target into the run's tip. No branch moves.
fn merge(project: &Project, run: &Run, target: &SyncTarget) -> Result<Merge> {
    let (repo, plan) = (&project.repo, &run.metadata.plan);
    let (tip, theirs) = (&run.tip.commit, &target.head.commit);
    let mut merge = repo.merge(tip, theirs)?;
    // The run only adds marks to its plan, so they are added again to the target's version.
    if merge.conflicts.extract_if(.., |path| path == plan).count() > 0 {
        merge.tree = match repo.read(theirs, plan, SIZE_LIMIT * 2)? {
            Some(file) => repo.with_file(&merge.tree, plan, &Marks::of(run, None).add_to(&file))?,
            None => repo.with_paths_from(&merge.tree, theirs, std::slice::from_ref(plan))?,
        };
    }
    let commit =
        repo.commit(&merge.tree, &[tip, theirs], &format!("Unproven merge of {}", target.name), Author::Planproof)?;
    repo.set_internal_ref(&format!("{}merge-{}", run_ref_prefix(&run.metadata.id), commit.short()), &commit)?;
    Ok(Merge {
        onto: target.name.clone(),
        target: target.head.clone(),
        merged: Snapshot { commit, tree: merge.tree },
        conflicts: merge.conflicts.iter().map(|path| project.dir.from_repo(path)).collect(),
    })
}
