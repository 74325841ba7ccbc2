//! The run machine, driven with made-up outcomes.
#![cfg(test)]

mod added;
mod fixtures;
mod properties;
mod questions;
mod resuming;
mod rules;
