//! Configures the HTTP client for outgoing requests.

use std::time::Duration;

/// Creates a client that follows no redirects, since requests may contain secrets.
///
/// A response with an error status is returned as a response, not as an error.
pub fn client(timeout: Duration) -> ureq::Agent {
    // This fails only if a provider is already installed.
    #[expect(deprecated, reason = "ring builds with a C compiler alone")]
    let _ = rustls::crypto::ring::default_provider().install_default();
    ureq::Agent::config_builder()
        .timeout_global(Some(timeout))
        .max_redirects(0)
        .http_status_as_error(false)
        .build()
        .into()
}
