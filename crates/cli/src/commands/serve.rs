use std::path::Path;

use planproof_project::Result;
use planproof_server::{Options, Server};
use serde_json::json;

use crate::page::{Page, command, dim, plain};
use crate::ui::{self, Ui};

/// Serve the dashboard and the ticket API
///
/// All but the summaries under /public needs the key in `PIPELINE_API_KEY`, or the one-time link that is printed for your
/// browser. Any address but loopback needs a key.
#[derive(Debug, clap::Args)]
pub struct Args {
    /// The address and port; port 0 takes a free one
    #[arg(long, value_name = "ADDR", default_value = "127.0.0.1:7342")]
    listen: String,
    /// A host name by which it is reached, such as a proxy's; this needs a key too
    #[arg(long, value_name = "NAME")]
    host: Vec<String>,
}

pub fn run(ui: &Ui, args: Args) -> Result<()> {
    serve(ui, &std::env::current_dir()?, &Options { listen: args.listen, hosts: args.host })
}

pub(super) fn serve(ui: &Ui, folder: &Path, options: &Options) -> Result<()> {
    let (signals, server) = (ui::Signals::catch()?, Server::bind(folder, options)?);
    // A service's log is no place for a way around its key.
    let link = (!server.has_key() || ui::stdout_is_terminal()).then(|| server.link());
    ui.result(&json!({"url": server.url(), "link": link}), |_| {
        let mut page = Page::of([plain("Serving at "), command(server.url()), dim("; Ctrl-C ends it")]);
        if let Some(link) = &link {
            page.line([plain("To sign in, open this once: "), command(link)]);
        }
        page
    })?;
    server.run(&signals.cancel)
}
