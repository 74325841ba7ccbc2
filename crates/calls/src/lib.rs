//! Calling an agent in a role, within the budget.
//!
//! [`Roles`] says which agent does what, `prompts` what it is told, and `calling` makes one call with its fallbacks and
//! waits. `consult` is for the read-only roles outside a run. The crate `agents` speaks to the programs themselves.
//!
//! Internal to planproof: this crate has no stable API.

pub mod budget;
pub mod calling;
pub mod consult;
pub mod prompts;
pub mod roles;

pub use roles::{RoleChoice, Roles};
