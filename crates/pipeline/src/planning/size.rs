//! Decides whether a plan is small. A small plan may be short, and leaves no research report or decision record.

use std::collections::HashSet;

use planproof_model::Plan;

pub const SMALL_SLICE_LIMIT: usize = 3;
const SMALL_FILE_LIMIT: usize = 6;

pub fn is_small(plan: &Plan) -> bool {
    let files: HashSet<_> = plan.slices.iter().flat_map(|slice| &slice.files).map(|file| &file.path).collect();
    plan.slices.len() <= SMALL_SLICE_LIMIT && files.len() <= SMALL_FILE_LIMIT
}
