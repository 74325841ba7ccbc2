//! Read-only views of a run.

pub mod activity;
pub mod landing;
pub mod proof;
pub mod report;
pub mod review;
pub mod summary;
