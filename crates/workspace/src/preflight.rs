//! Checks that this machine meets the requirements before work begins.
//!
//! Every command that runs programs calls [`check`]. `doctor` calls the individual checks, and shows the
//! summary that each returns.

use planproof_exec::SANDBOX_NAME;
use planproof_git::{Author, MINIMUM_VERSION};
use planproof_project::config::SandboxMode;
use planproof_project::{Code, Error, Project, Result, home};

/// The kind of work that a command is about to do.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Work {
    /// Run agents or checks in a work tree.
    RunPrograms,
    /// Also commit as this machine's user.
    Commit,
}

/// Fails at the first requirement that the machine does not meet.
pub fn check(project: &Project, work: Work) -> Result<()> {
    git()?;
    disk(project)?;
    if work == Work::Commit {
        identity(project)?;
        signing(project)?;
    }
    sandbox(project)?;
    crate::trees::copies(project).map(drop)
}

/// Checks that git is recent enough, and returns its version.
pub fn git() -> Result<String> {
    let found = planproof_git::version()?;
    if found < MINIMUM_VERSION {
        let (major, minor) = MINIMUM_VERSION;
        return Err(Error::environment(Code::OldGit, format!("git {}.{} is too old", found.0, found.1))
            .hint(format!("install git {major}.{minor} or newer")));
    }
    Ok(format!("{}.{}", found.0, found.1))
}

/// Creates planproof's home, and checks that both it and the repository have `disk.min_free` of free space.
pub fn disk(project: &Project) -> Result<String> {
    project
        .home
        .make_private()
        .and_then(|()| fs_err::create_dir_all(project.home.path()))
        .map_err(|error| Error::from(error).hint("set PLANPROOF_HOME to a folder that you can write"))?;
    home::require_free_space(&project.repo.common_dir, project.config.disk.min_free.0)?;
    let free = home::require_free_space(project.home.path(), project.config.disk.min_free.0)?;
    Ok(format!("{} free for {}", bytesize::ByteSize(free).display().si(), project.home.path().display()))
}

/// Checks that git has an identity to commit with, and returns it.
pub fn identity(project: &Project) -> Result<String> {
    project.repo.identity().map_err(|_| {
        Error::environment(Code::NoIdentity, "git has no identity to commit with")
            .hint("git config --global user.name \"Your Name\" && git config --global user.email you@example.com")
    })
}

/// Returns whom an answer or a waiver is attributed to: the remote caller if there is one, or else git's user.
pub fn answering_person(project: &Project) -> Result<String> {
    match &project.caller {
        Some(caller) => Ok(caller.clone()),
        None => identity(project),
    }
}

/// Checks that commit signing works if it is enabled, by signing an unreferenced commit.
pub fn signing(project: &Project) -> Result<String> {
    if !project.repo.signs_commits() {
        return Ok("off".to_owned());
    }
    project.repo.commit(&project.head()?.tree, &[], "Try signing", Author::User).map_err(|error| {
        Error::environment(Code::Signing, format!("commit.gpgsign is on, but signing does not work: {error}"))
            .hint("unlock or fix the signing key (user.signingkey), or turn it off: git config commit.gpgsign false")
    })?;
    Ok("works".to_owned())
}

/// Describes the sandbox. Fails if it is required but unavailable.
pub fn sandbox(project: &Project) -> Result<String> {
    let (missing, remedy) = if cfg!(target_os = "macos") {
        ("Seatbelt has failed its self-test", "it does not work inside another sandbox, such as an agent's")
    } else {
        ("this system has no Landlock", "it needs Linux 5.19 or newer with Landlock enabled")
    };
    match project.config.sandbox.mode {
        _ if crate::trees::is_sandboxed(project) => {
            Ok(format!("{SANDBOX_NAME} confines the writes of agents, set-up, hooks and checks"))
        }
        SandboxMode::Required => {
            Err(Error::environment(Code::NoSandbox, format!("sandbox.mode is \"required\", and {missing}"))
                .hint(format!("{remedy}; or set the mode to \"auto\"")))
        }
        SandboxMode::Auto => Ok(format!("none, since {missing}; each plan needs approval")),
        SandboxMode::Off => Ok("off: only Codex has a sandbox of its own".to_owned()),
    }
}
