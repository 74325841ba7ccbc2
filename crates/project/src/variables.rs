//! Environment variables that hold keys, and are removed from the environment of programs in a work tree.

/// The ticket server's API key. With it, an agent could approve its own work.
pub const KEY_VARIABLE: &str = "PIPELINE_API_KEY";

/// A fleet worker's credentials for Temporal. They are removed only on a worker.
pub const TEMPORAL_SECRET_VARIABLES: [&str; 3] =
    ["TEMPORAL_API_KEY", "TEMPORAL_TLS_CLIENT_KEY_DATA", "TEMPORAL_CODEC_AUTH"];
