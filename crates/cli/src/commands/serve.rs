//! The `planproof serve` command.

use std::path::Path;

use planproof_project::Result;
use planproof_server::{Options, Server};
use serde_json::json;

use crate::page::{Page, command, dim, plain};
use crate::ui::{self, Ui};

/// Serve the dashboard and the ticket API
///
/// Everything except the summaries under /public requires the key in `PIPELINE_API_KEY`, or the one-time sign-in link
/// that is printed at start-up. Listening on a non-loopback address requires a key.
#[derive(Debug, clap::Args)]
pub struct Args {
    /// The address and port; port 0 picks a free port
    #[arg(long, value_name = "ADDR", default_value = "127.0.0.1:7342")]
    listen: String,
    /// A host name that clients use to reach the server, such as a proxy's; this also requires a key
    #[arg(long, value_name = "NAME")]
    host: Vec<String>,
}

pub fn run(ui: &Ui, args: Args) -> Result<()> {
    serve(ui, &std::env::current_dir()?, &Options { listen: args.listen, hosts: args.host })
}

pub(super) fn serve(ui: &Ui, folder: &Path, options: &Options) -> Result<()> {
    let signals = ui::Signals::catch()?;
    let server = Server::bind(folder, options)?;
    // The link bypasses the key, so keep it out of a service's log.
    let link = if !server.has_key() || ui::stdout_is_terminal() { Some(server.sign_in_link()) } else { None };
    ui.print_result(&json!({"url": server.url(), "link": link}), |_| {
        let mut page = Page::of([plain("Serving at "), command(server.url()), dim("; Ctrl-C stops it")]);
        if let Some(link) = &link {
            page.line([plain("To sign in, open this once: "), command(link)]);
        }
        page
    })?;
    server.run(&signals.cancel)
}
