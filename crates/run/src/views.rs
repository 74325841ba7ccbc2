//! What there is to say of a run. Nothing here changes one.

pub mod activity;
pub mod proof;
pub mod report;
pub mod summary;
