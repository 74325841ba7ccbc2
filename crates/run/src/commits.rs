//! The commit message and the receipt of a proven slice.

pub(crate) mod escape;
pub(crate) mod local_paths;
pub(crate) mod message;
pub mod receipt;
pub(crate) mod subject;
