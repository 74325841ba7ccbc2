//! The one HTTP client.

use std::time::Duration;

/// It follows no redirect, since what is sent may be secret, and gives a reply of any status.
pub fn client(timeout: Duration) -> ureq::Agent {
    // This fails only if one is installed already.
    #[expect(deprecated, reason = "ring builds with a C compiler alone")]
    let _ = rustls::crypto::ring::default_provider().install_default();
    ureq::Agent::config_builder()
        .timeout_global(Some(timeout))
        .max_redirects(0)
        .http_status_as_error(false)
        .build()
        .into()
}
