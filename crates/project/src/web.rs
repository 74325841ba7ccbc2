//! Configures the HTTP client for outgoing requests.

use std::sync::LazyLock;
use std::time::Duration;

use ureq::tls::{Certificate, RootCerts, TlsConfig};

/// The system's certificate authorities, which include a company's own, or the bundled ones if the system has none.
static ROOTS: LazyLock<RootCerts> = LazyLock::new(|| {
    let found = rustls_native_certs::load_native_certs().certs;
    let roots: Vec<_> = found.iter().map(|der| Certificate::from_der(der).to_owned()).collect();
    if roots.is_empty() { RootCerts::WebPki } else { RootCerts::new_with_certs(&roots) }
});

/// Creates a client that follows no redirects, since requests may contain secrets.
///
/// A response with an error status is returned as a response, not as an error.
pub fn client(timeout: Duration) -> ureq::Agent {
    // This fails only if a provider is already installed.
    let _ = rustls::crypto::aws_lc_rs::default_provider().install_default();
    ureq::Agent::config_builder()
        .tls_config(TlsConfig::builder().root_certs(ROOTS.clone()).build())
        .timeout_global(Some(timeout))
        .max_redirects(0)
        .http_status_as_error(false)
        .build()
        .into()
}
