//! Calls an agent in a role, within the budget.
//!
//! [`Roles`] maps each role to an agent, [`prompts`] renders its prompt, and [`calling`] makes one call with fallbacks
//! and waits. [`consult`] calls the read-only roles outside a run. The crate `agents` runs the programs themselves.
//!
//! Budgets are checked before every try. Prompts and replies are redacted before they are written or returned.
//!
//! Internal to planproof: this crate has no stable API.

pub mod budget;
pub mod calling;
pub mod consult;
pub mod prompts;
pub mod roles;

pub use roles::{RoleChoice, Roles};
