//! The detectors, one to a file. Each adds its findings to the [`Scan`].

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

/// Returns whether the file is a manifest, script file or workflow whose text a detector needs.
pub fn is_manifest(path: &str) -> bool {
    scripts::defines_scripts(path) || manifests::names_paths(path)
}
