//! What must hold before an agent is paid. A run stops at the first fault; `doctor` shows them all.

use planproof_agents::Agent;
use planproof_exec::Cancel;
use planproof_git::{Author, MINIMUM_VERSION};
use planproof_model::Oid;
use planproof_model::run::{Run, Task};

use crate::Code;
use crate::config::SandboxMode;
use crate::error::LOCK_HINT;
use crate::{Error, Project, Result, Roles, home, roles};

pub fn check_all(project: &Project, run: &Run, roles: &Roles, cancel: &Cancel) -> Result<()> {
    git()?;
    disk(project)?;
    identity(project)?;
    signing(project)?;
    sandbox(project)?;
    crate::trees::copies(project)?;
    branch(project, run)?;
    roles.distinct().into_iter().try_for_each(|one| agent(project, one, cancel).map(drop))
}

pub fn git() -> Result<String> {
    let (found, needed) = (planproof_git::version()?, MINIMUM_VERSION);
    if found < needed {
        let message = format!("git {}.{} is too old", found.0, found.1);
        return Err(
            Error::environment(Code::OldGit, message).hint(format!("install git {}.{} or newer", needed.0, needed.1))
        );
    }
    Ok(format!("{}.{}", found.0, found.1))
}

pub fn disk(project: &Project) -> Result<String> {
    project
        .home
        .make_private()
        .and_then(|()| fs_err::create_dir_all(project.home.path()))
        .map_err(|error| Error::from(error).hint("set PLANPROOF_HOME to a folder that you can write"))?;
    home::require_room(&project.repo.common_dir, project.config.disk.min_free.0)?;
    let free = home::require_room(project.home.path(), project.config.disk.min_free.0)?;
    Ok(format!("{} free for {}", bytesize::ByteSize(free).display().si(), project.home.path().display()))
}

pub fn identity(project: &Project) -> Result<String> {
    project.repo.identity().map_err(|_| {
        Error::environment(Code::NoIdentity, "git has no identity to commit with")
            .hint("git config --global user.name \"Your Name\" && git config --global user.email you@example.com")
    })
}

/// Signs a commit that no ref will hold.
pub fn signing(project: &Project) -> Result<String> {
    if !project.repo.signs_commits() {
        return Ok("off".to_owned());
    }
    project.repo.commit(&project.head()?.tree, &[], "Try signing", Author::User).map_err(|error| {
        Error::environment(Code::Signing, format!("commit.gpgsign is on, but signing does not work: {error}"))
            .hint("unlock or mend the signing key (user.signingkey), or turn it off: git config commit.gpgsign false")
    })?;
    Ok("works".to_owned())
}

pub fn sandbox(project: &Project) -> Result<String> {
    match project.config.sandbox.mode {
        _ if crate::trees::is_sandboxed(project) => {
            Ok("Landlock confines the writes of agents, set-up, hooks and checks".to_owned())
        }
        SandboxMode::Required => {
            Err(Error::environment(Code::NoSandbox, "sandbox.mode is \"required\", and this system has no Landlock")
                .hint("it needs Linux 5.19 or newer with Landlock enabled; or set the mode to \"auto\""))
        }
        SandboxMode::Auto => Ok("none, since this system has no Landlock; each plan needs approval".to_owned()),
        SandboxMode::Off => Ok("off: only Codex brings its own".to_owned()),
    }
}

pub fn agent(project: &Project, agent: &Agent, cancel: &Cancel) -> Result<String> {
    fs_err::create_dir_all(project.home.path())?;
    match (agent.check(project.home.path(), cancel), &agent.fallback) {
        (Ok(()), _) => Ok(agent.program.display().to_string()),
        (Err(_), Some(fallback)) if self::agent(project, fallback, cancel).is_ok() => {
            Ok(format!("not ready, so {} will take over", fallback.name))
        }
        (Err(trouble), _) => Err(roles::explain(agent, trouble)),
    }
}

/// Makes sure that the run's branch is ours to move, and gives its commit if it exists.
pub fn branch(project: &Project, run: &Run) -> Result<Option<Oid>> {
    let name = &run.origin.branch;
    if let Some(lock) = project.repo.branch_lock(name) {
        return Err(Error::environment(Code::GitLock, format!("the branch {name} is locked by {}", lock.display()))
            .hint(LOCK_HINT));
    }
    if project.repo.is_alone_at(name, &run.tip.commit)? {
        return Ok(Some(run.tip.commit.clone()));
    }
    let Some(branch) = project.repo.branch(name)? else { return Ok(None) };
    if let Some(checkout) = branch.checkout {
        return Err(Error::environment(
            Code::BranchInUse,
            format!("the run's branch, {name}, is checked out in {}", checkout.display()),
        )
        .hint("switch that checkout to another branch, or detach it: git switch --detach"));
    }
    // A crash may have come between a commit and its record.
    let is_our_commit = |task: &Task| match task {
        Task::Commit { tree, .. } => {
            Ok(project.repo.resolve(branch.commit.as_str())?.is_some_and(|found| found.tree == *tree)
                && project.repo.parent(&branch.commit)?.as_ref() == Some(&run.tip.commit))
        }
        _ => Ok::<_, Error>(false),
    };
    if branch.commit == run.tip.commit
        || run
            .actions()
            .iter()
            .try_fold(false, |found, action| Ok::<_, Error>(found || is_our_commit(&action.task)?))?
    {
        return Ok(Some(branch.commit));
    }
    Err(Error::environment(
        Code::BranchMoved,
        format!("the run's branch, {name}, has been moved, and holds commits that were not proven"),
    )
    .hint(format!("keep them under another name (git branch -m {name} NAME), then run the same command again")))
}
