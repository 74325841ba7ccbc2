//! Starts processes. No other crate may do so, which `clippy.toml` enforces.
//!
//! Build a [`Cmd`], and run it in one of these ways:
//!
//! - [`Cmd::supervise`] runs an untrusted program, such as an agent or a check, with a timeout and an output limit. All
//!   of its descendants are killed when it ends, or when planproof does.
//! - [`Cmd::output`], [`Cmd::spawn_helper`] and [`Cmd::interact`] run a trusted program, such as git or an editor.
//!
//! A binary that supervises programs must start `main` with [`supervise_if_asked`], and end it with
//! [`stop_idle_supervisors`].
//!
//! Internal to planproof: this crate has no stable API.

mod cancel;
mod capture;
mod cmd;
mod control_socket;
mod helper;
mod pool;
mod processes;
mod pump;
mod sandbox;
mod supervised;
mod supervisor;

pub use cancel::Cancel;
pub use capture::{Capture, Lines};
pub use cmd::{Cmd, Output, find_program};
pub use helper::Helper;
pub use pool::stop_idle_supervisors;
pub use processes::kill_marked_processes;
pub use pump::Stream;
pub use sandbox::{Confinement, SANDBOX_NAME, has_sandbox};
pub use supervised::{End, Finished, Supervision};
pub use supervisor::supervise_if_asked;
