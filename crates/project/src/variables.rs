//! Environment variables that hold keys. No program in a work tree inherits them.

/// The key of the ticket server. With it, an agent could approve its own work.
pub const KEY_VARIABLE: &str = "PIPELINE_API_KEY";

/// A worker's credentials for Temporal.
pub const SECRET_VARIABLES: [&str; 3] = ["TEMPORAL_API_KEY", "TEMPORAL_TLS_CLIENT_KEY_DATA", "TEMPORAL_CODEC_AUTH"];
