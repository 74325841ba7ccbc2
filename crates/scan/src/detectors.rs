//! One file for each detector.

pub mod agents;
mod artifacts;
mod features;
mod issues;
mod manifests;
mod proposals;
mod references;
mod scripts;
mod todos;

use crate::{Scan, Survey};

pub const ALL: [fn(&Survey<'_>, &mut Scan); 8] = [
    references::detect,
    manifests::detect,
    agents::detect,
    issues::detect,
    proposals::detect,
    features::detect,
    artifacts::detect,
    todos::detect,
];

/// Whether a detector reads this file, though it is no prose.
pub fn is_manifest(path: &str) -> bool {
    scripts::defines_scripts(path) || manifests::names_paths(path)
}
