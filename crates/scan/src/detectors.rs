//! The detectors, one to a file. Each adds its findings to the [`Scan`].
//!
//! Starting git costs more than most detectors do, so detectors that need the same data from git share one call.

pub mod agents;
mod artifacts;
mod features;
mod issues;
mod manifests;
mod plans;
mod proposals;
mod references;
mod scripts;
mod skipped_tests;
mod todos;

use planproof_model::dead_end::DeadEnd;

use self::scripts::DefinedScripts;
use crate::history::History;
use crate::{Scan, Survey};

pub const ALL: [fn(&Survey<'_>, &mut Scan); 7] = [
    detect_missing,
    agents::detect,
    issues::detect,
    detect_stale,
    skipped_tests::detect,
    features::detect,
    todos::detect,
];

/// A missing path, which is a finding unless git ignores one of the files that it may mean.
struct UnlessIgnored {
    found: DeadEnd,
    candidates: Vec<String>,
}

/// Detects missing scripts and paths.
fn detect_missing(survey: &Survey<'_>, scan: &mut Scan) {
    let defined = DefinedScripts::new(survey);
    let mut paths = references::detect(survey, &defined, scan);
    paths.extend(manifests::detect(survey, &defined, scan));
    let ignored = survey.ignored(paths.iter().flat_map(|path| &path.candidates).map(String::as_str));
    paths.retain(|path| !path.candidates.iter().any(|candidate| ignored.contains(candidate)));
    scan.found.extend(paths.into_iter().map(|path| path.found));
}

/// Detects the proposals, plans and reports that have not changed for a long time.
fn detect_stale(survey: &Survey<'_>, scan: &mut Scan) {
    let proposals = proposals::OpenProposals::find(survey, scan);
    let plans = plans::BegunPlans::find(survey);
    let reports = artifacts::UnreferencedReports::find(survey);
    let history = History::of(survey, proposals.paths().chain(plans.paths()).chain(reports.undated_paths()), scan);
    proposals.report_stalled(&history, scan);
    plans.report_unfinished(survey, &history, scan);
    reports.report_stale(survey, &history, scan);
}
