//! The only place that starts a process: with a deadline, capped output, and an end for all its descendants.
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
pub use pool::dismiss_supervisors;
pub use processes::end_marked;
pub use pump::Stream;
pub use sandbox::{can_confine, writable_around};
pub use supervised::{End, Finished, Supervision};
pub use supervisor::supervise_if_asked;
