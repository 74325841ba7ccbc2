//! A real repository for the gates to read.

use planproof_exec::Cmd;
use planproof_gates::Candidate;
use planproof_git::Repo;
use planproof_model::paths::ProjectDir;

/// Runs `script` in a small repository, commits the result, and passes that commit to `test`.
///
/// The script may call `commit` to set up a different parent.
pub fn with_commit(script: &str, test: impl FnOnce(&Candidate<'_>)) {
    let folder = tempfile::tempdir().unwrap();
    let script = format!(
        "set -e; git init -q; git config user.name A; git config user.email a@example.invalid
         commit() {{ git add -A; git commit -q --allow-empty -m a; }}
         printf '1\\n2\\n3\\n4\\n5\\n' > a.txt; echo b > b.txt; echo ignored > .gitignore; echo plan > plan.md; commit
         {script}
         commit"
    );
    let shell = Cmd::shell(&script).cwd(folder.path()).env("GIT_CONFIG_GLOBAL", "/dev/null");
    assert!(shell.output(&[], 1 << 16).unwrap().status.success());
    let repo = Repo::discover(folder.path()).unwrap();
    let [parent, commit] = ["HEAD^", "HEAD"].map(|name| repo.resolve(name).unwrap().unwrap().commit);
    test(&Candidate { repo: &repo, project: &ProjectDir::new(""), parent: &parent, commit: &commit, plan: "plan.md" });
}
