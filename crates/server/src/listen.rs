//! Accepts connections. This replaces axum's own loop, which sets no timeout for reading a request's headers.

use std::io;
use std::time::Duration;

use axum::Router;
use hyper::server::conn::http1;
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use planproof_project::Cancel;
use tokio::net::TcpListener;
use tokio::time::{sleep, timeout};

/// The timeout for reading a request's headers, and again for its body. It also closes an idle connection.
pub const READ_TIMEOUT: Duration = Duration::from_secs(10);
const POLL_INTERVAL: Duration = Duration::from_millis(100);

pub async fn serve(listener: std::net::TcpListener, routes: Router, cancel: &Cancel) -> io::Result<()> {
    listener.set_nonblocking(true)?;
    let listener = TcpListener::from_std(listener)?;
    while !cancel.is_requested() {
        match timeout(POLL_INTERVAL, listener.accept()).await {
            Ok(Ok((stream, _))) => {
                let _ = stream.set_nodelay(true);
                let mut settings = http1::Builder::new();
                settings.timer(TokioTimer::new()).header_read_timeout(READ_TIMEOUT).max_buf_size(128 << 10);
                tokio::spawn(settings.serve_connection(TokioIo::new(stream), TowerToHyperService::new(routes.clone())));
            }
            // For example, too many open files. That clears as other connections time out.
            Ok(Err(_)) => sleep(POLL_INTERVAL).await,
            Err(_) => {}
        }
    }
    Ok(())
}
