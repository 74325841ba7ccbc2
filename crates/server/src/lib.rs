//! The HTTP server: the ticket API and the dashboard.
//!
//! [`Server::bind`] opens the listener and [`Server::run`] serves it. The server works on the same files and journal as
//! the command line, and stores nothing else. Every route requires authentication unless `guard` lists it as public,
//! and responses are redacted.
//!
//! Internal to planproof: this crate has no stable API.

mod api;
mod app;
mod driving;
mod error;
mod guard;
mod input;
mod listen;
mod output;
mod pages;
mod work;
mod writer;

use std::net::{SocketAddr, TcpListener, ToSocketAddrs};
use std::path::Path;
use std::sync::Arc;

use planproof_backlog::backlog::variable;
use planproof_project::variables::KEY_VARIABLE;
use planproof_project::{Cancel, Code, Error, Project, Result};

use crate::app::App;
use crate::guard::Guard;

pub struct Options {
    /// The address and port to listen on.
    pub listen: String,
    /// The host names that clients may use, besides localhost and the server's IP addresses.
    pub hosts: Vec<String>,
}

pub struct Server {
    listener: TcpListener,
    address: SocketAddr,
    app: Arc<App>,
}

impl Server {
    /// Opens the listener for the project in `folder`. Fails if other machines could reach the server and no key is
    /// set.
    pub fn bind(folder: &Path, options: &Options) -> Result<Self> {
        let listen = &options.listen;
        let requested = listen.to_socket_addrs().ok().and_then(|mut all| all.next()).ok_or_else(|| {
            Error::input(Code::Usage, format!("\"{listen}\" is not a valid address to listen on"))
                .hint("write it as 127.0.0.1:7342")
        })?;
        let key = variable(KEY_VARIABLE);
        let is_exposed = !requested.ip().is_loopback() || !options.hosts.is_empty();
        if is_exposed && key.is_none() {
            return Err(Error::input(Code::NoKey, "a server that other machines can reach needs a key")
                .hint(format!("set {KEY_VARIABLE} to a long random string, or listen on 127.0.0.1")));
        }
        let listener = TcpListener::bind(requested).map_err(|error| {
            Error::environment(Code::Listen, format!("cannot listen on {requested}: {error}"))
                .hint("choose another address with --listen")
        })?;
        let address = listener.local_addr()?;
        let project = Project::open_for_server(folder, None)?;
        let guard = Guard::new(key, is_exposed, options.hosts.clone(), address.port(), project.journal.identity())?;
        Ok(Self { listener, address, app: Arc::new(App::new(project, guard)?) })
    }

    pub fn url(&self) -> String {
        if self.address.ip().is_unspecified() {
            return format!("http://localhost:{}", self.address.port());
        }
        format!("http://{}", self.address)
    }

    /// Returns the one-time link that signs a browser in.
    pub fn sign_in_link(&self) -> String {
        format!("{}/sign-in/{}", self.url(), self.app.guard.invitation)
    }

    pub fn has_key(&self) -> bool {
        self.app.guard.has_key()
    }

    /// Serves until `cancel` is requested. Then interrupts the runs that the server started, which can be resumed.
    pub fn run(self, cancel: &Cancel) -> Result<()> {
        let render_error_as_page =
            axum::middleware::from_fn_with_state(Arc::clone(&self.app), pages::render_error_as_page);
        let routes = api::routes()
            .merge(pages::routes().fallback(error::route_not_found).layer(render_error_as_page))
            .method_not_allowed_fallback(error::method_not_allowed);
        let routes = routes.layer(axum::middleware::from_fn_with_state(Arc::clone(&self.app), guard::check));
        let routes = routes.layer(axum::middleware::from_fn(output::redact));
        let runtime = tokio::runtime::Builder::new_multi_thread().enable_all().max_blocking_threads(32).build()?;
        let served = runtime.block_on(listen::serve(self.listener, routes.with_state(Arc::clone(&self.app)), cancel));
        runtime.shutdown_background();
        self.app.work.cancel_all();
        Ok(served?)
    }
}
