//! The ticket API and the dashboard, on the same files and journal as the command line.
//!
//! Internal to planproof: this crate has no stable API.

mod api;
mod app;
mod guard;
mod input;
mod listen;
mod output;
mod pages;
mod refusal;
mod work;
mod writer;

use std::net::{SocketAddr, TcpListener, ToSocketAddrs};
use std::path::Path;
use std::sync::Arc;

use planproof_backlog::backlog::variable;
use planproof_project::variables::KEY_VARIABLE;
use planproof_project::{Cancel, Code, Error, Result};

use crate::app::App;
use crate::guard::Guard;

pub struct Options {
    pub listen: String,
    /// Names by which it is reached, beside localhost and its addresses.
    pub hosts: Vec<String>,
}

pub struct Server {
    listener: TcpListener,
    address: SocketAddr,
    app: Arc<App>,
}

impl Server {
    /// For the project in `folder`.
    pub fn bind(folder: &Path, options: &Options) -> Result<Self> {
        let listen = &options.listen;
        let wanted = listen.to_socket_addrs().ok().and_then(|mut all| all.next()).ok_or_else(|| {
            Error::input(Code::Usage, format!("\"{listen}\" is no address to listen on"))
                .hint("write it as 127.0.0.1:7342")
        })?;
        let (key, is_exposed) = (variable(KEY_VARIABLE), !wanted.ip().is_loopback() || !options.hosts.is_empty());
        if is_exposed && key.is_none() {
            return Err(Error::input(Code::NoKey, "a server that other machines can reach needs a key")
                .hint(format!("set {KEY_VARIABLE} to a long random text, or listen on 127.0.0.1")));
        }
        let listener = TcpListener::bind(wanted).map_err(|error| {
            Error::environment(Code::Listen, format!("cannot listen on {wanted}: {error}"))
                .hint("choose another address with --listen")
        })?;
        let address = listener.local_addr()?;
        let guard = Guard::new(key, is_exposed, options.hosts.clone(), address.port())?;
        Ok(Self { listener, address, app: Arc::new(App::new(folder, guard)?) })
    }

    pub fn url(&self) -> String {
        if self.address.ip().is_unspecified() {
            return format!("http://localhost:{}", self.address.port());
        }
        format!("http://{}", self.address)
    }

    /// It signs one browser in.
    pub fn link(&self) -> String {
        format!("{}/sign-in/{}", self.url(), self.app.guard.invitation)
    }

    pub fn has_key(&self) -> bool {
        self.app.guard.has_key()
    }

    /// Serves until `cancel` is requested. Runs that it has started are then interrupted, and can be resumed.
    pub fn run(self, cancel: &Cancel) -> Result<()> {
        let explain = axum::middleware::from_fn_with_state(Arc::clone(&self.app), pages::explain);
        let routes = api::routes()
            .merge(pages::routes().fallback(refusal::no_route).layer(explain))
            .method_not_allowed_fallback(refusal::no_method);
        let routes = routes.layer(axum::middleware::from_fn_with_state(Arc::clone(&self.app), guard::check));
        let routes = routes.layer(axum::middleware::from_fn(output::redact));
        let runtime = tokio::runtime::Builder::new_multi_thread().enable_all().max_blocking_threads(32).build()?;
        let served = runtime.block_on(listen::serve(self.listener, routes.with_state(Arc::clone(&self.app)), cancel));
        runtime.shutdown_background();
        self.app.work.end_all();
        Ok(served?)
    }
}
