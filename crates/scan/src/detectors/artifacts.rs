//! Detects old generated reports that no code, doc or issue refers to.

use std::collections::{BTreeMap, HashMap};

use planproof_model::dead_end::{DeadEnd, DeadEndKind, Place};
use planproof_model::paths::file_name;
use planproof_model::text::{code_span, count, is_in_word_list};

use crate::history::History;
use crate::layout::{Role, date_in};
use crate::{Scan, Survey};

/// The reports that nothing refers to, by their folder.
pub struct UnreferencedReports<'s>(BTreeMap<&'s str, Vec<&'s str>>);

impl<'s> UnreferencedReports<'s> {
    pub fn find(survey: &'s Survey<'_>) -> Self {
        let mut mentions: HashMap<&str, Vec<&str>> = HashMap::new();
        for mention in survey.files.iter().flat_map(|file| &file.mentions) {
            mentions.entry(file_name(mention)).or_default().push(mention.trim_start_matches(['.', '/']));
        }
        let mut groups: BTreeMap<&str, Vec<&str>> = BTreeMap::new();
        for report in survey.with_role(Role::Report) {
            let refers_to_report = |mention: &&str| {
                report.path.ends_with(mention)
                    && (mention.contains('/') || survey.files_ending_in(mention).count() == 1)
                    || mention.ends_with(&report.path)
            };
            if !mentions.get(file_name(&report.path)).is_some_and(|mentions| mentions.iter().any(refers_to_report)) {
                groups.entry(report_folder(&report.path)).or_default().push(&report.path);
            }
        }
        // A folder of mostly source files is part of the program, even if it is named "reports".
        groups.retain(|folder, _| {
            let files = survey.files_under(folder);
            folder.is_empty()
                || files.iter().filter(|file| crate::gaps::is_source(&file.path)).count() * 2 < files.len()
        });
        Self(groups)
    }

    /// Returns the folders and files of the reports whose age only git knows.
    pub fn undated_paths(&self) -> impl Iterator<Item = &str> {
        let undated = self.0.iter().filter(|(_, files)| files.iter().any(|path| date_in(path).is_none()));
        undated.flat_map(|(folder, files)| if folder.is_empty() { files.clone() } else { vec![*folder] })
    }

    pub fn report_stale(&self, survey: &Survey<'_>, history: &History<'_>, scan: &mut Scan) {
        let stale_before = jiff::tz::Offset::UTC.to_datetime(survey.tree.stale_before).date();
        for (folder, mut files) in self.0.clone() {
            files.retain(|path| date_in(path).map_or_else(|| history.is_stale(path), |date| date < stale_before));
            let evidence: Vec<_> = files.iter().take(5).map(|path| Place::new(path, 1, "")).collect();
            let Some(first) = evidence.first().cloned() else { continue };
            let subject = if folder.is_empty() { "." } else { folder };
            let title = format!(
                "{} in {} led to nothing",
                count(files.len(), "generated report"),
                code_span(&format!("{subject}/"))
            );
            let cleanup = files.into_iter().map(str::to_owned).collect();
            scan.found.push(DeadEnd {
                evidence,
                cleanup,
                ..DeadEnd::new(DeadEndKind::StaleArtifact, subject, title, first)
            });
        }
    }
}

/// Returns the outermost reports folder that contains the file, or else the file's top-level folder.
fn report_folder(path: &str) -> &str {
    let mut folders = path.match_indices('/').map(|(at, _)| &path[..at]);
    let first = folders.clone().next().unwrap_or_default();
    folders
        .find(|folder| is_in_word_list("artifacts reports test_logs test-logs test-results", file_name(folder)))
        .unwrap_or(first)
}
