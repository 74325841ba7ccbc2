//! Accepting connections. The loop is ours, since axum's own sets no time limit on a request's headers.

use std::io;
use std::time::Duration;

use axum::Router;
use hyper::server::conn::http1;
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use planproof_project::Cancel;
use tokio::net::TcpListener;
use tokio::time::{sleep, timeout};

/// For a request's headers, and again for its body. An idle connection is closed after as long.
pub const PATIENCE: Duration = Duration::from_secs(10);
const POLL: Duration = Duration::from_millis(100);

pub async fn serve(listener: std::net::TcpListener, routes: Router, cancel: &Cancel) -> io::Result<()> {
    listener.set_nonblocking(true)?;
    let listener = TcpListener::from_std(listener)?;
    while !cancel.is_requested() {
        match timeout(POLL, listener.accept()).await {
            Ok(Ok((stream, _))) => {
                let _ = stream.set_nodelay(true);
                let mut settings = http1::Builder::new();
                settings.timer(TokioTimer::new()).header_read_timeout(PATIENCE).max_buf_size(128 << 10);
                tokio::spawn(settings.serve_connection(TokioIo::new(stream), TowerToHyperService::new(routes.clone())));
            }
            // Such as too many open files, which passes as others time out.
            Ok(Err(_)) => sleep(POLL).await,
            Err(_) => {}
        }
    }
    Ok(())
}
