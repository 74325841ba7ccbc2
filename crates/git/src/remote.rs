//! Exchanging planproof's own refs with `origin`. No hook runs, and git never prompts for a password.

use planproof_model::{CommitId, TreeId};

use crate::{Repo, Result};

pub const ORIGIN: &str = "origin";

impl Repo {
    /// Mirrors the refs under these prefixes from `origin`, and deletes those that `origin` lacks.
    pub fn fetch_ref_prefixes(&self, folders: &[&str]) -> Result<()> {
        let options =
            "--quiet --prune --no-prune-tags --no-tags --no-write-fetch-head --no-auto-gc --no-recurse-submodules";
        let specs = folders.iter().map(|folder| format!("+{folder}*:{folder}*"));
        self.git_without_prompts("fetch").args(options.split(' ')).args([ORIGIN]).args(specs).run()
    }

    /// Pushes these refspecs to `origin` atomically, after the Git LFS content of their commits.
    pub fn push_atomically(&self, specs: &[String]) -> Result<()> {
        self.upload_lfs_content(specs)?;
        let options = ["--quiet", "--atomic", "--no-follow-tags", "--recurse-submodules=no", ORIGIN];
        self.git_without_prompts("push").args(options).args(specs).run()
    }

    /// Does the work of Git LFS's `pre-push` hook, if this clone has any such content.
    fn upload_lfs_content(&self, specs: &[String]) -> Result<()> {
        let sources = specs.iter().filter_map(|spec| Some(spec.trim_start_matches('+').split_once(':')?.0));
        let commits: Vec<_> = sources.filter(|source| !source.is_empty()).collect();
        let objects = self.common_dir.join(self.config("lfs.storage").unwrap_or("lfs")).join("objects");
        let has_content = objects.read_dir().is_ok_and(|mut entries| entries.next().is_some());
        if commits.is_empty() || !has_content || self.config("filter.lfs.clean").is_none() {
            return Ok(());
        }
        self.git_without_prompts("lfs").args(["push", ORIGIN]).args(commits).run()
    }

    /// Asks `origin` for the names of its branches.
    pub fn branches_of_origin(&self) -> Result<Vec<String>> {
        let lines = self.git_without_prompts("ls-remote").args(["--heads", ORIGIN]).text()?;
        Ok(lines.lines().filter_map(|line| Some(line.split_once("\trefs/heads/")?.1.to_owned())).collect())
    }

    /// Returns the root commit of HEAD's first-parent history.
    pub fn first_commit(&self) -> Result<CommitId> {
        self.git("rev-list").args(["--first-parent", "--max-parents=0", "HEAD", "--"]).text().map(CommitId::new)
    }

    /// Returns the first-parent history of `commit`, oldest first, with the body of each commit's message.
    pub fn first_parent_message_bodies(&self, commit: &CommitId) -> Result<Vec<(CommitId, String)>> {
        let options = [
            "--first-parent",
            "--reverse",
            "--no-commit-header",
            "--encoding=none",
            "--format=%H %b%x00",
            commit.as_str(),
            "--",
        ];
        let records = self.git("rev-list").args(options).records()?;
        Ok(records
            .iter()
            .filter_map(|record| record.trim_start().split_once(' '))
            .map(|(id, body)| (CommitId::new(id), body.to_owned()))
            .collect())
    }

    /// Returns the name of each ref under `folder`, with the body of its commit's message.
    pub fn ref_message_bodies(&self, folder: &str) -> Result<Vec<(String, String)>> {
        let records = self.git("for-each-ref").args(["--format=%(refname) %(body)%00", folder]).records()?;
        Ok(records
            .iter()
            .filter_map(|record| record.trim_start().split_once(' '))
            .map(|(name, body)| (name.to_owned(), body.to_owned()))
            .collect())
    }

    pub fn empty_tree(&self) -> Result<TreeId> {
        self.git("mktree").text().map(TreeId::new)
    }
}
