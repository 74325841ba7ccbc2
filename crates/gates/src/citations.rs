//! Reads the files that an auditor cites. They come from git objects, never from a tree that an agent could write.

use std::collections::HashMap;
use std::ops::RangeInclusive;

use planproof_git::{Error, Hunk, Result};
use planproof_model::audit::{Side, Sources};
use planproof_model::text::one_line;

use crate::Candidate;

/// The number of bytes at the start of a file that can be cited.
const FILE_LIMIT: usize = 8 << 20;

/// Serves a candidate's files and hunks to the citation check. Call [`Self::finish`] before trusting its verdict.
pub struct GitSources<'a> {
    candidate: &'a Candidate<'a>,
    /// The project's root as the auditor saw it. It is stripped from absolute paths.
    root: String,
    hunks: HashMap<String, Vec<Hunk>>,
    git_error: Option<Error>,
}

impl<'a> GitSources<'a> {
    pub fn new(candidate: &'a Candidate<'a>, root: &std::path::Path) -> Self {
        let root = format!("{}/", root.to_string_lossy().trim_end_matches('/'));
        Self { candidate, root, hunks: HashMap::new(), git_error: None }
    }

    /// Returns the last git error, if any. Such an error must not count against the auditor's report.
    pub fn finish(self) -> Result<()> {
        self.git_error.map_or(Ok(()), Err)
    }
}

impl Sources for GitSources<'_> {
    fn file(&mut self, path: &str, at: Side) -> std::result::Result<(String, String), String> {
        let Candidate { repo, project, parent, commit, plan } = *self.candidate;
        let shown = one_line(path, 200);
        let path = project.to_repo(path.strip_prefix(&self.root).unwrap_or(path));
        let path = path.ok_or_else(|| format!("{shown} is not a file of the repository"))?;
        if path == plan {
            return Err(format!("{shown} is the plan, which states requirements and is not evidence"));
        }
        let (revision, when) = if at == Side::Base { (parent, "before") } else { (commit, "after") };
        let bytes = repo
            .read_through_submodules(revision, &path, FILE_LIMIT)
            .map_err(|error| self.git_error = Some(error))
            .ok()
            .flatten();
        let bytes = bytes.ok_or_else(|| format!("there is no file {shown} {when} the change"))?;
        let file = planproof_model::encoding::decode(&bytes);
        Ok((project.from_repo(&path), if file.is_binary() { String::new() } else { file.text.into_owned() }))
    }

    fn changed(&mut self, path: &str, at: Side, lines: RangeInclusive<usize>) -> bool {
        let Candidate { repo, project, parent, commit, .. } = *self.candidate;
        let hunks = self.hunks.entry(path.to_owned()).or_insert_with(|| {
            let found = repo.hunks(parent, commit, &project.to_repo(path).unwrap_or_default());
            found.map_err(|error| self.git_error = Some(error)).unwrap_or_default()
        });
        let mut ranges = hunks.iter().map(|Hunk { removed, added }| if at == Side::Base { removed } else { added });
        ranges.any(|range| !range.is_empty() && range.start <= *lines.end() && *lines.start() < range.end)
    }
}
